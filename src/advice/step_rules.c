/* Why steps are slow: from their stalls, from the estimate of the launch line, or from its
 * settings.
 */
#include "advice/evidence_rules.h"
#include "base/format.h"
#include "diagnose/text/settings.h"
#include <string.h>

static const double notable_stall_share = 0.05, notable_slowdown = 1.15, far_off_factor = 3;
static const double notable_share = 0.15, dominant_share = 0.3, notable_gain_share = 0.05;
static const double healthy_mfu = 0.35, poor_mfu = 0.2, glaring_share = 0.4;

static bool reads_data(const pp_evidence *evidence) {
  return pp_setting(evidence->settings, "dataset_type") &&
         !pp_setting_is(evidence->settings, "dataset_type", "synthetic");
}

static void advise_input(const pp_evidence *evidence, double gain_seconds) {
  pp_advice advice = pp_tip("input-bound", PP_INPUT_FIX);
  advice.gain_seconds = gain_seconds;
  pp_advise(evidence->advice, advice,
            "If steps are quick and even on synthetic data, give the input pipeline more workers.");
}

/* Every run saves at step 0, so a save counts only if its number or its line is near the stall. */
static bool saves_near(pp_passage text, double step) {
  static const char *const patterns[] = {"checkpoint at step #", "checkpoint save for step #",
                                         "waiting for step #", "checkpoint for step #"};
  bool is_numbered = false;
  for (size_t i = 0; i < PP_COUNT(patterns); i++) {
    double saved;
    for (pp_passage rest = text; pp_passage_next(&rest, patterns[i], &saved); is_numbered = true) {
      if (fabs(saved - step) <= 2)
        return true;
    }
  }
  const char *start = pp_step_line(text, step - 2), *end = pp_step_line(text, step + 2);
  return !is_numbered && start &&
         pp_passage_has_any((pp_passage){start, end && end > start ? end : text.end},
                            "saving checkpoint|saved a checkpoint|checkpoint save|finished saving|"
                            "blocking save");
}

static pp_verdict review_stalls(const pp_evidence *evidence, const pp_step_log *log) {
  double lost = log->stalled_seconds_per_step;
  double period = pp_setting_number(evidence->settings, "checkpoint_period", NAN);
  bool saves = !pp_setting_is(evidence->settings, "enable_checkpointing", "false");
  bool is_logged =
      saves_near(evidence->text, log->longest_step) && !(period > log->longest_step + 2);
  bool is_on_period =
      period > 3 && log->longest_step >= period && fmod(log->longest_step, period) <= 2;
  if (!is_logged && !is_on_period &&
      log->stall_period == pp_setting_number(evidence->settings, "eval_interval", NAN)) {
    pp_advice advice = pp_tip("evaluation", "# a longer eval_interval, or fewer eval_steps");
    advice.gain_seconds = lost;
    pp_advise(evidence->advice, advice, "Evaluate less often, or on less data.");
    return pp_conclude(PP_CAUSE_OTHER, true, "Steps stall every %.0f steps, to evaluate.",
                       log->stall_period);
  }
  if (saves && (is_logged || is_on_period || (log->stall_period > 0 && !reads_data(evidence)))) {
    pp_advice advice =
        pp_tip("checkpoint", "async_checkpointing=true  # and a longer checkpoint_period");
    advice.gain_seconds = lost;
    pp_advise(evidence->advice, advice,
              "Save in the background, and less often; `podplan goodput` gives the best interval.");
    if (pp_passage_has_any(evidence->text, "pinned_host") &&
        !pp_passage_has_any(evidence->text, "unpinned_host"))
      pp_advise(evidence->advice,
                pp_tip("unpinned-host", "sharding.with_memory_kind(\"unpinned_host\")"),
                "Copies that the CPU reads once, as for a checkpoint, should not be pinned: each "
                "new pinned buffer is mapped for DMA.");
    return pp_conclude(PP_CAUSE_CHECKPOINT, is_logged || is_on_period,
                       "Steps stall for up to %s %s.", pp_format_seconds(log->longest_seconds).text,
                       is_logged || is_on_period
                           ? "when a checkpoint is saved"
                           : "at even intervals, as for checkpoints or evaluation");
  }
  if (log->stalls < 2 ||
      (log->stalls <= 2 && pp_passage_has_any(evidence->text, "profiler session")))
    return pp_conclude(PP_CAUSE_NONE, true, "One slow step decides nothing.");
  if (pp_setting_is(evidence->settings, "dataset_type", "synthetic"))
    return pp_conclude(PP_CAUSE_STRAGGLER, false,
                       "Steps stall on synthetic data, so some host or link holds the others up.");
  advise_input(evidence, lost);
  return pp_conclude(PP_CAUSE_INPUT_BOUND, false,
                     "The chips' work is the same each step, so uneven times come from the hosts, "
                     "most often from waiting for data.");
}

static double gain_of(const pp_advice_list *list, const char *rules) {
  double gain = 0;
  for (size_t i = 0; i < list->count; i++) {
    if (pp_name_is_among(list->items[i].rule, rules))
      gain = fmax(gain, list->items[i].gain_seconds);
  }
  return gain;
}

/* The largest part of the predicted step that is not the model's own arithmetic. */
static pp_verdict judge_breakdown(const pp_evidence *evidence, const pp_advice_list *advice,
                                  double least_share) {
  const pp_step_time *time = &evidence->setup->candidate->estimate.time;
  const double *parts = time->parts;
  double weights = parts[PP_TIME_FSDP] + parts[PP_TIME_DATA];
  double tokens = parts[PP_TIME_TENSOR] + parts[PP_TIME_EXPERT] + parts[PP_TIME_CONTEXT];
  if (evidence->setup->candidate->plan.layout.mesh[PP_EP] > 1)
    tokens += parts[PP_TIME_ROUTING]; /* Its buffers grow with the devices that exchange tokens. */
  double worthwhile = notable_gain_share * time->seconds;
  bool batch_helps = gain_of(advice, "small-batch") > worthwhile;
  bool batch_hides = batch_helps && weights > tokens &&
                     gain_of(advice, "small-batch") >
                         gain_of(advice, "tp-bound|expert-parallel|fsdp-default|chiplet-tp");
  /* Tuned runs communicate too, so it is a cause only if it dominates or a change would help. */
  double moving = weights + tokens + parts[PP_TIME_PIPELINE];
  double mesh_gain = gain_of(
      advice,
      "tp-bound|expert-parallel|context-parallel|fsdp-default|chiplet-tp|sparsecore-offload");
  bool moves_too_much =
      !batch_hides && (mesh_gain > worthwhile || moving >= dominant_share * time->seconds);
  const struct {
    pp_cause cause;
    double seconds;
    const char *what;
  } losses[] = {
      {PP_CAUSE_REMAT, gain_of(advice, "remat") > worthwhile ? parts[PP_TIME_REMAT] : 0,
       "Recomputing activations, some of which could be kept,"},
      {PP_CAUSE_COMMUNICATION, moves_too_much ? moving : 0, "Moving data between devices"},
      {PP_CAUSE_SMALL_BATCH,
       (batch_hides ? weights : 0) + (batch_helps ? parts[PP_TIME_OPTIMIZER] : 0),
       "With few tokens on a device, moving and updating the weights"},
      {PP_CAUSE_DCN, parts[PP_TIME_DCN], "Traffic between slices"},
      {PP_CAUSE_ATTENTION_SCORES, gain_of(advice, "splash-attention"),
       "Attention that is not fused"},
      {PP_CAUSE_LAUNCH_OVERHEAD, parts[PP_TIME_OVERHEAD], "Dispatching so short a step"},
      {PP_CAUSE_HOST_OFFLOAD, parts[PP_TIME_HOST], "Offloading to the host"}};
  size_t top = 0;
  for (size_t i = 1; i < PP_COUNT(losses); i++)
    top = losses[i].seconds > losses[top].seconds ? i : top;
  double share = losses[top].seconds / time->seconds;
  if (share < least_share && fmax(gain_of(advice, "remat"), mesh_gain) > worthwhile)
    return pp_conclude(PP_CAUSE_NONE, true,
                       "Nothing is wrong, but the advice below would make it faster.");
  if (share < least_share)
    return pp_conclude(PP_CAUSE_NONE, true,
                       "Nothing large is left to gain with the same training.");
  return pp_conclude(losses[top].cause, share >= dominant_share,
                     "%s is predicted to take %s of the step.", losses[top].what,
                     pp_format_percent(share).text);
}

/* The usual suspects for a slow step that no estimate accounts for. An estimate has priced the
 * batch, so where it is far off, that is the last of them. */
static pp_verdict judge_settings(const pp_evidence *evidence, const pp_step_log *log,
                                 bool is_far_off) {
  const json_object *settings = evidence->settings;
  const pp_chip *chip = evidence->hardware.chip;
  double experts = pp_setting_number(settings, "ici_expert_parallelism", 1);
  double tensor = pp_setting_number(settings, "ici_tensor_parallelism", 1);
  double tokens = pp_setting_number(settings, "per_device_batch_size", NAN) *
                  pp_setting_number(settings, "max_target_length", NAN);
  if (isnan(tokens))
    tokens = log->tokens_per_second_per_device * log->step_seconds;
  /* Below these FLOPs a byte on one axis, gathering a weight takes longer than using it. */
  double intensity =
      chip ? chip->flops_per_second[PP_BF16_MATMUL] / (2 * chip->link_bytes_per_second) : NAN;
  bool is_split_widely = experts > 8 || experts < 0 || tensor > 4 || tensor < 0;
  if (is_split_widely) {
    bool by_experts = experts > 8 || experts < 0;
    pp_advise(evidence->advice,
              by_experts
                  ? pp_tip("expert-parallel", "ici_expert_parallelism=1 ici_fsdp_parallelism=-1")
                  : pp_tip("tp-bound", "ici_tensor_parallelism=1 ici_fsdp_parallelism=-1"),
              "Shard the weights instead: their traffic overlaps with compute, given enough tokens "
              "on a device.");
  }
  if (tokens < (is_split_widely ? 4 : 1) * intensity && !evidence->setup) {
    pp_advice advice = pp_tip("small-batch", "# the largest per_device_batch_size that fits");
    advice.changes_training = true;
    pp_advise(evidence->advice, advice,
              "A device has %s tokens a step to hide the weights' traffic behind.",
              pp_format_digits(tokens).text);
  }
  if (is_split_widely)
    return pp_conclude(PP_CAUSE_COMMUNICATION, false,
                       "So much %s parallelism exchanges tokens over many hops in every layer, and "
                       "compute cannot hide that.",
                       experts > 8 || experts < 0 ? "expert" : "tensor");
  bool has_other_suspect = evidence->hardware.slices > 1 || reads_data(evidence);
  if (tokens < intensity && !(is_far_off && has_other_suspect))
    return pp_conclude(PP_CAUSE_SMALL_BATCH, false, "A device has too few tokens to be kept busy.");
  if (evidence->hardware.slices > 1)
    return pp_conclude(PP_CAUSE_DCN, false,
                       "The network between slices varies most from one set-up to another; run "
                       "`podplan doctor` on a host.");
  if (reads_data(evidence)) {
    advise_input(evidence, PP_GAIN_UNKNOWN);
    return pp_leave_open("input-bound|communication|straggler",
                         "The settings do not account for the time, and the run reads real data.");
  }
  return pp_leave_open("communication|straggler|resharding|kernel-block-shape",
                       "The settings do not account for the time.");
}

static pp_verdict review_speed(const pp_evidence *evidence, const pp_step_log *log,
                               double step_seconds) {
  const pp_setup *setup = evidence->setup;
  const pp_chip *chip = evidence->hardware.chip;
  if (!setup) {
    double mfu = chip ? log->tflops_per_device * 1e12 * chip->devices_per_chip /
                            chip->flops_per_second[PP_BF16_MATMUL]
                      : NAN;
    if (mfu >= healthy_mfu)
      return pp_conclude(PP_CAUSE_NONE, true, "The logged rate is in the range of tuned runs.");
    if (mfu > 0 && (mfu < poor_mfu || log->steps == 0 || pp_evidence_complains(evidence)))
      return judge_settings(evidence, log, false);
    return pp_conclude(PP_CAUSE_NONE, false, "Without the %s, the speed cannot be judged.",
                       chip ? "model and its settings" : "hardware");
  }
  pp_advice_list planned = {0};
  pp_review_setup(evidence, false, &planned);
  double predicted = setup->candidate->estimate.time.seconds;
  pp_gap gap = pp_explain_gap(evidence, step_seconds);
  bool is_slower = gap.seconds > 0, is_far_off = step_seconds > far_off_factor * predicted;
  /* A log that runs as predicted, and of which nobody complains, is healthy. */
  bool is_in_question = log->steps == 0 || pp_evidence_complains(evidence);
  double least_share = is_in_question ? notable_share : glaring_share;
  pp_verdict verdict =
      judge_breakdown(evidence, &planned, is_slower ? dominant_share : least_share);
  verdict.is_decided &= verdict.cause == PP_CAUSE_NONE || log->steps > 0;
  if (gap.cause) {
    verdict = pp_conclude(
        gap.cause, false, "The step is %s longer than predicted, and %s would add %s.",
        pp_format_seconds(gap.seconds).text, gap.label, pp_format_seconds(gap.part_seconds).text);
    pp_advise_rule(evidence, gap.cause == PP_CAUSE_COMMUNICATION ? "xla-flags" : "kernel-tiles");
  } else if (is_slower && (verdict.cause == PP_CAUSE_NONE || verdict.cause == PP_CAUSE_REMAT ||
                           (verdict.cause == PP_CAUSE_SMALL_BATCH && is_far_off))) {
    verdict = judge_settings(evidence, log, is_far_off);
  }
  verdict.is_decided &= !is_slower;
  for (size_t i = 0; i < planned.count && step_seconds < predicted; i++)
    planned.items[i].gain_seconds *= step_seconds / predicted;
  pp_advice_merge(evidence->advice, &planned, PP_MAX_ADVICE);
  pp_advice_free(&planned);
  return verdict;
}

/* Input that falls behind makes uneven steps. A slow chip or link makes even ones. */
static pp_verdict review_slowing(const pp_evidence *evidence, const pp_step_log *log) {
  bool is_input =
      reads_data(evidence) && log->longest_seconds > notable_slowdown * log->late_seconds;
  pp_label when = {""};
  if (!isnan(log->shift_step))
    when = pp_label_printf(" at step %.0f and stayed so", log->shift_step);
  if (is_input)
    advise_input(evidence, log->late_seconds - log->early_seconds);
  else
    pp_advise_rule(evidence, "straggler");
  pp_verdict verdict = pp_conclude(is_input ? PP_CAUSE_INPUT_BOUND : PP_CAUSE_STRAGGLER, false,
                                   "Steps slowed from %s to %s%s. The program is the same, so a "
                                   "host%s or a link has become slow.",
                                   pp_format_seconds(log->early_seconds).text,
                                   pp_format_seconds(log->late_seconds).text, when.text,
                                   reads_data(evidence) ? ", its input" : "");
  if (pp_setting_is(evidence->settings, "dataset_type", "synthetic"))
    verdict.rivals = evidence->hardware.slices > 1 ? "dcn|bad-chip" : "bad-chip";
  return verdict;
}

pp_verdict pp_review_steps(const pp_evidence *evidence, const pp_step_log *log,
                           double step_seconds) {
  pp_verdict verdict = review_speed(evidence, log, step_seconds), stalls = {0};
  if (log->stalled_seconds_per_step >= notable_stall_share * log->step_seconds &&
      isnan(log->shift_step))
    stalls = review_stalls(evidence, log);
  if (stalls.cause != PP_CAUSE_NONE)
    verdict = stalls;
  else if (log->late_seconds > notable_slowdown * log->early_seconds)
    verdict = review_slowing(evidence, log);
  if (!verdict.is_decided && !pp_setting_is(evidence->settings, "profiler", "xplane"))
    pp_advise(
        evidence->advice,
        pp_tip("profile-first",
               "profiler=xplane skip_first_n_steps_for_profiler=5 profiler_steps=3"),
        "A log does not show where a step's time goes. Capture a profile, and give its folder "
        "to `podplan explain`.");
  return verdict;
}
