"""What is written for MaxText and libtpu, where no peer is needed to tell."""

import json
import re
import shlex
import tempfile
import unittest

from support.program import answer, run, shared

DPO = "--task dpo --weight-dtype bf16"


def estimate(line):
    return answer("estimate", *shlex.split(line))


def options(line):
    return dict(word.split("=", 1) for word in shlex.split(estimate(line)["maxtext"]))


class Refusals(unittest.TestCase):
    def test_a_job_that_maxtext_lacks_has_figures_and_a_reason_but_no_options(self):
        for job, reason in (
            ("gptj-6b --slice v5p-1024 --batch 512", "no such model"),
            ("bert-large --slice v5p-8 --batch 64", "no such model"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --optimizer adafactor", "Adafactor"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --seq 1000", "multiple of 128"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --dp 8 --zero 2", "--zero 2"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --dp 2 --fsdp 4 --zero 1", "--fsdp 1"),
            ("llama3.1-8b --slice v5p-32 --batch 8 --tp 16", "key-value heads"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --task sft --offload optimizer", "host"),
            ("llama3.1-8b --slice v5p-16 --batch 8 --lora 8 --task pretrain", "--task sft"),
            ("llama3.2-1b --slice v5p-16 --batch 8 --pp 2 --remat none", "--remat none"),
            ("llama3.2-1b --slice v5p-16 --batch 8 --pp 2 --layers unrolled", "unrolled"),
            ("llama3.2-1b --slice v5p-16 --batch 8 --zero 1 --optimizer sgd", "moments"),
            ("llama3.2-1b --slice v5p-16 --batch 8 --lora 8 --precision int8", "int8"),
            ("qwen3.5-9b --slice v5p-16 --batch 8 --cp 2 --lora 8", "recurrence"),
            ("gemma4-26b --slice v5p-16 --batch 8 --lora 8 --layers scanned", "--layers unrolled"),
            ("granite-3.0-1b-a400m --slice v5p-16 --batch 8", "m3"),
            ("qwen3-0.6b --slice v5p-16 --batch 8 --task grpo", "vLLM"),
            ("qwen3-0.6b --slice v5p-16 --batch 8 --task dpo", "--weight-dtype bf16"),
            (f"qwen3-0.6b --slice v5p-16 --batch 4 {DPO}", "one pair a device"),
            (f"qwen3-0.6b --slice v5p-16 --batch 8 {DPO} --lora 8", "no adapters"),
            (f"qwen3-0.6b --slice v5p-16 --batch 8 {DPO} --vocab-tiling 2", "--vocab-tiling"),
            (f"llama3.2-1b --slice v5p-16 --batch 8 {DPO}", "Hugging Face config"),
            ("llama3.2-1b --slice v5p-384 --batch 192 --dp 192 --zero 1", "model's width"),
            ("hy4-preview --slice v5p-256 --batch 128 --fsdp 128 --vocab-tiling 2", "sinks"),
            ("glm-5.1 --slice v5p-256 --batch 128 --fsdp 128 --lora 8 --attention flash", "plain"),
            ("deepseek-v3 --slice v5p-2048 --batch 1024 --fsdp 1024", "ranks"),
        ):
            for command in ("estimate", "plan"):
                with self.subTest(job=job, command=command):
                    result = answer(command, *job.split())
                    plan = result["plans"][0] if command == "plan" else result
                    self.assertGreater(plan["step_seconds"], 0)
                    self.assertEqual([plan["maxtext"], plan["launch"]], [None, None])
                    self.assertIn(reason, " ".join(result["warnings"]))

    def test_models_lists_options_for_just_the_models_that_get_them(self):
        for model in answer("models")["models"]:
            job = ["--slice=v5p-8", "--batch=4", "--seq=512", "--attention=plain"]
            done = run("estimate", model["name"], *job, "--json")
            written = done.returncode == 0 and json.loads(done.stdout)["maxtext"]
            self.assertEqual(bool(model["maxtext"]), bool(written), model["name"])

    def test_other_frameworks_get_none(self):
        result = estimate("llama3.1-8b --slice v5p-16 --batch 8 --framework levanter")
        self.assertIsNone(result["maxtext"])


class Options(unittest.TestCase):
    def test_zero_takes_the_place_of_fsdp(self):
        written = options("llama3.2-1b --slice v5p-16 --batch 8 --zero 1")
        keys = ["ici_data_parallelism", "ici_fsdp_parallelism", "shard_optimizer_over_data"]
        self.assertEqual([written[key] for key in keys], ["8", "1", "true"])

    def test_context_shards_that_cannot_be_balanced_wait_for_the_last(self):
        job = "qwen3-0.6b --slice v5p-16 --seq 64k --cp 4 --weight-dtype bf16"
        balanced, in_order = (f"{job} {task}" for task in ("--batch 16", f"--batch 8 {DPO}"))
        self.assertNotIn("context_parallel_load_balance", options(balanced))
        self.assertEqual(options(in_order)["context_parallel_load_balance"], "false")
        seconds = [estimate(line)["time_breakdown"]["attention"] for line in (in_order, balanced)]
        # The last of four shards has 7 of a causal mask's 16 parts, and the mean is 4.
        self.assertGreater(seconds[0] / seconds[1], 7 / 4)
        self.assertLess(seconds[0] / seconds[1], 2.01)

    def test_the_release_is_named(self):
        job = shlex.split("estimate llama3.1-8b --slice v5p-16 --batch 8")
        self.assertIn(answer(*job)["maxtext_version"], run(*job).stdout)

    def test_tpu7x_gets_the_kernels_and_collectives_of_its_recipes(self):
        job = "qwen3-235b-a22b --slice tpu7x-512 --seq 4k --batch 512"
        written = options(job)
        self.assertEqual([written["use_tokamax_splash"], written["use_tokamax_gmm"]], ["true"] * 2)
        self.assertIn("offload_all_reduce=true", estimate(job)["libtpu_init_args"])
        self.assertNotIn("use_tokamax_gmm", options(job.replace("tpu7x", "v5p")))

    def test_sinks_under_a_loss_in_tiles_get_the_older_flash_kernel(self):
        job = "gpt-oss-20b --slice tpu7x-8 --batch 8"
        self.assertIn("use_tokamax_splash", options(job))
        self.assertNotIn("use_tokamax_splash", options(f"{job} --vocab-tiling 4"))

    def test_only_v5e_is_told_to_fuse_all_gathers(self):
        for chip in ("v4-32", "v5e-16", "v5p-32", "v6e-16", "tpu7x-16"):
            with tempfile.TemporaryDirectory() as root:
                advice = answer("doctor", "--slice", chip, "--root", root, env={})["advice"]
            result = estimate(f"llama3.2-1b --slice {chip} --batch 16 --sparsecore-offload off")
            for text in (result["libtpu_init_args"], " ".join(tip["fix"] for tip in advice)):
                self.assertEqual("fusion=true" in text, chip == "v5e-16", text)
                self.assertEqual("fuse_all_gather=true" in text, chip == "v5e-16", text)

    def test_doctor_finds_a_flag_that_stops_start_up(self):
        flags = {
            "LIBTPU_INIT_ARGS": "--xla_tpu_enable_async_collective_fusion_fuse_all_gather=true"
        }
        for chip in ("v5e-16", "v6e-16"):
            with tempfile.TemporaryDirectory() as root:
                text = run("doctor", "--slice", chip, "--root", root, env=flags).stdout
            self.assertEqual("fusion=false" in text, chip == "v6e-16", text)

    def test_uneven_routing_is_a_second_estimate(self):
        job = "mixtral-8x7b --slice v5p-128 --batch 256 --ep 8"
        even = estimate(job)
        routing = even["uneven_routing"]
        uneven = estimate(f"{job} --expert-imbalance {routing['expert_imbalance']}")
        self.assertEqual(routing["step_seconds"], uneven["step_seconds"])
        self.assertGreater(routing["step_seconds"], even["step_seconds"])
        self.assertNotIn("uneven_routing", uneven)


class Numerics(unittest.TestCase):
    def written(self, text):
        line = answer("models", "-", input=text)["models"][0]["maxtext"]
        return dict(word.split("=", 1) for word in shlex.split(line))

    def test_a_shorter_model_rotates_as_maxtexts_own_file_of_the_whole_one_does(self):
        for config, yml in (
            ("deepseek-v3", "deepseek3-671b"),
            ("gpt-oss-20b", "gpt-oss-20b"),
            ("qwen3-8b", "qwen3-8b"),
            ("mixtral-8x7b", "mixtral-8x7b"),
        ):
            values = json.loads(shared(f"samples/hf/{config}.json").read_text())
            values.pop("layer_types", None)
            ours = self.written(json.dumps({**values, "num_hidden_layers": 6}))
            text = shared(f"samples/maxtext/models/{yml}.yml").read_text()
            theirs = self.written(re.sub(r"(base_num_decoder_layers:).*", r"\1 6", text))
            theirs.pop("normalize_embedding_logits", None)  # These heads are not tied.
            ours.pop("mtp_num_layers", None)
            self.assertEqual(ours, theirs)
            self.assertIn("decoder_block", ours)
            self.assertTrue(any(key.startswith("rope_") for key in ours), ours)

    def test_a_named_model_is_overridden_only_for_other_positions(self):
        values = json.loads(shared("samples/hf/qwen3-8b.json").read_text())
        self.assertEqual(self.written(json.dumps(values)), {"model_name": "qwen3-8b"})
        yarn = {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 32768}
        expected = {
            "override_model_config": "true",
            "rope_type": "yarn",
            "rope_factor": "4",
            "rope_max_timescale": "1000000",
            "max_position_embeddings": "131072",
        }
        for change in ({"rope_scaling": yarn}, {"rope_parameters": {**yarn, "rope_theta": 1e6}}):
            written = self.written(json.dumps({**values, **change}))
            self.assertEqual({key: written.get(key) for key in expected}, expected)

    def test_what_maxtext_cannot_be_told_is_a_warning(self):
        for model, warns in (("llama3.2-1b", True), ("llama3.1-8b", False)):
            warnings = estimate(f"{model} --slice v5p-8 --batch 8").get("warnings", [])
            self.assertEqual("rotary positions" in " ".join(warnings), warns)
