#include "advice/evidence_rules.h"

#include "diagnose/text/settings.h"
#include <stdio.h>

pp_verdict pp_conclude(pp_cause cause, bool is_decided, const char *reason_format, ...) {
  pp_verdict verdict = {.cause = cause, .is_decided = is_decided};
  pp_buffer reason = {0};
  va_list arguments;
  va_start(arguments, reason_format);
  pp_buffer_vprintf(&reason, reason_format, arguments);
  va_end(arguments);
  snprintf(verdict.reason, sizeof verdict.reason, "%s", pp_buffer_text(&reason));
  pp_buffer_free(&reason);
  return verdict;
}

pp_verdict pp_leave_open(const char *candidates, const char *reason) {
  pp_verdict verdict = pp_conclude(PP_CAUSE_OTHER, false, "%s", reason);
  verdict.rivals = candidates;
  return verdict;
}

void pp_doubt(pp_verdict *verdict, pp_cause rival) {
  if (rival == PP_CAUSE_NONE || rival == verdict->cause)
    return;
  verdict->is_decided = false;
  verdict->runner_up = rival;
}

void pp_advise_rule(const pp_evidence *evidence, const char *rule) {
  pp_advise(evidence->advice, pp_tip(rule, ""), "%s", "");
}

bool pp_evidence_complains(const pp_evidence *evidence) {
  const pp_failures *failures = evidence->failures;
  for (size_t i = 0; failures && i < failures->count; i++) {
    if (pp_starts_with(failures->sightings[i].message->id, "said-slow"))
      return true;
  }
  return false;
}

bool pp_evidence_is_maxtext(const pp_evidence *evidence) {
  return evidence->software == PP_SOFTWARE_MAXTEXT;
}

bool pp_evidence_is_serving(const pp_evidence *evidence) {
  return evidence->software == PP_SOFTWARE_VLLM || evidence->software == PP_SOFTWARE_SGLANG ||
         pp_passage_has_any(evidence->text,
                            "maxtext.decode|maxtext/decode.py|inference.decode|maxengine");
}

pp_verdict pp_review_sighting(const pp_evidence *evidence, const pp_sighting *sighting) {
  const pp_message *message = sighting->message;
  pp_verdict verdict = pp_leave_open("other", "podplan does not know this error. It is the first "
                                              "one, and any others may follow from it.");
  if (message) {
    verdict = pp_conclude(message->cause, !*message->rivals, "%s", message->meaning);
    verdict.rivals = message->rivals;
  }
  if (message && (*message->remedy || message->cause != PP_CAUSE_OTHER))
    pp_advise_rule(evidence, *message->remedy ? message->remedy : pp_cause_name(message->cause));
  else if (message)
    pp_advise_rule(evidence, "all-logs");
  verdict.at = sighting->at;
  return verdict;
}

void pp_review_setup(const pp_evidence *evidence, bool ran_out, pp_advice_list *out_advice) {
  pp_review review = {.setup = *evidence->setup,
                      .options = &(pp_search_options){.fit = pp_safe_fit},
                      .advice = out_advice};
  pp_choices choices = pp_choices_of_plan(&review.setup.candidate->plan);
  if (ran_out)
    pp_review_shortage(&review, &choices);
  else
    pp_review_plan(&review);
}
