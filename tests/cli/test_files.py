"""No table is misread in silence, and no file is lost."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support.program import PROGRAM, answer, run

TABLES = "name,rows,width,ids_per_example\nuser,40M,64,1\nitem,20M,64,30\n"
QUEUE = "name,slice,hours\nsweep,4x4x4,3\npretrain,8x8x16,20\n"
RUNS = "model,slice,seq,batch,step_seconds\nmine,v6e-8,2048,64,1\ngpt2,v5e-8,1024,64,1\n"
READERS = (
    (TABLES, ["embed", "--slice", "v5p-32", "--batch", "64k"]),
    (QUEUE, ["ocs", "--queue"]),
    ("length,count\n100,9\n700,1\n", ["infer", "gpt2", "--slice", "v5e-1", "--lengths"]),
    (RUNS.replace("mine", "bert-base").replace("2048", "512"), ["validate"]),
)
CONFIG = {"model_type": "llama", "hidden_size": 1024, "intermediate_size": 4096}
CONFIG |= {"num_hidden_layers": 4, "num_attention_heads": 8, "vocab_size": 32000}


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path


class Tables(InFolder):
    def test_a_table_as_tools_save_it_gives_the_clean_result(self):
        for clean, command in READERS:
            header, *rows = clean.splitlines()
            indexed = [f"{index},{row}" for index, row in enumerate(rows)]
            expected = answer(*command, self.write("table.csv", clean))
            for lines in (
                [f"#{header}", *rows],
                [f"# {header}", *rows],
                [f",{header}", *indexed],
                [f"Unnamed: 0,{header}", *indexed],
                [header, *rows, "Grand total,7"],
                [header, rows[0], "Subtotal,3", rows[1], "TOTAL:,7"],
            ):
                with self.subTest(command=command[0], lines=lines):
                    result = answer(*command, self.write("table.csv", "\n".join(lines)))
                    for each in (*result.get("runs", []), *expected.get("runs", [])):
                        each.pop("id", None)
                    self.assertEqual(result, expected)

    def test_a_column_that_is_not_read_is_named(self):
        for (clean, command), column, status in (
            (READERS[0], "skew", 0),
            (READERS[0], "zipff", 2),
            (READERS[1], "owner", 0),
            (READERS[1], "cuont", 2),
            (READERS[2], "source", 0),
            (READERS[3], "remat_policy", 2),
            (READERS[3], "lr_schedule", 0),
        ):
            header, *rows = clean.splitlines()
            text = "\n".join([f"{header},{column}", *(f"{row},2" for row in rows)])
            done = run(*command, self.write("table.csv", text))
            self.assertEqual(done.returncode, status, column)
            self.assertIn(f'"{column}"', done.stderr)
            self.assertIn("not read", done.stderr)

    def test_a_column_that_may_weigh_the_rows_is_refused(self):
        serve = ["infer", "gpt2", "--slice", "v5e-1", "--rate", 1]
        for column in ("0", "proportion", "n", "Frequency"):
            for flag, header in (("--lengths", "length"), ("--requests", "prompt,output")):
                row = "100" if flag == "--lengths" else "100,5"
                done = run(*serve, flag, self.write("t.csv", f"{header},{column}\n{row},9\n"))
                self.assertEqual(done.returncode, 2)
                self.assertIn(f'"{column}" is not read; if it means "count"', done.stderr)

    def test_ids_may_have_an_index_and_other_columns(self):
        embed = [*READERS[0][1], self.write("tables.csv", TABLES), "--ids"]
        ids = [i * i % 97 for i in range(2000)]
        lines = "\n".join(map(str, ids))
        plain = answer(*embed, f"user={self.write('a', lines)}")
        numbered = "".join(f"{row},{each}\n" for row, each in enumerate(ids))
        for header in ("", ",0\n", ",id\n"):
            self.assertEqual(answer(*embed, f"user={self.write('b', header + numbered)}"), plain)
        (warning,) = answer(*embed, self.write("c", f"user_id,item\n{numbered}"))["warnings"]
        self.assertIn('"user_id"', warning)

    def test_summaries_are_not_tables(self):
        def result(text):
            return answer(*READERS[0][1], self.write("tables.csv", text))

        clean = result(TABLES)
        for footer in ("Summe,60M,128,31", ",60M,128,31", "Total,60M,,\nAverage,30M,64,15.5"):
            self.assertEqual(result(TABLES + footer), clean, footer)
        self.assertEqual(result(TABLES.replace("item", "Total,40M,64,1\nitem")), clean)
        for doubtful in ("total,7M,16,1", "#hashtags,7M,16,1", "Yhteensä,60M,128,31"):
            (warning,) = result(TABLES + doubtful)["warnings"]
            self.assertIn(f'line 4, "{doubtful.split(",")[0]}"', warning)
        named_so = result(TABLES.replace("user", "all").replace("item", "sum"))
        self.assertEqual(named_so["step_seconds"], clean["step_seconds"])

    def test_a_point_that_may_group_thousands_is_not_taken_for_a_decimal(self):
        serving = "model;slice;prompt_tokens;output_tokens;concurrency;tpot_ms\n"
        for command, text in (
            (["validate"], serving + "qwen3-8b;v6e-1;1.024;128;4;15"),
            (["ocs", "--queue"], "slice;hours\n4x4x4;1.024\n4x4x8;2,5"),
        ):
            done = run(*command, self.write("t.csv", text))
            self.assertIn("'1.024' could be read two ways", done.stderr)
        answer("ocs", "--queue", self.write("t.csv", "slice;hours\n4x4x4;1.024\n4x4x8;2.5"))

    def test_a_markdown_table_is_read(self):
        for clean, command in READERS:
            header, *rows = (f"| {line.replace(',', ' | ')} |" for line in clean.splitlines())
            rule = "|---" * clean.split()[0].count(",") + "|--:|"
            expected = answer(*command, self.write("t.csv", "\n" + clean))
            self.assertEqual(
                answer(*command, self.write("t.csv", "\n".join([header, rule, *rows]))), expected
            )

    def test_a_misspelt_key_is_named(self):
        inherited = "model_name: llama3.1-8b\noverride_model_config: true\n"
        tables = "tables:\n- {name: u, rows: 40M, width: 64, ids_per_example: 10}\n"
        for command, text, key in (
            (["models"], inherited, "base_num_decoder_layer"),
            (["models"], inherited, "emb_dim"),
            (READERS[0][1], tables, "dnese"),
            (READERS[0][1], tables, "optimizer"),
        ):
            done = run(*command, self.write("a.yml", f"{text}{key}: 4\n"))
            self.assertIn(f'"{key}" is not read', done.stderr)

    def test_utf16_without_its_mark_is_refused_with_the_cure(self):
        path = self.folder / "queue.csv"
        path.write_bytes(QUEUE.encode("utf-16-le"))
        self.assertIn("save it as UTF-8", run("ocs", "--queue", path).stderr)


class Outputs(InFolder):
    def assert_refused(self, kept, *arguments, **options):
        before = kept.read_bytes()
        done = run(*arguments, cwd=self.folder, **options)
        self.assertEqual(done.returncode, 2, done.stdout)
        self.assertIn("would overwrite an input", done.stderr)
        self.assertEqual(kept.read_bytes(), before)

    def test_no_output_replaces_an_input_by_any_path(self):
        config = self.write("models/mine.json", json.dumps(CONFIG))
        self.write("runs.csv", RUNS)
        self.assert_refused(config, "validate", "runs.csv", "--fit", "./models/../models/mine.json")

        checkpoint = self.write("mine/config.json", json.dumps(CONFIG))
        rewire = ["ocs", "--torus", "4x4x16", "--optimize", "all-to-all", "--model", "mine"]
        self.assert_refused(checkpoint, *rewire, "--batch", 256, "--routes", "mine/config.json")

        faults = self.write("faults.txt", "1,1\n")
        os.link(faults, self.folder / "linked.json")
        allreduce = ["allreduce", "--mesh", "4x4", "--bytes", "1MB", "--faults", "faults.txt"]
        self.assert_refused(faults, *allreduce, "--export", "linked.json")

        base = self.write("first.yml", "model_name: llama3.1-8b\n")
        self.write("second.yml", "base_config: first.yml\n")
        estimate = ["estimate", "second.yml", "--slice", "v5p-64", "--batch", 64]
        self.assert_refused(base, *estimate, "--export", "first.yml")

        paste = self.write("paste.html", "per_device_batch_size=1 model_name=llama3.1-8b\n")
        with paste.open() as stream:
            explain = ["explain", "-", "--slice", "v5p-64", "--html", "paste.html"]
            self.assert_refused(paste, *explain, stdin=stream)

    def test_a_command_that_fails_writes_nothing(self):
        self.write("runs.csv", READERS[3][0])
        for report in ("missing/report.html", "fit.html"):
            done = run(
                "validate", "runs.csv", "--fit", "fit.html", "--html", report, cwd=self.folder
            )
            self.assertEqual(done.returncode, 2)
            self.assertEqual([path.name for path in self.folder.iterdir()], ["runs.csv"])

    def test_two_outputs_may_not_be_one_file(self):
        estimate = ["estimate", "llama3.1-8b", "--slice", "v6e-16", "--batch", 32]
        done = run(*estimate, "--html", "a.sh", "--export", "./a.sh", cwd=self.folder)
        self.assertEqual((done.returncode, os.listdir(self.folder)), (2, []))

    def test_fit_taken_for_a_switch_replaces_no_table(self):
        first, second = (self.write(name, READERS[3][0]) for name in ("a.csv", "b.csv"))
        self.assertEqual(run("validate", "--fit", first, second).returncode, 2)
        self.assertEqual(first.read_text(), READERS[3][0])

    def test_a_calibration_that_is_updated_keeps_its_earlier_runs(self):
        fit, header = self.folder / "fit.json", "id,model,slice,seq,batch,step_seconds\n"
        first, second, third = (f"{name},llama3.1-8b,v6e-16,8192,32,3\n" for name in "abc")
        answer("validate", self.write("week.csv", header + first), "--fit", fit)
        for rows in (second, second + third):
            week = self.write("week.csv", header + rows)
            answer("validate", week, "--calibration", fit, "--fit", fit)
        self.assertCountEqual([each["id"] for each in answer("validate", fit)["runs"]], "abc")

    def test_milliseconds_are_not_fitted_as_seconds(self):
        runs = self.write("runs.csv", RUNS.split()[0] + "\nllama3.1-8b,v6e-16,2048,32,715")
        done = run("validate", runs, "--fit", self.folder / "fit.json")
        self.assertEqual((done.returncode, os.listdir(self.folder)), (2, ["runs.csv"]))
        self.assertIn("milliseconds", done.stderr)

    def test_an_interrupt_while_writing_leaves_no_temporary_file(self):
        line = [PROGRAM, "allreduce", "--mesh", "16x16", "--bytes", "1GB", "--export", "s.json"]
        with subprocess.Popen(line, cwd=self.folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not os.listdir(self.folder):
                time.sleep(0.0002)
            process.send_signal(signal.SIGINT)
        self.assertEqual(os.listdir(self.folder), ["s.json"])
        self.assertIn("format", json.loads((self.folder / "s.json").read_text()))
