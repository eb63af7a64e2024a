/* A pod and a long run on it, as a user states them. */
#ifndef PP_RELIABILITY_LONG_RUN_SPEC_H
#define PP_RELIABILITY_LONG_RUN_SPEC_H

#include "base/result.h"
#include "reliability/policy.h"

/* Zeroed, everything is unset. */
typedef struct {
  pp_reliability_spec reliability;
  pp_optional_number host_availability, repair_seconds;
  pp_optional_number checkpoint_interval_seconds, allreduce_share;
  pp_optional_int spare_units, seed;
  bool is_static; /* The pod has no optical switches, whatever its chip. */
} pp_long_run_spec;

/* Its own members; those of `reliability` are pp_reliability_fields. */
extern const pp_field pp_long_run_fields[];

pp_status pp_long_run_resolve(const pp_long_run_spec *spec, const pp_slice *slice,
                              pp_result *warnings, pp_long_run *out_run, pp_error *err);

#endif
