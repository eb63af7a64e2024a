#include "model/hub_name.h"

#include "base/cache.h"
#include "base/text.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
enum { LONGEST_PART = 96 };

const char *pp_hub_endpoint(int *out_length) {
  const char *mirror = pp_environment("HF_ENDPOINT"), *endpoint = *mirror ? mirror : PP_HUB_ADDRESS;
  for (*out_length = (int)strlen(endpoint); *out_length > 0 && endpoint[*out_length - 1] == '/';)
    --*out_length;
  return endpoint;
}

static bool skip(const char **text, const char *prefix) {
  bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0;
  *text += found ? strlen(prefix) : 0;
  return found;
}

/* What follows the host in an address on the hub or its mirror; NULL for any other text. */
static const char *path_on_hub(const char *text) {
  int length;
  const char *endpoint = pp_hub_endpoint(&length);
  if (length > 0 && strncmp(text, endpoint, (size_t)length) == 0 && text[length] == '/')
    return text + length + 1;
  if (!skip(&text, "https://"))
    skip(&text, "http://");
  skip(&text, "www.");
  return skip(&text, "huggingface.co/") || skip(&text, "hf.co/") ? text : NULL;
}

bool pp_is_address(const char *text) {
  return path_on_hub(text) || skip(&text, "hf://") || skip(&text, "https://") ||
         skip(&text, "http://");
}

bool pp_hub_name_has_revision(const pp_hub_name *name) {
  return strcmp(name->revision, PP_HUB_DEFAULT_REVISION) != 0;
}

/* Takes the text up to the next of `ends`, and steps over a slash that follows. */
static pp_label take_part(const char **text, const char *ends) {
  size_t length = strcspn(*text, ends);
  pp_label part = pp_label_printf("%.*s", (int)length, *text);
  *text += length + ((*text)[length] == '/');
  return part;
}

static bool is_one_of(const char *word, const char *const *words) {
  while (*words && strcmp(word, *words) != 0)
    words++;
  return *words;
}

static bool is_name_part(const char *text) {
  size_t length = strlen(text);
  return length > 0 && length <= LONGEST_PART && strspn(text, ALPHANUMERIC "_-.") == length &&
         !strchr("-.", text[0]) && !strchr("-.", text[length - 1]) && !strstr(text, "..") &&
         !strstr(text, "--");
}

static bool is_safe_path(const char *text) {
  return !text[strspn(text, ALPHANUMERIC "_-.+=/")] && *text != '/' && !strstr(text, "..") &&
         !strstr(text, "//");
}

static void decode_percents(char *text) {
  char *out = text;
  for (; *text; text++) {
    bool is_escape =
        *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
    long byte = is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : 0;
    *out++ = (char)(byte ? byte : *text);
    text += byte ? 2 : 0;
  }
  *out = '\0';
}

static pp_status set_revision(const char *text, size_t length, pp_hub_name *name, pp_error *err) {
  snprintf(name->revision, sizeof name->revision, "%.*s", (int)length, text);
  decode_percents(name->revision);
  if (length == 0 || length >= sizeof name->revision || !is_safe_path(name->revision))
    return pp_invalid(err, "the revision must be the name of a branch, a tag or a commit");
  return PP_OK;
}

/* Reads REVISION/PATH. A revision's slashes are escaped there, but for those of refs/pr/3. */
static pp_status take_revision(const char **text, pp_hub_name *name, pp_error *err) {
  const char *start = *text;
  if (!skip(text, "refs/pr/"))
    skip(text, "refs/convert/");
  size_t length = (size_t)(*text - start) + strcspn(*text, "/");
  take_part(text, "/");
  return set_revision(start, length, name, err);
}

/* Any file of a model stands for the config.json beside it. */
static pp_status set_folder(const char *path, bool is_file, pp_hub_name *name, pp_error *err) {
  size_t length = strlen(path);
  while (is_file && length > 0 && path[length - 1] != '/')
    length--;
  const char *file = path + length;
  if (pp_starts_with(file, "config") && strstr(file, ".json") && strcmp(file, "config.json") != 0)
    return pp_invalid(err, "only config.json is fetched; download %.80s, and give that file", file);
  bool lacks_slash = length > 0 && path[length - 1] != '/';
  snprintf(name->folder, sizeof name->folder, "%.*s%s", (int)length, path, lacks_slash ? "/" : "");
  if (length + 1 >= sizeof name->folder || !is_safe_path(name->folder))
    return pp_invalid(err, "the folder in this address has an unusual name; download its "
                           "config.json and give that file");
  return PP_OK;
}

static const char *const FILE_PAGES[] = {"tree", "blob", "resolve", "raw", "blame", "commit", NULL};

static pp_status take_repository(const char **text, bool needs_owner, pp_hub_name *name,
                                 pp_error *err) {
  pp_label first = take_part(text, "/@");
  const char *rest = *text;
  pp_label second = take_part(&rest, "/@");
  bool has_owner = needs_owner || (second.text[0] && !is_one_of(second.text, FILE_PAGES));
  if (!is_name_part(first.text) || (has_owner && !is_name_part(second.text)))
    return pp_invalid(err, "this names no model; the form is " PP_HUB_ADDRESS "OWNER/NAME");
  snprintf(name->repository, sizeof name->repository, "%.*s%s%.*s", LONGEST_PART, first.text,
           has_owner ? "/" : "", LONGEST_PART, has_owner ? second.text : "");
  *text = has_owner ? rest : *text;
  return PP_OK;
}

static pp_status parse_address(const char *path, bool is_web_page, pp_hub_name *name,
                               pp_error *err) {
  static const char *const SECTIONS[] = {"datasets", "spaces", "collections", "papers",
                                         "docs",     "blog",   "models",      NULL};
  skip(&path, "models/");
  const char *ahead = path;
  pp_label section = take_part(&ahead, "/");
  if (is_one_of(section.text, SECTIONS))
    return pp_invalid(err, "this address is in the hub's section \"%s\"; give one model's own page",
                      section.text);
  PP_TRY(take_repository(&path, false, name, err));
  bool is_file;
  if (is_web_page && *path != '@') {
    pp_label page = take_part(&path, "/");
    if (!is_one_of(page.text, FILE_PAGES) || !*path)
      return PP_OK; /* Its card, or a tab such as the discussions. */
    is_file = strcmp(page.text, "tree") != 0;
    PP_TRY(take_revision(&path, name, err));
  } else {
    if (skip(&path, "@"))
      PP_TRY(take_revision(&path, name, err));
    is_file = strchr(path, '.');
  }
  return set_folder(path, is_file, name, err);
}

pp_status pp_hub_name_parse(const char *text, pp_hub_name *out_name, pp_error *err) {
  *out_name = (pp_hub_name){.revision = PP_HUB_DEFAULT_REVISION};
  if (!pp_is_address(text)) {
    PP_TRY(take_repository(&text, true, out_name, err));
    if (text[-1] == '/')
      return pp_invalid(err, "this is a path, not OWNER/NAME");
    return skip(&text, "@") ? set_revision(text, strlen(text), out_name, err) : PP_OK;
  }
  const char *path = path_on_hub(text);
  bool is_web_page = path;
  if (!is_web_page && !skip(&text, "hf://"))
    return pp_invalid(err, "only addresses on the Hugging Face hub, or on the mirror in "
                           "HF_ENDPOINT, are fetched; download the config and give its file");
  pp_path bare = pp_path_below(is_web_page ? path : text, "%s", "");
  bare.text[strcspn(bare.text, "?#")] = '\0';
  return parse_address(pp_text_trim(bare.text), is_web_page, out_name, err);
}
