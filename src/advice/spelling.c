#include "advice/spelling.h"

#include "base/format.h"
#include "frameworks/maxtext/kernels.h"
#include "frameworks/maxtext/refusals.h"

const char *pp_spell_offload(const pp_savings *savings) {
  static const char *const names[] = {NULL, "optimizer", "parameters", "optimizer,parameters"};
  return names[savings->offload_optimizer + 2 * savings->offload_parameters];
}

pp_label pp_spell_mesh(const pp_layout *layout) {
  pp_label label = {""};
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    if (layout->mesh[axis] > 1)
      label = pp_label_printf("%s%s%s %d", label.text, label.text[0] ? ", " : "",
                              pp_mesh_axis_names[axis], layout->mesh[axis]);
  }
  return label.text[0] ? label : pp_label_printf("one device");
}

pp_maxtext_run pp_maxtext_run_of(const pp_setup *setup) {
  const pp_estimate *estimate = &setup->candidate->estimate;
  return (pp_maxtext_run){.job = setup->job,
                          .plan = &setup->candidate->plan,
                          .splits_axes = estimate->splits_axes,
                          .pipeline_repeats = estimate->pipeline_repeats};
}

static const char *refusal_of(const pp_setup *setup) {
  return pp_maxtext_refusal(setup->job, &setup->candidate->plan);
}

bool pp_has_maxtext_options(const pp_setup *setup) {
  return setup->job->framework == PP_MAXTEXT && !refusal_of(setup);
}

bool pp_maxtext_refuses_change(const pp_setup *from, const pp_setup *to) {
  const char *reason = to->job->framework == PP_MAXTEXT ? refusal_of(to) : NULL;
  return reason && reason != refusal_of(from);
}

void pp_spell_maxtext(const pp_setup *from, const pp_setup *to, pp_buffer *out) {
  pp_maxtext_run after = pp_maxtext_run_of(to);
  if (!from && pp_has_maxtext_options(to)) {
    pp_maxtext_spell(NULL, &after, out);
  } else if (from && to->job->framework == PP_MAXTEXT && !pp_maxtext_refuses_change(from, to)) {
    pp_maxtext_run before = pp_maxtext_run_of(from);
    pp_maxtext_spell(&before, &after, out);
  }
}

/* Flags come in groups. Within one, a flag's default follows from the others, or its meaning does,
 * so a change to one flag is spelled with the rest of its group. */
typedef void group_lister(const pp_spec *typed, const pp_setup *setup, pp_option_list *list);

static void list_hardware(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  const pp_slice *slice = &setup->candidate->plan.layout.slice;
  pp_option_add(list, "slice", NULL, pp_slice_name(slice->chip, pp_slice_chips(slice)).text);
  if (typed->hardware.chips.is_set)
    pp_option_add_number(list, "chips", NULL, pp_slice_chips(slice));
  if (pp_chip_is_gpu(slice->chip))
    return;
  pp_option_add_number(list, "slices", "1", slice->slices);
  pp_option_add(list, "topology", NULL, pp_format_shape(slice->shape).text);
  pp_option_add_truth(list, "twisted", false, slice->twisted);
}

/* The batch is spelled in the user's form, since a second form would be refused. */
static void list_batch(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  const pp_job *job = setup->job;
  const pp_layout *layout = &setup->candidate->plan.layout;
  pp_option_add_number(list, "seq", NULL, job->seq);
  if (job->task == PP_GRPO) {
    pp_option_add_number(list, "prompt", NULL, job->rollouts.prompt_tokens);
    pp_option_add_number(list, "output", NULL, job->rollouts.output_tokens);
    pp_option_add_number(list, "generations", NULL, job->rollouts.generations);
  }
  if (job->images > 0)
    pp_option_add_number(list, "images", NULL, job->images);
  if (typed->mean_tokens.is_set)
    pp_option_add_number(list, "mean-length", NULL,
                         job->mean_tokens > 0 ? job->mean_tokens : job->seq);
  if (typed->per_device_batch.is_set)
    pp_option_add_number(list, "per-device-batch", NULL,
                         pp_maxtext_per_device_batch(job, layout) / pp_sequences_per_example(job));
  else if (typed->batch_tokens.is_set)
    pp_option_add_number(list, "batch-tokens", NULL, (double)job->batch * job->seq);
  else
    pp_option_add_number(list, "batch", NULL, (double)job->batch / pp_sequences_per_example(job));
}

static void list_gpu_layout(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  const pp_layout *layout = &setup->candidate->plan.layout;
  pp_option_add_number(list, "zero",
                       pp_format_exact(pp_gpu_framework_of(setup->job->framework)->zero).text,
                       layout->zero);
  pp_option_add_number(list, "virtual-stages", "1", layout->virtual_stages);
  if (typed->gpu.schedule.is_set)
    pp_option_add(list, "schedule", NULL, layout->virtual_stages > 1 ? "interleaved" : "1f1b");
  if (typed->gpu.micro_batch.is_set)
    pp_option_add_number(list, "micro-batch", NULL, pp_device_examples(setup->job, layout));
  if (typed->grad_accum.is_set)
    pp_option_add_number(list, "grad-accum", NULL, layout->grad_accum);
}

static void list_gpu_switches(const pp_gpu_tuning *tuning, pp_option_list *list) {
  pp_option_add(list, "compile", "on", tuning->is_unfused ? "off" : "on");
  pp_option_add(list, "fused-cross-entropy", "on", tuning->has_unfused_loss ? "off" : "on");
  pp_option_add(list, "async-tp", "off", tuning->overlaps_tensor ? "on" : "off");
  pp_option_add(list, "reshard", "on", tuning->keeps_gathered ? "off" : "on");
}

static void list_layout(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  const pp_layout *layout = &setup->candidate->plan.layout;
  for (int axis = 0; axis < PP_MESH_AXES; axis++)
    pp_option_add_number(list, pp_mesh_axis_names[axis], axis <= PP_FSDP ? NULL : "1",
                         layout->mesh[axis]);
  if (pp_job_is_on_gpus(setup->job))
    list_gpu_layout(typed, setup, list);
  pp_option_add_number(list, "zero", "0", layout->zero);
  pp_option_add_number(list, "microbatches", "1", layout->microbatches);
  pp_option_add_number(list, "grad-accum", "1", layout->grad_accum);
}

static void list_types(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  (void)typed;
  const pp_job *job = setup->job;
  const char *trained = pp_storage_names[job->lora_rank > 0 ? PP_STORE_F32 : job->weight_storage];
  pp_option_add_number(list, "lora", "0", job->lora_rank);
  pp_option_add(list, "task", pp_training_task_names[job->lora_rank > 0 ? PP_SFT : PP_PRETRAIN],
                pp_training_task_names[job->task]);
  pp_option_add(list, "weight-dtype", job->lora_rank > 0 ? "bf16" : "f32",
                pp_storage_names[job->weight_storage]);
  pp_option_add(list, "mu-dtype", trained, pp_storage_names[job->moment_storage]);
  pp_option_add(list, "grad-dtype", trained, pp_storage_names[job->gradient_storage]);
}

/* These are independent of each other, and of the rest. */
static void list_others(const pp_spec *typed, const pp_setup *setup, pp_option_list *list) {
  (void)typed;
  const pp_job *job = setup->job;
  const pp_plan *plan = &setup->candidate->plan;
  pp_buffer remat = {0};
  pp_remat_spell(&plan->savings.remat, &remat);
  pp_option_add(list, "remat", NULL, pp_buffer_text(&remat));
  pp_buffer_free(&remat);
  pp_option_add_number(list, "vocab-tiling", "1", plan->savings.vocab_tiling);
  const char *offload = pp_spell_offload(&plan->savings);
  pp_option_add(list, "offload", "none", offload ? offload : "none");
  pp_option_add(list, "precision", "bf16", pp_precision_names[job->precision]);
  pp_option_add(list, "optimizer", "adamw", pp_optimizer_names[job->optimizer]);
  pp_option_add(list, "attention", "flash", job->plain_attention ? "plain" : "flash");
  pp_option_add(list, "capacity-factor", "dropless",
                job->capacity_factor > 0 ? pp_format_exact(job->capacity_factor).text : "dropless");
  list_gpu_switches(&job->gpu, list);
  pp_option_add(list, "sparsecore-offload",
                plan->layout.slice.chip->collective_offload == PP_OFFLOAD_DEFAULT ? "on" : "off",
                job->sparsecore_offload ? "on" : "off");
}

static void write_flag(const pp_listed_option *flag, pp_buffer *out) {
  if (strcmp(flag->value, "false") == 0)
    return;
  pp_buffer_join(out, " ", "--%s", flag->name);
  if (strcmp(flag->value, "true") == 0)
    return;
  pp_buffer_printf(out, " ");
  pp_append_shell_word(out, flag->value);
}

typedef struct {
  const pp_spec *typed;
  const pp_setup *from, *to;
  pp_buffer *out;
} flag_change;

/* Writes the flags that differ and, with `is_whole`, those that are not at their default. With
 * `is_coupled`, one that differs makes it whole. Returns whether any differs. */
static bool spell_group(const flag_change *change, group_lister *list, bool is_whole,
                        bool is_coupled) {
  pp_option_list before;
  pp_option_list after;
  before.count = 0;
  after.count = 0;
  list(change->typed, change->from, &before);
  list(change->typed, change->to, &after);
  bool differs = false;
  for (int i = 0; i < after.count; i++)
    differs |= pp_option_is_needed(&after.entries[i], &before);
  is_whole |= is_coupled && differs;
  for (int i = 0; i < after.count; i++) {
    const pp_listed_option *flag = &after.entries[i];
    if (pp_option_is_needed(flag, &before) || (is_whole && !flag->is_default))
      write_flag(flag, change->out);
  }
  return differs;
}

static bool group_differs(const flag_change *change, group_lister *list) {
  pp_buffer unused = {0};
  flag_change aside = *change;
  aside.out = &unused;
  bool differs = spell_group(&aside, list, false, false);
  pp_buffer_free(&unused);
  return differs;
}

void pp_spell_flags(const pp_spec *typed, const pp_setup *from, const pp_setup *to, bool is_whole,
                    pp_buffer *out) {
  static const pp_spec plain_batch = {.batch.is_set = true};
  flag_change change = {.typed = typed ? typed : &plain_batch, .from = from, .to = to, .out = out};
  bool moves = spell_group(&change, list_hardware, is_whole, true);
  /* Without a batch of its own, a command gets one for each device and micro-batch. */
  bool accumulates =
      from->candidate->plan.layout.grad_accum > 1 || to->candidate->plan.layout.grad_accum > 1;
  bool rescales =
      moves ||
      (accumulates && (group_differs(&change, list_batch) || group_differs(&change, list_layout)));
  bool resizes = spell_group(&change, list_batch,
                             is_whole || (rescales && !pp_spec_names_a_batch(change.typed)), false);
  resizes |= from->job->batch != to->job->batch;
  spell_group(&change, list_layout, is_whole || moves || resizes, true);
  spell_group(&change, list_types, is_whole, true);
  spell_group(&change, list_others, is_whole, false);
}
