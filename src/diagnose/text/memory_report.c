#include "diagnose/text/memory_report.h"

#include <math.h>
#include <string.h>

enum { LONGEST_ENTRY = 1 << 14, LONGEST_SUMMARY = 1 << 14, LONGEST_SHAPE = 256 };
enum { LONGEST_MESSAGE = 1 << 20, MOST_REPEATS = 16 };

static double size_after(pp_passage text, const char *pattern) {
  double bytes = NAN;
  pp_passage_find(text, pattern, &bytes, NULL);
  return bytes;
}

static bool read_shape(const pp_paste *paste, pp_passage at, pp_array *out_array) {
  char joined[LONGEST_SHAPE + 1];
  size_t length = 0;
  at = pp_passage_first(at, LONGEST_SHAPE);
  const char *original = pp_paste_original(paste, at.start);
  for (const char *c = original; c < original + (at.end - at.start); c++) {
    if (*c != ' ' && *c != '\n' && (length > 0 || *c != '('))
      joined[length++] = *c;
  }
  joined[length] = '\0';
  if (pp_array_parse(joined, out_array))
    return true;
  joined[strcspn(joined, "{")] = '\0'; /* The layout may be cut off. */
  return pp_array_parse(joined, out_array);
}

static pp_passage last_part(pp_passage path) {
  const char *start = path.end;
  while (start > path.start && start[-1] != '/')
    start--;
  return (pp_passage){start, path.end};
}

static pp_label read_place(const pp_paste *paste, pp_passage entry) {
  pp_passage file = entry, operation = entry;
  double line;
  if (pp_passage_next(&file, "source_file=\"", NULL) &&
      pp_passage_find(file, "source_line=#", &line, NULL))
    return pp_label_printf(
        "%.40s:%.0f", pp_paste_quote(paste, last_part(pp_passage_word(file, "\"\n"))).text, line);
  if (!pp_passage_next(&operation, "op_name=\"", NULL))
    return (pp_label){""};
  return pp_label_printf(
      "%.40s", pp_paste_quote(paste, last_part(pp_passage_word(operation, "\"[\n"))).text);
}

static void read_entry(const pp_paste *paste, pp_passage entry, double vocabulary,
                       pp_allocation *allocation) {
  entry = pp_passage_before(entry, "=====");
  pp_passage shape = entry;
  allocation->has_shape =
      pp_passage_next(&shape, "shape:", NULL) && read_shape(paste, shape, &allocation->array);
  allocation->unpadded_bytes = size_after(entry, "unpadded size: $");
  if (isnan(allocation->unpadded_bytes))
    allocation->unpadded_bytes = allocation->bytes - size_after(entry, "due to padding: $");
  if (!(allocation->unpadded_bytes >= 0))
    allocation->unpadded_bytes =
        allocation->has_shape ? fmin(pp_array_bytes(&allocation->array), allocation->bytes) : NAN;
  allocation->at = entry.start;
  allocation->place = read_place(paste, entry);
  pp_allocation_classify(allocation, entry, vocabulary);
}

/* Finds "3. Size: 2.00G", and its number; a Markdown list may have swallowed that. */
static bool next_entry(pp_passage text, const char *first, pp_passage *out_match, double *out_bytes,
                       int *out_number) {
  for (; pp_passage_find(text, "size: $", out_bytes, out_match); text.start = out_match->end) {
    const char *at = out_match->start;
    bool starts_line = at == first || at[-1] == '\n';
    while (at > first && out_match->start - at < 4 && strchr(" \n", at[-1]))
      at--;
    *out_number = 0;
    if (at > first && at[-1] == '.') {
      at--;
      for (int scale = 1; scale < 1000 && at > first && strchr("0123456789", at[-1]); scale *= 10)
        *out_number += scale * (*--at - '0');
    }
    pp_passage before = {at - first > 8 ? at - 8 : first, at};
    if (*out_number || (starts_line && !pp_passage_has_any(before, "padded")))
      return true;
  }
  return false;
}

/* Hosts repeat the list, whole or line by line, so an entry ends at the next higher number. */
static void read_allocations(const pp_paste *paste, pp_passage text, double vocabulary,
                             pp_memory_report *report) {
  const char *first = text.start, *entry_start = NULL;
  pp_allocation *last = NULL;
  for (int last_number = 0;;) {
    pp_passage match;
    double bytes;
    int number;
    bool found = next_entry(text, first, &match, &bytes, &number);
    text.start = found ? match.end : text.end;
    if (found && number && number == last_number)
      continue;
    if (last)
      read_entry(paste,
                 pp_passage_first((pp_passage){entry_start, found ? match.start : text.end},
                                  LONGEST_ENTRY),
                 vocabulary, last);
    if (!found || (last && (number < last_number || bytes > last->bytes)) ||
        report->allocation_count == PP_MAX_ALLOCATIONS)
      return;
    report->lacks_largest |= !last && number > 1;
    last = &report->allocations[report->allocation_count++];
    last->bytes = bytes, last_number = number, entry_start = match.end;
  }
}

/* From the "(24.2% utilization" that follows a total; NaN without it. */
static double padding_of(pp_passage after, double bytes) {
  double values[2];
  if (!pp_passage_take(&after, "(#% utilization", values))
    return NAN;
  return pp_passage_take(&after, ": unpadded ($) padded ($)", values)
             ? fmax(0, values[1] - values[0])
             : floor(bytes * fmax(0, 1 - values[0] / 100));
}

static void read_summary(pp_passage text, pp_memory_report *report) {
  pp_passage total = text, temporary = text;
  if (pp_passage_next(&total, "usage >= $", NULL)) {
    total = pp_passage_before(pp_passage_first(total, LONGEST_SUMMARY), "requirement");
    report->reserved_bytes = size_after(total, "reserved $");
    report->program_bytes = size_after(total, "program $");
    pp_passage arguments = total;
    if (pp_passage_next(&arguments, "arguments $", &report->argument_bytes))
      report->padding_bytes = padding_of(arguments, report->argument_bytes);
    report->output_bytes = size_after(total, "output size $");
    report->shared_bytes = size_after(total, "shares $");
  }
  if (isnan(report->program_bytes))
    report->program_bytes = size_after(text, "program hbm requirement $");
  if (!pp_passage_next(&temporary, "hlo temp $", &report->temporary_bytes))
    return;
  double padding = padding_of(temporary, report->temporary_bytes);
  if (!isnan(padding))
    report->padding_bytes = padding + fmax(report->padding_bytes, 0);
  report->fragmented_bytes = size_after(pp_passage_first(temporary, 200), "fragmentation ($)");
}

static const char *read_space(pp_passage *text) {
  static const char *const spaces[] = {"hbm", "vmem", "smem", "host"};
  for (size_t i = 0; i < PP_COUNT(spaces); i++) {
    if (pp_passage_take(text, spaces[i], NULL))
      return spaces[i];
  }
  return NULL;
}

typedef enum { USED, SCOPED, ONE_ARRAY, BOTH_CORES, TABLES, WORDS, TOTAL } wording_kind;

typedef struct {
  wording_kind kind;
  const char *space; /* NULL if the sentence does not say. */
  double needed_bytes, capacity_bytes, sparsecore_bytes;
  pp_passage sentence;
} shortage;

static const char *space_of(wording_kind kind, pp_passage after) {
  if (kind == USED)
    return read_space(&after);
  if (kind == WORDS) /* The SparseCore's compiler numbers its memories. */
    return pp_passage_take(&after, "203", NULL) ? "hbm" : "spmem";
  if (kind != SCOPED && kind != ONE_ARRAY)
    return "hbm";
  after = pp_passage_first(after, 300);
  const char *space = pp_passage_next(&after, kind == SCOPED ? "scoped" : "space=", NULL)
                          ? read_space(&after)
                          : NULL;
  return space ? space : kind == SCOPED ? "vmem" : "hbm";
}

/* Finds the first sentence that gives what is needed and what there is, as libtpu words them. */
static bool find_shortage(pp_passage text, bool space_is_known, shortage *out_first) {
  static const struct {
    const char *pattern;
    wording_kind kind;
  } wordings[] = {
      {"used $ of $", USED},
      {"needs $ of $", USED},
      {"needed $ of $", USED},
      {"allocation with size $ and limit $", SCOPED},
      {"vmem allocation (# bytes) exceeds limit (# bytes)", SCOPED},
      {"temporaries ($) exceeds available hbm ($)", TOTAL},
      {"requires $, has $ available", TOTAL},
      {"allocation (size=#) would exceed memory (size=#)", ONE_ARRAY},
      {"hbm usage: $, sparsecore hbm usage $, exceeding available bytes: $", BOTH_CORES},
      {"hbm usage: $, sc hbm usage $, exceeding available bytes: $", BOTH_CORES},
      {"bound (# words) exceeds the legitimate user allocatable offset upper bound (# words) in "
       "memory space",
       WORDS},
      {"per tpu core ($) is smaller than the hbm requirement after padding ($)", TABLES}};
  bool found = false;
  for (size_t i = 0; i < PP_COUNT(wordings); i++) {
    double values[3];
    shortage each = {.kind = wordings[i].kind};
    for (pp_passage rest = text;
         pp_passage_find(rest, wordings[i].pattern, values, &each.sentence);) {
      rest.start = each.sentence.end;
      each.space = space_of(each.kind, rest);
      each.needed_bytes = values[0], each.capacity_bytes = values[1], each.sparsecore_bytes = NAN;
      if (each.kind == BOTH_CORES)
        each.needed_bytes += each.sparsecore_bytes = values[1], each.capacity_bytes = values[2];
      if (each.kind == TABLES)
        each.needed_bytes = each.sparsecore_bytes = values[1], each.capacity_bytes = values[0];
      if (each.kind == WORDS)
        each.needed_bytes = each.sparsecore_bytes = 4 * values[0], each.capacity_bytes *= 4;
      if ((!each.space && !space_is_known) || each.needed_bytes < each.capacity_bytes)
        continue;
      if (!found || each.sentence.start < out_first->sentence.start)
        *out_first = each;
      found = true;
      break;
    }
  }
  return found;
}

/* Hosts and tracebacks repeat one message, but another failure's list is not this one's. */
static const char *next_other_shortage(pp_passage text, const shortage *first) {
  shortage next = *first;
  for (int repeats = 0; repeats < MOST_REPEATS; repeats++) {
    pp_passage near = pp_passage_first((pp_passage){next.sentence.end, text.end}, LONGEST_MESSAGE);
    if (!find_shortage(near, false, &next))
      break;
    if (fabs(next.needed_bytes - first->needed_bytes) > 0.01 * first->needed_bytes)
      return next.sentence.start;
  }
  return NULL;
}

/* One array that is too large by itself is the whole list. */
static void read_sole_allocation(const pp_paste *paste, pp_passage after, double vocabulary,
                                 pp_memory_report *report) {
  pp_allocation *sole = &report->allocations[report->allocation_count++];
  pp_passage shape = after = pp_passage_first(after, 400);
  sole->bytes = report->needed_bytes;
  sole->at = report->at;
  sole->has_shape =
      pp_passage_next(&shape, "shape = '", NULL) && read_shape(paste, shape, &sole->array);
  sole->unpadded_bytes = sole->has_shape ? fmin(pp_array_bytes(&sole->array), sole->bytes) : NAN;
  pp_allocation_classify(sole, pp_passage_before(after, "'] ::"), vocabulary);
}

static void read_run_time(pp_passage text, pp_memory_report *report) {
  report->loads_program = pp_passage_has_any(text, "attempting to reserve $|error loading program");
  bool is_premapped = pp_passage_has_any(text, "from premapped region failed");
  if (!pp_passage_next(&text, "attempting to reserve $", &report->requested_bytes) &&
      !pp_passage_next(&text, "attempting to allocate $", &report->requested_bytes) &&
      !pp_passage_next(&text, "failed to allocate request for $", &report->requested_bytes) &&
      !pp_passage_next(&text, "out of memory while trying to allocate $", &report->requested_bytes))
    return;
  report->at = text.start - 1;
  text = pp_passage_first(text, 600);
  report->space = is_premapped ? "host" : "hbm", report->at_run_time = true;
  report->free_bytes = size_after(text, "there are $ free");
  report->reserved_bytes = size_after(text, "free, $ reserved");
  report->reservable_bytes = size_after(text, "and $ reservable");
  if (isnan(report->reservable_bytes))
    report->reservable_bytes = size_after(text, "contiguous region of free memory is $");
}

void pp_memory_report_read(const pp_paste *paste, pp_passage text, double vocabulary,
                           pp_memory_report *out_report) {
  pp_memory_report *report = out_report;
  *report = (pp_memory_report){0};
  report->needed_bytes = report->capacity_bytes = report->reserved_bytes = report->program_bytes =
      report->argument_bytes = report->output_bytes = report->shared_bytes =
          report->temporary_bytes = report->padding_bytes = report->fragmented_bytes =
              report->sparsecore_bytes = report->requested_bytes = report->free_bytes =
                  report->reservable_bytes = report->exceeded_bytes = NAN;
  pp_passage rest = text;
  if (pp_passage_next(&rest, "out of memory in memory space", NULL) ||
      pp_passage_next(&rest, "largest program allocations in", NULL))
    report->space = read_space(&rest);
  report->at = report->space ? rest.start - 1 : NULL;
  shortage first;
  bool has_figures = find_shortage(
      text, report->space || pp_passage_has_any(text, "out of hbm|hbm oom|hbmoom"), &first);
  if (has_figures) {
    report->space = first.space ? first.space : report->space;
    report->space = report->space ? report->space : "hbm";
    report->at = first.sentence.start;
    report->needed_bytes = first.needed_bytes, report->capacity_bytes = first.capacity_bytes;
    report->sparsecore_bytes = first.sparsecore_bytes, report->is_scoped = first.kind == SCOPED;
    const char *other = next_other_shortage(text, &first);
    report->has_others = other;
    text.end = other ? other : text.end;
  } else if (report->space) {
    pp_passage_take(&rest, ". used $", &report->needed_bytes);
  } else {
    if (pp_passage_has_any(text, "hbm usage >= $|exceeded hbm capacity by $|unpadded size: $"))
      report->space = "hbm";
    else
      read_run_time(text, report);
  }
  if (!report->space || report->at_run_time)
    return;
  report->exceeded_bytes = size_after(text, report->is_scoped ? "limit by $" : "capacity by $");
  if (isnan(report->exceeded_bytes))
    report->exceeded_bytes = report->needed_bytes - report->capacity_bytes;
  report->at =
      report->at ? report->at : pp_passage_first_of(text, "hbm usage >=|exceeded hbm|size: $");
  read_summary(text, report);
  if (isnan(report->capacity_bytes))
    report->capacity_bytes = size_after(text, "of $ hbm. exceeded");
  if (isnan(report->needed_bytes))
    report->needed_bytes = report->capacity_bytes + report->exceeded_bytes;
  if (isnan(report->needed_bytes))
    report->needed_bytes = size_after(text, "usage >= $");
  pp_passage_next(&text, "largest program allocations in", NULL);
  read_allocations(paste, text, vocabulary, report);
  if (has_figures && first.kind == ONE_ARRAY && report->allocation_count == 0)
    read_sole_allocation(paste, (pp_passage){first.sentence.end, text.end}, vocabulary, report);
}

pp_kv_report pp_kv_report_read(pp_passage text) {
  pp_kv_report report = {
      .needed_bytes = NAN, .available_bytes = NAN, .longest_tokens = NAN, .fitting_tokens = NAN};
  report.has_no_room = pp_passage_has_any(
      text, "no available memory for the cache blocks|gib exceeds total_hbm_limit_cap_gb");
  pp_passage match;
  if (pp_passage_find(text, "gib kv cache is needed", NULL, &match))
    report.needed_bytes = floor(ldexp(pp_passage_number_before(text, match.start), 30));
  pp_passage_find(text, "($ kv cache is needed", &report.needed_bytes, NULL);
  report.has_no_room |= pp_passage_has_any(text, "available kv cache memory (-$");
  report.found = report.has_no_room || report.needed_bytes > 0 ||
                 pp_passage_has_any(text, "larger than the available kv cache memory") ||
                 pp_passage_find(text, "stored in kv cache (#)", &report.fitting_tokens, NULL);
  if (report.found) {
    report.at =
        pp_passage_first_of(text, "kv cache is needed|for the cache blocks|gib exceeds total|"
                                  "available kv cache memory (|stored in kv cache");
    pp_passage_find(text, "max seq len (#)", &report.longest_tokens, NULL);
    pp_passage_find(text, "available kv cache memory ($", &report.available_bytes, NULL);
    pp_passage_find(text, "maximum model length is #", &report.fitting_tokens, NULL);
  }
  return report;
}
