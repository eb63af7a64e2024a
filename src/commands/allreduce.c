/* podplan allreduce: builds, verifies and simulates a collective, or checks one from a file. */
#include "views/allreduce.h"
#include "commands/fault_options.h"
#include "commands/network_options.h"
#include "network/faults.h"
#include "network/schedule_file.h"
#include "network/verify.h"
#include "views/workload.h"
#include <stdlib.h>
#include <string.h>

/* All that a run owns. */
typedef struct {
  const pp_request *request;
  pp_result *result;
  pp_workload workload;
  pp_chip chip;
  pp_training training; /* Of those two; zero without --workload. */
  pp_network network;
  pp_collective_job job;
  pp_solution solution;
} question;

static pp_status read_job(const pp_request *request, pp_collective_job *job, pp_error *err) {
  int collective = 0, algorithm = 0, pipelining = 0;
  PP_TRY(pp_request_choice(request, "collective", pp_collective_names, &collective, err));
  PP_TRY(pp_request_choice(request, "algorithm", pp_algorithm_names, &algorithm, err));
  PP_TRY(pp_request_choice(request, "pipelining", pp_pipelining_names, &pipelining, err));
  *job = (pp_collective_job){.collective = (pp_collective)collective,
                             .algorithm = (pp_algorithm)algorithm,
                             .pipelining = (pp_pipelining)pipelining,
                             .sums_may_differ = true,
                             .is_thorough = true};
  return pp_request_quantity(request, "bytes", PP_UNIT_BYTES, 1, 1e18, &job->bytes, err);
}

static pp_status read_root(question *self, pp_error *err) {
  const char *text = pp_request_text(self->request, "root");
  self->job.root = pp_network_first_live(&self->network);
  if (!text)
    return PP_OK;
  if (self->job.collective != PP_COLLECTIVE_BROADCAST)
    return pp_invalid(err, "--root goes with --collective broadcast");
  PP_TRY_IN(pp_parse_chip(&self->network.wiring, text, &self->job.root, err), err, "--root");
  return self->network.dead[self->job.root] ? pp_invalid(err, "--root: chip %.80s is dead", text)
                                            : PP_OK;
}

static pp_status read_workload(question *self, pp_error *err) {
  const char *name = pp_request_text(self->request, "workload");
  if (!name && self->job.bytes == 0)
    return pp_invalid(
        err, "give the size of each chip's buffer, such as --bytes 100MB, or a --workload");
  if (!name)
    return PP_OK;
  if (self->job.bytes > 0)
    return pp_invalid(err, "give --bytes or --workload, not both");
  if (self->job.collective != PP_COLLECTIVE_ALLREDUCE)
    return pp_invalid(err, "a --workload sums its gradients, so its collective is allreduce");
  int index;
  pp_storage storage;
  PP_TRY_IN(pp_workload_find(name, &index, err), err, "--workload");
  PP_TRY(pp_read_gradient_storage(self->request, &storage, err));
  PP_TRY(pp_workload_load(index, &self->workload, err));
  PP_TRY(pp_read_network_chip(self->request, &self->chip, err));
  self->training =
      pp_plan_training(&self->workload, &self->chip, self->network.chip_count, storage);
  self->job.bytes = self->training.gradient_bytes;
  return PP_OK;
}

static pp_status build(question *self, pp_error *err) {
  PP_TRY(pp_read_bare_network(self->request, self->result, &self->network, err));
  PP_TRY(pp_read_faults(self->request, &self->network, self->result, err));
  PP_TRY(read_root(self, err));
  PP_TRY(read_workload(self, err));
  PP_TRY(pp_collective_solve(&self->network, &self->job, &self->solution, err));
  pp_view_built(self->result, &self->network, &self->job, &self->solution);
  return PP_OK;
}

/* Network options beside --check must agree with the file, and faults add to the file's. */
static pp_status read_checked_network(question *self, const char *path, pp_error *err) {
  pp_network *network = &self->network, given = {0};
  PP_TRY(pp_schedule_read(path, network, &self->solution.schedule, err));
  if (!pp_names_a_network(self->request)) {
    pp_chip chip;
    PP_TRY(pp_read_network_chip(self->request, &chip, err));
    PP_TRY(pp_read_links(self->request, &chip, self->result, &network->link_bytes_per_second,
                         &network->hop_seconds, err));
    return pp_read_faults(self->request, network, self->result, err);
  }
  pp_status status = pp_read_bare_network(self->request, self->result, &given, err);
  network->link_bytes_per_second = given.link_bytes_per_second;
  network->hop_seconds = given.hop_seconds;
  pp_label wanted = pp_wiring_label(&given.wiring), found = pp_wiring_label(&network->wiring);
  pp_network_free(&given);
  PP_TRY(status);
  if (strcmp(wanted.text, found.text) != 0)
    return pp_invalid(err, "%.400s is for a %s, not a %s", path, found.text, wanted.text);
  return pp_read_faults(self->request, network, self->result, err);
}

static pp_status check(question *self, const char *path, pp_error *err) {
  PP_TRY(read_checked_network(self, path, err));
  self->job.collective = self->solution.schedule.collective;
  self->job.root = self->solution.schedule.root;
  pp_status status = pp_schedule_verify(&self->solution.schedule, &self->network, err);
  if (status == PP_ERR_NO_ANSWER)
    pp_view_refuted(self->result, self->job.collective, err->message);
  PP_TRY_IN(status, err, "%.400s", path);
  if (self->job.bytes > 0)
    PP_TRY(pp_collective_time_schedule(&self->network, &self->job, &self->solution, err));
  pp_view_checked(self->result, &self->network, &self->job, &self->solution);
  return PP_OK;
}

static pp_status answer(question *self, pp_error *err) {
  const char *checked = pp_request_text(self->request, "check");
  const char *exported = pp_request_text(self->request, "export");
  if (exported && strcmp(exported, "-") == 0)
    return pp_invalid(err, "--export needs a file's name; standard output holds the report");
  if (exported)
    PP_TRY(pp_request_check_output(self->request, "export", exported, err));
  PP_TRY(read_job(self->request, &self->job, err));
  PP_TRY(checked ? check(self, checked, err) : build(self, err));
  if (exported) {
    PP_TRY(pp_schedule_write(exported, &self->network, &self->solution.schedule, err));
    pp_page_fact(self->result, "written to", "%s", exported);
  }
  if (self->training.workload)
    PP_TRY(pp_view_training(&self->training, &self->network, &self->job,
                            self->solution.timing.seconds, self->result, err));
  if (pp_request_text(self->request, "draw"))
    PP_TRY(pp_view_link_loads(self->result, &self->network, &self->solution.schedule, err));
  return PP_OK;
}

static void rank_algorithms(void *state, pp_result *result) {
  question *self = state;
  if (self->solution.algorithm == PP_ALGORITHM_BEST) /* A file was checked. */
    return;
  pp_collective_time_others(&self->network, &self->job, &self->solution);
  pp_view_against_bound(result, &self->solution);
}

static void release(void *state) {
  question *self = state;
  pp_solution_free(&self->solution);
  pp_network_free(&self->network);
  free(self);
}

static pp_status run(const pp_request *request, pp_result *result, pp_error *err) {
  question *self = calloc(1, sizeof *self);
  if (!self)
    return pp_out_of_memory(err);
  *self = (question){.request = request, .result = result};
  result->deferral = (pp_deferral){
      .state = self, .finish = rank_algorithms, .release = release, .is_for_report = true};
  pp_status status = answer(self, err);
  pp_schedule_free(&self->solution.schedule); /* Too large to keep as long as the result. */
  self->request = NULL;
  return status;
}

static const pp_option_group collective_options = {
    "Collective",
    (const pp_option[]){
        {"bytes", "SIZE", "each chip's whole buffer: 100MB, 1GiB", false},
        {"workload", "NAME", "resnet50 or bert, in place of --bytes: adds the step and the run",
         false},
        PP_GRADIENT_TYPE_OPTION,
        {"algorithm", "NAME",
         "best (default), trees, hubs, ring, rings-2d, row-pairs, ft-ring or ft-2d", false},
        {"collective", "NAME",
         "allreduce (default), reduce-scatter, all-gather, broadcast or all-to-all", false},
        {"root", "CHIP", "where a broadcast starts: 3,5 (default: the first live chip)", false},
        {"pipelining", "MODE",
         "streaming (default), or none: each transfer waits for its inputs to arrive whole", false},
        {"export", "FILE", "write the schedule as JSON", false},
        {"check", "FILE", "verify a schedule file instead; with --bytes, simulate it too", false},
        {"draw", NULL, "draw the load on each link", false},
        {0},
    }};

static const pp_flag_rule rules[] = {
    {"algorithm|collective|root|workload|grad-dtype", .excludes = "check",
     .why = "it takes a schedule as it is"},
    {"grad-dtype", .needs = "workload", .why = "--workload"},
    {"pipelining|link-bandwidth|link-latency", .needs = "bytes|workload",
     .why = "a size to time: --bytes or --workload"},
    {"wrap|twisted", .needs = "mesh|torus|slice|chips|topology", .why = "a --mesh or --torus"},
    {0},
};

const pp_command pp_allreduce_command = {
    .name = "allreduce",
    .summary = "Build, verify and time a collective on a network with dead chips and links",
    .arguments = "",
    .details = "Builds a schedule, proves that it sums every live chip exactly once, simulates it, "
               "and gives a lower bound with the partition that proves it. trees covers any "
               "connected network, and hubs cut the latency of a whole one; XLA runs neither. The "
               "rings are Kumar and Jouppi's.",
    .groups = (const pp_option_group *const[]){&collective_options, &pp_network_options,
                                               &pp_fault_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){
            "podplan allreduce --mesh 32x32 --dead 4x2@6,8 --bytes 1GB",
            "podplan allreduce --mesh 8x8 --dead 4x2@2,2 --bytes 100MB --algorithm ft-2d --draw",
            "podplan allreduce --mesh 16x32 --dead 4x2@6,14 --workload bert",
            "podplan allreduce --slice v4-256 --twisted --collective all-to-all --bytes 64MiB",
            "podplan allreduce --mesh 4x4 --dead 1,1 --bytes 1MB --export schedule.json",
            "podplan allreduce --check schedule.json", NULL},
    .run = run,
};
