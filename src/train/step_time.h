/* The time of a training step, from its passes through each region on a timeline. */
#ifndef PP_TRAIN_STEP_TIME_H
#define PP_TRAIN_STEP_TIME_H

#include "train/kept.h"

/* The layers' two passes, for one micro-batch. */
typedef struct {
  double parts[PP_TIME_PARTS];
  double forward_seconds, backward_seconds;
  double pipeline_seconds; /* Bubbles and hand-offs. */
} pp_layers_time;

void pp_time_layers(const pp_layout_cost *cost, const pp_kept *kept, pp_layers_time *out_time);

/* No more than that, and much quicker: each pass takes as long as its busiest lane. It never falls
 * as more is kept or recomputed. */
void pp_bound_layers(const pp_layout_cost *cost, const pp_kept *kept, pp_layers_time *out_time);

typedef struct {
  double seconds, parts[PP_TIME_PARTS];
} pp_step_time;

/* `squeeze` is the share that XLA must free of what it can by recomputing. The time never falls as
 * that or the layers' time grows, as tiles are added or as more is offloaded. The search relies on
 * that. */
void pp_time_step(const pp_layout_cost *cost, const pp_layers_time *layers,
                  const pp_savings *savings, double squeeze, pp_step_time *out_time);

/* The parts of those that differ on GPUs. The second turns a micro-batch's parts into a step's. */
void pp_time_gpu_layers(const pp_layout_cost *cost, const pp_kept *kept, bool only_bounds,
                        pp_layers_time *out_time);
void pp_finish_gpu_step(const pp_layout_cost *cost, const pp_layers_time *layers,
                        const pp_savings *savings, double *parts);

/* Runs a transfer beside work that takes *window_seconds, and returns what it adds. Part of it
 * stops compute however much there is, and the rest shows only where it outlasts the work. */
double pp_overlap(double transfer_seconds, double stall_share, double *window_seconds);

double pp_sum_time_parts(const double parts[PP_TIME_PARTS]);

#endif
