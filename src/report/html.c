#include "report/html.h"

#include "base/embedded.h"
#include "base/text.h"
#include "report/chart.h"
#include "report/glossary.h"
#include "report/markup.h"
#include <ctype.h>
#include <math.h>
#include <podplan/podplan.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST_UNWRAPPED_CELL = 48, LONGEST_FLAG = 28 };

static bool starts_with_unit(const char *text) {
  static const char *const units[] = {"ns",  "us",  "ms",  "s",  "min", "KiB",
                                      "MiB", "GiB", "TiB", "GB", "TB"};
  size_t length = strcspn(text, " ,;:.)/");
  for (size_t i = 0; i < PP_COUNT(units); i++) {
    if (strlen(units[i]) == length && pp_starts_with(text, units[i]))
      return true;
  }
  return false;
}

/* A browser would break a line between a flag's dashes, and between a number and its unit. */
static void render_words(pp_buffer *out, const char *text, const char *end) {
  while (text < end) {
    const char *stop = memchr(text, ' ', (size_t)(end - text));
    stop = stop ? stop : end;
    bool is_flag = pp_starts_with(text + (*text == '('), "--") && stop - text <= LONGEST_FLAG;
    pp_markup(out, is_flag ? "<span class=flag>" : "");
    pp_markup_span(out, text, stop);
    pp_markup(out, is_flag ? "</span>" : "");
    if (stop == end)
      return;
    bool is_number = stop > text && isdigit((unsigned char)stop[-1]);
    pp_markup(out, is_number && starts_with_unit(stop + 1) ? "&nbsp;" : " ");
    text = stop + 1;
  }
}

/* Text in which a command stands between backticks. */
static void render_prose(pp_buffer *out, const char *before, const char *text, const char *after) {
  pp_markup(out, before);
  for (const char *open, *close; (open = strchr(text, '`')) && (close = strchr(open + 1, '`'));
       text = close + 1) {
    render_words(out, text, open);
    pp_markup(out, "<code>");
    pp_markup_span(out, open + 1, close);
    pp_markup(out, "</code>");
  }
  render_words(out, text, text + strlen(text));
  pp_markup(out, after);
}

/* Facts or bars. Returns the items used, as the others below do. */
static size_t render_labelled(pp_buffer *out, const pp_item *items, size_t count) {
  size_t length = pp_page_run_length(items, count, items->kind);
  pp_markup(out, items->kind == PP_ITEM_BAR ? "<dl class=bars>\n" : "<dl class=facts>\n");
  for (const pp_item *item = items; item < items + length; item++) {
    pp_markup_text(out, "<dt>", item->label, "</dt>");
    render_prose(out, "<dd>", item->text, "</dd>\n");
    if (item->kind == PP_ITEM_BAR)
      pp_buffer_printf(
          out, "<dd>%.0f%%</dd><dd title=%.2f%%><div class=bar style=width:%.2f%%></div></dd>\n",
          100 * item->share, 100 * item->share, 100 * fmin(fmax(item->share, 0), 1));
  }
  pp_markup(out, "</dl>\n");
  return length;
}

static size_t render_code(pp_buffer *out, const pp_item *items, size_t count) {
  size_t length = pp_page_run_length(items, count, PP_ITEM_CODE);
  pp_markup(out, "<div class=code><pre>");
  for (size_t i = 0; i < length; i++)
    pp_markup_text(out, i ? "\n" : "", items[i].text, "");
  pp_markup(out, "</pre></div>\n");
  return length;
}

static size_t render_table(pp_buffer *out, const pp_item *items, size_t count) {
  size_t columns = pp_page_run_length(items, count, PP_ITEM_COLUMN);
  if (columns == 0)
    return 1;
  size_t cells = pp_page_run_length(items + columns, count - columns, PP_ITEM_CELL);
  pp_markup(out, "<div class=table><table><thead><tr>");
  for (const pp_item *column = items; column < items + columns; column++) {
    bool to_the_right = column->text[0] == '>';
    pp_markup_text(out, to_the_right ? "<th class=right>" : "<th>", column->text + to_the_right,
                   "</th>");
  }
  pp_markup(out, "</thead><tbody>");
  for (size_t i = 0; i < cells; i++) {
    const char *text = items[columns + i].text;
    const char *tag = pp_text_width(text) > LONGEST_UNWRAPPED_CELL ? "<td class=prose>" : "<td>";
    pp_markup(out, i % columns ? "" : "\n<tr>");
    pp_markup_text(out, items[i % columns].text[0] == '>' ? "<td class=right>" : tag, text,
                   "</td>");
  }
  pp_markup(out, "\n</tbody></table></div>\n");
  return columns + cells;
}

static size_t render_next(pp_buffer *out, const pp_item *items, size_t count) {
  switch (items->kind) {
  case PP_ITEM_HEADLINE:
    render_prose(out, "<h1>", items->text, "</h1>\n");
    return 1;
  case PP_ITEM_HEADING:
    render_prose(out, "<h2>", items->text, "</h2>\n");
    return 1;
  case PP_ITEM_TEXT:
    render_prose(out, "<p>", items->text, "</p>\n");
    return 1;
  case PP_ITEM_POINT:
    pp_buffer_printf(out, "<ol start=%ld>", strtol(items->label, NULL, 10));
    render_prose(out, "<li>", items->text, "</li></ol>\n");
    return 1;
  case PP_ITEM_CODE:
    return render_code(out, items, count);
  case PP_ITEM_COLUMN:
  case PP_ITEM_CELL:
    return render_table(out, items, count);
  case PP_ITEM_DRAWING: /* It stands with the charts. */
    return 1;
  default:
    return render_labelled(out, items, count);
  }
}

/* The report is passed on without the terminal that showed its warnings. */
static void render_warnings(pp_buffer *out, const pp_result *result) {
  json_object *warnings = pp_json_get(result->values, "warnings");
  for (size_t i = 0; warnings && i < json_object_array_length(warnings); i++)
    render_prose(out, "<p class=warning>Warning: ",
                 json_object_get_string(json_object_array_get_idx(warnings, i)), "</p>\n");
}

static void render_items(pp_buffer *out, const pp_item *items, size_t count) {
  for (size_t next = 0; next < count;)
    next += render_next(out, items + next, count - next);
}

static void render_figures(pp_buffer *out, const pp_result *result, const pp_item *extras,
                           size_t count) {
  pp_markup(out, "<aside>\n");
  for (const pp_item *item = extras; item < extras + count; item++) {
    if (item->kind != PP_ITEM_DRAWING)
      continue;
    pp_markup_text(out, "<figure class=drawing><figcaption>", item->label, "</figcaption>");
    pp_markup_text(out, "<data hidden>", item->text, "</data></figure>\n");
  }
  pp_markup(out, "<div class=charts>");
  for (const pp_chart *chart = result->charts; chart && chart->title; chart++)
    pp_render_chart(result, chart, out);
  pp_markup(out, "</div>\n");
  render_items(out, extras, count);
  pp_markup(out, "</aside>\n");
}

static void render_origin(pp_buffer *out, const pp_result *result) {
  time_t now = time(NULL);
  struct tm today;
  char date[sizeof "-2147483648-12-31"] = "";
  if (gmtime_r(&now, &today))
    strftime(date, sizeof date, "%Y-%m-%d", &today);
  pp_buffer_printf(out, "<p>Written on %s by podplan %s, for this command:</p>\n", date,
                   pp_version());
  pp_markup_text(out, "<div class=code><pre>", pp_buffer_text(&result->command_line),
                 "</pre></div>\n");
}

static void embed(pp_buffer *out, const char *name) {
  pp_markup(out, pp_embedded_next(name, NULL)->text);
}

void pp_render_html(const pp_result *result, const pp_item *items, size_t count, size_t extra_count,
                    pp_buffer *out) {
  size_t headlines = count > 0 && items->kind == PP_ITEM_HEADLINE, answer = headlines;
  while (answer < count && items[answer].kind != PP_ITEM_HEADING)
    answer++;
  pp_markup(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                 "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
                 "<link rel=icon href=data:,>\n");
  pp_markup_text(out, "<title>", headlines ? items->text : "podplan", "</title>\n<style>\n");
  embed(out, "report/style.css");
  pp_markup(out, "</style>\n<main>\n");
  size_t main_start = out->length;
  render_items(out, items, headlines);
  render_warnings(out, result);
  render_items(out, items + headlines, answer - headlines);
  render_figures(out, result, items + count, extra_count);
  render_items(out, items + answer, count - answer);
  pp_markup(out, "</main>\n<footer>\n");
  if (!out->failed)
    pp_render_glossary(out->data + main_start, out);
  render_origin(out, result);
  pp_markup(out, "</footer>\n<script>\n");
  embed(out, "report/controls.js");
  embed(out, "report/drawings.js");
  pp_markup(out, "</script>\n</html>\n");
}
