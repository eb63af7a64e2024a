/* What the analysis of any input comes to: its kind, the cause, and a summary by which two runs are
 * compared. */
#ifndef PP_DIAGNOSE_DIAGNOSIS_H
#define PP_DIAGNOSE_DIAGNOSIS_H

#include "base/json.h"
#include "base/text.h"
#include "diagnose/software.h"

typedef enum {
  PP_CAUSE_NONE, /* A healthy run. */
  PP_CAUSE_PADDING,
  PP_CAUSE_ACTIVATIONS,
  PP_CAUSE_ATTENTION_SCORES,
  PP_CAUSE_LOGITS,
  PP_CAUSE_OPTIMIZER_STATE,
  PP_CAUSE_REPLICATED_PARAMETERS,
  PP_CAUSE_VMEM,
  PP_CAUSE_FRAGMENTATION,
  PP_CAUSE_KV_CACHE,
  PP_CAUSE_RECOMPILATION,
  PP_CAUSE_HOST_FALLBACK,
  PP_CAUSE_INPUT_BOUND,
  PP_CAUSE_SMALL_BATCH,
  PP_CAUSE_LAUNCH_OVERHEAD,
  PP_CAUSE_COMMUNICATION,
  PP_CAUSE_DCN,
  PP_CAUSE_STRAGGLER,
  PP_CAUSE_CHECKPOINT,
  PP_CAUSE_CONFIG_CHANGE,
  PP_CAUSE_REMAT,
  PP_CAUSE_HOST_MEMORY,
  PP_CAUSE_LOAD_PEAK,
  PP_CAUSE_GATHERED_WEIGHTS,
  PP_CAUSE_HOST_OFFLOAD,
  PP_CAUSE_RESHARDING,
  PP_CAUSE_NOT_DIVISIBLE,
  PP_CAUSE_KERNEL_BLOCK_SHAPE,
  PP_CAUSE_DEVICE_BUSY,
  PP_CAUSE_BAD_CHIP,
  PP_CAUSE_PREEMPTION,
  PP_CAUSE_HOSTS_DIVERGED,
  PP_CAUSE_COORDINATION_TIMEOUT,
  PP_CAUSE_NAN_LOSS,
  PP_CAUSE_OTHER, /* There is trouble, and the input does not settle why. */
  PP_CAUSE_COUNT
} pp_cause;

const char *pp_cause_name(pp_cause cause);
/* The name ends at a '|' or a NUL. An unknown one is PP_CAUSE_OTHER. */
pp_cause pp_cause_named(const char *name);

/* A line of the input that a conclusion rests on. */
typedef struct {
  pp_label host; /* May be empty. */
  char text[400];
} pp_quotation;

enum { PP_MAX_QUOTATIONS = 4 };

typedef struct {
  char name[64];
  pp_cause cause; /* To blame if this part grows. */
  double seconds;
} pp_time_category;

enum { PP_MAX_CATEGORIES = 48 };

typedef struct {
  const char *kind; /* "xplane", "hlo", "out-of-memory": a constant. */
  pp_cause cause;
  bool is_uncertain;  /* The cause is only the likeliest. */
  pp_label rivals;    /* Other causes that fit, joined by '|'; empty for the cause's usual ones. */
  pp_cause runner_up; /* One that this input points to as well; NONE without one. */
  pp_software software;
  pp_quotation evidence[PP_MAX_QUOTATIONS];
  size_t evidence_count;

  /* The summary for --baseline. */
  double step_seconds; /* 0 if the input has none. */
  bool step_is_predicted;
  json_object *settings;                          /* Name to text: options, flags, versions. */
  pp_time_category categories[PP_MAX_CATEGORIES]; /* Parts of one step, which do not overlap. */
  size_t category_count;
} pp_diagnosis;

/* Free it even after a failure. */
pp_status pp_diagnosis_init(pp_diagnosis *diagnosis, pp_error *err);
void pp_diagnosis_free(pp_diagnosis *diagnosis);

/* Adds to the category of this name. Past the limit, the time goes to the last one, "other". */
void pp_diagnosis_add_time(pp_diagnosis *diagnosis, const char *name, pp_cause cause,
                           double seconds);

#endif
