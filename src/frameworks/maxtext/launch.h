/* The commands that start a plan: MaxText's trainer, its ahead-of-time compiler, and xpk. */
#ifndef PP_FRAMEWORKS_MAXTEXT_LAUNCH_H
#define PP_FRAMEWORKS_MAXTEXT_LAUNCH_H

#include "frameworks/maxtext/write.h"

#define PP_MAXTEXT_COMPILER "maxtext.trainers.pre_train.train_compile"

typedef struct {
  pp_maxtext_run run;
  double steps;            /* 0 if the run's length is not known. */
  double checkpoint_steps; /* Between checkpoints, as the run was priced; 0 if it was not. */
} pp_maxtext_launch;

/* What only the user knows, as a variable of the shell. */
typedef struct {
  const char *name, *meaning;
  const char *option; /* MaxText's option that takes it; NULL for one that xpk takes. */
} pp_launch_variable;

enum { PP_MOST_LAUNCH_VARIABLES = 8 };

/* Returns how many there are. */
int pp_maxtext_variables(const pp_maxtext_launch *launch,
                         pp_launch_variable out_variables[PP_MOST_LAUNCH_VARIABLES]);

/* The options of the run that are neither the plan's nor a variable's. */
void pp_maxtext_list_run_options(const pp_maxtext_launch *launch, pp_option_list *out_list);

/* The Python module that takes the options, and the config that holds its defaults. */
const char *pp_maxtext_module(const pp_job *job);
const char *pp_maxtext_base_config(const pp_job *job);

/* A name for the run that xpk takes too: "llama3-1-70b-v5p-256". */
pp_label pp_maxtext_run_name(const pp_maxtext_run *run);

/* xpk's arguments for the hardware; empty if it has no name for this slice. */
pp_label pp_xpk_hardware(const pp_slice *slice);

/* The options that name the slice to the compiler. Returns NULL, or why it cannot confirm the fit.
 */
const char *pp_maxtext_compile_target(const pp_maxtext_run *run, pp_label *out_options);

/* These append a whole line for a shell, or nothing if there can be none. */
void pp_maxtext_spell_xpk(const pp_maxtext_launch *launch, pp_buffer *out);
void pp_maxtext_spell_compile(const pp_maxtext_run *run, pp_buffer *out);

#endif
