#include "evidence/measurements.h"

#include "base/file.h"
#include "evidence/run_row.h"
#include <stdlib.h>
#include <unistd.h>

static const char pairs_key[] = "speedup_b";

double pp_pair_speedup(const pp_measured_run *a, double a_seconds, const pp_measured_run *b,
                       double b_seconds) {
  double a_tokens = (double)a->job.batch * a->job.seq;
  double b_tokens = (double)b->job.batch * b->job.seq;
  return (b_tokens / b_seconds) / (a_tokens / a_seconds);
}

/* One id may be in a table of times and in one of memory; the timed row is the pair's. */
static bool find_run(const pp_run_table *table, const char *id, size_t *out_run,
                     const char **out_reason) {
  bool is_found = false;
  for (size_t i = 0; i < table->count; i++) {
    if (strcmp(table->runs[i].id.text, id) != 0)
      continue;
    *out_run = i;
    is_found = true;
    if (table->runs[i].measured_seconds > 0)
      break;
  }
  for (size_t i = 0; i < table->unanswered_count && !is_found; i++) {
    is_found = strcmp(table->unanswered[i].id.text, id) == 0;
    if (is_found)
      *out_reason = table->unanswered[i].reason;
  }
  return is_found;
}

static pp_status add_neighbour(pp_run_table *table, const char *pairs_path, const char *name,
                               pp_error *err) {
  pp_buffer path = {0};
  pp_buffer_printf(&path, "%.*s%s", pp_folder_length(pairs_path), pairs_path, name);
  const char *text = pp_buffer_text(&path);
  pp_status status = PP_OK;
  if (access(text, F_OK) == 0 && !pp_run_table_has_read(table, text))
    status = pp_run_table_add_file(table, text, err);
  pp_buffer_free(&path);
  return status;
}

static pp_status locate(pp_run_table *table, const char *pairs_path, const char *id,
                        size_t *out_run, const char **out_reason, pp_error *err) {
  static const char *const neighbours[] = {"training.csv", "../training.csv"};
  for (size_t tried = 0; !find_run(table, id, out_run, out_reason); tried++) {
    if (tried == PP_COUNT(neighbours))
      return pp_invalid(err,
                        "no run has the id '%s', in the tables given or in a training.csv beside "
                        "this file or one folder up",
                        id);
    PP_TRY(add_neighbour(table, pairs_path, neighbours[tried], err));
  }
  return PP_OK;
}

static pp_status read_pair(pp_run_table *table, const char *path, pp_run_row from,
                           pp_measured_pair *pair, pp_error *err) {
  *pair = (pp_measured_pair){.id_a = pp_label_printf("%s", pp_run_cell(from, "a")),
                             .id_b = pp_label_printf("%s", pp_run_cell(from, "b")),
                             .setting = pp_label_printf("%s", pp_run_cell(from, "setting"))};
  if (!pair->id_a.text[0] || !pair->id_b.text[0])
    return pp_invalid(err, "a pair needs the ids of two runs, in the columns \"a\" and \"b\"");
  PP_TRY(locate(table, path, pair->id_a.text, &pair->a, &pair->reason, err));
  PP_TRY(locate(table, path, pair->id_b.text, &pair->b, &pair->reason, err));
  PP_TRY(pp_run_quantity(from, pairs_key, PP_UNIT_NUMBER, 1e-6, 1e6, &pair->measured_speedup, err));
  if (pair->measured_speedup > 0 || pair->reason)
    return PP_OK;
  const pp_measured_run *a = &table->runs[pair->a];
  const pp_measured_run *b = &table->runs[pair->b];
  if (a->measured_seconds == 0 || b->measured_seconds == 0)
    return pp_invalid(err, "\"%s\" is empty, and one of the runs has no \"step_seconds\"",
                      pairs_key);
  pair->measured_speedup = pp_pair_speedup(a, a->measured_seconds, b, b->measured_seconds);
  return PP_OK;
}

static pp_status add_pairs(pp_measurements *measured, const char *path, const pp_csv *csv,
                           pp_error *err) {
  if (csv->row_count == 0)
    return pp_invalid(err, "%s has a header but no pairs", path);
  if (measured->pair_count + csv->row_count > PP_MAX_RUNS)
    return pp_invalid(err, "%s: over the limit of %d pairs", path, PP_MAX_RUNS);
  for (const pp_csv_row *row = csv->rows; row < csv->rows + csv->row_count; row++) {
    pp_measured_pair *pairs = pp_array_grow(measured->pairs, measured->pair_count,
                                            &measured->pair_capacity, sizeof *pairs);
    if (!pairs)
      return pp_out_of_memory(err);
    measured->pairs = pairs;
    pp_run_row from = {.csv = csv, .row = row};
    PP_TRY_IN(read_pair(&measured->table, path, from, &pairs[measured->pair_count], err), err,
              "%s:%d", path, row->line);
    measured->pair_count++;
  }
  return PP_OK;
}

static pp_status add_record(pp_measurements *measured, const char *path, json_object *record,
                            pp_error *err) {
  pp_csv csv;
  pp_status status = pp_csv_parse(pp_json_text(record, "table"), "model", &csv, err);
  bool is_table = status == PP_OK;
  if (is_table && pp_is_serving_table(&csv))
    status = pp_serving_table_add(&measured->serving, path, &csv, record, err);
  else if (is_table)
    status = pp_run_table_add(&measured->table, path, &csv, record, err);
  pp_csv_free(&csv);
  if (!is_table)
    PP_TRY_IN(status, err, "%s", path);
  return status;
}

static pp_status add_runs(pp_measurements *measured, const char *path, const char *text,
                          pp_error *err) {
  json_object *record = json_object_new_object();
  if (!record)
    return pp_out_of_memory(err);
  pp_put_string(record, "name", path + pp_folder_length(path));
  pp_put(record, "table", json_object_new_string(text));
  pp_put_object(record, "models");
  pp_status status = add_record(measured, path, record, err);
  json_object_put(record);
  return status;
}

static pp_status add_kept_runs(pp_measurements *measured, const char *path, const char *text,
                               pp_error *err) {
  json_object *file;
  PP_TRY(pp_json_parse(text, path, &file, err));
  json_object *records = pp_json_get(file, PP_KEPT_RUNS_KEY);
  size_t count = pp_json_length(records);
  pp_status status =
      count > 0 ? PP_OK
                : pp_invalid(err, "%s is no table, and no calibration that keeps its runs", path);
  for (size_t i = 0; i < count && status == PP_OK; i++)
    status = add_record(measured, path, json_object_array_get_idx(records, i), err);
  json_object_put(file);
  return status;
}

/* Adds runs at once, and leaves a table of pairs in *out_pairs until all runs are read. */
static pp_status read_file(pp_measurements *measured, const char *path, pp_csv *out_pairs,
                           pp_error *err) {
  char *text;
  PP_TRY(pp_file_read_text(path, PP_CSV_LIMIT_BYTES, &text, err));
  bool is_calibration = text[strspn(text, " \t\n")] == '{';
  bool holds_pairs = !is_calibration && pp_csv_has_header(text, pairs_key);
  pp_status status = holds_pairs
                         ? pp_csv_parse(text, pairs_key, out_pairs, err)
                         : (is_calibration ? add_kept_runs : add_runs)(measured, path, text, err);
  free(text);
  if (holds_pairs)
    PP_TRY_IN(status, err, "%s", path);
  return status;
}

static pp_status read_files(pp_measurements *measured, const char *const *paths, size_t path_count,
                            pp_csv *pairs, pp_error *err) {
  pp_run_table *table = &measured->table;
  measured->serving.sources = *table; /* Still empty. */
  for (size_t i = 0; i < path_count; i++)
    PP_TRY(read_file(measured, paths[i], &pairs[i], err));
  measured->given_runs = table->count;
  measured->given_unanswered = table->unanswered_count;
  measured->given_files = table->file_count;
  measured->given_shapes = table->shape_count;
  for (size_t i = 0; i < path_count; i++) {
    if (pairs[i].text)
      PP_TRY(add_pairs(measured, paths[i], &pairs[i], err));
  }
  return PP_OK;
}

pp_status pp_measurements_read(pp_measurements *measured, const char *const *paths,
                               size_t path_count, pp_error *err) {
  pp_csv *pairs = calloc(path_count + 1, sizeof *pairs);
  if (!pairs)
    return pp_out_of_memory(err);
  pp_status status = read_files(measured, paths, path_count, pairs, err);
  for (size_t i = 0; i < path_count; i++)
    pp_csv_free(&pairs[i]);
  free(pairs);
  return status;
}

void pp_measurements_keep(const pp_measurements *measured, json_object *calibration) {
  json_object *records = pp_put_list(calibration, PP_KEPT_RUNS_KEY);
  for (int i = 0; i < measured->given_files; i++)
    pp_put(records, NULL, json_object_get(measured->table.files[i].record));
  const pp_run_table *serving = &measured->serving.sources;
  for (int i = 0; i < serving->file_count; i++)
    pp_put(records, NULL, json_object_get(serving->files[i].record));
}

pp_status pp_keep_earlier_runs(const char *earlier_path, json_object *calibration, pp_error *err) {
  char *text;
  json_object *earlier = NULL;
  PP_TRY(pp_file_read_text(earlier_path, PP_CSV_LIMIT_BYTES, &text, err));
  pp_status status = pp_json_parse(text, earlier_path, &earlier, err);
  free(text);
  json_object *records = pp_json_get(earlier, PP_KEPT_RUNS_KEY);
  json_object *kept = pp_json_get(calibration, PP_KEPT_RUNS_KEY);
  bool has_both = kept && json_object_is_type(records, json_type_array);
  for (size_t i = 0; has_both && i < json_object_array_length(records); i++) {
    json_object *record = json_object_array_get_idx(records, i);
    bool is_repeated = false;
    for (size_t own = 0; own < json_object_array_length(kept); own++) /* Or has grown since. */
      is_repeated |= pp_starts_with(pp_json_text(json_object_array_get_idx(kept, own), "table"),
                                    pp_json_text(record, "table"));
    if (!is_repeated)
      pp_put(kept, NULL, json_object_get(record));
  }
  json_object_put(earlier);
  return status;
}

void pp_measurements_free(pp_measurements *measured) {
  pp_run_table_free(&measured->table);
  pp_serving_table_free(&measured->serving);
  free(measured->pairs);
}
