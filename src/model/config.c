#include "model/config.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

pp_config pp_config_open(const json_object *values, pp_error *err) {
  pp_config config = {.values = values,
                      .defaults = json_object_new_object(),
                      .asked = json_object_new_object(),
                      .err = err};
  if (!config.defaults || !config.asked)
    config.status = pp_out_of_memory(err);
  return config;
}

pp_status pp_config_close(pp_config *config) {
  json_object_put(config->defaults);
  json_object_put(config->asked);
  return config->status;
}

void pp_config_lift(pp_config *config, const json_object *object, const char *prefix) {
  if (!json_object_is_type(object, json_type_object))
    return;
  json_object_iter entry;
  json_object_object_foreachC(object, entry) {
    pp_put(config->defaults, pp_label_printf("%s.%s", prefix, entry.key).text,
           json_object_get(entry.val));
  }
}

void pp_put_defaults(json_object *object, const pp_default *defaults) {
  for (; defaults && defaults->key; defaults++)
    pp_put_number(object, defaults->key, defaults->value);
}

void pp_config_fail(pp_config *config, const char *format, ...) {
  if (config->status != PP_OK)
    return;
  char message[sizeof config->err->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  config->status = pp_invalid(config->err, "%s", message);
}

/* The first synonym with a value in `object`, or else the first that is null there. */
static bool find_key(const json_object *object, const char *keys, pp_label *out_key) {
  bool found = false;
  for (pp_label key; pp_next_synonym(&keys, &key);) {
    json_object *value = NULL;
    if (!json_object_object_get_ex(object, key.text, &value) || (found && !value))
      continue;
    *out_key = key;
    found = true;
    if (value)
      break;
  }
  return found;
}

pp_label pp_config_key(const pp_config *config, const char *keys) {
  pp_label key;
  if (!find_key(config->values, keys, &key))
    pp_next_synonym(&keys, &key);
  return key;
}

static pp_nearest nearest_key(const pp_config *config, const char *key) {
  pp_nearest nearest = {.typed = key};
  json_object_iter entry;
  json_object_object_foreachC(config->values, entry) {
    if (json_object_object_get_ex(config->defaults, entry.key, NULL))
      continue;
    if (pp_names_match(entry.key, key) && entry.key[0] != '_') /* As in numKeyValueHeads. */
      return (pp_nearest){.typed = key, .name = pp_label_printf("%s", entry.key)};
    pp_nearest_offer(&nearest, entry.key);
  }
  return nearest;
}

/* Stricter than pp_nearest_is_close, because real configs hold many keys that look alike. */
static bool is_misspelling(const pp_nearest *nearest) {
  size_t length = strlen(nearest->typed);
  return nearest->name.text[0] && nearest->distance <= (length >= 14 ? 2U : length >= 7);
}

static void note_asked(pp_config *config, const char *keys) {
  for (pp_label key; config->asked && pp_next_synonym(&keys, &key);)
    pp_put(config->asked, key.text, NULL);
}

static int note_number(pp_config *config, const char *keys, int taken) {
  pp_label key = pp_config_key(config, keys);
  if (config->asked && !pp_json_get(config->values, key.text))
    pp_put_number(config->asked, key.text, taken);
  return taken;
}

static bool note_flag(pp_config *config, const char *keys, bool taken) {
  pp_label key = pp_config_key(config, keys);
  if (config->asked && !pp_json_get(config->values, key.text))
    pp_put_bool(config->asked, key.text, taken);
  return taken;
}

json_object *pp_config_value(pp_config *config, const char *keys) {
  pp_label key;
  if (config->status != PP_OK)
    return NULL;
  note_asked(config, keys);
  if (find_key(config->values, keys, &key))
    return pp_json_get(config->values, key.text);
  for (const char *rest = keys; pp_next_synonym(&rest, &key);) {
    pp_nearest nearest = nearest_key(config, key.text);
    if (is_misspelling(&nearest)) {
      pp_config_fail(config, "\"%s\" is missing; is \"%s\" a misspelling of it?", key.text,
                     nearest.name.text);
      return NULL;
    }
  }
  return find_key(config->defaults, keys, &key) ? pp_json_get(config->defaults, key.text) : NULL;
}

static void fail_on_value(pp_config *config, const char *key, json_object *value,
                          const char *expected) {
  pp_config_fail(config, "\"%s\" is %.60s, but must be %s", key,
                 json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN), expected);
}

static int whole_number(pp_config *config, const char *key, json_object *value, int lowest,
                        int highest) {
  bool is_number =
      json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
  double number = is_number ? json_object_get_double(value) : NAN;
  if (number >= lowest && number <= highest && number == floor(number))
    return (int)number;
  const char *hint = json_object_is_type(value, json_type_string) ? ", not text" : "";
  fail_on_value(config, key, value,
                pp_label_printf("a whole number from %d to %d%s", lowest, highest, hint).text);
  return lowest;
}

int pp_config_size_or(pp_config *config, const char *keys, int highest, int fallback) {
  json_object *value = pp_config_value(config, keys);
  if (value)
    fallback = whole_number(config, pp_config_key(config, keys).text, value, 1, highest);
  return note_number(config, keys, fallback);
}

static pp_label other_synonyms(const char *keys) {
  pp_label text = {""}, key;
  for (pp_next_synonym(&keys, &key); pp_next_synonym(&keys, &key);)
    text = pp_label_printf("%s%s \"%s\"", text.text, text.text[0] ? " or" : ", and there is no",
                           key.text);
  return text;
}

int pp_config_size(pp_config *config, const char *keys, int highest) {
  int size = pp_config_size_or(config, keys, highest, 0);
  if (size)
    return size;
  pp_label key = pp_config_key(config, keys);
  pp_nearest nearest = nearest_key(config, key.text);
  if (json_object_object_get_ex(config->values, key.text, NULL))
    pp_config_fail(config, "\"%s\" is null, but must be a whole number", key.text);
  else if (pp_nearest_is_close(&nearest))
    pp_config_fail(config, "\"%s\" is missing; the nearest key there is \"%s\"", key.text,
                   nearest.name.text);
  else
    pp_config_fail(config, "\"%s\" is missing%s", key.text, other_synonyms(keys).text);
  return 1;
}

int pp_config_count(pp_config *config, const char *keys, int highest) {
  json_object *value = pp_config_value(config, keys);
  int count = value ? whole_number(config, pp_config_key(config, keys).text, value, 0, highest) : 0;
  return note_number(config, keys, count);
}

int pp_config_size_if_set(pp_config *config, const char *keys, int highest) {
  json_object *value = pp_config_value(config, keys);
  int size = value ? whole_number(config, pp_config_key(config, keys).text, value, -1, highest) : 0;
  return size > 0 ? size : 0;
}

int pp_config_item(pp_config *config, const char *key, const json_object *list, size_t index,
                   int lowest, int highest) {
  return whole_number(config, pp_label_printf("%s[%zu]", key, index).text,
                      json_object_array_get_idx(list, index), lowest, highest);
}

static json_object *value_of_type(pp_config *config, const char *keys, json_type type,
                                  const char *expected) {
  json_object *value = pp_config_value(config, keys);
  if (!value || json_object_is_type(value, type))
    return value;
  fail_on_value(config, pp_config_key(config, keys).text, value, expected);
  return NULL;
}

bool pp_config_flag(pp_config *config, const char *keys, bool fallback) {
  json_object *value = value_of_type(config, keys, json_type_boolean, "true or false");
  return note_flag(config, keys, value ? json_object_get_boolean(value) : fallback);
}

void pp_config_switch(pp_config *config, pp_switch rule, unsigned *bits) {
  if (pp_config_value(config, rule.key))
    *bits = pp_config_flag(config, rule.key, false) ? *bits | rule.bits : *bits & ~rule.bits;
  else
    note_flag(config, rule.key, *bits & rule.bits);
}

const char *pp_config_text(pp_config *config, const char *keys, const char *fallback) {
  json_object *value = value_of_type(config, keys, json_type_string, "text");
  return value ? json_object_get_string(value) : fallback;
}

json_object *pp_config_list(pp_config *config, const char *keys) {
  return value_of_type(config, keys, json_type_array, "a list");
}

static pp_label stated(const pp_config *config, const char *keys, int value) {
  pp_label key = pp_config_key(config, keys);
  return pp_label_printf("\"%s\" is %d%s", key.text, value,
                         pp_json_get(config->values, key.text) ? "" : " by default");
}

static int nearest_divisor(int part, int whole) {
  if (part >= whole)
    return whole;
  for (int step = 1;; step++) { /* Ends at 1, at the latest. */
    if (whole % (part - step) == 0)
      return part - step;
    if (whole % (part + step) == 0)
      return part + step;
  }
}

void pp_config_check_divides(pp_config *config, const char *part_keys, int part,
                             const char *whole_keys, int whole) {
  if (whole % part != 0)
    pp_config_fail(config, "%s, which does not divide \"%s\", %d; the nearest that does is %d",
                   stated(config, part_keys, part).text, pp_config_key(config, whole_keys).text,
                   whole, nearest_divisor(part, whole));
}

void pp_config_check_synonyms(pp_config *config, const char *keys) {
  pp_label first = pp_config_key(config, keys);
  json_object *value = pp_json_get(config->values, first.text);
  for (pp_label key; pp_json_is_number(value) && pp_next_synonym(&keys, &key);) {
    json_object *other = pp_json_get(config->values, key.text);
    if (pp_json_is_number(other) && json_object_get_double(other) != json_object_get_double(value))
      pp_config_fail(config, "\"%s\" is %s, but \"%s\", which means the same, is %s; keep one",
                     first.text, json_object_get_string(value), key.text,
                     json_object_get_string(other));
  }
}

void pp_config_check_within(pp_config *config, const char *part_keys, int part,
                            const char *whole_keys, int whole) {
  if (part > whole)
    pp_config_fail(config, "%s, but can be at most \"%s\", %d",
                   stated(config, part_keys, part).text, pp_config_key(config, whole_keys).text,
                   whole);
}

void pp_config_check_equal(pp_config *config, const char *key, const char *other_key, int other) {
  int size = pp_config_size_or(config, key, INT_MAX, other);
  if (size != other)
    pp_config_fail(config, "\"%s\" is %d; one that differs from \"%s\", %d, is not modelled", key,
                   size, other_key, other);
}
