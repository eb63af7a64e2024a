/* Of two events with one span, the first holds the second, so a sort must keep their order. */
#include "diagnose/profile/events.h"
#include "support/check.h"

/* Takes the place of the C library's, and reverses equal items, as that of macOS may. */
void qsort(void *items, size_t count, size_t bytes, int (*compare)(const void *, const void *));
void qsort(void *items, size_t count, size_t bytes, int (*compare)(const void *, const void *)) {
  char *first = items;
  for (size_t i = 1; i < count; i++) {
    for (char *at = first + i * bytes; at > first && compare(at - bytes, at) >= 0; at -= bytes) {
      for (char *byte = at; byte < at + bytes; byte++) {
        char kept = *byte;
        *byte = *(byte - bytes);
        *(byte - bytes) = kept;
      }
    }
  }
}

static void equal_events_stay_in_order(void **state) {
  (void)state;
  pp_event items[] = {{.start_ps = 9, .duration_ps = 1, .what = 3},
                      {.start_ps = 5, .duration_ps = 2, .what = 1},
                      {.start_ps = 5, .duration_ps = 2, .what = 2},
                      {.start_ps = 5, .duration_ps = 3, .what = 0}};
  pp_events_sort(&(pp_events){.items = items, .count = PP_COUNT(items), .unsorted = true});
  for (size_t i = 0; i < PP_COUNT(items); i++)
    assert_int_equal(items[i].what, i);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(equal_events_stay_in_order)};
  return RUN_TESTS(tests);
}
