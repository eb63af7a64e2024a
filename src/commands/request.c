/* Requests: collecting a command's arguments and options, and running it. */
#include "commands/request.h"
#include "base/buffer.h"
#include "base/locale.h"
#include "base/text.h"
#include "frameworks/options.h"
#include <podplan/podplan.h>
#include <stdlib.h>
#include <string.h>

pp_status pp_request_create(const char *command, pp_request **out_request, pp_error *err) {
  if (!command || !out_request)
    return pp_invalid(err, "pp_request_create needs a command and a place for the request");
  *out_request = NULL;
  for (const pp_command *const *known = pp_commands; *known; known++) {
    if (strcmp((*known)->name, command) == 0) {
      *out_request = calloc(1, sizeof **out_request);
      if (!*out_request)
        return pp_out_of_memory(err);
      (*out_request)->command = *known;
      return PP_OK;
    }
  }
  pp_nearest nearest = {.typed = command};
  for (const pp_command *const *known = pp_commands; *known; known++)
    pp_nearest_offer(&nearest, (*known)->name);
  return pp_invalid(err, "unknown command '%.80s'%s; `podplan --help` lists them all", command,
                    pp_nearest_hint(&nearest, "").text);
}

void pp_request_destroy(pp_request *request) {
  if (!request)
    return;
  for (size_t i = 0; i < request->count; i++)
    free(request->entries[i].text);
  free(request->entries);
  free(request);
}

static pp_status store(pp_request *request, const pp_option *option, const char *text,
                       pp_error *err) {
  pp_request_entry *entries =
      pp_array_grow(request->entries, request->count, &request->capacity, sizeof *entries);
  if (entries)
    request->entries = entries;
  char *copy = entries ? strdup(text) : NULL;
  if (!copy)
    return pp_out_of_memory(err);
  for (size_t i = 0; option && !option->repeats && i < request->count; i++) {
    if (entries[i].option == option) {
      free(entries[i].text);
      entries[i].text = copy;
      return PP_OK;
    }
  }
  entries[request->count++] = (pp_request_entry){.option = option, .text = copy};
  return PP_OK;
}

pp_status pp_request_add_argument(pp_request *request, const char *text, pp_error *err) {
  if (!request || !text)
    return pp_invalid(err, "pp_request_add_argument needs a request and a text");
  const pp_command *command = request->command;
  if (command->most_arguments == 0 || pp_request_argument(request, command->most_arguments - 1))
    return pp_invalid(err, "unexpected argument '%.200s'; the usage is: podplan %s %s%s[options]",
                      text, command->name, command->arguments, *command->arguments ? " " : "");
  return store(request, NULL, text, err);
}

static pp_nearest nearest_option(const pp_command *command, const char *name) {
  pp_nearest nearest = {.typed = name};
  pp_nearest_offer(&nearest, "json");
  for (const pp_option_group *const *group = command->groups; *group; group++) {
    for (const pp_option *option = (*group)->options; option->name; option++)
      pp_nearest_offer(&nearest, option->name);
  }
  return nearest;
}

static pp_status unknown_option(const pp_command *command, const char *name, pp_error *err) {
  pp_nearest nearest = nearest_option(command, name);
  pp_label hint = pp_label_printf("; `podplan %s --help` lists them all", command->name);
  for (const pp_command *const *other = pp_commands; *other; other++) {
    if (*other != command && nearest.distance > 0 && nearest_option(*other, name).distance == 0) {
      hint = pp_label_printf(". It is `podplan %s` that takes --%.40s", (*other)->name, name);
      break;
    }
  }
  return pp_invalid(err, "%s has no option --%.80s%s%s", command->name, name,
                    pp_nearest_hint(&nearest, "--").text, hint.text);
}

static pp_status set_option(pp_request *request, const char *name, const char *value,
                            bool appending, pp_error *err) {
  if (!request || !name)
    return pp_invalid(err, "setting an option needs a request and the option's name");
  for (const pp_option_group *const *group = request->command->groups; *group; group++) {
    for (const pp_option *option = (*group)->options; option->name; option++) {
      if (!pp_names_match(option->name, name))
        continue;
      if (option->value && !value)
        return pp_invalid(err, "--%s needs a value: %s", option->name, option->value);
      if (!option->value && value)
        return pp_invalid(err, "--%s is a switch and takes no value", option->name);
      if (appending && !option->repeats)
        return pp_invalid(err, "--%s does not repeat; it takes one value: %s", option->name,
                          option->value ? option->value : "none");
      return store(request, option, value ? value : "", err);
    }
  }
  return unknown_option(request->command, name, err);
}

pp_status pp_request_set(pp_request *request, const char *name, const char *value, pp_error *err) {
  return set_option(request, name, value, false, err);
}

pp_status pp_request_append(pp_request *request, const char *name, const char *value,
                            pp_error *err) {
  return set_option(request, name, value, true, err);
}

static void spell_request(const pp_request *request, pp_buffer *out) {
  pp_buffer_printf(out, "podplan %s", request->command->name);
  for (size_t i = 0; i < request->count; i++) {
    const pp_option *option = request->entries[i].option;
    pp_buffer_printf(out, "%s%s", option ? " --" : "", option ? option->name : "");
    if (!option || option->value) {
      pp_buffer_printf(out, " ");
      pp_append_shell_word(out, request->entries[i].text);
    }
  }
}

pp_status pp_run(const pp_request *request, pp_result **out_result, pp_error *err) {
  if (!request || !out_result)
    return pp_invalid(err, "pp_run needs a request and a place for the result");
  *out_result = NULL;
  const pp_command *command = request->command;
  if (command->fewest_arguments > 0 && !pp_request_argument(request, command->fewest_arguments - 1))
    return pp_invalid(err, "%s needs %s; for example: %s", command->name, command->arguments,
                      command->examples[0]);
  PP_TRY(pp_check_flag_rules(request, command->rules, err));
  pp_result *result = pp_result_create();
  if (!result)
    return pp_out_of_memory(err);

  result->charts = command->charts;
  spell_request(request, &result->command_line);
  pp_error own_error = {0}; /* Commands may read their own errors, so they always get one. */
  pp_locale_scope locale = pp_locale_enter();
  pp_read_files_collect(&result->inputs);
  pp_status status = command->run(request, result, &own_error);
  pp_read_files_collect(NULL);
  pp_locale_leave(locale);
  if (result->out_of_memory)
    status = pp_out_of_memory(&own_error);
  if (status != PP_OK)
    result->error_length = strlen(own_error.message);
  if (status != PP_OK && err)
    *err = own_error;
  if (status == PP_OK || (status == PP_ERR_NO_ANSWER && result->item_count > 0))
    *out_result = result;
  else
    pp_result_destroy(result);
  return status;
}
