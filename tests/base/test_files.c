#include "base/csv.h"
#include "base/file.h"
#include "base/json.h"
#include "support/check.h"
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_reads_as(const char *bytes, size_t length, const char *expected) {
  pp_label path = scratch_path("text");
  pp_error err;
  char *text = NULL;
  assert_ok(pp_file_write(path.text, bytes, length, &err));
  assert_ok(pp_file_read_text(path.text, PP_MIB, &text, &err));
  assert_string_equal(text, expected);
  free(text);
}
#define READS_AS(bytes, expected) assert_reads_as(bytes, sizeof(bytes) - 1, expected)

static void every_encoding_reads_alike(void **state) {
  (void)state;
  READS_AS("\xEF\xBB\xBFx\r\n\xC3\xA9\r", "x\n\xC3\xA9\n");
  READS_AS("\xFF\xFEx\0\r\0\n\0\xE9\0", "x\n\xC3\xA9");
  READS_AS("\xFE\xFF\0x\0\n\0\xE9", "x\n\xC3\xA9");
  READS_AS("", "");
  READS_AS("```csv\nx\xC2\xA0y\n```", "      \nx y\n   ");
}

static void unreadable_files_say_why(void **state) {
  (void)state;
  pp_error err;
  char *text;
  assert_int_equal(pp_file_read_text("/dev/zero", PP_MIB, &text, &err), PP_ERR_INVALID);
  assert_contains(err.message, "limit of 1 MiB");
  assert_int_equal(pp_file_read_text("/", PP_MIB, &text, &err), PP_ERR_IO);
  assert_contains(err.message, "directory");
}

static void writing_keeps_links_and_permissions(void **state) {
  (void)state;
  pp_label target = scratch_file("target", "old"), link = scratch_path("link");
  assert_int_equal(chmod(target.text, 0600) + symlink(target.text, link.text), 0);
  scratch_file("link", "new");
  struct stat info;
  assert_true(lstat(link.text, &info) == 0 && S_ISLNK(info.st_mode));
  assert_true(stat(target.text, &info) == 0 && (info.st_mode & 0777) == 0600);
  assert_int_equal(pp_file_write(scratch_path("absent/file").text, "", 0, NULL), PP_ERR_IO);
}

static void tables_read_as_spreadsheets_save_them(void **state) {
  (void)state;
  static const char *const texts[] = {
      "name,size\n\"a, \"\"b\"\"\",2\nTotal,2\n",
      "My runs, 2026\n\nName;SIZE;\n;;\n\"a, \"\"b\"\"\";2;\n\n",
      "sep=\t\n\"name\"\t\"size\"\n# comment\n\"a, \"\"b\"\"\"\t 2 \nname\tsize",
  };
  for (size_t i = 0; i < PP_COUNT(texts); i++) {
    pp_csv table;
    pp_error err;
    assert_ok(pp_csv_read(scratch_file("table.csv", texts[i]).text, "name", &table, &err));
    assert_int_equal(table.row_count, 1);
    assert_string_equal(pp_csv_cell(&table, table.rows, pp_csv_column(&table, "name")), "a, \"b\"");
    assert_string_equal(pp_csv_cell(&table, table.rows, pp_csv_column(&table, "size")), "2");
    pp_csv_free(&table);
  }
}

static void broken_tables_name_the_line(void **state) {
  (void)state;
  static const char *const cases[][2] = {{"name,size\na,1\n\"b,2\n", "line 3: a quote"},
                                         {"name,size\na,1,5\n", "line 2 has 3 cells"},
                                         {"name,Size,size\n", "two columns"},
                                         {"size,width\n", "no header"}};
  for (size_t i = 0; i < PP_COUNT(cases); i++) {
    pp_csv table;
    pp_error err;
    assert_int_equal(pp_csv_read(scratch_file("table.csv", cases[i][0]).text, "name", &table, &err),
                     PP_ERR_INVALID);
    assert_contains(err.message, cases[i][1]);
    pp_csv_free(&table);
  }
}

static void ambiguous_numbers_are_never_guessed(void **state) {
  (void)state;
  pp_csv semicolons = {.separator = ';'}, commas = {.separator = ','};
  char text[32];
  pp_error err;
  assert_ok(pp_csv_number(&semicolons, "13,835", false, text, sizeof text, &err));
  assert_string_equal(text, "13.835");
  assert_ok(pp_csv_number(&semicolons, "1 048 576", true, text, sizeof text, &err));
  assert_string_equal(text, "1048576");
  assert_ok(pp_csv_number(&semicolons, "2.001.210,5", false, text, sizeof text, &err));
  assert_string_equal(text, "2001210.5");
  assert_int_equal(pp_csv_number(&commas, "13,835", false, text, sizeof text, NULL),
                   PP_ERR_INVALID);
  assert_int_equal(pp_csv_number(&semicolons, "1.000", true, text, sizeof text, NULL),
                   PP_ERR_INVALID);
}

static void bad_json_names_the_line(void **state) {
  (void)state;
  char deep[400] = "{\"a\":";
  memset(deep + strlen(deep), '[', 300);
  const char *const cases[][2] = {{"{\n\"a\": 1,\n\"b\":", "f:3: the JSON ends too early"},
                                  {"{}\n{}", "text follows"},
                                  {"[1]", "expected a JSON object"},
                                  {" \n", "empty"},
                                  {deep, "limit of 128"}};
  for (size_t i = 0; i < PP_COUNT(cases); i++) {
    json_object *object;
    pp_error err;
    assert_int_equal(pp_json_parse(cases[i][0], "f", &object, &err), PP_ERR_INVALID);
    assert_contains(err.message, cases[i][1]);
  }
}

static void control_characters_never_reach_the_terminal(void **state) {
  (void)state;
  char text[] = "a\033[2J\xC2\x9B \xC3\xA9 \xFF";
  pp_text_make_printable(text);
  assert_string_equal(text, "a?[2J?? \xC3\xA9 ?");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_encoding_reads_alike),
      cmocka_unit_test(unreadable_files_say_why),
      cmocka_unit_test(writing_keeps_links_and_permissions),
      cmocka_unit_test(tables_read_as_spreadsheets_save_them),
      cmocka_unit_test(broken_tables_name_the_line),
      cmocka_unit_test(ambiguous_numbers_are_never_guessed),
      cmocka_unit_test(bad_json_names_the_line),
      cmocka_unit_test(control_characters_never_reach_the_terminal),
  };
  return RUN_TESTS(tests);
}
