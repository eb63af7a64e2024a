/* The requests that a server is sent. */
#ifndef PP_SERVE_LOAD_H
#define PP_SERVE_LOAD_H

#include "base/result.h"
#include "serve/buckets.h"
#include "serve/engine.h"
#include <stdint.h>

enum { PP_MAX_REQUESTS = 1 << 22 };

/* A user's table of requests. */
typedef struct {
  pp_served_request *requests; /* In the order of their arrival, the first of them at 0. */
  size_t count, capacity;
  bool has_arrivals;
  double prompt_tokens, output_tokens; /* Of them all. */
  pp_served_request longest;           /* By prompt and output together, */
  int longest_line;                    /* and its line in the file. */
} pp_trace;

/* The caller frees `requests`, after a failure too. */
pp_status pp_trace_read(const char *path, pp_trace *out_trace, pp_result *warnings, pp_error *err);

/* Its mean requests a second; 0 if they all arrive at once. */
static inline double pp_trace_rate(const pp_trace *trace) {
  double seconds = trace->requests[trace->count - 1].arrival_seconds;
  return seconds > 0 ? (double)(trace->count - 1) / seconds : 0;
}

/* Lengths come from the trace, or else from `prompts` and the means. Requests are sent by the
 * clients, or else at the rate, or else when the trace says. It borrows what it points to. */
typedef struct {
  const pp_trace *trace;
  const pp_lengths *prompts;
  int prompt_tokens, output_tokens;
  double length_spread; /* Lengths are uniform within this share of their means. */
  int clients;
  double requests_per_second;
  int count;     /* 0 leaves it open; at a rate, that asks for the steady state. */
  bool is_rough; /* A steady state is simulated on fewer requests. */
  uint64_t seed;
} pp_load;

typedef struct {
  double prompt_tokens, output_tokens; /* Means. */
  int longest_prompt, longest_output;  /* Of the longest request. */
} pp_load_lengths;

pp_load_lengths pp_lengths_of_load(const pp_load *load);

/* Such as "a request of 7700 + 128 tokens", with its line if it is from a trace. */
pp_label pp_name_longest_request(const pp_load *load);

/* Sets the lengths of `count` requests, going round the trace as often as it takes. */
void pp_draw_lengths(const pp_load *load, pp_served_request *requests, size_t count);

/* Sets the arrivals at one of `replicas` that take turns at a Poisson stream. Their mean rate is
 * exact, so that a short run is as busy as a long one. */
void pp_draw_arrivals(double requests_per_second, int replicas, uint64_t seed, double *out_seconds,
                      size_t count);

/* Puts requests in the order of their arrival. */
void pp_sort_by_arrival(pp_served_request *requests, size_t count);

#endif
