/* What to change when a job does not fit. Each lever opens a choice to the search or alters the
 * job; the least sets of levers with which some plan fits become advice. */
#include "advice/rules.h"
#include "base/format.h"

enum { MOST_SAME_TRAINING = 4, MOST_OTHER_TRAINING = 6, LORA_RANK = 16, SHORTEST_SEQ = 512 };

typedef enum {
  REMAT,
  VOCAB_TILING,
  FLASH,
  GRAD_ACCUM,
  OFFLOAD,
  MESH,
  FIRST_TRAINING_LEVER,
  NARROW_STATE = FIRST_TRAINING_LEVER,
  BF16_WEIGHTS,
  ADAFACTOR,
  SMALLER_BATCH,
  SHORTER_SEQ,
  LORA,
  QUANTISED_LORA,
  LEVERS
} lever;

enum { ALL_SAME_TRAINING = (1U << FIRST_TRAINING_LEVER) - 1 };

static const struct {
  const char *rule, *phrase;
} levers[LEVERS] = {
    [REMAT] = {"remat", "keep fewer activations in HBM"},
    [VOCAB_TILING] = {"vocab-tiling", "compute the logits in tiles"},
    [FLASH] = {"splash-attention", "use flash attention"},
    [GRAD_ACCUM] = {"grad-accum", "accumulate gradients over micro-batches"},
    [OFFLOAD] = {"offload", "offload state to the host"},
    [MESH] = {"sharding", "shard differently"},
    [NARROW_STATE] = {"state-dtype", "use bf16 for gradients and first moments"},
    [BF16_WEIGHTS] = {"weight-dtype", "store weights and their state in bf16"},
    [ADAFACTOR] = {"optimizer", "use Adafactor, which MaxText lacks"},
    [SMALLER_BATCH] = {"smaller-batch", "lower the batch"},
    [SHORTER_SEQ] = {"shorter-sequence", "shorten the sequences"},
    [LORA] = {"lora", "train LoRA adapters on frozen bf16 weights"},
    [QUANTISED_LORA] = {"lora", "train LoRA adapters on frozen 4-bit weights"},
};

static void set_storage(pp_job *job, pp_storage weights, pp_storage rest) {
  job->weight_storage = weights;
  job->moment_storage = job->gradient_storage = rest;
}

/* Returns false if the lever has nothing, or nothing more, to give. */
static bool pull(lever which, pp_job *job, pp_choices *choices) {
  pp_layout *layout = &choices->plan.layout;
  pp_job was = *job;
  bool adaptable = job->model->kind != PP_MODEL_CONVOLUTIONAL, gives = false;
  switch (which) {
  case REMAT:
    gives = choices->remat_fixed, choices->remat_fixed = false;
    return gives;
  case OFFLOAD:
    gives = choices->offload_fixed, choices->offload_fixed = false;
    return gives;
  case VOCAB_TILING:
    gives = choices->plan.savings.vocab_tiling > 0, choices->plan.savings.vocab_tiling = 0;
    return gives;
  case GRAD_ACCUM:
    gives = layout->grad_accum > 0, layout->grad_accum = 0;
    if (pp_job_is_on_gpus(job)) {
      layout->microbatches = 0;
      choices->micro_batch = 0;
    }
    return gives;
  case MESH:
    for (int axis = 0; axis < PP_MESH_AXES; axis++)
      gives |= layout->mesh[axis] != 0, layout->mesh[axis] = 0;
    layout->microbatches = 0;
    layout->virtual_stages = 0;
    return gives;
  case FLASH:
    job->plain_attention = false;
    return was.plain_attention;
  case NARROW_STATE:
    set_storage(job, job->weight_storage, PP_STORE_BF16);
    return !job->lora_rank &&
           (was.moment_storage == PP_STORE_F32 || was.gradient_storage == PP_STORE_F32);
  case BF16_WEIGHTS:
    set_storage(job, PP_STORE_BF16, job->lora_rank ? PP_STORE_F32 : PP_STORE_BF16);
    return was.weight_storage == PP_STORE_F32;
  case ADAFACTOR:
    job->optimizer = PP_ADAFACTOR;
    return !job->lora_rank && !pp_job_is_on_gpus(job) &&
           (was.optimizer == PP_ADAMW || was.optimizer == PP_MUON);
  case SMALLER_BATCH:
    job->batch /= 2;
    return job->batch > 0 && job->batch % pp_sequences_per_example(job) == 0;
  case SHORTER_SEQ:
    job->seq /= 2;
    job->mean_tokens = fmin(job->mean_tokens, job->seq);
    return job->seq >= SHORTEST_SEQ && job->seq >= job->images * job->model->tokens_of_an_image &&
           !pp_model_reads_images(job->model) && job->task != PP_GRPO;
  default:
    job->lora_rank = job->lora_rank ? job->lora_rank : LORA_RANK;
    job->task = pp_has_reference_model(job) ? job->task : PP_SFT;
    set_storage(job, which == LORA ? PP_STORE_BF16 : PP_STORE_INT4, PP_STORE_F32);
    return adaptable && (which == LORA ? !was.lora_rank : was.weight_storage != PP_STORE_INT4);
  }
}

static bool search_best(const pp_review *review, const pp_choices *choices, pp_trial *trial) {
  pp_search_options options = {
      .top = 1, .threads = review->options->threads, .fit = review->options->fit};
  pp_search_outcome outcome;
  return pp_search(&trial->job, choices, &options, &trial->candidate, &outcome, NULL) == PP_OK &&
         outcome.count > 0;
}

/* Whether a plan fits with these levers pulled. The batch and the length are halved until one does.
 */
static bool try_levers(const pp_review *review, pp_choices choices, unsigned set, pp_trial *trial) {
  *trial = pp_trial_of(review);
  choices.shape_fixed = choices.twist_fixed = true;
  for (lever which = 0; which < LEVERS; which++) {
    if (set >> which & 1 && !pull(which, &trial->job, &choices))
      return false;
  }
  lever repeated = set >> SMALLER_BATCH & 1 ? SMALLER_BATCH : SHORTER_SEQ;
  while (!search_best(review, &choices, trial)) {
    if (!(set >> repeated & 1) || !pull(repeated, &trial->job, &choices))
      return false;
  }
  return true;
}

static void advise(const pp_review *review, const pp_trial *trial, const char *rule,
                   const char *what, bool changes_training) {
  const pp_estimate *estimate = &trial->candidate.estimate;
  pp_buffer message = {0};
  pp_buffer_printf(&message, "%c%s: %s a device, %s a step; chance to fit %s.", what[0] - 'a' + 'A',
                   what + 1, pp_format_bytes(estimate->memory.hbm_bytes).text,
                   pp_format_seconds(estimate->time.seconds).text,
                   pp_format_chance(estimate->memory.fit_probability).text);
  pp_advise_trial(review, trial,
                  (pp_advice){.rule = rule,
                              .gain_seconds = PP_GAIN_UNKNOWN,
                              .changes_training = changes_training},
                  pp_buffer_text(&message));
  pp_buffer_free(&message);
}

static void advise_levers(const pp_review *review, const pp_trial *trial, unsigned set) {
  const pp_layout *was = &review->setup.candidate->plan.layout,
                  *now = &trial->candidate.plan.layout;
  const char *rule = NULL;
  pp_buffer what = {0};
  for (int which = LEVERS - 1; which >= 0; which--) {
    if (!(set >> which & 1))
      continue;
    pp_buffer_join(&what, set & ((1U << which) - 1) ? ", " : " and ", "%s", levers[which].phrase);
    bool adds_context = which == MESH && now->mesh[PP_CP] > was->mesh[PP_CP];
    rule = rule ? rule : adds_context ? "context-parallel" : levers[which].rule;
  }
  if (what.data)
    advise(review, trial, rule, what.data, set > ALL_SAME_TRAINING);
  pp_buffer_free(&what);
}

static int size_of(unsigned set) {
  return __builtin_popcount(set);
}

/* Advises up to `most` least sets among `offered` that fit together with `base`; returns how many.
 */
static int add_least_sets(const pp_review *review, const pp_choices *choices, unsigned base,
                          unsigned offered, int most) {
  pp_trial trial;
  if (!try_levers(review, *choices, base | offered, &trial))
    return 0;
  unsigned found[MOST_SAME_TRAINING];
  int count = 0;
  for (int size = base ? 0 : 1; size <= size_of(offered); size++) {
    for (unsigned set = 0; set <= offered && count < most; set++) {
      bool is_new = size_of(set) == size && !(set & ~offered);
      for (int i = 0; i < count; i++)
        is_new = is_new && (set & found[i]) != found[i];
      if (is_new && try_levers(review, *choices, base | set, &trial)) {
        advise_levers(review, &trial, base | set);
        found[count++] = set;
      }
    }
  }
  return count;
}

/* The smallest slice of the same chip, or failing that the fewest of its largest, that fits and has
 * fewer than `below_chips`. Returns its chips, or else that limit. */
static double add_larger_slice(const pp_review *review, pp_choices choices, bool offloads,
                               double below_chips) {
  pp_trial trial = pp_trial_of(review);
  for (lever which = 0; which < FIRST_TRAINING_LEVER; which++) {
    if (which != FLASH)
      pull(which, &trial.job, &choices);
  }
  pp_slice *slice = &choices.plan.layout.slice;
  int sizes[PP_MAX_SLICE_SIZES], count = pp_slice_sizes(slice->chip, sizes),
                                 chips = pp_slice_chips(slice);
  choices.shape_fixed = choices.twist_fixed = true;
  slice->twisted = review->typed && review->typed->hardware.twisted; /* No flag undoes it. */
  bool on_gpus = pp_job_is_on_gpus(&trial.job);
  choices.plan.layout.mesh[PP_PP] = on_gpus ? 0 : 1;
  choices.offload_fixed = !offloads;
  choices.plan.savings.offload_optimizer = choices.plan.savings.offload_parameters = false;
  bool fits = false;
  for (int i = 0; i < count && !fits; i++) {
    if (sizes[i] > chips && (double)sizes[i] * slice->slices < below_chips &&
        pp_slice_size_is_common(slice->chip, sizes[i]))
      fits = pp_slice_default_shape(slice->chip, sizes[i], &slice->shape, NULL) == PP_OK &&
             pp_slice_check(slice, NULL) == PP_OK && search_best(review, &choices, &trial);
  }
  while (!fits && !offloads && !on_gpus && slice->slices < 16) {
    slice->slices *= 2;
    fits = pp_slice_check(slice, NULL) == PP_OK && search_best(review, &choices, &trial);
  }
  if (!fits)
    return below_chips;
  advise(review, &trial, "larger-slice",
         pp_label_printf("move to %s%s", pp_slice_describe(slice).text,
                         offloads ? ", with state on the host" : "")
             .text,
         false);
  return pp_slice_total_chips(slice);
}

void pp_review_shortage(const pp_review *review, const pp_choices *choices) {
  unsigned offered = 0;
  for (lever which = 0; which < FIRST_TRAINING_LEVER; which++) {
    pp_job job = *review->setup.job;
    pp_choices opened = *choices;
    offered |= (unsigned)pull(which, &job, &opened) << which;
  }
  bool can_stay = add_least_sets(review, choices, 0, offered, MOST_SAME_TRAINING) > 0;
  double chips = add_larger_slice(review, *choices, false, INFINITY);
  if (!can_stay)
    add_larger_slice(review, *choices, true, chips);

  int count = 0;
  for (lever which = FIRST_TRAINING_LEVER; which < LEVERS && count < MOST_OTHER_TRAINING; which++)
    count += add_least_sets(review, choices, 1U << which, offered, 1);
  for (lever which = FIRST_TRAINING_LEVER; which < LEVERS && count == 0; which++) {
    for (lever other = FIRST_TRAINING_LEVER; other < which && other < LORA; other++)
      count += add_least_sets(review, choices, 1U << which | 1U << other, offered, 1);
  }
}
