/* GPT-2 and GPT-3, and the families that kept their layer or their keys. */
#include "model/architecture.h"
#include "model/layer_lists.h"

#define GPT2_KEYS                                                                                  \
  .width_key = "n_embd", .layers_key = "n_layer", .heads_key = "n_head", .mlp_key = "n_inner",     \
  .positions_key = "n_positions", .mlp_ratio = 4

enum { GPT = PP_CLASSIC | PP_TIED | PP_LEARNED_POSITIONS };

static void finish_bigcode(pp_config *config, pp_transformer *shape) {
  shape->key_value_heads = pp_config_flag(config, "multi_query", true) ? 1 : shape->heads;
}

static void finish_gpt_neo(pp_config *config, pp_transformer *shape) {
  shape->window_tokens = pp_config_size(config, "window_size", PP_MAX_TOKENS);
  if (!pp_mark_named_layers(config, "attention_layers",
                            PP_LAYER_TYPES({"global", 0}, {"local", PP_LAYER_LOCAL}), shape))
    pp_transformer_mark_every(shape, 2, PP_LAYER_LOCAL);
}

const pp_architecture pp_gpt2_architecture = {
    .families = PP_FAMILIES(
        {"gpt2", .traits = GPT, GPT2_KEYS},
        {"gpt_bigcode", .traits = GPT, GPT2_KEYS, .finish = finish_bigcode},
        {"gptj",
         .traits = (PP_CLASSIC & ~PP_ATTENTION_BIAS) | PP_PARALLEL | PP_ONE_NORM | PP_HEAD_BIAS,
         GPT2_KEYS},
        {"gpt_neo", .traits = GPT & ~PP_QKV_BIAS, .mlp_ratio = 4, .layers_key = "num_layers",
         .heads_key = "num_heads", .finish = finish_gpt_neo,
         .defaults = PP_DEFAULTS({"window_size", 256})}),
    .blocks = PP_BLOCKS({"gpt3", "gpt2", .traits = PP_LINEAR_BIAS | PP_NORM_BIAS,
                         .features = PP_BLOCK_UNGROUPED, .activation = "gelu",
                         .manners = {.norm_residuals = 2 /* Its norm works in bf16. */}}),
};
