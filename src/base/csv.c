#include "base/csv.h"

#include "base/buffer.h"
#include "base/csv_summaries.h"
#include "base/file.h"
#include "base/text.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *at;
  int line;
} cursor;

/* Ends the cell at the cursor in place, and returns the character that ended it. */
static int cut_cell(cursor *text, char separator, char **out_cell) {
  char *from = text->at + strspn(text->at, " "), *to = text->at;
  *out_cell = to;
  bool quoted = *from == '"';
  for (from += quoted; *from && (quoted || (*from != separator && *from != '\n')); from++) {
    text->line += *from == '\n';
    if (quoted && *from == '"' && from[1] != '"')
      quoted = false;
    else
      *to++ = *(from += quoted && *from == '"');
  }
  int ending = quoted ? EOF : *from;
  text->at = from + (*from != '\0');
  *to = '\0';
  return ending;
}

static pp_status read_row(pp_csv *table, cursor *text, pp_csv_row *row, pp_error *err) {
  *row = (pp_csv_row){text->line, table->cell_count, 0};
  for (int ending = (unsigned char)table->separator; ending == table->separator;) {
    char *cell, **cells = pp_array_grow(table->cells, table->cell_count, &table->cell_capacity,
                                        sizeof *cells);
    if (!cells)
      return pp_out_of_memory(err);
    table->cells = cells;
    ending = cut_cell(text, table->separator, &cell);
    if (ending == EOF)
      return pp_invalid(err, "line %d: a quote is never closed; is the file truncated?", row->line);
    if (table->cell_count - row->first_cell == PP_CSV_MAX_COLUMNS)
      return pp_invalid(err, "line %d: over the limit of %d columns", row->line,
                        PP_CSV_MAX_COLUMNS);
    cells[table->cell_count++] = pp_text_trim(cell);
    if (*cells[table->cell_count - 1])
      row->cell_count = table->cell_count - row->first_cell;
  }
  table->cell_count = row->first_cell + row->cell_count;
  text->line++;
  return PP_OK;
}

/* NumPy and many tools write the header as a comment. */
static char *without_hash(char *name) {
  return name + strspn(name, "# ");
}

static bool holds_cell(const char *line, size_t length, char separator, const char *key) {
  for (const char *end = line + length; line < end;) {
    const char *stop = memchr(line, separator, (size_t)(end - line));
    stop = stop ? stop : end;
    pp_label cell = pp_label_printf("%.*s", (int)(stop - line < 100 ? stop - line : 100), line);
    for (char *quote = cell.text; (quote = strchr(quote, '"'));)
      *quote = ' ';
    if (pp_names_match(without_hash(pp_text_trim(cell.text)), key))
      return true;
    line = stop + 1;
  }
  return false;
}

/* Moves the cursor to the header, and learns the separator from it. */
static bool find_header(pp_csv *table, cursor *text, const char *key) {
  for (; *text->at; text->line++) {
    size_t length = strcspn(text->at, "\n");
    for (const char *separator = ",;\t|"; *separator; separator++) {
      table->separator = *separator;
      if (memchr(text->at, *separator, length) && holds_cell(text->at, length, *separator, key))
        return true;
    }
    text->at += length + (text->at[length] == '\n');
  }
  return false;
}

static pp_status read_header(pp_csv *table, cursor *text, pp_error *err) {
  PP_TRY(read_row(table, text, &table->header, err));
  char **names = &table->cells[table->header.first_cell];
  for (size_t column = 0; column < table->header.cell_count; column++) {
    names[column] = column == 0 ? without_hash(names[0]) : names[column];
    if (pp_starts_with(names[column], "Unnamed: ")) /* An index that pandas saved twice. */
      *names[column] = '\0';
    if (*names[column] && pp_csv_column(table, names[column]) != (int)column)
      return pp_invalid(err, "line %d: two columns are named \"%.80s\"", table->header.line,
                        names[column]);
  }
  return PP_OK;
}

static bool has_decimal_comma(const char *cell) {
  const char *comma = cell + strspn(cell, "0123456789.");
  size_t decimals = comma > cell && *comma == ',' ? strspn(comma + 1, "0123456789") : 0;
  return decimals > 0 && decimals != 3 && !comma[1 + decimals];
}

static pp_status read_rows(pp_csv *table, const char *key, pp_error *err) {
  cursor text = {table->text, 1};
  if (!find_header(table, &text, key))
    return pp_invalid(err, "no header row with a \"%s\" column was found", key);
  PP_TRY(read_header(table, &text, err));
  while (*text.at) {
    pp_csv_row row,
        *rows = pp_array_grow(table->rows, table->row_count, &table->row_capacity, sizeof *rows);
    if (!rows)
      return pp_out_of_memory(err);
    table->rows = rows;
    PP_TRY(read_row(table, &text, &row, err));
    if (row.cell_count == 0 ||
        pp_names_match(pp_csv_cell(table, &row, pp_csv_column(table, key)), key))
      continue; /* Empty, or the header again where two files were joined. */
    if (row.cell_count > table->header.cell_count &&
        !pp_csv_is_comment(pp_csv_cell(table, &row, 0)))
      return pp_invalid(
          err, "line %d has %zu cells, but the header has %zu; a cell that holds '%c' needs quotes",
          row.line, row.cell_count, table->header.cell_count, table->separator);
    rows[table->row_count++] = row;
  }
  for (size_t i = 0; i < table->cell_count; i++)
    table->has_decimal_commas |= has_decimal_comma(table->cells[i]);
  if (table->row_count > 0)
    pp_csv_drop_summaries(table);
  return PP_OK;
}

bool pp_csv_has_header(char *text, const char *key) {
  return find_header(&(pp_csv){0}, &(cursor){text, 1}, key);
}

pp_status pp_csv_parse(const char *text, const char *key, pp_csv *out_table, pp_error *err) {
  *out_table = (pp_csv){.text = strdup(text)};
  return out_table->text ? read_rows(out_table, key, err) : pp_out_of_memory(err);
}

pp_status pp_csv_read(const char *path, const char *key, pp_csv *out_table, pp_error *err) {
  *out_table = (pp_csv){0};
  PP_TRY(pp_file_read_text(path, PP_CSV_LIMIT_BYTES, &out_table->text, err));
  PP_TRY_IN(read_rows(out_table, key, err), err, "%s", path);
  return PP_OK;
}

void pp_csv_free(pp_csv *table) {
  free(table->rows);
  free(table->cells);
  free(table->text);
  *table = (pp_csv){0};
}
