#include "views/doctor.h"

#include "advice/launch_line.h"
#include "diagnose/text/settings.h"
#include <string.h>

/* As assignments, which `explain --baseline` reads back. */
static void show_settings(const json_object *settings, pp_result *result) {
  pp_page_add(result, PP_ITEM_HEADING, "What was read");
  json_object_iter entry;
  json_object_object_foreachC(settings, entry) {
    const char *value = json_object_get_string(entry.val), *quote = strchr(value, ' ') ? "\"" : "";
    pp_page_add(result, PP_ITEM_CODE, "%s=%s%s%s", entry.key, quote, value, quote);
  }
}

void pp_view_host(json_object *settings, const pp_catalogue *catalogue, pp_result *result) {
  pp_advice_list advice = {0};
  pp_paste no_text = {0};
  pp_evidence evidence = {.text = pp_paste_all(&no_text),
                          .settings = settings,
                          .hardware = pp_settings_hardware(settings, catalogue),
                          .parameters = NAN,
                          .advice = &advice};
  pp_review_environment(&evidence, true);
  if (!evidence.hardware.chip)
    pp_result_warn(result, "no TPU was found, so rules on the chip are skipped; --chip names one");
  static const char *const expected[][2] = {{"host.mtu", "the network cards"},
                                            {"host.tcp_rmem", "the TCP buffers"},
                                            {"host.huge_pages", "huge pages"}};
  for (size_t i = 0; i < PP_COUNT(expected); i++) {
    if (!pp_setting(settings, expected[i][0]))
      pp_result_warn(result, "the settings of %s could not be read", expected[i][1]);
  }
  if (advice.count == 0)
    pp_page_add(result, PP_ITEM_HEADLINE, "Nothing to change on this host");
  else
    pp_page_add(result, PP_ITEM_HEADLINE, "%zu thing%s to change on this host", advice.count,
                advice.count > 1 ? "s" : "");
  pp_advice_put(&advice, result->values);
  pp_advice_show(&advice, "What to change", 0, result);
  show_settings(settings, result);
  pp_advice_free(&advice);
}
