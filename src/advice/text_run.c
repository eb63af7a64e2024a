#include "advice/text_run.h"

#include "base/format.h"
#include "diagnose/text/allocation_values.h"
#include "diagnose/text/settings.h"
#include "model/builtin.h"
#include "train/flops.h"

/* A report's capacity names the chip. Old wordings count what the runtime reserves. */
static void infer_chip(const pp_memory_report *memory, const pp_catalogue *catalogue,
                       json_object *settings) {
  const pp_chip *found = NULL;
  for (const pp_chip *chip = catalogue->chips; chip < catalogue->chips + catalogue->count; chip++) {
    if (!chip->is_unreleased &&
        fabs(memory->capacity_bytes / chip->hbm_usable_bytes_per_device - 1) < 0.002)
      found = chip;
  }
  if (found && !pp_setting(settings, "chip"))
    pp_put_string(settings, "chip", found->name);
}

/* Fills in the settings that the log's figures imply. */
static void infer_sizes(pp_text_run *run, const pp_catalogue *catalogue, json_object *settings) {
  pp_step_log *log = &run->reports.log;
  double device_tokens = log->tokens_per_second_per_device * log->step_seconds;
  double devices = log->tokens_per_step / device_tokens;
  pp_known_hardware known = pp_settings_hardware(settings, catalogue);
  if (known.chip && isnan(log->tflops_per_device) && log->quoted_mfu < 1)
    log->tflops_per_device = 1e-12 * log->quoted_mfu *
                             known.chip->flops_per_second[PP_BF16_MATMUL] /
                             known.chip->devices_per_chip;
  /* Padding is left out of the step's tokens, so only a whole number is trusted. */
  if (!known.devices && devices >= 0.5 && fabs(devices / round(devices) - 1) < 0.002 &&
      (devices < 64 || fmod(round(devices), 64) == 0))
    pp_put_string(settings, "devices", pp_format_exact(round(devices)).text);
  double accumulated = pp_setting_number(settings, "gradient_accumulation_steps", 1);
  double seq = pp_setting_number(settings, "max_target_length", 2048);
  double batch = round(device_tokens / seq / accumulated * 16) / 16;
  if (batch > 0 && isfinite(batch) && !pp_setting(settings, "per_device_batch_size"))
    pp_put_string(settings, "per_device_batch_size", pp_format_exact(batch).text);
  if (isnan(log->tokens_per_step) && known.devices && pp_setting(settings, "max_target_length"))
    log->tokens_per_step = floor(known.devices * fmax(known.slices, 1) *
                                 pp_setting_number(settings, "per_device_batch_size", NAN)) *
                           seq * accumulated;
}

static void put_size(json_object *settings, const char *name, double size) {
  if (size > 0 && !pp_setting(settings, name))
    pp_put_string(settings, name, pp_format_exact(size).text);
}

/* A job that is described in words is estimated as its MaxText options would be. */
static bool take_remarks(const pp_remarks *said, const pp_circumstances *known,
                         json_object *settings, pp_result *warnings) {
  pp_known_hardware hardware = pp_settings_hardware(settings, known->catalogue);
  double devices = hardware.devices * fmax(hardware.slices, 1);
  double batch = said->device_batch > 0 ? said->device_batch : said->batch / devices;
  if (!(known->model || said->model.text[0]) || !isfinite(batch) || isnan(said->seq) ||
      devices == 0)
    return false;
  if (!known->model)
    pp_put_string(settings, "model_name", said->model.text);
  put_size(settings, "per_device_batch_size", batch);
  put_size(settings, "max_target_length", said->seq);
  put_size(settings, "ici_data_parallelism", hardware.slices > 1 ? 0 : said->dp);
  put_size(settings, "ici_fsdp_parallelism", said->fsdp);
  put_size(settings, "ici_tensor_parallelism", said->tp);
  put_size(settings, "ici_expert_parallelism", said->ep);
  pp_result_warn(warnings,
                 "the job is read from its description; full remat and Adam in f32 are assumed");
  return true;
}

static void estimate_launch(pp_text_run *run, const pp_circumstances *known, json_object *settings,
                            pp_result *warnings) {
  const pp_chip *chip = run->evidence.hardware.chip;
  json_object *assumed = NULL;
  /* Copies of a model need the same memory on any number of devices. */
  bool is_replicated =
      pp_setting(settings, "per_device_train_batch_size") && !pp_setting(settings, "fsdp");
  if (chip && !run->evidence.hardware.devices && is_replicated &&
      json_object_deep_copy(settings, &assumed, NULL) == 0)
    pp_put_string(assumed, "chips", pp_format_exact(chip->chips_per_host).text);
  if (pp_launch_estimate(assumed ? assumed : settings, known->model, known->catalogue,
                         known->calibration, &run->launch, &run->no_estimate) == PP_OK) {
    run->evidence.setup = &run->launch.setup;
    if (assumed)
      pp_result_warn(warnings, "one host is assumed; --slice names another size");
    if (run->launch.assumption.text[0])
      pp_result_warn(warnings, "%s", run->launch.assumption.text);
    if (!pp_setting(settings, "per_device_batch_size|per_device_train_batch_size"))
      pp_result_warn(warnings, "no batch is stated, so MaxText's default is assumed");
    double ratio = pp_model_parameters(&run->launch.model) / run->reports.log.parameters;
    if (fabs(ratio - 1) > 0.1)
      pp_result_warn(warnings,
                     "the model that was estimated has %.3g times the "
                     "parameters that the log states; check --model",
                     ratio);
  }
  json_object_put(assumed);
}

/* The model that is named, though no job may be estimated; NULL without one. */
static const pp_model *find_model(pp_text_run *run, const pp_circumstances *known,
                                  const json_object *settings) {
  if (known->model)
    return known->model;
  if (pp_setting(settings, "model_name_or_path|model_name|base_emb_dim"))
    return pp_launch_read_model(settings, &run->launch, NULL) == PP_OK ? &run->launch.model : NULL;
  pp_builtin builtin;
  const char *name = run->reports.remarks.model.text;
  if (!*name || pp_builtin_find(name, &builtin, NULL) != PP_OK)
    return NULL;
  run->launch.model = builtin.model;
  return &run->launch.model;
}

static double count_parameters(const pp_step_log *log, const pp_model *model, bool is_given) {
  if (log->parameters > 0 && !is_given)
    return log->parameters;
  return model ? pp_model_parameters(model) : log->quoted_parameters;
}

static pp_label list_platforms(const pp_platforms *platforms) {
  pp_label names = {""};
  for (size_t i = 0; i < platforms->count; i++)
    names = pp_label_printf("%s%s%s", names.text, i ? " and " : "", platforms->items[i].chip->name);
  return names;
}

pp_status pp_text_run_estimate(pp_text_run *run, const pp_circumstances *known,
                               json_object *settings, pp_result *warnings, pp_error *err) {
  pp_text_reports *reports = &run->reports;
  PP_TRY(pp_settings_take_hardware(known->hardware, known->catalogue, settings, err));
  infer_chip(&reports->memory, known->catalogue, settings);
  infer_sizes(run, known->catalogue, settings);
  const pp_model *model = find_model(run, known, settings);
  run->evidence = (pp_evidence){.text = pp_paste_all(&reports->paste),
                                .settings = settings,
                                .software = reports->software,
                                .failures = &reports->failures,
                                .server = &reports->server,
                                .hardware = pp_settings_hardware(settings, known->catalogue),
                                .parameters = count_parameters(&reports->log, model, known->model)};
  bool has_failed = reports->memory.space || reports->failures.failure.at;
  if (pp_evidence_is_serving(&run->evidence) &&
      !pp_passage_has_any(run->evidence.text, "completed step:"))
    pp_error_write(&run->no_estimate, PP_ERR_INVALID,
                   "this job serves; `podplan infer` predicts it");
  else if (reports->platforms.count > 0 && !run->evidence.hardware.chip)
    pp_error_write(&run->no_estimate, PP_ERR_INVALID, "the script sets up %s; give --slice",
                   list_platforms(&reports->platforms).text);
  else if (reports->has_settings || take_remarks(&reports->remarks, known, settings, warnings) ||
           !has_failed) /* A model alone says too little of a failure. */
    estimate_launch(run, known, settings, warnings);
  const pp_setup *setup = run->evidence.setup;
  if (setup)
    pp_match_allocations(setup->job, &setup->candidate->plan.layout, &reports->memory);
  if (model)
    pp_match_allocation_widths(model, &reports->memory);
  return PP_OK;
}

double pp_reported_mfu(const pp_text_run *run) {
  const pp_chip *chip = run->evidence.hardware.chip;
  return chip ? run->reports.log.tflops_per_device * 1e12 * chip->devices_per_chip /
                    chip->flops_per_second[PP_BF16_MATMUL]
              : NAN;
}

double pp_achieved_mfu(const pp_text_run *run) {
  const pp_setup *setup = run->evidence.setup;
  if (!setup)
    return NAN;
  const pp_plan *plan = &setup->candidate->plan;
  const pp_slice *slice = &plan->layout.slice;
  double device_flops =
      slice->chip->flops_per_second[PP_BF16_MATMUL] / slice->chip->devices_per_chip;
  return pp_count_flops(setup->job, &plan->savings).model / run->reports.log.step_seconds /
         (device_flops * pp_slice_total_devices(slice));
}
