/* How a job runs on GPUs: what its framework does, and what the user may switch. */
#ifndef PP_JOB_GPU_JOB_H
#define PP_JOB_GPU_JOB_H

#include "cost/constants.h"
#include "cost/pipeline.h"
#include "graph/shard.h"
#include "model/model.h"

/* How a pipeline's layers are dealt to its stages. */
typedef enum {
  PP_DEAL_EVENLY,    /* Where they do not divide, as the next. */
  PP_DEAL_WITH_ENDS, /* The embedding and the head count as a layer each. */
  PP_DEAL_BY_WEIGHTS /* The head counts for as many layers as have its weights. */
} pp_dealing;

typedef struct {
  /* Each replica holds bf16 weights, and the optimizer their f32 masters. The cp and ep axes are
   * then replicas too, where FSDP would shard over them. */
  bool keeps_masters;
  bool regathers_stream; /* With tp it keeps a shard of a matmul's input, and gathers it again. */
  /* Its ZeRO allreduces the gradients once the backward pass is over, and then gathers each tensor
   * as a list of every replica's slice. */
  bool has_plain_zero;
  /* A backward pass's bf16 gradients all stay until it ends. With replicas a flat bf16 buffer as
   * large stays too: DDP's buckets, or the one into which ZeRO gathers. */
  bool accumulates_late;
  /* It leaves PyTorch to record a collective's tensors on NCCL's stream, so their blocks are not
   * reused until the GPU has caught up with the host. */
  bool records_streams;
  bool has_unfused_gating; /* A gate's activation and its product are two ops, even if compiled. */
  bool has_cudnn_attention;
  bool fuses_loss_in_place; /* Its fused cross-entropy writes the gradient over the bf16 logits. */
  pp_dealing dealing;
  int other_pieces; /* That a stage may hold without a layer: the embedding, the head, the loss. */
  /* Its defaults. */
  const char *remat;
  int zero;
  pp_context_strategy context_strategy;
} pp_gpu_framework;

/* NULL for a TPU's framework. */
const pp_gpu_framework *pp_gpu_framework_of(pp_framework framework);

/* Zeroed, it is the usual run. */
typedef struct {
  bool is_unfused; /* Neither torch.compile nor hand-fused kernels. */
  bool has_unfused_loss;
  bool overlaps_tensor;   /* Tensor collectives are cut up into their matmuls. */
  bool keeps_gathered;    /* FSDP keeps weights gathered from the forward pass to the backward. */
  bool replicates_stream; /* Tensor parallelism, without sequence parallelism. */
} pp_gpu_tuning;

/* Of every kind. */
int pp_pipeline_layers(const pp_model *model);

/* A chunk is what one stage runs in one go. Each needs a piece of the model. */
int pp_most_pipeline_chunks(const pp_model *model, pp_framework framework);

/* The layers in each of `chunks`, in the model's order. */
void pp_deal_layers(const pp_model *model, pp_dealing dealing, int chunks, int *out_layers);

#endif
