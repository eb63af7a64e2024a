/* The time of a step on GPUs. PyTorch launches one op at a time, so the host is a lane too, and
 * FSDP fetches each region's weights while the one before it runs. */
#include "train/step_time.h"

#include "cost/timeline.h"
#include <math.h>

/* An op's backward step is two kernels, or one and an accumulation. */
static const double backward_launches = 2;

/* A pass takes as long as its busiest lane. Adds what the links and the host add to `parts`. */
static double pass_seconds(const pp_layout_cost *cost, double work, double on_links, double on_host,
                           double runs, double *parts) {
  double on_device = work;
  parts[PP_TIME_FSDP] +=
      runs * pp_overlap(on_links, cost->device.constants[PP_GPU_COLLECTIVE_STALL], &on_device);
  double seconds = pp_later(on_device, on_host);
  parts[PP_TIME_OVERHEAD] += runs * (seconds - on_device);
  return seconds;
}

static void time_region(const pp_layout_cost *cost, int index, double recompute_seconds,
                        double *parts, double out_seconds[2]) {
  const pp_region_cost *region = &cost->regions[index];
  bool is_layer = cost->program->graph.regions[index].role == PP_REGION_LAYER;
  bool is_pipelined = cost->layout.mesh[PP_PP] > 1;
  double gather = is_pipelined ? 0 : cost->gpu.regions[index].gather_seconds;
  double scatter = is_pipelined ? 0 : cost->gpu.regions[index].scatter_seconds;
  double regather = is_layer && !cost->job->gpu.keeps_gathered ? gather : 0;
  double copy = cost->gpu.regions[index].copy_seconds;
  double host = cost->gpu.regions[index].host_seconds;
  double launches = backward_launches;
  if (recompute_seconds > 0)
    launches += recompute_seconds / region->forward_seconds;
  for (int part = 0; part < PP_TIME_PARTS; part++)
    parts[part] += region->runs * region->parts[part];
  /* Without remat, all that runs again is the gathering of the stream, unless that is kept whole.
   */
  bool only_regathers = recompute_seconds <= cost->gpu.regions[index].stream_seconds * (1 + 1e-9);
  if (only_regathers && (cost->job->gpu.replicates_stream ||
                         !pp_gpu_framework_of(cost->job->framework)->regathers_stream))
    recompute_seconds = 0;
  parts[only_regathers ? PP_TIME_TENSOR : PP_TIME_REMAT] += region->runs * recompute_seconds;
  parts[gather > 0 ? PP_TIME_FSDP : PP_TIME_OPTIMIZER] += region->runs * copy;
  double statistics = region->parts[PP_TIME_DATA] / 2; /* Batch norm's. */
  out_seconds[0] =
      pass_seconds(cost, region->forward_seconds + statistics, gather, host, region->runs, parts);
  out_seconds[1] =
      pass_seconds(cost, region->backward_seconds + statistics + recompute_seconds + copy,
                   regather + scatter, launches * host, region->runs, parts);
}

/* The parts are those of the mean stage. What the schedule takes beyond them is the bubble, with
 * the wait for the fullest stage. */
void pp_time_gpu_layers(const pp_layout_cost *cost, const pp_kept *kept, bool only_bounds,
                        pp_layers_time *out_time) {
  const pp_stages *stages = &cost->gpu.stages;
  *out_time = (pp_layers_time){0};
  pp_by_place passes[2] = {{0}};
  for (int i = 0; i < cost->program->graph.region_count; i++) {
    const pp_region *region = &cost->program->graph.regions[i];
    double seconds[2];
    time_region(cost, i, kept->regions[i].recompute_seconds, out_time->parts, seconds);
    for (int pass = 0; pass < 2; pass++)
      pp_add_by_place(stages, region, region->repeats * seconds[pass], &passes[pass]);
  }
  out_time->forward_seconds = pp_on_mean_stage(stages, passes[0]);
  out_time->backward_seconds = pp_on_mean_stage(stages, passes[1]);
  if (stages->stages == 1)
    return;
  pp_pipeline pipeline;
  pipeline.stages = stages->stages;
  pipeline.virtual_stages = stages->virtual_stages;
  pipeline.microbatches = cost->layout.microbatches;
  pipeline.hand_off_seconds = cost->gpu.hand_off_seconds;
  for (int chunk = 0; chunk < stages->stages * stages->virtual_stages; chunk++) {
    pipeline.forward_seconds[chunk] = pp_in_chunk(stages, passes[0], chunk);
    pipeline.backward_seconds[chunk] = pp_in_chunk(stages, passes[1], chunk);
  }
  double seconds =
      only_bounds ? pp_pipeline_least_seconds(&pipeline) : pp_pipeline_seconds(&pipeline);
  double working_seconds =
      pipeline.microbatches * (out_time->forward_seconds + out_time->backward_seconds);
  out_time->pipeline_seconds = fmax(0, seconds - working_seconds);
}

/* Each further tile of logits reads the head in each matmul, and adds to its gradient. */
static double tiling_seconds(const pp_layout_cost *cost, int tiles) {
  enum { PASSES = 5 };
  double bytes = 0;
  for (int i = 0; tiles > 1 && i < cost->program->graph.region_count; i++) {
    if (cost->program->graph.regions[i].role == PP_REGION_HEAD)
      bytes += cost->regions[i].runs * cost->regions[i].weight_bytes;
  }
  return (tiles - 1) * PASSES * bytes * cost->device.seconds_per_hbm_byte;
}

void pp_finish_gpu_step(const pp_layout_cost *cost, const pp_layers_time *layers,
                        const pp_savings *savings, double *parts) {
  const double *constants = cost->device.constants;
  const pp_gpu_cost *gpu = &cost->gpu;
  parts[PP_TIME_VECTOR] += tiling_seconds(cost, savings->vocab_tiling);
  /* The last micro-batch's backward pass hides some of what is sent once. */
  double window = layers->backward_seconds;
  parts[PP_TIME_FSDP] +=
      pp_overlap(gpu->flush_seconds, constants[PP_GPU_COLLECTIVE_STALL], &window);
  for (int part = 0; part < PP_TIME_PARTS; part++)
    parts[part] *= cost->layout.grad_accum;
  if (gpu->flush_seconds > 0 ||
      (cost->layout.zero > 0 && pp_gpu_framework_of(cost->job->framework)->has_plain_zero))
    window = 0;
  parts[PP_TIME_DATA] += pp_overlap(gpu->sum_seconds, constants[PP_GPU_COLLECTIVE_STALL], &window);
  parts[PP_TIME_OPTIMIZER] +=
      gpu->update_seconds +
      cost->state.update_flops * cost->device.seconds_per_flop[PP_BF16_MATMUL];
  /* GPUs differ in speed, and every collective waits for the slowest. */
  parts[PP_TIME_DATA] += pp_sum_time_parts(parts) * constants[PP_GPU_STRAGGLER_SHARE] *
                         log2(pp_slice_total_hosts(&cost->layout.slice));
}
