#include "model/hf_shape.h"

#include "model/layer_lists.h"

static const char EXPERTS_KEYS[] = "num_experts|num_local_experts|n_routed_experts";
static const char CHOSEN_KEYS[] =
    "num_experts_per_tok|num_experts_per_token|top_k_experts|experts_per_token";

static pp_label synonyms(const char *own_key, const char *common_key) {
  return own_key ? pp_label_printf("%s|%s", own_key, common_key)
                 : pp_label_printf("%s", common_key);
}

static void read_traits(pp_config *config, const pp_family *family, pp_transformer *shape) {
  shape->traits = family->traits;
  /* An encoder's head is never counted, and an image model has no embedding to tie. */
  if (family->kind == PP_MODEL_DECODER || family->kind == PP_MODEL_ENCODER_DECODER)
    pp_config_switch(config, (pp_switch){"tie_word_embeddings", PP_TIED}, &shape->traits);
  pp_config_switch(config, (pp_switch){"use_parallel_residual", PP_PARALLEL}, &shape->traits);
  for (size_t i = 0; i < PP_COUNT(family->switches) && family->switches[i].key; i++)
    pp_config_switch(config, family->switches[i], &shape->traits);
  if (pp_config_flag(config, "add_cross_attention", false))
    pp_config_fail(
        config,
        "\"add_cross_attention\" is true, and a decoder without its encoder is not modelled");
}

pp_latent pp_read_latent(pp_config *config) {
  pp_latent latent;
  latent.query_rank = pp_config_count(config, "q_lora_rank", PP_MAX_WIDTH);
  latent.key_value_rank = pp_config_size(config, "kv_lora_rank", PP_MAX_WIDTH);
  latent.plain_width = pp_config_size(config, "qk_nope_head_dim", PP_MAX_HEAD_WIDTH);
  latent.rotary_width = pp_config_count(config, "qk_rope_head_dim", PP_MAX_HEAD_WIDTH);
  latent.value_width = pp_config_size(config, "v_head_dim", PP_MAX_HEAD_WIDTH);
  return latent;
}

static void read_heads(pp_config *config, const pp_family *family, const char *width_keys,
                       pp_transformer *shape) {
  pp_label heads_keys = synonyms(family->heads_key, "num_attention_heads");
  shape->key_value_heads = shape->heads = pp_config_size(config, heads_keys.text, PP_MAX_HEADS);
  if (family->latent) { /* Its "head_dim" is only the rotary part. */
    shape->latent = pp_read_latent(config);
    return;
  }
  const char *groups_key = "num_key_value_heads";
  shape->key_value_heads = pp_config_size_or(config, groups_key, PP_MAX_HEADS, shape->heads);
  pp_config_check_divides(config, groups_key, shape->key_value_heads, heads_keys.text,
                          shape->heads);
  pp_label head_keys = synonyms(family->head_width_key, "head_dim");
  if (!pp_config_value(config, head_keys.text))
    pp_config_check_divides(config, heads_keys.text, shape->heads, width_keys, shape->width);
  int even_width = shape->width > shape->heads ? shape->width / shape->heads : 1;
  shape->head_width = pp_config_size_or(config, head_keys.text, PP_MAX_HEAD_WIDTH, even_width);
}

static void mark_local_layers(pp_config *config, pp_window_rule rule, pp_transformer *shape) {
  /* Despite the name, 1 marks a layer that has rotary positions. */
  if (rule == PP_WINDOWS_CHUNKED &&
      pp_mark_flagged_layers(config, "no_rope_layers", PP_LAYER_LOCAL, shape))
    return;
  if (rule == PP_WINDOWS_CHUNKED) {
    int period = pp_config_size_or(config, "no_rope_layer_interval", PP_MAX_LAYERS, 4);
    pp_transformer_mark_all_but_every(shape, period, PP_LAYER_LOCAL);
  } else if (rule == PP_WINDOWS_PERIODIC) {
    int period =
        pp_config_size(config, "sliding_window_pattern|_sliding_window_pattern", PP_MAX_LAYERS);
    pp_transformer_mark_all_but_every(shape, period, PP_LAYER_LOCAL);
  } else if (rule == PP_WINDOWS_LISTED) {
    pp_config_fail(config, "\"layer_types\" is missing; it must say which layers have the window");
  } else {
    int first =
        rule == PP_WINDOWS_UPPER ? pp_config_count(config, "max_window_layers", PP_MAX_LAYERS) : 0;
    pp_transformer_mark_from(shape, first, PP_LAYER_LOCAL);
  }
}

static void read_windows(pp_config *config, const pp_family *family, pp_transformer *shape) {
  pp_window_rule rule = family->windows;
  bool chunked = rule == PP_WINDOWS_CHUNKED;
  if (chunked)
    shape->chunk_tokens = pp_config_count(config, "attention_chunk_size", PP_MAX_TOKENS);
  else if (rule != PP_WINDOWS_NONE &&
           (!family->windows_are_optional || pp_config_flag(config, "use_sliding_window", false)))
    shape->window_tokens = pp_config_count(config, "sliding_window", PP_MAX_TOKENS);
  unsigned local = shape->chunk_tokens || shape->window_tokens ? PP_LAYER_LOCAL : 0;
  const char *name = chunked ? "chunked_attention" : "sliding_attention";
  bool listed = pp_mark_named_layers(config, "layer_types",
                                     PP_LAYER_TYPES({"full_attention", 0}, {name, local}), shape);
  if (local && !listed)
    mark_local_layers(config, rule, shape);
}

/* Each family has one or two of these keys, and no two families mean different things by one. */
void pp_hf_mark_sparse_layers(pp_config *config, pp_transformer *shape) {
  if (pp_mark_named_layers(config, "mlp_layer_types",
                           PP_LAYER_TYPES({"dense", 0}, {"sparse", PP_LAYER_SPARSE}), shape) ||
      pp_mark_numbered_layers(config, "moe_layers", 0, PP_LAYER_SPARSE, shape))
    return;
  if (json_object_is_type(pp_config_value(config, "moe_layer_freq"), json_type_array) &&
      pp_mark_flagged_layers(config, "moe_layer_freq", PP_LAYER_SPARSE, shape))
    return;
  int first = pp_config_count(config, "first_k_dense_replace", PP_MAX_LAYERS);
  int ends_period =
      pp_config_size_or(config, "decoder_sparse_step|interleave_moe_layer_step", PP_MAX_LAYERS, 1);
  int starts_period = pp_config_size_or(config, "moe_layer_freq", PP_MAX_LAYERS, 1);
  /* The listed layers are marked to set them apart; the loop then gives each layer its own mark. */
  pp_mark_numbered_layers(config, "mlp_only_layers", 0, PP_LAYER_SPARSE, shape);
  for (int i = 0; i < shape->layers; i++) {
    bool is_sparse = !(shape->layer_kinds[i] & PP_LAYER_SPARSE) && i >= first &&
                     (i + 1) % ends_period == 0 && i % starts_period == 0;
    shape->layer_kinds[i] &= ~PP_LAYER_SPARSE;
    shape->layer_kinds[i] |= is_sparse ? PP_LAYER_SPARSE : 0;
  }
}

void pp_hf_read_experts(pp_config *config, pp_expert_rule rule, pp_transformer *shape) {
  pp_config_check_synonyms(config, EXPERTS_KEYS);
  pp_config_check_synonyms(config, CHOSEN_KEYS);
  shape->experts = pp_config_size(config, EXPERTS_KEYS, PP_MAX_EXPERTS);
  shape->experts_per_token = pp_config_size(config, CHOSEN_KEYS, PP_MAX_EXPERTS);
  pp_config_check_within(config, CHOSEN_KEYS, shape->experts_per_token, EXPERTS_KEYS,
                         shape->experts);
  shape->expert_width = rule == PP_EXPERTS_AS_WIDE_AS_MLP
                            ? shape->mlp_width
                            : pp_config_size(config, "moe_intermediate_size", PP_MAX_WIDTH);
  shape->shared_expert_width =
      (double)shape->expert_width *
      pp_config_count(config, "n_shared_experts|num_shared_experts", PP_MAX_EXPERTS);
}

/* Someone's own code may add experts to a dense family and keep its model_type. */
static void refuse_experts(pp_config *config) {
  pp_label key = pp_config_key(config, EXPERTS_KEYS);
  json_object *experts = pp_json_get(config->values, key.text);
  if (json_object_is_type(experts, json_type_int) && json_object_get_int(experts) > 1 &&
      pp_json_get(config->values, pp_config_key(config, CHOSEN_KEYS).text))
    pp_config_fail(
        config,
        "\"%s\" is set, but this model_type has no experts; \"mixtral\" and \"qwen3_moe\" do",
        key.text);
}

void pp_hf_read_shape(pp_config *config, const pp_family *family, pp_transformer *out_shape) {
  pp_transformer *shape = out_shape;
  *shape = (pp_transformer){.kind = family->kind};
  pp_label width_keys = synonyms(family->width_key, "hidden_size");
  pp_label mlp_keys = synonyms(family->mlp_key, "intermediate_size");
  pp_label positions_keys = synonyms(family->positions_key, "max_position_embeddings");
  shape->width = pp_config_size(config, width_keys.text, PP_MAX_WIDTH);
  json_object *layers =
      family->layer_list_keys ? pp_config_value(config, family->layer_list_keys) : NULL;
  if (json_object_is_type(layers, json_type_array))
    pp_put_number(config->defaults, "num_hidden_layers", (double)json_object_array_length(layers));
  pp_label layers_keys = synonyms(family->layers_key, "num_hidden_layers");
  pp_config_check_synonyms(config, width_keys.text);
  pp_config_check_synonyms(config, layers_keys.text);
  shape->layers = pp_config_size(config, layers_keys.text, PP_MAX_LAYERS);
  read_heads(config, family, width_keys.text, shape);
  shape->mlp_width = family->mlp_ratio ? pp_config_size_or(config, mlp_keys.text, PP_MAX_WIDTH,
                                                           family->mlp_ratio * shape->width)
                                       : pp_config_size(config, mlp_keys.text, PP_MAX_WIDTH);
  read_traits(config, family, shape);
  if (family->kind != PP_MODEL_IMAGE_TRANSFORMER) {
    shape->vocabulary = pp_config_size(config, "vocab_size", PP_MAX_VOCABULARY);
    shape->longest_tokens = shape->traits & PP_LEARNED_POSITIONS
                                ? pp_config_size(config, positions_keys.text, PP_MAX_TOKENS)
                                : pp_config_count(config, positions_keys.text, PP_MAX_TOKENS);
  }
  if (family->windows != PP_WINDOWS_OWN)
    read_windows(config, family, shape);
  if (family->experts == PP_EXPERTS_NONE) {
    refuse_experts(config);
  } else if (family->experts != PP_EXPERTS_OWN) {
    pp_hf_read_experts(config, family->experts, shape);
    pp_hf_mark_sparse_layers(config, shape);
  }
  if (family->kind == PP_MODEL_DECODER)
    shape->layers_ahead =
        pp_config_count(config, "num_nextn_predict_layers|num_mtp_layers", PP_MAX_LAYERS);
  if (family->finish)
    family->finish(config, shape);
}
