#include "views/validate.h"

#include "base/format.h"
#include "evidence/run_row.h"
#include "evidence/score.h"
#include <math.h>
#include <stdlib.h>

enum { WORST_SHOWN = 10 };

static const char *const group_names[PP_RUN_GROUPS] = {"all", "dense", "experts", "multislice",
                                                       "memory"};
static const char score_columns[] =
    "|>runs|>median|>mean|>90th|>in the 80% interval|>fits or not, right";

typedef struct {
  const pp_validation *validation;
  const pp_measurements *measured;
  const char *grades;
  pp_scoreboard board;
  pp_result *result;
} view;

typedef struct {
  size_t count, differing, right, unanswered; /* An unanswered pair is in no other count. */
} pair_tally;

static void put_score(json_object *out, pp_score score, pp_run_group group) {
  pp_put_number(out, "count", (double)score.count);
  pp_put_number(out, "median_error", score.median_error);
  pp_put_number(out, "mean_error", score.mean_error);
  pp_put_number(out, "p90_error", score.p90_error);
  if (group == PP_MEMORY_RUNS) {
    pp_put_number(out, "outcomes", (double)score.outcomes);
    pp_put_number(out, "overflows_called_safe", (double)score.overflows_called_safe);
  }
  pp_put_number(out, "interval_coverage", score.interval_coverage);
  pp_put_number(out, "fit_accuracy", score.fit_accuracy);
}

static void percent_cell(pp_result *result, double share) {
  pp_page_cell(result, "%s", isnan(share) ? "" : pp_format_percent(share).text);
}

static void show_score(pp_result *result, const char *label, pp_score score) {
  pp_page_cell(result, "%s", label);
  pp_page_cell(result, "%zu", score.outcomes);
  percent_cell(result, score.median_error);
  percent_cell(result, score.mean_error);
  percent_cell(result, score.p90_error);
  percent_cell(result, score.interval_coverage);
  percent_cell(result, score.fit_accuracy);
}

static pp_label group_label(pp_run_group group) {
  if (group == PP_ALL_TIMED)
    return (pp_label){"step time"};
  return group == PP_MEMORY_RUNS ? (pp_label){"HBM"} : pp_label_printf("  %s", group_names[group]);
}

static void show_groups(const view *self) {
  pp_result *result = self->result;
  put_score(result->values, pp_score_group(&self->board, PP_ALL_TIMED, PP_EVERY_TABLE),
            PP_ALL_TIMED);
  json_object *groups = pp_put_object(result->values, "groups");
  if (self->board.count > 0)
    pp_page_table(result, score_columns);
  for (pp_run_group group = PP_ALL_TIMED; group < PP_RUN_GROUPS; group++) {
    pp_score score = pp_score_group(&self->board, group, PP_EVERY_TABLE);
    if (score.outcomes == 0)
      continue;
    show_score(result, group_label(group).text, score);
    if (group != PP_ALL_TIMED)
      put_score(pp_put_object(groups, group_names[group]), score, group);
    if (score.outcomes > score.count)
      pp_page_add(
          result, PP_ITEM_TEXT,
          "HBM errors are of the %zu runs with a figure; the others only fitted or did not.",
          score.count);
    if (group == PP_MEMORY_RUNS && score.overflows > 0)
      pp_page_add(
          result, PP_ITEM_TEXT,
          "Of the %zu run%s that ran out of memory, %zu had a %.0f%% chance or more to fit.",
          score.overflows, score.overflows > 1 ? "s" : "", score.overflows_called_safe,
          100 * pp_safe_fit.least_probability);
  }
}

/* The length of the folder that all the tables share. */
static int shared_folder_length(const pp_measurements *measured) {
  const pp_run_file *files = measured->table.files;
  int length = (int)strlen(files[0].path);
  for (int i = 1; i < measured->given_files; i++) {
    while (length > 0 && (files[0].path[length - 1] != '/' ||
                          strncmp(files[0].path, files[i].path, (size_t)length) != 0))
      length--;
  }
  return length;
}

static void show_tables(const view *self) {
  pp_result *result = self->result;
  json_object *tables = pp_put_list(result->values, "tables");
  pp_page_add(result, PP_ITEM_HEADING, "Each table");
  pp_page_table(result, score_columns);
  int folder_length = shared_folder_length(self->measured);
  for (int table = 0; table < self->measured->given_files; table++) {
    const char *path = self->measured->table.files[table].path;
    pp_score timed = pp_score_group(&self->board, PP_ALL_TIMED, table);
    pp_score memory = pp_score_group(&self->board, PP_MEMORY_RUNS, table);
    json_object *out = pp_put_object(tables, NULL);
    pp_put_string(out, "path", path);
    put_score(pp_put_object(out, "step_time"), timed, PP_ALL_TIMED);
    put_score(pp_put_object(out, "memory"), memory, PP_MEMORY_RUNS);
    const char *name = path + folder_length;
    if (timed.outcomes > 0)
      show_score(result, name, timed);
    if (memory.outcomes > 0)
      show_score(result, timed.outcomes > 0 ? "  HBM" : name, memory);
  }
}

static void put_identity(const view *self, json_object *out, const char *id, char grade,
                         int table) {
  pp_put_string(out, "id", id);
  pp_put_string(out, "grade", grade ? (char[]){grade, '\0'} : NULL);
  if (self->measured->given_files > 1)
    pp_put_string(out, "table", self->measured->table.files[table].path);
}

static void put_memory_run(json_object *out, const pp_scored_run *each) {
  pp_put_string(out, "kind", pp_memory_kind_names[each->run->kind]);
  pp_put_number(out, "measured_bytes", each->measured);
  pp_put_number(out, "predicted_bytes", each->predicted);
  pp_put_number(out, "error", each->error);
  pp_put_bool(out, "fits", each->prediction->estimate.fits);
  pp_put_number(out, "predicted_bytes_low", each->prediction->hbm_low_bytes);
  pp_put_number(out, "predicted_bytes_high", each->prediction->hbm_high_bytes);
  pp_put_number(out, "fit_probability", each->prediction->estimate.memory.fit_probability);
  pp_put_bool(out, "ran_out_of_memory", pp_ran_out_of_memory(each->run));
}

static void put_timed_run(json_object *out, const pp_scored_run *each) {
  const pp_estimate *estimate = &each->prediction->estimate;
  pp_put_string(out, "group", group_names[each->group]);
  pp_put_number(out, "measured_seconds", each->measured);
  pp_put_number(out, "predicted_seconds", each->predicted);
  pp_put_number(out, "error", each->error);
  pp_put_bool(out, "fits", estimate->fits);
  pp_put_number(out, "predicted_seconds_low", each->predicted / each->prediction->interval_factor);
  pp_put_number(out, "predicted_seconds_high", each->predicted * each->prediction->interval_factor);
  pp_put_number(out, "unsaid_seconds", each->prediction->unsaid_seconds);
  pp_put_number(out, "hbm_bytes_per_device", estimate->memory.hbm_bytes);
  pp_put_number(out, "hbm_capacity_bytes_per_device", estimate->memory.hbm_capacity_bytes);
  json_object *parts = pp_put_object(out, "time_breakdown");
  for (int part = 0; part < PP_TIME_PARTS; part++)
    pp_put_number(parts, pp_time_part_names[part].key, estimate->time.parts[part]);
}

static void put_runs(const view *self) {
  json_object *timed = pp_put_list(self->result->values, "runs");
  json_object *sized = pp_put_list(self->result->values, "memory_runs");
  for (size_t i = 0; i < self->board.count; i++) {
    const pp_scored_run *each = &self->board.runs[i];
    bool is_memory = each->group == PP_MEMORY_RUNS;
    json_object *out = pp_put_object(is_memory ? sized : timed, NULL);
    put_identity(self, out, each->run->id.text, each->run->grade, each->run->table);
    if (is_memory)
      put_memory_run(out, each);
    else
      put_timed_run(out, each);
  }
}

/* A run without a figure is off by as much as its prediction lies on the wrong side of the limit.
 */
static double badness(const pp_scored_run *each) {
  const pp_estimate *estimate = &each->prediction->estimate;
  if (!isnan(each->error))
    return fabs(each->error);
  if (estimate->fits != pp_ran_out_of_memory(each->run))
    return 0;
  return fabs(each->predicted / estimate->memory.hbm_capacity_bytes - 1);
}

static int worst_first(const void *left, const void *right) {
  const pp_scored_run *a = left, *b = right;
  if (badness(a) != badness(b))
    return badness(a) < badness(b) ? 1 : -1;
  return (a->run > b->run) - (a->run < b->run);
}

static void show_run(const pp_scored_run *each, pp_result *result) {
  pp_label (*format)(double) = each->group == PP_MEMORY_RUNS ? pp_format_bytes : pp_format_seconds;
  pp_page_cell(result, "%s", each->run->id.text);
  if (isnan(each->error)) {
    bool overflowed = pp_ran_out_of_memory(each->run);
    pp_page_cell(result, "%s", overflowed ? "did not fit" : "fitted");
    pp_page_cell(result, "%s", format(each->predicted).text);
    pp_page_cell(result, "%s", each->prediction->estimate.fits != overflowed ? "right" : "wrong");
    return;
  }
  pp_page_cell(result, "%s", format(each->measured).text);
  pp_page_cell(result, "%s", format(each->predicted).text);
  pp_page_cell(result, "%+.1f%%", 100 * each->error);
}

static void show_worst(pp_scoreboard *board, pp_result *result) {
  qsort(board->runs, board->count, sizeof *board->runs, worst_first);
  pp_page_add(result, PP_ITEM_HEADING, "%s",
              board->count > WORST_SHOWN ? "Largest errors (--json lists every run)" : "Runs");
  pp_page_table(result, "run|>measured|>predicted|>error");
  for (size_t i = 0; i < board->count && i < WORST_SHOWN; i++)
    show_run(&board->runs[i], result);
}

static void put_pair(json_object *out, const pp_measured_pair *pair, pp_pair_verdict verdict) {
  pp_put_string(out, "a", pair->id_a.text);
  pp_put_string(out, "b", pair->id_b.text);
  pp_put_string(out, "setting", pair->setting.text[0] ? pair->setting.text : NULL);
  pp_put_number(out, "measured_speedup", pair->measured_speedup > 0 ? pair->measured_speedup : NAN);
  pp_put_number(out, "predicted_speedup", verdict.predicted_speedup);
  if (verdict.differs && !pair->reason)
    pp_put_bool(out, "direction_right", verdict.is_right);
  else
    pp_put(out, "direction_right", NULL);
  pp_put_string(out, "reason", pair->reason);
}

static pair_tally tally_pairs(const view *self) {
  pair_tally tally = {0};
  for (size_t i = 0; i < self->measured->pair_count; i++) {
    const pp_measured_pair *pair = &self->measured->pairs[i];
    if (!pp_pair_is_among(self->measured, pair, self->grades))
      continue;
    pp_pair_verdict verdict = pp_judge_pair(self->validation, pair);
    tally.unanswered += pair->reason != NULL;
    tally.count += !pair->reason;
    tally.differing += !pair->reason && verdict.differs;
    tally.right += verdict.differs && verdict.is_right;
  }
  return tally;
}

static pp_label describe_pairs(pair_tally tally) {
  return pp_label_printf(
      "The faster run is predicted in %zu of the %zu pair%s that differ by over %g%%", tally.right,
      tally.differing, tally.differing == 1 ? "" : "s", 100 * PP_LEAST_PAIR_DIFFERENCE);
}

static void show_pairs(const view *self) {
  pp_result *result = self->result;
  pair_tally tally = tally_pairs(self);
  json_object *summary = pp_put_object(result->values, "pair_summary");
  pp_put_number(summary, "count", (double)tally.count);
  pp_put_number(summary, "differing", (double)tally.differing);
  pp_put_number(summary, "right", (double)tally.right);
  pp_put_number(summary, "direction_accuracy",
                tally.differing > 0 ? (double)tally.right / (double)tally.differing : NAN);
  pp_put_number(summary, "unanswered", (double)tally.unanswered);
  if (self->board.count > 0) {
    pp_page_add(result, PP_ITEM_HEADING, "Pairs");
    pp_page_add(result, PP_ITEM_TEXT, "%s.", describe_pairs(tally).text);
  }
  if (tally.unanswered > 0)
    pp_page_add(result, PP_ITEM_TEXT, "Unanswered, since their model is declined: %zu more.",
                tally.unanswered);
  if (tally.right < tally.differing)
    pp_page_table(result, "wrong way: run b|setting|>speedup over a|>predicted");
  json_object *pairs = pp_put_list(result->values, "pairs");
  for (size_t i = 0; i < self->measured->pair_count; i++) {
    const pp_measured_pair *pair = &self->measured->pairs[i];
    if (!pp_pair_is_among(self->measured, pair, self->grades))
      continue;
    pp_pair_verdict verdict = pp_judge_pair(self->validation, pair);
    put_pair(pp_put_object(pairs, NULL), pair, verdict);
    if (pair->reason || !verdict.differs || verdict.is_right)
      continue;
    pp_page_cell(result, "%s", pair->id_b.text);
    pp_page_cell(result, "%s", pair->setting.text);
    pp_page_cell(result, "%.3fx", pair->measured_speedup);
    pp_page_cell(result, "%.3fx", verdict.predicted_speedup);
  }
}

static void show_unanswered(const view *self) {
  json_object *list = pp_put_list(self->result->values, "unanswered");
  size_t count = 0;
  for (size_t i = 0; i < self->measured->given_unanswered; i++) {
    const pp_unanswered_run *row = &self->measured->table.unanswered[i];
    if (!pp_grade_is_among(row->grade, self->grades))
      continue;
    json_object *out = pp_put_object(list, NULL);
    put_identity(self, out, row->id.text, row->grade, row->table);
    pp_put_string(out, "reason", row->reason);
    if (count++ == 0)
      pp_page_add(self->result, PP_ITEM_HEADING, "Unanswered");
    if (count <= WORST_SHOWN)
      pp_page_point(self->result, count, "%s: %s", row->id.text, row->reason);
  }
  if (count > 0)
    pp_result_warn(self->result,
                   "the scores leave out %zu run%s whose model is declined; --json lists each "
                   "under \"unanswered\"",
                   count, count == 1 ? "" : "s");
}

static void show_headline(const view *self) {
  pp_score timed = pp_score_group(&self->board, PP_ALL_TIMED, PP_EVERY_TABLE);
  pp_score score =
      timed.count > 0 ? timed : pp_score_group(&self->board, PP_MEMORY_RUNS, PP_EVERY_TABLE);
  if (score.count > 0)
    pp_page_add(
        self->result, PP_ITEM_HEADLINE, "%s error on %zu run%s: median %s, 90th percentile %s",
        timed.count > 0 ? "Step-time" : "HBM", score.count, score.count == 1 ? "" : "s",
        pp_format_percent(score.median_error).text, pp_format_percent(score.p90_error).text);
  else if (score.outcomes > 0)
    pp_page_add(self->result, PP_ITEM_HEADLINE,
                "Whether it fits is predicted right for %.0f of %zu run%s",
                score.fit_accuracy * (double)score.outcomes, score.outcomes,
                score.outcomes == 1 ? "" : "s");
  else
    pp_page_add(self->result, PP_ITEM_HEADLINE, "%s", describe_pairs(tally_pairs(self)).text);
}

void pp_show_validation_method(pp_validation_method method, pp_result *result) {
  const char *name = "calibrated";
  const char *meaning = "Runs that the constants were fitted on show less error than new ones "
                        "will; --cross-validate holds each model out.";
  if (method.holds_out) {
    name = "held-out";
    meaning = "Each model is predicted with constants fitted without it.";
  } else if (method.fits) {
    name = "fitted";
    meaning = "The constants were fitted on these same runs, so new runs will show more error.";
  }
  pp_put_string(result->values, "method", name);
  pp_page_add(result, PP_ITEM_TEXT, "%s", meaning);
}

/* A constant that wants to leave its physical range stands in for something that is not modelled.
 */
static void show_pressed(const pp_calibration *calibration, pp_result *result) {
  json_object *list = pp_put_list(result->values, "constants_at_limit");
  pp_buffer names = {0};
  for (const pp_fitted *each = calibration->fitted; each < calibration->fitted + calibration->count;
       each++) {
    const pp_constant_spec *spec = &pp_constant_specs[each->constant];
    if (each->value > 1.001 * spec->lowest && each->value < 0.999 * spec->highest)
      continue;
    pp_label key = pp_fitted_key(each);
    pp_put_string(list, NULL, key.text);
    pp_buffer_join(&names, ", ", "%s", key.text);
  }
  if (names.length > 0)
    pp_page_add(result, PP_ITEM_TEXT,
                "At the end of their physical range, so that the runs hold something that podplan "
                "does not model: %s.",
                pp_buffer_text(&names));
  pp_buffer_free(&names);
}

static void show_all(view *self) {
  const pp_measurements *measured = self->measured;
  show_headline(self);
  pp_show_validation_method(self->validation->method, self->result);
  if (self->validation->method.fits)
    show_pressed(&self->validation->calibration, self->result);
  show_groups(self);
  if (measured->given_files > 1)
    show_tables(self);
  put_runs(self);
  if (measured->pair_count > 0)
    show_pairs(self);
  if (self->board.count > 0)
    show_worst(&self->board, self->result);
  show_unanswered(self);
}

pp_status pp_show_validation(const pp_validation *validation, const char *grades, pp_result *result,
                             pp_error *err) {
  view self = {.validation = validation,
               .measured = validation->measured,
               .grades = grades,
               .result = result};
  pp_status status = pp_scoreboard_create(validation, grades, &self.board, err);
  if (status == PP_OK)
    show_all(&self);
  pp_scoreboard_free(&self.board);
  return status;
}
