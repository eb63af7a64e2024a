/* What the builders of hubs aim at. */
#ifndef PP_NETWORK_HUB_GOAL_H
#define PP_NETWORK_HUB_GOAL_H

#include "network/schedule.h"

typedef struct {
  double bytes;
  double seconds_to_beat; /* PP_ERR_NO_ANSWER if streaming through hubs would take longer. */
  double most_transfers;  /* More of them spread the load more evenly. */
} pp_hub_goal;

/* With `load` buffers on the busiest link. */
static inline double pp_hub_seconds(const pp_network *network, const pp_hub_goal *goal, double load,
                                    int chain_hops) {
  return load * goal->bytes / network->link_bytes_per_second + chain_hops * network->hop_seconds;
}

#endif
