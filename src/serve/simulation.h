/* A whole deployment under a load: its replicas take the requests in turn. */
#ifndef PP_SERVE_SIMULATION_H
#define PP_SERVE_SIMULATION_H

#include "serve/load.h"
#include <math.h>

typedef struct {
  double mean, median, p99;
} pp_latencies;

typedef struct {
  size_t requests; /* That were simulated. */
  double requests_per_second, output_tokens_per_second;
  pp_latencies first_token; /* From a request's arrival. */
  pp_latencies per_token;   /* Each request's mean after its first; 0 if none has a second. */
  pp_latencies whole;
  double queue_seconds;         /* The mean wait until a request is first scheduled. */
  double median_gap_seconds;    /* Between two tokens. */
  double running_requests;      /* The mean over time, in all replicas. */
  double preemptions;           /* For each request. */
  double peak_cache_bytes;      /* On a device. */
  double shares[PP_STEP_PARTS]; /* Of the time in which a replica is busy. */
  double prefill_share;         /* The same for the steps that hold some of a prompt. */
  double busy_share;            /* Of all the time. */
} pp_service;

/* Fails with PP_ERR_NO_ANSWER unless the weights fit, and the cache has room for the longest
 * request. What follows may be called only once it has passed. */
pp_status pp_check_room(const pp_step_prices *prices, const pp_load *load, pp_error *err);

pp_status pp_simulate_load(pp_step_prices *prices, const pp_load *load, pp_service *out_service,
                           pp_error *err);

/* How many of the load's mean requests a replica runs at once, at most. */
double pp_replica_slots(const pp_step_prices *prices, const pp_load *load);

/* The time for one replica to work off `count` of the load's requests that are all waiting. */
pp_status pp_drain_seconds(pp_step_prices *prices, const pp_load *load, size_t count,
                           double *out_seconds, pp_error *err);

/* The requests a second that one replica completes when it never lacks work. */
pp_status pp_replica_capacity(pp_step_prices *prices, const pp_load *load, pp_engine_role role,
                              double *out_requests_per_second, pp_error *err);

/* The same for the whole deployment. */
pp_status pp_deployment_capacity(pp_step_prices *prices, const pp_load *load,
                                 double *out_requests_per_second, pp_error *err);

/* At the 99th percentile; infinite for none. */
typedef struct {
  double first_token_seconds, per_token_seconds;
} pp_targets;

static inline bool pp_has_targets(pp_targets targets) {
  return isfinite(targets.first_token_seconds) || isfinite(targets.per_token_seconds);
}

/* The worse of the two latencies, over its target. */
double pp_target_ratio(const pp_service *service, pp_targets targets);

/* Whether that is at most 1. A run that fails is stopped as soon as that is certain. */
pp_status pp_load_meets_targets(pp_step_prices *prices, const pp_load *load, pp_targets targets,
                                bool *out_meets, pp_error *err);

/* The value below which `share` of the values lie, interpolated, in linear time. Reorders them. */
double pp_select_quantile(double *values, size_t count, double share);

#endif
