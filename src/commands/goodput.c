/* podplan goodput: what failing hosts leave of a pod, and of a long run. */
#include "views/goodput.h"
#include "commands/hardware_options.h"
#include "commands/reliability_options.h"
#include "reliability/long_run_spec.h"
#include "views/charts.h"

static const pp_option_group pod_options = {
    "The pod", (const pp_option[]){
                   {"host-availability", "A",
                    "the share of time that a host is up: 0.99, 99 or 99% "
                    "(default 99.9%)",
                    false},
                   {"no-ocs", NULL, "wire the pod statically, with slices in fixed places", false},
                   PP_NODE_SIZE_OPTION,
                   {"seed", "N", "of the sampled figures (default 1)", false},
                   {0},
               }};

static const pp_option_group run_options = {
    "A long run",
    (const pp_option[]){
        {"days", "D", "its length on the calendar", false},
        {"policy", "NAME", "after a failure: wait, swap (the default) or carry-on", false},
        {"spares", "N",
         "cubes or GPU hosts to swap in; slices without switches (default: the pod's rest)", false},
        {"checkpoint-interval", "TIME", "work between checkpoints (default: the best)", false},
        {"repair-seconds", "TIME", "to repair a host (default: what its availability implies)",
         false},
        {"allreduce-share", "S", "of a healthy step, which holes slow down (default 10%)", false},
        {0},
    }};

static pp_status run(const pp_request *request, pp_result *result, pp_error *err) {
  pp_catalogue catalogue;
  pp_slice slice;
  pp_long_run_spec spec = {0};
  pp_long_run long_run;
  double days = 0;
  int chosen = PP_SWAP;
  PP_TRY(pp_read_catalogue_with_gpus(request, &catalogue, err));
  PP_TRY(pp_read_slice(request, &catalogue, result, &slice, err));
  PP_TRY(pp_request_fill(request, pp_reliability_fields, &spec.reliability, err));
  PP_TRY(pp_request_fill(request, pp_long_run_fields, &spec, err));
  PP_TRY(pp_long_run_resolve(&spec, &slice, result, &long_run, err));
  PP_TRY(pp_request_choice(request, "policy", pp_policy_names, &chosen, err));
  PP_TRY(pp_request_quantity(request, "days", PP_UNIT_DAYS, 1e-6, 1e6, &days, err));
  pp_show_goodput(&long_run, result);
  if (days > 0) {
    pp_policy_outcome outcomes[PP_POLICY_COUNT];
    for (int policy = 0; policy < PP_POLICY_COUNT; policy++)
      PP_TRY(pp_judge_policy(&long_run, (pp_policy)policy, &outcomes[policy], err));
    pp_show_long_run(&long_run, days, outcomes, chosen, result);
  }
  pp_show_goodput_curves(slice.chip, days == 0, result);
  return PP_OK;
}

static const pp_flag_rule rules[] = {
    {"slices|policy|spares|checkpoint-interval|allreduce-share|checkpoint-seconds|"
     "restart-seconds|preemptions-per-day|cable-failures-per-day|switch-failures-per-day",
     .needs = "days", .why = "a long run's length, such as --days 30"},
    {"host-failures-per-day", .needs = "days|repair-seconds",
     .why = "--repair-seconds, or a long run's --days"},
    {0},
};

const pp_command pp_goodput_command = {
    .name = "goodput",
    .summary = "What failures leave of a pod and of a long run, and when to checkpoint",
    .arguments = "",
    .details = "Goodput is the share of a pod's chips that can run slices of the given size. With "
               "--days it adds the interruptions of a run, the best checkpoint interval, and the "
               "useful share of time under each policy. All are predictions from failure rates.",
    .groups = (const pp_option_group *const[]){&pp_hardware_options, &pod_options, &run_options,
                                               &pp_reliability_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){"podplan goodput --chip v4 --chips 1024 --host-availability 99%",
                              "podplan goodput --slice v5p-4096 --days 30 --checkpoint-seconds 60",
                              "podplan goodput --slice v6e-64 --days 7 --preemptions-per-day 3",
                              NULL},
    .charts = pp_goodput_charts,
    .run = run,
};
