/* A command is a table: its options, its help and the function that answers it. The command line,
 * the C API and the help all read the same table. */
#ifndef PP_COMMANDS_COMMAND_H
#define PP_COMMANDS_COMMAND_H

#include "base/field.h"
#include "base/result.h"
#include <podplan/request.h>

typedef struct {
  const char *name;  /* Without dashes. */
  const char *value; /* The placeholder in the help; NULL for a switch. */
  const char *help;
  bool repeats;
} pp_option;

typedef struct {
  const char *title;
  const pp_option *options; /* Ends with a NULL name. */
} pp_option_group;

/* When flags have no effect. Each list of flags is written "queue|random-jobs". */
typedef struct {
  const char *flags;
  const char *needs;    /* Without any of these; `why` then says what is lacking. */
  const char *excludes; /* Or with any of these; `why` then gives the reason. */
  const char *why;
} pp_flag_rule;

typedef struct {
  const char *name;
  const char *summary;   /* One line. */
  const char *arguments; /* As in the usage line: "MODEL". */
  const char *details;   /* A paragraph on the arguments and the answer. */
  size_t fewest_arguments, most_arguments;
  const pp_option_group *const *groups; /* Ends with NULL. */
  const char *const *examples;          /* Ends with NULL. A test runs them. */
  const pp_flag_rule *rules;            /* Optional. Ends with NULL flags. */
  const pp_chart *charts;               /* Optional. */
  /* With PP_ERR_NO_ANSWER, a result that holds a page is passed on to the caller. */
  pp_status (*run)(const pp_request *request, pp_result *result, pp_error *err);
} pp_command;

extern const pp_command *const pp_commands[]; /* Ends with NULL. */

const pp_command *pp_request_command(const pp_request *request);
const char *pp_request_argument(const pp_request *request, size_t index); /* NULL past the end. */
/* Copies them all, at most the command's most_arguments, and returns their number. */
size_t pp_request_arguments(const pp_request *request, const char **out_arguments);

/* The value of an option, "" for a switch that is on, or NULL if it was not given. */
const char *pp_request_text(const pp_request *request, const char *name);
/* The same for an option that repeats; NULL past its last value. */
const char *pp_request_nth_text(const pp_request *request, const char *name, size_t index);

pp_status pp_check_flag_rules(const pp_request *request, const pp_flag_rule *rules, pp_error *err);

/* Fails early if the file of the option `name` cannot be written, or is one that the request reads.
 */
pp_status pp_request_check_output(const pp_request *request, const char *name, const char *path,
                                  pp_error *err);

/* Sets each field of the table whose option was given. */
pp_status pp_request_fill(const pp_request *request, const pp_field *fields, void *record,
                          pp_error *err);

/* These leave the output alone if the option was not given, and name it in their errors. */
pp_status pp_request_quantity(const pp_request *request, const char *name, pp_unit unit,
                              double lowest, double highest, double *out_value, pp_error *err);
pp_status pp_request_int(const pp_request *request, const char *name, int lowest, int highest,
                         int *out_value, pp_error *err);
pp_status pp_request_choice(const pp_request *request, const char *name, const char *const *choices,
                            int *out_index, pp_error *err);

#endif
