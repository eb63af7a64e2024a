#include "advice/rules.h"

#include "base/format.h"
#include "job/legality.h"

static const double least_worthwhile_gain = 0.01;

double pp_trial_gain(const pp_review *review, pp_trial *trial) {
  const pp_job *job = review->setup.job;
  pp_plan *plan = &trial->candidate.plan;
  if (pp_check_layout(&trial->job, &plan->layout, NULL) != PP_OK ||
      !pp_vocab_tiling_divides(&trial->job, &plan->layout, plan->savings.vocab_tiling) ||
      pp_maxtext_refuses_change(&review->setup, &(pp_setup){&trial->job, &trial->candidate}))
    return 0;
  const pp_estimate *estimate = &trial->candidate.estimate;
  trial->candidate.estimate = pp_estimate_plan(&trial->job, plan);
  double seconds = review->setup.candidate->estimate.time.seconds;
  double steps = (double)job->batch * job->seq / ((double)trial->job.batch * trial->job.seq);
  double gain = seconds - steps * estimate->time.seconds;
  pp_fit_rule fit = review->options->fit;
  fit.least_probability =
      fmin(fit.least_probability,
           review->setup.candidate->estimate.memory.fit_probability - PP_EQUAL_CHANCES);
  return pp_memory_fits(&estimate->memory, fit) && gain >= least_worthwhile_gain * seconds ? gain
                                                                                           : 0;
}

void pp_advise_trial(const pp_review *review, const pp_trial *trial, pp_advice advice,
                     const char *message) {
  pp_setup changed = {&trial->job, &trial->candidate};
  pp_buffer options = {0}, flags = {0};
  pp_spell_maxtext(review->is_hypothetical ? NULL : &review->setup, &changed, &options);
  pp_spell_flags(review->typed, &review->setup, &changed, review->is_hypothetical, &flags);
  advice.flags = pp_buffer_text(&flags);
  if (!advice.fix)
    advice.fix = pp_buffer_text(options.length > 0 ? &options : &flags);
  double chance = trial->candidate.estimate.memory.fit_probability;
  bool loses_safety = pp_memory_fits(&review->setup.candidate->estimate.memory, pp_safe_fit) &&
                      !pp_memory_fits(&trial->candidate.estimate.memory, pp_safe_fit);
  pp_advise(
      review->advice, advice, "%s%s", message,
      loses_safety
          ? pp_label_printf(" The chance to fit falls to %s.", pp_format_chance(chance).text).text
          : "");
  review->advice->out_of_memory |= options.failed || flags.failed;
  pp_buffer_free(&options);
  pp_buffer_free(&flags);
}

void pp_review_plan(const pp_review *review) {
  if (pp_job_is_on_gpus(review->setup.job)) {
    pp_review_gpus(review);
    return;
  }
  pp_review_hosts(review);
  pp_review_sharding(review);
  pp_review_shapes(review);
  pp_review_kernels(review);
  pp_review_tuning(review);
}
