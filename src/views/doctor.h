/* What `doctor` shows. */
#ifndef PP_VIEWS_DOCTOR_H
#define PP_VIEWS_DOCTOR_H

#include "base/result.h"
#include "machine/chip.h"

/* Reviews a host's settings, and shows what to change and what was read. */
void pp_view_host(json_object *settings, const pp_catalogue *catalogue, pp_result *result);

#endif
