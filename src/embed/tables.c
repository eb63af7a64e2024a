/* Reads a list of embedding tables. */
#include "embed/tables.h"

#include "base/buffer.h"
#include "base/csv.h"
#include "base/csv_summaries.h"
#include "base/embedded.h"
#include "base/file.h"
#include "model/yaml_json.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIMIT_BYTES = 8 * PP_MIB };
enum { ROWS, WIDTH, IDS, ZIPF, COUNT, NAME, FIELD_COUNT };

static const struct {
  const char *key;
  bool required, whole;
  double lowest, highest;
} fields[FIELD_COUNT] = {
    [ROWS] = {"rows", true, true, 1, 1e12},
    [WIDTH] = {"width", true, true, 1, 65536},
    [IDS] = {"ids_per_example", true, false, 0, 1e6},
    [ZIPF] = {"zipf", false, false, 0, 10},
    [COUNT] = {"count", false, true, 1, PP_MAX_TABLES},
    [NAME] = {"name", false, false, 0, 0},
};

static pp_status parse_field(int field, const char *text, const pp_csv *csv, double *out_value,
                             pp_error *err) {
  pp_label respelled;
  if (!*text)
    return fields[field].required ? pp_invalid(err, "no value is given") : PP_OK;
  if (csv)
    PP_TRY(
        pp_csv_number(csv, text, fields[field].whole, respelled.text, sizeof respelled.text, err));
  PP_TRY(pp_parse_quantity(csv ? respelled.text : text, PP_UNIT_NUMBER, fields[field].lowest,
                           fields[field].highest, out_value, err));
  if (!fields[field].whole)
    return PP_OK;
  if (fabs(*out_value - round(*out_value)) > 1e-14 * *out_value)
    return pp_invalid(err, "%.40s is not a whole number", text);
  *out_value = round(*out_value);
  return PP_OK;
}

/* `csv` is NULL for JSON and YAML. */
static pp_status add_tables(const char *const *texts, const pp_csv *csv, pp_recommender *model,
                            pp_error *err) {
  double values[FIELD_COUNT] = {[COUNT] = 1};
  for (int field = 0; field < NAME; field++)
    PP_TRY_IN(parse_field(field, texts[field], csv, &values[field], err), err, "%s \"%s\"",
              csv ? "column" : "key", fields[field].key);
  if ((double)model->count + values[COUNT] > PP_MAX_TABLES)
    return pp_invalid(err, "over the limit of %d tables", PP_MAX_TABLES);
  for (int copy = 1; copy <= (int)values[COUNT]; copy++) {
    pp_table *tables = pp_array_grow(model->tables, model->count, &model->capacity, sizeof *tables);
    if (!tables)
      return pp_out_of_memory(err);
    model->tables = tables;
    pp_buffer name = {0};
    pp_buffer_printf(&name, "%s", *texts[NAME] ? texts[NAME] : "table");
    if (!*texts[NAME] || values[COUNT] > 1)
      pp_buffer_printf(&name, ".%zu", *texts[NAME] ? (size_t)copy : model->count + 1);
    tables[model->count] =
        (pp_table){NULL, values[ROWS], values[WIDTH], values[IDS], {.zipf = values[ZIPF]}};
    PP_TRY(pp_buffer_take(&name, &tables[model->count].name, err));
    model->count++;
  }
  return PP_OK;
}

static const char *const field_keys[] = {"name", "rows",  "width", "ids_per_example",
                                         "zipf", "count", NULL};

/* For a last row whose label is missing, or in a language that is not known. */
static bool is_sum_of_others(const pp_csv *csv, const pp_csv_row *row, const int *columns) {
  return csv->row_count > 2 && row == csv->rows + csv->row_count - 1 &&
         *pp_csv_cell(csv, row - 1, columns[NAME]) &&
         pp_csv_sums_column(csv, csv->rows, row, row, columns[ROWS]) &&
         pp_csv_sums_column(csv, csv->rows, row, row, columns[IDS]);
}

static pp_status read_csv(const pp_csv *csv, const char *path, pp_recommender *model,
                          pp_result *result, pp_error *err) {
  PP_TRY_IN(pp_csv_check_columns(csv, field_keys, result, err), err, "%s:%d", path,
            csv->header.line);
  int columns[FIELD_COUNT];
  for (int field = 0; field < FIELD_COUNT; field++) {
    columns[field] = pp_csv_column(csv, fields[field].key);
    if (columns[field] < 0 && fields[field].required)
      return pp_invalid(err, "%s:%d: the header has no \"%s\" column", path, csv->header.line,
                        fields[field].key);
  }
  for (const pp_csv_row *row = csv->rows; row < csv->rows + csv->row_count; row++) {
    const char *texts[FIELD_COUNT];
    for (int field = 0; field < FIELD_COUNT; field++)
      texts[field] = pp_csv_cell(csv, row, columns[field]);
    bool is_sum = is_sum_of_others(csv, row, columns);
    if (is_sum && *texts[NAME])
      pp_result_warn(result,
                     "line %d, \"%.40s\", holds the sums of the rows above; if it is no table, "
                     "name it \"total\"",
                     row->line, texts[NAME]);
    if (!is_sum || *texts[NAME])
      PP_TRY_IN(add_tables(texts, csv, model, err), err, "%s:%d", path, row->line);
  }
  return PP_OK;
}

static pp_status read_entry(json_object *entry, pp_recommender *model, pp_result *result,
                            pp_error *err) {
  const char *texts[FIELD_COUNT] = {"", "", "", "", "", ""};
  if (!json_object_is_type(entry, json_type_object))
    return pp_invalid(err, "expected name, rows, width and ids_per_example");
  if (pp_json_get(entry, "<<"))
    return pp_invalid(err, "merge keys are not read; write the fields out");
  json_object_iter each;
  json_object_object_foreachC(entry, each) {
    PP_TRY(pp_check_field_name(NULL, each.key, field_keys, result, err));
    for (int field = 0; field < FIELD_COUNT; field++) {
      if (each.val && pp_names_match(each.key, fields[field].key))
        texts[field] = json_object_get_string(each.val);
    }
  }
  return add_tables(texts, NULL, model, err);
}

static pp_status read_document(json_object *root, const char *path, pp_recommender *model,
                               pp_result *result, pp_error *err) {
  json_object *list = pp_json_get(root, "tables"), *dense = pp_json_get(root, "dense");
  if (pp_json_get(root, "format"))
    PP_TRY_IN(pp_json_check_format(root, "podplan-tables", 1, err), err, "%s", path);
  if (!json_object_is_type(list, json_type_array))
    return pp_invalid(err, "%s: expected a list of tables, alone or under \"tables\"", path);
  static const char *const keys[] = {"tables", "dense", "format", "version", "source", NULL};
  json_object_iter each;
  json_object_object_foreachC(root, each) {
    PP_TRY_IN(pp_check_field_name(NULL, each.key, keys, result, err), err, "%s", path);
  }
  if (dense)
    PP_TRY_IN(pp_parse_dense_layers(json_object_get_string(dense), &model->dense, err), err,
              "%s: \"dense\"", path);
  for (size_t i = 0; i < json_object_array_length(list); i++)
    PP_TRY_IN(read_entry(json_object_array_get_idx(list, i), model, result, err), err,
              "%s: table %zu", path, i + 1);
  return PP_OK;
}

static pp_status parse_document(const char *text, const char *path, json_object **out_root,
                                pp_error *err) {
  char first = text[strspn(text, " \t\n")];
  if (first != '{' && first != '[') {
    if (!strstr(text, "rows:") && !strstr(text, "tables:"))
      return pp_invalid(err,
                        "%s has no header row with the columns name, rows, width and "
                        "ids_per_example, and is not JSON or YAML",
                        path);
    return pp_yaml_parse_list(text, path, "tables", out_root, err);
  }
  pp_buffer wrapped = {0};
  pp_buffer_printf(&wrapped, "%s%s%s", first == '[' ? "{\"tables\":" : "", text,
                   first == '[' ? "}" : "");
  pp_status status =
      wrapped.failed ? pp_out_of_memory(err) : pp_json_parse(wrapped.data, path, out_root, err);
  pp_buffer_free(&wrapped);
  /* YAML may open with a bracket too, but JSON's error is the likelier help. */
  return status == PP_ERR_INVALID && !strchr(text, '"') &&
                 pp_yaml_parse_list(text, path, "tables", out_root, NULL) == PP_OK
             ? PP_OK
             : status;
}

static pp_status read_text(const char *text, const char *path, pp_recommender *model,
                           pp_result *result, pp_error *err) {
  pp_csv csv;
  json_object *root = NULL;
  pp_status status = pp_csv_parse(text, "rows", &csv, err);
  if (status != PP_OK)
    pp_error_prefix(err, "%s", path);
  if (status == PP_OK)
    status = read_csv(&csv, path, model, result, err);
  else if (status == PP_ERR_INVALID && csv.header.line == 0)
    status = parse_document(text, path, &root, err);
  if (root)
    status = read_document(root, path, model, result, err);
  json_object_put(root);
  pp_csv_free(&csv);
  return status == PP_OK && model->count == 0 ? pp_invalid(err, "%s lists no table", path) : status;
}

pp_status pp_recommender_read(const char *source, pp_recommender *out_model, pp_result *result,
                              pp_error *err) {
  *out_model = (pp_recommender){0};
  pp_label builtin_path = pp_label_printf("tables/%s.json", source);
  const pp_embedded_file *builtin = pp_embedded_next(builtin_path.text, NULL);
  if (builtin && access(source, F_OK) != 0)
    return read_text(builtin->text, source, out_model, result, err);
  if (pp_starts_with(source, "dlrm") && access(source, F_OK) != 0)
    return pp_invalid(
        err, "%.200s is no file, and the built-in models are dlrm-20b and dlrm-mlperf", source);
  char *text;
  PP_TRY(pp_file_read_text(source, LIMIT_BYTES, &text, err));
  pp_status status = read_text(text, source, out_model, result, err);
  free(text);
  return status;
}

void pp_recommender_free(pp_recommender *model) {
  for (size_t i = 0; i < model->count; i++)
    free(model->tables[i].name);
  free(model->tables);
  *model = (pp_recommender){0};
}

pp_status pp_parse_dense_layers(const char *text, pp_dense_layers *out_dense, pp_error *err) {
  static const char separators[] = "[], ";
  pp_dense_layers dense = {0};
  bool none = pp_names_match(text, "none");
  for (const char *at = text; !none && *(at += strspn(at, separators)); dense.count++) {
    int length = (int)strcspn(at, separators);
    if (dense.count == PP_MAX_DENSE_WIDTHS)
      return pp_invalid(err, "over the limit of %d widths", PP_MAX_DENSE_WIDTHS);
    PP_TRY(pp_parse_quantity(pp_label_printf("%.*s", length, at).text, PP_UNIT_COUNT, 1, 1e7,
                             &dense.widths[dense.count], err));
    at += length;
  }
  if (!none && dense.count < 2)
    return pp_invalid(err, "give the input's width and then each layer's, such as 3456,1024,256,1");
  *out_dense = dense;
  return PP_OK;
}
