/* The tuning rules for a plan on GPUs. Their fixes are podplan's flags. */
#include "advice/rules.h"

#include "base/format.h"
#include "frameworks/gpus.h"
#include "train/choices.h"

/* Advises the trial if it gains, and does not lose the plan its options. */
static void offer(const pp_review *review, pp_trial *trial, pp_advice advice, const char *message) {
  const char *refusal = pp_gpu_refusal(&trial->job, &trial->candidate.plan);
  if (refusal && refusal != pp_gpu_refusal(review->setup.job, &review->setup.candidate->plan))
    return;
  advice.gain_seconds = pp_trial_gain(review, trial);
  if (advice.gain_seconds > 0)
    pp_advise_trial(review, trial, advice, message);
}

static void review_switches(const pp_review *review) {
  const pp_job *job = review->setup.job;
  pp_trial trial = pp_trial_of(review);
  trial.job.gpu.is_unfused = false;
  trial.job.gpu.has_unfused_loss = false;
  offer(review, &trial, (pp_advice){.rule = "compile"},
        "Each norm, rotation and activation makes its own passes through HBM; fuse them.");
  trial = pp_trial_of(review);
  trial.job.gpu.overlaps_tensor = true;
  offer(review, &trial, (pp_advice){.rule = "async-tp"},
        "Each matmul waits for a tensor collective, which can run beside it in pieces.");
  trial = pp_trial_of(review);
  trial.job.gpu.keeps_gathered = true;
  offer(review, &trial, (pp_advice){.rule = "reshard"},
        "There is HBM to keep the weights gathered, which saves gathering them again for the "
        "backward pass.");
  trial = pp_trial_of(review);
  trial.job.plain_attention = false;
  offer(review, &trial, (pp_advice){.rule = "splash-attention"},
        "Attention's scores go through HBM; use a flash kernel.");
  trial = pp_trial_of(review);
  trial.job.precision = PP_FP8_MATMUL;
  if (job->precision == PP_BF16_MATMUL)
    offer(review, &trial, (pp_advice){.rule = "fp8", .changes_training = true},
          "This GPU multiplies faster in fp8. Check that the loss still converges.");
}

/* The largest of the parts of a step that a layout decides, as a rule and in words. */
static pp_label name_cause(const pp_review *review, const char **out_rule) {
  const pp_layout *layout = &review->setup.candidate->plan.layout;
  static const struct {
    pp_time_part part;
    const char *rule, *cause;
  } causes[] = {
      {PP_TIME_TENSOR, "tp-bound", "Tensor collectives take"},
      {PP_TIME_PIPELINE, "pipeline", "The pipeline's stages wait for"},
      {PP_TIME_REMAT, "remat", "Recomputing takes"},
      {PP_TIME_OVERHEAD, "host-bound",
       "The GPUs wait for the host to launch their small kernels for"},
      {PP_TIME_FSDP, "sharding", "Gathering weights takes"},
      {PP_TIME_EXPERT, "expert-parallel", "Sending tokens to their experts takes"},
      {PP_TIME_CONTEXT, "context-parallel", "Sharing sequences takes"},
      {PP_TIME_DATA, "sharding", "Summing gradients takes"},
  };
  size_t worst = 0;
  for (size_t i = 1; i < PP_COUNT(causes); i++) {
    if (pp_time_share(review, causes[i].part) > pp_time_share(review, causes[worst].part))
      worst = i;
  }
  bool leaves_node =
      causes[worst].part == PP_TIME_TENSOR && layout->mesh[PP_TP] > layout->slice.chip->node_size;
  *out_rule = causes[worst].rule;
  return pp_label_printf("%s %s of the step.",
                         leaves_node ? "Tensor collectives leave the node, and take"
                                     : causes[worst].cause,
                         pp_format_percent(pp_time_share(review, causes[worst].part)).text);
}

/* The mesh, the micro-batches and remat trade against each other, so the fix is the best plan. */
static void review_layout(const pp_review *review) {
  if (!review->choices || !review->choices->remat_fixed)
    return;
  const pp_plan *plan = &review->setup.candidate->plan;
  pp_choices open = {.plan.layout.slice = plan->layout.slice};
  pp_search_options options = {.top = 1,
                               .threads = review->options->threads,
                               .fit = review->options->fit,
                               .slowest_seconds = review->setup.candidate->estimate.time.seconds};
  pp_trial trial = pp_trial_of(review);
  pp_search_outcome outcome;
  if (pp_search(&trial.job, &open, &options, &trial.candidate, &outcome, NULL) != PP_OK ||
      outcome.count == 0)
    return;
  pp_advice advice = {0};
  pp_label cause = name_cause(review, &advice.rule);
  offer(review, &trial, advice,
        pp_label_printf("%s The best plan has %s.", cause.text,
                        pp_spell_mesh(&trial.candidate.plan.layout).text)
            .text);
}

static void review_input(const pp_review *review) {
  double waiting = review->setup.candidate->estimate.time.parts[PP_TIME_INPUT];
  if (waiting > 0)
    pp_advise(review->advice,
              (pp_advice){.rule = "input-bound",
                          .gain_seconds = waiting,
                          .fix = "# give the data loader more workers, or tokenize ahead"},
              "The GPUs wait for input for %s of the step.",
              pp_format_percent(pp_time_share(review, PP_TIME_INPUT)).text);
}

void pp_review_gpus(const pp_review *review) {
  review_input(review);
  pp_review_padding(review, "# pack examples into full sequences in the data loader");
  review_layout(review);
  review_switches(review);
}
