/* A chart's axis: its range, its ticks and their labels. */
#ifndef PP_REPORT_SCALE_H
#define PP_REPORT_SCALE_H

#include "base/result.h"

enum { PP_MOST_TICKS = 64 };

/* Start with `low` at INFINITY and `high` at -INFINITY. */
typedef struct {
  const pp_chart_axis *axis;
  double low, high;
  int from_pixel, to_pixel;
  struct {
    double value;
    pp_label label; /* Empty where it would run into a neighbour's. */
  } ticks[PP_MOST_TICKS];
  int tick_count;
} pp_scale;

bool pp_scale_can_show(const pp_scale *scale, double value);

/* Widens the range to hold `value`, if the scale can show it. */
void pp_scale_include(pp_scale *scale, double value);

/* Widens the range, which must hold a value, to round ticks. */
void pp_scale_choose_ticks(pp_scale *scale);

double pp_scale_pixel(const pp_scale *scale, double value);

#endif
