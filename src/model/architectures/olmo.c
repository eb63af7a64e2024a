/* OLMo. From the second on, norms follow each branch, and span all heads of queries and keys. */
#include "model/architecture.h"

enum { OLMO2 = PP_POST_NORMS | PP_WIDE_QK_NORM };

const pp_architecture pp_olmo_architecture = {
    .families = PP_FAMILIES(
        {"olmo", .traits = PP_BARE_NORMS, .switches = {PP_ATTENTION_BIAS_SWITCH}},
        {"olmo2", .traits = OLMO2, .switches = {PP_ATTENTION_BIAS_SWITCH}},
        {"olmo3", .traits = OLMO2, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_PERIODIC, .defaults = PP_DEFAULTS(PP_WINDOW(4096), PP_PERIOD(4))},
        {"olmoe", .traits = PP_WIDE_QK_NORM, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .experts = PP_EXPERTS_AS_WIDE_AS_MLP}),
    .blocks = PP_BLOCKS({"olmo3", "olmo3", .traits = PP_POST_NORMS, .features = PP_BLOCK_CYCLES,
                         .switches = {{"use_qk_norm", PP_WIDE_QK_NORM}, PP_ATTENTION_BIAS_SWITCH},
                         .window_period = 4, .carrier = "olmo3-7b",
                         .manners = {.dpo_models = "olmo3-*"}}),
};
