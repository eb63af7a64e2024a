/* Serving as a user states it, and the choices that complete it. */
#ifndef PP_SERVE_SERVING_SPEC_H
#define PP_SERVE_SERVING_SPEC_H

#include "job/spec.h"
#include "serve/batch.h"
#include "serve/simulation.h"
#include <math.h>

typedef struct {
  int tokens; /* 0 while unset. */
  double success;
} pp_drafting;

/* Zeroed, everything is unset. The choices are set through pp_serving_fields. */
typedef struct {
  pp_hardware_spec hardware; /* A chip alone means its smallest slice that fits. */
  pp_optional_int prompt_tokens, output_tokens;
  pp_optional_int tp, ep, attention_dp, prefill_slices;
  pp_optional_int weight_type, cache_type; /* pp_served_type */
  pp_optional_int server;                  /* pp_server */
  pp_optional_int batched_tokens, most_sequences;
  pp_optional_number hbm_share, prefix_hit;
  pp_drafting drafting;

  pp_optional_int batch;
  pp_optional_int cache_by_batch, cache_on_host; /* 0 or 1 */
  pp_optional_number most_decode_seconds;

  pp_optional_int clients, request_count, seed;
  pp_optional_number requests_per_second, length_spread;
  pp_optional_number most_first_token_seconds, most_per_token_seconds;

  const pp_trace *trace;     /* Borrowed; may be NULL. */
  const pp_lengths *prompts; /* The same. */
} pp_serving_spec;

/* Its own members; those of `hardware` are pp_hardware_fields. */
extern const pp_field pp_serving_fields[];

/* As the flags spell them, by pp_served_type. */
extern const char *const pp_served_type_names[];

static inline bool pp_asks_about_load(const pp_serving_spec *spec) {
  return spec->clients.is_set || spec->requests_per_second.is_set || spec->trace ||
         spec->request_count.is_set;
}

static inline bool pp_asks_for_search(const pp_serving_spec *spec) {
  return pp_asks_about_load(spec) && !spec->clients.is_set &&
         !pp_hardware_names_a_slice(&spec->hardware);
}

static inline pp_targets pp_targets_of(const pp_serving_spec *spec) {
  return (pp_targets){.first_token_seconds = pp_number_or(spec->most_first_token_seconds, INFINITY),
                      .per_token_seconds = pp_number_or(spec->most_per_token_seconds, INFINITY)};
}

/* What is assumed goes to the warnings of `job`. Results borrow the model and a chip. */
typedef struct {
  pp_spec_context job;
  const pp_server_calibration *servers;
} pp_serving_context;

/* Refuses options that do not go together, or do not suit the model. */
pp_status pp_check_serving_spec(const pp_serving_spec *spec, const pp_serving_context *context,
                                pp_error *err);

/* Shortens the default prompt where it and the output would be beyond the model's context. */
void pp_fit_default_prompt(const pp_model *model, pp_serving_spec *spec);

/* The most devices in a replica that vLLM accepts on this slice. */
int pp_most_vllm_devices(const pp_deployment *deployment);

/* The same batch on the same devices, as vLLM would run it. Its layout may have a fault. */
pp_serving pp_serving_in_vllm(const pp_serving_spec *spec, const pp_serving_context *context,
                              const pp_serving *serving);

pp_load pp_load_of(const pp_serving_spec *spec);

/* Leaves the shape without axes if only a chip is named. It may be part of a host. */
pp_status pp_serving_slice(const pp_serving_spec *spec, const pp_serving_context *context,
                           pp_slice *out_slice, pp_error *err);

/* All but the layout and the limits, which pp_lay_out sets. */
pp_deployment pp_start_deployment(const pp_serving_spec *spec, const pp_serving_context *context,
                                  pp_slice slice);

/* The devices of a replica, if the spec settles them; else 0. */
int pp_stated_tp(const pp_serving_spec *spec);

/* Gives the deployment replicas of `tp` devices; the rest follows from the spec or the server. */
void pp_lay_out(const pp_serving_spec *spec, int tp, pp_deployment *deployment);

/* Why a server would refuse the layout; empty if it would not. */
pp_label pp_layout_fault(const pp_deployment *deployment);

/* Moves on to the chip's next common size; false after the last. Start without a shape. */
bool pp_grow_slice(pp_slice *slice);

/* A fixed batch. */
pp_status pp_serving_resolve(const pp_serving_spec *spec, const pp_serving_context *context,
                             pp_serving *out_serving, pp_error *err);

/* A server under load, on the hardware that the spec names. */
pp_status pp_deployment_resolve(const pp_serving_spec *spec, const pp_serving_context *context,
                                pp_deployment *out_deployment, pp_error *err);

#endif
