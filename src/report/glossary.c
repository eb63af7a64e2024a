#include "report/glossary.h"

#include "base/embedded.h"
#include "base/text.h"
#include "report/markup.h"
#include <ctype.h>

/* The prose of some HTML, without its tags, its code or the data of its drawings. */
static void take_prose(const char *html, pp_buffer *prose) {
  static const char *const skipped[] = {"<pre>", "<data ", "<title>"};
  while (*html) {
    size_t length = strcspn(html, "<");
    pp_buffer_append(prose, html, length);
    pp_buffer_append(prose, " ", 1);
    html += length;
    for (size_t i = 0; i < PP_COUNT(skipped); i++) {
      if (pp_starts_with(html, skipped[i]))
        html += 1 + strcspn(html + 1, "<");
    }
    html += strcspn(html, ">");
    html += *html != '\0';
  }
}

/* The word may be in the plural, and may begin a sentence. */
static bool holds_word(const char *text, const char *word, size_t length) {
  const char firsts[] = {word[0], (char)toupper((unsigned char)word[0]), '\0'};
  for (const char *at = text; (at = strpbrk(at, firsts)); at++) {
    if (strncmp(at + 1, word + 1, length - 1) != 0)
      continue;
    const char *after = at + length;
    after += pp_starts_with(after, "es") ? 2 : *after == 's';
    if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)*after))
      return true;
  }
  return false;
}

/* `words` are joined by commas. */
static bool holds_any(const char *text, const char *words) {
  while (*words) {
    size_t length = strcspn(words, ",");
    if (holds_word(text, words, length))
      return true;
    words += length + strspn(words + length, ", ");
  }
  return false;
}

void pp_render_glossary(const char *html, pp_buffer *out) {
  pp_buffer prose = {0};
  take_prose(html, &prose);
  const char *row = strstr(pp_embedded_next("report/glossary.md", NULL)->text, "|---|");
  bool has_any = false;
  while (row && (row = strstr(row, "\n| "))) {
    row += strlen("\n| ");
    int length = (int)strcspn(row, "|") - 1;
    pp_label words = pp_label_printf("%.*s", length, row);
    if (!holds_any(pp_buffer_text(&prose), words.text))
      continue;
    pp_markup(out, has_any ? "" : "<h2>The terms in this report</h2><dl class=terms>\n");
    has_any = true;
    const char *meaning = row + length + strlen(" | ");
    pp_markup_text(out, "<div><dt>", words.text, "</dt><dd>");
    pp_markup_span(out, meaning, meaning + strcspn(meaning, "|") - 1);
    pp_markup(out, "</dd></div>\n");
  }
  pp_markup(out, has_any ? "</dl>\n" : "");
  out->failed |= prose.failed;
  pp_buffer_free(&prose);
}
