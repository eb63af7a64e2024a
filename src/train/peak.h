/* What fills HBM at a step's peak, and how it rises and falls through the step. */
#ifndef PP_TRAIN_PEAK_H
#define PP_TRAIN_PEAK_H

#include "train/estimate.h"

enum { PP_MAX_PEAK_VALUES = 10 };

/* On one device. */
typedef struct {
  pp_label name;
  pp_hbm_part part;
  double bytes;
  double microbatches, layers, rows, features; /* Its shape; 0 where it has none. */
} pp_peak_value;

typedef struct {
  int value_count;
  pp_peak_value values[PP_MAX_PEAK_VALUES]; /* The largest first. */
  double resting_bytes;                     /* Between steps. */
  double point_seconds[PP_STEP_POINTS];     /* Into a step that has one micro-batch. */
} pp_step_peak;

/* `estimate` is that of this plan. */
void pp_peak_of(const pp_job *job, const pp_plan *plan, const pp_estimate *estimate,
                pp_step_peak *out_peak);

#endif
