#include "frameworks/maxtext/read.h"

#include "base/format.h"
#include "frameworks/maxtext/kernels.h"
#include <math.h>

/* MaxText's axes, each with the one of podplan's that it counts as. */
static const struct {
  const char *name;
  pp_mesh_axis axis;
} axes[] = {{"data", PP_DP},
            {"diloco", PP_DP},
            {"fsdp", PP_FSDP},
            {"fsdp_transpose", PP_FSDP},
            {"tensor", PP_TP},
            {"tensor_transpose", PP_TP},
            {"tensor_sequence", PP_TP},
            {"expert", PP_EP},
            {"pipeline", PP_PP},
            {"context", PP_CP},
            {"context_usp_ulysses", PP_CP},
            {"sequence", PP_CP}};

/* The mesh within a slice ("ici"), or across slices ("dcn"). */
typedef struct {
  double sizes[PP_MESH_AXES], product;
  int open_axis; /* The one that takes the remainder, or -1. */
} mesh_level;

static mesh_level read_level(const json_object *settings, const char *level) {
  mesh_level read = {.sizes = {1, 1, 1, 1, 1, 1}, .product = 1, .open_axis = -1};
  for (size_t i = 0; i < PP_COUNT(axes); i++) {
    pp_label name = pp_label_printf("%s_%s_parallelism", level, axes[i].name);
    double size = pp_setting_number(settings, name.text, 0);
    if (size < 0)
      read.open_axis = (int)axes[i].axis;
    if (size > 0) {
      read.sizes[axes[i].axis] *= size;
      read.product *= size;
    }
  }
  bool is_within = strcmp(level, "ici") == 0;
  const char *usually_open = is_within ? "ici_fsdp_parallelism" : "dcn_data_parallelism";
  if (read.open_axis < 0 && pp_setting_number(settings, usually_open, 0) == 0)
    read.open_axis = is_within ? PP_FSDP : PP_DP;
  return read;
}

double pp_maxtext_stated_devices(const json_object *settings) {
  mesh_level within = read_level(settings, "ici");
  return within.open_axis < 0 && within.product > 1 ? within.product : 0;
}

double pp_maxtext_stated_slices(const json_object *settings) {
  mesh_level across = read_level(settings, "dcn");
  return across.product > 1 ? across.product : 0;
}

static pp_status set_number(pp_spec *spec, const char *flag, double value, pp_error *err) {
  return pp_spec_set(spec, flag, pp_format_exact(value).text, err);
}

static pp_status fill_open_axis(mesh_level *level, const char *name, double count,
                                const char *counted, pp_error *err) {
  if (level->open_axis < 0)
    return PP_OK;
  if (fmod(count, level->product) != 0)
    return pp_invalid(
        err,
        "the %s_*_parallelism options multiply to %g, which does not divide the number of %s, %g",
        name, level->product, counted, count);
  level->sizes[level->open_axis] *= count / level->product;
  return PP_OK;
}

static pp_status read_mesh(const json_object *settings, int devices, pp_spec *spec, pp_error *err) {
  mesh_level within = read_level(settings, "ici");
  mesh_level across = read_level(settings, "dcn");
  PP_TRY(fill_open_axis(&within, "ici", devices, "devices", err));
  PP_TRY(fill_open_axis(&across, "dcn", pp_int_or(spec->hardware.slices, 1), "slices", err));
  for (int axis = 0; axis < PP_MESH_AXES; axis++)
    PP_TRY(
        set_number(spec, pp_mesh_axis_names[axis], within.sizes[axis] * across.sizes[axis], err));
  double microbatches = pp_setting_number(settings, "num_pipeline_microbatches", 0);
  if (microbatches > 0 && spec->mesh[PP_PP].value > 1)
    PP_TRY(set_number(spec, "microbatches", microbatches, err));
  return PP_OK;
}

static void spell_kept(const json_object *settings, const pp_maxtext_manners *manners,
                       const char *place, const char *verb, pp_buffer *out) {
  static const char *const fused[] = {"qkv_proj", "kv_proj", "mlpwi", "attention_out"};
  bool is_first = true;
  for (size_t i = 0; i < PP_TENSOR_COUNT + PP_COUNT(fused); i++) {
    const char *name = i < PP_TENSOR_COUNT ? pp_tensor_names[i] : fused[i - PP_TENSOR_COUNT];
    if (!pp_setting_is(settings, name, place))
      continue;
    if (manners->alias.name && strcmp(name, manners->alias.name) == 0)
      name = pp_tensor_names[manners->alias.tensor];
    if (is_first)
      pp_buffer_join(out, ";", "%s:%s", verb, name);
    else
      pp_buffer_printf(out, "+%s", name);
    is_first = false;
  }
}

static pp_status read_savings(const json_object *settings, const pp_model *model, pp_spec *spec,
                              pp_error *err) {
  spec->offload = (pp_optional_offload){
      .is_set = true,
      .optimizer = pp_setting_is(settings, "optimizer_memory_host_offload", "true"),
      .parameters = pp_setting_is(settings, "parameter_memory_host_offload", "true")};
  const char *policy = pp_setting(settings, "remat_policy");
  if (!pp_setting_is(settings, "remat_policy", "custom"))
    return pp_spec_set(spec, "remat", policy ? policy : "full", err);
  pp_buffer spelled = {0};
  spell_kept(settings, &model->maxtext.manners, "device", "save", &spelled);
  spell_kept(settings, &model->maxtext.manners, "offload", "offload", &spelled);
  pp_status status =
      pp_spec_set(spec, "remat", spelled.length ? spelled.data : "save:decoder_layer_input", err);
  pp_buffer_free(&spelled);
  return status;
}

/* The options whose value is a flag's. */
static const struct {
  const char *names, *flag;
} copies[] = {{"per_device_batch_size", "per-device-batch"},
              {"max_target_length", "seq"},
              {"gradient_accumulation_steps", "grad-accum"},
              {"num_vocab_tiling", "vocab-tiling"}};

/* What the options that choose a word mean in flags. Later rows win. */
static const struct {
  const char *names, *values, *flag, *value;
} translations[] = {
    {"quantization", "*int8*|intmp", "precision", "int8"},
    {"quantization", "*fp8*|*FP8*", "precision", "fp8"},
    {"quantization", "*fp4*", "precision", "fp4"},
    {"attention", "dot_product", "attention", "plain"},
    {"opt_type", "sgd", "optimizer", "sgd"},
    {"opt_type", "muon", "optimizer", "muon"},
    {"weight_dtype", "*bfloat16*", "weight-dtype", "bf16"},
    {"mu_dtype", "*float32*", "mu-dtype", "f32"},
    {"mu_dtype", "*bfloat16*", "mu-dtype", "bf16"},
    {"grad_dtype", "*bfloat16*", "grad-dtype", "bf16"},
    {"use_sft", "true", "task", "sft"},
    {"shard_optimizer_over_data", "true", "zero", "1"},
    {"context_parallel_strategy", "ring|usp", "cp-strategy", "ring"},
    {"context_parallel_strategy", "ulysses", "cp-strategy", "ulysses"},
};

static pp_status read_adapters(const json_object *settings, pp_spec *spec, pp_error *err) {
  if (!pp_setting_is(settings, "lora.enable_lora|enable_lora", "true"))
    return PP_OK;
  const char *rank = pp_setting(settings, "lora.lora_rank|lora_rank");
  if (!rank)
    return pp_invalid(err, "LoRA is on, but lora.lora_rank is not stated");
  PP_TRY_IN(pp_spec_set(spec, "lora", rank, err), err, "lora.lora_rank");
  const char *frozen = pp_setting(settings, "lora.lora_weight_qtype|lora_weight_qtype");
  if (frozen && pp_name_is_among(frozen, "*4*|*8*"))
    PP_TRY(pp_spec_set(spec, "weight-dtype", strchr(frozen, '8') ? "int8" : "int4", err));
  return PP_OK;
}

static pp_status check_objective(const json_object *settings, pp_error *err) {
  static const char *const objectives[][2] = {
      {"use_grpo", "reinforcement learning spends most of a step sampling its rollouts"},
      {"use_distillation", "distillation also runs a teacher"}};
  for (size_t i = 0; i < PP_COUNT(objectives); i++) {
    if (pp_setting_is(settings, objectives[i][0], "true"))
      return pp_invalid(err, "%s, which is not modelled", objectives[i][1]);
  }
  if (pp_setting_is(settings, "dpo.algo|algo", "orpo"))
    return pp_invalid(err, "ORPO trains on pairs without a reference model, which is not modelled");
  return PP_OK;
}

/* The defaults are those of post_train/dpo.yml. */
static pp_status read_preferences(const json_object *settings, pp_spec *spec, pp_error *err) {
  if (!pp_setting_is(settings, "use_dpo", "true"))
    return PP_OK;
  PP_TRY(pp_spec_set(spec, "task", "dpo", err));
  PP_TRY(set_number(spec, "seq", pp_setting_number(settings, "max_target_length", 512), err));
  double pairs = pp_setting_number(settings, "per_device_batch_size", 2);
  if (!pp_setting_is(settings, "use_tunix_gradient_accumulation",
                     "true")) /* It loads whole batches. */
    pairs *= pp_setting_number(settings, "gradient_accumulation_steps", 1);
  return set_number(spec, "per-device-batch", pairs, err);
}

/* A value that cannot be read must not pass for the default. */
static pp_status check_values(const json_object *settings, pp_error *err) {
  static const char decisive[] = "remat_policy|quantization|attention|*_dtype|opt_type|"
                                 "per_device_*|max_target_length|lora.*|*_host_offload|"
                                 "shard_optimizer_over_data";
  json_object_iter entry;
  json_object_object_foreachC(settings, entry) {
    const char *text = json_object_get_string(entry.val);
    bool is_size = pp_name_is_among(entry.key, "ici_*|dcn_*") &&
                   pp_name_is_among(entry.key, "*_parallelism") &&
                   !pp_name_is_among(entry.key, "ici_parallelism|dcn_parallelism");
    bool is_path = pp_name_is_among(entry.key, "*_path");
    if (strchr(text, '$') && !is_path && (is_size || pp_name_is_among(entry.key, decisive)))
      return pp_invalid(err, "%s is a shell variable that the text does not set", entry.key);
    if (is_size && isnan(pp_setting_number(settings, entry.key, NAN)))
      return pp_invalid(err, "%s is '%.40s', which is no number", entry.key, text);
  }
  return PP_OK;
}

static const char sparsecore_flags[] = "--xla_tpu_enable_sparse_core_collective_offload_all_gather|"
                                       "--xla_tpu_enable_sparse_core_collective_offload_all_reduce";

/* Of a policy that was written out as a custom one. */
static void restore_name(const pp_model *model, pp_remat *remat) {
  for (int i = 0; i < pp_remat_named_count(); i++) {
    pp_remat named = pp_remat_named(i);
    pp_remat written = named;
    if (model->maxtext.has_plain_mlp)
      written.named[PP_TENSOR_MLP_UP] = PP_RECOMPUTE;
    if (memcmp(written.named, remat->named, sizeof remat->named) == 0)
      *remat = named;
  }
}

pp_status pp_maxtext_read_spec(const json_object *settings, const pp_model *model,
                               const pp_chip *chip, int devices, pp_spec *spec, pp_error *err) {
  PP_TRY(check_objective(settings, err));
  PP_TRY(check_values(settings, err));
  for (size_t i = 0; i < PP_COUNT(copies); i++) {
    const char *text = pp_setting(settings, copies[i].names);
    if (text)
      PP_TRY(pp_spec_set(spec, copies[i].flag, text, err));
  }
  for (size_t i = 0; i < PP_COUNT(translations); i++) {
    const char *text = pp_setting(settings, translations[i].names);
    if (text && pp_name_is_among(text, translations[i].values))
      PP_TRY(pp_spec_set(spec, translations[i].flag, translations[i].value, err));
  }
  const char *capacity = pp_setting(settings, "capacity_factor");
  if (capacity && *capacity != '-') /* A negative one is dropless. */
    PP_TRY(pp_spec_set(spec, "capacity-factor", capacity, err));
  if (pp_setting(settings, sparsecore_flags) && chip->collective_offload != PP_OFFLOAD_ABSENT)
    spec->sparsecore_offload = pp_some_int(pp_setting_is(settings, sparsecore_flags, "true"));
  PP_TRY(read_preferences(settings, spec, err));
  PP_TRY(read_adapters(settings, spec, err));
  PP_TRY(read_savings(settings, model, spec, err));
  if (model->maxtext.has_plain_mlp && !spec->remat.value.name) /* Its mlpwi is one tensor. */
    spec->remat.value.named[PP_TENSOR_MLP_UP] = PP_RECOMPUTE;
  PP_TRY(read_mesh(settings, devices, spec, err));
  if (pp_maxtext_spells_out(&spec->remat.value, model, spec->mesh[PP_PP].value))
    restore_name(model, &spec->remat.value);
  return PP_OK;
}

static pp_said said(bool is_on) {
  return is_on ? PP_YES : PP_NO;
}

static pp_said read_attention_tuning(const json_object *settings) {
  double block = pp_setting_number(settings, "sa_block_q|sa_block_kv", 0);
  if (pp_setting_is(settings, "sa_use_fused_bwd_kernel", "true"))
    return PP_YES;
  return block > 0 ? said(block > PP_SPLASH_DEFAULT_BLOCK) : PP_UNSAID;
}

static pp_said read_expert_tuning(const json_object *settings, const pp_job *job,
                                  const pp_layout *layout) {
  if (job->model->maxtext.experts == 0)
    return PP_UNSAID;
  if (pp_setting_is(settings, "use_tokamax_gmm", "true"))
    return PP_YES;
  static const char model_keys[] = "wi_tile_fwd_embed_dim|tile_embed_dim|tile_activation_dim";
  static const char expert_keys[] = "wi_tile_fwd_mlp_dim|tile_mlp_dim|tile_weight_dim";
  bool has_rows = pp_setting(settings, "wi_tile_fwd_batch_seq|tile_batch_seq");
  if (!has_rows && !pp_setting(settings, model_keys) && !pp_setting(settings, expert_keys))
    return PP_UNSAID;
  double model_side = pp_setting_number(settings, model_keys, PP_EXPERT_DEFAULT_TILE);
  double expert_side = pp_setting_number(settings, expert_keys, PP_EXPERT_DEFAULT_TILE);
  pp_expert_tile tuned = pp_maxtext_expert_tile(job, layout, true);
  pp_expert_tile usual = pp_maxtext_expert_tile(job, layout, false);
  return said((has_rows && model_side == tuned.model_side && expert_side == tuned.expert_side) ||
              model_side > fmax(usual.model_side, PP_EXPERT_DEFAULT_TILE) ||
              expert_side > fmax(usual.expert_side, PP_EXPERT_DEFAULT_TILE));
}

static pp_said read_scheduler_tuning(const json_object *settings) {
  if (pp_setting_is(settings, "--xla_enable_async_all_gather", "false"))
    return PP_NO;
  bool overlaps = pp_setting_is(settings, sparsecore_flags, "true") ||
                  pp_setting_is(settings, "--xla_tpu_enable_async_collective_fusion", "true");
  return overlaps ? PP_YES : PP_UNSAID;
}

pp_tuning pp_maxtext_read_tuning(const json_object *settings, const pp_job *job,
                                 const pp_layout *layout) {
  pp_tuning tuning = job->tuning;
  const char *scales = pp_setting(settings, "weight_quantization_calibration_method");
  tuning.switches[PP_UNROLLED_LAYERS] =
      said(pp_setting_is(settings, "scan_layers", "false") || job->model->maxtext.cannot_scan);
  tuning.switches[PP_TUNED_ATTENTION] = read_attention_tuning(settings);
  tuning.switches[PP_TUNED_EXPERTS] = read_expert_tuning(settings, job, layout);
  tuning.switches[PP_SCHEDULER_FLAGS] = read_scheduler_tuning(settings);
  tuning.switches[PP_FUSED_LOSS] = PP_NO;
  tuning.switches[PP_QUANTIZED_GATHERS] =
      said(job->precision == PP_FP8_MATMUL && pp_starts_with(scales, "fixed"));
  return tuning;
}
