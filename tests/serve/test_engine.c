/* The simulator against queueing theory, and against a plain one that takes every step. */
#include "base/random.h"
#include "serve/serving_spec.h"
#include "support/check.h"
#include <stdlib.h>

enum { REQUESTS = 120 };

typedef struct {
  pp_model model;
  pp_catalogue catalogue;
  pp_calibration calibration;
  pp_server_calibration servers;
  pp_deployment deployment;
  pp_step_prices prices;
  pp_engine_tally tally;
} bench;

static bench *start(const char *model, pp_serving_spec spec) {
  bench *self = calloc(1, sizeof *self);
  pp_error err;
  assert_non_null(self);
  assert_ok(pp_model_load(model, &self->model, &err));
  assert_ok(pp_catalogue_load_builtin(&self->catalogue, &err));
  assert_ok(pp_calibration_load_builtin(&self->calibration, &err));
  assert_ok(pp_server_calibration_load(NULL, &self->servers, &err));
  pp_serving_context context = {
      {.model = &self->model, .catalogue = &self->catalogue, .calibration = &self->calibration},
      &self->servers};
  spec.requests_per_second = pp_some_number(1);
  assert_ok(pp_deployment_resolve(&spec, &context, &self->deployment, &err));
  pp_step_prices_build(&self->deployment, &self->prices);
  return self;
}

static void draw_requests(pp_random *random, double mean_gap_seconds, pp_served_request *requests) {
  double now = 0;
  for (int i = 0; i < REQUESTS; i++) {
    now += 2 * mean_gap_seconds * pp_random_share(random);
    int prompt_tokens = 1 + pp_random_below(random, 1500);
    requests[i] = (pp_served_request){.prompt_tokens = prompt_tokens,
                                      .output_tokens = 1 + pp_random_below(random, 120),
                                      .arrival_seconds = now};
  }
}

typedef struct {
  int prefilled, generated;
} progress;

static bool is_decoding(const pp_served_request *request, progress done) {
  return done.generated > 0 && done.generated < request->output_tokens;
}

/* One step of a server with room for all: it visits every request, and keeps no sums. */
static double plain_step(bench *self, const pp_served_request *requests, progress *done,
                         double horizon) {
  const pp_replica *replica = &self->prices.replica;
  bool mixes = pp_rules_of_server[self->deployment.server].mixes_prefill;
  bool decodes[REQUESTS];
  int running = 0;
  int budget = self->deployment.batched_tokens;
  for (int i = 0; i < REQUESTS; i++) {
    decodes[i] = is_decoding(&requests[i], done[i]);
    running += done[i].prefilled > 0 && done[i].generated < requests[i].output_tokens;
    budget -= mixes && decodes[i];
  }
  pp_step_shape shape = {0};
  for (int i = 0; i < REQUESTS && requests[i].arrival_seconds <= horizon && budget > 0; i++) {
    int tokens = (int)fmin(budget, requests[i].prompt_tokens - done[i].prefilled);
    if (tokens == 0 || (done[i].prefilled == 0 && running++ >= self->deployment.most_sequences))
      continue;
    shape.mixer_seconds += pp_replica_prefill_seconds(replica, done[i].prefilled + tokens) -
                           pp_replica_prefill_seconds(replica, done[i].prefilled);
    shape.tokens += tokens;
    shape.sequences++;
    budget -= tokens;
    done[i].prefilled += tokens;
    done[i].generated = done[i].prefilled == requests[i].prompt_tokens;
  }
  bool may_decode = mixes || shape.tokens == 0;
  for (int i = 0; i < REQUESTS && may_decode; i++) {
    if (!decodes[i])
      continue;
    int context = requests[i].prompt_tokens + done[i].generated++;
    shape.mixer_seconds += pp_replica_decoding(replica, 1, context).seconds[PP_STEP_CACHE];
    shape.tokens++;
    shape.sequences++;
  }
  if (shape.tokens == 0)
    return 0;
  shape.busiest_tokens = shape.tokens;
  shape.busiest_sequences = shape.sequences;
  pp_pass step = pp_price_step(&self->prices, &shape);
  return pp_pass_seconds(&step);
}

static void simulate_plainly(bench *self, pp_served_request *requests) {
  progress done[REQUESTS] = {{0}};
  double now = 0;
  double last_start = 0;
  for (int finished = 0; finished < REQUESTS;) {
    bool any_decodes = false;
    for (int i = 0; i < REQUESTS; i++)
      any_decodes |= is_decoding(&requests[i], done[i]);
    double seconds = plain_step(self, requests, done, any_decodes ? last_start : now);
    last_start = now;
    now = seconds > 0 ? now + seconds : requests[finished].arrival_seconds;
    for (int i = 0; i < REQUESTS; i++) {
      if (done[i].generated > 0 && requests[i].first_token_seconds == 0)
        requests[i].first_token_seconds = now;
      if (done[i].generated == requests[i].output_tokens && requests[i].finish_seconds == 0) {
        requests[i].finish_seconds = now;
        finished++;
      }
    }
  }
}

static void leaping_over_steps_changes_nothing(void **state) {
  (void)state;
  pp_random random = {12};
  for (int trial = 0; trial < 12; trial++) {
    bench *self = start(trial % 3 == 0 ? "qwen3-30b-a3b" : "qwen3-8b",
                        (pp_serving_spec){.hardware.slice = {"v6e-8"},
                                          .server = pp_some_int(trial % 2),
                                          .batched_tokens = pp_some_int(256 << trial % 4),
                                          .most_sequences = pp_some_int(3 + 4 * trial)});
    pp_served_request quick[REQUESTS];
    pp_served_request plain[REQUESTS];
    draw_requests(&random, 0.3 / (1 + trial * trial), quick);
    memcpy(plain, quick, sizeof plain);
    pp_error err;
    assert_ok(pp_run_engine(&self->prices, &(pp_engine_input){.requests = quick, .count = REQUESTS},
                            &self->tally, &err));
    simulate_plainly(self, plain);
    for (int i = 0; i < REQUESTS; i++) {
      assert_close(quick[i].first_token_seconds, plain[i].first_token_seconds, 1e-9);
      assert_close(quick[i].finish_seconds, plain[i].finish_seconds, 1e-9);
    }
    free(self);
  }
}

static void a_full_cache_preempts_and_loses_nothing(void **state) {
  (void)state;
  pp_random random = {5};
  for (int ranks = 1; ranks <= 4; ranks *= 2) {
    bench *self = start("qwen3-30b-a3b", (pp_serving_spec){.hardware.slice = {"v6e-4"},
                                                           .attention_dp = pp_some_int(ranks)});
    self->prices.page_tokens = 1;
    self->prices.memory.pool_bytes = pp_sequence_bytes(&self->prices, 3000);
    pp_served_request requests[REQUESTS];
    draw_requests(&random, 0.001, requests);
    pp_error err;
    assert_ok(pp_run_engine(&self->prices,
                            &(pp_engine_input){.requests = requests, .count = REQUESTS},
                            &self->tally, &err));
    assert_true(self->tally.preemptions > 0);
    assert_between(self->tally.peak_cache_bytes / self->prices.memory.pool_bytes, 0.99, 1 + 1e-9);
    /* Each token comes from a decoding step, or ends a prefill: the first, or one after preemption.
     */
    double decoded = 0;
    double owed = 0;
    for (int bin = 0; bin < PP_GAP_BINS; bin++)
      decoded += self->tally.gap_tokens[bin];
    for (int i = 0; i < REQUESTS; i++) {
      assert_true(requests[i].arrival_seconds < requests[i].first_token_seconds);
      assert_true(requests[i].first_token_seconds <= requests[i].finish_seconds);
      owed += requests[i].output_tokens - 1;
    }
    assert_between(decoded, owed - self->tally.preemptions, owed);
    free(self);
  }
}

/* One request at a time, each as long as the next: the Pollaczek-Khinchine formula. */
static void one_slot_is_an_md1_queue(void **state) {
  (void)state;
  static const int outputs[] = {1, 16};
  for (size_t i = 0; i < PP_COUNT(outputs); i++) {
    bench *self = start("qwen3-8b", (pp_serving_spec){.hardware.slice = {"v6e-1"},
                                                      .most_sequences = pp_some_int(1)});
    pp_load load = {.prompt_tokens = 512, .output_tokens = outputs[i], .clients = 1, .count = 1};
    pp_service alone;
    pp_service queued;
    pp_error err;
    assert_ok(pp_simulate_load(&self->prices, &load, &alone, &err));
    double busy = 0.3 + 0.3 * (double)i;
    double seconds = alone.whole.mean;
    load.clients = 0;
    load.count = 100000;
    load.requests_per_second = busy / seconds;
    assert_ok(pp_simulate_load(&self->prices, &load, &queued, &err));
    assert_close(queued.queue_seconds, seconds * busy / (2 * (1 - busy)), 0.03);
    assert_close(queued.busy_share, busy, 0.001);
    double capacity;
    assert_ok(pp_deployment_capacity(&self->prices, &load, &capacity, &err));
    assert_close(capacity, 1 / seconds, 1e-9);
    free(self);
  }
}

static void littles_law_holds(void **state) {
  (void)state;
  pp_random random = {3};
  for (int trial = 0; trial < 18; trial++) {
    bench *self = start("qwen3-8b", (pp_serving_spec){.hardware.slice = {"v6e-4"},
                                                      .tp = pp_some_int(4 >> trial / 6),
                                                      .server = pp_some_int(trial % PP_SERVERS),
                                                      .most_sequences = pp_some_int(24)});
    pp_load load = {.prompt_tokens = 600,
                    .output_tokens = 60,
                    .length_spread = 0.8,
                    .count = 2000,
                    .seed = (uint64_t)trial};
    if (trial % 2 == 0)
      load.requests_per_second = 1 + 40 * pp_random_share(&random);
    else
      load.clients = 4 * (1 + pp_random_below(&random, 10));
    pp_service service;
    pp_error err;
    assert_ok(pp_simulate_load(&self->prices, &load, &service, &err));
    assert_close(service.running_requests,
                 service.requests_per_second * (service.whole.mean - service.queue_seconds), 1e-9);
    if (load.clients > 0) /* All are in flight, but for those that end early. */
      assert_between(service.requests_per_second * service.whole.mean / load.clients, 0.93,
                     1 + 1e-9);
    free(self);
  }
}

static void stopping_early_changes_no_verdict(void **state) {
  (void)state;
  pp_random random = {5};
  for (int trial = 0; trial < 12; trial++) {
    bench *self = start("qwen3-8b", (pp_serving_spec){.hardware.slice = {"v6e-4"},
                                                      .tp = pp_some_int(4 >> trial % 3)});
    pp_load load = {.prompt_tokens = 600,
                    .output_tokens = 2 + trial * 5,
                    .length_spread = 0.8,
                    .requests_per_second = 1 + 100 * pp_random_share(&random),
                    .count = 1 + pp_random_below(&random, 600)};
    pp_service whole;
    pp_error err;
    assert_ok(pp_simulate_load(&self->prices, &load, &whole, &err));
    static const double scales[][2] = {{1, 1}, {0.999, 1}, {1, 0.999}, {0.3, 9}, {9, 0.3}};
    for (size_t i = 0; i < PP_COUNT(scales); i++) {
      pp_targets targets = {scales[i][0] * whole.first_token.p99,
                            scales[i][1] * whole.per_token.p99};
      bool meets;
      assert_ok(pp_load_meets_targets(&self->prices, &load, targets, &meets, &err));
      assert_int_equal(meets, i == 0);
    }
    free(self);
  }
}

static void a_replica_of_many_sees_smoother_arrivals(void **state) {
  (void)state;
  enum { COUNT = 20000 };
  static double seconds[COUNT];
  for (int replicas = 1; replicas <= 64; replicas *= 4) {
    pp_draw_arrivals(replicas, replicas, 1, seconds, COUNT);
    double variance = 0;
    for (int i = 1; i < COUNT; i++)
      variance += pow(seconds[i] - seconds[i - 1] - 1, 2) / (COUNT - 1);
    assert_close(variance, 1.0 / replicas, 0.05); /* Erlang's. */
  }
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void quantiles_equal_those_of_a_sort(void **state) {
  (void)state;
  pp_random random = {8};
  for (int count = 1; count <= 200; count++) {
    double values[200];
    for (int i = 0; i < count; i++)
      values[i] = pp_random_below(&random, 1 + count % 40);
    double share = pp_random_share(&random);
    double selected = pp_select_quantile(values, (size_t)count, share);
    qsort(values, (size_t)count, sizeof *values, ascending);
    double place = share * (count - 1);
    double below = values[(int)place];
    assert_close(selected, below + fmod(place, 1) * (values[(int)ceil(place)] - below), 1e-12);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(leaping_over_steps_changes_nothing),
      cmocka_unit_test(a_full_cache_preempts_and_loses_nothing),
      cmocka_unit_test(one_slot_is_an_md1_queue),
      cmocka_unit_test(littles_law_holds),
      cmocka_unit_test(stopping_early_changes_no_verdict),
      cmocka_unit_test(a_replica_of_many_sees_smoother_arrivals),
      cmocka_unit_test(quantiles_equal_those_of_a_sort),
  };
  return RUN_TESTS(tests);
}
