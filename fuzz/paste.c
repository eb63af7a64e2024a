/* Every reader of pasted text.
 * Sources: src/diagnose/text/[a-z]*.c
 * Sources: src/diagnose/intern.c src/diagnose/diagnosis.c src/diagnose/input.c src/hlo/layout.c
 * Sources: src/machine/slice*.c src/diagnose/software.c */
#include "fuzz.h"

#include "base/file.h"
#include "diagnose/text/compile_report.h"
#include "diagnose/text/failures.h"
#include "diagnose/text/long_log.h"
#include "diagnose/text/memory_report.h"
#include "diagnose/text/progress.h"
#include "diagnose/text/remarks.h"
#include "diagnose/text/settings.h"
#include "diagnose/text/step_log.h"
#include <stdlib.h>

static const pp_catalogue catalogue = {.count = 1,
                                       .chips = {{.name = "v5p",
                                                  .devices_per_chip = 1,
                                                  .cores_in_name = 2,
                                                  .axes = 3,
                                                  .cube_side = 4,
                                                  .most_cubes = 96,
                                                  .pod_chips = 8960,
                                                  .chips_per_host = 4}}};

/* Spares the build the tables of chips. */
pp_status pp_catalogue_load_with_gpus(pp_catalogue *out_catalogue, pp_error *err) {
  (void)err;
  *out_catalogue = catalogue;
  return PP_OK;
}

static void read_as_log(const char *raw, pp_paste *paste) {
  static pp_messages messages;
  if (!messages.file && pp_messages_load(&messages, NULL) != PP_OK)
    abort();
  pp_failures failures;
  pp_platforms platforms;
  pp_remarks remarks;
  json_object *facts = json_object_new_object();
  pp_platforms_choose(paste, &catalogue, NULL, &platforms);
  pp_failures_find(paste, &messages, true, &failures, NULL);
  for (size_t i = 0; i < failures.count; i++)
    pp_sighting_put_facts(paste, &failures.sightings[i], facts);
  json_object_put(facts);
  pp_progress_read(pp_paste_all(paste));
  pp_server_log_read(pp_paste_all(paste));
  pp_remarks_read(pp_paste_all(paste), &remarks, NULL);
  pp_thinning thinning = {.messages = &messages, .file_count = 1};
  char *kept = NULL;
  if (*raw == '[') /* Its tables take long to clear, so only some inputs are thinned. */
    pp_log_thin(raw, "", &thinning, &kept, NULL);
  if (pp_is_step_line(raw))
    pp_step_tally_add(&thinning.tally, raw, 0, "", NULL);
  pp_step_tally_free(&thinning.tally);
  free(kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static pp_memory_report memory;
  static pp_compile_report compiles;
  pp_step_log steps;
  pp_buffer raw = {0};
  pp_paste paste = {0};
  pp_buffer_append(&raw, size ? (const char *)data : "", size);
  if (pp_file_decode_text(&raw, NULL) == PP_OK &&
      pp_paste_append(&paste, pp_buffer_text(&raw), "", NULL) == PP_OK) {
    read_as_log(pp_buffer_text(&raw), &paste);
    json_object *settings = json_object_new_object();
    pp_settings_read(&paste, pp_paste_all(&paste), settings);
    pp_settings_read_hardware(&paste, &catalogue, settings);
    pp_memory_report_read(&paste, pp_paste_all(&paste),
                          pp_setting_number(settings, "vocab_size", 0), &memory);
    pp_kv_report_read(pp_paste_all(&paste));
    pp_compile_report_read(&paste, pp_paste_all(&paste), &compiles);
    pp_step_log_read(pp_paste_all(&paste), NULL, &steps, NULL);
    pp_passage runs[PP_MAX_RUNS];
    for (size_t i = pp_step_log_split(pp_paste_all(&paste), runs); i-- > 0;) {
      pp_settings_read(&paste, runs[i], settings);
      pp_step_log_read(runs[i], NULL, &steps, NULL);
    }
    json_object_put(settings);
  }
  pp_paste_free(&paste);
  pp_buffer_free(&raw);
  return 0;
}
