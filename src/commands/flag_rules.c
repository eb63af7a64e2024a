/* Refuses a flag that belongs to another question than the one asked. */
#include "commands/command.h"

/* The first of `names`, such as "queue|random-jobs", that is given; empty if none is. */
static pp_label first_given(const pp_request *request, const char *names) {
  pp_label name;
  while (names && pp_next_synonym(&names, &name)) {
    if (pp_request_text(request, name.text))
      return name;
  }
  return (pp_label){""};
}

pp_status pp_check_flag_rules(const pp_request *request, const pp_flag_rule *rules, pp_error *err) {
  for (const pp_flag_rule *rule = rules; rule && rule->flags; rule++) {
    pp_label flag = first_given(request, rule->flags), rival = first_given(request, rule->excludes);
    if (flag.text[0] && rival.text[0])
      return pp_invalid(err, "--%s has no effect with --%s: %s", flag.text, rival.text, rule->why);
    if (flag.text[0] && rule->needs && !first_given(request, rule->needs).text[0])
      return pp_invalid(err, "--%s has no effect without %s", flag.text, rule->why);
  }
  return PP_OK;
}
