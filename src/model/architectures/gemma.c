/* Gemma 1 to 3. From the second on, windows alternate with full attention, and norms follow each
 * branch as well as leading it. */
#include "model/architecture.h"

enum { GEMMA2 = PP_TIED | PP_SANDWICH_NORMS };

const pp_architecture pp_gemma_architecture = {
    .families = PP_FAMILIES(
        {"gemma|paligemma", .traits = PP_TIED, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .defaults = PP_DEFAULTS(PP_KV_HEADS(16), PP_HEAD_DIM(256))},
        {"gemma2", .traits = GEMMA2, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_PERIODIC,
         .defaults = PP_DEFAULTS(PP_KV_HEADS(4), PP_HEAD_DIM(256), PP_WINDOW(4096), PP_PERIOD(2))},
        {"gemma3_text|gemma3", .traits = GEMMA2 | PP_QK_NORM, .windows = PP_WINDOWS_PERIODIC,
         .switches = {PP_ATTENTION_BIAS_SWITCH, {"use_bidirectional_attention", PP_BIDIRECTIONAL}},
         .defaults = PP_DEFAULTS(PP_KV_HEADS(4), PP_HEAD_DIM(256), PP_WINDOW(4096), PP_PERIOD(6)),
         .nested_defaults = PP_DEFAULTS({"num_attention_heads", 8}, {"vocab_size", 262208},
                                        {"max_position_embeddings", 131072})}),
    .blocks = PP_BLOCKS(
        {"gemma", "gemma", .activation = "gelu", .manners = {PP_GATED_GELU}},
        {"gemma2", "gemma2", .features = PP_BLOCK_PAIRS, .switches = {PP_POST_NORM_SWITCHES},
         .window_period = 2, .activation = "gelu",
         .manners = {PP_GATED_GELU, .hides_inner_inputs = true, .dpo_models = "gemma2-*"}},
        {"gemma3", "gemma3_text", .traits = PP_QK_NORM, .switches = {PP_POST_NORM_SWITCHES},
         .window_period = 6, .activation = "gelu", .carrier = "gemma3-4b",
         .manners = {PP_GATED_GELU, .has_muon = true, .dpo_models = "gemma3-*"}}),
};
