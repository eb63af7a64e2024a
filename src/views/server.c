#include "views/server.h"

#include "base/format.h"
#include "views/vllm.h"

static const char *plural(double count) {
  return count == 1 ? "" : "s";
}

pp_label pp_describe_p99(const pp_service *service) {
  pp_label first = pp_format_seconds(service->first_token.p99);
  if (service->per_token.p99 == 0)
    return pp_label_printf("a first token in %.20s", first.text);
  return pp_label_printf("a first token in %.20s and %.20s a token", first.text,
                         pp_format_seconds(service->per_token.p99).text);
}

static void show_headline(const pp_server_answer *answer, pp_result *result) {
  const pp_assessment *assessment = answer->assessment;
  const pp_deployment *deployment = &assessment->deployment;
  const char *model = deployment->model->name.text;
  pp_label hardware = pp_deployment_hardware(deployment);
  pp_label latency = pp_describe_p99(&assessment->service);
  pp_label dollars = pp_format_dollars(pp_deployment_dollars_per_hour(deployment));
  if (answer->found && answer->found->misses_targets)
    pp_page_add(result, PP_ITEM_HEADLINE,
                "No deployment of %s meets the targets; the nearest is %s, predicted to give %s",
                model, hardware.text, latency.text);
  else if (answer->found)
    pp_page_add(result, PP_ITEM_HEADLINE,
                "Serve %s on %s for %s an hour: 99%% of requests are predicted to get %s", model,
                hardware.text, dollars.text, latency.text);
  else if (!assessment->sustains_rate)
    pp_page_add(result, PP_ITEM_HEADLINE,
                "%s on %s cannot sustain %s requests a second: the highest rate is a predicted %s",
                model, hardware.text, pp_format_digits(answer->load.requests_per_second).text,
                pp_format_digits(assessment->most_requests_per_second).text);
  else
    pp_page_add(result, PP_ITEM_HEADLINE,
                "%s on %s: a predicted %s output tokens a second, and 99%% of requests get %s%s",
                model, hardware.text,
                pp_format_digits(assessment->service.output_tokens_per_second).text, latency.text,
                pp_meets_targets(assessment, answer->targets) ? "" : "; that misses the targets");
}

static void show_load(const pp_server_answer *answer, pp_result *result) {
  const pp_load *load = &answer->load;
  pp_load_lengths lengths = pp_lengths_of_load(load);
  pp_label pace = {"requests as the table times them"};
  if (load->clients > 0)
    pace = pp_label_printf("%d client%s", load->clients, plural(load->clients));
  else if (load->requests_per_second > 0)
    pace = pp_label_printf("%s request%s a second", pp_format_exact(load->requests_per_second).text,
                           plural(load->requests_per_second));
  bool is_varied = load->trace || load->prompts || load->length_spread > 0;
  pp_page_fact(result, "load", "%s, with %.0f tokens in and %.0f out%s; %zu simulated", pace.text,
               lengths.prompt_tokens, lengths.output_tokens, is_varied ? " on average" : "",
               answer->assessment->service.requests);
}

static pp_label describe_layout(const pp_deployment *deployment) {
  int replicas = pp_deployment_replicas(deployment);
  pp_label ranks = {""};
  if (deployment->attention_dp > 1)
    ranks = pp_label_printf(", attention in %d ranks", deployment->attention_dp);
  return pp_label_printf("%d replica%s of %d device%s%.40s%s", replicas, plural(replicas),
                         deployment->tp, plural(deployment->tp), ranks.text,
                         deployment->deals_experts ? ", whole experts" : "");
}

static void show_latency(const char *label, pp_latencies latencies, pp_result *result) {
  if (latencies.p99 > 0)
    pp_page_fact(result, label, "median %s, mean %s, 99th percentile %s",
                 pp_format_seconds(latencies.median).text, pp_format_seconds(latencies.mean).text,
                 pp_format_seconds(latencies.p99).text);
}

static void show_facts(const pp_server_answer *answer, pp_result *result) {
  const pp_assessment *assessment = answer->assessment;
  const pp_deployment *deployment = &assessment->deployment;
  const pp_service *service = &assessment->service;
  show_load(answer, result);
  pp_page_fact(result, "server", "%s: %s", pp_server_names[deployment->server],
               describe_layout(deployment).text);
  if (assessment->sustains_rate)
    show_latency("first token", service->first_token, result);
  else
    pp_page_fact(result, "first token", "ever later, as the queue grows");
  show_latency("each token", service->per_token, result);
  pp_page_fact(result, "throughput",
               "%s requests and %s output tokens a second; %s running at once",
               pp_format_digits(service->requests_per_second).text,
               pp_format_digits(service->output_tokens_per_second).text,
               pp_format_digits(service->running_requests).text);
  pp_label within = {""};
  if (pp_has_targets(answer->targets))
    within = pp_label_printf(", or %s within the targets",
                             pp_format_digits(answer->curve->most_within_targets).text);
  pp_page_fact(result, "highest rate", "%s requests a second%s",
               pp_format_digits(assessment->most_requests_per_second).text, within.text);
  pp_page_fact(
      result, "cost", "%s an hour, or %s a million output tokens",
      pp_format_dollars(pp_deployment_dollars_per_hour(deployment)).text,
      pp_format_small_dollars(pp_dollars_per_million(deployment, service->output_tokens_per_second))
          .text);
  pp_page_fact(
      result, "HBM", "a device has %s of %s weights, and uses %s of its %s for %.0f-bit cache",
      pp_format_bytes(assessment->memory.weight_bytes).text, pp_weights_name(deployment).text,
      pp_format_bytes(service->peak_cache_bytes).text,
      pp_format_bytes(assessment->memory.pool_bytes).text, 8 * deployment->cache_bytes_per_element);
  if (assessment->memory.hbm_share < deployment->hbm_share)
    pp_page_fact(result, "share of HBM", "cut to %g, since a step's tensors take %s",
                 assessment->memory.hbm_share,
                 pp_format_bytes(assessment->memory.working_bytes).text);
  if (service->preemptions > 0)
    pp_page_fact(result, "preempted", "%s times in 100 requests, when the cache was full",
                 pp_format_digits(100 * service->preemptions).text);
}

static void show_deployments(const pp_server_answer *answer, pp_result *result) {
  const pp_deployments *found = answer->found;
  json_object *list = pp_put_list(result->values, "deployments");
  if (found->misses_targets) {
    pp_put_assessment(answer, &found->items[0], pp_put_object(result->values, "nearest"));
    return;
  }
  pp_page_add(result, PP_ITEM_HEADING, "Deployments, cheapest first");
  pp_page_table(result,
                "hardware|>tp|>step tokens|>first token|>a token|>an hour|>a million tokens");
  for (const pp_assessment *each = found->items; each < found->items + found->count; each++) {
    const pp_deployment *deployment = &each->deployment;
    const pp_slice *slice = &deployment->slice;
    pp_put_assessment(answer, each, pp_put_object(list, NULL));
    pp_label split = {""};
    if (deployment->prefill_slices > 0)
      split = pp_label_printf(" + %d prefill", deployment->prefill_slices);
    if (pp_chip_is_gpu(slice->chip))
      pp_page_cell(result, "%s", pp_slice_describe(slice).text);
    else
      pp_page_cell(result, "%d x %s%s", slice->slices,
                   pp_slice_name(slice->chip, pp_slice_chips(slice)).text, split.text);
    if (deployment->attention_dp > 1)
      pp_page_cell(result, "%d (dp %d)", deployment->tp, deployment->attention_dp);
    else
      pp_page_cell(result, "%d", deployment->tp);
    pp_page_cell(result, "%d", deployment->batched_tokens);
    pp_page_cell(result, "%s", pp_format_seconds(each->service.first_token.p99).text);
    pp_page_cell(result, "%s", pp_format_seconds(each->service.per_token.p99).text);
    pp_page_cell(result, "%s", pp_format_dollars(pp_deployment_dollars_per_hour(deployment)).text);
    double dollars = pp_dollars_per_million(deployment, each->service.output_tokens_per_second);
    pp_page_cell(result, "%s", pp_format_small_dollars(dollars).text);
  }
  pp_buffer flags = {0};
  pp_spell_deployment(&found->items[0].deployment, &flags);
  pp_page_add(result, PP_ITEM_TEXT, "Latencies are 99th percentiles. To study the first, add:");
  pp_page_add(result, PP_ITEM_CODE, "%s", pp_buffer_text(&flags));
  pp_buffer_free(&flags);
}

static void show_breakdown(const pp_service *service, pp_result *result) {
  static const char *const keys[] = {"weights", "attention", "communication", "overhead"};
  static const char *const labels[] = {"weights, matmuls and routing", "attention",
                                       "collectives, beyond weight prefetch",
                                       "the server's own work"};
  json_object *shares = pp_put_object(result->values, "time_shares");
  pp_page_add(result, PP_ITEM_HEADING, "Where a replica's time goes");
  for (int part = 0; part < PP_STEP_PARTS; part++) {
    pp_put_number(shares, keys[part], service->shares[part]);
    pp_page_bar(result, labels[part], "", service->shares[part]);
  }
  pp_put_number(result->values, "prefill_share", service->prefill_share);
  pp_put_number(result->values, "busy_share", service->busy_share);
  pp_page_add(result, PP_ITEM_TEXT, "It is busy %s of the time, %s of that in steps that prefill.",
              pp_format_percent(service->busy_share).text,
              pp_format_percent(service->prefill_share).text);
}

static void show_curve(const pp_server_answer *answer, pp_result *result) {
  const pp_load_curve *curve = answer->curve;
  bool has_clients = answer->load.clients > 0;
  json_object *list = pp_put_list(result->values, "curve");
  pp_page_add(result, PP_ITEM_HEADING, "Latency against throughput, at the 99th percentile");
  pp_page_table(result, has_clients
                            ? ">clients|>tokens/s|>first token|>a token|>a million tokens"
                            : ">requests/s|>tokens/s|>first token|>a token|>a million tokens");
  for (int i = 0; i < curve->count; i++) {
    const pp_service *service = &curve->points[i].service;
    double dollars =
        pp_dollars_per_million(&answer->assessment->deployment, service->output_tokens_per_second);
    json_object *point = pp_put_object(list, NULL);
    if (has_clients) {
      pp_put_number(point, "concurrency", curve->points[i].clients);
      pp_page_cell(result, "%d", curve->points[i].clients);
    } else {
      pp_page_cell(result, "%s", pp_format_digits(service->requests_per_second).text);
    }
    pp_put_number(point, "requests_per_second", service->requests_per_second);
    pp_put_number(point, "output_tokens_per_second", service->output_tokens_per_second);
    pp_put_number(point, "ttft_p99_seconds", service->first_token.p99);
    pp_put_number(point, "tpot_p99_seconds", service->per_token.p99);
    pp_put_number(point, "dollars_per_million_tokens", dollars);
    pp_page_cell(result, "%s", pp_format_digits(service->output_tokens_per_second).text);
    pp_page_cell(result, "%s", pp_format_seconds(service->first_token.p99).text);
    pp_page_cell(result, "%s", pp_format_seconds(service->per_token.p99).text);
    pp_page_cell(result, "%s", pp_format_small_dollars(dollars).text);
  }
}

static void warn(const pp_server_answer *answer, pp_result *result) {
  const pp_assessment *assessment = answer->assessment;
  const pp_deployment *deployment = &assessment->deployment;
  if (!assessment->sustains_rate)
    pp_result_warn(result,
                   "the queue grows without end above %s requests a second, so the latencies are "
                   "only those of the requests simulated; name no slice to search for one that "
                   "keeps up",
                   pp_format_digits(assessment->most_requests_per_second).text);
  const pp_load *load = &answer->load;
  if (load->clients == 0 && load->requests_per_second == 0 &&
      pp_trace_rate(load->trace) > assessment->most_requests_per_second)
    pp_result_warn(result,
                   "the table's %s requests a second are above the highest rate, %s, so the queue "
                   "grows for as long as they come",
                   pp_format_digits(pp_trace_rate(load->trace)).text,
                   pp_format_digits(assessment->most_requests_per_second).text);
  const struct {
    bool applies;
    const char *what;
  } unbacked[] = {{deployment->prefill_slices > 0, "prefill on separate slices"},
                  {deployment->draft_tokens > 0, "speculative decoding"},
                  {pp_chip_is_gpu(deployment->slice.chip), "serving on GPUs"},
                  {deployment->server == PP_JETSTREAM, "JetStream under load"}};
  for (size_t i = 0; i < PP_COUNT(unbacked); i++) {
    if (unbacked[i].applies)
      pp_result_warn(result, "the prediction of %s is not validated: no published run backs it",
                     unbacked[i].what);
  }
}

void pp_show_server(const pp_server_answer *answer, pp_result *result) {
  const pp_assessment *assessment = answer->assessment;
  const pp_deployment *deployment = &assessment->deployment;
  pp_put_string(result->values, "model", deployment->model->name.text);
  pp_put_assessment(answer, assessment, result->values);
  if (pp_has_targets(answer->targets))
    pp_put_number(result->values, "max_requests_per_second_within_targets",
                  answer->curve->most_within_targets);
  show_headline(answer, result);
  show_facts(answer, result);
  if (deployment->server == PP_VLLM) {
    pp_vllm_launch launch = pp_vllm_launch_of(deployment, &assessment->memory, answer->checkpoint);
    launch.holds_prompts = answer->load.clients > 0;
    pp_show_vllm(deployment, &launch, result);
  }
  if (answer->found)
    show_deployments(answer, result);
  show_breakdown(&assessment->service, result);
  show_curve(answer, result);
  pp_advice_put(answer->advice, result->values);
  if (answer->found)
    pp_advice_show(answer->advice,
                   answer->found->misses_targets ? "What would meet them" : "What would cost less",
                   0, result);
  else
    pp_advice_show(answer->advice, "What would raise the highest rate",
                   1 / assessment->most_requests_per_second, result);
  warn(answer, result);
}
