/* Faults files and schedule files. */
#include "base/file.h"
#include "support.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void faults_read_alike_however_they_are_saved(void **state) {
  (void)state;
  const char *line = "allreduce --mesh 8x8 --bytes 1GB --algorithm trees";
  double seconds = figure(
      "seconds", "%s --dead 3,5 --dead 2x2@6,0 --dead-link 1,2:1,3 --slow-link 0,0:0,1=0.5", line);
  static const char *const files[] = {
      "--dead 3,5\n--dead 2x2@6,0\n--dead-link 1,2:1,3\n--slow-link 0,0:0,1=0.5\n",
      "0,1:0,0=50%\n1,3:1,2\n2×2@6,0\n3,5\n3.0,5.0",
      "\xEF\xBB\xBF"
      "Faults in pod 7, 2024-05-01\r\n\r\nDEAD 3, 5 # host 4\r\ndead=2X2@6,0\r\n"
      "Dead Link (1,2):(1,3)\r\nslow_link 0,0:0,1 = 0.5\r\n",
      ("kind;where\n\"dead\";\"3,5\";\n;;\ndead;2x2@6;0\ndead-link\t1,2:1,3\n"
       "slow-link;0;0:0;1=0,5\n")};
  for (size_t i = 0; i < PP_COUNT(files); i++)
    assert_close(
        figure("seconds", "%s --faults %s", line, scratch_file("faults.txt", files[i]).text),
        seconds, 0);
}

static void bad_faults_are_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"--dead 4,0", "outside the 4x4 mesh, whose last chip is 3,3"},
      {"--dead -1,0", "outside"},
      {"--dead 99999999999999999999,0", "outside"},
      {"--dead 1,1,1", "outside"},
      {"--dead 3", "write x,y"},
      {"--dead 1.5,2", "not a chip"},
      {"--dead 4x2@1,0", "reaches outside"},
      {"--dead 0,0:0,1", "--dead-link"},
      {"--dead-link 0,0:3,0", "not neighbours"},
      {"--dead-link 0,0", "not a link"},
      {"--slow-link 0,0:0,1", "needs its share"},
      {"--slow-link 0,0:0,1=2", "share of the bandwidth"},
      {"--slow-link 0,0:0,1=0", "share of the bandwidth"}};
  for (size_t i = 0; i < PP_COUNT(cases); i++)
    assert_refused(PP_ERR_INVALID, cases[i][1], "topology --mesh 4x4 %s", cases[i][0]);
  static const char *const files[][2] = {
      {"daed 1,1\n2,2\n", "faults.txt:1: "}, {"1,1\n\n9,9\n", "faults.txt:3: chip 9,9 is outside"},
      {"n/a,1\n2,2\n", "faults.txt:1: "},    {"#N/A,1\n2,2\n", "faults.txt:1: "},
      {"1,1\nand more\n", "faults.txt:2: "}, {"dead -1,1\n", "outside"},
      {"no faults here\n", "is not a fault"}};
  for (size_t i = 0; i < PP_COUNT(files); i++)
    assert_refused(PP_ERR_INVALID, files[i][1], "topology --mesh 4x4 --faults %s",
                   scratch_file("faults.txt", files[i][0]).text);
}

static char *contents(const char *path) {
  char *text;
  pp_error err;
  assert_ok(pp_file_read_text(path, (size_t)64 * PP_MIB, &text, &err));
  return text;
}

static void an_exported_schedule_reads_back_the_same(void **state) {
  (void)state;
  pp_label first = scratch_path("first.json"), second = scratch_path("second.json");
  for (int kind = 0; pp_collective_names[kind]; kind++) {
    double seconds = figure(
        "seconds",
        "allreduce --mesh 4x3 --wrap x --dead 1,1 --dead-link 0,0:3,0 --slow-link 2,2:2,1=0.3 "
        "--bytes 1MB --collective %s --export %s",
        pp_collective_names[kind], first.text);
    assert_close(
        figure("seconds", "allreduce --check %s --bytes 1MB --export %s", first.text, second.text),
        seconds, 1e-12);
    char *a = contents(first.text), *b = contents(second.text);
    assert_string_equal(a, b);
    free(a);
    free(b);
  }
}

static const char pair[] =
    "{\"format\": \"podplan-schedule\", \"version\": 1, \"collective\": \"allreduce\",\n"
    " \"shape\": [3, 1], \"wrap\": [false, false], \"twisted\": false, \"chips\": [0, 1], "
    "\"parts\": 1,\n"
    " \"transfers\": [{\"step\": 0, \"path\": [1, 0], \"first\": 0, \"count\": 1, \"op\": "
    "\"add\"},\n"
    "   {\"op\": \"copy\", \"note\": Infinity, \"step\": 1.0, \"path\": [0, 1], \"first\": 0, "
    "\"count\": 1}]}";

static pp_label pair_with(const char *old, const char *new) {
  char text[1024];
  const char *at = strstr(pair, old);
  assert_non_null(at);
  snprintf(text, sizeof text, "%.*s%s%s", (int)(at - pair), pair, new, at + strlen(old));
  return scratch_file("pair.json", text);
}

static void a_wrong_schedule_has_no_answer(void **state) {
  (void)state;
  pp_label right = scratch_file("right.json", pair);
  assert_close(figure("seconds", "allreduce --check %s --bytes 70KB", right.text), 3e-6, 1e-12);
  assert_refused(PP_ERR_NO_ANSWER, "over a dead link", "allreduce --check %s --dead-link 0,0:1,0",
                 right.text);
  assert_refused(PP_ERR_INVALID, "is for a 3x1 mesh", "allreduce --check %s --mesh 4x4",
                 right.text);
  static const char *const cases[][3] = {
      {"\"add\"", "\"copy\"", "lacks the contribution of chip 0"},
      {"\"copy\"", "\"add\"", "chip 1 more than once"},
      {"\"step\": 1.0", "\"step\": 0", "part 0 of chip 1: lacks the contribution of chip 1"},
      {"\"parts\": 1", "\"parts\": 2", "part 1 of chip 0: lacks"},
      {"[1, 0]", "[1, 2, 1, 0]",
       "transfer 0 (step 0): its path uses chip 2 (at 2,0), which is dead"},
      {"[1, 0]", "[1, 1, 0]", "not neighbours"},
      {"\"chips\": [0, 1]", "\"chips\": [0, 1, 2]", "lacks the contribution of chip 2"},
      {"\"parts\"", "\"dead_links\": [[1, 0]], \"parts\"", "over a dead link"}};
  for (size_t i = 0; i < PP_COUNT(cases); i++)
    assert_refused(PP_ERR_NO_ANSWER, cases[i][2], "allreduce --check %s",
                   pair_with(cases[i][0], cases[i][1]).text);
}

static void a_malformed_schedule_is_bad_input(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"\"version\": 1", "\"version\": 2", "upgrade"},
      {"allreduce", "allreduse", "the nearest is allreduce"},
      {"allreduce", "broadcast", "\"root\" is missing"},
      {"allreduce", "all-gather", "\"owners\" is missing"},
      {"[3, 1]", "[3000, 3000]", "limit of 65,536"},
      {"[false, false]", "[false]", "list of length 2"},
      {"\"twisted\": false", "\"twisted\": true", "cannot be twisted"},
      {"[0, 1]", "[0, 0]", "twice"},
      {"\"parts\": 1", "\"parts\": 1e12", "\"parts\" is 1e12"},
      {"\"transfers\"", "\"transfer\"", "\"transfers\" is missing"},
      {"\"step\": 0", "\"step\": -1", "pair.json:3: transfer 0: \"step\" is -1"},
      {"\"count\": 1}", "\"count\": 0}", "pair.json:4: transfer 1"},
      {"\"first\": 0", "\"first\": 1", "not all within"},
      {"\"add\"", "\"mul\"", "\"op\""},
      {"[1, 0]", "[1, 7]", "chip 7 is outside"},
      {"[1, 0]", "[1]", "goes nowhere"},
      {"[1, 0]", "[1, \"0\"]", "where a whole number"},
      {"}]}", "}]} {}", "text follows"}};
  for (size_t i = 0; i < PP_COUNT(cases); i++)
    assert_refused(PP_ERR_INVALID, cases[i][2], "allreduce --check %s",
                   pair_with(cases[i][0], cases[i][1]).text);
  for (size_t length = 0; length < strlen(pair) - 1; length++)
    assert_refused(PP_ERR_INVALID, "pair.json", "allreduce --check %s",
                   pair_with(pair + length, "").text);
}

/* Whatever a changed byte makes of the file, there is a verdict and no crash. */
static void damaged_files_never_crash(void **state) {
  (void)state;
  pp_random random = {1};
  for (int i = 0; i < 1500; i++) {
    char text[sizeof pair];
    memcpy(text, pair, sizeof pair);
    for (int changes = 1 + i % 2; changes > 0; changes--) {
      int at = pp_random_below(&random, sizeof pair - 1);
      text[at] = "0123456789-.e[]{},:\" "[pp_random_below(&random, 21)];
    }
    pp_result *result;
    pp_error err;
    pp_label path = scratch_file("damaged.json", text);
    assert_between(run_line(pp_label_printf("allreduce --bytes 1MB --check %s", path.text).text,
                            &result, &err),
                   PP_OK, PP_ERR_INVALID);
    pp_result_destroy(result);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(faults_read_alike_however_they_are_saved),
      cmocka_unit_test(bad_faults_are_named),
      cmocka_unit_test(an_exported_schedule_reads_back_the_same),
      cmocka_unit_test(a_wrong_schedule_has_no_answer),
      cmocka_unit_test(a_malformed_schedule_is_bad_input),
      cmocka_unit_test(damaged_files_never_crash),
  };
  return RUN_TESTS(tests);
}
