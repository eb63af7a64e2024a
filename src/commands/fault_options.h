/* The options that name faults, shared by the commands. */
#ifndef PP_COMMANDS_FAULT_OPTIONS_H
#define PP_COMMANDS_FAULT_OPTIONS_H

#include "commands/command.h"
#include "network/fault_list.h"

#define PP_FAULTS_TITLE "Faults (each may repeat; coordinates count from 0)"
// clang-format off
#define PP_FAULT_OPTIONS                                                                    \
  {"dead", "CHIPS", "a chip, 3,5, or a block and its lowest corner, 4x2@6,8", true},        \
  {"dead-link", "A:B", "the link between two neighbours: 1,2:1,3", true},                   \
  {"slow-link", "A:B=SHARE", "a link with a share of the bandwidth: 1,2:1,3=0.5", true},    \
  {"faults", "FILE", "one of these a line", true}
// clang-format on

extern const pp_option_group pp_fault_options;

/* The list borrows from the request. The caller frees it, even after a failure. */
pp_status pp_read_fault_list(const pp_request *request, pp_fault_list *list, pp_error *err);
pp_status pp_read_faults(const pp_request *request, pp_network *network, pp_result *result,
                         pp_error *err);

#endif
