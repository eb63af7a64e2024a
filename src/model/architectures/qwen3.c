/* Qwen3, dense or with experts: a Llama whose queries and keys are normed. */
#include "model/architecture.h"

/* Transformers saves its text model as tied, then goes by the outer config, which is the default.
 */
static void finish_qwen3_vl_moe(pp_config *config, pp_transformer *shape) {
  if (!json_object_get_boolean(pp_json_get(config->defaults, "tie_word_embeddings")))
    shape->traits &= ~PP_TIED;
}

const pp_architecture pp_qwen3_architecture = {
    .families =
        PP_FAMILIES({"qwen3|qwen3_vl_text|qwen3_vl", .traits = PP_QK_NORM,
                     .switches = {PP_ATTENTION_BIAS_SWITCH}, .windows = PP_WINDOWS_UPPER,
                     .windows_are_optional = true,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(32), PP_HEAD_DIM(128), PP_WINDOW(4096),
                                             {"max_window_layers", 28})},
                    {"qwen3_moe", .traits = PP_QK_NORM, .switches = {PP_ATTENTION_BIAS_SWITCH},
                     .windows = PP_WINDOWS_ALL, .windows_are_optional = true,
                     .experts = PP_EXPERTS_OF_OWN_WIDTH,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(4), PP_WINDOW(4096))},
                    {"qwen3_vl_moe_text|qwen3_vl_moe", .traits = PP_QK_NORM,
                     .switches = {PP_ATTENTION_BIAS_SWITCH}, .experts = PP_EXPERTS_OF_OWN_WIDTH,
                     .defaults = PP_DEFAULTS(PP_KV_HEADS(16)), .finish = finish_qwen3_vl_moe}),
    .blocks =
        PP_BLOCKS({"qwen3", "qwen3", .features = PP_BLOCK_GENERAL, .switches = {PP_QK_NORM_SWITCH},
                   .manners = {.has_muon = true, .dpo_models = "qwen3-*"}},
                  {"qwen3_moe", "qwen3_moe", .features = PP_BLOCK_EXPERTS | PP_BLOCK_GENERAL,
                   .switches = {PP_QK_NORM_SWITCH, PP_ROUTER_BIAS_SWITCH, PP_MLP_BIAS_SWITCH},
                   .manners = {.has_muon = true, .dpo_models = "qwen3-*"}}),
};
