/* How near the bound `best` comes on whole networks from 1 KB to 1 GB, and whether a dead link ever
 * makes it quicker. Arguments name networks, such as "torus 8x8x8", in place of the usual ones. */
#include "base/format.h"
#include "network/collective.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZES_A_DECADE = 6, DECADES = 6, LINKS_TRIED = 4, MOST_CHIPS_WITH_FAULTS = 256 };

static pp_error err;

static void check(pp_status status) {
  if (status != PP_OK) {
    fprintf(stderr, "%s\n", err.message);
    exit(1);
  }
}

/* `dead_link` is -1 for none. */
static double seconds_on(pp_wiring wiring, int dead_link, double bytes, double *out_bound_seconds) {
  pp_network network;
  pp_solution solution;
  check(pp_network_create(wiring, 70e9, 1e-6, &network, &err));
  if (dead_link >= 0)
    pp_network_set_speed(&network, dead_link, 0);
  pp_collective_job job = {.bytes = bytes, .sums_may_differ = true, .is_thorough = true};
  check(pp_collective_solve(&network, &job, &solution, &err));
  double seconds = solution.timing.seconds;
  *out_bound_seconds = solution.bound_seconds;
  pp_solution_free(&solution);
  pp_network_free(&network);
  return seconds;
}

static void sweep(const char *name) {
  pp_shape shape;
  check(pp_parse_shape(strchr(name, ' ') ? strrchr(name, ' ') + 1 : name, &shape, &err));
  pp_wiring wiring =
      name[0] == 'm' ? pp_wiring_mesh(shape) : pp_wiring_torus(shape, name[1] == 'w');
  int chips = (int)pp_shape_size(shape);
  double worst = 0, worst_bytes = 0, most_help = 0;
  int tries = 0, helped = 0;
  for (int size = 0; size <= DECADES * SIZES_A_DECADE; size++) {
    double bytes = 1e3 * pow(10, (double)size / SIZES_A_DECADE), bound_seconds;
    double seconds = seconds_on(wiring, -1, bytes, &bound_seconds);
    if (seconds / bound_seconds > worst) {
      worst = seconds / bound_seconds;
      worst_bytes = bytes;
    }
    for (int i = 0; i < LINKS_TRIED && chips <= MOST_CHIPS_WITH_FAULTS; i++, tries++) {
      int link = (7 * size + 13 * i) % chips * PP_PORTS + pp_port(i % shape.axis_count, false);
      double help = 1 - seconds_on(wiring, link, bytes, &bound_seconds) / seconds;
      helped += help > 1e-9;
      most_help = fmax(most_help, help);
    }
  }
  printf("%-16s at worst %.3fx the bound, at %-9s a dead link helped %d times in %d, by %.2f%%\n",
         name, worst, pp_format_bytes(worst_bytes).text, helped, tries, 100 * most_help);
  fflush(stdout);
}

int main(int count, char **arguments) {
  static const char *const usual[] = {
      "torus 4x4",     "torus 4x8",     "torus 8x8",    "torus 8x16",
      "torus 16x16",   "torus 32x32",   "torus 4x4x4",  "torus 4x4x8",
      "torus 4x8x8",   "torus 8x8x8",   "torus 8x8x16", "torus 16x16x16",
      "twisted 4x4x8", "twisted 4x8x8", "mesh 4x8",     "mesh 16x16"};
  for (int i = 1; i < count; i++)
    sweep(arguments[i]);
  for (size_t i = 0; count == 1 && i < PP_COUNT(usual); i++)
    sweep(usual[i]);
  return 0;
}
