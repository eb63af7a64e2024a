#include "diagnose/text/survival.h"

#include <ctype.h>

enum { STEPS_OF_A_SURVIVOR = 3 };

static const char *later(const char *a, const char *b) {
  return !a || (b && b > a) ? b : a;
}

/* Progress bars are moved to the end of a part, so their place says nothing. */
static pp_passage without_bars(const pp_paste *paste, pp_passage text) {
  while (text.end > text.start && pp_paste_line_at(paste, text.end - 1)->is_bar)
    text.end = pp_paste_line_text(paste, pp_paste_line_at(paste, text.end - 1)).start;
  return text;
}

/* The main loss, and not a "val_loss" or an "aux_loss". */
static const char *last_loss(pp_passage text, const char *pattern) {
  const char *last = NULL;
  for (pp_passage rest = text, match; pp_passage_find(rest, pattern, NULL, &match);
       rest.start = match.end) {
    if (match.start == text.start ||
        (match.start[-1] != '_' && !isalpha((unsigned char)match.start[-1])))
      last = match.start;
  }
  return last;
}

pp_log_ending pp_log_ending_of(const pp_paste *paste, size_t part) {
  static const char *const step_patterns[] = {"completed step: #", "train step #", "globalrate=#",
                                              "s/step - ", "avg generation throughput: #"};
  pp_passage text = without_bars(paste, pp_paste_part_text(paste, part));
  pp_log_ending ending = {0};
  for (size_t i = 0; i < PP_COUNT(step_patterns); i++) {
    const char *latest[STEPS_OF_A_SURVIVOR] = {0};
    size_t count = 0;
    for (pp_passage rest = text, match; pp_passage_find(rest, step_patterns[i], NULL, &match);
         rest.start = match.end) {
      latest[count++ % STEPS_OF_A_SURVIVOR] = match.start;
      ending.last_step = later(ending.last_step, match.start);
    }
    ending.last_steps = later(ending.last_steps, latest[count % STEPS_OF_A_SURVIVOR]);
  }
  ending.last_finite_loss = later(last_loss(text, "loss: #"),
                                  later(last_loss(text, "loss=#"), last_loss(text, "loss': #")));
  return ending;
}
