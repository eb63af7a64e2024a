#include "views/ranks.h"

void pp_show_ranked_advice(const pp_advice_list *advice, const char *heading, double step_seconds,
                           pp_result *result) {
  size_t first = result->item_count;
  pp_advice_show(advice, heading, step_seconds, result);
  int points = 0;
  for (size_t i = first; i < result->item_count; i++) {
    points += result->items[i].kind == PP_ITEM_POINT;
    result->items[i].rank = points < 2 ? PP_RANK_FIRST_REMEDY : PP_RANK_LATER_REMEDIES + points - 2;
  }
}
