/* Text as people type it: loose names and spelling suggestions. */
#ifndef PP_BASE_TEXT_H
#define PP_BASE_TEXT_H

#include "base/error.h"
#include "base/printable.h"
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A short text returned by value, to use within one expression: pp_format_bytes(n).text. */
typedef struct {
  char text[128];
} pp_label;

pp_label pp_label_printf(const char *format, ...) PP_PRINTF(1);

/* False for a NULL text. */
static inline bool pp_starts_with(const char *text, const char *prefix) {
  return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Cuts white space, no-break spaces included, from both ends in place; returns the new start. */
char *pp_text_trim(char *text);

/* The columns that UTF-8 text takes in a terminal: none for a combining mark, and two for a wide
 * character. On a system with no UTF-8 locale, one a character. */
size_t pp_text_width(const char *text);

/* Equal but for letter case, spaces, '-' and '_'. */
bool pp_names_match(const char *a, const char *b);

/* The position in a NULL-terminated list of the name that matches, or -1. */
int pp_name_position(const char *name, const char *const *names);

/* Whether one letter is wrong or two are swapped; in a long name, two may be wrong. This is
 * stricter than pp_nearest_is_close, for where the typed word may well be another one. */
bool pp_is_typo_of(const char *typed, const char *name);

/* Finds the valid name nearest to a mistyped one. Start with {.typed = text}. */
typedef struct {
  const char *typed;
  pp_label name; /* Empty until one is offered. */
  size_t distance;
} pp_nearest;

void pp_nearest_offer(pp_nearest *nearest, const char *candidate);
/* Whether the nearest name is near enough to be a slip of the hand. */
bool pp_nearest_is_close(const pp_nearest *nearest);

/* "; the nearest is PREFIXname" if it is close, and else nothing: a far name only misleads. */
pp_label pp_nearest_hint(const pp_nearest *nearest, const char *prefix);

/* Finds `text` in a NULL-terminated list of names. The error gives the list, and a name that is
 * close or means the same. */
pp_status pp_parse_choice(const char *text, const char *const *names, int *out_index,
                          pp_error *err);

/* Takes the next name off the front of `*keys`, such as "rows|count"; false when none is left. */
bool pp_next_synonym(const char **keys, pp_label *out_key);

#endif
