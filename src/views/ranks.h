/* The order in which the parts of a plan's page get room on its one screen. */
#ifndef PP_VIEWS_RANKS_H
#define PP_VIEWS_RANKS_H

#include "advice/advice.h"

enum {
  PP_RANK_ALWAYS,
  PP_RANK_FIRST_REMEDY,
  PP_RANK_RUNNERS_UP,
  PP_RANK_LIBTPU_FLAGS,
  PP_RANK_MARGIN,
  PP_RANK_ROUTING,
  PP_RANK_POST_TRAINING,
  PP_RANK_GOODPUT,
  PP_RANK_TUNING,
  PP_RANK_SHARDING,
  PP_RANK_SLICE,
  PP_RANK_BREAKDOWN,
  PP_RANK_SPLITS,
  PP_RANK_LATER_REMEDIES /* One rank each, from here on. */
};

/* Shows advice so that a screen takes as much of it as has room. */
void pp_show_ranked_advice(const pp_advice_list *advice, const char *heading, double step_seconds,
                           pp_result *result);

#endif
