#include "advice/advice.h"

#include "base/buffer.h"
#include "base/format.h"
#include <stdlib.h>
#include <string.h>

void pp_advise(pp_advice_list *list, pp_advice advice, const char *message_format, ...) {
  if (list->count == PP_MAX_ADVICE)
    return;
  /* One allocation holds the message, the fix, the flags and the rule, each ending in NUL. */
  pp_buffer texts = {0};
  va_list arguments;
  va_start(arguments, message_format);
  pp_buffer_vprintf(&texts, message_format, arguments);
  va_end(arguments);
  size_t fix_offset = texts.length + 1;
  pp_buffer_printf(&texts, "%c%s", '\0', advice.fix);
  size_t flags_offset = texts.length + 1;
  pp_buffer_printf(&texts, "%c%s", '\0', advice.flags ? advice.flags : "");
  size_t rule_offset = texts.length + 1;
  pp_buffer_printf(&texts, "%c%s", '\0', advice.rule);
  char *copy;
  if (pp_buffer_take(&texts, &copy, NULL) != PP_OK) {
    list->out_of_memory = true;
    return;
  }
  advice.message = list->texts[list->count] = copy;
  advice.rule = copy + rule_offset;
  advice.fix = copy + fix_offset;
  advice.flags = copy[flags_offset] ? copy + flags_offset : NULL;

  size_t slot = list->count++;
  for (; slot > 0 && !isnan(advice.gain_seconds) &&
         !(list->items[slot - 1].gain_seconds >= advice.gain_seconds);
       slot--)
    list->items[slot] = list->items[slot - 1];
  list->items[slot] = advice;
}

void pp_advice_merge(pp_advice_list *list, const pp_advice_list *from, size_t most) {
  list->out_of_memory |= from->out_of_memory;
  for (size_t i = 0; i < from->count && i < most; i++) {
    bool is_new = true;
    for (size_t known = 0; known < list->count; known++)
      is_new &= !*from->items[i].fix || strcmp(list->items[known].fix, from->items[i].fix) != 0;
    if (is_new)
      pp_advise(list, from->items[i], "%s", from->items[i].message);
  }
}

void pp_advice_free(pp_advice_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->texts[i]);
  list->count = 0;
}

void pp_advice_put(const pp_advice_list *list, json_object *parent) {
  json_object *items = pp_put_list(parent, "advice");
  for (const pp_advice *advice = list->items; advice < list->items + list->count; advice++) {
    json_object *item = pp_put_object(items, NULL);
    pp_put_string(item, "rule", advice->rule);
    pp_put_string(item, "message", advice->message);
    pp_put_string(item, "fix", advice->fix);
    if (!isnan(advice->gain_seconds))
      pp_put_number(item, "gain_seconds", advice->gain_seconds);
    pp_put_bool(item, "changes_training", advice->changes_training);
    if (advice->flags)
      pp_put_string(item, "flags", advice->flags);
  }
}

void pp_advice_show(const pp_advice_list *list, const char *heading, double step_seconds,
                    pp_result *result) {
  result->out_of_memory |= list->out_of_memory;
  if (list->count > 0)
    pp_page_add(result, PP_ITEM_HEADING, "%s", heading);
  for (size_t i = 0; i < list->count; i++) {
    const pp_advice *advice = &list->items[i];
    pp_label gain = {""};
    if (step_seconds > 0 && !advice->is_for_safety)
      gain = isnan(advice->gain_seconds)
                 ? pp_label_printf(", gain unknown")
                 : pp_label_printf(", saves %s of the time",
                                   pp_format_percent(advice->gain_seconds / step_seconds).text);
    pp_page_point(result, i + 1, "[%s%s%s] %s", advice->rule, gain.text,
                  advice->changes_training ? ", changes training" : "", advice->message);
    bool has_both = step_seconds == 0 && advice->flags && strcmp(advice->flags, advice->fix) != 0;
    if (has_both)
      pp_page_add(result, PP_ITEM_CODE, "podplan: %s", advice->flags);
    pp_page_add(result, PP_ITEM_CODE, "%s%s", has_both ? "MaxText: " : "", advice->fix);
  }
}
