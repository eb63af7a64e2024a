/* The lines that start vLLM on a deployment. */
#ifndef PP_VIEWS_VLLM_H
#define PP_VIEWS_VLLM_H

#include "base/result.h"
#include "frameworks/vllm/launch.h"
#include "serve/batch.h"
#include "serve/replica.h"

/* Borrows from the deployment, and the checkpoint's name. */
pp_vllm_launch pp_vllm_launch_of(const pp_deployment *deployment, const pp_replica_memory *memory,
                                 const char *checkpoint);

/* Puts the whole line under `key`. */
void pp_put_vllm_command(const pp_vllm_launch *launch, json_object *out, const char *key);

/* Adds the lines to the page, with what the user has to supply. */
void pp_show_vllm(const pp_deployment *deployment, const pp_vllm_launch *launch, pp_result *result);

/* The line for a fixed batch, or why there is none, and what vLLM makes of that batch.
 * `checkpoint` is for `vllm serve`, and may be empty. */
void pp_show_batch_in_vllm(const pp_serving *serving, const pp_serving *in_vllm,
                           const char *checkpoint, pp_result *result);

#endif
