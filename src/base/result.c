#include "base/result.h"

#include "base/buffer.h"
#include "base/locale.h"
#include "base/text.h"
#include <stdlib.h>
#include <string.h>

pp_result *pp_result_create(void) {
  pp_result *result = calloc(1, sizeof *result);
  if (result && !(result->values = json_object_new_object())) {
    free(result);
    return NULL;
  }
  if (result)
    pthread_mutex_init(&result->lock, NULL);
  return result;
}

static void drop_deferral(pp_result *result) {
  if (result->deferral.state)
    result->deferral.release(result->deferral.state);
  result->deferral.state = NULL;
}

void pp_result_destroy(pp_result *result) {
  if (!result)
    return;
  for (size_t i = 0; i < result->item_count; i++) {
    free(result->items[i].label);
    free(result->items[i].text);
  }
  free(result->items);
  pp_buffer_free(&result->command_line);
  pp_read_files_free(&result->inputs);
  drop_deferral(result);
  json_object_put(result->values);
  json_object_put(result->charted);
  pthread_mutex_destroy(&result->lock);
  free(result);
}

static void finish(pp_result *result, bool is_report) {
  if (!result->deferral.state || (result->deferral.is_for_report && !is_report))
    return;
  pp_locale_scope locale = pp_locale_enter();
  result->medium = result->deferral.is_for_report ? PP_IN_REPORT : PP_EVERYWHERE;
  result->deferral.finish(result->deferral.state, result);
  pp_locale_leave(locale);
  drop_deferral(result);
}

static pp_result *lock(const pp_result *shared) {
  pp_result *result = (pp_result *)shared;
  pthread_mutex_lock(&result->lock);
  return result;
}

void pp_result_begin_rendering(const pp_result *result, bool is_report) {
  finish(lock(result), is_report);
}

void pp_result_end_rendering(const pp_result *result) {
  pthread_mutex_unlock(&((pp_result *)result)->lock);
}

json_object *pp_result_chart_list(pp_result *result, const char *key) {
  if (!result->charted)
    result->charted = json_object_new_object();
  return pp_put_list(result->charted, key);
}

__attribute__((format(printf, 5, 0))) static void add_item(pp_result *result, pp_item_kind kind,
                                                           const char *label, double share,
                                                           const char *format, va_list arguments) {
  pp_item *items =
      pp_array_grow(result->items, result->item_count, &result->item_capacity, sizeof *items);
  if (items)
    result->items = items;
  pp_item item = {.kind = kind,
                  .medium = result->medium,
                  .label = strdup(label),
                  .share = share,
                  .rank = result->rank};
  pp_buffer text = {0};
  pp_buffer_vprintf(&text, format, arguments);
  if (pp_buffer_take(&text, &item.text, NULL) != PP_OK || !item.label || !items) {
    free(item.label);
    free(item.text);
    result->out_of_memory = true;
    return;
  }
  pp_text_make_printable(item.label);
  pp_text_make_printable(item.text);
  items[result->item_count++] = item;
}

void pp_page_add(pp_result *result, pp_item_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_item(result, kind, "", 0, format, arguments);
  va_end(arguments);
}

void pp_page_fact(pp_result *result, const char *label, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_item(result, PP_ITEM_FACT, label, 0, format, arguments);
  va_end(arguments);
}

void pp_page_point(pp_result *result, size_t number, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_item(result, PP_ITEM_POINT, pp_label_printf("%zu.", number).text, 0, format, arguments);
  va_end(arguments);
}

void pp_page_bar(pp_result *result, const char *label, const char *value, double share) {
  pp_page_fact(result, label, "%s", value);
  if (!result->out_of_memory) {
    result->items[result->item_count - 1].kind = PP_ITEM_BAR;
    result->items[result->item_count - 1].share = share;
  }
}

void pp_page_drawing(pp_result *result, const char *caption, json_object *drawing) {
  char *text = NULL;
  if (drawing && pp_json_print_compactly(drawing, &text, NULL) == PP_OK)
    pp_page_fact(result, caption, "%s", text);
  else
    result->out_of_memory = true;
  if (!result->out_of_memory) {
    result->items[result->item_count - 1].kind = PP_ITEM_DRAWING;
    result->items[result->item_count - 1].medium = PP_IN_REPORT;
  }
  free(text);
  json_object_put(drawing);
}

void pp_page_table(pp_result *result, const char *columns) {
  while (*columns) {
    bool is_spare = *columns == '?';
    columns += is_spare;
    int length = (int)strcspn(columns, "|");
    pp_page_add(result, PP_ITEM_COLUMN, "%.*s", length, columns);
    if (!result->out_of_memory)
      result->items[result->item_count - 1].is_spare = is_spare;
    columns += length + (columns[length] == '|');
  }
}

size_t pp_page_run_length(const pp_item *items, size_t count, pp_item_kind kind) {
  size_t length = 0;
  while (length < count && items[length].kind == kind)
    length++;
  return length;
}

void pp_result_warn(pp_result *result, const char *format, ...) {
  enum { MOST_WARNINGS = 1000 };
  if (!result)
    return;
  pp_buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  pp_buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  json_object *warnings = pp_json_get(result->values, "warnings");
  size_t count = warnings ? json_object_array_length(warnings) : 0;
  bool is_new = count < MOST_WARNINGS;
  for (size_t i = 0; i < count && is_new; i++)
    is_new = strcmp(json_object_get_string(json_object_array_get_idx(warnings, i)),
                    pp_buffer_text(&text)) != 0;
  if (is_new)
    pp_put_string(warnings ? warnings : pp_put_list(result->values, "warnings"), NULL,
                  pp_buffer_text(&text));
  result->out_of_memory |= text.failed;
  pp_buffer_free(&text);
}

static json_object *find(const pp_result *shared, const char *path) {
  if (!shared || !path)
    return NULL;
  pp_result *result = lock(shared);
  json_object *value = pp_json_find(result->values, path);
  if (!value && !pp_starts_with(path, "warnings")) {
    finish(result, false);
    value = pp_json_find(result->values, path);
  }
  pthread_mutex_unlock(&result->lock);
  return value;
}

static pp_status absent(const char *type, const char *path, pp_error *err) {
  return pp_invalid(err, "the result has no %s at \"%.200s\"", type, path ? path : "");
}

pp_status pp_result_number(const pp_result *result, const char *path, double *out_value,
                           pp_error *err) {
  json_object *value = find(result, path);
  if (!pp_json_is_number(value))
    return absent("number", path, err);
  *out_value = json_object_get_double(value);
  return PP_OK;
}

pp_status pp_result_bool(const pp_result *result, const char *path, bool *out_value,
                         pp_error *err) {
  json_object *value = find(result, path);
  if (!json_object_is_type(value, json_type_boolean))
    return absent("true or false", path, err);
  *out_value = json_object_get_boolean(value);
  return PP_OK;
}

pp_status pp_result_string(const pp_result *result, const char *path, const char **out_text,
                           pp_error *err) {
  json_object *value = find(result, path);
  if (!json_object_is_type(value, json_type_string))
    return absent("text", path, err);
  *out_text = json_object_get_string(value);
  return PP_OK;
}

size_t pp_result_length(const pp_result *result, const char *path) {
  return pp_json_length(find(result, path));
}
