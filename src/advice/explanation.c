#include "advice/explanation.h"

#include "advice/hlo_rules.h"
#include "advice/profile_rules.h"
#include "diagnose/text/settings.h"
#include <stdlib.h>

typedef struct {
  pp_explanation *whole;
  const pp_circumstances *known;
  pp_result *warnings;
} inquiry;

/* What one family of inputs comes to. The kind stays empty if they hold nothing after all. */
typedef struct {
  pp_diagnosis diagnosis;
  pp_advice_list advice;
} finding;

static pp_status explain_profiles(const inquiry *asked, const pp_input *inputs, size_t count,
                                  finding *found, pp_error *err) {
  pp_capture *capture = calloc(1, sizeof *capture);
  if (!capture)
    return pp_out_of_memory(err);
  asked->whole->capture = capture;
  PP_TRY(pp_capture_read(inputs, count, asked->known, asked->warnings, capture, err));
  pp_capture_diagnose(capture, &found->diagnosis);
  found->diagnosis.software = capture->profile.software;
  pp_review_profile(&capture->profile, &capture->analysis, capture->chip, &found->advice);
  asked->whole->has_measured_advice = found->advice.count > 0;
  return PP_OK;
}

static pp_status explain_programs(const inquiry *asked, const pp_input *inputs, size_t count,
                                  finding *found, pp_error *err) {
  PP_TRY(pp_hlo_dump_read(inputs, count, asked->known, asked->warnings, &asked->whole->dump, err));
  const pp_hlo_dump *dump = asked->whole->dump;
  pp_hlo_dump_diagnose(dump, &found->diagnosis);
  if (dump->module.truncated)
    return PP_OK;
  pp_hlo_prediction prediction = {
      .program = &dump->program, .setting = &dump->setting, .time = &dump->time};
  return pp_review_hlo(&prediction, &found->advice, &found->diagnosis.cause, err);
}

static void forget_text(pp_explanation *explanation) {
  if (explanation->text)
    pp_text_reports_free(&explanation->text->reports);
  free(explanation->text);
  explanation->text = NULL;
}

static pp_status explain_texts(const inquiry *asked, const pp_input *inputs, size_t count,
                               finding *found, pp_error *err) {
  pp_text_run *run = calloc(1, sizeof *run);
  if (!run)
    return pp_out_of_memory(err);
  asked->whole->text = run;
  json_object *settings = found->diagnosis.settings;
  PP_TRY(pp_text_reports_read(inputs, count, asked->known, asked->warnings, settings, &run->reports,
                              err));
  if (!pp_text_reports_found(&run->reports, settings)) {
    forget_text(asked->whole);
    return PP_OK;
  }
  PP_TRY(pp_text_run_estimate(run, asked->known, settings, asked->warnings, err));
  asked->whole->lead = pp_judge_text(run, asked->warnings, &found->diagnosis, &found->advice);
  run->evidence.settings = asked->whole->diagnosis.settings; /* These outlive the finding's. */
  return PP_OK;
}

typedef struct {
  const char *description;
  bool (*recognises)(const pp_input_head *head);
  /* Gets all the inputs that it recognised; at least one. */
  pp_status (*explain)(const inquiry *asked, const pp_input *inputs, size_t count, finding *found,
                       pp_error *err);
} family;

/* The first that recognises a file gets it. */
static const family families[] = {
    {"profiles (.xplane.pb or .trace.json, gzipped or not, or their log folder)", pp_is_profile,
     explain_profiles},
    {"HLO text, before or after optimisation", pp_is_hlo, explain_programs},
    {"the log or the whole error of a job on an accelerator; MaxText step logs and launch lines; "
     "PyTorch/XLA metrics; the output of `podplan doctor`",
     pp_is_text, explain_texts},
};

static pp_status refuse(const char *name, pp_error *err) {
  pp_buffer list = {0};
  for (size_t i = 0; i < PP_COUNT(families); i++)
    pp_buffer_join(&list, "; ", "%s", families[i].description);
  pp_error_write(err, PP_ERR_INVALID, "%.200s holds nothing that explain reads. Give it one of: %s",
                 name, pp_buffer_text(&list));
  pp_buffer_free(&list);
  return PP_ERR_INVALID;
}

/* What an earlier reader found stands, unless a later one has a measurement or a failure. */
static void absorb(pp_explanation *whole, const finding *part) {
  pp_diagnosis *to = &whole->diagnosis;
  const pp_diagnosis *from = &part->diagnosis;
  bool is_first = !to->kind[0],
       has_failed = pp_name_is_among(from->kind, "out-of-memory|kv-cache|failure");
  if (is_first || has_failed)
    to->kind = from->kind;
  if (is_first || has_failed ||
      (to->cause == PP_CAUSE_NONE && !from->is_uncertain && !from->step_is_predicted)) {
    to->cause = from->cause;
    to->is_uncertain = from->is_uncertain;
    to->rivals = from->rivals;
    to->runner_up = from->runner_up;
    to->evidence_count = from->evidence_count;
    memcpy(to->evidence, from->evidence, sizeof to->evidence);
  }
  to->software = pp_software_outer(to->software, from->software);
  bool measures = from->step_seconds > 0 && !from->step_is_predicted;
  if ((to->step_seconds == 0 && to->category_count == 0) || (to->step_is_predicted && measures)) {
    to->step_seconds = from->step_seconds;
    to->step_is_predicted = from->step_is_predicted;
    to->category_count = from->category_count;
    memcpy(to->categories, from->categories, sizeof to->categories);
  }
  pp_put_absent(to->settings, from->settings);
  pp_advice_merge(&whole->advice, &part->advice, PP_MAX_ADVICE);
}

static pp_status explain_family(const inquiry *asked, const family *kind, const pp_input *inputs,
                                size_t count, pp_error *err) {
  finding found = {0};
  pp_status status = pp_diagnosis_init(&found.diagnosis, err);
  if (status == PP_OK)
    status = kind->explain(asked, inputs, count, &found, err);
  if (status == PP_OK && found.diagnosis.kind[0])
    absorb(asked->whole, &found);
  else if (status == PP_OK && !inputs->in_folder)
    status = refuse(inputs->name, err);
  pp_advice_free(&found.advice);
  pp_diagnosis_free(&found.diagnosis);
  return status;
}

/* Beside profiles or programs, a folder holds many other files, of which only these are opened. */
static bool is_worth_reading(const pp_input *input, const pp_explanation *so_far) {
  return !input->in_folder || !so_far->diagnosis.kind[0] ||
         pp_name_is_among(input->name, "*.log|*.out|*.sh|*.yml|*log.txt");
}

/* Moves the inputs of the family, in their order, to just after the `*claimed` that are taken. */
static pp_status claim(pp_explanation *explanation, const family *kind, size_t *claimed,
                       pp_error *err) {
  pp_input *items = explanation->inputs.items;
  for (size_t i = *claimed; i < explanation->inputs.count; i++) {
    pp_input_head head;
    pp_input input = items[i];
    if (!is_worth_reading(&input, explanation))
      continue;
    pp_status status = pp_input_read_head(&input, &head, err);
    if (status != PP_OK && !input.in_folder)
      return status;
    if (status != PP_OK || !kind->recognises(&head))
      continue;
    memmove(&items[*claimed + 1], &items[*claimed], (i - *claimed) * sizeof input);
    items[(*claimed)++] = input;
  }
  return PP_OK;
}

pp_status pp_explain(pp_explanation *explanation, const char *name, const pp_circumstances *known,
                     pp_result *warnings, pp_error *err) {
  const pp_inputs *inputs = &explanation->inputs;
  inquiry asked = {.whole = explanation, .known = known, .warnings = warnings};
  PP_TRY(pp_diagnosis_init(&explanation->diagnosis, err));
  size_t claimed = 0;
  for (const family *kind = families; kind < families + PP_COUNT(families); kind++) {
    size_t first = claimed;
    PP_TRY(claim(explanation, kind, &claimed, err));
    if (claimed > first)
      PP_TRY(explain_family(&asked, kind, inputs->items + first, claimed - first, err));
  }
  for (size_t i = claimed; i < inputs->count; i++) {
    if (!inputs->items[i].in_folder)
      return refuse(inputs->items[i].name, err);
  }
  return explanation->diagnosis.kind[0] ? PP_OK : refuse(name, err);
}

void pp_explanation_forget_inputs(pp_explanation *explanation) {
  if (explanation->capture)
    pp_capture_free(explanation->capture);
  free(explanation->capture);
  explanation->capture = NULL;
  pp_hlo_dump_destroy(explanation->dump);
  explanation->dump = NULL;
  forget_text(explanation);
  pp_inputs_free(&explanation->inputs);
  explanation->inputs = (pp_inputs){0};
}

void pp_explanation_free(pp_explanation *explanation) {
  pp_explanation_forget_inputs(explanation);
  pp_advice_free(&explanation->advice);
  pp_guidance_free(&explanation->guidance);
  pp_diagnosis_free(&explanation->diagnosis);
}
