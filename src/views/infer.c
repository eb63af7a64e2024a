#include "views/infer.h"

#include "base/format.h"
#include "views/roofline.h"

static double dollars_per_million(const pp_serving *serving, const pp_served *served) {
  if (!pp_chip_has_price(serving->deployment.slice.chip))
    return NAN;
  return pp_slice_dollars(&serving->deployment.slice,
                          1e6 / pp_served_tokens_per_second(serving, served));
}

static double per_chip(const pp_serving *serving, const pp_served *served) {
  return pp_served_tokens_per_second(serving, served) /
         pp_slice_total_chips(&serving->deployment.slice);
}

static void show_curve(pp_serving serving, int max_batch, pp_result *result) {
  json_object *curve = pp_put_list(result->values, "curve");
  if (max_batch == 0)
    return;
  pp_page_add(result, PP_ITEM_HEADING, "Latency against throughput");
  pp_page_table(result, ">batch|>a token|>tokens/s a chip|>a million tokens");
  int growth = max_batch / pp_deployment_replicas(&serving.deployment) > 512 ? 4 : 2;
  for (serving.batch = pp_deployment_replicas(&serving.deployment);;
       serving.batch = (int)fmin((double)growth * serving.batch, max_batch)) {
    pp_served served = pp_serve(&serving);
    json_object *point = pp_put_object(curve, NULL);
    pp_put_number(point, "batch", serving.batch);
    pp_put_number(point, "decode_seconds_per_token", served.decode_seconds);
    pp_put_number(point, "tokens_per_second_per_chip", per_chip(&serving, &served));
    pp_put_number(point, "dollars_per_million_tokens", dollars_per_million(&serving, &served));
    pp_put_number(point, "hbm_bytes_per_device", ceil(served.hbm_bytes));
    pp_put_roofline_place(point, served.decoding.flops, served.decoding.moved_bytes,
                          served.decode_seconds);
    pp_page_cell(result, "%d", serving.batch);
    pp_page_cell(result, "%s", pp_format_seconds(served.decode_seconds).text);
    pp_page_cell(result, "%s", pp_format_digits(per_chip(&serving, &served)).text);
    pp_page_cell(result, "%s",
                 pp_format_small_dollars(dollars_per_million(&serving, &served)).text);
    if (serving.batch >= max_batch)
      return;
  }
}

static void put_values(const pp_serving *serving, const pp_served *served, int max_batch,
                       json_object *out) {
  pp_put_string(out, "model", serving->deployment.model->name.text);
  pp_put_number(out, "chips", pp_slice_total_chips(&serving->deployment.slice));
  pp_put_number(out, "tp", serving->deployment.tp);
  pp_put_number(out, "replicas", pp_deployment_replicas(&serving->deployment));
  pp_put_number(out, "batch", serving->batch);
  pp_put_number(out, "prefill_seconds", served->prefill_seconds);
  pp_put_number(out, "first_token_seconds", served->first_token_seconds);
  pp_put_number(out, "decode_seconds_per_token", served->decode_seconds);
  pp_put_number(out, "total_seconds", served->total_seconds);
  pp_put_number(out, "tokens_per_second_per_chip", per_chip(serving, served));
  pp_put_number(out, "dollars_per_million_tokens", dollars_per_million(serving, served));
  pp_put_number(out, "kv_cache_bytes_per_device", ceil(served->cache_bytes));
  pp_put_string(out, "kv_sharding", serving->deployment.cache_by_batch ? "batch" : "heads");
  pp_put_number(out, "weight_bytes_per_device", ceil(served->memory.weight_bytes));
  pp_put_number(out, "hbm_bytes_per_device", ceil(served->hbm_bytes));
  pp_put_number(out, "hbm_capacity_bytes_per_device",
                serving->deployment.slice.chip->hbm_usable_bytes_per_device);
  pp_put_number(out, "max_batch", max_batch);
  pp_put_bool(out, "fits", served->fits);
  pp_put_chip_roof(pp_put_object(out, "roofline"), serving->deployment.slice.chip, PP_BF16_MATMUL);
}

static void show_summary(const pp_serving *serving, const pp_served *served, int max_batch,
                         bool misses_latency, pp_result *result) {
  pp_label subject = pp_label_printf("%.60s on %s", serving->deployment.model->name.text,
                                     pp_deployment_hardware(&serving->deployment).text);
  if (served->fits)
    pp_page_add(result, PP_ITEM_HEADLINE,
                "%s: a predicted %s a token, and %s tokens a second a chip%s", subject.text,
                pp_format_seconds(served->decode_seconds).text,
                pp_format_digits(per_chip(serving, served)).text,
                misses_latency ? "; that misses --max-latency" : "");
  else
    pp_page_add(
        result, PP_ITEM_HEADLINE, "%s does not fit: %s", subject.text,
        served->max_batch > 0
            ? pp_label_printf("the KV cache has room for a batch of %d", served->max_batch).text
            : "the weights leave no room for one sequence's KV cache");
  int replicas = pp_deployment_replicas(&serving->deployment);
  pp_page_fact(
      result, "job", "a batch of %d, with %d tokens in and %d out; %d replica%s of %d device%s",
      serving->batch, serving->prompt_tokens, serving->output_tokens, replicas,
      replicas > 1 ? "s" : "", serving->deployment.tp, serving->deployment.tp > 1 ? "s" : "");
  if (served->fits) {
    pp_page_fact(result, "prefill", "%s for one prompt, %s for the batch",
                 pp_format_seconds(served->first_token_seconds).text,
                 pp_format_seconds(served->prefill_seconds).text);
    pp_page_fact(result, "cost", "%s a million %s tokens",
                 pp_format_small_dollars(dollars_per_million(serving, served)).text,
                 serving->output_tokens ? "output" : "prompt");
  }
  pp_page_fact(
      result, "HBM", "%s of %s a device: %s of %s weights, %s of %.0f-bit KV cache%s",
      pp_format_bytes(served->hbm_bytes).text,
      pp_format_bytes(serving->deployment.slice.chip->hbm_usable_bytes_per_device).text,
      pp_format_bytes(served->memory.weight_bytes).text, pp_weights_name(&serving->deployment).text,
      pp_format_bytes(served->cache_bytes).text, 8 * serving->deployment.cache_bytes_per_element,
      serving->deployment.cache_on_host ? " on the host" : "");
  if (max_batch < served->max_batch)
    pp_page_fact(result, "largest batch", "%d, within --max-latency", max_batch);
  else
    pp_page_fact(result, "largest batch", "%d, with %s of HBM for the weights and the cache",
                 max_batch, pp_format_percent(served->memory.hbm_share).text);
}

static void show_breakdown(const pp_served *served, pp_result *result) {
  const struct {
    const char *key, *label;
    double seconds;
  } parts[] = {{"weights", "weights and matmuls", served->decoding.seconds[PP_STEP_WEIGHTS]},
               {"kv_cache", "reading the KV cache", served->decoding.seconds[PP_STEP_CACHE]},
               {"communication", "collectives, beyond weight prefetch",
                served->decoding.seconds[PP_STEP_LINKS]},
               {"overhead", "the server's own work", served->decoding.seconds[PP_STEP_HOST]}};
  json_object *values = pp_put_object(result->values, "decode_breakdown");
  if (served->fits)
    pp_page_add(result, PP_ITEM_HEADING, "Where a token's time goes");
  for (size_t i = 0; i < PP_COUNT(parts); i++) {
    pp_put_number(values, parts[i].key, parts[i].seconds);
    if (served->fits)
      pp_page_bar(result, parts[i].label, pp_format_seconds(parts[i].seconds).text,
                  parts[i].seconds / served->decode_seconds);
  }
}

static void show_memory(const pp_serving *serving, const pp_served *served, pp_result *result) {
  const struct {
    const char *label;
    double bytes;
  } parts[] = {{"weights", served->memory.weight_bytes},
               {"KV cache", serving->deployment.cache_on_host ? 0 : served->cache_bytes},
               {"prefill's tensors", served->memory.working_bytes}};
  result->medium = PP_IN_REPORT; /* The summary says as much in one line. */
  pp_page_add(result, PP_ITEM_HEADING, "Where the HBM goes");
  for (size_t i = 0; i < PP_COUNT(parts); i++)
    pp_page_bar(result, parts[i].label, pp_format_bytes(parts[i].bytes).text,
                parts[i].bytes / served->hbm_bytes);
  result->medium = PP_EVERYWHERE;
}

void pp_show_serving(const pp_serving *serving, double most_decode_seconds,
                     const pp_advice_list *advice, pp_result *result) {
  pp_served served = pp_serve(serving);
  int max_batch = pp_largest_batch_within(serving, most_decode_seconds);
  put_values(serving, &served, max_batch, result->values);
  pp_put_roofline_place(pp_put_object(pp_result_chart_list(result, "this_batch"), NULL),
                        served.decoding.flops, served.decoding.moved_bytes, served.decode_seconds);
  show_summary(serving, &served, max_batch, served.decode_seconds > most_decode_seconds, result);
  show_memory(serving, &served, result);
  show_breakdown(&served, result);
  show_curve(*serving, max_batch, result);
  bool is_workable = served.fits && served.decode_seconds <= most_decode_seconds;
  pp_advice_put(advice, result->values);
  pp_advice_show(advice,
                 is_workable   ? "What would make it faster"
                 : served.fits ? "Changes that meet --max-latency"
                               : "Changes that fit",
                 is_workable ? served.total_seconds : 0, result);
  if (served.decode_seconds > most_decode_seconds)
    pp_result_warn(result, "a batch of %d takes %s a token, which misses --max-latency",
                   serving->batch, pp_format_seconds(served.decode_seconds).text);
  if (isfinite(most_decode_seconds) && serving->output_tokens > 0)
    pp_result_warn(
        result,
        "--max-latency limits a decoding step, and leaves out prefill, which here adds %s for each "
        "token of a sequence; --max-tpot with --concurrency or --rate counts it",
        pp_format_seconds(served.prefill_seconds / serving->output_tokens).text);
}

void pp_show_buckets(const pp_buckets *best, const pp_buckets *doubling, pp_result *result) {
  json_object *values = pp_put_object(result->values, "buckets"),
              *lengths = pp_put_list(values, "lengths");
  pp_buffer text = {0};
  for (int i = 0; i < best->count; i++) {
    pp_put_number(lengths, NULL, best->tokens[i]);
    pp_buffer_join(&text, ",", "%d", best->tokens[i]);
  }
  pp_put_number(values, "padding_share", best->padding_share);
  pp_put_number(values, "powers_of_two_padding_share", doubling->padding_share);
  pp_page_add(result, PP_ITEM_HEADING, "Bucket lengths");
  pp_page_add(result, PP_ITEM_TEXT,
              "With these %d, %s of the tokens are padding; with the %d powers of two, %s.",
              best->count, pp_format_percent(best->padding_share).text, doubling->count,
              pp_format_percent(doubling->padding_share).text);
  pp_page_add(result, PP_ITEM_CODE, "%s", pp_buffer_text(&text));
  pp_buffer_free(&text);
}
