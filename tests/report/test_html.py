"""`--html`, read back by Python's HTML parser."""

import html
import json
import math
import re
import shlex
import tempfile
import unittest
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

from support.program import ROOT, SANITIZED, answer, run
from support.reports import HOSTILE, MODES, hostile_tables, write_every_mode

JOB = ["estimate", "gpt2", "--slice", "v5e-8", "--batch", 64]
# Those that any programmer knows, and proper names.
NEED_NO_GLOSSARY = {"CPU", "GPU", "TPU", "GB", "TB", "TCP", "VM", "JAX", "ISCA", "NAME", "MODEL"}


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts, self.in_main = [], [], [], False
        self.in_warning = False
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]
        self.in_main = tag == "main" or (self.in_main and tag != "aside")

    def handle_endtag(self, tag):
        self.in_warning = self.in_warning and tag != "p"
        self.in_main = tag == "aside" or (self.in_main and tag != "main")

    def handle_data(self, data):
        self.in_warning = self.in_warning or data.startswith("Warning: ")
        if self.in_main and not self.in_warning:
            self.texts.append(data)


def words(text):
    """Without what only a terminal draws: bars, a network, and the numbers of a list."""
    text = re.sub(r"Link loads.*", "", text, flags=re.S).replace("`", " ")
    return [word for word in text.split() if not re.fullmatch(r"█+|\d+\.", word)]


class Html(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "report.html"

    @unittest.skipIf(SANITIZED, "the optimised build runs the examples")
    def test_each_report_says_what_the_terminal_does(self):
        examples = [
            shlex.split(line)[1:]
            for line in run("--help").stdout.split("Examples:\n")[1].splitlines()
        ]
        for folder in ("data", "examples"):
            (self.path.parent / folder).symlink_to(ROOT / folder)
        self.assertGreater(len(examples), 10)
        for arguments in (each for each in examples if "--help" not in each):
            arguments += ["--details"] * (arguments[0] == "plan")
            done = run(*arguments, "--html", self.path, cwd=self.path.parent)
            report = Report(self.path)
            self.assertEqual(words(" ".join(report.texts)), words(done.stdout), arguments)
            self.assertEqual(report.links, ["data:,"])
            self.assertLess(self.path.stat().st_size, 2e6)
            self.path.unlink()

    @unittest.skipIf(SANITIZED, "the optimised build's reports are the same")
    def test_every_report_marks_its_charts_and_explains_its_terms(self):
        commands = json.loads(run("--generate", "json").stdout)
        self.assertEqual({mode.split()[0] for mode in MODES}, set(commands))
        for mode, path in write_every_mode(self.path.parent).items():
            page = path.read_text()
            main, footer = re.search(r"<main>(.*)</main>(.*)</footer>", page, re.S).groups()
            self.assertIn("<h1>", main, mode)
            self.assertIn(f"<pre>podplan {mode.split()[0]}", footer)
            charts = re.findall(r"<figure class=chart>.*?</figure>", main, re.S)
            self.assertEqual(len(charts), MODES[mode], mode)
            for chart in charts:
                self.assertRegex(chart, r"<figcaption>[^<]*([Pp]redicted|measured)", mode)
                self.assertIn("<ellipse class=ring", chart, mode)
                self.assertRegex(chart, r"<i class=ring></i>\w[^<]*: \$?\d", mode)
            # Names of files, runs and variables stand in code and in the bodies of tables.
            prose = re.sub(r"<(pre|data|title|tbody)\b.*?</\1>|<.*?>", " ", main, flags=re.S)
            explained = ", ".join(re.findall(r"<dt>(.*?)</dt>", footer))
            acronyms = set(re.findall(r"\b([A-Z]{2,})s?\b", prose)) - NEED_NO_GLOSSARY
            self.assertEqual([each for each in acronyms if each not in explained], [], mode)

    def test_a_batch_between_the_curves_points_is_marked_with_the_answers_figures(self):
        values = answer("infer", "gpt2", "--slice", "v5e-1", "--batch", 48, "--html", self.path)
        self.assertNotIn(48, [point["batch"] for point in values["curve"]])
        chart = self.path.read_text().split("<figure")[1]
        ring = float(re.search(r"class=ring cx=(\S+)", chart)[1])
        places = [float(each) for each in re.findall(r"<circle \S+ cx=(\S+)", chart)]
        rates = [point["tokens_per_second_per_chip"] for point in values["curve"]]
        self.assertAlmostEqual(
            (ring - places[0]) / (places[-1] - places[0]),
            (values["tokens_per_second_per_chip"] - rates[0]) / (rates[-1] - rates[0]),
            delta=0.002,
        )

    def test_validate_marks_its_largest_error(self):
        job = ["validate", ROOT / "data/runs/memory.csv", "--html", self.path]
        worst = max(answer(*job)["memory_runs"], key=lambda each: abs(each["error"] or 0))
        self.assertIn(f"the largest error ({worst['id']})", self.path.read_text())

    def test_ticks_of_long_times_lie_where_their_units_say(self):
        job = ["compare", "bert-base", "--samples", "100k", "--cpu", "colab", "--html", self.path]
        devices = answer(*job)["devices"]
        chart = self.path.read_text().split("<figure")[3]
        units = {"s": 1, "min": 60, "hour": 3600, "day": 86400}
        ticks = re.findall(r"<text x=(\S+) y=\d+>([\d,]+) (s|min|hour|day)s?<", chart)
        self.assertGreater(len({unit for _, _, unit in ticks}), 1)
        places = [at for at, _, _ in ticks] + re.findall(r"<circle \S+ cx=(\S+)", chart)
        seconds = [float(count.replace(",", "")) * units[unit] for _, count, unit in ticks]
        seconds += [device["total_seconds"] for device in devices]
        pixels_a_power = (float(places[1]) - float(places[0])) / math.log(seconds[1] / seconds[0])
        for at, each in zip(places, seconds, strict=True):
            expected = float(places[0]) + pixels_a_power * math.log(each / seconds[0])
            self.assertAlmostEqual(float(at), expected, delta=0.5)

    def test_a_report_gives_its_origin_its_terms_and_its_choice(self):
        before = f"{datetime.now(UTC):%F}"
        run("plan", *JOB[1:], "--remat", "save:context;offload:out_proj", "--html", self.path)
        page = self.path.read_text()
        command = html.unescape(re.findall(r"<pre>(.*?)</pre>", page)[-1])
        self.assertEqual(
            shlex.split(command),
            ["podplan", "plan", *map(str, JOB[1:]), "--remat", "save:context;offload:out_proj"],
        )
        date, version = re.search(r"Written on (\S+) by (podplan [\d.]+),", page).groups()
        self.assertIn(date, (before, f"{datetime.now(UTC):%F}"))
        self.assertEqual(version, run("--version").stdout.strip())
        self.assertIn("<dt>MFU</dt><dd>Model FLOPs utilisation", page)
        self.assertNotIn("<dt>KV cache</dt>", page)
        first_point = re.search(r"<circle \S+ (cx=\S+ cy=\S+)", page)[1]
        self.assertEqual(re.search(r"class=ring (cx=\S+ cy=\S+)", page)[1], first_point)

    def test_a_charts_points_lie_where_its_ticks_say(self):
        curve = answer("infer", "llama3.1-70b", "--slice", "v6e-8", "--html", self.path)["curve"]
        page = self.path.read_text().split("<figure")[1]
        points = re.findall(r"<circle \S+ cx=(\S+) cy=(\S+)", page)
        across = re.findall(r"<text x=(\S+) y=\d+>([\d,]+)<", page)
        upright = re.findall(r"M\d+ (\S+)H\d+'/><text[^>]*>(\S+) ms<", page)
        for axis, (ticks, key, unit) in enumerate(
            ((across, "tokens_per_second_per_chip", 1), (upright, "decode_seconds_per_token", 1e-3))
        ):
            (start, low), (end, high) = (
                (float(at), float(value.replace(",", "")) * unit)
                for at, value in (ticks[0], ticks[-1])
            )
            for point, row in zip(points, curve, strict=True):
                self.assertAlmostEqual(
                    float(point[axis]),
                    start + (row[key] - low) / (high - low) * (end - start),
                    delta=0.2,
                )

    def test_no_operation_is_above_the_roof(self):
        for job in (
            ["llama3.1-8b", "--slice", "v5p-64", "--seq", "32k", "--batch", 8, "--tp", 4],
            ["deepseek-v3", "--slice", "tpu7x-512", "--precision", "fp8", "--batch", 2048],
            ["resnet50", "--slice", "v4-8", "--batch", 1024],
            ["gpt2", "--slice", "v6e-1", "--attention", "plain", "--batch", 1, "--seq", 128],
        ):
            roofline = answer("estimate", *job)["roofline"]
            self.assertGreater(len(roofline["operations"]), 3)
            for each in roofline["operations"]:
                by_memory = each["flops_per_byte"] * roofline["hbm_bytes_per_second"]
                roof = min(roofline["peak_flops_per_second"], by_memory)
                self.assertLess(each["flops_per_second"], roof, (job, each))

    def test_intensities_are_the_textbooks(self):
        job = ["llama3.1-8b", "--slice", "v5p-8", "--seq", 4096, "--batch", 4]
        operations = answer("estimate", *job)["roofline"]["operations"]
        query = next(each for each in operations if each["name"] == "query_proj")
        self.assertAlmostEqual(query["flops_per_byte"], 4096 / 3)  # A square matmul in bf16.
        # Decoding does two FLOPs for each sequence with each two-byte weight.
        curve = answer("infer", *job[:3], "--prompt", 8, "--output", 8)["curve"]
        for point in curve[:2]:
            self.assertAlmostEqual(point["flops_per_byte"] / point["batch"], 1, delta=0.01)

    def test_curves_pass_through_the_answer(self):
        for arguments, point in (
            (
                ["compare", "mlp:784,512,10", "--cpu", "colab"],
                "on cpu\nsamples in the data set: 100,000\ntime of the whole job",
            ),
            (
                ["embed", "dlrm-mlperf", "--slice", "v4-64", "--batch", "8k"],
                "on host\nexamples in a batch: 8,192\ntime of a step",
            ),
        ):
            values = answer(*arguments, "--html", self.path)
            number, unit = re.search(point + r": (\S+) (m?s)<", self.path.read_text()).groups()
            expected = (
                values["devices"][0]["total_seconds"]
                if "devices" in values
                else values["placements"]["host"]["step_seconds"]
            )
            self.assertAlmostEqual(float(number) / (1e3 if unit == "ms" else 1) / expected, 1, 2)

    def test_the_algorithms_stand_against_the_bound(self):
        job = ["allreduce", "--mesh", "8x8", "--dead", "4x2@2,2", "--bytes", "1GB"]
        bound = answer(*job, "--html", self.path)["bound_seconds"]
        shares = dict(
            re.findall(
                r"<dt>([\w-]+)(?: \(chosen\))?</dt>.*\n.*title=([\d.]+)%",
                self.path.read_text().split("<aside>")[1],
            )
        )
        self.assertIn(f"<dt>{answer(*job)['algorithm']} (chosen)<", self.path.read_text())
        self.assertEqual(set(shares), {"trees", "ft-2d", "ft-ring"})
        for name, share in shares.items():
            seconds = answer(*job, "--algorithm", name)["seconds"]
            self.assertAlmostEqual(float(share), 100 * bound / seconds, delta=0.01)

    @unittest.skipIf(SANITIZED, "too slow under the sanitizers")
    def test_a_pods_schedule_fits_the_limit(self):
        answer(
            "allreduce",
            "--torus",
            "16x16x16",
            "--dead",
            "3,3,3",
            "--bytes",
            "1GB",
            "--html",
            self.path,
        )
        self.assertLess(self.path.stat().st_size, 2e6)

    def test_a_users_text_stays_text(self):
        run(*hostile_tables(self.path.parent), f"--html={self.path}")
        report = Report(self.path)
        self.assertIn(HOSTILE, report.texts)
        self.assertNotIn("b", report.tags)

    def test_warnings_travel_with_the_report(self):
        done = run(*JOB, "--lora", 8, "--json", "--html", self.path)
        self.assertIn("LoRA", done.stderr)
        self.assertRegex(self.path.read_text(), "Warning: .*LoRA")

    def test_a_bad_path_is_refused_and_nothing_is_lost(self):
        config = self.path.with_name("config.json")
        config.write_text("{}")
        for arguments, cause in (
            ([], "needs the name"),
            (["--json"], "needs the name"),
            ([config], "would replace"),
            ([self.path / "absent" / "a.html"], "cannot write"),
        ):
            done = run(*JOB, "--html", *arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
        self.assertEqual(config.read_text(), "{}")
