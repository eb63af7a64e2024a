#include "graph/sizes.h"

#include "graph/shard.h"
#include <math.h>

double pp_local_examples(const pp_local *local) {
  const pp_sizing *sizing = local->sizing;
  return sizing->examples * (local->region->role == PP_REGION_TOWER ? sizing->images : 1);
}

static double local_tokens(const pp_local *local) {
  return pp_local_examples(local) * local->sizing->seq / local->sizing->cp;
}

/* With a capacity, each expert has a fixed number of slots for each whole sequence. Context
 * parallelism does not divide them: every shard holds and computes them all. */
static double routed_rows(const pp_local *local, pp_rows rows) {
  const pp_sizing *sizing = local->sizing;
  if (sizing->capacity_factor == 0)
    return local_tokens(local) * rows.count / (sizing->deals_experts ? sizing->tp : 1);
  double experts = local->region->experts;
  double choices = sizing->seq * rows.count;
  return pp_local_examples(local) * experts * ceil(choices * sizing->capacity_factor / experts);
}

/* MaxText sizes the receiving buffer for every token choosing this device's experts. */
static double worst_imbalance(const pp_local *local) {
  if (local->sizing->capacity_factor > 0)
    return 1;
  return fmin(local->sizing->ep, (double)local->region->experts / local->region->experts_per_token);
}

double pp_local_rows(const pp_local *local, pp_rows rows) {
  switch (rows.meaning) {
  case PP_ROWS_OF_SEQUENCE:
    return local_tokens(local) * rows.count;
  case PP_ROWS_OF_WHOLE_SEQUENCE:
    return local_tokens(local) * rows.count * local->sizing->cp;
  case PP_ROWS_OF_EXAMPLE:
    return pp_local_examples(local) * rows.count;
  case PP_ROWS_ROUTED:
    return routed_rows(local, rows);
  default:
    if (local->sizing->has_exact_shapes)
      return pp_busy_rows(local, rows);
    return routed_rows(local, rows) * worst_imbalance(local);
  }
}

double pp_busy_rows(const pp_local *local, pp_rows rows) {
  if (rows.meaning != PP_ROWS_RECEIVED)
    return pp_local_rows(local, rows);
  return routed_rows(local, rows) * fmin(local->sizing->expert_imbalance, worst_imbalance(local));
}

double pp_local_size(pp_axis axis, int tp) {
  if (tp == 1 || axis.meaning == PP_AXIS_PLAIN)
    return axis.size;
  if (axis.pieces == 0)
    return axis.size / tp;
  int held_pieces = (axis.pieces + tp - 1) / tp;
  return axis.size / axis.pieces * held_pieces;
}

double pp_local_features(const pp_local *local, const pp_node *node) {
  bool is_dealt = local->sizing->deals_experts && pp_rows_are_routed(node->rows);
  return pp_local_size(node->features, node->is_whole || is_dealt ? 1 : local->sizing->tp);
}

pp_local_weight pp_weight_on_device(const pp_local *local, const pp_node *weight) {
  const pp_sizing *sizing = local->sizing;
  const pp_weight *matrix = &weight->weight;
  bool is_dealt = sizing->deals_experts && matrix->experts > 0;
  int tp = is_dealt ? 1 : sizing->tp;
  pp_local_weight held = {.inputs = matrix->inputs.size / matrix->blocks,
                          .outputs = weight->features.size,
                          .copies = 1};
  if (pp_splits_inputs(matrix))
    held.inputs = pp_local_size(matrix->inputs, tp);
  else
    held.outputs = pp_local_size(weight->features, tp);
  if (matrix->experts > 0)
    held.copies = (double)matrix->experts / (is_dealt ? sizing->tp : sizing->ep);
  held.elements = (held.inputs + matrix->has_bias) * held.outputs * held.copies;
  return held;
}

double pp_local_bytes(const pp_local *local, const pp_node *node) {
  return pp_local_rows(local, node->rows) * pp_local_features(local, node) * PP_ACTIVATION_BYTES;
}

static double sequence_length(const pp_local *local, pp_rows rows) {
  return rows.count * (rows.meaning == PP_ROWS_OF_EXAMPLE ? 1 : local->sizing->seq);
}

pp_attention_work pp_attention_on_device(const pp_local *local, const pp_node *node) {
  const pp_sizing *sizing = local->sizing;
  pp_axis heads = {.meaning = PP_AXIS_HEADS, .size = node->attention.query_heads};
  double queries = sequence_length(local, node->rows);
  return (pp_attention_work){
      .shape = node->attention,
      .queries = queries,
      .keys = fmax(1, sequence_length(local, local->nodes[node->operands[1]].rows)),
      .head_count = pp_local_size(heads, sizing->tp) * pp_local_rows(local, node->rows) / queries,
      .is_plain = sizing->plain_attention,
  };
}

static double state_elements(const pp_local *local, const pp_node *scan) {
  return pp_local_features(local, scan) * scan->recurrence.key_width;
}

double pp_side_bytes(const pp_local *local, const pp_node *node) {
  if (node->op == PP_OP_ATTENTION && node->attention.value_width > 0) {
    pp_attention_work work = pp_attention_on_device(local, node);
    double row_bytes = PP_F32_BYTES;
    if (work.is_plain)
      row_bytes = pp_round_up(work.keys, PP_LANES) * PP_ACTIVATION_BYTES;
    return work.head_count * work.queries * row_bytes;
  }
  if (node->op == PP_OP_SCAN) {
    double chunks = pp_local_rows(local, node->rows) / node->recurrence.chunk_tokens;
    return chunks * state_elements(local, node) * PP_F32_BYTES;
  }
  if (node->op == PP_OP_SORT && local->sizing->capacity_factor > 0) {
    pp_rows routed = {PP_ROWS_ROUTED, local->region->experts_per_token};
    return pp_local_rows(local, routed) * local->sizing->seq / local->sizing->cp *
           PP_ACTIVATION_BYTES;
  }
  return 0;
}

double pp_exchanged_bytes(const pp_local *local, const pp_node *collective) {
  const pp_node *operand = &local->nodes[collective->operands[0]];
  pp_collective_op op = collective->collective;
  if (op.peers == PP_AMONG_EXPERT) {
    pp_rows received = {PP_ROWS_RECEIVED, collective->rows.count};
    return pp_busy_rows(local, received) * pp_local_features(local, operand) * PP_ACTIVATION_BYTES;
  }
  return pp_local_bytes(local, op.exchange == PP_ALL_GATHER ? collective : operand);
}

pp_cache pp_cache_of(const pp_local *local, const pp_node *node, double tokens) {
  const pp_sizing *sizing = local->sizing;
  if (node->op == PP_OP_SCAN) { /* The state is f32, whatever the cache's type. */
    double elements = state_elements(local, node);
    double heads = pp_local_features(local, node) / node->recurrence.value_width;
    double convolved_bytes = heads * node->recurrence.convolved_elements * PP_ACTIVATION_BYTES;
    return (pp_cache){.elements = elements,
                      .bytes = elements * PP_F32_BYTES + convolved_bytes,
                      .sharers = 1,
                      .read_share = 2};
  }
  const pp_attention *shape = &node->attention;
  double heads = shape->key_value_heads;
  double width = shape->query_key_width + shape->value_width;
  if (shape->cached_width > 0) {
    heads = shape->cached_heads;
    width = shape->cached_width;
  }
  pp_rows key_rows = local->nodes[node->operands[1]].rows;
  double keys = key_rows.count * (key_rows.meaning == PP_ROWS_OF_EXAMPLE ? 1 : tokens);
  int reach = shape->window_tokens > 0 ? shape->window_tokens : shape->chunk_tokens;
  if (reach > 0)
    keys = fmin(keys, reach);
  bool is_selective = shape->selected_keys > 0 && shape->value_width > 0;
  double elements = keys * ceil(heads / sizing->tp) * width;
  return (pp_cache){
      .elements = elements,
      .bytes = elements * sizing->cache_bytes,
      .sharers = sizing->shares_cache ? fmax(1, floor(sizing->tp / heads)) : 1,
      .read_share = is_selective ? fmin(1, shape->selected_keys / keys) : 1,
  };
}
