"""How validate reads tables of runs and of pairs."""

import csv
import json
import re
import tempfile
import unittest
from pathlib import Path

from support.program import answer, run, shared

JOB = {"model": "llama3.1-8b", "slice": "v6e-16", "seq": 2048, "batch": 32}
ESTIMATE = ["estimate", "llama3.1-8b", "--slice=v6e-16", "--seq=2048", "--batch=32"]
TIMED = {**JOB, "step_seconds": 1}


class Tables(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def table(self, *rows, name="runs.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def predicted(self, **cells):
        return answer("validate", self.table({**TIMED, **cells}))["runs"][0]["predicted_seconds"]

    def assert_refused(self, expected, *arguments):
        done = run("validate", *arguments)
        self.assertEqual(done.returncode, 2, done.stdout)
        self.assertIn(expected, done.stderr)

    def declined_model(self):
        (self.folder / "models").mkdir()
        (self.folder / "models/odd.json").write_text('{"model_type": "unheard_of"}')
        return "odd"


class Settings(Tables):
    def test_columns_and_the_flags_cell_mean_what_the_flags_mean(self):
        chip = self.folder / "chip.json"
        chip.write_text(
            json.dumps(
                {
                    "format": "podplan-chip",
                    "version": 1,
                    "name": "v6e",
                    "hbm_bytes_per_second": 4e11,
                }
            )
        )
        plain = answer(*ESTIMATE)["step_seconds"]
        for flag, value in (
            ("attention", "plain"),
            ("remat", "save:query_proj;offload:mlpwo"),
            ("input-rate", "0.5"),
            ("dead", "1,1"),
            ("chip-file", chip),
        ):
            expected = answer(*ESTIMATE, f"--{flag}", value)["step_seconds"]
            self.assertNotEqual(expected, plain, flag)
            self.assertEqual(self.predicted(**{flag.replace("-", "_"): value}), expected, flag)
            self.assertEqual(self.predicted(flags=f"--{flag} '{value}'"), expected, flag)
            self.assertEqual(self.predicted(flags=f'--tp 1 --{flag}="{value}"'), expected, flag)

    def test_every_flag_that_sets_a_job_is_a_column(self):
        flags = set(re.findall(r"^  --([a-z-]+)", run("estimate", "--help").stdout, re.M))
        flags -= {"json", "html", "help", "export"}
        self.assertGreater(len(flags), 50)
        cells = {flag.replace("-", "_"): "" for flag in flags}
        done = run("validate", self.table({**cells, **TIMED}))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("not read", done.stdout)

    def test_chips_count_all_slices_however_those_are_given(self):
        expected = answer(*ESTIMATE, "--slices=2")["step_seconds"]
        for cells in ({"slices": 2}, {"flags": "--slices 2"}, {"slice": "2 x v6e-16"}):
            self.assertEqual(self.predicted(chips=32, **cells), expected)

    def test_notes_and_measurements_change_no_prediction(self):
        other = {"notes": "plain attention", "step_seconds": 9, "hbm_bytes_per_device": 9e10}
        self.assertEqual(self.predicted(**other, kind="compiled_total"), self.predicted())

    def test_bad_flags_name_the_line_and_the_cause(self):
        for cells, expected in (
            ({"flags": "--atention plain"}, "the nearest is --attention"),
            ({"flags": "attention plain"}, "is no flag"),
            ({"flags": "--tp --fsdp 2"}, "runs.csv:2: column flags: --tp needs a value"),
            ({"flags": "--remat 'full"}, "never closed"),
            ({"flags": "--batch 64"}, "'32' in its own column"),
            ({"calibration": "mine.json"}, "give --calibration"),
            ({"kind": "oom_neded"}, "the nearest is oom_needed"),
            ({"kind": "oom"}, "ran out of memory"),
        ):
            self.assert_refused(expected, self.table({**TIMED, **cells}))

    def test_a_column_that_is_not_read_is_named(self):
        for column, meant in (
            ("Remat Policy", "remat"),
            ("grad_acum", "grad-accum"),
            ("ici_tp_parallelism", "tp"),
            ("percision", "precision"),
        ):
            self.assert_refused(
                f'"{column}" is not read; if it means "{meant}"', self.table({**TIMED, column: 2})
            )
        usual = dict.fromkeys(("seed", "loss", "link", "note", "run_id", "zone", "owner"), 2)
        self.assertEqual(
            answer("validate", self.table({**TIMED, **usual}))["runs"],
            answer("validate", self.table(TIMED))["runs"],
        )
        table = self.table({**TIMED, "mfu": 0.4, "seq_remark": "small"})
        (warning,) = answer("validate", table)["warnings"]
        self.assertIn('not read: "mfu", "seq_remark"', warning)


class Outcomes(Tables):
    def test_rows_without_a_figure_score_only_the_fit(self):
        huge = {**JOB, "batch": 16384}
        rows = [{**JOB, "kind": "ran"}, {**huge, "kind": "oom"}, {**JOB, "kind": "OOM"}]
        result = answer("validate", self.table(*rows, {**JOB, "hbm_bytes_per_device": "10GiB"}))
        memory, runs = result["groups"]["memory"], result["memory_runs"]
        self.assertEqual(
            (memory["count"], memory["outcomes"], memory["fit_accuracy"]), (1, 4, 0.75)
        )
        self.assertEqual([run["kind"] for run in runs], ["ran", "oom", "oom", "peak"])
        self.assertEqual(memory["median_error"], abs(runs[3]["error"]))
        self.assertIsNone(runs[0]["measured_bytes"])
        self.assertIn("right for 2 of 3 runs", run("validate", self.table(*rows)).stdout)

    def test_a_declined_model_is_unanswered_and_a_misspelt_one_an_error(self):
        odd = {**TIMED, "id": "odd-run", "model": self.declined_model()}
        result = answer("validate", self.table(odd, TIMED))
        self.assertEqual(result["count"], 1)
        self.assertEqual(result["unanswered"][0]["id"], "odd-run")
        self.assertIn("unheard_of", result["unanswered"][0]["reason"])
        self.assert_refused("unheard_of", self.table(odd))
        self.assert_refused("runs.csv:3", self.table(TIMED, {**TIMED, "model": "lama3.1-8b"}))

    def test_each_table_is_scored_apart(self):
        paths = [self.table({**TIMED, "step_seconds": n}, name=f"{n}.csv") for n in (1, 2)]
        both = answer("validate", *paths)
        for path, table, row in zip(paths, both["tables"], both["runs"], strict=True):
            self.assertEqual((table["path"], row["table"]), (str(path), str(path)))
            alone = answer("validate", path)
            self.assertEqual(table["step_time"]["median_error"], alone["median_error"])

    def test_a_command_that_fails_writes_nothing_and_no_input_is_replaced(self):
        config = self.folder / "tiny.json"
        config.write_text('{"model_type": "gpt2"}')
        runs = self.table({**TIMED, "model": config, "seq": 1024})
        fit = self.folder / "fit.json"
        self.assert_refused("cannot write", runs, "--fit", fit, "--html", self.folder / "no/r.html")
        self.assertFalse(fit.exists())
        self.assert_refused("would overwrite", runs, "--fit", config)
        self.assertEqual(config.read_text(), '{"model_type": "gpt2"}')
        page = self.table(TIMED, name="runs.html")
        self.assert_refused("would overwrite", page, "--html", page)


class Pairs(Tables):
    def setUp(self):
        super().setUp()
        self.above = self.table(
            {**TIMED, "id": "flash"},
            {**TIMED, "id": "odd", "model": self.declined_model()},
            name="training.csv",
        )
        self.beside = self.table(
            {**TIMED, "id": "plain", "attention": "plain", "step_seconds": 2},
            {**TIMED, "id": "double", "batch": 64, "step_seconds": 1.6},
            {**TIMED, "id": "other", "model": "qwen3-14b"},
            name="field/training.csv",
        )

    def pairs(self, *rows):
        columns = ("a", "b", "speedup_b")
        return self.table(
            *(dict(zip(columns, row, strict=True)) for row in rows), name="field/pairs.csv"
        )

    def test_directions_are_scored_beyond_the_noise(self):
        result = answer(
            "validate",
            self.pairs(
                ("flash", "plain", 0.5),
                ("flash", "plain", 1.1),
                ("flash", "plain", 1.01),
                ("flash", "flash", 1.1),
                ("flash", "odd", 2),
            ),
        )
        verdicts = [pair["direction_right"] for pair in result["pairs"]]
        self.assertEqual(verdicts, [True, False, None, False, None])
        self.assertEqual(
            result["pair_summary"],
            {"count": 4, "differing": 3, "right": 1, "direction_accuracy": 1 / 3, "unanswered": 1},
        )
        self.assertEqual(result["runs"], [])

    def test_a_speedup_is_in_tokens_a_second(self):
        (pair,) = answer("validate", self.pairs(("flash", "double", "")))["pairs"]
        self.assertAlmostEqual(pair["measured_speedup"], 2 / 1.6)
        expected = 2 * self.predicted() / self.predicted(batch=64)
        self.assertAlmostEqual(pair["predicted_speedup"], expected)

    def test_a_run_that_only_a_pair_names_is_held_out_and_not_fitted_on(self):
        pairs = self.pairs(("flash", "plain", 0.5))
        alone = answer("validate", self.beside, "--cross-validate")
        paired = answer("validate", pairs, self.beside, "--cross-validate")
        self.assertEqual(paired["runs"], alone["runs"])
        given = answer("validate", pairs, self.beside, self.above, "--cross-validate")
        self.assertAlmostEqual(
            paired["pairs"][0]["predicted_speedup"], given["pairs"][0]["predicted_speedup"]
        )

    def test_an_unknown_id_is_named(self):
        self.assert_refused("pairs.csv:2: no run has the id 'x'", self.pairs(("flash", "x", 1)))

    def test_the_field_tables_are_read_as_they_stand(self):
        names = ("training", "memory", "pairs")
        result = answer("validate", *(shared(f"runs/field/{name}.csv") for name in names))
        rows = len(result["runs"]) + len(result["memory_runs"]) + len(result["unanswered"])
        self.assertEqual((rows, len(result["pairs"])), (68 + 83, 38))
