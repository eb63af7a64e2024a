"""Training runs on a mesh: `allreduce --workload` and `resilience`."""

import csv
import json
import unittest

from program import ROOT, answer, run


def mlperf_runs(benchmark):
    with open(ROOT / "data/runs/mlperf.csv", newline="") as file:
        return [row for row in csv.DictReader(file) if row["benchmark"] == benchmark]


class Workloads(unittest.TestCase):
    def test_the_built_in_runs_are_the_published_ones(self):
        paths = list((ROOT / "data/workloads").glob("*.json"))
        self.assertTrue(paths)
        for workload in (json.loads(path.read_text()) for path in paths):
            columns = ["chips", "global_batch", "steps"]
            published = [
                [r["chip"], *(float(r[c]) for c in columns)] for r in mlperf_runs(workload["model"])
            ]
            keys = ["chip", "chips", "batch", "steps"]
            self.assertEqual([[r[key] for key in keys] for r in workload["runs"]], published)

    def test_a_published_machine_is_predicted_near_its_published_step(self):
        (row,) = (r for r in mlperf_runs("resnet50") if r["chips"] == "256" and r["chip"] == "v3")
        found = answer(
            *["allreduce", "--torus", "16x16", "--workload", "resnet50", "--algorithm", "rings-2d"]
        )
        # The published step includes evaluation, and software of other years differs by 20%.
        self.assertAlmostEqual(
            found["step_seconds"] / float(row["steady_step_seconds"]), 1, delta=0.25
        )
        self.assertEqual(found["buffer_bytes"], 2 * 25_557_032)
        self.assertNotIn("relative_efficiency", found)

    def test_the_figures_follow_their_definitions(self):
        line = [
            "allreduce",
            "--mesh",
            "16x32",
            "--workload",
            "bert",
            "--grad-dtype",
            "f32",
            "--algorithm",
        ]
        whole = answer(*line, "row-pairs")
        holed = answer(*line, "ft-2d", "--dead", "4x2@6,14")
        self.assertAlmostEqual(whole["buffer_bytes"] / 1344.9e6, 1, delta=0.005)
        self.assertAlmostEqual(
            holed["allreduce_overhead"], holed["seconds"] / holed["step_seconds"]
        )
        ratio = whole["run_minutes"] / holed["run_minutes"]
        self.assertLess(ratio, 504 / 512)
        self.assertAlmostEqual(holed["relative_efficiency"], ratio * 512 / 504)
        self.assertAlmostEqual(holed["relative_efficiency_uncompensated"], ratio * 504 / 512)

    def test_the_study_agrees_with_single_runs(self):
        study = answer("resilience", "--trials", 0, "--workload", "bert", "--mesh", "16x32")
        (case,) = study["cases"]
        for scheme, algorithm in ("paper", "ft-2d"), ("trees", "trees"):
            flags = ["--mesh", "16x32", "--dead", case["dead"], "--algorithm", algorithm]
            single = answer("allreduce", "--workload", "bert-large", *flags)
            for key, value in case[scheme]["holed"].items():
                self.assertEqual(value, single[key], key)
        self.assertIn("published_unverified", case)

    def test_the_sweep_repeats_and_trees_keep_every_live_chip(self):
        line = [
            "resilience",
            "--workload",
            "resnet50",
            "--mesh",
            "16x16",
            "--trials",
            "2",
            "--seed",
        ]
        rows = answer(*line, 5)["sweep"]["rows"]
        self.assertEqual(rows, answer(*line, 5)["sweep"]["rows"])
        self.assertNotEqual(rows, answer(*line, 6)["sweep"]["rows"])
        self.assertEqual([row["dead_chips"] for row in rows], [1, 2, 4, 8, 16, 32])
        for row in rows:
            self.assertEqual(row["trees"]["live_chips"], 256 - row["dead_chips"])
            if row["paper"]["trials_covered"]:
                self.assertGreaterEqual(row["paper"]["live_chips"], 256 - 4 * row["dead_chips"])
                self.assertGreater(row["paper"]["run_minutes"], row["trees"]["run_minutes"])

    def test_bad_options_are_named(self):
        for line, cause in [
            ("allreduce --mesh 4x4 --workload resnet5", "the nearest is resnet50"),
            ("allreduce --mesh 4x4 --workload bert --bytes 1MB", "not both"),
            ("allreduce --mesh 4x4 --workload bert --collective broadcast", "is allreduce"),
            ("allreduce --mesh 4x4 --bytes 1MB --grad-dtype f32", "without --workload"),
            ("resilience --mesh 9x8", "two even sides"),
        ]:
            done = run(*line.split())
            self.assertEqual(done.returncode, 2, line)
            self.assertIn(cause, done.stderr)
