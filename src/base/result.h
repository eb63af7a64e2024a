/* What a command hands back: values for programs, and a page for people. The page says what to
 * show, never how, so that each renderer in report/ can lay it out in its own way. */
#ifndef PP_BASE_RESULT_H
#define PP_BASE_RESULT_H

#include "base/buffer.h"
#include "base/json.h"
#include "base/read_files.h"
#include "base/text.h"
#include <podplan/result.h>
#include <pthread.h>

typedef enum {
  PP_ITEM_HEADLINE, /* The answer. */
  PP_ITEM_HEADING,
  PP_ITEM_TEXT,   /* A paragraph. */
  PP_ITEM_FACT,   /* A label and its value. */
  PP_ITEM_BAR,    /* A label, its value and its share of a whole. */
  PP_ITEM_POINT,  /* A numbered paragraph; the label is its number. */
  PP_ITEM_CODE,   /* One line to paste, or of a drawing; never wrapped. */
  PP_ITEM_COLUMN, /* A table is its columns, then its cells row by row. */
  PP_ITEM_CELL,
  PP_ITEM_DRAWING /* A caption, and JSON for data/report/drawings.js to draw. */
} pp_item_kind;

/* What is in the report alone comes straight after its answer, wherever it was added. A detail is
 * left out of the terminal too, but keeps its place. */
typedef enum { PP_EVERYWHERE, PP_IN_TERMINAL, PP_IN_REPORT, PP_IN_DETAIL } pp_medium;

typedef struct {
  pp_item_kind kind;
  pp_medium medium;
  char *label, *text;
  double share;
  /* On a page that must fit one screen, the items of a rank are shown together if there is room,
   * the lowest rank first. Rank 0 is always shown, and rank -N stands in for a rank N left out. */
  int rank;
  bool is_spare; /* A column that such a page can do without. */
} pp_item;

typedef struct {
  const char *key, *title;
  pp_label (*format)(double value);
  bool logarithmic;
  const char *suffix; /* What follows a value that stands in a sentence, such as "a step". */
} pp_chart_axis;

/* A point that the answer is about. It is the object at `path`, which has the keys of the axes; or
 * else, of the rows that agree with the values in `same`, the one that is furthest from 0 in
 * `largest`, or the first. */
typedef struct {
  const char *title, *path, *largest;
  struct {
    const char *key, *path;
  } same[2];
} pp_chart_choice;

/* A dashed line at the number at `path`. */
typedef struct {
  const char *path, *title;
} pp_chart_line;

/* A point for each row of a list in the values, so that a chart cannot disagree with the JSON. */
typedef struct {
  const char *title, *list;
  const char *with, *without; /* Paths that must and must not be there for it to show. Optional. */
  pp_chart_axis x, y;
  const char *series_key;                  /* Rows that agree in it share a colour. Optional. */
  pp_label (*series_format)(double value); /* For a key that holds a number. Optional. */
  const char *name_key, *name_title;       /* Names a point under the pointer. Optional. */
  bool joined, diagonal;                   /* Lines through each series; the line x = y. */
  pp_chart_line at_x, at_y;                /* Optional. */
  pp_chart_choice chosen[2];               /* The second is optional. */
  const char *roof; /* The path of peak_flops_per_second and hbm_bytes_per_second. Optional. */
} pp_chart;

/* Work that is left until someone looks at it. It may not warn, or change a value that is there. */
typedef struct {
  void *state;
  void (*finish)(void *state, pp_result *result);
  void (*release)(void *state);
  bool is_for_report; /* Else any rendering needs it, as does a path that is not yet there. */
} pp_deferral;

struct pp_result {
  const pp_chart *charts; /* NULL, or ends with a NULL title. */
  json_object *values;
  json_object *charted; /* NULL, or lists that charts draw and the JSON leaves out. */
  pp_item *items;
  size_t item_count, item_capacity;
  pp_read_files inputs;
  pp_buffer command_line; /* That gives this result. */
  pp_medium medium;       /* Of the items that are added next. */
  int rank;               /* The same. */
  bool fits_one_screen;
  size_t error_length;  /* Of the message that follows the page, if its question has no answer. */
  pp_deferral deferral; /* The result owns its state. */
  pthread_mutex_t lock; /* Finishing changes a result that threads may share. */
  bool out_of_memory;   /* Sticks, so that commands write freely and pp_run checks once. */
};

pp_result *pp_result_create(void); /* NULL without memory. */

/* Locks the result, and does the work that was deferred until such a rendering. */
void pp_result_begin_rendering(const pp_result *result, bool is_report);
void pp_result_end_rendering(const pp_result *result);

/* A new list under `key` in result->charted. */
json_object *pp_result_chart_list(pp_result *result, const char *key);

/* Adds to the "warnings" list, which the command line prints on standard error. A NULL result
 * drops the warning. */
void pp_result_warn(pp_result *result, const char *format, ...) PP_PRINTF(2);

void pp_page_add(pp_result *result, pp_item_kind kind, const char *format, ...) PP_PRINTF(3);
void pp_page_fact(pp_result *result, const char *label, const char *format, ...) PP_PRINTF(3);
void pp_page_point(pp_result *result, size_t number, const char *format, ...) PP_PRINTF(3);
void pp_page_bar(pp_result *result, const char *label, const char *value, double share);

/* For the report alone. Releases `drawing`. */
void pp_page_drawing(pp_result *result, const char *caption, json_object *drawing);

/* Starts a table. `columns` is "name|>step|>cost", where '>' aligns a column to the right. A
 * '?' before that makes it spare. */
void pp_page_table(pp_result *result, const char *columns);
#define pp_page_cell(result, ...) pp_page_add(result, PP_ITEM_CELL, __VA_ARGS__)

/* How many of `count` items, from the first on, are of this kind. */
size_t pp_page_run_length(const pp_item *items, size_t count, pp_item_kind kind);

#endif
