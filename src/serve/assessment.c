#include "serve/assessment.h"

#include <math.h>

pp_status pp_assess(const pp_deployment *deployment, const pp_load *load,
                    pp_assessment *out_assessment, pp_error *err) {
  pp_step_prices prices;
  pp_step_prices_build(deployment, &prices);
  PP_TRY(pp_check_room(&prices, load, err));
  pp_assessment assessment = {.deployment = *deployment,
                              .memory = prices.memory,
                              .slots = pp_replica_slots(&prices, load) *
                                       pp_deployment_replicas(deployment)};
  pp_service *service = &assessment.service;
  PP_TRY(pp_deployment_capacity(&prices, load, &assessment.most_requests_per_second, err));
  PP_TRY(pp_simulate_load(&prices, load, service, err));
  if (load->clients > 0) /* Clients that keep in step get more than random arrivals do. */
    assessment.most_requests_per_second =
        fmax(assessment.most_requests_per_second, service->requests_per_second);
  assessment.sustains_rate = load->requests_per_second <= assessment.most_requests_per_second;
  if (!assessment.sustains_rate && load->count == 0) {
    double share = assessment.most_requests_per_second / load->requests_per_second;
    service->requests_per_second *= share;
    service->output_tokens_per_second *= share;
    service->running_requests *= share;
  }
  *out_assessment = assessment;
  return PP_OK;
}

static pp_load at_rate(const pp_load *load, double requests_per_second) {
  pp_load steady = *load;
  steady.clients = 0;
  steady.count = 0;
  steady.requests_per_second = requests_per_second;
  steady.is_rough = true;
  return steady;
}

pp_status pp_simulate_idle(pp_step_prices *prices, const pp_load *load, pp_service *out_service,
                           pp_error *err) {
  enum { VARIED_REQUESTS = 300 };
  pp_load lone = *load;
  lone.requests_per_second = 0;
  lone.clients = 1;
  lone.count = load->prompts || load->length_spread > 0 ? VARIED_REQUESTS : 1;
  if (load->trace)
    lone.count = (int)load->trace->count;
  return pp_simulate_load(prices, &lone, out_service, err);
}

static pp_status add_point(pp_step_prices *prices, const pp_load *load, pp_load_curve *curve,
                           pp_error *err) {
  pp_service service;
  PP_TRY(pp_simulate_load(prices, load, &service, err));
  int place = curve->count;
  for (; place > 0 && (load->clients > 0 ? curve->points[place - 1].clients > load->clients
                                         : curve->points[place - 1].service.requests_per_second >
                                               service.requests_per_second);
       place--)
    curve->points[place] = curve->points[place - 1];
  curve->points[place].clients = load->clients;
  curve->points[place].service = service;
  curve->count++;
  return PP_OK;
}

static pp_status add_rates(pp_step_prices *prices, const pp_assessment *assessment,
                           const pp_load *load, pp_load_curve *curve, pp_error *err) {
  static const double shares[] = {0.1, 0.3, 0.5, 0.7, 0.85, 0.95};
  double own_share = assessment->service.requests_per_second / assessment->most_requests_per_second;
  for (size_t i = 0; i < PP_COUNT(shares); i++) {
    pp_load other = at_rate(load, shares[i] * assessment->most_requests_per_second);
    /* These are rough, so one next to the assessed load would only add noise. */
    if (!assessment->sustains_rate || fabs(shares[i] - own_share) > 0.04)
      PP_TRY(add_point(prices, &other, curve, err));
  }
  return PP_OK;
}

static pp_status add_clients(pp_step_prices *prices, const pp_assessment *assessment,
                             const pp_load *load, pp_load_curve *curve, pp_error *err) {
  double fewest = pp_deployment_replicas(&assessment->deployment);
  double most = fmin(assessment->slots, PP_MAX_REQUESTS / 16.0);
  int growth = most / fewest > 256 ? 4 : 2;
  pp_load other = *load;
  other.count = 0;
  for (other.clients = (int)fmin(fewest, most); curve->count < PP_MAX_CURVE_POINTS;
       other.clients = (int)fmin((double)growth * other.clients, most)) {
    if (other.clients != load->clients)
      PP_TRY(add_point(prices, &other, curve, err));
    if (other.clients >= most)
      break;
  }
  return PP_OK;
}

static pp_status find_most_within(pp_step_prices *prices, const pp_assessment *assessment,
                                  const pp_load *load, pp_targets targets, double *out_rate,
                                  pp_error *err) {
  enum { HALVINGS = 7 };
  double low = 0;
  double high = assessment->most_requests_per_second;
  /* What is known of the assessed rate stands, whatever rougher runs say. */
  if (load->requests_per_second > 0 && load->count == 0 && assessment->sustains_rate)
    *(pp_meets_targets(assessment, targets) ? &low : &high) = load->requests_per_second;
  for (int i = 0; i < HALVINGS || (low == 0 && i < 3 * HALVINGS); i++) {
    pp_load other = at_rate(load, (low + high) / 2);
    bool meets;
    PP_TRY(pp_load_meets_targets(prices, &other, targets, &meets, err));
    *(meets ? &low : &high) = other.requests_per_second;
  }
  *out_rate = low;
  return PP_OK;
}

pp_status pp_trace_load_curve(const pp_assessment *assessment, const pp_load *load,
                              pp_targets targets, pp_load_curve *out_curve, pp_error *err) {
  pp_step_prices prices;
  pp_step_prices_build(&assessment->deployment, &prices);
  *out_curve = (pp_load_curve){.count = assessment->sustains_rate,
                               .points[0] = {load->clients, assessment->service},
                               .most_within_targets = assessment->most_requests_per_second};
  PP_TRY((load->clients > 0 ? add_clients : add_rates)(&prices, assessment, load, out_curve, err));
  if (!pp_has_targets(targets))
    return PP_OK;
  PP_TRY(pp_simulate_idle(&prices, load, &out_curve->idle, err));
  out_curve->most_within_targets = 0;
  if (pp_target_ratio(&out_curve->idle, targets) > 1)
    return PP_OK;
  return find_most_within(&prices, assessment, load, targets, &out_curve->most_within_targets, err);
}
