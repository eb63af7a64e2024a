#include "train/footprint.h"

#include <math.h>

/* A program that would not fit is squeezed to about this share of HBM, by the compiled totals. */
static const double squeezed_fullness = 0.98;
/* What a host uses beside offloaded bytes is not measured. Half its 80% interval is assumed to be
 * this share of the capacity. */
static const double host_doubt_share = 0.08;
/* Errors are taken to be logistic, whose 90th percentile is ln 9 of its scale. */
static const double ninetieth_percentile = 2.1972245773362196;

/* Without a fused loss on a GPU, the softmax's own f32 result stays too. */
static const double unfused_logit_bytes = 2;

static void take_larger(pp_footprint *footprint, pp_step_point point, int region,
                        const pp_working_set *set) {
  if (set->bytes <= footprint->sets[point].bytes)
    return;
  footprint->sets[point] = *set;
  footprint->regions[point] = region;
}

void pp_footprint_of(const pp_layout_cost *cost, pp_footprint *out_footprint) {
  *out_footprint = (pp_footprint){.regions = {-1, -1, -1, -1, -1}};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    pp_working_set set = pp_working_set_of(cost, i);
    pp_region_role role = cost->program->graph.regions[i].role;
    if (role == PP_REGION_HEAD)
      take_larger(out_footprint, PP_AT_LOSS, i, &set);
    else
      take_larger(out_footprint, PP_AT_BACKWARD_END, i, &set);
    if (role == PP_REGION_LAYER || role == PP_REGION_AHEAD)
      take_larger(out_footprint, PP_AT_BACKWARD_START, i, &set);
  }
}

double pp_live_logit_share(const pp_job *job, const pp_savings *savings) {
  if (pp_job_is_on_gpus(job)) {
    double bytes = pp_logit_bytes(job);
    if (job->gpu.has_unfused_loss)
      bytes += unfused_logit_bytes;
    else if (pp_gpu_framework_of(job->framework)->fuses_loss_in_place)
      bytes = PP_ACTIVATION_BYTES;
    return bytes / pp_logit_bytes(job) / savings->vocab_tiling;
  }
  if (job->tuning.switches[PP_FUSED_LOSS] == PP_YES)
    return 0;
  if (savings->vocab_tiling == 1)
    return 1;
  /* A loss in tiles always has its own backward rule. */
  return fmin(1, job->constants.value[PP_LOGIT_BYTES] / pp_logit_bytes(job)) /
         savings->vocab_tiling;
}

typedef struct {
  const pp_layout_cost *cost;
  const pp_footprint *footprint;
  const pp_savings *savings;
  double saved_bytes, waiting_bytes;
} step;

void pp_add_working_set(const pp_working_set *set, double share, double logit_share,
                        pp_hbm_level *at) {
  at->parts[PP_HBM_GATHERED] += share * set->parts[PP_HBM_GATHERED];
  at->parts[PP_HBM_SCORES] += share * set->parts[PP_HBM_SCORES];
  at->parts[PP_HBM_TEMPORARIES] += share * set->parts[PP_HBM_TEMPORARIES];
  at->parts[PP_HBM_LOGITS] += share * set->parts[PP_HBM_LOGITS] * logit_share;
  at->routed_bytes += share * set->routed_bytes;
}

/* Takes up to *excess_bytes off a size that may fall to `least_bytes`. */
static void give_up(double *bytes, double least_bytes, double *excess_bytes) {
  double freed = fmax(0, fmin(*excess_bytes, *bytes - least_bytes));
  *bytes -= freed;
  *excess_bytes -= freed;
}

/* When HBM is short, XLA first casts weights and gradients a layer at a time, which costs little.
 * Then it recomputes values: but not what a scan has stacked, or the experts' kernels have made. */
static void squeeze(const step *whole, double excess_bytes, pp_hbm_level *at) {
  const pp_layout_cost *cost = whole->cost;
  double *parts = at->parts;
  give_up(&at->cast_bytes, 0, &excess_bytes);
  if (cost->layout.grad_accum == 1)
    give_up(&parts[PP_HBM_GRADIENTS], cost->state.trained_weights * PP_ACTIVATION_BYTES,
            &excess_bytes);
  double activations = cost->program->is_scanned ? 0 : parts[PP_HBM_ACTIVATIONS];
  double temporaries = parts[PP_HBM_TEMPORARIES] - at->routed_bytes;
  double recomputable = activations + temporaries + parts[PP_HBM_SCORES] + parts[PP_HBM_LOGITS];
  double share = cost->device.constants[PP_SQUEEZED_SHARE];
  if (recomputable <= 0)
    return;
  at->squeeze = fmin(1, excess_bytes / (share * recomputable));
  parts[PP_HBM_ACTIVATIONS] -= at->squeeze * share * activations;
  parts[PP_HBM_TEMPORARIES] -= at->squeeze * share * temporaries;
  parts[PP_HBM_SCORES] *= 1 - at->squeeze * share;
  parts[PP_HBM_LOGITS] *= 1 - at->squeeze * share;
}

/* A scan's stack of gradients is there from its first turn. Unrolled, gradients come as kept values
 * go. The loss and the first backward layer follow each other, so each mostly reuses the other's
 * buffers. */
static void add_passes(const step *whole, pp_step_point point, pp_hbm_level *at) {
  const pp_layout_cost *cost = whole->cost;
  double unreused = cost->device.constants[PP_UNREUSED_SHARE];
  const pp_working_set *sets = whole->footprint->sets;
  double logit_share = pp_live_logit_share(cost->job, whole->savings);
  pp_add_working_set(&sets[point], 1, logit_share, at);
  if (point == PP_AT_BACKWARD_START)
    at->parts[PP_HBM_TEMPORARIES] += whole->waiting_bytes;
  if (point != PP_AT_BACKWARD_END) {
    pp_add_working_set(&sets[point == PP_AT_LOSS ? PP_AT_BACKWARD_START : PP_AT_LOSS], unreused,
                       logit_share, at);
    at->parts[PP_HBM_ACTIVATIONS] = whole->saved_bytes;
  }
  bool has_gradients = point == PP_AT_BACKWARD_END || cost->layout.grad_accum > 1 ||
                       (point == PP_AT_BACKWARD_START && cost->program->is_scanned);
  if (!has_gradients)
    at->parts[PP_HBM_GRADIENTS] = 0;
  else
    at->parts[PP_HBM_GRADIENTS] += cost->state.accumulator_bytes;
  if (whole->savings->offload_optimizer)
    at->parts[PP_HBM_OPTIMIZER] = 0;
}

double pp_sum_hbm_parts(const double parts[PP_HBM_PARTS]) {
  double total = 0;
  for (int part = 0; part < PP_HBM_PARTS; part++)
    total += parts[part];
  return total;
}

/* Offloaded parameters come to HBM for the whole step, and offloaded state for the update. */
static pp_hbm_level level_at(const step *whole, pp_step_point point, double capacity_bytes) {
  const pp_layout_cost *cost = whole->cost;
  const pp_state *state = &cost->state;
  bool is_offloaded = whole->savings->offload_optimizer;
  pp_hbm_level at = {.parts[PP_HBM_PARAMETERS] = state->loading_bytes};
  double *parts = at.parts;
  if (point != PP_AT_LOADING) {
    parts[PP_HBM_PARAMETERS] =
        state->parameter_bytes + pp_post_training_bytes(&cost->post_training);
    parts[PP_HBM_GRADIENTS] = state->gradient_bytes;
    parts[PP_HBM_OPTIMIZER] = is_offloaded ? state->streamed_bytes : state->optimizer_bytes;
  }
  if (point != PP_AT_LOADING && point != PP_AT_UPDATE) {
    add_passes(whole, point, &at);
    /* XLA moves the cast of f32 weights out of the loop over layers. */
    at.cast_bytes = state->cast_bytes;
  }
  double state_bytes = parts[PP_HBM_PARAMETERS] + parts[PP_HBM_GRADIENTS] + parts[PP_HBM_OPTIMIZER];
  parts[PP_HBM_PADDING] = state->padding_share * state_bytes;
  at.bytes = pp_sum_hbm_parts(parts) + at.cast_bytes;
  at.least_bytes = at.bytes;
  double excess_bytes = at.bytes - squeezed_fullness * capacity_bytes;
  if (excess_bytes > 0 && point != PP_AT_UPDATE) {
    pp_hbm_level tightest = at;
    squeeze(whole, INFINITY, &tightest);
    at.least_bytes = pp_sum_hbm_parts(tightest.parts);
    squeeze(whole, excess_bytes, &at);
    at.bytes = pp_sum_hbm_parts(parts) + at.cast_bytes;
  }
  parts[PP_HBM_TEMPORARIES] += at.cast_bytes;
  return at;
}

static double logistic(double error, double half_interval) {
  return 1 / (1 + exp(-ninetieth_percentile * error / half_interval));
}

/* A checkpoint is copied to the host before it is written, once over all replicas. */
static double host_probability(const pp_layout_cost *cost, const pp_savings *savings,
                               const pp_step_memory *memory) {
  const pp_state *state = &cost->state;
  double staged_bytes = !savings->offload_parameters * state->parameter_bytes +
                        !savings->offload_optimizer * state->optimizer_bytes;
  double needed_bytes = memory->host_bytes + staged_bytes / cost->layout.mesh[PP_DP];
  return logistic(1 - needed_bytes / memory->host_capacity_bytes, host_doubt_share);
}

void pp_size_step(const pp_layout_cost *cost, const pp_footprint *footprint, const pp_kept *kept,
                  const pp_savings *savings, pp_step_memory *out_memory) {
  bool is_on_gpus = pp_job_is_on_gpus(cost->job);
  const pp_chip *chip = cost->layout.slice.chip;
  pp_step_memory *memory = out_memory;
  *memory =
      (pp_step_memory){.host_bytes = savings->offload_optimizer * cost->state.optimizer_bytes +
                                     savings->offload_parameters * cost->state.parameter_bytes,
                       .hbm_capacity_bytes = chip->hbm_usable_bytes_per_device,
                       .host_capacity_bytes = pp_usable_host_bytes_per_device(chip)};
  step whole = {.cost = cost, .footprint = footprint, .savings = savings};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    double runs = cost->regions[i].runs * (1 + cost->bubble_share);
    whole.saved_bytes += runs * kept->regions[i].saved_bytes;
    whole.waiting_bytes = fmax(whole.waiting_bytes, kept->regions[i].waiting_bytes);
    memory->host_bytes += runs * kept->regions[i].offloaded_bytes;
  }
  memory->state_bytes = cost->state.parameter_bytes + cost->state.optimizer_bytes;
  pp_hbm_level levels[PP_STEP_POINTS];
  if (is_on_gpus)
    pp_find_gpu_levels(cost, footprint, kept, savings, levels);
  double peak_rank = -1;
  for (int point = 0; point < PP_STEP_POINTS; point++) {
    pp_hbm_level at =
        is_on_gpus ? levels[point] : level_at(&whole, point, memory->hbm_capacity_bytes);
    memory->point_bytes[point] = at.bytes;
    memory->least_bytes = fmax(memory->least_bytes, at.least_bytes);
    memory->squeeze = fmax(memory->squeeze, at.squeeze);
    double rank = is_on_gpus
                      ? at.least_bytes
                      : at.bytes + at.squeeze; /* Of points squeezed to one level, the tightest. */
    if (rank > peak_rank) {
      peak_rank = rank;
      memory->hbm_bytes = at.bytes;
      memory->peak = point;
      memory->in_flight = at.in_flight;
      memory->cast_bytes = at.cast_bytes;
      memcpy(memory->parts, at.parts, sizeof at.parts);
    }
  }
  memory->residual_bytes = is_on_gpus ? memory->parts[PP_HBM_ACTIVATIONS] : whole.saved_bytes;
  double needed_bytes = is_on_gpus ? memory->least_bytes : memory->hbm_bytes;
  memory->fit_probability = logistic(log(memory->hbm_capacity_bytes / needed_bytes),
                                     cost->job->constants.intervals[PP_MEMORY_INTERVAL]) *
                            (is_on_gpus ? 1 : host_probability(cost, savings, memory));
}

double pp_hbm_low_bytes(const pp_step_memory *memory, const pp_constants *constants) {
  return memory->hbm_bytes * exp(-constants->intervals[PP_MEMORY_INTERVAL]);
}

double pp_hbm_high_bytes(const pp_step_memory *memory, const pp_constants *constants) {
  return memory->hbm_bytes * exp(constants->intervals[PP_MEMORY_INTERVAL]);
}
