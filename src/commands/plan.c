/* podplan plan: searches whatever the user left open. */
#include "views/plan.h"
#include "advice/idle_flags.h"
#include "base/format.h"
#include "base/parallel.h"
#include "commands/damage_options.h"
#include "commands/export_options.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "commands/reliability_options.h"
#include "commands/task.h"
#include "frameworks/rules.h"
#include "job/legality.h"
#include "views/charts.h"
#include "views/no_plan.h"
#include <stdlib.h>

enum { DEFAULT_TOP = 5, MOST_TOP = 1000 };

static const pp_option_group search_options = {
    "The search",
    (const pp_option[]){
        {"top", "N", "how many plans to give (default 5)", false},
        {"details", NULL, "also show where the time and memory go, and all advice", false},
        {"hbm-headroom", "SHARE",
         "of HBM to leave free, such as 10%, in place of a 95% chance to fit; 0 is the tightest",
         false},
        {"days", "D", "without a slice: find the cheapest that finish --tokens in this time",
         false},
        {"budget", "DOLLARS",
         "without a slice: the most to spend; --chip v5p,v6e narrows the choice", false},
        {"max-chips", "N", "without a slice: the most chips to use (default 16384)", false},
        {"threads", "N", "for the search (default: one a core); the answer is the same", false},
        {"no-prune", NULL, "cost every configuration; the answer is the same", false},
        {0},
    }};

static pp_status read_search_options(const pp_request *request, pp_search_options *options,
                                     pp_error *err) {
  *options =
      (pp_search_options){.top = DEFAULT_TOP, .no_prune = pp_request_text(request, "no-prune")};
  if (!pp_request_text(request, "hbm-headroom"))
    options->fit = pp_safe_fit;
  PP_TRY(pp_request_int(request, "top", 1, MOST_TOP, &options->top, err));
  PP_TRY(pp_request_int(request, "threads", 1, PP_MAX_THREADS, &options->threads, err));
  return pp_request_quantity(request, "hbm-headroom", PP_UNIT_SHARE, 0, 0.9,
                             &options->fit.hbm_headroom, err);
}

/* On a given slice the fastest plan is also the cheapest, so if it misses a limit, all do. */
static pp_status check_limits(const pp_request *request, const pp_task *task, const pp_setup *best,
                              pp_error *err) {
  double days = INFINITY, budget = INFINITY;
  PP_TRY(pp_request_quantity(request, "days", PP_UNIT_DAYS, 1e-6, 1e6, &days, err));
  PP_TRY(pp_request_quantity(request, "budget", PP_UNIT_DOLLARS, 0.01, 1e15, &budget, err));
  if (isfinite(budget))
    PP_TRY(pp_require_price(best->candidate->plan.layout.slice.chip, err));
  pp_figures figures = pp_figures_of(best, task->tokens);
  bool is_late = figures.run_seconds > days * 86400;
  if (!is_late && !(figures.run_dollars > budget))
    return PP_OK;
  return pp_fail(err, PP_ERR_NO_ANSWER,
                 "even the best plan on this slice misses %s, at %s and %s; name no slice, and "
                 "plan looks for one that does the job",
                 is_late ? "--days" : "--budget", pp_format_seconds(figures.run_seconds).text,
                 pp_format_dollars(figures.run_dollars).text);
}

static pp_status plan_slice(const pp_request *request, pp_task *task, pp_candidate *best,
                            pp_setup *setups, pp_result *result, pp_error *err) {
  PP_TRY(pp_task_read_slice(request, task, result, err));
  task->job.tuning = pp_framework_tuning(&task->job, task->choices.plan.layout.slice.chip);
  PP_TRY(pp_check_idle_flags(task, &task->job, &task->choices.plan.layout, result, err));
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    if (task->choices.plan.layout.mesh[axis] > 0)
      PP_TRY(pp_check_axis(&task->job, pp_slice_total_devices(&task->choices.plan.layout.slice),
                           axis, task->choices.plan.layout.mesh[axis], err));
  }
  pp_search_outcome outcome;
  double start_seconds = pp_clock_seconds();
  PP_TRY(pp_search_safest(&task->job, &task->choices, &task->search, best, &outcome, err));
  pp_plan_list plans = {setups, outcome.count, PP_RANKED_BY_SPEED, outcome.evaluated,
                        pp_clock_seconds() - start_seconds};
  for (size_t i = 0; i < outcome.count; i++)
    setups[i] = (pp_setup){&task->job, &best[i]};
  if (outcome.count == 0) {
    pp_show_plans(task, &plans, result);
    return pp_show_no_plan(task, result, err);
  }
  pp_status status = check_limits(request, task, setups, err);
  if (status == PP_OK)
    status = pp_export_plan(request, setups, task->tokens, result, err);
  pp_show_plans(task, &plans, result);
  return status;
}

static pp_status plan(const pp_request *request, pp_task *task, pp_result *result, pp_error *err) {
  PP_TRY(pp_check_export(request, err));
  task->wants_details = pp_request_text(request, "details");
  PP_TRY(read_search_options(request, &task->search, err));
  if (!pp_names_a_slice(request))
    return pp_plan_fleet(request, task, result, err);
  pp_candidate *best = calloc((size_t)task->search.top, sizeof *best);
  pp_setup *setups = calloc((size_t)task->search.top, sizeof *setups);
  pp_status status =
      best && setups ? plan_slice(request, task, best, setups, result, err) : pp_out_of_memory(err);
  free(setups);
  free(best);
  return status;
}

static pp_status run_plan(const pp_request *request, pp_result *result, pp_error *err) {
  pp_task *task = calloc(1, sizeof *task);
  pp_simulated_sampler sampler;
  pp_status status =
      task ? pp_task_read(request, task, &sampler, result, err) : pp_out_of_memory(err);
  if (status == PP_OK)
    status = plan(request, task, result, err);
  free(task);
  return status;
}

static const pp_flag_rule rules[] = {
    {"days|budget", .needs = "tokens", .why = "the run's length, --tokens N"},
    {"dead|dead-link|slow-link|faults|algorithm", .needs = "slice|chips|topology",
     .why = "one slice to be in, such as --slice v5p-256"},
    {"max-chips", .excludes = "slice|chips|topology", .why = "it limits the search for a slice"},
    {0},
};

const pp_command pp_plan_command = {
    .name = "plan",
    .summary = "Find the fastest way to train a model on a slice, or the cheapest slice",
    .arguments = "MODEL",
    .details = "MODEL is a name from `podplan models`, a config.json or its folder, a Hugging Face "
               "name, or a MaxText yml. The options under \"The plan\", and the slice's shape, are "
               "searched unless they are given. The job is never changed; what a change would gain "
               "comes as advice.",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .groups =
        (const pp_option_group *const[]){
            &pp_hardware_options, &pp_job_options, &pp_plan_options, &pp_tuning_options,
            &pp_cluster_options, &pp_gpu_options, &pp_run_options, &pp_reliability_options,
            &search_options, &pp_host_options, &pp_damage_options, &pp_export_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){
            "podplan plan llama3.1-70b --slice v5p-256 --seq 8k --batch 512 --tokens 1T",
            "podplan plan qwen3-30b-a3b --slice v6e-64 --seq 4k --batch-tokens 2M --hbm-headroom "
            "10%",
            "podplan plan llama3.1-70b --chip v6e --seq 8k --batch 256",
            "podplan plan llama3.1-8b --seq 8k --batch 512 --tokens 500B --days 14 --chip v5p,v6e",
            NULL},
    .charts = pp_plan_charts,
    .run = run_plan,
};
