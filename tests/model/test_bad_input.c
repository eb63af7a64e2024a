/* Configs that are wrong, and files that are not configs. */
#include "base/json.h"
#include "models.h"
#include <string.h>
#include <sys/stat.h>

#define SIZES                                                                                      \
  "\"num_hidden_layers\": 4,\n\"num_attention_heads\": 8,\n\"intermediate_size\": "                \
  "96,\n\"vocab_size\": 100"
#define LLAMA "{\"model_type\": \"llama\",\n\"hidden_size\": 64,\n" SIZES "}"

/* A small Llama with `changes` laid over it, and without the key `removed`. */
static pp_label changed(const char *changes, const char *removed) {
  json_object *config = json_tokener_parse(LLAMA), *over = json_tokener_parse(changes);
  assert_non_null(over);
  json_object_iter entry;
  json_object_object_foreachC(over, entry) {
    pp_put(config, entry.key, json_object_get(entry.val));
  }
  json_object_object_del(config, removed);
  pp_label path =
      scratch_file("changed.json", json_object_to_json_string_ext(config, JSON_C_TO_STRING_PRETTY));
  json_object_put(config);
  json_object_put(over);
  return path;
}

static void wrong_values_are_named(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"{'hidden_size': '64'}",
       "changed.json:3: \"hidden_size\" is \"64\", but must be a whole number"},
      {"{'hidden_size': 0}", "\"hidden_size\" is 0"},
      {"{'hidden_size': 64.5}", "\"hidden_size\" is 64.5"},
      {"{'hidden_size': null}", "\"hidden_size\" is null"},
      {"{'hidden_size': Infinity}", "\"hidden_size\" is Infinity"},
      {"{'hidden_size': NaN}", "\"hidden_size\" is NaN"},
      {"{'num_hidden_layers': -4}", "\"num_hidden_layers\" is -4"},
      {"{'num_hidden_layers': true}", "\"num_hidden_layers\" is true"},
      {"{'vocab_size': 99999999999999999999999}", "\"vocab_size\" is"},
      {"{'intermediate_size': 4294967392}", "\"intermediate_size\" is 4294967392"},
      {"{'num_attention_heads': 7}",
       "does not divide \"hidden_size\", 64; the nearest that does is 8"},
      {"{'num_key_value_heads': 5}",
       "does not divide \"num_attention_heads\", 8; the nearest that does is 4"},
      {"{'model_type': 'qwen2'}", "\"num_key_value_heads\" is 32 by default"},
      {"{'tie_word_embeddings': 'false'}", "must be true or false"},
      {"{'model_type': 7}", "\"model_type\" is 7"},
      {"{'model_type': 'mixtral', 'num_local_experts': 4, 'num_experts_per_tok': 5}",
       "is 5, but can be at most \"num_local_experts\", 4"},
      {"{'model_type': 'mixtral', 'num_local_experts': 4}", "\"num_experts_per_tok\" is missing"},
      {"{'model_type': 'qwen3_moe', 'num_experts': 4, 'num_experts_per_tok': 2}",
       "\"moe_intermediate_size\" is missing"},
      {"{'num_local_experts': 8, 'num_experts_per_tok': 2}", "this model_type has no experts"},
      {"{'model_type': 'gemma2', 'layer_types': ['full_attention']}",
       "has 1 entries, but there are 4 layers"},
      {"{'model_type': 'vit', 'patch_size': 300}", "\"patch_size\" is 300"},
      {"{'model_type': 'resnet', 'depths': [1], 'hidden_sizes': [8, 8]}", "must list the same"},
      {"{'model_type': 'llava', 'text_config': {'hidden_size': -1}}",
       "text_config: \"hidden_size\" is -1"},
  };
  for (size_t i = 0; i < PP_COUNT(CASES); i++)
    assert_load_fails(changed(CASES[i][0], "").text, CASES[i][1]);
}

static void core_sizes_never_take_a_default(void **state) {
  (void)state;
  static const char *const KEYS[] = {"model_type",        "hidden_size",
                                     "num_hidden_layers", "num_attention_heads",
                                     "intermediate_size", "vocab_size"};
  for (size_t i = 0; i < PP_COUNT(KEYS); i++)
    assert_load_fails(changed("{}", KEYS[i]).text,
                      pp_label_printf("\"%s\" is missing", KEYS[i]).text);
}

static void misspelt_keys_are_named(void **state) {
  (void)state;
  assert_load_fails(changed("{'hiden_size': 64}", "hidden_size").text,
                    "is \"hiden_size\" a misspelling");
  assert_load_fails(changed("{'hidden_layers': 4}", "num_hidden_layers").text,
                    "nearest key there is \"hidden_layers\"");
  /* These have defaults, which would give another model. */
  assert_load_fails(changed("{'num_key_value_head': 2}", "").text,
                    "\"num_key_value_heads\" is missing");
  assert_load_fails(changed("{'Tie_Word_Embeddings': true}", "").text,
                    "\"tie_word_embeddings\" is missing");
}

static void another_familys_name_for_a_size_is_not_dropped(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"{'num_kv_heads': 2}", "\"num_kv_heads\" is not a key of this kind of model, which would be "
                              "built with \"num_key_value_heads\" of 8"},
      {"{'n_head_kv': 2}", "\"n_head_kv\" is not a key"},
      {"{'num_query_groups': 2}", "\"num_key_value_heads\" of 8"},
      {"{'attention_head_size': 16}", "\"head_dim\" of 8"},
      {"{'kv_channels': 16}", "\"head_dim\" of 8"},
      {"{'tie_embeddings': true}", "\"tie_word_embeddings\" of false"},
      {"{'numKeyValueHeads': 2}", "is \"numKeyValueHeads\" a misspelling"},
      {"{'model_type': 'mixtral', 'num_experts': 4, 'num_local_experts': 8}",
       "which means the same"},
      {"{'model_type': 'gpt2', 'n_embd': 32}", "\"n_embd\" is 32, but \"hidden_size\""},
      {"{'model_type': 'mistral', 'window_size': 64}", "\"sliding_window\" of 4096"},
  };
  for (size_t i = 0; i < PP_COUNT(CASES); i++)
    assert_load_fails(changed(CASES[i][0], "").text, CASES[i][1]);
  /* It does no harm where it agrees, or where the family's own key is there too. */
  assert_same_shape(load_text(LLAMA), load(changed("{'num_kv_heads': 8, 'd_head': 8}", "").text));
  assert_same_shape(load_text(LLAMA),
                    load(changed("{'num_kv_heads': 2, 'num_key_value_heads': 8}", "").text));
  assert_contains(load(changed("{'kv_lora_rank': 16}", "").text).note.text,
                  "\"kv_lora_rank\" is not read");
  assert_contains(load(changed("{'num_local_experts': 8}", "").text).note.text,
                  "\"num_local_experts\" is not read");
}

static void a_tower_that_cannot_be_read_leaves_the_text_model(void **state) {
  (void)state;
  pp_model model =
      load(changed("{'model_type': 'llava', 'vision_config': {'patch_size': 0}}", "").text);
  assert_same_shape(model, load_text(LLAMA));
  assert_false(pp_model_has_region(&model, PP_REGION_TOWER));
  assert_contains(model.note.text, "left out: \"patch_size\" is 0");
}

static void too_many_kinds_of_layer_are_refused(void **state) {
  (void)state;
  assert_text_fails(
      "decoder_block: deepseek41\nbase_num_kv_heads: 1\nnum_experts: 4\nbase_moe_mlp_dim: 8\n"
      "shared_experts: 1\nq_lora_rank: 8\no_groups: 1\no_lora_rank: 8\nsliding_window_size: 8\n"
      "compress_ratios: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 2, 2]\n"
      "ds41_kv_source_layers: [1, 3, 5, 7, 9, 11, 13, 15]\n"
      "ds41_index_source_layers: [2, 3, 6, 7, 10, 11]\nds41_engram_layers: [12, 13, 14, 15]\n"
      "ds41_engram_max_ngram_size: 2\nds41_engram_n_heads: 1\nds41_engram_head_dim: "
      "8\nds41_engram_vocab_size: 8\n",
      "too many kinds");
}

static void what_is_not_modelled_is_declined_by_name(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"{'model_type': 'zamba'}", "\"zamba\", which is not modelled: it is a hybrid"},
      {"{'model_type': 'qwen4_moe'}", "\"qwen4_moe\", which is not modelled"},
      {"{'model_type': 'brand_new'}", "\"brand_new\", which is not modelled"},
      {"{'model_type': 'lama'}", "nearest known type is \"llama\""},
      {"{'model_type': 'llava', 'text_config': {'model_type': 'rwkv'}}", "\"rwkv\""},
      {"{'layer_types': ['full_attention', 'linear_attention', 'full_attention', "
       "'full_attention']}",
       "\"linear_attention\", which is not modelled"},
      {"{'add_cross_attention': true}", "not modelled"},
  };
  for (size_t i = 0; i < PP_COUNT(CASES); i++)
    assert_load_fails(changed(CASES[i][0], "").text, CASES[i][1]);
}

static void unused_fields_may_hold_anything(void **state) {
  (void)state;
  assert_same_shape(
      load_text(LLAMA),
      load(changed("{'time_step_limit': [0, Infinity], 'rope_theta': NaN, 'rope_scaling': 'x', "
                   "'sliding_window': -1, 'head_dim': null, 'hidden_size': 64.0}",
                   "")
               .text));
  assert_same_shape(load_text(LLAMA), load_text("\xEF\xBB\xBF\r\n" LLAMA "\r\n"));
}

static void a_pasted_config_is_read(void **state) {
  (void)state;
  assert_same_shape(load_text(LLAMA), load_text("```json\n" LLAMA "\n```\n"));
  assert_int_equal(load_text("```yaml\nbase_emb_dim:\u00A0512\n```").width, 512);
}

static void every_truncation_is_refused(void **state) {
  (void)state;
  char text[] = LLAMA;
  for (size_t length = strlen(text) - 1; length > 0; length--) {
    text[length] = '\0';
    assert_text_fails(text, "truncated");
  }
  assert_text_fails("", "is empty");
}

static void other_files_are_told_apart(void **state) {
  (void)state;
  assert_text_fails("{\"peft_type\": \"LORA\", \"base_model_name_or_path\": \"acme/big\"}",
                    "give its base model, acme/big, and --lora");
  assert_text_fails("{\"tokenizer_class\": \"LlamaTokenizer\"}", "a tokenizer's file");
  assert_text_fails("{\"do_sample\": true, \"eos_token_id\": 2}", "a generation config");
  assert_text_fails("{\"dim\": 4096, \"n_layers\": 32}", "params.json");
  assert_text_fails("name: ci\non: push\n", "no model is described here");
  assert_text_fails("<html>Not found</html>", "expected a config.json");
  assert_text_fails("[1, 2]", "expected a JSON object");
  assert_load_fails(scratch_file("model.safetensors", "x").text, "holds weights");
}

static void a_folder_stands_for_its_config(void **state) {
  (void)state;
  pp_label folder = scratch_path("my-model");
  assert_int_equal(mkdir(folder.text, 0700), 0);
  assert_load_fails(folder.text, "has no config.json");
  scratch_file("my-model/adapter_config.json", "{\"peft_type\": \"LORA\"}");
  assert_load_fails(folder.text, "an adapter");
  pp_label file = scratch_file("my-model/config.json", LLAMA);
  pp_model by_folder = load(pp_label_printf("%s/", folder.text).text), by_file = load(file.text);
  assert_string_equal(by_folder.name.text, "my-model");
  assert_string_equal(by_file.name.text, "my-model");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(wrong_values_are_named),
      cmocka_unit_test(core_sizes_never_take_a_default),
      cmocka_unit_test(misspelt_keys_are_named),
      cmocka_unit_test(another_familys_name_for_a_size_is_not_dropped),
      cmocka_unit_test(a_tower_that_cannot_be_read_leaves_the_text_model),
      cmocka_unit_test(too_many_kinds_of_layer_are_refused),
      cmocka_unit_test(what_is_not_modelled_is_declined_by_name),
      cmocka_unit_test(unused_fields_may_hold_anything),
      cmocka_unit_test(a_pasted_config_is_read),
      cmocka_unit_test(every_truncation_is_refused),
      cmocka_unit_test(other_files_are_told_apart),
      cmocka_unit_test(a_folder_stands_for_its_config),
  };
  return RUN_TESTS(tests);
}
