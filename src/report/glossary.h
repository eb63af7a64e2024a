/* Explains the terms of data/report/glossary.md that a report uses. */
#ifndef PP_REPORT_GLOSSARY_H
#define PP_REPORT_GLOSSARY_H

#include "base/buffer.h"

/* `html` is the report's main part, which is read before `out` grows, and so may lie in it. */
void pp_render_glossary(const char *html, pp_buffer *out);

#endif
