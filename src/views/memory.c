#include "views/memory.h"

#include "base/format.h"
#include "train/peak.h"
#include <math.h>

enum { VALUES_SHOWN = 6 };

static const struct {
  const char *key, *phrase;
} points[PP_STEP_POINTS] = {
    [PP_AT_LOADING] = {"loading", "while the weights load"},
    [PP_AT_LOSS] = {"loss", "in the loss"},
    [PP_AT_BACKWARD_START] = {"backward-start", "as the backward pass starts"},
    [PP_AT_BACKWARD_END] = {"backward-end", "as the backward pass ends"},
    [PP_AT_UPDATE] = {"update", "in the optimizer's update"},
};

const char *pp_describe_step_point(pp_step_point point) {
  return points[point].phrase;
}

pp_label pp_describe_shortage(const pp_step_memory *memory, double hbm_headroom) {
  double usable = memory->hbm_capacity_bytes * (1 - hbm_headroom);
  bool hbm_is_short = memory->hbm_bytes > usable;
  double needed = hbm_is_short ? memory->hbm_bytes : memory->host_bytes;
  double capacity = hbm_is_short ? usable : memory->host_capacity_bytes;
  return pp_label_printf("needs %s of %s a device, %s more than the %s it may use",
                         pp_format_bytes(needed).text, hbm_is_short ? "HBM" : "host memory",
                         pp_format_bytes(needed - capacity).text, pp_format_bytes(capacity).text);
}

void pp_put_memory_figures(const pp_setup *setup, json_object *out) {
  const pp_estimate *estimate = &setup->candidate->estimate;
  const pp_step_memory *memory = &estimate->memory;
  double total = 0; /* Of whole bytes, so that the parts sum to it exactly. */
  for (int part = 0; part < PP_HBM_PARTS; part++)
    total += floor(memory->parts[part]);
  pp_put_number(out, "hbm_bytes_per_device", total);
  pp_put_number(out, "hbm_bytes_low", floor(pp_hbm_low_bytes(memory, &setup->job->constants)));
  pp_put_number(out, "hbm_bytes_high", ceil(pp_hbm_high_bytes(memory, &setup->job->constants)));
  pp_put_number(out, "hbm_capacity_bytes_per_device", memory->hbm_capacity_bytes);
  pp_put_number(out, "state_bytes_per_device", floor(memory->state_bytes));
  pp_put_number(out, "residual_bytes_per_device", floor(memory->residual_bytes));
  pp_put_number(out, "host_bytes_per_device", floor(memory->host_bytes));
  pp_put_number(out, "host_capacity_bytes_per_device", floor(memory->host_capacity_bytes));
  pp_put_bool(out, "fits", estimate->fits);
  pp_put_number(out, "fit_probability", memory->fit_probability);
}

static pp_label describe_shape(const pp_peak_value *value) {
  if (value->rows == 0)
    return (pp_label){""};
  pp_label shape = pp_label_printf("%.0f x %.0f", ceil(value->rows), ceil(value->features));
  if (value->layers > 1)
    shape = pp_label_printf("%.0f layers x %s", value->layers, shape.text);
  if (value->microbatches > 1)
    shape = pp_label_printf("%.4g micro-batches x %s", value->microbatches, shape.text);
  return shape;
}

static void put_point(json_object *list, const char *point, double seconds, double bytes) {
  json_object *out = pp_put_object(list, NULL);
  pp_put_string(out, "point", point);
  pp_put_number(out, "seconds", seconds);
  pp_put_number(out, "hbm_bytes_per_device", floor(bytes));
}

void pp_put_memory_peak(const pp_setup *setup, json_object *out) {
  const pp_step_memory *memory = &setup->candidate->estimate.memory;
  pp_step_peak peak;
  pp_peak_of(setup->job, &setup->candidate->plan, &setup->candidate->estimate, &peak);
  json_object *at_peak = pp_put_object(out, "memory_peak");
  pp_put_string(at_peak, "point", points[memory->peak].key);
  json_object *values = pp_put_list(at_peak, "values");
  for (const pp_peak_value *each = peak.values; each < peak.values + peak.value_count; each++) {
    json_object *value = pp_put_object(values, NULL);
    pp_put_string(value, "name", each->name.text);
    pp_put_string(value, "part", pp_hbm_part_names[each->part].key);
    pp_put_string(value, "shape", each->rows > 0 ? describe_shape(each).text : NULL);
    pp_put_number(value, "bytes", floor(each->bytes));
  }
  json_object *curve = pp_put_list(out, "memory_over_step");
  if (memory->point_bytes[PP_AT_LOADING] > peak.resting_bytes)
    put_point(curve, points[PP_AT_LOADING].key, 0, memory->point_bytes[PP_AT_LOADING]);
  put_point(curve, "start", 0, peak.resting_bytes);
  for (int point = PP_AT_LOSS; point < PP_STEP_POINTS; point++)
    put_point(curve, points[point].key, peak.point_seconds[point], memory->point_bytes[point]);
}

void pp_show_memory_facts(const pp_setup *setup, pp_result *result) {
  const pp_step_memory *memory = &setup->candidate->estimate.memory;
  pp_page_fact(result, "HBM", "%s predicted, of %s a device; 80%% interval %s to %s",
               pp_format_bytes(memory->hbm_bytes).text,
               pp_format_bytes(memory->hbm_capacity_bytes).text,
               pp_format_bytes(pp_hbm_low_bytes(memory, &setup->job->constants)).text,
               pp_format_bytes(pp_hbm_high_bytes(memory, &setup->job->constants)).text);
  if (memory->host_bytes > 0)
    pp_page_fact(result, "host", "%s offloaded, of %s for each device",
                 pp_format_bytes(memory->host_bytes).text,
                 pp_format_bytes(memory->host_capacity_bytes).text);
  pp_page_fact(result, "chance to fit", "%s", pp_format_chance(memory->fit_probability).text);
}

void pp_show_largest_values(const pp_setup *setup, pp_result *result) {
  pp_step_peak peak;
  pp_peak_of(setup->job, &setup->candidate->plan, &setup->candidate->estimate, &peak);
  pp_page_add(result, PP_ITEM_HEADING, "The largest values at that peak");
  pp_page_table(result, "value|shape on a device|>HBM");
  for (int i = 0; i < peak.value_count && i < VALUES_SHOWN; i++) {
    pp_page_cell(result, "%s", peak.values[i].name.text);
    pp_page_cell(result, "%s", describe_shape(&peak.values[i]).text);
    pp_page_cell(result, "%s", pp_format_bytes(peak.values[i].bytes).text);
  }
}
