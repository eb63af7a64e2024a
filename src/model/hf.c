#include "model/hf.h"

#include "model/hf_shape.h"
#include "model/maxtext_numerics.h"
#include "model/multimodal.h"
#include "model/registry.h"
#include "model/stack.h"
#include "model/unread_keys.h"

/* Says what a file without a model_type is, where its keys tell. */
static pp_status refuse_untyped(const json_object *root, pp_error *err) {
  const char *base = json_object_get_string(pp_json_get(root, "base_model_name_or_path"));
  if (pp_json_get(root, "peft_type") || base)
    return pp_invalid(err,
                      "this is the config of an adapter, without the model's shape; give its base "
                      "model%s%.200s and --lora RANK",
                      base ? ", " : "", base ? pp_label_printf("%s,", base).text : "");
  static const struct {
    const char *keys, *kind;
  } OTHER_FILES[] = {
      {"tokenizer_class|added_tokens_decoder|added_tokens|bos_token|eos_token|model_max_length",
       "a tokenizer's file"},
      {"image_processor_type|feature_extractor_type|processor_class", "a preprocessor's config"},
      {"weight_map", "an index of weights"},
      {"n_layers", "the params.json of a native checkpoint"},
      {"do_sample|temperature|_from_model_config|eos_token_id", "a generation config"},
  };
  pp_config config = {.values = root};
  bool has_sizes =
      pp_json_get(root, pp_config_key(&config, "hidden_size|n_embd|d_model|architectures").text);
  for (size_t i = 0; i < PP_COUNT(OTHER_FILES) && !has_sizes; i++) {
    if (pp_json_get(root, pp_config_key(&config, OTHER_FILES[i].keys).text))
      return pp_invalid(err, "this looks like %s; give the model's config.json",
                        OTHER_FILES[i].kind);
  }
  return pp_invalid(err, "\"model_type\" is missing; a Hugging Face config names its architecture "
                         "there, such as \"llama\"");
}

/* The text model of a multimodal config, or NULL. */
static json_object *nested_text_config(const json_object *root, pp_label *out_key) {
  pp_config config = {.values = root};
  *out_key = pp_config_key(&config, "text_config|llm_config|language_config");
  json_object *text = pp_json_get(root, out_key->text);
  return json_object_is_type(text, json_type_object) ? text : NULL;
}

/* `values` is `root`, or the text model within it. */
static pp_status read_family(const json_object *root, const json_object *values,
                             const pp_family *family, pp_transformer *shape, pp_model *model,
                             pp_error *err) {
  pp_config config = pp_config_open(values, err);
  pp_put_defaults(config.defaults, family->defaults);
  if (values != root) {
    pp_put_defaults(config.defaults, family->nested_defaults);
    pp_put(config.defaults, "tie_word_embeddings",
           json_object_get(pp_json_get(root, "tie_word_embeddings")));
  }
  *shape = (pp_transformer){.kind = family->kind, .traits = family->traits};
  if (!family->reads_all)
    pp_hf_read_shape(&config, family, shape);
  pp_run_builder(family->build ? family->build : pp_build_transformer,
                 (pp_reading){.config = &config, .shape = shape, .model = model});
  pp_check_unread_keys(&config, model);
  return pp_config_close(&config);
}

/* Real configs have a width and a vocabulary of their own beside the text model's, but not these.
 */
static void note_outer_sizes(const json_object *root, const json_object *nested,
                             const char *nested_key, pp_model *model) {
  const char *keys = "num_hidden_layers|num_attention_heads|num_key_value_heads|intermediate_size";
  for (pp_label key; pp_next_synonym(&keys, &key);) {
    json_object *outer = pp_json_get(root, key.text);
    if (outer && !json_object_equal(outer, pp_json_get(nested, key.text)))
      pp_model_add_note(model, "\"%s\" is read only inside \"%s\".", key.text, nested_key);
  }
}

pp_status pp_hf_read(const json_object *root, pp_transformer *out_shape, pp_model *out_model,
                     pp_error *err) {
  pp_label nested_key;
  const json_object *nested = nested_text_config(root, &nested_key);
  pp_config config = {.values = pp_json_get(nested, "model_type") ? nested : root, .err = err};
  const char *type = pp_config_text(&config, "model_type|_class_name", NULL);
  PP_TRY(config.status);
  if (!type)
    return refuse_untyped(root, err);
  const pp_family *family = NULL;
  PP_TRY(pp_family_find(type, &family, err));

  *out_model = (pp_model){.family = pp_label_printf("%s", type)};
  if (nested)
    PP_TRY_IN(read_family(root, nested, family, out_shape, out_model, err), err, "%s",
              nested_key.text);
  else
    PP_TRY(read_family(root, root, family, out_shape, out_model, err));
  if (nested)
    note_outer_sizes(root, nested, nested_key.text, out_model);
  out_model->maxtext_numerics = pp_numerics_of_config(nested ? nested : root, out_shape);
  bool is_stated_outside = pp_json_get(root, "quantization_config");
  out_model->quantization =
      pp_hf_quantization(is_stated_outside ? root : nested, &out_model->graph);
  return pp_read_tower(root, false, out_model, err);
}
