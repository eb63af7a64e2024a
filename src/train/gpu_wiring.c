/* What GPUs hold and send of the weights, and what PyTorch spends round its kernels. */
#include "train/layout_cost.h"

#include <math.h>

/* The host's time for each of these, in plain ops. Assumed: a collective sets up buffers, streams
 * and events, and routing is a dozen small kernels. */
static const double ops_in_a_collective = 5, ops_in_a_sort = 10;

typedef struct {
  pp_layout_cost *cost;
  const double *constants;
  pp_group shards[2], replicas[2]; /* Of dense weights, and of the experts'. */
  pp_by_place tensors, update_bytes, sum_seconds, sharding_seconds;
} wiring;

static pp_group group_along(const pp_layout_cost *cost, unsigned mesh_axes) {
  return pp_price_nccl_group(cost->layout.slice.chip, &cost->job->constants, cost->layout.mesh,
                             mesh_axes);
}

static double ops_to_launch(const pp_job *job, const pp_node *node) {
  switch (node->op) {
  case PP_OP_INPUT:
  case PP_OP_BORROWED:
  case PP_OP_WEIGHT:
    return 0;
  case PP_OP_COLLECTIVE:
    return ops_in_a_collective;
  case PP_OP_SORT:
    return ops_in_a_sort;
  case PP_OP_ELEMENTWISE:
    return job->gpu.is_unfused ? job->constants.value[PP_GPU_UNFUSED_FACTOR] : 1;
  default:
    return 1;
  }
}

/* The graph has the residual stream divided over the tensor axis. It gathers it for a matrix, keeps
 * the shard, and gathers it again in the backward pass. A framework may keep it whole instead. */
static void keep_stream(pp_layout_cost *cost, const pp_local *local, int index, pp_value value) {
  const pp_job *job = cost->job;
  const pp_node *node = &local->nodes[value];
  pp_node_cost *costs = &cost->nodes[local->region->first];
  if (job->gpu.replicates_stream && node->features.meaning == PP_AXIS_EMBED && !node->is_whole)
    costs[value].kept_bytes = pp_local_bytes(local, node) * local->sizing->tp;
  if (node->op != PP_OP_COLLECTIVE || node->collective.peers != PP_AMONG_TENSOR)
    return;
  if (node->collective.exchange == PP_REDUCE_SCATTER)
    cost->gpu.stream_scatters += local->region->repeats;
  if (node->collective.exchange != PP_ALL_GATHER)
    return;
  cost->gpu.regions[index].stream_seconds += costs[value].forward_seconds;
  if (!pp_gpu_framework_of(job->framework)->regathers_stream)
    costs[node->operands[0]].kept_bytes = pp_local_bytes(local, node);
}

static bool is_unfused_gating(const pp_job *job, const pp_node *node) {
  return node->op == PP_OP_ELEMENTWISE && node->elementwise == PP_ACTIVATION &&
         node->operands[1] != PP_NO_VALUE &&
         (job->gpu.is_unfused || pp_gpu_framework_of(job->framework)->has_unfused_gating);
}

static void price_nodes(pp_layout_cost *cost, const pp_local *local, int index) {
  double ops = 0;
  for (int i = 0; i < local->region->count; i++) {
    pp_node_cost *own = &cost->nodes[local->region->first + i];
    if (local->nodes[i].op == PP_OP_WEIGHT) /* FSDP moves a region's weights as one. */
      own->moved_bytes = 0;
    if (is_unfused_gating(cost->job, &local->nodes[i])) /* The activation is kept too. */
      own->kept_bytes *= 2;
    keep_stream(cost, local, index, i);
    ops += ops_to_launch(cost->job, &local->nodes[i]);
  }
  cost->gpu.regions[index].host_seconds = ops * cost->device.constants[PP_GPU_DISPATCH_SECONDS];
}

/* An allreduce scatters the gradients and gathers them. ZeRO gathers the new bf16 weights instead,
 * or if it is plain, as well. */
static double gradient_sum_seconds(const wiring *links, const pp_holding *held) {
  const pp_job *job = links->cost->job;
  const pp_layout *layout = &links->cost->layout;
  double trips = layout->zero > 1 ? layout->grad_accum : 1;
  trips += layout->zero == 0 || pp_gpu_framework_of(job->framework)->has_plain_zero;
  double seconds = 0;
  for (int kind = 0; kind < 2; kind++) {
    pp_price price = links->replicas[kind].gather;
    double weights = held->trained_weights[kind];
    seconds += trips * pp_price_seconds(price, weights * pp_storage_bytes(job->gradient_storage));
    if (layout->zero > 0)
      seconds += pp_price_seconds(price, weights * PP_ACTIVATION_BYTES);
  }
  return seconds;
}

static void price_weights(wiring *links, const pp_local *local, int index) {
  pp_layout_cost *cost = links->cost;
  pp_gpu_cost *gpu = &cost->gpu;
  pp_holding held = pp_holding_of(cost->job, &cost->layout, local);
  double gather_seconds = 0;
  double scatter_seconds = 0;
  for (int kind = 0; kind < 2; kind++) {
    gather_seconds += pp_price_seconds(links->shards[kind].gather, held.gathered_bytes[kind]);
    scatter_seconds += pp_price_seconds(links->shards[kind].gather, held.scattered_bytes[kind]);
  }
  /* Without FSDP's copies, a framework with masters only adds to gradients, in their own type. */
  double passes = links->constants[PP_GPU_WEIGHT_PASSES];
  if (gather_seconds == 0 && cost->job->lora_rank > 0)
    passes = 0;
  if (gather_seconds == 0 && cost->layout.shards_by_fsdp_alone)
    passes *= pp_storage_bytes(cost->job->gradient_storage) / pp_storage_bytes(PP_STORE_F32);
  gpu->regions[index].gather_seconds = gather_seconds;
  gpu->regions[index].scatter_seconds = scatter_seconds;
  gpu->regions[index].copy_seconds =
      passes * cost->regions[index].weight_bytes * cost->device.seconds_per_hbm_byte;
  const struct {
    double amount;
    pp_by_place *sum;
  } sums[] = {
      {held.parameter_bytes, &gpu->parameter_bytes},
      {held.gradient_bytes, &gpu->gradient_bytes},
      {held.optimizer_bytes, &gpu->optimizer_bytes},
      {held.gathered_bytes[0] + held.gathered_bytes[1], &gpu->gathered_bytes},
      {held.scattered_bytes[0] + held.scattered_bytes[1], &gpu->scattered_bytes},
      {held.tensors, &links->tensors},
      {held.update_bytes, &links->update_bytes},
      {gradient_sum_seconds(links, &held), &links->sum_seconds},
      {gather_seconds + scatter_seconds, &links->sharding_seconds},
  };
  for (size_t i = 0; i < PP_COUNT(sums); i++)
    pp_add_by_place(&gpu->stages, local->region, pp_region_copies(local->region) * sums[i].amount,
                    sums[i].sum);
}

/* The two copies of a tied table add up their gradients. */
static void price_pipeline(const wiring *links, pp_layout_cost *cost) {
  const pp_job *job = cost->job;
  pp_price shift = group_along(cost, 1U << PP_PP).shift;
  double width = (double)job->model->width / cost->sizing.tp;
  cost->gpu.hand_off_seconds = pp_price_seconds(shift, pp_hand_off_bytes(cost));
  cost->gpu.flush_seconds = pp_on_fullest_stage(&cost->gpu.stages, links->sharding_seconds);
  if (job->model->head_is_tied && job->lora_rank == 0)
    cost->gpu.sum_seconds += pp_price_seconds(shift, width * job->model->head_outputs *
                                                         pp_storage_bytes(job->gradient_storage));
}

void pp_cost_gpu_wiring(pp_layout_cost *cost) {
  const pp_layout *layout = &cost->layout;
  pp_gpu_cost *gpu = &cost->gpu;
  *gpu = (pp_gpu_cost){0};
  pp_deal_stages(cost->job, layout, &gpu->stages);
  wiring links = {.cost = cost, .constants = cost->device.constants};
  for (int kind = 0; kind < 2; kind++) {
    links.shards[kind] = group_along(cost, pp_shard_axes(layout, kind));
    links.replicas[kind] = group_along(cost, pp_replica_axes(layout, kind));
  }
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    pp_local local = pp_local_region(&cost->program->graph, &cost->sizing, i);
    price_nodes(cost, &local, i);
    price_weights(&links, &local, i);
  }
  gpu->update_seconds = pp_on_fullest_stage(&gpu->stages, links.update_bytes) *
                        links.constants[PP_GPU_VECTOR_PASSES] * cost->device.seconds_per_hbm_byte;
  if (layout->zero > 0 && pp_gpu_framework_of(cost->job->framework)->has_plain_zero)
    gpu->update_seconds += pp_on_fullest_stage(&gpu->stages, links.tensors) *
                           (links.replicas[0].devices - 1) * links.constants[PP_GPU_SLICE_SECONDS];
  gpu->sum_seconds = pp_on_fullest_stage(&gpu->stages, links.sum_seconds);
  if (layout->mesh[PP_PP] > 1)
    price_pipeline(&links, cost);
  cost->state.parameter_bytes = pp_on_mean_stage(&gpu->stages, gpu->parameter_bytes);
  cost->state.gradient_bytes = pp_on_mean_stage(&gpu->stages, gpu->gradient_bytes);
  cost->state.optimizer_bytes = pp_on_mean_stage(&gpu->stages, gpu->optimizer_bytes);
  cost->pipeline_repeats = gpu->stages.virtual_stages;
}
