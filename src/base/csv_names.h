/* Tells a user which columns and rows of a table are not read. */
#ifndef PP_BASE_CSV_NAMES_H
#define PP_BASE_CSV_NAMES_H

#include "base/csv_cells.h"
#include "base/result.h"

typedef struct {
  const char *name; /* NULL if there is none. */
  bool is_likely;   /* It is misspelt, or has only words such as "num" and "size" added. */
} pp_meant_column;

/* The column among the NULL-terminated `known` that the unknown `name` may stand for: one that the
 * table lacks, and that `name` misspells or shares words with. The table may be NULL. */
pp_meant_column pp_csv_meant_column(const pp_csv *table, const char *name,
                                    const char *const *known);

/* A column or a key that is not among `known` is an error if it is likely to mean one of them, and
 * else gets a warning. */
pp_status pp_check_field_name(const pp_csv *table, const char *name, const char *const *known,
                              pp_result *warnings, pp_error *err);
pp_status pp_csv_check_columns(const pp_csv *table, const char *const *known, pp_result *warnings,
                               pp_error *err);

void pp_csv_warn_of_doubt(const pp_csv *table, pp_result *warnings);

#endif
