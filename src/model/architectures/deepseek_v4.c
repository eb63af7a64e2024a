/* DeepSeek V4. Every layer attends within a short window. Most also attend to compressed keys:
 * either to all that stand for many tokens each, or to an indexer's choice of those that stand for
 * four. It has hyper-connections, and its first layers route by a hash of the token. */
#include "model/architecture.h"
#include "model/hf_shape.h"
#include "model/layer_lists.h"
#include "model/sparse.h"
#include "model/streams.h"

enum { SELECTS = PP_LAYER_OWN, COMPRESSES_HEAVILY = 2 * PP_LAYER_OWN, HASHES = 4 * PP_LAYER_OWN };
enum { SELECTING_RATIO = 4 };

typedef struct {
  pp_compressed_attention attention;
  int selecting_ratio, heavy_ratio;
} deepseek_v4;

/* Where pools overlap, each token has a vector for its own pool and another for the next. */
static pp_value compress(pp_graph *graph, pp_value input, int ratio, int width, bool overlaps) {
  pp_axis axis = pp_plain_axis(overlaps ? 2.0 * width : width);
  pp_value vectors = pp_add_matrix(graph, input, "keys to compress", axis);
  pp_value scores = pp_add_matrix(graph, input, "pooling scores", axis);
  pp_value pooled = pp_pool_tokens(graph, vectors, scores, ratio, width);
  pp_graph_node(graph, pooled)->parameters = ratio * axis.size; /* A bias for each place. */
  return pp_normalize(graph, pooled, width);
}

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  const deepseek_v4 *own = stack->own;
  const pp_indexer *indexer = &own->attention.indexer;
  pp_graph *graph = stack->graph;
  int width = stack->shape->head_width;
  pp_value narrow = pp_narrow_queries(graph, stack->shape, input);
  pp_distant_keys distant = {.keys = PP_NO_VALUE, .selection = PP_NO_VALUE};
  if (kind & COMPRESSES_HEAVILY)
    distant.keys = compress(graph, input, own->heavy_ratio, width, false);
  if (kind & SELECTS) {
    distant.keys = compress(graph, input, own->selecting_ratio, width, true);
    pp_value index_keys = compress(graph, input, own->selecting_ratio, indexer->head_width, true);
    distant.selection = pp_select_keys(graph, indexer, narrow, input, index_keys);
    distant.selected_keys = indexer->selected_keys;
  }
  return pp_attend_compressed(stack, &own->attention, narrow, input, distant);
}

/* A hash leaves the router nothing to balance, so it has no bias. */
static pp_value feed(const pp_stack *stack, unsigned kind, pp_value input) {
  pp_transformer shape = *stack->shape;
  if (kind & HASHES)
    shape.traits &= ~PP_ROUTER_BIAS;
  return pp_add_experts(stack->graph, &shape, input);
}

static void read_ratios(pp_config *config, pp_transformer *shape, deepseek_v4 *own) {
  json_object *ratios = pp_layer_list(config, "compress_ratios", shape);
  if (!ratios)
    pp_config_fail(
        config, "\"compress_ratios\" is missing; it must give each layer 0, 4 or a larger ratio");
  for (int i = 0; ratios && i < shape->layers; i++) {
    int ratio = pp_config_item(config, "compress_ratios", ratios, i, 0, PP_MAX_TOKENS);
    if (ratio == SELECTING_RATIO) {
      shape->layer_kinds[i] |= SELECTS;
    } else if (ratio > SELECTING_RATIO &&
               (ratio == own->heavy_ratio ||
                !pp_transformer_layers_with(shape, COMPRESSES_HEAVILY))) {
      shape->layer_kinds[i] |= COMPRESSES_HEAVILY;
      own->heavy_ratio = ratio;
    } else if (ratio != 0) {
      pp_config_fail(config,
                     "\"compress_ratios[%d]\" is %d, but each must be 0, 4 or one larger ratio", i,
                     ratio);
    }
  }
}

static void read_layers(pp_reading *reading, deepseek_v4 *own) {
  pp_config *config = reading->config;
  pp_transformer *shape = reading->shape;
  pp_config_lift(config, pp_json_get(config->values, "compress_rates"), "compress_rates");
  own->selecting_ratio = pp_config_size_or(config, "compress_rates.compressed_sparse_attention",
                                           PP_MAX_TOKENS, SELECTING_RATIO);
  own->heavy_ratio =
      pp_config_size_or(config, "compress_rates.heavily_compressed_attention", PP_MAX_TOKENS, 128);
  if (!pp_mark_named_layers(config, "layer_types",
                            PP_LAYER_TYPES({"sliding_attention", 0},
                                           {"compressed_sparse_attention", SELECTS},
                                           {"heavily_compressed_attention", COMPRESSES_HEAVILY}),
                            shape))
    read_ratios(config, shape, own);
  if (!pp_mark_named_layers(config, "mlp_layer_types",
                            PP_LAYER_TYPES({"moe", 0}, {"hash_moe", HASHES}), shape)) {
    int hashing = pp_read_count(reading, "num_hash_layers", "first_num_hash_layers", PP_MAX_LAYERS);
    for (int i = 0; i < hashing; i++)
      shape->layer_kinds[i] |= HASHES;
  }
  pp_put_number(reading->maxtext_settings, "first_num_hash_layers",
                pp_transformer_layers_with(shape, HASHES));
  json_object *ratios = pp_put_list(reading->maxtext_settings, "compress_ratios");
  for (int i = 0; i < shape->layers; i++) {
    int ratio = shape->layer_kinds[i] & SELECTS ? own->selecting_ratio : 0;
    pp_put_number(ratios, NULL,
                  shape->layer_kinds[i] & COMPRESSES_HEAVILY ? own->heavy_ratio : ratio);
  }
}

static void build(pp_reading *reading) {
  pp_transformer *shape = reading->shape;
  if (!reading->is_maxtext)
    pp_hf_read_experts(reading->config, PP_EXPERTS_OF_OWN_WIDTH, shape);
  pp_transformer_mark_from(shape, 0, PP_LAYER_SPARSE | PP_LAYER_LOCAL);
  deepseek_v4 own = {.attention = pp_read_compressed_attention(reading)};
  own.attention.indexer = pp_read_indexer(reading);
  read_layers(reading, &own);
  if (own.attention.indexer.selected_keys == 0 && pp_transformer_layers_with(shape, SELECTS))
    pp_config_fail(reading->config,
                   "\"use_indexer\" must be true, as layers with a ratio of 4 have one");
  pp_build_stack(reading, (pp_stack){.own = &own,
                                     .mix = attend,
                                     .feed = feed,
                                     .join = pp_join_mixed_streams,
                                     .merge = pp_weigh_streams,
                                     .streams = pp_read_streams(reading),
                                     .ahead_lacks = SELECTS | COMPRESSES_HEAVILY | HASHES});
}

const pp_architecture pp_deepseek_v4_architecture = {
    .families =
        PP_FAMILIES({"deepseek_v4", .traits = PP_ROUTER_BIAS, .windows = PP_WINDOWS_OWN,
                     .experts = PP_EXPERTS_OWN, .mlp_key = "moe_intermediate_size",
                     .defaults = PP_DEFAULTS(
                         PP_KV_HEADS(1), PP_HEAD_DIM(512), PP_WINDOW(128), PP_INDEXER(64, 512),
                         {"n_shared_experts", 1}, {"q_lora_rank", 1024}, {"o_groups", 8},
                         {"o_lora_rank", 1024}, {"hc_mult", 4}, {"num_hash_layers", 3}),
                     .build = build}),
    .blocks = PP_BLOCKS({"deepseek4", "deepseek_v4", .switches = {PP_ROUTER_BIAS_SWITCH},
                         .features = PP_BLOCK_EXPERTS | PP_BLOCK_SHARED_EXPERTS,
                         .carrier = "deepseek4-284b", .defaults = PP_DEFAULTS(PP_MAXTEXT_INDEXER),
                         .build = build,
                         .manners = {.has_muon = true,
                                     .has_sinks = true,
                                     .nests_scans = true,
                                     .scans_singly = true,
                                     .alias = {"kv_proj", PP_TENSOR_KEY},
                                     .adapted_modules = PP_COMPRESSED_MODULES,
                                     .dpo_models = "deepseek4-*"}}),
};
