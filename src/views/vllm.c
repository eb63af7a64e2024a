#include "views/vllm.h"

#include "base/format.h"
#include "serve/serving_spec.h"
/* vLLM reads the weights' type from the checkpoint, and has no option that changes it. */
static bool needs_other_checkpoint(const pp_deployment *deployment) {
  const pp_quantization *stored = &deployment->model->quantization;
  for (int group = 0; group < PP_MATRICES_OF_HEAD; group++) {
    if (deployment->weights.formats[group].bits != stored->formats[group].bits)
      return true;
  }
  return false;
}

pp_vllm_launch pp_vllm_launch_of(const pp_deployment *deployment, const pp_replica_memory *memory,
                                 const char *checkpoint) {
  const pp_slice *slice = &deployment->slice;
  return (pp_vllm_launch){
      .model = deployment->model,
      .checkpoint = needs_other_checkpoint(deployment) ? "" : checkpoint,
      .slice = *slice,
      .is_part_of_host = pp_is_part_of_host(slice->chip, pp_slice_chips(slice)),
      .tp = deployment->tp,
      .attention_dp = deployment->attention_dp,
      .deals_experts = deployment->deals_experts,
      .longest_tokens = deployment->longest_tokens,
      .most_sequences = deployment->most_sequences,
      .batched_tokens = deployment->batched_tokens,
      .hbm_share = memory->hbm_share,
      .has_8_bit_cache =
          deployment->cache_bytes_per_element<2, .caches_prefixes = deployment->prefix_hit> 0,
      .holds_prompts = true,
      .draft_tokens = deployment->draft_tokens,
      .kv_role = deployment->prefill_slices > 0 ? PP_KV_CONSUMER : PP_KV_KEPT,
  };
}

void pp_put_vllm_command(const pp_vllm_launch *launch, json_object *out, const char *key) {
  pp_buffer line = {0};
  pp_vllm_spell_command(launch, &line);
  pp_put_string(out, key, pp_buffer_text(&line));
  pp_buffer_free(&line);
}

static void show_line(const pp_vllm_launch *launch, pp_result *result) {
  pp_buffer line = {0};
  pp_vllm_spell_command(launch, &line);
  pp_page_add(result, PP_ITEM_CODE, "%s", pp_buffer_text(&line));
  result->out_of_memory |= line.failed;
  pp_buffer_free(&line);
}

static void show_needs(const pp_deployment *deployment, const pp_vllm_launch *launch,
                       pp_result *result) {
  pp_buffer needs = {0};
  if (!launch->checkpoint[0])
    pp_buffer_join(&needs, " ", "Set MODEL to the name or the folder of the %s checkpoint.",
                   pp_weights_name(deployment).text);
  if (launch->draft_tokens > 0)
    pp_buffer_join(&needs, " ", "Set DRAFT_MODEL to an EAGLE-3 drafter for it.");
  if (pp_slice_total_hosts(&launch->slice) > launch->slice.slices)
    pp_buffer_join(&needs, " ", "Join a slice's hosts in a Ray cluster, and run it on the head.");
  if (deployment->prefill_slices > 0)
    pp_buffer_join(&needs, " ",
                   "The first line is for the slices that decode and the second for those that "
                   "prefill; a proxy sends each request to one of the latter, then of the former.");
  else if (launch->slice.slices > 1)
    pp_buffer_join(&needs, " ", "Run it on each of the %d slices, behind a load balancer.",
                   launch->slice.slices);
  if (pp_vllm_support_of(launch->slice.chip) == PP_VLLM_EXPERIMENTAL)
    pp_buffer_join(&needs, " ", "vLLM calls its support of %s experimental.",
                   launch->slice.chip->name);
  if (needs.length > 0)
    pp_page_add(result, PP_ITEM_TEXT, "%s", pp_buffer_text(&needs));
  pp_buffer_free(&needs);
}

void pp_show_vllm(const pp_deployment *deployment, const pp_vllm_launch *launch,
                  pp_result *result) {
  pp_page_add(result, PP_ITEM_HEADING, "Start vLLM");
  show_line(launch, result);
  if (deployment->prefill_slices > 0) {
    pp_vllm_launch prefilling = *launch;
    prefilling.kv_role = PP_KV_PRODUCER;
    show_line(&prefilling, result);
  }
  show_needs(deployment, launch, result);
}

/* Empty if vLLM starts, or if the batch does not fit in any case. */
static pp_label obstacle_to_batch(const pp_deployment *deployment, const pp_served *served,
                                  bool fits_otherwise) {
  pp_label fault = pp_layout_fault(deployment);
  if (fault.text[0])
    return pp_label_printf("%.64s, so it needs --tp %d or less", fault.text,
                           pp_most_vllm_devices(deployment));
  if (served->max_batch > 0 || !fits_otherwise)
    return fault;
  return pp_label_printf(
      "its layout has %s of weights a device, and no room for the KV cache; see --server vllm",
      pp_format_bytes(served->memory.weight_bytes).text);
}

void pp_show_batch_in_vllm(const pp_serving *serving, const pp_serving *in_vllm,
                           const char *checkpoint, pp_result *result) {
  const pp_deployment *deployment = &in_vllm->deployment;
  pp_served served = pp_serve(in_vllm);
  bool fits = pp_serve(serving).fits;
  pp_label obstacle = obstacle_to_batch(deployment, &served, fits);
  pp_put_number(result->values, "vllm_decode_seconds_per_token",
                served.fits && !obstacle.text[0] ? served.decode_seconds : NAN);
  if (obstacle.text[0]) {
    pp_put(result->values, "vllm", NULL);
    pp_put(result->values, "vllm_command", NULL);
    pp_result_warn(result, "there are no options for vLLM: %s", obstacle.text);
    return;
  }
  pp_vllm_launch launch = pp_vllm_launch_of(deployment, &served.memory, checkpoint);
  double ranks = (double)pp_deployment_replicas(deployment) * launch.attention_dp;
  launch.most_sequences = (int)ceil(serving->batch / ranks);
  launch.batched_tokens = (int)fmax(launch.batched_tokens, launch.most_sequences);
  pp_buffer options = {0};
  pp_vllm_spell_options(&launch, &options);
  pp_put_string(result->values, "vllm", pp_buffer_text(&options));
  pp_buffer_free(&options);
  pp_put_vllm_command(&launch, result->values, "vllm_command");
  if (!fits)
    return;
  pp_show_vllm(deployment, &launch, result);
  if (!served.fits)
    pp_page_add(result, PP_ITEM_TEXT, "vLLM's cache holds only %d of these sequences at once.",
                served.max_batch);
  else if (deployment->is_bare_loop != serving->deployment.is_bare_loop)
    pp_page_add(
        result, PP_ITEM_TEXT,
        "The figures above are for one compiled loop. In vLLM a token takes a predicted %s; "
        "add --server vllm for the rest of its figures.",
        pp_format_seconds(served.decode_seconds).text);
}
