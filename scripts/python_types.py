"""Writes python/podplan/_commands.pyi and results.pyi. Usage: python_types.py PROGRAM

Keywords come from the commands' tables. No table lists the JSON keys, so their types are those
of the answers to every example in the help and the manual, and to RARE_QUESTIONS.
"""

import json
import keyword
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python/podplan"
TABLES = runpy.run_path(str(PACKAGE / "_tables.py"))  # Importing the package needs it installed.
HEADER = "# Written by scripts/python-types. Do not edit.\n# fmt: off\n# ruff: noqa\n"
# A measure may happen to be whole in every example, where a count always is.
MEASURE = re.compile(
    r"(^|_)(seconds?|bytes|flops|dollars|days|hours|share|ratio|fraction|probability|factor|rate"
    r"|mfu|error|speedup|slowdown|kg|kwh|watts|per|mean|median|low|high|value|goodput)(_|$)"
)
# As attributes, these keys would hide a method, or a type that the stubs use.
RESERVED = {*dir(dict), "bool", "float", "int", "list", "str"}
# A type checker refuses a key that no answer showed, so these show the ones that no example does.
RARE_QUESTIONS = [
    "podplan goodput --chip h100 --chips 256 --host-availability 99%",
    "podplan infer qwen3-8b --slice v6e-4 --rate 5 --prefill-slices 1",
    "podplan models quantized.json",
    "podplan plan llama3.1-8b --chip h100 --chips 8 --seq 2k --batch 8 --framework megatron",
    "podplan plan llama3.1-8b --chip h100 --chips 8 --seq 2k --batch 8 --framework torchtitan",
]
QUANTIZED_CONFIG = {
    "model_type": "gpt2",
    "n_embd": 768,
    "n_head": 12,
    "n_layer": 12,
    "n_positions": 1024,
    "vocab_size": 50257,
    "quantization_config": {"quant_method": "fp8"},
}
# The keys of these classes, and of those within them, depend on the file that was explained.
OPEN_CLASSES = ("ExplainFacts", "ExplainChange")
RESULTS_START = """\
from typing import Any, ClassVar

from ._result import Record, Result

# Record and Result have any attribute. These two take that back, so that a misspelt one is refused.
class _ClosedRecord(Record):
    __getattr__: ClassVar[None]  # type: ignore[assignment, misc]

class _ClosedResult(Result):
    __getattr__: ClassVar[None]  # type: ignore[assignment, misc]

"""


def manual_examples(folder: Path) -> list[str]:
    """The manual's command lines. The files that it shows for them are written in `folder`."""
    lines = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for info, body in re.findall(r"^```([^\n]*)\n(.*?)^```\n", page.read_text(), re.M | re.S):
            if name := re.search(r"file=(\S+)", info):
                (folder / name[1]).write_text(body)
            if info == "sh":
                lines += re.findall(r"^(?:\./)?(podplan .*)", body.replace("\\\n", ""), re.M)
    return lines


def answers(program: str, tables: dict[str, Any]) -> dict[str, list[Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for inputs in ("data", "examples"):
            (folder / inputs).symlink_to(ROOT / inputs)
        environment = {**os.environ, "XDG_CACHE_HOME": name, "HF_HUB_OFFLINE": "1"}
        lines = [line for table in tables.values() for line in table["examples"]]
        lines += manual_examples(folder) + RARE_QUESTIONS
        (folder / "quantized.json").write_text(json.dumps(QUANTIZED_CONFIG))
        # An estimate has the keys of a plan, so it is asked the same questions too.
        lines += [line.replace(" plan ", " estimate ") for line in lines]
        calls = {tuple(shlex.split(line, comments=True)[1:]): None for line in lines}

        def ask(command: str) -> list[Any]:
            """In order, since an example may read what the one before it wrote."""
            printed = [
                subprocess.run(
                    [program, *call, "--json"],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                ).stdout
                for call in calls
                if call[0] == command and not {"|", ">", "<", "--help"} & set(call)
            ]
            return [json.loads(text) for text in printed if text]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(tables, pool.map(ask, tables), strict=True))


def title(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


class Classes:
    """The classes of the results. Objects of one shape share the first one's class."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.text: list[str] = []

    def attributes(self, owner: str, objects: list[dict[str, Any]]) -> str:
        values: dict[str, list[Any]] = {}
        for each in objects:
            for key, value in each.items():
                values.setdefault(key, []).append(value)
        return "".join(
            f"    {key}: {self.type_of(owner, key, values[key])}\n"
            for key in sorted(values)
            if key.isidentifier() and not keyword.iskeyword(key) and key not in RESERVED
        )

    def record(self, name: str, objects: list[dict[str, Any]]) -> str:
        is_table = not all(re.fullmatch(r"[a-z]\w*", key) for each in objects for key in each)
        body = "" if is_table else self.attributes(name, objects)
        if body and body not in self.names:
            while name.endswith("Result") or name in self.names.values():
                name += "Record"
            self.names[body] = name
            base = "Record" if name.startswith(OPEN_CLASSES) else "_ClosedRecord"
            self.text.append(f"class {name}({base}):\n{body}")
        return self.names[body] if body else "Record"

    def type_of(self, owner: str, key: str, values: list[Any]) -> str:
        kinds = {type(value) for value in values} - {type(None)}
        if kinds == {dict}:
            name = owner if owner == title(key) else owner + title(key)
            kind = self.record(name, [each for each in values if each is not None])
        elif kinds == {list}:
            items = [item for each in values for item in each or []]
            one = key.removesuffix("s") if {type(item) for item in items} == {dict} else key
            kind = f"list[{self.type_of(owner, one, items)}]"
        elif kinds and kinds <= {int, float}:
            is_measure = float in kinds or MEASURE.search(key) or owner.endswith("Breakdown")
            kind = "float" if is_measure else "int"
        elif kinds in ({str}, {bool}):
            kind = kinds.pop().__name__
        else:
            return "Any"
        return f"{kind} | None" if None in values else kind

    def add_result(self, command: str, found: list[Any]) -> None:
        if not found:
            sys.exit(f"no example of `podplan {command}` gave an answer")
        body = self.attributes(title(command), [{"warnings": [""]}, *found])
        self.text.append(f"class {title(command)}Result(_ClosedResult):\n{body}")


def results_stub(found: dict[str, list[Any]]) -> str:
    classes = Classes()
    for command, examples in found.items():
        classes.add_result(command, examples)
    return HEADER + RESULTS_START + "\n".join(classes.text)


def function(command: str, table: dict[str, Any]) -> str:
    first, keywords = TABLES["argument"](table), TABLES["keywords"](table)
    if not first:
        lines = ["*"]
    elif table["most_arguments"] > 1:
        lines = [f"*{first.name}: {first.annotation}"]
    else:
        default = "" if table["fewest_arguments"] else " = None"
        marks = ["*"] if table["arguments"] == "MODEL" else ["/", "*"]
        lines = [f"{first.name}: {first.annotation}{default}", *marks]
    lines += [f"{each.name}: {each.annotation} = {each.default}" for each in keywords]
    described = "".join(f"        {each.name}: {each.help}\n" for each in keywords)
    return (
        f"def {command}(\n"
        + "".join(f"    {line},\n" for line in lines)
        + f") -> results.{title(command)}Result:\n"
        + f'    r"""{table["summary"]}.\n\n    Args:\n{described}    """\n'
    )


def commands_stub(tables: dict[str, Any]) -> str:
    imports = (
        "from collections.abc import Callable, Sequence\nfrom os import PathLike\n"
        "from typing import Any\n\nfrom . import results\n\n"
    )
    return HEADER + imports + "\n".join(function(*each) for each in tables.items())


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    tables = TABLES["load"](program)
    results = results_stub(answers(program, tables))
    (PACKAGE / "_commands.pyi").write_text(commands_stub(tables))
    (PACKAGE / "results.pyi").write_text(results)


if __name__ == "__main__":
    main()
