/* The names of slices are those of xpk 1.16 (core/system_characteristics.py) and of MaxText's
 * utils/accelerator_to_spec_map.py. */
#include "frameworks/maxtext/launch.h"

#include "base/format.h"
#include "frameworks/maxtext/kernels.h"
#include "frameworks/maxtext/xla_flags.h"
#include <ctype.h>

enum { LONGEST_RUN_NAME = 40, LONGEST_XPK_SIDE = 256 };

static const struct {
  const char *module, *config, *dataset;
} trainers[] = {
    [PP_PRETRAIN] = {"maxtext.trainers.pre_train.train", "base.yml",
                     "a Hugging Face data set with a column of text"},
    [PP_SFT] = {"maxtext.trainers.post_train.sft.train_sft", "post_train/sft.yml",
                "a Hugging Face data set with a column of messages"},
    [PP_DPO] = {"maxtext.trainers.post_train.dpo.train_dpo", "post_train/dpo.yml",
                "a Hugging Face data set with the columns chosen and rejected"},
    [PP_GRPO] = {NULL, NULL, NULL}, /* It is refused. */
};

int pp_maxtext_variables(const pp_maxtext_launch *launch,
                         pp_launch_variable out_variables[PP_MOST_LAUNCH_VARIABLES]) {
  bool is_tuning = pp_maxtext_uses_tunix(launch->run.job);
  bool has_xpk = pp_xpk_hardware(&launch->run.plan->layout.slice).text[0];
  const struct {
    bool applies;
    pp_launch_variable variable;
  } all[] = {
      {has_xpk, {"CLUSTER", "the GKE cluster that has the slices", NULL}},
      {has_xpk, {"IMAGE", "a Docker image with MaxText", NULL}},
      {true,
       {"OUTPUT_DIR", "where checkpoints and logs go, such as gs://BUCKET",
        "base_output_directory"}},
      {true, {"DATASET", trainers[launch->run.job->task].dataset, "hf_path"}},
      {true, {"TOKENIZER", "a Hugging Face tokenizer, by name or path", "tokenizer_path"}},
      {is_tuning,
       {"CHECKPOINT", "the weights to tune, in MaxText's format", "load_parameters_path"}},
      {launch->steps == 0, {"STEPS", "how many steps to train", "steps"}},
  };
  int count = 0;
  for (size_t i = 0; i < PP_COUNT(all); i++) {
    if (all[i].applies)
      out_variables[count++] = all[i].variable;
  }
  return count;
}

void pp_maxtext_list_run_options(const pp_maxtext_launch *launch, pp_option_list *out_list) {
  out_list->count = 0;
  /* By default MaxText trains on random tokens, and tunes on one data set's own split. */
  pp_option_add(out_list, "dataset_type", NULL, "hf");
  pp_option_add(out_list, "train_split", NULL, "train");
  pp_option_add(out_list, "tokenizer_type", NULL, "huggingface");
  if (launch->run.job->task == PP_DPO) /* Its defaults evaluate after every fifth step. */
    pp_option_add(out_list, "eval_interval", NULL, "-1");
  if (launch->steps > 0)
    pp_option_add(out_list, "steps", NULL, pp_label_printf("%.0f", launch->steps).text);
  if (launch->checkpoint_steps > 0)
    pp_option_add(out_list, "checkpoint_period", NULL,
                  pp_label_printf("%.0f", launch->checkpoint_steps).text);
}

const char *pp_maxtext_module(const pp_job *job) {
  return trainers[job->task].module;
}

const char *pp_maxtext_base_config(const pp_job *job) {
  return trainers[job->task].config;
}

static pp_label slice_name(const pp_slice *slice) {
  return pp_slice_name(slice->chip, pp_slice_chips(slice));
}

pp_label pp_maxtext_run_name(const pp_maxtext_run *run) {
  const char *model = run->job->model->name.text;
  bool starts_well = isascii(model[0]) && isalpha(model[0]);
  pp_label words = pp_label_printf("%s%.24s-%s", starts_well ? "" : "run-", model,
                                   slice_name(&run->plan->layout.slice).text);
  pp_label name = {""};
  size_t length = 0;
  for (const char *c = words.text; *c && length < LONGEST_RUN_NAME; c++) {
    if (isascii(*c) && isalnum(*c))
      name.text[length++] = (char)tolower(*c);
    else if (length > 0 && name.text[length - 1] != '-' && length + 1 < LONGEST_RUN_NAME)
      name.text[length++] = '-';
  }
  return name;
}

static bool is_chip(const pp_slice *slice, const char *name) {
  return strcmp(slice->chip->name, name) == 0;
}

pp_label pp_xpk_hardware(const pp_slice *slice) {
  const char *prefix = slice->chip->name;
  bool is_known = is_chip(slice, "v4") || is_chip(slice, "v5p") || is_chip(slice, "v6e") ||
                  is_chip(slice, "tpu7x");
  if (is_chip(slice, "v5e")) {
    prefix = "v5litepod";
    is_known = pp_slice_chips(slice) >= 8;
  }
  if (!is_known || slice->shape.extents[2] > LONGEST_XPK_SIDE)
    return (pp_label){""};
  /* By its shape, since xpk takes a size to mean another shape than Cloud does on v4. */
  return pp_label_printf("--tpu-type=%s-%s --num-slices=%d", prefix,
                         pp_format_shape(slice->shape).text, slice->slices);
}

static bool is_among(int number, const int *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] == number)
      return true;
  }
  return false;
}

static bool compiler_knows(const pp_slice *slice) {
  static const int v4_cubes[] = {0, 1, 2, 3, 4, 8, 12, 16, 32};
  static const int unlisted_cubes[] = {67, 71, 73, 79, 83, 89};
  enum { CUBE_CHIPS = 64, LISTED_CUBES = 96 };
  int cubes = pp_slice_chips(slice) / CUBE_CHIPS;
  if (is_chip(slice, "v4"))
    return is_among(cubes, v4_cubes, PP_COUNT(v4_cubes));
  if (!is_chip(slice, "v5p") && !is_chip(slice, "tpu7x"))
    return is_chip(slice, "v5e") || is_chip(slice, "v6e");
  if (cubes <= LISTED_CUBES)
    return !is_among(cubes, unlisted_cubes, PP_COUNT(unlisted_cubes));
  return cubes == 108 || cubes == 140 ||
         (is_chip(slice, "tpu7x") && cubes % 16 == 0 && cubes > 112);
}

const char *pp_maxtext_compile_target(const pp_maxtext_run *run, pp_label *out_options) {
  const pp_slice *slice = &run->plan->layout.slice;
  if (run->job->lora_rank > 0)
    return "MaxText's compiler makes no adapters";
  if (run->job->task == PP_DPO)
    return "MaxText's compiler has no DPO step";
  if (!compiler_knows(slice))
    return "MaxText's compiler has no name for this slice";
  /* It builds Cloud's default shape, whose axes may have to be cut to hold this mesh. */
  pp_shape usual = slice->shape;
  pp_slice_default_shape(slice->chip, pp_slice_chips(slice), &usual, NULL);
  bool is_reshaped = memcmp(usual.extents, slice->shape.extents, sizeof usual.extents) != 0;
  *out_options = pp_label_printf(
      "compile_topology=%s compile_topology_num_slices=%d%s", slice_name(slice).text, slice->slices,
      is_reshaped && !run->splits_axes ? " allow_split_physical_axes=true" : "");
  return NULL;
}

/* Appends "LIBTPU_INIT_ARGS='...' python3 -m MODULE OPTIONS". */
static void spell_command(const pp_maxtext_run *run, const char *module, pp_buffer *out) {
  pp_buffer flags = {0};
  pp_spell_xla_flags(run->job, run->plan, &flags);
  if (flags.length > 0)
    pp_buffer_printf(out, "LIBTPU_INIT_ARGS='%s' ", flags.data);
  out->failed |= flags.failed;
  pp_buffer_free(&flags);
  pp_buffer_printf(out, "python3 -m %s", module);
  pp_maxtext_spell(NULL, run, out);
}

void pp_maxtext_spell_compile(const pp_maxtext_run *run, pp_buffer *out) {
  pp_label target;
  if (pp_maxtext_compile_target(run, &target))
    return;
  spell_command(run, PP_MAXTEXT_COMPILER, out);
  pp_buffer_printf(out, " %s", target.text);
}

/* The command holds no character that double quotes would change, but for the variables. */
void pp_maxtext_spell_xpk(const pp_maxtext_launch *launch, pp_buffer *out) {
  pp_label hardware = pp_xpk_hardware(&launch->run.plan->layout.slice);
  if (!hardware.text[0])
    return;
  pp_label name = pp_maxtext_run_name(&launch->run);
  pp_buffer_printf(out,
                   "xpk workload create --cluster=\"${CLUSTER:?}\" --workload=%s %s "
                   "--docker-image=\"${IMAGE:?}\" --command=\"",
                   name.text, hardware.text);
  spell_command(&launch->run, pp_maxtext_module(launch->run.job), out);
  pp_buffer_printf(out, " run_name=%s", name.text);
  pp_option_list options;
  pp_maxtext_list_run_options(launch, &options);
  for (int i = 0; i < options.count; i++)
    pp_buffer_printf(out, " %s=%s", options.entries[i].name, options.entries[i].value);
  pp_launch_variable variables[PP_MOST_LAUNCH_VARIABLES];
  int count = pp_maxtext_variables(launch, variables);
  for (int i = 0; i < count; i++) {
    if (variables[i].option)
      pp_buffer_printf(out, " %s='${%s:?}'", variables[i].option, variables[i].name);
  }
  pp_buffer_printf(out, "\"");
}
