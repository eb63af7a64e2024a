/* podplan infer: the latency, throughput and memory of serving a model. */
#include "views/infer.h"
#include "advice/server_rules.h"
#include "advice/serving_rules.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "frameworks/vllm/launch.h"
#include "views/charts.h"
#include "views/server.h"
#include "views/vllm.h"
#include <stdlib.h>

enum { DEFAULT_BUCKETS = 8 };

static const pp_option_group load_options = {
    "Requests",
    (const pp_option[]){
        {"prompt", "N", "tokens in a prompt (default 1024, or those of --lengths)", false},
        {"output", "N", "tokens generated for each (default 128); 0 is a batch's prefill alone",
         false},
        {"rate", "R", "requests a second, arriving at random (Poisson)", false},
        {"concurrency", "N", "clients, each of which sends again when its reply ends", false},
        {"requests", "N|FILE",
         "how many to send, or a table of prompt, output and perhaps arrival_seconds", false},
        {"length-spread", "F", "lengths are uniform within this share of their means", false},
        {"lengths", "FILE", "prompt lengths, one a line; also chooses buckets to pad them to",
         false},
        {"buckets", "N", "the most bucket lengths (default 8)", false},
        {"prefix-hit", "F", "the share of prompt tokens that is found in the cache", false},
        {"seed", "N", "of the random arrivals and lengths (default 0)", false},
        {"max-ttft", "TIME", "to the first token at the 99th percentile, such as 1s", false},
        {"max-tpot", "TIME", "between tokens at the 99th percentile, such as 30ms", false},
        {0},
    }};

static const pp_option_group server_options = {
    "Server",
    (const pp_option[]){
        {"server", "NAME", "vllm (default), sglang-jax or jetstream", false},
        {"tp", "N", "devices in a replica (default: the whole slice, if the heads allow)", false},
        {"ep", "N", "devices that hold whole experts: --tp (the default, if it can be) or 1",
         false},
        {"attention-dp", "N", "ranks in a replica, each with the attention of its own sequences",
         false},
        {"prefill-slices", "N", "more slices of the same kind, which only prefill", false},
        {"weight-dtype", "TYPE",
         "bf16, int8, fp8, int4, fp4, mxfp4 or f32 (default: the checkpoint's)", false},
        {"kv-dtype", "TYPE",
         "bf16, int8, fp8 or f32 (default: 8 bits with quantised weights, else bf16)", false},
        {"max-batched-tokens", "N", "in one step of a rank (default: the server's)", false},
        {"max-seqs", "N", "sequences at once in a rank (default 256, or all the clients)", false},
        {"hbm-share", "F", "of HBM, for the weights and the cache (default: the server's)", false},
        {"speculative", "N:ACCEPTANCE", "draft tokens a step, and the chance of each: 3:0.7",
         false},
        PP_PRICE_OPTION,
        PP_CALIBRATION_OPTION,
        {0},
    }};

static const pp_option_group batch_options = {
    "One fixed batch",
    (const pp_option[]){
        {"batch", "N", "sequences at once, over the whole slice (default 1)", false},
        {"kv-sharding", "HOW",
         "heads, copied where --tp exceeds them, or batch (default: heads if that fits)", false},
        {"offload", "kv", "keep the KV cache in host memory", false},
        {"max-latency", "TIME", "of a decoding step, such as 30ms; it limits the largest batch",
         false},
        {0},
    }};

/* What an answer has to free. */
typedef struct {
  pp_lengths lengths;
  pp_trace trace;
  pp_buffer checkpoint;
  pp_advice_list advice;
} holdings;

static pp_status read_spec(const pp_request *request, holdings *held, pp_serving_spec *spec,
                           pp_result *result, pp_error *err) {
  PP_TRY(pp_request_fill(request, pp_hardware_fields, &spec->hardware, err));
  PP_TRY(pp_request_fill(request, pp_serving_fields, spec, err));
  const char *lengths = pp_request_text(request, "lengths");
  if (lengths) {
    PP_TRY(pp_lengths_read(lengths, &held->lengths, result, err));
    spec->prompts = &held->lengths;
  }
  const char *requests = pp_request_text(request, "requests");
  double number;
  if (requests &&
      pp_parse_quantity(requests, PP_UNIT_NUMBER, -INFINITY, INFINITY, &number, NULL) != PP_OK) {
    spec->trace = &held->trace;
    return pp_trace_read(requests, &held->trace, result, err);
  }
  spec->request_count.is_set = requests;
  return pp_request_int(request, "requests", 1, PP_MAX_REQUESTS, &spec->request_count.value, err);
}

static pp_status answer_load(const pp_serving_spec *spec, const pp_serving_context *context,
                             holdings *held, pp_result *result, pp_error *err) {
  pp_deployments found;
  pp_load_curve curve;
  pp_server_answer answer = {.assessment = &found.items[0],
                             .curve = &curve,
                             .advice = &held->advice,
                             .load = pp_load_of(spec),
                             .targets = pp_targets_of(spec),
                             .checkpoint = pp_buffer_text(&held->checkpoint)};
  if (pp_asks_for_search(spec)) {
    answer.found = &found;
    PP_TRY(pp_search_deployments(spec, context, PP_MAX_DEPLOYMENTS, &found, err));
    PP_TRY(pp_review_search(spec, context, &found, &held->advice, err));
  } else {
    pp_deployment deployment;
    PP_TRY(pp_deployment_resolve(spec, context, &deployment, err));
    PP_TRY_IN(pp_assess(&deployment, &answer.load, &found.items[0], err), err, "on %s",
              pp_deployment_hardware(&deployment).text);
    PP_TRY(pp_review_server(spec, context, answer.assessment, &held->advice, err));
  }
  PP_TRY(pp_trace_load_curve(answer.assessment, &answer.load, answer.targets, &curve, err));
  pp_show_server(&answer, result);
  pp_label hardware = pp_deployment_hardware(&answer.assessment->deployment);
  if (answer.found && found.misses_targets)
    return pp_fail(err, PP_ERR_NO_ANSWER, "nothing meets the targets; the nearest is %s, with %s",
                   hardware.text, pp_describe_p99(&answer.assessment->service).text);
  if (curve.most_within_targets == 0 && !pp_meets_targets(answer.assessment, answer.targets))
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "no load on %s meets the targets; the nearest is one request at a time, with %s",
                   hardware.text, pp_describe_p99(&curve.idle).text);
  return PP_OK;
}

static pp_status answer(const pp_request *request, holdings *held, pp_result *result,
                        pp_error *err) {
  pp_catalogue catalogue;
  pp_calibration calibration;
  pp_server_calibration servers;
  pp_model model;
  pp_serving_spec spec = {0};
  int most_buckets = DEFAULT_BUCKETS;
  PP_TRY(read_spec(request, held, &spec, result, err));
  PP_TRY(pp_request_int(request, "buckets", 1, PP_MAX_BUCKETS, &most_buckets, err));
  PP_TRY(pp_read_catalogue_with_gpus(request, &catalogue, err));
  PP_TRY(pp_read_calibration(request, result, &calibration, err));
  PP_TRY(pp_server_calibration_load(pp_request_text(request, "calibration"), &servers, err));
  PP_TRY(pp_read_model(request, result, &model, err));
  pp_vllm_name_checkpoint(pp_request_argument(request, 0), &held->checkpoint);
  pp_serving_context context = {
      {.model = &model, .catalogue = &catalogue, .calibration = &calibration, .warnings = result},
      &servers};
  pp_fit_default_prompt(&model, &spec);
  PP_TRY(pp_check_serving_spec(&spec, &context, err));
  if (pp_asks_about_load(&spec)) {
    PP_TRY(answer_load(&spec, &context, held, result, err));
  } else {
    pp_serving serving;
    PP_TRY(pp_serving_resolve(&spec, &context, &serving, err));
    pp_review_serving(&spec, &context, &serving, &held->advice);
    pp_show_serving(&serving, pp_number_or(spec.most_decode_seconds, INFINITY), &held->advice,
                    result);
    pp_serving in_vllm = pp_serving_in_vllm(&spec, &context, &serving);
    pp_show_batch_in_vllm(&serving, &in_vllm, pp_buffer_text(&held->checkpoint), result);
  }
  if (!spec.prompts)
    return PP_OK;
  pp_buckets best;
  pp_buckets doubling = pp_doubling_buckets(spec.prompts);
  PP_TRY(pp_best_buckets(spec.prompts, most_buckets, &best, err));
  pp_show_buckets(&best, &doubling, result);
  return PP_OK;
}

static pp_status run_infer(const pp_request *request, pp_result *result, pp_error *err) {
  holdings held = {0};
  pp_status status = answer(request, &held, result, err);
  free(held.lengths.tokens);
  free(held.trace.requests);
  pp_buffer_free(&held.checkpoint);
  pp_advice_free(&held.advice);
  return status;
}

static const pp_flag_rule rules[] = {
    {"buckets", .needs = "lengths", .why = "the requests' --lengths FILE"},
    {"twisted", .needs = "slice|chips|topology",
     .why = "a slice to twist, such as --slice v5p-256"},
    {0},
};

const pp_command pp_infer_command = {
    .name = "infer",
    .summary = "Predict the latency and cost of serving a model, or find its cheapest deployment",
    .arguments = "MODEL",
    .details = "With --rate, --concurrency or --requests FILE, it simulates a server request by "
               "request. With a rate and no slice, it searches chips, layouts and limits for the "
               "cheapest deployment that meets --max-ttft and --max-tpot. With none of those, one "
               "fixed batch is prefilled and then decoded together, and --chip alone means the "
               "smallest slice that fits.",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .groups =
        (const pp_option_group *const[]){&pp_hardware_options, &pp_cluster_options, &load_options,
                                         &server_options, &batch_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){
            "podplan infer qwen3-32b --rate 20 --prompt 2000 --output 300 --max-ttft 1s "
            "--max-tpot 30ms",
            "podplan infer llama3.1-70b --slice v6e-8 --prompt 1000 --output 1000 --concurrency 64",
            "podplan infer qwen3-30b-a3b --slice v5e-8 --weight-dtype int8 --max-latency 20ms",
            NULL},
    .charts = pp_infer_charts,
    .run = run_infer,
};
