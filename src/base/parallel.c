#include "base/parallel.h"

#include "base/locale.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  atomic_size_t next;
  size_t count;
  void (*work)(void *context, size_t index);
  void *context;
} work_queue;

static void *drain(void *argument) {
  work_queue *queue = argument;
  pp_locale_scope locale = pp_locale_enter();
  for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->count;)
    queue->work(queue->context, i);
  pp_locale_leave(locale);
  return NULL;
}

/* By default a thread's stack is 512 KiB on macOS and 128 KiB with musl, which a fit overflows. */
static bool start_helper(pthread_t *out_thread, work_queue *queue) {
  enum { STACK_BYTES = 8 << 20 };
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return false;
  bool has_started = pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
                     pthread_create(out_thread, &attributes, drain, queue) == 0;
  pthread_attr_destroy(&attributes);
  return has_started;
}

void pp_parallel_for(size_t count, int thread_count, void (*work)(void *context, size_t index),
                     void *context) {
  long wanted = thread_count > 0 ? thread_count : sysconf(_SC_NPROCESSORS_ONLN);
  work_queue queue = {.count = count, .work = work, .context = context};
  pthread_t helpers[PP_MAX_THREADS];
  long started = 0;
  while (started + 1 < wanted && started + 1 < PP_MAX_THREADS && (size_t)started + 1 < count &&
         start_helper(&helpers[started], &queue))
    started++;
  drain(&queue);
  for (long i = 0; i < started; i++)
    pthread_join(helpers[i], NULL);
}

double pp_clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
