#include "diagnose/profile/events.h"

#include "base/buffer.h"
#include <stdlib.h>

static int compare_events(const void *a, const void *b) {
  const pp_event *left = a, *right = b;
  if (left->start_ps != right->start_ps)
    return left->start_ps < right->start_ps ? -1 : 1;
  return (left->duration_ps < right->duration_ps) - (left->duration_ps > right->duration_ps);
}

pp_status pp_events_add(pp_events *events, pp_event event, pp_error *err) {
  if (events->count == events->capacity) {
    if (events->count >= PP_MAX_HELD_EVENTS)
      return pp_invalid(err, "over the limit of %d events on one line; capture fewer steps",
                        PP_MAX_HELD_EVENTS);
    pp_event *items = pp_array_grow(events->items, events->count, &events->capacity, sizeof event);
    if (!items)
      return pp_out_of_memory(err);
    events->items = items;
  }
  events->unsorted |=
      events->count > 0 && compare_events(&events->items[events->count - 1], &event) > 0;
  events->items[events->count++] = event;
  return PP_OK;
}

static int by_time_and_place(const void *a, const void *b) {
  const pp_event *left = a, *right = b;
  int order = compare_events(a, b);
  return order != 0 ? order : (left->place > right->place) - (left->place < right->place);
}

void pp_events_sort(pp_events *events) {
  if (!events->unsorted)
    return;
  for (size_t i = 0; i < events->count; i++)
    events->items[i].place = (uint32_t)i;
  qsort(events->items, events->count, sizeof *events->items, by_time_and_place);
  events->unsorted = false;
}
