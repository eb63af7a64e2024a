#include "views/chips.h"

#include "base/buffer.h"
#include "base/format.h"

static pp_label tera(double per_second) {
  return per_second > 0 ? pp_format_digits(per_second / 1e12) : pp_label_printf("-");
}

void pp_show_catalogue(const pp_catalogue *catalogue, pp_result *result) {
  json_object *chips = pp_put_list(result->values, "chips");
  pp_page_add(result, PP_ITEM_HEADLINE, "The %zu kinds of chip that podplan knows",
              (size_t)catalogue->count);
  pp_page_table(result, "chip|>bf16|>int8|>fp8|>fp4|>HBM|>HBM speed|>link|>devices|slices|>price");
  for (const pp_chip *chip = catalogue->chips; chip < catalogue->chips + catalogue->count; chip++) {
    pp_chip_describe(chip, pp_put_object(chips, NULL));
    int sizes[PP_MAX_SLICE_SIZES];
    int count = pp_slice_sizes(chip, sizes);
    pp_page_cell(result, "%s", chip->name);
    for (int type = 0; type < PP_PRECISION_COUNT; type++)
      pp_page_cell(result, "%s", tera(chip->flops_per_second[type]).text);
    pp_page_cell(result, "%s", pp_format_bytes(chip->hbm_bytes).text);
    pp_page_cell(result, "%s", pp_format_bandwidth(chip->hbm_bytes_per_second).text);
    pp_page_cell(result, "%s", pp_format_bandwidth(chip->link_bytes_per_second).text);
    pp_page_cell(result, "%d", chip->devices_per_chip);
    if (pp_chip_is_gpu(chip))
      pp_page_cell(result, "nodes of %d", chip->node_size);
    else
      pp_page_cell(result, "%s to -%d", pp_slice_name(chip, sizes[0]).text,
                   sizes[count - 1] * chip->cores_in_name);
    pp_page_cell(result, "%s",
                 pp_chip_has_price(chip) ? pp_format_dollars(chip->dollars_per_hour).text : "-");
  }
  pp_page_add(result, PP_ITEM_TEXT,
              "Figures are for one chip: peaks in TFLOP/s, one link one way (for a GPU, all of its "
              "NVLink), JAX devices, and the "
              "on-demand price of an hour. `podplan chips NAME` gives every figure with its "
              "source, and the slices.");
}

static pp_label show_figure(const char *key, json_object *value) {
  double number = json_object_get_double(value);
  if (json_object_is_type(value, json_type_array))
    return pp_label_printf("see below");
  if (json_object_is_type(value, json_type_string) || json_object_is_type(value, json_type_boolean))
    return pp_label_printf("%s", json_object_get_string(value));
  if (strstr(key, "flops"))
    return pp_label_printf("%s TFLOP/s", tera(number).text);
  if (strstr(key, "bytes"))
    return strstr(key, "per_second") ? pp_format_bandwidth(number) : pp_format_bytes(number);
  return strstr(key, "seconds") ? pp_format_seconds(number) : pp_format_exact(number);
}

static void show_figures(json_object *described, pp_result *result) {
  pp_page_table(result, "figure|>value|source");
  json_object_iter figure;
  json_object_object_foreachC(described, figure) {
    json_object *source = pp_json_get(pp_json_get(described, "sources"), figure.key);
    bool is_number = json_object_get_double(figure.val) > 0 && strcmp(figure.key, "version") != 0;
    if (!source && !is_number)
      continue;
    pp_page_cell(result, "%s", figure.key);
    pp_page_cell(result, "%s", show_figure(figure.key, figure.val).text);
    pp_page_cell(result, "%s", source ? json_object_get_string(source) : "chip file");
  }
}

static void show_slice(const pp_chip *chip, int chips, json_object *out, pp_result *result) {
  pp_shape shapes[PP_MAX_SHAPES_OF_A_SIZE];
  int count = pp_slice_shapes(chip, chips, shapes);
  pp_slice slice = {.chip = chip, .shape = shapes[0], .slices = 1};
  pp_put_string(out, "slice", pp_slice_name(chip, chips).text);
  pp_put_number(out, "chips", chips);
  pp_put_number(out, "devices", pp_slice_total_devices(&slice));
  pp_put_number(out, "hosts", pp_slice_total_hosts(&slice));
  json_object *topologies = pp_put_list(out, "topologies");
  pp_buffer names = {0};
  int wrapped_axes = 0;
  for (int i = 0; i < count; i++) {
    slice.shape = shapes[i];
    json_object *topology = pp_put_object(topologies, NULL);
    bool can_twist = pp_slice_can_twist(chip, slice.shape);
    pp_put_string(topology, "topology", pp_format_shape(slice.shape).text);
    pp_put_bool(topology, "can_twist", can_twist);
    json_object *wrap = pp_put_list(topology, "wrap");
    wrapped_axes = 0;
    for (int axis = 0; axis < chip->axes; axis++) {
      pp_put_bool(wrap, NULL, pp_slice_wraps(&slice, axis));
      wrapped_axes += pp_slice_wraps(&slice, axis);
    }
    pp_buffer_join(&names, " ", "%s%s", pp_format_shape(slice.shape).text, can_twist ? "*" : "");
  }
  pp_page_cell(result, "%s", pp_slice_name(chip, chips).text);
  pp_page_cell(result, "%d", chips);
  pp_page_cell(result, "%d", pp_slice_total_devices(&slice));
  pp_page_cell(result, "%d", pp_slice_total_hosts(&slice));
  pp_page_cell(result, "%d of %d", wrapped_axes, chip->axes);
  pp_page_cell(result, "%s", pp_buffer_text(&names));
  pp_buffer_free(&names);
}

static void show_slices(const pp_slice_name_parts *named, pp_result *result) {
  int sizes[PP_MAX_SLICE_SIZES], count = pp_slice_sizes(named->chip, sizes);
  json_object *slices = pp_put_list(result->values, "slices");
  pp_page_table(result, "slice|>chips|>devices|>hosts|wrapped axes|shapes, the default first");
  for (int i = 0; i < count; i++) {
    if (named->chips ? sizes[i] == named->chips : pp_slice_size_is_common(named->chip, sizes[i]))
      show_slice(named->chip, sizes[i], pp_put_object(slices, NULL), result);
  }
  int side = named->chip->cube_side;
  if (side)
    pp_page_add(result, PP_ITEM_TEXT, "%sAny box of up to %d whole %dx%dx%d cubes is legal.",
                named->chip->is_never_twisted ? "" : "* can be twisted. ",
                pp_most_ordered_cubes(named->chip), side, side, side);
  if (named->chip->is_boardfly)
    pp_page_add(result, PP_ITEM_TEXT, "The shape of a Boardfly is chips x boards x groups.");
}

pp_status pp_show_chip(const pp_slice_name_parts *named, pp_result *result, pp_error *err) {
  json_object *described = pp_put_object(pp_put_list(result->values, "chips"), NULL);
  if (!described)
    return pp_out_of_memory(err);
  pp_chip_describe(named->chip, described);
  if (named->chips)
    pp_page_add(result, PP_ITEM_HEADLINE, "%s has %s chip%s",
                pp_slice_name(named->chip, named->chips).text, pp_format_digits(named->chips).text,
                named->chips > 1 ? "s" : "");
  else
    pp_page_add(result, PP_ITEM_HEADLINE, "The figures of one %s chip, and their sources",
                named->chip->name);
  if (!named->chips)
    show_figures(described, result);
  if (pp_chip_is_gpu(named->chip))
    pp_page_add(result, PP_ITEM_TEXT,
                "A cluster of %s is any number of hosts of %d, or a power of two within one.",
                named->chip->name, named->chip->chips_per_host);
  else
    show_slices(named, result);
  if (named->assumption.text[0])
    pp_result_warn(result, "%s", named->assumption.text);
  return PP_OK;
}
