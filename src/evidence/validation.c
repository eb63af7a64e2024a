#include "evidence/validation.h"

#include "evidence/cross_validate.h"
#include <stdlib.h>

/* With fewer shapes, leaving one out leaves too little to tell how wide the errors are. */
enum { FEWEST_SHAPES_FOR_INTERVALS = 3 };

/* The fit that leaves out a run's model; -1 for a model that no run given has. */
static int fold_of(const pp_measurements *measured, size_t run) {
  int group = measured->table.runs[run].shape_group;
  return group < measured->given_shapes ? group : -1;
}

/* The runs that only pairs refer to are held out as well. */
static pp_status hold_out_pairs(const pp_fit_input *input, pp_validation *validation,
                                pp_error *err) {
  const pp_measurements *measured = validation->measured;
  for (int fold = -1; fold < measured->given_shapes; fold++) {
    pp_calibration calibration;
    bool is_fitted = false;
    for (size_t i = 0; i < 2 * measured->pair_count; i++) {
      const pp_measured_pair *pair = &measured->pairs[i / 2];
      size_t run = i % 2 == 0 ? pair->a : pair->b;
      if (pair->reason || run < measured->given_runs || fold_of(measured, run) != fold)
        continue;
      if (!is_fitted)
        PP_TRY(pp_fit(input, fold, &calibration, err));
      is_fitted = true;
      validation->predictions[run] = pp_predict_run(&measured->table.runs[run], &calibration);
    }
  }
  return PP_OK;
}

/* No slow run explains such a gap, and a fit would press every constant against its range. */
static pp_status check_units(const pp_measurements *measured, bool fits, pp_error *err) {
  static const double impossible_ratio = 200;
  const pp_run_table *table = &measured->table;
  for (const pp_measured_run *run = table->runs; run < table->runs + measured->given_runs; run++) {
    if (run->measured_seconds == 0)
      continue;
    double ratio = run->measured_seconds / pp_estimate_plan(&run->job, &run->plan).time.seconds;
    if (ratio < impossible_ratio)
      continue;
    pp_label doubt = pp_label_printf(
        "%.40s took %.0f times the predicted time; is its step_seconds in milliseconds?",
        run->id.text, ratio);
    if (fits)
      return pp_invalid(err, "%s", doubt.text);
    pp_result_warn(table->warnings, "%s", doubt.text);
    break;
  }
  return PP_OK;
}

pp_status pp_validate(const pp_measurements *measured, pp_validation_method method,
                      pp_validation *out_validation, pp_error *err) {
  const pp_run_table *table = &measured->table;
  pp_prediction *predictions = calloc(table->count + 1, sizeof *predictions);
  *out_validation = (pp_validation){.measured = measured,
                                    .method = method,
                                    .predictions = predictions,
                                    .calibration = *table->calibration};
  if (!predictions)
    return pp_out_of_memory(err);
  if (measured->given_runs == 0 && measured->pair_count == 0)
    return pp_invalid(err, "no run can be predicted: %s", table->unanswered[0].reason);
  if (method.holds_out && measured->given_shapes < 2)
    return pp_invalid(err, "--cross-validate needs runs of at least two model shapes");
  if (method.fits && measured->given_runs == 0)
    return pp_invalid(err, "--fit needs a table of runs; pairs are only scored");
  PP_TRY(check_units(measured, method.fits, err));

  /* The built-in constants have seen the published runs, so a held-out fit never starts there. */
  pp_calibration start = *table->calibration;
  if (method.holds_out || method.from_priors)
    start.count = 0;
  pp_fit_input input = {.runs = table->runs, .run_count = measured->given_runs, .start = &start};
  pp_calibration *calibration = &out_validation->calibration;
  bool sets_intervals = method.fits && measured->given_shapes >= FEWEST_SHAPES_FOR_INTERVALS;
  if (method.holds_out || sets_intervals)
    PP_TRY(pp_cross_validate(&input, predictions, err));
  if (method.fits)
    PP_TRY(pp_fit(&input, -1, calibration, err));
  if (sets_intervals)
    PP_TRY(pp_fit_intervals(&input, predictions, -1, calibration, err));
  if (method.holds_out)
    return hold_out_pairs(&input, out_validation, err);
  for (size_t i = 0; i < table->count; i++)
    predictions[i] = pp_predict_run(&table->runs[i], calibration);
  return PP_OK;
}

void pp_validation_free(pp_validation *validation) {
  free(validation->predictions);
}
