/* Qwen3-Next and Qwen3.5: three layers of Gated DeltaNet to each of gated full attention. */
#include "model/architecture.h"
#include "model/recurrent.h"
#include "model/stack.h"

static pp_value mix(const pp_stack *stack, unsigned kind, pp_value input) {
  pp_graph *graph = stack->graph;
  const pp_transformer *shape = stack->shape;
  if (kind & PP_LAYER_RECURRENT)
    return pp_add_gated_delta(graph, stack->own, input);
  pp_value context =
      pp_attend_grouped(graph, shape, pp_attention_of(shape, kind), input, input, PP_NO_VALUE);
  context =
      pp_gate_context(graph, context, input, shape->head_width, pp_has_trait(shape, PP_QKV_BIAS));
  return pp_add_attention_output(graph, shape, context);
}

static void build(pp_reading *reading) {
  pp_transformer *shape = reading->shape;
  pp_gated_delta delta = pp_read_gated_delta(reading);
  pp_read_hybrid_layers(reading, "full_attention_interval");
  if (shape->experts && !reading->is_maxtext)
    shape->shared_expert_width =
        pp_config_count(reading->config, "shared_expert_intermediate_size", PP_MAX_WIDTH);
  pp_build_stack(reading, (pp_stack){.own = &delta, .mix = mix, .ahead_lacks = PP_LAYER_RECURRENT});
}

static void build_qwen3_5(pp_reading *reading) {
  /* Its carriers divide the rotation of a head of 256 among the axes of a video. */
  pp_put_bool(reading->maxtext_settings, "use_mrope", false);
  if (reading->shape->experts)
    reading->shape->maxtext_carrier = "qwen3.5-35b-a3b";
  if (pp_config_count(reading->config, "mtp_num_hidden_layers", PP_MAX_LAYERS) &&
      !reading->shape->layers_ahead)
    pp_model_add_note(reading->model,
                      "Its layer that predicts ahead is left out, as Transformers and MaxText "
                      "leave it out; set num_nextn_predict_layers to cost it.");
  build(reading);
}

#define SIZES(key_value_heads)                                                                     \
  PP_KV_HEADS(key_value_heads), PP_HEAD_DIM(256), {"full_attention_interval", 4},                  \
      PP_GATED_DELTA_DEFAULTS

/* Its norms keep a third value in f32, and none in bf16. */
#define MANNERS                                                                                    \
  .has_gated_delta = true, .nests_scans = true, .norm_residuals = 5,                               \
  .alias = {"qkv_proj", PP_TENSOR_QUERY},                                                          \
  .adapted_modules = "query|key|value|out|in_proj_qkvz|out_proj|wi_0|wi_1|wo"

enum {
  TRAITS = PP_QK_NORM | PP_GATED_SHARED,
  EXPERTS = PP_BLOCK_EXPERTS | PP_BLOCK_SHARED_EXPERTS
};

const pp_architecture pp_qwen3_next_architecture = {
    .families = PP_FAMILIES(
        {"qwen3_next", .traits = TRAITS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH,
         .defaults = PP_DEFAULTS(SIZES(2), {"shared_expert_intermediate_size", 512}),
         .build = build},
        {"qwen3_5_text|qwen3_5", .traits = TRAITS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .defaults = PP_DEFAULTS(SIZES(4)), .build = build_qwen3_5},
        {"qwen3_5_moe_text|qwen3_5_moe", .traits = TRAITS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH,
         .mlp_key = "moe_intermediate_size",
         .defaults = PP_DEFAULTS(SIZES(2), {"shared_expert_intermediate_size", 512}),
         .build = build_qwen3_5}),
    .blocks = PP_BLOCKS(
        {"qwen3_next", "qwen3_next", .traits = TRAITS, .features = EXPERTS,
         .carrier = "qwen3-next-80b-a3b", .defaults = PP_DEFAULTS(PP_GATED_DELTA_DEFAULTS),
         .build = build, .manners = {MANNERS, .has_muon = true, .dpo_models = "qwen3-next-*"}},
        {"qwen3_5", "qwen3_5_text|qwen3_5_moe_text|qwen3_5_moe", .traits = TRAITS,
         .features = EXPERTS | PP_BLOCK_MAY_BE_DENSE, .carrier = "qwen3.5-9b",
         .defaults = PP_DEFAULTS(PP_GATED_DELTA_DEFAULTS), .build = build_qwen3_5,
         .manners = {MANNERS,
                     .dpo_models = "qwen3.5-9b|qwen3.5-35b-*|qwen3.5-397b-*|qwen3.8-2.4t-*"}}),
};
