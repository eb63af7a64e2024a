/* Rules on precision, kernels and which core runs what. */
#include "advice/rules.h"
#include "base/format.h"
#include "frameworks/maxtext/xla_flags.h"

static const double notable_attention_share = 0.1, dominant_attention_share = 0.4;

static void review_precision(const pp_review *review) {
  const pp_job *job = review->setup.job;
  const pp_chip *chip = review->setup.candidate->plan.layout.slice.chip;
  if (job->precision == PP_FP8_MATMUL && chip->flops_per_second[PP_FP8_MATMUL] > 0 &&
      job->tuning.switches[PP_QUANTIZED_GATHERS] != PP_NO)
    pp_advise(review->advice,
              (pp_advice){.rule = "fp8-recipe",
                          .gain_seconds = PP_GAIN_UNKNOWN,
                          .changes_training = true,
                          .fix = "weight_quantization_calibration_method=absmax",
                          .flags = "--quantized-gathers off"},
              "As in the published recipes, the weights have a fixed scale, so that they are "
              "gathered in fp8. If the loss suffers, use dynamic scales, which are slower.");
  for (int type = PP_INT8_MATMUL; job->precision == PP_BF16_MATMUL && type < PP_PRECISION_COUNT;
       type++) {
    pp_trial trial = pp_trial_of(review);
    trial.job.precision = type;
    double gain = pp_trial_gain(review, &trial);
    if (gain > 0 && chip->flops_per_second[type] > chip->flops_per_second[PP_BF16_MATMUL])
      pp_advise_trial(
          review, &trial,
          (pp_advice){
              .rule = pp_precision_names[type], .gain_seconds = gain, .changes_training = true},
          pp_label_printf(
              "%s's peak in %s is %.3gx that in bf16. Check that the loss still converges.",
              chip->name, pp_precision_names[type],
              chip->flops_per_second[type] / chip->flops_per_second[PP_BF16_MATMUL])
              .text);
  }
}

static void review_sparsecores(const pp_review *review) {
  pp_trial trial = pp_trial_of(review);
  const pp_plan *plan = &trial.candidate.plan;
  if (trial.job.sparsecore_offload ||
      plan->layout.slice.chip->collective_offload == PP_OFFLOAD_ABSENT)
    return;
  trial.job.sparsecore_offload = true;
  double gain = pp_trial_gain(review, &trial);
  pp_buffer fix = {0};
  pp_buffer_printf(&fix, "export LIBTPU_INIT_ARGS=\"$LIBTPU_INIT_ARGS");
  pp_spell_sparsecore_flags(&fix);
  pp_buffer_printf(&fix, "\"");
  if (gain > 0)
    pp_advise_trial(review, &trial,
                    (pp_advice){.rule = "sparsecore-offload",
                                .gain_seconds = gain,
                                .fix = pp_buffer_text(&fix)},
                    "Collectives hold up the TensorCores; the SparseCores can run them instead. "
                    "Put this after your other flags.");
  pp_buffer_free(&fix);
}

static void review_attention(const pp_review *review) {
  pp_trial trial = pp_trial_of(review);
  double share = pp_time_share(review, PP_TIME_ATTENTION);
  if (trial.job.plain_attention) {
    trial.job.plain_attention = false;
    double gain = pp_trial_gain(review, &trial);
    if (share > 0)
      pp_advise_trial(
          review, &trial,
          (pp_advice){.rule = "splash-attention",
                      .gain_seconds = gain > 0 ? gain : PP_GAIN_UNKNOWN},
          "Plain attention sends its scores through HBM; the flash kernel keeps them on the chip.");
    return;
  }
  int block = (int)pp_attention_block_tokens(trial.candidate.plan.layout.slice.chip->mxu_side,
                                             trial.job.seq);
  if (share >= notable_attention_share && block > 512 && trial.job.framework == PP_MAXTEXT &&
      trial.job.tuning.switches[PP_TUNED_ATTENTION] != PP_NO)
    pp_advise(
        review->advice,
        (pp_advice){.rule = "kernel-tiles",
                    .gain_seconds = PP_GAIN_UNKNOWN,
                    .fix = pp_label_printf("sa_block_q=%d sa_block_kv=%d", block, block).text},
        "Attention takes %s of the step, with the tuned blocks of the options. Try others "
        "around them, and halve them if VMEM runs out.",
        pp_format_percent(share).text);
  if (share >= dominant_attention_share)
    pp_advise(review->advice,
              (pp_advice){.rule = "max-logit",
                          .gain_seconds = PP_GAIN_UNKNOWN,
                          .changes_training = true,
                          .fix = "use_max_logit_estimate=VALUE  # your logits' known maximum"},
              "Attention takes %s of the step. If the range of its logits is known, the kernel can "
              "skip a reduction, at the risk of overflow.",
              pp_format_percent(share).text);
}

static void review_experts(const pp_review *review) {
  pp_trial trial = pp_trial_of(review);
  if (trial.job.capacity_factor == 0)
    return;
  trial.job.capacity_factor = 0;
  double gain = pp_trial_gain(review, &trial);
  if (gain > 0)
    pp_advise_trial(review, &trial,
                    (pp_advice){.rule = "megablox", .gain_seconds = gain, .changes_training = true},
                    "Each expert's rows are padded to its capacity. The grouped matmul pads less, "
                    "and drops no token.");
}

void pp_review_kernels(const pp_review *review) {
  review_precision(review);
  review_sparsecores(review);
  review_attention(review);
  review_experts(review);
}
