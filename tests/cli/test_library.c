/* The public API, as a host program uses it: from threads, in a foreign locale, and carelessly. */
#define _GNU_SOURCE // NOLINT: for pthread_setattr_default_np.
#include "base/parallel.h"
#include "support/check.h"
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>

#define JOB "estimate mixtral-8x7b --slice v5p-128 --seq 4k --batch 64 --capacity-factor 1.25"

static char *rendered(const pp_result *result, pp_format format) {
  char *text = NULL;
  pp_result_render(result, format, &text, NULL);
  return text;
}

static void answer_into(void *texts, size_t index) {
  pp_result *result;
  if (run_line(JOB, &result, NULL) == PP_OK)
    ((char **)texts)[index] = rendered(result, PP_FORMAT_JSON);
  pp_result_destroy(result);
}

static void threads_get_the_same_answer(void **state) {
  (void)state;
#ifdef __GLIBC__
  pthread_attr_t as_with_musl;
  pthread_attr_init(&as_with_musl);
  pthread_attr_setstacksize(&as_with_musl, 128 << 10);
  pthread_setattr_default_np(&as_with_musl);
  pthread_attr_destroy(&as_with_musl);
#endif
  char *texts[8] = {0};
  pp_parallel_for(PP_COUNT(texts), 4, answer_into, texts);
  for (size_t i = PP_COUNT(texts); i-- > 0;) {
    assert_contains(texts[i], texts[0]);
    free(texts[i]);
  }
}

static void *write_report(void *line) {
  pp_result *result;
  char *page = run_line(line, &result, NULL) == PP_OK ? rendered(result, PP_FORMAT_HTML) : NULL;
  pp_result_destroy(result);
  return page;
}

static void the_stack_that_the_header_asks_for_is_enough(void **state) {
  (void)state;
  char *lines[] = {JOB, "plan gpt2 --chip v5e,h100 --batch 64 --tokens 1B --days 9",
                   "infer qwen3-8b --slice v6e-4 --rate 5", "explain examples/explain/today.log"};
#ifdef __SANITIZE_ADDRESS__
  const size_t stack_bytes = 8 << 20; /* ASan pads every frame. */
#else
  const size_t stack_bytes = 2 << 20;
#endif
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  assert_int_equal(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
  for (size_t i = 0; i < PP_COUNT(lines); i++) {
    pthread_t thread;
    void *page = NULL;
    assert_int_equal(pthread_create(&thread, &attributes, write_report, lines[i]), 0);
    pthread_join(thread, &page);
    assert_contains(page, "</html>");
    free(page);
  }
  pthread_attr_destroy(&attributes);
}

static void a_decimal_comma_changes_nothing(void **state) {
  (void)state;
  char *texts[2] = {0};
  answer_into(texts, 0);
  bool has_locale = setlocale(LC_ALL, "de_DE.UTF-8") != NULL;
  pp_result *result = answer(JOB);
  texts[1] = rendered(result, PP_FORMAT_JSON);
  setlocale(LC_ALL, "C");
  assert_string_equal(texts[0], texts[1]);
  pp_result_destroy(result);
  free(texts[0]), free(texts[1]);
  if (!has_locale)
    skip_without("the locale de_DE.UTF-8");
}

static void misuse_is_an_error_and_not_a_crash(void **state) {
  (void)state;
  pp_request *request;
  pp_result *result;
  double number;
  assert_int_equal(pp_request_create(NULL, &request, NULL), PP_ERR_INVALID);
  assert_int_equal(pp_request_set(NULL, "seq", "1", NULL), PP_ERR_INVALID);
  assert_int_equal(pp_run(NULL, &result, NULL), PP_ERR_INVALID);
  assert_int_equal(pp_result_number(NULL, "mfu", &number, NULL), PP_ERR_INVALID);
  result = answer(JOB);
  static const char *const paths[] = {"fits", "mfu.0", "advice.99.rule", "advice.-1", "advice.x",
                                      "",     "."};
  for (size_t i = 0; i < PP_COUNT(paths); i++)
    assert_int_equal(pp_result_number(result, paths[i], &number, NULL), PP_ERR_INVALID);
  assert_null(rendered(result, (pp_format)99));
  pp_result_destroy(result);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(threads_get_the_same_answer),
      cmocka_unit_test(the_stack_that_the_header_asks_for_is_enough),
      cmocka_unit_test(a_decimal_comma_changes_nothing),
      cmocka_unit_test(misuse_is_an_error_and_not_a_crash),
  };
  return RUN_TESTS(tests);
}
