#include "frameworks/maxtext/export.h"

#include "frameworks/maxtext/refusals.h"
#include "frameworks/maxtext/xla_flags.h"
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const char signature[] = "# Written by podplan";

pp_status pp_export_kind_of(const char *path, pp_export_kind *out_kind, pp_error *err) {
  const char *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path;
  const char *dot = strrchr(name, '.');
  const char *ending = dot ? dot : "";
  if (strcmp(name, "base.yml") == 0)
    return pp_invalid(err, "a base.yml would build on itself; choose another name");
  if (strcasecmp(ending, ".sh") == 0)
    *out_kind = PP_EXPORT_SCRIPT;
  else if (strcasecmp(ending, ".yml") == 0 || strcasecmp(ending, ".yaml") == 0)
    *out_kind = PP_EXPORT_CONFIG;
  else
    return pp_invalid(err, "the name must end in .sh for a script, or .yml for a MaxText config");
  return PP_OK;
}

/* Only printable ASCII, since YAML ends a comment at some characters beyond it too. */
static void write_heading(const pp_maxtext_launch *launch, const char *summary, pp_buffer *out) {
  pp_buffer_printf(out, "# ");
  for (const char *c = summary; *c; c++)
    pp_buffer_append(out, isascii(*c) && isprint(*c) ? c : "?", 1);
  pp_buffer_printf(out, "\n%s for MaxText " PP_MAXTEXT_VERSION ".\n", signature);
  if (launch->run.plan->layout.slice.twisted)
    pp_buffer_printf(out, "# It was priced on a twisted slice. Nothing here can ask for one: on a "
                          "plain slice it runs too, with slower collectives.\n");
  pp_buffer_printf(out, "#\n");
}

static void write_flags(const pp_maxtext_run *run, const char *before, const char *after,
                        pp_buffer *out) {
  pp_buffer flags = {0};
  pp_spell_xla_flags(run->job, run->plan, &flags);
  pp_buffer_printf(out, "%sLIBTPU_INIT_ARGS='%s'%s", before, pp_buffer_text(&flags), after);
  out->failed |= flags.failed;
  pp_buffer_free(&flags);
}

static void write_array_items(const pp_option_list *options, pp_buffer *out) {
  for (int i = 0; i < options->count; i++) {
    if (options->entries[i].is_default)
      continue;
    pp_buffer_printf(out, "  ");
    pp_maxtext_spell_option(&options->entries[i], out);
    pp_buffer_printf(out, "\n");
  }
}

static void write_script_usage(bool has_xpk, const char *why_no_compile, pp_buffer *out) {
  if (why_no_compile)
    pp_buffer_printf(out, "# The fit cannot be confirmed ahead of time: %s.\n", why_no_compile);
  else
    pp_buffer_printf(out, "#   bash FILE compile   confirms the fit before you book; needs "
                          "maxtext[tpu], but no TPU\n");
  if (has_xpk)
    pp_buffer_printf(out, "#   bash FILE           starts the job on a GKE cluster, through xpk\n"
                          "#   bash FILE here      trains on this host; start it on every host\n");
  else
    pp_buffer_printf(out, "#   bash FILE           trains on this host; start it on every host\n");
  pp_buffer_printf(out, "# Further arguments go to MaxText, and replace the options below.\n"
                        "set -euo pipefail\n\n");
}

/* Appends the lines that stop the script while one of xpk's, or of MaxText's, variables is unset.
 */
static void write_checks(const pp_launch_variable *variables, int count, bool is_for_xpk,
                         pp_buffer *out) {
  for (int i = 0; i < count; i++) {
    if (is_for_xpk == !variables[i].option)
      pp_buffer_printf(out, ": \"${%s:?set it at the top of this script, or export it}\"\n",
                       variables[i].name);
  }
}

static void write_script(const pp_maxtext_launch *launch, const char *summary, pp_buffer *out) {
  const pp_maxtext_run *run = &launch->run;
  pp_label hardware = pp_xpk_hardware(&run->plan->layout.slice);
  pp_label target;
  const char *why_no_compile = pp_maxtext_compile_target(run, &target);
  pp_launch_variable variables[PP_MOST_LAUNCH_VARIABLES];
  int count = pp_maxtext_variables(launch, variables);
  pp_buffer_printf(out, "#!/usr/bin/env bash\n");
  write_heading(launch, summary, out);
  write_script_usage(hardware.text[0], why_no_compile, out);
  for (int i = 0; i < count; i++)
    pp_buffer_printf(out, "%s=${%s:-} # FILL IN: %s\n", variables[i].name, variables[i].name,
                     variables[i].meaning);
  pp_buffer_printf(out, "RUN_NAME=${RUN_NAME:-%s} # A run of the same name is resumed.\n\n",
                   pp_maxtext_run_name(run).text);
  write_flags(run, "export ", "\nplan=(\n", out);
  pp_option_list options;
  pp_maxtext_list_options(run, &options);
  write_array_items(&options, out);
  pp_buffer_printf(out, ")\n\naction=start\n"
                        "case ${1:-} in compile | here) action=$1 && shift ;; esac\n"
                        "if [ \"$action\" = compile ]; then\n");
  if (why_no_compile)
    pp_buffer_printf(out, "  echo \"%s.\" >&2\n  exit 2\nfi\n\n", why_no_compile);
  else
    pp_buffer_printf(out,
                     "  exec python3 -m " PP_MAXTEXT_COMPILER " \"${plan[@]}\" \\\n"
                     "    %s \"$@\"\nfi\n\n",
                     target.text);
  write_checks(variables, count, false, out);
  pp_buffer_printf(out, "train=(\n  python3 -m %s \"${plan[@]}\"\n  run_name=\"$RUN_NAME\"\n",
                   pp_maxtext_module(run->job));
  for (int i = 0; i < count; i++) {
    if (variables[i].option)
      pp_buffer_printf(out, "  %s=\"$%s\"\n", variables[i].option, variables[i].name);
  }
  pp_maxtext_list_run_options(launch, &options);
  write_array_items(&options, out);
  pp_buffer_printf(out, "  \"$@\"\n)\n");
  if (!hardware.text[0]) {
    pp_buffer_printf(out, "exec \"${train[@]}\"\n");
    return;
  }
  pp_buffer_printf(out, "if [ \"$action\" = here ]; then\n  exec \"${train[@]}\"\nfi\n\n");
  write_checks(variables, count, true, out);
  pp_buffer_printf(out,
                   "exec xpk workload create --cluster=\"$CLUSTER\" --workload=\"$RUN_NAME\" \\\n"
                   "  %s --docker-image=\"$IMAGE\" \\\n"
                   "  --command=\"LIBTPU_INIT_ARGS='$LIBTPU_INIT_ARGS'$(printf ' %%q' "
                   "\"${train[@]}\")\"\n",
                   hardware.text);
}

/* "lora.lora_rank" is the key lora_rank of the mapping lora. Such options follow one another. */
static void write_mapping(const pp_option_list *options, pp_buffer *out) {
  bool is_nested = false;
  for (int i = 0; i < options->count; i++) {
    const pp_listed_option *option = &options->entries[i];
    const char *dot = strchr(option->name, '.');
    if (option->is_default)
      continue;
    if (dot && !is_nested)
      pp_buffer_printf(out, "%.*s:\n", (int)(dot - option->name), option->name);
    is_nested = dot;
    pp_buffer_printf(out, "%s%s: %s\n", dot ? "  " : "", dot ? dot + 1 : option->name,
                     option->value);
  }
}

static pp_status write_config(const pp_maxtext_launch *launch, const char *summary, pp_buffer *out,
                              pp_error *err) {
  const pp_maxtext_run *run = &launch->run;
  pp_option_list options;
  pp_maxtext_list_options(run, &options);
  if (pp_option_find(&options, "override_model_config"))
    return pp_invalid(err, "this model changes one of MaxText's own, which only a command line "
                           "can do; export a .sh");
  if (pp_option_find(&options, "logical_axis_rules"))
    return pp_invalid(err, "this plan changes one of MaxText's sharding rules, and a config would "
                           "replace them all; export a .sh");
  write_heading(launch, summary, out);
  write_flags(run, "#   export ", "\n", out);
  pp_label target;
  if (!pp_maxtext_compile_target(run, &target))
    pp_buffer_printf(out, "#   python3 -m " PP_MAXTEXT_COMPILER " FILE %s\n", target.text);
  pp_buffer_printf(out, "#   python3 -m %s FILE\n", pp_maxtext_module(run->job));
  pp_buffer_printf(out, "base_config: %s\n\n", pp_maxtext_base_config(run->job));
  pp_launch_variable variables[PP_MOST_LAUNCH_VARIABLES];
  int count = pp_maxtext_variables(launch, variables);
  for (int i = 0; i < count; i++) {
    if (variables[i].option)
      pp_buffer_printf(out, "%s: ${oc.env:%s} # FILL IN, or export: %s\n", variables[i].option,
                       variables[i].name, variables[i].meaning);
  }
  pp_buffer_printf(out, "run_name: %s\n\n", pp_maxtext_run_name(run).text);
  write_mapping(&options, out);
  pp_buffer_printf(out, "\n");
  pp_maxtext_list_run_options(launch, &options);
  write_mapping(&options, out);
  return PP_OK;
}

pp_status pp_maxtext_export(const pp_maxtext_launch *launch, pp_export_kind kind,
                            const char *summary, pp_buffer *out, pp_error *err) {
  if (kind == PP_EXPORT_SCRIPT)
    write_script(launch, summary, out);
  else
    PP_TRY(write_config(launch, summary, out, err));
  return out->failed ? pp_out_of_memory(err) : PP_OK;
}
