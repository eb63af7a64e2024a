/* Mistral, with its sliding window, and Mixtral, with experts. */
#include "model/architecture.h"

const pp_architecture pp_mistral_architecture = {
    .families =
        PP_FAMILIES({"mistral|ministral|mistral3", .windows = PP_WINDOWS_ALL,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(8), PP_WINDOW(4096)),
                     .nested_defaults = PP_DEFAULTS(PP_SEVEN_B(14336, 32000))},
                    {"ministral3", .windows = PP_WINDOWS_ALL,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(8), PP_HEAD_DIM(128))},
                    {"mixtral", .windows = PP_WINDOWS_ALL, .experts = PP_EXPERTS_AS_WIDE_AS_MLP,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(8))}),
    .blocks = PP_BLOCKS(
        {"mistral", .families = "mistral"},
        {"mixtral", "mixtral",
         .features = PP_BLOCK_EXPERTS | PP_BLOCK_EXPERTS_AS_WIDE_AS_MLP | PP_BLOCK_GENERAL,
         .switches = {PP_ROUTER_BIAS_SWITCH, PP_MLP_BIAS_SWITCH},
         .manners = {.dpo_models = "mixtral-*"}}),
};
