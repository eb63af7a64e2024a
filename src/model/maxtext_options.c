/* The options that make MaxText build a model: its name there if it has one, else its shape. */
#include "model/maxtext.h"

#include "base/buffer.h"
#include "base/settings.h"
#include "model/maxtext_numerics.h"
#include "model/maxtext_shape.h"
#include <stdio.h>

/* Whether the settings describe the built-in, with its own vocabulary or with MaxText's, and
 * whatever the layers that predict ahead. */
static bool is_same_model(const pp_builtin *builtin, const pp_transformer *shape,
                          const json_object *settings) {
  if (shape->vocabulary != builtin->shape.vocabulary &&
      shape->vocabulary != builtin->maxtext_vocabulary)
    return false;
  json_object *alike = json_object_new_object();
  pp_put_number(alike, "vocab_size", builtin->shape.vocabulary);
  pp_put_number(alike, "mtp_num_layers", builtin->shape.layers_ahead);
  pp_put_absent(alike, settings);
  bool is_same = pp_maxtext_builds(alike, &builtin->model);
  json_object_put(alike);
  return is_same;
}

static pp_label variant_named(const pp_builtin *builtin, const char *name) {
  pp_label variant;
  for (const char *rest = builtin->maxtext_variants.text; pp_next_synonym(&rest, &variant);) {
    if (pp_names_match(variant.text, name))
      return variant;
  }
  return builtin->maxtext_name;
}

typedef struct {
  pp_label name;
  pp_maxtext_numerics numerics;
  int layers_ahead;
} named_model;

/* Releases of one shape, such as Llama 3 and 3.1, differ in their positions' encoding, so the
 * name and then the context choose among them. Leaves the name empty if MaxText has none. */
static pp_status find_name(const pp_transformer *shape, const json_object *settings,
                           const char *name, named_model *out_named, pp_error *err) {
  /* Only files that hold both numbers are worth parsing. */
  pp_label width = pp_label_printf(": %d,", shape->width),
           layers = pp_label_printf(": %d,", shape->layers);
  int best = -1;
  for (const pp_embedded_file *file = NULL; (file = pp_builtin_next(file));) {
    if (!strstr(file->text, width.text) || !strstr(file->text, layers.text))
      continue;
    pp_builtin builtin;
    PP_TRY(pp_builtin_read(file, &builtin, err));
    int likeness = 2 * pp_builtin_has_name(&builtin, name) +
                   (shape->longest_tokens == builtin.shape.longest_tokens);
    if (builtin.maxtext_name.text[0] && likeness > best &&
        is_same_model(&builtin, shape, settings)) {
      *out_named = (named_model){.name = variant_named(&builtin, name),
                                 .numerics = builtin.model.maxtext_numerics,
                                 .layers_ahead = builtin.shape.layers_ahead};
      best = likeness;
    }
  }
  return PP_OK;
}

static bool selects_keys(const pp_graph *graph) {
  for (const pp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    if (node->op == PP_OP_ATTENTION && node->attention.selected_keys > 0)
      return true;
  }
  return false;
}

static void join_setting(pp_buffer *options, const char *key, json_object *value) {
  pp_buffer_join(options, " ", "%s=", key);
  if (!json_object_is_type(value, json_type_array)) {
    pp_buffer_printf(options, "%s", json_object_get_string(value));
    return;
  }
  pp_buffer_printf(options, "'[");
  for (size_t i = 0; i < json_object_array_length(value); i++)
    pp_buffer_printf(options, "%s%s", i ? "," : "",
                     json_object_get_string(json_object_array_get_idx(value, i)));
  pp_buffer_printf(options, "]'");
}

static void join_shape(pp_buffer *options, const char *carrier, const json_object *settings) {
  if (carrier)
    pp_buffer_printf(options, "model_name=%s override_model_config=true", carrier);
  json_object_iter entry;
  json_object_object_foreachC(settings, entry) {
    join_setting(options, entry.key, entry.val);
  }
}

static pp_status write_options(const pp_transformer *shape, const pp_maxtext_block *block,
                               const json_object *settings, const char *given_name, pp_model *model,
                               pp_error *err) {
  named_model named = {0};
  PP_TRY(find_name(shape, settings, given_name, &named, err));
  pp_label name = named.name;
  const char *carrier = shape->maxtext_carrier ? shape->maxtext_carrier : block->carrier;
  pp_buffer options = {0};
  model->maxtext.fuses_qkv = name.text[0] && (shape->traits & PP_LEARNED_POSITIONS);
  model->maxtext.has_recurrence = pp_model_has_op(model, PP_OP_SCAN);
  model->maxtext.selects_keys = selects_keys(&model->graph);
  const char *stated_name = name.text[0] ? name.text : carrier;
  const char *dpo_models = block->manners.dpo_models;
  model->maxtext.has_dpo = stated_name && dpo_models && pp_name_is_among(stated_name, dpo_models);
  model->maxtext.sets_job_options =
      (name.text[0] && (shape->traits & PP_LEARNED_POSITIONS)) || model->maxtext.has_indexer;
  if (name.text[0])
    pp_buffer_printf(&options, "model_name=%s", name.text);
  else
    join_shape(&options, carrier, settings);
  bool rotates_otherwise = pp_rotations_differ(&model->maxtext_numerics, &named.numerics);
  bool predicts_otherwise = name.text[0] && shape->layers_ahead != named.layers_ahead;
  if (rotates_otherwise || (predicts_otherwise && named.layers_ahead > 0))
    pp_buffer_join(&options, " ", "override_model_config=true");
  if (rotates_otherwise || !name.text[0])
    pp_join_numerics(&model->maxtext_numerics, name.text[0] || carrier, &options);
  if (predicts_otherwise)
    pp_buffer_join(&options, " ", "mtp_num_layers=%d", shape->layers_ahead);
  bool failed = options.failed;
  if (!failed && options.length < sizeof model->maxtext_options)
    snprintf(model->maxtext_options, sizeof model->maxtext_options, "%s", pp_buffer_text(&options));
  pp_buffer_free(&options);
  return failed ? pp_out_of_memory(err) : PP_OK;
}

pp_status pp_maxtext_set_options(const pp_transformer *shape, const char *given_name,
                                 pp_model *model, pp_error *err) {
  model->maxtext_options[0] = '\0';
  model->maxtext = (pp_maxtext_facts){0};
  const pp_maxtext_block *block = NULL;
  json_object *settings = pp_maxtext_describe(shape, model, &block);
  if (!settings)
    return PP_OK;
  model->maxtext = pp_maxtext_facts_of(shape, block, settings);
  pp_status status = write_options(shape, block, settings, given_name, model, err);
  json_object_put(settings);
  return status;
}
