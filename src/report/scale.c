#include "report/scale.h"

#include "base/format.h"
#include <math.h>

/* The room that a label needs, in the widest of the usual fonts. */
enum { LINEAR_STEPS = 5, CHARACTER_PIXELS = 7, GAP_PIXELS = 10, LINE_PIXELS = 22 };

typedef struct {
  double size;
  const char *one, *many;
} unit;

static const unit time_units[] = {{60, "min", "min"},
                                  {3600, "hour", "hours"},
                                  {86400, "day", "days"},
                                  {365 * 86400, "year", "years"}};

bool pp_scale_can_show(const pp_scale *scale, double value) {
  return isfinite(value) && (!scale->axis->logarithmic || value > 0);
}

void pp_scale_include(pp_scale *scale, double value) {
  if (!pp_scale_can_show(scale, value))
    return;
  scale->low = fmin(scale->low, value);
  scale->high = fmax(scale->high, value);
}

double pp_scale_pixel(const pp_scale *scale, double value) {
  double share = scale->axis->logarithmic
                     ? (log(value) - log(scale->low)) / (log(scale->high) - log(scale->low))
                     : (value - scale->low) / (scale->high - scale->low);
  return scale->from_pixel + share * (scale->to_pixel - scale->from_pixel);
}

/* A round number of seconds is not round in minutes or days, so long times are counted in those. */
static unit unit_for(const pp_chart_axis *axis, double value) {
  unit chosen = {.size = 1};
  if (axis->format == pp_format_bytes)
    chosen.size = exp2(10 * floor(log2(fmax(value, 1)) / 10));
  for (size_t i = 0; axis->format == pp_format_seconds && i < PP_COUNT(time_units); i++)
    chosen = value >= time_units[i].size ? time_units[i] : chosen;
  return chosen;
}

static void add_tick(pp_scale *scale, double value, unit counted_in) {
  const pp_chart_axis *axis = scale->axis;
  double count = value / counted_in.size;
  pp_label label = axis->format(value);
  if (counted_in.one && count >= 1e3 && count < 1e6)
    label = pp_label_printf("%gk %s", count / 1e3, counted_in.many);
  else if (counted_in.one)
    label = pp_label_printf("%s %s", pp_format_number(count).text,
                            count == 1 ? counted_in.one : counted_in.many);
  else if (axis->format == pp_format_percent)
    label = pp_label_printf("%g%%", 100 * value);
  else if (axis->format == pp_format_small_dollars && value >= 1e6)
    label = pp_label_printf("$%s", pp_format_number(value).text);
  scale->ticks[scale->tick_count].value = value;
  scale->ticks[scale->tick_count++].label = label;
}

/* Far enough apart to differ in three digits. */
static void choose_linear_ticks(pp_scale *scale) {
  unit counted_in = unit_for(scale->axis, scale->high / 4);
  double span = fmax(scale->high - scale->low, 0.05 * fabs(scale->high));
  double least = fmax(span / LINEAR_STEPS / counted_in.size, 1e-12);
  double decade = pow(10, floor(log10(least)));
  double lead = least / decade;
  double step = counted_in.size * decade * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
  double first = floor(scale->low / step);
  int steps = (int)fmin(fmax(1, ceil(scale->high / step) - first), PP_MOST_TICKS - 1);
  for (int i = 0; i <= steps; i++)
    add_tick(scale, (first + i) * step, counted_in);
}

/* The greatest power of ten, in the unit that suits it, that is at most `value`. */
static double round_down(const pp_chart_axis *axis, double value) {
  double size = unit_for(axis, value).size;
  return size * pow(10, floor(log10(value / size) + 1e-9));
}

/* 1,000 GiB gives way to 1 TiB, and 10 hours to 1 day. */
static double next_power(const pp_chart_axis *axis, double value) {
  double next = round_down(axis, 10 * value);
  double further = round_down(axis, 2.5 * next);
  return fmax(next, further);
}

static void choose_logarithmic_ticks(pp_scale *scale) {
  double value = round_down(scale->axis, scale->low);
  add_tick(scale, value, unit_for(scale->axis, value));
  do {
    value = next_power(scale->axis, value);
    add_tick(scale, value, unit_for(scale->axis, value));
  } while (value < scale->high && scale->tick_count < PP_MOST_TICKS);
}

static bool labels_collide(const pp_scale *scale, int stride) {
  bool is_upright = scale->to_pixel < scale->from_pixel;
  for (int i = stride; i < scale->tick_count; i += stride) {
    size_t characters =
        strlen(scale->ticks[i].label.text) + strlen(scale->ticks[i - stride].label.text);
    double needed =
        is_upright ? LINE_PIXELS : (double)characters * CHARACTER_PIXELS / 2 + GAP_PIXELS;
    if (fabs(pp_scale_pixel(scale, scale->ticks[i].value) -
             pp_scale_pixel(scale, scale->ticks[i - stride].value)) < needed)
      return true;
  }
  return false;
}

void pp_scale_choose_ticks(pp_scale *scale) {
  if (scale->axis->logarithmic)
    choose_logarithmic_ticks(scale);
  else
    choose_linear_ticks(scale);
  scale->low = scale->ticks[0].value;
  scale->high = fmax(scale->high, scale->ticks[scale->tick_count - 1].value);
  int stride = 1;
  while (labels_collide(scale, stride))
    stride++;
  for (int i = 0; i < scale->tick_count; i++) {
    if (i % stride != 0)
      scale->ticks[i].label = (pp_label){""};
  }
}
