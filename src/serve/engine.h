/* One replica of a server, simulated request by request: continuous batching, chunked prefill, and
 * a cache from which the newest sequence is put out when it is full.
 *
 * A run of steps in which nothing starts or ends is taken at once, so the work is in proportion to
 * the requests and their chunks, times the logarithm of the batch, and not to the tokens. */
#ifndef PP_SERVE_ENGINE_H
#define PP_SERVE_ENGINE_H

#include "serve/step_prices.h"

typedef struct {
  int prompt_tokens, output_tokens;
  double arrival_seconds;
  double start_seconds, first_token_seconds, finish_seconds; /* The engine sets these, */
  int generated_tokens, next_waiting;                        /* and works with these. */
} pp_served_request;

/* The mean after the first; only for a request with a second token. */
static inline double pp_seconds_per_token(const pp_served_request *request) {
  return (request->finish_seconds - request->first_token_seconds) / (request->output_tokens - 1);
}

typedef enum {
  PP_WHOLE_REQUESTS,
  PP_PREFILL_ONLY, /* A request leaves with its first token. */
  PP_DECODE_ONLY   /* It arrives with its cache; its first token is sent when it is admitted. */
} pp_engine_role;

enum { PP_GAP_BINS_A_DOUBLING = 64, PP_GAP_BINS = 32 * PP_GAP_BINS_A_DOUBLING };

/* Runs add to it. */
typedef struct {
  double seconds[PP_STEP_PARTS];
  double prefill_step_seconds; /* Of the steps that held some of a prompt. */
  double running_seconds;      /* Summed over the sequences that were admitted. */
  double preemptions;
  double peak_cache_bytes;
  /* A histogram of the steps that gave tokens, by their length. */
  double gap_tokens[PP_GAP_BINS], gap_seconds[PP_GAP_BINS];
} pp_engine_tally;

/* A run ends early once too many requests have missed either limit. */
typedef struct {
  double first_token_seconds, per_token_seconds;
  long late_left, slow_left;
} pp_miss_budget;

static inline bool pp_budget_is_spent(const pp_miss_budget *budget) {
  return budget && (budget->late_left == 0 || budget->slow_left == 0);
}

typedef struct {
  pp_served_request *requests; /* In the order of their arrival. Each must fit the pool alone. */
  size_t count;
  /* Above 0, so many are sent at once, and another whenever one ends; arrivals are then set. */
  int clients;
  pp_engine_role role;
  pp_miss_budget *budget; /* May be NULL. */
} pp_engine_input;

pp_status pp_run_engine(pp_step_prices *prices, const pp_engine_input *input,
                        pp_engine_tally *tally, pp_error *err);

/* The step that the median token waited for; 0 if there was none. */
double pp_median_gap_seconds(const pp_engine_tally *tally);

#endif
