/* Every chip's value goes to its nearest hub, the hubs sum along their lattice's steps, and the
 * total comes back the same way. The buffer is shared among all moved and mirrored copies of that,
 * so all links of an axis carry the same. */
#include "network/lattice_hubs.h"

#include "network/lattices.h"
#include <math.h>

/* Trees have far smaller schedules, and give every chip the same sum, so they keep a near tie. */
static const double least_gain = 1.02;

typedef struct {
  pp_lattice lattice;
  int hubs[PP_MOST_GROUP_CHIPS];
  int depths[PP_MOST_GROUP_CHIPS], order[PP_MOST_GROUP_CHIPS]; /* From the nearest hub. */
  int ports[PP_MOST_GROUP_CHIPS];                              /* Toward it; -1 while open. */
  int radius;
  int paths[PP_MOST_LATTICE_STEPS][PP_MOST_GROUP_CHIPS / 2 + 1]; /* From each offset to chip 0. */
  int axis_hops[PP_MAX_AXES];                                    /* Sent, for each hub. */
} pattern;

/* Of the ports that lead nearer, that of the axis which has carried least. */
static int pick_port(const pp_network *network, const int *depths, int chip, const int *axis_hops,
                     int *out_axis_count) {
  int best = -1;
  unsigned axes = 0;
  for (int port = 0; port < PP_PORTS; port++) {
    int next = network->far_end[chip * PP_PORTS + port];
    if (next < 0 || depths[next] >= depths[chip])
      continue;
    axes |= 1U << port / 2;
    if (best < 0 || axis_hops[port / 2] < axis_hops[best / 2])
      best = port;
  }
  *out_axis_count = __builtin_popcount(axes);
  return best;
}

static void find_paths(const pp_torus_group *group, pattern *self) {
  for (int i = 0; i < self->lattice.step_count; i++) {
    int *path = self->paths[i];
    for (path[0] = self->lattice.steps[i].offset; *path != 0; path++) {
      int choices;
      int port = pick_port(group->network, group->hops, *path, self->axis_hops, &choices);
      self->axis_hops[port / 2] += self->lattice.steps[i].triples ? 2 : 1;
      path[1] = group->network->far_end[*path * PP_PORTS + port];
    }
  }
}

static void find_depths(const pp_network *network, pattern *self) {
  int count = self->lattice.size;
  for (int chip = 0; chip < network->chip_count; chip++)
    self->depths[chip] = self->ports[chip] = -1;
  for (int i = 0; i < count; i++) {
    self->order[i] = self->hubs[i];
    self->depths[self->hubs[i]] = 0;
  }
  for (int i = 0; i < count; i++) {
    self->radius = self->depths[self->order[i]];
    for (int port = 0; port < PP_PORTS; port++) {
      int next = network->far_end[self->order[i] * PP_PORTS + port];
      if (next >= 0 && self->depths[next] < 0) {
        self->depths[next] = self->radius + 1;
        self->order[count++] = next;
      }
    }
  }
}

/* Chips that lie alike to their hubs take the same port. Those with the least choice go first. */
static void link_to_hubs(const pp_torus_group *group, pattern *self) {
  for (int most_choices = 1; most_choices <= PP_MAX_AXES; most_choices++) {
    for (int i = self->lattice.size; i < group->network->chip_count; i++) {
      int chip = self->order[i];
      if (self->ports[chip] >= 0)
        continue;
      int choices;
      int port = pick_port(group->network, self->depths, chip, self->axis_hops, &choices);
      if (choices > most_choices)
        continue;
      self->axis_hops[port / 2] += 2;
      for (int hub = 0; hub < self->lattice.size; hub++)
        self->ports[pp_group_sum(group, chip, self->hubs[hub])] = port;
    }
  }
}

static double draft(const pp_torus_group *group, const pp_hub_goal *goal, const pp_lattice *lattice,
                    pattern *self) {
  const pp_network *network = group->network;
  self->lattice = *lattice;
  for (int axis = 0; axis < PP_MAX_AXES; axis++)
    self->axis_hops[axis] = 0;
  pp_lattice_members(group, lattice, self->hubs);
  find_paths(group, self);
  find_depths(network, self);
  link_to_hubs(group, self);
  double load = 0;
  for (int axis = 0; axis < PP_MAX_AXES; axis++)
    load = fmax(load, (double)self->axis_hops[axis] * lattice->size / (2 * network->chip_count));
  return pp_hub_seconds(network, goal, load, lattice->chain_hops + 2 * self->radius);
}

/* One copy of the pattern, as it is written into a schedule. */
typedef struct {
  const pp_torus_group *group;
  pp_schedule *schedule;
  int origin; /* Where the pattern's chip 0 now lies. */
  bool is_mirrored;
  int step;
} copy;

static int placed(const copy *each, int origin, int offset) {
  return pp_group_sum(each->group, origin,
                      each->is_mirrored ? each->group->negatives[offset] : offset);
}

/* Along path[from] to path[to], as seen from `origin`. */
static void send(const copy *each, int origin, const int *path, int from, int to, int step,
                 bool adds) {
  int chips[PP_MOST_GROUP_CHIPS / 2 + 1];
  int hops = from < to ? to - from : from - to;
  for (int i = 0; i <= hops; i++)
    chips[i] = placed(each, origin, path[from < to ? from + i : from - i]);
  if (hops > 0)
    pp_schedule_send(each->schedule, each->step + step,
                     pp_schedule_route(each->schedule, chips, hops), each->schedule->parts, 1,
                     adds);
}

static void send_over_forest(copy *each, const pattern *self, bool gathers) {
  const pp_network *network = each->group->network;
  for (int i = self->lattice.size; i < network->chip_count; i++) {
    int chip = self->order[i], depth = self->depths[chip];
    int link[2] = {chip, network->far_end[chip * PP_PORTS + self->ports[chip]]};
    send(each, each->origin, link, !gathers, gathers, gathers ? self->radius - depth : depth - 1,
         gathers);
  }
  each->step += self->radius;
}

static void send_step(copy *each, const pattern *self, int index) {
  pp_lattice_step step = self->lattice.steps[index];
  const int *path = self->paths[index];
  int hops = each->group->hops[step.offset];
  int meeting = step.triples ? hops : (hops + 1) / 2;
  for (int i = 0; i < self->lattice.size; i++) {
    int hub = placed(each, each->origin, self->hubs[i]);
    send(each, hub, path, hops, meeting, 0, false);
    send(each, hub, path, 0, meeting, 0, true);
    if (step.triples)
      send(each, placed(each, hub, each->group->negatives[step.offset]), path, hops, 0, 0, true);
  }
  each->origin = placed(each, each->origin, path[meeting]);
  each->step++;
}

static void send_copies(const pp_torus_group *group, const pattern *self, pp_schedule *schedule) {
  bool is_covered[PP_MOST_GROUP_CHIPS] = {0};
  for (int origin = 0; origin < group->network->chip_count; origin++) {
    if (is_covered[origin])
      continue;
    for (int hub = 0; hub < self->lattice.size; hub++)
      is_covered[pp_group_sum(group, origin, self->hubs[hub])] = true;
    for (int is_mirrored = 0; is_mirrored < 2; is_mirrored++) {
      copy each = {group, schedule, origin, is_mirrored, 0};
      send_over_forest(&each, self, true);
      for (int i = 0; i < self->lattice.step_count; i++)
        send_step(&each, self, i);
      send_over_forest(&each, self, false);
      schedule->parts++;
    }
  }
}

static double most_transfers_of(const pp_lattice *lattice, int chips) {
  return 4.0 * chips / lattice->size * (chips + lattice->size * (lattice->step_count - 1));
}

static pp_status try_lattices(const pp_network *network, const pp_hub_goal *goal, pp_pool *pool,
                              pp_schedule *schedule, double *seconds, pp_error *err) {
  pp_torus_group group = pp_torus_group_of(network, pool);
  pp_lattice *lattices = pp_pool_array(pool, PP_MOST_LATTICES, sizeof *lattices);
  pattern *drafted = pp_pool_array(pool, 1, sizeof *drafted);
  if (pool->failed)
    return pp_out_of_memory(err);
  const pp_lattice *best = NULL, *end = lattices + pp_list_lattices(&group, lattices);
  for (const pp_lattice *each = lattices; each < end; each++) {
    if (most_transfers_of(each, network->chip_count) > goal->most_transfers)
      continue;
    double own_seconds = draft(&group, goal, each, drafted);
    if (own_seconds < *seconds && own_seconds * least_gain < goal->seconds_to_beat) {
      *seconds = own_seconds;
      best = each;
    }
  }
  if (!best)
    return PP_OK;
  draft(&group, goal, best, drafted);
  PP_TRY(pp_schedule_reserve(schedule, most_transfers_of(best, network->chip_count), err));
  send_copies(&group, drafted, schedule);
  return pp_schedule_status(schedule, err);
}

pp_status pp_try_lattice_hubs(const pp_network *network, const pp_hub_goal *goal,
                              pp_schedule *schedule, double *seconds, pp_error *err) {
  bool is_covered = network->chip_count <= PP_MOST_GROUP_CHIPS && pp_network_is_healthy(network);
  for (int axis = 0; axis < PP_MAX_AXES; axis++) {
    int extent = network->wiring.shape.extents[axis];
    is_covered &= extent == 1 || (extent > 2 && network->wiring.wraps[axis]);
  }
  pp_pool pool = {0};
  pp_status status =
      is_covered ? try_lattices(network, goal, &pool, schedule, seconds, err) : PP_OK;
  pp_pool_free(&pool);
  return status;
}
