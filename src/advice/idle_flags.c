#include "advice/idle_flags.h"

#include "reliability/checkpoint.h"

typedef struct {
  const char *flag, *need;
  bool is_given, has_effect, only_warns;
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
      {"capacity-factor", experts, typed->capacity_factor.value > 0, has_experts, false},
      {"expert-imbalance", experts, typed->expert_imbalance.value > 1, has_experts, false},
      {"expert-tiles", experts, typed->tuning[PP_TUNED_EXPERTS].is_set, has_experts, false},
      {"attention", transformer, job->plain_attention, is_transformer, false},
      {"attention-tiles", transformer, typed->tuning[PP_TUNED_ATTENTION].is_set, is_transformer,
       false},
      {"layers", transformer, typed->tuning[PP_UNROLLED_LAYERS].is_set, is_transformer, false},
      {"mean-length", "a model of text", typed->mean_tokens.is_set, reads_text, false},
      {"seq", "a model of text", typed->seq.is_set, reads_text, true},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

static pp_status check_against_job(const pp_spec *typed, const pp_job *job, pp_result *result,
                                   pp_error *err) {
  const flag_use uses[] = {
      {"mu-dtype", "an optimizer that has moments", typed->moment_storage.is_set,
       job->optimizer != PP_SGD, true},
      {"trainer", "--framework other", typed->trainer.is_set, job->framework == PP_OTHER,
       typed->framework.is_set},
      {"attention-tiles", "flash attention", typed->tuning[PP_TUNED_ATTENTION].is_set,
       !job->plain_attention, true},
      {"expert-tiles", "dropless experts", typed->tuning[PP_TUNED_EXPERTS].is_set,
       job->capacity_factor == 0, true},
      {"quantized-gathers", "a narrower --precision", typed->tuning[PP_QUANTIZED_GATHERS].value,
       job->precision != PP_BF16_MATMUL, typed->precision.is_set},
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
      {"zero", "--dp", typed->zero.value > 0, mesh[PP_DP] != 1 || layout->shards_by_fsdp_alone,
       has_mesh},
      {"cp-strategy", "--cp", typed->context_strategy.is_set, mesh[PP_CP] != 1, has_mesh},
      {"schedule", "--pp", typed->gpu.schedule.value == PP_INTERLEAVED, mesh[PP_PP] != 1, has_mesh},
      {"virtual-stages", "--pp", typed->gpu.virtual_stages.value > 1, mesh[PP_PP] != 1, has_mesh},
      {"async-tp", "--tp", gpu->overlaps_tensor, mesh[PP_TP] != 1, has_mesh},
      {"sequence-parallel", "--tp", gpu->replicates_stream, mesh[PP_TP] != 1, has_mesh},
      {"reshard", "--fsdp", gpu->keeps_gathered, shards_weights, has_mesh},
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
    PP_TRY(judge(&(flag_use){field->name, length, risk->is_set, has_length, true}, 1, result, err));
  }
  /* Among several chips, the price ranks their plans. */
  flag_use price = {"price", length, chip && chip->has_own_price, has_length, true};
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
      {"dcn-bandwidth", slices, typed->dcn_bytes_per_second.is_set, slice->slices > 1, true},
      {"mtu", slices, typed->mtu_bytes.is_set, slice->slices > 1, true},
      {"nics", slices, typed->nics.is_set, slice->slices > 1, true},
      {"node-link", "more GPUs than one node has", typed->hardware.node_link.text[0],
       chips > slice->chip->node_size, true},
      {"sparsecore-offload", "several chips", typed->sparsecore_offload.is_set, chips > 1, true},
      {"cable-failures-per-day", "a slice of several hosts",
       has_length && typed->reliability.cable_failures_per_day.is_set, parts.cables > 0, true},
      {"switch-failures-per-day", "a slice that has optical switches",
       has_length && typed->reliability.switch_failures_per_day.is_set, parts.switches > 0, true},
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
      {"seq", "a model of text", typed->seq.is_set, reads_text, false},
      {"node-size", "a cluster of GPUs in --on", hardware->node_size.is_set, has_cluster, has_gpus},
      {"node-link", "several nodes of GPUs in --on", hardware->node_link.text[0], has_nodes,
       has_gpus},
      {"cpu", "cpu in --on", typed->cpu.is_set, has_cpu, true},
      {"price", "a chip in --on that it is for", is_priced, uses_price, true},
  };
  return judge(uses, PP_COUNT(uses), result, err);
}

void pp_warn_of_idle_prices(const pp_catalogue *catalogue, const bool *wanted, pp_result *result) {
  bool is_for_all = true;
  for (int i = 0; i < catalogue->count; i++)
    is_for_all &= catalogue->chips[i].has_own_price;
  for (int i = 0; i < catalogue->count && !is_for_all; i++) {
    if (catalogue->chips[i].has_own_price && !wanted[i])
      pp_result_warn(result, "--price for %s has no effect, since that chip is not searched",
                     catalogue->chips[i].name);
  }
}
