/* gpt-oss: experts with biases, attention sinks, and a short window in every other layer. */
#include "model/architecture.h"

const pp_architecture pp_gpt_oss_architecture = {
    .families = PP_FAMILIES(
        {"gpt_oss", .traits = PP_LINEAR_BIAS | PP_ROUTER_BIAS | PP_SINKS,
         .switches = {PP_ATTENTION_BIAS_SWITCH}, .windows = PP_WINDOWS_PERIODIC,
         .experts = PP_EXPERTS_AS_WIDE_AS_MLP,
         .defaults = PP_DEFAULTS(PP_KV_HEADS(8), PP_HEAD_DIM(64), PP_WINDOW(128), PP_PERIOD(2))}),
    .blocks = PP_BLOCKS(
        {"gpt_oss", "gpt_oss",
         .features = PP_BLOCK_EXPERTS | PP_BLOCK_EXPERTS_AS_WIDE_AS_MLP | PP_BLOCK_CYCLES,
         .switches = {PP_ATTENTION_BIAS_SWITCH,
                      {"attention_sink", PP_SINKS},
                      PP_ROUTER_BIAS_SWITCH,
                      PP_MLP_BIAS_SWITCH},
         .window_period = 2, .activation = "sigmoid",
         /* Its activation clamps both operands, and keeps where it did. */
         .manners = {.activation_residuals = 7.5, .has_muon = true, .dpo_models = "gpt-oss-*"}}),
};
