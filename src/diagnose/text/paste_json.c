/* Text that comes inside JSON: Cloud Logging's exports, container logs, notebooks, configs. */
#include "diagnose/text/paste_cleaning.h"

#include "base/json.h"

enum { LONGEST_JSON_BYTES = 32 << 20, MOST_HEADING_LINES = 10 };

static const char *text_at(const json_object *record, const char *key) {
  json_object *value = pp_json_get(record, key);
  return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static const char *message_of(const json_object *record) {
  static const char *const keys[] = {"textPayload", "message", "msg", "log"};
  const char *message = text_at(pp_json_get(record, "jsonPayload"), "message");
  for (size_t i = 0; !message && i < PP_COUNT(keys); i++)
    message = text_at(record, keys[i]);
  return message;
}

static void write_line(const char *text, pp_buffer *lines) {
  size_t length = strlen(text);
  pp_buffer_append(lines, text, length);
  if (length == 0 || text[length - 1] != '\n')
    pp_buffer_append(lines, "\n", 1);
}

/* As `gcloud logging read` lists them. */
static bool is_newest_first(const json_object *list, size_t count) {
  const char *first = count ? text_at(json_object_array_get_idx(list, 0), "timestamp") : NULL;
  const char *last =
      first ? text_at(json_object_array_get_idx(list, count - 1), "timestamp") : NULL;
  return last && strcmp(first, last) > 0;
}

// NOLINTNEXTLINE(misc-no-recursion): json-c bounds the depth.
static void write_value(json_object *value, pp_buffer *lines) {
  if (json_object_is_type(value, json_type_array)) {
    size_t count = json_object_array_length(value);
    bool is_reversed = is_newest_first(value, count);
    for (size_t i = 0; i < count; i++)
      write_value(json_object_array_get_idx(value, is_reversed ? count - 1 - i : i), lines);
  } else if (!json_object_is_type(value, json_type_object)) {
    write_line(value ? json_object_get_string(value) : "", lines);
  } else if (message_of(value)) {
    const char *pod = text_at(pp_json_get(pp_json_get(value, "resource"), "labels"), "pod_name");
    if (pod)
      pp_buffer_printf(lines, "[pod/%s] ", pod);
    write_line(message_of(value), lines);
  } else {
    json_object_iter entry;
    json_object_object_foreachC(value, entry) {
      pp_buffer_printf(lines, "%s: ", entry.key);
      const char *spelled = json_object_is_type(entry.val, json_type_array) &&
                                    json_object_array_length(entry.val) <= 4
                                ? json_object_to_json_string_ext(entry.val, JSON_C_TO_STRING_PLAIN)
                                : NULL;
      if (spelled && !strpbrk(spelled, " {")) { /* A setting's list stays on its line. */
        write_line(spelled, lines);
        continue;
      }
      if (json_object_is_type(entry.val, json_type_array) ||
          json_object_is_type(entry.val, json_type_object))
        pp_buffer_append(lines, "\n", 1);
      write_value(entry.val, lines);
    }
  }
}

/* A list of records may stand under a remark, a fence or the command that printed it. */
static const char *find_start(const char *raw) {
  const char *top = raw + strspn(raw, " \t\n"), *at = top;
  for (int line = 0; line < MOST_HEADING_LINES && *at && *top != '{'; line++) {
    if (*at == '[' && at[1 + strspn(at + 1, " \t\n")] == '{')
      return at;
    at += strcspn(at, "\n");
    at += *at == '\n';
  }
  return top;
}

bool pp_paste_unwrap_json(const char *raw, pp_buffer *out_lines) {
  const char *at = find_start(raw), *end = at + strlen(at);
  const char *first = at + strspn(at, "[ \t\n");
  json_tokener *tokener =
      *first == '{' && end - at <= LONGEST_JSON_BYTES ? json_tokener_new() : NULL;
  if (!tokener)
    return false;
  bool has_json = false;
  for (json_object *value; (*at == '{' || !has_json) &&
                           (value = json_tokener_parse_ex(tokener, at, (int)(end - at)));) {
    if (!has_json)
      pp_buffer_append(out_lines, raw, (size_t)(at - raw));
    write_value(value, out_lines);
    json_object_put(value);
    at += json_tokener_get_parse_end(tokener);
    at += strspn(at, " \t\n");
    has_json = true;
  }
  json_tokener_free(tokener);
  if (has_json)
    pp_buffer_append(out_lines, at, (size_t)(end - at)); /* A cut record, or a remark. */
  return has_json;
}
