/* Kimi Linear and Kimi K3: three layers of Kimi Delta Attention to each of latent attention. K3
 * gates that attention, gives its routed experts a narrower stream, and feeds each branch a
 * softmax over the results of the blocks of layers before it. */
#include "model/architecture.h"
#include "model/layer_lists.h"
#include "model/recurrent.h"
#include "model/stack.h"
#include <math.h>

enum { ATTENDS = PP_LAYER_OWN };

typedef struct {
  pp_kimi_delta delta;
  bool gates_attention;
  int routed_width; /* 0 where experts read the whole stream. */
  bool norms_routed;
  int block_layers; /* 0 for a plain residual stream. */
} kimi;

static pp_value mix(const pp_stack *stack, unsigned kind, pp_value input) {
  const kimi *own = stack->own;
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  if (kind & PP_LAYER_RECURRENT)
    return pp_add_kimi_delta(graph, &own->delta, input);
  pp_value context = pp_attend_latent(graph, shape, pp_attention_of(shape, kind),
                                      pp_narrow_queries(graph, shape, input), input, PP_NO_VALUE);
  if (own->gates_attention)
    context = pp_gate_context(graph, context, input, shape->latent.value_width, false);
  return pp_add_attention_output(graph, shape, context);
}

static pp_value feed(const pp_stack *stack, unsigned kind, pp_value input) {
  const kimi *own = stack->own;
  const pp_transformer *shape = stack->shape;
  pp_graph *graph = stack->graph;
  if (!(kind & PP_LAYER_SPARSE) || own->routed_width == 0)
    return pp_plain_feed(stack, kind, input);
  pp_value narrow = pp_add_matrix(graph, input, "experts' input", pp_embed_axis(own->routed_width));
  pp_value routed = pp_add_routed(graph, shape, input, narrow);
  if (own->norms_routed)
    routed = pp_add_norm(graph, shape, routed);
  routed = pp_add_matrix(graph, routed, "experts' output", pp_embed_axis(shape->width));
  return pp_add_shared(graph, shape, input, routed);
}

/* Reads the stream and the results of `blocks` earlier blocks, which are kept as layers' inputs. */
static pp_value pool_blocks(const pp_stack *stack, pp_value stream, double blocks) {
  pp_graph *graph = stack->graph;
  double width = stack->shape->width;
  pp_value earlier = pp_reshape(graph, PP_VIEW, "earlier blocks", stream, PP_NO_VALUE,
                                pp_each_token, pp_embed_axis(blocks * width));
  pp_value pooled = pp_apply(graph, PP_ACTIVATION, "pooled blocks", stream, earlier);
  pp_graph_node(graph, pooled)->parameters = 2 * width; /* A norm and a query. */
  return pooled;
}

static double count_blocks(const pp_stack *stack) {
  const kimi *own = stack->own;
  return ceil((double)stack->shape->layers / own->block_layers);
}

static pp_value join(const pp_stack *stack, unsigned kind, pp_part *branch, pp_value stream) {
  pp_value pooled = pool_blocks(stack, stream, (count_blocks(stack) + 1) / 2);
  return pp_add(stack->graph, stream,
                branch(stack, kind, pp_add_norm(stack->graph, stack->shape, pooled)));
}

static pp_value merge(const pp_stack *stack, unsigned kind, pp_value stream) {
  (void)kind;
  return pool_blocks(stack, stream, count_blocks(stack));
}

static void build(pp_reading *reading, kimi *own) {
  pp_transformer *shape = reading->shape;
  pp_read_maxtext_layers(reading, "full_attn_layers", ATTENDS);
  if (pp_transformer_layers_with(shape, ATTENDS) == 0)
    pp_config_fail(
        reading->config,
        "\"full_attn_layers\" is missing or empty; it must list the layers of full attention");
  for (int i = 0; i < shape->layers; i++)
    shape->layer_kinds[i] |= shape->layer_kinds[i] & ATTENDS ? 0 : PP_LAYER_RECURRENT;
  own->routed_width = pp_read_count(reading, "routed_expert_hidden_size", NULL, PP_MAX_WIDTH);
  own->block_layers = pp_read_count(reading, "attn_res_block_size", NULL, PP_MAX_LAYERS);
  /* MaxText wants several sizes under two names. */
  json_object *settings = reading->maxtext_settings;
  pp_put_number(settings, "head_dim", own->delta.head_width);
  pp_put_number(settings, "short_conv_kernel_size", own->delta.taps);
  pp_put_number(settings, "moe_expert_input_dim", own->routed_width);
  pp_put_number(settings, "moe_router_input_dim", shape->width);
  pp_put_number(settings, "moe_intermediate_size", shape->expert_width);
  pp_put_number(settings, "shared_intermediate_size", shape->shared_expert_width);
  pp_put_number(settings, "num_shared_experts", shape->shared_expert_width / shape->expert_width);
  pp_build_stack(reading, (pp_stack){.own = own,
                                     .mix = mix,
                                     .feed = feed,
                                     .join = own->block_layers ? join : NULL,
                                     .merge = own->block_layers ? merge : NULL,
                                     .ahead_lacks = PP_LAYER_RECURRENT});
}

static void build_from_config(pp_reading *reading) {
  pp_config *config = reading->config;
  kimi own = {.delta = pp_read_kimi_delta(config)};
  own.delta.narrows_gate = !pp_config_flag(config, "linear_attn_config.use_full_rank_gate", false);
  own.gates_attention = pp_config_flag(config, "mla_use_output_gate", false);
  own.norms_routed = pp_config_flag(config, "latent_moe_use_norm", false);
  if (!pp_mark_named_layers(config, "layer_types",
                            PP_LAYER_TYPES({"linear_attention", 0}, {"full_attention", ATTENDS}),
                            reading->shape))
    pp_mark_numbered_layers(config, "linear_attn_config.full_attn_layers", 1, ATTENDS,
                            reading->shape);
  build(reading, &own);
}

static void build_block(pp_reading *reading) {
  const pp_transformer *shape = reading->shape;
  kimi own = {
      .delta = {.heads = shape->heads, .head_width = shape->head_width, .narrows_decay = true},
      .gates_attention = true,
      .norms_routed = true};
  own.delta.taps = pp_config_size(reading->config, "short_conv_kernel_size", PP_MAX_TAPS);
  pp_config_size(reading->config, "routed_expert_hidden_size", PP_MAX_WIDTH);
  pp_config_size(reading->config, "attn_res_block_size", PP_MAX_LAYERS);
  build(reading, &own);
}

const pp_architecture pp_kimi_linear_architecture = {
    .families = PP_FAMILIES(
        {"kimi_linear|kimi_k3", .traits = PP_ROUTER_BIAS, .switches = {PP_ATTENTION_BIAS_SWITCH},
         .windows = PP_WINDOWS_OWN, .experts = PP_EXPERTS_OF_OWN_WIDTH, .latent = true,
         .positions_key = "model_max_length",
         .defaults =
             PP_DEFAULTS(PP_LATENT(0, 128, 64, 128), PP_SHARED(1, 1), {"linear_num_heads", 32},
                         {"linear_head_dim", 128}, {"linear_conv_kernel_dim", 4}),
         .build = build_from_config}),
    .blocks = PP_BLOCKS(
        {"kimi_linear", "kimi_k3", .switches = {PP_ROUTER_BIAS_SWITCH},
         .features = PP_BLOCK_DEEPSEEK, .carrier = "kimi-k3",
         .defaults = PP_DEFAULTS({"short_conv_kernel_size", 4}, {"attn_res_block_size", 12}),
         .build = build_block,
         .manners = {.always_remats = true,
                     .keeps_inputs_twice = true,
                     .adapted_modules = PP_LATENT_MODULES "|[qkvg]_proj",
                     .dpo_models = "kimi-k3"}}),
};
