"""Input for the tests of the HTML report."""

import json
import shlex

from support.program import ROOT, run

HOSTILE = "</script><b>&lt"

# Each command in each of its modes, on a small job, and how many charts its report has.
MODES = {
    "plan llama3.1-70b --slice v5p-256 --seq 8k --batch 512 --tokens 1T": 3,
    "plan llama3.1-8b --chip v6e --seq 8k --batch 64": 3,
    "plan llama3.1-8b --chip v5p,h100 --seq 8k --batch 64 --tokens 100B --days 30": 3,
    "plan llama3.1-70b --slice v5e-8 --batch 8": 1,
    "estimate llama3.1-8b --chip h100 --chips 16 --seq 8k --batch 64": 2,
    "estimate llama3.1-8b --slice v5p-64 --task grpo --prompt 512 --output 1024 --batch 64": 2,
    "infer llama3.1-8b --slice v6e-4 --batch 48": 3,
    "infer llama3.1-8b --slice v6e-4 --prompt 200 --output 50 --concurrency 24": 3,
    "infer llama3.1-8b --chip v6e --rate 40 --prompt 2000 --output 20 --max-tpot 30ms": 4,
    "explain examples/explain/out-of-memory.txt": 0,
    "explain examples/explain/today.log --slice v5p-64": 0,
    "explain examples/explain/today.log --baseline examples/explain/last-week.log": 0,
    "explain {folder}/host.trace.json --chip v5e": 1,
    "explain {folder}/matmul.hlo --slice v5e-1": 1,
    "doctor --root {folder} --slice v6e-256 --slices 2": 0,
    "compare bert-base --samples 70k --batch 48 --cpu colab": 3,
    "compare llama3.1-8b --samples 1B --batch 8 --cpu colab": 3,
    "compare linear:10 --samples 10 --batch 32 --cpu colab": 3,
    "validate data/runs/training.csv --grades A": 1,
    "validate data/runs/memory.csv": 1,
    "validate data/runs/serving.csv": 1,
    "chips": 0,
    "chips v6e": 0,
    "models deepseek-v3": 0,
    "topology --torus 4x4x8 --twisted": 0,
    "topology --chip tpu8i --chips 32": 0,
    "allreduce --mesh 8x8 --dead 4x2@2,2 --workload bert": 0,
    "resilience --workload bert --mesh 8x8 --trials 1": 0,
    "ocs --slice v5p-256 --swap 1 --dead-switch 20": 0,
    "ocs --torus 4x4x8 --optimize all-to-all": 0,
    "ocs --random-jobs 100": 0,
    "goodput --chip v4 --chips 768 --host-availability 98% --days 30": 2,
    "goodput --chip h100 --chips 1024": 1,
    "embed dlrm-mlperf --slice v4-64 --batch 8k": 1,
    "papers": 0,
}
MATMUL = """HloModule matmul
ENTRY main {
  a = bf16[4096,4096] parameter(0)
  ROOT product = bf16[4096,4096] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}
}
"""


def write_every_mode(folder):
    """The path of each of the MODES' reports."""
    hostile_trace(folder)
    (folder / "matmul.hlo").write_text(MATMUL)
    paths = {mode: folder / f"{index}.html" for index, mode in enumerate(MODES)}
    for mode, path in paths.items():
        arguments = [word.format(folder=folder) for word in shlex.split(mode)]
        done = run(*arguments, "--html", path, cwd=ROOT)
        assert path.exists(), (mode, done.stderr)
    return paths


def hostile_tables(folder):
    """The arguments of a command whose report names something HOSTILE."""
    path = folder / "tables.csv"
    path.write_text(f"name,rows,width,ids_per_example\n{HOSTILE},1000,64,1\n")
    return ["embed", path, "--slice", "v4-8", "--batch", 1024]


def hostile_trace(folder):
    """The same for a profile: each step of 10 ms is 6 ms of HOSTILE, 2 of a copy and 2 idle."""
    events = [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "/device:TPU:0"}}]
    for thread, name in enumerate(("XLA Modules", "XLA Ops")):
        events.append(
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": thread, "args": {"name": name}}
        )
    work = {
        "hlo_category": "convolution fusion",
        "model_flops": 6 * 10**11,
        "bytes_accessed": 10**9,
    }
    for start_us in range(0, 50_000, 10_000):
        for thread, name, offset_us, length_us, values in (
            (0, "jit_step(1)", 0, 8000, {}),
            (1, HOSTILE, 0, 6000, work),
            (1, "copy.1", 6000, 2000, {"hlo_category": "data formatting"}),
        ):
            place = {"pid": 1, "tid": thread, "ts": start_us + offset_us, "dur": length_us}
            events.append({"ph": "X", "name": name, "args": values, **place})
    path = folder / "host.trace.json"
    path.write_text(json.dumps({"traceEvents": events}))
    return ["explain", path, "--chip", "v5e"]
