#include "reliability/long_run_spec.h"
#include "reliability/goodput.h"

#include <limits.h>
#include <math.h>

static const double default_availability = 0.999, default_allreduce_share = 0.1;

/* A bare number above 1 is a percentage. */
static pp_status read_availability(const char *text, pp_optional_number *out_value, pp_error *err) {
  bool is_percent = strchr(text, '%');
  double value;
  PP_TRY(pp_parse_quantity(text, PP_UNIT_SHARE, 0, INFINITY, &value, err));
  if (!is_percent && value > 1)
    PP_TRY(pp_parse_quantity(pp_label_printf("%s%%", text).text, PP_UNIT_SHARE, 0, INFINITY, &value,
                             err));
  if (value > 1)
    return pp_invalid(err, "%.40s is above 100%%; give 0.99, 99 or 99%%", text);
  *out_value = pp_some_number(value);
  return PP_OK;
}

static pp_status parse_availability(const pp_field *field, const char *text, void *out_value,
                                    pp_error *err) {
  PP_TRY_IN(read_availability(text, out_value, err), err, "--%s", field->name);
  return PP_OK;
}

#define NUMBER(flag, member, unit, least, most)                                                    \
  PP_NUMBER_FIELD(flag, pp_long_run_spec, member, unit, least, most)

const pp_field pp_long_run_fields[] = {
    {NUMBER("host-availability", host_availability, PP_UNIT_SHARE, 0, 1),
     .parse = parse_availability},
    {NUMBER("repair-seconds", repair_seconds, PP_UNIT_SECONDS, 1, 1e9)},
    {NUMBER("checkpoint-interval", checkpoint_interval_seconds, PP_UNIT_SECONDS, 1e-3, 1e9)},
    {NUMBER("allreduce-share", allreduce_share, PP_UNIT_SHARE, 0, 1)},
    {PP_INT_FIELD("spares", pp_long_run_spec, spare_units, 0, 10000)},
    {PP_INT_FIELD("seed", pp_long_run_spec, seed, 0, INT_MAX)},
    {PP_SWITCH_FIELD("no-ocs", pp_long_run_spec, is_static)},
    {0},
};

/* availability = 1 / (1 + failure rate * repair time), so any two of them give the third. */
static pp_status complete_hosts(const pp_long_run_spec *spec, pp_long_run *run, pp_error *err) {
  bool has_availability = spec->host_availability.is_set;
  double *per_day = &run->risks.host_failures_per_day;
  double odds_down = 1 / fmax(run->host_availability, 1e-9) - 1;
  if (run->repair_seconds == 0 && *per_day == 0 && has_availability && odds_down > 0)
    return pp_invalid(err, "hosts that never fail are always up; drop --host-availability");
  if (run->repair_seconds == 0 && *per_day == 0)
    run->host_availability = 1;
  else if (run->repair_seconds == 0)
    run->repair_seconds = odds_down / *per_day * PP_DAY_SECONDS;
  else if (!has_availability)
    run->host_availability = 1 / (1 + *per_day * run->repair_seconds / PP_DAY_SECONDS);
  else if (!spec->reliability.host_failures_per_day.is_set)
    *per_day = odds_down / run->repair_seconds * PP_DAY_SECONDS;
  else
    return pp_invalid(err, "any two of --host-availability, --host-failures-per-day and "
                           "--repair-seconds fix the third; give two");
  return PP_OK;
}

pp_status pp_long_run_resolve(const pp_long_run_spec *spec, const pp_slice *slice,
                              pp_result *warnings, pp_long_run *out_run, pp_error *err) {
  if (pp_chip_is_gpu(slice->chip) && spec->is_static)
    return pp_invalid(err,
                      "--no-ocs is for TPUs; in a cluster of %s any host can stand in for another",
                      slice->chip->name);
  if (pp_chip_is_gpu(slice->chip) && spec->allreduce_share.is_set)
    return pp_invalid(err, "--allreduce-share is for TPUs; a lost %s leaves no hole to go round",
                      slice->chip->name);
  PP_TRY(pp_reliability_check_kind(&spec->reliability, slice->chip, err));
  *out_run = (pp_long_run){
      .slice = *slice,
      .risks = pp_reliability_resolve(&spec->reliability, slice->chip),
      .switched = pp_switched_chips(slice->chip) > 0 && !spec->is_static,
      .host_availability = pp_number_or(spec->host_availability, default_availability),
      .repair_seconds = pp_number_or(spec->repair_seconds, 0),
      .spare_units = pp_int_or(spec->spare_units, -1),
      .checkpoint_interval_seconds = pp_number_or(spec->checkpoint_interval_seconds, 0),
      .allreduce_share = pp_number_or(spec->allreduce_share, default_allreduce_share),
      .seed = (uint64_t)pp_int_or(spec->seed, 1),
  };
  if (spec->reliability.switch_failures_per_day.is_set && !out_run->switched)
    pp_result_warn(warnings, "--switch-failures-per-day has no effect without optical switches");
  return complete_hosts(spec, out_run, err);
}
