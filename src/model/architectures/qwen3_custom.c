/* MaxText's variant of Qwen3 with one branch: attention gives a narrow vector, on which the experts
 * work, and only their result is widened and added to the stream. */
#include "model/architecture.h"
#include "model/stack.h"

static pp_value add_layer(const pp_stack *stack, unsigned kind, pp_value stream) {
  const int *narrow_width = stack->own;
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  pp_value normed = pp_add_norm(graph, shape, stream);
  pp_value context =
      pp_attend_grouped(graph, shape, pp_attention_of(shape, kind), normed, normed, PP_NO_VALUE);
  pp_value narrow = pp_add_adapted(graph, context, "out_proj", pp_embed_axis(*narrow_width), false);
  narrow = pp_add_norm(graph, shape, pp_name(graph, narrow, PP_TENSOR_OUT));
  pp_value routed = pp_add_experts(graph, shape, narrow);
  if (*narrow_width != shape->width)
    routed = pp_add_matrix(graph, routed, "experts' output", pp_embed_axis(shape->width));
  return pp_add(graph, stream, routed);
}

static void build(pp_reading *reading) {
  int narrow_width = pp_read_size(reading, "attention_output_dim", NULL, PP_MAX_WIDTH);
  pp_config_check_equal(reading->config, "moe_expert_input_dim", "attention_output_dim",
                        narrow_width);
  pp_put_number(reading->maxtext_settings, "moe_expert_input_dim", narrow_width);
  pp_build_stack(reading, (pp_stack){.own = &narrow_width, .layer = add_layer});
}

const pp_architecture pp_qwen3_custom_architecture = {
    .blocks =
        PP_BLOCKS({"qwen3_custom_moe", .features = PP_BLOCK_EXPERTS,
                   .switches = {PP_QK_NORM_SWITCH}, .build = build, .manners = {.has_muon = true}}),
};
