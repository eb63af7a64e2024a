/* Reads a file of request lengths. */
#include "base/buffer.h"
#include "base/csv.h"
#include "base/file.h"
#include "base/text.h"
#include "serve/buckets.h"
#include "serve/request_columns.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static pp_status add_length(pp_lengths *lengths, const char *text, double copies, pp_error *err) {
  double tokens;
  PP_TRY(pp_parse_quantity(text, PP_UNIT_COUNT, 1, PP_LONGEST_REQUEST, &tokens, err));
  if ((double)lengths->count + copies > PP_MAX_LENGTHS)
    return pp_invalid(err, "over the limit of %d requests", PP_MAX_LENGTHS);
  for (int copy = 0; copy < (int)copies; copy++) {
    int *grown = pp_array_grow(lengths->tokens, lengths->count, &lengths->capacity, sizeof *grown);
    if (!grown)
      return pp_out_of_memory(err);
    lengths->tokens = grown;
    grown[lengths->count++] = (int)tokens;
  }
  return PP_OK;
}

static pp_status read_row(const pp_csv *table, const pp_csv_row *row, int length_column,
                          int count_column, pp_lengths *lengths, pp_error *err) {
  pp_label cell;
  double copies = 1;
  if (count_column >= 0) {
    PP_TRY(pp_csv_number(table, pp_csv_cell(table, row, count_column), true, cell.text,
                         sizeof cell.text, err));
    PP_TRY_IN(pp_parse_quantity(cell.text, PP_UNIT_COUNT, 0, PP_MAX_LENGTHS, &copies, err), err,
              "count");
  }
  PP_TRY(pp_csv_number(table, pp_csv_cell(table, row, length_column), true, cell.text,
                       sizeof cell.text, err));
  return add_length(lengths, cell.text, copies, err);
}

static pp_status read_column(const pp_csv *table, const char *name, pp_lengths *lengths,
                             pp_result *warnings, pp_error *err) {
  int length_column = pp_csv_column(table, name);
  int count_column = pp_csv_column(table, "count");
  PP_TRY(pp_check_request_columns(table, (int[]){length_column, count_column}, 2,
                                  (const char *const[]){"count", NULL}, warnings, err));
  for (const pp_csv_row *row = table->rows; row < table->rows + table->row_count; row++)
    PP_TRY_IN(read_row(table, row, length_column, count_column, lengths, err), err, "line %d",
              row->line);
  return PP_OK;
}

/* Lines before the first that starts with a digit are a title or a header. A comma may group
 * thousands, unless every line has one: that is how a table of two columns looks. */
static pp_status read_lines(char *text, pp_lengths *lengths, pp_error *err) {
  size_t with_commas = 0;
  for (int number = 1; text; number++) {
    char *end = strchr(text, '\n');
    if (end)
      *end++ = '\0';
    char *line = pp_text_trim(text);
    bool has_comma = *line != '"' && strchr(line, ',');
    line += *line == '"';
    line[strcspn(line, "\"")] = '\0';
    bool is_data = lengths->count > 0 || strchr("#-0123456789", *line);
    if (*line && !pp_csv_is_comment(line) && is_data) {
      if (has_comma &&
          pp_parse_quantity(line, PP_UNIT_NUMBER, 0, INFINITY, &(double){0}, NULL) != PP_OK)
        return pp_invalid(
            err, "line %d has several columns; name the one that holds the lengths \"length\"",
            number);
      PP_TRY_IN(add_length(lengths, line, 1, err), err, "line %d", number);
      with_commas += has_comma;
    }
    text = end;
  }
  if (with_commas > 0 && with_commas == lengths->count)
    return pp_invalid(err, "every line has a comma, so these may be two columns; name the one that "
                           "holds the lengths \"length\", or write the numbers without commas");
  return PP_OK;
}

static pp_status read_text(char *text, pp_lengths *lengths, pp_result *warnings, pp_error *err) {
  static const char *const columns[] = {"length", "tokens", PP_PROMPT_COLUMNS};
  for (size_t i = 0; i < PP_COUNT(columns); i++) {
    if (!pp_csv_has_header(text, columns[i]))
      continue;
    pp_csv table;
    pp_status status = pp_csv_parse(text, columns[i], &table, err);
    if (status == PP_OK)
      status = read_column(&table, columns[i], lengths, warnings, err);
    pp_csv_free(&table);
    return status;
  }
  return read_lines(text, lengths, err);
}

pp_status pp_lengths_read(const char *path, pp_lengths *out_lengths, pp_result *warnings,
                          pp_error *err) {
  *out_lengths = (pp_lengths){0};
  char *text;
  PP_TRY(pp_file_read_text(path, PP_CSV_LIMIT_BYTES, &text, err));
  pp_status status = read_text(text, out_lengths, warnings, err);
  free(text);
  PP_TRY_IN(status, err, "%s", path);
  return out_lengths->count > 0
             ? PP_OK
             : pp_invalid(err, "%s holds no lengths; give one a line, or a column named length",
                          path);
}

int pp_mean_length(const pp_lengths *lengths) {
  double total = 0;
  for (size_t i = 0; i < lengths->count; i++)
    total += lengths->tokens[i];
  return (int)ceil(total / (double)lengths->count);
}
