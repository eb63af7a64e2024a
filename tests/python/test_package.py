"""The Python package against the command line."""

import copy
import html
import json
import math
import pickle
import pydoc
import re
import tempfile
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.package import installed, oracle
from support.program import answer, run, shared

JOB = {"slice": "v5p-256", "seq": 8192, "batch": 512}
FLAGS = ["--slice", "v5p-256", "--seq", "8k", "--batch", 512]


class Package(unittest.TestCase):
    def setUp(self):
        self.podplan = installed()
        warnings.simplefilter("ignore", self.podplan.PodplanWarning)

    def test_every_command_is_a_function_with_its_help(self):
        listed = run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
        commands = re.findall(r"^  (\S+) ", listed, re.M)
        self.assertIn("plan", commands)
        for name in commands:
            self.assertIn(name, self.podplan.__all__)
            self.assertEqual(getattr(self.podplan, name).__doc__, run(name, "--help").stdout)

    def test_help_shows_the_signature(self):
        shown = pydoc.render_doc(self.podplan.estimate, renderer=pydoc.plaintext)
        self.assertRegex(shown, r"(?s)\nestimate\(\s*model: .* grad_accum: .*--grad-accum")

    def test_a_result_reads_as_a_dict(self):
        result = self.podplan.estimate(model="llama3.1-70b", **JOB)
        self.assertEqual(dict(result), answer("estimate", "llama3.1-70b", *FLAGS))
        self.assertEqual(("fits" in result, "plans" in result), (True, False))

    def test_numpys_values_are_taken_as_pythons(self):
        numpy, topology = oracle("numpy"), self.podplan.topology
        for twisted in (True, False):
            given = topology(
                torus=numpy.array([4, 4, 8]),
                dead=[tuple(numpy.arange(3))],
                twisted=numpy.bool_(twisted),
            )
            self.assertEqual(
                given.to_dict(), topology(torus="4x4x8", dead="0,1,2", twisted=twisted).to_dict()
            )

    def test_attributes_are_the_json(self):
        result = self.podplan.estimate(
            "llama3.1-70b", **JOB, fsdp=-1, grad_accum=2, twisted=True, lora=None
        )
        flags = ["estimate", "llama3.1-70b", *FLAGS, "--grad-accum", 2, "--twisted"]
        expected = answer(*flags)
        for key, value in expected.items():
            self.assertEqual(repr(getattr(result, key)), repr(value), key)
        self.assertEqual(result.settings.grad_accum, 2)
        self.assertEqual(str(result), run(*flags).stdout)
        self.assertEqual(pickle.loads(pickle.dumps(result)).settings.fsdp, 128)
        self.assertEqual(copy.deepcopy(result), expected)
        with self.assertRaisesRegex(AttributeError, "step_seconds"):
            _ = result.step

    def test_a_list_repeats_an_option_or_is_refused(self):
        self.assertEqual(
            self.podplan.allreduce(mesh="4x4", dead=["0,0", "3,3"], bytes=1e6).live_chips, 14
        )
        with self.assertRaisesRegex(ValueError, "does not repeat"):
            self.podplan.estimate("gpt2", slice="v5e-8", batch=[8, 128])

    def test_tuples_and_dicts_are_shapes_places_and_prices(self):
        self.assertEqual(
            self.podplan.topology(torus=(4, 4, 8), dead=[(1, 2, 3), "0,0,0"]).to_dict(),
            self.podplan.topology(torus="4x4x8", dead=["1,2,3", "0,0,0"]).to_dict(),
        )
        job = dict(batch=64, tokens="1B", days=9)
        self.assertEqual(
            self.podplan.plan("gpt2", chip=["v5e", "v6e"], price={"v5e": 0.1}, **job).plans,
            self.podplan.plan("gpt2", chip="v5e,v6e", price="v5e=0.1", **job).plans,
        )

    def test_a_model_may_be_its_config_as_a_dict(self):
        path = shared("samples/hf/llama-3.1-70b.json")
        config = {**json.loads(path.read_text()), "unused": object()}
        self.assertEqual(
            self.podplan.estimate(config, **JOB).step_seconds,
            self.podplan.estimate(path, **JOB).step_seconds,
        )
        with self.assertRaisesRegex(self.podplan.InvalidInput, "hidden_size"):
            self.podplan.estimate({**config, "hidden_size": -1}, **JOB)

    def test_html_writes_the_report(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "chips.html")
            self.assertEqual(self.podplan.chips(html=path).to_html(), path.read_text())
            with self.assertRaises(self.podplan.InvalidInput):
                self.podplan.chips(html=Path(folder, "profile.pb"))
            with self.assertRaisesRegex(self.podplan.FileError, "cannot write"):
                self.podplan.chips(html=Path(folder, "absent/chips.html"))

    def test_failures_are_exceptions_with_the_c_message(self):
        with self.assertRaises(self.podplan.InvalidInput) as caught:
            self.podplan.estimate("gpt2", slice="v5e-7")
        self.assertIn(str(caught.exception), run("estimate", "gpt2", "--slice", "v5e-7").stderr)
        for options in (
            {"slise": "v5e-8"},
            {"slice": "v5e-8\0"},
            {"slice": "v5e-8", "seq": math.nan},
        ):
            self.assertRaises(ValueError, self.podplan.estimate, "gpt2", **options)
        self.assertRaises(OSError, self.podplan.validate, "/absent/runs.csv")
        with self.assertRaises(self.podplan.NoAnswer) as caught:
            self.podplan.plan("llama3.1-70b", slice="v5e-8", seq="8k", batch=8)
        self.assertTrue(caught.exception.result.advice)

    def test_warnings_are_pythons(self):
        with self.assertWarnsRegex(self.podplan.PodplanWarning, "LoRA") as caught:
            self.podplan.estimate("gpt2", slice="v5e-8", batch=64, lora=8)
        self.assertEqual(caught.filename, __file__)

    def test_threads_agree_with_one(self):
        def step_seconds(batch):
            return self.podplan.estimate("gpt2", slice="v5e-8", batch=batch).step_seconds

        batches = range(8, 800, 8)
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(
                list(pool.map(step_seconds, batches)), list(map(step_seconds, batches))
            )

    def test_threads_may_share_a_result(self):
        expected = self.podplan.estimate("llama3.1-70b", **JOB).to_html()
        with ThreadPoolExecutor(4) as pool:
            for _ in range(20):
                result = self.podplan.estimate("llama3.1-70b", **JOB)
                pages = [pool.submit(result.to_html) for _ in range(3)]
                self.assertIn("ici_fsdp_parallelism=128", result.maxtext)
                self.assertEqual([page.result() for page in pages], [expected] * 3)

    def test_a_config_that_changes_is_read_again(self):
        config = {
            "model_type": "gpt2",
            "n_embd": 768,
            "n_head": 12,
            "n_positions": 1024,
            "vocab_size": 1000,
        }
        with tempfile.TemporaryDirectory() as folder:
            path, results = Path(folder) / "config.json", []
            for layers in (2, 4, 2):
                path.write_text(json.dumps({**config, "n_layer": layers}))
                results.append(self.podplan.estimate(path, slice="v5e-8", batch=64))
        first, second, third = results  # Their advice comes after the file has gone.
        self.assertEqual(second.parameters - first.parameters, 2 * (12 * 768**2 + 13 * 768))
        self.assertEqual(first.to_dict(), third.to_dict())

    def test_one_calls_price_does_not_reach_the_next(self):
        def dollars(**options):
            return self.podplan.estimate("gpt2", slice="v5e-8", tokens="1B", **options).run_dollars

        listed = dollars()
        self.assertEqual(dollars(price=0), 0)
        self.assertEqual(dollars(), listed)

    def test_a_notebook_gets_the_report(self):
        result = self.podplan.chips()
        self.assertEqual(
            html.unescape(re.search('srcdoc="([^"]*)"', result._repr_html_())[1]), result.to_html()
        )

    def test_plans_become_rows(self):
        oracle("pandas")
        result = self.podplan.plan("llama3.1-70b", **JOB, top=4)
        frame = result.to_pandas()
        self.assertEqual(
            list(frame["settings.fsdp"]), [plan.settings.fsdp for plan in result.plans]
        )
        self.assertEqual(len(result.to_pandas("advice")), len(result.advice))
        self.assertIn("v5p", list(self.podplan.chips().to_pandas()["name"]))
        self.assertEqual(len(self.podplan.estimate("gpt2", slice="v5e-8").to_pandas()), 1)

    def test_a_plan_gives_its_mesh_and_maxtext_options(self):
        base = shared("samples/maxtext/base.yml").read_text()
        names = re.findall(r"^(\w+):", base, re.M)
        axes = re.findall(r"\w+", re.search(r"^mesh_axes: (.*)", base, re.M)[1])
        for model in ("llama3.1-70b", "mixtral-8x7b"):
            for plan in self.podplan.plan(model, **JOB, slices=2, top=10).plans:
                shape, options = self.podplan.mesh_shape(plan), self.podplan.maxtext_options(plan)
                self.assertEqual(list(shape), [axis for axis in axes if axis in shape])
                self.assertEqual(math.prod(shape.values()), 256)
                self.assertLessEqual(set(options), set(names))
                for axis, size in shape.items():
                    within, across = (
                        int(options.get(f"{net}_{axis}_parallelism", 1)) for net in ("ici", "dcn")
                    )
                    self.assertEqual(within * across, size, axis)

    def test_maxtext_values_have_the_types_and_choices_of_base_yml(self):
        base = shared("samples/maxtext/base.yml").read_text()
        defaults = dict(re.findall(r"^ *(\w+): *([^\s#]*)", base, re.M))
        jobs = [
            {},
            {"precision": "int8", "optimizer": "sgd", "attention": "plain", "vocab_tiling": 4},
            {"precision": "fp8", "mu_dtype": "bf16", "grad_dtype": "bf16"},
            {"remat": "save:out_proj;offload:decoder_layer_input", "offload": "optimizer"},
            {"remat": "save_dot_except_mlp", "weight_dtype": "bf16", "pp": 2, "grad_accum": 2},
            {"remat": "qkv_proj_offloaded", "lora": 8, "weight_dtype": "int4"},
            {"remat": "minimal", "cp": 2},
        ]
        dropping = [{"capacity_factor": 1.25}]
        for model, own_jobs in (("llama3.1-8b", []), ("mixtral-8x7b", dropping)):
            for job in jobs + own_jobs:
                options = self.podplan.maxtext_options(self.podplan.estimate(model, **JOB, **job))
                self.assertEqual(options.pop("model_name"), model)
                for name, value in options.items():
                    if name.startswith("lora."):  # MaxText declares these in types.py alone.
                        continue
                    if name.endswith("_calibration_method"):  # Qwix lists their choices.
                        self.assertIn(name, defaults)
                        continue
                    with self.subTest(name=name, value=value):
                        self.check_value(name, str(value), defaults, base)

    def check_value(self, name, value, defaults, base):
        default = defaults[name].lower()
        if default in ("true", "false"):
            self.assertIn(value.lower(), ("true", "false"))
        elif re.fullmatch(r"-?\d+", default):
            self.assertRegex(value, r"^-?\d+$")
        elif re.fullmatch(r"-?\d+\.\d*", default):
            self.assertTrue(math.isfinite(float(value)))
        elif name.endswith("dtype"):
            self.assertIn(f'"{value}"', (defaults["dtype"], defaults["weight_dtype"]))
        else:  # The choices are in the comments of its paragraph.
            paragraph = next(p for p in base.split("\n\n") if re.search(rf"^ *{name}:", p, re.M))
            self.assertIn(value, re.findall(r"\w+", paragraph))
