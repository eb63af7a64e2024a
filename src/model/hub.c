#include "model/hub.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/units.h"
#include "model/config.h"
#include "model/http.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
enum { DEFAULT_TIMEOUT_SECONDS = 20, MAX_TOKEN_FILE_BYTES = PP_MIB, MOST_RETRIES = 4 };

/* A branch may move. The hub's client asks at every use, which a sweep could not afford. */
static const double trusted_seconds = 24 * 3600;

static bool is_on(const char *name) {
  const char *value = pp_environment(name);
  return strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 || strcasecmp(value, "yes") == 0 ||
         strcasecmp(value, "true") == 0;
}

static pp_path client_home(void) {
  return pp_path_from("HF_HOME", pp_path_below(pp_cache_home().text, "/huggingface"));
}

static bool is_commit(const char *revision) {
  size_t digits = strspn(revision, "0123456789abcdef");
  return !revision[digits] && (digits == 40 || digits == 64);
}

static pp_path replace_slashes(const char *text, const char *replacement) {
  pp_path result = {""};
  for (size_t length = 0; *text; text++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s",
                               *text == '/' ? replacement : (char[]){*text, '\0'});
  return result;
}

/* The folder's name carries the version of the layout. */
static pp_path own_cache_path(const pp_hub_name *name) {
  pp_path stem = pp_path_below(pp_cache_home().text, "/podplan/hub-v1/%s", name->repository);
  if (!pp_hub_name_has_revision(name) && !name->folder[0])
    return pp_path_below(stem.text, ".json");
  return pp_path_below(stem.text, "@%s/%sconfig.json", replace_slashes(name->revision, "%2F").text,
                       name->folder);
}

/* In the client's cache, refs/REVISION holds the commit whose snapshot has the files. */
static pp_path client_cache_path(const pp_hub_name *name) {
  pp_path hub =
      pp_path_from("HF_HUB_CACHE", pp_path_from("HUGGINGFACE_HUB_CACHE",
                                                pp_path_below(client_home().text, "/hub")));
  pp_path folder =
      pp_path_below(hub.text, "/models--%s", replace_slashes(name->repository, "--").text);
  char *stored = NULL;
  pp_file_read_text(pp_path_below(folder.text, "/refs/%s", name->revision).text, PP_MIB, &stored,
                    NULL);
  const char *commit = stored ? stored : name->revision;
  pp_path path = pp_path_below(folder.text, "/snapshots/%.*s/%sconfig.json",
                               (int)strspn(commit, ALPHANUMERIC), commit, name->folder);
  free(stored);
  return path;
}

typedef struct {
  pp_path path;
  double age_seconds; /* Infinite if there is no copy. */
} cached_copy;

static cached_copy find_copy(pp_path path) {
  struct stat found;
  bool exists = stat(path.text, &found) == 0;
  return (cached_copy){path, exists ? difftime(time(NULL), found.st_mtime) : INFINITY};
}

typedef struct {
  const pp_hub_name *name;
  pp_config_reader *read;
  void *context;
  pp_hub_outcome *outcome;
} search;

/* A proxy or a mirror may answer 200 with a page of its own, or with an error as JSON. */
static pp_status read_config(const search *self, const char *text, const char *source,
                             pp_error *err) {
  json_object *config = NULL;
  PP_TRY(pp_json_parse(text, source, &config, err));
  pp_status status;
  if (pp_json_get(config, "error") && !pp_json_get(config, "model_type")) {
    pp_label reason = pp_label_printf("%s", pp_json_text(config, "error"));
    pp_text_make_printable(reason.text);
    status = pp_fail(err, PP_ERR_IO, "%s is an error, not a config: %s", source, reason.text);
  } else {
    self->outcome->was_read = true;
    status = self->read(config, self->context, err);
  }
  json_object_put(config);
  return status;
}

/* With `renew`, a copy that is accepted becomes podplan's own, as of now. */
static pp_status read_copy(const search *self, const cached_copy *copy, bool renew, pp_error *err) {
  char *text = NULL;
  PP_TRY(pp_file_read_text(copy->path.text, PP_MAX_CONFIG_BYTES, &text, err));
  pp_status status = read_config(self, text, copy->path.text, err);
  if (status == PP_OK && renew)
    pp_cache_keep(own_cache_path(self->name), &(pp_buffer){.data = text, .length = strlen(text)});
  free(text);
  return status;
}

typedef struct {
  pp_path text;   /* Empty without one. No message may quote it. */
  pp_path source; /* Its variable or file. */
} hub_token;

static pp_status read_token(hub_token *out_token, pp_error *err) {
  *out_token = (hub_token){0};
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
    return PP_OK;
  const char *variable = *pp_environment("HF_TOKEN") ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
  out_token->source = pp_path_below(variable, "%s", "");
  pp_path given = pp_path_below(pp_environment(variable), "%s", "");
  if (!*pp_text_trim(given.text)) {
    out_token->source = pp_path_from("HF_TOKEN_PATH", pp_path_below(client_home().text, "/token"));
    char *stored = NULL;
    pp_file_read_text(out_token->source.text, MAX_TOKEN_FILE_BYTES, &stored, NULL);
    given = pp_path_below(stored ? stored : "", "%s", "");
    free(stored);
  }
  out_token->text = pp_path_below(pp_text_trim(given.text), "%s", "");
  const char *token = out_token->text.text;
  if (token[strspn(token, ALPHANUMERIC "_-.~+/=")])
    return pp_invalid(err, "the token in %.400s has characters that no token has",
                      out_token->source.text);
  return PP_OK;
}

static pp_status explain_refusal(const pp_hub_name *name, const pp_http_response *response,
                                 const hub_token *token, pp_error *err) {
  const char *code = response->error_code.text;
  bool sent_token = token->text.text[0];
  pp_path access = sent_token ? pp_path_below("check that the token in ",
                                              "%.300s gives access to it", token->source.text)
                              : pp_path_below("run `hf auth login`",
                                              " or set HF_TOKEN to a token with access to it");
  if (strcmp(code, "GatedRepo") == 0)
    return pp_fail(err, PP_ERR_IO,
                   "the model is gated; accept its terms at " PP_HUB_ADDRESS "%s, then %s",
                   name->repository, access.text);
  if (strcmp(code, "RevisionNotFound") == 0)
    return pp_invalid(err, "its repository has no branch, tag or commit '%s'", name->revision);
  if (strcmp(code, "EntryNotFound") == 0)
    return pp_invalid(
        err,
        "its repository has no %sconfig.json; for an adapter or a GGUF file, give the base model",
        name->folder);
  if (sent_token && pp_starts_with(response->error_message.text, "Invalid credentials"))
    return pp_fail(err, PP_ERR_IO,
                   "the hub does not accept the token in %.400s; it may have been revoked",
                   token->source.text);
  /* The hub answers 401 for a missing model too, so as not to reveal private ones. */
  if (response->status == 401 || response->status == 403 || response->status == 404)
    return pp_invalid(err,
                      "no such file, and the hub has no such public model (HTTP %ld); if it is "
                      "private or gated, %s",
                      response->status, access.text);
  pp_label when = response->wait_seconds > 0 ? pp_label_printf("in %.0f s", response->wait_seconds)
                                             : pp_label_printf("later");
  if (response->status == 429)
    return pp_fail(err, PP_ERR_IO, "the hub is limiting your requests (HTTP 429); try again %s%s",
                   when.text, sent_token ? "" : ", or set HF_TOKEN, which raises the limit");
  return pp_fail(err, PP_ERR_IO, "the hub answered HTTP %ld; try again %s", response->status,
                 when.text);
}

static pp_status fetch(const pp_hub_name *name, int retries, pp_http_response *response,
                       pp_error *err) {
  double timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
  const char *timeout = pp_environment("HF_HUB_DOWNLOAD_TIMEOUT");
  if (*timeout)
    PP_TRY_IN(pp_parse_quantity(timeout, PP_UNIT_NUMBER, 1, 1e6, &timeout_seconds, err), err,
              "HF_HUB_DOWNLOAD_TIMEOUT");
  hub_token token;
  PP_TRY(read_token(&token, err));
  int endpoint_length;
  const char *endpoint = pp_hub_endpoint(&endpoint_length);
  pp_path url;
  snprintf(url.text, sizeof url.text, "%.*s/%s/resolve/%s/%sconfig.json", endpoint_length, endpoint,
           name->repository, replace_slashes(name->revision, "%2F").text, name->folder);
  pp_http_request request = {.url = url.text,
                             .bearer_token = token.text.text[0] ? token.text.text : NULL,
                             .timeout_seconds = timeout_seconds,
                             .retries = retries,
                             .limit_bytes = PP_MAX_CONFIG_BYTES};
  PP_TRY_IN(pp_http_get(&request, response, err), err, "it cannot be fetched from the hub");
  return response->status == 200 ? PP_OK : explain_refusal(name, response, &token, err);
}

static pp_status read_from_hub(const search *self, int retries, pp_error *err) {
  pp_http_response response = {0};
  pp_status status = fetch(self->name, retries, &response, err);
  if (status == PP_OK) {
    const char *text = pp_buffer_text(&response.body);
    text += pp_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    status =
        pp_starts_with(text, "<")
            ? pp_fail(
                  err, PP_ERR_IO,
                  "the hub sent a web page, not a config; is a proxy or a login page in the way?")
            : read_config(self, text, "the hub's response", err);
  }
  if (status == PP_OK)
    pp_cache_keep(own_cache_path(self->name), &response.body);
  pp_buffer_free(&response.body);
  return status;
}

pp_status pp_hub_read(const pp_hub_name *name, pp_config_reader *read, void *context,
                      pp_hub_outcome *out_outcome, pp_error *err) {
  *out_outcome = (pp_hub_outcome){0};
  search self = {name, read, context, out_outcome};
  const char *offline = is_on("HF_HUB_OFFLINE")         ? "HF_HUB_OFFLINE"
                        : is_on("TRANSFORMERS_OFFLINE") ? "TRANSFORMERS_OFFLINE"
                                                        : NULL;
  cached_copy clients = find_copy(client_cache_path(name)), own = find_copy(own_cache_path(name));
  bool own_is_newer = own.age_seconds < clients.age_seconds;
  const cached_copy *copies[] = {own_is_newer ? &own : &clients, own_is_newer ? &clients : &own};
  double oldest_seconds = offline || is_commit(name->revision) ? INFINITY : trusted_seconds;

  pp_error failure = {0};
  bool has_old_copy = false;
  for (size_t i = 0; i < PP_COUNT(copies) && isfinite(copies[i]->age_seconds); i++) {
    if (copies[i]->age_seconds > oldest_seconds)
      has_old_copy = true;
    else if (read_copy(&self, copies[i], false, &failure) == PP_OK)
      return PP_OK;
  }
  if (offline && out_outcome->was_read)
    return pp_fail(err, failure.status, "%s", failure.message);
  if (offline)
    return pp_fail(err, PP_ERR_IO, "no such file or cached model, and %s forbids fetching it",
                   offline);

  out_outcome->was_read = false;
  pp_status status = read_from_hub(&self, has_old_copy ? 0 : MOST_RETRIES, &failure);
  if (status == PP_OK)
    return PP_OK;
  /* The copy is renewed, or a laptop without a network would wait for the hub at every call. */
  bool hub_has_config = out_outcome->was_read;
  for (size_t i = 0; has_old_copy && !hub_has_config && i < PP_COUNT(copies); i++) {
    if (read_copy(&self, copies[i], true, NULL) == PP_OK) {
      out_outcome->stale = failure;
      return PP_OK;
    }
  }
  out_outcome->was_read = hub_has_config;
  return pp_fail(err, status, "%s", failure.message);
}
