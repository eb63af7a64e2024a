"""`--html` in headless Chromium. scripts/oracles installs it, and Playwright."""

import json
import re
import shutil
import tempfile
import unittest
from collections import Counter
from itertools import pairwise
from pathlib import Path

from support.package import oracle
from support.program import SANITIZED, answer
from support.reports import HOSTILE, hostile_tables, hostile_trace, write_every_mode

PLAN = ["plan", "llama3.1-8b", "--slice", "v6e-16", "--seq", "2k", "--batch", 48, "--top", 40]


@unittest.skipIf(SANITIZED, "the optimised build's reports are the same")
class Browser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        api = oracle("playwright.sync_api")
        if not (chromium := shutil.which("chromium")):
            raise unittest.SkipTest("chromium is absent")
        playwright = api.sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=chromium)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def open(self, *arguments):
        """The command's JSON, and its report on a phone's screen."""
        path = self.folder / "report.html"
        values = answer(*arguments, "--html", path)
        page = self.browser.new_page(viewport={"width": 360, "height": 740})
        events = []
        for kind in ("console", "pageerror", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        self.addCleanup(lambda: self.assertEqual(events, [path.as_uri()]))
        page.goto(path.as_uri())
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
        return values, page

    def sorted_column(self, page, title, presses):
        header = page.locator("th", has=page.get_by_role("button", name=title, exact=True)).first
        for _ in range(presses):
            header.get_by_role("button").press("Enter")
        return header.evaluate(
            "th => [...th.closest('table').tBodies[0].rows]"
            ".map(row => row.cells[th.cellIndex].textContent)"
        )

    def press(self, figure, key):
        """What the figure then says."""
        figure.locator("svg").press(key)
        return figure.locator("output").text_content()

    def test_every_report_can_be_read_on_a_phone_and_on_a_desk(self):
        find_faults = Path(__file__).with_name("layout_faults.js").read_text()
        faults = []
        page = self.browser.new_page()
        self.addCleanup(page.close)
        page.on("pageerror", lambda error: faults.append(error))
        for mode, path in write_every_mode(self.folder).items():
            for width in (360, 1280):
                page.set_viewport_size({"width": width, "height": 740})
                if width == 360 or "<data " in path.read_text():  # Drawings are laid out once.
                    page.goto(path.as_uri())
                else:
                    page.evaluate("dispatchEvent(new Event('resize'))")
                faults += [f"{mode}, at {width}: {each}" for each in page.evaluate(find_faults)]
        self.assertEqual(faults, [])

    def test_a_table_too_wide_for_a_phone_names_each_cell(self):
        values, page = self.open("chips")
        price = page.locator("tbody tr").first.locator("td").last
        self.assertEqual(price.text_content(), f"${values['chips'][0]['dollars_per_hour']:.2f}")
        title = "cell => getComputedStyle(cell, '::before').content"
        self.assertEqual(price.evaluate(title), '"price"')
        page.set_viewport_size({"width": 1280, "height": 740})
        page.locator(".stacked").wait_for(state="detached")
        self.assertEqual(price.evaluate(title), "none")

    def test_the_keyboard_sorts_by_value_across_units(self):
        values, page = self.open(*PLAN)
        scales = {"ms": 1e-3, "s": 1}
        cells = [cell.split() for cell in self.sorted_column(page, "step", 2)]
        self.assertEqual({unit for _, unit in cells}, set(scales))
        expected = sorted((plan["step_seconds"] for plan in values["plans"]), reverse=True)
        for (number, unit), seconds in zip(cells, expected, strict=True):
            self.assertAlmostEqual(float(number) * scales[unit] / seconds, 1, delta=0.005)

    def test_a_button_copies_the_options(self):
        _, page = self.open(*PLAN)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.locator("main").get_by_role("button", name="Copy").last.click()
        page.get_by_role("button", name="Copied").wait_for()
        self.assertIn("ici_fsdp_parallelism=", page.evaluate("navigator.clipboard.readText()"))

    def test_a_users_text_stays_text(self):
        _, page = self.open(*hostile_tables(self.folder))
        self.assertEqual(page.locator("td[data-title=table]").all_text_contents(), [HOSTILE])

    def test_an_operations_name_stays_text_in_the_timeline_and_the_roofline(self):
        values, page = self.open(*hostile_trace(self.folder))
        self.assertEqual(values["facts"]["top_ops"][0]["name"], HOSTILE)
        timeline = page.locator(".drawing")
        self.assertEqual(
            [self.press(timeline, "ArrowRight") for _ in range(3)],
            [
                f"{HOSTILE}: matmuls and convolutions; about 6 ms from 0",
                "copy.1: copies and layout changes; about 2 ms from 6 ms",
                "no operation; about 2 ms from 8 ms",
            ],
        )
        self.assertEqual(
            self.press(page.locator(".chart"), "ArrowRight"),
            f"operation {HOSTILE}; FLOP for each byte of HBM traffic: 600; "
            "arithmetic a second: 100 TFLOP",
        )
        self.assertEqual(page.locator("b").count(), 0)

    def test_each_step_of_a_schedule_shows_its_transfers(self):
        path = self.folder / "schedule.json"
        job = ["--mesh", "4x4", "--dead", "2x2@0,0", "--bytes", "1MB", "--algorithm", "ft-2d"]
        _, page = self.open("allreduce", *job, "--export", path)
        transfers = json.loads(path.read_text())["transfers"]
        figure, ports = page.locator(".drawing"), {1: "+x", -1: "-x", 4: "+y", -4: "-y"}
        self.assertEqual(self.press(figure, "ArrowRight"), "Chip 0,0: dead")
        for key in ["ArrowRight"] * 2 + ["ArrowDown"] * 2:
            self.press(figure, key)
        steps = max(each["step"] for each in transfers) + 1
        for step in range(steps):
            figure.locator("input").press("ArrowRight")
            self.assertEqual(
                figure.locator(".stepper").text_content(), f"Step {step + 1} of {steps}"
            )
            loads = Counter()
            for each in (each for each in transfers if each["step"] == step):
                loads.update(dict.fromkeys(pairwise(each["path"]), each["count"]))
            shown = dict(re.findall(r"(\S+) (\d+)%", figure.locator("output").text_content()))
            for offset, port in ports.items():
                share = loads[10, 10 + offset] / max(loads.values(), default=1)
                self.assertAlmostEqual(int(shown[port]), 100 * share, delta=1)

    def test_the_pointer_finds_a_chip_in_its_plane(self):
        _, page = self.open("topology", "--torus", "4x4x8", "--dead", "1,2,5")
        page.locator("path.hole").scroll_into_view_if_needed()
        box = page.locator("path.hole").bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.assertEqual(page.locator("output").text_content(), "Chip 1,2,5: dead")

    def test_a_pods_circuits_are_the_jsons(self):
        values, page = self.open("ocs", "--torus", "4x8x8", "--twisted", "--dead-cube", 0)
        figure = page.locator(".drawing")
        self.assertEqual(self.press(figure, "ArrowRight"), "Cube 0: dead")
        circuits = {(c["axis"], c["to_cube"]) for c in values["circuits"] if c["from_cube"] == 1}
        expected = [f"+{'xyz'[axis]} to cube {cube}" for axis, cube in sorted(circuits)]
        self.assertEqual(self.press(figure, "ArrowRight").split("; ")[1:], expected)
