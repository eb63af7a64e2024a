#include "advice/text_verdict.h"

#include "advice/changes.h"
#include "base/format.h"
#include "diagnose/text/mentions.h"
#include "diagnose/text/settings.h"
#include "train/flops.h"
#include <stdio.h>
#include <stdlib.h>

static const double least_suspicion = 0.3, firm_overflow_probability = 0.05;
enum { DIVERGED_STEPS = 3 };

/* People give the launch line once, and then only what they changed. */
static pp_status read_run(const pp_paste *paste, pp_passage run, pp_diagnosis *out, pp_error *err) {
  PP_TRY(pp_diagnosis_init(out, err));
  pp_settings_read(paste, run, out->settings);
  if (!pp_setting(out->settings, "model_name|base_emb_dim"))
    pp_settings_read(paste, (pp_passage){pp_paste_all(paste).start, run.end}, out->settings);
  return PP_OK;
}

static void blame(pp_text_run *run, const pp_changes *changes) {
  pp_label times = pp_label_printf("The text holds runs whose steps take %s and %s",
                                   pp_format_seconds(run->reports.pair.fast_seconds).text,
                                   pp_format_seconds(run->reports.pair.slow_seconds).text);
  const pp_change *first = changes->count > 0 ? changes->items : NULL;
  if (first && first->suspicion >= least_suspicion) {
    run->verdict = pp_conclude(first->cause, false, "%s. The slower has %s %s, and the faster %s.",
                               times.text, first->name, first->after ? first->after : "unset",
                               first->before ? first->before : "unset");
    pp_advise_undoing(changes, run->evidence.advice);
  } else if (run->verdict.cause == PP_CAUSE_NONE || run->verdict.cause == PP_CAUSE_OTHER ||
             run->verdict.cause == PP_CAUSE_REMAT) {
    run->verdict = pp_conclude(PP_CAUSE_CONFIG_CHANGE, false,
                               "%s, and does not say what changed between them.", times.text);
    pp_advise(run->evidence.advice,
              pp_tip("profile-first", "podplan explain new.log --baseline old.log"),
              "Compare the whole logs, which state every setting and version.");
  }
}

/* Blames the likeliest setting in which the pair of runs differ. */
static void judge_run_pair(pp_text_run *run) {
  pp_diagnosis fast = {0}, slow = {0};
  pp_changes changes = {0};
  if (read_run(&run->reports.paste, run->reports.pair.fast, &fast, NULL) == PP_OK &&
      read_run(&run->reports.paste, run->reports.pair.slow, &slow, NULL) == PP_OK &&
      pp_changes_find(&fast, &slow, &changes, NULL) == PP_OK) {
    pp_changes_rank(&changes, run->reports.pair.slow_seconds - run->reports.pair.fast_seconds);
    blame(run, &changes);
  } else {
    run->evidence.advice->out_of_memory = true;
  }
  free(changes.items);
  pp_diagnosis_free(&fast);
  pp_diagnosis_free(&slow);
}

/* No run does more than its chips' peak, in the fastest type that they have for it. */
static bool question_premise(pp_text_run *run) {
  const pp_evidence *evidence = &run->evidence;
  const pp_chip *chip = evidence->hardware.chip;
  const pp_step_log *log = &run->reports.log;
  if (!chip || (log->steps > 0 && log->steady_steps == 0))
    return false;
  const double *peaks = chip->flops_per_second;
  double most =
      pp_setting(evidence->settings, "quantization")
          ? fmax(1, fmax(peaks[PP_INT8_MATMUL], peaks[PP_FP8_MATMUL]) / peaks[PP_BF16_MATMUL])
          : 1;
  double mfu = evidence->setup && log->step_seconds > 0
                   ? pp_achieved_mfu(run)
                   : fmax(pp_reported_mfu(run), log->quoted_mfu);
  if (!(mfu > most))
    return false;
  run->verdict = pp_conclude(PP_CAUSE_OTHER, false,
                             "That would be %s MFU, which is impossible: the slice, the model, the "
                             "batch or the timing is not what it seems.",
                             pp_format_percent(mfu).text);
  run->verdict.rivals = "premise";
  pp_advise_rule(evidence, "premise");
  return true;
}

static bool says_out_of_memory(const pp_failures *failures) {
  const pp_message *first =
      failures->failure.at ? failures->failure.message : failures->notice.message;
  return first && pp_name_is_among(first->id, "*out-of-memory");
}

/* Judges the memory that is predicted, where none is reported. */
static void judge_foreseen(pp_text_run *run) {
  const pp_step_memory *memory = &run->evidence.setup->candidate->estimate.memory;
  pp_memory_report foreseen = run->reports.memory;
  foreseen.space = "hbm";
  foreseen.capacity_bytes = memory->hbm_capacity_bytes;
  foreseen.needed_bytes = fmax(memory->hbm_bytes, memory->hbm_capacity_bytes);
  run->verdict = pp_judge_memory(&run->evidence, &foreseen);
  run->verdict.is_decided &= memory->fit_probability < firm_overflow_probability;
  pp_advise_memory(&run->evidence, &foreseen, run->verdict);
}

static void judge_steps(pp_text_run *run, pp_result *warnings, pp_diagnosis *diagnosis) {
  const pp_host_survey *survey = &run->reports.hosts;
  const pp_setup *setup = run->evidence.setup;
  const pp_step_log *log = &run->reports.log;
  double seconds = log->step_seconds;
  if (setup && isnan(seconds))
    seconds = pp_count_flops(setup->job, &setup->candidate->plan.savings).model /
              pp_slice_total_devices(&setup->candidate->plan.layout.slice) /
              (log->tflops_per_device * 1e12);
  diagnosis->kind = pp_setting(diagnosis->settings, "host.checked") ? "doctor" : "launch-line";
  if (log->steps > 0)
    diagnosis->kind = "step-log";
  if (setup && isnan(seconds) &&
      (!setup->candidate->estimate.fits || says_out_of_memory(&run->reports.failures))) {
    judge_foreseen(run);
    return;
  }
  if (pp_reported_mfu(run) > 1 && log->steady_steps > 0 &&
      !pp_setting(diagnosis->settings, "quantization"))
    pp_result_warn(warnings,
                   "the logged rate is above the bf16 peak of %s; check the chip, or give --slice",
                   run->evidence.hardware.chip->name);
  if (question_premise(run))
    return;
  if (setup)
    run->gap = pp_explain_gap(&run->evidence, seconds);
  if (setup && isnan(log->step_seconds)) {
    diagnosis->step_seconds = setup->candidate->estimate.time.seconds;
    diagnosis->step_is_predicted = true;
  }
  if (setup || log->step_seconds > 0 || log->tflops_per_device > 0)
    run->verdict = pp_review_steps(&run->evidence, log,
                                   diagnosis->step_is_predicted && seconds < diagnosis->step_seconds
                                       ? diagnosis->step_seconds
                                       : seconds);
  else
    run->verdict = pp_conclude(PP_CAUSE_NONE, false, "Only the settings could be checked.");
  if (run->reports.pair.found)
    judge_run_pair(run);
  double lag = survey->slowest_seconds - survey->fastest_seconds;
  if (pp_has_straggler(survey)) {
    run->verdict =
        pp_conclude(PP_CAUSE_STRAGGLER, false,
                    "Steps take %s in %.200s, and %s on the fastest host. If these "
                    "are different runs, compare them with --baseline.",
                    pp_format_seconds(survey->slowest_seconds).text, survey->slowest_name,
                    pp_format_seconds(survey->fastest_seconds).text);
    pp_advise(run->evidence.advice,
              (pp_advice){.rule = "straggler",
                          .gain_seconds = lag,
                          .fix = "podplan doctor  # on the slow host"},
              "Check the slow host's load and settings, or replace it.");
    pp_diagnosis_add_time(diagnosis, "waiting for the slowest host", PP_CAUSE_STRAGGLER, lag);
  }
  if (log->stalled_seconds_per_step > 0)
    pp_diagnosis_add_time(diagnosis, "stalls",
                          run->verdict.cause == PP_CAUSE_NONE ? PP_CAUSE_OTHER : run->verdict.cause,
                          log->stalled_seconds_per_step);
  if (log->steps > 0 && log->steady_steps == 0)
    pp_result_warn(warnings,
                   "the log ends before step %d, and the times of earlier "
                   "steps are not their own",
                   PP_UNSTEADY_STEPS);
}

static void add_compile_times(const pp_compile_report *compiles, pp_diagnosis *diagnosis) {
  double steps = compiles->steps > 0 ? compiles->steps : compiles->execute_count;
  if (compiles->compile_seconds / steps > 0)
    pp_diagnosis_add_time(diagnosis, "compiling", PP_CAUSE_RECOMPILATION,
                          compiles->compile_seconds / steps);
  if (compiles->read_seconds / steps > 0)
    pp_diagnosis_add_time(diagnosis, "reading to the host", PP_CAUSE_HOST_FALLBACK,
                          compiles->read_seconds / steps);
}

static pp_verdict judge_server(const pp_server_log *log) {
  if (log->failed_requests > 0)
    return pp_leave_open("kv-cache|other", "Requests failed, and the server's own log says why.");
  if (!log->has_served)
    return pp_conclude(PP_CAUSE_NONE, false,
                       "The log ends while the server starts, with no error.");
  return pp_conclude(PP_CAUSE_NONE, true, "It serves, and logs no error.");
}

/* For a run that did not fail. */
static pp_lead_report judge_speed(pp_text_run *run, pp_result *warnings, pp_diagnosis *diagnosis) {
  const pp_text_reports *reports = &run->reports;
  bool has_steps = reports->log.steps > 0, has_estimate = run->evidence.setup;
  if (reports->compiles.kind) {
    run->verdict = pp_review_compiles(&run->evidence, &reports->compiles);
    if (!(has_steps || reports->server.has_served) || run->verdict.cause != PP_CAUSE_NONE) {
      diagnosis->kind = reports->compiles.kind;
      add_compile_times(&reports->compiles, diagnosis);
      return PP_LEAD_COMPILES;
    }
  }
  if (reports->server.at && pp_evidence_is_serving(&run->evidence)) {
    diagnosis->kind = "server-log";
    run->verdict = judge_server(&reports->server);
    return PP_LEAD_SERVER;
  }
  bool has_figures = has_steps || has_estimate || reports->log.tflops_per_device > 0;
  if (!has_figures &&
      (reports->progress.at || !(reports->has_settings || reports->log.step_seconds > 0))) {
    diagnosis->kind = "log";
    diagnosis->step_seconds = fmax(reports->progress.step_seconds, 0);
    run->verdict = reports->progress.at
                       ? pp_conclude(PP_CAUSE_NONE, true, "It trains, and logs no error.")
                       : pp_conclude(PP_CAUSE_NONE, false, "The log has no error, and no steps.");
    return PP_LEAD_PROGRESS;
  }
  judge_steps(run, warnings, diagnosis);
  return PP_LEAD_STEPS;
}

/* Healthy runs print warnings too, so one is the cause only if the run is in doubt. */
static bool notice_leads(const pp_text_run *run) {
  const pp_text_reports *reports = &run->reports;
  const pp_message *notice = reports->failures.notice.message;
  pp_cause cause = run->verdict.cause;
  bool is_running = reports->log.steps > 0 || reports->progress.at || reports->server.has_served;
  bool is_open = cause == PP_CAUSE_NONE && (!run->verdict.is_decided || !run->evidence.setup);
  if (!notice)
    return false;
  /* Steps of any speed do not answer a user who says that the job hangs or runs out of memory. */
  if (notice->role == PP_MESSAGE_REMARK && notice->cause == PP_CAUSE_OTHER &&
      !pp_starts_with(notice->id, "said-slow"))
    return cause == PP_CAUSE_NONE;
  if (notice->role == PP_MESSAGE_REMARK && notice->cause == PP_CAUSE_OTHER)
    return is_open && reports->log.steps == 0 && (is_running || !reports->has_settings) &&
           (!reports->compiles.kind || run->verdict.is_decided);
  if (notice->role == PP_MESSAGE_REMARK)
    return is_open;
  if (run->gap.seconds > 0 || (cause == PP_CAUSE_OTHER && pp_achieved_mfu(run) <= 1))
    return true;
  return (is_open && (!is_running || pp_evidence_complains(&run->evidence))) ||
         (cause == PP_CAUSE_NONE && !*notice->rivals && notice->cause != PP_CAUSE_RESHARDING);
}

/* A report of memory is a failure too, and an effect or an unknown error never outranks it. */
static bool message_leads(const pp_text_run *run) {
  const pp_text_reports *reports = &run->reports;
  const pp_sighting *failure = &reports->failures.failure;
  const char *report = reports->kv_cache.found ? reports->kv_cache.at : reports->memory.at;
  if (!failure->at || !(reports->kv_cache.found || reports->memory.space))
    return failure->at && !(run->evidence.setup && says_out_of_memory(&reports->failures));
  return report && failure->message && failure->message->role == PP_MESSAGE_FAILURE &&
         failure->message->cause != PP_CAUSE_OTHER && failure->standing == PP_STANDING_PRINTED &&
         !pp_line_is_slight(pp_paste_line_at(&reports->paste, failure->at)) &&
         pp_paste_is_earlier(&reports->paste, failure->at, report);
}

static pp_lead_report judge_gravest(pp_text_run *run, pp_result *warnings,
                                    pp_diagnosis *diagnosis) {
  const pp_text_reports *reports = &run->reports;
  const pp_evidence *evidence = &run->evidence;
  const pp_sighting *notice = &reports->failures.notice;
  if (message_leads(run)) {
    diagnosis->kind = "failure";
    run->verdict = pp_review_sighting(evidence, &reports->failures.failure);
    pp_doubt(&run->verdict, reports->failures.rival);
    /* No failure brings a shortage about, so the text is of two attempts. */
    if (reports->kv_cache.found)
      pp_doubt(&run->verdict, PP_CAUSE_KV_CACHE);
    else if (reports->memory.space)
      pp_doubt(&run->verdict, pp_judge_memory(evidence, &reports->memory).cause);
    return PP_LEAD_MESSAGE;
  }
  if (reports->kv_cache.found) {
    diagnosis->kind = "kv-cache";
    run->verdict = pp_review_kv_cache(evidence, &reports->kv_cache);
    return PP_LEAD_KV_CACHE;
  }
  if (reports->memory.space) {
    diagnosis->kind = "out-of-memory";
    run->verdict = pp_judge_memory(evidence, &reports->memory);
    pp_advise_memory(evidence, &reports->memory, run->verdict);
    return PP_LEAD_MEMORY;
  }
  if (reports->failures.failure.at) {
    diagnosis->kind = "launch-line";
    judge_foreseen(run);
    run->verdict.at = reports->failures.failure.at;
    return PP_LEAD_STEPS;
  }
  pp_lead_report lead = judge_speed(run, warnings, diagnosis);
  if (run->verdict.cause == PP_CAUSE_NONE && reports->progress.risen_losses >= DIVERGED_STEPS) {
    run->verdict = pp_conclude(PP_CAUSE_OTHER, false,
                               "The loss rose from %.3g to %.3g, so the training may be diverging.",
                               reports->progress.first_loss, reports->progress.last_loss);
    run->verdict.rivals = "nan-loss|other";
    run->verdict.at = reports->progress.at;
    pp_advise_rule(evidence, "nan-loss");
  }
  if (notice_leads(run)) {
    run->verdict = pp_review_sighting(evidence, notice);
    run->verdict.is_decided &= reports->log.steps == 0;
    return lead == PP_LEAD_PROGRESS || (lead == PP_LEAD_STEPS && !(reports->log.step_seconds > 0))
               ? PP_LEAD_MESSAGE
               : lead;
  }
  if (notice->at && notice->message->role == PP_MESSAGE_NOTICE)
    pp_review_sighting(evidence, notice);
  return lead;
}

/* A long line is quoted from a little before the place. */
static void quote(const pp_paste *paste, const char *at, pp_diagnosis *diagnosis) {
  enum { LEAD_BYTES = 160 };
  if (!at || diagnosis->evidence_count == PP_MAX_QUOTATIONS)
    return;
  const pp_paste_line *line = pp_paste_line_at(paste, at);
  pp_passage text = pp_paste_line_text(paste, line);
  pp_quotation *added = &diagnosis->evidence[diagnosis->evidence_count];
  if (text.end - text.start >= (ptrdiff_t)sizeof added->text && at - text.start > LEAD_BYTES)
    text.start = at - LEAD_BYTES;
  text = pp_passage_first(text, sizeof added->text - 1);
  snprintf(added->text, sizeof added->text, "%.*s", (int)(text.end - text.start),
           pp_paste_original(paste, text.start));
  added->host = pp_paste_host_of(paste, line);
  for (const pp_quotation *each = diagnosis->evidence; each < added; each++) {
    if (strcmp(each->text, added->text) == 0)
      return;
  }
  diagnosis->evidence_count++;
}

static void quote_evidence(const pp_text_run *run, pp_lead_report lead, pp_diagnosis *diagnosis) {
  const pp_text_reports *reports = &run->reports;
  const pp_paste *paste = &reports->paste;
  const pp_step_log *log = &reports->log;
  pp_passage text = run->evidence.text;
  const char *const starts[] = {
      [PP_LEAD_STEPS] =
          log->steps > 0
              ? pp_step_line(text, isnan(log->shift_step) ? log->longest_step : log->shift_step)
              : pp_passage_first_of(text, "tflop/s|mfu|s/step|per_device_"),
      [PP_LEAD_MEMORY] = reports->memory.at,
      [PP_LEAD_KV_CACHE] = reports->kv_cache.at,
      [PP_LEAD_COMPILES] = pp_passage_first_of(
          text, "too frequent|not lowered|metric: compiletime|finished xla compilation|"
                "tracing cache miss|finished tracing|compiling|metric:|counter:|cause"),
      [PP_LEAD_MESSAGE] = NULL,
      [PP_LEAD_SERVER] = reports->server.at,
      [PP_LEAD_PROGRESS] = reports->progress.at};
  quote(paste, starts[lead], diagnosis);
  quote(paste, run->verdict.at, diagnosis);
  if (lead == PP_LEAD_MEMORY && run->verdict.at)
    quote(paste,
          pp_passage_first_of(pp_passage_first((pp_passage){run->verdict.at, text.end}, 2000),
                              "shape:"),
          diagnosis);
  else if (lead == PP_LEAD_MEMORY)
    quote(paste, pp_passage_first_of(text, "arguments $"), diagnosis);
  for (size_t i = 0; i < reports->failures.count && lead == PP_LEAD_MESSAGE; i++) {
    const pp_sighting *each = &reports->failures.sightings[i];
    if (each->message->cause == run->verdict.cause && run->verdict.cause != PP_CAUSE_OTHER)
      quote(paste, each->at, diagnosis);
  }
}

pp_lead_report pp_judge_text(pp_text_run *run, pp_result *warnings, pp_diagnosis *diagnosis,
                             pp_advice_list *advice) {
  run->evidence.advice = advice;
  diagnosis->step_seconds = fmax(run->reports.log.step_seconds, 0);
  pp_lead_report lead = judge_gravest(run, warnings, diagnosis);
  diagnosis->cause = run->verdict.cause;
  diagnosis->is_uncertain = !run->verdict.is_decided;
  diagnosis->rivals = pp_label_printf("%s", run->verdict.rivals ? run->verdict.rivals : "");
  diagnosis->runner_up = run->verdict.runner_up;
  diagnosis->software = run->reports.software;
  quote_evidence(run, lead, diagnosis);
  const char *survived = run->reports.failures.survived.at;
  if (survived)
    pp_result_warn(
        warnings, "the run went on after this error: %s",
        pp_paste_quote(&run->reports.paste,
                       pp_paste_line_text(&run->reports.paste,
                                          pp_paste_line_at(&run->reports.paste, survived)))
            .text);

  pp_advice_list more = {0};
  run->evidence.advice = &more;
  pp_review_environment(&run->evidence, pp_setting(diagnosis->settings, "host.checked"));
  run->evidence.advice = NULL;
  pp_advice_merge(advice, &more, PP_MAX_ADVICE);
  pp_advice_free(&more);
  return lead;
}
