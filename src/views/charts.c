#include "views/charts.h"

#include "base/format.h"

#define ROOFLINE_AXES                                                                              \
  .x = {"flops_per_byte", "FLOP for each byte of HBM traffic", pp_format_digits, true,             \
        "FLOP a byte"},                                                                            \
  .y = {"flops_per_second", "arithmetic a second", pp_format_flops, true, "a second"}
#define HBM_AXIS                                                                                   \
  { "hbm_bytes_per_device", "HBM a device", pp_format_bytes, false, "of HBM" }

#define PLAN_ROOFLINE                                                                              \
  {                                                                                                \
    "Predicted roofline of the forward pass", "roofline.operations", ROOFLINE_AXES,                \
        .series_key = "kind", .name_key = "name", .name_title = "operation", .roof = "roofline",   \
        .chosen = {                                                                                \
          {"the longest operation", .largest = "forward_seconds"}                                  \
        }                                                                                          \
  }

#define MEMORY_OVER_STEP(path)                                                                     \
  {                                                                                                \
    "Predicted HBM through a micro-batch", path "memory_over_step",                                \
        .x = {"seconds", "time into the step", pp_format_seconds, false, "into the step"},         \
        .y = HBM_AXIS, .name_key = "point", .name_title = "at", .joined = true,                    \
        .at_y = {path "hbm_capacity_bytes_per_device", "capacity"}, .chosen = {                    \
          {"the peak", .same = {{"point", path "memory_peak.point"}}}                              \
        }                                                                                          \
  }

const pp_chart pp_estimate_charts[] = {MEMORY_OVER_STEP(""), PLAN_ROOFLINE, {0}};

const pp_chart pp_plan_charts[] = {
    {"Predicted time against memory, for the best plans", "plans", .x = HBM_AXIS,
     .y = {"step_seconds", "time of a step", pp_format_seconds, false, "a step"},
     .series_key = "settings.topology", .name_key = "settings.remat", .name_title = "remat",
     .at_x = {"plans.0.hbm_capacity_bytes_per_device", "capacity"},
     .chosen = {{.title = "this plan", "plans.0"}}},
    MEMORY_OVER_STEP("plans.0."),
    MEMORY_OVER_STEP("leanest."),
    PLAN_ROOFLINE,
    {0}};

#define BY_SLICE                                                                                   \
  .series_key = "settings.chip", .name_key = "settings.slice", .name_title = "slices of",          \
  .chosen = {{.title = "this slice", "plans.0"}}

const pp_chart pp_cheapest_slice_charts[] = {
    {"Predicted cost against time, for each slice", "plans",
     .x = {"run_seconds", "time of the run", pp_format_seconds, false, "for the run"},
     .y = {"run_dollars", "cost of the run", pp_format_small_dollars, false, "in all"}, BY_SLICE},
    MEMORY_OVER_STEP("plans.0."),
    PLAN_ROOFLINE,
    {0}};

const pp_chart pp_smallest_slice_charts[] = {
    {"Predicted time against size, for each slice", "plans",
     .x = {"chips", "chips", pp_format_digits, true, "chips"},
     .y = {"step_seconds", "time of a step", pp_format_seconds, false, "a step"}, BY_SLICE},
    MEMORY_OVER_STEP("plans.0."),
    PLAN_ROOFLINE,
    {0}};

#define BY_BATCH(path)                                                                             \
  .name_key = "batch", .name_title = "batch", .joined = true,                                      \
  .chosen = {{.title = "this batch", path},                                                        \
             {"the largest batch", .same = {{"batch", "max_batch"}}}}
#define DECODE_AXIS                                                                                \
  { "decode_seconds_per_token", "time a token", pp_format_seconds, false, "a token" }

#define UNDER_LOAD                                                                                 \
  .x = {"output_tokens_per_second", "output tokens a second", pp_format_digits, false,             \
        "tokens a second"},                                                                        \
  .name_key = "requests_per_second", .name_title = "requests a second:", .joined = true,           \
  .chosen = {{.title = "this load", ""}}
#define TPOT_AXIS                                                                                  \
  { "tpot_p99_seconds", "time a token, 99th percentile", pp_format_seconds, false, "a token" }
#define TOKEN_COST_AXIS(logarithmic)                                                               \
  {                                                                                                \
    "dollars_per_million_tokens", "cost of a million output tokens", pp_format_small_dollars,      \
        logarithmic, "a million tokens"                                                            \
  }

const pp_chart pp_infer_charts[] = {
    {"Predicted time to the first token, against throughput", "curve", UNDER_LOAD,
     .y = {"ttft_p99_seconds", "time to the first token, 99th percentile", pp_format_seconds, false,
           "to the first token"}},
    {"Predicted time a token, against throughput", "curve", UNDER_LOAD, .y = TPOT_AXIS},
    {"Predicted cost, against throughput", "curve", UNDER_LOAD, .y = TOKEN_COST_AXIS(true)},
    {"Predicted latency against cost, for each deployment", "deployments",
     .x = TOKEN_COST_AXIS(false), .y = TPOT_AXIS, .series_key = "settings.chip",
     .name_key = "hardware", .name_title = "on", .chosen = {{.title = "the cheapest"}}},
    {"Predicted latency against throughput", "curve", .with = "max_batch",
     .x = {"tokens_per_second_per_chip", "tokens a second a chip", pp_format_digits, false,
           "tokens a second a chip"},
     .y = DECODE_AXIS, BY_BATCH("")},
    {"Predicted roofline of decoding, as the batch grows", "curve", ROOFLINE_AXES,
     BY_BATCH("this_batch.0"), .roof = "roofline"},
    {"Predicted time against memory", "curve", .x = HBM_AXIS, .y = DECODE_AXIS, BY_BATCH(""),
     .at_x = {"hbm_capacity_bytes_per_device", "capacity"}},
    {0}};

#define LONGEST_OPERATIONS                                                                         \
  "facts.top_ops", ROOFLINE_AXES, .series_key = "category", .name_key = "name",                    \
                                  .name_title = "operation", .roof = "facts",                      \
                                  .chosen = {{.title = "the longest of these"}}

/* Only a profile has figures for each device. */
const pp_chart pp_explain_charts[] = {{"The longest operations on the roofline, as measured",
                                       LONGEST_OPERATIONS, .with = "facts.by_device"},
                                      {"The longest operations on the roofline, as predicted",
                                       LONGEST_OPERATIONS, .without = "facts.by_device"},
                                      {0}};

#define BY_DEVICE .series_key = "device", .name_key = "device", .name_title = "on"
#define JOB_TIME_AXIS                                                                              \
  { "total_seconds", "time of the whole job", pp_format_seconds, true, "in all" }
#define BATCH_AXIS                                                                                 \
  { "batch", "examples in a batch", pp_format_number, true, "examples a batch" }

const pp_chart pp_compare_charts[] = {
    {"Predicted time, as the data set grows", "by_samples",
     .x = {"samples", "samples in the data set", pp_format_number, true, "samples"},
     .y = JOB_TIME_AXIS, BY_DEVICE, .joined = true, .at_x = {"samples", "this job's samples"},
     .chosen = {{"the fastest", .same = {{"device", "fastest"}, {"samples", "samples"}}}}},
    {"Predicted time, as the batch grows", "by_batch", .x = BATCH_AXIS, .y = JOB_TIME_AXIS,
     BY_DEVICE, .joined = true, .at_x = {"batch", "this job's batch"},
     .chosen = {{"the fastest", .same = {{"device", "fastest"}, {"batch", "batch"}}}}},
    {"Predicted cost against time", "devices", .x = JOB_TIME_AXIS,
     .y = {"dollars", "cost of the whole job", pp_format_small_dollars, true, "for the job"},
     BY_DEVICE,
     .chosen = {{"the fastest", .same = {{"device", "fastest"}}},
                {"the cheapest", .same = {{"device", "cheapest"}}}}},
    {0}};

const pp_chart pp_embed_charts[] = {
    {"Predicted step, as the batch grows", "by_batch", .x = BATCH_AXIS,
     .y = {"step_seconds", "time of a step", pp_format_seconds, true, "a step"},
     .series_key = "placement", .name_key = "placement", .name_title = "tables on", .joined = true,
     .chosen = {{.title = "this job", ""}}},
    {0}};

#define AGAINST_MEASURED(error_key)                                                                \
  .name_key = "id", .name_title = "run", .diagonal = true,                                         \
  .chosen = {{"the largest error", .largest = (error_key)}}

const pp_chart pp_validate_charts[] = {
    {"Predicted against measured step time", "runs",
     .x = {"measured_seconds", "measured step", pp_format_seconds, true, "measured"},
     .y = {"predicted_seconds", "predicted step", pp_format_seconds, true, "predicted"},
     .series_key = "group", AGAINST_MEASURED("error")},
    {"Predicted against measured HBM", "memory_runs",
     .x = {"measured_bytes", "measured HBM a device", pp_format_bytes, true, "measured"},
     .y = {"predicted_bytes", "predicted HBM a device", pp_format_bytes, true, "predicted"},
     AGAINST_MEASURED("error")},
    {"Predicted against measured throughput", "serving_runs",
     .x = {"measured_output_tokens_per_second", "measured tokens a second", pp_format_digits, true,
           "measured"},
     .y = {"predicted_output_tokens_per_second", "predicted tokens a second", pp_format_digits,
           true, "predicted"},
     .series_key = "server", AGAINST_MEASURED("throughput_error")},
    {0}};

static pp_label name_availability(double share) {
  return pp_label_printf("hosts up %.6g%%", 100 * share);
}

#define GOODPUT_CURVES(key)                                                                        \
  "curves", .x = {"chips", "chips in a job", pp_format_digits, true, "chips"},                     \
            .y = {(key), "goodput", pp_format_percent, false, "goodput"},                          \
            .series_key = "host_availability", .series_format = name_availability, .joined = true, \
            .chosen = {{.title = "this job", ""}}

const pp_chart pp_goodput_charts[] = {
    {"Predicted goodput, with optical switches", GOODPUT_CURVES("goodput_with_ocs")},
    {"Predicted goodput, without optical switches", GOODPUT_CURVES("goodput_without_ocs"),
     .with = "goodput_with_ocs"},
    {"Predicted goodput", GOODPUT_CURVES("goodput_without_ocs"), .without = "goodput_with_ocs"},
    {0}};
