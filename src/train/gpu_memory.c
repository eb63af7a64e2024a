/* A GPU's memory through a step, on the stage that needs most. PyTorch's allocator keeps what it
 * has once had, so the gradients count at every point, and nothing is recomputed to make room. */
#include "train/footprint.h"

#include <math.h>

typedef struct {
  const pp_layout_cost *cost;
  const pp_footprint *footprint;
  double logit_share;
  pp_by_place saved_bytes; /* By one micro-batch. */
  pp_by_place weight_bytes;
} step;

/* A layer's input is kept as it is. Beside the other values, autograd keeps copies and masks. */
static pp_by_place saved_bytes(const pp_layout_cost *cost, const pp_kept *kept) {
  pp_by_place sum = {0};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region *region = &cost->program->graph.regions[i];
    double bytes = kept->regions[i].saved_bytes;
    double others = fmax(0, bytes - cost->nodes[region->first].kept_bytes);
    bytes += others * (cost->device.constants[PP_GPU_ACTIVATION_COPIES] - 1);
    pp_add_by_place(&cost->gpu.stages, region, region->repeats * bytes, &sum);
  }
  return sum;
}

static pp_by_place weight_bytes(const pp_layout_cost *cost) {
  pp_by_place sum = {0};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region *region = &cost->program->graph.regions[i];
    pp_add_by_place(&cost->gpu.stages, region,
                    pp_region_copies(region) * cost->regions[i].weight_bytes, &sum);
  }
  return sum;
}

/* A gradient is made whole and in bf16, and then added to the one that lasts. The buffers of one
 * layer's and the head's stay, or by the end of the pass those of the whole stage. */
static double fresh_gradient_bytes(const step *whole, int stage, pp_step_point point) {
  const pp_layout_cost *cost = whole->cost;
  pp_by_place weights = whole->weight_bytes;
  if (cost->job->lora_rank > 0)
    return 0;
  double bytes = weights.layer + (stage == cost->gpu.stages.stages - 1 ? weights.last : 0) +
                 (stage == 0 && point == PP_AT_BACKWARD_END ? weights.first : 0);
  if (!pp_gpu_framework_of(cost->job->framework)->accumulates_late)
    return bytes;
  double all = pp_on_stage(&cost->gpu.stages, weights, stage);
  return (point == PP_AT_BACKWARD_END ? all : bytes) + (cost->layout.mesh[PP_DP] > 1 ? all : 0);
}

/* The allocator keeps the whole input of each reduce-scatter that the host has launched and the GPU
 * has yet to run. A pipeline's hand-offs make the host wait, so there it gains no lead. */
static double queued_bytes(const pp_layout_cost *cost) {
  if (!pp_gpu_framework_of(cost->job->framework)->records_streams || cost->gpu.stages.stages > 1)
    return 0;
  return pp_hand_off_bytes(cost) * cost->sizing.tp *
         fmin(cost->gpu.stream_scatters * cost->layout.grad_accum,
              cost->device.constants[PP_GPU_QUEUED_SCATTERS]);
}

/* In a pipeline FSDP keeps a stage's weights and gradients whole. Otherwise it has the embedding
 * and the head, one layer and the next, and a layer's gradient on its way. */
static double gathered_bytes(const pp_layout_cost *cost, int stage) {
  const pp_gpu_cost *gpu = &cost->gpu;
  pp_by_place weights = gpu->gathered_bytes;
  pp_by_place gradients = gpu->scattered_bytes;
  double in_transit = 2 * weights.layer + gradients.layer;
  if (gpu->stages.stages > 1)
    return pp_on_stage(&gpu->stages, weights, stage) + pp_on_stage(&gpu->stages, gradients, stage) +
           in_transit;
  if (cost->job->gpu.keeps_gathered)
    return pp_on_stage(&gpu->stages, weights, stage) + in_transit;
  return weights.first + weights.last + in_transit;
}

static pp_hbm_level level_at(const step *whole, int stage, pp_step_point point) {
  const pp_layout_cost *cost = whole->cost;
  const pp_gpu_cost *gpu = &cost->gpu;
  const pp_stages *stages = &gpu->stages;
  pp_hbm_level at = {0};
  double *parts = at.parts;
  parts[PP_HBM_PARAMETERS] = pp_on_stage(stages, gpu->parameter_bytes, stage);
  if (point != PP_AT_LOADING) {
    parts[PP_HBM_GRADIENTS] = pp_on_stage(stages, gpu->gradient_bytes, stage);
    parts[PP_HBM_OPTIMIZER] = pp_on_stage(stages, gpu->optimizer_bytes, stage);
  }
  if (point != PP_AT_LOADING && point != PP_AT_UPDATE) {
    double microbatches = pp_passes_in_flight(stages->stages, stages->virtual_stages,
                                              cost->layout.microbatches, stage) /
                          (double)stages->virtual_stages;
    /* By the end of a backward pass, what its chunk saved for it is freed. */
    if (point == PP_AT_BACKWARD_END)
      microbatches -= 1.0 / stages->virtual_stages;
    at.in_flight = (pp_in_flight){
        .microbatches = microbatches,
        .layer_share = pp_on_stage(stages, (pp_by_place){.layer = 1}, stage) / stages->layers};
    double saved = microbatches * pp_on_stage(stages, whole->saved_bytes, stage);
    parts[PP_HBM_GRADIENTS] += fresh_gradient_bytes(whole, stage, point);
    parts[PP_HBM_GATHERED] = gathered_bytes(cost, stage);
    /* The working set of a layer includes what was saved for it. */
    if (point == PP_AT_BACKWARD_START)
      saved = fmax(0, saved - whole->saved_bytes.layer);
    parts[PP_HBM_ACTIVATIONS] = saved;
    if (point != PP_AT_LOSS || stage == stages->stages - 1)
      pp_add_working_set(&whole->footprint->sets[point], 1, whole->logit_share, &at);
  }
  parts[PP_HBM_PADDING] =
      pp_sum_hbm_parts(parts) * (cost->device.constants[PP_GPU_ALLOCATOR_FACTOR] - 1);
  at.least_bytes = pp_sum_hbm_parts(parts);
  /* When HBM is short, the allocator waits for those blocks and reuses them. */
  double room = fmax(0, cost->layout.slice.chip->hbm_usable_bytes_per_device - at.least_bytes);
  double queued = point == PP_AT_LOADING ? 0 : fmin(room, queued_bytes(cost));
  parts[PP_HBM_PADDING] += queued;
  at.bytes = at.least_bytes + queued;
  return at;
}

/* Only the two stages at each end can be the fullest: later ones have fewer passes in flight. */
void pp_find_gpu_levels(const pp_layout_cost *cost, const pp_footprint *footprint,
                        const pp_kept *kept, const pp_savings *savings,
                        pp_hbm_level out_levels[PP_STEP_POINTS]) {
  step whole = {.cost = cost,
                .footprint = footprint,
                .logit_share = pp_live_logit_share(cost->job, savings),
                .saved_bytes = saved_bytes(cost, kept),
                .weight_bytes = weight_bytes(cost)};
  int stages = cost->gpu.stages.stages;
  for (int stage = 0; stage < stages; stage++) {
    for (int point = 0; point < PP_STEP_POINTS && (stage < 2 || stage >= stages - 2); point++) {
      pp_hbm_level at = level_at(&whole, stage, point);
      if (stage == 0 || at.least_bytes > out_levels[point].least_bytes)
        out_levels[point] = at;
    }
  }
}
