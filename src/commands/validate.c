/* podplan validate: predictions against measured runs, and fitting the constants to them. */
#include "views/validate.h"
#include "base/file.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "views/charts.h"
#include "views/validate_serving.h"
#include <stdlib.h>

enum { MOST_TABLES = 64 };

static const pp_option_group validate_options = {
    "Options",
    (const pp_option[]){
        {"cross-validate", NULL,
         "predict each model with constants fitted on the other models' runs", false},
        {"fit", "FILE", "fit the constants to these runs, and write them for --calibration", false},
        {"from-priors", NULL, "start the fit from the priors, not from the built-in constants",
         false},
        {"grades", "LETTERS", "report only the runs of these grades, such as AB; a fit uses all",
         false},
        {"models", "FOLDER", "where the models' configs are (default: models/ beside the file)",
         false},
        PP_CALIBRATION_OPTION,
        PP_CHIP_FILE_OPTION,
        {0},
    }};

static pp_status write_calibration(const pp_validation *validation,
                                   const pp_serving_validation *serving, const char *path,
                                   const char *earlier_path, pp_result *result, pp_error *err) {
  pp_page_add(result, PP_ITEM_TEXT,
              "Wrote %s; give it to estimate, plan or infer with --calibration.", path);
  json_object *described = pp_put_object(result->values, "calibration");
  pp_calibration_describe(&validation->calibration, described);
  pp_server_calibration_describe(&serving->calibration, described);
  pp_measurements_keep(validation->measured, described);
  if (earlier_path)
    PP_TRY(pp_keep_earlier_runs(earlier_path, described, err));
  char *text;
  pp_status status = pp_json_print(described, &text, err);
  json_object_object_del(described, PP_KEPT_RUNS_KEY);
  PP_TRY(status);
  status = pp_file_write_output(path, text, strlen(text), err);
  free(text);
  return status;
}

static pp_status validate(const pp_request *request, pp_measurements *measured,
                          pp_validation *validation, pp_serving_validation *serving,
                          pp_result *result, pp_error *err) {
  const char *fit_path = pp_request_text(request, "fit");
  pp_validation_method method = {.holds_out = pp_request_text(request, "cross-validate"),
                                 .fits = fit_path,
                                 .from_priors = pp_request_text(request, "from-priors")};
  if (fit_path)
    PP_TRY(pp_request_check_output(request, "fit", fit_path, err));
  const char *paths[MOST_TABLES];
  PP_TRY(pp_measurements_read(measured, paths, pp_request_arguments(request, paths), err));
  if (fit_path)
    PP_TRY_IN(pp_check_replaces_json(fit_path, err), err, "--fit");
  const char *grades = pp_request_text(request, "grades");
  *validation = (pp_validation){.measured = measured, .calibration = *measured->table.calibration};
  if (measured->given_files > 0 || measured->pair_count > 0) {
    PP_TRY(pp_validate(measured, method, validation, err));
    PP_TRY(pp_show_validation(validation, grades, result, err));
  }
  const char *earlier_path = pp_request_text(request, "calibration");
  pp_server_calibration servers;
  PP_TRY(pp_server_calibration_load(earlier_path, &servers, err));
  PP_TRY(pp_validate_serving(&measured->serving, &servers, method, serving, err));
  PP_TRY(pp_show_serving_validation(serving, grades, result, err));
  return fit_path ? write_calibration(validation, serving, fit_path, earlier_path, result, err)
                  : PP_OK;
}

static pp_status run_validate(const pp_request *request, pp_result *result, pp_error *err) {
  pp_catalogue catalogue;
  pp_calibration calibration;
  PP_TRY(pp_read_catalogue_with_gpus(request, &catalogue, err));
  PP_TRY(pp_read_calibration(request, result, &calibration, err));
  pp_measurements measured = {.table = {.catalogue = &catalogue,
                                        .calibration = &calibration,
                                        .model_folder = pp_request_text(request, "models"),
                                        .warnings = result}};
  pp_validation validation = {0};
  pp_serving_validation serving = {0};
  pp_status status = validate(request, &measured, &validation, &serving, result, err);
  free(serving.predictions);
  pp_validation_free(&validation);
  pp_measurements_free(&measured);
  return status;
}

static const pp_flag_rule rules[] = {
    {"from-priors", .needs = "fit|cross-validate", .why = "--fit FILE or --cross-validate"},
    {0},
};

const pp_command pp_validate_command = {
    .name = "validate",
    .summary = "Compare predictions with measured runs, or calibrate on them",
    .arguments = "FILE.csv...",
    .details = "Each row is a run: its model, its settings in columns named after the flags of "
               "`estimate`, and step_seconds, hbm_bytes_per_device, or a kind of oom or ran. A "
               "table with the columns a, b and speedup_b holds pairs of runs, and is scored on "
               "which is faster. One with a concurrency or a request_rate holds serving "
               "benchmarks. A calibration stands for the runs that it was fitted on. The "
               "examples run in podplan's source folder.",
    .fewest_arguments = 1,
    .most_arguments = MOST_TABLES,
    .groups = (const pp_option_group *const[]){&validate_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){"podplan validate data/runs/training.csv --grades AB",
                              "podplan validate data/runs/memory.csv --fit mine.json", NULL},
    .charts = pp_validate_charts,
    .run = run_validate,
};
