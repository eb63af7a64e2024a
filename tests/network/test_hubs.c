/* Small allreduces, the bound's latency, and that a dead link does not help. */
#include "support.h"
#include <math.h>

static double ratio_to_bound(const pp_network *network, pp_algorithm algorithm, double bytes) {
  pp_solution found =
      solve(network,
            (pp_collective_job){.algorithm = algorithm, .bytes = bytes, .sums_may_differ = true});
  double ratio = found.timing.seconds / found.bound_seconds;
  pp_solution_free(&found);
  return ratio;
}

/* pp_collective_solve verifies each schedule exactly. */
static void any_whole_network_is_summed_in_its_diameter(void **state) {
  (void)state;
  pp_random random = {1};
  for (int trial = 0; trial < 60; trial++) {
    pp_wiring wiring = {.shape = {1 + trial % 3, {1, 1, 1}}};
    int diameter = 0;
    for (int axis = 0; axis < wiring.shape.axis_count; axis++) {
      int extent = 2 + pp_random_below(&random, 14 / wiring.shape.axis_count + 1);
      wiring.shape.extents[axis] = extent;
      wiring.wraps[axis] = pp_random_below(&random, 4) > 0;
      diameter += wiring.wraps[axis] ? extent / 2 : extent - 1;
    }
    pp_network network = whole(wiring);
    pp_solution found =
        solve(&network, (pp_collective_job){.algorithm = PP_ALGORITHM_HUBS, .bytes = 8});
    assert_int_equal(found.bound_hops, diameter);
    assert_int_equal(found.timing.chain_hops, diameter);
    assert_true(ratio_to_bound(&network, PP_ALGORITHM_HUBS, pow(10, 4 + trial % 5)) >= 1 - 1e-9);
    pp_solution_free(&found);
    pp_network_free(&network);
  }
}

static void twisted_tori_are_quicker_than_by_trees(void **state) {
  (void)state;
  static const char *const shapes[] = {"4x4x8", "8x4x4", "8x4x8"};
  for (size_t i = 0; i < PP_COUNT(shapes); i++) {
    pp_network network = whole(twisted(shapes[i]));
    for (int power = 3; power <= 6; power++)
      assert_between(ratio_to_bound(&network, PP_ALGORITHM_HUBS, pow(10, power)), 1,
                     ratio_to_bound(&network, PP_ALGORITHM_TREES, pow(10, power)));
    pp_network_free(&network);
  }
}

static void whole_tori_come_near_the_bound_at_every_size(void **state) {
  (void)state;
  static const char *const shapes[] = {"4x4", "4x4x4", "4x4x8", "12x12", "16x16"};
  for (size_t i = 0; i < PP_COUNT(shapes); i++) {
    pp_network network = whole(torus(shapes[i]));
    for (int power = 10; power <= 30; power += 2)
      assert_between(ratio_to_bound(&network, PP_ALGORITHM_BEST, exp2(power)), 1, 1.3);
    pp_network_free(&network);
  }
}

static void the_bound_counts_the_farthest_chip(void **state) {
  (void)state;
  const char *line = "allreduce --torus 8x8 --link-bandwidth 1GB/s --link-latency 1ms --bytes 1MB";
  double sending = 1e-3 * 63 / 128;
  assert_close(figure("bound_seconds", "%s", line), sending + 8e-3, 1e-12);
  assert_close(figure("bound_seconds", "%s --pipelining none --algorithm ring", line), 8e-3, 1e-12);
  line = "allreduce --mesh 5x5 --collective broadcast --bytes 1KB --root";
  assert_close(figure("latency_bound_seconds", "%s 2,2", line), 4e-6, 1e-12);
  assert_close(figure("latency_bound_seconds", "%s 2,0 --dead 4x1@1,1", line), 10e-6, 1e-12);
}

static void a_dead_link_never_helps(void **state) {
  (void)state;
  static const char *const networks[] = {"--torus 4x8", "--mesh 4x4", "--mesh 3x5 --wrap y"};
  static const char *const sizes[] = {"4KB", "256KB", "2MB", "1GB"};
  static const char *const links[] = {"0,0:1,0", "1,1:1,2", "1,2:2,2"};
  for (size_t i = 0; i < PP_COUNT(networks) * PP_COUNT(sizes); i++) {
    pp_label line = pp_label_printf("allreduce %s --bytes %s", networks[i / PP_COUNT(sizes)],
                                    sizes[i % PP_COUNT(sizes)]);
    double seconds = figure("seconds", "%s", line.text);
    for (size_t link = 0; link < PP_COUNT(links); link++)
      assert_true(figure("seconds", "%s --dead-link %s", line.text, links[link]) >= seconds);
  }
}

static void hubs_say_what_they_do_not_cover(void **state) {
  (void)state;
  const char *line = "allreduce --torus 4x4 --bytes 1KB --algorithm hubs";
  assert_refused(PP_ERR_NO_ANSWER, "every chip and link", "%s --dead 1,1", line);
  assert_refused(PP_ERR_NO_ANSWER, "no all-gather", "%s --collective all-gather", line);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_whole_network_is_summed_in_its_diameter),
      cmocka_unit_test(twisted_tori_are_quicker_than_by_trees),
      cmocka_unit_test(whole_tori_come_near_the_bound_at_every_size),
      cmocka_unit_test(the_bound_counts_the_farthest_chip),
      cmocka_unit_test(a_dead_link_never_helps),
      cmocka_unit_test(hubs_say_what_they_do_not_cover),
  };
  return RUN_TESTS(tests);
}
