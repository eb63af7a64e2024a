"""GPU clusters in estimate, plan, goodput and validate."""

import csv
import json
import math
import shlex
import statistics
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

from support.program import ROOT, answer, run

RUNS = ROOT / "data/runs/gpu/training.csv"
JOB = "llama3.1-8b --chip h100 --chips 32 --seq 4k --batch 128"
PARAMETERS = 8_030_261_248


def estimate(flags):
    return answer("estimate", *JOB.split(), *shlex.split(flags))


class Published(unittest.TestCase):
    """With the shipped constants; bench/fit_gpus.py holds each model out."""

    @classmethod
    def setUpClass(cls):
        with RUNS.open(newline="") as file:
            cls.rows = {row["id"]: row for row in csv.DictReader(file)}
        cls.scored = answer("validate", RUNS)

    def test_every_row_is_predicted_and_the_graded_ones_meet_the_targets(self):
        self.assertCountEqual([each["id"] for each in self.scored["runs"]], self.rows)
        times, sizes = (
            [
                abs(each["error"])
                for each in self.scored[key]
                if self.rows[each["id"]]["grade"] != "C"
            ]
            for key in ("runs", "memory_runs")
        )
        self.assertLess(statistics.median(times), 0.07)
        self.assertLess(statistics.quantiles(times, n=10)[-1], 0.2)
        self.assertLess(statistics.median(sizes), 0.06)
        self.assertLess(
            statistics.median(abs(r["error"]) for r in self.scored["memory_runs"]), 0.06
        )

    def test_the_layout_predicted_fastest_is_near_the_fastest(self):
        sweeps = defaultdict(list)
        for each in self.scored["runs"]:
            row = self.rows[each["id"]]
            if row["framework"] == "nanotron":
                sweeps[row["model"], row["chips"]].append(
                    (each["predicted_seconds"], float(row["step_seconds"]))
                )
        losses = [
            min(sweep)[1] / min(s for _, s in sweep) for sweep in sweeps.values() if sweep[1:]
        ]
        self.assertLess(statistics.median(losses), 1.08)

    def test_v4_over_the_a100_is_within_a_fifth_of_the_paper_for_each_model(self):
        for model, batch, published in ("bert-large", 8192, 1.15), ("resnet50", 65536, 1.67):
            line = f"compare {model} --samples 1T --batch {batch} --on a100-4096,v4-8192"
            seconds = {d["device"]: d["compute_seconds"] for d in answer(*line.split())["devices"]}
            ratio = seconds["a100-4096"] / seconds["v4-8192"]
            self.assertAlmostEqual(ratio / published, 1, delta=0.2, msg=model)

    def test_a_row_is_predicted_as_its_flags_are(self):
        (scored,) = (r for r in self.scored["runs"] if r["id"] == "a100-80gb-mpt-70b-64-s2048-bf16")
        flags = (
            "--chip a100 --chips 64 --framework llm-foundry --seq 2k --batch 2048 --remat full "
            "--micro-batch 8 --grad-dtype bf16 --node-link 200GB/s"
        )
        found = answer("estimate", RUNS.parent / "models/mpt-70b.json", *flags.split())
        self.assertAlmostEqual(found["step_seconds"], scored["predicted_seconds"])

    def test_a_fit_on_gpu_runs_moves_no_tpu_constant(self):
        with tempfile.TemporaryDirectory() as folder:
            table, fitted = Path(folder, "runs.csv"), Path(folder, "mine.json")
            seconds = 1.3 * estimate("")["step_seconds"]
            table.write_text(
                f"model,chip,chips,seq,batch,step_seconds\nllama3.1-8b,h100,32,4096,128,{seconds}\n"
            )
            answer("validate", table, "--fit", fitted)
            self.assertAlmostEqual(
                estimate(f"--calibration {fitted}")["step_seconds"] / seconds, 1, delta=0.1
            )
            on_tpu = ["estimate", "llama3.1-8b", "--slice", "v6e-32", "--batch", 64]
            self.assertEqual(
                answer(*on_tpu)["step_seconds"],
                answer(*on_tpu, "--calibration", fitted)["step_seconds"],
            )


class Mechanisms(unittest.TestCase):
    def test_state_is_what_the_frameworks_documents_give(self):
        """Megatron's distributed optimizer needs 6 + 12 / dp bytes a parameter; FSDP shards 16."""
        for flags, weights, optimizer in ("--framework megatron", 2, 12 / 32), ("", 4 / 32, 8 / 32):
            parts = estimate(flags)["memory_breakdown"]
            self.assertAlmostEqual(parts["parameters"] / PARAMETERS, weights, places=5)
            self.assertAlmostEqual(parts["optimizer_state"] / PARAMETERS, optimizer, places=5)

    def test_nanotron_keeps_a_flat_bf16_buffer_only_with_replicas(self):
        alone, replicated = (
            estimate(f"--framework nanotron --tp 8 --micro-batch 2 --chips {chips}")
            for chips in (8, 16)
        )
        more = replicated["memory_breakdown"]["gradients"] - alone["memory_breakdown"]["gradients"]
        self.assertAlmostEqual(more / (PARAMETERS / 8), 2, places=3)

    def test_blocks_that_the_allocator_can_reclaim_never_stop_a_job(self):
        found = estimate("--framework nanotron --tp 32 --batch 256 --micro-batch 32")
        parts = found["memory_breakdown"]
        self.assertGreater(parts["padding"], parts["activations"] / 2)
        self.assertTrue(found["fits"])
        self.assertGreater(found["fit_probability"], 0.95)

    def test_an_unfused_gate_keeps_its_activation_and_the_product(self):
        """Autograd saves both factors of silu(gate) * up, and the next matmul their product."""
        for flags, tensors in ("", 1), ("--compile off", 2):
            values = estimate(f"--remat none --micro-batch 1 {flags}")["memory_peak"]["values"]
            sizes = {value["name"]: value["bytes"] for value in values}
            self.assertAlmostEqual(sizes["activation, saved"] / sizes["mlpwi_0, saved"], tensors)

    def test_the_first_stage_of_1f1b_holds_a_micro_batch_for_each_stage(self):
        found = estimate("--framework megatron --pp 4 --batch 256 --micro-batch 2")
        shapes = {value["name"]: value["shape"] for value in found["memory_peak"]["values"]}
        self.assertEqual(shapes["mlpwi_0, saved"], "4 micro-batches x 8 layers x 8192 x 14336")
        start, end = (point["hbm_bytes_per_device"] for point in found["memory_over_step"][-3:-1])
        self.assertLess(start - end, found["memory_breakdown"]["activations"] / 3)

    def test_only_what_leaves_a_node_feels_its_link(self):
        def tensor_seconds(flags):
            return estimate(f"--framework megatron {flags}")["time_breakdown"]["tp_communication"]

        inside = tensor_seconds("--tp 8")
        self.assertEqual(tensor_seconds("--tp 8 --node-link 100Gbps"), inside)
        self.assertGreater(tensor_seconds("--tp 8 --node-size 4"), 1.5 * inside)

    def test_interleaving_shrinks_the_bubble_and_holds_more(self):
        flags = "--framework megatron --pp 4 --micro-batch 2"
        plain, interleaved = estimate(flags), estimate(f"{flags} --virtual-stages 4")
        self.assertLess(interleaved["step_seconds"], plain["step_seconds"])
        self.assertGreater(interleaved["hbm_bytes_per_device"], plain["hbm_bytes_per_device"])
        for same in "--grad-accum 8", "--microbatches 8":
            self.assertEqual(
                estimate(f"--framework megatron --pp 4 {same}")["step_seconds"],
                plain["step_seconds"],
            )

    def test_goodput_follows_the_binomial(self):
        found = answer("goodput", "--chip", "h100", "--chips", 512, "--host-availability", 99)
        self.assertAlmostEqual(found["all_hosts_up_share"], 0.99**64)

        def enough(spares):
            hosts = 64 + spares
            return sum(
                math.comb(hosts, down) * 0.01**down * 0.99 ** (hosts - down)
                for down in range(spares + 1)
            )

        self.assertEqual(found["spare_hosts"], next(n for n in range(64) if enough(n) >= 0.99))


class Search(unittest.TestCase):
    def test_pruning_changes_nothing_and_each_plan_is_its_estimate(self):
        for framework in "torchtitan", "megatron":
            line = ["plan", *JOB.split(), "--framework", framework]
            plans, unpruned = (answer(*line, *more)["plans"] for more in ([], ["--no-prune"]))
            self.assertEqual([p["settings"] for p in plans], [p["settings"] for p in unpruned])
            for plan in plans:
                self.assertTrue(plan[framework])
                flags = [
                    f"--{key.replace('_', '-')}={value}"
                    for key, value in plan["settings"].items()
                    if value
                ]
                self.assertEqual(estimate(shlex.join(flags))["step_seconds"], plan["step_seconds"])

    def test_both_kinds_are_ranked_by_dollars_with_their_own_options(self):
        line = "plan llama3.1-8b --tokens 100B --days 30 --seq 4k --batch 64 --max-chips 64"
        plans = answer(*line.split(), "--chip", "v6e,h100,a100", "--framework", "megatron")["plans"]
        dollars = [plan["run_dollars"] for plan in plans]
        self.assertEqual(dollars, sorted(dollars))
        self.assertEqual({plan["settings"]["chip"] for plan in plans}, {"v6e", "h100", "a100-80gb"})
        for plan in plans:
            is_tpu = plan["settings"]["chip"] == "v6e"
            self.assertEqual((bool(plan["maxtext"]), bool(plan["megatron"])), (is_tpu, not is_tpu))
        self.assertFalse(any(plan["torchtitan"] for plan in answer(*line.split())["plans"]))

    def test_advice_and_remedies_do_what_they_say(self):
        for flags in (
            "--tp 8 --compile off --micro-batch 1",
            "--framework megatron --zero 0 --grad-accum 1",
        ):
            before = estimate(flags)
            self.assertTrue(before["advice"])
            for advice in before["advice"]:
                after = estimate(f"{flags} {advice['flags']}")
                self.assertTrue(after["fits"], advice)
                if before["fits"]:
                    self.assertAlmostEqual(
                        before["step_seconds"] - after["step_seconds"], advice["gain_seconds"]
                    )


class BadInput(unittest.TestCase):
    def assert_refused(self, line, cause):
        done = run(*line.split())
        self.assertEqual(done.returncode, 2, line)
        self.assertIn(cause, done.stderr, line)

    def test_a_flag_of_the_other_kind_of_chip_is_named(self):
        for_tpus = (
            "--twisted|--topology 4x8|--slices 2|--sparsecore-offload on|--mtu 1500|--dead 1,1|"
            "--layers scanned|--framework maxtext|--remat minimal|--offload optimizer|--task dpo"
        )
        for_gpus = (
            "--node-size 4|--node-link 1Tbps|--framework megatron|--compile off|"
            "--virtual-stages 2|--remat selective_op"
        )
        for hardware, flags in ("--chip h100 --chips 32", for_tpus), ("--slice v6e-32", for_gpus):
            for flag in flags.split("|"):
                for command in "estimate", "plan":
                    self.assert_refused(
                        f"{command} llama3.1-8b --batch 64 {hardware} {flag}", flag.split()[0]
                    )

    def test_the_cause_is_named(self):
        for line, cause in [
            (f"estimate {JOB} --chips 12", "--chips 8 or 16"),
            (f"estimate {JOB} --node-link 400", "give its unit"),
            (f"estimate {JOB} --micro-batch 3", "--micro-batch 3"),
            (f"estimate {JOB} --pp 8 --virtual-stages 5", "--virtual-stages 5"),
            ("plan gpt2 --chip gb200 --tokens 1B --days 1", "--price gb200="),
            ("goodput --chip h100 --chips 64 --no-ocs", "--no-ocs"),
            ("topology --chip h100 --chips 64", "is a GPU"),
        ]:
            self.assert_refused(line, cause)

    def test_a_usual_layout_gets_no_warning(self):
        self.assertFalse(estimate("--framework megatron --tp 8 --pp 4").get("warnings"))

    def test_an_unknown_word_of_settings_is_named(self):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "runs.csv")
            for word in "micro_bach=1", "schedule=gpipe", "fsdp_strategy=SOME":
                table.write_text(
                    "model,chip,chips,seq,batch,settings,step_seconds\n"
                    f"gpt2,h100,8,1024,8,zero=0 {word},1\n"
                )
                self.assert_refused(f"validate {table}", word)

    def test_a_chip_file_adds_a_gpu_and_an_old_one_keeps_its_torus(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "chip.json")
            (gpu,), (tpu,) = (answer("chips", name)["chips"] for name in ("h100", "v6e"))
            for chip, name, framework in (gpu, "mine", "torchtitan"), (tpu, "h100", "maxtext"):
                path.write_text(json.dumps({**chip, "name": name, "like": None, "aliases": []}))
                self.assertTrue(estimate(f"--chip-file {path} --chip {name}")[framework])
