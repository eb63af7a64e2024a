#include "base/csv_summaries.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MOST_FOOTER_ROWS = 3, MOST_TOTALS = 100 };

/* As spreadsheets and pandas label them. The first kind is never a name for data. */
static const char sure_labels[] = "subtotal|sub total|grand total|gesamtergebnis|zwischensumme";
static const char total_labels[] = "total|totals|sum|overall|all|summe|gesamt|gesamtsumme|somme|"
                                   "suma|totale|totaal|合计|总计|合計|합계|Итого";
static const char mean_labels[] = "average|mean|mittelwert";

/* Whether the row's first cell that holds anything has one of these names. */
static bool is_labelled(const pp_csv *table, const pp_csv_row *row, const char *names) {
  int column = 0;
  while (!*pp_csv_cell(table, row, column))
    column++;
  const char *cell = pp_csv_cell(table, row, column);
  if (isdigit((unsigned char)*cell))
    return false;
  pp_label label = pp_label_printf("%.*s", (int)strcspn(cell, ":("), cell);
  for (pp_label name; pp_next_synonym(&names, &name);) {
    if (pp_names_match(pp_text_trim(label.text), name.text))
      return true;
  }
  return false;
}

static bool is_summary(const pp_csv *table, const pp_csv_row *row) {
  return is_labelled(table, row, total_labels) || is_labelled(table, row, mean_labels);
}

static double number_in(const pp_csv *table, const pp_csv_row *row, int column) {
  pp_label text;
  double number;
  bool is_number =
      pp_csv_number(table, pp_csv_cell(table, row, column), false, text.text, sizeof text.text,
                    NULL) == PP_OK &&
      pp_parse_quantity(text.text, PP_UNIT_NUMBER, 0, INFINITY, &number, NULL) == PP_OK;
  return is_number ? number : NAN;
}

bool pp_csv_sums_column(const pp_csv *table, const pp_csv_row *first, const pp_csv_row *end,
                        const pp_csv_row *row, int column) {
  double total = number_in(table, row, column), sum = 0;
  for (const pp_csv_row *each = first; each < end && !isnan(total); each++)
    sum += number_in(table, each, column);
  return fabs(sum - total) < 1e-6 * total;
}

static bool sums_a_column(const pp_csv *table, const pp_csv_row *first, const pp_csv_row *end,
                          const pp_csv_row *row) {
  bool sums = false;
  for (int column = 0; (size_t)column < row->cell_count && !sums; column++)
    sums = pp_csv_sums_column(table, first, end, row, column);
  return sums;
}

static bool is_markdown_rule(const pp_csv *table, const pp_csv_row *row) {
  const char *last = pp_csv_cell(table, row, (int)row->cell_count - 1);
  return table->separator == '|' && strstr(last, "--") && !last[strspn(last, "-:")];
}

/* Only a row that is as full as the first may be data, and only if rows start with a name. */
static void doubt(pp_csv *table, const pp_csv_row *row, const char *kind) {
  bool is_full = row->cell_count <= table->header.cell_count;
  for (int column = 0; (size_t)column < table->header.cell_count; column++)
    is_full &= *pp_csv_cell(table, row, column) || !*pp_csv_cell(table, table->rows, column);
  bool has_names = isnan(number_in(table, table->rows, 0));
  if (is_full && has_names && row->cell_count > 1 && !table->doubt.text[0])
    table->doubt = pp_label_printf("line %d, \"%.40s\", is skipped as %s", row->line,
                                   pp_csv_cell(table, row, 0), kind);
}

void pp_csv_drop_summaries(pp_csv *table) {
  pp_csv_row *end = table->rows + table->row_count;
  /* Nothing comes before the first row, so there such a word is data, and may be so below too. */
  int totals_left = is_summary(table, table->rows) ? 0 : MOST_TOTALS;
  const pp_csv_row *footer = end; /* The first of the summaries at the bottom. */
  while (totals_left > 0 && end - footer < MOST_FOOTER_ROWS && is_summary(table, footer - 1))
    footer--;
  pp_csv_row *kept = table->rows;
  const pp_csv_row *section = kept; /* Of the rows since the last total. */
  for (const pp_csv_row *row = table->rows; row < end; row++) {
    bool is_total = totals_left > 0 && is_labelled(table, row, total_labels);
    totals_left -= is_total;
    if (pp_csv_is_comment(pp_csv_cell(table, row, 0))) {
      doubt(table, row, "a comment");
    } else if (is_total && (sums_a_column(table, section, kept, row) ||
                            (row >= footer && sums_a_column(table, table->rows, kept, row)))) {
      section = kept;
    } else if (row >= footer && is_total) {
      doubt(table, row, "a total, though it is no column's sum");
    } else if (row < footer && !is_labelled(table, row, sure_labels) &&
               !is_markdown_rule(table, row)) {
      *kept++ = *row;
    }
  }
  table->row_count = (size_t)(kept - table->rows);
}
