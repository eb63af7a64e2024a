/* Rules on the mesh, the batch and what is recomputed. */
#include "advice/rules.h"
#include "base/format.h"
#include "job/legality.h"

/* Below this the batch is not the trouble, and a larger one changes training for little. */
static const double least_batch_gain = 0.03;
static const double communication_bound_share = 0.3;
enum { LARGEST_BATCH_GROWTH = 16 };

/* Moves a factor of devices from one mesh axis to another, and keeps the best such move. */
static double best_move(const pp_review *review, pp_mesh_axis from, pp_mesh_axis to, int most,
                        pp_trial *out_best) {
  const pp_layout *layout = &review->setup.candidate->plan.layout;
  double best_gain = 0;
  for (int factor = 2; factor <= most && layout->mesh[from] % factor == 0; factor *= 2) {
    pp_trial trial = pp_trial_of(review);
    pp_layout *moved = &trial.candidate.plan.layout;
    moved->mesh[from] /= factor, moved->mesh[to] *= factor;
    if (to == PP_PP)
      moved->microbatches = moved->mesh[PP_PP];
    double gain = pp_trial_gain(review, &trial);
    if (gain > best_gain)
      best_gain = gain, *out_best = trial;
  }
  return best_gain;
}

static void review_mesh(const pp_review *review) {
  const pp_layout *layout = &review->setup.candidate->plan.layout;
  int all = pp_slice_total_devices(&layout->slice);
  bool pairs = layout->slice.chip->devices_per_chip > 1 && layout->mesh[PP_TP] == 1;
  const struct {
    const char *rule;
    pp_mesh_axis from, to;
    int most;
    const char *message;
  } moves[] = {
      {"tp-bound", PP_TP, PP_FSDP, all,
       "Tensor parallelism moves more than the links can hide; use less of it."},
      {"fsdp-default", PP_DP, PP_FSDP, all,
       "Sharding the weights costs less than updating a whole copy on each replica."},
      {"context-parallel", PP_CP, PP_FSDP, all,
       "The sequences fit with less context parallelism, which saves gathering their keys and "
       "values."},
      {"expert-parallel", PP_FSDP, PP_EP, all,
       "Sending tokens to their experts moves less than gathering the experts' weights."},
      {"expert-parallel", PP_EP, PP_FSDP, all,
       "Sending tokens to their experts costs more than gathering the experts' weights would."},
      {"chiplet-tp", PP_FSDP, PP_TP, pairs ? 2 : 0,
       "The two devices of a chip have a fast link; use it for tensor parallelism."},
      {"pipeline", PP_DP, PP_PP, review->setup.job->lora_rank > 0 ? 0 : layout->slice.slices,
       "A pipeline sends less between slices than summing gradients does."},
  };
  for (size_t i = 0; i < PP_COUNT(moves); i++) {
    pp_trial trial;
    double gain = best_move(review, moves[i].from, moves[i].to, moves[i].most, &trial);
    if (gain > 0)
      pp_advise_trial(review, &trial, (pp_advice){.rule = moves[i].rule, .gain_seconds = gain},
                      moves[i].message);
  }
}

static void review_intensity(const pp_review *review) {
  const pp_job *job = review->setup.job;
  double share = 0;
  pp_time_part largest = PP_FIRST_NETWORK_TIME;
  for (pp_time_part part = PP_FIRST_NETWORK_TIME; part <= PP_TIME_DCN; part++) {
    share += pp_time_share(review, part);
    largest = pp_time_share(review, part) > pp_time_share(review, largest) ? part : largest;
  }
  if (share >= communication_bound_share)
    pp_advise(review->advice,
              (pp_advice){
                  .rule = "intensity-first",
                  .gain_seconds = PP_GAIN_UNKNOWN,
                  .fix = "podplan plan MODEL --tokens N --days D  # compares slice sizes by cost"},
              "Communication takes %s of the step, most of it %s. At %s tokens a device, fewer "
              "chips would be used better.",
              pp_format_percent(share).text, pp_time_part_names[largest].label,
              pp_format_number((double)job->batch * job->seq /
                               pp_slice_total_devices(&review->setup.candidate->plan.layout.slice))
                  .text);
}

/* Searches the remat policy on the trial's mesh and, if `widely`, the tiles and the accumulation.
 */
static bool search_savings(pp_trial *trial, pp_fit_rule fit, bool widely) {
  pp_choices choices = {trial->candidate.plan, .shape_fixed = true, .twist_fixed = true,
                        .offload_fixed = true};
  if (widely)
    choices.plan.layout.grad_accum = choices.plan.savings.vocab_tiling = 0;
  pp_search_options options = {.top = 1, .threads = 1, .fit = fit};
  pp_search_outcome outcome;
  return pp_search(&trial->job, &choices, &options, &trial->candidate, &outcome, NULL) == PP_OK &&
         outcome.count > 0;
}

static void review_remat(const pp_review *review) {
  pp_trial trial = pp_trial_of(review);
  if (!search_savings(&trial, review->options->fit, false))
    return;
  double gain = pp_trial_gain(review, &trial);
  if (gain > 0)
    pp_advise_trial(
        review, &trial, (pp_advice){.rule = "remat", .gain_seconds = gain},
        pp_label_printf(
            "Recomputing takes %s of the step. This policy is faster, and needs %s of HBM.",
            pp_format_percent(pp_time_share(review, PP_TIME_REMAT)).text,
            pp_format_bytes(trial.candidate.estimate.memory.hbm_bytes).text)
            .text);
}

/* For a plan that may well not fit: the nearest safe one on its mesh, or else larger changes. */
static void review_margin(const pp_review *review) {
  const pp_estimate *estimate = &review->setup.candidate->estimate;
  if (pp_memory_fits(&estimate->memory, pp_safe_fit))
    return;
  pp_trial trial = pp_trial_of(review);
  if (!search_savings(&trial, pp_safe_fit, true)) {
    pp_review safely = *review;
    safely.options = &(pp_search_options){.threads = review->options->threads, .fit = pp_safe_fit};
    if (review->choices)
      pp_review_shortage(&safely, review->choices);
    return;
  }
  const pp_estimate *safer = &trial.candidate.estimate;
  double slower = safer->time.seconds / estimate->time.seconds - 1;
  pp_advise_trial(
      review, &trial,
      (pp_advice){.rule = "hbm-margin", .is_for_safety = true, .gain_seconds = PP_GAIN_UNKNOWN},
      pp_label_printf("The chance to fit is only %s. This raises it to %s, and is %s %s.",
                      pp_format_chance(estimate->memory.fit_probability).text,
                      pp_format_chance(safer->memory.fit_probability).text,
                      pp_format_percent(fabs(slower)).text, slower < 0 ? "faster" : "slower")
          .text);
}

static void review_batch(const pp_review *review) {
  const pp_job *job = review->setup.job;
  pp_trial best = pp_trial_of(review);
  double best_gain = 0, seconds = review->setup.candidate->estimate.time.seconds;
  for (int growth = 2; growth <= LARGEST_BATCH_GROWTH && job->batch <= (1 << 30) / growth;
       growth *= 2) {
    pp_trial trial = pp_trial_of(review);
    trial.job.batch *= growth;
    double gain = pp_trial_gain(review, &trial);
    if (gain >= best_gain + least_batch_gain * seconds)
      best_gain = gain, best = trial;
  }
  if (best_gain > 0)
    pp_advise_trial(
        review, &best,
        (pp_advice){.rule = "small-batch", .gain_seconds = best_gain, .changes_training = true},
        pp_label_printf(
            "A batch of %d also fits, and spreads the fixed costs of a step over more work.",
            best.job.batch)
            .text);
}

void pp_review_sharding(const pp_review *review) {
  review_mesh(review);
  review_remat(review);
  review_margin(review);
  review_batch(review);
  review_intensity(review);
}
