#include "commands/fault_options.h"

const pp_option_group pp_fault_options = {PP_FAULTS_TITLE,
                                          (const pp_option[]){PP_FAULT_OPTIONS, {0}}};

pp_status pp_read_fault_list(const pp_request *request, pp_fault_list *list, pp_error *err) {
  const char *text;
  for (int flag = 0; pp_fault_flags[flag]; flag++) {
    for (size_t i = 0; (text = pp_request_nth_text(request, pp_fault_flags[flag], i)); i++)
      PP_TRY(pp_fault_list_add(list, flag, text, err));
  }
  return PP_OK;
}

pp_status pp_read_faults(const pp_request *request, pp_network *network, pp_result *result,
                         pp_error *err) {
  pp_fault_list list = {0};
  pp_status status = pp_read_fault_list(request, &list, err);
  if (status == PP_OK)
    status = pp_fault_list_apply(&list, network, result, err);
  pp_fault_list_free(&list);
  return status;
}
