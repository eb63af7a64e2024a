#include "views/goodput.h"

#include "base/format.h"
#include "ocs/static_pod.h"
#include "reliability/goodput.h"
#include <math.h>

enum { SMALLEST_DRAWN_CLUSTER = 128 };
static const double curve_availabilities[] = {0.99, 0.995, 0.999};
static const char basis[] = "These figures are predicted from how often hosts fail.";

/* The fewest spare hosts with which the job has all of its own 99% of the time; NaN for more than
 * it has itself. */
static double spares_needed(int hosts, double availability) {
  int too_few = -1;
  int enough = hosts + 8;
  if (pp_chance_of_enough(hosts + enough, hosts, availability) < 0.99)
    return NAN;
  while (enough - too_few > 1) {
    int middle = (too_few + enough) / 2;
    *(pp_chance_of_enough(hosts + middle, hosts, availability) < 0.99 ? &too_few : &enough) =
        middle;
  }
  return enough;
}

static void show_cluster(const pp_long_run *run, double goodput, pp_result *result) {
  int hosts = pp_slice_total_hosts(&run->slice);
  double all_up = pow(run->host_availability, hosts);
  double spares = spares_needed(hosts, run->host_availability);
  pp_put_number(result->values, "all_hosts_up_share", all_up);
  pp_put_number(result->values, "spare_hosts", spares);
  pp_page_add(result, PP_ITEM_HEADLINE,
              "All of %s are up %s of the time, with each host up %.6g%% of it",
              pp_slice_describe(&run->slice).text, pp_format_percent(all_up).text,
              100 * run->host_availability);
  pp_page_add(result, PP_ITEM_TEXT, "%s", basis);
  if (!isnan(spares))
    pp_page_fact(result, "spares", "with %.0f beside its %d host%s, it has enough 99%% of the time",
                 spares, hosts, hosts > 1 ? "s" : "");
  pp_page_fact(
      result, "goodput", "%s of a cluster of %s GPUs can run jobs of this size (exact)",
      pp_format_percent(goodput).text,
      pp_format_digits(fmax(run->slice.chip->pod_chips, pp_slice_chips(&run->slice))).text);
}

void pp_show_goodput(const pp_long_run *run, pp_result *result) {
  const pp_chip *chip = run->slice.chip;
  int chips = pp_slice_chips(&run->slice);
  double availability = run->host_availability;
  double switched = pp_goodput(chip, chips, true, availability);
  double fixed = pp_goodput(chip, chips, false, availability);
  json_object *values = result->values;
  pp_put_number(values, "goodput", run->switched ? switched : fixed);
  pp_put_string(values, "chip", chip->name);
  pp_put_number(values, "chips", chips);
  pp_put_number(values, "pod_chips", chip->pod_chips);
  pp_put_number(values, "host_availability", availability);
  pp_put_bool(values, "ocs", run->switched);
  pp_put_number(values, "goodput_with_ocs", pp_switched_chips(chip) > 0 ? switched : NAN);
  pp_put_number(values, "goodput_without_ocs", fixed);
  if (pp_chip_is_gpu(chip)) {
    show_cluster(run, fixed, result);
    return;
  }
  pp_page_add(result, PP_ITEM_HEADLINE,
              "Goodput is %s for slices of %s chips in a %s pod %s optical switches, with hosts up "
              "%.6g%% of the time",
              pp_format_percent(run->switched ? switched : fixed).text,
              pp_format_digits(chips).text, chip->name, run->switched ? "with" : "without",
              100 * availability);
  pp_page_add(result, PP_ITEM_TEXT, "%s", basis);
  pp_sampled sliding = {NAN, NAN};
  if (pp_pod_units_of(chip, chips, true).needed > 1 && !chip->is_boardfly) {
    sliding = pp_sliding_goodput(&run->slice, availability, run->seed);
    pp_page_fact(result, "with switches", "%s of the pod's %s chips can run such slices (exact)",
                 pp_format_percent(switched).text, pp_format_digits(chip->pod_chips).text);
    pp_page_fact(result, "without",
                 "%s in a pod that is cabled for such slices (exact); %s ± %.1f as boxes anywhere "
                 "in one %s grid of cubes (sampled)",
                 pp_format_percent(fixed).text, pp_format_percent(sliding.mean).text,
                 100 * sliding.standard_error,
                 pp_format_shape(pp_static_grid(chip->most_cubes)).text);
  }
  pp_put_number(values, "goodput_sliding", sliding.mean);
  pp_put_number(values, "goodput_sliding_standard_error", sliding.standard_error);
}

void pp_show_goodput_curves(const pp_chip *chip, bool shown, pp_result *result) {
  int sizes[PP_MAX_SLICE_SIZES], count = pp_slice_sizes(chip, sizes);
  int cube = pp_switched_chips(chip);
  json_object *points = pp_put_list(result->values, "curves");
  if (shown) {
    pp_page_add(result, PP_ITEM_HEADING, "By slice size and host availability%s",
                cube > 0 ? " (with switches / without)" : "");
    pp_page_table(result, "chips|>99%|>99.5%|>99.9%");
  }
  for (const int *size = sizes; size < sizes + count; size++) {
    bool is_power_of_two = (*size & (*size - 1)) == 0;
    if (*size < (pp_chip_is_gpu(chip) ? SMALLEST_DRAWN_CLUSTER : cube) ||
        !(is_power_of_two || (pp_slice_size_is_common(chip, *size) && 2 * *size > chip->pod_chips)))
      continue;
    if (shown)
      pp_page_cell(result, "%s", pp_format_digits(*size).text);
    for (size_t i = 0; i < PP_COUNT(curve_availabilities); i++) {
      double switched = pp_goodput(chip, *size, true, curve_availabilities[i]);
      double fixed = pp_goodput(chip, *size, false, curve_availabilities[i]);
      json_object *point = pp_put_object(points, NULL);
      pp_put_number(point, "chips", *size);
      pp_put_number(point, "host_availability", curve_availabilities[i]);
      pp_put_number(point, "goodput_with_ocs", cube > 0 ? switched : NAN);
      pp_put_number(point, "goodput_without_ocs", fixed);
      if (shown)
        pp_page_cell(result, "%s%s%5s", cube > 0 ? pp_format_percent(switched).text : "",
                     cube > 0 ? " / " : "", pp_format_percent(fixed).text);
    }
  }
}

static void put_outcome(const pp_policy_outcome *outcome, double days, json_object *out) {
  pp_put_number(out, "interruptions", outcome->interruptions_per_day * days);
  pp_put_number(out, "checkpoint_interval_seconds", outcome->checkpoint_interval_seconds);
  pp_put_number(out, "useful_share", outcome->useful_share);
  pp_put_number(out, "useful_seconds", outcome->useful_share * days * PP_DAY_SECONDS);
}

static void show_assumptions(const pp_long_run *run, const pp_policy_outcome *chosen,
                             pp_result *result) {
  pp_interruption_rates rates = pp_long_run_rates(run);
  json_object *causes = pp_put_object(result->values, "interruptions_per_day");
  pp_put_number(causes, "hosts", rates.hosts);
  pp_put_number(causes, "cables", rates.cables);
  pp_put_number(causes, "switches", rates.switches);
  pp_put_number(causes, "preemptions", rates.preemptions);
  pp_put_number(result->values, "repair_seconds", run->repair_seconds);
  if (isfinite(chosen->checkpoint_interval_seconds))
    pp_page_fact(result, "checkpoint", "every %s%s; one takes %s, and a restart %s",
                 pp_format_seconds(chosen->checkpoint_interval_seconds).text,
                 run->checkpoint_interval_seconds > 0 ? "" : ", the best interval",
                 pp_format_seconds(run->risks.checkpoint_seconds).text,
                 pp_format_seconds(run->risks.restart_seconds).text);
  pp_page_fact(result, "stops a day",
               "%.3g from hosts, %.3g cables, %.3g switches, %.3g preemption", rates.hosts,
               rates.cables, rates.switches, rates.preemptions);
  pp_page_fact(result, "repair", "%s on average, at that availability and failure rate",
               pp_format_seconds(run->repair_seconds).text);
}

void pp_show_long_run(const pp_long_run *run, double days, const pp_policy_outcome *outcomes,
                      int chosen, pp_result *result) {
  const char *labels[] = {"wait for the repair",
                          run->switched ? "swap in a spare cube" : "move to a spare slice",
                          "carry on round the hole"};
  if (pp_chip_is_gpu(run->slice.chip)) {
    labels[PP_SWAP] = "swap in a spare host";
    labels[PP_CARRY_ON] = "carry on with fewer hosts";
  }
  put_outcome(&outcomes[chosen], days, result->values);
  pp_put_string(result->values, "policy", pp_policy_names[chosen]);
  pp_page_add(result, PP_ITEM_HEADING, "%s on %s: expect %s interruptions, and %s useful time",
              pp_format_seconds(days * PP_DAY_SECONDS).text, pp_slice_describe(&run->slice).text,
              pp_format_digits(outcomes[chosen].interruptions_per_day * days).text,
              pp_format_percent(outcomes[chosen].useful_share).text);
  show_assumptions(run, &outcomes[chosen], result);
  if (chosen == PP_SWAP &&
      outcomes[PP_SWAP].useful_share <= outcomes[PP_WAIT].useful_share * (1 + 1e-9))
    pp_page_fact(result, "spares", "none, so the run waits for each repair; set --spares");
  json_object *policies = pp_put_object(result->values, "policies");
  pp_page_table(result, "|after a failure|>running|>speed|>interruptions|>useful");
  for (int policy = 0; policy < PP_POLICY_COUNT; policy++) {
    const pp_policy_outcome *outcome = &outcomes[policy];
    json_object *out =
        pp_put_object(policies, policy == PP_CARRY_ON ? "carry_on" : pp_policy_names[policy]);
    put_outcome(outcome, days, out);
    pp_put_number(out, "running_share", outcome->running_share);
    pp_put_number(out, "relative_speed", outcome->speed);
    pp_page_cell(result, "%s", policy == chosen ? "*" : "");
    pp_page_cell(result, "%s", labels[policy]);
    pp_page_cell(result, "%s", pp_format_percent(outcome->running_share).text);
    pp_page_cell(result, "%s", pp_format_percent(outcome->speed).text);
    pp_page_cell(result, "%.1f", outcome->interruptions_per_day * days);
    pp_page_cell(result, "%s", pp_format_percent(outcome->useful_share).text);
  }
  pp_page_add(result, PP_ITEM_TEXT,
              "* The policy that the figures above assume; --policy chooses it.");
}
