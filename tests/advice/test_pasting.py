"""Flags that podplan suggests do what it says."""

import json
import re
import shlex
import unittest

from support.program import answer, run

SHORT_OF_MEMORY = [
    "mixtral-8x7b --slice v5e-16 --slices 4 --seq 8k --batch 8",
    "llama3.1-8b --slice v5e-8 --seq 8k",
    "llama3.1-8b --chip v5e --chips 8 --seq 8k --per-device-batch 4 --mean-length 6000",
    "llama3.1-70b --slice v5p-32 --seq 32k --batch-tokens 2M --tp 2 --fsdp -1 --mu-dtype f32",
    "llama3.1-405b --slice v5p-256 --twisted --seq 8k --batch 512 --remat minimal",
    "qwen3-32b --slice v6e-8 --batch 32 --pp 2 --microbatches 4 --offload optimizer",
    "llama3.1-70b --slice v5e-64 --seq 32k --per-device-batch 2 --task dpo",
]


def promise_of(advice):
    """The HBM and the step that a remedy states, each with the error of its three digits."""
    gib, value, unit = re.search(
        r"([\d.]+) GiB a device, ([\d.]+) (\w+)", advice["message"]
    ).groups()
    return float(gib) * 2**30, float(value) * {"ms": 1e-3, "s": 1, "min": 60}[unit]


class Remedies(unittest.TestCase):
    def check(self, command, job):
        result = run(command, *job.split(), "--json")
        remedies = json.loads(result.stdout)["advice"]
        self.assertTrue(remedies, job)
        for advice in remedies:
            with self.subTest(command=command, job=job, flags=advice["flags"]):
                pasted = answer(command, *job.split(), *shlex.split(advice["flags"]))
                pasted = pasted["plans"][0] if command == "plan" else pasted
                hbm_bytes, seconds = promise_of(advice)
                self.assertTrue(pasted["fits"])
                self.assertAlmostEqual(pasted["step_seconds"] / seconds, 1, delta=0.006)
                self.assertAlmostEqual(pasted["hbm_bytes_per_device"] / hbm_bytes, 1, delta=0.006)

    def test_added_to_estimate_they_give_the_promised_figures(self):
        for job in SHORT_OF_MEMORY:
            self.check("estimate", job)

    def test_they_keep_a_batch_that_was_left_to_its_default(self):
        job = shlex.split("gemma3-4b --slice v5e-16 --seq 3000 --lora 16 --tp 4")
        best = answer("plan", *job)["plans"][0]
        tips = [tip for tip in best["advice"] if "--grad-accum" in tip.get("flags", "")]
        self.assertTrue(tips)
        for tip in tips:
            pasted = answer("estimate", *job, *shlex.split(tip["flags"]))
            self.assertEqual(pasted["batch"], best["batch"], tip)

    def test_that_of_embed_fits_whatever_sharding_was_given(self):
        job = shlex.split("embed dlrm-mlperf --slice v5p-32 --batch 4k --sharding replicated")
        (tip,) = (tip for tip in answer(*job)["advice"] if tip["rule"] == "more-chips")
        self.assertTrue(answer(*job, *shlex.split(tip["flags"]))["fits"])

    def test_a_server_that_misses_its_target_is_not_led_further_from_it(self):
        job = shlex.split("infer mixtral-8x7b --slice v5e-16 --prompt 100 --output 500 --rate 10")
        before = answer(*job, "--max-tpot", "15ms")
        self.assertTrue(before["advice"])
        for tip in before["advice"]:
            after = answer(*job, *shlex.split(tip["flags"]))
            self.assertLess(after["tpot_p99_seconds"], before["tpot_p99_seconds"], tip)

    def test_added_to_plan_too(self):
        self.check("plan", "llama3.1-70b --slice v5e-8 --batch-tokens 16k --tp 8 --offload none")
        self.check("plan", "llama3.1-70b --slice v6e-4 --per-device-batch 1 --remat minimal")

    def test_advice_gains_what_it_says(self):
        for job in (
            "llama3.1-70b --slice v5p-256 --seq 8k --batch 16",
            "llama3.1-8b --slice v6e-64 --per-device-batch 0.25",
            "mixtral-8x7b --slice v5p-128 --slices 2 --batch-tokens 256k",
        ):
            before = answer("estimate", *job.split())
            gains = [tip for tip in before["advice"] if tip.get("flags") and "gain_seconds" in tip]
            self.assertTrue(gains, job)
            for tip in gains:
                after = answer("estimate", *job.split(), *shlex.split(tip["flags"]))
                steps = before["batch"] * before["seq"] / (after["batch"] * after["seq"])
                gain = before["step_seconds"] - steps * after["step_seconds"]
                self.assertAlmostEqual(gain, tip["gain_seconds"], msg=f"{job}: {tip}")


class Suggestions(unittest.TestCase):
    def test_only_what_is_close_or_means_the_same(self):
        job = "estimate llama3.1-8b --slice v6e-8"
        for line, nearest, otherwise in (
            ("estimate llama3.1-8b --slice m3max-8", None, "v5p, v6e"),
            ("estimate llama3.1-8b --slice v6-8", "v6e-8", ""),
            (f"{job} --precision fp16", "bf16", "int8"),
            (f"{job} --precision ternary", None, "bf16, int8, fp8"),
            (f"{job} --optimizer adam", "adamw", ""),
            (f"{job} --lr 1", None, "--help"),
            (f"{job} --bach 1", "--batch", ""),
            ("models claude", None, "podplan models"),
            ("models lama3.1-8b", "llama3.1-8b", ""),
            ("models mixtral", "mixtral-8x22b", ""),
            ("models gemma-3-27", "gemma3-27b", ""),
            (f"{job} --batch-size 1", "--batch", ""),
            (f"{job} --optimizer lion", None, "muon"),
            ("estimate llama3.1-8b --slice kagle", "kaggle", ""),
            ("estimate llama3.1-8b --chip l4 --chips 8", None, "h100"),
            ("estimate llama3.1-8b --chip h1000 --chips 8", "h100", ""),
            ("frobnicate", None, "--help"),
        ):
            done = run(*line.split())
            found = re.search(r"the nearest is ([-\w.]*\w)", done.stderr)
            self.assertEqual((done.returncode, found and found[1]), (2, nearest), done.stderr)
            self.assertIn(otherwise, done.stderr)
