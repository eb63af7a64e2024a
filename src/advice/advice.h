/* A list of things to change, each with its fix and what it gains. */
#ifndef PP_ADVICE_ADVICE_H
#define PP_ADVICE_ADVICE_H

#include "base/result.h"
#include <math.h>

enum { PP_MAX_ADVICE = 32 };
#define PP_GAIN_UNKNOWN ((double)NAN)

typedef struct {
  const char *rule;
  double gain_seconds;   /* Of one step, for the same tokens; or PP_GAIN_UNKNOWN. */
  bool changes_training; /* The loss curve may differ. */
  bool is_for_safety;    /* And not for speed, so it has no gain to show. */
  const char *fix;       /* Text to paste. */
  const char *flags;     /* The same change in podplan's flags; may be NULL. */
  const char *message;
} pp_advice;

/* Starts zeroed, and owns copies of its texts. */
typedef struct {
  pp_advice items[PP_MAX_ADVICE];
  char *texts[PP_MAX_ADVICE];
  size_t count;
  bool out_of_memory;
} pp_advice_list;

/* Keeps the largest gain first; those whose gain is unknown follow in the order given. */
void pp_advise(pp_advice_list *list, pp_advice advice, const char *message_format, ...)
    PP_PRINTF(3);
/* Copies up to `most` of `from`, less those that the list has with the same fix. */
void pp_advice_merge(pp_advice_list *list, const pp_advice_list *from, size_t most);
void pp_advice_free(pp_advice_list *list);

/* Puts the list under "advice". */
void pp_advice_put(const pp_advice_list *list, json_object *parent);

/* Adds it to the page. Gains are shown as shares of `step_seconds`; 0 is for a list of remedies,
 * which has no gains and shows each fix for podplan as well as for MaxText. */
void pp_advice_show(const pp_advice_list *list, const char *heading, double step_seconds,
                    pp_result *result);

#endif
