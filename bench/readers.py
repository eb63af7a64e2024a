"""How each reader of users' files grows: CPU time and peak memory at ten times the usual input.

Usage: python3 bench/readers.py
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
REPEATS = 3


class Reader(NamedTuple):
    name: str
    command: str  # What stands before the file.
    usual_rows: int
    header: str
    row: Callable[[int], str]
    footer: str = ""


LLAMA = "num_hidden_layers hidden_size intermediate_size num_attention_heads vocab_size"
CONFIG = '{"model_type": "llama", ' + "".join(f'"{key}": 128, ' for key in LLAMA.split())
READERS = [
    Reader(
        "embedding tables",
        "embed --slice v5p-128 --batch 64k",
        100,
        "name,rows,width,ids_per_example",
        lambda i: f"t{i},{1000 * (1 + i % 97)},64,{1 + i % 5}",
    ),
    Reader(
        "queue",
        "ocs --queue",
        200,
        "name,slice,hours",
        lambda i: f"j{i},4x4x{4 << i % 3},{1 + i % 7}",
    ),
    Reader(
        "runs",
        "validate",
        500,
        "model,slice,seq,batch,step_seconds",
        lambda i: f"llama3.1-8b,v6e-16,{1024 << i % 3},16,1",
    ),
    Reader(
        "lengths",
        "infer llama3.1-8b --slice v6e-4 --lengths",
        50_000,
        "id,length",
        lambda i: f"{i},{1 + i * 37 % 4000}",
    ),
    Reader(
        "requests",
        "infer llama3.1-8b --slice v6e-4 --requests",
        10_000,
        "prompt,output,arrival_seconds",
        lambda i: f"{1 + i * 37 % 2000},{1 + i * 11 % 300},{i / 5}",
    ),
    Reader(
        "faults",
        "topology --torus 32x32 --faults",
        10,
        "",
        lambda i: f"{3 * (i % 10)},{3 * (i // 10)}",
    ),
    Reader(
        "step log",
        "explain",
        10_000,
        "",
        lambda i: f"completed step: {i}, seconds: 2.0{i % 7}, TFLOP/s/device: 200, loss: 3.1",
    ),
    Reader(
        "tables in YAML",
        "embed --slice v5p-128 --batch 64k",
        100,
        "tables:",
        lambda i: f"- {{name: t{i}, rows: {1000 * (1 + i % 97)}, width: 64, ids_per_example: 2}}",
    ),
    Reader(
        "ids",
        "embed dlrm-mlperf --slice v4-64 --batch 32k --ids cat_0=",
        100_000,
        "",
        lambda i: str(i * i % 999_983),
    ),
    Reader(
        "config.json",
        "models",
        1000,
        CONFIG + '"id2label": {',
        lambda i: f'"{i}": "LABEL_{i}",',
        '"other": "none"}}',
    ),
    Reader("MaxText yml", "models", 1000, "model_name: llama3.1-8b", lambda i: f"setting_{i}: {i}"),
    Reader(
        "error in a log",
        "explain",
        10_000,
        "",
        lambda i: f"I0101 12:00:{i % 60:02}.000 {i} loader.py:12] Read shard {i}",
        (ROOT / "examples/explain/out-of-memory.txt").read_text(),
    ),
    Reader(
        "HLO",
        "explain --chip v6e",
        20_000,
        "HloModule chain\nENTRY main {\nv0 = bf16[512,512] parameter(0)",
        lambda i: f"v{i + 1} = bf16[512,512] "
        + (
            f"dot(v{i}, v0), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
            if i % 5 == 0
            else f"add(v{i}, v0)"
        ),
        "}",
    ),
]


def measure(command: str, path: Path) -> tuple[float, int]:
    """CPU seconds, and peak memory in the system's unit."""
    words = command.split()
    prefix = words.pop() if command.endswith("=") else ""
    line = [str(ROOT / "build/release/podplan"), *words, f"{prefix}{path}", "--json"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status != 0:
        raise RuntimeError(f"`podplan {command}` failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    subprocess.run([ROOT / "podplan", "--version"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for name, command, count, header, row, footer in READERS:
            costs = []
            for rows in (count, 10 * count):
                with path.open("w") as file:
                    file.write(f"{header}\n")
                    file.writelines(f"{row(i)}\n" for i in range(rows))
                    file.write(footer)
                costs.append(min(measure(command, path) for _ in range(REPEATS)))
            (seconds, memory), (more_seconds, more_memory) = costs
            print(
                f"{name:17}{count:>7,} rows in {seconds:.3f} s; ten times as many take "
                f"{more_seconds / seconds:.1f}x the time and {more_memory / memory:.1f}x the memory"
            )


if __name__ == "__main__":
    main()
