#include "serve/simulation.h"

#include "base/format.h"
#include "base/random.h"
#include <math.h>
#include <stdlib.h>

/* Each client sends so many unless told, as in many published benchmarks. */
enum { REQUESTS_A_CLIENT = 3 };
/* A steady state is simulated on one replica, long enough to fill and empty it many times. */
enum { STEADY_REQUESTS = 10000, ROUGH_REQUESTS = 1500, ROUGH_FILLINGS = 5, STEADY_FILLINGS = 12 };
static const double slow_token_seconds = 0.1, tail_share = 0.99;

pp_status pp_check_room(const pp_step_prices *prices, const pp_load *load, pp_error *err) {
  const pp_deployment *deployment = prices->replica.deployment;
  const pp_replica_memory *memory = &prices->memory;
  if (memory->pool_bytes <= 0)
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "the weights take %s a device, and the server has %s; use a larger slice or "
                   "--tp, or a narrower --weight-dtype",
                   pp_format_bytes(memory->weight_bytes).text,
                   pp_format_bytes(memory->weight_bytes + memory->pool_bytes).text);
  double needed_bytes = pp_sequence_bytes(prices, deployment->longest_tokens);
  if (needed_bytes > memory->pool_bytes)
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "%s needs %s of KV cache a device, and the weights leave %s; use a larger "
                   "slice, or a narrower --kv-dtype or --weight-dtype",
                   pp_name_longest_request(load).text, pp_format_bytes(needed_bytes).text,
                   pp_format_bytes(memory->pool_bytes).text);
  return PP_OK;
}

double pp_replica_slots(const pp_step_prices *prices, const pp_load *load) {
  const pp_deployment *deployment = prices->replica.deployment;
  pp_load_lengths lengths = pp_lengths_of_load(load);
  double bytes = pp_sequence_bytes(prices, lengths.prompt_tokens + lengths.output_tokens);
  double fitting = fmax(1, floor(prices->memory.pool_bytes / bytes));
  return deployment->attention_dp * fmin(fitting, deployment->most_sequences);
}

/* Hoare's selection: afterwards nothing before `target` is larger, and nothing after it smaller. */
static void select_in_place(double *values, long count, long target) {
  for (long low = 0, high = count - 1; low < high;) {
    double pivot = values[target];
    long left = low;
    long right = high;
    while (left <= right) {
      while (values[left] < pivot)
        left++;
      while (values[right] > pivot)
        right--;
      if (left > right)
        break;
      double moved = values[left];
      values[left++] = values[right];
      values[right--] = moved;
    }
    low = right < target ? left : low;
    high = target < left ? right : high;
  }
}

double pp_select_quantile(double *values, size_t count, double share) {
  double place = share * (double)(count - 1);
  size_t below = (size_t)place;
  select_in_place(values, (long)count, (long)below);
  double above = values[count - 1];
  for (size_t i = below + 1; i < count; i++)
    above = values[i] < above ? values[i] : above;
  return values[below] + (place - (double)below) * (above - values[below]);
}

static pp_latencies latencies_of(double *values, size_t count) {
  pp_latencies latencies = {0};
  if (count == 0)
    return latencies;
  for (size_t i = 0; i < count; i++)
    latencies.mean += values[i];
  latencies.mean /= (double)count;
  latencies.median = pp_select_quantile(values, count, 0.5);
  latencies.p99 = pp_select_quantile(values, count, tail_share);
  return latencies;
}

typedef struct {
  pp_step_prices *prices;
  const pp_load *load;
  bool is_steady; /* One replica of each kind stands for them all. */
  size_t count;
  pp_served_request *requests;
  pp_served_request *dealt; /* Room for one replica's. */
  double *numbers;          /* Room for one for each request. */
  pp_engine_tally *tally;   /* Of the replicas that decode. */
  pp_miss_budget *budget;   /* May be NULL. */
} simulation;

/* The cache of a prompt, from one slice to another. */
static double transfer_seconds(const pp_step_prices *prices, double prompt_tokens) {
  const pp_deployment *deployment = prices->replica.deployment;
  const pp_chip *chip = deployment->slice.chip;
  return pp_replica_cache_bytes(&prices->replica, 1, prompt_tokens) * chip->devices_per_chip /
         (chip->dcn_bytes_per_second * deployment->constants.value[PP_DCN_EFFICIENCY]);
}

/* Each rank sends its caches one after another. */
static void send_caches(const pp_step_prices *prices, pp_served_request *requests, size_t count) {
  double ranks = prices->replica.deployment->attention_dp;
  double free_seconds = 0;
  for (pp_served_request *each = requests; each < requests + count; each++) {
    double seconds = transfer_seconds(prices, each->prompt_tokens);
    double start_seconds = fmax(free_seconds, each->finish_seconds);
    free_seconds = start_seconds + seconds / ranks;
    each->finish_seconds = start_seconds + seconds;
  }
}

static pp_status run_replicas(const simulation *self, size_t replicas, pp_engine_role role,
                              pp_error *err) {
  size_t clients = (size_t)self->load->clients;
  if (self->is_steady)
    replicas = 1;
  /* A request is its client's, and a client stays with one replica. */
  size_t period = clients > 0 ? clients : replicas;
  for (size_t replica = 0; replica < replicas && replica < period; replica++) {
    pp_engine_input input = {.requests = self->dealt,
                             .clients = (int)((clients + replicas - 1 - replica) / replicas),
                             .role = role,
                             .budget = role == PP_PREFILL_ONLY ? NULL : self->budget};
    for (size_t round = 0; round < self->count; round += period) {
      for (size_t i = round + replica; i < round + period && i < self->count; i += replicas)
        self->dealt[input.count++] = self->requests[i];
    }
    PP_TRY(pp_run_engine(self->prices, &input, self->tally, err));
    if (role == PP_PREFILL_ONLY)
      send_caches(self->prices, self->dealt, input.count);
    const pp_served_request *done = self->dealt;
    for (size_t round = 0; round < self->count; round += period) {
      for (size_t i = round + replica; i < round + period && i < self->count; i += replicas)
        self->requests[i] = *done++;
    }
  }
  return PP_OK;
}

static void draw_arrivals(const simulation *self, int replicas, uint64_t seed) {
  pp_draw_arrivals(self->load->requests_per_second, self->is_steady ? replicas : 1, seed,
                   self->numbers, self->count);
}

/* For the second stage a request arrives when its cache does. Meanwhile `start_seconds`, which that
 * stage leaves alone, holds how long it has been since the request was sent. */
static pp_status run_stages(const simulation *self, int replicas, pp_error *err) {
  const pp_deployment *deployment = self->prices->replica.deployment;
  size_t prefillers = (size_t)pp_replicas_in_slice(deployment) * (size_t)deployment->prefill_slices;
  PP_TRY(run_replicas(self, prefillers, PP_PREFILL_ONLY, err));
  *self->tally = (pp_engine_tally){0};
  if (self->is_steady)
    draw_arrivals(self, replicas, self->load->seed + 1);
  for (size_t i = 0; i < self->count; i++) {
    pp_served_request *each = &self->requests[i];
    each->start_seconds = each->finish_seconds - each->arrival_seconds;
    each->arrival_seconds = self->is_steady ? self->numbers[i] : each->finish_seconds;
  }
  pp_sort_by_arrival(self->requests, self->count);
  PP_TRY(run_replicas(self, (size_t)replicas, PP_DECODE_ONLY, err));
  for (pp_served_request *each = self->requests; each < self->requests + self->count; each++) {
    each->arrival_seconds -= each->start_seconds;
    each->start_seconds = each->first_token_seconds;
  }
  return PP_OK;
}

static void put_latencies(const simulation *self, pp_service *service) {
  const pp_served_request *requests = self->requests;
  for (size_t i = 0; i < self->count; i++)
    self->numbers[i] = requests[i].first_token_seconds - requests[i].arrival_seconds;
  service->first_token = latencies_of(self->numbers, self->count);
  for (size_t i = 0; i < self->count; i++)
    self->numbers[i] = requests[i].finish_seconds - requests[i].arrival_seconds;
  service->whole = latencies_of(self->numbers, self->count);
  size_t decoded = 0;
  for (const pp_served_request *each = requests; each < requests + self->count; each++) {
    if (each->output_tokens > 1)
      self->numbers[decoded++] = pp_seconds_per_token(each);
  }
  service->per_token = latencies_of(self->numbers, decoded);
}

static pp_service summarise(const simulation *self, int replicas) {
  const pp_engine_tally *tally = self->tally;
  double count = (double)self->count;
  pp_service service = {.requests = self->count,
                        .median_gap_seconds = pp_median_gap_seconds(tally),
                        .preemptions = tally->preemptions / count,
                        .peak_cache_bytes = tally->peak_cache_bytes};
  put_latencies(self, &service);
  double end_seconds = 0;
  double tokens = 0;
  for (const pp_served_request *each = self->requests; each < self->requests + self->count;
       each++) {
    end_seconds = fmax(end_seconds, each->finish_seconds);
    tokens += each->output_tokens;
    service.queue_seconds += (each->start_seconds - each->arrival_seconds) / count;
  }
  service.requests_per_second = count / end_seconds;
  service.output_tokens_per_second = tokens / end_seconds;
  if (self->is_steady) {
    service.requests_per_second = self->load->requests_per_second;
    service.output_tokens_per_second =
        service.requests_per_second * pp_lengths_of_load(self->load).output_tokens;
  }
  double busy_seconds = 0;
  for (int part = 0; part < PP_STEP_PARTS; part++)
    busy_seconds += tally->seconds[part];
  for (int part = 0; busy_seconds > 0 && part < PP_STEP_PARTS; part++)
    service.shares[part] = tally->seconds[part] / busy_seconds;
  service.prefill_share = busy_seconds > 0 ? tally->prefill_step_seconds / busy_seconds : 0;
  service.running_requests = tally->running_seconds / count * service.requests_per_second;
  service.busy_share = fmin(1, busy_seconds / count * service.requests_per_second / replicas);
  return service;
}

static pp_status simulate(const simulation *self, pp_service *out_service, pp_error *err) {
  const pp_deployment *deployment = self->prices->replica.deployment;
  int replicas = pp_deployment_replicas(deployment);
  /* Clients only stand for an idle server here, which loses nothing by doing its own prefill. */
  int prefillers =
      self->load->clients > 0 ? 0 : pp_replicas_in_slice(deployment) * deployment->prefill_slices;
  pp_draw_lengths(self->load, self->requests, self->count);
  if (self->load->requests_per_second > 0) {
    draw_arrivals(self, prefillers > 0 ? prefillers : replicas, self->load->seed);
    for (size_t i = 0; i < self->count; i++)
      self->requests[i].arrival_seconds = self->numbers[i];
  }
  if (prefillers > 0)
    PP_TRY(run_stages(self, replicas, err));
  else
    PP_TRY(run_replicas(self, (size_t)replicas, PP_WHOLE_REQUESTS, err));
  if (!pp_budget_is_spent(self->budget))
    *out_service = summarise(self, replicas);
  return PP_OK;
}

static size_t request_count(const pp_step_prices *prices, const pp_load *load) {
  if (load->count > 0)
    return (size_t)load->count;
  if (load->clients > 0)
    return (size_t)fmin((double)REQUESTS_A_CLIENT * load->clients, PP_MAX_REQUESTS);
  double own_rate = load->requests_per_second / pp_deployment_replicas(prices->replica.deployment);
  double running = own_rate * pp_lengths_of_load(load).output_tokens * slow_token_seconds;
  double filling = (load->is_rough ? ROUGH_FILLINGS : STEADY_FILLINGS) *
                   fmin(running, pp_replica_slots(prices, load));
  return (size_t)fmin(fmax(load->is_rough ? ROUGH_REQUESTS : STEADY_REQUESTS, filling),
                      PP_MAX_REQUESTS);
}

static pp_status simulate_within(pp_step_prices *prices, const pp_load *load,
                                 pp_miss_budget *budget, pp_service *out_service, pp_error *err) {
  size_t count = request_count(prices, load);
  simulation self = {.prices = prices,
                     .load = load,
                     .is_steady = load->count == 0 && load->clients == 0,
                     .count = count,
                     .requests = malloc(count * sizeof *self.requests),
                     .dealt = malloc(count * sizeof *self.dealt),
                     .numbers = malloc(count * sizeof *self.numbers),
                     .tally = calloc(1, sizeof *self.tally),
                     .budget = budget};
  pp_status status = self.requests && self.dealt && self.numbers && self.tally
                         ? simulate(&self, out_service, err)
                         : pp_out_of_memory(err);
  free(self.requests);
  free(self.dealt);
  free(self.numbers);
  free(self.tally);
  return status;
}

pp_status pp_simulate_load(pp_step_prices *prices, const pp_load *load, pp_service *out_service,
                           pp_error *err) {
  return simulate_within(prices, load, NULL, out_service, err);
}

pp_status pp_load_meets_targets(pp_step_prices *prices, const pp_load *load, pp_targets targets,
                                bool *out_meets, pp_error *err) {
  long count = (long)request_count(prices, load);
  long too_many = count - (long)(tail_share * (double)(count - 1));
  pp_miss_budget budget = {targets.first_token_seconds, targets.per_token_seconds, too_many,
                           too_many};
  pp_service service = {0};
  PP_TRY(simulate_within(prices, load, &budget, &service, err));
  *out_meets = !pp_budget_is_spent(&budget) && pp_target_ratio(&service, targets) <= 1;
  return PP_OK;
}

/* The first `staggered` requests are part of the way through their output. */
static pp_status drain(pp_step_prices *prices, const pp_load *load, pp_engine_role role,
                       size_t count, size_t staggered, double *out_seconds, pp_error *err) {
  pp_served_request *requests = malloc(count * sizeof *requests);
  if (!requests)
    return pp_out_of_memory(err);
  pp_draw_lengths(load, requests, count);
  pp_random random = {0};
  for (size_t i = 0; i < count; i++) {
    requests[i].arrival_seconds = 0;
    if (i < staggered)
      requests[i].output_tokens = 1 + pp_random_below(&random, requests[i].output_tokens);
  }
  pp_engine_tally tally = {0};
  pp_engine_input input = {.requests = requests, .count = count, .role = role};
  pp_status status = pp_run_engine(prices, &input, &tally, err);
  *out_seconds = 0;
  for (size_t i = 0; status == PP_OK && i < count; i++)
    *out_seconds = fmax(*out_seconds, requests[i].finish_seconds);
  free(requests);
  return status;
}

pp_status pp_drain_seconds(pp_step_prices *prices, const pp_load *load, size_t count,
                           double *out_seconds, pp_error *err) {
  return drain(prices, load, PP_WHOLE_REQUESTS, count, 0, out_seconds, err);
}

pp_status pp_replica_capacity(pp_step_prices *prices, const pp_load *load, pp_engine_role role,
                              double *out_requests_per_second, pp_error *err) {
  enum { SHORT_FILLINGS = 2, FEWEST_MORE_FILLINGS = 2, FEWEST_MORE_REQUESTS = 2000 };
  /* The difference of two runs is free of the time to fill the server, and to empty it. Requests
   * that start together would also end together, and so share their prefill steps better than those
   * that came at random; hence the stagger. */
  size_t slots = (size_t)fmin(pp_replica_slots(prices, load), PP_MAX_REQUESTS / 4.0);
  size_t few = SHORT_FILLINGS * slots;
  size_t more = (size_t)fmax(pp_round_up(FEWEST_MORE_REQUESTS, (double)slots),
                             FEWEST_MORE_FILLINGS * (double)slots);
  if (load->trace) /* Whole rounds of it have its mix of lengths. */
    more = (size_t)pp_round_up((double)more, (double)load->trace->count);
  double short_seconds;
  double long_seconds;
  PP_TRY(drain(prices, load, role, few, slots, &short_seconds, err));
  PP_TRY(drain(prices, load, role, few + more, slots, &long_seconds, err));
  double seconds = (long_seconds - short_seconds) / (double)more;
  if (role == PP_PREFILL_ONLY)
    seconds = fmax(seconds, transfer_seconds(prices, pp_lengths_of_load(load).prompt_tokens) /
                                prices->replica.deployment->attention_dp);
  *out_requests_per_second = seconds > 0 ? 1 / seconds : INFINITY;
  return PP_OK;
}

pp_status pp_deployment_capacity(pp_step_prices *prices, const pp_load *load,
                                 double *out_requests_per_second, pp_error *err) {
  const pp_deployment *deployment = prices->replica.deployment;
  bool is_split = deployment->prefill_slices > 0;
  double decoding;
  double prefilling = INFINITY;
  PP_TRY(pp_replica_capacity(prices, load, is_split ? PP_DECODE_ONLY : PP_WHOLE_REQUESTS, &decoding,
                             err));
  if (is_split) {
    PP_TRY(pp_replica_capacity(prices, load, PP_PREFILL_ONLY, &prefilling, err));
    prefilling *= deployment->prefill_slices;
  }
  *out_requests_per_second =
      pp_replicas_in_slice(deployment) * fmin(decoding * deployment->slice.slices, prefilling);
  return PP_OK;
}

double pp_target_ratio(const pp_service *service, pp_targets targets) {
  return fmax(service->first_token.p99 / targets.first_token_seconds,
              service->per_token.p99 / targets.per_token_seconds);
}
