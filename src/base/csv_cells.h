/* A table that has been read, and its cells. */
#ifndef PP_BASE_CSV_CELLS_H
#define PP_BASE_CSV_CELLS_H

#include "base/text.h"
#include "base/units.h"
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  int line; /* In the file, from 1. */
  size_t first_cell, cell_count;
} pp_csv_row;

typedef struct {
  char separator;
  bool has_decimal_commas;
  pp_csv_row header;
  pp_csv_row *rows; /* Below the header, without the empty ones. */
  size_t row_count, row_capacity;
  char *text, **cells;
  size_t cell_count, cell_capacity;
  pp_label doubt; /* Of the first row that was skipped, though it may be data. */
} pp_csv;

/* Whether a row that starts with this cell is one. A spreadsheet's errors start with '#' too. */
bool pp_csv_is_comment(const char *cell);

/* The position of a column, or -1. */
int pp_csv_column(const pp_csv *table, const char *name);

/* Trimmed; "" for an empty or absent cell, or for column -1. */
const char *pp_csv_cell(const pp_csv *table, const pp_csv_row *row, int column);

/* Respells a number's cell for pp_parse_quantity: a decimal comma becomes a point. Fails where the
 * digits could be read two ways. */
pp_status pp_csv_number(const pp_csv *table, const char *cell, bool whole, char *out_text,
                        size_t capacity, pp_error *err);

#endif
