/* A MaxText yml as a whole: the files and the named model that it builds on, and its notes. */
#include "model/maxtext.h"

#include "base/buffer.h"
#include "base/file.h"
#include "model/maxtext_numerics.h"
#include "model/maxtext_shape.h"
#include "model/multimodal.h"
#include "model/yaml_json.h"
#include <stdlib.h>
#include <unistd.h>

enum { MAX_BASE_CONFIGS = 8 };

static const char CORE_KEYS[] = "decoder_block|base_emb_dim|base_num_decoder_layers|base_num_query_"
                                "heads|base_num_kv_heads|base_mlp_dim|vocab_size";

bool pp_maxtext_recognizes(const json_object *settings) {
  pp_label key;
  for (const char *rest = "decoder_block|base_emb_dim|base_num_decoder_layers|base_num_query_heads|"
                          "base_mlp_dim|global_parameter_scale|model_name|base_config";
       pp_next_synonym(&rest, &key);) {
    if (pp_json_get(settings, key.text))
      return true;
  }
  return false;
}

static void merge(json_object *settings, const json_object *over) {
  json_object_iter entry;
  json_object_object_foreachC(over, entry) {
    pp_put(settings, entry.key, json_object_get(entry.val));
  }
}

static pp_status merge_with_bases(json_object *merged, const json_object *settings,
                                  const char *path, int depth, pp_error *err);

static pp_status merge_file(json_object *merged, const char *path, int depth, pp_error *err) {
  char *text = NULL;
  json_object *settings = NULL;
  PP_TRY(pp_file_read_text(path, PP_MAX_CONFIG_BYTES, &text, err));
  pp_status status = pp_yaml_parse(text, path, &settings, err);
  free(text);
  if (status == PP_OK)
    status = merge_with_bases(merged, settings, path, depth, err);
  json_object_put(settings);
  return status;
}

/* MaxText looks for a base_config beside the file, then among its own. Those are not here, but
 * base.yml is known, and the others leave the shape to the model_name. */
static pp_status merge_with_bases(json_object *merged, const json_object *settings,
                                  const char *path, int depth, pp_error *err) {
  const char *base = NULL;
  PP_TRY(pp_json_read_string(settings, "base_config", &base, err));
  if (base && depth == MAX_BASE_CONFIGS)
    return pp_invalid(err, "\"base_config\" leads through more than %d files; is there a cycle?",
                      MAX_BASE_CONFIGS);
  if (base) {
    const char *slash = base[0] == '/' ? NULL : strrchr(path, '/'), *name = strrchr(base, '/');
    pp_buffer beside = {0};
    pp_buffer_printf(&beside, "%.*s%s", slash ? (int)(slash + 1 - path) : 2,
                     slash            ? path
                     : base[0] == '/' ? ""
                                      : "./",
                     base);
    bool known =
        strcmp(name ? name + 1 : base, "base.yml") == 0 || pp_json_get(settings, "model_name");
    pp_status status = PP_OK;
    if (!known || access(pp_buffer_text(&beside), F_OK) == 0)
      status = merge_file(merged, pp_buffer_text(&beside), depth + 1, err);
    pp_buffer_free(&beside);
    PP_TRY(status);
  }
  merge(merged, settings);
  return PP_OK;
}

/* The named model's settings win over the file's, unless override_model_config is set. */
static pp_status merge_named_model(json_object *merged, const json_object *own, pp_model *model,
                                   pp_error *err) {
  pp_config config = {.values = merged, .err = err};
  const char *name = pp_config_text(&config, "model_name", "default");
  bool overrides = pp_config_flag(&config, "override_model_config", false);
  if (config.status != PP_OK || strcmp(name, "default") == 0)
    return config.status;
  pp_builtin builtin;
  PP_TRY_IN(pp_builtin_find(name, &builtin, err), err, "\"model_name\"");
  const pp_maxtext_block *block;
  json_object *named = pp_maxtext_describe(&builtin.shape, &builtin.model, &block);
  if (!named)
    return pp_invalid(err, "\"model_name\" is \"%s\", which MaxText cannot build", name);
  if (builtin.maxtext_name.text[0])
    pp_put_number(named, "vocab_size", builtin.maxtext_vocabulary);
  if (builtin.shape.layers_ahead == 0) /* Its file is silent, so the job's setting stands. */
    json_object_object_del(named, "mtp_num_layers");
  merge(merged, named);
  json_object_put(named);
  model->maxtext_numerics = builtin.model.maxtext_numerics;
  if (overrides)
    merge(merged, own);
  else
    model->name = pp_label_printf("%s", name);
  return PP_OK;
}

static bool is_job_setting(const char *key) {
  static const char *const PREFIXES[] = {"per_device_batch_size",
                                         "max_target_length",
                                         "ici_",
                                         "dcn_",
                                         "remat_policy",
                                         "quantization",
                                         "gradient_accumulation_steps",
                                         "opt_type",
                                         "weight_dtype",
                                         "capacity_factor",
                                         "num_vocab_tiling"};
  for (size_t i = 0; i < PP_COUNT(PREFIXES); i++) {
    if (pp_starts_with(key, PREFIXES[i]) && !strstr(key, "_for_vit"))
      return true;
  }
  return false;
}

static void add_notes(const json_object *own, const json_object *merged, pp_model *model) {
  enum { MOST_NAMED = 3 };
  pp_buffer absent = {0}, unread = {0};
  pp_label key;
  for (const char *rest = CORE_KEYS; pp_next_synonym(&rest, &key);) {
    bool needs_no_block =
        strcmp(key.text, "decoder_block") == 0 && pp_is_turned_on(merged, "use_m3_model");
    if (!pp_json_get(merged, key.text) && !needs_no_block)
      pp_buffer_join(&absent, ", ", "%s", key.text);
  }
  int job_settings = 0;
  json_object_iter entry;
  json_object_object_foreachC(own, entry) {
    if (is_job_setting(entry.key) && ++job_settings <= MOST_NAMED)
      pp_buffer_join(&unread, ", ", "%.40s", entry.key);
  }
  if (absent.length)
    pp_model_add_note(model, "MaxText's defaults stand for %s.", pp_buffer_text(&absent));
  if (job_settings)
    pp_model_add_note(model, "Only the shape is read; give the job's settings (%s%s) as flags.",
                      pp_buffer_text(&unread), job_settings > MOST_NAMED ? " and others" : "");
  pp_buffer_free(&absent);
  pp_buffer_free(&unread);
}

/* Where a size is inherited, a slip in its key would leave the inherited one standing. */
static pp_status check_spelling(const json_object *own, const json_object *merged, pp_error *err) {
  bool is_scaled = json_object_get_int(pp_json_get(merged, "global_parameter_scale")) > 1;
  pp_label key;
  for (const char *rest = CORE_KEYS; pp_next_synonym(&rest, &key);) {
    json_object *taken = pp_json_get(merged, key.text);
    if (pp_json_get(own, key.text) || !pp_json_is_number(taken))
      continue;
    json_object_iter entry;
    json_object_object_foreachC(own, entry) {
      bool lacks_base =
          !is_scaled && strcmp(pp_label_printf("base_%s", entry.key).text, key.text) == 0;
      if ((lacks_base || pp_is_typo_of(entry.key, key.text)) && pp_json_is_number(entry.val) &&
          json_object_get_double(entry.val) != json_object_get_double(taken))
        return pp_invalid(err, "\"%.80s\" is not read; if it means \"%s\", rename it", entry.key,
                          key.text);
    }
  }
  return PP_OK;
}

static pp_status read_merged(json_object *merged, const json_object *own, const char *path,
                             pp_transformer *shape, pp_model *model, pp_error *err) {
  PP_TRY(merge_with_bases(merged, own, path, 0, err));
  PP_TRY(merge_named_model(merged, own, model, err));
  PP_TRY(check_spelling(own, merged, err));
  PP_TRY(pp_maxtext_read_shape(merged, shape, model, err));
  model->quantization = pp_maxtext_quantization(merged, &model->graph);
  if (!model->name.text[0]) /* Else the named model's settings win. */
    model->maxtext_numerics = pp_numerics_of_settings(merged, model->maxtext_numerics);
  add_notes(own, merged, model);
  pp_builtin named;
  if (!pp_json_get(merged, "vision_encoder_block") && pp_json_get(merged, "model_name") &&
      pp_builtin_find(pp_json_text(merged, "model_name"), &named, NULL) == PP_OK)
    pp_copy_tower(&named.model, model);
  return model->tokens_of_an_image ? PP_OK : pp_read_tower(merged, true, model, err);
}

pp_status pp_maxtext_read(const json_object *settings, const char *path, pp_transformer *out_shape,
                          pp_model *out_model, pp_error *err) {
  json_object *merged = json_object_new_object();
  if (!merged)
    return pp_out_of_memory(err);
  *out_model = (pp_model){0};
  pp_status status = read_merged(merged, settings, path, out_shape, out_model, err);
  json_object_put(merged);
  return status;
}
