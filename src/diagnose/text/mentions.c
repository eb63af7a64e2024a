#include "diagnose/text/mentions.h"

#include "base/settings.h"
#include <ctype.h>

enum { LONGEST_CODE_BYTES = 400, SENTENCE_BYTES = 200, WORDS_OF_A_DENIAL = 4 };

static bool ends_with(const char *start, const char *end, const char *suffix) {
  size_t length = strlen(suffix);
  return (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0;
}

static bool names_an_exception(const char *name, const char *end) {
  static const char *const suffixes[] = {"Error", "Exception", "Interrupt", "StopIteration",
                                         "StopTraining"};
  for (size_t i = 0; i < PP_COUNT(suffixes); i++) {
    if (ends_with(name, end, suffixes[i]))
      return true;
  }
  const char *last = end;
  while (last > name && last[-1] != '.')
    last--;
  return ends_with(name, last, "exceptions.") && isupper((unsigned char)*last);
}

const char *pp_line_exception(const pp_paste *paste, const pp_paste_line *line) {
  pp_passage text = pp_passage_first(pp_paste_line_text(paste, line), PP_LONGEST_ERROR_NAME);
  const char *start = pp_paste_original(paste, text.start), *end = start + (text.end - text.start);
  for (const char *at = start; at <= end; at++) {
    if (at < end && *at != ':')
      continue;
    const char *name = at;
    while (name > start && (isalnum((unsigned char)name[-1]) || strchr("._", name[-1])))
      name--;
    bool is_code = name > start && (at == end || pp_starts_with(start, "except") ||
                                    strchr("(\"'", name[-1]) || isdigit((unsigned char)*start));
    bool is_alone = at - name == 5 && at == end; /* A heading, or a pod's status. */
    if (!is_code && !is_alone && names_an_exception(name, at))
      return text.start + (name - start);
  }
  return NULL;
}

bool pp_line_is_slight(const pp_paste_line *line) {
  return line->level == PP_LOG_INFO || line->level == PP_LOG_WARNING;
}

bool pp_line_is_in_an_error(const pp_paste *paste, const pp_paste_line *line) {
  for (int back = 0; back < PP_MESSAGE_LINES && line - back >= paste->lines; back++) {
    if (pp_line_is_slight(line - back))
      return false;
    if ((line - back)->level == PP_LOG_ERROR || pp_line_exception(paste, line - back))
      return true;
  }
  return false;
}

static bool is_among(const char *start, const char *end, const char *words) {
  return pp_name_is_among(pp_label_printf("%.*s", (int)(end - start), start).text, words);
}

bool pp_words_are_code(const pp_paste *paste, const char *at) {
  const pp_paste_line *line = pp_paste_line_at(paste, at);
  pp_passage before =
      pp_passage_first((pp_passage){pp_paste_line_text(paste, line).start, at}, LONGEST_CODE_BYTES);
  if (pp_line_exception(paste, line))
    return *before.start == '#' && pp_passage_has_any(before, "avoid|if you|otherwise|prevent");
  pp_passage code = before, keyword = pp_passage_word(before, " ");
  if (is_among(keyword.start, keyword.end, "if|elif|while|until|case") &&
      pp_passage_has_any(before, "\"|if'|=='|in'"))
    return true;
  return pp_passage_has_any(before, "raise |grep |logging.|logger.|print(|f\"|f'|help=") ||
         pp_passage_take(&code, "echo", NULL) || pp_passage_take(&code, "# \"", NULL) ||
         pp_passage_take(&code, "assert", NULL);
}

bool pp_words_are_denied(const pp_paste *paste, const char *at) {
  const pp_paste_line *line = pp_paste_line_at(paste, at);
  const char *first = pp_paste_line_text(paste, line).start;
  if (pp_line_exception(paste, line))
    return false;
  /* Any mark but a space ends the clause. */
  for (int words = 0; words < WORDS_OF_A_DENIAL && at > first && at[-1] == ' '; words++) {
    const char *end = --at;
    while (at > first && (isalpha((unsigned char)at[-1]) || at[-1] == '\''))
      at--;
    if (is_among(at, end, "and|but|so|because|since|then"))
      return false;
    if (is_among(at, end, "no|not|nor|never|nothing|none|without|*n't"))
      return true;
  }
  return false;
}

bool pp_words_are_personal(const pp_paste *paste, const char *at) {
  pp_passage line = pp_paste_line_text(paste, pp_paste_line_at(paste, at));
  const char *start = at - line.start > SENTENCE_BYTES ? at - SENTENCE_BYTES : line.start;
  const char *end = pp_passage_first((pp_passage){at, line.end}, SENTENCE_BYTES).end;
  for (const char *word = start, *stop = start; stop < end; word = ++stop) {
    while (stop < end && *stop != ' ')
      stop++;
    if (is_among(word, stop, "i|i'*|we|we'*|my|our") || (stop > at && stop[-1] == '?'))
      return true;
  }
  return false;
}
