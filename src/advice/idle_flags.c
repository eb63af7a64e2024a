#include "advice/idle_flags.h"

#include "reliability/checkpoint.h"

typedef struct {
  const char *flag;
  bool is_given, has_effect;
  const char *need;
  bool only_warns;
} flag_use;

static pp_status judge(const flag_use *uses, size_t count, pp_result *result, pp_error *err) {
  for (const flag_use *use = uses; use < uses + count; use++) {
    if (!use->is_given || use->has_effect)
      continue;
    if (!use->only_warns)
      return pp_invalid(err, "--%s has no effect without %s", use->flag, use->need);
    pp_result_warn(result, "--%s has no effect without %s", use->flag, use->need);
  }
  return PP_OK;
}

static pp_status check_against_model(const pp_spec *typed, const pp_job *job, pp_result *result,
                                     pp_error *err) {
  static const char experts[] = "a model that has experts", transformer[] = "a transformer";
  bool has_experts = pp_model_routed_experts(job->model) > 0;
  bool is_transformer = job->model->kind != PP_MODEL_CONVOLUTIONAL;
  bool reads_text = !pp_model_reads_images(job->model);
  const flag_use uses[] = {
      {"capacity-factor", typed->capacity_factor.value > 0, has_experts, experts, false},
      {"expert-imbalance", typed->expert_imbalance.value > 1, has_experts, experts, false},
      {"expert-tiles", typed->tuning[PP_TUNED_EXPERTS].is_set, has_experts, experts, false},
      {"attention", job->plain_attention, is_transformer, transformer, false},
      {"attention-tiles", typed->tuning[PP_TUNED_ATTENTION].is_set, is_transformer, transformer,
       false},
      {"layers", typed->tuning[PP_UNROLLED_LAYERS].is_set, is_transformer, transformer, false},
      {"mean-length", typed->mean_tokens.is_set, reads_text, "a model of text", false},
      {"seq", typed->seq.is_set, reads_text, "a model of text", true},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

static pp_status check_against_job(const pp_spec *typed, const pp_job *job, pp_result *result,
                                   pp_error *err) {
  const flag_use uses[] = {
      {"mu-dtype", typed->moment_storage.is_set, job->optimizer != PP_SGD,
       "an optimizer that has moments", true},
      {"trainer", typed->trainer.is_set, job->framework == PP_OTHER, "--framework other",
       typed->framework.is_set},
      {"attention-tiles", typed->tuning[PP_TUNED_ATTENTION].is_set, !job->plain_attention,
       "flash attention", true},
      {"expert-tiles", typed->tuning[PP_TUNED_EXPERTS].is_set, job->capacity_factor == 0,
       "dropless experts", true},
      {"quantized-gathers", typed->tuning[PP_QUANTIZED_GATHERS].value,
       job->precision != PP_BF16_MATMUL, "a narrower --precision", typed->precision.is_set},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

static pp_status check_against_mesh(const pp_spec *typed, const pp_gpu_tuning *gpu,
                                    const pp_layout *layout, pp_result *result, pp_error *err) {
  const int *mesh = layout->mesh;
  bool has_mesh = false;
  for (int axis = 0; axis < PP_MESH_AXES; axis++)
    has_mesh |= typed->mesh[axis].is_set;
  bool shards_weights = pp_weight_shards(layout) != 1;
  const flag_use uses[] = {
      {"zero", typed->zero.value > 0, mesh[PP_DP] != 1 || layout->shards_by_fsdp_alone, "--dp",
       has_mesh},
      {"cp-strategy", typed->context_strategy.is_set, mesh[PP_CP] != 1, "--cp", has_mesh},
      {"schedule", typed->gpu.schedule.value == PP_INTERLEAVED, mesh[PP_PP] != 1, "--pp", has_mesh},
      {"virtual-stages", typed->gpu.virtual_stages.value > 1, mesh[PP_PP] != 1, "--pp", has_mesh},
      {"async-tp", gpu->overlaps_tensor, mesh[PP_TP] != 1, "--tp", has_mesh},
      {"sequence-parallel", gpu->replicates_stream, mesh[PP_TP] != 1, "--tp", has_mesh},
      {"reshard", gpu->keeps_gathered, shards_weights, "--fsdp", has_mesh},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

static pp_status check_run_circumstances(const pp_task *task, const pp_chip *chip,
                                         pp_result *result, pp_error *err) {
  static const char length[] = "the run's length, --tokens";
  bool has_length = task->tokens > 0;
  for (const pp_field *field = pp_reliability_fields; field->name; field++) {
    const pp_optional_number *risk =
        (const void *)((const char *)&task->spec.reliability + field->offset);
    PP_TRY(judge(&(flag_use){field->name, risk->is_set, has_length, length, true}, 1, result, err));
  }
  /* Among several chips, the price ranks their plans. */
  flag_use price = {"price", chip && chip->has_own_price, has_length, length, true};
  return judge(&price, 1, result, err);
}

static pp_status check_slice_circumstances(const pp_task *task, const pp_slice *slice,
                                           pp_result *result, pp_error *err) {
  static const char slices[] = "several --slices";
  const pp_spec *typed = &task->spec;
  pp_interruption_rates parts = pp_interruption_rates_of(
      slice, &(pp_reliability){.cable_failures_per_day = 1, .switch_failures_per_day = 1});
  bool has_length = task->tokens > 0;
  int chips = pp_slice_chips(slice);
  const flag_use uses[] = {
      {"dcn-bandwidth", typed->dcn_bytes_per_second.is_set, slice->slices > 1, slices, true},
      {"mtu", typed->mtu_bytes.is_set, slice->slices > 1, slices, true},
      {"nics", typed->nics.is_set, slice->slices > 1, slices, true},
      {"node-link", typed->hardware.node_link.text[0], chips > slice->chip->node_size,
       "more GPUs than one node has", true},
      {"sparsecore-offload", typed->sparsecore_offload.is_set, chips > 1, "several chips", true},
      {"cable-failures-per-day", has_length && typed->reliability.cable_failures_per_day.is_set,
       parts.cables > 0, "a slice of several hosts", true},
      {"switch-failures-per-day", has_length && typed->reliability.switch_failures_per_day.is_set,
       parts.switches > 0, "a slice that has optical switches", true},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

pp_status pp_check_idle_flags(const pp_task *task, const pp_job *job, const pp_layout *layout,
                              pp_result *result, pp_error *err) {
  const pp_slice *slice = &layout->slice;
  PP_TRY(check_against_model(&task->spec, job, result, err));
  PP_TRY(check_against_job(&task->spec, job, result, err));
  PP_TRY(check_against_mesh(&task->spec, &job->gpu, layout, result, err));
  PP_TRY(check_run_circumstances(task, slice->chip, result, err));
  bool is_sized = slice->shape.axis_count > 0;
  return is_sized ? check_slice_circumstances(task, slice, result, err) : PP_OK;
}

pp_status pp_check_idle_in_comparison(const pp_comparison *all, const pp_comparison_spec *typed,
                                      const pp_hardware_spec *hardware, pp_result *result,
                                      pp_error *err) {
  bool has_cpu = false, has_gpus = false, has_cluster = false, has_nodes = false;
  bool is_priced = false, uses_price = false;
  for (const pp_machine *each = all->machines; each < all->machines + all->count; each++) {
    int gpus = each->kind == PP_ON_GPU ? (int)pp_shape_size(each->shape) : 0;
    has_cpu |= each->kind == PP_ON_CPU;
    has_gpus |= gpus > 0;
    has_cluster |= gpus > 1;
    has_nodes |= gpus > each->chip.node_size;
    uses_price |= each->chip.has_own_price;
  }
  for (int i = 0; i < all->catalogue.count; i++)
    is_priced |= all->catalogue.chips[i].has_own_price;
  bool reads_text = all->widths.count == 0 && !pp_model_reads_images(&all->model);
  const flag_use uses[] = {
      {"seq", typed->seq.is_set, reads_text, "a model of text", false},
      {"node-size", hardware->node_size.is_set, has_cluster, "a cluster of GPUs in --on", has_gpus},
      {"node-link", hardware->node_link.text[0], has_nodes, "several nodes of GPUs in --on",
       has_gpus},
      {"cpu", typed->cpu.is_set, has_cpu, "cpu in --on", true},
      {"price", is_priced, uses_price, "a chip in --on that it is for", true},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}
