#include "base/text.h"

#include "base/buffer.h"
#include "base/locale.h"
#include <stdio.h>
#include <string.h>
#include <wchar.h>

pp_label pp_label_printf(const char *format, ...) {
  pp_label label;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(label.text, sizeof label.text, format, arguments);
  va_end(arguments);
  return label;
}

static bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_no_break_space(const char *text) {
  return text[0] == '\xC2' && text[1] == '\xA0';
}

char *pp_text_trim(char *text) {
  while (is_space(*text) || is_no_break_space(text))
    text += is_space(*text) ? 1 : 2;
  size_t length = strlen(text);
  for (;;) {
    if (length >= 1 && is_space(text[length - 1]))
      length -= 1;
    else if (length >= 2 && is_no_break_space(text + length - 2))
      length -= 2;
    else
      break;
  }
  text[length] = '\0';
  return text;
}

/* In the thread's locale, which must be one of UTF-8. */
static size_t width_in_locale(const char *text) {
  size_t width = 0;
  for (const char *end = text + strlen(text); text < end;) {
    wchar_t character;
    size_t left = (size_t)(end - text);
    size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
    int columns = length <= left ? wcwidth(character) : -1;
    width += columns < 0 ? 1 : (size_t)columns;
    text += length <= left ? length : 1;
  }
  return width;
}

size_t pp_text_width(const char *text) {
  static const char *const locales[] = {"C.UTF-8", "en_US.UTF-8", NULL};
  size_t characters = 0;
  for (const char *at = text; *at; at++)
    characters += (*at & 0xC0) != 0x80;
  if (characters == strlen(text))
    return characters;
  for (const char *const *name = locales; *name; name++) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, *name, (locale_t)0);
    if (!utf8)
      continue;
    locale_t previous = uselocale(utf8);
    size_t width = width_in_locale(text);
    uselocale(previous);
    freelocale(utf8);
    return width;
  }
  return characters;
}

static char lower(char c) {
  return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

bool pp_names_match(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " -_");
    b += strspn(b, " -_");
    if (lower(*a) != lower(*b))
      return false;
    if (!*a)
      return true;
  }
}

int pp_name_position(const char *name, const char *const *names) {
  for (int i = 0; names[i]; i++) {
    if (pp_names_match(name, names[i]))
      return i;
  }
  return -1;
}

/* Levenshtein distance, ignoring case, over as much of each text as a label holds. */
static size_t edit_distance(const char *a, const char *b) {
  enum { LONGEST = sizeof(pp_label) - 1 };
  size_t row[LONGEST + 1], b_length = strnlen(b, LONGEST);
  for (size_t j = 0; j <= b_length; j++)
    row[j] = j;
  for (size_t i = 0; i < LONGEST && a[i]; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b_length; j++) {
      size_t replace = diagonal + (lower(a[i]) != lower(b[j - 1]));
      size_t insert_or_delete = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
      diagonal = row[j];
      row[j] = replace < insert_or_delete ? replace : insert_or_delete;
    }
  }
  return row[b_length];
}

static size_t common_start(const char *a, const char *b) {
  size_t length = 0;
  while (a[length] && lower(a[length]) == lower(b[length]))
    length++;
  return length;
}

static pp_label without_dashes(const char *text) {
  pp_label kept = {""};
  for (size_t length = 0; *text && length + 1 < sizeof kept.text; text++) {
    if (*text != '-')
      kept.text[length++] = *text;
  }
  return kept;
}

/* A dash counts for nothing, and whole words at the end for one slip: mixtral-8x7b, batch-size. */
static size_t slips_between(const char *a, const char *b) {
  size_t same = common_start(a, b);
  if (same >= 3 && ((a[same] == '-' && !b[same]) || (b[same] == '-' && !a[same])))
    return 1;
  size_t slips = edit_distance(without_dashes(a).text, without_dashes(b).text);
  return slips == 0 && (a[same] || b[same]) ? 1 : slips;
}

/* Of two as near, the one that starts more like what was typed wins: v6e-8 for v6-8, not v2-8. */
void pp_nearest_offer(pp_nearest *nearest, const char *candidate) {
  size_t distance = slips_between(nearest->typed, candidate);
  if (!nearest->name.text[0] || distance < nearest->distance ||
      (distance == nearest->distance && common_start(nearest->typed, candidate) >
                                            common_start(nearest->typed, nearest->name.text))) {
    nearest->name = pp_label_printf("%s", candidate);
    nearest->distance = distance;
  }
}

bool pp_nearest_is_close(const pp_nearest *nearest) {
  return nearest->name.text[0] && nearest->distance <= 1 + strlen(nearest->name.text) / 4;
}

static bool swaps_two_letters(const char *a, const char *b) {
  size_t same = common_start(a, b);
  return a[same] && b[same] && a[same] == b[same + 1] && a[same + 1] == b[same] &&
         strcmp(a + same + 2, b + same + 2) == 0;
}

bool pp_is_typo_of(const char *typed, const char *name) {
  enum { LONG_NAME = 12 };
  return edit_distance(typed, name) <= 1U + (strlen(name) >= LONG_NAME) ||
         swaps_two_letters(typed, name);
}

pp_label pp_nearest_hint(const pp_nearest *nearest, const char *prefix) {
  size_t typed = strlen(nearest->typed);
  bool is_start = typed + (nearest->distance == 1) >= 3 &&
                  common_start(nearest->typed, nearest->name.text) == typed;
  bool is_slip = pp_nearest_is_close(nearest) && 2 * nearest->distance < typed;
  if (!is_start && !is_slip && !swaps_two_letters(nearest->typed, nearest->name.text))
    return (pp_label){""};
  return pp_label_printf("; the nearest is %s%.80s", prefix, nearest->name.text);
}

/* What people call a choice that is spelled quite otherwise here. */
static const char *usual_name(const char *text) {
  static const char *const names[][2] = {
      {"fp16", "bf16"},   {"f16", "bf16"},          {"float16", "bf16"},
      {"half", "bf16"},   {"adam", "adamw"},        {"splash", "flash"},
      {"eager", "plain"}, {"dot_product", "plain"}, {"finetune", "sft"}};
  for (size_t i = 0; i < PP_COUNT(names); i++) {
    if (pp_names_match(text, names[i][0]))
      return names[i][1];
  }
  return text;
}

pp_status pp_parse_choice(const char *text, const char *const *names, int *out_index,
                          pp_error *err) {
  for (int i = 0; names[i]; i++) {
    if (pp_names_match(text, names[i])) {
      *out_index = i;
      return PP_OK;
    }
  }
  pp_nearest nearest = {.typed = usual_name(text)};
  pp_buffer list = {0};
  for (int i = 0; names[i]; i++) {
    pp_nearest_offer(&nearest, names[i]);
    pp_buffer_join(&list, ", ", "%s", names[i]);
  }
  pp_error_write(err, PP_ERR_INVALID, "'%.80s' is not known%s (choices: %s)", text,
                 pp_nearest_hint(&nearest, "").text, pp_buffer_text(&list));
  pp_buffer_free(&list);
  return PP_ERR_INVALID;
}

bool pp_next_synonym(const char **keys, pp_label *out_key) {
  size_t length = strcspn(*keys, "|");
  *out_key = pp_label_printf("%.*s", (int)length, *keys);
  *keys += length + ((*keys)[length] == '|');
  return length > 0;
}
