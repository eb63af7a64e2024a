/* The cost model's fitted constants. Each belongs to a kind of operation, a chip or a framework,
 * never to a model or a run. docs/cost-model.md gives the equations that they enter. */
#ifndef PP_COST_CONSTANTS_H
#define PP_COST_CONSTANTS_H

#include <stdbool.h>

typedef enum {
  PP_MAXTEXT,
  PP_TORCHXLA,
  PP_AXLEARN,
  PP_PAX,
  PP_LEVANTER,
  PP_OTHER,
  PP_FIRST_GPU_FRAMEWORK,
  PP_TORCHTITAN = PP_FIRST_GPU_FRAMEWORK,
  PP_MEGATRON,
  PP_LLM_FOUNDRY,
  PP_NANOTRON
} pp_framework;

/* As the flag spells them, and ending with NULL. */
extern const char *const pp_framework_names[];

typedef enum {
  PP_MATMUL_EFFICIENCY,
  PP_SOFTMAX_FLOPS,
  PP_FRAMEWORK_SLOWDOWN,
  PP_FLAX_SLOWDOWN,
  PP_TORCHAX_SLOWDOWN,
  PP_MATMUL_TRAFFIC_EXPOSED,
  PP_ATTENTION_BLOCK_SECONDS,
  PP_STREAM_PASSES,
  PP_ACTIVATION_PASSES,
  PP_SCORE_PASSES,
  PP_INT8_PASSES,
  PP_FP8_PASSES,
  PP_GROUPED_EFFICIENCY,
  PP_ROW_SECONDS_PER_GIGABYTE,
  PP_GATHERED_WEIGHT_PASSES,
  PP_LINK_EFFICIENCY,
  PP_SPLIT_AXIS_EFFICIENCY,
  PP_COLLECTIVE_STALL,
  PP_SPARSECORE_STALL,
  PP_ACTIVATION_COLLECTIVE_EXPOSED,
  PP_GRADIENT_COLLECTIVE_EXPOSED,
  PP_HOST_TRANSFER_EXPOSED,
  PP_DCN_EFFICIENCY,
  PP_SLICE_WAIT,
  PP_STEP_OVERHEAD_SECONDS,
  PP_SQUEEZE_RECOMPUTE,
  PP_FIRST_MEMORY_CONSTANT,
  PP_GATHERED_COPIES = PP_FIRST_MEMORY_CONSTANT,
  PP_WORKING_COPIES,
  PP_EXPERT_COPIES,
  PP_LOGIT_BYTES,
  PP_PLAIN_LOGIT_BYTES,
  PP_UNREUSED_SHARE,
  PP_SQUEEZED_SHARE,
  PP_TRAINING_CONSTANT_COUNT, /* `validate` fits those above, and bench/fit_extra.py the rest. */
  PP_BATCH_NORM_PASSES = PP_TRAINING_CONSTANT_COUNT,
  PP_CACHE_READ_EFFICIENCY,
  PP_SEQUENCE_OVERHEAD_SECONDS,
  PP_FIRST_GPU_CONSTANT, /* The rest are fitted on GPU runs alone, and price GPUs alone. */
  PP_GPU_MATMUL_EFFICIENCY = PP_FIRST_GPU_CONSTANT,
  PP_GPU_FP8_EFFICIENCY,
  PP_GPU_GROUPED_EFFICIENCY,
  PP_GPU_TRAFFIC_EXPOSED,
  PP_GPU_KERNEL_SECONDS,
  PP_GPU_ATTENTION_EFFICIENCY,
  PP_GPU_PORTABLE_EFFICIENCY,
  PP_GPU_SOFTMAX_FLOPS,
  PP_GPU_VECTOR_PASSES,
  PP_GPU_UNFUSED_FACTOR,
  PP_GPU_CAST_PASSES,
  PP_GPU_ROUTING_PASSES,
  PP_GPU_WEIGHT_PASSES,
  PP_GPU_DISPATCH_SECONDS,
  PP_GPU_SLICE_SECONDS,
  PP_GPU_NVLINK_EFFICIENCY,
  PP_GPU_NETWORK_EFFICIENCY,
  PP_GPU_COLLECTIVE_STALL,
  PP_GPU_ASYNC_EXPOSED,
  PP_GPU_SPLIT_ATTENTION_LOSS,
  PP_GPU_STRAGGLER_SHARE,
  PP_FIRST_GPU_MEMORY_CONSTANT,
  PP_GPU_LOGIT_BYTES = PP_FIRST_GPU_MEMORY_CONSTANT,
  PP_GPU_ACTIVATION_COPIES,
  PP_GPU_ALLOCATOR_FACTOR,
  PP_GPU_QUEUED_SCATTERS,
  PP_CONSTANT_COUNT
} pp_constant;

typedef enum { PP_SHARED, PP_PER_CHIP, PP_PER_FRAMEWORK } pp_constant_scope;

typedef struct {
  const char *name;
  pp_constant_scope scope;
  double prior;  /* Where a fit starts, and what it falls back on where the runs say nothing. */
  double spread; /* How far it is believed: one standard deviation of the logarithm. */
  double lowest, highest;
  const char *meaning;
} pp_constant_spec;

extern const pp_constant_spec pp_constant_specs[PP_CONSTANT_COUNT];

/* Each is half an 80% interval, as a logarithm, from the errors on models left out of the fit. */
typedef enum {
  PP_DENSE_INTERVAL, /* Of a step in MaxText whose tuning is known. */
  PP_EXPERT_INTERVAL,
  PP_OTHER_INTERVAL,  /* The same in any other framework. */
  PP_UNSAID_INTERVAL, /* What is added where none of the tuning is known. */
  PP_MEMORY_INTERVAL, /* Of HBM. */
  PP_GPU_INTERVAL,
  PP_GPU_MEMORY_INTERVAL, /* Of all of its HBM. */
  PP_INTERVALS
} pp_interval;

/* The values for one chip and one framework. */
typedef struct {
  double value[PP_CONSTANT_COUNT];
  double intervals[PP_INTERVALS];
  bool chip_was_fitted, framework_was_fitted;
} pp_constants;

/* Copies a GPU's constants onto those that mean the same in code that serves TPUs too. */
void pp_share_gpu_constants(pp_constants *constants);

#endif
