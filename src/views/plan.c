#include "views/plan.h"

#include "base/format.h"
#include "views/charts.h"
#include "views/launch.h"
#include "views/memory.h"
#include "views/post_training.h"
#include "views/ranks.h"
#include "views/roofline.h"

enum { MOST_GAINS_NAMED = 3, MOST_PLANS_ON_A_SCREEN = 10 };

static const struct {
  const char *best, *heading, *columns;
} wording[] = {
    [PP_RANKED_BY_SPEED] = {"Best plan", "The best plans",
                            "|shape|sharding|?remat and savings|>step|?>MFU|>HBM|>fits"},
    [PP_RANKED_BY_COST] = {"Cheapest", "The cheapest slices",
                           "|slice|sharding|?>step|?>MFU|>run|>cost"},
    [PP_RANKED_BY_SIZE] = {"Smallest slice", "The smallest slices that fit",
                           "|slice|sharding|?remat and savings|>step|?>MFU|?>HBM|>fits"},
};

/* A custom policy is too long for a table, so it is summed up by where its tensors go. */
static pp_label short_savings(const pp_plan *plan) {
  const pp_savings *savings = &plan->savings;
  int counts[PP_OFFLOAD + 1] = {0};
  for (int tensor = 0; tensor < PP_TENSOR_COUNT; tensor++)
    counts[savings->remat.named[tensor]]++;
  pp_label label = savings->remat.name       ? pp_label_printf("%s", savings->remat.name)
                   : counts[PP_OFFLOAD] == 0 ? pp_label_printf("save %d", counts[PP_SAVE])
                   : counts[PP_SAVE] == 0    ? pp_label_printf("offload %d", counts[PP_OFFLOAD])
                                          : pp_label_printf("save %d, offload %d", counts[PP_SAVE],
                                                            counts[PP_OFFLOAD]);
  return pp_label_printf(
      "%s%s%s%s", label.text,
      plan->layout.grad_accum > 1 ? pp_label_printf(", accum %d", plan->layout.grad_accum).text
                                  : "",
      savings->vocab_tiling > 1 ? pp_label_printf(", %d tiles", savings->vocab_tiling).text : "",
      pp_spell_offload(savings) ? ", state on host" : "");
}

static void show_table(const pp_task *task, const pp_plan_list *plans, pp_result *result) {
  bool by_cost = plans->ranking == PP_RANKED_BY_COST;
  pp_page_add(result, PP_ITEM_HEADING, "%s (%s configurations costed in %s)",
              wording[plans->ranking].heading, pp_format_number(plans->evaluated).text,
              pp_format_seconds(plans->search_seconds).text);
  pp_page_table(result, wording[plans->ranking].columns);
  for (size_t i = 0; i < plans->count; i++) {
    const pp_candidate *candidate = plans->setups[i].candidate;
    const pp_slice *slice = &candidate->plan.layout.slice;
    pp_figures figures = pp_figures_of(&plans->setups[i], task->tokens);
    pp_page_cell(result, "%zu", i + 1);
    if (plans->ranking != PP_RANKED_BY_SPEED || pp_chip_is_gpu(slice->chip))
      pp_page_cell(result, "%s", pp_slice_describe(slice).text);
    else
      pp_page_cell(result, "%s%s", pp_format_shape(slice->shape).text,
                   slice->twisted ? " twisted" : "");
    pp_page_cell(result, "%s", pp_spell_mesh(&candidate->plan.layout).text);
    if (!by_cost)
      pp_page_cell(result, "%s", short_savings(&candidate->plan).text);
    pp_page_cell(result, "%s", pp_format_seconds(figures.step_seconds).text);
    pp_page_cell(result, "%s", pp_format_percent(figures.mfu).text);
    pp_page_cell(result, "%s",
                 (by_cost ? pp_format_seconds(figures.run_seconds)
                          : pp_format_bytes(candidate->estimate.memory.hbm_bytes))
                     .text);
    pp_page_cell(result, "%s",
                 (by_cost ? pp_format_dollars(figures.run_dollars)
                          : pp_format_chance(candidate->estimate.memory.fit_probability))
                     .text);
  }
}

/* What the default's margin costs, or that no plan has one. */
static void show_margin(const pp_task *task, const pp_setup *best, pp_result *result) {
  const pp_estimate *estimate = &best->candidate->estimate;
  pp_fit_rule rule = task->search.fit;
  pp_candidate tightest;
  if (!pp_memory_fits(&estimate->memory, rule))
    pp_result_warn(
        result,
        "no plan has a %s chance to fit; this is the likeliest, at %s. Compile it before "
        "you book, or make one of the changes that are advised",
        pp_format_chance(rule.least_probability).text,
        pp_format_chance(estimate->memory.fit_probability).text);
  if (rule.least_probability == 0)
    return;
  if (!pp_search_tightest(best->job, &task->choices, &task->search, best->candidate, &tightest)) {
    pp_page_fact(result, "margin", "costs nothing: no tighter plan is faster");
    return;
  }
  double seconds = tightest.estimate.time.seconds;
  double chance = tightest.estimate.memory.fit_probability;
  pp_page_fact(result, "margin",
               "the tightest plan (--hbm-headroom 0) would save %s of the time; its chance is %s",
               pp_format_percent(1 - seconds / estimate->time.seconds).text,
               pp_format_chance(chance).text);
  json_object *out = pp_put_object(result->values, "tightest");
  pp_put_number(out, "step_seconds", seconds);
  pp_put_number(out, "hbm_bytes_per_device", floor(tightest.estimate.memory.hbm_bytes));
  pp_put_number(out, "fit_probability", chance);
}

static void summarise_advice(const pp_advice_list *advice, double step_seconds, pp_result *result) {
  pp_buffer gains = {0};
  for (size_t i = 0; i < advice->count && i < MOST_GAINS_NAMED; i++) {
    const pp_advice *each = &advice->items[i];
    if (!isnan(each->gain_seconds))
      pp_buffer_join(&gains, "; ", "%s saves %s%s", each->rule,
                     pp_format_percent(each->gain_seconds / step_seconds).text,
                     each->changes_training ? " and changes training" : "");
  }
  pp_page_add(result, PP_ITEM_TEXT, "%s%s%s--details shows the rest.",
              gains.length > 0 ? "It could be faster: " : "", pp_buffer_text(&gains),
              gains.length > 0 ? ". " : "");
  pp_buffer_free(&gains);
}

/* So that the answer fits one screen, a terminal gets these on request. A plan that is not as safe
 * as was asked for always gets its advice. */
static void show_details(const pp_task *task, const pp_setup *best, const pp_advice_list *advice,
                         pp_result *result) {
  const pp_estimate *estimate = &best->candidate->estimate;
  result->medium = task->wants_details ? PP_EVERYWHERE : PP_IN_DETAIL;
  pp_show_breakdowns(best, result);
  pp_show_largest_values(best, result);
  if (!pp_memory_fits(&estimate->memory, task->search.fit))
    result->medium = PP_EVERYWHERE;
  pp_show_ranked_advice(advice, "What would make it faster, or safer", estimate->time.seconds,
                        result);
  if (!task->wants_details) {
    result->medium = PP_IN_TERMINAL;
    summarise_advice(advice, estimate->time.seconds, result);
  }
  result->medium = PP_EVERYWHERE;
}

static void show_best(const pp_task *task, const pp_plan_list *plans, const pp_advice_list *advice,
                      pp_result *result) {
  const pp_setup *best = &plans->setups[0];
  pp_figures figures = pp_figures_of(best, task->tokens);
  pp_page_add(result, PP_ITEM_HEADLINE, "%s for %s: %s, %s, a predicted %s a step%s",
              pp_memory_fits(&best->candidate->estimate.memory, task->search.fit)
                  ? wording[plans->ranking].best
                  : "Likeliest plan to fit",
              task->model.name.text, pp_slice_describe(&best->candidate->plan.layout.slice).text,
              pp_spell_mesh(&best->candidate->plan.layout).text,
              pp_format_seconds(figures.step_seconds).text,
              plans->ranking == PP_RANKED_BY_COST
                  ? pp_label_printf(", %s in all", pp_format_dollars(figures.run_dollars).text).text
                  : "");
  pp_show_summary(best, task->tokens, result);
  result->rank = PP_RANK_MARGIN;
  show_margin(task, best, result);
  result->rank = PP_RANK_RUNNERS_UP;
  if (plans->count > 1)
    show_table(task, plans, result);
  result->rank = PP_RANK_SPLITS;
  pp_show_splits(best, result);
  result->rank = PP_RANK_ALWAYS;
  show_details(task, best, advice, result);
  pp_show_launch(best, result);
  pp_advice_put(advice, result->values);
  pp_put_plan_roofline(result->values, best->job, &best->candidate->plan.layout);
  pp_warn_about(best, result);
}

void pp_show_plans(const pp_task *task, const pp_plan_list *plans, pp_result *result) {
  result->fits_one_screen = !task->wants_details && task->search.top <= MOST_PLANS_ON_A_SCREEN;
  if (plans->ranking != PP_RANKED_BY_SPEED)
    result->charts =
        plans->ranking == PP_RANKED_BY_COST ? pp_cheapest_slice_charts : pp_smallest_slice_charts;
  json_object *list = pp_put_list(result->values, "plans");
  pp_put_number(result->values, "evaluated", plans->evaluated);
  pp_put_number(result->values, "search_seconds", plans->search_seconds);
  for (size_t i = 0; i < plans->count; i++) {
    pp_advice_list advice = {0};
    pp_choices choices = task->choices;
    choices.plan.layout.slice = plans->setups[i].candidate->plan.layout.slice;
    pp_review_plan(&(pp_review){.setup = plans->setups[i],
                                .options = &task->search,
                                .advice = &advice,
                                .typed = &task->spec,
                                .choices = i == 0 ? &choices : NULL});
    json_object *plan = pp_put_object(list, NULL);
    pp_put_estimate_figures(&plans->setups[i], task->tokens, plan);
    pp_put_estimate_details(&plans->setups[i], task->tokens, plan);
    pp_advice_put(&advice, plan);
    if (i == 0)
      show_best(task, plans, &advice, result);
    pp_advice_free(&advice);
  }
}
