#include "support/check.h"
#include <stdlib.h>
#include <string.h>

static const char *const small_jobs[] = {
    "llama3.1-8b --slice v6e-8 --seq 8k --batch 16",
    "llama3.1-8b --slice v5e-8 --seq 4k --batch 8 --top 50",
    "qwen3-30b-a3b --slice v5p-16 --seq 2k --batch 8 --pp 1 --cp 1",
    "gemma3-4b --slice tpu7x-2 --slices 2 --seq 16k --batch 8 --tp 1 --lora 8",
    "llama2-13b --slice v4-256 --seq 512 --batch 128 --pp 1 --cp 1 --hbm-headroom 20%",
    "bert-large --slice v3-8 --seq 512 --batch 64 --input-rate 1",
    ("mixtral-8x7b --slice v5p-16 --seq 1k --batch 240 --cp 1 --tp 1 --offload none "
     "--weight-dtype bf16 --vocab-tiling 1"),
    "resnet50 --slice v3-32 --batch 4096",
    "gpt2 --seq 1k --batch 8 --tokens 1B --days 2 --chip v5e,v4 --max-chips 8 --top 2",
};

/* The plans of a result as text, without the counts and times that may differ. */
static char *plans_of(const char *job, const char *options, double *out_evaluated) {
  pp_result *result = answer("plan %s %s", job, options);
  *out_evaluated = number_at(result, "evaluated");
  char *text = NULL;
  pp_error err;
  assert_ok(pp_result_render(result, PP_FORMAT_JSON, &text, &err));
  pp_result_destroy(result);
  char *end = text ? strstr(text, "\"evaluated\"") : NULL;
  assert_non_null(end);
  if (end)
    *end = '\0';
  return text;
}

static void pruning_and_threads_never_change_the_answer(void **state) {
  (void)state;
  for (size_t i = 0; i < PP_COUNT(small_jobs); i++) {
    double all, alone, together;
    char *exhaustive = plans_of(small_jobs[i], "--no-prune", &all);
    char *one_thread = plans_of(small_jobs[i], "--threads 1", &alone);
    char *many_threads = plans_of(small_jobs[i], "--threads 7", &together);
    assert_contains(exhaustive, "step_seconds");
    assert_true(strcmp(exhaustive, one_thread) == 0 && strcmp(one_thread, many_threads) == 0);
    assert_true(alone == together && alone < all);
    free(exhaustive), free(one_thread), free(many_threads);
  }
}

/* Enumerates by hand through `estimate`, which shares none of the search's bookkeeping. */
static void no_safe_estimate_beats_the_plan(void **state) {
  (void)state;
  static const char *const policies[] = {"full", "minimal_with_context", "save_qkv_proj",
                                         "offload:context+out_proj"};
  const char *job = "llama3.1-8b --slice v6e-8 --seq 8k --batch 16";
  pp_result *planned = answer("plan %s", job);
  int fitting = 0;
  for (int code = 0; code < 3 * 2 * 2 * 4; code++) {
    pp_result *result =
        answer("estimate %s --tp %d --cp %d --grad-accum %d --remat %s", job, 1 << code % 3,
               1 << code / 3 % 2, 1 << code / 6 % 2, policies[code / 12]);
    if (number_at(result, "fit_probability") >= 0.95)
      assert_true(number_at(result, "step_seconds") >= number_at(planned, "plans.0.step_seconds")),
          fitting++;
    pp_result_destroy(result);
  }
  assert_true(fitting > 10);
  pp_result_destroy(planned);
}

static void plans_fit_are_in_order_and_hold_what_was_given(void **state) {
  (void)state;
  pp_result *result =
      answer("plan llama3.1-70b --slice v5p-1024 --seq 8k --batch 512 --tp 4 --remat full "
             "--topology 4x8x16 --top 4 --hbm-headroom 25%%");
  assert_int_equal(pp_result_length(result, "plans"), 4);
  for (int i = 0; i < 4; i++) {
    assert_close(number_at(result, "plans.%d.settings.tp", i), 4, 0);
    assert_string_equal(string_at(result, "plans.%d.settings.remat", i), "full");
    assert_string_equal(string_at(result, "plans.%d.settings.topology", i), "4x8x16");
    assert_between(number_at(result, "plans.%d.hbm_bytes_per_device", i), 0, 0.75 * 95.74 * 0x1p30);
    assert_true(number_at(result, "plans.%d.step_seconds", i) >=
                number_at(result, "plans.%d.step_seconds", i ? i - 1 : 0));
  }
  pp_result_destroy(result);
}

static void the_cheapest_slices_meet_the_limits(void **state) {
  (void)state;
  const char *job =
      "plan llama3.1-8b --seq 8k --batch 512 --tokens 200B --chip v5e,v6e --max-chips 512";
  pp_result *result = answer("%s --days 20 --budget 1M", job);
  size_t count = pp_result_length(result, "plans");
  assert_true(count >= 3);
  for (int i = 0; i < (int)count; i++) {
    assert_between(number_at(result, "plans.%d.run_seconds", i), 1, 20 * 86400);
    assert_between(number_at(result, "plans.%d.chips", i), 1, 512);
    assert_between(number_at(result, "plans.%d.run_dollars", i),
                   number_at(result, "plans.%d.run_dollars", i ? i - 1 : 0), 1e6);
  }
  assert_string_equal(string_at(result, "plans.0.settings.chip"), "v6e");
  pp_result_destroy(result);
  result = answer("%s --days 20 --price v5e=0.1", job);
  assert_string_equal(string_at(result, "plans.0.settings.chip"), "v5e");
  pp_result_destroy(result);
  assert_refused(PP_ERR_NO_ANSWER, "within the budget", "%s --budget 100", job);
  assert_refused(PP_ERR_NO_ANSWER, "in time; the soonest is 2 x v6e-256", "%s --days 1h", job);
}

static void a_chip_alone_gives_the_smallest_slices_that_fit(void **state) {
  (void)state;
  const char *job = "plan llama3.1-8b --seq 8k --batch 16 --chip v5e";
  pp_result *result = answer("%s --top 3", job);
  assert_int_equal(pp_result_length(result, "plans"), 3);
  int chips = (int)number_at(result, "plans.0.chips");
  assert_true(chips < number_at(result, "plans.1.chips"));
  assert_true(number_at(result, "plans.1.chips") < number_at(result, "plans.2.chips"));
  pp_result_destroy(result);
  pp_result_destroy(answer("%s --chips %d", job, chips));
  assert_refused(PP_ERR_NO_ANSWER, "fits no slice", "%s --max-chips %d", job, chips - 1);
}

static void advice_names_the_smallest_slice_that_fits_with_offload(void **state) {
  (void)state;
  pp_result *result = answer("estimate llama3.1-70b --slice v6e-8 --seq 2k --batch 8");
  assert_non_null(strstr(string_at(result, "advice.0.flags"), "--slice v6e-64"));
  assert_non_null(strstr(string_at(result, "advice.1.flags"), "--slice v6e-32"));
  pp_result_destroy(result);
}

static void a_price_for_another_chip_gets_a_warning(void **state) {
  (void)state;
  pp_result *result = answer("plan gpt2 --slice v5e-8 --batch 64 --price v6e=1");
  assert_non_null(strstr(string_at(result, "warnings.0"), "none for v5e"));
  pp_result_destroy(result);
}

static void a_whole_pod_is_tried_when_the_batch_suits_it(void **state) {
  (void)state;
  pp_result *result = answer("plan llama3.1-405b --seq 8k --batch 2304 --tokens 15T --days 60 "
                             "--chip tpu7x --top 2 --pp 1");
  /* 9,216 chips is no power of two; either size beats two smaller slices. */
  assert_true(strcmp(string_at(result, "plans.0.settings.slice"), "tpu7x-18432") == 0 ||
              strcmp(string_at(result, "plans.1.settings.slice"), "tpu7x-18432") == 0);
  pp_result_destroy(result);
}

static void pipelines_follow_maxtext(void **state) {
  (void)state;
  pp_result *result =
      answer("plan llama3.1-70b --slice v6e-8 --batch 8 --lora 16 --weight-dtype int4 --top 99");
  for (int i = 0; i < (int)pp_result_length(result, "plans"); i++)
    assert_close(number_at(result, "plans.%d.settings.pp", i), 1, 0);
  pp_result_destroy(result);
  /* Of DeepSeek V3's 61 layers, the 58 with experts are staged. */
  assert_refused(PP_ERR_INVALID, "58 layers; the nearest valid is --pp 2",
                 "estimate deepseek-v3 --slice v5p-1024 --pp 4");
}

static void questions_without_a_plan_say_why(void **state) {
  (void)state;
  assert_refused(PP_ERR_NO_ANSWER, "more than the 15.8 GiB",
                 "plan llama3.1-70b --slice v5e-8 --seq 8k --batch 8");
  assert_refused(PP_ERR_INVALID, "--fsdp 8", "plan gpt2 --slice v5e-8 --batch 8 --fsdp 3");
  assert_refused(PP_ERR_INVALID, "nearest valid is --tp",
                 "plan gpt2 --slice v5e-8 --batch 8 --tp 8");
  assert_refused(PP_ERR_INVALID, "--batch 8", "plan resnet50 --slice v5e-8 --batch 7");
  assert_refused(PP_ERR_INVALID, "nearest valid is --batch 2040",
                 "plan llama3.1-405b --slice v5p-12288 --seq 8k --batch 2048");
  assert_refused(PP_ERR_INVALID, "--tokens", "plan gpt2 --days 3");
  assert_refused(PP_ERR_INVALID, "name the hardware", "plan gpt2");
  assert_refused(PP_ERR_INVALID, "nearest is v6e-8", "plan gpt2 --slice v6-8");
  assert_refused(PP_ERR_NO_ANSWER, "misses --budget",
                 "plan gpt2 --slice v5e-8 --batch 64 --tokens 1T --budget 10");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pruning_and_threads_never_change_the_answer),
      cmocka_unit_test(no_safe_estimate_beats_the_plan),
      cmocka_unit_test(plans_fit_are_in_order_and_hold_what_was_given),
      cmocka_unit_test(the_cheapest_slices_meet_the_limits),
      cmocka_unit_test(a_chip_alone_gives_the_smallest_slices_that_fit),
      cmocka_unit_test(advice_names_the_smallest_slice_that_fits_with_offload),
      cmocka_unit_test(a_price_for_another_chip_gets_a_warning),
      cmocka_unit_test(a_whole_pod_is_tried_when_the_batch_suits_it),
      cmocka_unit_test(pipelines_follow_maxtext),
      cmocka_unit_test(questions_without_a_plan_say_why),
  };
  return RUN_TESTS(tests);
}
