#include "report/chart.h"

#include "base/format.h"
#include "report/markup.h"
#include "report/scale.h"
#include <math.h>

/* About a phone's width, so that its text is not shrunk there. The plot holds no text, which could
 * cover a point: the legend says what its marks are. */
enum { LEFT = 76, RIGHT = 344, TOP = 32, BOTTOM = 222, WIDTH = 380, HEIGHT = 266 };
enum { COLOURS = 8, MOST_POINTS = 4096, CHOICES = 2 };

typedef struct {
  const pp_result *result;
  const pp_chart *chart;
  json_object *list, *chosen[CHOICES];
  size_t rows;
  pp_scale x, y;
  double at_x, at_y, peak, bandwidth; /* NaN where the chart has none. */
  pp_label series[COLOURS];
  int series_count;
} plot;

static json_object *find(const pp_result *result, const char *path) {
  json_object *charted = path && *path ? pp_json_find(result->charted, path) : NULL;
  return charted || !path ? charted : pp_json_find(result->values, path);
}

static double number_at(json_object *root, const char *path) {
  json_object *value = path ? pp_json_find(root, path) : NULL;
  return pp_json_is_number(value) ? json_object_get_double(value) : NAN;
}

static bool read_point(const plot *figure, json_object *point, double *out_x, double *out_y) {
  *out_x = number_at(point, figure->chart->x.key);
  *out_y = number_at(point, figure->chart->y.key);
  return pp_scale_can_show(&figure->x, *out_x) && pp_scale_can_show(&figure->y, *out_y);
}

static pp_label read_label(json_object *point, const char *key, pp_label (*format)(double)) {
  json_object *value = key ? pp_json_find(point, key) : NULL;
  if (pp_json_is_number(value))
    return (format ? format : pp_format_digits)(json_object_get_double(value));
  pp_label label = pp_label_printf("%s", value ? json_object_get_string(value) : "");
  pp_text_make_printable(label.text); /* It may have been cut inside a character. */
  return label;
}

static bool agrees(const plot *figure, const pp_chart_choice *choice, json_object *point) {
  for (size_t i = 0; i < PP_COUNT(choice->same) && choice->same[i].key; i++) {
    if (!json_object_equal(pp_json_find(point, choice->same[i].key),
                           find(figure->result, choice->same[i].path)))
      return false;
  }
  return true;
}

static json_object *find_chosen(const plot *figure, const pp_chart_choice *choice) {
  double x;
  double y;
  json_object *chosen = find(figure->result, choice->path);
  if (choice->path || !choice->title)
    return read_point(figure, chosen, &x, &y) ? chosen : NULL;
  for (size_t row = 0; row < figure->rows; row++) {
    json_object *point = json_object_array_get_idx(figure->list, row);
    if (read_point(figure, point, &x, &y) && agrees(figure, choice, point) &&
        (!chosen ||
         fabs(number_at(point, choice->largest)) > fabs(number_at(chosen, choice->largest))))
      chosen = point;
  }
  return chosen;
}

static void draw_axes(const plot *figure, pp_buffer *out) {
  for (int i = 0; i < figure->x.tick_count; i++) {
    double at = pp_scale_pixel(&figure->x, figure->x.ticks[i].value);
    pp_buffer_printf(out, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d>", at, TOP, BOTTOM,
                     at, BOTTOM + 20);
    pp_markup_text(out, "", figure->x.ticks[i].label.text, "</text>\n");
  }
  for (int i = 0; i < figure->y.tick_count; i++) {
    double at = pp_scale_pixel(&figure->y, figure->y.ticks[i].value);
    pp_buffer_printf(out, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>",
                     LEFT, at, RIGHT, LEFT - 9, at + 4);
    pp_markup_text(out, "", figure->y.ticks[i].label.text, "</text>\n");
  }
  pp_buffer_printf(out, "<text class=axis x=%d y=%d>", (LEFT + RIGHT) / 2, HEIGHT - 6);
  pp_markup_text(out, "", figure->chart->x.title, "</text>\n");
  pp_markup_text(out, "<text class=axis x=1 y=15 text-anchor=start>", figure->chart->y.title,
                 "</text>\n");
}

/* Series beyond the colours share the last, whose legend then says so. */
static int series_of(plot *figure, json_object *point) {
  pp_label name = read_label(point, figure->chart->series_key, figure->chart->series_format);
  for (int i = 0; i < figure->series_count; i++) {
    if (strcmp(figure->series[i].text, name.text) == 0)
      return i;
  }
  if (figure->series_count < COLOURS)
    figure->series[figure->series_count++] = name;
  else
    figure->series[COLOURS - 1] = pp_label_printf("others");
  return figure->series_count - 1;
}

static void draw_points(plot *figure, pp_buffer *out) {
  const pp_chart *chart = figure->chart;
  double last[COLOURS][2] = {{0}};
  for (size_t row = 0; row < figure->rows; row++) {
    double x;
    double y;
    json_object *point = json_object_array_get_idx(figure->list, row);
    if (!read_point(figure, point, &x, &y))
      continue;
    int series = series_of(figure, point);
    double across = pp_scale_pixel(&figure->x, x);
    double down = pp_scale_pixel(&figure->y, y);
    if (chart->joined && last[series][0] > 0)
      pp_buffer_printf(out, "<path class=s%d d='M%.1f %.1fL%.1f %.1f'/>", series, last[series][0],
                       last[series][1], across, down);
    last[series][0] = across;
    last[series][1] = down;
    pp_buffer_printf(out, "<circle class=s%d cx=%.1f cy=%.1f r=%g><title>", series, across, down,
                     chart->joined && chart->series_key ? 2.5 : 3.5);
    if (chart->name_key) {
      pp_markup_text(out, "", chart->name_title, "");
      pp_markup_text(out, " ", read_label(point, chart->name_key, NULL).text, "\n");
    }
    pp_markup_text(out, "", chart->x.title, ": ");
    pp_markup_text(out, "", chart->x.format(x).text, "\n");
    pp_markup_text(out, "", chart->y.title, ": ");
    pp_markup_text(out, "", chart->y.format(y).text, "</title></circle>\n");
  }
}

static pp_label spell(const pp_chart_axis *axis, double value) {
  return pp_label_printf("%s %s", axis->format(value).text, axis->suffix);
}

/* A ring round the first chosen point, and a square round the second. */
static void draw_choices(const plot *figure, pp_buffer *out, pp_buffer *legend) {
  const pp_chart *chart = figure->chart;
  for (int i = 0; i < CHOICES; i++) {
    double x;
    double y;
    if (!read_point(figure, figure->chosen[i], &x, &y))
      continue;
    double across = pp_scale_pixel(&figure->x, x);
    double down = pp_scale_pixel(&figure->y, y);
    if (i == 0)
      pp_buffer_printf(out, "<ellipse class=ring cx=%.1f cy=%.1f rx=7 ry=7 />", across, down);
    else
      pp_buffer_printf(out, "<path class=square d='M%.1f %.1fh14v14h-14z'/>", across - 7, down - 7);
    pp_markup(legend, i == 0 ? "<span><i class=ring></i>" : "<span><i class=square></i>");
    pp_markup_text(legend, "", chart->chosen[i].title, "");
    pp_label name = read_label(figure->chosen[i], chart->name_key, NULL);
    if (!chart->chosen[i].path && name.text[0])
      pp_markup_text(legend, " (", name.text, ")");
    pp_markup_text(legend, ": ", spell(&chart->y, y).text, "");
    pp_markup_text(legend, ", ", spell(&chart->x, x).text, "</span>");
  }
}

static void name_guide(pp_buffer *legend, const char *title, pp_label value) {
  pp_markup_text(legend, "<span><i class=guide></i>", title, ": ");
  pp_markup_text(legend, "", value.text, "</span>");
}

static void draw_guides(const plot *figure, pp_buffer *out, pp_buffer *legend) {
  const pp_chart *chart = figure->chart;
  const pp_scale *x = &figure->x;
  const pp_scale *y = &figure->y;
  if (chart->diagonal) {
    pp_buffer_printf(out, "<path class=guide d='M%d %dL%d %d'/>", LEFT, BOTTOM, RIGHT, TOP);
    pp_markup(legend, "<span><i class=guide></i>a perfect prediction</span>");
  }
  if (pp_scale_can_show(x, figure->at_x)) {
    pp_buffer_printf(out, "<path class=guide d='M%.1f %dV%d'/>", pp_scale_pixel(x, figure->at_x),
                     TOP, BOTTOM);
    name_guide(legend, chart->at_x.title, chart->x.format(figure->at_x));
  }
  if (pp_scale_can_show(y, figure->at_y)) {
    pp_buffer_printf(out, "<path class=guide d='M%d %.1fH%d'/>", LEFT,
                     pp_scale_pixel(y, figure->at_y), RIGHT);
    name_guide(legend, chart->at_y.title, chart->y.format(figure->at_y));
  }
  if (figure->peak > 0 && figure->bandwidth > 0) { /* Both axes are logarithmic. */
    double start = fmax(x->low, y->low / figure->bandwidth);
    pp_buffer_printf(out, "<path class=roof d='M%.1f %.1fL%.1f %.1fH%d'/>",
                     pp_scale_pixel(x, start), pp_scale_pixel(y, start * figure->bandwidth),
                     pp_scale_pixel(x, figure->peak / figure->bandwidth),
                     pp_scale_pixel(y, figure->peak), RIGHT);
    pp_buffer_printf(
        legend, "<span><i class=roof></i>a device's limits: %s/s, and %s from HBM</span>",
        pp_format_flops(figure->peak).text, pp_format_bandwidth(figure->bandwidth).text);
  }
}

static bool include_point(plot *figure, json_object *point) {
  double x;
  double y;
  if (!read_point(figure, point, &x, &y))
    return false;
  pp_scale_include(&figure->x, x);
  pp_scale_include(&figure->y, y);
  if (figure->chart->diagonal) {
    pp_scale_include(&figure->x, y);
    pp_scale_include(&figure->y, x);
  }
  return true;
}

/* Returns the count of points. */
static size_t fit_scales(plot *figure) {
  size_t points = 0;
  for (size_t row = 0; row < figure->rows; row++)
    points += include_point(figure, json_object_array_get_idx(figure->list, row));
  for (int i = 0; i < CHOICES; i++)
    include_point(figure, figure->chosen[i]);
  pp_scale_include(&figure->x, figure->at_x);
  pp_scale_include(&figure->y, figure->at_y);
  if (figure->peak > 0 && figure->bandwidth > 0) { /* Room for the ridge, and for both sides. */
    double ridge = figure->peak / figure->bandwidth;
    pp_scale_include(&figure->x, ridge / 2);
    pp_scale_include(&figure->x, ridge * 2);
    pp_scale_include(&figure->y, figure->peak / 2);
    pp_scale_include(&figure->y, figure->peak * 1.05);
  }
  return points;
}

static void draw(plot *figure, pp_buffer *out) {
  pp_buffer legend = {0};
  pp_buffer_printf(out, "<svg viewBox='0 0 %d %d' text-anchor=middle>\n", WIDTH, HEIGHT);
  draw_axes(figure, out);
  draw_points(figure, out);
  draw_choices(figure, out, &legend);
  draw_guides(figure, out, &legend);
  pp_markup(out, "</svg><p class=legend>");
  bool has_names = figure->series_count > 1 || figure->series[0].text[0];
  for (int i = 0; has_names && i < figure->series_count; i++)
    pp_markup_text(out, pp_label_printf("<span><i class=s%d></i>", i).text,
                   figure->series[i].text[0] ? figure->series[i].text : "others", "</span>");
  pp_buffer_printf(out, "</p><p class=legend>%s</p>", pp_buffer_text(&legend));
  out->failed |= legend.failed;
  pp_buffer_free(&legend);
}

void pp_render_chart(const pp_result *result, const pp_chart *chart, pp_buffer *out) {
  if ((chart->with && !find(result, chart->with)) || find(result, chart->without))
    return;
  json_object *list = find(result, chart->list);
  json_object *roof = find(result, chart->roof);
  size_t rows = pp_json_length(list);
  plot figure = {.result = result,
                 .chart = chart,
                 .list = list,
                 .rows = rows < MOST_POINTS ? rows : MOST_POINTS,
                 .x = {&chart->x, INFINITY, -INFINITY, .from_pixel = LEFT, .to_pixel = RIGHT},
                 .y = {&chart->y, INFINITY, -INFINITY, .from_pixel = BOTTOM, .to_pixel = TOP},
                 .at_x = number_at(result->values, chart->at_x.path),
                 .at_y = number_at(result->values, chart->at_y.path),
                 .peak = number_at(roof, "peak_flops_per_second"),
                 .bandwidth = number_at(roof, "hbm_bytes_per_second")};
  for (int i = 0; i < CHOICES; i++)
    figure.chosen[i] = find_chosen(&figure, &chart->chosen[i]);
  if (fit_scales(&figure) < (figure.peak > 0 ? 1U : 2U))
    return;
  pp_scale_choose_ticks(&figure.x);
  pp_scale_choose_ticks(&figure.y);
  pp_markup_text(out, "<figure class=chart><figcaption>", chart->title, "");
  if (figure.rows < rows)
    pp_buffer_printf(out, " (the first %d)", MOST_POINTS);
  pp_markup(out, "</figcaption>");
  draw(&figure, out);
  pp_markup(out, "</figure>\n");
}
