#include "views/ocs_rewiring.h"

#include "base/format.h"
#include "views/ocs.h"

static void show_answer(const pp_rewiring *rewiring, pp_result *result) {
  const pp_slice *torus = &rewiring->torus;
  pp_label rival = pp_label_printf("%s %storus", pp_format_shape(torus->shape).text,
                                   torus->twisted ? "twisted " : "");
  pp_put_number(result->values, "all_to_all_gain", pp_rewiring_gain(rewiring));
  pp_put_bool(result->values, "is_rewired", rewiring->is_better);
  if (!rewiring->is_better) {
    pp_page_add(result, PP_ITEM_HEADLINE,
                "No wiring that was tried carries an all-to-all faster than the %s", rival.text);
    return;
  }
  pp_page_add(result, PP_ITEM_HEADLINE,
              "Rewired, %s carries an all-to-all %.2fx as fast as the %s (computed)",
              pp_slice_name(torus->chip, pp_slice_chips(torus)).text, pp_rewiring_gain(rewiring),
              rival.text);
  pp_page_fact(result, "distances", "%.2f hops on average, and %d at most", rewiring->mean_hops,
               rewiring->diameter);
  pp_page_fact(
      result, "routes",
      "one for each pair, %s of them on the busiest link; no routing here exceeds %s a chip",
      pp_format_digits(rewiring->routes.busiest_link_routes).text,
      pp_format_bandwidth(rewiring->bound_bytes_per_second_per_chip).text);
  pp_result_warn(result, "no way to order such a wiring on Cloud is known; it is not a torus, so "
                         "XLA's rings are gone, and its routes are not checked for deadlock");
}

static void show_rates(const pp_rewiring *rewiring, pp_result *result) {
  pp_begin_rates(&rewiring->rates, result);
  json_object *torus = pp_show_rates("torus", rewiring->torus.twisted ? "twisted torus" : "torus",
                                     rewiring->torus_rates, NULL, result);
  pp_put_bool(torus, "twisted", rewiring->torus.twisted);
  if (!rewiring->is_better)
    return;
  json_object *out =
      pp_show_rates("rewired", "rewired", rewiring->rates, &rewiring->torus_rates, result);
  pp_put_number(out, "all_to_all_bound_bytes_per_second_per_chip",
                rewiring->bound_bytes_per_second_per_chip);
  pp_put_number(out, "mean_hops", rewiring->mean_hops);
  pp_put_number(out, "diameter", rewiring->diameter);
  pp_put_number(out, "busiest_link_routes", rewiring->routes.busiest_link_routes);
}

static void show_gain(const char *key, const pp_job_gain *gain, pp_result *result) {
  double ratio = gain->torus_seconds / gain->rewired_seconds;
  json_object *out = pp_put_object(result->values, key);
  pp_put_number(out, "gain", ratio);
  pp_put_number(out, "torus_seconds", gain->torus_seconds);
  pp_put_number(out, "rewired_seconds", gain->rewired_seconds);
  pp_page_add(result, PP_ITEM_HEADING, "Rewiring makes %s %.2fx as %s (predicted)",
              gain->subject.text, ratio < 1 ? 1 / ratio : ratio, ratio < 1 ? "slow" : "fast");
  pp_page_fact(result, "torus", "%s (%s)", pp_format_seconds(gain->torus_seconds).text,
               gain->torus_plan.text);
  pp_page_fact(result, "rewired", "%s (%s)", pp_format_seconds(gain->rewired_seconds).text,
               gain->rewired_plan.text);
}

static pp_status show(const pp_wired_slice *wired, const pp_rewiring *rewiring,
                      const pp_rewiring_question *asked, pp_result *result, pp_error *err) {
  pp_job_gain gain;
  show_answer(rewiring, result);
  pp_show_cubes(wired, result);
  show_rates(rewiring, result);
  if (asked->model) {
    PP_TRY(pp_step_gain(rewiring, asked->model, &asked->spec, result, &gain, err));
    show_gain("step", &gain, result);
  }
  if (asked->tables) {
    PP_TRY(pp_lookup_gain(rewiring, asked->tables, asked->batch, result, &gain, err));
    show_gain("lookup", &gain, result);
  }
  if (rewiring->is_better && !asked->model && !asked->tables)
    pp_page_add(result, PP_ITEM_TEXT,
                "--model or --tables, with --batch, gives the gain for a job, and --routes writes "
                "the forwarding tables.");
  pp_show_circuits(wired, result);
  if (asked->routes_path) {
    PP_TRY(pp_write_routes(asked->routes_path, wired, rewiring, err));
    pp_page_fact(result, "routes written to", "%s", asked->routes_path);
  }
  return PP_OK;
}

pp_status pp_view_rewiring(pp_wired_slice *wired, const pp_id_list *dead_switches,
                           const pp_rewiring_question *asked, pp_result *result, pp_error *err) {
  if (asked->routes_path && strcmp(asked->routes_path, "-") == 0)
    return pp_invalid(err, "--routes needs a file's name; standard output holds the report");
  pp_pool pool = {0};
  pp_rewiring rewiring;
  pp_status status = pp_rewire_for_all_to_all(wired, dead_switches, &pool, &rewiring, err);
  if (status == PP_OK)
    status = show(wired, &rewiring, asked, result, err);
  pp_pool_free(&pool);
  return status;
}
