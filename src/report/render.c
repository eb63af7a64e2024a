/* Picks the renderer for a format, and the items that it shows. */
#include "base/file.h"
#include "base/locale.h"
#include "report/html.h"
#include "report/screen.h"
#include "report/terminal.h"
#include <stdlib.h>

/* Appends to `shown`, and returns its new length. */
static size_t pick(const pp_item *from, const pp_item *end, unsigned media, pp_item *shown,
                   size_t length) {
  for (; from < end; from++) {
    if (media >> from->medium & 1)
      shown[length++] = *from;
  }
  return length;
}

static void render_page(const pp_result *result, pp_format format, pp_item *shown, pp_buffer *out) {
  const pp_item *first = result->items,
                *end = result->item_count ? first + result->item_count : first;
  if (format != PP_FORMAT_HTML) {
    size_t count = pick(first, end, 1U << PP_EVERYWHERE | 1U << PP_IN_TERMINAL, shown, 0);
    bool colour = format == PP_FORMAT_COLOUR_TEXT;
    if (result->fits_one_screen)
      pp_render_screen(result, shown, count, colour, out);
    else
      pp_render_terminal(shown, count, PP_PAGE_COLUMNS, colour, out);
    return;
  }
  size_t count = pick(first, end, 1U << PP_EVERYWHERE | 1U << PP_IN_DETAIL, shown, 0);
  size_t extra_count = pick(first, end, 1U << PP_IN_REPORT, shown + count, 0);
  pp_render_html(result, shown, count, extra_count, out);
}

static pp_status render(const pp_result *result, pp_format format, char **out_text, pp_error *err) {
  if (result->out_of_memory)
    return pp_out_of_memory(err);
  if (format == PP_FORMAT_JSON)
    return pp_json_print(result->values, out_text, err);
  if (format != PP_FORMAT_HTML && format != PP_FORMAT_TEXT && format != PP_FORMAT_COLOUR_TEXT)
    return pp_invalid(err, "unknown format %d", (int)format);
  pp_item *shown = calloc(result->item_count + 1, sizeof *shown);
  pp_buffer text = {.failed = !shown};
  if (shown)
    render_page(result, format, shown, &text);
  free(shown);
  return pp_buffer_take(&text, out_text, err);
}

pp_status pp_result_render(const pp_result *result, pp_format format, char **out_text,
                           pp_error *err) {
  if (!result || !out_text)
    return pp_invalid(err, "pp_result_render needs a result and a place for the text");
  pp_result_begin_rendering(result, format == PP_FORMAT_HTML);
  pp_locale_scope locale = pp_locale_enter();
  pp_status status = render(result, format, out_text, err);
  pp_locale_leave(locale);
  pp_result_end_rendering(result);
  return status;
}

pp_status pp_result_write(const pp_result *result, pp_format format, const char *path,
                          pp_error *err) {
  if (!result || !path)
    return pp_invalid(err, "pp_result_write needs a result and a path");
  PP_TRY(pp_check_not_input(&result->inputs, path, err));
  char *text;
  PP_TRY(pp_result_render(result, format, &text, err));
  pp_status status = pp_file_write(path, text, strlen(text), err);
  free(text);
  return status;
}
