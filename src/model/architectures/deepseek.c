/* DeepSeek V2 and V3, and Kimi K2: latent attention, and shared experts beside routed ones. */
#include "model/architecture.h"

const pp_architecture pp_deepseek_architecture = {
    .families = PP_FAMILIES(
        {"deepseek_v2", .switches = {PP_ATTENTION_BIAS_SWITCH}, .experts = PP_EXPERTS_OF_OWN_WIDTH,
         .latent = true, .defaults = PP_DEFAULTS(PP_LATENT(1536, 128, 64, 128), PP_SHARED(2, 0))},
        {"deepseek_v3|kimi_k2|kimi_k25", .traits = PP_ROUTER_BIAS,
         .switches = {PP_ATTENTION_BIAS_SWITCH}, .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
         .defaults = PP_DEFAULTS(PP_LATENT(1536, 128, 64, 128), PP_SHARED(1, 3))}),
    .blocks =
        PP_BLOCKS({"deepseek", "deepseek_v3", .switches = {PP_ROUTER_BIAS_SWITCH},
                   .features = PP_BLOCK_DEEPSEEK | PP_BLOCK_GENERAL,
                   .manners = {.has_muon = true, .dpo_models = "deepseek2-16b|deepseek3-671b"}}),
};
