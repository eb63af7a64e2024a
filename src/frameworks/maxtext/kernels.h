/* The sizes with which MaxText's batch and kernels are set up for a plan. */
#ifndef PP_FRAMEWORKS_MAXTEXT_KERNELS_H
#define PP_FRAMEWORKS_MAXTEXT_KERNELS_H

#include "job/job.h"

enum {
  PP_SPLASH_LEAST_BLOCK = 128,
  PP_SPLASH_DEFAULT_BLOCK = 512,
  PP_EXPERT_DEFAULT_TILE = 1024,
  PP_EXPERT_TILE_TOKENS = 512
};

/* What the options give a switch of which the user says nothing. */
pp_said pp_maxtext_usual_tuning(const pp_job *job, const pp_chip *chip, pp_tuning_switch which);

/* Whether the options turn the switch on, by the user's word or by the above. */
bool pp_maxtext_turns_on(const pp_job *job, const pp_chip *chip, pp_tuning_switch which);

/* The same for two switches that need no chip. */
bool pp_maxtext_unrolls_layers(const pp_job *job);
bool pp_maxtext_gathers_quantized_weights(const pp_job *job);

/* Whether each context shard gets an early and a late piece of the sequence, so that a causal mask
 * loads them evenly. */
bool pp_maxtext_balances_context(const pp_job *job);

/* Whether the job's trainer is one of Tunix's, which load a checkpoint. */
static inline bool pp_maxtext_uses_tunix(const pp_job *job) {
  return job->task != PP_PRETRAIN;
}

/* Whether a named policy is written as a custom one, tensor by tensor. A pipeline fails on the
 * named ones that offload, and one of those leaves out a recurrence's projection. */
static inline bool pp_maxtext_spells_out(const pp_remat *remat, const pp_model *model, int stages) {
  return pp_remat_offloads(remat) && (stages > 1 || model->maxtext.manners.has_gated_delta);
}

/* The sequences of one micro-batch, over all devices. */
double pp_maxtext_per_device_batch(const pp_job *job, const pp_layout *layout);

/* The side of the flash kernel's blocks, in tokens. */
int pp_maxtext_attention_block(const pp_job *job, const pp_layout *layout, bool is_tuned);

/* The piece of an expert's matrix that the grouped matmul holds in VMEM. */
typedef struct {
  int model_side, expert_side;
} pp_expert_tile;

pp_expert_tile pp_maxtext_expert_tile(const pp_job *job, const pp_layout *layout, bool is_tuned);

/* Whether the tuned kernels are Tokamax's, as in every published run on the chip. */
static inline bool pp_chip_uses_tokamax(const pp_chip *chip) {
  return chip->collective_offload == PP_OFFLOAD_DEFAULT;
}

/* Whether the options give the experts Tokamax's grouped matmul, in place of Megablox. */
bool pp_maxtext_uses_tokamax_experts(const pp_job *job, const pp_layout *layout);

#endif
