#include "model/left_out.h"

#include "base/text.h"
#include "model/matrix_group.h"
#include <fnmatch.h>
#include <regex.h>

enum { MOST_PATTERNS = 256 }; /* Lists have a dozen; each costs a compilation. */

/* The last matrix of each group stands for all of it, under each name that families give it. */
static const struct {
  pp_matrix_group group;
  const char *name;
} modules_in_layer[] = {
    {PP_MATRICES_OF_ATTENTION, "self_attn.o_proj"},
    {PP_MATRICES_OF_ATTENTION, "mixer.o_proj"},
    {PP_MATRICES_OF_RECURRENCE, "linear_attn.out_proj"},
    {PP_MATRICES_OF_RECURRENCE, "mixer.out_proj"},
    {PP_MATRICES_OF_RECURRENCE, "self_attn.o_proj"},
    {PP_MATRICES_OF_MLP, "mlp.down_proj"},
    {PP_MATRICES_OF_MLP, "feed_forward.down_proj"},
    {PP_MATRICES_OF_SHARED_EXPERTS, "mlp.shared_experts.down_proj"},
    {PP_MATRICES_OF_SHARED_EXPERTS, "mlp.shared_expert.down_proj"},
    {PP_MATRICES_OF_SHARED_EXPERTS, "feed_forward.shared_expert.down_proj"},
    {PP_MATRICES_OF_ROUTED_EXPERTS, "mlp.experts.0.down_proj"},
    {PP_MATRICES_OF_ROUTED_EXPERTS, "feed_forward.experts.0.down_proj"},
};

/* Python's forms that POSIX spells otherwise. glibc takes some of them as they are; macOS none. */
static const struct {
  const char *python, *posix;
} SPELLINGS[] = {{"\\d", "[0-9]"}, {"\\w", "[[:alnum:]_]"}, {"(?:", "("}, {"*?", "*"}, {"+?", "+"}};

/* Repeated groups and back references can take without bound to compile or to match, so a pattern
 * with them matches nothing. */
static bool matches_expression(const char *pattern, const char *name) {
  pp_label posix = {""};
  for (const char *c = pattern; *c; c++) {
    if (*c == '{' || (c[0] == '\\' && c[1] >= '0' && c[1] <= '9') || strspn(c, "+*") > 1 ||
        pp_starts_with(c, ")+"))
      return false;
    size_t i = 0;
    while (i < PP_COUNT(SPELLINGS) && !pp_starts_with(c, SPELLINGS[i].python))
      i++;
    if (i == PP_COUNT(SPELLINGS)) {
      posix = pp_label_printf("%s%c", posix.text, *c);
    } else {
      posix = pp_label_printf("%s%s", posix.text, SPELLINGS[i].posix);
      c += strlen(SPELLINGS[i].python) - 1;
    }
  }
  regex_t expression;
  if (regcomp(&expression, posix.text, REG_EXTENDED | REG_NOSUB) != 0)
    return false;
  bool matches = regexec(&expression, name, 0, NULL, 0) == 0;
  regfree(&expression);
  return matches;
}

static bool is_pattern(const char *entry) {
  return pp_starts_with(entry, "re:") || strchr(entry, '*');
}

static bool matches(const char *entry, const char *name) {
  if (pp_starts_with(entry, "re:"))
    return matches_expression(entry + strlen("re:"), name);
  pp_label dotted = pp_label_printf(".%s.", name);
  if (is_pattern(entry))
    return fnmatch(pp_label_printf("*.%s.*", entry).text, dotted.text, 0) == 0;
  return strstr(dotted.text, pp_label_printf(".%s.", entry).text);
}

/* What follows "layers.7." in an entry for one layer of the text model; else NULL. */
static const char *within_one_layer(const char *entry) {
  const char *layers = strstr(entry, "layers.");
  if (!layers || pp_starts_with(entry, "re:") || strstr(entry, "vis") || strstr(entry, "audio"))
    return NULL;
  const char *number = layers + strlen("layers.");
  const char *end = number + strspn(number, "0123456789");
  return end > number && *end == '.' ? end + 1 : NULL;
}

static unsigned groups_matching(const char *entry, int layer) {
  unsigned groups = matches(entry, "lm_head") ? 1U << PP_MATRICES_OF_HEAD : 0;
  for (size_t i = 0; i < PP_COUNT(modules_in_layer); i++) {
    if (matches(entry, pp_label_printf("model.layers.%d.%s", layer, modules_in_layer[i].name).text))
      groups |= 1U << modules_in_layer[i].group;
  }
  return groups;
}

/* Returns the model's layers, and counts those that have each group. */
static int count_layers(const pp_graph *graph, int out_layers[PP_MATRIX_GROUPS]) {
  int layers = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (region->role != PP_REGION_LAYER)
      continue;
    const pp_node *nodes = pp_region_nodes(graph, region);
    bool has[PP_MATRIX_GROUPS] = {false};
    for (const pp_node *node = nodes; node < nodes + region->count; node++) {
      if (node->op == PP_OP_WEIGHT)
        has[pp_matrix_group_of(region, nodes, node)] = true;
    }
    for (int group = 0; group < PP_MATRIX_GROUPS; group++)
      out_layers[group] += has[group] ? region->repeats : 0;
    layers += region->repeats;
  }
  return layers;
}

unsigned pp_groups_named(const json_object *modules, const pp_graph *graph) {
  if (!json_object_is_type(modules, json_type_array))
    return 0;
  int unnamed_layers[PP_MATRIX_GROUPS] = {0};
  int middle_layer = count_layers(graph, unnamed_layers) / 2;
  unsigned named = 0;
  int patterns = 0;
  for (size_t i = 0; i < json_object_array_length(modules); i++) {
    const char *entry = json_object_get_string(json_object_array_get_idx(modules, i));
    if (!entry)
      continue;
    const char *part = within_one_layer(entry);
    if (!part && is_pattern(entry) && ++patterns > MOST_PATTERNS)
      continue;
    pp_label module = pp_label_printf("%s", part ? part : entry);
    unsigned groups = groups_matching(module.text, middle_layer);
    for (int group = 0; group < PP_MATRIX_GROUPS; group++) {
      /* Each named layer counts twice, so that the count passes zero once most are named. */
      if ((groups & 1U << group) && (!part || (unnamed_layers[group] -= 2) < 0))
        named |= 1U << group;
    }
  }
  return named;
}
