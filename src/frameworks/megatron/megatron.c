/* The names and the rules are those of its training/arguments.py and its TransformerConfig. */
#include "frameworks/megatron/megatron.h"

#include "frameworks/options.h"
#include <string.h>

static const char *refuses_job(const pp_job *job, const pp_chip *gpu) {
  if (job->model->kind != PP_MODEL_DECODER)
    return "they are written for decoders only";
  if (job->lora_rank > 0)
    return "pretrain_gpt.py has no LoRA";
  if (job->optimizer != PP_ADAMW || job->weight_storage != PP_STORE_F32 ||
      job->moment_storage != PP_STORE_F32)
    return "they are written for AdamW with f32 masters and moments";
  if (job->precision == PP_INT8_MATMUL)
    return "it does not train in int8";
  if (job->precision == PP_FP4_MATMUL)
    return "podplan knows its fp4 recipe for no GPU";
  if (job->precision == PP_FP8_MATMUL && gpu->flops_per_second[PP_FP8_MATMUL] == 0)
    return "this GPU has no fp8";
  if (job->gpu.is_unfused)
    return "they are written for its fused kernels, so not with --compile off";
  if (job->gpu.overlaps_tensor && job->gpu.replicates_stream)
    return "--async-tp needs sequence parallelism";
  return NULL;
}

static const char *refuses_mesh(const pp_job *job, const pp_layout *layout) {
  const int *mesh = layout->mesh;
  bool shares_heads = mesh[PP_CP] > 1 && job->tuning.context_strategy == PP_CONTEXT_ULYSSES;
  if (mesh[PP_FSDP] > 1)
    return "they are not written for its FSDP; use --dp, whose optimizer is sharded";
  if (!pp_tp_divides_key_value_heads(job->model, mesh[PP_TP] * (shares_heads ? mesh[PP_CP] : 1)))
    return "--tp, and with Ulysses tp x cp, must divide the key-value heads";
  if (job->seq % (mesh[PP_TP] * (mesh[PP_CP] > 1 ? 2 * mesh[PP_CP] : 1)) != 0)
    return "the sequence must be a multiple of tp, and of 2 x tp x cp with --cp";
  if (mesh[PP_TP] > 1 && job->gpu.replicates_stream && pp_model_routed_experts(job->model) > 0)
    return "experts with --tp need sequence parallelism";
  if (job->gpu.overlaps_tensor && mesh[PP_TP] > layout->slice.chip->node_size)
    return "--async-tp works within one node";
  return NULL;
}

static const char *refuses_plan(const pp_job *job, const pp_layout *layout,
                                const pp_savings *savings) {
  (void)job;
  int stages = layout->mesh[PP_PP];
  if (layout->zero > 1)
    return "its distributed optimizer is --zero 1";
  if (stages > 1 && layout->grad_accum > 1)
    return "all of a step's micro-batches go through its pipeline in one run";
  if (layout->virtual_stages > 1 && layout->microbatches % stages != 0)
    return "an interleaved pipeline needs a multiple of --pp micro-batches";
  if (savings->vocab_tiling > 1)
    return "it does not compute the logits in tiles";
  if (strcmp(savings->remat.name, "selective_op") == 0)
    return "its policies of remat are none and full";
  return NULL;
}

/* "Et*3|(t*4|)*6t*3L": the embedding, each chunk's layers, those that predict ahead, the loss. */
static void spell_uneven_layout(const pp_model *model, int chunks, pp_buffer *out) {
  int layers[PP_MOST_PIPELINE_CHUNKS];
  pp_deal_layers(model, PP_DEAL_EVENLY, chunks, layers);
  pp_buffer layout = {0};
  pp_buffer_printf(&layout, "Et*%d|", layers[0]);
  for (int first = 1, end = 1; first < chunks - 1; first = end) {
    while (end < chunks - 1 && layers[end] == layers[first])
      end++;
    pp_buffer_printf(&layout, "(t*%d|)*%d,", layers[first], end - first);
  }
  pp_buffer_printf(&layout, "t*%d", layers[chunks - 1]);
  if (pp_model_layers_ahead(model) > 0)
    pp_buffer_printf(&layout, "m*%d", pp_model_layers_ahead(model));
  pp_buffer_printf(&layout, "L");
  pp_buffer_printf(out, " --pipeline-model-parallel-layout ");
  pp_append_shell_word(out, pp_buffer_text(&layout));
  out->failed |= layout.failed;
  pp_buffer_free(&layout);
}

static void spell_mesh(const pp_gpu_run *run, pp_buffer *out) {
  static const char *const context_kinds[] = {[PP_CONTEXT_ALL_GATHER] = "all_gather",
                                              [PP_CONTEXT_RING] = "p2p",
                                              [PP_CONTEXT_ULYSSES] = "a2a"};
  const pp_job *job = run->job;
  const pp_layout *layout = &run->plan->layout;
  const int *mesh = layout->mesh;
  pp_buffer_printf(out, " --tensor-model-parallel-size %d", mesh[PP_TP]);
  if (mesh[PP_TP] > 1 && !job->gpu.replicates_stream)
    pp_buffer_printf(out, " --sequence-parallel%s",
                     job->gpu.overlaps_tensor ? " --tp-comm-overlap" : "");
  pp_buffer_printf(out, " --pipeline-model-parallel-size %d", mesh[PP_PP]);
  int chunks = mesh[PP_PP] * layout->virtual_stages;
  if (pp_pipeline_layers(job->model) % chunks != 0)
    spell_uneven_layout(job->model, chunks, out);
  else if (layout->virtual_stages > 1)
    pp_buffer_printf(out, " --num-virtual-stages-per-pipeline-rank %d", layout->virtual_stages);
  if (mesh[PP_CP] > 1)
    pp_buffer_printf(out, " --context-parallel-size %d --cp-comm-type %s", mesh[PP_CP],
                     context_kinds[job->tuning.context_strategy]);
  if (pp_model_routed_experts(job->model) > 0)
    pp_buffer_printf(out,
                     " --expert-model-parallel-size %d --moe-token-dispatcher-type alltoall "
                     "--moe-grouped-gemm --moe-permute-fusion",
                     mesh[PP_EP]);
}

static void spell_options(const pp_gpu_run *run, pp_buffer *out) {
  const pp_job *job = run->job;
  const pp_layout *layout = &run->plan->layout;
  pp_buffer_join(out, " ", "--seq-length %d --micro-batch-size %.0f --global-batch-size %d",
                 job->seq, pp_device_examples(job, layout), job->batch);
  if (run->steps > 0)
    pp_buffer_printf(out, " --train-iters %.0f", run->steps);
  spell_mesh(run, out);
  pp_buffer_printf(out, " --bf16 --overlap-grad-reduce");
  if (layout->zero > 0)
    pp_buffer_printf(out, " --use-distributed-optimizer --overlap-param-gather");
  if (job->gradient_storage == PP_STORE_BF16)
    pp_buffer_printf(out, " --grad-reduce-in-bf16");
  if (job->precision == PP_FP8_MATMUL)
    pp_buffer_printf(out, " --fp8-format hybrid --fp8-recipe tensorwise");
  if (job->plain_attention)
    pp_buffer_printf(out, " --attention-backend unfused");
  if (!job->gpu.has_unfused_loss)
    pp_buffer_printf(out, " --cross-entropy-loss-fusion --cross-entropy-fusion-impl te");
  if (!run->plan->savings.remat.keeps_all)
    pp_buffer_printf(
        out, " --recompute-granularity full --recompute-method uniform --recompute-num-layers 1");
}

static const char *what_to_add(const pp_gpu_run *run) {
  return run->job->gpu.has_unfused_loss
             ? "Add the model's own options, its data and its tokenizer."
             : "Add the model's own options, its data and its tokenizer. The fused loss needs "
               "Transformer Engine 2.19; with an older one, plan with --fused-cross-entropy off.";
}

/* It insists on this before Blackwell, so that a collective starts before the matmul beside it. */
static const char *environment(const pp_gpu_run *run) {
  const int *mesh = run->plan->layout.mesh;
  return mesh[PP_TP] * mesh[PP_CP] > 1 ? "CUDA_DEVICE_MAX_CONNECTIONS=1 " : "";
}

const pp_gpu_launcher pp_megatron = {.title = "Megatron",
                                     .version = "0.21.0",
                                     .program = "pretrain_gpt.py",
                                     .refuses_job = refuses_job,
                                     .refuses_mesh = refuses_mesh,
                                     .refuses_plan = refuses_plan,
                                     .spell_options = spell_options,
                                     .what_to_add = what_to_add,
                                     .environment = environment};
