/* The events of one line of a profile. */
#ifndef PP_DIAGNOSE_PROFILE_EVENTS_H
#define PP_DIAGNOSE_PROFILE_EVENTS_H

#include "base/error.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Readers keep times and durations within this (13 days), so that their sums cannot overflow. */
#define PP_MAX_PS ((int64_t)1 << 60)
enum { PP_MAX_OP_NESTING = 256, PP_MAX_HELD_EVENTS = 1 << 25 };
enum { PP_SHORTEST_HOST_EVENT_PS = 20000000 }; /* Shorter ones explain no gap. */

typedef struct {
  int64_t start_ps, duration_ps;
  int64_t counted_ps; /* The duration by the device's own counter, which XProf's tables use. */
  uint32_t what;      /* An operation, a program or a pp_host_activity. */
  uint32_t place;     /* Set by the sort, to keep equal events in order whatever qsort does. */
} pp_event;

/* Starts zeroed; free `items`. */
typedef struct {
  pp_event *items;
  size_t count, capacity;
  bool unsorted;
} pp_events;

pp_status pp_events_add(pp_events *events, pp_event event, pp_error *err);
void pp_events_sort(pp_events *events); /* By start, and an event before those that it holds. */

#endif
