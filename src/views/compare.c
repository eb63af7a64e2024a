#include "views/compare.h"

#include "advice/compare_rules.h"
#include "base/buffer.h"
#include "base/format.h"

static const struct {
  const char *key, *phrase;
} phases[PP_PHASES] = {{"startup_seconds", "starting up"},
                       {"compile_seconds", "compiling"},
                       {"transfer_seconds", "moving data"},
                       {"launch_seconds", "launching steps"},
                       {"compute_seconds", "computing"}};

static int first_of_kind(const pp_comparison *all, pp_machine_kind kind) {
  for (int i = 0; i < all->count; i++) {
    if (all->machines[i].kind == kind)
      return i;
  }
  return -1;
}

static const char *basis_of(const pp_machine *machine) {
  if (machine->kind == PP_ON_CPU)
    return !machine->cpu.is_measured ? "assumed" : "measured-kernels";
  return strcmp(machine->chip.like, "bow") == 0 ? "published-ratio" : "predicted";
}

static void show_machine(const pp_machine *machine, const pp_whole_job *job, json_object *out,
                         pp_result *result) {
  double known = job->fits ? 1 : NAN;
  pp_put_string(out, "device", machine->name.text);
  pp_put_bool(out, "fits", job->fits);
  pp_put_string(out, "basis", basis_of(machine));
  pp_put_number(out, "total_seconds", known * job->total_seconds);
  pp_page_cell(result, "%s", machine->name.text);
  pp_page_cell(result, "%s",
               job->fits ? pp_format_seconds(job->total_seconds).text : "does not fit");
  for (int phase = 0; phase < PP_PHASES; phase++) {
    pp_put_number(out, phases[phase].key, known * job->seconds[phase]);
    pp_page_cell(result, "%s", job->fits ? pp_format_seconds(job->seconds[phase]).text : "");
  }
  pp_put_number(out, "dollars", known * job->dollars);
  pp_put_number(out, "energy_kwh", known * job->energy_kwh);
  pp_put_number(out, "co2e_kg", known * job->co2e_kg);
  pp_label dollars = job->dollars < 0.005 ? (pp_label){"<$0.01"} : pp_format_dollars(job->dollars);
  pp_page_cell(result, "%s", job->fits && !isnan(job->dollars) ? dollars.text : "");
  pp_page_cell(result, "%s", job->fits ? pp_format_digits(1000 * job->energy_kwh).text : "");
  pp_page_cell(result, "%s", job->fits ? pp_format_digits(1000 * job->co2e_kg).text : "");
}

static void show_verdict(const pp_comparison *all, int winner, int rival, pp_result *result) {
  const pp_whole_job *won = &all->jobs[winner];
  pp_put_string(result->values, "fastest", all->machines[winner].name.text);
  pp_page_add(result, PP_ITEM_HEADLINE, "%s is fastest, at a predicted %s",
              all->machines[winner].name.text, pp_format_seconds(won->total_seconds).text);
  if (rival < 0)
    return;
  const pp_whole_job *lost = &all->jobs[rival];
  int decisive = 0, cheapest = winner;
  for (int phase = 1; phase < PP_PHASES; phase++) {
    if (lost->seconds[phase] - won->seconds[phase] >
        lost->seconds[decisive] - won->seconds[decisive])
      decisive = phase;
  }
  for (int i = 0; i < all->count; i++)
    cheapest = all->jobs[i].fits && !isnan(all->jobs[i].dollars) &&
                       !(all->jobs[i].dollars >= all->jobs[cheapest].dollars)
                   ? i
                   : cheapest;
  pp_buffer reason = {0};
  if (lost->total_seconds < (1 + PP_LEAST_WORTHWHILE_SHARE) * won->total_seconds)
    pp_buffer_printf(&reason, "%s is about as fast, at %s.", all->machines[rival].name.text,
                     pp_format_seconds(lost->total_seconds).text);
  else
    pp_buffer_printf(&reason, "%s takes %s, mainly because it spends %s %s, against %s.",
                     all->machines[rival].name.text, pp_format_seconds(lost->total_seconds).text,
                     pp_format_seconds(lost->seconds[decisive]).text, phases[decisive].phrase,
                     pp_format_seconds(won->seconds[decisive]).text);
  pp_put_string(result->values, "reason", pp_buffer_text(&reason));
  pp_put_string(result->values, "cheapest", all->machines[cheapest].name.text);
  pp_page_add(result, PP_ITEM_TEXT, "%s The cheapest is %s.", pp_buffer_text(&reason),
              all->machines[cheapest].name.text);
  pp_buffer_free(&reason);
}

static pp_label spell_threshold(double value) {
  if (isnan(value))
    return (pp_label){"never"};
  return value == 1 ? (pp_label){"at any"}
                    : pp_label_printf("from %s", pp_format_number(value).text);
}

static void show_break_even(const pp_comparison *all, pp_result *result) {
  int cpu = first_of_kind(all, PP_ON_CPU), incumbent = cpu < 0 ? 0 : cpu;
  int challenger = pp_rival_machine(all, incumbent);
  if (challenger < 0) {
    pp_put(result->values, "break_even", NULL);
    return;
  }
  /* The one with the higher fixed costs is the one that has something to overtake. */
  const double *first = all->jobs[incumbent].seconds, *second = all->jobs[challenger].seconds;
  if (second[PP_STARTUP] + second[PP_COMPILE] < first[PP_STARTUP] + first[PP_COMPILE]) {
    int swapped = incumbent;
    incumbent = challenger;
    challenger = swapped;
  }
  pp_break_even even = pp_find_break_even(&all->workload, &all->widths, &all->machines[incumbent],
                                          &all->machines[challenger]);
  json_object *values = pp_put_object(result->values, "break_even");
  pp_put_string(values, "device", all->machines[challenger].name.text);
  pp_put_string(values, "against", all->machines[incumbent].name.text);
  pp_page_add(result, PP_ITEM_HEADING, "When %s beats %s, changing one thing",
              all->machines[challenger].name.text, all->machines[incumbent].name.text);
  const struct {
    const char *key;
    double value;
  } dials[] = {{"samples", even.samples}, {"batch", even.batch}, {"width", even.width}};
  for (size_t i = 0; i < PP_COUNT(dials); i++) {
    pp_put_number(values, dials[i].key, dials[i].value);
    if (i < 2 || all->widths.count > 0)
      pp_page_fact(result, dials[i].key, "%s", spell_threshold(dials[i].value).text);
  }
}

static void show_basis(const pp_comparison *all, pp_result *result) {
  int cpu = first_of_kind(all, PP_ON_CPU);
  pp_buffer text = {0};
  pp_buffer_printf(&text, "Every time is a prediction.");
  if (cpu >= 0)
    pp_buffer_printf(&text, " The CPU's rests on %s for %d cores.",
                     !all->machines[cpu].cpu.is_measured ? "an assumed speed"
                                                         : "matmuls measured on this machine,",
                     all->machines[cpu].cpu.cores);
  if (first_of_kind(all, PP_ON_GPU) >= 0)
    pp_buffer_printf(
        &text, " The GPUs' rest on published runs of language models on the A100, H100, H200 and "
               "B200. None is of a T4, and the TPU v4 paper's ratio sets the Bow's efficiency.");
  pp_page_add(result, PP_ITEM_HEADING, "Basis");
  pp_page_add(result, PP_ITEM_TEXT, "%s", pp_buffer_text(&text));
  pp_put_string(result->values, "basis", pp_buffer_text(&text));
  pp_buffer_free(&text);
}

pp_status pp_show_comparison(const pp_comparison *comparison, pp_result *result, pp_error *err) {
  int winner = pp_fastest_machine(comparison);
  if (winner < 0)
    return pp_fail(err, PP_ERR_NO_ANSWER,
                   "training this model fits none of these machines; "
                   "`podplan plan MODEL --tokens N --days D` finds a slice that it does");
  int rival = pp_rival_machine(comparison, winner);
  show_verdict(comparison, winner, rival, result);
  pp_put_number(result->values, "samples", comparison->workload.samples);
  pp_put_number(result->values, "batch", comparison->workload.batch);
  pp_put_number(result->values, "steps", comparison->jobs[winner].steps);
  const pp_workload *workload = &comparison->workload;
  pp_put_number(result->values, "parameters", round(pp_model_parameters(workload->model)));
  pp_put_number(result->values, "flops_per_step", pp_workload_step_flops(workload));
  pp_put_number(result->values, "bytes_per_step",
                fmin(workload->batch, workload->samples) * pp_sample_bytes(workload));
  json_object *devices = pp_put_list(result->values, "devices");
  pp_page_table(result,
                "device|>total|>start-up|>compile|>transfer|>launch|>compute|>cost|>Wh|>g CO2e");
  for (int i = 0; i < comparison->count; i++)
    show_machine(&comparison->machines[i], &comparison->jobs[i], pp_put_object(devices, NULL),
                 result);
  show_break_even(comparison, result);
  pp_advice_list advice = {0};
  /* The advice is for the winner or, if that is the CPU, its rival. */
  int subject = comparison->machines[winner].kind == PP_ON_CPU && rival >= 0 ? rival : winner;
  pp_review_comparison(comparison, winner, subject, &advice);
  pp_advice_put(&advice, result->values);
  pp_advice_show(&advice, "What would help", comparison->jobs[subject].total_seconds, result);
  pp_advice_free(&advice);
  show_basis(comparison, result);
  return PP_OK;
}

static void add_points(const pp_comparison *all, const pp_workload *workload, json_object *list) {
  for (int i = 0; i < all->count; i++) {
    pp_whole_job job = pp_cost_whole_job(workload, &all->machines[i]);
    json_object *point = pp_put_object(list, NULL);
    pp_put_string(point, "device", all->machines[i].name.text);
    pp_put_number(point, "samples", workload->samples);
    pp_put_number(point, "batch", workload->batch);
    pp_put_number(point, "total_seconds", job.fits ? job.total_seconds : NAN);
  }
}

void pp_chart_comparison(void *comparison, pp_result *result) {
  const pp_comparison *all = comparison;
  pp_workload workload = all->workload;
  json_object *list = pp_result_chart_list(result, "by_samples");
  /* From well below the job and the break-even to well above both. */
  double even = json_object_get_double(pp_json_find(result->values, "break_even.samples"));
  double least = fmax(workload.batch, fmin(workload.samples, even > 1 ? even : INFINITY) / 100);
  double most = fmax(workload.samples, even) * 100;
  double samples = workload.samples; /* One of the points, so that the chart can mark it. */
  for (int half_decade = (int)fmin(0, ceil(2 * log10(least / samples)));
       half_decade <= 2 * log10(most / samples); half_decade++) {
    workload.samples = round(samples * pow(10, half_decade / 2.0));
    add_points(all, &workload, list);
  }
  workload = all->workload;
  list = pp_result_chart_list(result, "by_batch");
  for (int doubling = -3; doubling <= 8; doubling++) {
    double batch = ldexp(all->workload.batch, doubling);
    if (doubling != 0 && (batch < 1 || batch > fmin(workload.samples, 1 << 20)))
      continue;
    workload.batch = (int)batch;
    add_points(all, &workload, list);
  }
}
