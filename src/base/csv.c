#include "base/csv.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include <ctype.h>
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

bool pp_csv_is_comment(const char *cell) {
  static const char *const errors[] = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                       "#NUM!",   "#REF!", "#VALUE!"};
  for (size_t i = 0; i < PP_COUNT(errors); i++) {
    if (strcmp(cell, errors[i]) == 0)
      return false;
  }
  return *cell == '#';
}

/* Whether the row's first cell that holds anything has one of these names. */
static bool is_labelled(const pp_csv *table, const pp_csv_row *row, const char *names) {
  int column = 0;
  while (!*pp_csv_cell(table, row, column))
    column++;
  const char *cell = pp_csv_cell(table, row, column);
  pp_label label = pp_label_printf("%.*s", (int)strcspn(cell, ":("), cell);
  for (pp_label name; pp_next_synonym(&names, &name);) {
    if (pp_names_match(pp_text_trim(label.text), name.text))
      return true;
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
    if (row.cell_count == 0 || pp_csv_is_comment(pp_csv_cell(table, &row, 0)) ||
        pp_names_match(pp_csv_cell(table, &row, pp_csv_column(table, key)), key))
      continue; /* Empty, a comment, or the header again where two files were joined. */
    if (is_labelled(table, &row, "subtotal|sub total|grand total"))
      continue;
    if (row.cell_count > table->header.cell_count)
      return pp_invalid(
          err, "line %d has %zu cells, but the header has %zu; a cell that holds '%c' needs quotes",
          row.line, row.cell_count, table->header.cell_count, table->separator);
    rows[table->row_count++] = row;
  }
  /* A sum below the data is not one more row of it. */
  if (table->row_count > 1 &&
      is_labelled(table, &table->rows[table->row_count - 1], "total|totals|sum|overall"))
    table->row_count--;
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

int pp_csv_column(const pp_csv *table, const char *name) {
  for (int column = 0; (size_t)column < table->header.cell_count; column++) {
    if (pp_names_match(pp_csv_cell(table, &table->header, column), name))
      return column;
  }
  return -1;
}

/* "Remat Policy" as "_remat_policy_", so that whole words can be looked for. */
static pp_label as_words(const char *name) {
  pp_label words = pp_label_printf("_%.100s_", name);
  for (char *at = words.text; *at; at++)
    *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
  return words;
}

/* Whether two names are the same but for words that say nothing: seq_len, num_chips. */
static bool differs_by_fillers(pp_label typed, const char *words) {
  static const char *const fillers[] = {"num",    "n",    "size",   "len",    "length",
                                        "name",   "type", "policy", "global", "parallelism",
                                        "degree", "ici",  "steps",  NULL};
  char *found = strstr(typed.text, words), *rest;
  if (!found)
    return false;
  memset(found, '_', strlen(words));
  for (char *word = strtok_r(typed.text, "_", &rest); word; word = strtok_r(NULL, "_", &rest)) {
    if (pp_name_position(word, fillers) < 0)
      return false;
  }
  return true;
}

pp_meant_column pp_csv_meant_column(const pp_csv *table, const char *name,
                                    const char *const *known) {
  pp_label typed = as_words(name);
  pp_meant_column meant = {0};
  for (; *known; known++) {
    if (table && pp_csv_column(table, *known) >= 0)
      continue;
    pp_label words = as_words(*known);
    /* One letter turns a short name into another word: mtu, mfu. */
    if ((strlen(*known) > 3 && pp_is_typo_of(typed.text, words.text)) ||
        differs_by_fillers(typed, words.text))
      return (pp_meant_column){*known, true};
    if (!meant.name && (strstr(typed.text, words.text) || strstr(words.text, typed.text)))
      meant.name = *known;
  }
  return meant;
}

pp_status pp_check_field_name(const pp_csv *table, const char *name, const char *const *known,
                              pp_result *warnings, pp_error *err) {
  if (!*name || pp_name_position(name, known) >= 0)
    return PP_OK;
  pp_meant_column meant = pp_csv_meant_column(table, name, known);
  if (meant.is_likely)
    return pp_invalid(err,
                      "\"%.60s\" is not read; if it means \"%s\", rename it, and else remove it",
                      name, meant.name);
  pp_buffer names = {0};
  for (; *known; known++)
    pp_buffer_join(&names, ", ", "%s", *known);
  pp_result_warn(warnings, "\"%.60s\" is not read; podplan reads %s", name, pp_buffer_text(&names));
  pp_buffer_free(&names);
  return PP_OK;
}

pp_status pp_csv_check_columns(const pp_csv *table, const char *const *known, pp_result *warnings,
                               pp_error *err) {
  for (int column = 0; (size_t)column < table->header.cell_count; column++)
    PP_TRY(pp_check_field_name(table, pp_csv_cell(table, &table->header, column), known, warnings,
                               err));
  return PP_OK;
}

const char *pp_csv_cell(const pp_csv *table, const pp_csv_row *row, int column) {
  return column >= 0 && (size_t)column < row->cell_count
             ? table->cells[row->first_cell + (size_t)column]
             : "";
}

pp_status pp_csv_number(const pp_csv *table, const char *cell, bool whole, char *out_text,
                        size_t capacity, pp_error *err) {
  snprintf(out_text, capacity, "%s", cell);
  for (char *space = out_text; (space = strchr(space, ' ')); space++) { /* As in "1 024". */
    if (space > out_text && strchr("0123456789", space[-1]) && strspn(space + 1, "0123456789") == 3)
      memmove(space, space + 1, strlen(space));
  }
  char *comma = strchr(out_text, ','), *point = strchr(out_text, '.');
  bool comma_may_be_decimal = table->separator != ',';
  /* Spreadsheets that separate cells with semicolons write 1.000 for a thousand. */
  if (whole && point && comma_may_be_decimal && strspn(point + 1, "0123456789") == 3 && !point[4])
    return pp_invalid(err, "'%.40s' could be read two ways; write it without separators", cell);
  size_t groups = 0;
  while (point && point[4 * groups] == '.' && strspn(point + 4 * groups + 1, "0123456789") == 3)
    groups++;
  /* 4.000.000 and 1.210,5 */
  bool has_decimal_comma = groups > 0 && point + 4 * groups == strrchr(out_text, ',');
  if (has_decimal_comma)
    point[4 * groups] = '.';
  for (bool grouped = has_decimal_comma || (groups > 1 && !point[4 * groups]);
       grouped && groups-- > 0;)
    memmove(point + 4 * groups, point + 4 * groups + 1, strlen(point + 4 * groups));
  if (!comma || point || strchr(comma + 1, ','))
    return PP_OK;
  bool may_group_thousands = strspn(comma + 1, "0123456789") == 3 && *out_text != '0';
  if (may_group_thousands && whole)
    return PP_OK;
  if (may_group_thousands && table->separator != ';')
    return pp_invalid(err, "'%.40s' could be read two ways; write it with a decimal point", cell);
  *comma = '.';
  return PP_OK;
}
