/* A device's memory through a step, and the chance that it fits. */
#ifndef PP_TRAIN_FOOTPRINT_H
#define PP_TRAIN_FOOTPRINT_H

#include "train/kept.h"
#include "train/working_set.h"

/* The points of a step at which HBM can peak, in order. */
typedef enum {
  PP_AT_LOADING,
  PP_AT_LOSS,
  PP_AT_BACKWARD_START, /* In the last layer, with all that was kept. */
  PP_AT_BACKWARD_END,   /* In the first layer or the embedding, with all gradients. */
  PP_AT_UPDATE,
  PP_STEP_POINTS
} pp_step_point;

/* The largest working set of the regions that run at each point. */
typedef struct {
  pp_working_set sets[PP_STEP_POINTS];
  int regions[PP_STEP_POINTS]; /* -1 where none runs. */
} pp_footprint;

void pp_footprint_of(const pp_layout_cost *cost, pp_footprint *out_footprint);

/* What is left of a working set's logits once they are tiled or fused. */
double pp_live_logit_share(const pp_job *job, const pp_savings *savings);

/* What a pipeline's stage keeps activations for. */
typedef struct {
  double microbatches; /* In flight. An interleaved stage may hold a part of one. */
  double layer_share;  /* Of the model's layers. */
} pp_in_flight;

typedef struct {
  double hbm_bytes, parts[PP_HBM_PARTS]; /* On one device, at the step's peak. */
  pp_step_point peak;
  pp_in_flight in_flight; /* At the peak, on GPUs. */
  double point_bytes[PP_STEP_POINTS];
  double cast_bytes;     /* Of its temporaries: the bf16 copy of f32 weights. */
  double least_bytes;    /* The peak, were XLA or PyTorch to free all that it can. */
  double squeeze;        /* The share that XLA must free of what it can by recomputing. */
  double state_bytes;    /* Of the weights and the optimizer, in HBM or on the host. */
  double residual_bytes; /* Kept in HBM for the backward pass, before XLA frees any. */
  double host_bytes;     /* Offloaded from one device. */
  double hbm_capacity_bytes, host_capacity_bytes;
  double fit_probability; /* In HBM and on the host. */
} pp_step_memory;

/* No figure falls, and the probability never rises, as more is kept or tiles are taken away. */
void pp_size_step(const pp_layout_cost *cost, const pp_footprint *footprint, const pp_kept *kept,
                  const pp_savings *savings, pp_step_memory *out_memory);

/* HBM at one point. */
typedef struct {
  double parts[PP_HBM_PARTS];
  double cast_bytes, routed_bytes;
  double bytes, least_bytes, squeeze;
  pp_in_flight in_flight;
} pp_hbm_level;

double pp_sum_hbm_parts(const double parts[PP_HBM_PARTS]);

/* Adds `share` of the set, of whose logits `logit_share` is left. */
void pp_add_working_set(const pp_working_set *set, double share, double logit_share,
                        pp_hbm_level *at);

/* On GPUs: each point's, on the stage that then needs most. */
void pp_find_gpu_levels(const pp_layout_cost *cost, const pp_footprint *footprint,
                        const pp_kept *kept, const pp_savings *savings,
                        pp_hbm_level out_levels[PP_STEP_POINTS]);

/* The ends of the 80% interval of the HBM. */
double pp_hbm_low_bytes(const pp_step_memory *memory, const pp_constants *constants);
double pp_hbm_high_bytes(const pp_step_memory *memory, const pp_constants *constants);

/* When a plan counts as fitting. Zeroed, it is when the central figure does. */
typedef struct {
  double hbm_headroom; /* The share of HBM to leave free. */
  double least_probability;
} pp_fit_rule;

static const pp_fit_rule pp_safe_fit = {.least_probability = 0.95};

/* Probabilities nearer than this are not worth any speed. */
#define PP_EQUAL_CHANCES 0.005

static inline bool pp_memory_fits(const pp_step_memory *memory, pp_fit_rule rule) {
  return memory->hbm_bytes <= memory->hbm_capacity_bytes * (1 - rule.hbm_headroom) &&
         memory->host_bytes <= memory->host_capacity_bytes &&
         memory->fit_probability >= rule.least_probability;
}

#endif
