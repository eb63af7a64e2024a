/* The price of each of a program's nodes on a layout, for one micro-batch. The search works this
 * out once, and then tries each way of saving HBM against it. */
#ifndef PP_TRAIN_LAYOUT_COST_H
#define PP_TRAIN_LAYOUT_COST_H

#include "cost/device.h"
#include "cost/parts.h"
#include "train/gpu_stages.h"
#include "train/post_training.h"

/* The fewest examples over which batch norm is assumed to take its statistics. */
enum { PP_BATCH_NORM_EXAMPLES = 64 };

typedef struct {
  double forward_seconds, backward_seconds; /* On the compute lane. */
  double kept_bytes;                        /* If it is kept for the backward pass. */
  double moved_bytes;                       /* By a collective, or in gathering a weight. */
  double link_seconds, dcn_seconds; /* Of that gather; the gradient's scatter takes as long. */
} pp_node_cost;

typedef struct {
  double runs;                              /* A device's passes through it in a micro-batch. */
  double parts[PP_TIME_PARTS];              /* Of its nodes' two passes, weights aside. */
  double forward_seconds, backward_seconds; /* The same, by pass. */
  double weight_bytes;                      /* Of its matrices, gathered. */
  /* What its weights' trips ask of the compute lane and of the busiest other one, by pass. */
  double stall_seconds[2], lane_seconds[2];
  double bare_link_seconds, bare_dcn_seconds; /* Of one trip, with nothing beside it. */
} pp_region_cost;

typedef struct {
  const pp_job *job; /* Borrowed, as is the program. */
  const pp_program *program;
  pp_layout layout;
  pp_sizing sizing;
  pp_device device;
  pp_state state;
  pp_post_training post_training;

  bool splits_axes;
  double allreduce_seconds, allreduce_dcn_seconds; /* Of the gradients, once a step. */
  double gradient_stall;                           /* The share of those that stops compute. */
  int pipeline_repeats;    /* Times that a micro-batch goes round the stages. */
  double bubble_share;     /* Idle time over working time. */
  double hand_off_seconds; /* Between stages, in one micro-batch. */

  pp_gpu_cost gpu; /* On GPUs it stands in for the figures above. */

  pp_region_cost regions[PP_MAX_REGIONS];
  pp_node_cost nodes[PP_MAX_NODES];
} pp_layout_cost;

/* The layout must have passed pp_check_layout, and the program must be of its kind. */
void pp_cost_layout(const pp_job *job, const pp_program *program, const pp_layout *layout,
                    pp_layout_cost *out_cost);

/* Prices the collectives for another wiring of as many chips. A device's own work stays. */
void pp_cost_wiring(const pp_slice *slice, pp_layout_cost *cost);
void pp_cost_gpu_wiring(pp_layout_cost *cost); /* The part of that which only GPUs have. */

/* A device's part of one micro-batch's residual stream, which a stage hands to the next. */
static inline double pp_hand_off_bytes(const pp_layout_cost *cost) {
  const pp_sizing *sizing = &cost->sizing;
  return sizing->examples * sizing->seq / sizing->cp * cost->job->model->width / sizing->tp *
         PP_ACTIVATION_BYTES;
}

/* The sizing of one of the regions. In a pipeline, the stages share out the whole batch's
 * embeddings and logits. */
pp_sizing pp_region_sizing(const pp_layout_cost *cost, int region);

/* HBM for a logit and its gradient. A trainer of no known framework has the textbook loss. */
static inline double pp_logit_bytes(const pp_job *job) {
  return job->constants.value[job->framework == PP_OTHER ? PP_PLAIN_LOGIT_BYTES : PP_LOGIT_BYTES];
}

/* What the job's framework and trainer multiply a kernel's time by. */
double pp_job_slowdown(const pp_job *job);

#endif
