/* Llama, which is what the common sizes give without any trait. */
#include "model/architecture.h"

const pp_architecture pp_llama_architecture = {
    .families = PP_FAMILIES(
        /* A Llama with "use_parallel_residual" stands for PaLM, which has one norm. */
        {"llama|llava|llava_next", .traits = PP_ONE_NORM,
         .switches = {PP_ATTENTION_BIAS_SWITCH, PP_MLP_BIAS_SWITCH},
         .nested_defaults = PP_DEFAULTS(PP_SEVEN_B(11008, 32000))}),
    .blocks = PP_BLOCKS(
        {"llama2", "llama", .features = PP_BLOCK_GENERAL,
         .manners = {.has_muon = true, .dpo_models = "llama3.1-8b*|llama3.1-70b|llama3.1-405b"}},
        {"default", .traits = PP_PARALLEL | PP_ONE_NORM, .features = PP_BLOCK_GENERAL}),
};
