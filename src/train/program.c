#include "train/program.h"

#include "frameworks/maxtext/kernels.h"
#include "frameworks/rules.h"
#include "graph/shard.h"

static pp_trained what_is_trained(const pp_job *job, int kind, const pp_region *region) {
  if ((kind & PP_FORWARD_ONLY) || region->role == PP_REGION_TOWER)
    return PP_TRAINS_NOTHING;
  return job->lora_rank > 0 ? PP_TRAINS_ADAPTERS : PP_TRAINS_ALL;
}

static void forget_expert_results(pp_program *program, const pp_region *region) {
  const pp_node *nodes = pp_region_nodes(&program->graph, region);
  for (const pp_node *node = nodes; node < nodes + region->count; node++) {
    if (node->op == PP_OP_SORT && node->sort == PP_COMBINE)
      program->adjoints[region->first + node->operands[0]].is_read = false;
  }
}

static void forget_name(pp_graph *graph, pp_tensor name) {
  for (pp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
    node->name = node->name == name ? PP_TENSOR_UNNAMED : node->name;
}

/* The others wait for the last shard, whose queries see all but a few of the keys. */
static void attend_as_last_shard(pp_graph *graph) {
  for (pp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    if (node->op == PP_OP_ATTENTION && node->attention.window_tokens == 0 &&
        node->attention.chunk_tokens == 0)
      node->attention.causal = false;
  }
}

void pp_build_program(const pp_job *job, int kind, pp_program *out_program) {
  pp_mesh_use sharding = {.by_tensor = kind & 1,
                          .by_context = kind & 2,
                          .by_expert = kind & 4,
                          .context_strategy = job->tuning.context_strategy,
                          .drops_tokens = job->capacity_factor > 0,
                          .sums_late = kind & PP_FORWARD_ONLY,
                          .has_images = job->images > 0};
  out_program->habits = pp_framework_habits(job);
  pp_graph *graph = &out_program->graph;
  pp_shard(&job->model->graph, &sharding, graph);
  if (job->plain_attention && out_program->habits.names_only_flash_context)
    forget_name(graph, PP_TENSOR_CONTEXT);
  if (sharding.by_context && out_program->habits.leaves_context_unbalanced)
    attend_as_last_shard(graph);
  for (int i = 0; i < graph->region_count; i++) {
    const pp_region *region = &graph->regions[i];
    pp_differentiate(graph, region, what_is_trained(job, kind, region),
                     &out_program->adjoints[region->first]);
    if (out_program->habits.weighs_expert_inputs)
      forget_expert_results(out_program, region);
    out_program->is_staged[i] = pp_region_is_staged(graph, region);
  }
  out_program->is_scanned = pp_job_scans_layers(job) && !out_program->habits.is_unrolled;
}

pp_sizing pp_unsharded_sizing(const pp_job *job) {
  return (pp_sizing){
      .examples = job->batch,
      .seq = job->seq,
      .images = job->images,
      .tp = 1,
      .cp = 1,
      .ep = 1,
      .capacity_factor = job->capacity_factor,
      .expert_imbalance = job->expert_imbalance,
      .precision = job->precision,
      .has_quantized_weights = pp_maxtext_gathers_quantized_weights(job),
      .weight_bytes = PP_ACTIVATION_BYTES,
      .expands_weights = job->weight_storage >= PP_STORE_INT8,
      .lora_rank = job->lora_rank,
      .plain_attention = job->plain_attention,
      .has_exact_shapes = pp_job_is_on_gpus(job),
  };
}

pp_sizing pp_sizing_of(const pp_job *job, const pp_layout *layout) {
  pp_sizing sizing = pp_unsharded_sizing(job);
  sizing.examples = pp_device_examples(job, layout) * pp_damage_work(job->damage, &layout->slice);
  sizing.tp = layout->mesh[PP_TP];
  sizing.cp = layout->mesh[PP_CP];
  sizing.ep = layout->mesh[PP_EP];
  return sizing;
}

void pp_keepings_by_name(const pp_job *job, const pp_remat *remat, pp_region_role role,
                         unsigned char out_by_name[PP_TENSOR_COUNT + 1]) {
  bool keeps_all = remat->keeps_all || role != PP_REGION_LAYER;
  for (int tensor = 0; tensor < PP_TENSOR_COUNT; tensor++)
    out_by_name[tensor] = keeps_all ? PP_SAVE : pp_remat_keeping(remat, tensor);
  /* With a capacity, the experts' third tensor has the dense MLP's name too. */
  if (job->capacity_factor > 0 && out_by_name[PP_TENSOR_EXPERT_UP] == PP_RECOMPUTE)
    out_by_name[PP_TENSOR_EXPERT_UP] = out_by_name[PP_TENSOR_MLP_UP];
  out_by_name[PP_TENSOR_UNNAMED] = keeps_all ? PP_SAVE : PP_RECOMPUTE;
}

double pp_inner_layer_share(const pp_program *program, const pp_remat *remat) {
  const pp_habits *habits = &program->habits;
  if (habits->layers_per_checkpoint == 1 || remat->keeps_all ||
      (!remat->name && !habits->hides_inner_inputs))
    return 0;
  double layers = 0;
  for (int i = 0; i < program->graph.region_count; i++) {
    if (program->graph.regions[i].role == PP_REGION_LAYER)
      layers += program->graph.regions[i].repeats;
  }
  return 1 - habits->checkpoints / layers;
}
