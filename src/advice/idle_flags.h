/* Flags of a training job or a comparison that were given and can change nothing.
 *
 * One that asks for what the question lacks is refused. Two kinds only get a warning, since scripts
 * rightly keep them: a circumstance, such as a price or a failure rate, and a flag whose companion
 * is given with a value that leaves it idle, as --pp 1 is at one end of a sweep. */
#ifndef PP_ADVICE_IDLE_FLAGS_H
#define PP_ADVICE_IDLE_FLAGS_H

#include "train/comparison.h"
#include "train/task.h"

/* The layout is the plan of an estimate, or the choices of a search, in which a size of 0 is open,
 * and so may the slice's shape and chip be. */
pp_status pp_check_idle_flags(const pp_task *task, const pp_job *job, const pp_layout *layout,
                              pp_result *result, pp_error *err);

pp_status pp_check_idle_in_comparison(const pp_comparison *all, const pp_comparison_spec *typed,
                                      const pp_hardware_spec *hardware, pp_result *result,
                                      pp_error *err);

/* Warns of a price for a chip that a search leaves out. `wanted` is by place in the catalogue. */
void pp_warn_of_idle_prices(const pp_catalogue *catalogue, const bool *wanted, pp_result *result);

#endif
