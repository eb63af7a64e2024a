/* An allreduce for buffers that latency matters to, on a mesh or torus without dead chips or links.
 */
#ifndef PP_NETWORK_HUBS_H
#define PP_NETWORK_HUBS_H

#include "network/hub_goal.h"

/* As the builders of builders.h. Chips may add in different orders, so their sums of floating-point
 * numbers may differ in the last bits. */
pp_status pp_build_hubs(const pp_network *network, const pp_hub_goal *goal, pp_schedule *schedule,
                        pp_error *err);

#endif
