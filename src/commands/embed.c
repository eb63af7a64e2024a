/* podplan embed: where a recommendation model's tables should live, and how to shard them. */
#include "views/embed.h"
#include "advice/embed_rules.h"
#include "commands/hardware_options.h"
#include "cost/calibration.h"
#include "views/charts.h"
#include <stdlib.h>

/* By the floats of state that each keeps for a weight. */
static const char *const optimizer_names[] = {"sgd", "adagrad", "adam", NULL};

static pp_status read_model(const pp_request *request, pp_recommender *model, pp_result *result,
                            pp_error *err) {
  const char *dense = pp_request_text(request, "dense"), *ids;
  PP_TRY(pp_recommender_read(pp_request_argument(request, 0), model, result, err));
  if (dense)
    PP_TRY_IN(pp_parse_dense_layers(dense, &model->dense, err), err, "--dense");
  for (size_t i = 0; (ids = pp_request_nth_text(request, "ids", i)); i++)
    PP_TRY_IN(pp_recommender_read_ids(ids, model, result, err), err, "--ids");
  return PP_OK;
}

static pp_status read_job(const pp_request *request, pp_catalogue *catalogue,
                          const pp_recommender *model, pp_result *result, pp_embed_job *job,
                          pp_error *err) {
  pp_slice slice;
  pp_calibration calibration;
  int batch = 0, sharding = PP_ANY_SHARDING;
  PP_TRY(pp_read_slice(request, catalogue, result, &slice, err));
  pp_chip *chip = &catalogue->chips[slice.chip - catalogue->chips];
  PP_TRY(pp_request_quantity(request, "link-bandwidth", PP_UNIT_BANDWIDTH, 1e6, 1e15,
                             &chip->link_bytes_per_second, err));
  if (slice.slices > 1)
    return pp_invalid(err, "tables are sharded within one slice; name a single, larger one");
  PP_TRY(pp_request_int(request, "batch", 1, 1 << 30, &batch, err));
  if (batch == 0)
    return pp_invalid(err, "give the examples in one step, over all chips: --batch 64k");
  PP_TRY(pp_calibration_load_builtin(&calibration, err));
  *job = pp_usual_embed_job(model, slice,
                            pp_calibration_resolve(&calibration, slice.chip, PP_MAXTEXT), batch);
  PP_TRY(pp_request_choice(request, "optimizer", optimizer_names, &job->optimizer_slots, err));
  PP_TRY(pp_request_choice(request, "sharding", pp_sharding_names, &sharding, err));
  job->sharding = (pp_sharding)sharding;
  PP_TRY(pp_request_quantity(request, "one-hot-rows", PP_UNIT_NUMBER, 0, 1e6, &job->one_hot_rows,
                             err));
  job->deduplicate = !pp_request_text(request, "no-dedup");
  job->overlap = !pp_request_text(request, "no-overlap");
  PP_TRY(pp_request_quantity(request, "dense-seconds", PP_UNIT_SECONDS, 1e-9, 1e4,
                             &job->dense_seconds, err));
  return pp_request_quantity(request, "host-bandwidth", PP_UNIT_BANDWIDTH, 1e6, 1e15,
                             &job->host_bytes_per_second, err);
}

typedef struct {
  pp_catalogue catalogue;
  pp_recommender model;
  pp_embed_job job;
} question;

static pp_status answer(const pp_request *request, question *self, pp_pool *pool,
                        pp_advice_list *advice, pp_result *result, pp_error *err) {
  pp_embed_job *job = &self->job;
  pp_embed_estimate estimates[PP_ENGINE_COUNT];
  int placement = -1;
  PP_TRY(read_model(request, &self->model, result, err));
  PP_TRY(pp_read_catalogue(request, &self->catalogue, err));
  PP_TRY(read_job(request, &self->catalogue, &self->model, result, job, err));
  PP_TRY(pp_request_choice(request, "placement", pp_engine_names, &placement, err));
  PP_TRY(pp_estimate_placements(job, pool, estimates, err));
  const pp_embed_estimate *shown =
      placement < 0 ? pp_best_placement(estimates) : &estimates[placement];
  if (!shown->available)
    return pp_invalid(err, "--placement: %s has no SparseCores", job->slice.chip->name);
  if (job->batch < pp_slice_total_devices(&job->slice))
    pp_result_warn(result, "--batch is over all %d devices, so some have no example",
                   pp_slice_total_devices(&job->slice));
  if (!job->overlap && self->model.dense.count == 0 && job->dense_seconds == 0)
    pp_result_warn(result, "--no-overlap has no effect without dense layers");
  PP_TRY(pp_review_embed(job, estimates, shown, advice, err));
  pp_show_embed(job, estimates, shown, result);
  pp_advice_put(advice, result->values);
  pp_advice_show(advice, "What would help", shown->fits ? shown->step_seconds : 0, result);
  return PP_OK;
}

static void chart(void *state, pp_result *result) {
  pp_chart_embed(&((question *)state)->job, result);
}

static void release(void *state) {
  pp_recommender_free(&((question *)state)->model);
  free(state);
}

static pp_status run(const pp_request *request, pp_result *result, pp_error *err) {
  question *self = calloc(1, sizeof *self);
  if (!self)
    return pp_out_of_memory(err);
  result->deferral =
      (pp_deferral){.state = self, .finish = chart, .release = release, .is_for_report = true};
  pp_pool pool = {0};
  pp_advice_list advice = {0};
  pp_status status = answer(request, self, &pool, &advice, result, err);
  pp_advice_free(&advice);
  pp_pool_free(&pool);
  return status;
}

static const pp_option_group job_options = {
    "The job",
    (const pp_option[]){
        {"batch", "N", "examples in one step, over all chips", false},
        {"ids", "[TABLE=]FILE", "a sample of real ids, to measure how often they repeat", true},
        {"dense", "WIDTHS", "the dense layers, the input first: 3456,1024,256,1; or none", false},
        {"dense-seconds", "TIME", "their measured time a step, in place of a prediction", false},
        {"optimizer", "NAME", "sgd, adagrad (the default) or adam", false},
        {"host-bandwidth", "RATE", "of one host's memory (default 204.8GB/s)", false},
        {"link-bandwidth", "RATE", "of one link, one way (default: the chip's)", false},
        {0},
    }};

static const pp_option_group choice_options = {
    "Choices",
    (const pp_option[]){
        {"placement", "NAME", "show sparsecore, tensorcore or host (default: the fastest)", false},
        {"sharding", "NAME", "row, table, column or replicated for all (default: search)", false},
        {"one-hot-rows", "N", "tables of up to N rows are looked up by a matmul (default: search)",
         false},
        {"no-dedup", NULL, "fetch a row again for each repeated id", false},
        {"no-overlap", NULL, "run the lookups and the dense layers in turn", false},
        {0},
    }};

const pp_command pp_embed_command = {
    .name = "embed",
    .summary = "Place and shard a recommendation model's embedding tables",
    .arguments = "TABLES",
    .details = "TABLES is a CSV, JSON or YAML file with name, rows, width, ids_per_example and "
               "optionally zipf and count; or dlrm-mlperf or dlrm-20b, which are built in. It "
               "predicts a training step with the tables on SparseCores, on TensorCores and in "
               "host memory, and searches each table's sharding.",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .groups =
        (const pp_option_group *const[]){&pp_hardware_options, &job_options, &choice_options, NULL},
    .examples = (const char *const[]){"podplan embed dlrm-20b --slice v4-256 --batch 64k",
                                      "podplan embed dlrm-mlperf --slice v6e-16 --batch 32k "
                                      "--sharding row --optimizer sgd",
                                      NULL},
    .charts = pp_embed_charts,
    .run = run,
};
