/* Lays a result's page out as text. */
#ifndef PP_REPORT_TERMINAL_H
#define PP_REPORT_TERMINAL_H

#include "base/buffer.h"
#include "base/result.h"

enum { PP_PAGE_COLUMNS = 100 };

/* Prose is wrapped to `columns`; tables and code are not. */
void pp_render_terminal(const pp_item *items, size_t count, size_t columns, bool colour,
                        pp_buffer *out);

/* Appends `text` and a newline, broken at spaces. The line so far is `indent` columns wide, and so
 * is the margin of the lines that follow. */
void pp_append_wrapped(pp_buffer *out, const char *text, size_t indent);

#endif
