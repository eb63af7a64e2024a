/* The charts in each command's HTML report. Each list ends with a NULL title. */
#ifndef PP_VIEWS_CHARTS_H
#define PP_VIEWS_CHARTS_H

#include "base/result.h"

extern const pp_chart pp_estimate_charts[], pp_plan_charts[], pp_cheapest_slice_charts[],
    pp_smallest_slice_charts[], pp_explain_charts[], pp_embed_charts[], pp_infer_charts[],
    pp_compare_charts[], pp_validate_charts[], pp_goodput_charts[];

#endif
