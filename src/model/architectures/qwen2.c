/* Qwen2 and 2.5, dense or with experts: a Llama with biases on queries, keys and values. */
#include "model/architecture.h"

static void finish_qwen2_moe(pp_config *config, pp_transformer *shape) {
  shape->shared_expert_width =
      pp_config_size(config, "shared_expert_intermediate_size", PP_MAX_WIDTH);
}

const pp_architecture pp_qwen2_architecture = {
    .families = PP_FAMILIES(
        {"qwen2|llava_onevision", .traits = PP_QKV_BIAS, .windows = PP_WINDOWS_UPPER,
         .windows_are_optional = true,
         .defaults = PP_DEFAULTS(PP_KV_HEADS(32), PP_WINDOW(4096), {"max_window_layers", 28}),
         .nested_defaults = PP_DEFAULTS(PP_SEVEN_B(22016, 151936))},
        {"qwen2_vl_text|qwen2_5_vl_text|qwen2_vl|qwen2_5_vl", .traits = PP_QKV_BIAS,
         .windows = PP_WINDOWS_UPPER, .windows_are_optional = true,
         .defaults = PP_DEFAULTS(PP_KV_HEADS(8), PP_WINDOW(4096), {"max_window_layers", 80})},
        {"qwen2_moe", .traits = PP_QKV_BIAS | PP_GATED_SHARED,
         .switches = {{"qkv_bias", PP_QKV_BIAS}}, .windows = PP_WINDOWS_LISTED,
         .windows_are_optional = true, .experts = PP_EXPERTS_OF_OWN_WIDTH,
         .finish = finish_qwen2_moe, .defaults = PP_DEFAULTS(PP_KV_HEADS(16), PP_WINDOW(4096))}),
    .blocks = PP_BLOCKS({"qwen2", "qwen2", .switches = {PP_QK_NORM_SWITCH, PP_QKV_BIAS_SWITCH},
                         .manners = {.dpo_models = "qwen2.5-1.5b|qwen2.5-7b|qwen2.5-14b"}}),
};
