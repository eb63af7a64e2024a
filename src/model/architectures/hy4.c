/* Tencent's Hy4: gated latent attention with sinks, an indexer in every few layers, and residual
 * streams that stay apart. */
#include "model/architecture.h"
#include "model/sparse.h"
#include "model/streams.h"

enum { REUSES_SELECTION = PP_LAYER_OWN };

static pp_value attend(const pp_stack *stack, unsigned kind, pp_value input) {
  pp_value context = pp_attend_selected(stack, stack->own, kind & REUSES_SELECTION, input);
  context = pp_gate_context(stack->graph, context, input, stack->shape->latent.value_width, false);
  return pp_add_attention_output(stack->graph, stack->shape, context);
}

/* The first layers have an indexer each; from then on, every `period`th has. */
static void mark_cycles(pp_transformer *shape, int first, int period) {
  for (int i = first; i < shape->layers; i++)
    shape->layer_kinds[i] |= (i - first) % period != 0 ? REUSES_SELECTION : 0;
}

static void build(pp_reading *reading) {
  static const char cycle_key[] = "inhomogeneous_layer_cycle_interval";
  pp_transformer *shape = reading->shape;
  pp_indexer indexer = pp_read_indexer(reading);
  int dense_layers = shape->layers - pp_transformer_layers_with(shape, PP_LAYER_SPARSE);
  int period = reading->is_maxtext ? pp_config_size(reading->config, cycle_key, PP_MAX_LAYERS) : 4;
  if (reading->is_maxtext)
    mark_cycles(shape, dense_layers, period);
  else if (!pp_mark_reused_selections(reading->config, REUSES_SELECTION, shape))
    mark_cycles(shape, 1, period);
  pp_put_number(reading->maxtext_settings, cycle_key, period);
  pp_build_stack(reading, (pp_stack){.own = &indexer,
                                     .mix = attend,
                                     .join = pp_join_separate_streams,
                                     .merge = pp_weigh_streams,
                                     .streams = pp_read_streams(reading),
                                     .ahead_lacks = REUSES_SELECTION});
}

const pp_architecture pp_hy4_architecture = {
    .families = PP_FAMILIES({"hy_v4", .traits = PP_ROUTER_BIAS | PP_SINKS,
                             .switches = {PP_ATTENTION_BIAS_SWITCH}, .windows = PP_WINDOWS_OWN,
                             .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
                             .defaults = PP_DEFAULTS(PP_LATENT(1536, 192, 64, 256), PP_SHARED(1, 1),
                                                     PP_INDEXER(16, 2048), {"hc_mult", 4}),
                             .build = build}),
    .blocks =
        PP_BLOCKS({"hy4", "hy_v4", .traits = PP_SINKS, .switches = {PP_ROUTER_BIAS_SWITCH},
                   .features = PP_BLOCK_DEEPSEEK, .carrier = "hy4-preview",
                   .defaults = PP_DEFAULTS(PP_MAXTEXT_INDEXER), .build = build,
                   .manners = {.adapted_modules = PP_LATENT_MODULES "|self_attention/gate_proj",
                               .dpo_models = "hy4-preview"}}),
};
