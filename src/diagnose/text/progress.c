#include "diagnose/text/progress.h"

#include "diagnose/text/step_log.h"
#include <math.h>

enum { MOST_SAMPLES = 256, LONGEST_LINE = 300 };
static const double risen_loss_factor = 2;

/* The latest figures of one kind. */
typedef struct {
  double values[MOST_SAMPLES];
  size_t count;
} samples;

static void add(samples *list, double value) {
  if (value > 0 && isfinite(value))
    list->values[list->count++ % MOST_SAMPLES] = value;
}

static double median_of(samples *list) {
  return pp_median(list->values, list->count < MOST_SAMPLES ? list->count : MOST_SAMPLES);
}

static double median_figure(pp_passage text, const char *pattern) {
  samples list = {0};
  for (double value; pp_passage_next(&text, pattern, &value);)
    add(&list, value);
  return median_of(&list);
}

/* Bars also count files, shards and requests. */
static bool is_of_training(pp_passage line) {
  return pp_passage_has_any(line, "loss|train|epoch|/step|step/s") &&
         !pp_passage_has_any(line, "eval|load|generating|tokeniz|examples/s");
}

static double read_step_seconds(pp_passage line) {
  double seconds = pp_passage_figure(line, "#s/step|#s/it|step_time=#|step_time: #|step time: #s");
  if (isnan(seconds))
    seconds = 1e-3 * pp_passage_figure(line, "#ms/step");
  if (isnan(seconds))
    seconds = 1e-6 * pp_passage_figure(line, "#us/step");
  return isnan(seconds) ? 1 / pp_passage_figure(line, "#it/s|#step/s|train_steps_per_second': #")
                        : seconds;
}

static void read_line(pp_passage line, samples *seconds, samples *rates, pp_progress *log) {
  add(seconds, read_step_seconds(line));
  add(rates, pp_passage_figure(line, "globalrate=#|train_samples_per_second': #"));
  double loss = pp_passage_figure(line, "loss: #|loss=#|loss': #");
  if (isnan(loss) &&
      (isnan(read_step_seconds(line)) || !pp_passage_has_any(line, "<|train_runtime")))
    return;
  log->last_loss = isnan(loss) ? log->last_loss : loss;
  const char *name = pp_passage_first_of(line, "loss");
  if (!isnan(loss) && (name == line.start || name[-1] != '_')) { /* Not an option's z_loss. */
    log->first_loss = isnan(log->first_loss) ? loss : log->first_loss;
    bool has_risen = loss > fmax(risen_loss_factor * log->first_loss, log->first_loss + 1);
    log->risen_losses = has_risen ? log->risen_losses + 1 : 0;
  }
  log->last_step = fmax(log->last_step, pp_passage_figure(line, "step #|step=#|step: #|#it/"));
  log->at = line.start;
}

pp_progress pp_progress_read(pp_passage text) {
  pp_progress log = {.last_step = NAN, .first_loss = NAN, .last_loss = NAN};
  samples seconds = {0}, rates = {0};
  for (const char *at = text.start, *end; at < text.end; at = end + 1) {
    end = at + strcspn(at, "\n");
    pp_passage line = pp_passage_first((pp_passage){at, end}, LONGEST_LINE);
    if (is_of_training(line))
      read_line(line, &seconds, &rates, &log);
  }
  log.step_seconds = median_of(&seconds);
  log.examples_per_second = median_of(&rates);
  log.wall_seconds = pp_passage_figure(
      text, "train loop finished in: #|train_runtime': #|wall_s=#|wall_seconds=#|wall time: #s");
  return log;
}

static double seconds_of(pp_passage text, const char *statistic, const char *name) {
  return pp_passage_figure(text, pp_label_printf("%s %s (ms): #", statistic, name).text) / 1e3;
}

static void read_start(pp_passage text, pp_server_log *log) {
  double gib[2] = {NAN, NAN};
  pp_passage rest = text;
  if (pp_passage_next(&rest, "init model", NULL))
    pp_passage_find(pp_passage_first(rest, LONGEST_LINE), "hbm=[(#, #)", gib, NULL);
  log->weight_bytes = floor(ldexp(gib[0], 30));
  log->hbm_bytes = floor(ldexp(gib[1], 30));
  log->cache_tokens = pp_passage_figure(text, "kv cache size: # tokens");
  log->batched_tokens = pp_passage_figure(
      text, "max_num_batched_tokens': #|max_num_batched_tokens=#|max-num-batched-tokens #");
  log->hbm_share = pp_passage_figure(text, "total_hbm_limit_cap_gb=#") /
                   pp_passage_figure(text, "total_hbm_limit_gb=#");
  if (isnan(log->hbm_share))
    log->hbm_share = pp_passage_figure(text, "gpu_memory_utilization': #|gpu_memory_utilization=#|"
                                             "gpu-memory-utilization #|gpu-memory-utilization=#");
}

pp_server_log pp_server_log_read(pp_passage text) {
  static const char *const marks[] = {
      "token throughput (tok/s): #", "avg generation throughput: #", "application startup complete",
      "successful requests: #",      "kv cache size: # tokens",      "non-default args"};
  enum { MARKS_OF_SERVING = 4 };
  pp_server_log log = {
      .tokens_per_second = pp_passage_figure(text, "total token throughput (tok/s): #"),
      .output_tokens_per_second = pp_passage_figure(text, "output token throughput (tok/s): #"),
      .requests_per_second = pp_passage_figure(text, "request throughput (req/s): #"),
      .requests = pp_passage_figure(text, "successful requests: #"),
      .failed_requests = pp_passage_figure(text, "failed requests: #"),
      .ttft_median_seconds = seconds_of(text, "median", "ttft"),
      .ttft_mean_seconds = seconds_of(text, "mean", "ttft"),
      .ttft_p99_seconds = seconds_of(text, "p99", "ttft"),
      .tpot_median_seconds = seconds_of(text, "median", "tpot"),
      .tpot_mean_seconds = seconds_of(text, "mean", "tpot"),
      .tpot_p99_seconds = seconds_of(text, "p99", "tpot")};
  read_start(text, &log);
  if (isnan(log.output_tokens_per_second))
    log.output_tokens_per_second = median_figure(text, "avg generation throughput: #");
  if (isnan(log.tokens_per_second))
    log.tokens_per_second =
        log.output_tokens_per_second + fmax(median_figure(text, "avg prompt throughput: #"), 0);
  pp_passage match;
  for (size_t i = 0; i < PP_COUNT(marks) && !log.at; i++) {
    if (pp_passage_find(text, marks[i], NULL, &match)) {
      log.at = match.start;
      log.has_served = i < MARKS_OF_SERVING;
    }
  }
  return log;
}
