#include "diagnose/text/messages.h"

#include "base/embedded.h"
#include "base/text.h"
#include <stdlib.h>

/* Words of the lines that the readers of reports and settings take. */
static const char *const reader_phrases[PP_LINE_WORTHS] = {
    [PP_REPORT_LINE] =
        "error|exception|traceback|py line|exit code|exitcode|signal|failed|killed|hbm|vmem|smem|"
        "size|shape|operator|op name|xla label|allocation|reserved|program|arguments|padding|"
        "kv cache|metric|totalsamples|accumulator|counter|value|too frequent|not lowered|compiling|"
        "config param|parallelism|model name|per device|remat|libtpu|xla flags|version|tpu|v5p|v5e|"
        "v6e|num devices|parameters|checkpoint|throughput|ttft|tpot|requests|non default "
        "args|wall|completed step",
    [PP_COUNTED_LINE] = "finished xla compilation|tracing cache miss|compilation cause|"
                        "execution cause|compilation cache hit",
    [PP_MESSAGE_LINE] = "ran out of memory|resource exhausted|exceeded hbm|attempting to allocate|"
                        "attempting to reserve|kv cache is needed|for the cache blocks"};

static bool is_true(const json_object *entry, const char *key) {
  return json_object_get_boolean(pp_json_get(entry, key));
}

static pp_status read_message(const json_object *entry, pp_message *out, pp_error *err) {
  static const char *const roles[] = {"failure", "effect", "notice", "remark", "harmless", NULL};
  int role;
  *out = (pp_message){.id = pp_json_text(entry, "id"),
                      .meaning = pp_json_text(entry, "meaning"),
                      .source = pp_json_text(entry, "source"),
                      .cause = pp_cause_named(pp_json_text(entry, "cause")),
                      .rivals = pp_json_text(entry, "rivals"),
                      .remedy = pp_json_text(entry, "remedy"),
                      .with = pp_json_text(entry, "with"),
                      .unless = pp_json_text(entry, "unless"),
                      .needs_error = is_true(entry, "needs_error"),
                      .needs_job = is_true(entry, "needs_job"),
                      .needs_line = is_true(entry, "needs_line"),
                      .is_wording = is_true(entry, "is_wording"),
                      .follows = pp_json_text(entry, "follows"),
                      .may_follow = is_true(entry, "may_follow"),
                      .facts = pp_json_get(entry, "facts"),
                      .line_facts = pp_json_get(entry, "line_facts")};
  PP_TRY(pp_parse_choice(pp_json_text(entry, "role"), roles, &role, err));
  out->role = role;
  return PP_OK;
}

pp_status pp_messages_load(pp_messages *out_messages, pp_error *err) {
  pp_messages *messages = out_messages;
  const pp_embedded_file *file = pp_embedded_next("messages.json", NULL);
  PP_TRY(pp_json_parse(file->text, file->name, &messages->file, err));
  const json_object *list = pp_json_get(messages->file, "messages");
  messages->items = calloc(json_object_array_length(list), sizeof *messages->items);
  if (!messages->items)
    return pp_out_of_memory(err);
  for (; messages->count < json_object_array_length(list); messages->count++) {
    const json_object *entry = json_object_array_get_idx(list, messages->count);
    PP_TRY(read_message(entry, &messages->items[messages->count], err));
    PP_TRY(pp_phrases_add(&messages->phrases, pp_json_text(entry, "phrases"), (int)messages->count,
                          err));
  }
  for (int worth = PP_REPORT_LINE; worth < PP_LINE_WORTHS; worth++)
    PP_TRY(pp_phrases_add(&messages->phrases, reader_phrases[worth], -worth, err));
  return pp_phrases_link(&messages->phrases, err);
}

void pp_messages_free(pp_messages *messages) {
  json_object_put(messages->file);
  free(messages->items);
  pp_phrases_free(&messages->phrases);
  *messages = (pp_messages){0};
}

pp_line_worth pp_messages_weigh(const pp_messages *messages, const char *line, size_t length) {
  pp_line_worth most = PP_PLAIN_LINE;
  pp_phrase_scan scan = {.at = line, .end = line + length};
  for (pp_phrase_match match; pp_phrases_next(&messages->phrases, &scan, &match);) {
    pp_line_worth worth = PP_REPORT_LINE;
    if (match.tag < 0)
      worth = -match.tag;
    else if (messages->items[match.tag].role < PP_MESSAGE_REMARK)
      worth = PP_MESSAGE_LINE;
    most = worth > most ? worth : most;
  }
  return most;
}
