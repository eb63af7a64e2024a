/* Best first: each layout has a lower bound on its cost, at first the price of one slice and then
 * that of as many as its throughput needs. Only the cheapest are simulated under the load. */
#include "serve/search.h"

#include "base/buffer.h"
#include "frameworks/vllm/rules.h"
#include "machine/slice_name.h"
#include <stdlib.h>

enum { MOST_DEVICES = 256, MOST_RANKS = 64 };
/* Nearer to its limit than this, a queue takes longer to settle than is simulated. */
static const double busiest_share = 0.95;
/* A deployment that costs this many times the cheapest is not worth listing. */
static const double dearest_ratio = 2;

/* A small step keeps the gaps between tokens short, and a large one prefills sooner. The server's
 * defaults come first, and stay unless others need fewer slices. */
static const struct {
  int batched_tokens, sequences;
} limits[] = {{0, 0}, {512, 0}, {1024, 0}, {4096, 0}, {2048, 1024}, {8192, 1024}};

typedef struct {
  pp_slice slice;
  int tp, attention_dp;
  double least_dollars; /* An hour; infinite once it is dealt with. */
  bool is_bounded;      /* By its throughput. */
} layout;

typedef struct {
  const pp_serving_spec *spec;
  const pp_serving_context *context;
  pp_load load;
  pp_targets targets;
  double needed_rate;
  layout *layouts;
  size_t layout_count, layout_capacity;
  int most;
  pp_deployments *found;
  pp_service quickest_idle; /* Of the layouts with room; it has no requests without one. */
  double largest_pool_bytes;
  pp_error no_room; /* Of the layout with that pool. */
  pp_deployment trial;
  pp_step_prices prices; /* Of the trial. */
} search;

static double slice_dollars(const layout *each) {
  return pp_slice_chips(&each->slice) * each->slice.chip->dollars_per_hour;
}

/* Sets the trial. False if the spec rules these limits out. */
static bool set_trial(search *self, const layout *each, size_t which_limits) {
  pp_serving_spec spec = *self->spec;
  int tokens = limits[which_limits].batched_tokens;
  int sequences = limits[which_limits].sequences;
  pp_server server = pp_int_or(spec.server, PP_VLLM);
  if (which_limits > 0 &&
      (spec.batched_tokens.is_set || !pp_rules_of_server[server].is_paged ||
       tokens < pp_int_or(spec.most_sequences, sequences) * (1 + spec.drafting.tokens)))
    return false;
  if (tokens > 0)
    spec.batched_tokens = pp_some_int(tokens);
  if (sequences > 0 && !spec.most_sequences.is_set)
    spec.most_sequences = pp_some_int(sequences);
  spec.attention_dp = pp_some_int(each->attention_dp);
  self->trial = pp_start_deployment(&spec, self->context, each->slice);
  pp_lay_out(&spec, each->tp, &self->trial);
  return true;
}

static bool price_trial(search *self, const layout *each, size_t which_limits) {
  if (!set_trial(self, each, which_limits))
    return false;
  pp_step_prices_build(&self->trial, &self->prices);
  bool is_roomiest = self->prices.memory.pool_bytes > self->largest_pool_bytes;
  self->largest_pool_bytes = fmax(self->largest_pool_bytes, self->prices.memory.pool_bytes);
  return pp_check_room(&self->prices, &self->load, is_roomiest ? &self->no_room : NULL) == PP_OK;
}

/* Ranks spare the copies of a cache with fewer heads than devices. */
static bool is_worth_ranks(const search *self, int tp, int ranks) {
  const pp_model *model = self->context->job.model;
  if (self->spec->attention_dp.is_set)
    return ranks == self->spec->attention_dp.value;
  if (pp_has_latent_attention(model))
    return (ranks > 1 || tp == 1) && ranks * 8 >= tp;
  int heads = pp_fewest_cached_heads(model);
  return ranks == 1 ||
         (pp_model_routed_experts(model) > 0 && (tp == ranks * heads || 2 * tp == ranks * heads));
}

static pp_status add_layouts(search *self, pp_slice slice, int tp, pp_error *err) {
  for (int ranks = 1; ranks <= tp && ranks <= MOST_RANKS; ranks++) {
    layout added = {.slice = slice, .tp = tp, .attention_dp = ranks};
    if (tp % ranks != 0 || !is_worth_ranks(self, tp, ranks) || !set_trial(self, &added, 0) ||
        pp_layout_fault(&self->trial).text[0])
      continue;
    layout *grown =
        pp_array_grow(self->layouts, self->layout_count, &self->layout_capacity, sizeof *grown);
    if (!grown)
      return pp_out_of_memory(err);
    self->layouts = grown;
    added.least_dollars = slice_dollars(&added);
    grown[self->layout_count++] = added;
  }
  return PP_OK;
}

/* A replica goes on the smallest slice that holds it, and more replicas on more slices. */
static pp_status add_chip(search *self, const pp_chip *chip, pp_error *err) {
  int stated = pp_stated_tp(self->spec);
  pp_slice slice = {.chip = chip, .slices = 1};
  for (int held = 0; pp_grow_slice(&slice) && pp_devices_in_slice(&slice) <= MOST_DEVICES;) {
    int devices = pp_devices_in_slice(&slice);
    for (int tp = held + 1; tp <= devices; tp++) {
      if (devices % tp == 0 && (stated == 0 || tp == stated))
        PP_TRY(add_layouts(self, slice, tp, err));
    }
    held = devices;
  }
  return PP_OK;
}

static double cutoff_dollars(const search *self) {
  const pp_deployments *found = self->found;
  if (found->count == 0)
    return INFINITY;
  double cutoff = dearest_ratio * pp_deployment_dollars_per_hour(&found->items[0].deployment);
  const pp_deployment *last = &found->items[found->count - 1].deployment;
  return found->count < self->most ? cutoff : fmin(cutoff, pp_deployment_dollars_per_hour(last));
}

/* The fewest slices of the trial that keep up; more than PP_MAX_SLICES if too many. */
static pp_status fewest_slices(search *self, pp_engine_role role, int *out_slices, pp_error *err) {
  double capacity = INFINITY;
  if (self->needed_rate > 0)
    PP_TRY(pp_replica_capacity(&self->prices, &self->load, role, &capacity, err));
  double slices =
      self->needed_rate / (busiest_share * capacity * pp_replicas_in_slice(&self->trial));
  *out_slices = (int)fmin(fmax(1, ceil(slices)), PP_MAX_SLICES + 1);
  return PP_OK;
}

/* The largest limits give the most throughput and the quickest first token, or nearly. */
static pp_status bound(search *self, layout *each, pp_error *err) {
  const double slack = 1.1;
  each->is_bounded = true;
  each->least_dollars = INFINITY;
  if (!price_trial(self, each, PP_COUNT(limits) - 1) && !price_trial(self, each, 0))
    return PP_OK;
  pp_service idle;
  PP_TRY(pp_simulate_idle(&self->prices, &self->load, &idle, err));
  double ratio = pp_target_ratio(&idle, self->targets);
  if (self->quickest_idle.requests == 0 ||
      ratio < pp_target_ratio(&self->quickest_idle, self->targets))
    self->quickest_idle = idle;
  if (ratio > slack)
    return PP_OK;
  int slices;
  PP_TRY(fewest_slices(self, PP_WHOLE_REQUESTS, &slices, err));
  each->least_dollars = ceil(slices / slack) * slice_dollars(each);
  return PP_OK;
}

/* A few requests end before a queue can build up, so a rate is judged in its steady state. */
static pp_load trial_load(const search *self, bool is_rough) {
  pp_load load = self->load;
  load.is_rough = is_rough;
  if (load.requests_per_second > 0)
    load.count = 0;
  return load;
}

static pp_status check_as_asked(search *self, bool *meets, pp_error *err) {
  bool differs = self->load.count != trial_load(self, false).count;
  return *meets && differs
             ? pp_load_meets_targets(&self->prices, &self->load, self->targets, meets, err)
             : PP_OK;
}

static pp_status try_slices(search *self, int slices, bool is_rough, bool *out_meets,
                            pp_error *err) {
  pp_load load = trial_load(self, is_rough);
  self->trial.slice.slices = slices;
  PP_TRY(pp_load_meets_targets(&self->prices, &load, self->targets, out_meets, err));
  return is_rough ? PP_OK : check_as_asked(self, out_meets, err);
}

/* Gives the trial the fewest slices that meet the targets, if `most` are enough. Rough runs narrow
 * the count down, and full ones settle it. */
static pp_status find_slices(search *self, int most, bool *out_meets, pp_error *err) {
  PP_TRY(try_slices(self, most, true, out_meets, err)); /* Most trials end here. */
  if (!*out_meets)
    return PP_OK;
  int fewest;
  PP_TRY(fewest_slices(self, PP_WHOLE_REQUESTS, &fewest, err));
  *out_meets = false;
  int too_few = fewest - 1;
  int enough = fewest;
  while (too_few < most) {
    PP_TRY(try_slices(self, enough, true, out_meets, err));
    if (*out_meets)
      break;
    too_few = enough;
    enough = (int)fmin(2.0 * enough, most);
  }
  if (!*out_meets)
    return PP_OK;
  while (enough - too_few > 1) {
    int middle = (too_few + enough) / 2;
    PP_TRY(try_slices(self, middle, true, out_meets, err));
    *(*out_meets ? &enough : &too_few) = middle;
  }
  *out_meets = false;
  for (int slices = enough > fewest ? enough - 1 : enough; !*out_meets && slices <= most;
       slices += 1 + (slices - enough) / 2)
    PP_TRY(try_slices(self, slices, false, out_meets, err));
  return PP_OK;
}

/* The same with prefill apart: a late first token calls for more of one kind, a slow token for more
 * of the other. */
static pp_status find_split(search *self, int most, bool *out_meets, pp_error *err) {
  pp_deployment *trial = &self->trial;
  int stated = pp_int_or(self->spec->prefill_slices, 0);
  PP_TRY(fewest_slices(self, PP_PREFILL_ONLY, &trial->prefill_slices, err));
  PP_TRY(fewest_slices(self, PP_DECODE_ONLY, &trial->slice.slices, err));
  *out_meets = false;
  if (stated > 0 && stated < trial->prefill_slices)
    return PP_OK;
  trial->prefill_slices = stated > 0 ? stated : trial->prefill_slices;
  for (bool is_rough = true; !*out_meets && trial->prefill_slices + trial->slice.slices <= most;) {
    pp_service service;
    pp_load load = trial_load(self, is_rough);
    PP_TRY(pp_simulate_load(&self->prices, &load, &service, err));
    bool is_late = service.first_token.p99 > self->targets.first_token_seconds;
    bool is_slow = service.per_token.p99 > self->targets.per_token_seconds;
    if (is_late && stated > 0)
      break;
    trial->prefill_slices += is_late ? 1 + trial->prefill_slices / 8 : 0;
    trial->slice.slices += is_slow ? 1 + trial->slice.slices / 8 : 0;
    *out_meets = !is_late && !is_slow && !is_rough;
    is_rough &= is_late || is_slow;
  }
  return check_as_asked(self, out_meets, err);
}

static bool is_better(const pp_assessment *a, const pp_assessment *b) {
  double a_dollars = pp_deployment_dollars_per_hour(&a->deployment);
  double b_dollars = pp_deployment_dollars_per_hour(&b->deployment);
  if (a_dollars != b_dollars)
    return a_dollars < b_dollars;
  int more_chips = pp_deployment_chips(&a->deployment) - pp_deployment_chips(&b->deployment);
  if (a_dollars == 0 && more_chips != 0) /* A chip without a price is still not to be wasted. */
    return more_chips < 0;
  return a->service.whole.mean < b->service.whole.mean;
}

/* GPUs come as one cluster, in whole nodes once there are several. */
static bool join_into_cluster(pp_deployment *deployment) {
  pp_slice *slice = &deployment->slice;
  int chips = pp_slice_total_chips(slice);
  slice->slices = 1;
  for (; chips <= slice->chip->pod_chips; chips += deployment->tp) {
    if (pp_slice_default_shape(slice->chip, chips, &slice->shape, NULL) == PP_OK)
      return true;
  }
  return false;
}

static pp_status keep(search *self, pp_deployment *deployment, pp_error *err) {
  pp_deployments *found = self->found;
  if (pp_chip_is_gpu(deployment->slice.chip) && !join_into_cluster(deployment))
    return PP_OK;
  pp_assessment added;
  PP_TRY(pp_assess(deployment, &self->load, &added, err));
  int place = found->count;
  for (; place > 0 && is_better(&added, &found->items[place - 1]); place--) {
    if (place < self->most)
      found->items[place] = found->items[place - 1];
  }
  if (place < self->most)
    found->items[place] = added;
  found->count += found->count < self->most;
  return PP_OK;
}

static pp_status solve(search *self, layout *each, pp_error *err) {
  const pp_optional_int *split = &self->spec->prefill_slices;
  each->least_dollars = INFINITY;
  /* A free chip has no cutoff, which fmin takes for none. */
  int most = (int)fmin(PP_MAX_SLICES, cutoff_dollars(self) / slice_dollars(each) + 1e-9);
  pp_deployment best = {0};
  /* The last round, with the default limits, has prefill apart. */
  for (size_t round = 0; round <= PP_COUNT(limits) && most > 0; round++) {
    bool is_split = round == PP_COUNT(limits);
    bool is_allowed = split->is_set ? is_split == (split->value > 0)
                                    : !is_split || (most > 1 && !pp_chip_is_gpu(each->slice.chip));
    bool meets = false;
    if (is_allowed && price_trial(self, each, is_split ? 0 : round))
      PP_TRY((is_split ? find_split : find_slices)(self, most, &meets, err));
    if (meets) {
      best = self->trial;
      most = best.slice.slices + best.prefill_slices - 1;
    }
  }
  return best.model ? keep(self, &best, err) : PP_OK;
}

static pp_status work_through_layouts(search *self, pp_error *err) {
  for (layout *each = self->layouts; each < self->layouts + self->layout_count; each++) {
    each->least_dollars = slice_dollars(each);
    each->is_bounded = false;
  }
  for (;;) {
    layout *cheapest = self->layouts;
    for (layout *each = self->layouts; each < self->layouts + self->layout_count; each++)
      cheapest = each->least_dollars < cheapest->least_dollars ? each : cheapest;
    if (isinf(cheapest->least_dollars) || cheapest->least_dollars > cutoff_dollars(self))
      return PP_OK;
    PP_TRY((cheapest->is_bounded ? solve : bound)(self, cheapest, err));
  }
}

static pp_status check_named_chip(const search *self, const pp_chip *chip, pp_error *err) {
  pp_serving_spec alone = *self->spec;
  alone.hardware.chip = pp_label_printf("%s", chip->name);
  pp_slice open;
  PP_TRY(pp_serving_slice(&alone, self->context, &open, err));
  return pp_require_price(chip, err);
}

static pp_status list_layouts(search *self, pp_error *err) {
  const pp_catalogue *catalogue = self->context->job.catalogue;
  const pp_hardware_spec *hardware = &self->spec->hardware;
  bool is_named[PP_MAX_CHIP_KINDS] = {0};
  bool has_names = hardware->chip.text[0];
  if (has_names)
    PP_TRY_IN(pp_chips_find(catalogue, hardware->chip.text, is_named, err), err, "--chip");
  for (const pp_chip *chip = catalogue->chips; chip < catalogue->chips + catalogue->count; chip++) {
    if (has_names ? !is_named[chip - catalogue->chips]
                  : pp_vllm_support_of(chip) == PP_VLLM_UNLISTED)
      continue;
    if (has_names)
      PP_TRY(check_named_chip(self, chip, err));
    if (!strchr(hardware->chip.text, ','))
      PP_TRY(pp_hardware_check_kind(hardware, chip, err));
    PP_TRY(add_chip(self, chip, err));
  }
  if (self->layout_count == 0)
    return pp_invalid(err,
                      "no slice of up to %d devices can lay the model out as asked; check "
                      "--tp, --ep and --attention-dp",
                      MOST_DEVICES);
  return PP_OK;
}

static pp_status run(search *self, pp_error *err) {
  PP_TRY(list_layouts(self, err));
  PP_TRY(work_through_layouts(self, err));
  if (self->quickest_idle.requests == 0)
    return pp_fail(err, PP_ERR_NO_ANSWER, "no replica of up to %d devices has room: %s",
                   MOST_DEVICES, self->no_room.message);
  /* The nearest is the cheapest that comes close to the best that an idle server can do. */
  static const double allowances[] = {1.25, 2, 8};
  self->found->misses_targets = self->found->count == 0;
  self->most = 1;
  pp_targets asked = self->targets;
  pp_service idle = self->quickest_idle;
  /* A request that finds others decoding waits for up to two of their steps. */
  double first_seconds = idle.first_token.p99 + 2 * idle.per_token.p99;
  for (size_t i = 0; i < PP_COUNT(allowances) && self->found->count == 0; i++) {
    self->targets = (pp_targets){
        .first_token_seconds = fmax(asked.first_token_seconds, allowances[i] * first_seconds),
        .per_token_seconds = fmax(asked.per_token_seconds, allowances[i] * idle.per_token.p99)};
    PP_TRY(work_through_layouts(self, err));
  }
  if (self->found->count == 0)
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "not even %d slices of one kind keep up with this load; divide it",
                   PP_MAX_SLICES);
  return PP_OK;
}

/* A trace is judged by its targets if it has any, since a burst may be worked off later. */
static double needed_rate(const pp_load *load, pp_targets targets) {
  if (load->requests_per_second > 0 || pp_has_targets(targets))
    return load->requests_per_second;
  return pp_trace_rate(load->trace);
}

pp_status pp_search_deployments(const pp_serving_spec *spec, const pp_serving_context *context,
                                int most, pp_deployments *out_found, pp_error *err) {
  search *self = calloc(1, sizeof *self);
  if (!self)
    return pp_out_of_memory(err);
  *out_found = (pp_deployments){0};
  self->spec = spec;
  self->context = context;
  self->load = pp_load_of(spec);
  self->targets = pp_targets_of(spec);
  self->needed_rate = needed_rate(&self->load, self->targets);
  self->most = most;
  self->largest_pool_bytes = -INFINITY;
  self->found = out_found;
  pp_status status = run(self, err);
  free(self->layouts);
  free(self);
  return status;
}
