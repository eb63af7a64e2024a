#include "advice/embed_rules.h"

#include "base/format.h"

static const double least_gain = 0.02; /* Of the step. */

typedef struct {
  const pp_embed_job *job;
  const pp_embed_estimate *shown;
  pp_advice_list *advice;
  pp_error *err;
} review;

/* The time saved on the same examples; 0 if it is slight, or the changed job does not fit. */
static pp_status gain_of(const review *r, const pp_embed_job *changed, double *out_seconds) {
  pp_pool pool = {0};
  pp_embed_estimate estimate;
  pp_status status = pp_estimate_embed(changed, r->shown->engine.kind, &pool, &estimate, r->err);
  pp_pool_free(&pool);
  double gain = r->shown->step_seconds - estimate.step_seconds * r->job->batch / changed->batch;
  *out_seconds = estimate.fits && gain > least_gain * r->shown->step_seconds ? gain : 0;
  return status;
}

static pp_status advise_twist(const review *r) {
  pp_embed_job changed = *r->job;
  double gain = 0;
  changed.slice.twisted = true;
  if (!r->job->slice.twisted && pp_slice_can_twist(changed.slice.chip, changed.slice.shape))
    PP_TRY(gain_of(r, &changed, &gain));
  if (gain > 0)
    pp_advise(r->advice,
              (pp_advice){.rule = "twisted-torus",
                          .gain_seconds = gain,
                          .fix = "--twisted",
                          .flags = "--twisted"},
              "Ask for %s as a twisted torus, which carries an all-to-all faster.",
              pp_format_shape(changed.slice.shape).text);
  return PP_OK;
}

static pp_status advise_batch(const review *r) {
  pp_embed_job changed = *r->job;
  double gain = 0;
  changed.batch *= 2;
  changed.dense_seconds *= 2;
  if (r->shown->fixed_seconds > 0.1 * r->shown->step_seconds)
    PP_TRY(gain_of(r, &changed, &gain));
  pp_label flags = pp_label_printf("--batch %.0f", changed.batch);
  if (gain > 0)
    pp_advise(r->advice,
              (pp_advice){.rule = "small-batch",
                          .gain_seconds = gain,
                          .changes_training = true,
                          .fix = flags.text,
                          .flags = flags.text},
              "Fixed overheads take %s of the step at %s examples a chip; double the batch.",
              pp_format_percent(r->shown->fixed_seconds / r->shown->step_seconds).text,
              pp_format_digits(r->job->batch / r->shown->engine.chips).text);
  return PP_OK;
}

static pp_status advise_overlap(const review *r) {
  pp_embed_job changed = *r->job;
  double gain = 0;
  changed.overlap = true;
  if (!r->job->overlap)
    PP_TRY(gain_of(r, &changed, &gain));
  if (gain > 0)
    pp_advise(r->advice,
              (pp_advice){.rule = "pipeline-embeddings",
                          .gain_seconds = gain,
                          .changes_training = true,
                          .fix = "pipeline_execution_with_tensor_core=True"},
              "Look up the next batch while the dense layers run; rows are then one step stale.");
  return PP_OK;
}

static void advise_on_inputs(const review *r) {
  const pp_recommender *model = r->job->model;
  bool is_skewed = false;
  for (size_t i = 0; i < model->count; i++)
    is_skewed |= model->tables[i].skew.zipf > 0 || model->tables[i].skew.sampled_ids > 0;
  if (!is_skewed && r->shown->engine.deduplicates)
    pp_advise(
        r->advice,
        (pp_advice){.rule = "measure-ids", .gain_seconds = PP_GAIN_UNKNOWN, .fix = "--ids FILE"},
        "Ids are taken to be uniform. Real ones repeat, and deduplication then saves more: "
        "give a sample, or a zipf column.");
  if (r->shown->engine.kind == PP_ON_HOST)
    pp_advise(
        r->advice,
        (pp_advice){.rule = "tcmalloc", .gain_seconds = PP_GAIN_UNKNOWN, .fix = "unset LD_PRELOAD"},
        "The TPU VM's default allocator can slow very large tables in host memory.");
}

/* Tries the common sizes upwards, from the first whose memory could hold the tables. */
static pp_status advise_larger_slice(const review *r, pp_engine_kind kind) {
  pp_embed_job changed = *r->job;
  const pp_chip *chip = changed.slice.chip;
  int sizes[PP_MAX_SLICE_SIZES], count = pp_slice_sizes(chip, sizes), tries = 0;
  double bytes = 4 * pp_table_parameters(changed.model) * (1 + changed.optimizer_slots);
  changed.slice.twisted = false;
  changed.sharding = PP_BY_ROW;
  for (const int *size = sizes; size < sizes + count && tries < 6; size++) {
    if (*size < r->shown->engine.chips || !pp_slice_size_is_common(chip, *size) ||
        *size * chip->hbm_bytes < bytes)
      continue;
    pp_pool pool = {0};
    pp_embed_estimate estimate;
    PP_TRY(pp_slice_default_shape(chip, *size, &changed.slice.shape, r->err));
    pp_status status = pp_estimate_embed(&changed, kind, &pool, &estimate, r->err);
    pp_pool_free(&pool);
    PP_TRY(status);
    tries++;
    if (!estimate.fits)
      continue;
    pp_label name = pp_slice_name(chip, *size),
             flags = pp_label_printf("--slice %s%s", name.text,
                                     r->job->sharding == PP_ANY_SHARDING ||
                                             r->job->sharding == PP_BY_ROW
                                         ? ""
                                         : " --sharding row");
    pp_advise(r->advice,
              (pp_advice){.rule = "more-chips",
                          .gain_seconds = PP_GAIN_UNKNOWN,
                          .fix = flags.text,
                          .flags = flags.text},
              "Sharded by row, the tables fit in the HBM of %s.", name.text);
    break;
  }
  return PP_OK;
}

pp_status pp_review_embed(const pp_embed_job *job, const pp_embed_estimate *estimates,
                          const pp_embed_estimate *shown, pp_advice_list *advice, pp_error *err) {
  review r = {job, shown, advice, err};
  const pp_embed_estimate *sparse = &estimates[PP_ON_SPARSECORE];
  const pp_embed_estimate *in_hbm = sparse->available ? sparse : &estimates[PP_ON_TENSORCORE];
  if (!in_hbm->fits)
    PP_TRY(advise_larger_slice(&r, in_hbm->engine.kind));
  if (!shown->fits)
    return PP_OK;
  if (sparse->fits && sparse->step_seconds < (1 - least_gain) * shown->step_seconds)
    pp_advise(advice,
              (pp_advice){.rule = "sparsecore-embeddings",
                          .gain_seconds = shown->step_seconds - sparse->step_seconds,
                          .fix = "--placement sparsecore",
                          .flags = "--placement sparsecore"},
              "The tables also fit on the SparseCores.");
  PP_TRY(advise_twist(&r));
  PP_TRY(advise_batch(&r));
  PP_TRY(advise_overlap(&r));
  advise_on_inputs(&r);
  return PP_OK;
}
