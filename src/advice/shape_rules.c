/* Rules on sizes that do not fill the hardware's tiles. */
#include "advice/rules.h"
#include "base/format.h"
#include "train/flops.h"

/* Below this share of the step, a size that the user may not be free to change is not worth a line.
 */
static const double least_reshaping_gain = 0.001;

/* Rounding up costs no time and adds useful work, so the gain is counted for the same FLOPs. */
static double gain_for_same_flops(const pp_review *review, const pp_job *reshaped,
                                  const pp_estimate *estimate) {
  const pp_candidate *candidate = review->setup.candidate;
  const pp_savings *savings = &candidate->plan.savings;
  double seconds = candidate->estimate.time.seconds;
  double gain = seconds - estimate->time.seconds *
                              pp_count_flops(review->setup.job, savings).model /
                              pp_count_flops(reshaped, savings).model;
  return gain >= least_reshaping_gain * seconds ? gain : 0;
}

static double gain_of_reshaping(const pp_review *review, const pp_job *reshaped) {
  pp_estimate estimate = pp_estimate_plan(reshaped, &review->setup.candidate->plan);
  return gain_for_same_flops(review, reshaped, &estimate);
}

typedef struct {
  double size, rounded;
} rounding;

/* Sizes below one tile are another rule's. Keeps the rounding that wastes the largest share. */
static void round_size(double *size, double tile, rounding *worst) {
  double rounded = pp_round_up(*size, tile);
  if (*size < tile)
    return;
  if (rounded / *size > worst->rounded / worst->size)
    *worst = (rounding){*size, rounded};
  *size = rounded;
}

static void review_widths(const pp_review *review) {
  const pp_layout *layout = &review->setup.candidate->plan.layout;
  double side = layout->slice.chip->mxu_side, split_side = side * layout->mesh[PP_TP];
  pp_job job = *review->setup.job;
  pp_model model = *job.model;
  job.model = &model;
  rounding worst = {1, 1};
  const pp_node *end = model.graph.nodes + pp_model_text_nodes(&model);
  for (pp_node *node = model.graph.nodes; node < end; node++) {
    if (node->op != PP_OP_WEIGHT || node->weight.is_table || pp_model_reads_images(&model) ||
        node->features.meaning == PP_AXIS_PLAIN ||
        (node->features.meaning == PP_AXIS_HEADS && !node->weight.takes_adapter))
      continue;
    bool splits_inputs = pp_splits_inputs(&node->weight);
    round_size(&node->weight.inputs.size, splits_inputs ? split_side : side, &worst);
    round_size(&node->features.size, splits_inputs ? side : split_side, &worst);
  }
  double gain = worst.rounded > worst.size ? gain_of_reshaping(review, &job) : 0;
  if (gain > 0)
    pp_advise(
        review->advice,
        (pp_advice){.rule = "padding",
                    .gain_seconds = gain,
                    .changes_training = true,
                    .fix = pp_label_printf(
                               "# make base_emb_dim, base_mlp_dim and vocab_size multiples of %.0f",
                               split_side)
                               .text},
        "Matmuls are padded to the MXU's %.0f columns: a size of %.0f costs as much as %.0f.", side,
        worst.size, worst.rounded);
}

static void review_sequence(const pp_review *review) {
  pp_trial trial = pp_trial_of(review);
  int seq = trial.job.seq;
  if (pp_model_reads_images(trial.job.model) || seq % PP_LANES == 0)
    return;
  trial.job.seq = (int)pp_round_up(seq, PP_LANES);
  trial.candidate.estimate = pp_estimate_plan(&trial.job, &trial.candidate.plan);
  bool needs_another_plan =
      pp_maxtext_refuses_change(&review->setup, &(pp_setup){&trial.job, &trial.candidate});
  double gain =
      needs_another_plan ? 0 : gain_for_same_flops(review, &trial.job, &trial.candidate.estimate);
  pp_advise_trial(review, &trial,
                  (pp_advice){.rule = "padding",
                              .gain_seconds = gain > 0 ? gain : PP_GAIN_UNKNOWN,
                              .changes_training = true},
                  pp_label_printf("Attention pads a sequence of %d tokens to %d; use that length.",
                                  seq, trial.job.seq)
                      .text);
}

void pp_review_padding(const pp_review *review, const char *fix) {
  const pp_job *job = review->setup.job;
  /* Packed, the same real tokens take fewer steps of the same shape. */
  double padding = job->mean_tokens > 0 ? 1 - job->mean_tokens / job->seq : 0;
  if (padding >= 0.05)
    pp_advise(
        review->advice,
        (pp_advice){.rule = "bucketing",
                    .fix = fix,
                    .changes_training = true,
                    .gain_seconds = padding * review->setup.candidate->estimate.time.seconds},
        "%s of each sequence is padding. Pack examples together, or pad to a few fixed lengths.",
        pp_format_percent(padding).text);
}

static void review_lengths(const pp_review *review) {
  const pp_job *job = review->setup.job;
  if (pp_model_reads_images(job->model))
    return;
  pp_review_padding(review, "packing=true");
  if (job->mean_tokens == 0 && job->seq % PP_LANES != 0)
    pp_advise(
        review->advice,
        (pp_advice){.rule = "bucketing", .fix = "packing=true", .gain_seconds = PP_GAIN_UNKNOWN},
        "If %d is the longest of lengths that vary, each new length is a new compilation. Pack "
        "examples, or pad to a few multiples of %d; --mean-length gives the gain.",
        job->seq, PP_LANES);
}

static void review_heads(const pp_review *review) {
  int side = review->setup.candidate->plan.layout.slice.chip->mxu_side, narrowest = side;
  pp_job job = *review->setup.job;
  pp_model model = *job.model;
  job.model = &model;
  for (pp_node *node = model.graph.nodes; node < model.graph.nodes + model.graph.node_count;
       node++) {
    pp_attention *attention = &node->attention;
    if (node->op != PP_OP_ATTENTION || node->rows.meaning != PP_ROWS_OF_SEQUENCE ||
        attention->value_width == 0)
      continue;
    if (attention->query_key_width < narrowest)
      narrowest = attention->query_key_width;
    while (2 * attention->query_key_width <= side && attention->query_heads % 2 == 0) {
      attention->query_heads /= 2;
      attention->query_key_width *= 2;
      attention->value_width *= 2;
    }
  }
  double gain = narrowest < side ? gain_of_reshaping(review, &job) : 0;
  if (gain > 0)
    pp_advise(review->advice,
              (pp_advice){.rule = "mxu-size",
                          .gain_seconds = gain,
                          .changes_training = true,
                          .fix = pp_label_printf(
                                     "head_dim=%d  # with fewer heads; for a new model only", side)
                                     .text},
              "Heads of %d fill only part of an MXU that is %d wide.", narrowest, side);
}

/* XLA tiles a convolution by its batch and its channels. A transformer's rows are its tokens. */
static void review_rows(const pp_review *review) {
  const pp_job *job = review->setup.job;
  const pp_layout *layout = &review->setup.candidate->plan.layout;
  double examples = pp_device_examples(job, layout);
  if (fmod(examples * job->seq / layout->mesh[PP_CP], PP_SUBLANES) != 0)
    pp_advise(review->advice,
              (pp_advice){.rule = "batch-feature",
                          .gain_seconds = PP_GAIN_UNKNOWN,
                          .changes_training = true,
                          .fix = pp_label_printf("per_device_batch_size=%.0f",
                                                 pp_round_up(examples, PP_SUBLANES))
                                     .text},
              "A device's batch of %.0f does not fill tiles of %d rows.", examples, PP_SUBLANES);
}

void pp_review_shapes(const pp_review *review) {
  if (review->setup.job->lora_rank ==
      0) { /* A model that is being adapted has its shape already. */
    review_widths(review);
    review_heads(review);
  }
  review_sequence(review);
  review_lengths(review);
  review_rows(review);
}
