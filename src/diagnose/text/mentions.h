/* Whether a message's words were printed by a program, said by a person, or only mentioned. */
#ifndef PP_DIAGNOSE_TEXT_MENTIONS_H
#define PP_DIAGNOSE_TEXT_MENTIONS_H

#include "diagnose/text/paste.h"

/* A long message is wrapped, so its exception may be named a few lines up. */
enum { PP_MESSAGE_LINES = 3, PP_LONGEST_ERROR_NAME = 120 };

/* Where a line names a Python exception, as in "jax.errors.JaxRuntimeError: ..."; else NULL. */
const char *pp_line_exception(const pp_paste *paste, const pp_paste_line *line);
bool pp_line_is_in_an_error(const pp_paste *paste, const pp_paste_line *line);
/* It is logged as information or as a warning. */
bool pp_line_is_slight(const pp_paste_line *line);

/* A traceback shows source lines, and a script may grep for a message or warn of it. */
bool pp_words_are_code(const pp_paste *paste, const char *at);
/* As in "nothing was OOMKilled". */
bool pp_words_are_denied(const pp_paste *paste, const char *at);
/* They are in a question, or in a sentence in the first person. */
bool pp_words_are_personal(const pp_paste *paste, const char *at);

#endif
