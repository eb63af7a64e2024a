#include "serve/serving_spec.h"

#include "frameworks/vllm/rules.h"
#include "graph/kernel.h"

enum { DEFAULT_PROMPT = 1024, DEFAULT_OUTPUT = 128 };

void pp_fit_default_prompt(const pp_model *model, pp_serving_spec *spec) {
  if (spec->prompt_tokens.is_set || spec->prompts || spec->trace)
    return;
  double longest_share = 1 + pp_number_or(spec->length_spread, 0);
  int room =
      (int)(model->longest_tokens / longest_share) - pp_int_or(spec->output_tokens, DEFAULT_OUTPUT);
  if (room > 0 && room < DEFAULT_PROMPT)
    spec->prompt_tokens = pp_some_int(room);
}

pp_load pp_load_of(const pp_serving_spec *spec) {
  int mean_prompt = spec->prompts ? pp_mean_length(spec->prompts) : DEFAULT_PROMPT;
  return (pp_load){
      .trace = spec->trace,
      .prompts = spec->prompt_tokens.is_set ? NULL : spec->prompts,
      .prompt_tokens = pp_int_or(spec->prompt_tokens, mean_prompt),
      .output_tokens = pp_int_or(spec->output_tokens, DEFAULT_OUTPUT),
      .length_spread = pp_number_or(spec->length_spread, 0),
      .clients = pp_int_or(spec->clients, 0),
      .requests_per_second = pp_number_or(spec->requests_per_second, 0),
      .count = spec->trace ? (int)spec->trace->count : pp_int_or(spec->request_count, 0),
      .seed = (uint64_t)pp_int_or(spec->seed, 0),
  };
}

pp_status pp_serving_slice(const pp_serving_spec *spec, const pp_serving_context *context,
                           pp_slice *out_slice, pp_error *err) {
  const pp_hardware_spec *hardware = &spec->hardware;
  pp_slice slice = {.slices = pp_int_or(hardware->slices, 1)};
  if (hardware->chip.text[0] && !hardware->slice.text[0] && hardware->topology.axis_count == 0) {
    PP_TRY_IN(pp_chip_find(context->job.catalogue, hardware->chip.text, &slice.chip, err), err,
              "--chip");
    if (pp_chip_is_gpu(slice.chip) && pp_int_or(spec->prefill_slices, 0) > 0)
      return pp_invalid(err, "--prefill-slices is for TPUs");
    int chips = pp_int_or(hardware->chips, 0);
    if (chips > 0 && pp_is_part_of_host(slice.chip, chips)) {
      slice.shape = (pp_shape){.axis_count = slice.chip->axes, .extents = {chips, 1, 1}};
      pp_result_warn(context->job.warnings,
                     "no slice has %d %s chips, so these are part of a host, %s; the cost is of "
                     "these alone",
                     chips, slice.chip->name,
                     pp_slice_name(slice.chip, slice.chip->chips_per_host).text);
    }
    *out_slice = slice;
    if (chips == 0 || slice.shape.axis_count > 0) {
      if (slice.chip->is_unreleased)
        pp_result_warn(context->job.warnings, "%s", pp_chip_order_obstacle(slice.chip).text);
      return PP_OK;
    }
  }
  return pp_hardware_resolve(hardware, context->job.catalogue, context->job.warnings, out_slice,
                             NULL, err);
}

static double cache_bytes_per_element(const pp_serving_spec *spec, const pp_quantization *weights) {
  if (spec->cache_type.is_set)
    return spec->cache_type.value == PP_AS_F32 ? 4 : spec->cache_type.value == PP_AS_BF16 ? 2 : 1;
  /* The published quantised servers quantise the cache too. */
  return pp_weights_are_quantized(weights) || weights->cache_bits > 0 ? 1 : 2;
}

pp_deployment pp_start_deployment(const pp_serving_spec *spec, const pp_serving_context *context,
                                  pp_slice slice) {
  const pp_model *model = context->job.model;
  pp_server server = pp_int_or(spec->server, PP_VLLM);
  pp_load load = pp_load_of(spec);
  pp_load_lengths lengths = pp_lengths_of_load(&load);
  pp_deployment deployment = {
      .model = model,
      .constants = pp_calibration_resolve(context->job.calibration, slice.chip, PP_MAXTEXT),
      .slice = slice,
      .prefill_slices = pp_int_or(spec->prefill_slices, 0),
      .weights = spec->weight_type.is_set ? pp_weights_of_type(model, spec->weight_type.value)
                                          : model->quantization,
      .cache_by_batch = pp_int_or(spec->cache_by_batch, 0),
      .cache_on_host = pp_int_or(spec->cache_on_host, 0),
      .server = server,
      .is_bare_loop = server == PP_JETSTREAM || pp_chip_is_gpu(slice.chip) ||
                      (!spec->server.is_set && !pp_asks_about_load(spec)),
      .hbm_share = pp_number_or(spec->hbm_share, pp_rules_of_server[server].hbm_share),
      .longest_tokens = lengths.longest_prompt + lengths.longest_output,
      .draft_tokens = spec->drafting.tokens,
      .draft_success = spec->drafting.success,
  };
  deployment.cache_bytes_per_element = cache_bytes_per_element(spec, &deployment.weights);
  deployment.server_constants = deployment.is_bare_loop
                                    ? pp_bare_loop_constants(&deployment.constants)
                                    : context->servers->servers[server];
  if (server != PP_VLLM || pp_chip_is_gpu(slice.chip) ||
      pp_vllm_caches_prefixes(model, deployment.draft_tokens))
    deployment.prefix_hit = pp_number_or(spec->prefix_hit, 0);
  return deployment;
}

/* Some servers count a replica's devices in --tp, and others only those of one rank. */
int pp_stated_tp(const pp_serving_spec *spec) {
  int ep = pp_int_or(spec->ep, 1);
  int ranks = pp_int_or(spec->attention_dp, 1);
  if (!spec->tp.is_set)
    return ep > 1 ? ep : 0;
  int tp = spec->tp.value;
  if (tp % ranks == 0 && ep <= tp)
    return tp;
  return ranks == 1 && ep % tp == 0 ? ep : tp * ranks;
}

/* Servers deal whole experts if they can. A bare loop does only where a part of one would be
 * narrower than the lanes, and so mostly padding. */
static bool deals_experts(const pp_deployment *deployment) {
  const pp_graph *graph = &deployment->model->graph;
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    const pp_node *gate = pp_region_find_name(graph, region, PP_TENSOR_EXPERT_GATE);
    if (gate)
      return deployment->tp > 1 && region->experts % deployment->tp == 0 &&
             (!deployment->is_bare_loop || gate->features.size / deployment->tp < PP_LANES);
  }
  return false;
}

static void set_limits(const pp_serving_spec *spec, pp_deployment *deployment) {
  const pp_server_rules *rules = &pp_rules_of_server[deployment->server];
  double ranks = (double)pp_deployment_replicas(deployment) * deployment->attention_dp;
  double clients = ceil(pp_int_or(spec->clients, 0) / ranks);
  double tokens_each = 1 + deployment->draft_tokens;
  double sequences = fmax(rules->sequences, clients);
  if (rules->mixes_prefill && spec->batched_tokens.is_set)
    sequences = fmin(sequences, floor(spec->batched_tokens.value / tokens_each));
  deployment->most_sequences = pp_int_or(spec->most_sequences, (int)fmax(1, sequences));
  int tokens = rules->batched_tokens;
  if (!pp_asks_about_load(spec) && tokens == 0)
    tokens = pp_rules_of_server[PP_VLLM].batched_tokens;
  while (rules->mixes_prefill && tokens < deployment->most_sequences * tokens_each)
    tokens *= 2;
  deployment->batched_tokens = pp_int_or(spec->batched_tokens, tokens);
}

void pp_lay_out(const pp_serving_spec *spec, int tp, pp_deployment *deployment) {
  int ranks = 1;
  if (deployment->server == PP_VLLM && !deployment->is_bare_loop &&
      pp_has_latent_attention(deployment->model))
    ranks = tp;
  else if (spec->tp.is_set && tp > spec->tp.value)
    ranks = tp / spec->tp.value;
  deployment->tp = tp;
  deployment->attention_dp = pp_int_or(spec->attention_dp, ranks);
  deployment->deals_experts = spec->ep.is_set ? spec->ep.value > 1 : deals_experts(deployment);
  set_limits(spec, deployment);
}

pp_label pp_layout_fault(const pp_deployment *deployment) {
  int devices = pp_devices_in_slice(&deployment->slice);
  if (devices % deployment->tp != 0)
    return pp_label_printf("--tp %d does not divide the slice's %d devices", deployment->tp,
                           devices);
  if (deployment->tp % deployment->attention_dp != 0)
    return pp_label_printf("--attention-dp %d does not divide a replica's %d devices",
                           deployment->attention_dp, deployment->tp);
  return pp_vllm_layout_fault(deployment->model, deployment->tp, deployment->attention_dp,
                              deployment->deals_experts);
}
