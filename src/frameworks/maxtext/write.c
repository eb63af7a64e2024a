#include "frameworks/maxtext/write.h"

#include "frameworks/maxtext/kernels.h"

const char *const pp_maxtext_axis_names[PP_MESH_AXES] = {
    [PP_DP] = "data",   [PP_FSDP] = "fsdp",   [PP_TP] = "tensor",
    [PP_EP] = "expert", [PP_PP] = "pipeline", [PP_CP] = "context"};

/* Every attention and dense MLP matrix, whatever the block calls its modules. MaxText's own
 * patterns leave some out, and differ by model. Routed experts are no modules, so none matches. */
static const char usual_modules[] =
    "query|key|value|out|qkv_proj|wq_a|wq_b|wkv_a|wkv_b|wi|wi_0|wi_1|wo";

/* The usual rule gives this side an axis that the rule for a recurrence's heads lists too, and a
 * rule with an axis that is taken is dropped whole. */
static const char rule_for_tensor_axis[] = "[[embed_attn,[fsdp,context,expert]]]";

/* As pp_storage_bytes counts them. */
enum { NF4_BLOCK_WEIGHTS = 64 };

static bool turns_on(const pp_maxtext_run *run, pp_tuning_switch which) {
  return pp_maxtext_turns_on(run->job, run->plan->layout.slice.chip, which);
}

/* The model's options are words of a shell, whose values hold no space. */
static void list_model(const pp_model *model, pp_option_list *list) {
  for (const char *word = model->maxtext_options; *word;) {
    int name_length = (int)strcspn(word, "=");
    const char *value = word + name_length + 1;
    int length = (int)strcspn(value, " ");
    int quotes = *value == '\'';
    pp_option_add(list, pp_label_printf("%.*s", name_length, word).text, NULL,
                  pp_label_printf("%.*s", length - 2 * quotes, value + quotes).text);
    word = value + length + (value[length] == ' ');
  }
}

static void list_mesh(const pp_maxtext_run *run, pp_option_list *list) {
  const pp_layout *layout = &run->plan->layout;
  int across[PP_MESH_AXES];
  pp_split_over_slices(layout->mesh, layout->slice.slices, across);
  for (int axis = 0; axis < PP_MESH_AXES; axis++) {
    /* These two default to -1, which takes the devices and the slices that are left. */
    const char *within_default = axis == PP_FSDP ? NULL : "1";
    const char *across_default = axis == PP_DP && layout->slice.slices > 1 ? NULL : "1";
    const char *name = pp_maxtext_axis_names[axis];
    pp_option_add_number(list, pp_label_printf("ici_%s_parallelism", name).text, within_default,
                         (double)layout->mesh[axis] / across[axis]);
    pp_option_add_number(list, pp_label_printf("dcn_%s_parallelism", name).text, across_default,
                         across[axis]);
  }
  pp_option_add_truth(list, "allow_split_physical_axes", false, run->splits_axes);
  if (run->job->model->maxtext.manners.has_gated_delta && layout->mesh[PP_TP] > 1)
    pp_option_add(list, "logical_axis_rules", NULL, rule_for_tensor_axis);
  pp_option_add_truth(list, "shard_optimizer_over_data", false, layout->zero == 1);
}

static void list_pipeline(const pp_maxtext_run *run, pp_option_list *list) {
  int stages = run->plan->layout.mesh[PP_PP];
  int turns = stages * run->pipeline_repeats;
  int layers = stages > 1 ? run->job->model->maxtext.staged_layers / turns : 1;
  pp_option_add_number(list, "num_layers_per_pipeline_stage", "1", layers);
  pp_option_add_number(list, "num_pipeline_microbatches", "-1",
                       stages > 1 ? run->plan->layout.microbatches : -1);
}

static void list_savings(const pp_maxtext_run *run, pp_option_list *list) {
  static const char *const keepings[] = {"remat", "device", "offload"};
  const pp_savings *savings = &run->plan->savings;
  const pp_remat *remat = &savings->remat;
  const pp_model *model = run->job->model;
  const pp_maxtext_manners *manners = &model->maxtext.manners;
  bool is_named =
      remat->name && !pp_maxtext_spells_out(remat, model, run->plan->layout.mesh[PP_PP]);
  pp_option_add(list, "remat_policy", NULL, is_named ? remat->name : "custom");
  for (int tensor = 0; tensor < PP_TENSOR_COUNT; tensor++) {
    pp_keeping fallback = tensor == PP_TENSOR_LAYER_INPUT ? PP_SAVE : PP_RECOMPUTE;
    pp_keeping keeping = is_named || !remat->named[tensor] ? fallback : remat->named[tensor];
    bool is_only_input = tensor == PP_TENSOR_MLP_GATE && model->maxtext.has_plain_mlp;
    pp_option_add(list, is_only_input ? "mlpwi" : pp_tensor_names[tensor], keepings[fallback],
                  keepings[keeping]);
    if (manners->alias.name && tensor == (int)manners->alias.tensor)
      pp_option_add(list, manners->alias.name, keepings[fallback], keepings[keeping]);
  }
  pp_option_add_number(list, "num_vocab_tiling", "1", savings->vocab_tiling);
  pp_option_add_truth(list, "optimizer_memory_host_offload", false, savings->offload_optimizer);
  pp_option_add_truth(list, "parameter_memory_host_offload", false, savings->offload_parameters);
  pp_option_add_number(list, "param_scan_axis", "1", savings->offload_parameters ? 0 : 1);
  pp_option_add_truth(list, "scan_layers", true, !turns_on(run, PP_UNROLLED_LAYERS));
}

static void list_attention(const pp_maxtext_run *run, pp_option_list *list) {
  static const char *const strategies[] = {"all_gather", "ring", "ulysses"};
  static const char *const blocks[] = {"q",     "kv",     "kv_compute",
                                       "q_dkv", "kv_dkv", "kv_dkv_compute"};
  const pp_job *job = run->job;
  const pp_layout *layout = &run->plan->layout;
  bool is_flash = !job->plain_attention;
  bool is_tuned = is_flash && turns_on(run, PP_TUNED_ATTENTION);
  pp_context_strategy strategy =
      layout->mesh[PP_CP] > 1 ? job->tuning.context_strategy : PP_CONTEXT_ALL_GATHER;
  /* Adapters are made in a pass over one token, which flash refuses. Left to choose, MaxText takes
   * flash for every length but such a short one. */
  const char *flash = job->lora_rank > 0 ? "autoselected" : "flash";
  pp_option_add(list, "attention", NULL, is_flash ? flash : "dot_product");
  pp_option_add(list, "context_parallel_strategy", strategies[0], strategies[strategy]);
  pp_option_add_truth(list, "context_parallel_load_balance", true,
                      layout->mesh[PP_CP] == 1 || pp_maxtext_balances_context(job));
  /* Tokamax cannot shard the mask of a window along the sequence. */
  bool shards_windows = layout->mesh[PP_CP] > 1 && job->model->maxtext.has_local_attention;
  /* And its sinks get a gradient in bf16, which a loss in tiles cannot add to one in f32. */
  bool adds_to_sinks = job->model->maxtext.has_sinks && run->plan->savings.vocab_tiling > 1 &&
                       job->weight_storage == PP_STORE_F32;
  bool prefers_tokamax =
      is_tuned && pp_chip_uses_tokamax(layout->slice.chip) && !shards_windows && !adds_to_sinks;
  pp_option_add_truth(list, "use_tokamax_splash", false,
                      prefers_tokamax || (is_flash && job->model->maxtext.has_indexer) ||
                          strategy != PP_CONTEXT_ALL_GATHER);
  int block =
      is_flash ? pp_maxtext_attention_block(job, layout, is_tuned) : PP_SPLASH_DEFAULT_BLOCK;
  if (is_flash && !is_tuned) /* Stated, so that `explain` can tell. */
    pp_option_add_number(list, "sa_block_q", NULL, block);
  for (size_t i = 0; i < PP_COUNT(blocks); i++)
    pp_option_add_number(list, pp_label_printf("sa_block_%s", blocks[i]).text, "512", block);
  /* The fused backward kernel has no pass of its own for the queries' gradient. */
  int query_block = is_tuned ? PP_SPLASH_DEFAULT_BLOCK : block;
  pp_option_add_number(list, "sa_block_q_dq", "512", query_block);
  pp_option_add_number(list, "sa_block_kv_dq", "512", query_block);
  pp_option_add_truth(list, "sa_use_fused_bwd_kernel", false, is_tuned);
}

static void list_experts(const pp_maxtext_run *run, pp_option_list *list) {
  static const char *const products[] = {"wi_tile_fwd", "wi_tile_dlhs", "wi_tile_drhs",
                                         "wo_tile_fwd", "wo_tile_dlhs", "wo_tile_drhs"};
  const pp_job *job = run->job;
  const pp_layout *layout = &run->plan->layout;
  bool is_dropless = job->capacity_factor == 0;
  bool is_tuned = is_dropless && turns_on(run, PP_TUNED_EXPERTS);
  pp_option_add_number(list, "capacity_factor", "-1", is_dropless ? -1 : job->capacity_factor);
  pp_option_add_truth(list, "sparse_matmul", true, is_dropless);
  pp_option_add_truth(list, "megablox", true, is_dropless);
  pp_option_add_truth(list, "use_tokamax_gmm", false, pp_maxtext_uses_tokamax_experts(job, layout));
  if (!is_dropless)
    return;
  pp_expert_tile tile = pp_maxtext_expert_tile(job, layout, is_tuned);
  /* One of these is stated even at its default, so that `explain` can tell the two tunings. */
  if (is_tuned)
    pp_option_add_number(list, "wi_tile_fwd_batch_seq", NULL, PP_EXPERT_TILE_TOKENS);
  else
    pp_option_add_number(list, "wi_tile_fwd_mlp_dim", NULL, tile.expert_side);
  for (size_t i = 0; i < PP_COUNT(products); i++) {
    pp_option_add_number(list, pp_label_printf("%s_embed_dim", products[i]).text, "1024",
                         tile.model_side);
    pp_option_add_number(list, pp_label_printf("%s_mlp_dim", products[i]).text, "1024",
                         tile.expert_side);
  }
}

static const char *type_name(pp_storage storage) {
  return storage == PP_STORE_F32 ? "float32" : "bfloat16";
}

static void list_numerics(const pp_maxtext_run *run, pp_option_list *list) {
  static const char *const quantizations[PP_PRECISION_COUNT] = {"", "int8", "fp8_full", "fp4"};
  const pp_job *job = run->job;
  bool is_fp8 = job->precision == PP_FP8_MATMUL;
  pp_option_add(list, "quantization", "", quantizations[job->precision]);
  pp_option_add_truth(list, "use_qwix_quantization", false, job->precision >= PP_FP8_MATMUL);
  /* A scale for each shard of the batch. The default, a host's devices, may not divide it. */
  pp_option_add_number(list, "quantization_local_shard_count", "-1",
                       job->precision == PP_INT8_MATMUL ? pp_batch_shards(&run->plan->layout) : -1);
  /* With a fixed scale, a shard is quantised before it is gathered. The range is the recipes'. */
  pp_option_add(list, "weight_quantization_calibration_method", "absmax",
                is_fp8 && turns_on(run, PP_QUANTIZED_GATHERS) ? "fixed,-224,224" : "absmax");
  pp_option_add(list, "opt_type", job->model->maxtext.sets_job_options ? NULL : "adamw",
                pp_optimizer_names[job->optimizer]);
  const char *weights = type_name(job->weight_storage);
  const char *moments = type_name(job->moment_storage);
  pp_option_add(list, "weight_dtype", job->model->maxtext.sets_job_options ? NULL : "float32",
                weights);
  pp_option_add(list, "mu_dtype", "", strcmp(moments, weights) == 0 ? "" : moments);
  pp_option_add(list, "grad_dtype", "float32", type_name(job->gradient_storage));
}

static void list_fine_tuning(const pp_job *job, pp_option_list *list) {
  static const char *const frozen_types[] = {"null", "null", "int8", "nf4"};
  bool has_adapters = job->lora_rank > 0;
  pp_option_add_truth(list, "use_sft", false, job->task == PP_SFT);
  pp_option_add_truth(list, "use_dpo", false, job->task == PP_DPO);
  /* Without this, each of the micro-batches that Tunix accumulates is a whole batch. */
  pp_option_add_truth(list, "use_tunix_gradient_accumulation", false, job->task == PP_DPO);
  pp_option_add_truth(list, "lora.enable_lora", false, has_adapters);
  pp_option_add_number(list, "lora.lora_rank", "0", job->lora_rank);
  /* The adapters are scaled by alpha over the rank, and MaxText's alpha of 0 trains nothing. */
  pp_option_add_number(list, "lora.lora_alpha", "0", 2.0 * job->lora_rank);
  const char *modules = job->model->maxtext.manners.adapted_modules;
  pp_label path = pp_label_printf("(decoder|mtp_block)/.*/(%s)", modules ? modules : usual_modules);
  pp_option_add(list, "lora.lora_module_path", "", has_adapters ? path.text : "");
  pp_option_add(list, "lora.lora_weight_qtype", "null", frozen_types[job->weight_storage]);
  if (job->weight_storage == PP_STORE_INT4)
    pp_option_add_number(list, "lora.lora_tile_size", NULL, NF4_BLOCK_WEIGHTS);
}

void pp_maxtext_list_options(const pp_maxtext_run *run, pp_option_list *out_list) {
  const pp_job *job = run->job;
  const pp_layout *layout = &run->plan->layout;
  out_list->count = 0;
  list_model(job->model, out_list);
  if (job->model->maxtext.sets_job_options)
    pp_option_add_truth(out_list, "override_model_config", false, true);
  pp_option_add_number(out_list, "per_device_batch_size", NULL,
                       pp_maxtext_per_device_batch(job, layout) / pp_sequences_per_example(job));
  pp_option_add_number(out_list, "max_target_length", NULL, job->seq);
  pp_option_add_number(out_list, "gradient_accumulation_steps", "1", layout->grad_accum);
  list_mesh(run, out_list);
  list_pipeline(run, out_list);
  list_savings(run, out_list);
  list_attention(run, out_list);
  if (job->model->maxtext.experts > 0)
    list_experts(run, out_list);
  list_numerics(run, out_list);
  list_fine_tuning(job, out_list);
}

void pp_maxtext_spell_option(const pp_listed_option *option, pp_buffer *out) {
  pp_buffer_printf(out, "%s=", option->name);
  /* MaxText reads a bare "name=" as null, so an empty text reaches it in quotes. */
  pp_append_shell_word(out, option->value[0] ? option->value : "\"\"");
}

void pp_maxtext_spell(const pp_maxtext_run *from, const pp_maxtext_run *to, pp_buffer *out) {
  pp_option_list before;
  pp_option_list after;
  if (from)
    pp_maxtext_list_options(from, &before);
  pp_maxtext_list_options(to, &after);
  for (int i = 0; i < after.count; i++) {
    if (!pp_option_is_needed(&after.entries[i], from ? &before : NULL))
      continue;
    pp_buffer_join(out, " ", "%s", "");
    pp_maxtext_spell_option(&after.entries[i], out);
  }
}
