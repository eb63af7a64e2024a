/* Text as people paste it, and patterns that find XLA's and the frameworks' messages in it. */
#ifndef PP_DIAGNOSE_TEXT_PASTE_H
#define PP_DIAGNOSE_TEXT_PASTE_H

#include "base/buffer.h"
#include "base/text.h"
#include "diagnose/intern.h"
#include "diagnose/text/log_level.h"

enum { PP_PASTE_LIMIT_BYTES = 256 << 20 };

/* What one host printed: a whole file, or the lines that carry its prefix. */
typedef struct {
  size_t start, end;
  pp_label host; /* Empty for a whole file. */
} pp_paste_part;

/* What a line's prefixes said. */
typedef struct {
  size_t start;
  uint32_t order; /* Among all lines, as they were given. */
  uint32_t file;
  uint32_t host; /* Among the paste's hosts. A line without one goes with the line before it. */
  bool names_host, is_bar;
  pp_log_level level;
  double clock_seconds; /* The last time of day that its file gave; NaN without one. */
} pp_paste_line;

/* Printable ASCII and newlines, without colour codes, Markdown marks or log prefixes. Progress bars
 * come after the rest of their part. Starts zeroed. */
typedef struct {
  pp_buffer text;
  pp_buffer lower; /* What patterns search: in lower case, with a config's noise blanked. */
  pp_paste_part *parts;
  size_t part_count, part_capacity;
  pp_paste_line *lines; /* In the order of the text. */
  size_t line_count, line_capacity;
  pp_intern_table hosts; /* Keyed by file. Each file's first has the file's own name. */
  uint32_t file_count;
} pp_paste;

/* `name` stands for the host of lines that name none, and may be empty. */
pp_status pp_paste_append(pp_paste *paste, const char *raw, const char *name, pp_error *err);
void pp_paste_free(pp_paste *paste);

/* A part of the lower-case text. */
typedef struct {
  const char *start, *end;
} pp_passage;

pp_passage pp_paste_all(const pp_paste *paste);
pp_passage pp_paste_part_text(const pp_paste *paste, size_t index);
size_t pp_paste_part_at(const pp_paste *paste, const char *at);
const char *pp_paste_original(const pp_paste *paste, const char *at); /* That place in `text`. */
pp_label pp_paste_quote(const pp_paste *paste, pp_passage passage);   /* In its own letter case. */

const pp_paste_line *pp_paste_line_at(const pp_paste *paste, const char *at);
pp_passage pp_paste_line_text(const pp_paste *paste, const pp_paste_line *line);

/* The host that the line names, else its file; may be empty. */
pp_label pp_paste_host_of(const pp_paste *paste, const pp_paste_line *line);

/* Whether `a` was printed before `b`: by the clock in different files, else by their order. */
bool pp_paste_is_earlier(const pp_paste *paste, const char *a, const char *b);

/* A pattern is lower-case text that starts with a literal. White space is ignored on both sides, so
 * a line may be wrapped anywhere. '#' reads a number and '$' a size (15.75G, in powers of 1024)
 * into the next of `out_values`, which are written only on a match. */
bool pp_passage_find(pp_passage passage, const char *pattern, double *out_values,
                     pp_passage *out_match);
/* The same, and moves the passage's start past the match. */
bool pp_passage_next(pp_passage *passage, const char *pattern, double *out_values);
/* The same for a match at the passage's very start; the pattern may start with '#' or '$'. */
bool pp_passage_take(pp_passage *passage, const char *pattern, double *out_values);

/* The number that ends just before `at`, on its line and as a word of its own; NaN without one. */
double pp_passage_number_before(pp_passage passage, const char *at);

/* The first figure that one of the patterns, joined by '|', finds; NaN without one. Here a pattern
 * may start with '#'. */
double pp_passage_figure(pp_passage passage, const char *patterns);

double pp_passage_count(pp_passage passage, const char *pattern);  /* NaN for none. */
bool pp_passage_has_any(pp_passage passage, const char *patterns); /* Joined by '|'. */
/* Where the first of the patterns that is found at all matches; NULL if none is. */
const char *pp_passage_first_of(pp_passage passage, const char *patterns);
pp_passage pp_passage_first(pp_passage passage, size_t length);
pp_passage pp_passage_before(pp_passage passage,
                             const char *pattern);                 /* All of it without a match. */
pp_passage pp_passage_word(pp_passage passage, const char *stops); /* After any white space. */

#endif
