#include "train/state.h"

#include <math.h>

/* Parameters on one device. */
typedef struct {
  double frozen, frozen_bytes;
  double trained;
  double matrices; /* Of the trained ones, those that Muon takes. */
  double largest_array;
  double newton_schulz_flops;
  double region_weights[PP_MAX_REGIONS];
} tally;

double pp_stored_weight_bytes(const pp_job *job, const pp_weight *weight) {
  /* QLoRA quantises only the matrices that get an adapter. */
  if (job->weight_storage >= PP_STORE_INT8 && !weight->takes_adapter)
    return pp_storage_bytes(PP_STORE_BF16);
  return pp_storage_bytes(job->weight_storage);
}

static void add_parameters(const pp_job *job, const pp_region *region, const pp_weight *weight,
                           double parameters, tally *sum) {
  if (job->lora_rank == 0 && region->role != PP_REGION_TOWER) {
    sum->trained += parameters;
    return;
  }
  sum->frozen += parameters;
  sum->frozen_bytes += parameters * pp_stored_weight_bytes(job, weight);
}

static double held_weights(const pp_habits *habits, const pp_layout *layout, const pp_local *local,
                           const pp_node *node) {
  const pp_weight *weight = &node->weight;
  pp_local_weight gathered = pp_weight_on_device(local, node);
  double held = gathered.elements / pp_shards_of(weight, layout);
  if (habits->shards_by_name && weight->blocks > 1) /* No rule gives fsdp a side of it. */
    return held * pp_shards_of(weight, layout);
  if (habits->shards_by_name && weight->inputs.meaning == PP_AXIS_EMBED &&
      node->features.meaning == PP_AXIS_EMBED) /* Nor tp one of this. */
    return held * layout->mesh[PP_TP];
  bool is_router =
      node->features.meaning == PP_AXIS_PLAIN && node->features.size == local->region->experts;
  if (habits->shards_by_name && weight->has_bias &&
      weight->experts > 0) /* Nor fsdp these biases. */
    held += gathered.outputs * gathered.copies * (1 - 1.0 / pp_shards_of(weight, layout));
  return habits->shards_by_name && is_router ? held * layout->mesh[PP_EP] : held;
}

/* Latent attention makes keys and values with one matrix, which has one adapter. */
static bool is_part_of_fused_matrix(const pp_job *job, const pp_node *node) {
  if (job->framework == PP_MAXTEXT && job->model->maxtext.manners.has_gated_delta)
    return strcmp(node->label, "context's gate") == 0; /* It is a part of the queries' matrix. */
  bool makes_values = strcmp(node->label, pp_tensor_names[PP_TENSOR_VALUE]) == 0;
  if (job->framework == PP_MAXTEXT && job->model->maxtext.fuses_qkv)
    return makes_values || strcmp(node->label, pp_tensor_names[PP_TENSOR_KEY]) == 0;
  return makes_values && node->weight.inputs.meaning == PP_AXIS_PLAIN;
}

static void add_weight(const pp_job *job, const pp_local *local, const pp_node *node, double copies,
                       double held, tally *sum) {
  const pp_weight *weight = &node->weight;
  add_parameters(job, local->region, weight, held, sum);
  if (local->region->role != PP_REGION_LAYER && local->region->role != PP_REGION_AHEAD)
    return;
  if (job->lora_rank > 0) { /* Every device holds all of each adapter. */
    double inputs = is_part_of_fused_matrix(job, node) ? 0 : weight->inputs.size;
    if (weight->takes_adapter)
      sum->trained += copies * job->lora_rank * (inputs + node->features.size / weight->blocks);
    return;
  }
  sum->matrices += held;
  if (job->optimizer == PP_MUON) {
    /* Five iterations, each of two products with the matrix and one of its Gram matrix. */
    double narrow = fmin(weight->inputs.size, node->features.size);
    double wide = fmax(weight->inputs.size, node->features.size);
    sum->newton_schulz_flops += 5 * held * narrow * (4 + 2 * narrow / wide);
  }
}

static tally count(const pp_job *job, const pp_program *program, const pp_layout *layout) {
  pp_sizing sizing = pp_sizing_of(job, layout);
  tally sum = {0};
  for (int r = 0; r < program->graph.region_count; r++) {
    pp_local local = pp_local_region(&program->graph, &sizing, r);
    double copies = pp_region_copies(local.region);
    if (program->is_staged[r])
      copies /= layout->mesh[PP_PP];
    double vectors = 0;
    for (const pp_node *node = local.nodes; node < local.nodes + local.region->count; node++) {
      vectors += node->parameters;
      if (node->op != PP_OP_WEIGHT || node->weight.is_tied)
        continue;
      double held = held_weights(&program->habits, layout, &local, node);
      add_weight(job, &local, node, copies, copies * held, &sum);
      sum.region_weights[r] += held;
      sum.largest_array = fmax(sum.largest_array, program->is_scanned ? copies * held : held);
    }
    double tables = local.region->idle_parameters / pp_weight_shards(layout);
    vectors /= layout->mesh[PP_TP];
    if (!program->habits.shards_by_name) {
      tables /= layout->mesh[PP_TP];
      vectors /= pp_weight_shards(layout);
    }
    add_parameters(job, local.region, &(pp_weight){0}, copies * (tables + vectors), &sum);
  }
  return sum;
}

double pp_trained_parameters(const pp_job *job) {
  pp_program program;
  pp_build_program(job, 0, &program);
  pp_layout whole = {.mesh = {1, 1, 1, 1, 1, 1}, .grad_accum = 1, .microbatches = 1};
  return count(job, &program, &whole).trained;
}

/* The second moment has the weights' type. */
static double optimizer_bytes(const pp_job *job, const tally *sum, double weight_bytes) {
  double first_moment = sum->trained * pp_storage_bytes(job->moment_storage);
  switch (job->optimizer) {
  case PP_ADAMW:
    return first_moment + sum->trained * weight_bytes;
  case PP_MUON: /* It leaves the embeddings to AdamW. */
    return first_moment + (sum->trained - sum->matrices) * weight_bytes;
  case PP_ADAFACTOR: /* A row and a column for each matrix. */
    return sum->trained * weight_bytes * 2 / job->model->width;
  default:
    return 0;
  }
}

/* FSDP cuts a weight's model dimension. A shard is stored in whole tiles of 1, 2, 4 or 8 rows. */
static double padding_share(const pp_model *model, const pp_layout *layout) {
  double rows = (double)model->width / pp_weight_shards(layout);
  double tile = 1;
  while (tile < rows && tile < PP_SUBLANES)
    tile *= 2;
  return pp_round_up(rows, tile) / rows - 1;
}

pp_state pp_state_of(const pp_job *job, const pp_program *program, const pp_layout *layout) {
  tally sum = count(job, program, layout);
  if (pp_weight_shards(layout) * layout->mesh[PP_TP] * layout->mesh[PP_PP] > 1) {
    double work = pp_damage_work(job->damage, &layout->slice); /* Dead chips' shards move too. */
    sum.trained *= work;
    sum.frozen_bytes *= work;
  }
  pp_storage trained_storage = job->weight_storage;
  if (job->lora_rank > 0 && trained_storage != PP_STORE_F32)
    trained_storage = program->habits.has_narrow_adapters ? PP_STORE_BF16 : PP_STORE_F32;
  double weight_bytes = pp_storage_bytes(trained_storage);
  double gradient_bytes = sum.trained * fmin(pp_storage_bytes(job->gradient_storage), weight_bytes);
  double own_gradient_bytes = sum.trained * PP_ACTIVATION_BYTES;
  if (program->habits.ignores_gradient_type) {
    own_gradient_bytes = sum.trained * weight_bytes;
    gradient_bytes = layout->grad_accum > 1 ? sum.trained * PP_F32_BYTES : own_gradient_bytes;
  }
  double moment_bytes = optimizer_bytes(job, &sum, weight_bytes);
  double replicas = layout->mesh[PP_DP];
  double updaters = layout->zero > 0 || !pp_model_trains_as_llm(job->model) ? replicas : 1;
  double held = job->lora_rank > 0 ? sum.frozen : sum.frozen + sum.trained;
  /* The update reads and writes weights and state. Gradients are written, read for their norm and
   * read again; each further micro-batch adds to them. */
  double update_bytes = 3 * sum.trained * weight_bytes + 2 * moment_bytes + 3 * gradient_bytes;
  pp_state state = {
      .parameter_bytes = sum.frozen_bytes + sum.trained * weight_bytes,
      .gradient_bytes = gradient_bytes / (layout->zero > 1 ? replicas : 1),
      .optimizer_bytes = moment_bytes / (layout->zero > 0 ? replicas : 1),
      .accumulator_bytes = layout->grad_accum > 1 && layout->zero < 2 ? own_gradient_bytes : 0,
      .cast_bytes = job->weight_storage == PP_STORE_F32 ? held * PP_ACTIVATION_BYTES : 0,
      .padding_share = padding_share(job->model, layout),
      .trained_weights = sum.trained,
      .update_bytes = update_bytes / updaters + 3 * (layout->grad_accum - 1) * gradient_bytes,
      .update_flops = sum.newton_schulz_flops / updaters,
  };
  /* XLA brings offloaded state back an array at a time, and fetches one ahead. */
  state.streamed_bytes = state.optimizer_bytes * fmin(1, 2 * sum.largest_array / sum.trained);
  memcpy(state.region_weights, sum.region_weights, sizeof state.region_weights);
  /* A model that is to be quantised is first loaded whole, in bf16. */
  state.loading_bytes = fmax(state.parameter_bytes, sum.frozen * PP_ACTIVATION_BYTES);
  return state;
}
