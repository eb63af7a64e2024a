#include "diagnose/text/allocation_values.h"

#include "train/program.h"
#include "train/state.h"
#include <math.h>

enum { MOST_TENSOR_SHARDS = 16 };

typedef struct {
  int score; /* 0 for no match. Above LOOSE, every axis is accounted for. */
  pp_cause role;
  pp_label value;
} match;

enum { LOOSE = 2, EXACT = 4 };

/* A region of the graph, on one device. */
typedef struct {
  pp_local local;
  const pp_layout *layout; /* NULL if only the model is known. */
  const pp_allocation *allocation;
  match *best;
  bool *is_ambiguous;
} matcher;

/* Whether some of the array's axes in a row multiply to `size`, as heads and their width do. */
static bool has_axis(const pp_array *array, double size, bool must_be_last) {
  for (int last = array->rank - 1; last >= (must_be_last ? array->rank - 1 : 0); last--) {
    double product = 1;
    for (int first = last; first >= 0 && last - first < 2; first--) {
      if ((product *= (double)array->dims[first]) == size)
        return true;
    }
  }
  return false;
}

/* Of two that fit equally, the one that agrees with the operation's name wins. */
static void offer(const matcher *m, int score, pp_cause role, const char *what,
                  const pp_node *node) {
  score += role == m->allocation->role;
  if (score == m->best->score && role != m->best->role)
    *m->is_ambiguous = true;
  if (score <= m->best->score)
    return;
  *m->is_ambiguous = false;
  *m->best = (match){score, role, pp_label_printf("%s%s", node->label, what)};
}

static void try_weight(const matcher *m, const pp_node *node) {
  const pp_array *array = &m->allocation->array;
  pp_local_weight own = pp_weight_on_device(&m->local, node);
  double whole = own.inputs * own.outputs * own.copies, elements = pp_array_elements(array);
  double layers = pp_region_copies(m->local.region);
  double shards = m->layout ? pp_shards_of(&node->weight, m->layout) : 1;
  bool has_inputs = has_axis(array, own.inputs, false),
       has_outputs = has_axis(array, own.outputs, false);
  bool is_gathered = m->layout ? shards > 1 : m->allocation->is_gathered;
  if (has_inputs && has_outputs && (elements == whole || elements == whole * layers)) {
    pp_cause held = m->allocation->role == PP_CAUSE_OPTIMIZER_STATE
                        ? PP_CAUSE_OPTIMIZER_STATE
                        : PP_CAUSE_REPLICATED_PARAMETERS;
    offer(m, EXACT, is_gathered ? PP_CAUSE_GATHERED_WEIGHTS : held,
          elements > whole ? ": whole weights, of all layers" : ": whole weights", node);
  } else if (shards > 1 && (has_inputs || has_outputs) && elements * shards == whole * layers) {
    offer(m, EXACT, PP_CAUSE_OPTIMIZER_STATE, ": a shard of its weights or their state", node);
  }
}

static void try_scores(const matcher *m, const pp_node *node) {
  pp_attention_work work = pp_attention_on_device(&m->local, node);
  const pp_array *array = &m->allocation->array;
  if (pp_array_elements(array) == work.head_count * work.queries * work.keys &&
      has_axis(array, work.keys, true))
    offer(m, EXACT, PP_CAUSE_ATTENTION_SCORES, ": its scores", node);
}

static void try_activation(const matcher *m, const pp_node *node) {
  const pp_array *array = &m->allocation->array;
  double features = pp_local_features(&m->local, node);
  pp_cause role =
      node->features.meaning == PP_AXIS_VOCABULARY ? PP_CAUSE_LOGITS : PP_CAUSE_ACTIVATIONS;
  if (!has_axis(array, features, !m->layout))
    return;
  if (!m->layout) {
    if (role == PP_CAUSE_LOGITS || node->features.meaning == PP_AXIS_MLP)
      offer(m, LOOSE, role, "", node);
    return;
  }
  const int *mesh = m->layout->mesh;
  double rows = pp_local_rows(&m->local, node->rows), tokens = m->local.sizing->seq / mesh[PP_CP];
  bool has_rows = pp_rows_are_routed(node->rows);
  for (int dim = 0; dim < array->rank; dim++) {
    double size = (double)array->dims[dim];
    has_rows |= size == tokens || size * mesh[PP_TP] == tokens || fmod(size, rows) == 0;
  }
  double copies = has_rows ? pp_array_elements(array) / features / rows : 0;
  double sharers = (double)mesh[PP_DP] * mesh[PP_FSDP] * mesh[PP_EP];
  if (copies == 1)
    offer(m, EXACT, role, "", node);
  else if (copies == m->local.region->repeats && !m->allocation->is_gathered)
    offer(m, EXACT, role, ", kept for all layers", node);
  else if (copies == sharers || (copies == mesh[PP_FSDP] && m->allocation->is_gathered))
    offer(m, EXACT, PP_CAUSE_RESHARDING, ", of the whole batch", node);
  else if (role == PP_CAUSE_LOGITS && has_axis(array, features, true))
    offer(m, LOOSE, role, "", node);
}

static void try_graph(matcher m, const pp_graph *graph, const pp_sizing *sizing) {
  for (int region = 0; region < graph->region_count; region++) {
    m.local = pp_local_region(graph, sizing, region);
    for (const pp_node *node = m.local.nodes; node < m.local.nodes + m.local.region->count;
         node++) {
      if (node->op == PP_OP_WEIGHT)
        try_weight(&m, node);
      else
        try_activation(&m, node);
      if (node->op == PP_OP_ATTENTION && m.layout)
        try_scores(&m, node);
    }
  }
}

/* A width alone does not outweigh a name that says weights, state or a cache. */
static void settle(pp_allocation *allocation, const match *best, bool is_ambiguous) {
  bool is_open = allocation->role == PP_CAUSE_ACTIVATIONS || allocation->role == PP_CAUSE_LOGITS;
  if (best->score == 0 || is_ambiguous || (best->score < EXACT && !is_open))
    return;
  allocation->role = best->role;
  allocation->value = best->value;
  allocation->is_guess = false;
}

void pp_match_allocations(const pp_job *job, const pp_layout *layout, pp_memory_report *report) {
  pp_program program;
  pp_build_program(job, pp_program_kind(layout->mesh), &program);
  pp_sizing sizing = pp_sizing_of(job, layout);
  for (size_t i = 0; i < report->allocation_count; i++) {
    match best = {0};
    bool is_ambiguous = false;
    matcher m = {.layout = layout,
                 .allocation = &report->allocations[i],
                 .best = &best,
                 .is_ambiguous = &is_ambiguous};
    if (m.allocation->has_shape)
      try_graph(m, &program.graph, &sizing);
    settle(&report->allocations[i], &best, is_ambiguous);
  }
}

void pp_match_allocation_widths(const pp_model *model, pp_memory_report *report) {
  for (size_t i = 0; i < report->allocation_count; i++) {
    match best = {0};
    bool is_ambiguous = false;
    matcher m = {
        .allocation = &report->allocations[i], .best = &best, .is_ambiguous = &is_ambiguous};
    pp_sizing sizing = {.examples = 1, .seq = 1, .tp = 1, .cp = 1, .ep = 1};
    bool is_open = m.allocation->has_shape && !m.allocation->value.text[0];
    for (; is_open && best.score == 0 && sizing.tp <= MOST_TENSOR_SHARDS; sizing.tp *= 2) {
      try_graph(m, &model->graph, &sizing);
      /* Small shares of a width are common sizes. */
      if (sizing.tp > 1 && best.score < EXACT && best.role != m.allocation->role)
        best = (match){0};
    }
    settle(&report->allocations[i], &best, is_ambiguous);
  }
}
