/* An estimate's page and its warnings. */
#include "views/estimate.h"

#include "base/format.h"
#include "job/legality.h"
#include "views/damage.h"
#include "views/gpu_plan.h"
#include "views/launch.h"
#include "views/memory.h"
#include "views/post_training.h"
#include "views/ranks.h"
#include "views/tuning.h"

/* Parts smaller than this are left off the page; the JSON has them all. */
static const double least_shown_share = 0.002;

static void show_plan(const pp_setup *setup, pp_result *result) {
  const pp_plan *plan = &setup->candidate->plan;
  const pp_layout *layout = &plan->layout;
  bool on_gpus = pp_job_is_on_gpus(setup->job);
  pp_label micro_batches = {""};
  if (on_gpus)
    micro_batches = pp_describe_micro_batches(setup);
  else if (layout->mesh[PP_PP] > 1)
    micro_batches = pp_label_printf("; %d micro-batches", layout->microbatches);
  result->rank = micro_batches.text[0] ? PP_RANK_ALWAYS : PP_RANK_SHARDING;
  pp_page_fact(result, "sharding", "%s%s", pp_spell_mesh(layout).text, micro_batches.text);
  result->rank = PP_RANK_ALWAYS;
  pp_buffer text = {0};
  pp_remat_spell(&plan->savings.remat, &text);
  pp_page_fact(result, "remat", "%s", pp_buffer_text(&text));
  pp_buffer_free(&text);
  if (layout->grad_accum > 1 && !on_gpus)
    pp_buffer_join(&text, "; ", "gradients accumulated over %d micro-batches", layout->grad_accum);
  if (plan->savings.vocab_tiling > 1)
    pp_buffer_join(&text, "; ", "logits in %d tiles", plan->savings.vocab_tiling);
  if (pp_spell_offload(&plan->savings))
    pp_buffer_join(&text, "; ", "%s on the host", pp_spell_offload(&plan->savings));
  if (pp_model_layers_ahead(setup->job->model) > 0)
    pp_buffer_join(&text, "; ", "multi-token prediction, as the config asks");
  if (text.length > 0)
    pp_page_fact(result, "also", "%s", pp_buffer_text(&text));
  pp_buffer_free(&text);
}

static void show_job(const pp_job *job, const pp_slice *slice, pp_result *result) {
  double parameters = pp_model_parameters(job->model),
         active = pp_model_active_parameters(job->model);
  pp_label examples = pp_model_reads_images(job->model)
                          ? pp_label_printf("images")
                          : pp_label_printf("sequence%s of %s tokens", job->batch > 1 ? "s" : "",
                                            pp_format_digits(job->seq).text);
  pp_page_fact(
      result, "job", "%s parameters%s, %s%s; %s %s a step", pp_format_number(parameters).text,
      active < parameters ? pp_label_printf(" (%s active)", pp_format_number(active).text).text
                          : "",
      pp_precision_names[job->precision],
      job->lora_rank ? pp_label_printf(", LoRA rank %d", job->lora_rank).text : "",
      pp_format_digits(job->batch).text, examples.text);
  result->rank = PP_RANK_SLICE;
  if (pp_job_is_on_gpus(job)) {
    pp_page_fact(result, "cluster", "%s; %s", pp_describe_cluster(slice).text,
                 pp_framework_names[job->framework]);
    return;
  }
  int chips = pp_slice_total_chips(slice), hosts = pp_slice_total_hosts(slice);
  pp_page_fact(result, "slice", "%s: %d chip%s%s on %d host%s", pp_slice_describe(slice).text,
               chips, chips > 1 ? "s" : "",
               slice->chip->devices_per_chip > 1
                   ? pp_label_printf(" (%d JAX devices)", pp_slice_total_devices(slice)).text
                   : "",
               hosts, hosts > 1 ? "s" : "");
}

static void show_routing(const pp_setup *setup, pp_result *result) {
  double seconds = pp_uneven_routing_seconds(setup);
  double loss = seconds / setup->candidate->estimate.time.seconds - 1;
  if (loss >= least_shown_share)
    pp_page_fact(result, "routing",
                 "priced as even, like the random routing of most published runs; at "
                 "--expert-imbalance %g a step takes %s, %s more",
                 PP_EXAMPLE_EXPERT_IMBALANCE, pp_format_seconds(seconds).text,
                 pp_format_percent(loss).text);
  else if (!isnan(seconds))
    pp_page_fact(result, "routing",
                 "priced as even; on this mesh a router's imbalance is predicted to cost nothing");
}

void pp_show_summary(const pp_setup *setup, double run_tokens, pp_result *result) {
  const pp_job *job = setup->job;
  const pp_slice *slice = &setup->candidate->plan.layout.slice;
  pp_figures figures = pp_figures_of(setup, run_tokens);
  bool images = pp_model_reads_images(job->model);
  show_job(job, slice, result);
  result->rank = PP_RANK_POST_TRAINING;
  pp_show_post_training(setup, result);
  show_plan(setup, result);
  pp_page_fact(result, "step", "%s predicted%s; 80%% interval %s to %s",
               pp_format_seconds(figures.step_seconds).text,
               setup->candidate->estimate.fits ? "" : ", if it fitted",
               pp_format_seconds(figures.low_seconds).text,
               pp_format_seconds(figures.high_seconds).text);
  result->rank = PP_RANK_TUNING;
  pp_show_assumed_tuning(setup, result);
  result->rank = PP_RANK_ROUTING;
  show_routing(setup, result);
  result->rank = PP_RANK_ALWAYS;
  pp_show_damage(setup, result);
  pp_page_fact(result, "speed", "%s MFU; %s %s a second a chip",
               pp_format_percent(figures.mfu).text,
               pp_format_digits(figures.tokens_per_second_per_chip / (images ? job->seq : 1)).text,
               images ? "images" : "tokens");
  pp_show_memory_facts(setup, result);
  if (run_tokens > 0 && !pp_chip_has_price(slice->chip))
    pp_page_fact(result, "run", "%s; %s has no public price, so give yours with --price",
                 pp_format_seconds(figures.run_seconds).text, slice->chip->name);
  else if (run_tokens > 0)
    pp_page_fact(
        result, "run", "%s and %s for %s %s at %s a chip-hour",
        pp_format_seconds(figures.run_seconds).text, pp_format_dollars(figures.run_dollars).text,
        pp_format_number(run_tokens / (images ? job->seq : 1)).text, images ? "images" : "tokens",
        pp_format_dollars(slice->chip->dollars_per_hour).text);
  result->rank = PP_RANK_GOODPUT;
  if (figures.run_seconds > figures.uninterrupted_seconds)
    pp_page_fact(result, "goodput",
                 "%s useful (%s of steps); %.1f interruptions, with a spare at hand%s",
                 pp_format_percent(figures.uninterrupted_seconds / figures.run_seconds).text,
                 pp_format_seconds(figures.uninterrupted_seconds).text, figures.interruptions,
                 figures.checkpoint_interval_seconds < figures.uninterrupted_seconds
                     ? pp_label_printf("; checkpoint every %s",
                                       pp_format_seconds(figures.checkpoint_interval_seconds).text)
                           .text
                     : "");
  result->rank = PP_RANK_ALWAYS;
}

/* Bars, the largest first. */
static void show_parts(const double *parts, const pp_part_name *names, int count, double total,
                       pp_label (*format)(double), pp_result *result) {
  for (unsigned shown = 0;;) {
    int largest = -1;
    for (int part = 0; part < count; part++) {
      if (!(shown >> part & 1) && (largest < 0 || parts[part] > parts[largest]))
        largest = part;
    }
    if (largest < 0 || parts[largest] < least_shown_share * total)
      return;
    shown |= 1U << largest;
    pp_page_bar(result, names[largest].label, format(parts[largest]).text, parts[largest] / total);
  }
}

void pp_show_breakdowns(const pp_setup *setup, pp_result *result) {
  const pp_estimate *estimate = &setup->candidate->estimate;
  pp_part_name time_names[PP_TIME_PARTS];
  pp_part_name hbm_names[PP_HBM_PARTS];
  memcpy(time_names, pp_time_part_names, sizeof time_names);
  memcpy(hbm_names, pp_hbm_part_names, sizeof hbm_names);
  if (pp_job_is_on_gpus(setup->job)) {
    time_names[PP_TIME_DATA].label = "gradient sums, stragglers";
    time_names[PP_TIME_OVERHEAD].label = "waiting for the host";
    hbm_names[PP_HBM_PADDING].label = "the allocator's slack";
  }
  if (estimate->fits) {
    pp_page_add(result, PP_ITEM_HEADING, "Where the time goes (predicted)");
    show_parts(estimate->time.parts, time_names, PP_TIME_PARTS, estimate->time.seconds,
               pp_format_seconds, result);
  }
  pp_page_add(result, PP_ITEM_HEADING, "Where the HBM goes at its peak, %s (predicted)",
              pp_describe_step_point(estimate->memory.peak));
  show_parts(estimate->memory.parts, hbm_names, PP_HBM_PARTS, estimate->memory.hbm_bytes,
             pp_format_bytes, result);
}

void pp_warn_about(const pp_setup *setup, pp_result *result) {
  const pp_job *job = setup->job;
  const pp_plan *plan = &setup->candidate->plan;
  const pp_chip *chip = plan->layout.slice.chip;
  pp_label unvalidated = pp_unvalidated_features(job, plan);
  if (unvalidated.text[0])
    pp_result_warn(result, "the interval was fitted on no run with %s, so it is doubled",
                   unvalidated.text);
  if (job->precision != PP_BF16_MATMUL &&
      chip->flops_per_second[job->precision] <= chip->flops_per_second[PP_BF16_MATMUL])
    pp_result_warn(result, "%s multiplies %s no faster than bf16", chip->name,
                   pp_precision_names[job->precision]);
  if (job->capacity_factor > 0 && job->capacity_factor < 1)
    pp_result_warn(result, "a capacity factor below 1 drops at least %s of the routed tokens",
                   pp_format_percent(1 - job->capacity_factor).text);
  pp_warn_about_launch(setup, result);
}
