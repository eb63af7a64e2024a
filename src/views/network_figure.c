#include "views/network_figure.h"

#include "base/pool.h"
#include <math.h>

/* A frame takes a character a link, and a report stays under 2 MB. */
enum { MOST_CHARACTERS = 800000, MOST_FRAMES = 256, FULL_LOAD = 50 };

/* The characters are those of data/report/drawings.js. Loads are times, over the longest. */
static void spell_frame(const pp_network *network, const double *loads, char *text) {
  static const char levels[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxy";
  int count = pp_link_count(network);
  double longest = 0;
  for (int link = 0; loads && link < count; link++) {
    if (network->far_end[link] >= 0)
      longest = fmax(longest, loads[link] / network->speed[link]);
  }
  for (int link = 0; link < count; link++) {
    if (network->far_end[link] < 0)
      text[link] = network->dead[link / PP_PORTS]   ? '#'
                   : pp_link_is_dead(network, link) ? '!'
                                                    : '.';
    else if (!loads || loads[link] <= 0)
      text[link] = levels[0];
    else
      text[link] =
          levels[(int)fmax(1, round(FULL_LOAD * loads[link] / network->speed[link] / longest))];
  }
}

/* `loads` holds the frames one after another; the first is of everything. */
static void add_figure(pp_result *result, const char *caption, const pp_network *network,
                       const double *loads, int frames, double steps, pp_pool *pool) {
  if (network->wiring.boardfly) /* The figure is a grid. */
    return;
  size_t links = (size_t)pp_link_count(network);
  char *text = pp_pool_array(pool, links + 1, 1);
  json_object *drawing = text ? json_object_new_object() : NULL;
  pp_put_string(drawing, "kind", "network");
  pp_put_number(drawing, "steps", steps);
  json_object *shape = pp_put_list(drawing, "shape"), *list = pp_put_list(drawing, "frames");
  for (int axis = 0; axis < PP_MAX_AXES; axis++)
    pp_put_number(shape, NULL, network->wiring.shape.extents[axis]);
  for (int frame = 0; text && frame < frames; frame++) {
    spell_frame(network, loads ? loads + frame * links : NULL, text);
    pp_put_string(list, NULL, text);
  }
  pp_page_drawing(result, caption, drawing);
}

void pp_figure_network(pp_result *result, const char *caption, const pp_network *network,
                       const double *link_loads) {
  pp_pool pool = {0};
  add_figure(result, caption, network, link_loads, 1, 0, &pool);
  pp_pool_free(&pool);
}

/* By route, and then hop: the link that it takes. Indexed as the schedule's route_chips. */
static int *find_route_links(const pp_network *network, const pp_schedule *schedule,
                             pp_pool *pool) {
  int *links = pp_pool_array(pool, schedule->route_chip_count, sizeof *links);
  for (size_t i = 0; links && i < schedule->route_count; i++) {
    const pp_route *route = &schedule->routes[i];
    const int *chips = pp_route_chips(schedule, route);
    for (int hop = 0; hop < route->hops; hop++)
      links[route->start + hop] = pp_network_link(network, chips[hop], chips[hop + 1]);
  }
  return links;
}

void pp_figure_schedule(pp_result *result, const pp_network *network, const pp_schedule *schedule) {
  size_t links = (size_t)pp_link_count(network);
  long long steps = 1;
  for (size_t i = 0; i < schedule->transfer_count; i++)
    steps = schedule->transfers[i].step < steps ? steps : schedule->transfers[i].step + 1LL;
  int frames =
      (int)fmax(1, fmin(fmin((double)steps, MOST_FRAMES), MOST_CHARACTERS / (double)links - 1));
  pp_pool pool = {0};
  double *loads = pp_pool_array(&pool, (size_t)(frames + 1) * links, sizeof *loads);
  const int *route_links = find_route_links(network, schedule, &pool);
  result->out_of_memory |= pool.failed;
  if (!pool.failed) {
    for (size_t i = 0; i < schedule->transfer_count; i++) {
      const pp_transfer *transfer = &schedule->transfers[i];
      const pp_route *route = &schedule->routes[transfer->route];
      double *frame = loads + (size_t)(1 + (long long)transfer->step * frames / steps) * links;
      for (int hop = 0; hop < route->hops; hop++)
        frame[route_links[route->start + hop]] += transfer->count;
    }
    for (size_t i = links; i < (size_t)(frames + 1) * links; i++)
      loads[i % links] += loads[i];
    add_figure(result, "The schedule's link loads (computed)", network, loads,
               frames > 1 ? frames + 1 : 1, (double)steps, &pool);
  }
  pp_pool_free(&pool);
}
