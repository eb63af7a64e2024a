#include "views/allreduce.h"

#include "base/format.h"
#include "network/fault_list.h"
#include "views/network_drawing.h"
#include "views/network_figure.h"
#include "views/topology.h"
#include <stdlib.h>

static void show_schedule(pp_result *result, const pp_network *network,
                          const pp_schedule *schedule) {
  pp_put_string(result->values, "collective", pp_collective_names[schedule->collective]);
  pp_put_number(result->values, "live_chips", network->live_count);
  pp_put_bool(result->values, "verified", true);
  pp_put_number(result->values, "parts", schedule->parts);
  pp_put_number(result->values, "transfers", (double)schedule->transfer_count);
  pp_put_network(result->values, network);
  pp_page_fact(result, "schedule", "verified: %s transfers among %s chips, the buffer in %s part%s",
               pp_format_digits((double)schedule->transfer_count).text,
               pp_format_digits(network->live_count).text, pp_format_digits(schedule->parts).text,
               schedule->parts > 1 ? "s" : "");
  pp_figure_schedule(result, network, schedule);
}

static void put_partition(json_object *values, const pp_network *network, const pp_bound *bound) {
  json_object *groups = pp_put_list(values, "bound_partition");
  for (int group = 0; group < bound->group_count; group++)
    pp_put_list(groups, NULL);
  for (int chip = 0; chip < network->chip_count && groups; chip++) {
    if (!network->dead[chip])
      pp_put_number(json_object_array_get_idx(groups, bound->group_of[chip]), NULL, chip);
  }
}

static void show_solution(pp_result *result, const pp_network *network,
                          const pp_collective_job *job, const pp_solution *solution,
                          const char *label) {
  const pp_timing *timing = &solution->timing;
  bool streams = job->pipelining == PP_PIPELINING_STREAMING;
  json_object *values = result->values;
  pp_put_number(values, "seconds", timing->seconds);
  pp_put_number(values, "bound_seconds", solution->bound_seconds);
  pp_put_number(values, "bandwidth_bound_seconds", solution->bandwidth_bound_seconds);
  pp_put_number(values, "latency_bound_seconds", solution->bound_hops * network->hop_seconds);
  pp_put_number(values, "buffer_bytes", job->bytes);
  pp_put_number(values, "busiest_link_bytes", timing->busiest_link_bytes);
  pp_put_number(values, "slowest_link_seconds", timing->slowest_link_seconds);
  if (streams)
    pp_put_number(values, "chain_hops", timing->chain_hops);
  pp_put_string(values, "pipelining", pp_pipelining_names[job->pipelining]);

  pp_page_add(result, PP_ITEM_HEADLINE, "%s of %s: %s with %s (simulated)",
              pp_collective_names[job->collective], pp_format_bytes(job->bytes).text,
              pp_format_seconds(timing->seconds).text, label);
  pp_page_fact(result, "network", "%s; %s a link, %s a hop", pp_network_label(network).text,
               pp_format_bandwidth(network->link_bytes_per_second).text,
               pp_format_seconds(network->hop_seconds).text);
  pp_label latency =
      streams ? pp_label_printf("plus %s for a chain of %s hops",
                                pp_format_seconds(timing->chain_hops * network->hop_seconds).text,
                                pp_format_digits(timing->chain_hops).text)
              : pp_label_printf("the rest is waiting, without pipelining");
  pp_page_fact(result, "time", "%s on the busiest link, %s",
               pp_format_seconds(timing->slowest_link_seconds).text, latency.text);
  if (solution->bound_seconds > 0) {
    double ratio = timing->seconds / solution->bound_seconds;
    pp_page_fact(result, "lower bound", "%s; this is %s",
                 pp_format_seconds(solution->bound_seconds).text,
                 ratio < 2 ? pp_label_printf("%.1f%% over", 100 * (ratio - 1) + 1e-9).text
                           : pp_label_printf("%sx that", pp_format_digits(ratio).text).text);
    pp_page_fact(result, "its proof",
                 "%s for %s groups with %s link%s between them, %s %s for %d hop%s",
                 pp_format_seconds(solution->bandwidth_bound_seconds).text,
                 pp_format_digits(solution->bound.group_count).text,
                 pp_format_digits(solution->bound.cut_links).text,
                 solution->bound.cut_links == 1 ? "" : "s", streams ? "plus" : "or",
                 pp_format_seconds(solution->bound_hops * network->hop_seconds).text,
                 solution->bound_hops, solution->bound_hops == 1 ? "" : "s");
  }
  show_schedule(result, network, &solution->schedule);
  put_partition(values, network, &solution->bound);
}

static void show_rivals(pp_result *result, const pp_solution *solution) {
  json_object *rivals = pp_put_object(result->values, "seconds_by_algorithm");
  pp_label others = {""};
  for (int algorithm = 0; algorithm < PP_ALGORITHM_COUNT; algorithm++) {
    double seconds = solution->seconds_by_algorithm[algorithm];
    if (seconds > 0)
      pp_put_number(rivals, pp_algorithm_names[algorithm], seconds);
    if (seconds > 0 && algorithm != (int)solution->algorithm)
      others = pp_label_printf("%s%s%s %s", others.text, others.text[0] ? ", " : "",
                               pp_algorithm_names[algorithm], pp_format_seconds(seconds).text);
  }
  if (others.text[0])
    pp_page_fact(result, "also tried", "%s", others.text);
}

void pp_view_built(pp_result *result, const pp_network *network, const pp_collective_job *job,
                   const pp_solution *solution) {
  const char *name = pp_algorithm_names[solution->algorithm];
  pp_put_string(result->values, "algorithm", name);
  pp_label label = pp_label_printf("%s", name);
  if (solution->tree_count > 0) {
    pp_put_number(result->values, "trees", solution->tree_count);
    label = pp_label_printf("%s tree%s", pp_format_digits(solution->tree_count).text,
                            solution->tree_count > 1 ? "s" : "");
  }
  show_solution(result, network, job, solution, label.text);
  show_rivals(result, solution);
}

void pp_view_checked(pp_result *result, const pp_network *network, const pp_collective_job *job,
                     const pp_solution *solution) {
  if (job->bytes > 0) {
    show_solution(result, network, job, solution, "this schedule");
    return;
  }
  pp_page_add(result, PP_ITEM_HEADLINE, "A correct %s", pp_collective_names[job->collective]);
  pp_page_fact(result, "network", "%s", pp_network_label(network).text);
  show_schedule(result, network, &solution->schedule);
}

void pp_view_refuted(pp_result *result, pp_collective collective, const char *fault) {
  pp_put_bool(result->values, "verified", false);
  pp_put_string(result->values, "fault", fault);
  pp_page_add(result, PP_ITEM_HEADLINE, "Not a correct %s", pp_collective_names[collective]);
}

void pp_view_against_bound(pp_result *result, const pp_solution *solution) {
  const double *seconds = solution->seconds_by_algorithm;
  if (solution->bound_seconds <= 0)
    return;
  pp_page_add(result, PP_ITEM_HEADING,
              "The algorithms, and how much of the bound's speed each reaches (simulated)");
  pp_page_bar(result, "lower bound", pp_format_seconds(solution->bound_seconds).text, 1);
  for (unsigned shown = 0;;) {
    int next = -1;
    for (int each = 0; each < PP_ALGORITHM_COUNT; each++) {
      if (!(shown >> each & 1) && seconds[each] > 0 && (next < 0 || seconds[each] < seconds[next]))
        next = each;
    }
    if (next < 0)
      return;
    shown |= 1U << next;
    pp_label name = pp_label_printf("%s%s", pp_algorithm_names[next],
                                    next == (int)solution->algorithm ? " (chosen)" : "");
    pp_page_bar(result, name.text, pp_format_seconds(seconds[next]).text,
                solution->bound_seconds / seconds[next]);
  }
}

pp_status pp_view_link_loads(pp_result *result, const pp_network *network,
                             const pp_schedule *schedule, pp_error *err) {
  double *loads = calloc(pp_link_count(network), sizeof *loads);
  pp_status status =
      loads ? pp_schedule_link_bytes(schedule, network, 1, loads, err) : pp_out_of_memory(err);
  if (status == PP_OK)
    pp_draw_network(result, "Link loads", network, loads);
  free(loads);
  return status;
}
