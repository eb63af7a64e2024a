/* A question for podplan: a command with its arguments and options, spelled as on the command
 * line. New options therefore never change this header.
 *
 * The library never prints and never exits, and ignores the locale. Any number of threads may run
 * requests at once, the same one included; changing a request needs it to oneself.
 *
 * It needs no set-up, and holds two things for the life of the process: a bounded cache of parsed
 * chips, constants and models, which changes no answer, and libcurl or a BLAS once a request has
 * loaded one. A BLAS keeps threads of its own; the library's threads end with each call. It reads
 * environment variables, so do not change them while a request runs.
 *
 * It installs no signal handler. A call gives its thread the C locale, and holds back the signals
 * that end a process while it replaces a file; it undoes both before it returns. Give the thread
 * 2 MiB of stack, which is more than a new thread has by default on macOS or with musl. */
#ifndef PODPLAN_REQUEST_H
#define PODPLAN_REQUEST_H

#include <podplan/result.h>
#include <podplan/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pp_request pp_request;

/* `command` is "estimate", "plan" and so on. The caller destroys the request. */
PP_API pp_status pp_request_create(const char *command, pp_request **out_request, pp_error *err);
PP_API void pp_request_destroy(pp_request *request); /* NULL is fine. */

/* Appends a positional argument, such as the model. The text is copied. */
PP_API pp_status pp_request_add_argument(pp_request *request, const char *text, pp_error *err);

/* Sets the option `name`, given without its leading dashes: ("seq", "8k"). A switch takes NULL.
 * Setting an option again replaces its value, unless it is one that repeats. */
PP_API pp_status pp_request_set(pp_request *request, const char *name, const char *value,
                                pp_error *err);

/* Adds one more value to an option that repeats, and refuses any other option. */
PP_API pp_status pp_request_append(pp_request *request, const char *name, const char *value,
                                   pp_error *err);

/* Answers the request. The caller destroys *out_result, which is NULL after a failure, except that
 * PP_ERR_NO_ANSWER may come with a result that says what would give an answer. */
PP_API pp_status pp_run(const pp_request *request, pp_result **out_result, pp_error *err);

#ifdef __cplusplus
}
#endif
#endif
