/* A tree takes twice a torus's diameter, since every sum goes to the root and back. Here the values
 * are gathered on hubs, one factor after another; the hubs exchange their sums; and the total is
 * spread again. If every chip is a hub, that takes just the diameter, and with one hub it moves the
 * least data. The counts between are chosen for the size of the buffer.
 *
 * One such nesting loads few links heavily. So the buffer is shared among nestings that start on
 * different axes, and among copies of each that are moved round the rings. */
#include "network/hubs.h"

#include "network/hub_factors.h"
#include "network/lattice_hubs.h"
#include "network/simulate.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_NESTINGS = 1 << 15, MOST_MIXED = 3, MOST_WEIGHT = 60 };
#define WORTHWHILE_GAIN 1.002

typedef struct {
  const pp_hub_way *ways[PP_MOST_FACTORS]; /* In the order in which they gather. */
  int way_count, chain_hops;
  double loads[PP_MAX_AXES]; /* Buffers on a link of each axis, if its copies even that out. */
  int weight;                /* Its share of the buffer. */
} nesting;

typedef struct {
  nesting members[MOST_MIXED];
  int count, chain_hops;
  double even_seconds;
} mixture;

typedef struct {
  const pp_network *network;
  const pp_hub_goal *goal;
  pp_hub_way ways[PP_MOST_HUB_WAYS];
  int way_count;
  nesting *nestings;
  int nesting_count;
  int *codes, *path, *hop_routes;
  pp_position *positions; /* By code. */
  double *link_bytes;
} builder;

static void add_nesting(builder *self, nesting found) {
  const pp_wiring *wiring = &self->network->wiring;
  double holders = self->network->chip_count;
  for (int i = 0; i < found.way_count; i++) {
    const pp_hub_way *way = found.ways[i];
    const pp_hub_moves *phases = way->phases;
    holders /= way->place_count;
    for (int axis = 0; axis < PP_MAX_AXES; axis++)
      found.loads[axis] +=
          holders * (phases[PP_HUBS_GATHER].hops[axis] + phases[PP_HUBS_SPREAD].hops[axis]);
    holders *= way->hub_count;
    found.chain_hops += way->chain_hops;
  }
  for (int axis = 0; axis < PP_MAX_AXES; axis++) {
    for (int i = 0; i < found.way_count; i++)
      found.loads[axis] +=
          holders / found.ways[i]->hub_count * found.ways[i]->phases[PP_HUBS_EXCHANGE].hops[axis];
    int extent = wiring->shape.extents[axis];
    double links = 2.0 * self->network->chip_count / extent * (extent - !wiring->wraps[axis]);
    found.loads[axis] /= fmax(1, links);
  }
  if (self->nesting_count < MOST_NESTINGS)
    self->nestings[self->nesting_count++] = found;
}

/* Ways that gather nothing come last, since their order makes no difference. Nor does that of an
 * axis's two bits. */
static void list_nestings(builder *self, nesting begun, unsigned left) {
  const unsigned first_bits = 0x15;
  nesting whole = begun;
  unsigned open = left;
  for (const pp_hub_way *way = self->ways; way < self->ways + self->way_count; way++) {
    unsigned rest = left & ~way->factors;
    if (way->factors & ~left)
      continue;
    if (way->hub_count == way->place_count) {
      whole.ways[whole.way_count++] = way;
      open &= ~way->factors;
    } else if (!((rest & first_bits) << 1 & way->factors)) {
      nesting longer = begun;
      longer.ways[longer.way_count++] = way;
      list_nestings(self, longer, rest);
    }
  }
  if (open == 0)
    add_nesting(self, whole);
}

/* Smooth, so that of two that leave the busiest axis alike, the one that spares the others wins. */
static double busiest_axis(const double *loads, const double *more, int power_of_two) {
  double sum = 0;
  for (int axis = 0; axis < PP_MAX_AXES; axis++) {
    double term = loads[axis] + more[axis];
    for (int i = 0; i < power_of_two; i++)
      term *= term;
    sum += term;
  }
  return sum;
}

/* Deals out shares of the buffer one by one, each to the nesting that loads the links least, and
 * keeps as few as give the best balance. Returns the load. */
static double deal_weights(nesting *nestings, int count, int most_hops) {
  int picks[MOST_WEIGHT];
  int best_total = 0;
  double loads[PP_MAX_AXES] = {0};
  double best_load = INFINITY;
  for (int total = 1; total <= MOST_WEIGHT; total++) {
    double least = INFINITY;
    int pick = 0;
    for (int i = 0; i < count; i++) {
      double cost = busiest_axis(loads, nestings[i].loads, 3);
      if (nestings[i].chain_hops <= most_hops && cost < least) {
        least = cost;
        pick = i;
      }
    }
    picks[total - 1] = pick;
    double load = 0;
    for (int axis = 0; axis < PP_MAX_AXES; axis++) {
      loads[axis] += nestings[pick].loads[axis];
      load = fmax(load, loads[axis] / total);
    }
    if (load * WORTHWHILE_GAIN < best_load) {
      best_load = load;
      best_total = total;
    }
  }
  for (int i = 0; i < count; i++)
    nestings[i].weight = 0;
  for (int i = 0; i < best_total; i++)
    nestings[picks[i]].weight++;
  return best_load;
}

/* Three nestings are enough to balance three axes: for each, the one that carries most of it. */
static mixture mix(builder *self, int most_hops) {
  mixture mixed = {.chain_hops = most_hops};
  deal_weights(self->nestings, self->nesting_count, most_hops);
  for (int axis = 0; axis < MOST_MIXED; axis++) {
    nesting *most = self->nestings;
    for (nesting *each = most; each < self->nestings + self->nesting_count; each++)
      most = each->weight * (each->loads[axis] + 1e-9) > most->weight * (most->loads[axis] + 1e-9)
                 ? each
                 : most;
    if (most->weight > 0)
      mixed.members[mixed.count++] = *most;
    most->weight = 0;
  }
  mixed.even_seconds = pp_hub_seconds(
      self->network, self->goal, deal_weights(mixed.members, mixed.count, most_hops), most_hops);
  return mixed;
}

static int route_between(builder *self, pp_schedule *schedule, pp_position from, pp_position to) {
  const pp_network *network = self->network;
  int count = 0;
  int link = 0;
  self->path[0] = pp_wiring_chip(&network->wiring, from);
  for (int axis = 0; axis < PP_MAX_AXES; axis++) {
    if (from.along[axis] == to.along[axis])
      continue;
    int hops = pp_hub_hops(&network->wiring, axis, from.along[axis], to.along[axis]);
    for (int left = abs(hops); left > 0; left--) {
      link = self->path[count] * PP_PORTS + pp_port(axis, hops < 0);
      self->path[++count] = network->far_end[link];
    }
  }
  if (count > 1)
    return pp_schedule_route(schedule, self->path, count);
  if (self->hop_routes[link] == 0)
    self->hop_routes[link] = 1 + pp_schedule_route(schedule, self->path, 1);
  return self->hop_routes[link] - 1;
}

/* One copy of a nesting, as it is written into a schedule. */
typedef struct {
  const nesting *nested;
  pp_position shift;
  int first_part, step;
  const int *holders[PP_MOST_FACTORS]; /* Each factor's places that hold a sum now. */
  int holder_counts[PP_MOST_FACTORS];
} copy;

static pp_position shifted(const builder *self, const copy *each, int code) {
  const int *extents = self->network->wiring.shape.extents;
  pp_position position = self->positions[code];
  for (int axis = 0; axis < PP_MAX_AXES; axis++) {
    position.along[axis] += each->shift.along[axis];
    position.along[axis] -= position.along[axis] >= extents[axis] ? extents[axis] : 0;
  }
  return position;
}

/* Runs one factor's phase at every holder of the other factors. */
static void send_phase(builder *self, copy *each, int factor, pp_hub_phase phase,
                       pp_schedule *schedule) {
  int *codes = self->codes;
  int count = 1;
  codes[0] = 0;
  for (int other = 0; other < each->nested->way_count; other++) {
    if (other == factor)
      continue;
    for (int i = count * each->holder_counts[other] - 1; i >= 0; i--)
      codes[i] = codes[i % count] + each->holders[other][i / count];
    count *= each->holder_counts[other];
  }
  const pp_hub_way *way = each->nested->ways[factor];
  const pp_hub_moves *list = &way->phases[phase];
  for (const pp_hub_move *move = list->moves; move < list->moves + list->move_count; move++) {
    for (int i = 0; i < count; i++) {
      int route = route_between(self, schedule, shifted(self, each, codes[i] + move->from),
                                shifted(self, each, codes[i] + move->to));
      pp_schedule_send(schedule, each->step + move->step, route, each->first_part,
                       each->nested->weight, move->adds);
    }
  }
  each->step += list->step_count;
  const int *holders[PP_HUB_PHASES] = {way->first_hubs, way->last_hubs, way->places};
  each->holders[factor] = holders[phase];
  each->holder_counts[factor] = phase == PP_HUBS_SPREAD ? way->place_count : way->hub_count;
}

static void send_copy(builder *self, const nesting *nested, pp_position shift,
                      pp_schedule *schedule) {
  copy each = {.nested = nested, .shift = shift, .first_part = schedule->parts};
  int count = nested->way_count;
  for (int i = 0; i < count; i++) {
    each.holders[i] = nested->ways[i]->places;
    each.holder_counts[i] = nested->ways[i]->place_count;
  }
  for (int phase = 0; phase < PP_HUB_PHASES; phase++) {
    for (int i = 0; i < count; i++)
      send_phase(self, &each, phase == PP_HUBS_SPREAD ? count - 1 - i : i, phase, schedule);
  }
  schedule->parts += nested->weight;
}

/* The axes of a nesting in the order in which it gathers, and how far it is moved along each. */
typedef struct {
  int axes[PP_MAX_AXES], periods[PP_MAX_AXES];
  int copies;
} orbit;

/* Most data moves in the first axis to gather, and least in the last. So the first `free_axes` take
 * all their shifts together, and the others follow from those. */
static orbit orbit_of(const pp_wiring *wiring, const nesting *nested, int free_axes) {
  orbit found = {.periods = {1, 1, 1}, .copies = 1};
  unsigned seen = 0;
  for (int i = 0, count = 0; i < nested->way_count; i++) {
    for (int axis = 0; axis < PP_MAX_AXES; axis++) {
      if (!(nested->ways[i]->factors >> 2 * axis & 3) || seen >> axis & 1 || !wiring->wraps[axis])
        continue;
      seen |= 1U << axis;
      found.axes[count] = axis;
      found.periods[count] = nested->ways[i]->period;
      found.copies *= count < free_axes ? found.periods[count] : 1;
      count++;
    }
  }
  return found;
}

static pp_position shift_of(const orbit *around, int free_axes, int index) {
  pp_position shift = {{0}};
  int sum = 0;
  for (int i = 0; i < PP_MAX_AXES; i++) {
    int digit = (i < free_axes ? index : sum) % around->periods[i];
    index /= around->periods[i];
    sum += i < free_axes ? digit : 0;
    shift.along[around->axes[i]] += digit;
  }
  return shift;
}

static double count_transfers(const builder *self, const nesting *nested) {
  double hubs = 1;
  double moves_a_hub = 0;
  for (int i = 0; i < nested->way_count; i++) {
    const pp_hub_way *way = nested->ways[i];
    hubs *= way->hub_count;
    moves_a_hub += (double)way->phases[PP_HUBS_EXCHANGE].move_count / way->hub_count;
  }
  return 2 * (self->network->chip_count - hubs) + hubs * moves_a_hub;
}

/* Leaves the schedule without parts if it would be too large. */
static pp_status send_mixture(builder *self, const mixture *mixed, int free_axes,
                              pp_schedule *schedule, pp_error *err) {
  orbit orbits[MOST_MIXED];
  int common = 1;
  double transfers = 0;
  for (int i = 0; i < mixed->count; i++) {
    orbits[i] = orbit_of(&self->network->wiring, &mixed->members[i], free_axes);
    transfers += (mixed->members[i].weight > 0) * orbits[i].copies *
                 count_transfers(self, &mixed->members[i]);
    if (free_axes > 0 &&
        (transfers > self->goal->most_transfers ||
         (double)common * orbits[i].copies * MOST_WEIGHT / pp_gcd(common, orbits[i].copies) >
             PP_MAX_PARTS))
      return PP_OK;
    common = common / pp_gcd(common, orbits[i].copies) * orbits[i].copies;
  }
  PP_TRY(pp_schedule_reserve(schedule, transfers, err));
  for (int link = 0; link < pp_link_count(self->network); link++)
    self->hop_routes[link] = 0;
  for (int i = 0; i < mixed->count; i++) {
    nesting nested = mixed->members[i];
    nested.weight *= common / orbits[i].copies;
    for (int index = 0; index < orbits[i].copies && nested.weight > 0; index++)
      send_copy(self, &nested, shift_of(&orbits[i], free_axes, index), schedule);
  }
  return pp_schedule_status(schedule, err);
}

/* Takes more copies for as long as they may help, and keeps the schedule if it is the quickest. */
static pp_status try_mixture(builder *self, const mixture *mixed, pp_schedule *best,
                             double *best_seconds, pp_error *err) {
  const pp_network *network = self->network;
  for (int free_axes = 0; free_axes <= network->wiring.shape.axis_count &&
                          mixed->even_seconds * WORTHWHILE_GAIN < *best_seconds;
       free_axes++) {
    pp_schedule trial = {.collective = PP_COLLECTIVE_ALLREDUCE};
    pp_status status = send_mixture(self, mixed, free_axes, &trial, err);
    double load = trial.parts > 0 ? 0 : INFINITY;
    if (status == PP_OK && trial.parts > 0)
      status = pp_schedule_link_bytes(&trial, network, 1, self->link_bytes, err);
    for (int link = 0; link < pp_link_count(network); link++)
      load = fmax(load, self->link_bytes[link]);
    double seconds = pp_hub_seconds(self->network, self->goal, load, mixed->chain_hops);
    if (status == PP_OK && seconds * WORTHWHILE_GAIN < *best_seconds) {
      pp_schedule slower = *best;
      *best = trial;
      trial = slower;
      *best_seconds = seconds;
    }
    pp_schedule_free(&trial);
    PP_TRY(status);
  }
  return PP_OK;
}

static int fewer_hops_first(const void *left, const void *right) {
  const nesting *a = left, *b = right;
  if (a->chain_hops != b->chain_hops)
    return a->chain_hops - b->chain_hops;
  for (int i = 0; i < PP_MOST_FACTORS; i++) { /* A total order, so that every qsort agrees. */
    if (a->ways[i] != b->ways[i])
      return a->ways[i] < b->ways[i] ? -1 : 1;
  }
  return 0;
}

/* Drops those that move much more data than one with no more hops. */
static void drop_wasteful(builder *self) {
  const double most_excess = 1.25;
  qsort(self->nestings, self->nesting_count, sizeof(nesting), fewer_hops_first);
  int kept = 0;
  double least = INFINITY;
  const double none[PP_MAX_AXES] = {0};
  for (int begin = 0, end = 0; begin < self->nesting_count; begin = end) {
    int hops = self->nestings[begin].chain_hops;
    for (; end < self->nesting_count && self->nestings[end].chain_hops == hops; end++)
      least = fmin(least, busiest_axis(self->nestings[end].loads, none, 0));
    for (int i = begin; i < end; i++) {
      if (busiest_axis(self->nestings[i].loads, none, 0) <= most_excess * least)
        self->nestings[kept++] = self->nestings[i];
    }
  }
  self->nesting_count = kept;
}

static pp_status build(builder *self, pp_pool *pool, pp_schedule *schedule, pp_error *err) {
  enum { MOST_TRIED = 3 };
  const pp_network *network = self->network;
  self->way_count = pp_list_hub_ways(&network->wiring, pool, self->ways);
  self->nestings = pp_pool_array(pool, MOST_NESTINGS, sizeof(nesting));
  self->codes = pp_pool_array(pool, network->chip_count, sizeof(int));
  self->path = pp_pool_array(pool, network->chip_count, sizeof(int));
  self->positions = pp_pool_array(pool, network->chip_count, sizeof(pp_position));
  self->hop_routes = pp_pool_array(pool, pp_link_count(network), sizeof(int));
  self->link_bytes = pp_pool_array(pool, pp_link_count(network), sizeof(double));
  if (pool->failed)
    return pp_out_of_memory(err);
  for (int code = 0; code < network->chip_count; code++)
    self->positions[code] = pp_hub_position(&network->wiring, code);
  unsigned factors = 0;
  for (int i = 0; i < self->way_count; i++)
    factors |= self->ways[i].factors;
  list_nestings(self, (nesting){0}, factors);
  drop_wasteful(self);

  mixture quickest[MOST_TRIED + 1];
  int count = 0;
  for (int i = 0; i < self->nesting_count; i++) {
    int hops = self->nestings[i].chain_hops;
    if (i > 0 && hops == self->nestings[i - 1].chain_hops)
      continue;
    mixture mixed = mix(self, hops);
    int slot = count;
    for (; slot > 0 && mixed.even_seconds < quickest[slot - 1].even_seconds; slot--)
      quickest[slot] = quickest[slot - 1];
    quickest[slot] = mixed;
    count += count < MOST_TRIED;
  }
  double seconds = self->goal->seconds_to_beat;
  PP_TRY(pp_try_lattice_hubs(network, self->goal, schedule, &seconds, err));
  for (int i = 0; i < count; i++)
    PP_TRY(try_mixture(self, &quickest[i], schedule, &seconds, err));
  return schedule->parts > 0 ? PP_OK : pp_fail(err, PP_ERR_NO_ANSWER, "no hubs are quicker");
}

pp_status pp_build_hubs(const pp_network *network, const pp_hub_goal *goal, pp_schedule *schedule,
                        pp_error *err) {
  pp_census census = pp_network_census(network);
  if (census.dead_chips + census.dead_cables > 0)
    return pp_fail(err, PP_ERR_NO_ANSWER, "it needs every chip and link; trees go round faults");
  pp_pool pool = {0};
  builder *self = pp_pool_array(&pool, 1, sizeof *self);
  if (self)
    *self = (builder){.network = network, .goal = goal};
  pp_status status = self ? build(self, &pool, schedule, err) : pp_out_of_memory(err);
  pp_pool_free(&pool);
  return status;
}
