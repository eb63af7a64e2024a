/* Tables as spreadsheets save them: separated by commas, semicolons, tabs or bars, with quotes,
 * title lines above the header, empty rows, totals, an index, and headers in any letter case. */
#ifndef PP_BASE_CSV_H
#define PP_BASE_CSV_H

#include "base/csv_names.h"

enum { PP_CSV_LIMIT_BYTES = 64 << 20, PP_CSV_MAX_COLUMNS = 1024 };

/* The header is the first row that holds the column `key`. Free the table even after a failure. */
pp_status pp_csv_read(const char *path, const char *key, pp_csv *out_table, pp_error *err);
/* The same for text that is already read, which may turn out to be no table. */
bool pp_csv_has_header(char *text, const char *key);
pp_status pp_csv_parse(const char *text, const char *key, pp_csv *out_table, pp_error *err);
void pp_csv_free(pp_csv *table);

#endif
