#include "frameworks/maxtext/refusals.h"

#include "frameworks/maxtext/kernels.h"
#include <math.h>

static const char *refuses_preferences(const pp_job *job) {
  if (!job->model->maxtext.has_dpo)
    return "its DPO trainer takes only the models that it has a Hugging Face config for";
  if (job->lora_rank > 0)
    return "its DPO trainer makes no adapters";
  if (job->model->maxtext.predicts_ahead)
    return "its DPO trainer does not train the layers that predict ahead";
  if (job->weight_storage != PP_STORE_BF16)
    return "its DPO reference has the weights' type and a bf16 one was priced, so give "
           "--weight-dtype bf16";
  return NULL;
}

static const char *refuses_training(const pp_job *job, int zero) {
  if (job->task == PP_GRPO)
    return "its GRPO trainer needs vLLM on TPUs, so no options for it could be tested";
  const char *reason = job->task == PP_DPO ? refuses_preferences(job) : NULL;
  if (reason)
    return reason;
  if (job->images > 0)
    return "it trains on images only through a dataset's own pipeline, whose options are not "
           "written";
  if (job->optimizer == PP_ADAFACTOR)
    return "it has no Adafactor";
  if (job->optimizer == PP_MUON && (job->lora_rank > 0 || !job->model->maxtext.manners.has_muon))
    return "it has no Muon for these weights";
  if (job->lora_rank > 0 && job->task != PP_SFT)
    return "only its fine-tuning trainer makes adapters, so --lora needs --task sft";
  if (job->lora_rank > 0 && job->weight_storage == PP_STORE_F32)
    return "its adapters work only on bf16 or quantised weights";
  if (job->lora_rank > 0 && job->precision == PP_INT8_MATMUL)
    return "it cannot put adapters on int8 matmuls";
  if (job->lora_rank == 0 && job->weight_storage == PP_STORE_BF16 &&
      job->gradient_storage == PP_STORE_F32)
    return "its gradients are no wider than the weights";
  if (zero == 2)
    return "it shards no gradients over dp, so it has no --zero 2";
  if (zero == 1 && job->optimizer == PP_SGD)
    return "it has --zero 1 only for an optimizer with moments";
  if (zero == 1 && pp_maxtext_uses_tunix(job))
    return "its fine-tuning trainers have no --zero 1";
  return NULL;
}

static const char *refuses_kernels(const pp_job *job) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  const pp_said *said = job->tuning.switches;
  if (!job->plain_attention && job->seq % PP_SPLASH_LEAST_BLOCK != 0)
    return "its flash attention needs a --seq that is a multiple of 128";
  if (!job->plain_attention && model->has_no_flash)
    return "it has no flash kernel for this model, so give --attention plain";
  if (!job->plain_attention && model->has_indexer && job->lora_rank > 0)
    return "it makes adapters for sparse attention only with --attention plain";
  if (job->lora_rank > 0 && model->manners.nests_scans && said[PP_UNROLLED_LAYERS] == PP_NO)
    return "it cannot make adapters inside this model's nested scans, so give --layers unrolled";
  if (job->capacity_factor > 0 && (model->has_expert_biases || model->manners.is_dropless))
    return "it runs this model's experts only dropless";
  if (said[PP_UNROLLED_LAYERS] == PP_NO && model->cannot_scan)
    return "it cannot scan this model's layers";
  if (said[PP_FUSED_LOSS] == PP_YES)
    return "it has no fused loss; --vocab-tiling saves the same memory";
  if (said[PP_QUANTIZED_GATHERS] == PP_YES && job->precision == PP_INT8_MATMUL)
    return "it gathers quantised weights only in fp8";
  return NULL;
}

const char *pp_maxtext_refuses_job(const pp_job *job, const pp_layout *layout) {
  if (!job->model->maxtext.block || !job->model->maxtext_options[0])
    return "it has no such model";
  if (job->model->maxtext.is_m3)
    return "it has this model only in its m3 back end, whose kernels and sharding are not the "
           "ones that were priced";
  const char *reason = refuses_training(job, layout->zero);
  return reason ? reason : refuses_kernels(job);
}

static const char *refuses_ring(const pp_job *job, int shards) {
  if (job->model->maxtext.has_latent_attention)
    return "its ring attention cannot pack sequences under latent attention";
  if (job->seq % ((long long)shards * shards) != 0)
    return "its ring attention needs the square of --cp to divide --seq";
  return NULL;
}

static const char *refuses_ulysses(const pp_maxtext_facts *model, const int *mesh) {
  int key_value_heads = model->key_value_heads / mesh[PP_TP];
  if (model->has_latent_attention)
    return "it has no Ulysses for latent attention";
  if (model->query_heads / mesh[PP_TP] % mesh[PP_CP] != 0)
    return "Ulysses needs --tp x --cp to divide the query heads";
  if (key_value_heads % mesh[PP_CP] != 0 && mesh[PP_CP] % key_value_heads != 0)
    return "Ulysses needs --cp to divide a device's key-value heads, or to be a multiple of them";
  return NULL;
}

static const char *refuses_context(const pp_job *job, const int *mesh) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  pp_context_strategy strategy = job->tuning.context_strategy;
  int shards = mesh[PP_CP];
  if (model->has_recurrence && !model->manners.has_gated_delta)
    return "it has no --cp for this model's recurrence";
  if (model->has_recurrence && job->lora_rank > 0)
    return "it cannot make adapters for a recurrence under --cp";
  if (model->selects_keys)
    return "it has no --cp for sparse attention in the kernel that was priced";
  bool is_balanced = pp_maxtext_balances_context(job);
  if (is_balanced && model->predicts_ahead)
    return "it cannot balance a causal mask over --cp while it predicts several tokens ahead";
  if (is_balanced && (shards % 2 != 0 || job->seq % (2 * shards) != 0))
    return "it balances a causal mask only over an even --cp, twice which divides --seq";
  if (!job->plain_attention && job->seq / shards % PP_SPLASH_LEAST_BLOCK != 0)
    return "its flash attention needs a multiple of 128 tokens on each --cp shard";
  if (strategy == PP_CONTEXT_ALL_GATHER)
    return NULL;
  if (job->lora_rank > 0)
    return "it cannot make adapters under ring or Ulysses attention";
  if (job->plain_attention || model->has_local_attention || model->has_sinks)
    return "ring and Ulysses need flash attention, with no windows, chunks or sinks";
  return strategy == PP_CONTEXT_RING ? refuses_ring(job, shards) : refuses_ulysses(model, mesh);
}

static const char *refuses_pipeline(const pp_job *job, int stages) {
  int layers = job->model->maxtext.staged_layers;
  if (layers == 0)
    return "its pipeline repeats one kind of layer, and this model alternates";
  if (layers % stages != 0)
    return "--pp does not divide the layers that it puts in stages";
  if (job->tuning.switches[PP_UNROLLED_LAYERS] == PP_YES)
    return "its pipeline can fail on --layers unrolled";
  if (job->capacity_factor > 0 && job->precision == PP_INT8_MATMUL)
    return "its pipeline fails on int8 experts with a capacity";
  if (pp_maxtext_uses_tunix(job))
    return "fine-tuning loads a checkpoint, whose layers are not cut into stages";
  return NULL;
}

const char *pp_maxtext_refuses_layout(const pp_job *job, const pp_layout *layout) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  const int *mesh = layout->mesh;
  if (model->key_value_heads % mesh[PP_TP] != 0)
    return "it cannot replicate key-value heads, so --tp must divide them";
  if (model->tensor_unit % mesh[PP_TP] != 0)
    return "--tp must divide the model's width, its MLPs and its vocabulary";
  if (model->weight_unit % pp_weight_shards(layout) != 0)
    return model->has_latent_attention
               ? "fsdp x cp x ep must divide the model's width and the ranks of its attention"
               : "fsdp x cp x ep must divide the model's width";
  if (layout->zero == 1 && mesh[PP_FSDP] > 1)
    return "it has --zero 1 only with --fsdp 1";
  if (layout->zero == 1 && model->weight_unit % (mesh[PP_DP] * pp_weight_shards(layout)) != 0)
    return "its --zero 1 shards the optimizer only if dp x cp x ep divides the model's width";
  const char *reason = mesh[PP_CP] > 1 ? refuses_context(job, mesh) : NULL;
  if (!reason && mesh[PP_PP] > 1)
    reason = refuses_pipeline(job, mesh[PP_PP]);
  return reason;
}

const char *pp_maxtext_refuses_savings(const pp_job *job, const pp_layout *layout,
                                       const pp_savings *savings) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  if (pp_maxtext_uses_tunix(job) && (savings->offload_optimizer || savings->offload_parameters))
    return "its fine-tuning trainers keep no state on the host";
  if (job->task == PP_DPO && savings->vocab_tiling > 1)
    return "its DPO trainer has no --vocab-tiling";
  if (job->task == PP_DPO &&
      pp_maxtext_per_device_batch(job, layout) < pp_sequences_per_example(job))
    return "its DPO trainer takes at least one pair a device in each micro-batch";
  if (savings->remat.keeps_all && model->manners.always_remats && !pp_maxtext_unrolls_layers(job))
    return "it recomputes all of this model's scanned layers under --remat none";
  if (!savings->remat.keeps_all && model->manners.remats_only_scans &&
      pp_maxtext_unrolls_layers(job))
    return "it has no remat for this model's layers unless they are scanned";
  if (model->manners.has_unnamed_inputs &&
      pp_remat_keeping(&savings->remat, PP_TENSOR_LAYER_INPUT) == PP_OFFLOAD)
    return "it cannot offload the inputs of this model's layers";
  if (savings->vocab_tiling > 1 && !job->plain_attention && model->has_indexer && model->has_sinks)
    return "under --vocab-tiling, its flash kernel fails on sparse attention with sinks";
  if (savings->remat.keeps_all && layout->mesh[PP_PP] > 1)
    return "its pipeline has no --remat none";
  if (savings->offload_parameters && layout->grad_accum > 1)
    return "it cannot accumulate gradients for parameters on the host";
  if (savings->vocab_tiling > 1 &&
      fmod(pp_maxtext_per_device_batch(job, layout) * job->seq, savings->vocab_tiling) != 0)
    return "--vocab-tiling must divide the per-device batch times --seq";
  return NULL;
}

const char *pp_maxtext_refusal(const pp_job *job, const pp_plan *plan) {
  const char *reason = pp_maxtext_refuses_job(job, &plan->layout);
  if (!reason)
    reason = pp_maxtext_refuses_layout(job, &plan->layout);
  return reason ? reason : pp_maxtext_refuses_savings(job, &plan->layout, &plan->savings);
}
