/* All that `validate` reads: tables of runs, of pairs of runs that differ in one setting, and of
 * serving benchmarks. */
#ifndef PP_EVIDENCE_MEASUREMENTS_H
#define PP_EVIDENCE_MEASUREMENTS_H

#include "evidence/serving_table.h"

/* `a` and `b` are positions in the table's runs. */
typedef struct {
  pp_label id_a, id_b, setting;
  size_t a, b;
  const char *reason;      /* Why one of the two is unanswered; NULL if both are answered. */
  double measured_speedup; /* b's tokens a second over a's. */
} pp_measured_pair;

/* Starts zeroed but for the first fields of `table`. */
typedef struct {
  pp_run_table table;
  /* How much of the table is from the files given. The rest was read only to find a pair's runs,
   * and is neither scored nor fitted on. */
  size_t given_runs, given_unanswered;
  int given_files, given_shapes;
  pp_measured_pair *pairs;
  size_t pair_count, pair_capacity;
  pp_serving_table serving;
} pp_measurements;

/* A table with a `speedup_b` column holds pairs. Their ids are looked for in the tables given, then
 * in training.csv beside the pairs, then in training.csv one folder up. The caller frees the
 * measured, even after a failure. */
pp_status pp_measurements_read(pp_measurements *measured, const char *const *paths,
                               size_t path_count, pp_error *err);
/* Adds those that an earlier calibration keeps, for a fit that started from it. */
pp_status pp_keep_earlier_runs(const char *earlier_path, json_object *calibration, pp_error *err);

void pp_measurements_free(pp_measurements *measured);

/* Adds the tables of runs and their configs to a calibration's file, which can then stand for them
 * among the paths above. */
void pp_measurements_keep(const pp_measurements *measured, json_object *calibration);

/* b's tokens a second over a's, at these step times. */
double pp_pair_speedup(const pp_measured_run *a, double a_seconds, const pp_measured_run *b,
                       double b_seconds);

#endif
