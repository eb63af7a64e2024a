/* The counts are those of MaxText's traced step, with which tests/frameworks/oracle compares them.
 */
#include "train/residuals.h"

#include "frameworks/maxtext/kernels.h"

typedef struct {
  const pp_job *job;
  const pp_layout *layout;
  const pp_habits *habits;
  pp_local local;
  const pp_adjoint *adjoints;
} layer;

static double operand_bytes(const layer *at, const pp_node *node, int operand) {
  return pp_local_bytes(&at->local, &at->local.nodes[node->operands[operand]]);
}

/* A norm whose scale is not trained need not keep what it scales. */
static double elementwise_bytes(const layer *at, const pp_node *node) {
  double bytes = pp_local_bytes(&at->local, node);
  if (node->elementwise == PP_NORM)
    return bytes * (at->habits->norm_residuals - (at->job->lora_rank > 0 || node->parameters == 0));
  return node->elementwise == PP_ACTIVATION ? bytes * at->habits->activation_residuals : 0;
}

/* The result is kept in two layouts. A softmax keeps two more arrays of scores. */
static double attention_bytes(const layer *at, const pp_node *node) {
  double bytes = pp_local_bytes(&at->local, node);
  if (at->job->plain_attention)
    bytes += 2 * pp_side_bytes(&at->local, node);
  if (node->operands[2] != PP_NO_VALUE)
    bytes += at->habits->value_residuals * operand_bytes(at, node, 2);
  return bytes;
}

/* Dropless experts' results are weighed in f32. With a capacity there are masks instead, of bf16
 * and one of booleans. */
static double sort_bytes(const layer *at, pp_value value) {
  const pp_node *node = &at->local.nodes[value];
  if (at->job->capacity_factor > 0)
    return pp_side_bytes(&at->local, node) * (1.25 - at->adjoints[value].is_read);
  if (node->sort != PP_COMBINE)
    return 0;
  double copies = at->local.region->experts_per_token * (1 + at->habits->weighs_expert_inputs);
  return (copies + at->habits->router_residuals) * pp_local_bytes(&at->local, node);
}

/* The delta rule works in f32, and keeps copies of a head's keys, of its values and of a chunk's
 * scores. The counts take in what the ops around it keep beyond a norm's share: the queries' and
 * keys' normalisation, the gated norm, and a masked copy of the input for each tap. */
static double scan_bytes(const layer *at, const pp_node *node) {
  const pp_recurrence *rule = &node->recurrence;
  if (!rule->is_delta_rule)
    return 0;
  double heads = pp_local_features(&at->local, node) / rule->value_width;
  double head_bytes =
      (7.5 * rule->key_width + 7.0 * rule->value_width + 8.0 * rule->chunk_tokens) * PP_F32_BYTES +
      rule->convolved_elements * PP_ACTIVATION_BYTES;
  double bytes = pp_local_rows(&at->local, node->rows) * heads * head_bytes;
  bytes += 5 * (operand_bytes(at, node, 0) + operand_bytes(at, node, 1));
  bytes += 2 * operand_bytes(at, node, 2);
  /* A context shard first works out what it does to any state: a pass with states of its own, and a
   * square matrix of keys for each chunk. */
  if (at->local.sizing->cp > 1)
    bytes += pp_side_bytes(&at->local, node) * (1 + 1.5 * rule->key_width / rule->value_width);
  if (pp_local_examples(&at->local) <= 1) /* Two matmuls then keep the state without that axis. */
    bytes += 2 * pp_side_bytes(&at->local, node);
  return bytes;
}

static bool is_first_to_multiply(const layer *at, const pp_node *node) {
  for (const pp_node *other = at->local.nodes; other < node; other++) {
    if (other->op == PP_OP_CONTRACTION && other->operands[0] == node->operands[0])
      return false;
  }
  return true;
}

/* The experts' kernel keeps its shard of the weights even if they need no cast, and a matrix in NF4
 * is kept as it was expanded. Tokamax's kernel keeps its result twice. */
static double kernel_bytes(const layer *at, const pp_node *node, bool is_grouped) {
  const pp_node *weight = &at->local.nodes[node->operands[1]];
  pp_storage storage = at->job->weight_storage;
  bool is_expanded = storage == PP_STORE_INT4 && weight->weight.takes_adapter;
  double bytes = 0;
  if (is_expanded || (is_grouped && storage != PP_STORE_F32))
    bytes += pp_weight_on_device(&at->local, weight).elements * PP_ACTIVATION_BYTES /
             pp_shards_of(&weight->weight, at->layout);
  if (is_grouped && at->job->framework == PP_MAXTEXT &&
      pp_maxtext_uses_tokamax_experts(at->job, at->layout))
    bytes += 2 * pp_local_bytes(&at->local, node);
  return bytes;
}

/* Each quantised matmul keeps its own narrow rows: in place of the shared ones, or in int8 beside
 * a scaled copy too. The experts' kernel keeps its rows even for a frozen matrix, and if it is
 * quantised, its gathered weights. */
static double contraction_bytes(const layer *at, const pp_node *node) {
  const pp_node *weight = &at->local.nodes[node->operands[1]];
  bool is_grouped = pp_rows_are_routed(node->rows) && at->job->capacity_factor == 0;
  bool is_read = at->adjoints[node->operands[0]].is_read;
  double elements = pp_local_rows(&at->local, node->rows) *
                    pp_local_size(weight->weight.inputs, at->local.sizing->tp);
  if (is_grouped)
    elements = operand_bytes(at, node, 0) / PP_ACTIVATION_BYTES;
  double shared_bytes = is_first_to_multiply(at, node) * elements * PP_ACTIVATION_BYTES;
  if (at->job->precision == PP_BF16_MATMUL)
    return (is_grouped && !is_read ? shared_bytes : 0) + kernel_bytes(at, node, is_grouped);
  if (!is_grouped && at->job->precision == PP_INT8_MATMUL)
    return elements * (PP_ACTIVATION_BYTES + 1);
  return elements - is_read * shared_bytes +
         is_grouped * pp_weight_on_device(&at->local, weight).elements;
}

double pp_inner_residual_bytes(const pp_layout_cost *cost, int region) {
  const pp_program *program = cost->program;
  layer at = {.job = cost->job,
              .layout = &cost->layout,
              .habits = &program->habits,
              .local = pp_local_region(&program->graph, &cost->sizing, region),
              .adjoints = &program->adjoints[program->graph.regions[region].first]};
  /* A layer that predicts ahead is outside the scan, so XLA fuses away what no matmul waits for. */
  bool is_fused = at.local.region->role == PP_REGION_AHEAD;
  double bytes = 0;
  for (int i = 0; i < at.local.region->count; i++) {
    const pp_node *node = &at.local.nodes[i];
    bool stays = !is_fused || (node->op == PP_OP_ELEMENTWISE && at.adjoints[i].is_read);
    if (!at.adjoints[i].has_gradient || !stays)
      continue;
    if (node->op == PP_OP_ELEMENTWISE)
      bytes += elementwise_bytes(&at, node);
    else if (node->op == PP_OP_ATTENTION)
      bytes += attention_bytes(&at, node);
    else if (node->op == PP_OP_SCAN)
      bytes += scan_bytes(&at, node);
    else if (node->op == PP_OP_SORT)
      bytes += sort_bytes(&at, i);
    else if (node->op == PP_OP_CONTRACTION)
      bytes += contraction_bytes(&at, node);
  }
  return bytes;
}
