#include "diagnose/text/step_log.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char step_pattern[] = "completed step: #, seconds: #";
static const double stall_factor = 1.3, shift_factor = 1.15;
enum { LONGEST_LINE = 400, FEWEST_STEPS_FOR_A_TREND = 9 };
enum { LONGEST_STALL_STEPS = 3, FEWEST_SHIFTED_STEPS = 5 };

typedef struct {
  pp_step *items;
  size_t count, capacity;
} step_list;

static int by_value(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static int by_number(const void *a, const void *b) {
  const double *left = ((const pp_step *)a)->fields, *right = ((const pp_step *)b)->fields;
  int field = left[PP_STEP_NUMBER] == right[PP_STEP_NUMBER] ? PP_STEP_ORDER : PP_STEP_NUMBER;
  return by_value(&left[field], &right[field]);
}

double pp_median(double *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
  return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

static double median(const pp_step *steps, size_t count, int field, double *scratch) {
  size_t known = 0;
  for (size_t i = 0; i < count; i++) {
    if (!isnan(steps[i].fields[field]))
      scratch[known++] = steps[i].fields[field];
  }
  return pp_median(scratch, known);
}

static pp_status add_step(step_list *list, const pp_step *step, pp_error *err) {
  pp_step *items = pp_array_grow(list->items, list->count, &list->capacity, sizeof *items);
  if (!items)
    return pp_out_of_memory(err);
  list->items = items;
  items[list->count++] = *step;
  return PP_OK;
}

static pp_status read_steps(pp_passage text, step_list *list, pp_error *err) {
  bool logs_loss = false;
  for (pp_step read; pp_passage_next(&text, step_pattern, read.fields);) {
    pp_passage line = pp_passage_before(pp_passage_first(text, LONGEST_LINE), "completed step");
    double *fields = read.fields;
    fields[PP_STEP_ORDER] = (double)list->count;
    pp_step_read_rates(line, &read);
    bool has_loss = pp_passage_has_any(line, "loss");
    if (logs_loss && !has_loss && line.end == text.end) /* The paste may end inside a figure. */
      fields[PP_STEP_TFLOPS] = fields[PP_STEP_TOKEN_RATE] = fields[PP_STEP_TOKENS] = NAN;
    logs_loss = has_loss;
    bool is_cut_off = list->count > 0 && text.end - text.start < 2;
    if (fields[PP_STEP_SECONDS] <= 0 || is_cut_off)
      continue;
    PP_TRY(add_step(list, &read, err));
  }
  return PP_OK;
}

/* A few lines of another form that repeat the tally's numbers are another run, and the one that the
 * log's other lines are about. */
static pp_status add_tallied(const pp_step_tally *tally, step_list *list, pp_error *err) {
  size_t repeated = 0;
  for (size_t i = 0; i < list->count; i++)
    repeated += pp_step_tally_has(tally, list->items[i].fields[PP_STEP_NUMBER]);
  bool is_own_run = repeated > PP_UNSTEADY_STEPS && 2 * repeated > list->count;
  for (size_t i = 1; i < list->count; i++)
    is_own_run &=
        list->items[i].fields[PP_STEP_NUMBER] <= list->items[i - 1].fields[PP_STEP_NUMBER] + 1;
  for (size_t slot = 0; slot < tally->slots && !is_own_run; slot++) {
    if (tally->steps[slot].fields[PP_STEP_SECONDS] > 0)
      PP_TRY(add_step(list, &tally->steps[slot], err));
  }
  return PP_OK;
}

/* Of a step that hosts or restarts repeat, the last line holds. */
static void drop_repeats(step_list *list) {
  qsort(list->items, list->count, sizeof *list->items, by_number);
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++) {
    kept -= kept > 0 &&
            list->items[kept - 1].fields[PP_STEP_NUMBER] == list->items[i].fields[PP_STEP_NUMBER];
    list->items[kept++] = list->items[i];
  }
  list->count = kept;
}

static void find_stalls(const pp_step *steps, size_t count, pp_step_log *log) {
  double lost = 0, last = NAN, period = NAN;
  bool is_even = true;
  size_t in_a_row = 0;
  for (size_t i = 0; i < count; i++) {
    double number = steps[i].fields[PP_STEP_NUMBER], seconds = steps[i].fields[PP_STEP_SECONDS];
    if (seconds > log->longest_seconds)
      log->longest_seconds = seconds, log->longest_step = number;
    if (seconds < log->step_seconds / stall_factor)
      lost += seconds - log->step_seconds;
    in_a_row = seconds > stall_factor * log->step_seconds ? in_a_row + 1 : 0;
    if (in_a_row == 0)
      continue;
    is_even &= in_a_row <= LONGEST_STALL_STEPS;
    lost += seconds - log->step_seconds, log->stalls++;
    if (number - last <= 2) /* One stall may show in the next steps too. */
      continue;
    is_even &= isnan(period) || number - last == period;
    period = number - last, last = number;
  }
  log->stalled_seconds_per_step = fmax(0, lost) / (double)count;
  log->stall_period = is_even ? period : NAN;
}

/* The steps may have become slow at one point, and stayed so. */
static void find_shift(const pp_step *steps, size_t count, double *scratch, pp_step_log *log) {
  size_t first_few = count / 8 > PP_UNSTEADY_STEPS ? count / 8 : PP_UNSTEADY_STEPS, start = count;
  if (count < first_few + FEWEST_SHIFTED_STEPS)
    return;
  double early = median(steps, first_few, PP_STEP_SECONDS, scratch);
  while (start > first_few && steps[start - 1].fields[PP_STEP_SECONDS] > shift_factor * early)
    start--;
  if (count - start < FEWEST_SHIFTED_STEPS)
    return;
  log->shift_step = steps[start].fields[PP_STEP_NUMBER];
  log->early_seconds = early;
  log->late_seconds = median(steps + start, count - start, PP_STEP_SECONDS, scratch);
}

static void summarise(const step_list *list, double *scratch, pp_step_log *log) {
  const pp_step *first = list->items, *steady = first, *end = first + list->count;
  /* A resumed run starts as unsteadily as a new one, at any number. */
  double usual = median(first, list->count, PP_STEP_SECONDS, scratch);
  bool starts_here =
      first->fields[PP_STEP_NUMBER] < PP_UNSTEADY_STEPS ||
      (first->fields[PP_STEP_SECONDS] > 2 * usual &&
       (list->count > PP_UNSTEADY_STEPS || first[1].fields[PP_STEP_SECONDS] < usual));
  double origin =
      first->fields[PP_STEP_NUMBER] < PP_UNSTEADY_STEPS ? 0 : first->fields[PP_STEP_NUMBER];
  while (starts_here && steady < end && steady->fields[PP_STEP_NUMBER] < origin + PP_UNSTEADY_STEPS)
    steady++;
  /* While the batch ramps up, MaxText logs no rate. */
  const pp_step *rated = steady;
  while (rated < end && isnan(rated->fields[PP_STEP_TFLOPS]))
    rated++;
  steady = rated < end ? rated : steady;
  log->steps = (double)list->count, log->steady_steps = (double)(end - steady);
  if (starts_here && first->fields[PP_STEP_NUMBER] == origin)
    log->first_step_seconds = first->fields[PP_STEP_SECONDS];
  steady -= steady == end;
  size_t count = (size_t)(end - steady), third = count / 3;
  log->step_seconds = median(steady, count, PP_STEP_SECONDS, scratch);
  log->tflops_per_device = median(steady, count, PP_STEP_TFLOPS, scratch);
  log->tokens_per_second_per_device = median(steady, count, PP_STEP_TOKEN_RATE, scratch);
  log->tokens_per_step = median(steady, count, PP_STEP_TOKENS, scratch);
  find_stalls(steady, count, log);
  if (count >= FEWEST_STEPS_FOR_A_TREND) {
    log->early_seconds = median(steady, third, PP_STEP_SECONDS, scratch);
    log->late_seconds = median(end - third, third, PP_STEP_SECONDS, scratch);
  }
  find_shift(steady, count, scratch, log);
}

/* The least or the greatest of the figures that prose quotes. Phrases are joined by '|', and a
 * figure stands at the '#' of its phrase or, without one, before it. */
static double read_quoted(pp_passage text, const char *phrases, double (*pick)(double, double)) {
  double picked = NAN;
  do {
    size_t length = strcspn(phrases, "|");
    bool holds_figure = memchr(phrases, '#', length);
    double figure = NAN;
    for (pp_passage rest = text, match; pp_passage_find(rest, phrases, &figure, &match);
         rest.start = match.end) {
      bool is_label = match.end < text.end && *match.end == ':';
      if (!holds_figure)
        figure = is_label ? NAN : pp_passage_number_before(text, match.start);
      picked = figure > 0 ? pick(picked, figure) : picked;
    }
    phrases += length;
  } while (*phrases++);
  return picked;
}

/* Beside a peak or a hope, the slowest figure is the one in question. */
static void read_prose(pp_passage text, pp_step_log *log) {
  log->tflops_per_device = read_quoted(text, "tflop/s/device: #", fmin);
  if (isnan(log->tflops_per_device))
    log->tflops_per_device = read_quoted(text, "tflop/s|tflops/|tflops per", fmin);
  log->quoted_parameters = 1e9 * read_quoted(text, "b model|b param|b-param|billion param", fmax);
  log->quoted_mfu =
      read_quoted(text, "% mfu|mfu #%|mfu: #%|mfu=#%|mfu of #%|mfu is #%", fmin) / 100;
  log->step_seconds =
      fmax(read_quoted(
               text,
               "s/step|sec/step|s per step|sec per step|seconds per step|s a step|seconds a step|"
               "step time #s|step time: #s|step time of #s|step time is #s|seconds: #, tflop/s",
               fmax),
           read_quoted(
               text,
               "ms/step|ms per step|step time #ms|step time: #ms|step time of #ms|step time is #ms",
               fmax) /
               1e3);
}

pp_status pp_step_log_read(pp_passage text, const pp_step_tally *tally, pp_step_log *out_log,
                           pp_error *err) {
  pp_step_log *log = out_log;
  *log = (pp_step_log){0};
  log->step_seconds = log->first_step_seconds = log->tflops_per_device =
      log->tokens_per_second_per_device = log->tokens_per_step = log->parameters =
          log->stall_period = log->quoted_mfu = log->quoted_parameters = log->early_seconds =
              log->late_seconds = log->shift_step = NAN;
  log->compiled_bytes = pp_passage_figure(text, "total memory size: $");
  if (pp_passage_find(text, "parameters: # billion", &log->parameters, NULL) ||
      pp_passage_find(text, "contain # billion parameters", &log->parameters, NULL))
    log->parameters = round(log->parameters * 1e9);
  step_list list = {0};
  pp_status status = read_steps(text, &list, err);
  if (status == PP_OK && tally)
    status = add_tallied(tally, &list, err);
  if (list.count == 0) {
    read_prose(text, log);
  } else if (status == PP_OK) {
    double *scratch = malloc(list.count * sizeof *scratch);
    drop_repeats(&list);
    if (scratch)
      summarise(&list, scratch, log);
    else
      status = pp_out_of_memory(err);
    free(scratch);
  }
  free(list.items);
  return status;
}

const char *pp_step_line(pp_passage text, double number) {
  return pp_passage_first_of(text, pp_label_printf("completed step: %.0f,", number).text);
}

static bool holds_a_remark(pp_passage between) {
  const char *line = memchr(between.start, '\n', (size_t)(between.end - between.start));
  for (const char *at = line; at && at < between.end; at++) {
    if (isalpha((unsigned char)*at))
      return true;
  }
  return false;
}

size_t pp_step_log_split(pp_passage text, pp_passage out_runs[PP_MAX_RUNS]) {
  size_t count = 1;
  out_runs[0] = text;
  double fields[2], last_number = NAN;
  for (pp_passage match; pp_passage_find(text, step_pattern, fields, &match);
       text.start = match.end) {
    pp_passage between = {text.start, match.start};
    /* Hosts that print into one log are a step or so apart. */
    bool restarts = fields[PP_STEP_NUMBER] < last_number - 1 ||
                    (fields[PP_STEP_NUMBER] <= last_number && holds_a_remark(between));
    last_number = fields[PP_STEP_NUMBER];
    if (!restarts)
      continue;
    if (count == PP_MAX_RUNS)
      return 0;
    const char *cut = memchr(between.start, '\n', (size_t)(between.end - between.start));
    out_runs[count] = (pp_passage){cut ? cut + 1 : match.start, text.end};
    out_runs[count - 1].end = out_runs[count].start;
    count++;
  }
  return count;
}
