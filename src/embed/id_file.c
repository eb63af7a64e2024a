/* Reads a sample of ids: a bare list, a column for each table, or the columns `table` and `id`. */
#include "base/buffer.h"
#include "base/csv.h"
#include "base/file.h"
#include "embed/tables.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BETWEEN_IDS " \t\n,;|[]()\"'"
enum { LINES_TO_THE_HEADER = 20, FEWEST_TELLING_IDS = 1000 };

typedef struct {
  uint64_t *ids;
  size_t count, capacity;
} sample;

typedef struct {
  const pp_recommender *model;
  sample *samples; /* By table, and then one for a list that names none. */
  size_t total;
  pp_result *warnings;
} reader;

/* The search starts at `hint`, since rows tend to follow the tables' order. */
static int find_table(const pp_recommender *model, const char *name, size_t hint) {
  for (size_t i = 0; i < model->count; i++) {
    size_t table = (hint + i) % model->count;
    if (pp_names_match(model->tables[table].name, name))
      return (int)table;
  }
  return -1;
}

static pp_status no_such_table(const pp_recommender *model, const char *name, pp_error *err) {
  pp_nearest nearest = {.typed = name};
  for (size_t i = 0; i < model->count; i++)
    pp_nearest_offer(&nearest, model->tables[i].name);
  if (!pp_nearest_is_close(&nearest))
    return pp_invalid(err, "no table is named \"%.60s\"", name);
  return pp_invalid(err, "no table is named \"%.60s\"; the nearest is \"%s\"", name,
                    nearest.name.text);
}

/* Ids are compared as text (FNV-1a), so they may be numbers of any size, hashes or words. */
static pp_status add_ids(reader *in, sample *to, const char *text, const char *end, pp_error *err) {
  while (text < end) {
    size_t length = strcspn(text, BETWEEN_IDS);
    const char *id = text;
    text += length + 1;
    if (length == 0 || (id[0] == '-' && isdigit((unsigned char)id[1]))) /* Negative ids pad. */
      continue;
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < length; i++)
      hash = (hash ^ (unsigned char)id[i]) * 0x100000001B3U;
    if (++in->total > PP_MAX_SAMPLED_IDS)
      return pp_invalid(err, "over the limit of %d ids; a shorter sample will do",
                        PP_MAX_SAMPLED_IDS);
    uint64_t *ids = pp_array_grow(to->ids, to->count, &to->capacity, sizeof *ids);
    if (!ids)
      return pp_out_of_memory(err);
    to->ids = ids;
    ids[to->count++] = hash;
  }
  return PP_OK;
}

static pp_status add_cell(reader *in, int table, const char *cell, pp_error *err) {
  size_t leading = strspn(cell, "0123456789");
  const char *end = cell + leading;
  while (*end == ',' && strspn(end + 1, "0123456789") == 3)
    end += 4;
  if (leading >= 1 && leading <= 3 && end > cell + leading && !*end)
    return pp_invalid(err, "'%.40s' could be one id or several; separate ids with spaces", cell);
  if (pp_names_match(cell, "nan") || pp_names_match(cell, "n/a") || pp_names_match(cell, "null"))
    return PP_OK;
  return add_ids(in, &in->samples[table], cell, cell + strlen(cell), err);
}

static pp_status read_pairs(reader *in, const pp_csv *csv, const char *path, pp_error *err) {
  int names = pp_csv_column(csv, "table"), ids = pp_csv_column(csv, "id"), table = 0;
  ids = ids >= 0 ? ids : pp_csv_column(csv, "ids");
  if (ids < 0)
    return pp_invalid(err, "%s:%d: the header has \"table\" but no \"id\"", path, csv->header.line);
  for (const pp_csv_row *row = csv->rows; row < csv->rows + csv->row_count; row++) {
    const char *name = pp_csv_cell(csv, row, names);
    table = find_table(in->model, name, (size_t)table);
    PP_TRY_IN(table < 0 ? no_such_table(in->model, name, err)
                        : add_cell(in, table, pp_csv_cell(csv, row, ids), err),
              err, "%s:%d", path, row->line);
  }
  return PP_OK;
}

static pp_status read_columns(reader *in, const pp_csv *csv, const char *path, pp_buffer *unread,
                              pp_error *err) {
  for (int column = 0; (size_t)column < csv->header.cell_count; column++) {
    const char *name = pp_csv_cell(csv, &csv->header, column);
    int table = find_table(in->model, name, (size_t)column);
    if (table < 0 && *name && !name[strspn(name, "0123456789 ")])
      return pp_invalid(err, "%s:%d: pairs of a table and an id need the header \"table,id\"", path,
                        csv->header.line);
    if (table < 0 && *name)
      pp_buffer_join(unread, ", ", "\"%.60s\"", name);
    for (size_t row = 0; table >= 0 && row < csv->row_count; row++)
      PP_TRY_IN(add_cell(in, table, pp_csv_cell(csv, &csv->rows[row], column), err), err, "%s:%d",
                path, csv->rows[row].line);
  }
  return PP_OK;
}

/* The first row of a list whose lines pandas has numbered from 0, or NULL. */
static const char *find_indexed_rows(const char *text) {
  enum { FEWEST_TELLING_ROWS = 3 };
  const char *first = NULL;
  long count = 0;
  for (; *text; text += strcspn(text, "\n"), text += *text == '\n') {
    char *end = NULL;
    bool is_next = isdigit((unsigned char)*text) && strtol(text, &end, 10) == count && *end &&
                   strchr(",;\t", *end);
    if (is_next && count++ == 0)
      first = text;
    else if (!is_next && *text != '\n' && (first || isdigit((unsigned char)*text)))
      return NULL;
  }
  return count >= FEWEST_TELLING_ROWS ? first : NULL;
}

/* Numbers only, below any title, so that a table with unknown columns is not taken for one list. */
static pp_status read_list(reader *in, sample *to, const char *text, const char *path,
                           pp_error *err) {
  const char *indexed = find_indexed_rows(text);
  for (int line = 1; *text; line++) {
    size_t length = strcspn(text, "\n"), numeric = 0;
    while (numeric < length && strchr(BETWEEN_IDS "0123456789-.", text[numeric]))
      numeric++;
    bool is_comment = *text == '#';
    if (numeric < length && !is_comment && (to->count > 0 || line > LINES_TO_THE_HEADER))
      return pp_invalid(err,
                        "%s:%d: expected ids that are whole numbers, or a header that names "
                        "a table",
                        path, line);
    if (numeric == length && (!indexed || text >= indexed))
      PP_TRY_IN(
          add_ids(in, to, text + (indexed ? strspn(text, "0123456789") : 0), text + length, err),
          err, "%s:%d", path, line);
    text += length + (text[length] == '\n');
  }
  return PP_OK;
}

/* The first cell near the top that is "table" or a table's name; empty if none is. */
static pp_label find_key(const pp_recommender *model, const char *text, bool *out_has_columns) {
  *out_has_columns = false;
  for (int line = 0, cell = 0; *text && line < LINES_TO_THE_HEADER; text++) {
    int length = (int)strcspn(text, ",;\t|\n\"");
    pp_label word = pp_label_printf("%.*s", length < 100 ? length : 100, text);
    const char *name = pp_text_trim(word.text);
    bool is_word = *name && !isdigit((unsigned char)*name) && cell++ < PP_CSV_MAX_COLUMNS;
    if (is_word && (pp_names_match(name, "table") || find_table(model, name, 0) >= 0))
      return pp_label_printf("%s", name);
    text += length;
    line += *text == '\n';
    *out_has_columns |= is_word && *text && strchr(",;\t|", *text);
    if (!*text)
      break;
  }
  return (pp_label){""};
}

static pp_status read_text(reader *in, const char *text, const char *path, int table,
                           pp_error *err) {
  if (table >= 0)
    return read_list(in, &in->samples[table], text, path, err);
  bool has_columns;
  pp_label key = find_key(in->model, text, &has_columns);
  if (!*key.text && has_columns)
    return pp_invalid(err, "%s: no column is named after a table, such as \"%.60s\"", path,
                      in->model->tables[0].name);
  if (!*key.text)
    return read_list(in, &in->samples[in->model->count], text, path, err);
  pp_csv csv;
  pp_buffer unread = {0};
  pp_status status = pp_csv_parse(text, key.text, &csv, err);
  if (status != PP_OK)
    pp_error_prefix(err, "%s", path);
  table = find_table(in->model, key.text, 0);
  if (status == PP_OK)
    status = pp_csv_column(&csv, "table") >= 0 && find_table(in->model, "table", 0) < 0
                 ? read_pairs(in, &csv, path, err)
                 : read_columns(in, &csv, path, &unread, err);
  else if (csv.header.line == 0 && table >= 0) /* One column has no separator. */
    status = read_list(in, &in->samples[table], text, path, err);
  if (unread.length > 0)
    pp_result_warn(in->warnings, "%s has columns that name no table, and are not read: %s", path,
                   pp_buffer_text(&unread));
  pp_buffer_free(&unread);
  pp_csv_free(&csv);
  return status;
}

static pp_status measure(const reader *in, pp_recommender *model, const char *path,
                         pp_result *result, pp_error *err) {
  const sample *unnamed = &in->samples[model->count];
  if (in->total == 0)
    return pp_invalid(err, "%s holds no ids", path);
  if (unnamed->count > 0 && model->count > 1)
    return pp_invalid(err, "%s does not say whose ids these are; give --ids %.60s=%s", path,
                      model->tables[0].name, path);
  for (size_t i = 0; i < model->count; i++) {
    const sample *own = unnamed->count > 0 ? unnamed : &in->samples[i];
    pp_table *table = &model->tables[i];
    if (own->count > 0)
      PP_TRY_IN(pp_measure_skew(own->ids, own->count, table->rows, &table->skew, err), err,
                "%s: table %.60s", path, table->name);
    if (result && own->count > 0 && own->count < FEWEST_TELLING_IDS) {
      pp_result_warn(result, "%zu ids say little about %.60s; give a batch's worth or more",
                     own->count, table->name);
      result = NULL;
    }
  }
  return PP_OK;
}

pp_status pp_recommender_read_ids(const char *source, pp_recommender *model, pp_result *result,
                                  pp_error *err) {
  const char *equals = access(source, F_OK) == 0 ? NULL : strchr(source, '=');
  const char *path = equals ? equals + 1 : source;
  pp_label name = pp_label_printf("%.*s", equals ? (int)(equals - source) : 0, source);
  int table = equals ? find_table(model, name.text, 0) : -1;
  if (equals && table < 0)
    return no_such_table(model, name.text, err);
  char *text;
  PP_TRY(pp_file_read_text(path, PP_CSV_LIMIT_BYTES, &text, err));
  reader in = {model, calloc(model->count + 1, sizeof(sample)), 0, result};
  pp_status status = in.samples ? read_text(&in, text, path, table, err) : pp_out_of_memory(err);
  free(text);
  if (status == PP_OK)
    status = measure(&in, model, path, result, err);
  for (size_t i = 0; in.samples && i <= model->count; i++)
    free(in.samples[i].ids);
  free(in.samples);
  return status;
}
