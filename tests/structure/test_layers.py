"""The library's folders are layers, as docs/architecture.md lists them."""

import graphlib
import re
import unittest

from support.program import ROOT

SOURCE = ROOT / "src"
MOST_COMMAND_LINES = 3000
FILES = sorted(SOURCE.rglob("*.[ch]"))


def documented_layers():
    page = (ROOT / "docs/architecture.md").read_text()
    return re.findall(r"^\| `src/(\w+)/` \|", page, re.MULTILINE)


def name_of(path):
    return path.relative_to(SOURCE).as_posix()


def folder_of(name):
    return name.split("/")[0]


def includes(path):
    named = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    return [name for name in named if (SOURCE / name).exists()]


class Layers(unittest.TestCase):
    def test_every_folder_is_documented(self):
        self.assertCountEqual(documented_layers(), {folder_of(name_of(path)) for path in FILES})

    def test_a_folder_includes_only_those_before_it(self):
        height = {folder: position for position, folder in enumerate(documented_layers())}
        upward = [
            f"{name_of(path)} includes {name}"
            for path in FILES
            for name in includes(path)
            if height[folder_of(name)] > height[folder_of(name_of(path))]
        ]
        self.assertEqual(upward, [])

    def test_no_files_include_each_other(self):
        """A source and its header count as one."""
        needs = {}
        for path in FILES:
            own = name_of(path)[:-2]
            needs.setdefault(own, set()).update({name[:-2] for name in includes(path)} - {own})
        self.assertGreater(sum(map(len, needs.values())), len(needs))
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as cycle:
            self.fail(" <- ".join(cycle.args[1]))

    def test_commands_stay_small(self):
        lines = sum(len(path.read_text().splitlines()) for path in SOURCE.glob("commands/*"))
        self.assertLess(lines, MOST_COMMAND_LINES)

    def test_only_commands_see_a_request_and_none_builds_one(self):
        for path in FILES:
            name, text = name_of(path), path.read_text()
            if folder_of(name) != "commands":
                self.assertNotIn("pp_request", text, name)
            elif name != "commands/request.c":
                self.assertNotRegex(text, r"pp_request_create|pp_request_set|pp_run\(", name)

    def test_locales_come_through_the_header_that_knows_macos(self):
        direct = [name_of(path) for path in FILES if "<locale.h>" in path.read_text()]
        self.assertEqual(direct, ["base/locale.h"])
