/* Each of these shows in MaxText's traced step, which tests/frameworks/oracle compares them with.
 */
#include "frameworks/maxtext/habits.h"

#include "frameworks/maxtext/kernels.h"

static double count_or(double count, double usual) {
  return count > 0 ? count : usual;
}

void pp_maxtext_set_habits(const pp_job *job, pp_habits *habits) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  const pp_maxtext_manners *manners = &model->manners;
  habits->shards_by_name = true;
  habits->names_only_flash_context = true;
  habits->has_narrow_adapters = true;
  if (!model->block)
    return;
  habits->ignores_gradient_type = pp_maxtext_uses_tunix(job);
  habits->leaves_context_unbalanced =
      job->tuning.context_strategy != PP_CONTEXT_ULYSSES && !pp_maxtext_balances_context(job);
  habits->weighs_expert_inputs = manners->weighs_expert_inputs;
  habits->norm_residuals = count_or(manners->norm_residuals, habits->norm_residuals);
  habits->activation_residuals =
      count_or(manners->activation_residuals, habits->activation_residuals);
  habits->value_residuals = manners->value_residuals;
  habits->router_residuals = manners->router_residuals;
  habits->hides_inner_inputs = manners->hides_inner_inputs;
  habits->is_unrolled = pp_maxtext_unrolls_layers(job);
  bool is_scanned = pp_job_scans_layers(job) && !habits->is_unrolled && !model->cannot_scan;
  habits->nested_share = is_scanned && manners->nests_scans ? model->scanned_share : 0;
  habits->scans_singly = manners->scans_singly;
  habits->keeps_inputs_twice = is_scanned && manners->keeps_inputs_twice;
  habits->carried_streams = model->handed_streams + (is_scanned ? model->carried_streams : 0);
  habits->checkpoints = model->turns;
  if (habits->hides_inner_inputs || (is_scanned && !manners->nests_scans))
    habits->layers_per_checkpoint = model->cycle_layers;
}
