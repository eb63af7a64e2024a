/* podplan compare: a whole job's time, money and energy on a CPU, on TPUs and on GPUs. */
#include "views/compare.h"
#include "advice/idle_flags.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "views/charts.h"
#include <stdlib.h>

#define DEFAULT_MACHINES "cpu,v3-8,v5e-1,v6e-8,t4,a100,h100"

static const pp_option_group compare_options = {
    "Options",
    (const pp_option[]){
        {"samples", "N", "in the data set (default 100,000)", false},
        {"batch", "N", "samples in a step (default: as it was traced, or 32)", false},
        {"epochs", "N", "passes over the data (default 1)", false},
        {"seq", "N", "tokens in a sample, for text (default 512)", false},
        {"on", "LIST",
         "cpu, TPU slices, GPUs or bow; a100-8 is eight (default " DEFAULT_MACHINES ")", true},
        {"framework", "NAME", "keras, pytorch or jax (default: the model's own, or keras)", false},
        {"steps-per-execution", "N", "steps in one launch (default 1)", false},
        {"cpu", "WHICH", "here (default; measured once and cached), measure (again) or colab",
         false},
        {"site", "WHERE", "cloud or on-premise (default: cloud, but on-premise for this CPU)",
         false},
        {"pue", "RATIO", "the site's power over its computers'", false},
        {"grid-intensity", "KG", "of CO2e for a kWh", false},
        PP_PRICE_OPTION,
        PP_CHIP_FILE_OPTION,
        PP_CALIBRATION_OPTION,
        {0},
    }};

static pp_status compare(const pp_request *request, pp_comparison *all, pp_result *result,
                         pp_error *err) {
  pp_comparison_spec spec = {0};
  PP_TRY(pp_request_fill(request, pp_comparison_fields, &spec, err));
  pp_hardware_spec hardware = {0};
  PP_TRY(pp_request_fill(request, pp_hardware_fields, &hardware, err));
  PP_TRY(pp_read_catalogue_with_gpus(request, &all->catalogue, err));
  PP_TRY(pp_read_calibration(request, result, &all->calibration, err));
  PP_TRY(pp_widths_parse(pp_request_argument(request, 0), &all->widths, err));
  if (all->widths.count > 0)
    pp_model_of_widths(&all->widths, &all->model);
  else
    PP_TRY(pp_read_model(request, result, &all->model, err));
  pp_comparison_begin(all, &spec);
  const char *names;
  for (size_t i = 0; (names = pp_request_nth_text(request, "on", i)); i++)
    PP_TRY(pp_comparison_add(all, &spec, names, result, err));
  if (all->count == 0)
    PP_TRY(pp_comparison_add(all, &spec, DEFAULT_MACHINES, result, err));
  PP_TRY(pp_check_idle_in_comparison(all, &spec, &hardware, result, err));
  return pp_show_comparison(all, result, err);
}

static pp_status run_compare(const pp_request *request, pp_result *result, pp_error *err) {
  pp_comparison *all = calloc(1, sizeof *all);
  result->deferral = (pp_deferral){
      .state = all, .finish = pp_chart_comparison, .release = free, .is_for_report = true};
  return all ? compare(request, all, result, err) : pp_out_of_memory(err);
}

const pp_command pp_compare_command = {
    .name = "compare",
    .summary = "Say whether a CPU, a TPU or a GPU trains a model soonest, and at what cost",
    .arguments = "MODEL",
    .details = "MODEL is anything that `estimate` takes, or linear:FEATURES, or mlp:784,128,10. "
               "Your own model is a .keras file, or the HLO of its training step.",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .groups = (const pp_option_group *const[]){&compare_options, &pp_cluster_options, NULL},
    .examples =
        (const char *const[]){"podplan compare linear:10 --samples 10000 --batch 32 --epochs 10",
                              "podplan compare bert-base --samples 100k --batch 64 --epochs 3 --on "
                              "cpu,v3-8,a100 --cpu colab",
                              NULL},
    .charts = pp_compare_charts,
    .run = run_compare,
};
