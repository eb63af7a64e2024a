#include "model/unread_keys.h"

#include "base/settings.h"
#include <ctype.h>
#include <stdint.h>

/* Names for one size that share no words. */
static const char *const other_names[][2] = {
    {"num_query_groups|multi_query_group_num|gqa_groups", "num_key_value_heads"},
    {"kv_channels|d_kv|size_per_head", "head_dim"},
    {"window_size|sliding_window_size", "sliding_window"},
    {"logits_via_embedding|weight_tying|share_embeddings", "tie_word_embeddings"},
    {"first_num_dense_layers|num_dense_layers|n_dense_layers", "first_k_dense_replace"},
    {"moe_top_k|moe_topk|moe_k", "num_experts_per_tok"},
};

/* Words that mean the same; the first of them add nothing to a name. */
static const char *const same_words[] = {
    "n|num|number|of|count|base|use|word|hidden|attention|attn|value",
    "kv|key",
    "dim|dims|size|width|d",
    "mlp|intermediate|ffn|ff|inner",
    "embedding|embeddings|embed|embeds|emb|embd|weights",
    "tie|tied",
    "head|heads",
    "layer|layers",
    "expert|experts",
    "tok|token",
};

static const char sizes_of_parts[] =
    "kv_lora_rank|moe_intermediate_size|index_topk|hc_mult|num_kv_shared_layers|ssm_state_size|"
    "linear_num_value_heads|attn_res_block_size|routed_expert_hidden_size|moe_latent_size|"
    "num_experts|num_local_experts|n_routed_experts";

static uint64_t hash_of(const char *text) { /* FNV-1a */
  uint64_t hash = 0xcbf29ce484222325U;
  for (; *text; text++)
    hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
  return hash;
}

static uint64_t meaning_of_word(pp_label word) {
  for (char *c = word.text; *c; c++)
    *c = (char)tolower((unsigned char)*c);
  for (size_t i = 0; i < PP_COUNT(same_words); i++) {
    if (pp_name_is_among(word.text, same_words[i]))
      return i == 0 ? 0 : hash_of(same_words[i]);
  }
  return hash_of(word.text);
}

/* Equal for two keys that have the same words in any order. */
static uint64_t meaning_of(const char *key) {
  for (size_t i = 0; i < PP_COUNT(other_names); i++)
    key = pp_name_is_among(key, other_names[i][0]) ? other_names[i][1] : key;
  uint64_t meaning = 0;
  for (size_t length; (length = strcspn(key += strspn(key, "_- "), "_- ")); key += length)
    meaning += meaning_of_word(pp_label_printf("%.*s", (int)length, key));
  return meaning;
}

static pp_label meaning_and_type(const char *key, const json_object *value) {
  return pp_label_printf("%llx %d", (unsigned long long)meaning_of(key), pp_json_is_number(value));
}

static bool is_size_or_switch(json_object *value) {
  return json_object_is_type(value, json_type_boolean) ||
         (pp_json_is_number(value) && json_object_get_double(value) > 0);
}

void pp_check_unread_keys(pp_config *config, pp_model *model) {
  if (config->status != PP_OK)
    return;
  json_object *absent = json_object_new_object(); /* Keys, by their meaning. */
  json_object_iter entry;
  json_object_object_foreachC(config->asked, entry) {
    if (entry.val)
      pp_put_string(absent, meaning_and_type(entry.key, entry.val).text, entry.key);
  }
  json_object_object_foreachC(config->values, entry) {
    if (!is_size_or_switch(entry.val) || json_object_object_get_ex(config->asked, entry.key, NULL))
      continue;
    const char *key = pp_json_text(absent, meaning_and_type(entry.key, entry.val).text);
    json_object *taken = pp_json_get(config->asked, key);
    if (taken && json_object_get_double(taken) != json_object_get_double(entry.val))
      pp_config_fail(
          config,
          "\"%.80s\" is not a key of this kind of model, which would be built with \"%s\" "
          "of %s; if they mean the same, rename it",
          entry.key, key, json_object_get_string(taken));
    else if (pp_json_get(config->values, "model_type") && json_object_get_double(entry.val) > 1 &&
             pp_name_is_among(entry.key, sizes_of_parts))
      pp_model_add_note(model, "\"%s\" is not read, as this model has no such part.", entry.key);
  }
  json_object_put(absent);
}
