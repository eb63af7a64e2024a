/* Ling 3.0, and the text model of Ming: Kimi Delta Attention with full-rank gates, and every few
 * layers latent attention with a gate for each head. */
#include "model/architecture.h"
#include "model/recurrent.h"
#include "model/stack.h"

static pp_value mix(const pp_stack *stack, unsigned kind, pp_value input) {
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  if (kind & PP_LAYER_RECURRENT)
    return pp_add_kimi_delta(graph, stack->own, input);
  pp_value context = pp_attend_latent(graph, shape, pp_attention_of(shape, kind),
                                      pp_narrow_queries(graph, shape, input), input, PP_NO_VALUE);
  return pp_add_attention_output(graph, shape, pp_gate_context(graph, context, input, 1, false));
}

static void build(pp_reading *reading) {
  pp_transformer *shape = reading->shape;
  pp_kimi_delta delta = {.heads = shape->heads};
  delta.head_width = pp_read_size(reading, "head_dim", NULL, PP_MAX_HEAD_WIDTH);
  delta.taps = pp_read_size(reading, "short_conv_kernel_size", "gdn_conv_kernel_dim", PP_MAX_TAPS);
  pp_read_hybrid_layers(reading, "layer_group_size");
  int period = pp_transformer_first_layer(shape, PP_LAYER_RECURRENT, false);
  /* In MaxText, the layers after the last whole period all attend in full. */
  for (int i = period ? shape->layers / period * period : 0;
       reading->is_maxtext && i < shape->layers; i++)
    shape->layer_kinds[i] &= ~PP_LAYER_RECURRENT;
  pp_build_stack(reading, (pp_stack){.own = &delta, .mix = mix, .ahead_lacks = PP_LAYER_RECURRENT});
}

const pp_architecture pp_ling_architecture = {
    .families = PP_FAMILIES(
        {"bailing_hybrid", .traits = PP_ROUTER_BIAS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
         .defaults = PP_DEFAULTS(PP_LATENT(0, 128, 64, 128), PP_SHARED(1, 2), PP_HEAD_DIM(128),
                                 {"short_conv_kernel_size", 4}, {"layer_group_size", 6}),
         .build = build}),
    .blocks = PP_BLOCKS({"ming", "bailing_hybrid", .switches = {PP_ROUTER_BIAS_SWITCH},
                         .features = PP_BLOCK_DEEPSEEK,
                         .defaults = PP_DEFAULTS({"gdn_conv_kernel_dim", 4}), .build = build,
                         .manners = {.adapted_modules = PP_LATENT_MODULES "|[qkvfgo]_proj"}}),
};
