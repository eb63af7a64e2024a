#include "model/model.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static double table_parameters(const pp_graph *graph, const pp_region *region) {
  const pp_node *nodes = pp_region_nodes(graph, region);
  double parameters = 0;
  for (const pp_node *node = nodes; node < nodes + region->count; node++)
    parameters += node->op == PP_OP_WEIGHT && node->weight.is_table ? pp_weight_elements(node) : 0;
  return parameters;
}

static double model_parameters(const pp_model *model, bool active_only) {
  const pp_graph *graph = &model->graph;
  double parameters = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    int experts = active_only ? region->experts_per_token : region->experts;
    if (region->role != PP_REGION_AHEAD && region->role != PP_REGION_TOWER)
      parameters += pp_region_copies(region) * pp_region_parameters(graph, region, experts);
    if (active_only && region->role == PP_REGION_LAYER)
      parameters -= region->repeats * table_parameters(graph, region);
  }
  return parameters;
}

double pp_model_parameters(const pp_model *model) {
  return model_parameters(model, false);
}

double pp_model_active_parameters(const pp_model *model) {
  return model_parameters(model, true);
}

double pp_model_tower_parameters(const pp_model *model) {
  const pp_graph *graph = &model->graph;
  double parameters = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (region->role == PP_REGION_TOWER)
      parameters += region->repeats * pp_region_parameters(graph, region, 0);
  }
  return parameters;
}

void pp_model_add_note(pp_model *model, const char *format, ...) {
  char *text = model->note.text;
  size_t length = strlen(text);
  if (length > 0 && length + 1 < sizeof model->note.text)
    text[length++] = ' ';
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + length, sizeof model->note.text - length, format, arguments);
  va_end(arguments);
  pp_text_make_printable(text);
}

int pp_model_text_nodes(const pp_model *model) {
  const pp_graph *graph = &model->graph;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (region->role == PP_REGION_TOWER)
      return region->first;
  }
  return graph->node_count;
}

int pp_model_routed_experts(const pp_model *model) {
  const pp_graph *graph = &model->graph;
  int experts = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++)
    experts = region->experts > experts ? region->experts : experts;
  return experts;
}

bool pp_model_has_tensor(const pp_model *model, pp_tensor tensor) {
  const pp_graph *graph = &model->graph;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (region->role == PP_REGION_LAYER && pp_region_find_name(graph, region, tensor))
      return true;
  }
  return false;
}

bool pp_model_has_op(const pp_model *model, pp_op op) {
  for (int i = pp_model_text_nodes(model) - 1; i >= 0; i--) {
    if (model->graph.nodes[i].op == op)
      return true;
  }
  return false;
}

bool pp_model_has_region(const pp_model *model, pp_region_role role) {
  for (int i = 0; i < model->graph.region_count; i++) {
    if (model->graph.regions[i].role == role)
      return true;
  }
  return false;
}

bool pp_region_is_staged(const pp_graph *graph, const pp_region *region) {
  int with_experts = 0;
  for (const pp_region *other = graph->regions; other < pp_graph_end(graph); other++)
    with_experts += other->experts > 0 ? other->repeats : 0;
  return region->role == PP_REGION_LAYER &&
         (region->experts > 0 || 4 * region->repeats > with_experts);
}

int pp_model_stacked_layers(const pp_model *model) {
  const pp_graph *graph = &model->graph;
  int layers = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++)
    layers += pp_region_is_staged(graph, region) ? region->repeats : 0;
  return layers;
}

bool pp_model_same_shape(const pp_model *a, const pp_model *b) {
  return a->kind == b->kind && pp_graphs_match(&a->graph, &b->graph);
}

int pp_model_layers_ahead(const pp_model *model) {
  int layers = 0;
  for (const pp_region *region = model->graph.regions; region < pp_graph_end(&model->graph);
       region++)
    layers += region->role == PP_REGION_AHEAD ? region->repeats : 0;
  return layers;
}
