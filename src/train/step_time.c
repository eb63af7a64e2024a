#include "train/step_time.h"

#include "cost/timeline.h"
#include <math.h>

/* One pass through a region. */
typedef struct {
  pp_timeline timeline;
  double parts[PP_TIME_PARTS]; /* What transfers add. */
  double compute_seconds;
  const pp_node *nodes;
  const pp_node_cost *costs;
  const pp_adjoint *adjoints;
  int count;
} pass;

static pass start_pass(const pp_layout_cost *cost, int index) {
  const pp_region *region = &cost->program->graph.regions[index];
  return (pass){.nodes = &cost->program->graph.nodes[region->first],
                .costs = &cost->nodes[region->first],
                .adjoints = &cost->program->adjoints[region->first],
                .count = region->count};
}

static void compute(pass *run, double seconds) {
  pp_timeline_run(&run->timeline, seconds, &run->compute_seconds);
}

/* Weights set out in the order of their use, as early as they can: across slices, then within. */
static void gather(pass *run, const pp_node_cost *weight) {
  pp_timeline *timeline = &run->timeline;
  double crossed_at = pp_timeline_send(timeline, PP_DCN_LANE, 0, weight->dcn_seconds);
  double done_at = pp_timeline_send(timeline, PP_LINK_LANE, crossed_at, weight->link_seconds);
  pp_timeline_run(timeline, weight->forward_seconds, &run->parts[PP_TIME_FSDP]);
  pp_timeline_wait(timeline, crossed_at, &run->parts[PP_TIME_DCN]);
  pp_timeline_wait(timeline, done_at, &run->parts[PP_TIME_FSDP]);
}

static void scatter(pass *run, const pp_node_cost *weight) {
  pp_timeline *timeline = &run->timeline;
  double summed_at = pp_timeline_send(timeline, PP_LINK_LANE, timeline->now, weight->link_seconds);
  if (weight->dcn_seconds > 0)
    pp_timeline_send(timeline, PP_DCN_LANE, summed_at, weight->dcn_seconds);
  pp_timeline_run(timeline, weight->backward_seconds, &run->parts[PP_TIME_FSDP]);
}

/* No transfer outlives a turn of the loop. */
static double finish(pass *run) {
  pp_timeline *timeline = &run->timeline;
  pp_timeline_wait(timeline, timeline->free_at[PP_LINK_LANE], &run->parts[PP_TIME_FSDP]);
  pp_timeline_wait(timeline, timeline->free_at[PP_DCN_LANE], &run->parts[PP_TIME_DCN]);
  return timeline->now;
}

static void run_forward(pass *run) {
  for (int i = 0; i < run->count; i++) {
    if (run->nodes[i].op == PP_OP_WEIGHT)
      gather(run, &run->costs[i]);
    else
      compute(run, run->costs[i].forward_seconds);
  }
}

/* What is recomputed runs first. Each weight is gathered once, for that and for its gradient. Its
 * node comes just before the one that uses it. */
static void run_backward(pass *run, const unsigned char *keepings) {
  for (int i = 0; i < run->count; i++) {
    if (keepings[i] != PP_RECOMPUTE)
      continue;
    if (run->nodes[i].op != PP_OP_WEIGHT)
      compute(run, run->costs[i].forward_seconds);
    else if (keepings[i + 1] == PP_RECOMPUTE)
      gather(run, &run->costs[i]);
  }
  for (int i = run->count - 1; i >= 0; i--) {
    const pp_node *node = &run->nodes[i];
    if (node->op == PP_OP_WEIGHT)
      continue;
    if (node->op != PP_OP_CONTRACTION) {
      compute(run, run->costs[i].backward_seconds);
      continue;
    }
    pp_value weight = node->operands[1];
    if (run->adjoints[weight].is_read && keepings[weight + 1] != PP_RECOMPUTE)
      gather(run, &run->costs[weight]);
    compute(run, run->costs[i].backward_seconds);
    if (run->adjoints[weight].has_gradient)
      scatter(run, &run->costs[weight]);
  }
}

double pp_overlap(double transfer_seconds, double stall_share, double *window_seconds) {
  double added = pp_later(transfer_seconds * stall_share, transfer_seconds - *window_seconds);
  *window_seconds += added;
  return added;
}

static double pcie_seconds(const pp_layout_cost *cost, double bytes) {
  const pp_chip *chip = cost->layout.slice.chip;
  return bytes * chip->devices_per_chip / chip->pcie_bytes_per_second;
}

/* Adds a layer's two passes, which take `seconds` before anything is kept. A scan copies what is
 * kept into a stack over the layers and out again, and offloading sends it to the host and back. */
static void add_layer(const pp_layout_cost *cost, int index, const pp_region_kept *kept,
                      double seconds[2], pp_layers_time *time) {
  const pp_region_cost *region = &cost->regions[index];
  double copied_bytes = cost->program->is_scanned ? kept->saved_bytes + kept->offloaded_bytes : 0;
  double stacking = copied_bytes * cost->device.seconds_per_hbm_byte;
  double transfer = pcie_seconds(cost, kept->offloaded_bytes);
  for (int i = 0; i < 2; i++) {
    seconds[i] += stacking + region->parts[PP_TIME_DATA] / 2;
    time->parts[PP_TIME_HOST] +=
        region->runs *
        pp_overlap(transfer, cost->device.constants[PP_HOST_TRANSFER_EXPOSED], &seconds[i]);
  }
  for (int part = 0; part <= PP_TIME_DATA; part++)
    time->parts[part] += region->runs * region->parts[part];
  time->parts[PP_TIME_VECTOR] += region->runs * 2 * stacking;
  time->parts[PP_TIME_REMAT] += region->runs * kept->recompute_seconds;
  time->forward_seconds += region->runs * seconds[0];
  time->backward_seconds += region->runs * seconds[1];
  time->pipeline_seconds += region->runs * (seconds[0] + seconds[1]) * cost->bubble_share;
}

static bool is_layer(const pp_layout_cost *cost, int index) {
  pp_region_role role = cost->program->graph.regions[index].role;
  return role == PP_REGION_LAYER || role == PP_REGION_AHEAD;
}

/* Each pass takes as long as its busiest lane. Returns what the weights add to them. */
static double busiest_lanes(const pp_layout_cost *cost, int index, const pp_region_kept *kept,
                            double out_seconds[2]) {
  const pp_region_cost *region = &cost->regions[index];
  double work[2] = {region->forward_seconds, region->backward_seconds + kept->recompute_seconds};
  for (int i = 0; i < 2; i++)
    out_seconds[i] = pp_later(work[i] + region->stall_seconds[i], region->lane_seconds[i]);
  return (out_seconds[0] - work[0]) + (out_seconds[1] - work[1]);
}

void pp_bound_layers(const pp_layout_cost *cost, const pp_kept *kept, pp_layers_time *out_time) {
  if (pp_job_is_on_gpus(cost->job)) {
    pp_time_gpu_layers(cost, kept, true, out_time);
    return;
  }
  *out_time = (pp_layers_time){.pipeline_seconds = cost->hand_off_seconds};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    if (!is_layer(cost, i))
      continue;
    double seconds[2];
    out_time->parts[PP_TIME_FSDP] +=
        cost->regions[i].runs * busiest_lanes(cost, i, &kept->regions[i], seconds);
    add_layer(cost, i, &kept->regions[i], seconds, out_time);
  }
}

void pp_time_layers(const pp_layout_cost *cost, const pp_kept *kept, pp_layers_time *out_time) {
  if (pp_job_is_on_gpus(cost->job)) {
    pp_time_gpu_layers(cost, kept, false, out_time);
    return;
  }
  /* Unrolled, a layer's transfers may run beside any other layer, so only the lanes limit them. */
  if (!cost->program->is_scanned) {
    pp_bound_layers(cost, kept, out_time);
    return;
  }
  *out_time = (pp_layers_time){.pipeline_seconds = cost->hand_off_seconds};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    if (!is_layer(cost, i))
      continue;
    pass forward = start_pass(cost, i);
    pass backward = forward;
    run_forward(&forward);
    run_backward(&backward, &kept->keepings[cost->program->graph.regions[i].first]);
    double seconds[2] = {finish(&forward), finish(&backward) + kept->regions[i].handing_seconds};
    for (int part = PP_TIME_FSDP; part <= PP_TIME_DCN; part++)
      out_time->parts[part] += cost->regions[i].runs * (forward.parts[part] + backward.parts[part]);
    add_layer(cost, i, &kept->regions[i], seconds, out_time);
  }
}

/* Nothing hides the transfers of what is outside the loop over layers. A head's weights stay
 * gathered for its backward pass, unless that computes tiles of logits again. */
static void add_outer_region(const pp_layout_cost *cost, int index, int tiles, double *parts) {
  const pp_region_cost *region = &cost->regions[index];
  bool is_head = cost->program->graph.regions[index].role == PP_REGION_HEAD;
  bool is_tiled = is_head && pp_tiles_logits(cost->job, tiles);
  bool trains = cost->job->lora_rank == 0 && region->backward_seconds > 0;
  for (int part = 0; part <= PP_TIME_DATA; part++)
    parts[part] += region->runs * region->parts[part];
  double trips = (is_head ? 1 : region->runs) + trains + is_tiled;
  parts[PP_TIME_FSDP] += trips * region->bare_link_seconds;
  parts[PP_TIME_DCN] += trips * region->bare_dcn_seconds;
  if (!is_tiled)
    return;
  /* Each further tile reads the head in each matmul, and adds to its gradient. */
  double tile_bytes = region->weight_bytes * (trains ? 6 : 3);
  parts[PP_TIME_REMAT] += region->runs * region->forward_seconds;
  parts[PP_TIME_VECTOR] += (tiles - 1) * tile_bytes * cost->device.seconds_per_hbm_byte;
}

static void add_update(const pp_layout_cost *cost, const pp_savings *savings, double *parts) {
  const pp_state *state = &cost->state;
  parts[PP_TIME_OPTIMIZER] =
      state->update_bytes * (1 + state->padding_share) * cost->device.seconds_per_hbm_byte +
      state->update_flops * cost->device.seconds_per_flop[PP_BF16_MATMUL];
  /* Offloaded state comes to HBM, and goes back. */
  double offloaded_bytes = savings->offload_optimizer * state->optimizer_bytes +
                           savings->offload_parameters * state->parameter_bytes;
  parts[PP_TIME_HOST] += pcie_seconds(cost, 2 * offloaded_bytes);
}

double pp_sum_time_parts(const double parts[PP_TIME_PARTS]) {
  double total = 0;
  for (int part = 0; part < PP_TIME_PARTS; part++)
    total += parts[part];
  return total;
}

/* The reference model runs the forward pass once more. Rollouts wait for training, and it for them.
 */
static void add_post_training(const pp_layout_cost *cost, const pp_layers_time *layers,
                              double *parts) {
  if (!pp_has_reference_model(cost->job))
    return;
  double forward_seconds = layers->forward_seconds;
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region_cost *region = &cost->regions[i];
    if (!is_layer(cost, i))
      forward_seconds += region->runs * (region->forward_seconds + region->bare_link_seconds);
  }
  parts[PP_TIME_REFERENCE] = forward_seconds * cost->layout.grad_accum;
  parts[PP_TIME_ROLLOUTS] = cost->post_training.rollouts.seconds;
  parts[PP_TIME_WEIGHT_SYNC] = cost->post_training.rollouts.sync_seconds;
}

static void finish_tpu_step(const pp_layout_cost *cost, const pp_layers_time *layers,
                            const pp_savings *savings, double squeeze, double *parts) {
  const pp_slice *slice = &cost->layout.slice;
  const double *constants = cost->device.constants;
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region_cost *region = &cost->regions[i];
    parts[PP_TIME_REMAT] +=
        squeeze * constants[PP_SQUEEZE_RECOMPUTE] * region->runs * region->forward_seconds;
    if (!is_layer(cost, i))
      add_outer_region(cost, i, savings->vocab_tiling, parts);
  }
  for (int part = 0; part < PP_TIME_PARTS; part++)
    parts[part] *= cost->layout.grad_accum;

  /* The last micro-batch's backward pass hides some of the allreduce. */
  double window = layers->backward_seconds;
  parts[PP_TIME_DATA] += pp_overlap(cost->allreduce_seconds, cost->gradient_stall, &window);
  parts[PP_TIME_DCN] +=
      pp_overlap(cost->allreduce_dcn_seconds, constants[PP_GRADIENT_COLLECTIVE_EXPOSED], &window);
  add_update(cost, savings, parts);
  if (pp_model_trains_as_llm(cost->job->model))
    parts[PP_TIME_OVERHEAD] = constants[PP_STEP_OVERHEAD_SECONDS];
  if (slice->slices > 1)
    parts[PP_TIME_DCN] += pp_sum_time_parts(parts) * constants[PP_SLICE_WAIT] * sqrt(slice->slices);
  add_post_training(cost, layers, parts);
}

void pp_time_step(const pp_layout_cost *cost, const pp_layers_time *layers,
                  const pp_savings *savings, double squeeze, pp_step_time *out_time) {
  const pp_job *job = cost->job;
  double *parts = out_time->parts;
  memcpy(parts, layers->parts, sizeof layers->parts);
  parts[PP_TIME_PIPELINE] = layers->pipeline_seconds;
  if (pp_job_is_on_gpus(job))
    pp_finish_gpu_step(cost, layers, savings, parts);
  else
    finish_tpu_step(cost, layers, savings, squeeze, parts);
  out_time->seconds = pp_sum_time_parts(parts);
  if (job->input_examples_per_second > 0) {
    double input_seconds =
        job->batch / (job->input_examples_per_second * pp_slice_total_hosts(&cost->layout.slice));
    parts[PP_TIME_INPUT] = fmax(0, input_seconds - out_time->seconds);
    out_time->seconds = fmax(input_seconds, out_time->seconds);
  }
}
