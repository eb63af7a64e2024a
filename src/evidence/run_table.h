/* Reads measured runs from CSV files. Each row becomes a spec, column for flag, so that a run is
 * predicted exactly as `estimate` would predict it. */
#ifndef PP_EVIDENCE_RUN_TABLE_H
#define PP_EVIDENCE_RUN_TABLE_H

#include "base/csv.h"
#include "base/pool.h"
#include "base/result.h"
#include "evidence/runs.h"

enum { PP_MAX_RUNS = 20000, PP_MAX_RUN_MODELS = 512, PP_MAX_RUN_FILES = 192 };

typedef struct pp_run_model pp_run_model;

/* A row whose model podplan declines. */
typedef struct {
  pp_label id;
  char grade;
  int table;
  const char *reason; /* The table owns it. */
} pp_unanswered_run;

typedef struct {
  char *path;
  pp_buffer unread_columns;
  /* All that a calibration keeps of it, or NULL: its "name", the "table" as text, and under
   * "models" the text of each config that it names. */
  json_object *record;
} pp_run_file;

/* Starts zeroed but for the first four fields. */
typedef struct {
  const pp_catalogue *catalogue;
  const pp_calibration *calibration;
  const char *model_folder; /* NULL for models/ beside each file. */
  pp_result *warnings;      /* May be NULL. */

  pp_measured_run *runs;
  size_t count, capacity;
  pp_unanswered_run *unanswered;
  size_t unanswered_count, unanswered_capacity;
  pp_run_file files[PP_MAX_RUN_FILES]; /* A run's `table` is a position here. */
  int file_count;
  pp_run_model *models[PP_MAX_RUN_MODELS];
  int model_count, shape_count;
  pp_pool borrowed; /* What the runs' jobs point at, beside their models. */
} pp_run_table;

/* Adds the rows of a table that was read from `path`. It shares the record, and adds to it the
 * configs that it lacks. */
pp_status pp_run_table_add(pp_run_table *table, const char *path, const pp_csv *csv,
                           json_object *record, pp_error *err);
pp_status pp_run_table_add_file(pp_run_table *table, const char *path, pp_error *err);
void pp_run_table_free(pp_run_table *table);

/* For the reader of another kind of table, which adds no runs here. The first begins a file, which
 * may have those `columns`. The second fails with PP_ERR_NO_ANSWER for a model that is declined. */
pp_status pp_run_table_open(pp_run_table *table, const char *path, const pp_csv *csv,
                            const char *const *columns, json_object *record, pp_error *err);
pp_status pp_run_table_model(pp_run_table *table, const char *path, const char *name,
                             const pp_model **out_model, int *out_shape_group, pp_error *err);
pp_status pp_run_table_decline(pp_run_table *table, pp_label id, char grade, const char *reason,
                               pp_error *err);

/* Whether the file is one of the tables. */
bool pp_run_table_has_read(const pp_run_table *table, const char *path);

#endif
