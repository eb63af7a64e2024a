/* Gemma 4. Its full-attention layers have heads of their own size. The small models share keys and
 * values between layers, and give each layer an embedding; one has experts beside its MLP. */
#include "model/architecture.h"
#include "model/hf_shape.h"
#include "model/image.h"
#include "model/tower.h"

enum { BORROWS_KV = PP_LAYER_OWN }; /* Uses an earlier layer's keys and values. */

typedef struct {
  int full_key_value_heads, full_head_width; /* 0 where they are as in the other layers. */
  bool keys_are_values;                      /* In full-attention layers. */
  bool doubles_mlp;                          /* In layers that borrow keys and values. */
  int per_layer_width, per_layer_vocabulary;
} gemma4;

/* Each borrower names them anew, so a remat policy that keeps the name keeps a copy for each. */
static pp_value borrow_as(pp_graph *graph, const char *label, pp_axis groups, pp_tensor name) {
  pp_value borrowed = pp_borrow(graph, label, pp_each_token, groups);
  return pp_name(graph, pp_apply(graph, PP_VIEW, label, borrowed, PP_NO_VALUE), name);
}

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  const gemma4 *own = stack->own;
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  bool is_full = !(kind & PP_LAYER_LOCAL);
  bool has_bias = pp_has_trait(shape, PP_QKV_BIAS);
  pp_attention attention = pp_attention_of(shape, kind);
  if (is_full && own->full_key_value_heads)
    attention.key_value_heads = own->full_key_value_heads;
  int width = is_full && own->full_head_width ? own->full_head_width : shape->head_width;
  attention.query_key_width = width;
  attention.value_width = width;
  attention.borrows_cache = kind & BORROWS_KV;
  if (!attention.borrows_cache && !(is_full && own->keys_are_values))
    return pp_add_attention(graph, shape, attention, input);

  pp_axis groups = pp_heads_axis(attention.key_value_heads, width);
  pp_value queries =
      pp_add_adapted(graph, input, "query_proj", pp_heads_axis(shape->heads, width), has_bias);
  queries = pp_name(graph, pp_place_heads(graph, shape, queries, width), PP_TENSOR_QUERY);
  pp_value keys;
  pp_value values;
  if (attention.borrows_cache) {
    keys = borrow_as(graph, "shared keys", groups, PP_TENSOR_KEY);
    values = borrow_as(graph, "shared values", groups, PP_TENSOR_VALUE);
  } else {
    keys = pp_add_adapted(graph, input, "key_proj", groups, has_bias);
    values = pp_name(graph, pp_normalize(graph, keys, 0), PP_TENSOR_VALUE);
    keys = pp_name(graph, pp_place_heads(graph, shape, keys, width), PP_TENSOR_KEY);
  }
  pp_value context = pp_attend(graph, queries, keys, values, PP_NO_VALUE, attention);
  return pp_add_attention_output(graph, shape, pp_name(graph, context, PP_TENSOR_CONTEXT));
}

/* The experts have norms of their own, of the stream from which `input` was normed. */
static pp_value feed(const pp_stack *stack, unsigned kind, pp_value input) {
  const gemma4 *own = stack->own;
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  double hidden = shape->mlp_width * ((kind & BORROWS_KV) && own->doubles_mlp ? 2.0 : 1.0);
  pp_value dense = pp_add_mlp(graph, shape, input, hidden);
  if (!(kind & PP_LAYER_SPARSE))
    return dense;
  dense = pp_add_norm(graph, shape, dense);
  pp_value stream = pp_graph_node(graph, input)->operands[0];
  pp_value routed = pp_add_experts(graph, shape, pp_add_norm(graph, shape, stream));
  pp_graph_node(graph, routed)->parameters += shape->width + shape->experts; /* Router's scales. */
  return pp_add(graph, dense, pp_add_norm(graph, shape, routed));
}

/* The first matrix is this layer's part of one that is applied to the token embedding. */
static pp_value add_layer(const pp_stack *stack, unsigned kind, pp_value input) {
  const gemma4 *own = stack->own;
  pp_graph *graph = stack->graph;
  pp_value stream = pp_plain_layer(stack, kind, input);
  if (own->per_layer_width == 0)
    return stream;
  pp_axis narrow = pp_plain_axis(own->per_layer_width);
  pp_value embedding = pp_add_matrix(graph, stream, "per-layer input", narrow);
  pp_value gate = pp_add_matrix(graph, stream, "per-layer input", narrow);
  pp_value gated = pp_apply(graph, PP_ACTIVATION, "gated per-layer input", embedding, gate);
  pp_value wide =
      pp_add_matrix(graph, gated, "per-layer output", pp_embed_axis(stack->shape->width));
  return pp_add(graph, stream, pp_add_norm(graph, stack->shape, wide));
}

static void look_up_layer_inputs(const pp_stack *stack) {
  const gemma4 *own = stack->own;
  if (own->per_layer_width)
    pp_look_up(stack->graph, "per-layer embedding", pp_vocabulary_axis(own->per_layer_vocabulary),
               pp_each_token, pp_embed_axis((double)stack->shape->layers * own->per_layer_width));
}

static void read_layer_sharing(pp_reading *reading, gemma4 *own) {
  pp_transformer *shape = reading->shape;
  int borrowers = pp_read_count(reading, "num_kv_shared_layers", NULL, shape->layers - 1);
  pp_transformer_mark_from(shape, shape->layers - borrowers, BORROWS_KV);
  own->doubles_mlp = pp_read_flag(reading, "use_double_wide_mlp", NULL, false);
  own->per_layer_width = pp_read_count(reading, "hidden_size_per_layer_input", NULL, PP_MAX_WIDTH);
  if (own->per_layer_width)
    own->per_layer_vocabulary =
        pp_read_size(reading, "vocab_size_per_layer_input", NULL, PP_MAX_VOCABULARY);
  shape->extra_other_parameters = own->per_layer_width; /* Their norm. */
}

/* MaxText's small block has a period of 5 under one model_name and 6 under any other. A model's own
 * file lacks its name, but the right period is the one that ends on a full-attention layer. */
static bool has_short_period(const pp_transformer *shape) {
  return shape->layers % 6 != 0 && shape->layers % 5 == 0;
}

static void build(pp_reading *reading, const gemma4 *own, bool is_small) {
  pp_transformer *shape = reading->shape;
  json_object *settings = reading->maxtext_settings;
  if (own->full_key_value_heads)
    pp_config_check_divides(reading->config, "num_global_key_value_heads|global_num_kv_heads",
                            own->full_key_value_heads, "num_attention_heads|base_num_query_heads",
                            shape->heads);
  pp_put_number(settings, "global_head_dim", own->full_head_width);
  pp_put_number(settings, "global_num_kv_heads", own->full_key_value_heads);
  pp_put_number(settings, "base_mlp_dim", shape->mlp_width);
  if (shape->experts)
    pp_put_number(settings, "shared_experts", 1);
  if (is_small && has_short_period(shape))
    shape->maxtext_carrier = "gemma4-e2b";
  pp_build_stack(reading, (pp_stack){.own = own,
                                     .mix = attend,
                                     .feed = feed,
                                     .layer = add_layer,
                                     .stem = look_up_layer_inputs});
}

/* Newer releases of Transformers save the full-attention layers' heads layer by layer. */
static void read_overrides(pp_config *config, json_object *overrides, gemma4 *own) {
  json_object *first = NULL;
  json_object_iter entry;
  json_object_object_foreachC(overrides, entry) {
    first = first ? first : entry.val;
    if (!json_object_is_type(entry.val, json_type_object) || !json_object_equal(first, entry.val))
      pp_config_fail(config,
                     "\"per_layer_config\" must give every full-attention layer the same sizes");
  }
  pp_config_lift(config, first, "per_layer_config");
  own->full_head_width = pp_config_count(config, "per_layer_config.head_dim", PP_MAX_HEAD_WIDTH);
  own->full_key_value_heads =
      pp_config_count(config, "per_layer_config.num_key_value_heads", PP_MAX_HEADS);
}

static void build_from_config(pp_reading *reading) {
  pp_config *config = reading->config;
  pp_transformer *shape = reading->shape;
  gemma4 own = {.keys_are_values =
                    pp_read_flag(reading, "attention_k_eq_v", "share_kv_projections", false)};
  shape->layer_kinds[shape->layers - 1] &= ~PP_LAYER_LOCAL;
  json_object *overrides = pp_config_value(config, "per_layer_config");
  if (json_object_is_type(overrides, json_type_object)) {
    read_overrides(config, overrides, &own);
  } else {
    own.full_head_width = pp_config_size_or(config, "global_head_dim", PP_MAX_HEAD_WIDTH, 0);
    if (own.keys_are_values)
      own.full_key_value_heads =
          pp_config_size_or(config, "num_global_key_value_heads", PP_MAX_HEADS, 0);
  }
  if (pp_config_flag(config, "enable_moe_block", false)) {
    pp_hf_read_experts(config, PP_EXPERTS_OF_OWN_WIDTH, shape);
    pp_hf_mark_sparse_layers(config, shape);
  }
  read_layer_sharing(reading, &own);
  build(reading, &own, own.per_layer_width || pp_transformer_layers_with(shape, BORROWS_KV));
}

static gemma4 read_full_heads(pp_config *config) {
  gemma4 own = {.full_head_width = pp_config_count(config, "global_head_dim", PP_MAX_HEAD_WIDTH)};
  own.full_key_value_heads = pp_config_count(config, "global_num_kv_heads", PP_MAX_HEADS);
  return own;
}

static void build_large_block(pp_reading *reading) {
  gemma4 own = read_full_heads(reading->config);
  own.keys_are_values = pp_read_flag(reading, "share_kv_projections", NULL, false);
  if (reading->shape->experts &&
      pp_config_count(reading->config, "shared_experts", PP_MAX_EXPERTS) != 1)
    pp_config_fail(reading->config,
                   "\"shared_experts\" other than 1 is not modelled for decoder_block gemma4");
  build(reading, &own, false);
}

static void build_small_block(pp_reading *reading) {
  pp_transformer *shape = reading->shape;
  gemma4 own = read_full_heads(reading->config);
  if (has_short_period(shape)) {
    memset(shape->layer_kinds, 0, sizeof shape->layer_kinds);
    pp_transformer_mark_all_but_every(shape, 5, PP_LAYER_LOCAL);
  }
  read_layer_sharing(reading, &own);
  build(reading, &own, true);
}

/* Its processors fit an image to a budget of tokens, each of which pools 3 x 3 patches. */
static void build_tower(pp_reading *reading) {
  pp_config *config = reading->config;
  pp_graph *graph = &reading->model->graph;
  pp_read_tower_layers(reading, PP_QK_NORM | PP_SANDWICH_NORMS);
  int pooled_side = pp_config_size_or(config, "pooling_kernel_size", 64, 3);
  int tokens = pp_config_size_or(config, "default_output_length|vision_output_length",
                                 PP_MAX_IMAGE_SIDE, 280);
  pp_patches patches = pp_read_patches(reading, PP_MAX_IMAGE_SIDE);
  patches.count = (double)tokens * pooled_side * pooled_side;
  patches.idle_parameters = 2.0 * reading->shape->width *
                            pp_read_size(reading, "position_embedding_size",
                                         "num_position_embeddings_for_vit", PP_MAX_TOKENS);
  pp_value pooled = pp_pool_patches(graph, pp_add_tower(reading, patches), tokens);
  pp_add_projection(graph, pp_normalize(graph, pooled, 0), reading->model->width, false);
}

const pp_architecture pp_gemma4_architecture = {
    .families = PP_FAMILIES(
        {"gemma4_text|gemma4", .traits = PP_TIED | PP_SANDWICH_NORMS | PP_QK_NORM,
         .windows = PP_WINDOWS_PERIODIC, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .experts = PP_EXPERTS_OWN,
         .defaults = PP_DEFAULTS(PP_KV_HEADS(4), PP_HEAD_DIM(256), PP_WINDOW(512), PP_PERIOD(6),
                                 {"global_head_dim", 512}, {"vocab_size_per_layer_input", 262144}),
         .build = build_from_config}),
    .blocks =
        PP_BLOCKS({"gemma4", "gemma4_text|gemma4", .traits = PP_QK_NORM,
                   .features = PP_BLOCK_EXPERTS | PP_BLOCK_MAY_BE_DENSE,
                   .switches = {PP_POST_NORM_SWITCHES}, .window_period = 6, .activation = "gelu",
                   .carrier = "gemma4-31b", .build = build_large_block,
                   .manners = {PP_GATED_GELU, .nests_scans = true, .value_residuals = 4,
                               .router_residuals = 6, .dpo_models = "gemma4-*"}},
                  {"gemma4_small", "gemma4_text|gemma4", .traits = PP_QK_NORM | PP_SANDWICH_NORMS,
                   .features = PP_BLOCK_UNSCANNED, .window_period = 6, .activation = "gelu",
                   .carrier = "gemma4-e4b", .build = build_small_block,
                   .manners = {PP_GATED_GELU, .dpo_models = "gemma4-*"}}),
    .towers = PP_TOWERS(
        {"gemma4", "gemma4", .build = build_tower,
         .defaults = PP_DEFAULTS({"hidden_size", 768}, {"intermediate_size", 3072},
                                 {"num_hidden_layers", 16}, {"num_attention_heads", 12},
                                 {"patch_size", 16}, {"position_embedding_size", 10240})}),
};
