"""`infer` under load: a server, a trace and the search."""

import json
import shlex
import tempfile
import unittest
from pathlib import Path

from support.program import answer, run

SMALL = ["infer", "qwen3-8b", "--slice", "v6e-1"]
LOADED = [*SMALL, "--rate", 4, "--requests", 500, "--prompt", 2000, "--output", 100]
SEARCH = ["infer", "qwen3-32b", "--rate", 20, "--prompt", 2000, "--output", 300]
FIGURES = ["output_tokens_per_second", "ttft_p99_seconds", "tpot_p99_seconds"]


def figures(result):
    return [result[key] for key in FIGURES]


class Case(unittest.TestCase):
    def file(self, content, name="trace.csv"):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def assert_refused(self, status, part, *arguments):
        done = run(*arguments)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(part, done.stderr)


class Server(Case):
    def test_one_client_sees_what_a_batch_of_one_does(self):
        lengths = ["--prompt", 2048, "--output", 200, "--server", "vllm"]
        alone, batch = answer(*SMALL, *lengths, "--concurrency", 1), answer(*SMALL, *lengths)
        self.assertAlmostEqual(
            alone["ttft_mean_seconds"] / batch["first_token_seconds"], 1, delta=0.01
        )
        self.assertAlmostEqual(
            alone["tpot_mean_seconds"] / batch["decode_seconds_per_token"], 1, delta=0.02
        )

    def test_the_highest_rate_is_the_edge(self):
        over = answer(*SMALL, "--rate", 1000)
        most = over["max_requests_per_second"]
        self.assertFalse(over["sustains_rate"])
        self.assertAlmostEqual(over["requests_per_second"], most)
        for share, grows in [(0.93, False), (1.07, True)]:
            short, long = (
                answer(*SMALL, "--rate", share * most, "--requests", count)["ttft_mean_seconds"]
                for count in (4000, 16000)
            )
            self.assertEqual(long > 2 * short, grows)

    def test_each_mechanism_moves_its_figure(self):
        base = answer(*LOADED)
        for flags, key, lowest, highest in [
            ("--prefix-hit 0.9", "ttft_mean_seconds", 0, 0.5),
            ("--speculative 3:0.8", "tpot_mean_seconds", 0.3, 0.7),
            ("--speculative 3:0", "tpot_mean_seconds", 1.05, 3),
            ("--hbm-share 0.52", "ttft_p99_seconds", 3, 1e6),
            ("--prefill-slices 1", "tpot_p99_seconds", 0.3, 0.8),
            ("--prefill-slices 1", "dollars_per_hour", 2, 2),
            ("--slices 4", "tpot_mean_seconds", 0.4, 0.9),
        ]:
            with self.subTest(flags):
                ratio = answer(*LOADED, *flags.split())[key] / base[key]
                self.assertTrue(lowest <= ratio <= highest, ratio)

    def test_a_seed_settles_the_answer(self):
        self.assertEqual(answer(*LOADED), answer(*LOADED, "--seed", 0))
        self.assertNotEqual(figures(answer(*LOADED)), figures(answer(*LOADED, "--seed", 1)))

    def test_ranks_spare_the_copies_of_a_latent_cache(self):
        line = ["infer", "deepseek-v2-lite", "--slice", "v6e-4", "--concurrency", 16]
        ranked, copied = answer(*line), answer(*line, "--attention-dp", 1)
        self.assertEqual(ranked["settings"]["attention_dp"], 4)
        self.assertAlmostEqual(
            copied["kv_cache_bytes_per_device"] / ranked["kv_cache_bytes_per_device"], 4, delta=0.2
        )
        self.assertGreater(ranked["weight_bytes_per_device"], copied["weight_bytes_per_device"])

    def test_advice_gives_the_rate_that_it_promises(self):
        line = ["infer", "qwen3-8b", "--slice", "v6e-8", "--rate", 20]
        result = answer(*line)
        self.assertTrue(result["advice"])
        for advice in result["advice"]:
            rate = answer(*line, *advice["flags"].split())["max_requests_per_second"]
            self.assertAlmostEqual(
                1 / result["max_requests_per_second"] - 1 / rate, advice["gain_seconds"]
            )

    def test_bad_input_names_its_cause(self):
        for status, part, flags in [
            (2, "30s or 30ms", "--rate 1 --max-tpot 30"),
            (2, "not both", "--rate 1 --concurrency 4"),
            (2, "--max-seqs", "--rate 1 --batch 4"),
            (2, "when the requests come", "--requests 100"),
            (2, "50128 tokens", "--rate 1 --prompt 50000"),
            (1, "30128 tokens", "--rate 1 --prompt 30000 --hbm-share 0.52"),
            (1, "the weights take", "--rate 1 --hbm-share 0.3"),
            (2, "3:0.7", "--rate 1 --speculative 3"),
            (2, "has none", "--rate 1 --ep 2"),
            (2, "at least the 256", "--rate 1 --max-seqs 256 --max-batched-tokens 128"),
            (1, "one request at a time", "--rate 1 --max-tpot 1ms"),
        ]:
            with self.subTest(flags):
                self.assert_refused(status, part, *SMALL, *flags.split())


class BatchInVllm(Case):
    def test_a_line_is_given_only_if_vllm_starts_and_with_vllms_own_time(self):
        starts = []
        for job in (
            "deepseek-v3 --slice tpu7x-16",
            "deepseek-v3 --slice tpu7x-32",
            "qwen3-30b-a3b --slice v6e-4",
            "llama4-maverick --slice v6e-32",
        ):
            loop = answer("infer", *job.split(), "--batch", 64)
            server = run("infer", *job.split(), "--concurrency", 1, "--tp", loop["tp"])
            starts.append(server.returncode == 0)
            self.assertTrue(loop["fits"], job)
            self.assertEqual(loop["vllm_command"] is not None, starts[-1], job)
            if starts[-1]:
                asked = answer("infer", *job.split(), "--batch", 64, "--server", "vllm")
                self.assertEqual(loop["vllm_command"], asked["vllm_command"])
                self.assertEqual(
                    loop["vllm_decode_seconds_per_token"], asked["decode_seconds_per_token"]
                )
            else:
                self.assertIn("no options for vLLM", loop["warnings"][0])
        self.assertEqual(starts, [False, True, True, False])

    def test_the_default_prompt_fits_the_models_context(self):
        for load in ([], ["--concurrency", 2]):
            result = answer("infer", "gpt2", "--slice", "v6e-1", *load)
            self.assertIn("--max-model-len 1024", result["vllm"])
            self.assertFalse(result.get("warnings"))


class Trace(Case):
    CLEAN = "prompt,output,arrival_seconds\n1200,30,0\n100,1000,0.5\n2000,20,0.75\n"

    def test_a_saved_spreadsheet_gives_the_clean_result(self):
        clean = answer(*SMALL, "--requests", self.file(self.CLEAN))
        self.assertEqual(clean["simulated_requests"], 3)
        self.assertIn("--max-model-len 2020 ", clean["vllm"])
        for saved in [
            "\ufeffMonday\r\nOutput;Prompt;Arrival Seconds\r\n30;1200;0\r\n;;\r\n1000;100;0,5\r\n"
            "20;2000;0,75\r\n",
            ',prompt_tokens,output_tokens,arrival_seconds\n2,"2,000",20,100.75\n0,"1,200",30,100\n'
            '1,100,"1,000",100.5\n',
            self.CLEAN.replace(",", "\t").encode("utf-16"),
        ]:
            with self.subTest(saved):
                self.assertEqual(answer(*SMALL, "--requests", self.file(saved)), clean)

    def test_a_table_that_comes_too_fast_is_warned_of(self):
        rows = "".join(f"2000,100,{index / 100}\n" for index in range(200))
        result = answer(*SMALL, "--requests", self.file("prompt,output,arrival_seconds\n" + rows))
        self.assertIn("100 requests a second are above the highest rate", result["warnings"][0])

    def test_lengths_alone_are_sent_by_clients(self):
        table = self.file("prompt,output,count\n500,50,24\n")
        self.assertEqual(
            figures(answer(*SMALL, "--requests", table, "--concurrency", 8)),
            figures(
                answer(
                    *SMALL, "--prompt", 500, "--output", 50, "--concurrency", 8, "--requests", 24
                )
            ),
        )

    def test_faults_are_named(self):
        for part, text in [
            ("line 3, of 90010 tokens", "prompt,output,arrival_seconds\n5,5,1\n90000,10,0\n"),
            ("arival_seconds", "prompt,output,arival_seconds\n5,5,0\n"),
            ("line 2, column output", "prompt,output,arrival_seconds\n5,,0\n"),
            ("#N/A", "prompt,output,arrival_seconds\n5,5,0\n#N/A,5,1\n"),
            ('no column "output"', "prompt,id\n5,5\n"),
            ("no request", "prompt,output\n"),
        ]:
            with self.subTest(part):
                self.assert_refused(2, part, *SMALL, "--requests", self.file(text))


class Search(Case):
    def test_a_short_table_at_a_rate_gets_what_that_rate_needs_for_long(self):
        targets = ["--max-ttft", "1s", "--max-tpot", "30ms", "--chip", "v6e"]
        table = self.file("prompt,output\n" + "2000,300\n" * 100)
        short = answer(*SEARCH[:4], "--requests", table, *targets)
        self.assertEqual(short["dollars_per_hour"], answer(*SEARCH, *targets)["dollars_per_hour"])

    def test_a_list_of_chips_gives_the_cheapest_of_each_alone(self):
        search = ["infer", "qwen3-8b", "--rate", 3, "--max-tpot", "30ms", "--chip"]
        both, *alone = (answer(*search, chips) for chips in ("v5e,h100", "v5e", "h100"))
        self.assertEqual(both["dollars_per_hour"], min(each["dollars_per_hour"] for each in alone))
        self.assert_refused(2, "gb200", *search, "v5e,abacus")

    def test_deployments_meet_the_targets_with_no_slice_to_spare(self):
        line = [*SEARCH, "--max-ttft", "1s", "--max-tpot", "30ms"]
        found = answer(*line, "--chip", "v6e")["deployments"]
        costs = [each["dollars_per_million_tokens"] for each in found]
        self.assertGreater(len(found), 1)
        self.assertEqual(costs, sorted(costs))
        for each in found[:3]:
            self.assertLessEqual(each["ttft_p99_seconds"], 1)
            self.assertLessEqual(each["tpot_p99_seconds"], 0.03)
            again = answer(*line, *shlex.split(each["flags"]))
            self.assertEqual(figures(again), figures(each))
            self.assertEqual(again["vllm"], each["vllm"])
            slices = each["settings"]["slices"]
            if slices > 1:
                fewer = answer(*line, *shlex.split(each["flags"]), "--slices", slices - 1)
                self.assertTrue(
                    not fewer["meets_targets"] or fewer["max_requests_per_second"] * 0.95 < 20
                )

    def test_the_search_follows_prices(self):
        line = ["infer", "qwen3-1.7b", "--rate", 2, "--weight-dtype", "fp8"]
        self.assertEqual(answer(*line)["settings"]["chip"], "v5e")
        self.assertEqual(answer(*line, "--price", "v6e=0.1")["settings"]["chip"], "v6e")

    def test_impossible_targets_give_the_nearest(self):
        done = run(*SEARCH, "--chip", "tpu7x", "--max-tpot", "1ms", "--json")
        self.assertEqual(done.returncode, 1)
        self.assertIn("the nearest is", done.stderr)
        result = json.loads(done.stdout)
        self.assertEqual(result["deployments"], [])
        self.assertTrue(result["nearest"]["sustains_rate"])
        self.assertFalse(result["nearest"]["meets_targets"])

    def test_the_report_marks_the_chosen_load(self):
        page = self.file("", "report.html")
        answer("infer", "qwen3-8b", "--chip", "v6e", "--rate", 10, "--html", page)
        self.assertEqual(page.read_text().count("ring></i>this load"), 3)
