#include "serve/engine.h"

#include "base/buffer.h"
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { NONE = -1 };

/* tpu-inference's DP_SCHED_BATCH_PREFILL_FLUSH_TIMEOUT_MS. */
static const double longest_hold_seconds = 30;
static const double shortest_gap_seconds = 1e-6;

/* Something that grows evenly with each decoding step. */
typedef struct {
  double now, growth;
} rising;

/* An admitted request. */
typedef struct {
  int request, rank;
  int older, newer; /* In its rank, by admission. */
  int next;         /* Among the free slots, or those whose prompt ends in this step. */
  int prefilled_tokens, context_tokens;
  double prefilled_seconds; /* The mixers' time for the former. */
  long long first_step;     /* Of its decoding, */
  long long last_step;      /* or NONE before that. */
  rising bytes, mixer;      /* As at its first step. */
  double final_bytes;
} sequence;

typedef struct {
  int first_waiting, last_waiting; /* Requests. */
  int newest, prefilling;          /* Sequences. */
  int waiting, running, decoders;
  double unprefilled_tokens;
  rising bytes, mixer;
  double final_bytes; /* When all its sequences have grown. */
} rank;

typedef struct {
  long long step;
  int sequence;
} ending;

enum { REMEMBERED_LENGTHS = 512 };

/* What depends on a sequence's length alone. Lengths recur, and the graph is slow to ask. */
typedef struct {
  int tokens; /* 0 for an empty entry. */
  double value;
} remembered[REMEMBERED_LENGTHS];

typedef struct {
  pp_step_prices *prices;
  const pp_deployment *deployment;
  const pp_server_rules *rules;
  const pp_engine_input *input;
  pp_engine_tally *tally;
  rank *ranks;
  sequence *sequences;
  ending *endings; /* A heap, soonest first. That of a preempted sequence is left, and ignored. */
  size_t ending_count, ending_capacity;
  size_t sent, seen, routed, finished; /* Counts of requests. */
  int free_sequence, completed, decoders;
  long long step; /* Decoding steps so far. */
  double now, last_step_start, last_routing;
  remembered bytes, prefill_seconds, decode_seconds;
} engine;

typedef double length_function(const pp_step_prices *prices, double tokens);

static double recall(const engine *self, remembered table, length_function *function, int tokens) {
  unsigned place = (unsigned)tokens * 2654435761U / (UINT32_MAX / REMEMBERED_LENGTHS + 1);
  if (table[place].tokens != tokens) {
    table[place].tokens = tokens;
    table[place].value = function(self->prices, tokens);
  }
  return table[place].value;
}

static double time_prefill(const pp_step_prices *prices, double tokens) {
  return pp_replica_prefill_seconds(&prices->replica, tokens);
}

static double time_decoding(const pp_step_prices *prices, double context_tokens) {
  return pp_replica_decoding(&prices->replica, 1, context_tokens).seconds[PP_STEP_CACHE];
}

static pp_served_request *request_of(const engine *self, const sequence *each) {
  return &self->input->requests[each->request];
}

static bool push_ending(engine *self, ending added) {
  ending *heap =
      pp_array_grow(self->endings, self->ending_count, &self->ending_capacity, sizeof *heap);
  if (!heap)
    return false;
  self->endings = heap;
  size_t at = self->ending_count++;
  for (; at > 0 && heap[(at - 1) / 2].step > added.step; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
  return true;
}

static void pop_ending(engine *self) {
  ending *heap = self->endings;
  ending last = heap[--self->ending_count];
  size_t at = 0;
  for (size_t child = 1; child < self->ending_count; child = 2 * at + 1) {
    child += child + 1 < self->ending_count && heap[child + 1].step < heap[child].step;
    if (heap[child].step >= last.step)
      break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = last;
}

/* Only while something decodes. */
static ending soonest_ending(engine *self) {
  while (self->sequences[self->endings[0].sequence].last_step != self->endings[0].step)
    pop_ending(self);
  return self->endings[0];
}

static void enqueue(engine *self, rank *own, int index, bool at_front) {
  pp_served_request *requests = self->input->requests;
  requests[index].next_waiting = at_front ? own->first_waiting : NONE;
  if (own->waiting > 0 && !at_front)
    requests[own->last_waiting].next_waiting = index;
  if (own->waiting == 0 || at_front)
    own->first_waiting = index;
  if (own->waiting == 0 || !at_front)
    own->last_waiting = index;
  own->waiting++;
  own->unprefilled_tokens += requests[index].prompt_tokens + requests[index].generated_tokens;
}

/* The rank with the least to prefill, and then with the fewest requests. */
static rank *least_loaded(const engine *self) {
  rank *best = self->ranks;
  for (rank *each = best + 1; each < self->ranks + self->deployment->attention_dp; each++) {
    if (each->unprefilled_tokens < best->unprefilled_tokens ||
        (each->unprefilled_tokens == best->unprefilled_tokens &&
         each->running + each->waiting < best->running + best->waiting))
      best = each;
  }
  return best;
}

static bool holds_arrivals(const engine *self) {
  size_t held = self->seen - self->routed;
  int ranks = self->deployment->attention_dp;
  if (!self->rules->batches_rank_prefills || self->input->clients == 0 || held >= (size_t)ranks ||
      self->now - self->last_routing >= longest_hold_seconds)
    return false;
  size_t idle = 0;
  for (const rank *each = self->ranks; each < self->ranks + ranks; each++)
    idle += each->running == 0;
  return idle < held;
}

/* While sequences decode, the host prepares each step during the one before. */
static void route_arrivals(engine *self) {
  pp_served_request *requests = self->input->requests;
  double horizon = self->decoders > 0 ? self->last_step_start : self->now;
  while (self->seen < self->sent && requests[self->seen].arrival_seconds <= horizon)
    self->seen++;
  if (self->seen == self->routed || holds_arrivals(self))
    return;
  self->last_routing = self->now;
  for (; self->routed < self->seen; self->routed++) {
    requests[self->routed].generated_tokens = 0;
    if (self->input->role != PP_DECODE_ONLY)
      requests[self->routed].start_seconds = NAN;
    enqueue(self, least_loaded(self), (int)self->routed, false);
  }
}

static void release(engine *self, int index) {
  sequence *each = &self->sequences[index];
  rank *own = &self->ranks[each->rank];
  double steps = each->last_step == NONE ? 0 : (double)(self->step - each->first_step);
  own->bytes.now -= each->bytes.now + steps * each->bytes.growth;
  own->bytes.growth -= each->bytes.growth;
  own->mixer.now -= each->mixer.now + steps * each->mixer.growth;
  own->mixer.growth -= each->mixer.growth;
  own->final_bytes -= each->final_bytes;
  own->decoders -= each->last_step != NONE;
  self->decoders -= each->last_step != NONE;
  if (own->decoders == 0) { /* Rounding must not add up over a long run. */
    own->mixer = (rising){0};
    own->bytes.growth = 0;
  }
  if (--own->running == 0) {
    own->bytes.now = 0;
    own->final_bytes = 0;
  }
  if (each->older != NONE)
    self->sequences[each->older].newer = each->newer;
  *(each->newer == NONE ? &own->newest : &self->sequences[each->newer].older) = each->older;
  each->last_step = NONE;
  each->next = self->free_sequence;
  self->free_sequence = index;
}

static void charge(pp_miss_budget *budget, const pp_served_request *done) {
  budget->late_left -=
      done->first_token_seconds - done->arrival_seconds > budget->first_token_seconds;
  budget->slow_left -=
      done->output_tokens > 1 && pp_seconds_per_token(done) > budget->per_token_seconds;
}

static void finish(engine *self, int index) {
  pp_served_request *done = request_of(self, &self->sequences[index]);
  done->finish_seconds = self->now;
  if (self->input->budget && !pp_budget_is_spent(self->input->budget))
    charge(self->input->budget, done);
  release(self, index);
  self->finished++;
  if (self->sent < self->input->count)
    self->input->requests[self->sent++].arrival_seconds = self->now;
}

/* It goes back to the head of the queue, and will be prefilled again with what it has generated. */
static void preempt_newest(engine *self, rank *own) {
  int index = own->newest;
  sequence *each = &self->sequences[index];
  if (own->prefilling == index) {
    own->prefilling = NONE;
    own->unprefilled_tokens -= each->context_tokens - each->prefilled_tokens;
  } else {
    request_of(self, each)->generated_tokens +=
        (int)((double)(self->step - each->first_step) * self->prices->tokens_per_step);
  }
  enqueue(self, own, each->request, true);
  release(self, index);
  self->tally->preemptions++;
}

static int final_tokens(const engine *self, const pp_served_request *request) {
  return request->prompt_tokens +
         (self->input->role == PP_PREFILL_ONLY ? 1 : request->output_tokens);
}

/* Takes the head of the rank's queue if there is room for all of its prompt. */
static bool admit(engine *self, rank *own) {
  if (own->waiting == 0 || own->running == self->deployment->most_sequences)
    return false;
  pp_served_request *request = &self->input->requests[own->first_waiting];
  int context_tokens = request->prompt_tokens + request->generated_tokens;
  double bytes = recall(self, self->bytes, pp_sequence_bytes, context_tokens + 1);
  double used_bytes = own->bytes.now + own->bytes.growth + bytes;
  if (own->running > 0 && used_bytes > self->prices->memory.pool_bytes)
    return false;
  double final_bytes = recall(self, self->bytes, pp_sequence_bytes, final_tokens(self, request));
  double kept_bytes = self->rules->growth_share * (own->final_bytes + final_bytes - used_bytes);
  if (own->running > 0 && used_bytes + kept_bytes > self->prices->memory.pool_bytes)
    return false;

  int index = self->free_sequence;
  sequence *added = &self->sequences[index];
  self->free_sequence = added->next;
  int found_tokens = (int)(self->deployment->prefix_hit * request->prompt_tokens);
  if (found_tokens >= context_tokens) /* The last is always run, for its logits. */
    found_tokens = context_tokens - 1;
  if (self->input->role == PP_DECODE_ONLY && request->generated_tokens == 0)
    found_tokens = context_tokens;
  *added = (sequence){.request = own->first_waiting,
                      .rank = (int)(own - self->ranks),
                      .older = own->newest,
                      .newer = NONE,
                      .prefilled_tokens = found_tokens,
                      .context_tokens = context_tokens,
                      .prefilled_seconds =
                          recall(self, self->prefill_seconds, time_prefill, found_tokens),
                      .last_step = NONE,
                      .bytes.now = bytes,
                      .final_bytes = final_bytes};
  if (own->newest != NONE)
    self->sequences[own->newest].newer = index;
  own->newest = index;
  own->prefilling = index;
  own->first_waiting = request->next_waiting;
  own->waiting--;
  own->running++;
  own->unprefilled_tokens -= found_tokens;
  own->bytes.now += bytes;
  own->final_bytes += final_bytes;
  if (isnan(request->start_seconds))
    request->start_seconds = self->now;
  return true;
}

/* The end of a prefill gives a token. The cache, and the time to read it, then grow evenly. */
static bool start_decoding(engine *self, int index) {
  sequence *each = &self->sequences[index];
  pp_served_request *request = request_of(self, each);
  if (request->generated_tokens++ == 0)
    request->first_token_seconds = self->now;
  int last_tokens = final_tokens(self, request);
  double steps = ceil((last_tokens - each->context_tokens - 1) / self->prices->tokens_per_step);
  if (steps <= 0) {
    finish(self, index);
    return true;
  }
  each->first_step = self->step;
  each->last_step = self->step + (long long)steps;
  each->bytes.growth = (each->final_bytes - each->bytes.now) / steps;
  each->mixer.now = recall(self, self->decode_seconds, time_decoding, each->context_tokens + 1);
  each->mixer.growth =
      (recall(self, self->decode_seconds, time_decoding, last_tokens) - each->mixer.now) / steps;
  rank *own = &self->ranks[each->rank];
  own->bytes.growth += each->bytes.growth;
  own->mixer.now += each->mixer.now;
  own->mixer.growth += each->mixer.growth;
  own->decoders++;
  self->decoders++;
  return push_ending(self, (ending){.step = each->last_step, .sequence = index});
}

/* One rank's part of a step. */
typedef struct {
  double tokens, sequences, mixer_seconds;
} share;

/* First come, first served, so that only a rank's newest prompt is ever part done. */
static share schedule_prompts(engine *self, rank *own) {
  const pp_deployment *deployment = self->deployment;
  bool is_chunked = deployment->batched_tokens > 0;
  double budget = is_chunked ? deployment->batched_tokens : INFINITY;
  if (self->rules->mixes_prefill)
    budget -= own->decoders * (1.0 + deployment->draft_tokens);
  share taken = {0};
  while (taken.tokens < budget && (is_chunked || taken.tokens == 0) &&
         (own->prefilling != NONE || admit(self, own))) {
    sequence *each = &self->sequences[own->prefilling];
    int tokens = (int)fmin(each->context_tokens - each->prefilled_tokens, budget - taken.tokens);
    each->prefilled_tokens += tokens;
    double seconds = recall(self, self->prefill_seconds, time_prefill, each->prefilled_tokens);
    taken.mixer_seconds += fmax(0, seconds - each->prefilled_seconds);
    taken.tokens += tokens;
    taken.sequences += tokens > 0;
    each->prefilled_seconds = seconds;
    own->unprefilled_tokens -= tokens;
    if (each->prefilled_tokens == each->context_tokens) {
      each->next = self->completed;
      self->completed = own->prefilling;
      own->prefilling = NONE;
    }
  }
  return taken;
}

static double larger(double a, double b) {
  return a > b ? a : b;
}

static void add_share(const engine *self, share taken, const rank *decoding, pp_step_shape *shape) {
  double decoders = decoding ? decoding->decoders : 0;
  double tokens = taken.tokens + decoders * (1 + self->deployment->draft_tokens);
  shape->tokens += tokens;
  shape->busiest_tokens = larger(shape->busiest_tokens, tokens);
  shape->sequences += taken.sequences + decoders;
  shape->busiest_sequences = larger(shape->busiest_sequences, taken.sequences + decoders);
  shape->decoders += decoders;
  shape->busiest_decoders = larger(shape->busiest_decoders, decoders);
  shape->mixer_seconds =
      larger(shape->mixer_seconds, taken.mixer_seconds + (decoding ? decoding->mixer.now : 0));
}

static void record_gap(pp_engine_tally *tally, double tokens, double seconds) {
  double place = log2(larger(seconds / shortest_gap_seconds, 1)) * PP_GAP_BINS_A_DOUBLING;
  int bin = place < PP_GAP_BINS ? (int)place : PP_GAP_BINS - 1;
  tally->gap_tokens[bin] += tokens;
  tally->gap_seconds[bin] += tokens * seconds;
}

/* Runs `steps` of this shape, of which each is `growth_seconds` longer than the last. */
static double run_steps(engine *self, const pp_step_shape *shape, const pp_pass *first,
                        double steps, double growth_seconds) {
  pp_engine_tally *tally = self->tally;
  double first_seconds = pp_pass_seconds(first);
  double grown_seconds = growth_seconds * steps * (steps - 1) / 2;
  double seconds = steps * first_seconds + grown_seconds;
  for (int part = 0; part < PP_STEP_PARTS; part++)
    tally->seconds[part] += steps * first->seconds[part];
  tally->seconds[PP_STEP_CACHE] += grown_seconds;
  self->last_step_start =
      self->now + (steps - 1) * (first_seconds + growth_seconds * (steps - 2) / 2);
  self->now += seconds;
  double decoded_steps = shape->decoders > 0 ? steps : 0;
  for (rank *own = self->ranks; own < self->ranks + self->deployment->attention_dp; own++) {
    own->bytes.now += decoded_steps * own->bytes.growth;
    own->mixer.now += decoded_steps * own->mixer.growth;
    tally->running_seconds += own->running * seconds;
    tally->peak_cache_bytes = larger(tally->peak_cache_bytes, own->bytes.now);
  }
  self->step += (long long)decoded_steps;
  if (shape->decoders > 0)
    record_gap(tally, steps * shape->decoders, seconds / steps);
  while (self->decoders > 0 && soonest_ending(self).step <= self->step)
    finish(self, self->endings[0].sequence);
  return seconds;
}

/* The steps that begin before `wait_seconds` have passed. */
static double steps_within(double wait_seconds, double first_seconds, double growth_seconds) {
  double half_way = first_seconds - growth_seconds / 2;
  double root = sqrt(half_way * half_way + 2 * growth_seconds * wait_seconds);
  return ceil(2 * wait_seconds / (half_way + root));
}

/* Decodes until a sequence ends, a cache is full or a request comes. */
static void decode(engine *self) {
  pp_step_shape shape = {0};
  double steps = (double)(soonest_ending(self).step - self->step);
  double growth_seconds = 0;
  for (const rank *own = self->ranks; own < self->ranks + self->deployment->attention_dp; own++) {
    if (own->mixer.now >= shape.mixer_seconds)
      growth_seconds = larger(own->mixer.growth, 0);
    add_share(self, (share){0}, own, &shape);
    if (own->running > 1 && own->bytes.growth > 0)
      steps = fmin(steps,
                   floor((self->prices->memory.pool_bytes - own->bytes.now) / own->bytes.growth));
  }
  pp_pass first = pp_price_step(self->prices, &shape);
  double next_seconds = INFINITY;
  if (self->seen < self->sent)
    next_seconds = self->input->requests[self->seen].arrival_seconds;
  if (self->seen > self->routed)
    next_seconds = fmin(next_seconds, self->last_routing + longest_hold_seconds);
  if (isfinite(next_seconds))
    steps = fmin(steps, 1 + steps_within(larger(next_seconds - self->now, 0),
                                         pp_pass_seconds(&first), growth_seconds));
  run_steps(self, &shape, &first, larger(steps, 1), growth_seconds);
}

static bool take_turn(engine *self) {
  route_arrivals(self);
  pp_step_shape shape = {0};
  double prompt_tokens = 0;
  for (rank *own = self->ranks; own < self->ranks + self->deployment->attention_dp; own++) {
    bool is_full = false;
    while (own->running > 1 &&
           own->bytes.now + own->bytes.growth > self->prices->memory.pool_bytes) {
      preempt_newest(self, own);
      is_full = true;
    }
    share taken = is_full ? (share){0} : schedule_prompts(self, own);
    prompt_tokens += taken.tokens;
    add_share(self, taken, self->rules->mixes_prefill ? own : NULL, &shape);
  }
  if (prompt_tokens > 0) {
    pp_pass step = pp_price_step(self->prices, &shape);
    self->tally->prefill_step_seconds += run_steps(self, &shape, &step, 1, 0);
  } else if (self->completed == NONE && self->decoders > 0) {
    decode(self);
  } else if (self->completed == NONE && self->routed == self->finished) {
    self->now = self->input->requests[self->seen].arrival_seconds;
  }
  while (self->completed != NONE) {
    int index = self->completed;
    self->completed = self->sequences[index].next;
    if (!start_decoding(self, index))
      return false;
  }
  return true;
}

static bool run(engine *self, size_t slots) {
  const pp_engine_input *input = self->input;
  for (size_t i = 0; i < slots; i++)
    self->sequences[i] = (sequence){.next = (int)i + 1, .last_step = NONE};
  for (int i = 0; i < self->deployment->attention_dp; i++)
    self->ranks[i] = (rank){.first_waiting = NONE, .newest = NONE, .prefilling = NONE};
  if (input->clients > 0 && (size_t)input->clients < input->count)
    self->sent = (size_t)input->clients;
  for (size_t i = 0; input->clients > 0 && i < self->sent; i++)
    input->requests[i].arrival_seconds = 0;
  while (self->finished < input->count && !pp_budget_is_spent(input->budget)) {
    if (!take_turn(self))
      return false;
  }
  return true;
}

pp_status pp_run_engine(pp_step_prices *prices, const pp_engine_input *input,
                        pp_engine_tally *tally, pp_error *err) {
  const pp_deployment *deployment = prices->replica.deployment;
  size_t slots = (size_t)deployment->attention_dp * (size_t)deployment->most_sequences;
  slots = slots < input->count ? slots : input->count;
  engine self = {.prices = prices,
                 .deployment = deployment,
                 .rules = &pp_rules_of_server[deployment->server],
                 .input = input,
                 .tally = tally,
                 .ranks = calloc((size_t)deployment->attention_dp, sizeof(rank)),
                 .sequences = malloc((slots + 1) * sizeof(sequence)),
                 .sent = input->count,
                 .completed = NONE};
  bool has_run = self.ranks && self.sequences && run(&self, slots);
  free(self.ranks);
  free(self.sequences);
  free(self.endings);
  return has_run ? PP_OK : pp_out_of_memory(err);
}

double pp_median_gap_seconds(const pp_engine_tally *tally) {
  double total = 0;
  for (int bin = 0; bin < PP_GAP_BINS; bin++)
    total += tally->gap_tokens[bin];
  double below = 0;
  for (int bin = 0; total > 0 && bin < PP_GAP_BINS; bin++) {
    below += tally->gap_tokens[bin];
    if (below >= total / 2)
      return tally->gap_seconds[bin] / tally->gap_tokens[bin];
  }
  return 0;
}
