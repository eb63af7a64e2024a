#include "base/csv_cells.h"

#include <stdio.h>
#include <string.h>

bool pp_csv_is_comment(const char *cell) {
  static const char *const errors[] = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                       "#NUM!",   "#REF!", "#VALUE!"};
  for (size_t i = 0; i < PP_COUNT(errors); i++) {
    if (strcmp(cell, errors[i]) == 0)
      return false;
  }
  return *cell == '#';
}

int pp_csv_column(const pp_csv *table, const char *name) {
  for (int column = 0; (size_t)column < table->header.cell_count; column++) {
    if (pp_names_match(pp_csv_cell(table, &table->header, column), name))
      return column;
  }
  return -1;
}

const char *pp_csv_cell(const pp_csv *table, const pp_csv_row *row, int column) {
  return column >= 0 && (size_t)column < row->cell_count
             ? table->cells[row->first_cell + (size_t)column]
             : "";
}

pp_status pp_csv_number(const pp_csv *table, const char *cell, bool whole, char *out_text,
                        size_t capacity, pp_error *err) {
  snprintf(out_text, capacity, "%s", cell);
  for (char *space = out_text; (space = strchr(space, ' ')); space++) { /* As in "1 024". */
    if (space > out_text && strchr("0123456789", space[-1]) && strspn(space + 1, "0123456789") == 3)
      memmove(space, space + 1, strlen(space));
  }
  char *comma = strchr(out_text, ','), *point = strchr(out_text, '.');
  bool comma_may_be_decimal = table->separator != ',';
  /* Spreadsheets that separate cells with semicolons write 1.000 for a thousand. */
  bool point_may_group = whole || (table->has_decimal_commas && *out_text != '0');
  if (point_may_group && point && comma_may_be_decimal && strspn(point + 1, "0123456789") == 3 &&
      !point[4])
    return pp_invalid(err, "'%.40s' could be read two ways; write it without separators", cell);
  size_t groups = 0;
  while (point && point[4 * groups] == '.' && strspn(point + 4 * groups + 1, "0123456789") == 3)
    groups++;
  /* 4.000.000 and 1.210,5 */
  bool has_decimal_comma = groups > 0 && point + 4 * groups == strrchr(out_text, ',');
  if (has_decimal_comma)
    point[4 * groups] = '.';
  for (bool grouped = has_decimal_comma || (groups > 1 && !point[4 * groups]);
       grouped && groups-- > 0;)
    memmove(point + 4 * groups, point + 4 * groups + 1, strlen(point + 4 * groups));
  if (!comma || point || strchr(comma + 1, ','))
    return PP_OK;
  bool may_group_thousands = strspn(comma + 1, "0123456789") == 3 && *out_text != '0';
  if (may_group_thousands && whole)
    return PP_OK;
  if (may_group_thousands && table->separator != ';')
    return pp_invalid(err, "'%.40s' could be read two ways; write it with a decimal point", cell);
  *comma = '.';
  return PP_OK;
}
