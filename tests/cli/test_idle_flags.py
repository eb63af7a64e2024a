"""No flag is taken and dropped in silence."""

import json
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

from support.program import answer, run

# A value of each flag that is not its default. The flag passes if any of them has an effect.
TRIALS = """
slices 2; twisted; seq 1024; images 2; mean-length 500; precision int8; optimizer sgd; lora 8
weight-dtype bf16 int8; mu-dtype bf16; grad-dtype bf16 f32; prompt 300; output 200; generations 4
attention plain; capacity-factor 1.5; expert-imbalance 1.5; zero 1 2; microbatches 4; grad-accum 2
remat none full; vocab-tiling 4; offload optimizer kv; layers unrolled; attention-tiles default
expert-tiles default; scheduler-flags off; fused-loss on; quantized-gathers on; cp-strategy ring
trainer torchax; node-size 4; node-link 10Gbps; micro-batch 1 2; schedule interleaved; task dpo
virtual-stages 2; compile off; fused-cross-entropy off; async-tp on; sequence-parallel off
reshard off; tokens 1T; price 9; checkpoint-seconds 500; restart-seconds 5000; top 1; days 10
preemptions-per-day 3; host-failures-per-day 0.1; cable-failures-per-day 0.1; hbm-headroom 90%
switch-failures-per-day 0.1; budget 100; max-chips 1; input-rate 0.01; nics 1; mtu 1500; dp 2
dcn-bandwidth 0.1GB/s; sparsecore-offload on off; dead 1,1; dead-link 0,0:1,0; fsdp 2; tp 2; ep 2
slow-link 0,0:1,0=0.5; algorithm ring; pp 2; cp 2; batch 128; batch-tokens 1M; per-device-batch 3
rate 2; concurrency 8; requests 77; length-spread 0.5; buckets 2; prefix-hit 0.5; max-ttft 1ms
max-tpot 1ms; server jetstream vllm; attention-dp 2; prefill-slices 1; kv-dtype int8; max-seqs 2
max-batched-tokens 512; hbm-share 0.7; speculative 3:0.7; kv-sharding batch; max-latency 1ms
samples 5000; epochs 3; framework jax other megatron; steps-per-execution 8; cpu colab; pue 2
site on-premise; grid-intensity 0.9; wrap x; link-bandwidth 10GB/s; link-latency 9us; bytes 3MB
workload bert; collective all-gather; root 1,1; pipelining none; mesh 8x8; torus 4x4x4; swap 0
infiniband 400Gbps; tables dlrm-20b; model gpt2; dead-cube 1; dead-switch 3; window 1; seed 7
random-jobs 20; host-availability 95%; no-ocs; policy wait; spares 0; checkpoint-interval 100s
repair-seconds 99999; allreduce-share 50%; dense none; dense-seconds 3ms; host-bandwidth 10GB/s
placement host; sharding column; one-hot-rows 0; no-dedup; no-overlap; optimize all-to-all; on t4
"""
VALUES = {name: values for name, *values in map(str.split, re.split(";|\n", TRIALS.strip()))}
# These name the hardware or a file, or change only the page or the search's speed.
UNTRIED = {"slice", "chip", "chips", "topology", "chip-file", "calibration", "faults", "lengths"}
UNTRIED |= {"ids", "queue", "check", "export", "routes", "json", "html", "details", "draw"}
UNTRIED |= {"threads", "no-prune"}
# Each question, and the flags that are part of it though its answer happens not to turn on them.
QUESTIONS = {
    "estimate qwen3-0.6b --slice v6e-4 --batch 8": "",
    "estimate qwen3-0.6b --slice v6e-1 --batch 2 --tokens 1T": "",
    "estimate resnet50 --slice v4-8 --batch 256": "",
    "estimate qwen3-0.6b --chip h100 --chips 8 --batch 8 --tokens 1T": "",
    "plan qwen3-0.6b --slice v6e-4 --batch 8 --remat full": "",
    "infer qwen3-0.6b --slice v6e-4": "",
    "infer qwen3-0.6b --slice v6e-1 --rate 100 --requests 40": "",
    "compare linear:10 --on v3-8,t4": "",
    "topology --mesh 4x4": "",
    "allreduce --mesh 4x4 --bytes 1MB": "",
    "ocs --torus 4x4x8": "",
    "ocs --random-jobs 60": "",
    "goodput --slice v4-1024": "",
    "goodput --chip h100 --chips 64 --days 9": "seed",
    "embed dlrm-mlperf --slice v4-64 --batch 32k --dense none": "",
}
JOB = "llama3.1-8b --slice v6e-16 --seq 2k --batch 32"


def outcome(words):
    done = run(*words, "--json")
    figures = json.loads(done.stdout or "{}")
    figures.pop("search_seconds", None)
    return done.returncode, figures


class EveryFlag(unittest.TestCase):
    maxDiff = None

    def test_changes_the_answer_or_is_refused_or_named(self):
        def silent_flags(question):
            words = question.split()
            before = outcome(words)
            self.assertEqual(before[0], 0, question)
            listed = re.findall(r"^  --([-a-z]+)", run(words[0], "--help").stdout, re.MULTILINE)
            tried = [flag for flag in listed if flag not in UNTRIED and f"--{flag}" not in words]
            ways = {f: [[f"--{f}", value] for value in VALUES[f]] or [[f"--{f}"]] for f in tried}
            return " ".join(f for f in tried if all(outcome(words + w) == before for w in ways[f]))

        with ThreadPoolExecutor(2) as pool:
            silent = dict(zip(QUESTIONS, pool.map(silent_flags, QUESTIONS), strict=True))
        self.assertEqual(silent, QUESTIONS)


class IdleFlags(unittest.TestCase):
    def warnings(self, line):
        return [text for text in answer(*line.split()).get("warnings", []) if "no effect" in text]

    def test_one_of_another_question_is_refused_with_what_it_needs(self):
        for line, flag, cure in (
            ("estimate qwen3-0.6b --chip h100 --chips 2", "--schedule interleaved", "--pp 2"),
            (f"estimate {JOB}", "--cp-strategy ring", "--cp 2"),
            (f"plan {JOB}", "--trainer flax", "--framework other"),
            (f"plan {JOB}", "--quantized-gathers on", "--precision int8"),
            (f"plan {JOB}", "--days 900", "--tokens 1B"),
            ("estimate qwen3-0.6b --chip h100 --chips 2", "--async-tp on", "--tp 2"),
            ("goodput --slice v4-1024", "--spares 2", "--days 30"),
            ("ocs --torus 4x4x4 --optimize all-to-all", "--batch 4k", "--tables dlrm-mlperf"),
            ("compare mlp:8,4 --on v3-8", "--node-size 4", "--on h100-8"),
        ):
            with self.subTest(line=line, flag=flag):
                done = run(*f"{line} {flag}".split())
                self.assertEqual(done.returncode, 2)
                self.assertRegex(done.stderr, f"{flag.split()[0]} has no effect.*{cure.split()[0]}")
                self.assertEqual(self.warnings(f"{line} {flag} {cure}"), [])

    def test_a_circumstance_is_named_with_what_it_needs(self):
        for flag, need in (
            ("--price 9", "--tokens 1B"),
            ("--preemptions-per-day 5", "--tokens 1B"),
            ("--checkpoint-seconds 500", "--tokens 1B"),
            ("--host-failures-per-day 1%", "--tokens 1B"),
            ("--dcn-bandwidth 1GB/s", "--slices 2"),
            ("--mtu 1500", "--slices 2"),
            ("--nics 1", "--slices 2"),
        ):
            for command in ("estimate", "plan"):
                with self.subTest(flag=flag, command=command):
                    (warning,) = self.warnings(f"{command} {JOB} {flag}")
                    self.assertRegex(warning, f"{flag.split()[0]}.*{need.split()[0]}")
                    self.assertEqual(self.warnings(f"{command} {JOB} {flag} {need}"), [])

    def test_a_sweep_may_keep_a_flag_at_its_idle_end(self):
        (warning,) = self.warnings(f"estimate {JOB} --zero 1 --dp 1")
        self.assertIn("--zero", warning)

    def test_a_flag_that_shapes_the_search_is_not_idle(self):
        self.assertEqual(self.warnings(f"plan {JOB} --cp-strategy ring"), [])

    def test_a_price_of_another_chip(self):
        (warning,) = answer("estimate", *JOB.split(), "--price", "v5p=2")["warnings"]
        self.assertIn("none for v6e", warning)
