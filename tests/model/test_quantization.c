/* What a config says of how its checkpoint is stored. */
#include "base/buffer.h"
#include "models.h"

/* Attention, recurrence, MLP, shared experts, routed experts and head. */
static pp_label formats_of(const pp_model *model) {
  pp_label all = {""};
  for (int group = 0; group < PP_MATRICES_KEPT_WHOLE; group++)
    all = pp_label_printf("%s%s%s", all.text, group ? " " : "",
                          pp_stored_format_name(model->quantization.formats[group]).text);
  return all;
}

static pp_model quantized(const char *stated) {
  pp_buffer text = {0};
  pp_buffer_printf(&text,
                   "{'model_type': 'deepseek_v3', 'hidden_size': 64, 'num_hidden_layers': 6, "
                   "'num_attention_heads': 8, 'intermediate_size': 96, 'vocab_size': 100, "
                   "'n_routed_experts': 4, 'num_experts_per_tok': 2, 'moe_intermediate_size': 8, "
                   "'quantization_config': %s}",
                   stated);
  json_object *config = json_tokener_parse(text.data);
  pp_model model = load_text(json_object_to_json_string(config));
  json_object_put(config);
  pp_buffer_free(&text);
  return model;
}

static void methods_give_formats_and_lists_leave_groups_out(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"null", "bf16 bf16 bf16 bf16 bf16 bf16"},
      {"{'quant_method': 'fp8'}", "fp8 fp8 fp8 fp8 fp8 bf16"},
      {"{'quant_method': 'mxfp4'}", "bf16 bf16 bf16 bf16 fp4 bf16"},
      {"{'quant_method': 'gptq', 'bits': 8, 'lm_head': true}", "int8 int8 int8 int8 int8 int8"},
      {"{'quant_method': 'awq', 'modules_to_not_convert': ['gate', 'shared_experts']}",
       "int4 int4 int4 bf16 int4 bf16"},
      {"{'load_in_8bit': true}", "int8 int8 int8 int8 int8 bf16"},
      {"{'quant_algo': 'NVFP4', 'exclude_modules': ['model.layers.*.self_attn*']}",
       "bf16 bf16 fp4 fp4 fp4 bf16"},
      /* Two of the three dense MLPs, but only one layer's attention. */
      {"{'quant_method': 'fp8', 'ignored_layers': ['model.layers.0.mlp.down_proj', "
       "'model.layers.1.mlp.down_proj', 'model.layers.3.self_attn', 'model.layers.4.mlp.gate']}",
       "fp8 bf16 bf16 fp8 fp8 bf16"},
      {"{'quant_method': 'compressed-tensors', 'config_groups': {"
       "'a': {'targets': ['re:.*layers.\\\\d+.mlp.(?:experts|x).*'], 'weights': {'num_bits': 4}}, "
       "'b': {'targets': ['Linear'], 'weights': {'num_bits': 8, 'type': 'float'}}}}",
       "fp8 fp8 fp8 fp8 int4 fp8"},
      /* A lazy repeat still needs one character: "mlp" has none before its "m". */
      {"{'quant_method': 'fp8', 'ignored_layers': ['re:.*?[.]\\\\w+?_attn', 're:.*[.]x+?mlp']}",
       "bf16 bf16 fp8 fp8 fp8 bf16"},
  };
  for (size_t i = 0; i < PP_COUNT(CASES); i++) {
    pp_model model = quantized(CASES[i][0]);
    assert_string_equal(formats_of(&model).text, CASES[i][1]);
    assert_false(model.quantization.is_unread);
  }
  assert_true(quantized("{'quant_method': 'aqlm'}").quantization.is_unread);
  assert_true(quantized("{'quant_method': 'awq', 'bits': -3}").quantization.is_unread);
}

static double stored_bytes(const pp_model *model) {
  const pp_graph *graph = &model->graph;
  double bytes = 2 * pp_model_parameters(model);
  for (const pp_region *region = graph->regions; region < pp_graph_end(graph); region++) {
    const pp_node *nodes = pp_region_nodes(graph, region);
    for (const pp_node *node = nodes; node < nodes + region->count; node++) {
      if (node->op != PP_OP_WEIGHT)
        continue;
      pp_stored_format format =
          model->quantization.formats[pp_matrix_group_of(region, nodes, node)];
      double copies = region->repeats * (node->weight.experts ? node->weight.experts : 1);
      bytes -= copies * pp_weight_elements(node) * (2 - pp_stored_format_bytes(format));
    }
  }
  return bytes;
}

/* The checkpoint sizes in table 1 of the gpt-oss model card (arXiv 2508.10925). */
static void real_checkpoints_have_their_published_sizes(void **state) {
  (void)state;
  pp_model large = load_shared("samples/hf", "gpt-oss-120b.json");
  assert_close(stored_bytes(&large), 60.8 * (1 << 30), 0.005);
  pp_model small = load_shared("samples/hf", "gpt-oss-20b.json");
  assert_close(stored_bytes(&small), 12.8 * (1 << 30), 0.005);
  pp_model nested = load_shared("samples/hf-2026", "kimi-k2.5.json");
  assert_string_equal(formats_of(&nested).text, "bf16 bf16 bf16 bf16 int4 bf16");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(methods_give_formats_and_lists_leave_groups_out),
      cmocka_unit_test(real_checkpoints_have_their_published_sizes),
  };
  return RUN_TESTS(tests);
}
