/* From a spec to a job and choices: the defaults, and the checks that span several flags. */
#include "job/spec.h"

#include <math.h>

enum { DEFAULT_SEQ = 2048, DEFAULT_PER_DEVICE_BATCH = 12, LARGEST_STEP_EXAMPLES = 1 << 30 };

/* What is not given follows from --seq, or else from MaxText's rl.yml. */
static pp_status resolve_rollouts(const pp_spec *spec, pp_job *job, pp_error *err) {
  enum { PROMPT = 256, OUTPUT = 768, GENERATIONS = 2 };
  int seq = pp_int_or(spec->seq, 0);
  int prompt = seq > 0 ? seq - pp_int_or(spec->output_tokens, seq - seq / 4) : PROMPT;
  prompt = pp_int_or(spec->prompt_tokens, prompt);
  int output = pp_int_or(spec->output_tokens, seq > 0 ? seq - prompt : OUTPUT);
  if (prompt < 1 || output < 1 || (seq > 0 && prompt + output > seq))
    return pp_invalid(err, "--seq %d must hold a prompt and its output; leave it out to fit them",
                      seq);
  job->rollouts = (pp_rollout_shape){.prompt_tokens = prompt,
                                     .output_tokens = output,
                                     .generations = pp_int_or(spec->generations, GENERATIONS)};
  return PP_OK;
}

static pp_status resolve_task(const pp_spec *spec, pp_sampler *sampler, pp_job *job,
                              pp_error *err) {
  job->task = pp_int_or(spec->task, pp_int_or(spec->lora_rank, 0) > 0 ? PP_SFT : PP_PRETRAIN);
  if (pp_has_reference_model(job) && job->model->kind != PP_MODEL_DECODER)
    return pp_invalid(err, "--task %s is modelled for decoders only",
                      pp_training_task_names[job->task]);
  if (job->task != PP_GRPO)
    return spec->prompt_tokens.is_set || spec->output_tokens.is_set || spec->generations.is_set
               ? pp_invalid(err, "--prompt, --output and --generations go with --task grpo")
               : PP_OK;
  job->sampler = sampler;
  if (!sampler)
    return pp_invalid(err, "--task grpo is predicted by estimate and plan only");
  return resolve_rollouts(spec, job, err);
}

static pp_status resolve_seq(const pp_spec *spec, pp_result *warnings, pp_job *job, pp_error *err) {
  int longest = job->model->longest_tokens;
  job->seq = pp_int_or(spec->seq, longest > 0 && longest < DEFAULT_SEQ ? longest : DEFAULT_SEQ);
  if (job->task == PP_GRPO)
    job->seq = pp_int_or(spec->seq, job->rollouts.prompt_tokens + job->rollouts.output_tokens);
  job->mean_tokens = pp_number_or(spec->mean_tokens, 0);
  if (job->mean_tokens > job->seq)
    return pp_invalid(err, "--mean-length %.10g is more than the %d tokens of --seq",
                      job->mean_tokens, job->seq);
  if (pp_model_reads_images(job->model))
    job->seq = job->model->image_tokens;
  else if (longest > 0 && job->seq > longest)
    pp_result_warn(warnings, "--seq %d is beyond the %d tokens that the model's config states",
                   job->seq, longest);
  return PP_OK;
}

static pp_status resolve_images(const pp_spec *spec, pp_job *job, pp_error *err) {
  job->images = pp_int_or(spec->images, 0);
  double tokens = (double)job->images * job->model->tokens_of_an_image;
  if (job->images > 0 && tokens == 0)
    return pp_invalid(err, "--images %d: %s has no vision tower that podplan models", job->images,
                      job->model->name.text);
  if (tokens > job->seq)
    return pp_invalid(
        err, "--images %d takes %.0f tokens, more than the %d of --seq, which includes them",
        job->images, tokens, job->seq);
  return PP_OK;
}

static int batch_forms_given(const pp_spec *spec) {
  return spec->batch.is_set + spec->batch_tokens.is_set + spec->per_device_batch.is_set;
}

bool pp_spec_names_a_batch(const pp_spec *spec) {
  return batch_forms_given(spec) > 0;
}

/* "4M" means 2^22 tokens when that is whole sequences, and a round million when only that is. */
static pp_status batch_of_tokens(pp_token_count count, int seq, int devices, double *out_batch,
                                 pp_error *err) {
  bool only_decimal_divides =
      fmod(count.binary, seq) != 0 && count.decimal > 0 && fmod(count.decimal, seq) == 0;
  double tokens = count.binary == 0 || only_decimal_divides ? count.decimal : count.binary;
  *out_batch = tokens / seq;
  double unit = *out_batch >= devices ? devices : 1;
  if (*out_batch != floor(*out_batch))
    return pp_invalid(err,
                      "--batch-tokens %.0f is not whole sequences of %d; the nearest valid is %.0f",
                      tokens, seq, fmax(1, round(*out_batch / unit)) * unit * seq);
  return PP_OK;
}

static pp_status resolve_batch(const pp_spec *spec, const pp_slice *slice, pp_result *warnings,
                               pp_job *job, pp_error *err) {
  if (batch_forms_given(spec) > 1)
    return pp_invalid(err, "give only one of --batch, --batch-tokens and --per-device-batch");
  int devices = pp_slice_total_devices(slice);
  bool on_gpus = pp_chip_is_gpu(slice->chip);
  double batch = spec->batch.value;
  bool is_rounded = false;
  if (spec->batch_tokens.is_set) {
    PP_TRY(batch_of_tokens(spec->batch_tokens, job->seq, devices, &batch, err));
  } else if (!spec->batch.is_set) {
    double traced = ceil((double)job->model->traced_batch / devices);
    double per_device = pp_number_or(
        spec->per_device_batch, on_gpus ? pp_int_or(spec->gpu.micro_batch, (int)fmax(1, traced))
                                : traced > 0 ? traced
                                             : DEFAULT_PER_DEVICE_BATCH);
    double micro_batch = floor(devices * per_device + 1e-9); /* MaxText rounds down. */
    double step_examples = devices * per_device * pp_int_or(spec->grad_accum, 1);
    if (pp_sequences_per_example(job) > 1 && step_examples == floor(step_examples))
      micro_batch = devices * per_device; /* A group's sequences may be in several. */
    if (micro_batch == 0)
      return pp_invalid(
          err, "--per-device-batch %g is less than one sequence on %d devices; the least is %g",
          per_device, devices, 1.0 / devices);
    is_rounded = devices * per_device - micro_batch > 1e-6;
    batch = micro_batch * pp_int_or(spec->grad_accum, 1);
  }
  int group = pp_sequences_per_example(job);
  if (!spec->batch_tokens.is_set)
    batch *= group;
  else if (fmod(batch, group) != 0)
    return pp_invalid(err, "--batch-tokens must be whole groups of %d sequences of %d", group,
                      job->seq);
  if (batch > LARGEST_STEP_EXAMPLES)
    return pp_invalid(err, "a batch of %.0f sequences is over the limit of %d", batch,
                      LARGEST_STEP_EXAMPLES);
  job->batch = (int)batch;
  if (is_rounded)
    pp_result_warn(warnings,
                   "--per-device-batch is rounded down, as MaxText does, to a batch of %d",
                   job->batch);
  if (job->model->traced_batch == job->batch)
    return PP_OK;
  if (!pp_spec_names_a_batch(spec) && job->model->traced_batch > 0)
    pp_result_warn(warnings,
                   "no batch was given, so the traced one is rounded up to %d; set --batch",
                   job->batch);
  else if (!pp_spec_names_a_batch(spec) && on_gpus)
    pp_result_warn(
        warnings, "no batch was given, so it is a micro-batch for each GPU, %d in all; set --batch",
        job->batch);
  else if (!pp_spec_names_a_batch(spec))
    pp_result_warn(warnings,
                   "no batch was given, so it is MaxText's default of %d sequences a device, "
                   "%d in all; set --batch",
                   DEFAULT_PER_DEVICE_BATCH, job->batch);
  return PP_OK;
}

static pp_status check_trainable(const char *flag, pp_storage storage, pp_error *err) {
  if (storage == PP_STORE_F32 || storage == PP_STORE_BF16)
    return PP_OK;
  return pp_invalid(err,
                    "--%s %s: only frozen weights can be quantised (--lora RANK "
                    "--weight-dtype %s); what is trained is f32 or bf16",
                    flag, pp_storage_names[storage], pp_storage_names[storage]);
}

static pp_status resolve_numerics(const pp_spec *spec, pp_job *job, pp_error *err) {
  job->precision = pp_int_or(spec->precision, PP_BF16_MATMUL);
  job->optimizer = pp_int_or(spec->optimizer, PP_ADAMW);
  job->framework = pp_int_or(spec->framework, PP_MAXTEXT);
  job->plain_attention = pp_int_or(spec->attention, PP_FLASH_ATTENTION) == PP_PLAIN_ATTENTION;
  job->lora_rank = pp_int_or(spec->lora_rank, 0);
  bool is_frozen = job->lora_rank > 0;
  if (is_frozen && job->model->kind == PP_MODEL_CONVOLUTIONAL)
    return pp_invalid(err, "--lora is modelled for transformers only");

  job->weight_storage = pp_int_or(spec->weight_storage, is_frozen ? PP_STORE_BF16 : PP_STORE_F32);
  int trained_storage = is_frozen ? PP_STORE_F32 : (int)job->weight_storage;
  job->moment_storage = pp_int_or(spec->moment_storage, trained_storage);
  job->gradient_storage = pp_int_or(spec->gradient_storage, trained_storage);
  PP_TRY(check_trainable("weight-dtype", trained_storage, err));
  PP_TRY(check_trainable("mu-dtype", job->moment_storage, err));
  return check_trainable("grad-dtype", job->gradient_storage, err);
}

static pp_tuning resolve_tuning(const pp_spec *spec) {
  pp_tuning tuning = {
      .trainer = pp_int_or(spec->trainer, PP_TRAINER_UNSAID),
      .context_strategy = pp_int_or(spec->context_strategy, PP_CONTEXT_ALL_GATHER),
  };
  for (int i = 0; i < PP_TUNING_SWITCHES; i++) {
    if (spec->tuning[i].is_set)
      tuning.switches[i] = spec->tuning[i].value ? PP_YES : PP_NO;
  }
  return tuning;
}

static void resolve_experts(const pp_spec *spec, pp_job *job) {
  bool has_experts = pp_model_routed_experts(job->model) > 0;
  job->capacity_factor = has_experts ? pp_number_or(spec->capacity_factor, 0) : 0;
  job->expert_imbalance = has_experts ? pp_number_or(spec->expert_imbalance, 1) : 1;
}

static pp_status resolve_hosts(const pp_spec *spec, const pp_chip *chip, pp_result *warnings,
                               pp_job *job, pp_error *err) {
  job->sparsecore_offload =
      pp_int_or(spec->sparsecore_offload, chip->collective_offload == PP_OFFLOAD_DEFAULT);
  if (job->sparsecore_offload && chip->collective_offload == PP_OFFLOAD_ABSENT)
    return pp_invalid(err, "--sparsecore-offload: %s cannot run collectives on SparseCores",
                      chip->name);
  job->input_examples_per_second = pp_number_or(spec->input_examples_per_second, 0);
  job->nics = pp_int_or(spec->nics, 0);
  job->mtu_bytes = pp_int_or(spec->mtu_bytes, 0);
  job->dcn_bytes_per_second = pp_number_or(spec->dcn_bytes_per_second, 0);
  if (job->dcn_bytes_per_second > 0 && job->dcn_bytes_per_second < 1e6)
    return pp_invalid(err,
                      "--dcn-bandwidth is below 1 MB/s; give its unit, as in 6.25GB/s or 50Gbps");
  if (job->nics > chip->nics_per_host)
    pp_result_warn(
        warnings, "a %s host is known to have %d network cards; more are taken to add as much each",
        chip->name, chip->nics_per_host);
  return PP_OK;
}

pp_status pp_spec_job(const pp_spec *spec, const pp_spec_context *context, const pp_slice *slice,
                      pp_job *out_job, pp_error *err) {
  pp_job job = {.model = context->model,
                .tuning = resolve_tuning(spec),
                .reliability = pp_reliability_resolve(&spec->reliability, slice->chip)};
  PP_TRY(pp_spec_check_kind(spec, slice->chip, err));
  PP_TRY(resolve_task(spec, context->sampler, &job, err));
  PP_TRY(resolve_seq(spec, context->warnings, &job, err));
  PP_TRY(resolve_images(spec, &job, err));
  PP_TRY(resolve_batch(spec, slice, context->warnings, &job, err));
  PP_TRY(resolve_numerics(spec, &job, err));
  resolve_experts(spec, &job);
  PP_TRY(resolve_hosts(spec, slice->chip, context->warnings, &job, err));
  if (pp_chip_is_gpu(slice->chip))
    pp_spec_gpu_job(spec, &job);
  job.constants = pp_calibration_resolve(context->calibration, slice->chip, job.framework);
  *out_job = job;
  return PP_OK;
}

static pp_status resolve_mesh(const pp_spec *spec, int *mesh, pp_error *err) {
  const char *remainder = NULL;
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    mesh[axis] = pp_int_or(spec->mesh[axis], 0);
    if (mesh[axis] != PP_REMAINDER)
      continue;
    if (remainder)
      return pp_invalid(err, "only one mesh size may be -1, but --%s and --%s are", remainder,
                        pp_mesh_axis_names[axis]);
    remainder = pp_mesh_axis_names[axis];
  }
  return PP_OK;
}

pp_status pp_spec_choices(const pp_spec *spec, pp_choices *out_choices, pp_error *err) {
  /* MaxText's per-device batch is that of a micro-batch, so giving it fixes their number. */
  int grad_accum = pp_int_or(spec->grad_accum, spec->per_device_batch.is_set ? 1 : 0);
  *out_choices = (pp_choices){
      .plan.layout = {.slice.twisted = spec->hardware.twisted,
                      .grad_accum = grad_accum,
                      .microbatches = pp_int_or(spec->microbatches, 0),
                      .zero = pp_int_or(spec->zero, 0)},
      .plan.savings = {.remat = spec->remat.value,
                       .vocab_tiling = pp_int_or(spec->vocab_tiling, 0),
                       .offload_optimizer = spec->offload.optimizer,
                       .offload_parameters = spec->offload.parameters},
      .twist_fixed = spec->hardware.twisted,
      .remat_fixed = spec->remat.is_set,
      .offload_fixed = spec->offload.is_set,
  };
  PP_TRY(pp_spec_gpu_choices(spec, out_choices, err));
  return resolve_mesh(spec, out_choices->plan.layout.mesh, err);
}

pp_status pp_spec_resolve(const pp_spec *spec, const pp_spec_context *context, pp_job *out_job,
                          pp_choices *out_choices, pp_error *err) {
  pp_slice *slice = &out_choices->plan.layout.slice;
  PP_TRY(pp_spec_choices(spec, out_choices, err));
  PP_TRY(pp_hardware_resolve(&spec->hardware, context->catalogue, context->warnings, slice,
                             &out_choices->shape_fixed, err));
  out_choices->twist_fixed |= out_choices->shape_fixed;
  return pp_spec_job(spec, context, slice, out_job, err);
}
