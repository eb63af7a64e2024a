#include "commands/hardware_options.h"

const pp_option_group pp_hardware_options = {
    "Hardware",
    (const pp_option[]){
        {"slice", "NAME", "Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab", false},
        {"chip", "NAME",
         "v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology",
         false},
        {"chips", "N", "chips in one slice", false},
        {"slices", "N", "slices joined over the data-centre network (default 1)", false},
        {"topology", "AxBxC", "the slice's shape", false},
        {"twisted", NULL, "wire the slice as a twisted torus", false},
        PP_CHIP_FILE_OPTION,
        {0},
    }};

const pp_option_group pp_cluster_options = {
    "GPU clusters: --chip a100-40gb, a100-80gb, h100, h100-96gb, h200, b200 or gb200, with --chips",
    (const pp_option[]){
        PP_NODE_SIZE_OPTION,
        {"node-link", "RATE", "a node's bandwidth to the others, such as 3200Gbps", false},
        {0},
    }};

static pp_status add_own_figures(const pp_request *request, pp_catalogue *catalogue,
                                 pp_error *err) {
  const char *text;
  for (size_t i = 0; (text = pp_request_nth_text(request, "chip-file", i)); i++)
    PP_TRY(pp_catalogue_add_file(catalogue, text, err));
  for (size_t i = 0; (text = pp_request_nth_text(request, "price", i)); i++)
    PP_TRY(pp_catalogue_set_prices(catalogue, text, err));
  return PP_OK;
}

pp_status pp_read_catalogue(const pp_request *request, pp_catalogue *out_catalogue, pp_error *err) {
  PP_TRY(pp_catalogue_load_builtin(out_catalogue, err));
  return add_own_figures(request, out_catalogue, err);
}

pp_status pp_read_catalogue_with_gpus(const pp_request *request, pp_catalogue *out_catalogue,
                                      pp_error *err) {
  pp_hardware_spec spec = {0};
  PP_TRY(pp_request_fill(request, pp_hardware_fields, &spec, err));
  PP_TRY(pp_catalogue_load_with_gpus(out_catalogue, err));
  PP_TRY(add_own_figures(request, out_catalogue, err));
  return pp_catalogue_set_nodes(out_catalogue, &spec, err);
}

bool pp_names_a_slice(const pp_request *request) {
  return pp_request_text(request, "slice") || pp_request_text(request, "chips") ||
         pp_request_text(request, "topology");
}

pp_status pp_read_slice(const pp_request *request, const pp_catalogue *catalogue, pp_result *result,
                        pp_slice *out_slice, pp_error *err) {
  pp_hardware_spec spec = {0};
  PP_TRY(pp_request_fill(request, pp_hardware_fields, &spec, err));
  return pp_hardware_resolve(&spec, catalogue, result, out_slice, NULL, err);
}
