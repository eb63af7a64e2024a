#include "train/space.h"

#include "frameworks/rules.h"
#include "job/legality.h"
#include "train/gpu_choices.h"
#include <stdlib.h>
#include <string.h>

/* Context parallelism deals a device two pieces of the sequence, and the kernel's least block is
 * one lane wide. */
enum { FEWEST_CONTEXT_TOKENS = 2 * PP_LANES, MOST_MICROBATCHES_PER_STAGE = 4 };

typedef struct {
  const pp_job *job;
  const pp_choices *choices;
  const pp_layout *fixed;
  pp_space *space;
} lister;

static void list_slices(const pp_choices *choices, pp_space *space) {
  pp_slice slice = choices->plan.layout.slice;
  pp_shape shapes[PP_MAX_SHAPES_OF_A_SIZE] = {slice.shape};
  int count =
      choices->shape_fixed ? 1 : pp_slice_shapes(slice.chip, pp_slice_chips(&slice), shapes);
  for (int i = 0; i < count; i++) {
    /* A twist that cannot be ordered is planned for only if it is asked for. */
    bool twists = pp_slice_can_twist(slice.chip, shapes[i]) ||
                  (slice.twisted &&
                   pp_slice_check(&(pp_slice){slice.chip, shapes[i], true, 1}, NULL) == PP_OK);
    for (int twisted = 0; twisted <= twists; twisted++) {
      if (!choices->twist_fixed || twisted == slice.twisted)
        space->slices[space->slice_count++] =
            (pp_slice){slice.chip, shapes[i], twisted, slice.slices};
    }
  }
}

static pp_status add_layouts(const lister *list, pp_batch_split split, pp_error *err) {
  pp_space *space = list->space;
  for (int slice = 0; slice < space->slice_count; slice++) {
    if (space->layout_count == PP_MAX_LAYOUTS)
      return pp_invalid(err,
                        "this job has over %d layouts; narrow the search with --topology "
                        "or a mesh size such as --pp 1",
                        PP_MAX_LAYOUTS);
    pp_layout_key *layouts = pp_array_grow(space->layouts, space->layout_count,
                                           &space->layout_capacity, sizeof *layouts);
    if (!layouts)
      return pp_out_of_memory(err);
    space->layouts = layouts;
    layouts[space->layout_count++] = (pp_layout_key){.mesh = (int)space->mesh_count,
                                                     .slice = slice,
                                                     .microbatches = split.microbatches,
                                                     .grad_accum = split.grad_accum,
                                                     .virtual_stages = split.virtual_stages};
  }
  return PP_OK;
}

/* The divisors of `number` in ascending order: the one after `divisor`, or 0. */
static int next_divisor(int number, int divisor) {
  long long candidate = divisor + 1LL;
  for (; candidate * candidate <= number; candidate++) {
    if (number % candidate == 0)
      return (int)candidate;
  }
  for (long long partner = number / candidate; partner >= 1; partner--) {
    if (number % partner == 0)
      return (int)(number / partner);
  }
  return 0;
}

/* The ways to cut a shard's `examples` into a pipeline's micro-batches. */
static pp_status add_batch_splits(const lister *list, int examples, int stages, pp_error *err) {
  const pp_layout *fixed = list->fixed;
  for (int per_stage = 1; per_stage <= (stages > 1 ? MOST_MICROBATCHES_PER_STAGE : 1);
       per_stage *= 2) {
    int microbatches = fixed->microbatches ? fixed->microbatches : stages * per_stage;
    if (examples % microbatches != 0 || microbatches % stages != 0 ||
        (stages == 1 && microbatches > 1))
      break;
    if (!fixed->grad_accum || examples / microbatches % fixed->grad_accum == 0)
      PP_TRY(add_layouts(list, (pp_batch_split){.microbatches = microbatches}, err));
    if (fixed->microbatches)
      break;
  }
  return PP_OK;
}

static pp_status add_gpu_splits(const lister *list, const pp_layout *layout, pp_error *err) {
  pp_batch_split splits[PP_MOST_BATCH_SPLITS];
  int count = pp_list_gpu_splits(list->job, list->choices, layout, splits);
  for (int i = 0; i < count; i++)
    PP_TRY(add_layouts(list, splits[i], err));
  return PP_OK;
}

static pp_status add_mesh(const lister *list, const pp_layout *layout, pp_error *err) {
  const pp_job *job = list->job;
  pp_space *space = list->space;
  int across_slices[PP_MESH_AXES];
  if (job->batch % pp_batch_shards(layout) != 0 ||
      !pp_split_over_slices(layout->mesh, layout->slice.slices, across_slices) ||
      (space->obeys_framework && !pp_framework_runs_layout(job, layout)) ||
      (!list->fixed->mesh[PP_FSDP] && layout->mesh[PP_FSDP] > 1 && !pp_job_is_on_gpus(job) &&
       pp_shards_weights_unevenly(job->model, layout)))
    return PP_OK;
  size_t layouts_before = space->layout_count;
  if (pp_job_is_on_gpus(job))
    PP_TRY(add_gpu_splits(list, layout, err));
  else
    PP_TRY(add_batch_splits(list, job->batch / pp_batch_shards(layout), layout->mesh[PP_PP], err));
  if (space->layout_count == layouts_before)
    return PP_OK;
  pp_mesh *meshes =
      pp_array_grow(space->meshes, space->mesh_count, &space->mesh_capacity, sizeof *meshes);
  if (!meshes)
    return pp_out_of_memory(err);
  space->meshes = meshes;
  memcpy(meshes[space->mesh_count++].sizes, layout->mesh, sizeof layout->mesh);
  int kind = pp_program_kind(layout->mesh);
  if (space->programs[kind])
    return PP_OK;
  space->programs[kind] = malloc(sizeof(pp_program));
  if (!space->programs[kind])
    return pp_out_of_memory(err);
  pp_build_program(job, kind, space->programs[kind]);
  return PP_OK;
}

/* A size that the user fixed need only be legal; one that is searched must also run in MaxText. */
static bool is_worth_trying(const lister *list, pp_mesh_axis axis, int size) {
  const pp_job *job = list->job;
  int fixed = list->fixed->mesh[axis];
  if (fixed || size == 1)
    return (!fixed || size == fixed) && pp_axis_divides(job, axis, size);
  if (axis == PP_TP && job->framework == PP_MAXTEXT &&
      pp_replicates_key_value_heads(job->model, size))
    return false;
  /* The pipeline that is modelled is MaxText's, and its LoRA does not reach pipelined layers. */
  if (axis == PP_PP && !pp_job_is_on_gpus(job) &&
      (job->framework != PP_MAXTEXT || job->lora_rank > 0 || !pp_model_trains_as_llm(job->model)))
    return false;
  if (axis == PP_CP && (job->seq % (2 * size) != 0 || job->seq / size < FEWEST_CONTEXT_TOKENS))
    return false;
  return pp_axis_divides(job, axis, size);
}

static pp_status list_meshes(const lister *list, pp_layout *layout, int depth, int devices_left,
                             pp_error *err) {
  static const pp_mesh_axis order[PP_MESH_AXES] = {PP_PP, PP_CP, PP_EP, PP_TP, PP_DP, PP_FSDP};
  if (depth == PP_MESH_AXES)
    return add_mesh(list, layout, err);
  for (int size = depth == PP_MESH_AXES - 1 ? devices_left : 1; size;
       size = next_divisor(devices_left, size)) {
    layout->mesh[order[depth]] = size;
    if (is_worth_trying(list, order[depth], size))
      PP_TRY(list_meshes(list, layout, depth + 1, devices_left / size, err));
  }
  return PP_OK;
}

/* Takes the next digit of a mixed-radix number. */
static unsigned char next_choice(int *code, int options) {
  int choice = *code % options;
  *code /= options;
  return (unsigned char)choice;
}

/* The backward pass never reads a value that is only added to the residual stream. */
static bool reads_mlp_output(const pp_graph *graph) {
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    const pp_node *nodes = pp_region_nodes(graph, region);
    const pp_node *output = pp_region_find_name(graph, region, PP_TENSOR_MLP_DOWN);
    for (const pp_node *node = output; node && node < nodes + region->count; node++) {
      if (node != output && (node->op != PP_OP_ELEMENTWISE || node->elementwise != PP_SUM))
        return true;
    }
  }
  return false;
}

/* Each group of tensors is recomputed, saved or offloaded; of an MLP's two inputs, one or both. */
static void list_custom_policies(const pp_model *model, pp_space *space) {
  bool has_experts = pp_model_routed_experts(model) > 0;
  bool needs_mlp_output = has_experts || reads_mlp_output(&model->graph);
  bool has_dense_up = pp_model_has_tensor(model, PP_TENSOR_MLP_UP);
  int mlp_options = has_dense_up || has_experts ? 5 : 3;
  int count = 2 * 3 * 3 * 3 * mlp_options * (needs_mlp_output ? 3 : 1);
  for (int index = 1; index < count; index++) {
    pp_remat *remat = &space->policies[space->policy_count++];
    *remat = (pp_remat){0};
    unsigned char *named = remat->named;
    int code = index;
    named[PP_TENSOR_LAYER_INPUT] = next_choice(&code, 2) ? PP_OFFLOAD : PP_RECOMPUTE;
    named[PP_TENSOR_CONTEXT] = next_choice(&code, 3);
    named[PP_TENSOR_QUERY] = named[PP_TENSOR_KEY] = named[PP_TENSOR_VALUE] = next_choice(&code, 3);
    named[PP_TENSOR_OUT] = next_choice(&code, 3);
    int mlp = next_choice(&code, mlp_options);
    named[PP_TENSOR_MLP_GATE] = mlp <= PP_OFFLOAD ? mlp : mlp - PP_OFFLOAD;
    named[PP_TENSOR_MLP_UP] = has_dense_up && mlp <= PP_OFFLOAD ? mlp : PP_RECOMPUTE;
    named[PP_TENSOR_EXPERT_UP] = has_experts && mlp <= PP_OFFLOAD ? mlp : PP_RECOMPUTE;
    named[PP_TENSOR_MLP_DOWN] = next_choice(&code, 3);
  }
}

/* The frameworks on GPUs have three policies, and offload nothing. */
static void keep_gpu_savings(const pp_choices *choices, pp_space *space) {
  static const char *const names[] = {"full", "selective_op", "none"};
  space->offload_count = 1;
  if (choices->remat_fixed)
    return;
  space->policy_count = (int)PP_COUNT(names);
  for (size_t i = 0; i < PP_COUNT(names); i++)
    pp_remat_parse(names[i], &space->policies[i], NULL);
}

int pp_space_family(const pp_space *space, int policy, int depth, pp_remat *out_bound) {
  static const int lengths[PP_FAMILY_DEPTHS] = {2 * 3 * 3 * 3, 2 * 3 * 3, 2 * 3};
  int index = policy + 1 - pp_remat_named_count();
  if (index < 1 || (index > 1 && index % lengths[depth] != 0))
    return 0;
  *out_bound = space->policies[policy];
  unsigned char *named = out_bound->named;
  named[PP_TENSOR_LAYER_INPUT] = named[PP_TENSOR_CONTEXT] = PP_NOT_NEEDED;
  if (depth < 2)
    named[PP_TENSOR_QUERY] = named[PP_TENSOR_KEY] = named[PP_TENSOR_VALUE] = PP_NOT_NEEDED;
  if (depth < 1)
    named[PP_TENSOR_OUT] = PP_NOT_NEEDED;
  return lengths[depth] - index % lengths[depth];
}

static void list_savings(const pp_job *job, const pp_choices *choices, pp_space *space) {
  const pp_savings *fixed = &choices->plan.savings;
  space->policy_count = choices->remat_fixed ? 1 : pp_remat_named_count();
  for (int i = 0; i < space->policy_count; i++)
    space->policies[i] = choices->remat_fixed ? fixed->remat : pp_remat_named(i);
  if (!choices->remat_fixed && job->model->kind != PP_MODEL_CONVOLUTIONAL)
    list_custom_policies(job->model, space);

  bool has_token_logits =
      job->model->kind == PP_MODEL_DECODER || job->model->kind == PP_MODEL_ENCODER_DECODER;
  space->tiling_count = fixed->vocab_tiling || !has_token_logits ? 1 : PP_MAX_TILINGS;
  for (int i = 0; i < space->tiling_count; i++)
    space->tilings[i] = fixed->vocab_tiling ? fixed->vocab_tiling : 1 << i;

  /* Offloaded parameters all come back for the step, so they save nothing. */
  space->offload_count = choices->offload_fixed ? 1 : (int)PP_COUNT(space->offloads);
  for (int i = 0; i < space->offload_count; i++) {
    space->offloads[i].optimizer = choices->offload_fixed ? fixed->offload_optimizer : i & 1;
    space->offloads[i].parameters = choices->offload_fixed && fixed->offload_parameters;
  }
}

static pp_status list_layouts(const pp_job *job, const pp_choices *choices, const pp_layout *fixed,
                              pp_space *space, pp_error *err) {
  lister list = {.job = job, .choices = choices, .fixed = fixed, .space = space};
  pp_layout layout = *fixed;
  int devices = pp_slice_total_devices(&fixed->slice);
  space->obeys_framework = true;
  PP_TRY(list_meshes(&list, &layout, 0, devices, err));
  if (space->layout_count > 0) {
    layout = pp_space_layout(space, 0);
    pp_savings plainest = pp_space_savings(space, 0, 0, 0);
    space->obeys_framework = pp_framework_runs_savings(job, &layout, &plainest);
    return PP_OK;
  }
  space->obeys_framework = false;
  return list_meshes(&list, &layout, 0, devices, err);
}

pp_status pp_space_create(const pp_job *job, const pp_choices *choices, pp_space **out_space,
                          pp_error *err) {
  pp_space *space = calloc(1, sizeof *space);
  if (!space)
    return pp_out_of_memory(err);
  pp_choices on_gpus;
  if (pp_job_is_on_gpus(job)) {
    on_gpus = pp_gpu_choices(job, choices);
    choices = &on_gpus;
  }
  pp_layout fixed = choices->plan.layout;
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    if (fixed.mesh[axis] == PP_REMAINDER) /* "The rest" has a size only once the others do. */
      pp_default_mesh(&fixed);
  }
  space->batch = job->batch, space->fixed_grad_accum = fixed.grad_accum;
  list_slices(choices, space);
  list_savings(job, choices, space);
  if (pp_job_is_on_gpus(job))
    keep_gpu_savings(choices, space);
  space->zero = fixed.zero;
  space->shards_by_fsdp_alone = fixed.shards_by_fsdp_alone;
  space->fixes_micro_batch = choices->micro_batch > 0;
  pp_status status = list_layouts(job, choices, &fixed, space, err);
  if (status != PP_OK) {
    pp_space_destroy(space);
    return status;
  }
  *out_space = space;
  return PP_OK;
}

void pp_space_destroy(pp_space *space) {
  if (!space)
    return;
  for (int kind = 0; kind < PP_PROGRAM_KINDS; kind++)
    free(space->programs[kind]);
  free(space->meshes);
  free(space->layouts);
  free(space);
}

pp_layout pp_space_layout(const pp_space *space, size_t index) {
  const pp_layout_key *key = &space->layouts[index];
  pp_layout layout = {.slice = space->slices[key->slice],
                      .grad_accum = space->fixed_grad_accum ? space->fixed_grad_accum : 1,
                      .microbatches = key->microbatches,
                      .zero = space->zero,
                      .virtual_stages = key->virtual_stages,
                      .shards_by_fsdp_alone = space->shards_by_fsdp_alone};
  if (key->grad_accum > 0)
    layout.grad_accum = key->grad_accum;
  memcpy(layout.mesh, space->meshes[key->mesh].sizes, sizeof layout.mesh);
  return layout;
}

bool pp_space_allows(const pp_space *space, const pp_job *job, const pp_layout *layout,
                     const pp_savings *savings) {
  return pp_vocab_tiling_divides(job, layout, savings->vocab_tiling) &&
         (!space->obeys_framework || pp_framework_runs_savings(job, layout, savings));
}

bool pp_space_accumulate_more(const pp_space *space, pp_layout *layout) {
  int examples = space->batch / pp_batch_shards(layout) / layout->microbatches;
  bool is_gpu_pipeline = pp_chip_is_gpu(layout->slice.chip) && layout->mesh[PP_PP] > 1;
  bool is_fixed = space->fixed_grad_accum || space->fixes_micro_batch || is_gpu_pipeline;
  int next = is_fixed ? 0 : next_divisor(examples, layout->grad_accum);
  layout->grad_accum = next ? next : layout->grad_accum;
  return next > 0;
}
