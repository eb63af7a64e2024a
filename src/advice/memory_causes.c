/* Why a program ran out of memory: from the report's totals, its largest tensors, or an estimate.
 */
#include "advice/evidence_rules.h"
#include "base/format.h"
#include "diagnose/text/settings.h"
#include <string.h>

static const double dominant_share = 0.5, notable_share = 0.25, wasteful_expansion = 1.5,
                    clear_lead = 1.5, most_share = 0.75;
static const double adam_bytes_per_parameter = 12; /* An f32 weight and its two moments. */

static const char training_marks[] = "train|jvp(|grad|optimizer|adam|loss";
enum { TRACEBACK_BYTES = 6000, TELLING_ALLOCATIONS = 8 };

static pp_verdict judge_loading(const pp_evidence *evidence) {
  const pp_chip *chip = evidence->hardware.chip;
  double shards =
      pp_passage_figure(evidence->text, "tensor_parallel_size': #|tensor_parallel_size=#|"
                                        "tensor_parallel_size #|tensor-parallel-size #|"
                                        "tensor-parallel-size=#");
  double bytes = 2 * evidence->parameters / (shards > 0 ? shards : evidence->hardware.devices);
  if (chip && isfinite(bytes) && bytes > chip->hbm_usable_bytes_per_device) {
    pp_verdict verdict =
        pp_conclude(PP_CAUSE_REPLICATED_PARAMETERS, false,
                    "In bf16 the weights alone take %s on each device. They need more devices.",
                    pp_format_bytes(bytes).text);
    verdict.rivals = "load-peak";
    return verdict;
  }
  return pp_conclude(
      PP_CAUSE_LOAD_PEAK, false,
      "HBM filled up while the weights were loading, when a device may hold a tensor "
      "whole, or both as it is stored and as it is converted.");
}

static pp_verdict judge_run_time(const pp_evidence *evidence, const pp_memory_report *report) {
  pp_label asked = pp_format_bytes(report->requested_bytes);
  if (report->free_bytes >= report->requested_bytes)
    return pp_conclude(PP_CAUSE_FRAGMENTATION, true,
                       "Enough is free, but not in one piece: live arrays split the free memory.");
  /* The traceback says what the program was doing. */
  pp_passage before = {
      report->at - evidence->text.start > TRACEBACK_BYTES ? report->at - TRACEBACK_BYTES
                                                          : evidence->text.start,
      pp_passage_first((pp_passage){report->at, evidence->text.end}, TRACEBACK_BYTES).end};
  if (pp_passage_has_any(before, "load_weights|in load_model|weights_after_loading|load_hf_weights|"
                                 "in restore|_deserialize|in _read_array_index|in _read_shard|"
                                 "in load_params|load_pretrained|"
                                 "while loading|when loading|during loading|weights load"))
    return judge_loading(evidence);
  if (pp_evidence_is_serving(evidence) ||
      pp_passage_has_any(before, "kv_cache|kv cache|gpu_memory_utilization"))
    return pp_conclude(PP_CAUSE_KV_CACHE, false,
                       "The weights and the KV cache leave no room for another %s.", asked.text);
  if (report->loads_program)
    return pp_conclude(
        PP_CAUSE_ACTIVATIONS, false,
        "The program needs %s for its temporaries, which grow with the batch, beside "
        "the arrays that are already on the device.",
        asked.text);
  if (pp_passage_has_any(evidence->text, "opt_state|optimizer|optax|adam|tx.init"))
    return pp_conclude(PP_CAUSE_OPTIMIZER_STATE, false,
                       "HBM filled up while the optimizer's state was being made or updated.");
  if (pp_passage_has_any(evidence->text, "replicate(|_replicated|from_pretrained|"
                                         "load_checkpoint|init_weights|.init(|.to("))
    return pp_conclude(PP_CAUSE_REPLICATED_PARAMETERS, false,
                       "HBM filled up while weights were being placed. A device holds a whole copy "
                       "unless they are sharded; devices do not pool their memory.");
  return pp_leave_open("replicated-parameters|load-peak|optimizer-state|activations",
                       "Arrays that are still alive fill HBM, and this message does not say which. "
                       "At start-up they are usually unsharded weights; after many steps, results "
                       "that are kept.");
}

static pp_verdict blame_state(const pp_evidence *evidence, double bytes, const char *source) {
  const pp_layout *layout = evidence->setup ? &evidence->setup->candidate->plan.layout : NULL;
  bool is_replicated =
      layout ? layout->mesh[PP_DP] > layout->slice.slices &&
                   pp_weight_shards(layout) * layout->mesh[PP_TP] * layout->mesh[PP_PP] == 1
             : pp_passage_has_any(evidence->text, "pmap|replicate(|xmp.spawn|xla_spawn") &&
                   !pp_passage_has_any(evidence->text, "fsdp|fullysharded|spmd");
  bool is_serving = pp_evidence_is_serving(evidence) ||
                    (pp_passage_has_any(evidence->text, "generate|inference|pipeline_flax") &&
                     !pp_passage_has_any(evidence->text, training_marks));
  if (is_replicated || (is_serving && !layout))
    return pp_conclude(PP_CAUSE_REPLICATED_PARAMETERS, is_replicated,
                       "Weights and their state take %s (%s) on each device. Devices do not pool "
                       "their memory, so a smaller batch cannot help much.",
                       pp_format_bytes(bytes).text, source);
  return pp_conclude(PP_CAUSE_OPTIMIZER_STATE, true,
                     "Weights and the optimizer's state take %s (%s) on each device, whatever the "
                     "batch.",
                     pp_format_bytes(bytes).text, source);
}

/* A training step returns its state, so its outputs are as large as its arguments. */
static pp_verdict blame_arguments(const pp_evidence *evidence, const pp_memory_report *report) {
  pp_label size = pp_format_bytes(report->argument_bytes);
  /* A server returns its cache, and only reads its weights. */
  bool trains = evidence->setup || pp_passage_has_any(evidence->text, training_marks);
  double returned = report->shared_bytes / report->argument_bytes;
  if ((pp_evidence_is_serving(evidence) || pp_passage_has_any(evidence->text, "kv_cache") ||
       (!trains && returned > notable_share && returned < 0.95)) &&
      report->argument_bytes < report->capacity_bytes)
    return pp_conclude(PP_CAUSE_KV_CACHE, false,
                       "The weights and the KV cache take %s, which leaves too little for the "
                       "program's temporaries.",
                       size.text);
  if (report->output_bytes < notable_share * report->argument_bytes && report->output_bytes > 0 &&
      !evidence->setup)
    return pp_conclude(PP_CAUSE_REPLICATED_PARAMETERS, false,
                       "The program reads %s on each device and returns little, so these are "
                       "weights or data that are sharded too little. Devices do not pool their "
                       "memory.",
                       size.text);
  pp_verdict verdict = blame_state(evidence, report->argument_bytes, "the program's arguments");
  verdict.is_decided &= evidence->setup || (report->output_bytes > 0 && trains);
  return verdict;
}

/* A weight, a stack of them or their gradient has the shape of any other tensor, and so has a shard
 * of the logits. The result of a forward operation inside a layer is none of these. */
static bool looks_like_a_batch(const pp_evidence *evidence, const pp_allocation *allocation) {
  pp_passage entry =
      pp_passage_first((pp_passage){allocation->at, evidence->text.end}, TRACEBACK_BYTES);
  entry = pp_passage_before(pp_passage_before(entry, "shape:"), "source_file=");
  bool is_in_a_layer =
      pp_passage_has_any(entry, "layer|block|mlp|ffn|attention|attn|checkpoint|remat");
  return allocation->has_shape && allocation->array.rank >= 3 &&
         !pp_passage_has_any(entry, "transpose(|convert_element_type") &&
         (pp_passage_has_any(entry, "conv_|convolution|gelu|silu|relu|norm") ||
          (is_in_a_layer && pp_passage_has_any(entry, "dot_general")));
}

static pp_verdict blame_allocation(const pp_evidence *evidence, const pp_allocation *example,
                                   pp_cause role, double role_bytes) {
  pp_label name = example->has_shape ? pp_array_name(&example->array) : (pp_label){"The largest"};
  pp_label size = pp_format_bytes(example->bytes);
  bool is_matched = example->value.text[0];
  if (is_matched)
    size = pp_label_printf("%s; the model's %.90s", size.text, example->value.text);
  switch (role) {
  case PP_CAUSE_PADDING:
    return pp_conclude(role, true, "%s holds %s of data, but its tiles take %s.", name.text,
                       pp_format_bytes(example->unpadded_bytes).text, size.text);
  case PP_CAUSE_ATTENTION_SCORES:
    return pp_conclude(role, true,
                       "%s (%s) has a score for each pair of tokens: attention is not fused, and "
                       "grows with the square of the sequence.",
                       name.text, size.text);
  case PP_CAUSE_LOGITS:
    return pp_conclude(role, true,
                       "%s (%s) has a value for each token and each word of the "
                       "vocabulary.",
                       name.text, size.text);
  case PP_CAUSE_OPTIMIZER_STATE:
    return blame_state(evidence, role_bytes, "at least, in the list");
  case PP_CAUSE_REPLICATED_PARAMETERS:
    return pp_conclude(role, false, "%s (%s) looks like a weight that each device holds whole.",
                       name.text, size.text);
  case PP_CAUSE_GATHERED_WEIGHTS:
    return pp_conclude(role, is_matched,
                       "%s (%s) is gathered whole on each device, however many devices share it.",
                       name.text, size.text);
  case PP_CAUSE_RESHARDING:
    return pp_conclude(role, example->is_gathered,
                       "%s (%s) is not split by example: each device holds the others' share too.",
                       name.text, size.text);
  case PP_CAUSE_KV_CACHE:
    return pp_conclude(role, true, "%s (%s) is cached keys or values.", name.text, size.text);
  default:
    return pp_conclude(role, is_matched || looks_like_a_batch(evidence, example),
                       "The largest tensors, such as %s (%s), are intermediate results, which grow "
                       "with the batch on one device.",
                       name.text, size.text);
  }
}

/* `out_bytes` is what the list holds of the cause that is returned. */
static pp_verdict judge_allocations(const pp_evidence *evidence, const pp_memory_report *report,
                                    double *out_bytes) {
  double bytes[PP_CAUSE_COUNT] = {0};
  const pp_allocation *examples[PP_CAUSE_COUNT] = {0};
  /* Where the total of padding is known to be slight, the list's padded tensors are exceptions. */
  bool padding_is_slight = report->padding_bytes < 0.05 * report->needed_bytes &&
                           report->padding_bytes < report->exceeded_bytes;
  pp_cause top = report->allocations[0].role;
  for (size_t i = 0; i < report->allocation_count; i++) {
    const pp_allocation *each = &report->allocations[i];
    bool is_padded =
        each->bytes >= wasteful_expansion * each->unpadded_bytes &&
        (!padding_is_slight || each->bytes - each->unpadded_bytes >= report->exceeded_bytes);
    pp_cause role = is_padded ? PP_CAUSE_PADDING : each->role;
    if (!each->has_shape && i > 0) /* The paste ends here. */
      continue;
    bytes[role] += each->bytes;
    examples[role] = examples[role] ? examples[role] : each;
    top = bytes[role] > bytes[top] || !examples[top] ? role : top;
  }
  const pp_allocation *example = examples[top];
  *out_bytes = bytes[top];
  if (!example)
    return pp_leave_open("activations|logits|optimizer-state",
                         "The list of allocations is cut off.");
  pp_verdict verdict = blame_allocation(evidence, example, top, bytes[top]);
  verdict.at = example->at;
  verdict.is_decided &= !example->is_guess || top == PP_CAUSE_PADDING;
  if (example->is_guess && top == PP_CAUSE_ATTENTION_SCORES)
    verdict.rivals = "activations|optimizer-state|gathered-weights";
  if (example->is_guess && top == PP_CAUSE_LOGITS)
    verdict.rivals = example->array.rank == 2 ? "optimizer-state|gathered-weights|activations"
                                              : "activations|attention-scores";
  if (top == PP_CAUSE_ACTIVATIONS)
    verdict.rivals = "optimizer-state|gathered-weights|replicated-parameters|logits";
  pp_cause second = PP_CAUSE_NONE;
  for (pp_cause role = 0; role < PP_CAUSE_COUNT; role++)
    second = role != top && bytes[role] > bytes[second] ? role : second;
  if (bytes[top] < clear_lead * bytes[second])
    pp_doubt(&verdict, second);
  /* A few tensors that are a small part of the need say little of the rest. */
  bool is_slight =
      bytes[top] < notable_share * report->needed_bytes && bytes[top] < report->exceeded_bytes;
  verdict.is_decided &= !is_slight || (!second && report->allocation_count >= TELLING_ALLOCATIONS);
  return verdict;
}

/* In f32, when the loss is computed, which need not be at the predicted peak. */
static double logit_bytes(const pp_setup *setup) {
  const pp_plan *plan = &setup->candidate->plan;
  const int *mesh = plan->layout.mesh;
  double tokens = pp_device_examples(setup->job, &plan->layout) * setup->job->seq / mesh[PP_CP];
  return pp_tiles_logits(setup->job, plan->savings.vocab_tiling)
             ? 0
             : PP_F32_BYTES * tokens * setup->job->model->head_outputs / mesh[PP_TP];
}

static pp_verdict judge_estimate(const pp_evidence *evidence, double needed_bytes) {
  const pp_step_memory memory = evidence->setup->candidate->estimate.memory;
  const double *parts = memory.parts;
  double state = parts[PP_HBM_PARAMETERS] + parts[PP_HBM_GRADIENTS] + parts[PP_HBM_OPTIMIZER];
  double activations = parts[PP_HBM_ACTIVATIONS] + parts[PP_HBM_TEMPORARIES];
  if (state >= dominant_share * needed_bytes) {
    pp_verdict verdict = blame_state(evidence, state, "predicted, with gradients");
    verdict.is_decided &=
        state > most_share * memory.hbm_capacity_bytes && state < 2 * needed_bytes;
    return verdict;
  }
  /* Parts are compared only if their sum is near what the compiler found. */
  double distance = fabs(log(memory.hbm_bytes / needed_bytes));
  bool agrees = distance < log(1.5);
  const pp_setup *setup = evidence->setup;
  const pp_plan *plan = &setup->candidate->plan;
  bool gathers_experts =
      pp_model_routed_experts(setup->job->model) > 0 && plan->layout.mesh[PP_EP] == 1;
  bool keeps_activations =
      !plan->savings.remat.name || strcmp(plan->savings.remat.name, "full") != 0;
  /* What one option would free, without a change to the batch. */
  const struct {
    pp_cause cause;
    double bytes;
    const char *what;
  } parts_to_spare[] = {{PP_CAUSE_ACTIVATIONS, keeps_activations ? activations : 0, "activations"},
                        {PP_CAUSE_ATTENTION_SCORES, parts[PP_HBM_SCORES], "attention scores"},
                        {PP_CAUSE_LOGITS, parts[PP_HBM_LOGITS], "logits and their gradient"},
                        {PP_CAUSE_GATHERED_WEIGHTS, gathers_experts ? parts[PP_HBM_GATHERED] : 0,
                         "experts that each device gathers, without expert parallelism,"}};
  size_t top = 0;
  for (size_t i = 1; i < PP_COUNT(parts_to_spare); i++)
    top = parts_to_spare[i].bytes > parts_to_spare[top].bytes ? i : top;
  double spared = parts_to_spare[top].bytes, excess = needed_bytes - memory.hbm_capacity_bytes;
  if (top > 0 && distance < log(3) && (spared > activations || spared >= notable_share * excess))
    return pp_conclude(parts_to_spare[top].cause, agrees && spared > activations,
                       "The %s are predicted to take %s, the most that one option frees.",
                       parts_to_spare[top].what, pp_format_bytes(spared).text);
  if (!keeps_activations && distance < log(3) && logit_bytes(setup) >= dominant_share * excess)
    return pp_conclude(PP_CAUSE_LOGITS, false,
                       "Every layer is recomputed already. The logits are predicted to take %s, "
                       "and tiling frees most of that.",
                       pp_format_bytes(logit_bytes(setup)).text);
  return pp_conclude(PP_CAUSE_ACTIVATIONS, agrees && activations >= dominant_share * needed_bytes,
                     "Weights and their state are predicted to take only %s. The rest grows with "
                     "the batch, which is %s sequences on each device and %d in all.",
                     pp_format_bytes(state).text,
                     pp_format_number(pp_device_examples(setup->job, &plan->layout)).text,
                     setup->job->batch);
}

/* With neither a list of allocations nor an estimate. */
static pp_verdict judge_settings(const pp_evidence *evidence, const pp_memory_report *report) {
  if (pp_evidence_is_serving(evidence))
    return pp_conclude(PP_CAUSE_KV_CACHE, false,
                       "A server holds little but its weights and the KV cache, which grows with "
                       "the batch and the context.");
  if (pp_setting_is(evidence->settings, "attention", "dot_product"))
    return pp_conclude(PP_CAUSE_ATTENTION_SCORES, false,
                       "attention=dot_product stores a score for each pair of tokens.");
  /* XLA may give up, or the weights be narrower, so the state can also exceed the figure. */
  double whole_state = adam_bytes_per_parameter * evidence->parameters,
         needed = report->needed_bytes;
  bool is_sharded = pp_evidence_is_maxtext(evidence) &&
                    !pp_setting_is(evidence->settings, "ici_fsdp_parallelism", "1");
  if (whole_state >= dominant_share * needed && whole_state <= 2 * needed && !is_sharded &&
      !(report->argument_bytes > 0))
    return pp_conclude(PP_CAUSE_REPLICATED_PARAMETERS, false,
                       "%s parameters take %s with Adam's state, if each device holds them all. "
                       "Devices do not pool their memory.",
                       pp_format_number(evidence->parameters).text,
                       pp_format_bytes(whole_state).text);
  bool state_is_small =
      whole_state < dominant_share * needed || report->argument_bytes > 0 ||
      pp_setting(evidence->settings, "per_device_batch_size|per_device_train_batch_size");
  if (!state_is_small)
    return pp_leave_open("activations|logits|optimizer-state|replicated-parameters",
                         "The message has no list of allocations, and the model is not known.");
  return pp_conclude(PP_CAUSE_ACTIVATIONS, false,
                     "Without the list of largest allocations, the likeliest part is the "
                     "intermediate results, which grow with the batch on one device.");
}

/* The arguments are half of the need. Unless they nearly fill HBM, the rest may be to blame. */
static pp_verdict weigh_arguments(const pp_evidence *evidence, const pp_memory_report *report,
                                  pp_verdict listed, double listed_bytes) {
  pp_verdict held = blame_arguments(evidence, report);
  if (report->argument_bytes > report->capacity_bytes)
    return held;
  bool leaves_room = report->argument_bytes < most_share * report->capacity_bytes;
  held.is_decided &= !leaves_room;
  if (leaves_room && held.cause == PP_CAUSE_OPTIMIZER_STATE)
    held.rivals = "activations|gathered-weights|replicated-parameters";
  if (!(listed_bytes >= report->exceeded_bytes)) {
    held.runner_up = listed.cause;
    return held;
  }
  if (listed.cause != PP_CAUSE_ACTIVATIONS && !report->allocations[0].is_guess &&
      (leaves_room || report->allocations[0].bytes >= report->exceeded_bytes)) {
    pp_doubt(&listed, leaves_room ? PP_CAUSE_NONE : held.cause);
    listed.runner_up = held.cause;
    return listed;
  }
  pp_doubt(&held, listed.cause);
  return held;
}

static pp_verdict judge_report(const pp_evidence *evidence, const pp_memory_report *report) {
  double needed = report->needed_bytes;
  if (strcmp(report->space, "host") == 0)
    return pp_conclude(
        report->at_run_time ? PP_CAUSE_HOST_MEMORY : PP_CAUSE_HOST_OFFLOAD, true, "%s",
        report->at_run_time ? "Transfers to and from the host exceed their premapped pool."
                            : "What is offloaded exceeds the host's memory.");
  if (strcmp(report->space, "hbm") != 0)
    return pp_conclude(PP_CAUSE_VMEM, true,
                       "One operation's blocks do not fit in the core's own small memory. Free HBM "
                       "does not help.");
  if (report->at_run_time)
    return judge_run_time(evidence, report);
  if (report->sparsecore_bytes >= dominant_share * needed)
    return pp_conclude(PP_CAUSE_OTHER, true,
                       "The SparseCores, which serve embedding tables, need %s of it.",
                       pp_format_bytes(report->sparsecore_bytes).text);
  pp_verdict listed = {0};
  double listed_bytes = 0;
  if (report->allocation_count > 0)
    listed = judge_allocations(evidence, report, &listed_bytes);
  listed.is_decided &= !report->lacks_largest;
  if (report->padding_bytes >= notable_share * needed &&
      (report->padding_bytes >= report->exceeded_bytes ||
       report->padding_bytes >= dominant_share * needed))
    return listed.cause == PP_CAUSE_PADDING
               ? listed
               : pp_conclude(PP_CAUSE_PADDING, true, "%s of it is the padding of tiles.",
                             pp_format_bytes(report->padding_bytes).text);
  if (report->fragmented_bytes >= notable_share * needed &&
      report->fragmented_bytes >= report->exceeded_bytes)
    return pp_conclude(PP_CAUSE_FRAGMENTATION, true,
                       "The tensors would fit, but the compiler leaves %s of gaps between them.",
                       pp_format_bytes(report->fragmented_bytes).text);
  if (report->argument_bytes >= dominant_share * needed)
    return weigh_arguments(evidence, report, listed, listed_bytes);
  if (listed.cause != PP_CAUSE_NONE)
    return listed;
  bool state_is_known = report->argument_bytes > 0;
  if (evidence->setup && needed > 0 &&
      !(state_is_known && evidence->setup->candidate->estimate.memory.hbm_bytes > 2 * needed))
    return judge_estimate(evidence, needed);
  return judge_settings(evidence, report);
}

pp_verdict pp_judge_memory(const pp_evidence *evidence, const pp_memory_report *report) {
  pp_verdict verdict = judge_report(evidence, report);
  const pp_sighting *resharded =
      pp_failures_with(evidence->failures, PP_MESSAGE_NOTICE, PP_CAUSE_RESHARDING);
  bool may_be_a_copy = verdict.cause == PP_CAUSE_ACTIVATIONS || verdict.cause == PP_CAUSE_OTHER ||
                       (verdict.cause == PP_CAUSE_GATHERED_WEIGHTS && !verdict.is_decided);
  if (!resharded || !may_be_a_copy)
    return verdict;
  verdict = pp_conclude(PP_CAUSE_RESHARDING, false, "%s", resharded->message->meaning);
  verdict.at = resharded->at;
  verdict.rivals = "activations|gathered-weights";
  return verdict;
}
