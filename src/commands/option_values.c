/* A request's arguments and options, read back as a command needs them. */
#include "base/file.h"
#include "commands/request.h"

const pp_command *pp_request_command(const pp_request *request) {
  return request->command;
}

const char *pp_request_argument(const pp_request *request, size_t index) {
  for (size_t i = 0; i < request->count; i++) {
    if (!request->entries[i].option && index-- == 0)
      return request->entries[i].text;
  }
  return NULL;
}

size_t pp_request_arguments(const pp_request *request, const char **out_arguments) {
  size_t count = 0;
  for (size_t i = 0; i < request->count; i++) {
    if (!request->entries[i].option)
      out_arguments[count++] = request->entries[i].text;
  }
  return count;
}

const char *pp_request_nth_text(const pp_request *request, const char *name, size_t index) {
  for (size_t i = 0; i < request->count; i++) {
    const pp_option *option = request->entries[i].option;
    if (option && strcmp(option->name, name) == 0 && index-- == 0)
      return request->entries[i].text;
  }
  return NULL;
}

const char *pp_request_text(const pp_request *request, const char *name) {
  return pp_request_nth_text(request, name, 0);
}

pp_status pp_request_quantity(const pp_request *request, const char *name, pp_unit unit,
                              double lowest, double highest, double *out_value, pp_error *err) {
  const char *text = pp_request_text(request, name);
  if (text)
    PP_TRY_IN(pp_parse_quantity(text, unit, lowest, highest, out_value, err), err, "--%s", name);
  return PP_OK;
}

pp_status pp_request_int(const pp_request *request, const char *name, int lowest, int highest,
                         int *out_value, pp_error *err) {
  double value = *out_value;
  PP_TRY(pp_request_quantity(request, name, PP_UNIT_COUNT, lowest, highest, &value, err));
  *out_value = (int)value;
  return PP_OK;
}

pp_status pp_request_choice(const pp_request *request, const char *name, const char *const *choices,
                            int *out_index, pp_error *err) {
  const char *text = pp_request_text(request, name);
  if (text)
    PP_TRY_IN(pp_parse_choice_or_synonym(text, choices, out_index, err), err, "--%s", name);
  return PP_OK;
}

pp_status pp_request_check_output(const pp_request *request, const char *name, const char *path,
                                  pp_error *err) {
  for (size_t i = 0; i < request->count; i++) {
    const pp_request_entry *given = &request->entries[i];
    const char *flag = given->option ? given->option->name : "";
    /* A calibration may be refitted, and a schedule written again, in place. */
    bool is_update = (strcmp(name, "fit") == 0 && strcmp(flag, "calibration") == 0) ||
                     (strcmp(name, "export") == 0 && strcmp(flag, "check") == 0);
    if (is_update)
      pp_allow_update(given->text);
    else if (strcmp(flag, name) != 0 && pp_same_file(given->text, path))
      return pp_invalid(err, "--%s %.200s would overwrite an input; name the file to write", name,
                        path);
  }
  return pp_file_check_writable(path, err);
}

pp_status pp_request_fill(const pp_request *request, const pp_field *fields, void *record,
                          pp_error *err) {
  for (const pp_field *field = fields; field->name; field++) {
    const char *text = pp_request_text(request, field->name);
    if (text)
      PP_TRY(pp_field_set(field, record, text, err));
  }
  return PP_OK;
}
