/* The options that name hardware, shared by the commands. */
#ifndef PP_COMMANDS_HARDWARE_OPTIONS_H
#define PP_COMMANDS_HARDWARE_OPTIONS_H

#include "commands/command.h"
#include "machine/hardware_spec.h"

/* --slice, --chip, --chips, --slices, --topology, --twisted and --chip-file. A command may list
 * only some of these in a group of its own; the readers below take the rest as not given. */
extern const pp_option_group pp_hardware_options;

#define PP_CHIP_FILE_OPTION                                                                        \
  { "chip-file", "FILE", "add a chip, or change one's figures", true }

#define PP_PRICE_OPTION                                                                            \
  { "price", "[CHIP=]DOLLARS", "of a chip-hour: 2.1, or v6e=1.2,v5p=2 (default: on demand)", true }

#define PP_NODE_SIZE_OPTION                                                                        \
  { "node-size", "N", "GPUs on one NVLink domain (default 8, and 72 for gb200)", false }

/* The built-in chips, then each --chip-file, then --price. */
pp_status pp_read_catalogue(const pp_request *request, pp_catalogue *out_catalogue, pp_error *err);

/* The same with the GPUs, and then --node-size and --node-link. */
pp_status pp_read_catalogue_with_gpus(const pp_request *request, pp_catalogue *out_catalogue,
                                      pp_error *err);
extern const pp_option_group pp_cluster_options;

/* Whether the options give a slice's size in any way. */
bool pp_names_a_slice(const pp_request *request);

/* The slice borrows its chip from the catalogue. What its name assumes becomes a warning. */
pp_status pp_read_slice(const pp_request *request, const pp_catalogue *catalogue, pp_result *result,
                        pp_slice *out_slice, pp_error *err);

#endif
