#include "cost/constants.h"

#include <stddef.h>

const char *const pp_framework_names[] = {"maxtext",     "torchxla", "axlearn",    "pax",
                                          "levanter",    "other",    "torchtitan", "megatron",
                                          "llm-foundry", "nanotron", NULL};

/* Each row is a name, a scope, a prior, its spread, a physical range and a meaning. */
const pp_constant_spec pp_constant_specs[PP_CONSTANT_COUNT] = {
    [PP_MATMUL_EFFICIENCY] = {"matmul_efficiency", PP_PER_CHIP, 0.94, 0.025, 0.5, 1,
                              "share of the MXU's peak that a large matmul reaches"},
    [PP_SOFTMAX_FLOPS] = {"softmax_flops", PP_PER_CHIP, 400, 0.5, 50, 4000,
                          "vector work on one attention score, in FLOPs that the MXU could do"},
    [PP_FRAMEWORK_SLOWDOWN] = {"slowdown", PP_PER_FRAMEWORK, 1, 0.08, 0.5, 4,
                               "compute time against MaxText's"},
    [PP_FLAX_SLOWDOWN] = {"flax_slowdown", PP_SHARED, 1, 0.03, 0.5, 2,
                          "compute time of a hand-written Flax trainer against its framework's"},
    [PP_TORCHAX_SLOWDOWN] = {"torchax_slowdown", PP_SHARED, 1, 0.03, 0.5, 2,
                             "the same for torchax"},
    [PP_MATMUL_TRAFFIC_EXPOSED] =
        {"matmul_traffic_exposed", PP_SHARED, 0.3, 0.4, 0.01, 1,
         "share of a matmul's HBM traffic that its pipeline fails to hide"},
    [PP_ATTENTION_BLOCK_SECONDS] = {"attention_block_seconds", PP_SHARED, 3.5e-07, 0.3, 5e-08,
                                    2e-06,
                                    "one step of the flash kernel's grid, beyond its arithmetic"},
    [PP_STREAM_PASSES] = {"stream_passes", PP_SHARED, 2, 0.4, 0.2, 6,
                          "HBM passes over a tensor for a norm, a residual or a rotation"},
    [PP_ACTIVATION_PASSES] =
        {"activation_passes", PP_SHARED, 1, 0.4, 0.1, 4,
         "HBM passes over the operands of an activation or the loss; 0 if it fused whole"},
    [PP_SCORE_PASSES] = {"score_passes", PP_SHARED, 3, 0.3, 2, 10,
                         "HBM passes over the scores of plain attention"},
    [PP_INT8_PASSES] = {"int8_passes", PP_SHARED, 1.5, 0.4, 0.1, 4,
                        "HBM passes over a matmul's operands to quantise them to int8"},
    [PP_FP8_PASSES] = {"fp8_passes", PP_SHARED, 1.5, 0.4, 0.1, 4, "the same for fp8"},
    [PP_GROUPED_EFFICIENCY] = {"grouped_efficiency", PP_SHARED, 0.75, 0.15, 0.3, 1,
                               "speed of the experts' grouped matmul against a plain one"},
    [PP_ROW_SECONDS_PER_GIGABYTE] = {"row_seconds_per_gigabyte", PP_SHARED, 0.003, 0.5, 0.0005,
                                     0.02, "a TensorCore's time to move rows by their index"},
    [PP_GATHERED_WEIGHT_PASSES] = {"gathered_weight_passes", PP_SHARED, 2, 0.5, 0.1, 6,
                                   "HBM passes to assemble and lay out weights in a collective"},
    [PP_LINK_EFFICIENCY] = {"link_efficiency", PP_SHARED, 0.78, 0.07, 0.5, 1,
                            "share of the links' bandwidth that a collective reaches"},
    [PP_SPLIT_AXIS_EFFICIENCY] = {"split_axis_efficiency", PP_SHARED, 0.6, 0.25, 0.2, 1,
                                  "what is left of that on part of a physical axis"},
    [PP_COLLECTIVE_STALL] =
        {"collective_stall", PP_SHARED, 0.5, 0.35, 0.01, 1,
         "share of a weight collective's time that the TensorCore spends running it"},
    [PP_SPARSECORE_STALL] = {"sparsecore_stall", PP_SHARED, 0.4, 0.3, 0.01, 1,
                             "what is left of a collective's stall when SparseCores run it"},
    [PP_ACTIVATION_COLLECTIVE_EXPOSED] =
        {"activation_collective_exposed", PP_SHARED, 0.8, 0.2, 0.1, 1,
         "share of a tensor, expert or context collective that is not hidden in a matmul"},
    [PP_GRADIENT_COLLECTIVE_EXPOSED] = {"gradient_collective_exposed", PP_SHARED, 0.7, 0.25, 0.05,
                                        1, "the same for the data-parallel allreduce"},
    [PP_HOST_TRANSFER_EXPOSED] =
        {"host_transfer_exposed", PP_SHARED, 0.15, 0.5, 0.01, 1,
         "share of an offloaded activation's PCIe time that is not hidden"},
    [PP_DCN_EFFICIENCY] = {"dcn_efficiency", PP_SHARED, 0.4, 0.3, 0.05, 1,
                           "share of the data-centre network's bandwidth that is reached"},
    [PP_SLICE_WAIT] =
        {"slice_wait", PP_SHARED, 0.01, 0.6, 0.0001, 0.1,
         "share of a step spent waiting for other slices, over the root of their count"},
    [PP_STEP_OVERHEAD_SECONDS] = {"step_overhead_seconds", PP_PER_FRAMEWORK, 0.01, 0.7, 1e-05, 1,
                                  "dispatching a step and reading its metrics"},
    [PP_SQUEEZE_RECOMPUTE] =
        {"squeeze_recompute", PP_SHARED, 0.3, 0.4, 0.01, 1,
         "share of the forward pass that XLA reruns when it frees all that it can"},
    [PP_GATHERED_COPIES] =
        {"gathered_copies", PP_SHARED, 1, 0.2, 0.5, 2,
         "copies of each gathered weight that is alive, for prefetching and layout"},
    [PP_WORKING_COPIES] =
        {"working_copies", PP_SHARED, 1.2, 0.25, 0.5, 3,
         "HBM of a live activation over its bf16 size: less if fused, more with f32 copies"},
    [PP_EXPERT_COPIES] =
        {"expert_copies", PP_SHARED, 2, 0.25, 1, 5,
         "the same for routed rows, which are also sorted, padded and summed in f32"},
    [PP_LOGIT_BYTES] =
        {"logit_bytes", PP_SHARED, 2.2, 0.15, 2, 6,
         "HBM for a logit and its gradient, where the loss has its own backward rule"},
    [PP_PLAIN_LOGIT_BYTES] = {"plain_logit_bytes", PP_SHARED, 12, 0.2, 4, 22,
                              "the same where autodiff goes through an f32 log-softmax"},
    [PP_UNREUSED_SHARE] =
        {"unreused_share", PP_SHARED, 0.25, 0.4, 0.02, 1,
         "share of the loss's or the backward pass's buffers that the other fails to reuse"},
    [PP_SQUEEZED_SHARE] =
        {"squeezed_share", PP_SHARED, 0.2, 0.35, 0.02, 0.7,
         "share of the temporaries that XLA frees by recomputing when HBM is short"},
    [PP_BATCH_NORM_PASSES] =
        {"batch_norm_passes", PP_SHARED, 3, 0.5, 0.5, 10,
         "HBM passes over a feature map for its batch norm, activation and residual"},
    [PP_CACHE_READ_EFFICIENCY] = {"cache_read_efficiency", PP_SHARED, 0.8, 0.3, 0.1, 1,
                                  "speed of reading the KV cache against a plain copy"},
    [PP_SEQUENCE_OVERHEAD_SECONDS] =
        {"sequence_overhead_seconds", PP_SHARED, 2e-05, 1, 1e-07, 0.01,
         "a server's own work for each sequence in each decoding step"},
    [PP_GPU_MATMUL_EFFICIENCY] =
        {"gpu_matmul_efficiency", PP_PER_CHIP, 0.7, 0.15, 0.4, 0.98,
         "share of the peak that a large matmul sustains within the power limit"},
    [PP_GPU_FP8_EFFICIENCY] = {"gpu_fp8_efficiency", PP_PER_CHIP, 0.66, 0.15, 0.3, 0.98,
                               "the same in fp8"},
    [PP_GPU_GROUPED_EFFICIENCY] = {"gpu_grouped_efficiency", PP_SHARED, 0.8, 0.15, 0.4, 1,
                                   "speed of the experts' grouped matmul against a plain one"},
    [PP_GPU_TRAFFIC_EXPOSED] = {"gpu_traffic_exposed", PP_SHARED, 0.3, 0.6, 0.02, 1,
                                "share of a matmul's HBM traffic that its pipeline fails to hide"},
    [PP_GPU_KERNEL_SECONDS] = {"gpu_kernel_seconds", PP_SHARED, 6e-06, 0.5, 1e-06, 3e-05,
                               "filling the GPU with a kernel, and its last wave of tiles"},
    [PP_GPU_ATTENTION_EFFICIENCY] = {"gpu_attention_efficiency", PP_PER_FRAMEWORK, 0.8, 0.3, 0.3,
                                     1.25,
                                     "speed of the attention kernel's matmuls against plain ones"},
    [PP_GPU_PORTABLE_EFFICIENCY] =
        {"gpu_portable_efficiency", PP_PER_CHIP, 0.75, 0.2, 0.3, 1,
         "what is left of that for a kernel that, unlike cuDNN's, is not written for this GPU"},
    [PP_GPU_SOFTMAX_FLOPS] =
        {"gpu_softmax_flops", PP_SHARED, 80, 0.7, 10, 600,
         "vector work on one attention score, in FLOPs that the kernel could do"},
    [PP_GPU_VECTOR_PASSES] =
        {"gpu_vector_passes", PP_PER_FRAMEWORK, 2, 0.4, 0.7, 6,
         "HBM passes over a tensor for a norm, a residual, an activation or the loss"},
    [PP_GPU_UNFUSED_FACTOR] =
        {"gpu_unfused_factor", PP_SHARED, 2.5, 0.4, 1, 6,
         "how many times more those are without torch.compile or fused kernels"},
    [PP_GPU_CAST_PASSES] = {"gpu_cast_passes", PP_PER_FRAMEWORK, 0.8, 0.5, 0.1, 4,
                            "HBM passes over a matmul's operands to scale and cast them to fp8"},
    [PP_GPU_ROUTING_PASSES] = {"gpu_routing_passes", PP_SHARED, 3, 0.5, 1, 12,
                               "cost of moving a row by its index, in HBM passes"},
    [PP_GPU_WEIGHT_PASSES] =
        {"gpu_weight_passes", PP_PER_FRAMEWORK, 4, 0.6, 0.5, 24,
         "HBM passes over the weights in a micro-batch, to copy them and add up gradients"},
    [PP_GPU_DISPATCH_SECONDS] = {"gpu_dispatch_seconds", PP_PER_FRAMEWORK, 2e-05, 0.5, 3e-06, 2e-04,
                                 "the host's time to launch one op"},
    [PP_GPU_SLICE_SECONDS] = {"gpu_slice_seconds", PP_SHARED, 5e-06, 0.7, 1e-06, 3e-05,
                              "the host's time to copy one replica's slice of a tensor into place"},
    [PP_GPU_NVLINK_EFFICIENCY] = {"gpu_nvlink_efficiency", PP_SHARED, 0.75, 0.1, 0.5, 0.95,
                                  "share of NVLink's bandwidth that NCCL reaches"},
    [PP_GPU_NETWORK_EFFICIENCY] = {"gpu_network_efficiency", PP_SHARED, 0.85, 0.1, 0.4, 0.98,
                                   "the same for the network between nodes"},
    [PP_GPU_COLLECTIVE_STALL] =
        {"gpu_collective_stall", PP_PER_FRAMEWORK, 0.25, 0.7, 0.02, 1,
         "share of a weight's or a gradient's collective that stops compute"},
    [PP_GPU_ASYNC_EXPOSED] =
        {"gpu_async_exposed", PP_SHARED, 0.5, 0.4, 0.1, 1,
         "share of a tensor collective that shows when it is cut up into its matmul"},
    [PP_GPU_SPLIT_ATTENTION_LOSS] =
        {"gpu_split_attention_loss", PP_PER_FRAMEWORK, 0.15, 0.9, 0.01, 1.2,
         "what attention takes longer for running on others' keys a piece at a time"},
    [PP_GPU_STRAGGLER_SHARE] =
        {"gpu_straggler_share", PP_SHARED, 0.008, 0.7, 0.0005, 0.04,
         "share of a step spent waiting for the slowest host, for each doubling of hosts"},
    [PP_GPU_LOGIT_BYTES] = {"gpu_logit_bytes", PP_PER_FRAMEWORK, 8, 0.6, 1.5, 18,
                            "HBM for one logit, its f32 copies and its gradient"},
    [PP_GPU_ACTIVATION_COPIES] = {"gpu_activation_copies", PP_PER_FRAMEWORK, 1.05, 0.1, 0.8, 2,
                                  "HBM of what autograd keeps, over what the backward pass needs"},
    [PP_GPU_ALLOCATOR_FACTOR] = {"gpu_allocator_factor", PP_PER_FRAMEWORK, 1.04, 0.04, 1, 1.3,
                                 "HBM that PyTorch's allocator holds, over what is alive"},
    [PP_GPU_QUEUED_SCATTERS] =
        {"gpu_queued_scatters", PP_SHARED, 50, 0.5, 8, 256,
         "tensor reduce-scatters among the launches by which a host can lead its GPU"},
};

void pp_share_gpu_constants(pp_constants *constants) {
  double *value = constants->value;
  value[PP_FRAMEWORK_SLOWDOWN] = 1;
  value[PP_LOGIT_BYTES] = value[PP_GPU_LOGIT_BYTES];
  value[PP_WORKING_COPIES] = value[PP_GPU_ACTIVATION_COPIES];
  value[PP_EXPERT_COPIES] = value[PP_GPU_ACTIVATION_COPIES];
  constants->intervals[PP_MEMORY_INTERVAL] = constants->intervals[PP_GPU_MEMORY_INTERVAL];
}
