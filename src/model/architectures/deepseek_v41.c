/* DeepSeek V4.1, as MaxText has it. Only a few layers make compressed keys, and a few more choose
 * among them; the layers after each reuse both. Some have a memory of n-grams. */
#include "model/architecture.h"
#include "model/layer_lists.h"
#include "model/ngrams.h"
#include "model/sparse.h"
#include "model/streams.h"

enum {
  SEES_FAR = PP_LAYER_OWN,
  POOLS = 2 * PP_LAYER_OWN, /* Its distant keys stand for several tokens. */
  MAKES_KEYS = 4 * PP_LAYER_OWN,
  SELECTS = 8 * PP_LAYER_OWN,
  REMEMBERS = 16 * PP_LAYER_OWN
};
enum { TABLE_PADDING_ROWS = 1024 };

typedef struct {
  pp_compressed_attention attention;
  int ratio;
  pp_ngram_memory memory;
} deepseek_v41;

static pp_value make_keys(pp_graph *graph, pp_value input, int ratio, int width) {
  pp_value keys = pp_add_matrix(graph, input, "keys to compress", pp_plain_axis(width));
  if (ratio > 1)
    keys = pp_pool_tokens(graph, keys,
                          pp_add_matrix(graph, input, "pooling scores", pp_plain_axis(width)),
                          ratio, width);
  return pp_normalize(graph, keys, width);
}

static pp_distant_keys find_distant_keys(const pp_stack *stack, unsigned kind, pp_value narrow,
                                         pp_value input) {
  const deepseek_v41 *own = stack->own;
  const pp_indexer *indexer = &own->attention.indexer;
  pp_graph *graph = stack->graph;
  int width = stack->shape->head_width;
  int ratio = kind & POOLS ? own->ratio : 1;
  pp_rows rows = {PP_ROWS_OF_SEQUENCE, 1.0 / ratio};
  pp_axis index_axis = pp_plain_axis(indexer->head_width);
  pp_distant_keys distant = {.selection = PP_NO_VALUE,
                             .selected_keys = indexer->selected_keys,
                             .is_borrowed = !(kind & MAKES_KEYS)};
  distant.keys = distant.is_borrowed ? pp_borrow(graph, "shared keys", rows, pp_plain_axis(width))
                                     : make_keys(graph, input, ratio, width);
  if (!(kind & SELECTS))
    return distant;
  pp_value index_keys =
      distant.is_borrowed
          ? pp_borrow(graph, "shared index keys", rows, index_axis)
          : pp_normalize(graph, pp_add_matrix(graph, distant.keys, "index keys", index_axis),
                         index_axis.size);
  distant.selection = pp_select_keys(graph, indexer, narrow, input, index_keys);
  pp_graph_node(graph, distant.selection)->attention.borrows_cache = distant.is_borrowed;
  return distant;
}

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  const deepseek_v41 *own = stack->own;
  pp_value narrow = pp_narrow_queries(stack->graph, stack->shape, input);
  pp_distant_keys distant = {.keys = PP_NO_VALUE};
  if (kind & SEES_FAR)
    distant = find_distant_keys(stack, kind, narrow, input);
  pp_value result = pp_attend_compressed(stack, &own->attention, narrow, input, distant);
  for (pp_value value = narrow; value <= result; value++) /* MaxText names none, so none is kept. */
    pp_name(stack->graph, value, PP_TENSOR_UNNAMED);
  return result;
}

static pp_value add_layer(const pp_stack *stack, unsigned kind, pp_value streams) {
  const deepseek_v41 *own = stack->own;
  if (kind & REMEMBERS)
    streams = pp_add_ngram_memory(stack, &own->memory, streams);
  return pp_plain_layer(stack, kind, streams);
}

/* Returns the one ratio above 1. */
static int read_ratios(pp_reading *reading) {
  static const char key[] = "compress_ratios";
  pp_transformer *shape = reading->shape;
  json_object *ratios = pp_layer_list(reading->config, key, shape);
  if (!ratios)
    pp_config_fail(reading->config, "\"%s\" is missing; it must give each layer's ratio, or 0",
                   key);
  pp_put(reading->maxtext_settings, key, json_object_get(ratios));
  int pooling_ratio = 0;
  for (int i = 0; ratios && i < shape->layers; i++) {
    int ratio = pp_config_item(reading->config, key, ratios, i, 0, PP_MAX_TOKENS);
    if (ratio > 1 && pooling_ratio && ratio != pooling_ratio)
      pp_config_fail(reading->config,
                     "\"%s\" has both %d and %d, but only one ratio above 1 is modelled", key,
                     pooling_ratio, ratio);
    pooling_ratio = ratio > 1 ? ratio : pooling_ratio;
    shape->layer_kinds[i] |= (ratio > 0 ? SEES_FAR : 0) | (ratio > 1 ? POOLS : 0);
  }
  return pooling_ratio;
}

static pp_ngram_memory read_memory(pp_reading *reading) {
  static const char key[] = "ds41_engram_layers";
  pp_ngram_memory memory = {0};
  pp_read_maxtext_layers(reading, key, REMEMBERS);
  if (pp_transformer_layers_with(reading->shape, REMEMBERS) == 0)
    return memory;
  int lengths = pp_read_size(reading, "ds41_engram_max_ngram_size", NULL, PP_MAX_NGRAM) - 1;
  if (lengths == 0)
    pp_config_fail(reading->config, "\"ds41_engram_max_ngram_size\" is 1, but must be 2 or more");
  memory.lookups = lengths * pp_read_size(reading, "ds41_engram_n_heads", NULL, PP_MAX_HASHES);
  memory.lookup_width = pp_read_size(reading, "ds41_engram_head_dim", NULL, PP_MAX_HEAD_WIDTH);
  int least = pp_read_size(reading, "ds41_engram_vocab_size", NULL, PP_MAX_VOCABULARY);
  memory.table_rows =
      pp_ngram_table_rows(reading, key, REMEMBERS, least, memory.lookups, TABLE_PADDING_ROWS);
  return memory;
}

static void build(pp_reading *reading) {
  pp_transformer_mark_from(reading->shape, 0, PP_LAYER_LOCAL);
  deepseek_v41 own = {.attention = pp_read_compressed_attention(reading)};
  own.attention.indexer = pp_read_indexer_sizes(reading);
  own.ratio = read_ratios(reading);
  pp_read_maxtext_layers(reading, "ds41_kv_source_layers", MAKES_KEYS);
  pp_read_maxtext_layers(reading, "ds41_index_source_layers", SELECTS);
  own.memory = read_memory(reading);
  /* The candidates narrow the indexers' choice by a mask, which saves no work. */
  int candidates_layer =
      pp_config_size_if_set(reading->config, "ds41_candidate_source_layer", PP_MAX_LAYERS);
  pp_put_number(reading->maxtext_settings, "ds41_candidate_source_layer",
                candidates_layer ? candidates_layer : -1);
  pp_build_stack(reading, (pp_stack){.own = &own,
                                     .mix = attend,
                                     .join = pp_join_mixed_streams,
                                     .layer = add_layer,
                                     .merge = pp_sum_streams,
                                     .streams = pp_read_streams(reading),
                                     .ahead_lacks = SEES_FAR | REMEMBERS});
}

/* MaxText wraps a layer in one checkpoint with those that use its keys or its selection. */
static bool starts_turn(unsigned kind) {
  return !(kind & SEES_FAR) || (kind & (MAKES_KEYS | SELECTS));
}

const pp_architecture pp_deepseek_v41_architecture = {
    .blocks = PP_BLOCKS(
        {"deepseek41", .switches = {PP_ROUTER_BIAS_SWITCH},
         .features = PP_BLOCK_EXPERTS | PP_BLOCK_SHARED_EXPERTS | PP_BLOCK_PLAIN_ATTENTION,
         .carrier = "deepseek4.1-flash", .defaults = PP_DEFAULTS(PP_MAXTEXT_INDEXER),
         .build = build,
         .manners = {.has_muon = true,
                     .has_unnamed_inputs = true,
                     .remats_only_scans = true,
                     .hides_inner_inputs = true,
                     .starts_turn = starts_turn,
                     .adapted_modules = PP_COMPRESSED_MODULES,
                     .dpo_models = "deepseek4.1-*"}}),
};
