#include "views/topology.h"

#include "base/format.h"
#include "network/fault_list.h"
#include "views/network_drawing.h"
#include "views/network_figure.h"

enum { LONGEST_SIDE_DRAWN = 40 };

void pp_put_network(json_object *values, const pp_network *network) {
  pp_census census = pp_network_census(network);
  json_object *out = pp_put_object(values, "network");
  pp_put_string(out, "shape", pp_format_shape(network->wiring.shape).text);
  json_object *wraps = pp_put_list(out, "wrap");
  for (int axis = 0; axis < network->wiring.shape.axis_count; axis++)
    pp_put_bool(wraps, NULL, network->wiring.wraps[axis]);
  pp_put_bool(out, "twisted", network->wiring.twisted);
  pp_put_bool(out, "boardfly", network->wiring.boardfly);
  pp_put_number(out, "dead_chips", census.dead_chips);
  pp_put_number(out, "dead_links", census.dead_cables);
  pp_put_number(out, "slow_links", census.slow_cables);
  pp_put_number(out, "link_bytes_per_second", network->link_bytes_per_second);
  pp_put_number(out, "link_latency_seconds", network->hop_seconds);
}

static void show_figures(const pp_network *network, const pp_network_survey *found,
                         pp_result *result) {
  double chips = network->live_count;
  double rate = found->all_to_all_bytes_per_second;
  double bound_rate = found->all_to_all_bound_bytes_per_second;
  bool routed = found->is_routed;
  int cables = pp_network_census(network).cables;
  json_object *values = result->values;
  pp_put_number(values, "chips", chips);
  pp_put_number(values, "links", cables);
  double diameter_seconds = found->distances.diameter * network->hop_seconds;
  pp_put_number(values, "diameter", found->distances.diameter);
  pp_put_number(values, "diameter_seconds", diameter_seconds);
  pp_put_number(values, "mean_hops", found->mean_hops);
  pp_put_number(values, "bisection_links", found->bisection_links);
  pp_put_number(values, "all_to_all_bytes_per_second_per_chip", rate);
  pp_put_number(values, "all_to_all_bound_bytes_per_second_per_chip", bound_rate);
  pp_put_number(values, "achieved_all_to_all_bytes_per_second_per_chip",
                found->achieved_all_to_all_bytes_per_second);
  pp_put_bool(values, "all_to_all_routed", routed);
  pp_put_network(values, network);

  pp_page_add(result, PP_ITEM_HEADLINE, "%s: %s live chip%s, %s link%s of %s each way",
              pp_network_label(network).text, pp_format_digits(chips).text, chips > 1 ? "s" : "",
              pp_format_digits(cables).text, cables == 1 ? "" : "s",
              pp_format_bandwidth(network->link_bytes_per_second).text);
  pp_page_fact(result, "diameter", "%d hops, which take %s", found->distances.diameter,
               pp_format_seconds(diameter_seconds).text);
  pp_page_fact(result, "mean distance", "%.2f hops", found->mean_hops);
  pp_page_fact(result, "bisection", "%d links", found->bisection_links);
  pp_label note = pp_label_printf("with balanced routes; no routing exceeds %s",
                                  pp_format_bandwidth(bound_rate).text);
  if (!routed)
    note = (pp_label){"an upper bound"};
  else if (rate >= bound_rate * (1 - 1e-4))
    note = (pp_label){"the most that any routing gives"};
  pp_page_fact(result, "all-to-all", "%s a chip (%s)", pp_format_bandwidth(rate).text, note.text);
  pp_page_fact(result, "achieved", "%s a chip (predicted, for fixed routes and real links)",
               pp_format_bandwidth(found->achieved_all_to_all_bytes_per_second).text);
  if (!routed)
    pp_result_warn(result,
                   "with faults, all-to-all traffic is routed on up to %s chips; this is its bound",
                   pp_format_digits(PP_MAX_ROUTED_CHIPS).text);
}

void pp_show_topology(const pp_network *network, const pp_network_survey *found, bool always_draws,
                      pp_result *result) {
  static const char caption[] = "Link loads in an all-to-all";
  show_figures(network, found, result);
  pp_figure_network(result, found->link_loads ? caption : "The network", network,
                    found->link_loads);
  const int *extents = network->wiring.shape.extents;
  bool is_small =
      extents[0] <= LONGEST_SIDE_DRAWN && extents[1] <= LONGEST_SIDE_DRAWN && extents[2] == 1;
  if (found->link_loads && (is_small || always_draws || network->wiring.boardfly))
    pp_draw_network(result, caption, network, found->link_loads);
}
