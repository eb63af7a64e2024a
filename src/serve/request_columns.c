#include "serve/request_columns.h"

#include "base/buffer.h"

/* pandas names a count "0" or "size", and its share "proportion". */
static const char *const weights[] = {
    "frequency",   "requests",    "weight", "proportion", "share", "fraction", "percent",
    "probability", "occurrences", "freq",   "size",       "n",     "0",        NULL};

static const char *meant_by(const pp_csv *table, const char *name, const char *const *missing) {
  bool lacks_count = pp_csv_column(table, "count") < 0;
  if (lacks_count &&
      (pp_name_position(name, weights) >= 0 || pp_csv_meant_column(table, name, weights).is_likely))
    return "count";
  return pp_csv_meant_column(table, name, missing).name;
}

pp_status pp_check_request_columns(const pp_csv *table, const int *read, size_t read_count,
                                   const char *const *missing, pp_result *warnings, pp_error *err) {
  pp_csv_warn_of_doubt(table, warnings);
  pp_buffer unread = {0};
  pp_status status = PP_OK;
  for (int column = 0; (size_t)column < table->header.cell_count && status == PP_OK; column++) {
    const char *name = pp_csv_cell(table, &table->header, column);
    bool is_read = !*name;
    for (size_t i = 0; i < read_count; i++)
      is_read |= read[i] == column;
    const char *meant = is_read ? NULL : meant_by(table, name, missing);
    if (meant)
      status =
          pp_invalid(err,
                     "the column \"%.60s\" is not read; if it means \"%s\", rename it%s, and "
                     "else remove it",
                     name, meant, strcmp(meant, "count") == 0 ? " and give whole numbers" : "");
    else if (!is_read)
      pp_buffer_join(&unread, ", ", "\"%.60s\"", name);
  }
  if (unread.length > 0)
    pp_result_warn(warnings, "the table has columns that are not read: %s",
                   pp_buffer_text(&unread));
  pp_buffer_free(&unread);
  return status;
}
