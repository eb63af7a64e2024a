#include "diagnose/text/paste.h"

#include "diagnose/text/paste_cleaning.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_HOSTS = 4096, MOST_OWN_COMMENTS = 50, TOP_LINES = 20 };
static const double day_seconds = 86400;

/* A file's lines, until they are written out. */
typedef struct {
  pp_paste *paste;
  const char *plain;
  size_t first_line, named_lines, all_lines;
  uint32_t first_host;
} file_lines;

/* Until then, a line's start is in the plain text. */
static pp_status add_line(file_lines *file, pp_paste_line line, const char *at, pp_error *err) {
  pp_paste *paste = file->paste;
  pp_paste_line *lines =
      pp_array_grow(paste->lines, paste->line_count, &paste->line_capacity, sizeof *lines);
  if (!lines)
    return pp_out_of_memory(err);
  paste->lines = lines;
  line.start = (size_t)(at - file->plain);
  line.order = (uint32_t)paste->line_count;
  lines[paste->line_count++] = line;
  return PP_OK;
}

static pp_status list_lines(file_lines *file, pp_error *err) {
  pp_paste *paste = file->paste;
  pp_margin margin = pp_paste_find_margin(file->plain);
  pp_paste_line line = {.file = paste->file_count, .host = file->first_host, .clock_seconds = NAN};
  for (const char *at = file->plain, *end = at + strlen(at); at <= end;) {
    pp_line_start rest = pp_paste_skip_prefixes(at);
    if (margin.length > 0)
      rest.message = pp_paste_skip_prefixes(pp_paste_skip_margin(margin, rest.message)).message;
    line.names_host = rest.host_length > 0 && paste->hosts.count - file->first_host < MOST_HOSTS;
    if (line.names_host)
      PP_TRY(pp_intern(&paste->hosts, line.file, (pp_view){rest.host, rest.host_length}, &line.host,
                       err));
    line.level = rest.level;
    if (!isnan(rest.clock_seconds))
      line.clock_seconds = rest.clock_seconds;
    size_t length = strcspn(rest.message, "\n");
    file->named_lines += line.names_host;
    file->all_lines += length > 0 || line.names_host;
    line.is_bar = true;
    if (rest.bar_length > 0)
      PP_TRY(add_line(file, line, at, err));
    line.is_bar = false;
    PP_TRY(add_line(file, line, rest.message, err));
    at = rest.message + length + 1;
  }
  return PP_OK;
}

/* A few words that only look like hosts must not cut a report in two. */
static bool are_interleaved(const file_lines *file) {
  size_t hosts = file->paste->hosts.count - file->first_host - 1;
  return hosts > 1 && file->named_lines >= 2 * hosts && 3 * file->named_lines >= file->all_lines;
}

static int bars_last(const void *a, const void *b) {
  const pp_paste_line *left = a, *right = b;
  if (left->is_bar != right->is_bar)
    return left->is_bar - right->is_bar;
  return (left->order > right->order) - (left->order < right->order);
}

static int by_host(const void *a, const void *b) {
  const pp_paste_line *left = a, *right = b;
  return left->host == right->host ? bars_last(a, b) : (left->host > right->host ? 1 : -1);
}

static pp_status end_part(pp_paste *paste, size_t start, const char *host, pp_error *err) {
  pp_paste_part *parts =
      pp_array_grow(paste->parts, paste->part_count, &paste->part_capacity, sizeof *parts);
  if (!parts)
    return pp_out_of_memory(err);
  paste->parts = parts;
  parts[paste->part_count++] =
      (pp_paste_part){start, paste->text.length, pp_label_printf("%s", host)};
  return paste->text.failed ? pp_out_of_memory(err) : PP_OK;
}

static pp_status write_lines(const file_lines *file, pp_error *err) {
  pp_paste *paste = file->paste;
  pp_paste_line *first = paste->lines + file->first_line, *end = paste->lines + paste->line_count;
  bool splits = are_interleaved(file);
  qsort(first, (size_t)(end - first), sizeof *first, splits ? by_host : bars_last);
  size_t part_start = paste->text.length;
  for (pp_paste_line *line = first; line < end; line++) {
    const char *message = file->plain + line->start;
    line->start = paste->text.length;
    pp_buffer_append(&paste->text, message,
                     line->is_bar ? pp_paste_find_host(message).bar_length
                                  : strcspn(message, "\n"));
    pp_buffer_append(&paste->text, "\n", 1);
    if (line + 1 < end && (!splits || line[1].host == line->host))
      continue;
    bool is_named = splits && line->host != file->first_host;
    PP_TRY(end_part(paste, part_start, is_named ? paste->hosts.items[line->host].name : "", err));
    part_start = paste->text.length;
  }
  return PP_OK;
}

static pp_status append_plain(pp_paste *paste, const char *raw, const char *name, pp_error *err) {
  if (paste->text.length + strlen(raw) > PP_PASTE_LIMIT_BYTES)
    return pp_invalid(err, "the text is over the limit of %d MiB", PP_PASTE_LIMIT_BYTES >> 20);
  file_lines file = {.paste = paste, .first_line = paste->line_count};
  PP_TRY(pp_intern(&paste->hosts, paste->file_count, pp_view_of(name), &file.first_host, err));
  char *plain = malloc(strlen(raw) + 1);
  if (!plain)
    return pp_out_of_memory(err);
  pp_paste_simplify(raw, plain);
  pp_paste_mend_wraps(plain);
  file.plain = plain;
  pp_status status = list_lines(&file, err);
  if (status == PP_OK)
    status = write_lines(&file, err);
  free(plain);
  paste->file_count++;
  return status;
}

/* MaxText logs every option that it has, whose names are no evidence of what ran. */
static void hide_logged_config(char *lower) {
  static const char mark[] = "config param ";
  for (char *at = lower; (at = strstr(at, mark));) {
    size_t length = strcspn(at, "\n");
    if (!pp_passage_has_any((pp_passage){at + 1, at + length}, mark)) /* Else lines were joined. */
      memset(at, ' ', length);
    at += length;
  }
}

/* Nor are the comments of a documented config, below the user's own at its top. */
static void hide_documentation(char *lower) {
  size_t comments = 0, lines = 0;
  for (const char *at = lower; (at = strstr(at, "\n# ")); at++)
    comments++;
  for (char *at = lower; *at && comments > MOST_OWN_COMMENTS; at++) {
    lines += *at == '\n';
    if (lines > TOP_LINES && strchr(" \n", at[-1]) && pp_starts_with(at, "# "))
      memset(at, ' ', strcspn(at, "\n"));
  }
}

pp_status pp_paste_append(pp_paste *paste, const char *raw, const char *name, pp_error *err) {
  size_t old_length = paste->text.length;
  pp_buffer unwrapped = {0};
  if (pp_paste_unwrap_json(raw, &unwrapped) || pp_paste_unwrap_csv(raw, &unwrapped))
    raw = pp_buffer_text(&unwrapped);
  pp_status status = unwrapped.failed ? pp_out_of_memory(err) : append_plain(paste, raw, name, err);
  pp_buffer_free(&unwrapped);
  PP_TRY(status);
  for (char *tab = paste->text.data + old_length; (tab = strchr(tab, '\t'));)
    *tab = ' ';
  pp_buffer_append(&paste->lower, paste->text.data + old_length, paste->text.length - old_length);
  if (paste->lower.failed)
    return pp_out_of_memory(err);
  for (char *c = paste->lower.data + old_length; *c; c++)
    *c = (char)tolower((unsigned char)*c);
  hide_logged_config(paste->lower.data + old_length);
  hide_documentation(paste->lower.data + old_length);
  return PP_OK;
}

void pp_paste_free(pp_paste *paste) {
  pp_buffer_free(&paste->text);
  pp_buffer_free(&paste->lower);
  free(paste->parts);
  free(paste->lines);
  pp_intern_free(&paste->hosts);
  *paste = (pp_paste){0};
}

pp_passage pp_paste_all(const pp_paste *paste) {
  const char *start = pp_buffer_text(&paste->lower);
  return (pp_passage){start, start + paste->lower.length};
}

pp_label pp_paste_quote(const pp_paste *paste, pp_passage passage) {
  passage = pp_passage_first(passage, sizeof(pp_label) - 1);
  return pp_label_printf("%.*s", (int)(passage.end - passage.start),
                         pp_paste_original(paste, passage.start));
}

pp_passage pp_paste_part_text(const pp_paste *paste, size_t index) {
  const char *start = pp_buffer_text(&paste->lower);
  return (pp_passage){start + paste->parts[index].start, start + paste->parts[index].end};
}

size_t pp_paste_part_at(const pp_paste *paste, const char *at) {
  size_t offset = (size_t)(at - pp_buffer_text(&paste->lower)), low = 0, high = paste->part_count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (paste->parts[middle].start <= offset)
      low = middle;
    else
      high = middle;
  }
  return low;
}

const char *pp_paste_original(const pp_paste *paste, const char *at) {
  return pp_buffer_text(&paste->text) + (at - pp_buffer_text(&paste->lower));
}

const pp_paste_line *pp_paste_line_at(const pp_paste *paste, const char *at) {
  size_t offset = (size_t)(at - pp_buffer_text(&paste->lower)), low = 0, high = paste->line_count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (paste->lines[middle].start <= offset)
      low = middle;
    else
      high = middle;
  }
  return &paste->lines[low];
}

pp_passage pp_paste_line_text(const pp_paste *paste, const pp_paste_line *line) {
  const char *text = pp_buffer_text(&paste->lower);
  size_t end = line + 1 < paste->lines + paste->line_count ? line[1].start : paste->lower.length;
  return (pp_passage){text + line->start, text + end - 1};
}

bool pp_paste_is_earlier(const pp_paste *paste, const char *a, const char *b) {
  const pp_paste_line *first = pp_paste_line_at(paste, a), *second = pp_paste_line_at(paste, b);
  /* The shorter way round the clock. */
  double gap_seconds = remainder(second->clock_seconds - first->clock_seconds, day_seconds);
  if (first->file != second->file && fabs(gap_seconds) > 0)
    return gap_seconds > 0;
  return first == second ? a < b : first->order < second->order;
}

pp_label pp_paste_host_of(const pp_paste *paste, const pp_paste_line *line) {
  uint32_t host = line->host;
  while (!line->names_host && host > 0 && paste->hosts.items[host - 1].key == line->file)
    host--;
  return pp_label_printf("%s", paste->hosts.items[host].name);
}
