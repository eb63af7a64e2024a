/* The few lengths to pad requests to. Each is one compilation, and the padding is wasted work. */
#ifndef PP_SERVE_BUCKETS_H
#define PP_SERVE_BUCKETS_H

#include "base/error.h"
#include "base/result.h"
#include <stddef.h>

enum { PP_MAX_BUCKETS = 64, PP_LONGEST_REQUEST = 1 << 24, PP_MAX_LENGTHS = 1 << 25 };

typedef struct {
  int *tokens;
  size_t count, capacity;
} pp_lengths;

/* Reads one length a line, or a table's column named length, tokens or prompt_tokens, with
 * perhaps a count of each. The caller frees `tokens`, after a failure too. */
pp_status pp_lengths_read(const char *path, pp_lengths *out_lengths, pp_result *warnings,
                          pp_error *err);

int pp_mean_length(const pp_lengths *lengths); /* Rounded up. */
int pp_longest_length(const pp_lengths *lengths);

typedef struct {
  int count, tokens[PP_MAX_BUCKETS];
  double padding_share; /* Of all the tokens computed. */
} pp_buckets;

/* The best `most` multiples of 16 (of more, where lengths pass 32k), by dynamic programming. */
pp_status pp_best_buckets(const pp_lengths *lengths, int most, pp_buckets *out_buckets,
                          pp_error *err);

/* Powers of two from 16, which is vLLM's default. */
pp_buckets pp_doubling_buckets(const pp_lengths *lengths);

#endif
