/* DeepSeek V3.2: V3 with an indexer that chooses the keys of each query. MaxText's block can also
 * have hyper-connections and a memory of n-grams. */
#include "model/architecture.h"
#include "model/layer_lists.h"
#include "model/ngrams.h"
#include "model/sparse.h"
#include "model/streams.h"

enum { REMEMBERS = PP_LAYER_OWN };

typedef struct {
  pp_indexer indexer;
  pp_ngram_memory memory;
} deepseek;

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  const deepseek *own = stack->own;
  (void)kind;
  return pp_add_attention_output(stack->graph, stack->shape,
                                 pp_attend_selected(stack, &own->indexer, false, input));
}

static pp_value add_layer(const pp_stack *stack, unsigned kind, pp_value streams) {
  const deepseek *own = stack->own;
  if (kind & REMEMBERS)
    streams = pp_add_ngram_memory(stack, &own->memory,
                                  pp_normalize(stack->graph, streams, stack->shape->width));
  return pp_plain_layer(stack, kind, streams);
}

/* Each length of n-gram has a least size of table, and no two tables have the same size. */
static double read_table_rows(pp_reading *reading, int lengths, int hashes, int layers) {
  static const char key[] = "engram_vocab_bases";
  json_object *list = pp_config_list(reading->config, key);
  if (!list || json_object_array_length(list) != (size_t)lengths || lengths == 0 ||
      layers > PP_MOST_NGRAM_LAYERS) {
    pp_config_fail(
        reading->config,
        "\"%s\" must give a size for each length of n-gram from 2, for at most %d layers", key,
        PP_MOST_NGRAM_LAYERS);
    return 1;
  }
  pp_put(reading->maxtext_settings, key, json_object_get(list));
  int bases[PP_MAX_NGRAM];
  double rows = 0;
  for (int i = 0; i < lengths; i++) {
    bases[i] = pp_config_item(reading->config, key, list, i, 1, PP_MAX_VOCABULARY);
    int earlier = 0;
    for (int j = 0; j < i; j++)
      earlier += bases[j] == bases[i];
    rows += pp_sum_of_primes(bases[i], earlier * hashes * layers, hashes * layers);
  }
  return rows / layers;
}

static pp_ngram_memory read_memory(pp_reading *reading) {
  pp_ngram_memory memory = {.has_bias = true};
  pp_read_maxtext_layers(reading, "engram_layers", REMEMBERS);
  int layers = pp_transformer_layers_with(reading->shape, REMEMBERS);
  if (layers == 0)
    return memory;
  int lengths = pp_read_size(reading, "engram_max_ngram_size", NULL, PP_MAX_NGRAM) - 1;
  int hashes = pp_read_size(reading, "engram_num_heads", NULL, PP_MAX_HASHES);
  memory.lookups = lengths * hashes;
  memory.lookup_width = pp_read_size(reading, "engram_head_dim", NULL, PP_MAX_HEAD_WIDTH);
  memory.taps = pp_read_size(reading, "engram_kernel_size", NULL, 64);
  memory.table_rows = read_table_rows(reading, lengths, hashes, layers);
  return memory;
}

static void build(pp_reading *reading) {
  deepseek own = {.indexer = pp_read_indexer(reading)};
  pp_stack stack = {.own = &own, .mix = attend, .layer = add_layer, .ahead_lacks = REMEMBERS};
  if (reading->is_maxtext) {
    own.memory = read_memory(reading);
    stack.streams = pp_read_streams(reading);
  } else {
    pp_mark_named_layers(
        reading->config, "layer_types",
        PP_LAYER_TYPES({"indexed_attention|full_attention|deepseek_sparse_attention", 0}),
        reading->shape);
  }
  if (stack.streams > 1) {
    stack.join = pp_join_mixed_streams;
    stack.merge = pp_sum_streams;
  }
  pp_build_stack(reading, stack);
}

static bool has_more_than_v3(const json_object *settings) {
  json_object *remembering = pp_json_get(settings, "engram_layers");
  return pp_is_turned_on(settings, "use_indexer") ||
         json_object_get_int(pp_json_get(settings, "mhc_expansion_rate")) > 1 ||
         (json_object_is_type(remembering, json_type_array) &&
          json_object_array_length(remembering) > 0);
}

const pp_architecture pp_deepseek_v32_architecture = {
    .families = PP_FAMILIES(
        {"deepseek_v32", .traits = PP_ROUTER_BIAS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
         .defaults =
             PP_DEFAULTS(PP_LATENT(1536, 128, 64, 128), PP_SHARED(1, 3), PP_INDEXER(64, 2048)),
         .build = build}),
    .blocks = PP_BLOCKS({"deepseek_v32", .switches = {PP_ROUTER_BIAS_SWITCH},
                         .features = PP_BLOCK_DEEPSEEK, .carrier = "deepseek3.2-671b",
                         .variant_of = "deepseek", .is_chosen = has_more_than_v3,
                         .defaults = PP_DEFAULTS(PP_MAXTEXT_INDEXER, {"engram_max_ngram_size", 3},
                                                 {"engram_num_heads", 8}, {"engram_head_dim", 1280},
                                                 {"engram_kernel_size", 4}),
                         .build = build,
                         .manners = {.has_muon = true,
                                     .adapted_modules = PP_LATENT_MODULES,
                                     .dpo_models = "deepseek3.2-671b"}}),
};
