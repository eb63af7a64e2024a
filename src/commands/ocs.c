/* podplan ocs: a slice's cubes and switch settings, and what failures do to it. */
#include "views/ocs.h"
#include "commands/hardware_options.h"
#include "commands/job_options.h"
#include "views/ocs_queue.h"
#include "views/ocs_rewiring.h"
#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_WINDOW = 8, WIDEST_WINDOW = 64 };

static pp_status read_ids(const pp_request *request, const char *option, int limit,
                          pp_id_list *out_list, pp_error *err) {
  const char *text;
  out_list->count = 0;
  for (size_t i = 0; (text = pp_request_nth_text(request, option, i)); i++)
    PP_TRY_IN(pp_id_list_add(out_list, text, limit, err), err, "--%s", option);
  return PP_OK;
}

static pp_status read_pod(const pp_request *request, const pp_chip *chip, pp_pod *pod,
                          pp_error *err) {
  pp_id_list dead;
  PP_TRY(pp_pod_of(chip, pod, err));
  PP_TRY(read_ids(request, "dead-cube", pod->cube_count, &dead, err));
  for (int i = 0; i < dead.count; i++)
    pod->dead[dead.ids[i]] = true;
  return PP_OK;
}

/* Leaves the shape empty if none is asked for. */
static pp_status read_wanted(const pp_request *request, const pp_catalogue *catalogue,
                             pp_result *result, pp_slice *slice, pp_error *err) {
  const char *torus = pp_request_text(request, "torus"), *chip = pp_request_text(request, "chip");
  if (torus && pp_names_a_slice(request))
    return pp_invalid(err, "give the shape by --torus or by a slice, not both");
  if (pp_names_a_slice(request)) {
    PP_TRY(pp_read_slice(request, catalogue, result, slice, err));
    return slice->slices == 1 ? PP_OK : pp_invalid(err, "--slice: ocs wires one slice at a time");
  }
  *slice = (pp_slice){.twisted = pp_request_text(request, "twisted"), .slices = 1};
  PP_TRY_IN(pp_chip_find(catalogue, chip ? chip : "v4", &slice->chip, err), err, "--chip");
  if (torus)
    PP_TRY_IN(pp_parse_shape(torus, &slice->shape, err), err, "--torus");
  return PP_OK;
}

static pp_status optimize(const pp_request *request, pp_wired_slice *wired, const pp_id_list *dead,
                          pp_result *result, pp_error *err) {
  pp_rewiring_question asked = {.model = pp_request_text(request, "model"),
                                .tables = pp_request_text(request, "tables"),
                                .routes_path = pp_request_text(request, "routes")};
  PP_TRY(pp_request_int(request, "batch", 1, 1 << 30, &asked.batch, err));
  if (asked.model)
    PP_TRY(pp_read_spec(request, &asked.spec, err));
  if (asked.routes_path)
    PP_TRY(pp_request_check_output(request, "routes", asked.routes_path, err));
  if (pp_request_text(request, "twisted"))
    pp_result_warn(result, "--twisted has no effect: the gain is over the better of both tori");
  return pp_view_rewiring(wired, dead, &asked, result, err);
}

static pp_status answer_slice(const pp_request *request, const pp_slice *slice, const pp_pod *pod,
                              pp_result *result, pp_error *err) {
  pp_id_list failed, dead_switches;
  double nic = PP_USUAL_NIC_BYTES_PER_SECOND;
  PP_TRY(read_ids(request, "swap", pod->cube_count, &failed, err));
  PP_TRY(read_ids(request, "dead-switch", pp_pod_switches(pod), &dead_switches, err));
  PP_TRY(pp_request_quantity(request, "infiniband", PP_UNIT_BANDWIDTH, 1e6, 1e15, &nic, err));
  pp_wired_slice wired;
  PP_TRY(pp_wire_slice(slice, pod, &failed, &wired, err));
  if (pp_request_text(request, "optimize"))
    return optimize(request, &wired, &dead_switches, result, err);
  pp_show_wired_slice(&wired, result);
  return pp_view_fabrics(&wired, nic, &dead_switches, result, err);
}

static pp_status answer_queue(const pp_request *request, const pp_catalogue *catalogue,
                              const pp_chip *chip, const pp_pod *pod, pp_queue_study *found,
                              pp_result *result, pp_error *err) {
  const char *path = pp_request_text(request, "queue");
  int count = 0, seed = 1, window = DEFAULT_WINDOW;
  PP_TRY(pp_request_int(request, "random-jobs", 1, PP_MAX_QUEUED_JOBS, &count, err));
  PP_TRY(pp_request_int(request, "seed", 0, INT_MAX, &seed, err));
  PP_TRY(pp_request_int(request, "window", 1, WIDEST_WINDOW, &window, err));
  if (path && count > 0)
    return pp_invalid(err, "give --queue or --random-jobs, not both");
  if (path)
    PP_TRY(pp_queue_read(path, catalogue, chip, &found->queue, result, err));
  else
    pp_queue_draw(count, (uint64_t)seed, &found->queue);
  PP_TRY(pp_queue_compare(pod, window, found, err));
  pp_show_queue(found, chip, pod, result);
  return PP_OK;
}

static const pp_option_group rewiring_options = {
    "Rewiring",
    (const pp_option[]){
        {"optimize", "GOAL",
         "all-to-all: search for a better wiring; without a shape, of all healthy cubes", false},
        {"routes", "FILE", "write its forwarding tables as JSON", false},
        {"tables", "TABLES", "give the gain for their lookups, as `embed` predicts them", false},
        {"model", "MODEL", "give the gain for its training step, as `plan` predicts it", false},
        {"batch", "N", "examples or sequences a step", false},
        {"seq", "N", "the model's tokens a sequence", false},
        {"ep", "N", "its expert parallelism (default: the fastest on each network)", false},
        {0},
    }};

static pp_status run(const pp_request *request, pp_result *result, pp_error *err) {
  pp_catalogue catalogue;
  pp_slice slice;
  pp_pod pod;
  PP_TRY(pp_read_catalogue(request, &catalogue, err));
  PP_TRY(read_wanted(request, &catalogue, result, &slice, err));
  PP_TRY(read_pod(request, slice.chip, &pod, err));
  bool has_queue = pp_request_text(request, "queue") || pp_request_text(request, "random-jobs");
  int goal = -1;
  PP_TRY(pp_request_choice(request, "optimize", (const char *const[]){"all-to-all", NULL}, &goal,
                           err));
  if (goal >= 0 && slice.shape.axis_count == 0)
    PP_TRY(pp_shape_of_healthy_cubes(slice.chip, &pod, &slice.shape, err));
  if (has_queue == (slice.shape.axis_count > 0))
    return pp_invalid(err, "give either a slice (--torus 4x4x8) or a queue (--queue FILE, or "
                           "--random-jobs 1000)");
  if (!has_queue)
    return answer_slice(request, &slice, &pod, result, err);
  pp_queue_study *found = calloc(1, sizeof *found);
  if (!found)
    return pp_out_of_memory(err);
  pp_status status = answer_queue(request, &catalogue, slice.chip, &pod, found, result, err);
  free(found);
  return status;
}

static const pp_option_group slice_options = {
    "The slice",
    (const pp_option[]){
        {"torus", "AxBxC", "its shape in chips", false},
        {"twisted", NULL, "wire it as a twisted torus: 4x4x8, 4x8x8, 8x8x16, ...", false},
        {"chip", "NAME", "the pod's chip: v4 (the default), v5p, tpu7x or tpu8t", false},
        {"slice", "NAME", "Cloud's name, in place of those: v5p-256", false},
        {"chips", "N", "with --chip, the slice of that many chips", false},
        {"topology", "AxBxC", "the named slice's shape, if not Cloud's default", false},
        PP_CHIP_FILE_OPTION,
        {"infiniband", "RATE", "a chip's NIC in the fat tree set beside it (default 200Gbps)",
         false},
        {0},
    }};

static const pp_option_group failure_options = {
    "Failures (ids start at 0; each takes 3, or 3,7 or 8-15)",
    (const pp_option[]){
        {"dead-cube", "N", "a cube that is down before the slice is made", true},
        {"swap", "N", "a cube that fails under the slice, and is swapped for a spare", true},
        {"dead-switch", "N", "a switch that fails, to see what that costs", true},
        {0},
    }};

static const pp_option_group queue_options = {
    "A queue of jobs, in place of one slice",
    (const pp_option[]){
        {"queue", "FILE", "a table with slice, hours, and optionally name and count", false},
        {"random-jobs", "N", "draw the jobs from the TPU v4 paper's popular shapes", false},
        {"seed", "N", "of that draw (default 1)", false},
        {"window", "N", "waiting jobs that may start next; 1 is strict order (default 8)", false},
        {0},
    }};

static const pp_flag_rule rules[] = {
    {"optimize|swap|dead-switch|twisted|infiniband", .excludes = "queue|random-jobs",
     .why = "it is about one slice"},
    {"routes|tables|model|batch|seq|ep", .needs = "optimize", .why = "--optimize all-to-all"},
    {"batch", .needs = "tables|model", .why = "--tables or --model"},
    {"seq|ep", .needs = "model", .why = "--model"},
    {"infiniband", .excludes = "optimize", .why = "the search compares optical wirings alone"},
    {"window", .needs = "queue|random-jobs", .why = "--queue or --random-jobs"},
    {"seed", .needs = "random-jobs", .why = "--random-jobs"},
    {0},
};

const pp_command pp_ocs_command = {
    .name = "ocs",
    .summary = "Wire a slice from a pod's healthy cubes, through its optical switches",
    .arguments = "",
    .details = "Prints the cubes and the switch settings of a plain or twisted torus, and sets an "
               "InfiniBand fat tree beside it. --optimize searches other wirings. With a queue of "
               "jobs, it compares the pod's "
               "utilisation with that of a statically wired one. All figures are computed.",
    .groups = (const pp_option_group *const[]){&slice_options, &rewiring_options, &failure_options,
                                               &queue_options, NULL},
    .rules = rules,
    .examples =
        (const char *const[]){"podplan ocs --torus 4x4x8 --twisted --dead-cube 0",
                              "podplan ocs --slice v5p-1024 --swap 3 --dead-switch 20",
                              "podplan ocs --torus 8x8x8 --optimize all-to-all --dead-cube 2",
                              "podplan ocs --random-jobs 1000 --dead-cube 5,22,41", NULL},
    .run = run,
};
