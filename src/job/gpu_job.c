#include "job/gpu_job.h"

#include <string.h>

const pp_gpu_framework *pp_gpu_framework_of(pp_framework framework) {
  static const pp_gpu_framework frameworks[] = {
      [PP_TORCHTITAN] = {.dealing = PP_DEAL_WITH_ENDS, .other_pieces = 2, .remat = "selective_op"},
      [PP_MEGATRON] = {.keeps_masters = true,
                       .regathers_stream = true,
                       .has_cudnn_attention = true,
                       .fuses_loss_in_place = true,
                       .other_pieces = 3,
                       .dealing = PP_DEAL_EVENLY,
                       .remat = "none",
                       .zero = 1,
                       .context_strategy = PP_CONTEXT_RING},
      [PP_LLM_FOUNDRY] = {.other_pieces = 2, .dealing = PP_DEAL_EVENLY, .remat = "none"},
      [PP_NANOTRON] = {.keeps_masters = true,
                       .regathers_stream = true,
                       .has_plain_zero = true,
                       .accumulates_late = true,
                       .records_streams = true,
                       .has_unfused_gating = true,
                       .dealing = PP_DEAL_BY_WEIGHTS,
                       .other_pieces = 5,
                       .remat = "none",
                       .context_strategy = PP_CONTEXT_RING},
  };
  return framework >= PP_FIRST_GPU_FRAMEWORK ? &frameworks[framework] : NULL;
}

int pp_pipeline_layers(const pp_model *model) {
  int layers = 0;
  for (const pp_region *region = model->graph.regions; region < pp_graph_end(&model->graph);
       region++)
    layers += region->role == PP_REGION_LAYER ? region->repeats : 0;
  return layers;
}

int pp_most_pipeline_chunks(const pp_model *model, pp_framework framework) {
  int pieces = pp_pipeline_layers(model) + pp_gpu_framework_of(framework)->other_pieces;
  return pieces < PP_MOST_PIPELINE_CHUNKS ? pieces : PP_MOST_PIPELINE_CHUNKS;
}

/* As nanotron does: a stage ends with the layer that takes the running total past its share. */
static void deal_by_weights(const pp_model *model, int chunks, int *out_layers) {
  const pp_graph *graph = &model->graph;
  int layers = pp_pipeline_layers(model);
  double layer_weights = 0;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    if (region->role == PP_REGION_LAYER)
      layer_weights +=
          region->repeats * pp_region_parameters(graph, region, region->experts_per_token) / layers;
  }
  double total = layers + (double)model->width * model->head_outputs / layer_weights;
  for (int layer = 1, chunk = 0; layer <= layers; layer++) {
    out_layers[chunk]++;
    if (chunk + 1 < chunks && layer > total * (chunk + 1) / chunks)
      chunk++;
  }
}

void pp_deal_layers(const pp_model *model, pp_dealing dealing, int chunks, int *out_layers) {
  int layers = pp_pipeline_layers(model);
  memset(out_layers, 0, chunks * sizeof *out_layers);
  if (dealing == PP_DEAL_BY_WEIGHTS) {
    deal_by_weights(model, chunks, out_layers);
    return;
  }
  int ends = dealing == PP_DEAL_WITH_ENDS || layers % chunks != 0;
  int pieces = layers + 2 * ends;
  for (int chunk = 0; chunk < chunks; chunk++)
    out_layers[chunk] = pieces / chunks + (chunk < pieces % chunks);
  out_layers[0] -= ends;
  out_layers[(chunks < pieces ? chunks : pieces) - 1] -= ends;
}
