/* Single operations and collectives, against published microbenchmarks and plain counting. No
 * constant was fitted on those benchmarks, though three chips' priors come from their largest. */
#include "base/csv.h"
#include "cost/calibration.h"
#include "cost/collective.h"
#include "cost/device.h"
#include "job/job.h"
#include "machine/slice_name.h"
#include "support/check.h"
#include <stdlib.h>
#include <string.h>

static pp_catalogue catalogue;

static const pp_chip *chip_named(const char *name, pp_job *job) {
  pp_error err;
  pp_calibration calibration;
  const pp_chip *chip = NULL;
  assert_ok(pp_catalogue_load_builtin(&catalogue, &err));
  assert_ok(pp_calibration_load_builtin(&calibration, &err));
  assert_ok(pp_chip_find(&catalogue, name, &chip, &err));
  *job = (pp_job){.constants = pp_calibration_resolve(&calibration, chip, PP_MAXTEXT)};
  return chip;
}

static const char *cell(const pp_csv *table, size_t row, const char *column) {
  return pp_csv_cell(table, &table->rows[row], pp_csv_column(table, column));
}

static double size_in(const char *shape, const char *key) {
  const char *at = strstr(shape, key);
  return at ? strtod(at + strlen(key), NULL) : 0;
}

static double matmul_seconds(const pp_device *device, double rows, double depth, double columns,
                             double bytes) {
  pp_kernel kernel = {
      .kind = PP_KERNEL_MATMUL,
      .bytes = bytes,
      .matmul = {.batch = 1, .rows = rows, .depth = depth, .columns = columns, .mxu_passes = 1}};
  return pp_kernel_seconds(device, &kernel);
}

static void matmuls_match_device_timings(void **state) {
  (void)state;
  pp_csv table;
  pp_error err;
  assert_ok(pp_csv_read(shared_path("runs/kernels.csv").text, "op", &table, &err));
  int compared = 0;
  for (size_t row = 0; row < table.row_count; row++) {
    if (strcmp(cell(&table, row, "op"), "matmul") != 0 ||
        strstr(cell(&table, row, "notes"), "all time"))
      continue; /* Wall times hold the host's dispatch. */
    pp_job job;
    pp_device device = pp_device_of(chip_named(cell(&table, row, "chip"), &job), &job.constants,
                                    (pp_left_at_default){0});
    const char *shape = cell(&table, row, "shape");
    double m = size_in(shape, "m="), k = size_in(shape, "k="), n = size_in(shape, "n=");
    assert_close(matmul_seconds(&device, m, k, n, 2 * (m * k + k * n + m * n)),
                 strtod(cell(&table, row, "seconds"), NULL), m >= 2048 ? 0.2 : 0.35);
    compared++;
  }
  assert_true(compared >= 10);
  pp_csv_free(&table);
}

static void padding_costs_whole_tiles(void **state) {
  (void)state;
  pp_job job;
  pp_device device = pp_device_of(chip_named("v6e", &job), &job.constants, (pp_left_at_default){0});
  job.constants.value[PP_MATMUL_TRAFFIC_EXPOSED] = 0; /* Traffic is not padded. */
  double whole = matmul_seconds(&device, 65536, 512, 4096, 0);
  double ragged = matmul_seconds(&device, 65536, 257, 4096, 0);
  double half = matmul_seconds(&device, 65536, 256, 4096, 0);
  assert_close(ragged, whole, 1e-9);
  assert_close(half, whole / 2, 0.02);
}

static void attention_pairs_equal_a_count_of_the_mask(void **state) {
  (void)state;
  static const pp_attention masks[] = {{.causal = true},
                                       {.causal = true, .window_tokens = 100},
                                       {.causal = true, .chunk_tokens = 300},
                                       {.causal = false}};
  enum { SEQ = 1000 };
  for (const pp_attention *mask = masks; mask < masks + PP_COUNT(masks); mask++) {
    double allowed = 0;
    for (int query = 0; query < SEQ; query++) {
      for (int key = 0; key < SEQ; key++)
        allowed += (!mask->causal || key <= query) &&
                   (!mask->window_tokens || query - key < mask->window_tokens) &&
                   (!mask->chunk_tokens || key / mask->chunk_tokens == query / mask->chunk_tokens);
    }
    pp_attention_work work = {.shape = *mask, .queries = SEQ, .keys = SEQ};
    assert_close(pp_attention_pairs(&work, 1, 0.5), allowed, 0.004); /* The diagonal counts half. */
  }
}

static pp_group group_on(const char *chip, const char *shape, bool twisted, int dp, int fsdp,
                         int tp, unsigned axes) {
  pp_job job;
  pp_error err;
  pp_slice slice = {.chip = chip_named(chip, &job), .twisted = twisted, .slices = 1};
  assert_ok(pp_parse_shape(shape, &slice.shape, &err));
  pp_placement placement;
  pp_place(&slice, (int[]){dp, fsdp, tp, 1, 1, 1}, &placement);
  pp_fabric_setting fabric = pp_job_fabric(&job, &slice);
  return pp_price_group(&fabric, &placement, axes);
}

/* From runs/collectives.csv. The three chips reach 59% to 89% of their links; one constant serves.
 */
static void collectives_match_published_timings(void **state) {
  (void)state;
  pp_group line = group_on("v5e", "4x8", false, 1, 8, 4, 1U << PP_TP);
  assert_close(pp_price_seconds(line.gather, 33554432), 680e-6, 0.06);
  assert_close(pp_price_seconds(line.gather, 131072), 8e-6, 0.75);
  pp_group torus = group_on("v6e", "16x16", false, 256, 1, 1, 1U << PP_DP);
  assert_close(2 * pp_price_seconds(torus.gather, 606076928), 5.121e-3, 0.25);
  pp_group beside_each_other = group_on("tpu7x", "2x2x1", false, 2, 4, 1, 1U << PP_FSDP);
  assert_close(pp_price_seconds(beside_each_other.gather, 268435456), 2.252e-3, 0.25);
  assert_close(pp_price_seconds(beside_each_other.gather, 1048576), 21.92e-6, 0.3);
}

/* The gains that the TPU v4 paper measured. */
static void a_twist_helps_all_to_all_and_not_gathers(void **state) {
  (void)state;
  static const struct {
    const char *shape;
    int chips;
    double gain;
  } cases[] = {{"4x4x8", 128, 1.63}, {"4x8x8", 256, 1.31}};
  for (size_t i = 0; i < PP_COUNT(cases); i++) {
    pp_group plain = group_on("v4", cases[i].shape, false, 1, cases[i].chips, 1, 1U << PP_FSDP);
    pp_group twisted = group_on("v4", cases[i].shape, true, 1, cases[i].chips, 1, 1U << PP_FSDP);
    assert_close(plain.all_to_all.seconds_per_byte / twisted.all_to_all.seconds_per_byte,
                 cases[i].gain, 0.04);
    assert_close(twisted.gather.seconds_per_byte, plain.gather.seconds_per_byte, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matmuls_match_device_timings),
      cmocka_unit_test(padding_costs_whole_tiles),
      cmocka_unit_test(attention_pairs_equal_a_count_of_the_mask),
      cmocka_unit_test(collectives_match_published_timings),
      cmocka_unit_test(a_twist_helps_all_to_all_and_not_gathers),
  };
  return RUN_TESTS(tests);
}
