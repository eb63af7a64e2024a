#include "evidence/run_table.h"

#include "base/file.h"
#include "evidence/run_row.h"
#include "train/choices.h"
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct pp_run_model {
  char *source;
  const char *config; /* Its text, which a record owns; NULL if it is in none. */
  pp_model model;
  int shape_group;
  pp_error refusal; /* Its message is empty unless the model is declined. */
};

/* A file in the models' folder comes first; any other name is taken as `estimate` takes it. */
static pp_status model_source(const pp_run_table *table, const char *csv_path, const char *name,
                              char **out_source, pp_error *err) {
  pp_buffer source = {0};
  if (table->model_folder)
    pp_buffer_printf(&source, "%s/%s.json", table->model_folder, name);
  else
    pp_buffer_printf(&source, "%.*smodels/%s.json", pp_folder_length(csv_path), csv_path, name);
  if (access(pp_buffer_text(&source), F_OK) != 0) {
    source.length = 0;
    pp_buffer_printf(&source, "%s", name);
  }
  return pp_buffer_take(&source, out_source, err);
}

static pp_status load_model(pp_run_table *table, pp_run_model *added, pp_error *err) {
  pp_error refusal;
  pp_status status = added->config
                         ? pp_model_read(added->config, added->source, &added->model, &refusal)
                         : pp_model_load(added->source, &added->model, &refusal);
  /* A config that podplan cannot cost is declined; a name that leads to none is a mistake. */
  if (status == PP_ERR_INVALID && (added->config || access(added->source, F_OK) == 0)) {
    added->refusal = refusal;
    return PP_OK;
  }
  if (status != PP_OK)
    return pp_fail(err, status, "%s", refusal.message);
  for (pp_run_model **other = table->models; *other != added; other++) {
    if (!(*other)->refusal.message[0] && pp_model_same_shape(&(*other)->model, &added->model)) {
      added->shape_group = (*other)->shape_group;
      return PP_OK;
    }
  }
  added->shape_group = table->shape_count++;
  return PP_OK;
}

static pp_status record_config(json_object *configs, const char *name, const char *source,
                               pp_error *err) {
  struct stat found;
  if (!configs || pp_json_get(configs, name) || stat(source, &found) != 0 ||
      !S_ISREG(found.st_mode))
    return PP_OK;
  char *text;
  PP_TRY(pp_file_read_text(source, PP_CSV_LIMIT_BYTES, &text, err));
  pp_put(configs, name, json_object_new_string(text));
  free(text);
  return PP_OK;
}

static bool is_same_config(const pp_run_model *model, const char *source, const char *config) {
  if (strcmp(model->source, source) != 0)
    return false;
  return model->config && config ? strcmp(model->config, config) == 0 : true;
}

static pp_status find_model(pp_run_table *table, const char *csv_path, const char *name,
                            const pp_run_model **out_model, pp_error *err) {
  char *source;
  PP_TRY(model_source(table, csv_path, name, &source, err));
  json_object *configs = pp_json_get(table->files[table->file_count - 1].record, "models");
  pp_status status = record_config(configs, name, source, err);
  if (status != PP_OK) {
    free(source);
    return status;
  }
  const char *config = json_object_get_string(pp_json_get(configs, name));
  for (int i = 0; i < table->model_count; i++) {
    if (is_same_config(table->models[i], source, config)) {
      free(source);
      *out_model = table->models[i];
      return PP_OK;
    }
  }
  pp_run_model *added = table->model_count < PP_MAX_RUN_MODELS ? calloc(1, sizeof *added) : NULL;
  if (!added) {
    free(source);
    return pp_invalid(err, "the limit is %d models", PP_MAX_RUN_MODELS);
  }
  added->source = source;
  added->config = config;
  table->models[table->model_count++] = added;
  *out_model = added;
  return load_model(table, added, err);
}

/* A row's own chip file or nodes change no other row. */
static pp_status own_catalogue(pp_run_table *table, const pp_run_settings *settings,
                               const pp_catalogue **out_catalogue, pp_error *err) {
  pp_catalogue *catalogue = pp_pool_array(&table->borrowed, 1, sizeof *catalogue);
  if (!catalogue)
    return pp_out_of_memory(err);
  *catalogue = *table->catalogue;
  *out_catalogue = catalogue;
  if (settings->chip_file)
    PP_TRY(pp_catalogue_add_file(catalogue, settings->chip_file, err));
  return pp_catalogue_set_nodes(catalogue, &settings->spec.hardware, err);
}

static pp_status resolve(pp_run_table *table, const pp_run_settings *settings,
                         const pp_model *model, pp_measured_run *run, pp_error *err) {
  const pp_spec *spec = &settings->spec;
  if (!pp_spec_names_a_batch(spec) || (!spec->seq.is_set && !pp_model_reads_images(model)))
    return pp_invalid(err, "a run needs its \"batch\" and its \"seq\"");
  pp_spec_context context = {
      .model = model, .catalogue = table->catalogue, .calibration = table->calibration};
  if (settings->chip_file || spec->hardware.node_size.is_set || spec->hardware.node_link.text[0])
    PP_TRY(own_catalogue(table, settings, &context.catalogue, err));
  pp_choices choices;
  PP_TRY(pp_spec_resolve(spec, &context, &run->job, &choices, err));
  pp_damage *damage = NULL;
  if (settings->faults.list.count > 0 &&
      !(damage = pp_pool_array(&table->borrowed, 1, sizeof *damage)))
    return pp_out_of_memory(err);
  PP_TRY(pp_fault_spec_resolve(&settings->faults, NULL, &run->job, &choices, damage, err));
  return pp_default_plan(&run->job, &choices, &run->plan, err);
}

static pp_status add_unanswered(pp_run_table *table, const pp_measured_run *run, const char *reason,
                                pp_error *err) {
  pp_unanswered_run *rows = pp_array_grow(table->unanswered, table->unanswered_count,
                                          &table->unanswered_capacity, sizeof *rows);
  if (!rows)
    return pp_out_of_memory(err);
  table->unanswered = rows;
  rows[table->unanswered_count++] = (pp_unanswered_run){
      .id = run->id, .grade = run->grade, .table = run->table, .reason = reason};
  return PP_OK;
}

static pp_status add_row(pp_run_table *table, const char *path, pp_run_row from, pp_error *err) {
  pp_measured_run *runs = pp_array_grow(table->runs, table->count, &table->capacity, sizeof *runs);
  if (!runs)
    return pp_out_of_memory(err);
  table->runs = runs;
  pp_measured_run *run = &runs[table->count];
  *run = (pp_measured_run){.table = table->file_count - 1};
  PP_TRY(pp_run_read_measurements(from, run, err));
  const char *name = pp_run_cell(from, "model");
  if (!*name)
    return pp_invalid(err, "the \"model\" is empty");
  const pp_run_model *model;
  PP_TRY(find_model(table, path, name, &model, err));
  if (model->refusal.message[0])
    return add_unanswered(table, run, model->refusal.message, err);
  run->shape_group = model->shape_group;
  pp_run_settings settings;
  pp_status status = pp_run_read_settings(from, table->catalogue, &settings, err);
  if (status == PP_OK)
    status = resolve(table, &settings, &model->model, run, err);
  pp_run_settings_free(&settings);
  table->count += status == PP_OK;
  return status;
}

pp_status pp_run_table_model(pp_run_table *table, const char *path, const char *name,
                             const pp_model **out_model, int *out_shape_group, pp_error *err) {
  if (!*name)
    return pp_invalid(err, "the \"model\" is empty");
  const pp_run_model *found;
  PP_TRY(find_model(table, path, name, &found, err));
  if (found->refusal.message[0])
    return pp_fail(err, PP_ERR_NO_ANSWER, "%s", found->refusal.message);
  *out_model = &found->model;
  *out_shape_group = found->shape_group;
  return PP_OK;
}

pp_status pp_run_table_decline(pp_run_table *table, pp_label id, char grade, const char *reason,
                               pp_error *err) {
  size_t bytes = strlen(reason) + 1;
  char *kept = pp_pool_array(&table->borrowed, bytes, 1);
  if (!kept)
    return pp_out_of_memory(err);
  pp_measured_run run = {.id = id, .grade = grade, .table = table->file_count - 1};
  return add_unanswered(table, &run, memcpy(kept, reason, bytes), err);
}

pp_status pp_run_table_open(pp_run_table *table, const char *path, const pp_csv *csv,
                            const char *const *columns, json_object *record, pp_error *err) {
  if (csv->row_count == 0)
    return pp_invalid(err, "%s has a header but no runs", path);
  if (table->count + table->unanswered_count + csv->row_count > PP_MAX_RUNS)
    return pp_invalid(err, "%s: over the limit of %d runs", path, PP_MAX_RUNS);
  if (table->file_count == PP_MAX_RUN_FILES)
    return pp_invalid(err, "%s: over the limit of %d tables", path, PP_MAX_RUN_FILES);
  pp_run_file *file = &table->files[table->file_count++];
  file->record = json_object_get(record);
  file->path = strdup(path);
  if (!file->path)
    return pp_out_of_memory(err);
  PP_TRY_IN(pp_run_check_columns(csv, columns, &file->unread_columns, err), err, "%s:%d", path,
            csv->header.line);
  pp_csv_warn_of_doubt(csv, table->warnings);
  if (file->unread_columns.length > 0)
    pp_result_warn(table->warnings, "%s has columns that are not read: %s", path,
                   file->unread_columns.data);
  return PP_OK;
}

pp_status pp_run_table_add(pp_run_table *table, const char *path, const pp_csv *csv,
                           json_object *record, pp_error *err) {
  const char *columns[PP_MOST_RUN_COLUMNS];
  pp_training_columns(columns);
  PP_TRY(pp_run_table_open(table, path, csv, columns, record, err));
  const pp_run_file *file = &table->files[table->file_count - 1];
  for (const pp_csv_row *row = csv->rows; row < csv->rows + csv->row_count; row++) {
    pp_status status = add_row(table, path, (pp_run_row){.csv = csv, .row = row}, err);
    if (status != PP_OK && file->unread_columns.length > 0)
      PP_TRY_IN(status, err, "%s:%d (columns not read: %.120s)", path, row->line,
                file->unread_columns.data);
    PP_TRY_IN(status, err, "%s:%d", path, row->line);
  }
  return PP_OK;
}

pp_status pp_run_table_add_file(pp_run_table *table, const char *path, pp_error *err) {
  pp_csv csv;
  pp_status status = pp_csv_read(path, "model", &csv, err);
  if (status == PP_OK)
    status = pp_run_table_add(table, path, &csv, NULL, err);
  pp_csv_free(&csv);
  return status;
}

bool pp_run_table_has_read(const pp_run_table *table, const char *path) {
  bool has_read = false;
  for (int i = 0; i < table->file_count; i++)
    has_read |= pp_same_file(table->files[i].path, path);
  return has_read;
}

void pp_run_table_free(pp_run_table *table) {
  for (int i = 0; i < table->model_count; i++) {
    free(table->models[i]->source);
    free(table->models[i]);
  }
  for (int i = 0; i < table->file_count; i++) {
    free(table->files[i].path);
    json_object_put(table->files[i].record);
    pp_buffer_free(&table->files[i].unread_columns);
  }
  pp_pool_free(&table->borrowed);
  free(table->unanswered);
  free(table->runs);
}
