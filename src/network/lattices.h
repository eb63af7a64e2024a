/* The lattices of a whole torus: sets of chips that look the same from each of their members.
 *
 * A torus is a group, whose sum moves one chip by another's offset from chip 0, and a lattice is a
 * subgroup. Each grows from {0} by steps that double or triple it, and the same steps sum a value
 * over its members. */
#ifndef PP_NETWORK_LATTICES_H
#define PP_NETWORK_LATTICES_H

#include "base/pool.h"
#include "network/network.h"
#include <stdint.h>

enum { PP_MOST_GROUP_CHIPS = 1024, PP_MOST_LATTICE_STEPS = 10, PP_MOST_LATTICES = 4096 };

typedef struct {
  const pp_network *network;
  int16_t *sums; /* Of each two chips. */
  int *negatives;
  int *hops, *nearest_first; /* From chip 0. */
} pp_torus_group;

/* Every axis must wrap, and the chips be at most PP_MOST_GROUP_CHIPS. Check the pool. */
pp_torus_group pp_torus_group_of(const pp_network *network, pp_pool *pool);

static inline int pp_group_sum(const pp_torus_group *group, int a, int b) {
  return group->sums[a * group->network->chip_count + b];
}

typedef struct {
  int offset;   /* Adds the lattice so far, moved by this. */
  bool triples; /* And moved by its negative. */
} pp_lattice_step;

typedef struct {
  pp_lattice_step steps[PP_MOST_LATTICE_STEPS];
  int step_count, size;
  int chain_hops, sent_hops; /* To sum over the members: in all, and for each member. */
  uint64_t key;              /* Equal for equal sets. */
} pp_lattice;

/* Fills `members`, 0 first. */
void pp_lattice_members(const pp_torus_group *group, const pp_lattice *lattice, int *members);

/* Lists each lattice once, with its quickest steps, and returns their count. */
int pp_list_lattices(const pp_torus_group *group, pp_lattice lattices[PP_MOST_LATTICES]);

#endif
