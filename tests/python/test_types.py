"""The signatures and the stubs against the program, and what mypy makes of them."""

import ast
import inspect
import os
import re
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

from support.package import FOLDER, installed, oracle
from support.program import ROOT, answer, run

STALE = "run scripts/python-types"
JOB = {"slice": "v5e-8", "batch": 64}
# Each line with a comment must give that error, and no other line any.
USER_PROGRAM = """\
from pathlib import Path
import podplan
from podplan.results import Plan
result = podplan.plan("gpt2", chip=["v5e"], price={"v5e": 1.2}, seq="8k", html=Path("a.html"))
best: Plan = result.plans[0]
general: podplan.Result = result
shards: range = range(best.settings.fsdp)
seconds: float = podplan.estimate({"model_type": "gpt2"}, twisted=True).step_seconds
podplan.topology(torus=(4, 4, 8), dead=[(1, 2, 3), "0,0,0"])
podplan.explain("a.log", Path("b.log"))
podplan.to_pandas(result.plans)
podplan.to_pandas({8: result})
podplan.plan("gpt2", slise="v5e-8")  # call-arg
podplan.estimate("gpt2", top=3)  # call-arg
podplan.estimate(slice="v5e-8")  # call-arg
podplan.estimate("gpt2", batch=[8, 16])  # arg-type
podplan.estimate("gpt2", twisted="yes")  # arg-type
text: str = best.step_seconds  # assignment
best.step_secnds  # attr-defined
best.settings.fsbp  # attr-defined
result.step_seconds  # attr-defined
podplan.infer("gpt2").deployment  # attr-defined
print(best["a_later_key"], result["plans"], best.keys(), best.megatron_version, general.plans)
print(result.to_dict().plans, podplan.explain("a.log").facts.first_nan_step)
podplan.estimate_jax(abs, 1).fatcs  # attr-defined
"""
# Keys that are no typed attribute: those of a drawing, of what comes with `NoAnswer`, and of
# memory_peak["values"], which as an attribute is the dict's method.
UNTYPED_KEYS = {"frames", "leanest", "nearest", "values", "part", "bytes"}


def stub(name):
    body = ast.parse((ROOT / "python/podplan" / name).read_text()).body
    return {node.name: node for node in body if hasattr(node, "name")}


class Types(unittest.TestCase):
    def setUp(self):
        self.podplan = installed()
        warnings.simplefilter("ignore", self.podplan.PodplanWarning)

    def test_signatures_have_the_flags_of_the_help(self):
        functions = stub("_commands.pyi")
        listed = run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
        self.assertCountEqual(functions, re.findall(r"^  (\S+) ", listed, re.M), STALE)
        for name, function in functions.items():
            flags = set(re.findall(r"^  --([\w-]+)", run(name, "--help").stdout, re.M)) - {"json"}
            parameters = inspect.signature(getattr(self.podplan, name)).parameters.values()
            keywords = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
            spelt = {each.rstrip("_").replace("_", "-") for each in keywords - {"example"}}
            self.assertEqual(spelt, flags, name)
            self.assertEqual({each.arg for each in function.args.kwonlyargs}, keywords, STALE)

    def test_a_new_answer_has_the_types_of_the_stub(self):
        classes = stub("results.pyi")

        def check(value, annotation, path):
            if value is None or annotation == "Any":
                return
            kind = annotation.removesuffix(" | None")
            if kind.startswith("list["):
                for item in value:
                    check(item, kind[5:-1], path)
            elif kind in classes:
                known = {
                    each.target.id: ast.unparse(each.annotation) for each in classes[kind].body
                }
                for key in value.keys() - set(dir(dict)):
                    self.assertIn(key, known, f"{path}: {STALE}")
                    check(value[key], known[key], f"{path}.{key}")
            else:
                kinds = {"float": (int, float), "int": int, "str": str, "bool": bool}
                self.assertIsInstance(value, kinds.get(kind, dict), path)

        job = ["qwen3-8b", "--slice", "v6e-32", "--seq", 3072, "--batch", 96, "--tokens", "7B"]
        check(answer("estimate", *job), "EstimateResult", "estimate")
        check(answer("plan", *job), "PlanResult", "plan")

    def test_the_stub_has_every_key_that_a_view_names(self):
        """Or mypy would refuse it. What `explain` finds may have any key."""
        typed = {each.target.id for node in stub("results.pyi").values() for each in node.body}
        views = "".join(path.read_text() for path in ROOT.glob("src/views/*.c"))
        written = re.findall(r'pp_put_\w+\((?![^,]*chart_list)[^,;"]*,\s*"(\w+)"', views)
        self.assertIn("step_seconds", written)
        advice = f"{STALE}, with an example or one of its RARE_QUESTIONS that shows these"
        self.assertEqual(set(written) - typed - UNTYPED_KEYS, set(), advice)

    def test_the_defaults_of_a_signature_change_nothing(self):
        call = inspect.signature(self.podplan.chips).bind()
        call.apply_defaults()
        self.assertEqual(self.podplan.chips(*call.args, **call.kwargs).to_dict(), answer("chips"))

    def test_the_classes_can_be_imported(self):
        from podplan.results import Plan, PlanResult

        result = self.podplan.plan("gpt2", **JOB)
        self.assertIsInstance(result, PlanResult)
        self.assertIsInstance(result.plans[0], Plan)

    def test_mypy_finds_the_mistakes_and_nothing_else(self):
        mypy = ROOT / "build/lint-tools/bin/mypy"
        if not mypy.exists():
            self.skipTest("mypy is absent; scripts/lint installs it")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "user.py").write_text(USER_PROGRAM)
            cache = ROOT / "build/mypy-user"
            printed = subprocess.run(
                [mypy, "--strict", "--cache-dir", cache, "user.py"],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": FOLDER.name},
                capture_output=True,
                text=True,
            ).stdout
        lines = enumerate(USER_PROGRAM.splitlines(), 1)
        expected = [(f"user.py:{at}", line.split("# ")[1]) for at, line in lines if "# " in line]
        self.assertEqual(
            re.findall(r"^(\S+): error: .*\[(\S+)\]$", printed, re.M), expected, printed
        )

    def test_false_turns_an_option_off(self):
        def seconds(value):
            return self.podplan.estimate("llama3.1-8b", **JOB, scheduler_flags=value).step_seconds

        self.assertNotEqual(seconds("off"), seconds("on"))
        self.assertEqual([seconds(False), seconds(True)], [seconds("off"), seconds("on")])

    def test_lists_and_dicts_of_plans_become_frames(self):
        oracle("pandas")
        to_pandas, found = self.podplan.to_pandas, self.podplan.plan("gpt2", **JOB, top=3)
        estimate = self.podplan.estimate("gpt2", **JOB, tp=2)
        self.assertTrue(to_pandas(found.plans).equals(found.to_pandas()))
        self.assertTrue(to_pandas(found).equals(to_pandas(found.to_dict())))
        frame = to_pandas({"best": found, "mine": estimate})
        self.assertEqual(frame.loc["best", "step_seconds"], found.plans[0].step_seconds)
        self.assertEqual(frame.loc["mine", "settings.tp"], 2)
        self.assertEqual(len(to_pandas(plan for plan in found.plans[1:])), 2)
        self.assertEqual(len(to_pandas([])), 0)
