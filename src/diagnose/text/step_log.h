/* MaxText's "completed step" lines. Figures are NaN where the text lacks them. */
#ifndef PP_DIAGNOSE_TEXT_STEP_LOG_H
#define PP_DIAGNOSE_TEXT_STEP_LOG_H

#include "diagnose/text/step_tally.h"

/* Dispatch is asynchronous, so the times of the first steps are not their own. */
enum { PP_UNSTEADY_STEPS = 3 };

typedef struct {
  double steps, steady_steps; /* Each counted once, however many hosts print it. */
  double step_seconds; /* The median of the steady ones, else the last, else what prose quotes. */
  double quoted_mfu, quoted_parameters;
  double first_step_seconds;
  double tflops_per_device, tokens_per_second_per_device, tokens_per_step, parameters;

  /* Steps well above the median. */
  double stalls, longest_seconds, longest_step;
  double stalled_seconds_per_step; /* Net of the quick steps that follow as the host catches up. */
  double stall_period;             /* In steps, if they come evenly. */
  double early_seconds,
      late_seconds;      /* Medians: before and after a shift, or of the outer thirds. */
  double shift_step;     /* From which every step is slow. */
  double compiled_bytes; /* That the compiled step takes on a device. */
} pp_step_log;

/* `tally` has the steps that were taken out of a long log, and may be NULL. */
pp_status pp_step_log_read(pp_passage text, const pp_step_tally *tally, pp_step_log *out_log,
                           pp_error *err);

/* Sorts the values; NaN without any. */
double pp_median(double *values, size_t count);

enum { PP_MAX_RUNS = 4 };

/* Cuts the text where the steps' numbers start again, as in "before" and "after". Returns the count
 * of runs, or 0 for more than the limit, which are more likely hosts. */
size_t pp_step_log_split(pp_passage text, pp_passage out_runs[PP_MAX_RUNS]);

/* Where the first line of that step is; NULL without one. */
const char *pp_step_line(pp_passage text, double number);

#endif
