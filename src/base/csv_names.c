#include "base/csv_names.h"

#include "base/buffer.h"
#include <ctype.h>
#include <string.h>

/* "Remat Policy" as "_remat_policy_", so that whole words can be looked for. */
static pp_label as_words(const char *name) {
  pp_label words = pp_label_printf("_%.100s_", name);
  for (char *at = words.text; *at; at++)
    *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
  return words;
}

/* Whether two names are the same but for words that say nothing: seq_len, num_chips. */
static bool differs_by_fillers(pp_label typed, const char *words) {
  static const char *const fillers[] = {"num",    "n",    "size",   "len",    "length",
                                        "name",   "type", "policy", "global", "parallelism",
                                        "degree", "ici",  "steps",  NULL};
  char *found = strstr(typed.text, words), *rest;
  if (!found)
    return false;
  memset(found, '_', strlen(words));
  for (char *word = strtok_r(typed.text, "_", &rest); word; word = strtok_r(NULL, "_", &rest)) {
    if (pp_name_position(word, fillers) < 0)
      return false;
  }
  return true;
}

pp_meant_column pp_csv_meant_column(const pp_csv *table, const char *name,
                                    const char *const *known) {
  pp_label typed = as_words(name);
  pp_label without_unit =
      as_words(pp_text_trim(pp_label_printf("%.*s", (int)strcspn(name, "(["), name).text));
  pp_meant_column meant = {0};
  for (; *known; known++) {
    if (table && pp_csv_column(table, *known) >= 0)
      continue;
    pp_label words = as_words(*known);
    /* One letter turns a short name into another word: mtu, mfu. */
    if ((strlen(*known) > 3 && pp_is_typo_of(typed.text, words.text)) ||
        differs_by_fillers(without_unit, words.text))
      return (pp_meant_column){*known, true};
    if (!meant.name && (strstr(typed.text, words.text) || strstr(words.text, typed.text)))
      meant.name = *known;
  }
  return meant;
}

pp_status pp_check_field_name(const pp_csv *table, const char *name, const char *const *known,
                              pp_result *warnings, pp_error *err) {
  if (!*name || pp_name_position(name, known) >= 0)
    return PP_OK;
  pp_meant_column meant = pp_csv_meant_column(table, name, known);
  if (meant.is_likely)
    return pp_invalid(err,
                      "\"%.60s\" is not read; if it means \"%s\", rename it, and else remove it",
                      name, meant.name);
  pp_buffer names = {0};
  for (; *known; known++)
    pp_buffer_join(&names, ", ", "%s", *known);
  pp_result_warn(warnings, "\"%.60s\" is not read; podplan reads %s", name, pp_buffer_text(&names));
  pp_buffer_free(&names);
  return PP_OK;
}

pp_status pp_csv_check_columns(const pp_csv *table, const char *const *known, pp_result *warnings,
                               pp_error *err) {
  pp_csv_warn_of_doubt(table, warnings);
  for (int column = 0; (size_t)column < table->header.cell_count; column++)
    PP_TRY(pp_check_field_name(table, pp_csv_cell(table, &table->header, column), known, warnings,
                               err));
  return PP_OK;
}

void pp_csv_warn_of_doubt(const pp_csv *table, pp_result *warnings) {
  if (table->doubt.text[0])
    pp_result_warn(warnings, "%s", table->doubt.text);
}
