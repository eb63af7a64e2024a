#include "diagnose/text/failures.h"

#include "diagnose/text/mentions.h"
#include "diagnose/text/survival.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { NEAR_BYTES = 400, FACT_BYTES = 1500, MOST_TRIES = 4096 };

typedef struct {
  pp_sighting first;
  uint32_t last_host;
  int tries;
} record;

typedef struct {
  const pp_paste *paste;
  const pp_messages *messages;
  bool is_job, is_all_comments;
  record *records;        /* One for each message. */
  bool *is_explained;     /* One for each line. */
  pp_log_ending *endings; /* One for each part. */
} finder;

static pp_passage around(const pp_paste *paste, const char *at, size_t before, size_t after) {
  pp_passage all = pp_paste_all(paste);
  size_t offset = (size_t)(at - all.start);
  return (pp_passage){at - (offset < before ? offset : before),
                      pp_passage_first((pp_passage){at, all.end}, after).end};
}

static bool is_whole_words(const pp_paste *paste, pp_phrase_match match) {
  bool starts =
      match.start == pp_paste_all(paste).start || !isalpha((unsigned char)match.start[-1]);
  bool ends = isdigit((unsigned char)match.end[-1]) ? !isdigit((unsigned char)*match.end)
                                                    : !isalpha((unsigned char)*match.end);
  return starts && ends;
}

/* What is near a message, up to the log's routine lines on either side. */
static pp_passage context_of(const pp_paste *paste, const char *at) {
  pp_passage near = around(paste, at, NEAR_BYTES, NEAR_BYTES);
  const pp_paste_line *first = pp_paste_line_at(paste, at), *last = first;
  while (pp_paste_line_text(paste, first).start > near.start && !pp_line_is_slight(first - 1))
    first--;
  while (pp_paste_line_text(paste, last).end + 1 < near.end && !pp_line_is_slight(last + 1))
    last++;
  const char *start = pp_paste_line_text(paste, first).start;
  const char *end = pp_paste_line_text(paste, last).end;
  return (pp_passage){start > near.start ? start : near.start, end < near.end ? end : near.end};
}

static bool is_whole_line(pp_passage line, pp_phrase_match match) {
  return match.start == line.start && match.end + strspn(match.end, " ") >= line.end;
}

/* As in a flag, a variable or a path. */
static bool is_in_a_name(pp_passage line, pp_phrase_match match) {
  return (match.start > line.start && strchr("_-/=", match.start[-1])) ||
         (match.end < line.end && strchr("_-/=", *match.end));
}

static bool fits(const finder *found, const pp_message *message, pp_phrase_match match) {
  const pp_paste *paste = found->paste;
  const pp_paste_line *line = pp_paste_line_at(paste, match.start);
  pp_passage text = pp_paste_line_text(paste, line);
  pp_passage near = context_of(paste, match.start);
  if (message->needs_error && pp_line_exception(paste, line) && text.start > near.start)
    near.start = text.start; /* The traceback's source lines are no part of the error's words. */
  bool is_comment = *text.start == '#' && !pp_line_exception(paste, line);
  return (found->is_job || !message->needs_job) &&
         (message->role != PP_MESSAGE_REMARK ||
          (line->level == PP_LOG_UNSAID && !is_in_a_name(text, match))) &&
         (!message->needs_line || is_whole_line(text, match)) &&
         (!message->needs_error || pp_line_is_in_an_error(paste, line)) &&
         (!*message->with || pp_passage_has_any(near, message->with)) &&
         (!*message->unless || !pp_passage_has_any(near, message->unless)) &&
         (is_comment ? found->is_all_comments : !pp_words_are_code(paste, match.start)) &&
         (message->needs_error || !pp_words_are_denied(paste, match.start));
}

static const pp_log_ending *ending_at(const finder *found, const char *at) {
  return &found->endings[pp_paste_part_at(found->paste, at)];
}

static bool steps_go_on(const finder *found, const char *at) {
  const char *last_steps = ending_at(found, at)->last_steps;
  return last_steps && at < last_steps;
}

static pp_standing standing_of(const finder *found, const pp_message *message, const char *at) {
  const pp_paste *paste = found->paste;
  const pp_paste_line *line = pp_paste_line_at(paste, at);
  if (message->role > PP_MESSAGE_EFFECT)
    return PP_STANDING_PRINTED;
  if (message->role == PP_MESSAGE_FAILURE && line->level == PP_LOG_UNSAID &&
      !pp_line_exception(paste, line) && (message->is_wording || pp_words_are_personal(paste, at)))
    return PP_STANDING_SAID;
  const char *finite = ending_at(found, at)->last_finite_loss;
  bool goes_on = message->cause == PP_CAUSE_NAN_LOSS
                     ? finite && finite >= pp_paste_line_text(paste, line).start
                     : steps_go_on(found, at);
  return goes_on ? PP_STANDING_OUTLIVED : PP_STANDING_PRINTED;
}

/* A wrapped message explains the exception above it. But a shell or a scheduler reports an effect
 * under any exception, and only the runtime raises one. */
static void mark_explained(finder *found, const pp_message *message, const pp_paste_line *line) {
  const pp_paste *paste = found->paste;
  found->is_explained[line - paste->lines] = true;
  for (int back = 1; back < PP_MESSAGE_LINES && line > paste->lines; back++) {
    if (pp_line_exception(paste, line) || line->level)
      return;
    line--;
    found->is_explained[line - paste->lines] |=
        message->role != PP_MESSAGE_EFFECT ||
        pp_passage_has_any(pp_paste_line_text(paste, line), "runtimeerror");
  }
}

static void note(finder *found, pp_phrase_match match) {
  const pp_paste *paste = found->paste;
  const pp_message *message = &found->messages->items[match.tag];
  record *own = &found->records[match.tag];
  if (!is_whole_words(paste, match) || own->tries++ >= MOST_TRIES || !fits(found, message, match))
    return;
  const pp_paste_line *line = pp_paste_line_at(paste, match.start);
  pp_standing standing = standing_of(found, message, match.start);
  if (message->role != PP_MESSAGE_REMARK && standing != PP_STANDING_SAID)
    mark_explained(found, message, line);
  own->first.hosts += !own->first.at || line->host != own->last_host;
  own->last_host = line->host;
  own->first.message = message;
  if (!own->first.at || standing < own->first.standing ||
      (standing == own->first.standing && pp_paste_is_earlier(paste, match.start, own->first.at)))
    own->first.at = match.start, own->first.standing = standing;
}

static bool is_ignored(const pp_paste *paste, const pp_paste_line *line) {
  pp_passage before = around(paste, pp_paste_line_text(paste, line).start, FACT_BYTES, 0);
  const char *last = NULL;
  for (pp_passage rest = before; pp_passage_next(&rest, "traceback (most recent", NULL);)
    last = rest.start;
  return last && pp_passage_has_any(around(paste, last, NEAR_BYTES / 2, 0), "exception ignored");
}

/* The first exception that the catalogue lacks. A last traceback that ends in none counts too. */
static void find_unknown(const finder *found, pp_sighting *out_fatal, pp_sighting *out_survived) {
  const pp_paste *paste = found->paste;
  const pp_paste_line *traceback = NULL;
  int tries = 0;
  for (size_t i = 0; i < paste->line_count && tries < MOST_TRIES / 16; i++) {
    const pp_paste_line *line = &paste->lines[i];
    pp_passage text = pp_paste_line_text(paste, line);
    if (!pp_line_is_slight(line) && pp_starts_with(text.start, "traceback (most recent"))
      traceback = line;
    const char *at = pp_line_exception(paste, line);
    traceback = at || found->is_explained[i] ? NULL : traceback;
    if (!at || pp_line_is_slight(line) || found->is_explained[i] || *text.start == '#' ||
        (out_fatal->at && !pp_paste_is_earlier(paste, at, out_fatal->at)))
      continue;
    bool goes_on = steps_go_on(found, at);
    if (goes_on && out_survived->at)
      continue;
    tries++;
    if (!is_ignored(paste, line))
      (goes_on ? out_survived : out_fatal)->at = at;
  }
  const char *start = traceback ? pp_paste_line_text(paste, traceback).start : NULL;
  if (start && !out_fatal->at && !steps_go_on(found, start))
    out_fatal->at = start;
}

/* A line that is logged as an error after the last step. Some collectors call all of stderr that.
 */
static const char *find_last_words(const finder *found) {
  const pp_paste *paste = found->paste;
  for (size_t part = 0; part < paste->part_count; part++) {
    pp_passage rest = {found->endings[part].last_step, pp_paste_part_text(paste, part).end};
    if (!rest.start || pp_paste_line_at(paste, rest.start)->level == PP_LOG_ERROR ||
        pp_passage_has_any(rest, "exit_code=0|exit code 0|exit code: 0"))
      continue;
    for (const pp_paste_line *line = pp_paste_line_at(paste, rest.start);
         line <= pp_paste_line_at(paste, rest.end - 1); line++) {
      if (line->level == PP_LOG_ERROR && !found->is_explained[line - paste->lines])
        return pp_paste_line_text(paste, line).start;
    }
  }
  return NULL;
}

static void list_sightings(const finder *found, pp_failures *failures) {
  for (size_t i = 0; i < found->messages->count && failures->count < PP_MAX_SIGHTINGS; i++) {
    pp_sighting each = found->records[i].first;
    if (!each.at || each.message->role == PP_MESSAGE_HARMLESS)
      continue;
    size_t slot = failures->count++;
    for (; slot > 0 && pp_paste_is_earlier(found->paste, each.at, failures->sightings[slot - 1].at);
         slot--)
      failures->sightings[slot] = failures->sightings[slot - 1];
    failures->sightings[slot] = each;
  }
}

static bool are_one_message(const pp_paste *paste, const char *a, const char *b) {
  return labs(a - b) < NEAR_BYTES &&
         pp_paste_line_at(paste, a)->host == pp_paste_line_at(paste, b)->host;
}

/* The earliest that names a cause, unless the same message fits an entry that says more. */
static pp_sighting first_of(const pp_paste *paste, const pp_failures *failures,
                            pp_message_role role, pp_standing standing) {
  pp_sighting best = {0};
  for (const pp_sighting *each = failures->sightings; each < failures->sightings + failures->count;
       each++) {
    if (each->message->role != role || each->standing != standing)
      continue;
    bool says_more = !best.at;
    if (best.at && are_one_message(paste, each->at, best.at))
      says_more = each->message < best.message;
    else if (best.at && role != PP_MESSAGE_FAILURE)
      says_more = best.message->cause == PP_CAUSE_OTHER && each->message->cause != PP_CAUSE_OTHER;
    if (says_more)
      best = *each;
  }
  return best;
}

/* What the text offers as the end of the run. Any of them may be absent. */
typedef struct {
  pp_sighting printed, effect, unknown, outlived, said;
} suspects;

static bool is_slight(const pp_paste *paste, pp_sighting sighting) {
  return pp_line_is_slight(pp_paste_line_at(paste, sighting.at));
}

/* The runtime's own errors are what a failed chip or peer looks like from Python. */
static bool is_the_programs_own(const pp_paste *paste, pp_sighting unknown) {
  return unknown.at && !pp_passage_has_any(
                           around(paste, unknown.at, 0, PP_LONGEST_ERROR_NAME),
                           "xlaruntimeerror|jaxruntimeerror|bad statusor|timeouterror|connection");
}

static pp_cause cause_of(pp_sighting sighting) {
  return sighting.at ? sighting.message->cause : PP_CAUSE_NONE;
}

/* A host that was stopped or killed first may be why the others failed. */
static pp_cause earlier_stop(const pp_paste *paste, const suspects *all) {
  pp_cause cause = cause_of(all->effect);
  if ((cause == PP_CAUSE_PREEMPTION || cause == PP_CAUSE_HOST_MEMORY) &&
      pp_paste_is_earlier(paste, all->effect.at, all->printed.at))
    return cause;
  return cause_of(all->said.at ? all->said : all->outlived);
}

static void choose_printed(const pp_paste *paste, const suspects *all, pp_failures *failures) {
  const pp_message *message = all->printed.message;
  bool has_own_error = is_the_programs_own(paste, all->unknown);
  bool comes_second = has_own_error && pp_paste_is_earlier(paste, all->unknown.at, all->printed.at);
  failures->failure = all->printed;
  if (comes_second && message->may_follow)
    failures->failure = all->unknown, failures->rival = message->cause;
  else if (comes_second || (has_own_error && is_slight(paste, all->printed)))
    failures->rival = PP_CAUSE_OTHER;
  else if (message->may_follow && earlier_stop(paste, all) != message->cause)
    failures->rival = earlier_stop(paste, all);
  for (size_t i = 0; i < failures->count; i++) {
    if (strcmp(failures->sightings[i].message->id, message->follows) == 0)
      failures->failure = failures->sightings[i], failures->rival = message->cause;
  }
}

/* Without a printed failure that the run ends on. */
static void choose_likeliest(const pp_paste *paste, const suspects *all, pp_failures *failures) {
  bool is_a_warning = all->outlived.at && is_slight(paste, all->outlived) &&
                      cause_of(all->outlived) != PP_CAUSE_NAN_LOSS;
  pp_sighting weak = all->outlived.at && !is_a_warning ? all->outlived : all->said;
  pp_cause effect = cause_of(all->effect);
  /* A program's own bug is never the effect of a timeout, in whatever order the logs were joined.
   */
  bool is_own = is_the_programs_own(paste, all->unknown);
  if (all->unknown.at &&
      (effect == PP_CAUSE_NONE || effect == PP_CAUSE_OTHER ||
       (is_own && (effect == PP_CAUSE_COORDINATION_TIMEOUT ||
                   pp_paste_is_earlier(paste, all->unknown.at, all->effect.at))))) {
    failures->failure = all->unknown;
    failures->rival = weak.at ? cause_of(weak) : effect;
  } else if (weak.at) {
    failures->failure = weak;
    failures->rival = effect;
    if (!effect && (weak.standing == PP_STANDING_SAID || cause_of(weak) == PP_CAUSE_NAN_LOSS))
      failures->rival = PP_CAUSE_OTHER;
  } else {
    failures->failure = all->effect;
  }
}

static void choose(const finder *found, pp_failures *failures) {
  const pp_paste *paste = found->paste;
  suspects all = {.printed = first_of(paste, failures, PP_MESSAGE_FAILURE, PP_STANDING_PRINTED),
                  .effect = first_of(paste, failures, PP_MESSAGE_EFFECT, PP_STANDING_PRINTED),
                  .outlived = first_of(paste, failures, PP_MESSAGE_FAILURE, PP_STANDING_OUTLIVED),
                  .said = first_of(paste, failures, PP_MESSAGE_FAILURE, PP_STANDING_SAID)};
  if (found->is_job)
    find_unknown(found, &all.unknown, &failures->survived);
  if (all.printed.at)
    choose_printed(paste, &all, failures);
  else
    choose_likeliest(paste, &all, failures);
  if (!failures->failure.at && found->is_job)
    failures->failure.at = find_last_words(found);
  pp_sighting past = first_of(paste, failures, PP_MESSAGE_EFFECT, PP_STANDING_OUTLIVED);
  if (!failures->failure.at && past.at && cause_of(past) != PP_CAUSE_OTHER)
    failures->failure = past;
  past = all.outlived.at ? all.outlived : past;
  if (past.at && past.at != failures->failure.at)
    failures->survived = past;
  failures->notice = first_of(paste, failures, PP_MESSAGE_NOTICE, PP_STANDING_PRINTED);
  if (!failures->notice.at)
    failures->notice = first_of(paste, failures, PP_MESSAGE_REMARK, PP_STANDING_PRINTED);
}

/* What the run got over is no part of the failure that ended it. */
static void forget_outlived(pp_failures *failures) {
  const pp_message *chosen = failures->failure.message;
  size_t kept = 0;
  for (const pp_sighting *each = failures->sightings; each < failures->sightings + failures->count;
       each++) {
    if (each->standing != PP_STANDING_OUTLIVED || (chosen && each->message->cause == chosen->cause))
      failures->sightings[kept++] = *each;
  }
  failures->count = kept;
}

static bool is_all_comments(const pp_paste *paste) {
  for (size_t i = 0; i < paste->line_count; i++) {
    if (!strchr("#\n", *pp_paste_line_text(paste, &paste->lines[i]).start))
      return false;
  }
  return true;
}

pp_status pp_failures_find(const pp_paste *paste, const pp_messages *messages, bool is_job,
                           pp_failures *out_failures, pp_error *err) {
  *out_failures = (pp_failures){0};
  finder found = {.paste = paste,
                  .messages = messages,
                  .is_job = is_job,
                  .is_all_comments = is_all_comments(paste),
                  .records = calloc(messages->count, sizeof(record)),
                  .is_explained = calloc(paste->line_count + 1, sizeof(bool)),
                  .endings = calloc(paste->part_count + 1, sizeof(pp_log_ending))};
  bool has_room = found.records && found.is_explained && found.endings;
  if (has_room) {
    for (size_t part = 0; part < paste->part_count; part++)
      found.endings[part] = pp_log_ending_of(paste, part);
    pp_phrase_scan scan = {.at = pp_paste_all(paste).start, .end = pp_paste_all(paste).end};
    for (pp_phrase_match match; pp_phrases_next(&messages->phrases, &scan, &match);) {
      if (match.tag >= 0)
        note(&found, match);
    }
    list_sightings(&found, out_failures);
    choose(&found, out_failures);
    forget_outlived(out_failures);
  }
  free(found.records);
  free(found.is_explained);
  free(found.endings);
  return has_room ? PP_OK : pp_out_of_memory(err);
}

const pp_sighting *pp_failures_with(const pp_failures *failures, pp_message_role role,
                                    pp_cause cause) {
  for (const pp_sighting *each = failures->sightings; each < failures->sightings + failures->count;
       each++) {
    if (each->message->role == role && each->message->cause == cause)
      return each;
  }
  return NULL;
}

/* A pattern that ends in '*' reads the next word, and one that ends in '+' a list of them. */
static void put_words(const pp_paste *paste, pp_passage text, const char *key, const char *pattern,
                      json_object *facts) {
  size_t length = strlen(pattern) - 1;
  if (!pp_passage_next(&text, pp_label_printf("%.*s", (int)length, pattern).text, NULL))
    return;
  json_object *list = pattern[length] == '+' ? pp_put_list(facts, key) : NULL;
  do {
    pp_passage word = pp_passage_word(text, " \n,;()'\"");
    text.start = word.end;
    word.end -= word.end > word.start && strchr(".:", word.end[-1]);
    pp_put_string(list ? list : facts, list ? NULL : key, pp_paste_quote(paste, word).text);
  } while (list && pp_passage_take(&text, ",", NULL));
}

static void put_facts(const pp_paste *paste, pp_passage text, const json_object *patterns,
                      json_object *facts) {
  json_object_iter entry;
  json_object_object_foreachC(patterns, entry) {
    const char *pattern = json_object_get_string(entry.val);
    if (pp_json_get(facts, entry.key))
      continue;
    if (strchr("*+", pattern[strlen(pattern) - 1]))
      put_words(paste, text, entry.key, pattern, facts);
    else if (!isnan(pp_passage_figure(text, pattern)))
      pp_put_number(facts, entry.key, pp_passage_figure(text, pattern));
  }
}

void pp_sighting_put_facts(const pp_paste *paste, const pp_sighting *sighting, json_object *facts) {
  const pp_message *message = sighting->message;
  if (message && message->line_facts)
    put_facts(paste, pp_paste_line_text(paste, pp_paste_line_at(paste, sighting->at)),
              message->line_facts, facts);
  if (message && message->facts)
    put_facts(paste, around(paste, sighting->at, NEAR_BYTES, FACT_BYTES), message->facts, facts);
}
