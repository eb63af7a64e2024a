/* One row of a run table: its settings as a spec, and apart from them what was measured. */
#ifndef PP_EVIDENCE_RUN_ROW_H
#define PP_EVIDENCE_RUN_ROW_H

#include "base/csv.h"
#include "evidence/runs.h"
#include "job/fault_spec.h"

typedef struct {
  const pp_csv *csv;
  const pp_csv_row *row;
} pp_run_row;

/* "" for an absent column, and for a cell such as "-" or "N/A". */
const char *pp_run_cell(pp_run_row from, const char *column);

/* Leaves *out_value alone for an empty cell. */
pp_status pp_run_quantity(pp_run_row from, const char *column, pp_unit unit, double lowest,
                          double highest, double *out_value, pp_error *err);

/* Borrows from the row. */
typedef struct {
  pp_spec spec;
  pp_fault_spec faults;
  const char *chip_file; /* NULL without one. */
  char *words;           /* Of the `flags` cell. */
} pp_run_settings;

/* Reads the columns that are flags of `estimate`, and the `flags` column; never a measured one.
 * The caller frees the settings, even after a failure. */
pp_status pp_run_read_settings(pp_run_row from, const pp_catalogue *catalogue,
                               pp_run_settings *out_settings, pp_error *err);
void pp_run_settings_free(pp_run_settings *settings);

/* The values of the `kind` column, by pp_memory_kind; NULL for PP_MEMORY_UNSTATED. */
extern const char *const pp_memory_kind_names[];

/* Fills the run's id, grade, figures and kind. */
pp_status pp_run_read_measurements(pp_run_row from, pp_measured_run *run, pp_error *err);

/* The columns that a table of training runs may have, and a NULL. */
enum { PP_MOST_RUN_COLUMNS = 256 };
void pp_training_columns(const char *out_names[PP_MOST_RUN_COLUMNS]);

/* Refuses a column that is likely to mean one of `known`, and joins the names of the others that
 * are not read to `unread`. */
pp_status pp_run_check_columns(const pp_csv *csv, const char *const *known, pp_buffer *unread,
                               pp_error *err);

#endif
