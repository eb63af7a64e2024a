/* Reading and building JSON with json-c, without its traps. */
#ifndef PP_BASE_JSON_H
#define PP_BASE_JSON_H

#include "base/error.h"
#include <json.h>
#include <stdbool.h>

enum { PP_JSON_MAX_DEPTH = 128 };

/* Parses text that holds one object; errors say "SOURCE:LINE". The caller calls json_object_put. */
pp_status pp_json_parse(const char *text, const char *source, json_object **out_object,
                        pp_error *err);

/* The value of `key`; NULL if it is absent or null, or `object` is no object. */
json_object *pp_json_get(const json_object *object, const char *key);

/* The same as text; "" if it is absent. */
const char *pp_json_text(const json_object *object, const char *key);

/* The same for a path of keys and indexes, such as "plans.0.mfu". */
json_object *pp_json_find(json_object *root, const char *path);

/* 0 for anything but an array. */
static inline size_t pp_json_length(const json_object *list) {
  return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static inline bool pp_json_is_number(const json_object *value) {
  return json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
}

/* These leave the output alone when `key` is absent or null, and fail on a wrong type or range. */
pp_status pp_json_read_number(const json_object *object, const char *key, double lowest,
                              double highest, double *out_value, pp_error *err);
pp_status pp_json_read_int(const json_object *object, const char *key, int lowest, int highest,
                           int *out_value, pp_error *err);
pp_status pp_json_read_bool(const json_object *object, const char *key, bool *out_value,
                            pp_error *err);
pp_status pp_json_read_string(const json_object *object, const char *key, const char **out_text,
                              pp_error *err);

/* Checks the "format" and "version" of a file that podplan stores. */
pp_status pp_json_check_format(const json_object *object, const char *format, int newest_version,
                               pp_error *err);

/* Fails on a key outside the NULL-terminated list, naming the nearest. */
pp_status pp_json_check_keys(const json_object *object, const char *const *keys, pp_error *err);

/* These add to an object under `key`, or to the end of a list when `key` is NULL. The parent owns
 * what is added. A number that is not finite, or a NULL text, becomes null. */
void pp_put(json_object *parent, const char *key, json_object *value);
void pp_put_number(json_object *parent, const char *key, double value);
void pp_put_bool(json_object *parent, const char *key, bool value);
void pp_put_string(json_object *parent, const char *key, const char *text);
json_object *pp_put_object(json_object *parent, const char *key);
json_object *pp_put_list(json_object *parent, const char *key);

/* Shares the values of `from` under the keys that `to` lacks. */
void pp_put_absent(json_object *to, const json_object *from);

/* Indented text with a final newline, which the caller frees. Leaves `object` untouched. */
pp_status pp_json_print(json_object *object, char **out_text, pp_error *err);
/* The same on one line, without spaces. */
pp_status pp_json_print_compactly(json_object *object, char **out_text, pp_error *err);

#endif
