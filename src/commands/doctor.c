/* podplan doctor: the settings of a TPU host, against the tuning rules. */
#include "views/doctor.h"
#include "advice/launch_line.h"
#include "commands/hardware_options.h"
#include "diagnose/host/doctor_report.h"
#include "diagnose/host/host.h"

static pp_status run_doctor(const pp_request *request, pp_result *result, pp_error *err) {
  const char *root = pp_request_text(request, "root");
  pp_catalogue catalogue;
  PP_TRY(pp_read_catalogue(request, &catalogue, err));
  pp_put_string(result->values, "format", PP_DOCTOR_FORMAT);
  pp_put_number(result->values, "version", PP_DOCTOR_VERSION);
  json_object *settings = pp_put_object(result->values, "settings");
  if (!settings)
    return pp_out_of_memory(err);
  PP_TRY_IN(pp_host_read(root ? root : "/", &catalogue, settings, err), err, "--root");
  pp_hardware_spec hardware = {0};
  PP_TRY(pp_request_fill(request, pp_hardware_fields, &hardware, err));
  PP_TRY(pp_settings_take_hardware(&hardware, &catalogue, settings, err));
  pp_view_host(settings, &catalogue, result);
  return PP_OK;
}

static const pp_option_group doctor_options = {
    "The host", (const pp_option[]){
                    {"root", "DIR", "read sys/ and proc/ under this folder (default /)", false},
                    {0},
                }};

const pp_command pp_doctor_command = {
    .name = "doctor",
    .summary = "Check a TPU host's network, kernel settings and environment",
    .arguments = "",
    .details =
        "Run it in the shell that starts the job. It reads /sys, /proc and a few environment "
        "variables, uses no network and changes nothing. Keep its output to compare later "
        "with `explain --baseline`.",
    .groups = (const pp_option_group *const[]){&doctor_options, &pp_hardware_options, NULL},
    .examples = (const char *const[]){"podplan doctor",
                                      "podplan doctor --slice v6e-256 --slices 2 --json", NULL},
    .run = run_doctor,
};
