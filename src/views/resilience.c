#include "views/resilience.h"

#include "base/format.h"
#include "views/workload.h"

static const char *const scheme_keys[] = {"paper", "trees"};

static pp_label name_of(const pp_study_case *each) {
  return pp_label_printf("%s %s", each->training.workload->name.text,
                         pp_format_shape(each->mesh).text);
}

static void show_unverified(const pp_study_case *subject, json_object *out, pp_result *result) {
  const pp_workload *workload = subject->training.workload;
  for (int i = 0; i < workload->unverified_count; i++) {
    const pp_unverified_row *row = &workload->unverified[i];
    if (strcmp(row->mesh.text, pp_format_shape(subject->mesh).text) != 0)
      continue;
    json_object *recalled = pp_put_object(out, "published_unverified");
    for (int holed = 0; holed < 2; holed++) {
      json_object *run = pp_put_object(recalled, holed ? "holed" : "whole");
      pp_put_number(run, "run_minutes", row->run_minutes[holed]);
      pp_put_number(run, "allreduce_overhead", row->allreduce_overhead[holed]);
      if (holed)
        pp_put_number(run, "relative_efficiency", row->relative_efficiency);
    }
    pp_page_cell(result, "%s", name_of(subject).text);
    pp_page_cell(result, "published, unverified");
    pp_page_cell(result, "%.2f / %.2f", row->run_minutes[0], row->run_minutes[1]);
    pp_page_cell(result, "%.1f%% / %.1f%%", 100 * row->allreduce_overhead[0],
                 100 * row->allreduce_overhead[1]);
    pp_page_cell(result, "%.3f", row->relative_efficiency);
    pp_page_cell(result, "%s", "");
  }
}

static void show_cases(const pp_study *study, pp_result *result) {
  json_object *cases = pp_put_list(result->values, "cases");
  pp_page_add(result, PP_ITEM_HEADING, "Whole mesh / with a 4x2 hole in the middle");
  pp_page_table(result, "|scheme|>run minutes|>allreduce overhead|>efficiency|>uncompensated");
  for (const pp_study_case *each = study->cases; each < study->cases + study->case_count; each++) {
    json_object *out = pp_put_object(cases, NULL);
    pp_position hole = pp_study_hole(each->mesh);
    pp_put_training(out, &each->training);
    pp_put_string(out, "mesh", pp_format_shape(each->mesh).text);
    pp_put_string(out, "dead", pp_label_printf("4x2@%d,%d", hole.along[0], hole.along[1]).text);
    for (int scheme = 0; scheme < PP_SCHEMES; scheme++) {
      const pp_training_run *whole = &each->whole[scheme], *holed = &each->holed[scheme];
      json_object *runs = pp_put_object(out, scheme_keys[scheme]);
      pp_put_training_run(pp_put_object(runs, "whole"), whole, NULL);
      pp_put_training_run(pp_put_object(runs, "holed"), holed, whole);
      pp_page_cell(result, "%s", name_of(each).text);
      pp_page_cell(result, scheme == PP_PAPER_SCHEME ? "row-pairs / ft-2d" : "trees");
      pp_page_cell(result, "%.2f / %.2f", whole->run_minutes, holed->run_minutes);
      pp_page_cell(result, "%.1f%% / %.1f%%", 100 * whole->allreduce_overhead,
                   100 * holed->allreduce_overhead);
      pp_page_cell(result, "%.3f", pp_relative_efficiency(whole, holed));
      pp_page_cell(result, "%.3f", pp_relative_efficiency_uncompensated(whole, holed));
    }
    show_unverified(each, out, result);
  }
  pp_page_add(
      result, PP_ITEM_TEXT,
      "Relative efficiency is chips x minutes, whole over holed, so 1 means that the live chips "
      "are as useful as before. The uncompensated form, minutes / chips, charges for the lost "
      "chips instead of allowing for them. The published rows are recalled, not checked "
      "against the paper, and nothing is fitted to them; their batches are unknown.");
}

static void show_sweep(const pp_study *study, pp_result *result) {
  const pp_study_case *subject = &study->cases[study->case_count - 1];
  json_object *sweep = pp_put_object(result->values, "sweep");
  pp_put_string(sweep, "workload", subject->training.workload->name.text);
  pp_put_string(sweep, "mesh", pp_format_shape(subject->mesh).text);
  pp_put_number(sweep, "seed", study->seed);
  pp_put_number(sweep, "trials", study->trials);
  json_object *rows = pp_put_list(sweep, "rows");
  pp_page_add(result, PP_ITEM_HEADING,
              "Scattered dead chips: %s on %s, the mean of %d trial%s (seed %d)",
              subject->training.workload->name.text, pp_format_shape(subject->mesh).text,
              study->trials, study->trials > 1 ? "s" : "", study->seed);
  pp_page_table(result,
                ">dead|>paper: chips|>allreduce|>minutes|>trees: chips|>allreduce|>minutes");
  for (const pp_sweep_row *row = study->sweep; row < study->sweep + PP_SWEEP_SIZES; row++) {
    json_object *out = pp_put_object(rows, NULL);
    pp_put_number(out, "dead_chips", row->failures);
    pp_page_cell(result, "%d", row->failures);
    for (int scheme = 0; scheme < PP_SCHEMES; scheme++) {
      int ran = row->schemes[scheme].trials;
      json_object *means = pp_put_object(out, scheme_keys[scheme]);
      pp_put_number(means, "trials_covered", ran);
      if (ran > 0) {
        pp_put_number(means, "live_chips", row->schemes[scheme].live_chips);
        pp_put_number(means, "allreduce_seconds", row->schemes[scheme].allreduce_seconds);
        pp_put_number(means, "run_minutes", row->schemes[scheme].run_minutes);
      }
      pp_label note = pp_label_printf("(%d cut off) ", study->trials - ran);
      pp_page_cell(result, "%s%.0f", ran < study->trials ? note.text : "",
                   row->schemes[scheme].live_chips);
      pp_page_cell(result, "%s",
                   ran ? pp_format_seconds(row->schemes[scheme].allreduce_seconds).text : "-");
      pp_page_cell(result, "%s",
                   ran ? pp_label_printf("%.2f", row->schemes[scheme].run_minutes).text : "-");
    }
  }
  pp_page_add(result, PP_ITEM_TEXT,
              "The paper's scheme gives up the 2x2 block round each dead chip, and uses ft-ring "
              "where no pair of rows is left intact. XLA runs neither it nor trees.");
}

void pp_show_study(const pp_study *study, pp_result *result) {
  const pp_study_case *last = &study->cases[study->case_count - 1];
  double paper_seconds = last->holed[PP_PAPER_SCHEME].allreduce_seconds;
  double tree_seconds = last->holed[PP_TREE_SCHEME].allreduce_seconds;
  pp_page_add(
      result, PP_ITEM_HEADLINE,
      "Round a 4x2 hole in %s, %s's allreduce takes %s by trees and %s by ft-2d (simulated)",
      pp_format_shape(last->mesh).text, last->training.workload->name.text,
      pp_format_seconds(tree_seconds).text, pp_format_seconds(paper_seconds).text);
  pp_page_add(result, PP_ITEM_TEXT,
              "TPU %s, %s a link, %s a hop, %s gradients. Compute time is the cost model's, "
              "with the batches and step counts of MLPerf's runs.",
              study->chip.name, pp_format_bandwidth(study->link_bytes_per_second).text,
              pp_format_seconds(study->hop_seconds).text,
              pp_storage_names[study->gradient_storage]);
  show_cases(study, result);
  if (study->trials > 0)
    show_sweep(study, result);
}
