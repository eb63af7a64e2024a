"""Against real MaxText, JAX and xpk. These take minutes, so only scripts/test-maxtext runs them."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from oracle import peer
from oracle.plans import (
    KINDS,
    SLICES,
    TOLERANCE,
    attends_to_all_keys,
    case_of_plan,
    differences,
    errors,
    random_plan,
)
from oracle.tpus import DEVICE_KINDS
from support.program import ROOT, answer

VALUES = {
    "CLUSTER": "pod",
    "IMAGE": "maxtext:latest",
    "OUTPUT_DIR": "gs://bucket/runs",
    "DATASET": "org/texts",
    "TOKENIZER": "org/tokenizer",
    "CHECKPOINT": "gs://bucket/weights",
    "STEPS": "77",
}
COMPILED = [*(f"--slice {name}" for name in SLICES), "--slice v6e-8 --task sft"]
SMALL_JOB = "llama3.2-1b --slices 2 --per-device-batch 1 --fsdp 1 --dp -1"
# Options that the seeded plans lack.
CHOSEN = [
    "qwen3-0.6b --task dpo --weight-dtype bf16 --grad-accum 2 --cp 2",
    "qwen3.5-9b --tp 2 --cp 2 --remat qkv_proj_offloaded",
]
README_JOB = "llama3.1-70b --slice v5p-256 --seq 8k --batch 512 --tokens 1T"


def words_started_by(script, program, *arguments):
    """Runs bash with a stand-in for the program, which prints its arguments."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, program).write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
        Path(folder, program).chmod(0o755)
        environment = {"PATH": f"{folder}:{os.defpath}", **VALUES}
        command = ["bash", "-c", script, "run.sh", *arguments]
        return subprocess.check_output(command, env=environment, text=True).splitlines()


def exported_cases(job, folder):
    """The plan, and the cases that its script and its config start."""
    script, config = (Path(folder, job.split()[0] + ending) for ending in (".sh", ".yml"))
    plan = answer("plan", *job.split(), "--export", script)["plans"][0]
    answer("plan", *job.split(), "--export", config)
    _, module, *arguments = words_started_by(script.read_text(), "python3", "here")
    return [
        (plan, peer.case_of(plan, module, arguments)),
        (plan, peer.case_of(plan, module, [str(config)], VALUES)),
    ]


def compile_case(flags):
    plan = answer("estimate", *SMALL_JOB.split(), *flags.split())
    if not plan["launch"]["compile"]:
        return []
    _, module, *arguments = words_started_by(plan["launch"]["compile"], "python3")
    return [(plan, peer.case_of(plan, module, arguments))]


class InMaxText(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """All cases go in one batch, since MaxText takes long to start."""
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        # The other models take long to trace, so they are left to bench/maxtext.py.
        plans = [random_plan(seed, attends_to_all_keys)[1] for seed in range(2 * len(KINDS))]
        plans += [
            answer("estimate", *job.split(), "--slice=v5p-16", "--batch=16") for job in CHOSEN
        ]
        groups = {
            "seeded": [(plan, case_of_plan(plan)) for plan in plans if plan["maxtext"]],
            "exported": [
                *exported_cases(README_JOB, folder),
                *exported_cases("qwen3-8b --slice v6e-8 --batch 8 --lora 16", folder),
                *exported_cases(
                    "qwen3-0.6b --slice v6e-8 --batch 8 --task dpo --weight-dtype bf16", folder
                ),
            ],
            "compiled": [case for flags in COMPILED for case in compile_case(flags)],
        }
        cases = [case for group in groups.values() for _, case in group]
        answers = iter(list(peer.ask_all(cases, min(os.cpu_count(), 4))))
        cls.traced = {
            name: [(*pair, next(answers)) for pair in group] for name, group in groups.items()
        }

    def each(self, group, least, check):
        self.assertGreaterEqual(len(self.traced[group]), least)
        for plan, case, reply in self.traced[group]:
            with self.subTest(chip=case["chip"], options=shlex.join(case["arguments"])):
                self.assertIn("meaning", reply, reply.get("traceback"))
                check(plan, reply["meaning"])

    def assert_same_job(self, plan, meaning):
        self.assertEqual(differences(plan, meaning), {})
        for name, error in errors(plan, meaning).items():
            self.assertLessEqual(abs(error), TOLERANCE, f"{name}: {meaning}")

    def test_seeded_plans_are_the_jobs_that_were_priced(self):
        self.each("seeded", 2 * len(KINDS) - 4 + len(CHOSEN), self.assert_same_job)

    def test_exported_files_start_the_plan_on_the_users_data(self):
        def check(plan, meaning):
            self.assert_same_job(plan, meaning)
            self.assertEqual(meaning["dataset"], ["hf", VALUES["DATASET"]])
            self.assertEqual(meaning["steps"], plan.get("run_steps") or int(VALUES["STEPS"]))

        self.each("exported", 6, check)

    def test_the_compiler_knows_the_slices(self):
        def check(plan, meaning):
            self.assertEqual(meaning["devices"], plan["devices"])

        self.each("compiled", 12, check)


class InMaxTextsSource(unittest.TestCase):
    def test_dpo_is_written_for_the_models_that_its_trainer_has_a_config_for(self):
        source = "lib/*/site-packages/maxtext/checkpoint_conversion/utils/hf_model_configs.py"
        text = next((ROOT / "build/maxtext").glob(source)).read_text()
        known = re.findall(r'"([^"]+)":', text.split("\nHF_MODEL_CONFIGS = {")[1])
        self.assertGreater(len(known), 50)
        for model in filter(lambda model: model["maxtext"], answer("models")["models"]):
            job = "--slice v5p-8 --batch 4 --attention plain --task dpo --weight-dtype bf16"
            warnings = " ".join(answer("estimate", model["name"], *job.split())["warnings"])
            name = model["maxtext"].split()[0].removeprefix("model_name=")
            self.assertEqual("Hugging Face config" not in warnings, name in known, name)


class InXpk(unittest.TestCase):
    def test_its_parser_reads_the_line_and_the_script(self):
        jobs = [f"{SMALL_JOB} --slice {name}" for name in SLICES]
        jobs.append(f"{SMALL_JOB} --chip v5p --topology 4x4x32")
        launched = []
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "run.sh")
            for job in jobs:
                plan = answer("estimate", *job.split(), "--export", script)
                if plan["launch"]["xpk"]:
                    for text in (plan["launch"]["xpk"], script.read_text()):
                        launched.append((plan, words_started_by(text, "xpk")))
        self.assertGreaterEqual(len(launched), 2 * 15)
        readings = peer.xpk_reads([words for _, words in launched])
        for (plan, words), read in zip(launched, readings, strict=True):
            with self.subTest(words=words):
                settings = plan["settings"]
                self.assertEqual(read["action"], "workload_create")
                self.assertEqual(read["cluster"], VALUES["CLUSTER"])
                self.assertEqual(read["topology"], settings["topology"])
                self.assertEqual(read["slices"], settings["slices"])
                options = shlex.split(plan["maxtext"])
                started = words_started_by(read["command"], "python3")
                self.assertEqual(started[2 : 2 + len(options)], options)


class InJax(unittest.TestCase):
    def test_every_device_is_where_jax_puts_it(self):
        compared = peer.placements_against_jax(meshes_a_shape=8, most_devices=512)
        self.assertEqual(set(compared["tried"]), set(DEVICE_KINDS))
        self.assertEqual(compared["differing"], [])
