#include "diagnose/text/reports.h"

#include "base/file.h"
#include "diagnose/host/doctor_report.h"
#include "diagnose/text/mentions.h"
#include "diagnose/text/settings.h"
#include "diagnose/text/survival.h"
#include "machine/slice_name.h"
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_LOGGED_LINES = 3 };
static const double straggler_factor = 1.1, notable_slowdown = 1.1;

bool pp_has_straggler(const pp_host_survey *survey) {
  return survey->logs > 1 && survey->slowest_seconds > straggler_factor * survey->fastest_seconds;
}

bool pp_is_text(const pp_input_head *head) {
  size_t zeros = 0;
  for (size_t i = 0; i < head->length; i++)
    zeros += head->bytes[i] == '\0';
  return head->length > 0 &&
         (zeros <= head->length / PP_TEXT_BYTES_PER_STRAY_ZERO || pp_starts_as_utf16(head->bytes));
}

static void note_host(pp_host_survey *survey, double seconds, size_t part, const char *name) {
  survey->fastest_seconds = survey->logs++ ? fmin(survey->fastest_seconds, seconds) : seconds;
  if (seconds > survey->slowest_seconds) {
    survey->slowest_seconds = seconds;
    survey->slowest_part = part;
    snprintf(survey->slowest_name, sizeof survey->slowest_name, "%s", name);
  }
}

static void survey_tally(const pp_step_tally *tally, pp_host_survey *survey) {
  for (size_t host = 0; host < tally->host_names.count; host++) {
    double seconds[PP_HOST_SAMPLES];
    size_t count = 0;
    for (; count < tally->hosts[host].count && count < PP_HOST_SAMPLES; count++)
      seconds[count] = tally->hosts[host].seconds[count];
    note_host(survey, pp_median(seconds, count), SIZE_MAX, tally->host_names.items[host].name);
  }
}

static pp_status survey_host(pp_text_reports *reports, size_t part, const char *name,
                             pp_error *err) {
  pp_host_survey *survey = &reports->hosts;
  pp_passage text = pp_paste_part_text(&reports->paste, part);
  PP_TRY(pp_step_log_read(text, NULL, &reports->log, err));
  if (reports->log.steady_steps > 0 && reports->thinning.tally.slots == 0)
    note_host(survey, reports->log.step_seconds, part, name);
  pp_compile_report_read(&reports->paste, text, &reports->compiles);
  if (!reports->compiles.is_torch && reports->compiles.compile_count > survey->most_compiles) {
    survey->most_compiles = reports->compiles.compile_count;
    survey->compiling_part = part;
  }
  return PP_OK;
}

/* A log that is still being written, or a selection that stopped short, may end inside a figure.
 * A single line is more likely typed, and whole. */
static void question_last_number(const char *raw, const char *name, pp_result *warnings) {
  enum { QUOTED_BYTES = 32 };
  const char *line = strrchr(raw, '\n'), *end = raw + strlen(raw);
  if (!line || !isdigit((unsigned char)end[-1]))
    return;
  pp_label ending =
      pp_label_printf("%s", end - line > QUOTED_BYTES ? end - QUOTED_BYTES : line + 1);
  pp_result_warn(warnings, "%s stops at '%s' with no line end; that figure may be cut short", name,
                 pp_text_trim(ending.text));
}

static pp_status read_files(const pp_input *inputs, size_t count, pp_text_reports *reports,
                            json_object *settings, pp_result *warnings, pp_error *err) {
  for (const pp_input *input = inputs; input < inputs + count; input++) {
    char *raw;
    pp_status status = pp_log_read(input, &reports->thinning, &raw, err);
    if (status == PP_ERR_INVALID && input->in_folder)
      continue;
    PP_TRY(status);
    size_t first = reports->paste.part_count;
    question_last_number(raw, input->name, warnings);
    pp_doctor_take_reports(raw, settings);
    status = pp_paste_append(&reports->paste, raw, count > 1 ? input->name : "", err);
    free(raw);
    PP_TRY(status);
    for (size_t i = first;
         i < reports->paste.part_count && (count > 1 || reports->paste.part_count > 1); i++) {
      const char *host = reports->paste.parts[i].host.text;
      PP_TRY(survey_host(reports, i, *host ? host : input->name, err));
    }
  }
  survey_tally(&reports->thinning.tally, &reports->hosts);
  if (reports->thinning.has_lost_counts)
    pp_result_warn(warnings,
                   "the log has too many lines about compiling to keep them all, so their "
                   "counts and times are too low");
  return PP_OK;
}

static pp_status find_run_pair(pp_passage text, pp_run_pair *out_pair, pp_error *err) {
  pp_passage runs[PP_MAX_RUNS];
  pp_run_pair pair = {.fast_seconds = INFINITY};
  size_t count = pp_step_log_split(text, runs);
  for (size_t i = 0; i < count && count > 1; i++) {
    pp_step_log log;
    PP_TRY(pp_step_log_read(runs[i], NULL, &log, err));
    if (log.steady_steps > 0 && log.step_seconds > pair.slow_seconds) {
      pair.slow = runs[i];
      pair.slow_seconds = log.step_seconds;
    }
    if (log.steady_steps > 0 && log.step_seconds < pair.fast_seconds) {
      pair.fast = runs[i];
      pair.fast_seconds = log.step_seconds;
    }
  }
  pair.found = pair.slow_seconds > notable_slowdown * pair.fast_seconds;
  *out_pair = pair;
  return PP_OK;
}

/* What only a later, faster run sets is not the slow run's. */
static void keep_slow_settings(pp_text_reports *reports, json_object *settings) {
  json_object *own = json_object_new_object();
  pp_passage so_far = {pp_paste_all(&reports->paste).start, reports->pair.slow.end};
  if (own && pp_settings_read(&reports->paste, so_far, own)) {
    json_object_iter entry;
    json_object_object_foreachC(settings, entry) {
      if (!pp_json_get(own, entry.key))
        json_object_set_string(entry.val, "");
    }
    pp_settings_read(&reports->paste, so_far, settings);
  }
  json_object_put(own);
}

/* The slowest host or run is the one in question. */
static pp_status read_steps(pp_text_reports *reports, json_object *settings, pp_error *err) {
  const pp_host_survey *survey = &reports->hosts;
  pp_passage text = pp_paste_all(&reports->paste);
  PP_TRY(pp_step_log_read(text, &reports->thinning.tally, &reports->log, err));
  if (survey->logs <= 1)
    PP_TRY(find_run_pair(text, &reports->pair, err));
  if (reports->pair.found)
    keep_slow_settings(reports, settings);
  else if (!pp_has_straggler(survey) || survey->slowest_part == SIZE_MAX)
    return PP_OK;
  double parameters = reports->log.parameters;
  text = reports->pair.found ? reports->pair.slow
                             : pp_paste_part_text(&reports->paste, survey->slowest_part);
  PP_TRY(pp_step_log_read(text, NULL, &reports->log, err));
  reports->log.parameters = parameters;
  return PP_OK;
}

/* A server's own lines outrank the library that its model comes from. */
static pp_software find_software(const pp_text_reports *reports, const json_object *settings) {
  pp_passage text = pp_paste_all(&reports->paste);
  if (pp_passage_has_any(text, "vllm serve|vllm.entrypoints|vllm/entrypoints"))
    return PP_SOFTWARE_VLLM;
  if (pp_setting(settings, "per_device_batch_size|max_target_length|remat_policy|base_emb_dim"))
    return PP_SOFTWARE_MAXTEXT;
  for (int software = PP_SOFTWARE_MAXTEXT; software < PP_SOFTWARE_JAX; software++) {
    if (pp_passage_has_any(text, pp_software_marks(software)))
      return software;
  }
  for (size_t i = 0; i < reports->paste.hosts.count; i++) {
    if (pp_name_is_among(reports->paste.hosts.items[i].name, "(EngineCore*|(APIServer*"))
      return PP_SOFTWARE_VLLM;
  }
  if (pp_passage_has_any(text, "ici_fsdp_|ici_tensor_|ici_expert_|dcn_data_|completed step:"))
    return PP_SOFTWARE_MAXTEXT;
  if (pp_passage_has_any(text, pp_software_marks(PP_SOFTWARE_JAX)))
    return PP_SOFTWARE_JAX;
  return reports->log.steps > 0 ? PP_SOFTWARE_MAXTEXT : PP_SOFTWARE_UNKNOWN;
}

/* Patterns pass over spaces, so that "tpu" is also in "output". */
static bool has_word(pp_passage text, const char *word) {
  for (const char *at = text.start; (at = strstr(at, word)); at++) {
    if (at == text.start || !isalpha((unsigned char)at[-1]))
      return true;
  }
  return false;
}

static bool is_of_a_job(const pp_text_reports *reports, const json_object *settings) {
  static const char *const words[] = {
      "tpu",          "libtpu",           "xla",   "hbm",      "pjrt",
      "megascale",    "pathways",         "torch", "jobset",   "slice-job",
      "xpk",          "(python",          "epoch", "training", "train.py",
      "coordination", "sigterm caught at"};
  bool is_job = reports->software || reports->has_settings || reports->progress.at ||
                pp_setting(settings, "chip");
  for (size_t i = 0; i < PP_COUNT(words) && !is_job; i++)
    is_job = has_word(pp_paste_all(&reports->paste), words[i]);
  return is_job;
}

static const pp_chip *named_chip(const pp_circumstances *known) {
  const pp_hardware_spec *given = known->hardware;
  pp_slice_name_parts parts = {0};
  pp_slice_name_parse(known->catalogue, given->slice.text[0] ? given->slice.text : given->chip.text,
                      &parts, NULL);
  return parts.chip;
}

/* A tuner, or a script that retries, runs out of memory and goes on. The report then stands only if
 * it is an error and nothing fails after it. */
static void pass_over_outlived_memory(pp_text_reports *reports, double vocabulary) {
  const pp_paste *paste = &reports->paste;
  const char *at = reports->memory.at;
  const char *steps = at ? pp_log_ending_of(paste, pp_paste_part_at(paste, at)).last_steps : NULL;
  if (!steps || steps < at)
    return;
  const pp_sighting *failure = &reports->failures.failure;
  pp_memory_report later;
  pp_memory_report_read(paste, (pp_passage){steps, pp_paste_all(paste).end}, vocabulary, &later);
  if (later.space || pp_line_is_slight(pp_paste_line_at(paste, at)) ||
      (failure->at && failure->at > steps && failure->standing == PP_STANDING_PRINTED)) {
    reports->memory = later;
    reports->failures.survived = (pp_sighting){.at = at};
  }
}

pp_status pp_text_reports_read(const pp_input *inputs, size_t count, const pp_circumstances *known,
                               pp_result *warnings, json_object *settings, pp_text_reports *reports,
                               pp_error *err) {
  const pp_paste *paste = &reports->paste;
  PP_TRY(pp_messages_load(&reports->messages, err));
  reports->thinning = (pp_thinning){.messages = &reports->messages, .file_count = count};
  PP_TRY(read_files(inputs, count, reports, settings, warnings, err));
  pp_platforms_choose(&reports->paste, known->catalogue, named_chip(known), &reports->platforms);
  pp_passage text = pp_paste_all(paste);
  reports->has_settings =
      pp_settings_read(paste, text, settings) || pp_setting(settings, "host.checked");
  const pp_host_survey *hosts = &reports->hosts;
  pp_passage compiled =
      hosts->most_compiles > 0 ? pp_paste_part_text(paste, hosts->compiling_part) : text;
  pp_compile_report_read(paste, compiled, &reports->compiles);
  double vocabulary =
      known->model ? known->model->head_outputs : pp_setting_number(settings, "vocab_size", 0);
  pp_memory_report_read(paste, text, vocabulary, &reports->memory);
  reports->kv_cache = pp_kv_report_read(text);
  PP_TRY(read_steps(reports, settings, err));
  pp_settings_read_hardware(paste, known->catalogue, settings);
  reports->progress = pp_progress_read(text);
  reports->server = pp_server_log_read(text);
  PP_TRY(pp_remarks_read(text, &reports->remarks, err));
  reports->software = find_software(reports, settings);
  reports->is_job = is_of_a_job(reports, settings);
  PP_TRY(pp_failures_find(paste, &reports->messages, reports->is_job, &reports->failures, err));
  pass_over_outlived_memory(reports, vocabulary);
  if (reports->memory.has_others)
    pp_result_warn(warnings,
                   "the text holds several different out-of-memory messages; this is the first");
  return PP_OK;
}

void pp_text_reports_free(pp_text_reports *reports) {
  pp_paste_free(&reports->paste);
  pp_messages_free(&reports->messages);
  pp_step_tally_free(&reports->thinning.tally);
}

/* A framework's own lines, as of a job that is still starting. */
static bool is_a_log(const pp_text_reports *reports) {
  size_t logged = 0;
  for (size_t i = 0; i < reports->paste.line_count; i++)
    logged += reports->paste.lines[i].level != PP_LOG_UNSAID;
  return reports->software && logged >= FEWEST_LOGGED_LINES;
}

bool pp_text_reports_found(const pp_text_reports *reports, const json_object *settings) {
  bool quotes_rate =
      reports->log.tflops_per_device > 0 && pp_setting(settings, "chip") &&
      pp_passage_has_any(pp_paste_all(&reports->paste), "/device|/chip|per device|per chip");
  return reports->has_settings || reports->memory.space || reports->kv_cache.found ||
         reports->compiles.kind || reports->log.steps > 0 || quotes_rate ||
         reports->failures.failure.at || reports->failures.notice.at || reports->progress.at ||
         (reports->server.at && reports->is_job) || is_a_log(reports);
}
