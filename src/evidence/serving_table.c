#include "evidence/serving_table.h"

#include "evidence/run_row.h"
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* A mean that is no round number is of lengths that vary. Benchmarks draw those from 0.8 to 1 of a
 * nominal length, which is this share of the mean each way. */
static const double usual_length_spread = 1.0 / 9;

static const char *const own_columns[] = {"grade",
                                          "model",
                                          "framework",
                                          "precision",
                                          "kv_precision",
                                          "dp",
                                          "prompt_tokens",
                                          "output_tokens",
                                          "request_rate",
                                          "num_prompts",
                                          "output_tokens_per_s",
                                          "ttft_ms",
                                          "ttft_own_run",
                                          "ttft_stat",
                                          "tpot_ms",
                                          "tpot_stat",
                                          "p99_ttft_ms",
                                          "p99_tpot_ms",
                                          NULL};

bool pp_is_serving_table(const pp_csv *csv) {
  return pp_csv_column(csv, "concurrency") >= 0 || pp_csv_column(csv, "request_rate") >= 0;
}

static bool mentions(const char *text, const char *words) {
  for (size_t length = strlen(words); *text; text++) {
    if (strncasecmp(text, words, length) == 0)
      return true;
  }
  return false;
}

static pp_status read_fields(pp_run_row from, const pp_field *fields, void *record, pp_error *err) {
  for (const pp_field *field = fields; field->name; field++) {
    const char *cell = pp_run_cell(from, field->name);
    pp_label text = pp_label_printf("%s", cell);
    if (!*cell || (strcmp(field->name, "concurrency") == 0 && mentions(cell, "inf")))
      continue;
    if (field->kind == PP_FIELD_INT || field->kind == PP_FIELD_NUMBER)
      PP_TRY(pp_csv_number(from.csv, cell, field->kind == PP_FIELD_INT, text.text, sizeof text.text,
                           err));
    PP_TRY(pp_field_set(field, record, text.text, err));
  }
  return PP_OK;
}

/* By the names that checkpoints and servers use, such as "fp8_e4m3" or "w4a16". */
static pp_status read_type(pp_run_row from, const char *column, pp_optional_int *out_type,
                           pp_error *err) {
  static const struct {
    const char *part;
    pp_served_type type;
  } names[] = {{"mxfp4", PP_AS_MXFP4}, {"fp4", PP_AS_FP4}, {"int4", PP_AS_INT4},
               {"w4", PP_AS_INT4},     {"fp8", PP_AS_FP8}, {"int8", PP_AS_INT8},
               {"w8", PP_AS_INT8},     {"16", PP_AS_BF16}, {"32", PP_AS_F32}};
  const char *cell = pp_run_cell(from, column);
  for (size_t i = 0; i < PP_COUNT(names); i++) {
    if (mentions(cell, names[i].part)) {
      *out_type = pp_some_int((int)names[i].type);
      return PP_OK;
    }
  }
  if (!*cell || pp_names_match(cell, "auto"))
    return PP_OK;
  out_type->is_set = true;
  PP_TRY_IN(pp_parse_choice_or_synonym(cell, pp_served_type_names, &out_type->value, err), err,
            "column %s", column);
  return PP_OK;
}

/* A fork or a back end, such as "vllm-torchtpu", schedules as its server does. */
static pp_status read_server(pp_run_row from, pp_optional_int *out_server, pp_error *err) {
  static const char *const stems[PP_SERVERS] = {"vllm", "sglang", "jetstream"};
  const char *cell = pp_run_cell(from, "framework");
  for (int server = 0; server < PP_SERVERS; server++) {
    if (mentions(cell, stems[server])) {
      *out_server = pp_some_int(server);
      return PP_OK;
    }
  }
  return *cell ? pp_fail(err, PP_ERR_NO_ANSWER, "the server \"%.60s\" is not modelled", cell)
               : PP_OK;
}

/* Between semicolons, 1.200 may be over a thousand, as these figures often are. */
static pp_status check_grouping(pp_run_row from, const char *column, pp_error *err) {
  pp_label unused;
  if (from.csv->separator == ';')
    PP_TRY_IN(pp_csv_number(from.csv, pp_run_cell(from, column), true, unused.text,
                            sizeof unused.text, err),
              err, "column %s", column);
  return PP_OK;
}

static pp_status read_count(pp_run_row from, const char *column, double highest,
                            pp_optional_int *out_count, pp_error *err) {
  double count = 0;
  PP_TRY(check_grouping(from, column, err));
  if (pp_run_quantity(from, column, PP_UNIT_COUNT, 1, highest, &count, NULL) != PP_OK)
    PP_TRY(pp_run_quantity(from, column, PP_UNIT_NUMBER, 1, highest, &count, err));
  if (count > 0)
    *out_count = pp_some_int((int)round(count));
  return PP_OK;
}

static bool is_round(int tokens) {
  return tokens % 50 == 0 || tokens % 16 == 0 || tokens < 16;
}

static pp_status read_load(pp_run_row from, pp_serving_spec *spec, pp_error *err) {
  PP_TRY(read_count(from, "prompt_tokens", PP_LONGEST_REQUEST, &spec->prompt_tokens, err));
  PP_TRY(read_count(from, "output_tokens", PP_LONGEST_REQUEST, &spec->output_tokens, err));
  PP_TRY(read_count(from, "num_prompts", PP_MAX_REQUESTS, &spec->request_count, err));
  if (!spec->prompt_tokens.is_set || pp_int_or(spec->output_tokens, 0) == 0)
    return pp_invalid(err, "a benchmark needs its \"prompt_tokens\" and its \"output_tokens\"");
  double rate = 0;
  if (!mentions(pp_run_cell(from, "request_rate"), "inf"))
    PP_TRY(pp_run_quantity(from, "request_rate", PP_UNIT_NUMBER, 1e-4, 1e7, &rate, err));
  if (rate > 0)
    spec->requests_per_second = pp_some_number(rate);
  if (!spec->clients.is_set && !spec->requests_per_second.is_set) { /* All are sent at once. */
    if (!spec->request_count.is_set)
      return pp_invalid(err, "a benchmark needs a \"concurrency\", a \"request_rate\" or "
                             "\"num_prompts\"");
    spec->clients = spec->request_count;
    spec->most_sequences = pp_some_int(
        pp_int_or(spec->most_sequences, pp_rules_of_server[spec->server.value].sequences));
  }
  if (!spec->request_count.is_set && rate == 0) /* Each client sent once. */
    spec->request_count = spec->clients;
  if (!spec->length_spread.is_set &&
      !(is_round(spec->prompt_tokens.value) && is_round(spec->output_tokens.value)))
    spec->length_spread = pp_some_number(usual_length_spread);
  return PP_OK;
}

static pp_status read_spec(pp_run_row from, pp_serving_spec *spec, pp_error *err) {
  PP_TRY(read_fields(from, pp_hardware_fields, &spec->hardware, err));
  PP_TRY(read_fields(from, pp_serving_fields, spec, err));
  PP_TRY(read_server(from, &spec->server, err));
  PP_TRY(read_type(from, "precision", &spec->weight_type, err));
  PP_TRY(read_type(from, "kv_precision", &spec->cache_type, err));
  PP_TRY(read_count(from, "dp", 1 << 8, &spec->attention_dp, err));
  return read_load(from, spec, err);
}

/* A table gives tp, dp and ep as its server took them. For some servers tp counts the devices of
 * one rank, and for others of all; without experts, ranks are replicas. Devices that the layout
 * leaves over were idle. */
static pp_status lay_out(pp_serving_spec *spec, const pp_serving_context *context,
                         pp_deployment *out_deployment, pp_error *err) {
  pp_slice slice;
  PP_TRY(pp_serving_slice(spec, context, &slice, err));
  if (slice.shape.axis_count == 0)
    return pp_invalid(err, "a benchmark needs its \"chips\"");
  int devices = pp_devices_in_slice(&slice);
  int ranks = pp_int_or(spec->attention_dp, 1);
  int used = pp_int_or(spec->tp, devices);
  used *= used * ranks <= devices ? ranks : 1;
  used = (int)fmax(used, pp_int_or(spec->ep, 1));
  if (devices % used != 0 || used % ranks != 0)
    return pp_fail(err, PP_ERR_NO_ANSWER, "its tp, dp and ep do not divide its %d devices",
                   devices);
  int chips = (used + slice.chip->devices_per_chip - 1) / slice.chip->devices_per_chip;
  if (used < devices && pp_slice_default_shape(slice.chip, chips, &slice.shape, NULL) != PP_OK &&
      pp_is_part_of_host(slice.chip, chips))
    slice.shape = (pp_shape){.axis_count = slice.chip->axes, .extents = {chips, 1, 1}};
  int experts = pp_model_routed_experts(context->job.model);
  spec->attention_dp.is_set = experts > 0 && ranks > 1;
  spec->tp.is_set = false;
  *out_deployment = pp_start_deployment(spec, context, slice);
  pp_lay_out(spec, experts > 0 ? used : used / ranks, out_deployment);
  out_deployment->deals_experts &= experts > 0 && experts % out_deployment->tp == 0;
  return PP_OK;
}

static pp_statistic statistic_in(const char *text) {
  if (mentions(text, "mean") || mentions(text, "average"))
    return PP_MEAN;
  if (mentions(text, "99"))
    return PP_P99;
  return mentions(text, "itl") ? PP_MEDIAN_GAP : PP_MEDIAN;
}

static pp_status read_measurements(pp_run_row from, pp_serving_run *run, pp_error *err) {
  static const char *const columns[] = {"output_tokens_per_s", "ttft_ms", "tpot_ms"};
  for (int figure = 0; figure < PP_SERVING_FIGURES; figure++) {
    double value = NAN;
    PP_TRY(check_grouping(from, columns[figure], err));
    PP_TRY(pp_run_quantity(from, columns[figure], PP_UNIT_NUMBER, 1e-6, 1e12, &value, err));
    run->measured.value[figure] = figure == PP_THROUGHPUT ? value : value / 1000;
  }
  run->first_token_statistic = statistic_in(pp_run_cell(from, "ttft_stat"));
  run->per_token_statistic = statistic_in(pp_run_cell(from, "tpot_stat"));
  /* sglang-jax's own tables time the first token in a run of its own, and name no statistic. */
  const char *own_run = pp_run_cell(from, "ttft_own_run");
  const char *statistic = pp_run_cell(from, "ttft_stat");
  run->times_first_token_apart = mentions(pp_run_cell(from, "framework"), "sglang") &&
                                 (!*statistic || pp_names_match(statistic, "unstated"));
  int said = run->times_first_token_apart;
  if (*own_run)
    PP_TRY_IN(
        pp_parse_choice_or_synonym(own_run, (const char *const[]){"off", "on", NULL}, &said, err),
        err, "column ttft_own_run");
  run->times_first_token_apart = said;
  return PP_OK;
}

static pp_status resolve(pp_serving_table *table, const char *path, pp_run_row from,
                         pp_serving_run *run, pp_error *err) {
  static const pp_server_calibration unset = {0};
  pp_run_table *sources = &table->sources;
  pp_serving_context context = {
      {.catalogue = sources->catalogue, .calibration = sources->calibration}, &unset};
  PP_TRY(pp_run_table_model(sources, path, pp_run_cell(from, "model"), &context.job.model,
                            &run->shape_group, err));
  if (context.job.model->kind != PP_MODEL_DECODER)
    return pp_fail(err, PP_ERR_NO_ANSWER, "its model is no decoder");
  pp_serving_spec spec = {0};
  PP_TRY(read_spec(from, &spec, err));
  run->load = pp_load_of(&spec);
  return lay_out(&spec, &context, &run->deployment, err);
}

static pp_status add_row(pp_serving_table *table, const char *path, pp_run_row from,
                         pp_error *err) {
  pp_serving_run *runs = pp_array_grow(table->runs, table->count, &table->capacity, sizeof *runs);
  if (!runs)
    return pp_out_of_memory(err);
  table->runs = runs;
  const char *id = pp_run_cell(from, "id");
  const char *grade = pp_run_cell(from, "grade");
  pp_serving_run *run = &runs[table->count];
  *run = (pp_serving_run){.id = *id ? pp_label_printf("%s", id)
                                    : pp_label_printf("line %d", from.row->line)};
  if (isalpha((unsigned char)grade[0]) && !grade[1])
    run->grade = (char)toupper((unsigned char)grade[0]);
  PP_TRY(read_measurements(from, run, err));
  pp_error failure;
  pp_status status = resolve(table, path, from, run, &failure);
  table->count += status == PP_OK;
  if (status == PP_ERR_NO_ANSWER)
    return pp_run_table_decline(&table->sources, run->id, run->grade, failure.message, err);
  return status == PP_OK ? PP_OK : pp_fail(err, status, "%s", failure.message);
}

static void list_columns(const char **next) {
  for (const char *const *own = own_columns; *own; own++)
    *next++ = *own;
  for (const pp_field *field = pp_hardware_fields; field->name; field++)
    *next++ = field->name;
  for (const pp_field *field = pp_serving_fields; field->name; field++)
    *next++ = field->name;
  *next = NULL;
}

pp_status pp_serving_table_add(pp_serving_table *table, const char *path, const pp_csv *csv,
                               json_object *record, pp_error *err) {
  if (table->count + csv->row_count > PP_MAX_RUNS)
    return pp_invalid(err, "%s: over the limit of %d runs", path, PP_MAX_RUNS);
  const char *columns[PP_MOST_RUN_COLUMNS];
  list_columns(columns);
  PP_TRY(pp_run_table_open(&table->sources, path, csv, columns, record, err));
  for (const pp_csv_row *row = csv->rows; row < csv->rows + csv->row_count; row++)
    PP_TRY_IN(add_row(table, path, (pp_run_row){.csv = csv, .row = row}, err), err, "%s:%d", path,
              row->line);
  return PP_OK;
}

void pp_serving_table_free(pp_serving_table *table) {
  pp_run_table_free(&table->sources);
  free(table->runs);
}
