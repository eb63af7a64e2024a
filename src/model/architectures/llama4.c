/* Llama 4: attention within chunks, a shared expert, and a tower whose patches are shuffled. */
#include "model/architecture.h"
#include "model/tower.h"

static void finish_llama4(pp_config *config, pp_transformer *shape) {
  shape->shared_expert_width = shape->expert_width;
  shape->mlp_width = pp_config_size(config, "intermediate_size_mlp", PP_MAX_WIDTH);
}

/* An image here is one tile. Each four patches become one token. */
static void build_tower(pp_reading *reading) {
  pp_graph *graph = &reading->model->graph;
  pp_read_tower_layers(reading, PP_CLASSIC);
  pp_patches patches = pp_read_patches(reading, 0);
  patches.count++; /* The class token. */
  patches.idle_parameters = (patches.count + 1 + 4) * reading->shape->width;
  int hidden =
      pp_read_size(reading, "projector_input_dim", "projector_input_dim_for_vit", PP_MAX_WIDTH);
  int width =
      pp_read_size(reading, "projector_output_dim", "projector_output_dim_for_vit", PP_MAX_WIDTH);
  pp_value tokens = pp_merge_patches(graph, pp_add_tower(reading, patches), 4);
  pp_add_projection(graph, pp_add_projector(graph, tokens, hidden, width, false),
                    reading->model->width, false);
}

const pp_architecture pp_llama4_architecture = {
    .families = PP_FAMILIES({"llama4_text|llama4", .switches = {PP_ATTENTION_BIAS_SWITCH},
                             .windows = PP_WINDOWS_CHUNKED, .experts = PP_EXPERTS_AS_WIDE_AS_MLP,
                             .finish = finish_llama4,
                             .defaults = PP_DEFAULTS(PP_KV_HEADS(8), PP_HEAD_DIM(128),
                                                     {"attention_chunk_size", 8192})}),
    .blocks = PP_BLOCKS({"llama4", "llama4_text", .switches = {PP_ROUTER_BIAS_SWITCH},
                         .features = PP_BLOCK_EXPERTS | PP_BLOCK_SHARED_EXPERTS | PP_BLOCK_CHUNKS |
                                     PP_BLOCK_INTERLEAVES | PP_BLOCK_CYCLES,
                         .manners = {.is_dropless = true, .weighs_expert_inputs = true}}),
    .towers = PP_TOWERS({"llama4", "llama4", .build = build_tower,
                         .defaults = PP_DEFAULTS(
                             {"num_hidden_layers", 34}, {"num_attention_heads", 16},
                             {"intermediate_size", 5632}, {"image_size", 448}, {"patch_size", 14},
                             {"projector_input_dim", 4096}, {"projector_output_dim", 4096})}),
};
