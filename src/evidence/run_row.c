#include "evidence/run_row.h"

#include "evidence/gpu_settings.h"
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

const char *const pp_memory_kind_names[] = {"peak", "compiled_total", "oom_needed", "oom", "ran",
                                            NULL};

/* Beside the spec's and the faults' flags. */
static const char *const own_columns[] = {
    "model",       "flags", "settings", "algorithm",    "chip_file",
    "calibration", "grade", "kind",     "step_seconds", "hbm_bytes_per_device",
    NULL};

/* They change no prediction, so a column that only looks like one of them does no harm. */
static const char *const remark_columns[] = {"id",   "tokens", "price", "published",
                                             "date", "source", "notes", NULL};

const char *pp_run_cell(pp_run_row from, const char *column) {
  const char *text = pp_csv_cell(from.csv, from.row, pp_csv_column(from.csv, column));
  bool says_empty = !strcmp(text, "-") || !strcasecmp(text, "NA") || !strcasecmp(text, "N/A") ||
                    !strcasecmp(text, "null") || !strcasecmp(text, "NaN");
  return says_empty ? "" : text;
}

static pp_status respell(pp_run_row from, const char *column, bool is_whole, pp_label *out,
                         pp_error *err) {
  PP_TRY_IN(pp_csv_number(from.csv, pp_run_cell(from, column), is_whole, out->text,
                          sizeof out->text, err),
            err, "column %s", column);
  return PP_OK;
}

pp_status pp_run_quantity(pp_run_row from, const char *column, pp_unit unit, double lowest,
                          double highest, double *out_value, pp_error *err) {
  pp_label text;
  PP_TRY(respell(from, column, unit == PP_UNIT_BYTES || unit == PP_UNIT_COUNT, &text, err));
  if (text.text[0])
    PP_TRY_IN(pp_parse_quantity(text.text, unit, lowest, highest, out_value, err), err, "column %s",
              column);
  return PP_OK;
}

/* The flags of `estimate` that a spec does not hold. */
static bool is_other_flag(const char *name) {
  static const char *const flags[] = {"algorithm", "chip-file", "calibration",
                                      "tokens",    "price",     NULL};
  return pp_name_position(name, flags) >= 0 || pp_name_position(name, pp_fault_flags) >= 0;
}

static pp_status set_flag(pp_run_settings *settings, const char *name, const char *text,
                          pp_error *err) {
  if (!is_other_flag(name))
    return pp_spec_set(&settings->spec, name, text, err);
  int fault_flag = pp_name_position(name, pp_fault_flags);
  const pp_field *field = pp_field_find(pp_fault_spec_fields, name);
  if (fault_flag >= 0)
    return pp_fault_list_add(&settings->faults.list, fault_flag, text, err);
  if (field)
    return pp_field_set(field, &settings->faults, text, err);
  if (pp_names_match(name, "calibration"))
    return pp_invalid(err, "one calibration scores all rows; give --calibration to validate");
  if (pp_names_match(name, "chip-file"))
    settings->chip_file = text;
  return PP_OK; /* The run's length and price change neither its step nor its memory. */
}

static pp_status read_columns(pp_run_row from, pp_run_settings *settings, pp_error *err) {
  for (int column = 0; (size_t)column < from.csv->header.cell_count; column++) {
    const char *name = pp_csv_cell(from.csv, &from.csv->header, column);
    const pp_field *field = pp_spec_find_field(name);
    if (!field && !is_other_flag(name))
      continue;
    const char *text = pp_run_cell(from, name);
    pp_label number;
    if (field && (field->kind == PP_FIELD_INT || field->kind == PP_FIELD_NUMBER)) {
      PP_TRY(respell(from, name, field->kind == PP_FIELD_INT, &number, err));
      text = number.text;
    }
    if (*text)
      PP_TRY(set_flag(settings, name, text, err));
  }
  return PP_OK;
}

/* The column counts the chips of all slices, and the flag those of one. */
static pp_status divide_chips(const pp_catalogue *catalogue, int all_chips,
                              pp_hardware_spec *hardware, pp_error *err) {
  pp_slice_name_parts named = {0};
  if (hardware->slice.text[0])
    pp_slice_name_parse(catalogue, hardware->slice.text, &named, NULL);
  int slices = pp_int_or(hardware->slices, named.slices > 0 ? named.slices : 1);
  if (all_chips % slices != 0)
    return pp_invalid(err, "%d chips do not divide into %d slices", all_chips, slices);
  hardware->chips = pp_some_int(all_chips / slices);
  return PP_OK;
}

/* Ends the next word in place, without its quotes, as a shell would. NULL after the last. */
static pp_status next_word(char **rest, char **out_word, pp_error *err) {
  char *from = *rest + strspn(*rest, " \t\n");
  char *to = from;
  *out_word = *from ? from : NULL;
  char quote = '\0';
  for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
    if (*from == quote)
      quote = '\0';
    else if (!quote && (*from == '\'' || *from == '"'))
      quote = *from;
    else
      *to++ = *from;
  }
  *rest = from + (*from != '\0');
  *to = '\0';
  return quote ? pp_invalid(err, "a quote is never closed") : PP_OK;
}

static pp_status read_flag(pp_run_row from, char *word, char **rest, pp_run_settings *settings,
                           pp_error *err) {
  if (!pp_starts_with(word, "--"))
    return pp_invalid(err, "'%.80s' is no flag; write them as for estimate: --attention plain",
                      word);
  const char *name = word + 2;
  const pp_field *field = NULL;
  char *text = strchr(word, '=');
  if (text)
    *text++ = '\0';
  if (!is_other_flag(name) && !(field = pp_spec_find_field(name)))
    return pp_spec_set(&settings->spec, name, text, err); /* Fails, and names the nearest. */
  bool is_switch = field && field->kind == PP_FIELD_SWITCH;
  if (!text && !is_switch)
    PP_TRY(next_word(rest, &text, err));
  if (!is_switch && (!text || pp_starts_with(text, "--")))
    return pp_invalid(err, "--%s needs a value", name);
  const char *value = text ? text : "yes";
  const char *cell = pp_run_cell(from, name);
  bool repeats = pp_name_position(name, pp_fault_flags) >= 0;
  if (*cell && !repeats && strcasecmp(cell, value) != 0)
    return pp_invalid(err, "--%s is '%.60s' here, but '%.60s' in its own column", name, value,
                      cell);
  return set_flag(settings, name, value, err);
}

static pp_status read_flags(pp_run_row from, pp_run_settings *settings, pp_error *err) {
  settings->words = strdup(pp_run_cell(from, "flags"));
  if (!settings->words)
    return pp_out_of_memory(err);
  char *rest = settings->words;
  for (;;) {
    char *word;
    PP_TRY(next_word(&rest, &word, err));
    if (!word)
      return PP_OK;
    PP_TRY(read_flag(from, word, &rest, settings, err));
  }
}

pp_status pp_run_read_settings(pp_run_row from, const pp_catalogue *catalogue,
                               pp_run_settings *out_settings, pp_error *err) {
  *out_settings = (pp_run_settings){0};
  PP_TRY(read_columns(from, out_settings, err));
  PP_TRY_IN(pp_read_gpu_settings(pp_run_cell(from, "settings"), &out_settings->spec, err), err,
            "column settings");
  pp_hardware_spec *hardware = &out_settings->spec.hardware;
  pp_optional_int all_chips = hardware->chips;
  PP_TRY_IN(read_flags(from, out_settings, err), err, "column flags");
  return all_chips.is_set ? divide_chips(catalogue, all_chips.value, hardware, err) : PP_OK;
}

void pp_run_settings_free(pp_run_settings *settings) {
  pp_fault_list_free(&settings->faults.list);
  free(settings->words);
}

/* A `kind` column may be about something else, so only a near miss is an error. */
static pp_status read_kind(const char *text, pp_memory_kind *out_kind, pp_error *err) {
  int kind = pp_name_position(text, pp_memory_kind_names);
  pp_nearest nearest = {.typed = text};
  for (int i = 0; pp_memory_kind_names[i]; i++)
    pp_nearest_offer(&nearest, pp_memory_kind_names[i]);
  bool speaks_of_overflow =
      strncasecmp(text, "oom", 3) == 0 || pp_names_match(text, "out of memory");
  if (kind < 0 && (pp_nearest_is_close(&nearest) || speaks_of_overflow))
    PP_TRY_IN(pp_parse_choice(text, pp_memory_kind_names, &kind, err), err, "column kind");
  *out_kind = kind < 0 ? PP_MEMORY_UNSTATED : kind;
  return PP_OK;
}

/* Whether there is a figure follows from the figure's cell, whatever the kind says. */
static pp_memory_kind settled_kind(const pp_measured_run *run) {
  bool has_figure = run->measured_hbm_bytes > 0;
  if (pp_ran_out_of_memory(run))
    return has_figure ? PP_MEMORY_OOM_NEEDED : PP_MEMORY_OOM;
  if (has_figure)
    return run->kind == PP_MEMORY_COMPILED_TOTAL ? run->kind : PP_MEMORY_PEAK;
  return run->kind == PP_MEMORY_RAN ? run->kind : PP_MEMORY_UNSTATED;
}

pp_status pp_run_read_measurements(pp_run_row from, pp_measured_run *run, pp_error *err) {
  const char *id = pp_run_cell(from, "id");
  const char *grade = pp_run_cell(from, "grade");
  run->id = *id ? pp_label_printf("%s", id) : pp_label_printf("line %d", from.row->line);
  if (isalpha((unsigned char)grade[0]) && !grade[1])
    run->grade = (char)toupper((unsigned char)grade[0]);
  PP_TRY(pp_run_quantity(from, "step_seconds", PP_UNIT_SECONDS, 1e-6, 1e6, &run->measured_seconds,
                         err));
  PP_TRY(pp_run_quantity(from, "hbm_bytes_per_device", PP_UNIT_BYTES, 1e6, 1e15,
                         &run->measured_hbm_bytes, err));
  PP_TRY(read_kind(pp_run_cell(from, "kind"), &run->kind, err));
  run->kind = settled_kind(run);
  if (run->measured_seconds == 0 && run->kind == PP_MEMORY_UNSTATED)
    return pp_invalid(err, "nothing was measured: fill \"step_seconds\" or "
                           "\"hbm_bytes_per_device\", or give a \"kind\" of oom or ran");
  if (run->measured_seconds > 0 && pp_ran_out_of_memory(run))
    return pp_invalid(
        err,
        "a run that ran out of memory has no \"step_seconds\"; empty that cell or the \"kind\"");
  return PP_OK;
}

pp_status pp_run_check_columns(const pp_csv *csv, const char *const *known, pp_buffer *unread,
                               pp_error *err) {
  for (int column = 0; (size_t)column < csv->header.cell_count; column++) {
    const char *name = pp_csv_cell(csv, &csv->header, column);
    if (!*name || pp_name_position(name, known) >= 0 || pp_name_position(name, remark_columns) >= 0)
      continue;
    PP_TRY(pp_check_field_name(csv, name, known, NULL, err));
    pp_buffer_join(unread, ", ", "\"%.60s\"", name);
  }
  return PP_OK;
}

void pp_training_columns(const char *out_names[PP_MOST_RUN_COLUMNS]) {
  size_t count = 0;
  for (size_t i = 0; own_columns[i]; i++)
    out_names[count++] = own_columns[i];
  for (size_t i = 0; pp_fault_flags[i]; i++)
    out_names[count++] = pp_fault_flags[i];
  for (size_t i = 0; pp_spec_field(i) && count + 1 < PP_MOST_RUN_COLUMNS; i++)
    out_names[count++] = pp_spec_field(i)->name;
  out_names[count] = NULL;
}
