"""Follows the written routes over a network that is rebuilt from the circuits alone."""

import json
import tempfile
import unittest
from collections import Counter
from itertools import product
from pathlib import Path

from support.program import answer, run

OPTIMIZE = ["ocs", "--optimize", "all-to-all"]
SPOTS = [(x, y, z) for z, y, x in product(range(4), repeat=3)]
LINK_BYTES_PER_SECOND = 50e9


def links_of(circuits, cubes, dead_switches):
    """From a cube, a spot and a port's letter to the cube and the spot at the other end."""
    links = {}

    def join(cube, spot, axis, other_cube):
        other = tuple((at + (i == axis)) % 4 for i, at in enumerate(spot))
        assert (cube, spot, "XYZ"[axis]) not in links
        assert (other_cube, other, "xyz"[axis]) not in links
        links[cube, spot, "XYZ"[axis]] = (other_cube, other)
        links[other_cube, other, "xyz"[axis]] = (cube, spot)

    for cube, spot, axis in product(cubes, SPOTS, range(3)):
        if spot[axis] < 3:
            join(cube, spot, axis, cube)
    for circuit in circuits:
        axis, face = divmod(circuit["switch"], 16)
        spot = list(divmod(face, 4))
        spot.insert(axis, 3)
        if circuit["switch"] not in dead_switches:
            join(circuit["from_cube"], tuple(spot), axis, circuit["to_cube"])
    return links


def loads_of(routes, links):
    cubes = routes["cubes"]
    loads = Counter()
    for place, (spot, table) in product(
        range(len(cubes)), zip(SPOTS, routes["tables"], strict=True)
    ):
        moved = cubes[place:] + cubes[:place]
        ports = dict(zip(product(moved, SPOTS), table, strict=True))
        for chip in ports:
            while ports[chip] != ".":
                loads[(*chip, ports[chip])] += 1
                chip = links[(*chip, ports[chip])]
            assert chip == (cubes[place], spot)
    return loads


class Rewiring(unittest.TestCase):
    def test_the_routes_reach_the_stated_rate_round_dead_cubes_and_switches(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "routes.json")
            failures = ["--dead-cube", "0,2", "--swap", 3, "--dead-switch", 21]
            found = answer(*OPTIMIZE, "--torus", "4x4x12", *failures, "--routes", path)
            routes = json.loads(path.read_text())
        self.assertEqual(routes["cubes"], [1, 5, 4])
        loads = loads_of(routes, links_of(found["circuits"], found["cubes"], {21}))
        rate = 191 * LINK_BYTES_PER_SECOND / max(loads.values())
        self.assertAlmostEqual(found["all_to_all_bytes_per_second_per_chip"] / rate, 1)
        self.assertGreaterEqual(
            sum(loads.values()) / (192 * 191), found["rewired"]["mean_hops"] - 1e-9
        )
        self.assertIn("Cloud", found["warnings"][0])

    def test_the_gain_is_over_the_better_torus(self):
        for shape, twist, least in [("8x8x8", [], 1.35), ("4x8x8", ["--twisted"], 1.1)]:
            found = answer(*OPTIMIZE, "--torus", shape)
            torus = answer("topology", "--chip", "v4", "--torus", shape, *twist)
            key = "all_to_all_bytes_per_second_per_chip"
            self.assertAlmostEqual(found["all_to_all_gain"], found[key] / torus[key])
            self.assertGreaterEqual(found["all_to_all_gain"], least)
            self.assertLessEqual(
                found[key], found["rewired"]["all_to_all_bound_bytes_per_second_per_chip"]
            )

    def test_a_torus_that_is_not_beaten_stays(self):
        found = answer(*OPTIMIZE, "--dead-cube", "2-63")
        self.assertEqual(found["all_to_all_gain"], 1)
        self.assertEqual(
            found["circuits"], answer("ocs", "--torus", "4x4x8", "--twisted")["circuits"]
        )

    def test_a_job_gains_less_than_its_all_to_all(self):
        rewire = [*OPTIMIZE, "--torus", "4x4x12"]
        found = answer(*rewire, "--tables", "dlrm-mlperf", "--batch", "1M")
        embedded = answer("embed", "dlrm-mlperf", "--slice", "v4-4x4x12", "--batch", "1M")
        self.assertAlmostEqual(
            found["lookup"]["torus_seconds"],
            embedded["placements"]["sparsecore"]["embedding_seconds"],
        )
        self.assertTrue(1.1 < found["lookup"]["gain"] < found["all_to_all_gain"])
        job = ["qwen3-30b-a3b", "--seq", "2k", "--batch", 512, "--ep", 128]
        found = answer(*OPTIMIZE, "--torus", "4x4x16", "--chip", "v5p", "--model", *job)
        planned = answer("plan", *job, "--slice", "v5p-4x4x16")["plans"][0]
        self.assertAlmostEqual(found["step"]["torus_seconds"], planned["step_seconds"])
        self.assertTrue(1 < found["step"]["gain"] < found["all_to_all_gain"])

    def test_what_has_no_answer_says_why(self):
        for flags, status, cause in [
            (["ocs", "--torus", "8x8x8", "--optimize", "allreduce"], 2, "all-to-all"),
            (["ocs", "--torus", "8x8x8", "--model", "mixtral-8x7b"], 2, "--optimize"),
            ([*OPTIMIZE, "--random-jobs", 5], 2, "about one slice"),
            ([*OPTIMIZE, "--torus", "4x4x4", "--tables", "dlrm-20b"], 2, "--batch"),
            ([*OPTIMIZE, "--torus", "2x2x4"], 1, "no optical links"),
            ([*OPTIMIZE, "--torus", "16x16x16", "--dead-cube", 1], 1, "1 short"),
            ([*OPTIMIZE, "--slice", "v6e-256"], 2, "no optical switches"),
        ]:
            done = run(*flags)
            self.assertEqual(done.returncode, status, flags)
            self.assertIn(cause, done.stderr)
