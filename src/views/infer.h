/* Shows a serving prediction, with its curve and its advice. */
#ifndef PP_VIEWS_INFER_H
#define PP_VIEWS_INFER_H

#include "advice/advice.h"
#include "serve/batch.h"
#include "serve/buckets.h"

/* `most_decode_seconds` is infinite for no limit. */
void pp_show_serving(const pp_serving *serving, double most_decode_seconds,
                     const pp_advice_list *advice, pp_result *result);
void pp_show_buckets(const pp_buckets *best, const pp_buckets *doubling, pp_result *result);

#endif
