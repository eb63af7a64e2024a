#include "advice/server_rules.h"

#include "base/format.h"
#include <stdlib.h>

static const double least_worthwhile_gain = 0.08;

typedef struct {
  const pp_serving_context *context;
  const pp_assessment *base;
  pp_load load;
  pp_targets targets;
  pp_advice_list *advice;
} review;

/* 0 if the server would not start. */
static pp_status capacity_of(const review *self, const pp_serving_spec *spec, int tp,
                             pp_deployment *out_deployment, double *out_rate, pp_error *err) {
  *out_rate = 0;
  *out_deployment = pp_start_deployment(spec, self->context, self->base->deployment.slice);
  pp_lay_out(spec, tp, out_deployment);
  if (pp_layout_fault(out_deployment).text[0])
    return PP_OK;
  pp_step_prices prices;
  pp_step_prices_build(out_deployment, &prices);
  if (pp_check_room(&prices, &self->load, NULL) != PP_OK)
    return PP_OK;
  return pp_deployment_capacity(&prices, &self->load, out_rate, err);
}

static pp_status offer(const review *self, const pp_serving_spec *spec, int tp, pp_advice advice,
                       const char *what, pp_error *err) {
  double before = self->base->most_requests_per_second;
  double rate;
  pp_deployment changed;
  PP_TRY(capacity_of(self, spec, tp, &changed, &rate, err));
  if (rate < (1 + least_worthwhile_gain) * before)
    return PP_OK;
  pp_step_prices prices;
  pp_step_prices_build(&changed, &prices);
  pp_service service;
  PP_TRY(pp_simulate_load(&prices, &self->load, &service, err));
  bool is_slower = self->load.clients > 0 &&
                   service.requests_per_second < self->base->service.requests_per_second;
  double worst_ratio = self->base->sustains_rate
                           ? fmax(1, pp_target_ratio(&self->base->service, self->targets))
                           : INFINITY;
  if (is_slower || pp_target_ratio(&service, self->targets) > worst_ratio)
    return PP_OK;
  advice.gain_seconds = 1 / before - 1 / rate;
  advice.flags = advice.fix;
  pp_label latency = {", which is still too few"};
  if (rate >= self->load.requests_per_second)
    latency = pp_label_printf("; under this load, about %s a token",
                              pp_format_seconds(service.per_token.median).text);
  pp_advise(self->advice, advice, "%s: up to %s requests a second%s.", what,
            pp_format_digits(rate).text, latency.text);
  return PP_OK;
}

static pp_status review_replicas(const review *self, pp_serving_spec spec, pp_error *err) {
  const pp_deployment *base = &self->base->deployment;
  int devices = pp_devices_in_slice(&base->slice);
  if (spec.ep.is_set || spec.attention_dp.is_set)
    return PP_OK;
  int best_tp = base->tp;
  double best_rate = self->base->most_requests_per_second;
  for (int tp = 1; tp <= devices; tp++) {
    pp_deployment trial;
    double rate = 0;
    spec.tp = pp_some_int(tp);
    if (devices % tp == 0 && tp != base->tp)
      PP_TRY(capacity_of(self, &spec, tp, &trial, &rate, err));
    best_tp = rate > best_rate ? tp : best_tp;
    best_rate = fmax(best_rate, rate);
  }
  if (best_tp == base->tp)
    return PP_OK;
  spec.tp = pp_some_int(best_tp);
  pp_label fix = pp_label_printf("--tp %d", best_tp);
  bool is_narrower = best_tp < base->tp;
  return offer(self, &spec, best_tp,
               (pp_advice){.rule = is_narrower ? "tp-bound" : "sharding", .fix = fix.text},
               is_narrower ? "Run more replicas of fewer devices"
                           : "Spread each replica over more devices",
               err);
}

static pp_serving_spec quantized(const pp_serving_spec *spec) {
  pp_serving_spec changed = *spec;
  changed.weight_type = pp_some_int(PP_AS_FP8);
  changed.cache_type = pp_some_int(PP_AS_FP8);
  return changed;
}

static const pp_advice quantizing = {.rule = "weight-dtype",
                                     .gain_seconds = PP_GAIN_UNKNOWN,
                                     .fix = "--weight-dtype fp8 --kv-dtype fp8",
                                     .flags = "--weight-dtype fp8 --kv-dtype fp8"};

pp_status pp_review_server(const pp_serving_spec *spec, const pp_serving_context *context,
                           const pp_assessment *assessment, pp_advice_list *advice, pp_error *err) {
  const pp_deployment *base = &assessment->deployment;
  review self = {.context = context,
                 .base = assessment,
                 .load = pp_load_of(spec),
                 .targets = pp_targets_of(spec),
                 .advice = advice};
  self.load.is_rough = true;
  if (self.load.requests_per_second > 0) /* A rough steady state is quicker than a long run. */
    self.load.count = 0;
  PP_TRY(review_replicas(&self, *spec, err));
  pp_serving_spec changed = *spec;
  changed.cache_type = pp_some_int(PP_AS_FP8);
  if (base->cache_bytes_per_element > 1)
    PP_TRY(offer(&self, &changed, base->tp,
                 (pp_advice){.rule = "kv-dtype", .fix = "--kv-dtype fp8"},
                 "Quantise the KV cache, and check the outputs", err));
  changed = quantized(spec);
  if (!pp_weights_are_quantized(&base->weights))
    PP_TRY(offer(&self, &changed, base->tp, quantizing,
                 "Serve an fp8 checkpoint with an fp8 cache, and check the outputs", err));
  changed = *spec;
  changed.batched_tokens = pp_some_int(4 * base->batched_tokens);
  pp_label fix = pp_label_printf("--max-batched-tokens %d", changed.batched_tokens.value);
  if (base->batched_tokens > 0 && changed.batched_tokens.value <= PP_LONGEST_REQUEST)
    PP_TRY(offer(&self, &changed, base->tp, (pp_advice){.rule = "small-batch", .fix = fix.text},
                 "Prefill more in each step", err));
  return PP_OK;
}

pp_status pp_review_search(const pp_serving_spec *spec, const pp_serving_context *context,
                           const pp_deployments *found, pp_advice_list *advice, pp_error *err) {
  const pp_deployment *best = &found->items[0].deployment;
  if (pp_weights_are_quantized(&best->weights))
    return PP_OK;
  pp_serving_spec changed = quantized(spec);
  pp_deployments narrower;
  pp_status status = pp_search_deployments(&changed, context, 1, &narrower, err);
  if (status != PP_OK)
    return status == PP_ERR_NO_ANSWER ? PP_OK : status;
  const pp_deployment *other = &narrower.items[0].deployment;
  double dollars = pp_deployment_dollars_per_hour(other);
  bool is_cheaper = dollars < (1 - least_worthwhile_gain) * pp_deployment_dollars_per_hour(best);
  if (!narrower.misses_targets && (found->misses_targets || is_cheaper))
    pp_advise(advice, quantizing,
              "With an fp8 checkpoint and an fp8 cache, %s would do, for %s an hour. Check the "
              "outputs first.",
              pp_deployment_hardware(other).text, pp_format_dollars(dollars).text);
  return PP_OK;
}
