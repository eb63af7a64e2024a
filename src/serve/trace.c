/* Reads a table of requests. */
#include "base/buffer.h"
#include "base/csv.h"
#include "base/file.h"
#include "serve/load.h"
#include "serve/request_columns.h"
#include <stdlib.h>

enum { PROMPT, OUTPUT, ARRIVAL, COUNT, COLUMNS, SPELLINGS = 7 };

/* Each column's own name comes first; the others are those of common benchmarks and traces. */
static const char *const spellings[COLUMNS][SPELLINGS] = {
    [PROMPT] = {PP_PROMPT_COLUMNS},
    [OUTPUT] = {"output", "output_tokens", "output_len", "output_length", "completion_tokens"},
    [ARRIVAL] = {"arrival_seconds"},
    [COUNT] = {"count"},
};

static int find_column(const pp_csv *table, int which) {
  for (const char *const *name = spellings[which]; *name; name++) {
    if (pp_csv_column(table, *name) >= 0)
      return pp_csv_column(table, *name);
  }
  return -1;
}

static pp_status find_columns(const pp_csv *table, int columns[COLUMNS], pp_result *warnings,
                              pp_error *err) {
  const char *missing[COLUMNS + 1] = {0};
  int missing_count = 0;
  for (int which = 0; which < COLUMNS; which++) {
    columns[which] = find_column(table, which);
    if (columns[which] < 0)
      missing[missing_count++] = spellings[which][0];
  }
  PP_TRY(pp_check_request_columns(table, columns, COLUMNS, missing, warnings, err));
  return columns[OUTPUT] >= 0 ? PP_OK : pp_invalid(err, "there is no column \"output\"");
}

static pp_status read_cell(const pp_csv *table, const pp_csv_row *row, const int *columns,
                           int which, double *out_value, pp_error *err) {
  if (columns[which] < 0)
    return PP_OK;
  bool is_time = which == ARRIVAL;
  double lowest = is_time || which == COUNT ? 0 : 1;
  const char *cell = pp_csv_cell(table, row, columns[which]);
  pp_label text;
  PP_TRY_IN(pp_csv_number(table, cell, !is_time, text.text, sizeof text.text, err), err,
            "line %d, column %s", row->line, spellings[which][0]);
  PP_TRY_IN(pp_parse_quantity(text.text, is_time ? PP_UNIT_SECONDS : PP_UNIT_COUNT, lowest,
                              is_time ? 1e11 : PP_LONGEST_REQUEST, out_value, err),
            err, "line %d, column %s", row->line, spellings[which][0]);
  return PP_OK;
}

static int total_tokens(const pp_served_request *request) {
  return request->prompt_tokens + request->output_tokens;
}

static pp_status read_rows(const pp_csv *table, pp_trace *trace, pp_result *warnings,
                           pp_error *err) {
  int columns[COLUMNS];
  PP_TRY(find_columns(table, columns, warnings, err));
  trace->has_arrivals = columns[ARRIVAL] >= 0;
  for (const pp_csv_row *row = table->rows; row < table->rows + table->row_count; row++) {
    double cells[COLUMNS] = {[COUNT] = 1};
    for (int which = 0; which < COLUMNS; which++)
      PP_TRY(read_cell(table, row, columns, which, &cells[which], err));
    if ((double)trace->count + cells[COUNT] > PP_MAX_REQUESTS)
      return pp_invalid(err, "line %d: over the limit of %d requests", row->line, PP_MAX_REQUESTS);
    pp_served_request request = {.prompt_tokens = (int)cells[PROMPT],
                                 .output_tokens = (int)cells[OUTPUT],
                                 .arrival_seconds = cells[ARRIVAL]};
    if (cells[COUNT] > 0 && total_tokens(&request) > total_tokens(&trace->longest)) {
      trace->longest = request;
      trace->longest_line = row->line;
    }
    for (int copy = 0; copy < (int)cells[COUNT]; copy++) {
      pp_served_request *grown =
          pp_array_grow(trace->requests, trace->count, &trace->capacity, sizeof *grown);
      if (!grown)
        return pp_out_of_memory(err);
      trace->requests = grown;
      grown[trace->count++] = request;
    }
  }
  return trace->count > 0 ? PP_OK : pp_invalid(err, "there is a header, but no request");
}

static pp_status read_text(char *text, pp_trace *trace, pp_result *warnings, pp_error *err) {
  for (const char *const *key = spellings[PROMPT]; *key; key++) {
    if (!pp_csv_has_header(text, *key))
      continue;
    pp_csv table;
    pp_status status = pp_csv_parse(text, *key, &table, err);
    if (status == PP_OK)
      status = read_rows(&table, trace, warnings, err);
    pp_csv_free(&table);
    return status;
  }
  return pp_invalid(err, "no header row has the columns \"prompt\" and \"output\"");
}

pp_status pp_trace_read(const char *path, pp_trace *out_trace, pp_result *warnings, pp_error *err) {
  *out_trace = (pp_trace){0};
  char *text;
  PP_TRY(pp_file_read_text(path, PP_CSV_LIMIT_BYTES, &text, err));
  pp_status status = read_text(text, out_trace, warnings, err);
  free(text);
  PP_TRY_IN(status, err, "%s", path);
  pp_served_request *requests = out_trace->requests;
  pp_sort_by_arrival(requests, out_trace->count);
  double first_seconds = requests[0].arrival_seconds;
  for (size_t i = 0; i < out_trace->count; i++) {
    requests[i].arrival_seconds -= first_seconds;
    out_trace->prompt_tokens += requests[i].prompt_tokens;
    out_trace->output_tokens += requests[i].output_tokens;
  }
  return PP_OK;
}
