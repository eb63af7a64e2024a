#include "advice/guidance.h"

#include "base/embedded.h"
#include "base/settings.h"

static const json_object *entry_of(const json_object *file, const char *table, const char *name) {
  return pp_json_get(pp_json_get(file, table), name);
}

static void add_candidates(const char *names, pp_guidance *guidance) {
  for (; *names && guidance->candidate_count < PP_MAX_CANDIDATES; names += *names == '|') {
    int length = (int)strcspn(names, "|");
    const json_object *entry =
        entry_of(guidance->file, "causes", pp_label_printf("%.*s", length, names).text);
    bool is_listed = false;
    for (size_t i = 0; i < guidance->candidate_count; i++)
      is_listed |= guidance->candidates[i].cause == pp_cause_named(names);
    if (!is_listed)
      guidance->candidates[guidance->candidate_count++] =
          (pp_candidate_cause){pp_cause_named(names), pp_json_text(entry, "check")};
    names += length;
  }
}

static void list_candidates(const pp_diagnosis *diagnosis, pp_guidance *guidance) {
  const char *name = pp_cause_name(diagnosis->cause), *rivals = diagnosis->rivals.text;
  const json_object *entry = entry_of(guidance->file, "causes", name);
  guidance->action = entry ? pp_json_text(entry, "action") : NULL;
  const char *runner_up = diagnosis->runner_up ? pp_cause_name(diagnosis->runner_up) : "";
  if (diagnosis->cause == PP_CAUSE_OTHER) {
    add_candidates(*rivals ? rivals : name, guidance);
    add_candidates(runner_up, guidance);
  } else if (entry && diagnosis->is_uncertain) {
    add_candidates(name, guidance);
    add_candidates(runner_up, guidance);
    add_candidates(*rivals ? rivals : pp_json_text(entry, "rivals"), guidance);
  }
}

static bool is_for_maxtext(const char *fix) {
  size_t name = strspn(fix, "abcdefghijklmnopqrstuvwxyz0123456789_.");
  return (name > 0 && fix[name] == '=') ||
         pp_name_is_among(fix, "*MaxText*|*per_device_batch_size*|*eval_interval*|*_parallelism=*");
}

static bool is_foreign(const char *fix, pp_software software) {
  if (software != PP_SOFTWARE_MAXTEXT && is_for_maxtext(fix))
    return true;
  bool runs_on_jax = software != PP_SOFTWARE_PYTORCH && software != PP_SOFTWARE_TENSORFLOW;
  return (!pp_software_is_jax(software) && strstr(fix, "jax.")) ||
         (!runs_on_jax && strstr(fix, "JAX_"));
}

/* NULL if the rule has none. */
static const char *fix_of(const json_object *rule, pp_software software) {
  const char *name = pp_software_name(software);
  json_object *fix = name ? pp_json_get(rule, name) : NULL;
  if (!fix && software && pp_software_is_jax(software))
    fix = pp_json_get(rule, "jax");
  return json_object_get_string(fix ? fix : pp_json_get(rule, "any"));
}

static void respell(const json_object *file, pp_software software, pp_advice advice,
                    pp_advice_list *list) {
  const json_object *rule = entry_of(file, "rules", advice.rule);
  const char *message = *advice.fix ? advice.message : pp_json_text(rule, "message");
  pp_label estimate = pp_label_printf("podplan estimate ... %s", advice.flags ? advice.flags : "");
  if (!*advice.fix || is_foreign(advice.fix, software)) {
    const char *own = fix_of(rule, software);
    advice.fix = !own && advice.flags ? estimate.text : own;
  }
  for (size_t i = 0; advice.fix && i < list->count; i++)
    advice.fix = strcmp(list->items[i].fix, advice.fix) == 0 ? NULL : advice.fix;
  if (advice.fix && *advice.fix)
    pp_advise(list, advice, "%s", message);
}

pp_status pp_guide(const pp_diagnosis *diagnosis, pp_advice_list *advice, pp_guidance *out_guidance,
                   pp_error *err) {
  const pp_embedded_file *file = pp_embedded_next("remedies.json", NULL);
  PP_TRY(pp_json_parse(file->text, file->name, &out_guidance->file, err));
  list_candidates(diagnosis, out_guidance);
  pp_advice_list respelled = {.out_of_memory = advice->out_of_memory};
  for (size_t i = 0; i < advice->count; i++)
    respell(out_guidance->file, diagnosis->software, advice->items[i], &respelled);
  pp_advice_free(advice);
  *advice = respelled;
  return PP_OK;
}

void pp_guidance_free(pp_guidance *guidance) {
  json_object_put(guidance->file);
  *guidance = (pp_guidance){0};
}
