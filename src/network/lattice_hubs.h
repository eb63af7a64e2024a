/* Hubs on any lattice of a torus. Those of hubs.c stand in rows along the axes, but a staggered
 * lattice leaves every chip as near to a hub with fewer of them. */
#ifndef PP_NETWORK_LATTICE_HUBS_H
#define PP_NETWORK_LATTICE_HUBS_H

#include "network/hub_goal.h"

/* Fills the empty schedule and lowers `*seconds` to its time, if some lattice is quicker. It covers
 * whole tori of up to 1,024 chips. */
pp_status pp_try_lattice_hubs(const pp_network *network, const pp_hub_goal *goal,
                              pp_schedule *schedule, double *seconds, pp_error *err);

#endif
