/* The part of a layout's cost that depends on how its chips are wired: the collectives. */
#include "train/layout_cost.h"
#include <math.h>

/* A tile of bf16 values has this many rows. */
static const double packed_sublanes = 2 * PP_SUBLANES;

static const unsigned peer_axes[PP_PEER_GROUPS] = {
    [PP_AMONG_TENSOR] = 1U << PP_TP,
    [PP_AMONG_CONTEXT] = 1U << PP_CP,
    [PP_AMONG_EXPERT] = 1U << PP_EP,
    [PP_AMONG_DENSE_SHARDS] = 1U << PP_FSDP | 1U << PP_CP | 1U << PP_EP,
    [PP_AMONG_EXPERT_SHARDS] = 1U << PP_FSDP | 1U << PP_CP,
    [PP_AMONG_REPLICAS] = 1U << PP_DP,
    [PP_AMONG_STAGES] = 1U << PP_PP,
};

typedef struct {
  pp_layout_cost *cost;
  pp_group groups[PP_PEER_GROUPS];
  double weight_stall;
  double exposed[PP_PEER_GROUPS]; /* The share of a collective on activations that is not hidden. */
  double split_attention_loss;    /* What attention takes longer for getting its keys in pieces. */
  double batch_norm_seconds;      /* Of summing its statistics, in each pass. */
} wiring;

/* Without the scheduler's flags a collective runs on its own. SparseCores take most of what is
 * left off the TensorCore. */
static double stall_share(const pp_job *job, pp_constant when_overlapped) {
  const double *constants = job->constants.value;
  if (job->sparsecore_offload)
    return constants[when_overlapped] * constants[PP_SPARSECORE_STALL];
  return job->tuning.switches[PP_SCHEDULER_FLAGS] == PP_NO ? 1 : constants[when_overlapped];
}

/* Each trip of a weight costs the TensorCore its stall, and passes through HBM to assemble it. A
 * shard thinner than a tile is handled as a whole one. */
static void price_weight(const wiring *links, const pp_node *node, pp_node_cost *own) {
  const pp_layout_cost *cost = links->cost;
  const pp_group *group =
      &links->groups[node->weight.experts > 0 ? PP_AMONG_EXPERT_SHARDS : PP_AMONG_DENSE_SHARDS];
  double rows = (double)cost->job->model->width / pp_shards_of(&node->weight, &cost->layout);
  double padding = fmin(2, fmax(1, packed_sublanes / rows));
  double passes = cost->device.constants[PP_GATHERED_WEIGHT_PASSES] * padding;
  own->link_seconds = pp_price_seconds(group->gather, own->moved_bytes);
  own->dcn_seconds = pp_price_seconds(group->gather_across_slices, own->moved_bytes);
  own->forward_seconds = links->weight_stall * (own->link_seconds + own->dcn_seconds) +
                         passes * own->moved_bytes * cost->device.seconds_per_hbm_byte;
  own->backward_seconds = own->forward_seconds;
}

static void price_weights(const wiring *links, int index) {
  pp_layout_cost *cost = links->cost;
  const pp_program *program = cost->program;
  const pp_region *region = &program->graph.regions[index];
  double stalls[2] = {0};
  double on_links[2] = {0};
  double on_dcn[2] = {0};
  for (int i = region->first; i < region->first + region->count; i++) {
    pp_node_cost *own = &cost->nodes[i];
    if (program->graph.nodes[i].op != PP_OP_WEIGHT)
      continue;
    price_weight(links, &program->graph.nodes[i], own);
    const double trips[2] = {1, program->adjoints[i].is_read + program->adjoints[i].has_gradient};
    for (int pass = 0; pass < 2; pass++) {
      stalls[pass] += trips[pass] * own->forward_seconds;
      on_links[pass] += trips[pass] * own->link_seconds;
      on_dcn[pass] += trips[pass] * own->dcn_seconds;
    }
  }
  pp_region_cost *whole = &cost->regions[index];
  for (int pass = 0; pass < 2; pass++) {
    whole->stall_seconds[pass] = stalls[pass];
    whole->lane_seconds[pass] = fmax(on_links[pass], on_dcn[pass]);
  }
  whole->bare_link_seconds = stalls[0] + (1 - links->weight_stall) * on_links[0];
  whole->bare_dcn_seconds = (1 - links->weight_stall) * on_dcn[0];
}

/* Keys and values each bear half of what attention loses by taking them a piece at a time. In a
 * ring attention works on those that have come, so each has half of that time to hide in, and the
 * backward pass sends their gradients with them. */
static void price_shared_keys(const wiring *links, const pp_node *node, pp_node_cost *own) {
  const pp_group *group = &links->groups[PP_AMONG_CONTEXT];
  bool is_ring = node->collective.exchange == PP_SHIFT;
  const pp_node_cost *attention = own;
  for (; node->op != PP_OP_ATTENTION; node++)
    attention++;
  if (is_ring) {
    double seconds = (group->devices - 1) * pp_price_seconds(group->shift, own->moved_bytes);
    double stall = links->weight_stall * seconds;
    own->forward_seconds = fmax(stall, seconds - attention->forward_seconds / 2);
    own->backward_seconds = fmax(2 * stall, 2 * seconds - attention->backward_seconds / 2);
  }
  double loss = links->split_attention_loss * (1 - 1.0 / group->devices) / 2;
  own->forward_seconds += loss * attention->forward_seconds;
  own->backward_seconds += loss * attention->backward_seconds;
}

/* What follows waits for it, but for the share that is hidden in a neighbouring matmul. Its mirror
 * in the backward pass takes as long. */
static void price_collective(const wiring *links, const pp_node *node, bool has_gradient,
                             pp_node_cost *own) {
  pp_collective_op op = node->collective;
  own->forward_seconds =
      links->exposed[op.peers] *
      pp_exchange_seconds(&links->groups[op.peers], op.exchange, own->moved_bytes);
  own->backward_seconds = own->forward_seconds;
  if (op.peers == PP_AMONG_CONTEXT && op.exchange != PP_ALL_TO_ALL)
    price_shared_keys(links, node, own);
  own->backward_seconds *= has_gradient;
}

static pp_time_part part_of(pp_peers peers) {
  if (peers == PP_AMONG_TENSOR)
    return PP_TIME_TENSOR;
  return peers == PP_AMONG_CONTEXT ? PP_TIME_CONTEXT : PP_TIME_EXPERT;
}

static void price_region(const wiring *links, int index) {
  pp_layout_cost *cost = links->cost;
  const pp_program *program = cost->program;
  const pp_region *region = &program->graph.regions[index];
  pp_region_cost *whole = &cost->regions[index];
  for (int part = PP_FIRST_NETWORK_TIME; part < PP_TIME_PARTS; part++)
    whole->parts[part] = 0;
  whole->forward_seconds = 0;
  whole->backward_seconds = 0;
  for (int i = region->first; i < region->first + region->count; i++) {
    const pp_node *node = &program->graph.nodes[i];
    pp_node_cost *own = &cost->nodes[i];
    if (node->op == PP_OP_WEIGHT)
      continue;
    if (node->op == PP_OP_COLLECTIVE) {
      price_collective(links, node, program->adjoints[i].has_gradient, own);
      whole->parts[part_of(node->collective.peers)] += own->forward_seconds + own->backward_seconds;
    } else if (node->op == PP_OP_ELEMENTWISE && node->elementwise == PP_BATCH_NORM) {
      whole->parts[PP_TIME_DATA] += 2 * links->batch_norm_seconds;
    }
    whole->forward_seconds += own->forward_seconds;
    whole->backward_seconds += own->backward_seconds;
  }
}

/* MaxText's circular schedule: each stage holds several runs of layers, and a micro-batch goes
 * round once for each. More rounds shrink the bubble and add hand-offs; this takes the best. */
static void price_pipeline(const pp_group *stages, pp_layout_cost *cost) {
  const pp_layout *layout = &cost->layout;
  int stage_count = layout->mesh[PP_PP];
  int stage_layers = pp_model_stacked_layers(cost->job->model) / stage_count;
  double working_seconds = 0;
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region_cost *region = &cost->regions[i];
    if (cost->program->is_staged[i])
      working_seconds += region->runs * (region->forward_seconds + region->backward_seconds);
  }
  double bytes = pp_hand_off_bytes(cost);
  double least_seconds = INFINITY;
  for (int repeats = 1; repeats <= stage_layers; repeats++) {
    if (stage_layers % repeats != 0)
      continue;
    double turns = (double)layout->microbatches * repeats;
    double bubble = (stage_count - 1) / turns;
    double hand_offs = 2 * (turns + stage_count - 1) * pp_price_seconds(stages->shift, bytes);
    if (bubble * working_seconds + hand_offs < least_seconds) {
      least_seconds = bubble * working_seconds + hand_offs;
      cost->pipeline_repeats = repeats;
      cost->bubble_share = bubble;
      cost->hand_off_seconds = hand_offs;
    }
  }
}

/* The backward pass makes gradients in bf16, and they are summed as they come: once a step, or for
 * each micro-batch if their sum is sharded. Adapters are summed over the weights' shards too. */
static void price_gradient_sum(const wiring *links, pp_layout_cost *cost) {
  const pp_group *replicas = &links->groups[PP_AMONG_REPLICAS];
  double bytes = cost->state.trained_weights * PP_ACTIVATION_BYTES;
  double trips = 1 + (cost->layout.zero > 1 ? cost->layout.grad_accum : 1);
  cost->allreduce_seconds = trips * pp_price_seconds(replicas->gather, bytes);
  cost->allreduce_dcn_seconds = trips * pp_price_seconds(replicas->gather_across_slices, bytes);
  if (cost->job->lora_rank > 0)
    cost->allreduce_seconds +=
        pp_exchange_seconds(&links->groups[PP_AMONG_DENSE_SHARDS], PP_ALL_REDUCE, bytes);
  cost->gradient_stall = stall_share(cost->job, PP_GRADIENT_COLLECTIVE_EXPOSED);
}

static bool spans_devices(const pp_layout *layout, unsigned mesh_axes) {
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    if ((mesh_axes >> axis & 1) && layout->mesh[axis] > 1)
      return true;
  }
  return false;
}

/* A small batch's statistics are summed with those of neighbouring devices. */
static double batch_norm_sharers(const pp_layout_cost *cost) {
  return fmin(PP_BATCH_NORM_EXAMPLES / cost->sizing.examples, pp_batch_shards(&cost->layout));
}

static void wire_tpus(wiring *links) {
  pp_layout_cost *cost = links->cost;
  const pp_job *job = cost->job;
  const pp_slice *slice = &cost->layout.slice;
  pp_placement placement;
  pp_place(slice, cost->layout.mesh, &placement);
  pp_fabric_setting fabric = pp_job_fabric(job, slice);
  cost->splits_axes = placement.splits_axes;
  links->weight_stall = stall_share(job, PP_COLLECTIVE_STALL);
  for (int peers = 0; peers < PP_PEER_GROUPS; peers++) {
    if (spans_devices(&cost->layout, peer_axes[peers]))
      links->groups[peers] = pp_price_group(&fabric, &placement, peer_axes[peers]);
    /* Only MaxText's runs show any of these hidden in a matmul. */
    links->exposed[peers] =
        job->framework == PP_MAXTEXT ? job->constants.value[PP_ACTIVATION_COLLECTIVE_EXPOSED] : 1;
  }
  double sharers = batch_norm_sharers(cost);
  if (sharers > 1)
    links->batch_norm_seconds =
        2 * (PP_COLLECTIVE_STARTUP_SECONDS + sharers * slice->chip->hop_seconds);
}

static void wire_gpus(wiring *links) {
  const pp_layout_cost *cost = links->cost;
  const pp_constants *constants = &cost->job->constants;
  const pp_chip *gpu = cost->layout.slice.chip;
  for (int peers = 0; peers < PP_PEER_GROUPS; peers++) {
    links->groups[peers] = pp_price_nccl_group(gpu, constants, cost->layout.mesh, peer_axes[peers]);
    links->exposed[peers] = 1;
  }
  if (cost->job->gpu.overlaps_tensor)
    links->exposed[PP_AMONG_TENSOR] = constants->value[PP_GPU_ASYNC_EXPOSED];
  links->split_attention_loss = constants->value[PP_GPU_SPLIT_ATTENTION_LOSS];
  int sharers[PP_MESH_AXES] = {1, 1, 1, 1, 1, 1};
  sharers[PP_DP] = (int)fmax(1, batch_norm_sharers(cost));
  links->batch_norm_seconds =
      2 * pp_price_nccl_group(gpu, constants, sharers, 1U << PP_DP).gather.latency_seconds;
}

void pp_cost_wiring(const pp_slice *slice, pp_layout_cost *cost) {
  bool is_on_gpus = pp_job_is_on_gpus(cost->job);
  cost->layout.slice = *slice;
  cost->splits_axes = false;
  cost->pipeline_repeats = 1;
  cost->bubble_share = 0;
  cost->hand_off_seconds = 0;
  wiring links = {.cost = cost};
  (is_on_gpus ? wire_gpus : wire_tpus)(&links);
  for (int i = 0; i < cost->program->graph.region_count; i++)
    price_region(&links, i);
  if (is_on_gpus) {
    pp_cost_gpu_wiring(cost);
    return;
  }
  for (int i = 0; i < cost->program->graph.region_count; i++)
    price_weights(&links, i);
  price_gradient_sum(&links, cost);
  if (cost->layout.mesh[PP_PP] > 1)
    price_pipeline(&links.groups[PP_AMONG_STAGES], cost);
}
