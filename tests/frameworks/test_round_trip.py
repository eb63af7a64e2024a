"""`explain` of what `plan` wrote gives the same plan and figures."""

import shlex
import tempfile
import unittest
from pathlib import Path

from oracle.plans import KINDS, random_plan
from support.program import SANITIZED, answer, run, shared


def hardware_flags(plan):
    settings = plan["settings"]
    flags = [f"--{key}={settings[key]}" for key in ("slice", "slices", "topology")]
    return flags + ["--twisted"] * settings["twisted"]


def facts_of(*arguments, **options):
    return answer("explain", *arguments, **options)["facts"]


class RoundTrip(unittest.TestCase):
    def assert_same(self, facts, plan):
        self.assertEqual(facts.get("predicted_settings"), plan["settings"], facts)
        self.assertEqual(facts["predicted_seconds"], plan["step_seconds"])
        self.assertAlmostEqual(facts["predicted_hbm_bytes"], plan["hbm_bytes_per_device"], delta=32)

    def test_options_of_random_plans(self):
        tried = 0
        for seed in range(len(KINDS) * (1 if SANITIZED else 5)):
            job, plan = random_plan(seed)
            if not plan["maxtext"]:
                continue
            tried += 1
            text = f'export LIBTPU_INIT_ARGS="{plan["libtpu_init_args"]}"\n{plan["maxtext"]}\n'
            with self.subTest(job=shlex.join(job), text=text):
                facts = facts_of("-", *hardware_flags(plan), input=text)
                self.assert_same(facts, plan)
                self.assertEqual(facts["predicted_seconds_high"], plan["step_seconds_high"])
        self.assertGreaterEqual(tried, len(KINDS) // 2)

    def test_options_that_only_some_trainers_and_blocks_take(self):
        for job in (
            "qwen3-8b --task dpo --weight-dtype bf16 --grad-accum 2",
            "qwen3-8b --task dpo --weight-dtype bf16 --cp 2",
            "qwen3.5-9b --tp 2 --remat qkv_proj_offloaded",
            "qwen3.5-9b --cp 2 --remat save:query_proj+context",
            "qwen3.5-9b --lora 16",
            "deepseek-v4-flash --remat save:key_proj",
        ):
            with self.subTest(job=job):
                plan = answer("plan", *job.split(), "--slice=v5p-256", "--batch=256")["plans"][0]
                text = f'export LIBTPU_INIT_ARGS="{plan["libtpu_init_args"]}"\n{plan["maxtext"]}\n'
                self.assert_same(facts_of("-", *hardware_flags(plan), input=text), plan)

    def test_each_switch_of_the_tuning_comes_back(self):
        job = shlex.split("qwen3-30b-a3b --seq 4k --batch 512 --precision fp8 --top 1")
        for hardware in ("v5e-256", "v5p-128", "tpu7x-128"):
            for switch in (
                "--layers=unrolled",
                "--attention-tiles=default",
                "--expert-tiles=default",
                "--scheduler-flags=off",
                "--quantized-gathers=on",
                "--sparsecore-offload=off",
            ):
                with self.subTest(hardware=hardware, switch=switch):
                    plan = answer("plan", *job, "--slice", hardware, switch)["plans"][0]
                    line = plan["launch"]["compile"]
                    self.assert_same(facts_of("-", *hardware_flags(plan), input=line), plan)

    def test_exported_files_and_the_xpk_line(self):
        for job in (
            "llama3.1-70b --slice v5p-256 --seq 8k --batch 512 --tokens 1T",
            "llama3.1-8b --slice v6e-8 --batch 8 --lora 16 --weight-dtype int4",
            "qwen3-8b --slice v6e-16 --batch 32 --task dpo --weight-dtype bf16",
            "phi-4 --slice v6e-64 --slices 2 --batch 256 --task sft",
        ):
            for name in ("run.sh", "run.yml"):
                with self.subTest(job=job, name=name), tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, name)
                    plan = answer("plan", *job.split(), "--export", path)["plans"][0]
                    facts = facts_of(path, *hardware_flags(plan))
                    self.assert_same(facts, plan)
                    self.assertIsNone(facts.get("step_seconds"))
            twist = ["--twisted"] * plan["settings"]["twisted"]
            self.assert_same(facts_of("-", *twist, input=plan["launch"]["xpk"]), plan)


class LaunchLines(unittest.TestCase):
    def test_lora_in_a_logged_config(self):
        log = (
            "Config param model_name: llama3.1-8b\nConfig param per_device_batch_size: 1.0\n"
            "Config param lora: {'enable_lora': True, 'lora_rank': 16, 'lora_alpha': 32.0, "
            "'lora_weight_qtype': 'nf4'}\n"
        )
        job = "llama3.1-8b --slice v6e-8 --batch 8 --lora 16 --weight-dtype int4"
        self.assertAlmostEqual(
            facts_of("-", "--slice=v6e-8", input=log)["predicted_hbm_bytes"],
            answer("estimate", *job.split())["hbm_bytes_per_device"],
            delta=32,
        )

    def test_lora_and_zero_are_priced_as_estimate_prices_them(self):
        for name, hardware, flags in (
            ("lora.txt", "v6e-8", "--lora 16"),
            ("zero1.txt", "v5p-16", "--dp 8 --zero 1"),
        ):
            facts = facts_of(shared("cases/inputs") / name, "--slice", hardware)
            plan = answer(
                "estimate", "llama3.1-8b", "--slice", hardware, "--batch=8", *flags.split()
            )
            self.assertEqual(facts["predicted_settings"], plan["settings"])
            self.assertEqual(facts["predicted_seconds"], plan["step_seconds"])

    def test_dpo_has_the_defaults_of_its_own_config(self):
        line = "python3 -m maxtext.trainers.post_train.dpo.train_dpo model_name=qwen3-0.6b"
        for options, flags in (
            ("", "--batch 16"),
            # Tunix accumulates two of the batches that MaxText has already doubled.
            ("gradient_accumulation_steps=2", "--batch 64 --grad-accum 2"),
        ):
            facts = facts_of("-", "--slice=v6e-8", input=f"{line} {options}")
            job = f"qwen3-0.6b --slice v6e-8 --task dpo --seq 512 {flags}"
            self.assertEqual(
                facts["predicted_seconds"], answer("estimate", *job.split())["step_seconds"]
            )

    def test_other_objectives_are_not_priced_as_pretraining(self):
        job = "model_name=llama3.1-8b per_device_batch_size=1"
        for line, word in (
            (f"python3 -m maxtext.trainers.post_train.dpo.train_dpo {job} dpo.algo=orpo", "ORPO"),
            (f"python3 -m MaxText.experimental.rl.grpo_trainer {job} use_grpo=true", "rollouts"),
            (f"python3 -m maxtext.trainers.post_train.rl.train_rl {job}", "rollouts"),
            (f"python3 -m maxtext.trainers.post_train.distillation.train_distill {job}", "teacher"),
        ):
            facts = facts_of("-", "--slice=v6e-8", input=line)
            self.assertIsNone(facts.get("predicted_seconds"))
            self.assertIn(word, facts["no_prediction_because"])
            self.assertIn(word, run("explain", "-", "--slice=v6e-8", input=line).stdout)
