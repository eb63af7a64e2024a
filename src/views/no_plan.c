#include "views/no_plan.h"

#include "base/format.h"
#include "views/estimate.h"
#include "views/memory.h"
#include "views/post_training.h"
#include "views/ranks.h"

/* Tries multiples of the devices' odd factor, in ever larger steps while they stay near. */
static int nearest_legal_batch(const pp_task *task) {
  int devices = pp_slice_total_devices(&task->choices.plan.layout.slice);
  pp_job job = task->job;
  for (int unit = devices / (devices & -devices); unit <= devices; unit *= 2) {
    job.batch = (int)(fmax(1, round((double)task->job.batch / unit)) * unit);
    pp_candidate leanest;
    if (pp_search_leanest(&job, &task->choices, &leanest, NULL) == PP_OK)
      return job.batch / pp_sequences_per_example(&job);
  }
  return 0;
}

static pp_status explain_no_layout(const pp_task *task, pp_error *err) {
  int batch = nearest_legal_batch(task);
  pp_plan plan;
  if (batch == 0) /* The batch is not the trouble; the default plan's error says what is. */
    PP_TRY(pp_default_plan(&task->job, &task->choices, &plan, err));
  return pp_invalid(err, "no mesh of %s divides both this model and a batch of %d; %s",
                    pp_slice_describe(&task->choices.plan.layout.slice).text, task->job.batch,
                    batch ? pp_label_printf("the nearest valid is --batch %d", batch).text
                          : "give every mesh size");
}

pp_status pp_show_no_plan(const pp_task *task, pp_result *result, pp_error *err) {
  pp_candidate leanest;
  pp_status status = pp_search_leanest(&task->job, &task->choices, &leanest, err);
  if (status == PP_ERR_NO_ANSWER)
    return explain_no_layout(task, err);
  PP_TRY(status);
  pp_advice_list advice = {0};
  pp_review review = {.setup = {&task->job, &leanest},
                      .options = &task->search,
                      .advice = &advice,
                      .is_hypothetical = true,
                      .typed = &task->spec};
  pp_review_shortage(&review, &task->choices);
  pp_label shortage = pp_describe_shortage(&leanest.estimate.memory, task->search.fit.hbm_headroom);
  pp_label slice = pp_slice_describe(&leanest.plan.layout.slice);
  json_object *leanest_values = pp_put_object(result->values, "leanest");
  pp_put_estimate_figures(&review.setup, task->tokens, leanest_values);
  pp_put_estimate_details(&review.setup, task->tokens, leanest_values);
  pp_advice_put(&advice, result->values);
  pp_page_add(result, PP_ITEM_HEADLINE, "No plan fits %s on %s: the leanest %s",
              task->model.name.text, slice.text, shortage.text);
  pp_show_summary(&review.setup, 0, result);
  result->rank = PP_RANK_BREAKDOWN;
  pp_show_breakdowns(&review.setup, result);
  result->rank = PP_RANK_ALWAYS;
  result->medium = task->wants_details ? PP_EVERYWHERE : PP_IN_DETAIL;
  pp_show_largest_values(&review.setup, result);
  pp_show_splits(&review.setup, result);
  result->medium = PP_EVERYWHERE;
  pp_show_ranked_advice(&advice, "Changes that fit", 0, result);
  if (advice.count == 0)
    pp_page_add(
        result, PP_ITEM_TEXT,
        "No change that podplan tried makes it fit on %s chips. Leave out the slice, and name "
        "larger chips, as in --chip tpu7x, to find the smallest slice that holds it.",
        leanest.plan.layout.slice.chip->name);
  result->medium = PP_IN_TERMINAL;
  if (!task->wants_details)
    pp_page_add(result, PP_ITEM_TEXT, "--details shows the rest.");
  result->medium = PP_EVERYWHERE;
  pp_advice_free(&advice);
  return pp_fail(err, PP_ERR_NO_ANSWER, "no plan fits on %s: the leanest %s", slice.text,
                 shortage.text);
}
