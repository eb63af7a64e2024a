#include "train/kept.h"

#include "train/residuals.h"

const pp_kept pp_nothing_kept = {0};

/* Adds `share` of a layer that keeps its values as `keepings` says. */
static void add_layer(const pp_layout_cost *cost, const pp_region *region,
                      const unsigned char *keepings, double share, pp_region_kept *kept) {
  const pp_node *nodes = pp_region_nodes(&cost->program->graph, region);
  const pp_node_cost *costs = &cost->nodes[region->first];
  for (int i = 0; i < region->count; i++) {
    double bytes = share * costs[i].kept_bytes;
    if (keepings[i] == PP_SAVE) {
      kept->saved_bytes += bytes;
    } else if (keepings[i] == PP_OFFLOAD) {
      kept->offloaded_bytes += bytes;
    } else if (keepings[i] == PP_RECOMPUTE && nodes[i].op != PP_OP_WEIGHT) {
      kept->recompute_seconds += share * costs[i].forward_seconds;
    }
  }
}

/* Where layers share a checkpoint, all but the last also recompute their result, all but the first
 * keep no input, and what they recompute lives until the last has been through its backward pass.
 */
static void add_inner_layers(const pp_layout_cost *cost, const pp_region *region,
                             const unsigned char *by_name, double share, pp_region_kept *kept) {
  const pp_program *program = cost->program;
  const pp_node *nodes = pp_region_nodes(&program->graph, region);
  const pp_adjoint *adjoints = &program->adjoints[region->first];
  const pp_node_cost *costs = &cost->nodes[region->first];
  unsigned char keepings[PP_MAX_REGION_NODES];
  pp_rematerialize(nodes, adjoints, region->count, by_name, true, keepings);
  double waiting_bytes = 0;
  for (int i = 0; i < region->count; i++) {
    if (nodes[i].name == PP_TENSOR_LAYER_INPUT && keepings[i] != PP_NOT_NEEDED)
      keepings[i] = PP_RECOMPUTE;
    if (adjoints[i].is_read && keepings[i] != PP_SAVE && keepings[i] != PP_NOT_NEEDED)
      waiting_bytes += costs[i].kept_bytes;
  }
  double before_seconds = kept->recompute_seconds / (1 - share);
  add_layer(cost, region, keepings, share, kept);
  kept->handing_seconds = kept->recompute_seconds - before_seconds;
  kept->waiting_bytes = (program->habits.layers_per_checkpoint - 1) * waiting_bytes;
}

static bool has_full_attention(const pp_graph *graph, const pp_region *region) {
  const pp_node *attention = pp_region_find_op(graph, region, PP_OP_ATTENTION);
  return attention && attention->attention.window_tokens == 0;
}

static void add_stacks(const pp_layout_cost *cost, const pp_remat *remat, int index,
                       pp_region_kept *kept) {
  const pp_program *program = cost->program;
  const pp_region *region = &program->graph.regions[index];
  double weights = cost->state.region_weights[index];
  double bytes = 0;
  if (remat->keeps_all || region->role == PP_REGION_AHEAD) {
    bool casts_weights =
        region->role == PP_REGION_LAYER && cost->job->weight_storage == PP_STORE_F32;
    bytes = pp_inner_residual_bytes(cost, index) + casts_weights * weights * PP_ACTIVATION_BYTES;
  } else {
    bytes = program->habits.nested_share * weights * pp_storage_bytes(cost->job->weight_storage);
  }
  kept->saved_bytes += bytes;
  bool is_nested = program->habits.nested_share > 0;
  if (is_nested && (program->habits.scans_singly || has_full_attention(&program->graph, region))) {
    kept->saved_bytes += kept->offloaded_bytes;
    kept->offloaded_bytes = 0;
  }
}

/* What a layer reads beside its own input has to be in HBM, whatever the policy. */
static void add_shared_inputs(const pp_layout_cost *cost, const pp_remat *remat,
                              const pp_region *region, const unsigned char *keepings,
                              pp_region_kept *kept) {
  const pp_habits *habits = &cost->program->habits;
  const pp_node *nodes = pp_region_nodes(&cost->program->graph, region);
  const pp_node_cost *costs = &cost->nodes[region->first];
  bool is_copied = habits->keeps_inputs_twice && !remat->name;
  kept->saved_bytes += (habits->carried_streams + is_copied) * costs[0].kept_bytes;
  for (int i = 0; region->role == PP_REGION_LAYER && i < region->count; i++) {
    if (nodes[i].op == PP_OP_BORROWED && keepings[i] == PP_RECOMPUTE) /* Its repeats share one. */
      kept->saved_bytes += costs[i].kept_bytes / region->repeats;
  }
}

void pp_keep(const pp_layout_cost *cost, const pp_remat *remat, pp_kept *out_kept) {
  const pp_program *program = cost->program;
  double inner_share = pp_inner_layer_share(program, remat);
  for (int r = 0; r < program->graph.region_count; r++) {
    const pp_region *region = &program->graph.regions[r];
    pp_region_kept *kept = &out_kept->regions[r];
    *kept = (pp_region_kept){0};
    bool is_layer = region->role == PP_REGION_LAYER;
    if (!is_layer && region->role != PP_REGION_AHEAD)
      continue;
    unsigned char by_name[PP_TENSOR_COUNT + 1];
    unsigned char *keepings = &out_kept->keepings[region->first];
    pp_keepings_by_name(cost->job, remat, region->role, by_name);
    pp_rematerialize(pp_region_nodes(&program->graph, region), &program->adjoints[region->first],
                     region->count, by_name, false, keepings);
    add_layer(cost, region, keepings, is_layer ? 1 - inner_share : 1, kept);
    if (is_layer && inner_share > 0)
      add_inner_layers(cost, region, by_name, inner_share, kept);
    add_shared_inputs(cost, remat, region, keepings, kept);
    if (program->is_scanned)
      add_stacks(cost, remat, r, kept);
  }
}
