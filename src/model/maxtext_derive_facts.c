#include "model/maxtext_shape.h"

static int count_of(const json_object *settings, const char *key) {
  return json_object_get_int(pp_json_get(settings, key));
}

/* A side of 0 is one that the model lacks. */
static int common_unit(const int *sides, size_t count) {
  int unit = 0;
  for (size_t i = 0; i < count; i++) {
    for (int side = sides[i]; side != 0;) {
      int remainder = unit % side;
      unit = side;
      side = remainder;
    }
  }
  return unit;
}

/* A stage repeats one kind of layer. Only DeepSeek's block keeps other layers outside the stages.
 */
static int staged_layers(const pp_transformer *shape, const pp_maxtext_block *block) {
  if (block->build)
    return 0;
  if (block->features & PP_BLOCK_LATENT)
    return pp_transformer_layers_with(shape, PP_LAYER_SPARSE);
  bool alternates = block->window_period > 0 || (block->features & PP_BLOCK_CYCLES);
  return alternates ? 0 : shape->layers;
}

/* Where layers read the results of earlier blocks, a buffer with room for them all is kept for each
 * cycle of the scan, and for each layer of the first cycle, which is outside it. */
static double carried_streams(const pp_transformer *shape, const json_object *settings) {
  int block_layers = count_of(settings, "attn_res_block_size");
  int cycle = pp_transformer_first_layer(shape, PP_LAYER_RECURRENT, false);
  if (block_layers <= 0 || cycle == 0)
    return 0;
  int slots = (shape->layers + block_layers - 1) / block_layers + 1;
  int buffers = shape->layers / cycle + cycle - 1;
  return (double)slots * buffers / shape->layers;
}

/* The first layers, if they are dense or route by a hash, come before the cycles. */
static void count_turns(const pp_transformer *shape, const pp_maxtext_block *block,
                        const json_object *settings, pp_maxtext_facts *facts) {
  int first =
      count_of(settings, "first_num_dense_layers") + count_of(settings, "first_num_hash_layers");
  int cycle = count_of(settings, "inhomogeneous_layer_cycle_interval");
  cycle = cycle > 0 ? cycle : block->window_period;
  facts->scanned_share = 1 - (double)first / shape->layers;
  for (int i = 0, length = 0; i < shape->layers; i++) {
    bool starts = block->manners.starts_turn ? block->manners.starts_turn(shape->layer_kinds[i])
                                             : i < first || cycle == 0 || (i - first) % cycle == 0;
    length = starts ? 1 : length + 1;
    facts->turns += starts;
    if (length > facts->cycle_layers)
      facts->cycle_layers = length;
  }
}

pp_maxtext_facts pp_maxtext_facts_of(const pp_transformer *shape, const pp_maxtext_block *block,
                                     const json_object *settings) {
  bool is_unrolled = pp_json_get(settings, "scan_layers") != NULL;
  int full_key_value_heads = count_of(settings, "global_num_kv_heads");
  int key_value_heads[] = {shape->key_value_heads, full_key_value_heads};
  int weight_sides[] = {shape->width, shape->latent.query_rank, shape->latent.key_value_rank};
  int tensor_sides[] = {shape->width,
                        shape->heads,
                        shape->key_value_heads,
                        full_key_value_heads,
                        shape->vocabulary,
                        shape->expert_width,
                        count_of(settings, "base_mlp_dim")};
  pp_maxtext_facts facts = {
      .manners = block->manners,
      .block = pp_decoder_block_of(block),
      .weight_unit = common_unit(weight_sides, PP_COUNT(weight_sides)),
      .tensor_unit = common_unit(tensor_sides, PP_COUNT(tensor_sides)),
      .query_heads = shape->heads,
      .key_value_heads = common_unit(key_value_heads, PP_COUNT(key_value_heads)),
      .experts = shape->experts,
      .experts_per_token = shape->experts_per_token,
      .expert_width = shape->expert_width,
      .staged_layers = staged_layers(shape, block),
      .has_latent_attention = shape->latent.key_value_rank > 0,
      .has_local_attention = pp_transformer_layers_with(shape, PP_LAYER_LOCAL) > 0,
      .has_sinks = (shape->traits & PP_SINKS) || block->manners.has_sinks,
      .has_expert_biases = shape->experts > 0 && (shape->traits & PP_MLP_BIAS),
      .has_plain_mlp = shape->traits & PP_PLAIN_MLP,
      .predicts_ahead = shape->layers_ahead > 0,
      .has_no_flash = block->features & PP_BLOCK_PLAIN_ATTENTION,
      .has_indexer = pp_is_turned_on(settings, "use_indexer"),
      .is_m3 = pp_is_turned_on(settings, "use_m3_model"),
      .carried_streams = carried_streams(shape, settings),
      .handed_streams =
          json_object_get_double(pp_json_get(settings, "hidden_size_per_layer_input")) /
          shape->width,
      .cannot_scan = is_unrolled || (block->features & PP_BLOCK_UNSCANNED),
  };
  count_turns(shape, block, settings, &facts);
  return facts;
}
