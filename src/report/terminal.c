#include "report/terminal.h"

#include "base/text.h"
#include <math.h>
#include <string.h>

enum { BAR_COLUMNS = 30, MAX_TABLE_COLUMNS = 32 };

typedef struct {
  pp_buffer *out;
  size_t columns;
  const char *bold, *accent, *reset;
} terminal;

static void pad(pp_buffer *out, size_t columns) {
  pp_buffer_printf(out, "%*s", (int)columns, "");
}

static void wrap(pp_buffer *out, const char *text, size_t indent, size_t columns) {
  size_t column = indent;
  while (*text) {
    size_t length = strcspn(text, " ");
    /* A word that is too long for a label fills its line anyway. */
    size_t width = pp_text_width(pp_label_printf("%.*s", (int)length, text).text);
    if (column > indent && column + 1 + width > columns) {
      pp_buffer_append(out, "\n", 1);
      pad(out, indent);
      column = indent;
    } else if (column > indent) {
      pad(out, 1);
      column++;
    }
    pp_buffer_append(out, text, length);
    column += width;
    text += length + strspn(text + length, " ");
  }
  pp_buffer_append(out, "\n", 1);
}

void pp_append_wrapped(pp_buffer *out, const char *text, size_t indent) {
  wrap(out, text, indent, PP_PAGE_COLUMNS);
}

static size_t widen(size_t width, const char *text) {
  size_t needed = pp_text_width(text);
  return needed > width ? needed : width;
}

/* Facts, bars or points, their labels lined up. Returns the items used, as the others below do. */
static size_t render_labelled(const terminal *term, const pp_item *items, size_t count) {
  size_t length = pp_page_run_length(items, count, items[0].kind), label_width = 0, text_width = 0;
  for (size_t i = 0; i < length; i++) {
    label_width = widen(label_width, items[i].label);
    text_width = widen(text_width, items[i].text);
  }
  label_width += items[0].kind == PP_ITEM_POINT ? 1 : 2;
  for (const pp_item *item = items; item < items + length; item++) {
    pp_buffer_printf(term->out, "  %s", item->label);
    pad(term->out, label_width - pp_text_width(item->label));
    if (item->kind != PP_ITEM_BAR) {
      wrap(term->out, item->text, 2 + label_width, term->columns);
      continue;
    }
    pad(term->out, text_width - pp_text_width(item->text));
    long cells = lround(fmin(fmax(item->share, 0), 1) * BAR_COLUMNS);
    pp_buffer_printf(term->out, "%s %4.0f%%%s%s", item->text, 100 * item->share, cells ? "  " : "",
                     term->accent);
    for (long i = 0; i < cells; i++)
      pp_buffer_printf(term->out, "█");
    pp_buffer_printf(term->out, "%s\n", term->reset);
  }
  return length;
}

static const char *cell_text(const pp_item *item) {
  return item->text + (item->kind == PP_ITEM_COLUMN && item->text[0] == '>');
}

static size_t render_table(const terminal *term, const pp_item *items, size_t count) {
  size_t columns = pp_page_run_length(items, count, PP_ITEM_COLUMN),
         widths[MAX_TABLE_COLUMNS] = {0};
  if (columns == 0 || columns > MAX_TABLE_COLUMNS)
    return 1;
  size_t length = columns + pp_page_run_length(items + columns, count - columns, PP_ITEM_CELL);
  for (size_t i = 0; i < length; i++)
    widths[i % columns] = widen(widths[i % columns], cell_text(&items[i]));
  size_t owed = 0; /* Spaces are written only before text, so that no line ends in them. */
  for (size_t i = 0; i < length; i++) {
    size_t column = i % columns;
    const char *text = cell_text(&items[i]);
    size_t slack = widths[column] - pp_text_width(text);
    bool to_the_right = items[column].text[0] == '>', is_header = i < columns;
    owed += 2 + (to_the_right ? slack : 0);
    if (*text) {
      pad(term->out, owed);
      pp_buffer_printf(term->out, "%s%s%s", is_header ? term->bold : "", text,
                       is_header ? term->reset : "");
      owed = 0;
    }
    owed += to_the_right ? 0 : slack;
    if (column == columns - 1 || i == length - 1) {
      pp_buffer_append(term->out, "\n", 1);
      owed = 0;
    }
  }
  return length;
}

static size_t render_next(const terminal *term, const pp_item *items, size_t count) {
  switch (items->kind) {
  case PP_ITEM_HEADLINE:
  case PP_ITEM_HEADING:
    pp_buffer_printf(term->out, "%s", term->bold);
    wrap(term->out, items->text, 0, term->columns);
    pp_buffer_printf(term->out, "%s", term->reset);
    return 1;
  case PP_ITEM_TEXT:
    wrap(term->out, items->text, 0, term->columns);
    return 1;
  case PP_ITEM_CODE:
    pp_buffer_printf(term->out, "     %s%s%s\n", term->accent, items->text, term->reset);
    return 1;
  case PP_ITEM_COLUMN:
  case PP_ITEM_CELL:
    return render_table(term, items, count);
  default:
    return render_labelled(term, items, count);
  }
}

static bool needs_gap(pp_item_kind before, pp_item_kind after) {
  if (after == PP_ITEM_HEADING || after == PP_ITEM_HEADLINE)
    return true;
  if (before == PP_ITEM_HEADING || after == PP_ITEM_CODE)
    return false;
  return !(before == PP_ITEM_HEADLINE && after == PP_ITEM_TEXT) &&
         !(before == PP_ITEM_CODE && after == PP_ITEM_POINT);
}

void pp_render_terminal(const pp_item *items, size_t count, size_t columns, bool colour,
                        pp_buffer *out) {
  terminal term = {out, columns, colour ? "\033[1m" : "", colour ? "\033[36m" : "",
                   colour ? "\033[0m" : ""};
  for (size_t i = 0; i < count;) {
    if (i > 0 && needs_gap(items[i - 1].kind, items[i].kind))
      pp_buffer_append(out, "\n", 1);
    i += render_next(&term, items + i, count - i);
  }
}
