/* Cuts a page down to one screen of a terminal. */
#ifndef PP_REPORT_SCREEN_H
#define PP_REPORT_SCREEN_H

#include "base/result.h"

/* Renders those of `items` whose ranks have room in 40 rows of 80 columns, beside the result's
 * warnings and its error. Overwrites `items`. */
void pp_render_screen(const pp_result *result, pp_item *items, size_t count, bool colour,
                      pp_buffer *out);

#endif
