#include "views/launch.h"

#include "base/format.h"
#include "frameworks/maxtext/refusals.h"
#include "frameworks/maxtext/xla_flags.h"
#include "views/figures.h"
#include "views/gpu_plan.h"
#include "views/ranks.h"
#include <math.h>

static pp_maxtext_launch launch_of(const pp_setup *setup, double run_tokens) {
  pp_maxtext_launch launch = {.run = pp_maxtext_run_of(setup)};
  if (run_tokens == 0)
    return launch;
  pp_figures figures = pp_figures_of(setup, run_tokens);
  launch.steps = ceil(figures.run_steps);
  if (figures.checkpoint_interval_seconds < figures.uninterrupted_seconds)
    launch.checkpoint_steps =
        fmax(1, round(figures.checkpoint_interval_seconds / figures.step_seconds));
  return launch;
}

/* Puts the buffer's text, or null if it is empty, and frees the buffer. */
static void put_line(json_object *out, const char *key, pp_buffer *text) {
  pp_put_string(out, key, text->length > 0 ? text->data : NULL);
  pp_buffer_free(text);
}

void pp_put_launch(const pp_setup *setup, double run_tokens, json_object *out) {
  bool has_options = pp_has_maxtext_options(setup);
  pp_buffer text = {0};
  pp_spell_maxtext(NULL, setup, &text);
  put_line(out, "maxtext", &text);
  pp_put_string(out, "maxtext_version", has_options ? PP_MAXTEXT_VERSION : NULL);
  if (!pp_job_is_on_gpus(setup->job))
    pp_spell_xla_flags(setup->job, &setup->candidate->plan, &text);
  pp_put_string(out, "libtpu_init_args", pp_buffer_text(&text));
  pp_buffer_free(&text);
  pp_put_string(out, "launch", NULL);
  pp_put_gpu_launch(setup, run_tokens, out);
  if (!has_options)
    return;
  pp_maxtext_launch launch = launch_of(setup, run_tokens);
  json_object *commands = pp_put_object(out, "launch");
  pp_put_string(commands, "module", pp_maxtext_module(setup->job));
  pp_maxtext_spell_xpk(&launch, &text);
  put_line(commands, "xpk", &text);
  pp_maxtext_spell_compile(&launch.run, &text);
  put_line(commands, "compile", &text);
}

/* On some chips they would fill half a screen. */
static void show_libtpu_flags(const char *flags, pp_result *result) {
  result->rank = PP_RANK_LIBTPU_FLAGS;
  pp_page_add(result, PP_ITEM_CODE, "export LIBTPU_INIT_ARGS=\"%s\"", flags);
  if (result->fits_one_screen) {
    result->rank = -PP_RANK_LIBTPU_FLAGS;
    result->medium = PP_IN_TERMINAL;
    pp_page_add(result, PP_ITEM_CODE, "# It needs libtpu flags too: see --details or --export.");
    result->medium = PP_EVERYWHERE;
  }
  result->rank = PP_RANK_ALWAYS;
}

void pp_show_launch(const pp_setup *setup, pp_result *result) {
  pp_show_gpu_launch(setup, result);
  if (!pp_has_maxtext_options(setup))
    return;
  pp_buffer text = {0};
  pp_spell_maxtext(NULL, setup, &text);
  pp_page_add(result, PP_ITEM_HEADING, "MaxText options");
  pp_page_add(result, PP_ITEM_CODE, "%s", pp_buffer_text(&text));
  pp_buffer_free(&text);
  pp_spell_xla_flags(setup->job, &setup->candidate->plan, &text);
  if (text.length > 0)
    show_libtpu_flags(pp_buffer_text(&text), result);
  pp_buffer_free(&text);
  const char *exported = json_object_get_string(pp_json_get(result->values, "exported"));
  pp_page_add(result, PP_ITEM_TEXT, "They are for %s of MaxText " PP_MAXTEXT_VERSION ". %s%s",
              pp_maxtext_module(setup->job),
              exported ? "What launches them is in "
                       : "--export run.sh writes a script that launches them.",
              exported ? exported : "");
}

void pp_warn_about_launch(const pp_setup *setup, pp_result *result) {
  const pp_job *job = setup->job;
  if (pp_job_is_on_gpus(job))
    pp_warn_about_gpu_launch(setup, result);
  if (job->framework != PP_MAXTEXT)
    return;
  const char *reason = pp_maxtext_refusal(job, &setup->candidate->plan);
  if (reason)
    pp_result_warn(result, "there are no options for MaxText " PP_MAXTEXT_VERSION ": %s", reason);
  else if (job->model->maxtext_numerics.difference)
    pp_result_warn(result, "MaxText " PP_MAXTEXT_VERSION " computes a slightly different model: %s",
                   job->model->maxtext_numerics.difference);
}

pp_status pp_spell_export(const pp_setup *setup, double run_tokens, pp_export_kind kind,
                          pp_buffer *out, pp_error *err) {
  const pp_job *job = setup->job;
  const pp_candidate *candidate = setup->candidate;
  if (pp_job_is_on_gpus(job) && kind == PP_EXPORT_SCRIPT)
    return pp_spell_gpu_script(setup, run_tokens, out, err);
  if (pp_job_is_on_gpus(job))
    return pp_invalid(err, "a .yml is a MaxText config, for TPUs; for GPUs export a .sh");
  if (job->framework != PP_MAXTEXT)
    return pp_fail(err, PP_ERR_NO_ANSWER, "it launches MaxText, and this job's framework is %s",
                   pp_framework_names[job->framework]);
  const char *reason = pp_maxtext_refusal(job, &candidate->plan);
  if (reason)
    return pp_fail(err, PP_ERR_NO_ANSWER, "MaxText " PP_MAXTEXT_VERSION " cannot run this: %s",
                   reason);
  pp_buffer summary = {0};
  /* No step time: `explain` would take it for one that the file's user measured. */
  pp_buffer_printf(&summary, "%s on %s, %s: a predicted %s of HBM a device%s.",
                   job->model->name.text, pp_slice_describe(&candidate->plan.layout.slice).text,
                   pp_spell_mesh(&candidate->plan.layout).text,
                   pp_format_bytes(candidate->estimate.memory.hbm_bytes).text,
                   candidate->estimate.fits ? "" : ", which DOES NOT FIT");
  pp_maxtext_launch launch = launch_of(setup, run_tokens);
  pp_status status = pp_maxtext_export(&launch, kind, pp_buffer_text(&summary), out, err);
  pp_buffer_free(&summary);
  return status;
}
