/* Tables as spreadsheets save them: separated by commas, semicolons, tabs or bars, with quotes,
 * title lines above the header, empty rows, totals, an index, and headers in any letter case. */
#ifndef PP_BASE_CSV_H
#define PP_BASE_CSV_H

#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include <stdbool.h>
#include <stddef.h>

enum { PP_CSV_LIMIT_BYTES = 64 << 20, PP_CSV_MAX_COLUMNS = 1024 };

typedef struct {
  int line; /* In the file, from 1. */
  size_t first_cell, cell_count;
} pp_csv_row;

typedef struct {
  char separator;
  pp_csv_row header;
  pp_csv_row *rows; /* Below the header, without the empty ones. */
  size_t row_count, row_capacity;
  char *text, **cells;
  size_t cell_count, cell_capacity;
} pp_csv;

/* The header is the first row that holds the column `key`. Free the table even after a failure. */
pp_status pp_csv_read(const char *path, const char *key, pp_csv *out_table, pp_error *err);
/* The same for text that is already read, which may turn out to be no table. */
bool pp_csv_has_header(char *text, const char *key);
pp_status pp_csv_parse(const char *text, const char *key, pp_csv *out_table, pp_error *err);
void pp_csv_free(pp_csv *table);

/* Whether a row that starts with this cell is one. A spreadsheet's errors start with '#' too. */
bool pp_csv_is_comment(const char *cell);

/* The position of a column, or -1. */
int pp_csv_column(const pp_csv *table, const char *name);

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

/* Trimmed; "" for an empty or absent cell, or for column -1. */
const char *pp_csv_cell(const pp_csv *table, const pp_csv_row *row, int column);

/* Respells a number's cell for pp_parse_quantity: a decimal comma becomes a point. Fails where the
 * digits could be read two ways. */
pp_status pp_csv_number(const pp_csv *table, const char *cell, bool whole, char *out_text,
                        size_t capacity, pp_error *err);

#endif
