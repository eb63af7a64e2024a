/* The tuning rules that a plan can trigger. A rule's gain is a second estimate with its fix. */
#ifndef PP_ADVICE_RULES_H
#define PP_ADVICE_RULES_H

#include "advice/advice.h"
#include "advice/spelling.h"

/* The rate of the chips whose collective benchmarks raise the TCP receive window. */
#define PP_FAST_DCN_BYTES_PER_SECOND 12.5e9

/* The fixes of rules that a plan, a log and a host can each trigger. */
#define PP_INPUT_FIX "grain_worker_count=-1  # confirm the cause with dataset_type=synthetic"
#define PP_PREMAPPED_FIX                                                                           \
  "export TPU_PREMAPPED_BUFFER_SIZE=17179869184 "                                                  \
  "TPU_PREMAPPED_BUFFER_TRANSFER_THRESHOLD_BYTES=17179869184"
#define PP_MTU_FIX "gcloud compute networks update NETWORK --mtu=8896"
#define PP_NIC_FIX                                                                                 \
  "gcloud compute networks create NETWORK-2 --mtu=8896 --subnet-mode=custom"                       \
  "  # one VPC for each extra card, with its own address range"
#define PP_TCP_FIX "sudo sysctl -w net.ipv4.tcp_rmem='4096 41943040 314572800'"

/* What the rules look at, and where their advice goes. */
typedef struct {
  pp_setup setup;
  const pp_search_options *options;
  pp_advice_list *advice;
  bool is_hypothetical; /* The user never ran this setup, so a fix must be whole, not a difference.
                         */
  const pp_spec *typed; /* What the user stated, to which a fix's flags are added; may be NULL. */
  /* What the user left open, within which an unsafe plan gets the changes that make it safe. May
   * be NULL. */
  const pp_choices *choices;
} pp_review;

/* Runs every rule on a plan that fits. */
void pp_review_plan(const pp_review *review);

/* For a job that does not fit within `choices`: the changes that make it fit, those that leave
 * training unchanged first. The review's setup is the plan that fell short. */
void pp_review_shortage(const pp_review *review, const pp_choices *choices);

/* The groups of rules, a file each. */
void pp_review_sharding(const pp_review *review);
void pp_review_padding(const pp_review *review, const char *fix);
void pp_review_shapes(const pp_review *review);
void pp_review_kernels(const pp_review *review);
void pp_review_tuning(const pp_review *review);
void pp_review_hosts(const pp_review *review);
void pp_review_gpus(const pp_review *review); /* In place of the others. */

/* A second estimate. */
typedef struct {
  pp_job job;
  pp_candidate candidate;
} pp_trial;

static inline pp_trial pp_trial_of(const pp_review *review) {
  return (pp_trial){*review->setup.job, *review->setup.candidate};
}

/* Estimates a changed trial. Returns the seconds that it saves on the tokens of one reviewed step,
 * or 0 if it is illegal, is unsafe and less likely to fit than now, or gains less than is worth a
 * user's time. */
double pp_trial_gain(const pp_review *review, pp_trial *trial);

/* Gives the advice with the trial's differences as its fix, unless it has a fix of its own. */
void pp_advise_trial(const pp_review *review, const pp_trial *trial, pp_advice advice,
                     const char *message);

/* A part's share of the reviewed step. */
static inline double pp_time_share(const pp_review *review, pp_time_part part) {
  const pp_step_time *time = &review->setup.candidate->estimate.time;
  return time->parts[part] / time->seconds;
}

#endif
