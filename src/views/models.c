#include "views/models.h"

#include "base/buffer.h"
#include "base/format.h"
#include "graph/sizes.h"
#include "model/maxtext.h"
#include "model/registry.h"
#include <math.h>

static const char *const KIND_NAMES[] = {
    [PP_MODEL_DECODER] = "decoder",
    [PP_MODEL_ENCODER] = "encoder",
    [PP_MODEL_ENCODER_DECODER] = "encoder-decoder",
    [PP_MODEL_IMAGE_TRANSFORMER] = "image-transformer",
    [PP_MODEL_CONVOLUTIONAL] = "convolutional",
    [PP_MODEL_DIFFUSION] = "diffusion",
};

static bool is_layer(const pp_region *region) {
  return region->role == PP_REGION_LAYER || region->role == PP_REGION_AHEAD;
}

static int count_layers(const pp_model *model) {
  int layers = 0;
  for (const pp_region *region = model->graph.regions; region < pp_graph_end(&model->graph);
       region++)
    layers += region->role == PP_REGION_LAYER ? region->repeats : 0;
  return layers;
}

static double width_of(const pp_graph *graph, const pp_region *region, pp_tensor name) {
  const pp_node *node = pp_region_find_name(graph, region, name);
  return node ? node->features.size : 0;
}

static int count_ops(const pp_graph *graph, const pp_region *region, pp_op op) {
  int count = 0;
  for (int i = 0; i < region->count; i++)
    count += pp_region_nodes(graph, region)[i].op == op;
  return count;
}

/* An indexer is attention without values. */
static bool attends(const pp_node *node) {
  return node->op == PP_OP_ATTENTION && node->attention.value_width > 0;
}

/* The first; zeroed for a layer without any. */
static pp_attention attention_of(const pp_graph *graph, const pp_region *region) {
  const pp_node *nodes = pp_region_nodes(graph, region);
  for (const pp_node *node = nodes; node < nodes + region->count; node++) {
    if (attends(node))
      return node->attention;
  }
  return (pp_attention){0};
}

static pp_recurrence recurrence_of(const pp_graph *graph, const pp_region *region) {
  const pp_node *node = pp_region_find_op(graph, region, PP_OP_SCAN);
  return node ? node->recurrence : (pp_recurrence){0};
}

static int selected_keys_of(const pp_graph *graph, const pp_region *region) {
  const pp_node *nodes = pp_region_nodes(graph, region);
  for (const pp_node *node = nodes; node < nodes + region->count; node++) {
    if (attends(node) && node->attention.selected_keys)
      return node->attention.selected_keys;
  }
  return 0;
}

/* What a server holds in bf16 for one sequence, without any copies among devices. */
static double cache_bytes(const pp_model *model, double tokens) {
  const pp_graph *graph = &model->graph;
  pp_sizing whole = {.tp = 1, .cp = 1, .ep = 1, .cache_bytes = PP_ACTIVATION_BYTES};
  double bytes = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    pp_local local = {&whole, region, pp_region_nodes(graph, region)};
    for (int i = 0; region->role == PP_REGION_LAYER && i < region->count; i++) {
      const pp_node *node = &local.nodes[i];
      if (node->op == PP_OP_SCAN || (node->op == PP_OP_ATTENTION && !node->attention.borrows_cache))
        bytes += region->repeats * pp_cache_of(&local, node, tokens).bytes;
    }
  }
  return bytes;
}

/* Once every window is full, a cache is a fixed part and a part that grows with each token. */
static void show_cache(const pp_model *model, json_object *object, pp_result *result) {
  double held = cache_bytes(model, PP_MAX_TOKENS);
  double per_token = (cache_bytes(model, 2.0 * PP_MAX_TOKENS) - held) / PP_MAX_TOKENS;
  double fixed = round(held - per_token * PP_MAX_TOKENS);
  pp_put_number(object, "cache_bytes_per_token", per_token);
  pp_put_number(object, "fixed_cache_bytes", fixed);
  pp_label growing = pp_label_printf("%s a token", pp_format_bytes(per_token).text);
  pp_label standing = pp_label_printf("%s a sequence", pp_format_bytes(fixed).text);
  pp_page_fact(result, "cache", "%s%s%s", per_token > 0 ? growing.text : "",
               per_token > 0 && fixed > 0 ? ", and " : "", fixed > 0 ? standing.text : "");
}

static void show_quantization(const pp_quantization *stored, json_object *object,
                              pp_result *result) {
  static const char *const groups[PP_MATRICES_KEPT_WHOLE] = {
      "attention", "recurrence", "mlp", "shared_experts", "routed_experts", "head"};
  json_object *formats = pp_put_object(object, "quantization");
  pp_put_string(formats, "method", stored->method.text);
  unsigned kinds = 0;
  pp_buffer names = {0};
  for (int group = 0; group < PP_MATRICES_KEPT_WHOLE; group++) {
    pp_stored_format format = stored->formats[group];
    pp_label name = pp_stored_format_name(format);
    pp_put_string(formats, groups[group], stored->is_unread ? NULL : name.text);
    unsigned kind = 1U << (2 * format.bits + format.is_float);
    if (format.bits > 0 && !(kinds & kind))
      pp_buffer_join(&names, " and ", "%s", name.text);
    kinds |= kind;
  }
  pp_page_fact(result, "stored in", "%s (%s)",
               stored->is_unread ? "a format that is not read" : pp_buffer_text(&names),
               stored->method.text);
  pp_buffer_free(&names);
}

static void put_if_set(json_object *object, const char *key, double value) {
  if (value > 0)
    pp_put_number(object, key, value);
  else
    pp_put(object, key, NULL);
}

static void put_text_if_set(json_object *object, const char *key, const char *text) {
  pp_put_string(object, key, *text ? text : NULL);
}

/* Empty for a model that no plan gets options for. */
static const char *maxtext_options_of(const pp_model *model) {
  return model->maxtext.is_m3 ? "" : model->maxtext_options;
}

static void put_summary(const pp_model *model, json_object *object) {
  pp_put_string(object, "name", model->name.text);
  pp_put_string(object, "family", model->family.text);
  pp_put_string(object, "kind", KIND_NAMES[model->kind]);
  pp_put_number(object, "parameters", pp_model_parameters(model));
  pp_put_number(object, "active_parameters", pp_model_active_parameters(model));
  pp_put_number(object, "layers", count_layers(model));
  pp_put_number(object, "width", model->width);
  pp_put_number(object, "head_outputs", model->head_outputs);
  pp_put_bool(object, "tied", model->head_is_tied);
  put_if_set(object, "context_tokens", model->longest_tokens);
  put_if_set(object, "tower_parameters", pp_model_tower_parameters(model));
  put_if_set(object, "image_tokens", model->tokens_of_an_image);
  put_text_if_set(object, "maxtext", maxtext_options_of(model));
}

static void put_layer(const pp_graph *graph, const pp_region *region, json_object *object) {
  pp_attention attention = attention_of(graph, region);
  pp_put_number(object, "layers", region->repeats);
  pp_put_number(object, "layer_parameters", pp_region_parameters(graph, region, region->experts));
  pp_put_bool(object, "predicts_ahead", region->role == PP_REGION_AHEAD);
  put_if_set(object, "query_heads", attention.query_heads);
  put_if_set(object, "key_value_heads", attention.key_value_heads);
  put_if_set(object, "query_key_width", attention.query_key_width);
  put_if_set(object, "value_width", attention.value_width);
  put_if_set(object, "window_tokens", attention.window_tokens);
  put_if_set(object, "chunk_tokens", attention.chunk_tokens);
  put_if_set(object, "selected_keys", selected_keys_of(graph, region));
  pp_recurrence recurrence = recurrence_of(graph, region);
  put_if_set(object, "state_heads", recurrence.heads);
  put_if_set(object, "state_key_width", recurrence.key_width);
  put_if_set(object, "state_value_width", recurrence.value_width);
  put_if_set(object, "mlp_width", width_of(graph, region, PP_TENSOR_MLP_GATE));
  put_if_set(object, "experts", region->experts);
  put_if_set(object, "experts_per_token", region->experts_per_token);
  put_if_set(object, "expert_width", width_of(graph, region, PP_TENSOR_EXPERT_GATE));
}

static pp_label attention_span(const pp_node *nodes, const pp_node *node) {
  const pp_attention *attention = &node->attention;
  pp_rows keys = nodes[node->operands[1]].rows;
  pp_label span = pp_label_printf("%s", attention->causal ? "causal" : "full");
  if (attention->window_tokens)
    span = pp_label_printf("window %d", attention->window_tokens);
  else if (attention->chunk_tokens)
    span = pp_label_printf("chunks of %d", attention->chunk_tokens);
  else if (attention->selected_keys)
    span = pp_label_printf("top %d", attention->selected_keys);
  bool is_pooled = keys.meaning == PP_ROWS_OF_SEQUENCE && keys.count < 1;
  return pp_label_printf("%s%s%s", span.text,
                         is_pooled ? pp_label_printf(" of 1/%.0f", 1 / keys.count).text : "",
                         attention->borrows_cache ? ", shared KV" : "");
}

/* All that the layer reads of other tokens. */
static pp_label describe_mixing(const pp_graph *graph, const pp_region *region) {
  const pp_node *nodes = pp_region_nodes(graph, region);
  pp_label all = {""};
  int attentions = 0;
  for (const pp_node *node = nodes; node < nodes + region->count; node++) {
    pp_label part = {""};
    if (attends(node))
      part = attentions++ > 0 && !node->attention.causal ? (pp_label){"cross"}
                                                         : attention_span(nodes, node);
    else if (node->op == PP_OP_ATTENTION)
      part = (pp_label){"indexer"};
    else if (node->op == PP_OP_SCAN)
      part = pp_label_printf("%s", node->recurrence.is_delta_rule ? "delta rule" : "recurrent");
    else if (node->op == PP_OP_GATHER)
      part = (pp_label){"n-grams"};
    if (part.text[0])
      all = pp_label_printf("%s%s%s", all.text, all.text[0] ? " + " : "", part.text);
  }
  return all.text[0] ? all : (pp_label){"-"};
}

static void show_transformer_layer(const pp_graph *graph, const pp_region *region,
                                   pp_result *result) {
  pp_attention attention = attention_of(graph, region);
  pp_recurrence recurrence = recurrence_of(graph, region);
  double mlp_width = width_of(graph, region, PP_TENSOR_MLP_GATE);
  pp_page_cell(result, "%s", describe_mixing(graph, region).text);
  if (attention.query_heads)
    pp_page_cell(result, "%d/%d x %d", attention.query_heads, attention.key_value_heads,
                 attention.query_key_width);
  else if (recurrence.heads)
    pp_page_cell(result, "%d x %d x %d", recurrence.heads, recurrence.key_width,
                 recurrence.value_width);
  else
    pp_page_cell(result, "-");
  pp_page_cell(result, "%s", mlp_width > 0 ? pp_format_exact(mlp_width).text : "-");
  if (region->experts)
    pp_page_cell(result, "%d of %d x %.0f", region->experts_per_token, region->experts,
                 width_of(graph, region, PP_TENSOR_EXPERT_GATE));
  else
    pp_page_cell(result, "-");
}

static void show_layers(const pp_model *model, pp_result *result) {
  const pp_graph *graph = &model->graph;
  bool convolutional = model->kind == PP_MODEL_CONVOLUTIONAL;
  pp_page_table(result, convolutional
                            ? ">layers|>convolutions|>output pixels|>channels|>parameters each"
                            : ">layers|attention|>heads Q/KV|>MLP|>experts|>parameters each");
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (!is_layer(region))
      continue;
    const pp_node *last = &pp_region_nodes(graph, region)[region->count - 1];
    pp_page_cell(result, "%d%s", region->repeats, region->role == PP_REGION_AHEAD ? " ahead" : "");
    if (convolutional) {
      pp_page_cell(result, "%d", count_ops(graph, region, PP_OP_CONTRACTION));
      pp_page_cell(result, "%.0f", last->rows.count);
      pp_page_cell(result, "%.0f", last->features.size);
    } else {
      show_transformer_layer(graph, region, result);
    }
    pp_page_cell(result, "%s",
                 pp_format_number(pp_region_parameters(graph, region, region->experts)).text);
  }
}

void pp_show_model(const pp_model *model, pp_result *result) {
  json_object *object = pp_put_object(pp_put_list(result->values, "models"), NULL);
  put_summary(model, object);
  json_object *blocks = pp_put_list(object, "blocks");
  const pp_graph *graph = &model->graph;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (is_layer(region))
      put_layer(graph, region, pp_put_object(blocks, NULL));
  }

  double parameters = pp_model_parameters(model), active = pp_model_active_parameters(model);
  pp_page_add(result, PP_ITEM_HEADLINE, "%s has %s parameters%s", model->name.text,
              pp_format_number(parameters).text,
              active < parameters
                  ? pp_label_printf(", %s of them active", pp_format_number(active).text).text
                  : "");
  pp_page_fact(result, "family", "%s (%s)", model->family.text, KIND_NAMES[model->kind]);
  pp_page_fact(result, "parameters", "%s", pp_format_digits(parameters).text);
  if (active < parameters)
    pp_page_fact(result, "active", "%s", pp_format_digits(active).text);
  pp_page_fact(result, "layers", "%d", count_layers(model));
  pp_page_fact(result, "width", "%d", model->width);
  if (model->kind != PP_MODEL_DIFFUSION)
    pp_page_fact(result, model->image_tokens ? "classes" : "vocabulary", "%d%s",
                 model->head_outputs, model->head_is_tied ? ", tied" : "");
  if (model->longest_tokens)
    pp_page_fact(result, "context", "%d tokens", model->longest_tokens);
  if (model->image_tokens > 1)
    pp_page_fact(result, "an image", "%d tokens", model->image_tokens);
  if (model->tokens_of_an_image)
    pp_page_fact(result, "vision tower", "%s parameters more; an image is %d tokens",
                 pp_format_number(pp_model_tower_parameters(model)).text,
                 model->tokens_of_an_image);
  if (pp_model_layers_ahead(model) > 0)
    pp_page_fact(result, "predicts ahead",
                 "these layers are costed in training, but are not in the parameter counts; "
                 "num_nextn_predict_layers 0 drops them");
  if (model->kind == PP_MODEL_DECODER)
    show_cache(model, object, result);
  if (model->quantization.method.text[0])
    show_quantization(&model->quantization, object, result);
  show_layers(model, result);
  if (maxtext_options_of(model)[0]) {
    pp_page_add(result, PP_ITEM_HEADING, "MaxText");
    pp_page_add(result, PP_ITEM_CODE, "%s", model->maxtext_options);
  }
  if (model->note.text[0])
    pp_result_warn(result, "%s", model->note.text);
}

static void list_builtin(const pp_builtin *builtin, json_object *object, pp_result *result) {
  const pp_model *model = &builtin->model;
  put_summary(model, object);
  put_text_if_set(object, "hugging_face", builtin->hub_name.text);
  pp_put_string(object, "source", builtin->source.text);
  json_object *aliases = pp_put_list(object, "aliases");
  pp_label alias;
  for (const char *rest = builtin->aliases.text; pp_next_synonym(&rest, &alias);)
    pp_put_string(aliases, NULL, alias.text);

  pp_page_cell(result, "%s", model->name.text);
  pp_page_cell(result, "%s", pp_format_number(pp_model_parameters(model)).text);
  pp_page_cell(result, "%s", pp_format_number(pp_model_active_parameters(model)).text);
  pp_page_cell(result, "%d", count_layers(model));
  pp_page_cell(result, "%d", model->width);
  pp_page_cell(result, "%s",
               builtin->maxtext_name.text[0] && maxtext_options_of(model)[0]
                   ? builtin->maxtext_name.text
                   : "-");
}

pp_status pp_show_builtin_models(pp_result *result, pp_error *err) {
  json_object *models = pp_put_list(result->values, "models");
  pp_page_add(result, PP_ITEM_HEADLINE, "The models that are built in");
  pp_page_table(result, "model|>parameters|>active|>layers|>width|MaxText's name");
  for (const pp_embedded_file *file = NULL; (file = pp_builtin_next(file));) {
    pp_builtin builtin;
    PP_TRY(pp_builtin_read(file, &builtin, err));
    PP_TRY(pp_maxtext_set_options(&builtin.shape, builtin.model.name.text, &builtin.model, err));
    list_builtin(&builtin, pp_put_object(models, NULL), result);
  }
  json_object *types = pp_put_list(result->values, "model_types");
  pp_buffer names = {0};
  pp_label type;
  const pp_family *family;
  for (size_t i = 0; (family = pp_family_at(i)); i++) {
    for (const char *rest = family->types; pp_next_synonym(&rest, &type);) {
      pp_put_string(types, NULL, type.text);
      pp_buffer_join(&names, ", ", "%s", type.text);
    }
  }
  pp_page_add(result, PP_ITEM_TEXT,
              "Any other model can be given as a MaxText yml, or as a Hugging Face name or "
              "config.json of one of these types: %s.",
              pp_buffer_text(&names));
  pp_buffer_free(&names);
  return PP_OK;
}
