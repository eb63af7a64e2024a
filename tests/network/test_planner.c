/* The cost model's closed forms against the simulator and the router, and faults in estimates. */
#include "commands/network_options.h"
#include "job/job.h"
#include "machine/slice_name.h"
#include "network/achieved.h"
#include "network/ring.h"
#include "network/routing.h"
#include "network/survey.h"
#include "support.h"

typedef struct {
  pp_catalogue catalogue;
  pp_layout layout;
  pp_network network;
} bench;

/* The network's links carry one byte a second, and so do the chip's. */
static void set_up(bench *self, const char *chip_name, const char *shape, bool twist) {
  pp_error err;
  const pp_chip *found;
  assert_ok(pp_catalogue_load_builtin(&self->catalogue, &err));
  assert_ok(pp_chip_find(&self->catalogue, chip_name, &found, &err));
  self->catalogue.chips[found - self->catalogue.chips].link_bytes_per_second = 1;
  self->layout =
      (pp_layout){.slice = {found, shape_of(shape), twist, 1}, .mesh = {1, 1, 1, 1, 1, 1}};
  assert_ok(pp_network_create(pp_slice_wiring(&self->layout.slice), 1, 0, &self->network, &err));
}

/* The fsdp group's prices at full efficiency, when tp takes the nearest chips. */
static pp_group price(bench *self, int tp) {
  pp_job job = {0};
  job.constants.value[PP_LINK_EFFICIENCY] = job.constants.value[PP_SPLIT_AXIS_EFFICIENCY] = 1;
  self->layout.mesh[PP_TP] = tp;
  self->layout.mesh[PP_FSDP] = pp_slice_total_devices(&self->layout.slice) / tp;
  pp_placement placement;
  pp_place(&self->layout.slice, self->layout.mesh, &placement);
  pp_fabric_setting fabric = pp_job_fabric(&job, &self->layout.slice);
  return pp_price_group(&fabric, &placement, 1U << PP_FSDP);
}

static double simulated(const pp_network *network, pp_collective collective,
                        pp_algorithm algorithm) {
  pp_solution found = solve(
      network, (pp_collective_job){.collective = collective, .algorithm = algorithm, .bytes = 1});
  double seconds = found.timing.seconds;
  pp_solution_free(&found);
  return seconds;
}

static const struct {
  const char *chip, *shape;
  bool twisted;
} slices[] = {{"v5e", "2x2", false},   {"v5e", "2x4", false},   {"v5e", "4x8", false},
              {"v5e", "8x8", false},   {"v5e", "8x16", false},  {"v6e", "16x16", false},
              {"v5p", "2x2x4", false}, {"v5p", "2x4x4", false}, {"v5p", "4x4x4", false},
              {"v5p", "4x4x8", false}, {"v5p", "4x4x8", true},  {"v4", "4x8x8", false},
              {"v4", "4x8x8", true},   {"v4", "4x4x12", false}};

static void a_gather_costs_what_the_best_schedule_takes(void **state) {
  (void)state;
  for (size_t i = 0; i < PP_COUNT(slices); i++) {
    bench self;
    set_up(&self, slices[i].chip, slices[i].shape, slices[i].twisted);
    double closed_form = price(&self, 1).gather.seconds_per_byte;
    double best = simulated(&self.network, PP_COLLECTIVE_ALL_GATHER, PP_ALGORITHM_BEST);
    double rings = simulated(&self.network, PP_COLLECTIVE_ALLREDUCE, PP_ALGORITHM_RINGS_2D);
    print_message("%s: best gather %.3f and ring allreduce %.3f of the closed form\n",
                  pp_wiring_label(&self.network.wiring).text, best / closed_form,
                  rings / (2 * closed_form));
    assert_between(best / closed_form, 1 - 1e-9, 1.02);
    /* Rings give each axis a fixed share of the buffer, which is right only for equal axes. */
    pp_shape shape = self.network.wiring.shape;
    bool is_cube = shape.extents[0] == shape.extents[shape.axis_count - 1];
    assert_between(rings / (2 * closed_form), 1 - 1e-9, is_cube ? 1 + 1e-9 : 1.5);
    pp_network_free(&self.network);
  }
}

static void an_all_to_all_costs_what_its_routes_achieve(void **state) {
  (void)state;
  for (size_t i = 0; i < PP_COUNT(slices); i++) {
    bench self;
    set_up(&self, slices[i].chip, slices[i].shape, slices[i].twisted);
    pp_pool pool = {0};
    pp_routing routing;
    pp_error err;
    assert_ok(pp_route_by_symmetry(&self.network, &pool, &routing, &err));
    assert_close(price(&self, 1).all_to_all.seconds_per_byte,
                 routing.load / self.network.chip_count /
                     pp_achieved_all_to_all_share(&self.network.wiring),
                 1e-6);
    pp_pool_free(&pool);
    pp_network_free(&self.network);
  }
}

static void a_boardfly_costs_what_its_schedules_take(void **state) {
  (void)state;
  static const char *const shapes[] = {"4x1x1", "4x2x1", "4x4x1", "4x8x1",
                                       "4x8x2", "4x8x4", "4x8x16"};
  for (size_t i = 0; i < PP_COUNT(shapes); i++) {
    bench self;
    set_up(&self, "tpu8i", shapes[i], false);
    pp_group group = price(&self, 1);
    pp_pool pool = {0};
    pp_network_survey found;
    pp_error err;
    assert_ok(pp_survey_network(&self.network, &pool, &found, &err));
    double sent = 2 * (1 - 1.0 / self.network.chip_count); /* A chip has two devices. */
    double routed = sent / found.achieved_all_to_all_bytes_per_second;
    double gather = simulated(&self.network, PP_COLLECTIVE_ALL_GATHER, PP_ALGORITHM_TREES);
    print_message("%s: gather %.3f and all-to-all %.3f of the closed form\n", shapes[i],
                  gather / group.gather.seconds_per_byte,
                  routed / group.all_to_all.seconds_per_byte);
    assert_close(group.gather.seconds_per_byte, gather, 0.03);
    assert_close(group.all_to_all.seconds_per_byte, routed, 0.15);
    pp_pool_free(&pool);
    pp_network_free(&self.network);
  }
}

/* With tp 8 on 4x4, fsdp joins chips two apart, so two groups share each link between them. */
static void groups_that_interleave_share_their_links(void **state) {
  (void)state;
  bench self;
  set_up(&self, "v5e", "4x4", false);
  pp_schedule schedule = {.parts = 2};
  pp_pool pool = {0};
  pp_ring ring = pp_ring_create(&self.network, &schedule, &pool);
  for (int chip = 0; chip < 8; chip++) {
    ring.count = 2;
    ring.chips[0] = chip;
    ring.chips[1] = chip + 8;
    pp_ring_connect(&ring);
    pp_ring_spread(&ring, 0, 0, 1, 0);
    pp_ring_spread(&ring, 1, 1, 1, 0);
  }
  pp_timing timing;
  pp_error err;
  assert_ok(pp_simulate(&schedule, &self.network, 1, PP_PIPELINING_NONE, &timing, &err));
  assert_close(price(&self, 8).gather.seconds_per_byte, timing.seconds, 1e-9);
  pp_pool_free(&pool);
  pp_schedule_free(&schedule);
  pp_network_free(&self.network);
}

static const char job[] = "llama3.1-8b --seq 2k --batch 256";

static void faults_slow_an_estimate(void **state) {
  (void)state;
  pp_result *clean = answer("estimate %s --slice v5e-256", job);
  pp_result *trees = answer("estimate %s --slice v5e-256 --dead 4x2@4,4", job);
  pp_result *paper = answer("estimate %s --slice v5e-256 --dead 4x2@4,4 --algorithm ft-2d", job);
  assert_string_equal(string_at(clean, "collective_algorithm"), "xla");
  assert_string_equal(string_at(trees, "collective_algorithm"), "trees");
  assert_string_equal(string_at(paper, "collective_algorithm"), "ft-2d");
  double seconds = number_at(clean, "step_seconds");
  assert_close(number_at(trees, "faults.step_without_faults_seconds"), seconds, 0);
  /* The hole's neighbours keep three links of four, and the paper's rings use two. */
  assert_close(number_at(trees, "faults.gather_slowdown"), 4.0 / 3, 0.02);
  assert_between(number_at(paper, "faults.gather_slowdown"), 2, 2.6);
  assert_between(number_at(trees, "step_seconds"), 1.02 * seconds,
                 number_at(paper, "step_seconds"));
  assert_close(number_at(trees, "memory_breakdown.parameters"),
               number_at(clean, "memory_breakdown.parameters") * 256 / 248, 1e-6);
  pp_result_destroy(clean);
  pp_result_destroy(trees);
  pp_result_destroy(paper);
}

static void a_group_feels_only_the_faults_on_its_own_axes(void **state) {
  (void)state;
  const char *key = "time_breakdown.tp_communication";
  pp_label line = pp_label_printf("estimate %s --slice v5e-64 --tp 8", job);
  double clean = figure(key, "%s", line.text);
  double across = figure(key, "%s --dead-link 3,3:4,3", line.text) / clean;
  double down = figure(key, "%s --dead-link 3,3:3,4", line.text) / clean;
  assert_close(across < down ? across : down, 1, 1e-12);
  assert_between(across < down ? down : across, 1.5, 2.5);
}

static void a_plan_keeps_the_shape_that_the_faults_are_in(void **state) {
  (void)state;
  pp_result *pruned = answer("plan %s --slice v5p-256 --dead 1,1,7 --top 3", job);
  pp_result *full =
      answer("plan %s --slice v5p-256 --dead 1,1,7 --top 3 --no-prune --remat full", job);
  pp_result *same = answer("plan %s --slice v5p-256 --dead 1,1,7 --top 3 --remat full", job);
  for (int i = 0; i < 3; i++) {
    assert_string_equal(string_at(pruned, "plans.%d.settings.topology", i), "4x4x8");
    assert_int_equal(number_at(pruned, "plans.%d.faults.live_chips", i), 127);
    assert_close(number_at(same, "plans.%d.step_seconds", i),
                 number_at(full, "plans.%d.step_seconds", i), 0);
  }
  pp_result_destroy(pruned);
  pp_result_destroy(full);
  pp_result_destroy(same);
}

static void faults_without_an_answer_are_refused(void **state) {
  (void)state;
  assert_refused(PP_ERR_NO_ANSWER, "2 pieces", "estimate %s --slice v5e-64 --dead 1x8@3,0", job);
  assert_refused(PP_ERR_NO_ANSWER, "ft-2d does not cover",
                 "plan %s --slice v5e-64 --dead 3,3 --algorithm ft-2d", job);
  assert_refused(PP_ERR_INVALID, "outside", "estimate %s --slice v5e-64 --dead 8,0", job);
  assert_refused(PP_ERR_INVALID, "goes with faults", "estimate %s --slice v5e-64 --algorithm trees",
                 job);
  assert_refused(PP_ERR_INVALID, "one slice", "plan %s --tokens 1T --days 9 --dead 1,1", job);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_gather_costs_what_the_best_schedule_takes),
      cmocka_unit_test(an_all_to_all_costs_what_its_routes_achieve),
      cmocka_unit_test(a_boardfly_costs_what_its_schedules_take),
      cmocka_unit_test(groups_that_interleave_share_their_links),
      cmocka_unit_test(faults_slow_an_estimate),
      cmocka_unit_test(a_group_feels_only_the_faults_on_its_own_axes),
      cmocka_unit_test(a_plan_keeps_the_shape_that_the_faults_are_in),
      cmocka_unit_test(faults_without_an_answer_are_refused),
  };
  return RUN_TESTS(tests);
}
