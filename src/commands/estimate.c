/* podplan estimate: one job on one plan. */
#include "views/estimate.h"
#include "advice/idle_flags.h"
#include "commands/damage_options.h"
#include "commands/export_options.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "commands/reliability_options.h"
#include "commands/task.h"
#include "views/charts.h"
#include "views/launch.h"
#include "views/post_training.h"
#include "views/reviewed_estimate.h"
#include <stdlib.h>

static void warn_of_shared_sequences(const pp_layout *chosen, const pp_layout *layout,
                                     pp_result *result) {
  static const pp_mesh_axis axes[] = {PP_TP, PP_CP};
  for (size_t i = 0; i < PP_COUNT(axes); i++) {
    if (chosen->mesh[axes[i]] == 0 && layout->mesh[axes[i]] > 1)
      pp_result_warn(result,
                     "the batch has less than a sequence for each device, so --%s %d is assumed",
                     pp_mesh_axis_names[axes[i]], layout->mesh[axes[i]]);
  }
}

typedef struct {
  pp_task task;
  pp_simulated_sampler sampler;
  pp_candidate candidate;
} prediction;

/* The advice and the page take many times as long as the estimate, and a sweep reads neither. */
static void explain(void *state, pp_result *result) {
  prediction *self = state;
  pp_show_reviewed_estimate(&self->task, &self->candidate, result);
}

static pp_status predict(const pp_request *request, prediction *self, pp_result *result,
                         pp_error *err) {
  pp_task *task = &self->task;
  pp_plan *plan = &self->candidate.plan;
  PP_TRY(pp_check_export(request, err));
  PP_TRY(pp_task_read(request, task, &self->sampler, result, err));
  PP_TRY(pp_task_read_slice(request, task, result, err));
  PP_TRY(pp_default_plan(&task->job, &task->choices, plan, err));
  PP_TRY(pp_check_idle_flags(task, &task->job, &plan->layout, result, err));
  self->candidate.estimate = pp_estimate_plan(&task->job, plan);
  pp_setup setup = {&task->job, &self->candidate};
  pp_put_estimate_figures(&setup, task->tokens, result->values);
  warn_of_shared_sequences(&task->choices.plan.layout, &plan->layout, result);
  pp_warn_about(&setup, result);
  return pp_export_plan(request, &setup, task->tokens, result, err);
}

static pp_status run_estimate(const pp_request *request, pp_result *result, pp_error *err) {
  prediction *self = calloc(1, sizeof *self);
  result->deferral = (pp_deferral){self, explain, free, false};
  return self ? predict(request, self, result, err) : pp_out_of_memory(err);
}

const pp_command pp_estimate_command = {
    .name = "estimate",
    .summary = "Predict the step time and the memory of one training configuration",
    .arguments = "MODEL",
    .details = "MODEL is a name from `podplan models`, a config.json or its folder, a Hugging Face "
               "name, or a MaxText yml. What is not given takes MaxText's default: fsdp over the "
               "slice, dp across slices, and full remat.",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .groups =
        (const pp_option_group *const[]){&pp_hardware_options, &pp_job_options, &pp_plan_options,
                                         &pp_tuning_options, &pp_cluster_options, &pp_gpu_options,
                                         &pp_run_options, &pp_reliability_options, &pp_host_options,
                                         &pp_damage_options, &pp_export_options, NULL},
    .examples =
        (const char *const[]){"podplan estimate llama3.1-70b --slice v5p-256 --seq 8k --batch 512",
                              "podplan estimate llama3.1-8b --slice v5e-8 --seq 2k --batch 8 "
                              "--lora 16 --weight-dtype bf16",
                              "podplan estimate mixtral-8x7b --slice v6e-256 --slices 2 --seq 4k "
                              "--batch-tokens 8M --json",
                              NULL},
    .charts = pp_estimate_charts,
    .run = run_estimate,
};
