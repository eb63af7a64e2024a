/* What a GPU holds of each region, and how the regions are dealt to a pipeline's stages. Unlike
 * XLA's, these stages differ: the first has the embedding, and the last the head. */
#ifndef PP_TRAIN_GPU_STAGES_H
#define PP_TRAIN_GPU_STAGES_H

#include "train/program.h"

/* A quantity by where in the model it is. */
typedef struct {
  double first; /* What comes before the layers. */
  double layer; /* One of them, on average. */
  double last;
} pp_by_place;

typedef struct {
  int stages, virtual_stages, layers;
  int chunk_layers[PP_MOST_PIPELINE_CHUNKS];
} pp_stages;

void pp_deal_stages(const pp_job *job, const pp_layout *layout, pp_stages *out_stages);

/* Adds a quantity of all of a region's repeats. */
static inline void pp_add_by_place(const pp_stages *stages, const pp_region *region, double amount,
                                   pp_by_place *sum) {
  if (region->role == PP_REGION_LAYER)
    sum->layer += amount / stages->layers;
  else if (region->role == PP_REGION_HEAD || region->role == PP_REGION_AHEAD)
    sum->last += amount;
  else
    sum->first += amount;
}

static inline double pp_in_chunk(const pp_stages *stages, pp_by_place amount, int chunk) {
  return stages->chunk_layers[chunk] * amount.layer + (chunk == 0 ? amount.first : 0) +
         (chunk == stages->stages * stages->virtual_stages - 1 ? amount.last : 0);
}

double pp_on_stage(const pp_stages *stages, pp_by_place amount, int stage);
double pp_on_fullest_stage(const pp_stages *stages, pp_by_place amount);
double pp_on_mean_stage(const pp_stages *stages, pp_by_place amount);

/* One GPU's part of one repeat of a region. Arrays are for dense weights, and then the experts'. */
typedef struct {
  double parameter_bytes, gradient_bytes, optimizer_bytes;
  double tensors;            /* Of parameters. */
  double update_bytes;       /* Moved through HBM by the optimizer. */
  double gathered_bytes[2];  /* Of what FSDP shards, whole. */
  double scattered_bytes[2]; /* Of the gradients of that. */
  double trained_weights[2]; /* Whose gradients it sums with its replicas. */
} pp_holding;

pp_holding pp_holding_of(const pp_job *job, const pp_layout *layout, const pp_local *local);

/* The mesh axes, as bits, over which a dense weight or an expert's is sharded, and replicated. */
unsigned pp_shard_axes(const pp_layout *layout, bool is_expert);
unsigned pp_replica_axes(const pp_layout *layout, bool is_expert);

/* What a layout costs on GPUs, beside the prices of its nodes. */
typedef struct {
  pp_stages stages;
  struct {
    double gather_seconds, scatter_seconds; /* FSDP's, for one repeat. */
    double copy_seconds;                    /* Of its weights and gradients, in a micro-batch. */
    double stream_seconds; /* Of gathering the residual stream over the tensor axis, in a pass. */
    double host_seconds;   /* To launch its forward pass. */
  } regions[PP_MAX_REGIONS];
  pp_by_place parameter_bytes, gradient_bytes, optimizer_bytes, gathered_bytes, scattered_bytes;
  double stream_scatters;  /* Over the tensor axis, in the whole forward pass. */
  double update_seconds;   /* These two are once a step, on the stage that takes longest. */
  double sum_seconds;      /* Of gradients over replicas. */
  double flush_seconds;    /* FSDP's transfers in a pipeline, which are made once for all of it. */
  double hand_off_seconds; /* Of one micro-batch between two stages. */
} pp_gpu_cost;

#endif
