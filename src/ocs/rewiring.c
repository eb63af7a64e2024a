#include "ocs/rewiring.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/format.h"
#include "network/achieved.h"

pp_status pp_shape_of_healthy_cubes(const pp_chip *chip, const pp_pod *pod, pp_shape *out_shape,
                                    pp_error *err) {
  if (pp_pod_healthy_cubes(pod) == 0)
    return pp_fail(err, PP_ERR_NO_ANSWER, "every cube is dead");
  return pp_slice_default_shape(chip, pp_pod_healthy_cubes(pod) * pp_pod_cube_chips(pod), out_shape,
                                err);
}

static pp_status rates_with_outage(const pp_slice *slice, const pp_id_list *dead_switches,
                                   pp_fabric_rates *out_rates, pp_error *err) {
  if (dead_switches->count == 0)
    return pp_torus_rates(slice, out_rates, err);
  pp_switch_outage outage;
  pp_status status =
      pp_switch_outage_of(slice, dead_switches->ids, dead_switches->count, &outage, err);
  *out_rates = outage.rates;
  pp_switch_outage_free(&outage);
  PP_TRY_IN(status, err, "--dead-switch: the torus to compare with");
  return PP_OK;
}

static pp_status choose_torus(pp_slice slice, const pp_id_list *dead_switches,
                              pp_rewiring *rewiring, pp_error *err) {
  for (int twisted = 0; twisted <= 1; twisted++) {
    pp_fabric_rates rates;
    slice.twisted = twisted;
    if (pp_slice_check(&slice, NULL) != PP_OK)
      continue;
    PP_TRY(rates_with_outage(&slice, dead_switches, &rates, err));
    if (rates.all_to_all_bytes_per_second_per_chip >
        rewiring->torus_rates.all_to_all_bytes_per_second_per_chip) {
      rewiring->torus = slice;
      rewiring->torus_rates = rates;
    }
  }
  return PP_OK;
}

static pp_status search(const pp_wired_slice *wired, const pp_id_list *dead_switches, pp_pool *pool,
                        pp_rewiring *rewiring, pp_error *err) {
  pp_shifted_wiring *wiring = &rewiring->wiring;
  wiring->cube_side = wired->pod.cube_side;
  wiring->cube_count = wired->after.cube_count;
  for (int i = 0; i < dead_switches->count; i++)
    wiring->is_dead[dead_switches->ids[i]] = true;
  PP_TRY(pp_choose_shifts(wiring, &rewiring->mean_hops, &rewiring->diameter, err));
  PP_TRY(pp_route_shifted(wiring, pool, &rewiring->routes, err));
  double link = wired->slice.chip->link_bytes_per_second;
  double chips = pp_slice_chips(&wired->slice);
  double links_a_chip = PP_PORTS - 2.0 * dead_switches->count / pp_shifted_spots(wiring);
  double all_to_all = (chips - 1) * link / rewiring->routes.busiest_link_routes;
  rewiring->bound_bytes_per_second_per_chip = links_a_chip * link / rewiring->mean_hops;
  rewiring->rates = (pp_fabric_rates){
      .allreduce_bytes_per_second = link * links_a_chip / 2 * chips / (chips - 1),
      .all_to_all_bytes_per_second_per_chip = all_to_all,
      .achieved_all_to_all_bytes_per_second_per_chip = all_to_all * PP_ALL_TO_ALL_PAYLOAD_SHARE};
  return PP_OK;
}

pp_status pp_rewire_for_all_to_all(pp_wired_slice *wired, const pp_id_list *dead_switches,
                                   pp_pool *pool, pp_rewiring *out_rewiring, pp_error *err) {
  const double least_gain = 1.005;
  if (!pp_slice_has_fabrics(&wired->slice, &wired->pod))
    return pp_fail(err, PP_ERR_NO_ANSWER, "%s has no optical links to rewire; give whole cubes",
                   pp_format_shape(wired->slice.shape).text);
  if (wired->pod.cube_side > PP_MAX_SHIFTED_SIDE)
    return pp_invalid(err, "the limit for rewiring is cubes of %d chips", PP_MAX_CUBE_CHIPS);
  *out_rewiring = (pp_rewiring){0};
  PP_TRY(choose_torus(wired->slice, dead_switches, out_rewiring, err));
  PP_TRY(search(wired, dead_switches, pool, out_rewiring, err));
  bool is_better = pp_rewiring_gain(out_rewiring) >= least_gain;
  out_rewiring->is_better = is_better;
  if (!is_better)
    out_rewiring->rates = out_rewiring->torus_rates;
  wired->slice.twisted = !is_better && out_rewiring->torus.twisted;
  pp_allocation *both[] = {&wired->before, &wired->after};
  for (size_t i = 0; i < PP_COUNT(both); i++) {
    both[i]->twisted = wired->slice.twisted;
    both[i]->is_shifted = is_better;
    memcpy(both[i]->shifts, out_rewiring->wiring.shifts, sizeof both[i]->shifts);
  }
  return PP_OK;
}

pp_chip pp_rewired_chip(const pp_rewiring *rewiring) {
  pp_chip chip = *rewiring->torus.chip;
  chip.rewired_load =
      chip.link_bytes_per_second / rewiring->rates.all_to_all_bytes_per_second_per_chip;
  chip.rewired_diameter = rewiring->diameter;
  return chip;
}

pp_status pp_write_routes(const char *path, const pp_wired_slice *wired,
                          const pp_rewiring *rewiring, pp_error *err) {
  if (!rewiring->is_better)
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "--routes: the torus stays, and it routes one axis after another");
  const pp_shifted_wiring *wiring = &rewiring->wiring;
  int spots = pp_shifted_spots(wiring);
  pp_buffer text = {0};
  pp_buffer_printf(&text, "{\"format\": \"podplan-routes\", \"version\": 1, \"cube_side\": %d,\n",
                   wiring->cube_side);
  for (int place = 0; place < wiring->cube_count; place++)
    pp_buffer_printf(&text, "%s%d", place ? ", " : " \"cubes\": [", wired->after.cubes[place]);
  for (int i = 0; i < pp_pod_switches(&wired->pod); i++)
    pp_buffer_printf(&text, "%s%s", i ? ", " : "],\n \"shifts\": [",
                     wiring->is_dead[i] ? "null" : pp_label_printf("%d", wiring->shifts[i]).text);
  pp_buffer_printf(&text, "],\n \"busiest_link_routes\": %d,\n",
                   rewiring->routes.busiest_link_routes);
  const uint8_t *port = rewiring->routes.ports;
  for (int destination = 0; destination < spots; destination++) {
    pp_buffer_printf(&text, "%s\n  \"", destination ? "\"," : " \"tables\": [");
    for (int chip = 0; chip < spots * wiring->cube_count; chip++)
      pp_buffer_append(&text, &"XxYyZz."[*port++], 1);
  }
  pp_buffer_printf(&text, "\"]}\n");
  pp_status status =
      text.failed ? pp_out_of_memory(err) : pp_file_write_output(path, text.data, text.length, err);
  pp_buffer_free(&text);
  return status;
}
