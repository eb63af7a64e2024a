/* What a server, or a trainer other than MaxText, logs while all is well. Figures are NaN where the
 * text lacks them. */
#ifndef PP_DIAGNOSE_TEXT_PROGRESS_H
#define PP_DIAGNOSE_TEXT_PROGRESS_H

#include "diagnose/text/paste.h"

/* Of Levanter, Tunix, PyTorch/XLA, Keras and Transformers, and of any tqdm bar. */
typedef struct {
  const char *at; /* A line that gives the rate or the loss; NULL without such a log. */
  double step_seconds, examples_per_second; /* Medians. */
  double last_step, first_loss, last_loss, wall_seconds;
  int risen_losses; /* The latest ones in a row that are far above the first. */
} pp_progress;

pp_progress pp_progress_read(pp_passage text);

/* Of vLLM, and of its benchmark. */
typedef struct {
  const char *at;  /* NULL without such a log. */
  bool has_served; /* It got past its start. */
  double tokens_per_second, output_tokens_per_second, requests_per_second;
  double requests, failed_requests;
  double ttft_median_seconds, ttft_mean_seconds, ttft_p99_seconds;
  double tpot_median_seconds, tpot_mean_seconds, tpot_p99_seconds;
  double weight_bytes, hbm_bytes; /* On one device. */
  double cache_tokens, hbm_share, batched_tokens;
} pp_server_log;

pp_server_log pp_server_log_read(pp_passage text);

#endif
