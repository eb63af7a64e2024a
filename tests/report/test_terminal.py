"""Pages as a terminal shows them."""

import math
import os
import pty
import re
import subprocess
import tempfile
import unicodedata
import unittest
from contextlib import suppress
from pathlib import Path

from support.program import PROGRAM, SANITIZED, answer, run

README_PLAN = "llama3.1-70b --slice v5p-256 --seq 8k --batch 512 --tokens 1T"
LONG_OPTIONS = "llama3.1-70b --chip v6e --seq 8k --batch 256"
NO_PLAN = "llama3.1-70b --slice v5e-16 --seq 8k --batch 64"
PLANS = [
    README_PLAN,
    LONG_OPTIONS,
    NO_PLAN,
    f"{README_PLAN} --days 1",
    f"{README_PLAN} --top 10",
    "deepseek-v3 --slice tpu7x-512 --seq 4k --batch 2048 --tokens 10T",
    "qwen3-30b-a3b --slice v6e-64 --seq 4k --batch 256 --tokens 1T --capacity-factor 0.5",
    "llama3.1-8b --chip h100 --chips 16 --seq 8k --batch 64 --tokens 1T",
    "llama3.1-8b --chip v5p,v6e,h100,b200 --seq 8k --batch 64 --tokens 100B --days 30",
    "llama3.1-8b --slice v5p-64 --task grpo --prompt 512 --output 1024 --batch 64 --lora 8",
    "llama3.1-8b --slice v5e-64 --batch 64 --tokens 1T --dead 2x2@2,2",
]


def width(text):
    """By Python's own tables of Unicode."""
    return sum(
        0 if unicodedata.category(each) == "Mn" else 1 + (unicodedata.east_asian_width(each) == "W")
        for each in unicodedata.normalize("NFC", text)
    )


def rows(text):
    return sum(max(1, math.ceil(width(line) / 80)) for line in text.splitlines())


def on_a_terminal(*arguments):
    """All that the program prints there, without its colours."""
    ours, theirs = pty.openpty()
    printed = b""
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env={}):
        os.close(theirs)
        with suppress(OSError):  # Linux's way to say that the other end has closed.
            while chunk := os.read(ours, 4096):
                printed += chunk
    os.close(ours)
    return re.sub(r"\x1b\[\d+m", "", printed.decode())


class Terminal(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    @unittest.skipIf(SANITIZED, "the optimised build's pages are the same")
    def test_a_plan_fits_40_rows_of_80_columns_with_its_warnings(self):
        for job in PLANS:
            done = run("plan", *job.split())
            self.assertLessEqual((done.stdout + done.stderr).count("\n"), 40, done.stdout)
            screen = on_a_terminal("plan", *job.split())
            self.assertLessEqual(rows(screen), 40, screen)
            for words in ("  step  ", "  HBM  ", "chance to fit", "--details"):
                self.assertIn(words, screen, job)
            table = re.findall(r"^ +\d+  .*", screen, re.M)
            self.assertEqual(rows("\n".join(table)), len(table), done.stdout)
            self.assertEqual(len(table) >= 5, job != NO_PLAN, screen)

    def test_on_a_terminal_only_code_is_left_to_fold(self):
        printed = on_a_terminal("plan", *README_PLAN.split())
        self.assertLessEqual(rows(printed), 40)
        long_lines = [line.split("=")[0] for line in printed.splitlines() if width(line) > 80]
        self.assertEqual(long_lines, ["     model_name", "     export LIBTPU_INIT_ARGS"])

    def test_what_has_no_room_is_in_the_details_and_the_report(self):
        job, report = ["plan", *LONG_OPTIONS.split()], self.folder / "plan.html"
        screen = on_a_terminal(*job, "--html", report)
        details = run(*job, "--details").stdout
        best = answer(*job)["plans"][0]
        self.assertIn(best["maxtext"], screen)
        self.assertIn(best["libtpu_init_args"], run(*job).stdout)
        for words in (best["libtpu_init_args"], "remat and savings", "Where the time goes"):
            self.assertNotIn(words, screen)
            self.assertIn(words, details)
            self.assertIn(words, report.read_text())
        self.assertIn("needs libtpu flags", screen)
        self.assertNotIn("needs libtpu flags", details + report.read_text())

    def test_a_job_that_does_not_fit_gets_the_first_of_its_remedies(self):
        job = ["plan", *NO_PLAN.split()]
        shown, every = (
            re.findall(r"^ +\d+\. \[[\w-]+", on_a_terminal(*job, *flags), re.M)
            for flags in ([], ["--details"])
        )
        self.assertTrue(0 < len(shown) < len(every))
        self.assertEqual(shown, every[: len(shown)])

    def test_columns_line_up_in_any_script(self):
        path = self.folder / "tables.csv"
        for form in ("NFC", "NFD"):
            listed = unicodedata.normalize(form, "plain café Việt 한글 データ 名前").split()
            lines = [f"{name},77000,64,1\n" for name in listed]
            path.write_text("".join(["name,rows,width,ids_per_example\n", *lines]), "utf-8")
            done = run("embed", path, "--slice", "v4-8", "--batch", 1024, encoding="utf-8", env={})
            starts = [width(each) for each in re.findall(r"^(.*)77,000", done.stdout, re.M)]
            self.assertEqual(starts, starts[:1] * len(listed), done.stdout)
            self.assertTrue(starts)
