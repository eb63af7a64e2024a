/* Finds out what a MODEL argument is, and hands it to its reader. */
#include "base/buffer.h"
#include "base/file.h"
#include "base/memo.h"
#include "model/config.h"
#include "model/hf.h"
#include "model/hub.h"
#include "model/keras.h"
#include "model/maxtext.h"
#include "model/traced.h"
#include "model/yaml_json.h"
#include "model/zip.h"
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static const char CONFIG_EXTENSIONS[] = ".json|.yml|.yaml|.keras";
static const char WEIGHT_EXTENSIONS[] = ".safetensors|.gguf|.bin|.pt|.pth|.ckpt|.onnx|.h5";

/* Where one of the extensions starts, or NULL. */
static const char *find_extension(const char *path, const char *extensions) {
  const char *dot = strrchr(path, '.');
  for (pp_label extension; dot && pp_next_synonym(&extensions, &extension);) {
    if (strcasecmp(dot, extension.text) == 0)
      return dot;
  }
  return NULL;
}

static const char *last_part(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* The file's name, or its folder's for a config.json. */
static pp_label display_name(const char *path) {
  const char *start = last_part(path), *end = find_extension(start, CONFIG_EXTENSIONS);
  if (strcmp(start, "config.json") == 0 && start - path >= 2 && !strchr("./", start[-2])) {
    for (end = --start; start > path && start[-1] != '/';)
      start--;
  }
  pp_label name =
      pp_label_printf("%.*s", (int)(end ? (size_t)(end - start) : strlen(start)), start);
  pp_text_make_printable(name.text);
  return name;
}

/* The line that sets the key which the message starts by quoting; 0 unless there is just one. */
static int line_of_key(const char *text, const char *message) {
  size_t length = message[0] == '"' ? strcspn(message + 1, "\"[") : 0;
  int line = 1, found = 0;
  for (const char *c = text; length > 0 && *c; c++) {
    line += *c == '\n';
    bool starts_key = c == text || c[-1] == '\n' || c[-1] == '"';
    if (!starts_key || strncmp(c, message + 1, length) != 0 || !c[length] ||
        !strchr("\":", c[length]))
      continue;
    if (found)
      return 0;
    found = line;
  }
  return found;
}

static pp_status read_settings(json_object *settings, bool is_json, const char *path, pp_label name,
                               pp_model *model, pp_error *err) {
  pp_transformer shape;
  bool typed = pp_json_get(settings, "model_type");
  bool is_trace = strcmp(pp_json_text(settings, "format"), PP_TRACE_FORMAT) == 0;
  if (is_trace || (!typed && pp_keras_recognizes(settings))) {
    *model = (pp_model){.name = name};
    return is_trace ? pp_traced_step_read(settings, model, err)
                    : pp_keras_read(settings, model, err);
  }
  if (!typed && pp_maxtext_recognizes(settings))
    PP_TRY(pp_maxtext_read(settings, path, &shape, model, err));
  else if (typed || is_json)
    PP_TRY(pp_hf_read(settings, &shape, model, err));
  else
    return pp_invalid(err, "no model is described here; a MaxText yml sets model_name or sizes "
                           "such as base_emb_dim, and a config.json starts with '{'");
  if (model->tokens_of_an_image)
    pp_model_add_note(model, "Only the text model is counted; --images N adds its vision tower.");
  if (!model->name.text[0])
    model->name = name;
  return pp_maxtext_set_options(&shape, model->name.text, model, err);
}

static pp_status parse_text(const char *text, const char *path, pp_model *model,
                            bool *out_stands_alone, pp_error *err) {
  bool is_stdin = strcmp(path, "-") == 0;
  const char *source = is_stdin ? "standard input" : path;
  const char *start = text + strspn(text, " \t\n");
  bool is_json = *start == '{' || *start == '[' || *start == '/'; /* json-c allows comments. */
  json_object *settings = NULL;
  PP_TRY(is_json ? pp_json_parse(text, source, &settings, err)
                 : pp_yaml_parse(text, source, &settings, err));
  pp_status status = read_settings(settings, is_json, path, display_name(source), model, err);
  *out_stands_alone = pp_json_get(settings, "model_type"); /* A yml may name a base file. */
  json_object_put(settings);
  int line = status != PP_OK && err ? line_of_key(text, err->message) : 0;
  PP_TRY_IN(status, err, "%.400s%s", source, line ? pp_label_printf(":%d", line).text : "");
  return PP_OK;
}

pp_status pp_model_read(const char *text, const char *path, pp_model *model, pp_error *err) {
  static pp_memo memo = PP_MEMO_OF(pp_model);
  pp_buffer key = {0};
  pp_buffer_printf(&key, "%zu:%s", strlen(path), path);
  pp_buffer_append(&key, text, strlen(text));
  pp_status status = PP_OK;
  bool stands_alone = false;
  if (key.failed || !pp_memo_recall(&memo, key.data, model))
    status = parse_text(text, path, model, &stands_alone, err);
  if (status == PP_OK && stands_alone && !key.failed)
    pp_memo_keep(&memo, key.data, model);
  pp_buffer_free(&key);
  return status;
}

static pp_status load_keras(const char *path, pp_model *model, pp_error *err) {
  FILE *archive = fopen(path, "rb");
  if (!archive) {
    char reason[128] = "unknown error";
    strerror_r(errno, reason, sizeof reason);
    return pp_invalid(err, "cannot read %.400s: %s", path, reason);
  }
  char *text = NULL;
  pp_status status = pp_zip_read(archive, "config.json", PP_MAX_CONFIG_BYTES, &text, err);
  fclose(archive);
  PP_TRY_IN(status, err, "%.400s", path);
  status = pp_model_read(text, path, model, err);
  free(text);
  return status;
}

static pp_status load_file(const char *path, pp_model *model, pp_error *err) {
  if (find_extension(path, WEIGHT_EXTENSIONS))
    return pp_invalid(err, "%.400s holds weights; give the model's config.json", path);
  if (find_extension(path, ".keras"))
    return load_keras(path, model, err);
  char *text = NULL;
  PP_TRY(pp_file_read_text(path, PP_MAX_CONFIG_BYTES, &text, err));
  pp_status status = pp_model_read(text, path, model, err);
  free(text);
  return status;
}

static pp_status load_builtin(const char *name, pp_model *model, pp_error *err) {
  static pp_memo memo = PP_MEMO_OF(pp_model);
  if (pp_memo_recall(&memo, name, model))
    return PP_OK;
  pp_builtin builtin;
  PP_TRY(pp_builtin_find(name, &builtin, err));
  *model = builtin.model;
  PP_TRY(pp_maxtext_set_options(&builtin.shape, name, model, err));
  pp_memo_keep(&memo, name, model);
  return PP_OK;
}

static pp_status load_folder(const char *folder, pp_model *model, pp_error *err) {
  /* An adapter's config is read only for the message, which names its base model. */
  static const char *const NAMES[] = {"config.json", "adapter_config.json"};
  for (size_t i = 0; i < PP_COUNT(NAMES); i++) {
    pp_buffer path = {0};
    pp_buffer_printf(&path, "%s%s%s", folder, *last_part(folder) ? "/" : "", NAMES[i]);
    struct stat found;
    bool exists = stat(pp_buffer_text(&path), &found) == 0 || errno != ENOENT;
    pp_status status = exists ? load_file(pp_buffer_text(&path), model, err) : PP_OK;
    pp_buffer_free(&path);
    if (exists)
      return status;
  }
  /* A folder of outputs is often named after its model. */
  if (!strchr(folder, '/') && load_builtin(folder, model, NULL) == PP_OK)
    return PP_OK;
  return pp_invalid(err, "the folder %.400s has no config.json", folder);
}

typedef struct {
  pp_label name;
  pp_model *model;
} hub_model;

static pp_status read_hub_config(json_object *config, void *context, pp_error *err) {
  hub_model *wanted = context;
  return read_settings(config, true, "-", wanted->name, wanted->model, err);
}

static pp_status load_from_hub(const pp_hub_name *name, pp_model *model, pp_error *err) {
  const char *repository = name->repository;
  hub_model wanted = {display_name(repository), model};
  pp_hub_outcome outcome;
  pp_error failure;
  pp_status status = pp_hub_read(name, read_hub_config, &wanted, &outcome, &failure);
  if (status == PP_OK && outcome.stale.status != PP_OK)
    pp_model_add_note(model, "An older copy of the config of %s is used: %s.", repository,
                      outcome.stale.message);
  if (status == PP_OK)
    return PP_OK;
  bool wants_the_release = !pp_hub_name_has_revision(name) && !name->folder[0];
  if (outcome.was_read || !wants_the_release ||
      load_builtin(last_part(repository), model, NULL) != PP_OK)
    return pp_fail(err, status, "%s: %s", repository, failure.message);
  pp_model_add_note(model, "The built-in %s stands in for %s: %s.", model->name.text, repository,
                    failure.message);
  return PP_OK;
}

static bool starts_in_local_folder(const char *name) {
  struct stat found;
  return stat(pp_label_printf("%.*s/", (int)strcspn(name, "/"), name).text, &found) == 0;
}

static pp_status load(const char *source, pp_model *model, pp_error *err) {
  struct stat found;
  if (!*source)
    return pp_invalid(err, "the model's name is empty");
  if (strcmp(source, "-") == 0)
    return load_file(source, model, err);
  if (stat(source, &found) == 0)
    return S_ISDIR(found.st_mode) ? load_folder(source, model, err) : load_file(source, model, err);
  pp_hub_name name;
  if (pp_is_address(source)) {
    PP_TRY_IN(pp_hub_name_parse(source, &name, err), err, "the model's address");
    return load_from_hub(&name, model, err);
  }
  bool is_hub_name = pp_hub_name_parse(source, &name, NULL) == PP_OK;
  /* A slip in a path must not send the path to the network. */
  if (find_extension(source, CONFIG_EXTENSIONS) || find_extension(source, WEIGHT_EXTENSIONS))
    return load_file(source, model, err);
  if (is_hub_name && starts_in_local_folder(source))
    return pp_invalid(err,
                      "cannot read %s: no such file in that folder; for the Hugging Face model, "
                      "give " PP_HUB_ADDRESS "%s",
                      source, source);
  if (is_hub_name)
    return load_from_hub(&name, model, err);
  if (strchr(source, '/'))
    return load_file(source, model, err);
  return load_builtin(source, model, err);
}

pp_status pp_model_load(const char *source, pp_model *out_model, pp_error *err) {
  pp_model model;
  PP_TRY(load(source, &model, err));
  *out_model = model;
  return PP_OK;
}
