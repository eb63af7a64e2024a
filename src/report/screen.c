#include "report/screen.h"

#include "report/terminal.h"
#include <stdint.h>
#include <stdlib.h>

enum { SCREEN_ROWS = 40, SCREEN_COLUMNS = 80, RANKS = 32 };

static size_t rows_of_line(size_t width) {
  return width == 0 ? 1 : (width + SCREEN_COLUMNS - 1) / SCREEN_COLUMNS;
}

/* A terminal folds the lines that are longer than it is wide, and a file does not. */
static size_t count_rows(const pp_item *items, size_t count, size_t columns) {
  pp_buffer text = {0};
  pp_render_terminal(items, count, columns, false, &text);
  size_t rows = 0;
  for (char *line = text.data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
    *end = '\0';
    rows += columns == SCREEN_COLUMNS ? rows_of_line(pp_text_width(line)) : 1;
  }
  pp_buffer_free(&text);
  return rows;
}

/* What the command line prints after the page. */
static size_t count_closing_rows(const pp_result *result) {
  size_t rows = result->error_length ? rows_of_line(strlen("podplan: ") + result->error_length) : 0;
  json_object *warnings = pp_json_get(result->values, "warnings");
  for (size_t i = 0; warnings && i < json_object_array_length(warnings); i++) {
    const char *warning = json_object_get_string(json_object_array_get_idx(warnings, i));
    rows += rows_of_line(strlen("warning: ") + pp_text_width(warning));
  }
  return rows;
}

/* Takes the first spare column out of each table until its rows no longer fold. Returns the count
 * of the items that are left. */
static size_t narrow_tables(pp_item *items, size_t count) {
  for (size_t at = 0; at < count;) {
    pp_item *table = items + at;
    size_t columns = pp_page_run_length(table, count - at, PP_ITEM_COLUMN);
    if (columns == 0) {
      at++;
      continue;
    }
    size_t length =
        columns + pp_page_run_length(table + columns, count - at - columns, PP_ITEM_CELL);
    size_t spare = columns;
    for (size_t column = 0; column < columns; column++)
      spare = table[column].is_spare && spare == columns ? column : spare;
    if (spare == columns || count_rows(table, length, SCREEN_COLUMNS) <= length / columns) {
      at += length;
      continue;
    }
    size_t kept = 0;
    for (size_t i = 0; at + i < count; i++) {
      if (i >= length || i % columns != spare)
        table[kept++] = table[i];
    }
    count = at + kept;
  }
  return count;
}

/* `ranks` has a bit for each that is shown. */
static size_t pick(const pp_item *items, size_t count, uint32_t ranks, pp_item *picked) {
  size_t length = 0;
  for (const pp_item *item = items; item < items + count; item++) {
    bool is_shown = abs(item->rank) < RANKS && (ranks >> abs(item->rank) & 1);
    if (is_shown != (item->rank < 0))
      picked[length++] = *item;
  }
  return length;
}

/* A numbered list is cut short, and never left with a gap. */
static bool skips_a_point(const pp_item *items, size_t count) {
  long last = 0;
  for (const pp_item *item = items; item < items + count; item++) {
    if (item->kind != PP_ITEM_POINT)
      continue;
    long number = strtol(item->label, NULL, 10);
    if (number > last + 1)
      return true;
    last = number;
  }
  return false;
}

void pp_render_screen(const pp_result *result, pp_item *items, size_t count, bool colour,
                      pp_buffer *out) {
  pp_item *picked = calloc(count + 1, sizeof *picked);
  if (!picked) {
    out->failed = true;
    return;
  }
  count = narrow_tables(items, count);
  size_t closing_rows = count_closing_rows(result);
  size_t columns = colour ? SCREEN_COLUMNS : PP_PAGE_COLUMNS;
  uint32_t ranks = 1;
  for (int rank = 1; rank < RANKS; rank++) {
    uint32_t more = ranks | UINT32_C(1) << rank;
    size_t length = pick(items, count, more, picked);
    if (!skips_a_point(picked, length) &&
        count_rows(picked, length, columns) + closing_rows <= SCREEN_ROWS)
      ranks = more;
  }
  pp_render_terminal(picked, pick(items, count, ranks, picked), columns, colour, out);
  free(picked);
}
