/* What a user leaves open on named hardware: the slice of a chip, and the devices of a replica. */
#include "serve/serving_spec.h"

#include "frameworks/vllm/rules.h"

/* The most devices in a replica that a server accepts; 0 if it accepts no count. */
static int most_accepted(const pp_serving_spec *spec, pp_deployment trial) {
  int devices = pp_devices_in_slice(&trial.slice);
  for (int tp = devices; tp > 0; tp--) {
    if (devices % tp != 0)
      continue;
    pp_lay_out(spec, tp, &trial);
    if (!pp_layout_fault(&trial).text[0])
      return tp;
  }
  return 0;
}

int pp_most_vllm_devices(const pp_deployment *deployment) {
  return most_accepted(&(pp_serving_spec){0}, *deployment);
}

static pp_status refuse_layout(const pp_serving_spec *spec, const pp_deployment *deployment,
                               pp_error *err) {
  pp_serving_spec open = *spec;
  open.tp.is_set = false;
  int tp = most_accepted(&open, *deployment);
  pp_label fault = pp_layout_fault(deployment);
  if (tp > 0 && pp_int_or(spec->ep, 1) == 1)
    return pp_invalid(err, "%s; try --tp %d", fault.text, tp);
  return pp_invalid(err, "%s", fault.text);
}

/* A bare loop can pad heads that the devices do not divide; nothing can pad a mesh. */
static bool can_be_padded(const pp_deployment *deployment) {
  return pp_devices_in_slice(&deployment->slice) % deployment->tp == 0 &&
         deployment->tp % deployment->attention_dp == 0 &&
         (!deployment->deals_experts ||
          pp_model_routed_experts(deployment->model) % deployment->tp == 0);
}

/* Whether the batch then fits. Padding the heads and sharing the cache are the price of room. */
static bool lay_out_batch(const pp_serving_spec *spec, pp_serving *serving) {
  pp_deployment *deployment = &serving->deployment;
  int devices = pp_devices_in_slice(&deployment->slice);
  int stated = pp_stated_tp(spec);
  int accepted = stated > 0 ? stated : most_accepted(spec, *deployment);
  deployment->cache_by_batch = pp_int_or(spec->cache_by_batch, 0);
  pp_lay_out(spec, accepted > 0 ? accepted : devices, deployment);
  if (!can_be_padded(deployment))
    return false;
  if (pp_serve(serving).fits)
    return true;
  if (stated == 0)
    pp_lay_out(spec, devices, deployment);
  if (!can_be_padded(deployment))
    return false;
  bool fits = pp_serve(serving).fits;
  if (fits || spec->cache_by_batch.is_set)
    return fits;
  deployment->cache_by_batch = true;
  deployment->cache_by_batch = pp_serve(serving).fits;
  return deployment->cache_by_batch;
}

bool pp_grow_slice(pp_slice *slice) {
  int sizes[PP_MAX_SLICE_SIZES];
  int count = pp_slice_sizes(slice->chip, sizes);
  int chips = slice->shape.axis_count > 0 ? pp_slice_chips(slice) : 0;
  for (int i = 0; i < count; i++) {
    if (sizes[i] > chips && pp_slice_size_is_common(slice->chip, sizes[i]))
      return pp_slice_default_shape(slice->chip, sizes[i], &slice->shape, NULL) == PP_OK;
  }
  return false;
}

static void warn_of_batch(const pp_serving_spec *spec, const pp_serving *serving,
                          pp_result *warnings) {
  const pp_deployment *deployment = &serving->deployment;
  const pp_model *model = deployment->model;
  if (deployment->cache_by_batch && !spec->cache_by_batch.is_set)
    pp_result_warn(warnings,
                   "the KV cache fits only if devices share it by sequence rather than copy "
                   "its heads, which is assumed; vLLM's options below do not do that");
  if (deployment->cache_on_host)
    pp_result_warn(warnings,
                   "vLLM does not decode from host memory, so its options leave that out");
  if (model->longest_tokens > 0 && deployment->longest_tokens > model->longest_tokens)
    pp_result_warn(warnings,
                   "prompt and output, %d tokens, are beyond the %d that the model's config states",
                   deployment->longest_tokens, model->longest_tokens);
}

pp_status pp_serving_resolve(const pp_serving_spec *spec, const pp_serving_context *context,
                             pp_serving *out_serving, pp_error *err) {
  pp_slice slice;
  PP_TRY(pp_serving_slice(spec, context, &slice, err));
  pp_load load = pp_load_of(spec);
  pp_serving serving = {.deployment = pp_start_deployment(spec, context, slice),
                        .batch = pp_int_or(spec->batch, 1),
                        .prompt_tokens = load.prompt_tokens,
                        .output_tokens = load.output_tokens};
  /* If nothing fits, the largest slice is left, to say what is short. */
  if (slice.shape.axis_count > 0)
    lay_out_batch(spec, &serving);
  else
    while (pp_grow_slice(&serving.deployment.slice) && !lay_out_batch(spec, &serving))
      continue;
  if (!can_be_padded(&serving.deployment))
    return refuse_layout(spec, &serving.deployment, err);
  warn_of_batch(spec, &serving, context->job.warnings);
  *out_serving = serving;
  return PP_OK;
}

pp_serving pp_serving_in_vllm(const pp_serving_spec *spec, const pp_serving_context *context,
                              const pp_serving *serving) {
  pp_serving_spec own = *spec;
  own.server = pp_some_int(PP_VLLM);
  own.cache_by_batch = own.cache_on_host = (pp_optional_int){0};
  if (serving->deployment.attention_dp > 1)
    own.attention_dp = pp_some_int(serving->deployment.attention_dp);
  pp_serving in_vllm = *serving;
  in_vllm.deployment = pp_start_deployment(&own, context, serving->deployment.slice);
  pp_lay_out(&own, serving->deployment.tp, &in_vllm.deployment);
  return in_vllm;
}

static bool lay_out_server(const pp_serving_spec *spec, pp_deployment *deployment) {
  int tp = pp_stated_tp(spec) > 0 ? pp_stated_tp(spec) : most_accepted(spec, *deployment);
  pp_lay_out(spec, tp > 0 ? tp : pp_devices_in_slice(&deployment->slice), deployment);
  return !pp_layout_fault(deployment).text[0];
}

static bool holds_all_clients(const pp_deployment *deployment, const pp_load *load) {
  pp_step_prices prices;
  pp_step_prices_build(deployment, &prices);
  return pp_check_room(&prices, load, NULL) == PP_OK &&
         pp_replica_slots(&prices, load) * pp_deployment_replicas(deployment) >= load->clients;
}

pp_status pp_deployment_resolve(const pp_serving_spec *spec, const pp_serving_context *context,
                                pp_deployment *out_deployment, pp_error *err) {
  pp_slice slice;
  PP_TRY(pp_serving_slice(spec, context, &slice, err));
  pp_error unpriced;
  if (pp_require_price(slice.chip, &unpriced) != PP_OK)
    pp_result_warn(context->job.warnings, "%s", unpriced.message);
  pp_deployment deployment = pp_start_deployment(spec, context, slice);
  pp_load load = pp_load_of(spec);
  if (slice.shape.axis_count > 0)
    lay_out_server(spec, &deployment);
  else
    while (pp_grow_slice(&deployment.slice) &&
           !(lay_out_server(spec, &deployment) && holds_all_clients(&deployment, &load)))
      continue;
  *out_deployment = deployment;
  return pp_layout_fault(&deployment).text[0] ? refuse_layout(spec, &deployment, err) : PP_OK;
}
