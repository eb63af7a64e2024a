/* How far each host's log goes on, which tells an error that ended a run from one that did not. */
#ifndef PP_DIAGNOSE_TEXT_SURVIVAL_H
#define PP_DIAGNOSE_TEXT_SURVIVAL_H

#include "diagnose/text/paste.h"

/* Places in one part of a paste; NULL for those that it lacks. */
typedef struct {
  const char *last_steps; /* Where its last few steps begin. */
  const char *last_step;
  const char *last_finite_loss;
} pp_log_ending;

pp_log_ending pp_log_ending_of(const pp_paste *paste, size_t part);

#endif
