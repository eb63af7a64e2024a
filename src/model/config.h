/* The settings of a model, from either kind of file, over the defaults for those it leaves out.
 *
 * The first failure sticks and later reads do nothing, so a reader asks freely and checks once.
 * After a failure, sizes still come back positive, so arithmetic on them stays safe. */
#ifndef PP_MODEL_CONFIG_H
#define PP_MODEL_CONFIG_H

#include "base/json.h"
#include "base/text.h"

enum { PP_MAX_CONFIG_BYTES = 16 << 20 }; /* Room for a long list of labels. */

typedef struct {
  const json_object *values; /* Borrowed. */
  json_object *defaults;     /* May be NULL, as may `asked`. */
  json_object *asked; /* The keys that were looked for, and the value that an absent one took. */
  pp_status status;
  pp_error *err;
} pp_config;

/* A config with empty defaults, which records what it is asked. Closing it gives its status. */
pp_config pp_config_open(const json_object *values, pp_error *err);
pp_status pp_config_close(pp_config *config);

/* Makes the entries of an object, if it is one, readable as "prefix.key". */
void pp_config_lift(pp_config *config, const json_object *object, const char *prefix);

/* A list of these ends with a NULL key. */
typedef struct {
  const char *key;
  int value;
} pp_default;
#define PP_DEFAULTS(...)                                                                           \
  (const pp_default[]) {                                                                           \
    __VA_ARGS__, {                                                                                 \
      NULL, 0                                                                                      \
    }                                                                                              \
  }

/* `defaults` may be NULL. */
void pp_put_defaults(json_object *object, const pp_default *defaults);

/* A key that turns bits on or off. */
typedef struct {
  const char *key;
  unsigned bits;
} pp_switch;

/* Wherever these take `keys`, it may list synonyms: "n_embd|hidden_size". A key set to null has
 * no value, and takes no default. A key that is absent while a misspelling of it is present is an
 * error, since its default would silently give another model. */

/* The value, or NULL. */
json_object *pp_config_value(pp_config *config, const char *keys);
/* The synonym that the file uses, or else the first; for messages. */
pp_label pp_config_key(const pp_config *config, const char *keys);

/* A whole number from 1 to `highest`, which must be there. */
int pp_config_size(pp_config *config, const char *keys, int highest);
/* The same, or `fallback` if there is none. */
int pp_config_size_or(pp_config *config, const char *keys, int highest, int fallback);
/* A whole number from 0 to `highest`; 0 if there is none. */
int pp_config_count(pp_config *config, const char *keys, int highest);
/* A positive whole number; 0 if there is none, or it is -1 or 0, as MaxText writes "none". */
int pp_config_size_if_set(pp_config *config, const char *keys, int highest);
/* Leaves the bits alone if the key has no value. */
void pp_config_switch(pp_config *config, pp_switch rule, unsigned *bits);
bool pp_config_flag(pp_config *config, const char *keys, bool fallback);
const char *pp_config_text(pp_config *config, const char *keys, const char *fallback);
/* A list, or NULL if there is none. */
json_object *pp_config_list(pp_config *config, const char *keys);
/* A whole number in a list that `key` gave. */
int pp_config_item(pp_config *config, const char *key, const json_object *list, size_t index,
                   int lowest, int highest);

void pp_config_fail(pp_config *config, const char *format, ...) PP_PRINTF(2);
/* Fails unless `part` divides `whole`, and names the nearest value that does. */
void pp_config_check_divides(pp_config *config, const char *part_keys, int part,
                             const char *whole_keys, int whole);
/* Fails if two of the synonyms are given different numbers. */
void pp_config_check_synonyms(pp_config *config, const char *keys);
/* Fails if `part` exceeds `whole`. */
void pp_config_check_within(pp_config *config, const char *part_keys, int part,
                            const char *whole_keys, int whole);
/* For a size that cannot vary on its own: fails if it is stated, and is not `other`. */
void pp_config_check_equal(pp_config *config, const char *key, const char *other_key, int other);

#endif
