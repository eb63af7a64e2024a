#include "network/lattices.h"

#include "base/random.h"

pp_torus_group pp_torus_group_of(const pp_network *network, pp_pool *pool) {
  int count = network->chip_count;
  pp_torus_group group = {.network = network,
                          .sums = pp_pool_array(pool, (size_t)count * count, sizeof(int16_t)),
                          .negatives = pp_pool_array(pool, count, sizeof(int)),
                          .hops = pp_pool_array(pool, count, sizeof(int)),
                          .nearest_first = pp_pool_array(pool, count, sizeof(int))};
  if (pool->failed)
    return group;
  pp_network_search(network, 0, group.hops, group.nearest_first);
  for (int chip = 0; chip < count; chip++)
    group.sums[chip] = (int16_t)chip;
  /* Each row is a nearer chip's, moved by one hop. Following the links takes any twist along. */
  for (int i = 1; i < count; i++) {
    int offset = group.nearest_first[i];
    const int *neighbours = network->far_end + (size_t)offset * PP_PORTS;
    int back = 0;
    while (neighbours[back] < 0 || group.hops[neighbours[back]] >= group.hops[offset])
      back++;
    for (int chip = 0; chip < count; chip++) {
      int sum =
          network->far_end[pp_group_sum(&group, neighbours[back], chip) * PP_PORTS + (back ^ 1)];
      group.sums[offset * count + chip] = (int16_t)sum;
      if (sum == 0)
        group.negatives[offset] = chip;
    }
  }
  return group;
}

void pp_lattice_members(const pp_torus_group *group, const pp_lattice *lattice, int *members) {
  int count = 1;
  members[0] = 0;
  for (const pp_lattice_step *step = lattice->steps; step < lattice->steps + lattice->step_count;
       step++) {
    int added = step->triples ? 2 * count : count;
    for (int i = 0; i < added; i++)
      members[count + i] = pp_group_sum(group, step->offset, members[i]);
    count += added;
  }
}

/* Two sums meet half-way, and three at the middle one. */
static pp_lattice grown_by(const pp_torus_group *group, pp_lattice lattice, pp_lattice_step step) {
  int hops = group->hops[step.offset];
  lattice.steps[lattice.step_count++] = step;
  lattice.size *= step.triples ? 3 : 2;
  lattice.chain_hops += step.triples ? hops : (hops + 1) / 2;
  lattice.sent_hops += step.triples ? 2 * hops : hops;
  int members[PP_MOST_GROUP_CHIPS] = {0};
  pp_lattice_members(group, &lattice, members);
  lattice.key = 0;
  for (int i = 0; i < lattice.size; i++)
    lattice.key += pp_random_bits(&(pp_random){(uint64_t)members[i]});
  return lattice;
}

static void keep_quickest(const pp_lattice *found, pp_lattice *lattices, int *count) {
  pp_lattice *same = lattices;
  while (same < lattices + *count && same->key != found->key)
    same++;
  if (same == lattices + PP_MOST_LATTICES)
    return;
  if (same == lattices + *count)
    lattices[(*count)++] = *found;
  else if (found->chain_hops < same->chain_hops ||
           (found->chain_hops == same->chain_hops && found->sent_hops < same->sent_hops))
    *same = *found;
}

static void list_larger(const pp_torus_group *group, pp_lattice lattice, pp_lattice *lattices,
                        int *count) {
  int members[PP_MOST_GROUP_CHIPS] = {0};
  int nearest_alike[PP_MOST_GROUP_CHIPS] = {
      0}; /* One more than the shortest offset of its coset. */
  pp_lattice_members(group, &lattice, members);
  for (int i = 0; i < group->network->chip_count; i++) {
    int offset = group->nearest_first[i];
    if (nearest_alike[offset])
      continue;
    for (int member = 0; member < lattice.size; member++)
      nearest_alike[pp_group_sum(group, offset, members[member])] = 1 + offset;
    int twice = pp_group_sum(group, offset, offset);
    bool triples = nearest_alike[pp_group_sum(group, offset, twice)] == 1;
    if (offset != 0 && (triples || nearest_alike[twice] == 1)) {
      pp_lattice larger = grown_by(group, lattice, (pp_lattice_step){offset, triples});
      keep_quickest(&larger, lattices, count);
    }
  }
}

int pp_list_lattices(const pp_torus_group *group, pp_lattice lattices[PP_MOST_LATTICES]) {
  int count = 1;
  lattices[0] = (pp_lattice){.size = 1};
  /* By size, so that each has its quickest steps before it grows. */
  for (int size = 1; size < group->network->chip_count; size++) {
    for (int i = 0; i < count && group->network->chip_count % size == 0; i++) {
      if (lattices[i].size == size)
        list_larger(group, lattices[i], lattices, &count);
    }
  }
  return count;
}
