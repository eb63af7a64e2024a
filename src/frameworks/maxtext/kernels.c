#include "frameworks/maxtext/kernels.h"

#include "frameworks/maxtext/xla_flags.h"
#include <math.h>

bool pp_maxtext_unrolls_layers(const pp_job *job) {
  const pp_maxtext_facts *model = &job->model->maxtext;
  pp_said said = job->tuning.switches[PP_UNROLLED_LAYERS];
  if (said != PP_UNSAID)
    return said == PP_YES;
  return model->cannot_scan || (job->lora_rank > 0 && model->manners.nests_scans);
}

/* The published fp8 recipes do, and the int8 ones do not. */
bool pp_maxtext_gathers_quantized_weights(const pp_job *job) {
  pp_said said = job->tuning.switches[PP_QUANTIZED_GATHERS];
  return said == PP_UNSAID ? job->precision == PP_FP8_MATMUL
                           : said == PP_YES && job->precision != PP_BF16_MATMUL;
}

/* A recurrence needs its tokens in order, and the DPO and RL trainers do not reorder them. */
bool pp_maxtext_balances_context(const pp_job *job) {
  return job->tuning.context_strategy != PP_CONTEXT_ULYSSES && !pp_has_reference_model(job) &&
         !job->model->maxtext.has_recurrence;
}

pp_said pp_maxtext_usual_tuning(const pp_job *job, const pp_chip *chip, pp_tuning_switch which) {
  switch (which) {
  case PP_UNROLLED_LAYERS:
    return pp_maxtext_unrolls_layers(job) ? PP_YES : PP_NO;
  case PP_TUNED_ATTENTION:
  case PP_TUNED_EXPERTS:
    return PP_YES;
  case PP_SCHEDULER_FLAGS:
    /* Elsewhere the published runs had flags that libtpu now refuses, so the gain is not known. */
    return job->sparsecore_offload || pp_chip_fuses_gathers(chip) ? PP_YES : PP_UNSAID;
  case PP_QUANTIZED_GATHERS:
    return pp_maxtext_gathers_quantized_weights(job) ? PP_YES : PP_NO;
  default:
    return PP_NO;
  }
}

double pp_maxtext_per_device_batch(const pp_job *job, const pp_layout *layout) {
  double devices = pp_slice_total_devices(&layout->slice);
  double examples = (double)job->batch / layout->grad_accum;
  double share = examples / devices;
  /* MaxText truncates devices x this, so a fraction that binary cannot hold must err upwards. */
  return share * devices < examples ? nextafter(share, INFINITY) : share;
}

bool pp_maxtext_turns_on(const pp_job *job, const pp_chip *chip, pp_tuning_switch which) {
  pp_said said = job->tuning.switches[which];
  return (said == PP_UNSAID ? pp_maxtext_usual_tuning(job, chip, which) : said) != PP_NO;
}

/* The largest whole number of lanes, up to `most`, that divides `side`; 0 if none does. */
static int dividing_tile(int side, int most) {
  int tile = (side < most ? side : most) / PP_SPLASH_LEAST_BLOCK * PP_SPLASH_LEAST_BLOCK;
  while (tile > 0 && side % tile != 0)
    tile -= PP_SPLASH_LEAST_BLOCK;
  return tile;
}

int pp_maxtext_attention_block(const pp_job *job, const pp_layout *layout, bool is_tuned) {
  /* The recipes' blocks, the larger of which need more VMEM than a kernel gets by default. The
   * kernel needs them to divide its queries. */
  int tuned = pp_flags_widen_vmem(job, layout->slice.chip) ? 2048 : 1024;
  int most = is_tuned ? tuned : PP_SPLASH_DEFAULT_BLOCK;
  bool has_whole_sequence = job->tuning.context_strategy == PP_CONTEXT_ULYSSES;
  int block = dividing_tile(has_whole_sequence ? job->seq : job->seq / layout->mesh[PP_CP], most);
  return block > 0 ? block : PP_SPLASH_DEFAULT_BLOCK;
}

/* The tile that cuts `side` into the fewest pieces of at most `most`. A quantised kernel takes no
 * remainder, so there it must divide the side, or be all of it. */
static int expert_tile_side(int side, int most, bool is_quantised) {
  if (side <= most)
    return side;
  if (is_quantised) {
    int tile = dividing_tile(side, most);
    return tile > 0 ? tile : side;
  }
  int pieces = (side + most - 1) / most;
  int lanes = (side + pieces * PP_SPLASH_LEAST_BLOCK - 1) / (pieces * PP_SPLASH_LEAST_BLOCK);
  return lanes * PP_SPLASH_LEAST_BLOCK;
}

/* The kernel for the weights' gradient needs the most: an f32 sum, and two buffers of bf16 for it
 * and for each of its operands. */
static double tile_vmem_bytes(double side) {
  return 8 * side * side + 8 * PP_EXPERT_TILE_TOKENS * side;
}

/* Megablox takes any experts and rows. */
static bool suits_tokamax_experts(const pp_job *job, const pp_layout *layout) {
  enum { LEAST_SIDE = 128, ROWS_IN_TILE = 1024 };
  const pp_maxtext_facts *model = &job->model->maxtext;
  double tokens = pp_maxtext_per_device_batch(job, layout) / layout->microbatches * job->seq *
                  layout->mesh[PP_TP] * layout->mesh[PP_PP] * layout->mesh[PP_EP];
  return model->expert_width / layout->mesh[PP_TP] >= LEAST_SIDE &&
         llround(tokens * model->experts_per_token) % ROWS_IN_TILE == 0;
}

bool pp_maxtext_uses_tokamax_experts(const pp_job *job, const pp_layout *layout) {
  const pp_chip *chip = layout->slice.chip;
  return job->capacity_factor == 0 && pp_maxtext_turns_on(job, chip, PP_TUNED_EXPERTS) &&
         pp_chip_uses_tokamax(chip) && suits_tokamax_experts(job, layout);
}

pp_expert_tile pp_maxtext_expert_tile(const pp_job *job, const pp_layout *layout, bool is_tuned) {
  bool is_quantised = job->precision != PP_BF16_MATMUL;
  if (!is_tuned && !is_quantised)
    return (pp_expert_tile){.model_side = PP_EXPERT_DEFAULT_TILE,
                            .expert_side = PP_EXPERT_DEFAULT_TILE};
  const pp_chip *chip = layout->slice.chip;
  int most = PP_EXPERT_DEFAULT_TILE;
  while (is_tuned && pp_flags_widen_vmem(job, chip) &&
         tile_vmem_bytes(2.0 * most) <= 1024 * pp_scoped_vmem_kib(chip))
    most *= 2;
  int expert_width = job->model->maxtext.expert_width / layout->mesh[PP_TP];
  return (pp_expert_tile){.model_side = expert_tile_side(job->model->width, most, is_quantised),
                          .expert_side = expert_tile_side(expert_width, most, is_quantised)};
}
