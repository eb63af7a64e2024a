/* A profile's values, for programs. */
#include "views/explain/profile.h"

#include "views/roofline.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *program_with_id(const pp_profile *profile, uint64_t id) {
  for (size_t i = 0; i < profile->programs.count; i++)
    if (profile->programs.items[i].key == id)
      return profile->programs.items[i].name;
  return NULL;
}

static void put_top_ops(const pp_profile *profile, const pp_profile_analysis *analysis,
                        json_object *list) {
  for (size_t i = 0; i < analysis->top_op_count; i++) {
    const pp_profile_op *op = &profile->ops[analysis->top_ops[i]];
    const pp_interned *name = &profile->op_names.items[analysis->top_ops[i]];
    json_object *item = pp_put_object(list, NULL);
    pp_put_string(item, "name", name->name);
    pp_put_number(item, "self_seconds", 1e-12 * op->self_ps);
    pp_put_number(item, "self_seconds_per_device",
                  1e-12 * op->self_ps / (double)profile->device_count);
    pp_put_number(item, "runs", op->runs);
    pp_put_string(item, "program", program_with_id(profile, name->key));
    pp_put_string(item, "category", profile->texts.items[op->category].name);
    if (profile->texts.items[op->source].name[0])
      pp_put_string(item, "source", profile->texts.items[op->source].name);
    pp_op_bound bound = pp_bound_op(profile, op);
    if (bound.seconds > 0) {
      pp_put_string(item, "bound_by", bound.is_memory_bound ? "hbm" : "compute");
      pp_put_number(item, "roofline_share", fmin(1e12 * bound.seconds / op->self_ps, 1));
      pp_put_roofline_place(item, op->flops, op->hbm_bytes, 1e-12 * op->self_ps / op->runs);
    }
  }
}

static void put_layers(const pp_profile *profile, const pp_layer_groups *groups,
                       json_object *list) {
  for (const pp_layer_group *each = groups->items; each < groups->items + groups->count; each++) {
    json_object *item = pp_put_object(list, NULL);
    const char *name = profile->texts.items[each->layer].name;
    pp_put_string(item, "layer", *name ? name : NULL);
    pp_put_string(item, "kind", pp_step_part_names[each->spent].key);
    pp_put_number(item, "self_seconds", each->seconds);
    pp_put_number(item, "backward_seconds", each->backward_seconds);
    pp_put_number(item, "operations", each->operations);
    if (each->costed_seconds > 0) {
      pp_put_string(item, "bound_by",
                    2 * each->memory_bound_seconds > each->costed_seconds ? "hbm" : "compute");
      pp_put_number(item, "roofline_share", each->bound_seconds / each->costed_seconds);
    }
  }
}

typedef struct {
  const char *name;
  double seconds;
} category_time;

static int longest_first(const void *a, const void *b) {
  const category_time *left = a, *right = b;
  if (left->seconds != right->seconds)
    return left->seconds < right->seconds ? 1 : -1;
  return left->seconds > 0 ? strcmp(left->name, right->name) : 0; /* The unused have no name. */
}

static pp_status put_categories(const pp_profile *profile, json_object *out, pp_error *err) {
  category_time *times = calloc(profile->texts.count + 1, sizeof *times);
  if (!times)
    return pp_out_of_memory(err);
  for (size_t i = 0; i < profile->op_names.count; i++) {
    uint32_t category = profile->ops[i].category;
    times[category].name = profile->texts.items[category].name;
    times[category].seconds += 1e-12 * profile->ops[i].self_ps;
  }
  qsort(times, profile->texts.count, sizeof *times, longest_first);
  for (size_t i = 0; times[i].seconds > 0; i++)
    pp_put_number(out, times[i].name, times[i].seconds);
  free(times);
  return PP_OK;
}

static void put_device(const pp_profile *profile, const pp_profile_device *device,
                       json_object *out) {
  pp_put_string(out, "host", profile->hosts[device->host].name.text);
  pp_put_number(out, "device", device->ordinal);
  pp_put_number(out, "step_seconds", device->median_seconds);
  pp_put_number(out, "work_seconds", pp_device_work_seconds(device));
  pp_put_number(out, "communication_seconds",
                device->spent_seconds[PP_SPENT_ICI] + device->spent_seconds[PP_SPENT_DCN]);
  pp_put_number(out, "idle_seconds", device->spent_seconds[PP_SPENT_IDLE]);
}

pp_status pp_put_profile_facts(const pp_profile *profile, const pp_profile_analysis *analysis,
                               json_object *facts, pp_error *err) {
  const pp_profile_device *pace = analysis->pace;
  if (pace->steps_from != PP_STEPS_UNKNOWN) {
    pp_put_number(facts, "step_seconds", pace->median_seconds);
    pp_put_number(facts, "steps", (double)pace->whole_steps);
    pp_put_number(facts, "partial_steps", (double)pace->partial_steps);
    pp_put_string(facts, "steps_from",
                  pace->steps_from == PP_STEPS_FROM_MARKERS ? "markers" : "program");
    pp_put_number(facts, "shortest_step_seconds", pace->shortest_seconds);
    pp_put_number(facts, "longest_step_seconds", pace->longest_seconds);
    pp_put_number(facts, "step_interval_seconds", analysis->interval_seconds);
  }
  if (pace->main_program != PP_NO_PROGRAM)
    pp_put_string(facts, "program", profile->programs.items[pace->main_program].name);
  if (profile->chip.text[0])
    pp_put_string(facts, "chip", profile->chip.text);
  pp_put_number(facts, "hosts", (double)profile->host_count);
  pp_put_number(facts, "devices", (double)profile->device_count);
  json_object *parts = pp_put_object(facts, "time_breakdown");
  for (int part = 0; part < PP_STEP_PART_COUNT; part++)
    pp_put_number(parts, pp_step_part_names[part].key, analysis->parts[part]);
  pp_put_number(facts, "longest_gap_seconds", analysis->typical->longest_gap_seconds);
  if (profile->saw_host) {
    pp_put_number(facts, "compile_count", (double)analysis->compiler->compile_count);
    pp_put_number(facts, "compile_seconds", analysis->compiler->compile_seconds);
  }
  pp_put_number(facts, "step_flops_per_device", round(analysis->typical->flops));
  if (analysis->costed_seconds > 0) {
    pp_put_roof(facts, profile->flops_per_second, profile->hbm_bytes_per_second);
    pp_put_number(facts, "roofline_share", analysis->bound_seconds / analysis->costed_seconds);
    pp_put_number(facts, "hbm_bound_share", analysis->memory_bound_seconds / analysis->op_seconds);
    pp_put_number(facts, "peak_flops_share",
                  analysis->typical->flops / analysis->interval_seconds /
                      profile->flops_per_second);
  }
  if (analysis->laggard) {
    json_object *straggler = pp_put_object(facts, "straggler");
    put_device(profile, analysis->laggard, straggler);
    pp_put_number(straggler, "lag_seconds", analysis->lag_seconds);
  }
  put_top_ops(profile, analysis, pp_put_list(facts, "top_ops"));
  put_layers(profile, &analysis->layers, pp_put_list(facts, "layers"));
  json_object *devices = pp_put_list(facts, "by_device");
  for (size_t i = 0; i < profile->device_count; i++)
    put_device(profile, &profile->devices[i], pp_put_object(devices, NULL));
  return put_categories(profile, pp_put_object(facts, "category_seconds"), err);
}
