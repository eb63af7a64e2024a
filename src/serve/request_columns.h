/* The columns that tables of requests and of their lengths share. */
#ifndef PP_SERVE_REQUEST_COLUMNS_H
#define PP_SERVE_REQUEST_COLUMNS_H

#include "base/csv.h"

/* Names of the column of prompt lengths: podplan's own, then those of common benchmarks. */
#define PP_PROMPT_COLUMNS                                                                          \
  "prompt", "prompt_tokens", "prompt_len", "input_tokens", "input_length", "input"

/* Of the columns other than the `read` ones, refuses any that may weigh the rows or stand for one
 * of the NULL-terminated `missing`, and warns of the rest. */
pp_status pp_check_request_columns(const pp_csv *table, const int *read, size_t read_count,
                                   const char *const *missing, pp_result *warnings, pp_error *err);

#endif
