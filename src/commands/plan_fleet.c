/* podplan plan without a slice: the cheapest slices that do the job, or the smallest that fit it.
 */
#include "advice/idle_flags.h"
#include "base/format.h"
#include "base/parallel.h"
#include "commands/export_options.h"
#include "commands/job_options.h"
#include "commands/task.h"
#include "frameworks/rules.h"
#include "machine/slice_name.h"
#include "train/fleet.h"
#include "views/plan.h"
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MOST_CHIPS = 16384, DEFAULT_BATCH_TOKENS = 1 << 22, DEFAULT_BATCH_IMAGES = 4096 };

static const double starved_mfu = 0.15;

static pp_status read_limits(const pp_request *request, const pp_task *task,
                             pp_fleet_limits *limits, pp_error *err) {
  double days = INFINITY;
  *limits = (pp_fleet_limits){
      .tokens = task->tokens, .most_dollars = INFINITY, .most_chips = DEFAULT_MOST_CHIPS};
  PP_TRY(pp_request_quantity(request, "days", PP_UNIT_DAYS, 1e-6, 1e6, &days, err));
  PP_TRY(pp_request_quantity(request, "budget", PP_UNIT_DOLLARS, 0.01, 1e15, &limits->most_dollars,
                             err));
  PP_TRY(pp_request_int(request, "max-chips", 1, 1 << 20, &limits->most_chips, err));
  PP_TRY(pp_request_int(request, "slices", 1, PP_MAX_SLICES, &limits->slices, err));
  limits->most_seconds = days * 86400;
  if (isinf(days) && isinf(limits->most_dollars))
    limits->goal = PP_WANTS_SMALLEST;
  if (limits->goal == PP_WANTS_SMALLEST && !pp_request_text(request, "chip"))
    return pp_invalid(
        err, "name the hardware (--slice v5p-256), or let plan choose it: --chip v6e for the "
             "smallest slice that fits, or --tokens N with --days D or --budget DOLLARS for the "
             "cheapest");
  if (pp_request_text(request, "per-device-batch"))
    return pp_invalid(
        err,
        "--per-device-batch would be another job on each slice; give --batch or --batch-tokens");
  return PP_OK;
}

static pp_status read_chips(const pp_request *request, const pp_catalogue *catalogue, bool *wanted,
                            pp_error *err) {
  const char *text = pp_request_text(request, "chip");
  for (int i = 0; i < catalogue->count; i++)
    wanted[i] = !text && !pp_chip_is_gpu(&catalogue->chips[i]) &&
                pp_chip_has_price(&catalogue->chips[i]) && !catalogue->chips[i].is_unreleased;
  if (text)
    PP_TRY_IN(pp_chips_find(catalogue, text, wanted, err), err, "--chip");
  return PP_OK;
}

static bool mixes_kinds(const pp_catalogue *catalogue, const bool *wanted) {
  bool has_kind[2] = {false, false};
  for (int i = 0; i < catalogue->count; i++)
    has_kind[pp_chip_is_gpu(&catalogue->chips[i])] |= wanted[i];
  return has_kind[0] && has_kind[1];
}

/* Reads the job for one kind of chip. Only the first reading warns. */
static pp_status read_job_for(const pp_task *task, const pp_spec *spec, const pp_chip *chip,
                              pp_result *result, pp_job *job, pp_error *err) {
  pp_slice one_chip = {chip, {chip->axes, {1, 1, 1}}, false, 1};
  bool has_batch = pp_spec_names_a_batch(&task->spec);
  pp_spec_context context = {.model = &task->model,
                             .calibration = &task->calibration,
                             .warnings = has_batch ? result : NULL,
                             .sampler = task->sampler};
  PP_TRY(pp_spec_job(spec, &context, &one_chip, job, err));
  job->tuning = pp_framework_tuning(job, chip);
  if (has_batch)
    return PP_OK;
  job->batch = pp_model_reads_images(&task->model)
                   ? DEFAULT_BATCH_IMAGES
                   : (int)fmax(1, exp2(floor(log2((double)DEFAULT_BATCH_TOKENS / job->seq))));
  job->batch *= pp_sequences_per_example(job);
  if (result)
    pp_result_warn(result, "no batch was given, so it is taken to be %d; set --batch",
                   job->batch / pp_sequences_per_example(job));
  return PP_OK;
}

static pp_status search_chips(const pp_request *request, const pp_task *task,
                              const pp_fleet_limits *limits, pp_result *result, pp_fleet *fleet,
                              pp_error *err) {
  bool wanted[PP_MAX_CHIP_KINDS] = {0};
  PP_TRY(read_chips(request, &task->catalogue, wanted, err));
  const char *names = pp_request_text(request, "chip");
  pp_result *warnings = result;
  /* The newest first: they tend to be the cheapest, which lets the rest be pruned. */
  for (int i = task->catalogue.count - 1; i >= 0; i--) {
    pp_job job;
    if (!wanted[i])
      continue;
    /* Among TPUs and GPUs, each takes the flags that are for its kind. */
    const pp_chip *chip = &task->catalogue.chips[i];
    bool is_mixed = mixes_kinds(&task->catalogue, wanted);
    pp_spec spec = is_mixed ? pp_spec_for_kind(&task->spec, chip) : task->spec;
    pp_choices choices;
    if (!is_mixed)
      PP_TRY(pp_hardware_check_kind(&spec.hardware, chip, err));
    if (limits->goal == PP_WANTS_CHEAPEST || (names && strchr(names, ',')))
      PP_TRY(pp_require_price(chip, err));
    if (chip->is_unreleased)
      pp_result_warn(warnings, "%s", pp_chip_order_obstacle(chip).text);
    PP_TRY(pp_spec_choices(&spec, &choices, err));
    PP_TRY(read_job_for(task, &spec, chip, result, &job, err));
    pp_layout open = choices.plan.layout;
    open.slice.chip = names && !strchr(names, ',') ? chip : NULL;
    PP_TRY(pp_check_idle_flags(task, &job, &open, result, err));
    PP_TRY(pp_fleet_add_chip(fleet, &job, chip, &choices, limits, &task->search, err));
    result = NULL;
  }
  return PP_OK;
}

/* Says what the job would cost without the budget or, failing that, without the deadline. */
static pp_status explain_no_offer(const pp_request *request, const pp_task *task,
                                  pp_fleet_limits limits, pp_fleet *fleet, pp_result *result,
                                  pp_error *err) {
  if (isfinite(limits.most_dollars)) {
    limits.most_dollars = INFINITY;
    PP_TRY(search_chips(request, task, &limits, NULL, fleet, err));
  }
  if (fleet->count == 0 && isfinite(limits.most_seconds)) {
    limits.most_seconds = INFINITY, limits.goal = PP_WANTS_SOONEST;
    PP_TRY(search_chips(request, task, &limits, NULL, fleet, err));
  }
  const pp_offer *best = &fleet->offers[0];
  if (fleet->count == 0)
    pp_error_write(err, PP_ERR_NO_ANSWER,
                   "the job fits no slice of up to %d chips; raise --max-chips, or give --slice to "
                   "see what is short",
                   limits.most_chips);
  else
    pp_error_write(
        err, PP_ERR_NO_ANSWER, "no slice of up to %d chips does the job %s is %s, at %s and %s%s",
        limits.most_chips,
        limits.goal == PP_WANTS_SOONEST ? "in time; the soonest"
                                        : "within the budget; the cheapest",
        pp_slice_describe(&best->candidate.plan.layout.slice).text,
        pp_format_seconds(best->run_seconds).text, pp_format_dollars(best->run_dollars).text,
        limits.goal == PP_WANTS_SOONEST ? ". A larger --batch or --max-chips would be sooner" : "");
  pp_page_add(result, PP_ITEM_HEADLINE, "No slice does this job within the limits");
  return PP_ERR_NO_ANSWER;
}

static pp_status plan_fleet(const pp_request *request, const pp_task *task, pp_fleet *fleet,
                            pp_result *result, pp_error *err) {
  pp_fleet_limits limits;
  bool wanted[PP_MAX_CHIP_KINDS] = {0};
  PP_TRY(read_limits(request, task, &limits, err));
  PP_TRY(read_chips(request, &task->catalogue, wanted, err));
  pp_warn_of_idle_prices(&task->catalogue, wanted, result);
  limits.keeps_each_chip =
      mixes_kinds(&task->catalogue, wanted) && !pp_request_text(request, "top");
  double start_seconds = pp_clock_seconds();
  PP_TRY(search_chips(request, task, &limits, result, fleet, err));
  if (fleet->count == 0 && task->search.fit.least_probability > 0) {
    pp_fleet_limits likeliest = limits;
    likeliest.takes_likeliest = true;
    PP_TRY(search_chips(request, task, &likeliest, NULL, fleet, err));
  }
  pp_setup setups[PP_MAX_OFFERS];
  size_t count = 0;
  pp_fleet_trim(fleet, &limits, (size_t)task->search.top);
  for (; count < fleet->count; count++)
    setups[count] = (pp_setup){&fleet->offers[count].job, &fleet->offers[count].candidate};
  pp_status status = count > 0 ? pp_export_plan(request, setups, task->tokens, result, err) : PP_OK;
  pp_show_plans(
      task,
      &(pp_plan_list){setups, count,
                      limits.goal == PP_WANTS_SMALLEST ? PP_RANKED_BY_SIZE : PP_RANKED_BY_COST,
                      fleet->evaluated, pp_clock_seconds() - start_seconds},
      result);
  if (count == 0)
    return explain_no_offer(request, task, limits, fleet, result, err);
  double mfu = pp_figures_of(setups, task->tokens).mfu;
  if (limits.goal == PP_WANTS_CHEAPEST && mfu < starved_mfu && !setups[0].job->sampler)
    pp_result_warn(result,
                   "even the cheapest slice runs at %s MFU: a batch of %d is too small for "
                   "the chips that the limits need, and a larger one could cost several times less",
                   pp_format_percent(mfu).text, setups[0].job->batch);
  return status;
}

pp_status pp_plan_fleet(const pp_request *request, pp_task *task, pp_result *result,
                        pp_error *err) {
  pp_fleet *fleet = calloc(1, sizeof *fleet);
  pp_status status = fleet ? plan_fleet(request, task, fleet, result, err) : pp_out_of_memory(err);
  free(fleet);
  return status;
}
