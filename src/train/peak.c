#include "train/peak.h"

#include <math.h>
#include <string.h>

typedef struct {
  const pp_layout_cost *cost;
  const pp_step_memory *memory;
  pp_step_peak *peak;
} lister;

static void offer(pp_step_peak *peak, pp_peak_value value) {
  int slot = peak->value_count;
  if (value.bytes < 1 || (slot == PP_MAX_PEAK_VALUES && value.bytes <= peak->values[--slot].bytes))
    return;
  peak->value_count = slot + 1;
  for (; slot > 0 && value.bytes > peak->values[slot - 1].bytes; slot--)
    peak->values[slot] = peak->values[slot - 1];
  peak->values[slot] = value;
}

static pp_peak_value value_of(const pp_layout_cost *cost, int region, const pp_node *node) {
  pp_sizing sizing = pp_region_sizing(cost, region);
  pp_local local = pp_local_region(&cost->program->graph, &sizing, region);
  if (node->op != PP_OP_WEIGHT)
    return (pp_peak_value){.rows = pp_local_rows(&local, node->rows),
                           .features = pp_local_features(&local, node)};
  pp_local_weight weight = pp_weight_on_device(&local, node);
  return (pp_peak_value){.rows = weight.copies * weight.inputs, .features = weight.outputs};
}

static const char *name_of(const pp_node *node) {
  return node->name == PP_TENSOR_UNNAMED ? node->label : pp_tensor_names[node->name];
}

static bool is_saved(const pp_kept *kept, int region, int node) {
  return kept->regions[region].saved_bytes > 0 && kept->keepings[node] == PP_SAVE;
}

/* A pipeline's stage keeps a value for each of its layers and each micro-batch in flight. */
static void count_copies(const lister *list, int region, double share, pp_peak_value *value) {
  const pp_layout *layout = &list->cost->layout;
  pp_in_flight in_flight = list->memory->in_flight;
  if (!pp_job_is_on_gpus(list->cost->job))
    in_flight = (pp_in_flight){.microbatches = layout->microbatches,
                               .layer_share = share / layout->mesh[PP_PP]};
  value->microbatches = in_flight.microbatches;
  value->layers =
      ceil(in_flight.layer_share * list->cost->program->graph.regions[region].repeats - 1e-6);
}

/* Where layers share a checkpoint, or XLA makes room, less is kept than the policy names. That
 * comes off each value alike. */
static void list_kept(const lister *list, const pp_kept *kept) {
  const pp_layout_cost *cost = list->cost;
  const pp_graph *graph = &cost->program->graph;
  double named_bytes = 0;
  for (int i = 0; i < graph->region_count; i++) {
    const pp_region *region = &graph->regions[i];
    for (int at = region->first; at < region->first + region->count; at++)
      named_bytes += is_saved(kept, i, at) ? cost->regions[i].runs * cost->nodes[at].kept_bytes : 0;
  }
  double held_bytes = list->memory->parts[PP_HBM_ACTIVATIONS];
  offer(list->peak, (pp_peak_value){.name = {"other residuals, saved"},
                                    .part = PP_HBM_ACTIVATIONS,
                                    .bytes = held_bytes - named_bytes});
  double share = fmin(1, held_bytes / named_bytes);
  for (int i = 0; i < graph->region_count; i++) {
    const pp_region *region = &graph->regions[i];
    for (int at = region->first; at < region->first + region->count; at++) {
      if (!is_saved(kept, i, at))
        continue;
      pp_peak_value value = value_of(cost, i, &graph->nodes[at]);
      value.name = pp_label_printf("%s, saved", name_of(&graph->nodes[at]));
      value.part = PP_HBM_ACTIVATIONS;
      count_copies(list, i, share, &value);
      value.bytes = share * cost->regions[i].runs * cost->nodes[at].kept_bytes;
      offer(list->peak, value);
    }
  }
}

static void list_waiting(const lister *list, const pp_kept *kept) {
  double bytes = 0;
  for (int i = 0; i < list->cost->program->graph.region_count; i++)
    bytes = fmax(bytes, kept->regions[i].waiting_bytes);
  offer(list->peak, (pp_peak_value){.name = {"recomputed by the other layers of one checkpoint"},
                                    .part = PP_HBM_TEMPORARIES,
                                    .bytes = fmin(bytes, list->memory->parts[PP_HBM_TEMPORARIES])});
}

static pp_label describe_buffer(const pp_buffer_life *buffer) {
  const char *what = "";
  if (buffer->part == PP_HBM_GATHERED)
    what = ", gathered weights";
  else if (buffer->part == PP_HBM_SCORES)
    what = ", scores";
  const pp_node *node = buffer->node->op == PP_OP_WEIGHT ? buffer->node + 1 : buffer->node;
  return pp_label_printf("%s%s%s", name_of(node), what, buffer->is_gradient ? ", gradient" : "");
}

static void list_working_set(const lister *list, int region, const pp_working_set *set,
                             const pp_savings *savings) {
  pp_buffer_life buffers[PP_MAX_BUFFERS];
  int count = pp_buffers_at_peak(list->cost, region, buffers);
  for (const pp_buffer_life *each = buffers; each < buffers + count; each++) {
    pp_peak_value value = value_of(list->cost, region, each->node);
    value.name = describe_buffer(each);
    value.part = each->part;
    double share = 1;
    if (each->part == PP_HBM_LOGITS) {
      share = pp_live_logit_share(list->cost->job, savings);
      value.rows /= savings->vocab_tiling;
    } else if (each->part == PP_HBM_SCORES) {
      value.rows = 0;
    }
    value.bytes =
        each->bytes * fmin(share, list->memory->parts[each->part] / set->parts[each->part]);
    offer(list->peak, value);
  }
}

static void time_points(const pp_layout_cost *cost, const pp_kept *kept, const pp_step_time *time,
                        double *out_seconds) {
  pp_layers_time layers;
  pp_time_layers(cost, kept, &layers);
  double update = time->parts[PP_TIME_OPTIMIZER];
  double passes = (time->seconds - update) / cost->layout.grad_accum;
  double ends = fmax(0, passes - layers.forward_seconds - layers.backward_seconds);
  out_seconds[PP_AT_LOADING] = 0;
  out_seconds[PP_AT_LOSS] = layers.forward_seconds + ends / 2;
  out_seconds[PP_AT_BACKWARD_START] = layers.forward_seconds + ends;
  out_seconds[PP_AT_BACKWARD_END] = passes;
  out_seconds[PP_AT_UPDATE] = passes + update;
}

void pp_peak_of(const pp_job *job, const pp_plan *plan, const pp_estimate *estimate,
                pp_step_peak *out_peak) {
  pp_program program;
  pp_layout_cost cost;
  pp_footprint footprint;
  pp_kept kept;
  pp_build_program(job, pp_program_kind(plan->layout.mesh), &program);
  pp_cost_layout(job, &program, &plan->layout, &cost);
  pp_footprint_of(&cost, &footprint);
  pp_keep(&cost, &plan->savings.remat, &kept);

  const pp_step_memory *memory = &estimate->memory;
  out_peak->value_count = 0;
  out_peak->resting_bytes =
      cost.state.parameter_bytes + !plan->savings.offload_optimizer * cost.state.optimizer_bytes;
  time_points(&cost, &kept, &estimate->time, out_peak->point_seconds);
  for (pp_hbm_part part = PP_HBM_PARAMETERS; part <= PP_HBM_OPTIMIZER; part++)
    offer(out_peak, (pp_peak_value){.name = pp_label_printf("%s", pp_hbm_part_names[part].label),
                                    .part = part,
                                    .bytes = memory->parts[part]});
  offer(out_peak, (pp_peak_value){.name = {"bf16 copy of the weights"},
                                  .part = PP_HBM_TEMPORARIES,
                                  .bytes = memory->cast_bytes});
  lister list = {.cost = &cost, .memory = memory, .peak = out_peak};
  list_kept(&list, &kept);
  if (memory->peak == PP_AT_BACKWARD_START)
    list_waiting(&list, &kept);
  int region = footprint.regions[memory->peak];
  if (region >= 0)
    list_working_set(&list, region, &footprint.sets[memory->peak], &plan->savings);
}
