/* Rules on what a run left behind: an error, a log, its settings. Where the settings describe a
 * whole job, the plan rules run on it too, so that their gains and remedies are estimates. */
#ifndef PP_ADVICE_EVIDENCE_RULES_H
#define PP_ADVICE_EVIDENCE_RULES_H

#include "advice/rules.h"
#include "diagnose/text/compile_report.h"
#include "diagnose/text/failures.h"
#include "diagnose/text/memory_report.h"
#include "diagnose/text/progress.h"
#include "diagnose/text/step_log.h"

/* What is known of the hardware; zero for what is not. */
typedef struct {
  const pp_chip *chip;
  int devices; /* In one slice. */
  int slices;
} pp_known_hardware;

typedef struct {
  pp_passage text;
  const json_object *settings;
  pp_software software;
  const pp_failures *failures; /* NULL without a text, */
  const pp_server_log *server; /* as is this. */
  pp_known_hardware hardware;
  const pp_setup *setup; /* The estimate of the launch line; NULL without one. */
  double parameters;     /* As the log states them; NaN if it does not. */
  pp_advice_list *advice;
} pp_evidence;

typedef struct {
  pp_cause cause;
  bool is_decided; /* Otherwise the cause is only the likeliest. */
  char reason[512];
  const char *rivals; /* Other causes that fit, joined by '|'; NULL for the cause's usual ones. */
  pp_cause runner_up; /* One that this input points to as well; NONE without one. */
  const char *at;     /* A line that it rests on, beside its report's first; may be NULL. */
} pp_verdict;

pp_verdict pp_conclude(pp_cause cause, bool is_decided, const char *reason_format, ...)
    PP_PRINTF(3);

/* There is trouble, and any of the candidates, joined by '|', may be why. */
pp_verdict pp_leave_open(const char *candidates, const char *reason);

/* Makes the verdict only likely, as the input also points to `rival`; unless that is NONE. */
void pp_doubt(pp_verdict *verdict, pp_cause rival);

/* Advice whose gain is unknown. */
static inline pp_advice pp_tip(const char *rule, const char *fix) {
  return (pp_advice){.rule = rule, .gain_seconds = PP_GAIN_UNKNOWN, .fix = fix};
}

/* Advice whose message and fix are those of its rule in data/remedies.json. */
void pp_advise_rule(const pp_evidence *evidence, const char *rule);

/* The user says that the run is slow. */
bool pp_evidence_complains(const pp_evidence *evidence);

bool pp_evidence_is_maxtext(const pp_evidence *evidence);
bool pp_evidence_is_serving(const pp_evidence *evidence); /* With vLLM or MaxText's engine. */

/* The plan rules on the evidence's setup, or its remedies if it ran out of memory. */
void pp_review_setup(const pp_evidence *evidence, bool ran_out, pp_advice_list *out_advice);

pp_verdict pp_judge_memory(const pp_evidence *evidence, const pp_memory_report *report);
void pp_advise_memory(const pp_evidence *evidence, const pp_memory_report *report,
                      pp_verdict verdict);
pp_verdict pp_review_kv_cache(const pp_evidence *evidence, const pp_kv_report *report);
pp_verdict pp_review_compiles(const pp_evidence *evidence, const pp_compile_report *report);

/* Of a failure, a notice or a remark. */
pp_verdict pp_review_sighting(const pp_evidence *evidence, const pp_sighting *sighting);

/* What would make a step as much longer than its prediction as it is. */
typedef struct {
  double seconds;           /* The difference. */
  const char *part, *label; /* The part of the step, by its key and for people; NULL without one. */
  double part_seconds;      /* What it is predicted to add, or to take. */
  pp_cause cause;           /* PP_CAUSE_NONE unless a priced mechanism adds about that much. */
} pp_gap;

/* Needs the evidence's setup. Zeroed unless the step is notably beyond the predicted interval. */
pp_gap pp_explain_gap(const pp_evidence *evidence, double step_seconds);

/* `step_seconds` is measured, or follows from a quoted rate; NaN if the run was not timed. */
pp_verdict pp_review_steps(const pp_evidence *evidence, const pp_step_log *log,
                           double step_seconds);

/* The environment, XLA's flags and the "host." settings of `doctor`. Only a whole environment shows
 * that something is unset. */
void pp_review_environment(const pp_evidence *evidence, bool is_whole);

#endif
