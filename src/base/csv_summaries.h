/* Rows of a table that are not its data: totals, averages, comments and Markdown's rule. */
#ifndef PP_BASE_CSV_SUMMARIES_H
#define PP_BASE_CSV_SUMMARIES_H

#include "base/csv_cells.h"

/* Takes them out of the rows. One that may be data after all becomes the table's doubt. */
void pp_csv_drop_summaries(pp_csv *table);

/* Whether the number in `row` is the sum of that column from `first` up to `end`. */
bool pp_csv_sums_column(const pp_csv *table, const pp_csv_row *first, const pp_csv_row *end,
                        const pp_csv_row *row, int column);

#endif
