"""Accuracy on the published runs, and calibrating on one's own."""

import csv
import json
import statistics
import tempfile
import unittest
from pathlib import Path

from support.program import ROOT, SANITIZED, answer, run, shared

TRAINING = ROOT / "data/runs/training.csv"
OWN_RUNS = """id,model,slice,seq,batch,step_seconds
a,llama3.1-8b,v6e-16,8192,32,{}
b,llama3.1-8b,v6e-32,4096,128,{}
c,qwen3-14b,v6e-64,8192,128,{}
"""


TABLES = [f"{folder}{name}.csv" for folder in ("", "field/") for name in ("training", "memory")] + [
    "field/pairs.csv"
]
SHIPPED = [ROOT / "data/runs" / name for name in TABLES]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


class Published(unittest.TestCase):
    def assert_errors(self, runs, median, ninetieth):
        errors = [abs(run["error"]) for run in runs if run["error"] is not None]
        self.assertLessEqual(statistics.median(errors), median)
        self.assertLessEqual(statistics.quantiles(errors, n=10, method="inclusive")[8], ninetieth)

    @unittest.skipIf(SANITIZED, "the optimised build runs this fit")
    def test_held_out_models_are_as_near_as_the_manual_says_and_the_constants_are_the_fit(self):
        with tempfile.TemporaryDirectory() as folder:
            result = answer("validate", *SHIPPED, "--cross-validate", "--fit", f"{folder}/fit.json")
        field = [run for run in result["runs"] if "/field/" in run["table"]]
        tuned = [run for run in result["runs"] if run not in field and run["grade"] in "AB"]
        self.assertEqual((len(tuned), len(field)), (140, 68))
        self.assert_errors(tuned, 0.05, 0.15)
        self.assert_errors(field, 0.09, 0.25)
        self.assert_errors(result["memory_runs"], 0.06, 0.17)
        self.assertGreaterEqual(result["pair_summary"]["right"], 21)
        memory = result["groups"]["memory"]
        self.assertEqual(memory["overflows_called_safe"], 0)
        for coverage in (result["interval_coverage"], memory["interval_coverage"]):
            self.assertTrue(0.7 <= coverage <= 0.9)
        self.assertEqual(result["constants_at_limit"], [])
        shipped = json.loads((ROOT / "data/calibration.json").read_text())["constants"]
        self.assertEqual(shipped.keys(), result["calibration"]["constants"].keys())
        for name, value in result["calibration"]["constants"].items():
            self.assertAlmostEqual(
                shipped[name] / value, 1, delta=0.05, msg=f"{name}: scripts/refit"
            )

    def test_fit_and_overflow_are_told_apart(self):
        result = answer("validate", *SHIPPED)
        self.assertGreaterEqual(statistics.mean(run["fits"] for run in result["runs"]), 0.9)
        self.assertGreaterEqual(result["groups"]["memory"]["fit_accuracy"], 0.88)

    def test_the_statistics_are_those_of_the_runs(self):
        result = answer("validate", TRAINING)
        errors = [
            abs(run["predicted_seconds"] / run["measured_seconds"] - 1) for run in result["runs"]
        ]
        self.assertAlmostEqual(result["median_error"], statistics.median(errors))
        self.assertAlmostEqual(result["mean_error"], statistics.mean(errors))
        self.assertAlmostEqual(
            result["p90_error"], statistics.quantiles(errors, n=10, method="inclusive")[8]
        )

    def test_the_shipped_copies_only_add_columns(self):
        for name in (*TABLES, "field/serving.csv"):
            path = ROOT / "data/runs" / name
            published = rows_of(shared(f"runs/{name}"))
            shipped = [{key: row[key] for key in published[0]} for row in rows_of(path)]
            self.assertEqual(published, shipped, name)


class OwnRuns(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.runs = self.folder / "runs.csv"
        self.runs.write_text(OWN_RUNS.format(1, 1, 1))
        self.predicted = [run["predicted_seconds"] for run in answer("validate", self.runs)["runs"]]

    def test_a_row_is_predicted_as_estimate_predicts_it(self):
        row = next(csv.DictReader(self.runs.read_text().splitlines()))
        result = answer(
            "estimate",
            row["model"],
            "--slice",
            row["slice"],
            "--seq",
            row["seq"],
            "--batch",
            row["batch"],
        )
        self.assertEqual(result["step_seconds"], self.predicted[0])

    def test_a_fit_learns_a_slower_stack_and_carries_over_to_a_new_job(self):
        self.runs.write_text(OWN_RUNS.format(*(1.4 * seconds for seconds in self.predicted)))
        stored = self.folder / "mine.json"
        self.assertLess(answer("validate", self.runs, "--fit", stored)["median_error"], 0.03)
        job = ["estimate", "mistral-7b", "--slice", "v6e-16", "--seq", "4k", "--batch", 64]
        ratio = answer(*job, "--calibration", stored)["step_seconds"] / answer(*job)["step_seconds"]
        self.assertAlmostEqual(ratio, 1.4, delta=0.07)

    def test_a_calibration_keeps_its_runs_and_their_configs(self):
        config = self.folder / "models/mine.json"
        config.parent.mkdir()
        shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 12}
        shape |= {"model_type": "llama", "num_attention_heads": 16, "vocab_size": 32000}
        config.write_text(json.dumps(shape))
        self.runs.write_text(OWN_RUNS.format(3, 3, 0.5).replace("qwen3-14b", "mine"))
        stored, again = self.folder / "stored.json", self.folder / "again.json"
        answer("validate", self.runs, "--fit", stored)
        config.unlink()
        self.runs.unlink()
        answer("validate", stored, "--fit", again)
        self.assertEqual(stored.read_text(), again.read_text())

        job = ["estimate", "gpt2", "--slice", "v5e-8", "--batch", 64, "--calibration", stored]
        self.assertEqual(run(*job).stderr, "")
        stored.write_text(json.dumps(json.loads(stored.read_text()) | {"equations": 1}))
        self.assertIn(f"podplan validate {stored} --fit", run(*job).stderr)

    def test_a_calibration_that_the_first_release_wrote_still_predicts_its_runs(self):
        self.runs.write_text(OWN_RUNS.format(3.1, 2.9, 5.5))
        stored = Path(__file__).with_name("calibration-version-1.json")
        self.assertGreater(answer("validate", self.runs)["median_error"], 0.15)
        result = answer("validate", self.runs, "--calibration", stored)
        self.assertLess(result["p90_error"], 0.06)
        self.assertIn("refit", result["warnings"][0])

    def test_a_spreadsheet_export_reads_like_the_clean_file(self):
        self.runs.write_text(OWN_RUNS.format(2.125, 3.5, 4))
        clean = answer("validate", self.runs)
        header, *rows = self.runs.read_text().replace(",", ";").splitlines()
        rows = [row.replace(";2.125", ";2,125").replace(";3.5", ";3,5") for row in rows]
        self.runs.write_text(
            "\r\n".join(["My runs;;", "", header.upper(), ";;;", *rows]), encoding="utf-16"
        )
        self.assertEqual(answer("validate", self.runs), clean)

    def test_bad_rows_name_their_line_and_nothing_is_overwritten(self):
        for cells, expected in (
            ((1, "fast", 1), "runs.csv:3: column step_seconds"),
            ((1, 1, -2), "runs.csv:4"),
            (("", 1, 1), "nothing was measured"),
        ):
            self.runs.write_text(OWN_RUNS.format(*cells))
            done = run("validate", self.runs)
            self.assertEqual(done.returncode, 2)
            self.assertIn(expected, done.stderr)
        self.assertIn("would overwrite", run("validate", self.runs, "--fit", self.runs).stderr)

    def test_a_version_1_calibration_opens_and_bad_ones_are_refused(self):
        stored = self.folder / "stored.json"
        job = ["estimate", "gpt2", "--slice", "v5e-8", "--batch", 64, "--calibration", stored]

        def store(constants, version=1):
            stored.write_text(
                json.dumps(
                    {
                        "format": "podplan-calibration",
                        "version": version,
                        "runs": 3,
                        "dense_interval": 0.5,
                        "expert_interval": 0.2,
                        "constants": constants,
                    }
                )
            )

        store({"step_overhead_seconds.maxtext": 0.75})
        result = answer(*job)
        self.assertEqual(result["time_breakdown"]["overhead"], 0.75)
        self.assertAlmostEqual(
            result["step_seconds_high"] / result["step_seconds"], 1.6487, places=4
        )
        for arguments, expected in (
            (({}, 3), "upgrade"),
            (({"link_eficiency": 1},), "link_efficiency"),
            (({"link_efficiency": 0},), "must be from"),
        ):
            store(*arguments)
            self.assertIn(expected, run(*job).stderr)
