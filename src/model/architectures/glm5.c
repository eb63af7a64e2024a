/* GLM-5 to 5.2: DeepSeek V3.2's layer. In 5.2, most layers reuse an earlier one's choice of keys.
 */
#include "model/architecture.h"
#include "model/layer_lists.h"
#include "model/sparse.h"

enum { REUSES_SELECTION = PP_LAYER_OWN };

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  pp_value context = pp_attend_selected(stack, stack->own, kind & REUSES_SELECTION, input);
  return pp_add_attention_output(stack->graph, stack->shape, context);
}

/* MaxText repeats a pattern of F, for a layer with an indexer, and S, for one without. */
static void read_pattern(pp_config *config, pp_transformer *shape) {
  if (!pp_config_flag(config, "use_index_share", false))
    return;
  const char *pattern = pp_config_text(config, "index_share_pattern", "FSSS");
  size_t length = strlen(pattern);
  if (pattern[0] != 'F' || pattern[strspn(pattern, "FS")] || shape->layers % length != 0) {
    pp_config_fail(
        config,
        "\"index_share_pattern\" must be of F and S, start with F, and divide the %d layers",
        shape->layers);
    return;
  }
  for (int i = 0; i < shape->layers; i++)
    shape->layer_kinds[i] |= pattern[i % length] == 'S' ? REUSES_SELECTION : 0;
}

static void note_pattern(pp_reading *reading) {
  const pp_transformer *shape = reading->shape;
  if (pp_transformer_layers_with(shape, REUSES_SELECTION) == 0)
    return;
  char pattern[PP_MAX_LAYERS + 1] = "";
  for (int i = 0; i < shape->layers; i++)
    pattern[i] = shape->layer_kinds[i] & REUSES_SELECTION ? 'S' : 'F';
  pp_put_bool(reading->maxtext_settings, "use_index_share", true);
  pp_put_string(reading->maxtext_settings, "index_share_pattern", pattern);
}

static void build(pp_reading *reading) {
  pp_indexer indexer = pp_read_indexer(reading);
  if (reading->is_maxtext) {
    read_pattern(reading->config, reading->shape);
  } else {
    pp_mark_named_layers(
        reading->config, "layer_types",
        PP_LAYER_TYPES({"indexed_attention|full_attention|deepseek_sparse_attention", 0}),
        reading->shape);
    pp_mark_reused_selections(reading->config, REUSES_SELECTION, reading->shape);
  }
  note_pattern(reading);
  pp_build_stack(reading,
                 (pp_stack){.own = &indexer, .mix = attend, .ahead_lacks = REUSES_SELECTION});
}

const pp_architecture pp_glm5_architecture = {
    .families = PP_FAMILIES(
        {"glm_moe_dsa", .traits = PP_ROUTER_BIAS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
         .defaults =
             PP_DEFAULTS(PP_LATENT(2048, 192, 64, 256), PP_SHARED(1, 3), PP_INDEXER(32, 2048)),
         .build = build}),
    .blocks = PP_BLOCKS({"glm5", "glm_moe_dsa", .switches = {PP_ROUTER_BIAS_SWITCH},
                         .features = PP_BLOCK_DEEPSEEK, .carrier = "glm5.1-744b",
                         .defaults = PP_DEFAULTS(PP_MAXTEXT_INDEXER), .build = build,
                         .manners = {.adapted_modules = PP_LATENT_MODULES,
                                     .dpo_models = "glm5.1-744b|glm5.2-744b"}}),
};
