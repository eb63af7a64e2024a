/* How a framework's step keeps values and holds state, where that does not follow from the graph.
 */
#ifndef PP_FRAMEWORKS_HABITS_H
#define PP_FRAMEWORKS_HABITS_H

#include <stdbool.h>

typedef struct {
  /* Remat wraps so many layers at once. A named policy then keeps only the first one's input, and a
   * custom one the others' too, unless they have no name. */
  int layers_per_checkpoint;
  int checkpoints;        /* In all, where one wraps several layers. */
  bool is_unrolled;       /* By the job's word, or because it cannot be scanned. */
  double carried_streams; /* Copies of the stream that are kept beside each layer's input. */
  bool hides_inner_inputs;
  /* Later layers read a layer's input, so a custom policy keeps or offloads a second copy. */
  bool keeps_inputs_twice;
  /* A scan over cycles holds scans over this share of the layers, and stacks a copy of their
   * weights. One that is alone in its scan keeps in HBM what it should offload: a layer of full
   * attention, or with `scans_singly` any. */
  double nested_share;
  bool scans_singly;
  bool names_only_flash_context; /* No policy but "none" keeps the result of plain attention. */
  bool weighs_expert_inputs;     /* So that the router's gradient needs no expert's result. */
  /* What autodiff keeps inside these ops beside their operands and results, in bf16 results. */
  double norm_residuals, activation_residuals;
  double value_residuals, router_residuals; /* The same for norms that the graph leaves out. */
  /* Only the tensor axis shards vectors, and it shards no table of positions. The expert axis does
   * not shard routers. */
  bool shards_by_name;
  /* Context shards hold the sequence in order, so the last attends to nearly every key. */
  bool leaves_context_unbalanced;
  /* Gradients have the weights' type, whatever the job says, and are accumulated in f32. */
  bool ignores_gradient_type;
  bool has_narrow_adapters; /* They have the type that the frozen weights are loaded in. */
} pp_habits;

#endif
