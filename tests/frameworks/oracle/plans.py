"""Seeded random plans, and how what MaxText makes of one differs from what podplan says."""

import json
import random
import shlex
from functools import cache

from oracle.peer import case_of
from oracle.tpus import AXES
from support.program import answer, run

# Devices, by slice. Larger ones add nothing that these lack, and take longer to trace.
SLICES = {
    "v2-32": 32,
    "v3-64": 64,
    "v4-32": 16,
    "v4-256": 128,
    "v5e-8": 8,
    "v5e-64": 64,
    "v5e-256": 256,
    "v5p-16": 8,
    "v5p-128": 64,
    "v5p-384": 192,
    "v5p-1024": 512,
    "v6e-4": 4,
    "v6e-32": 32,
    "v6e-256": 256,
    "tpu7x-8": 8,
    "tpu7x-64": 64,
    "tpu7x-512": 512,
}
TOLERANCE = 0.03
SMALLEST_BYTES = 64 << 20  # An error in less than this is measured against this.

# What each kind of plan adds to a job. Successive seeds take the kinds in turn.
KINDS = {
    "dense": [""],
    "experts": ["", "--ep 2", "--ep 4", "--capacity-factor 1.25", "--expert-tiles default"],
    "latent": ["", "--ep 4", "--tp 2"],
    "lora": ["--lora 16", "--lora 8 --weight-dtype bf16", "--lora 64 --weight-dtype bf16"],
    "qlora": ["--lora 16 --weight-dtype int4", "--lora 32 --weight-dtype int8"],
    "sft": ["--task sft", "--task sft --weight-dtype bf16"],
    "quantised": ["--precision int8", "--precision fp8", "--precision fp8 --quantized-gathers on"],
    "offloaded": [
        "--offload optimizer",
        "--offload optimizer,parameters",
        "--remat qkv_proj_offloaded",
        "--remat 'offload:decoder_layer_input+mlpwi_0;save:context'",
    ],
    "pipelined": ["--pp 2", "--pp 4"],
    "multislice": ["--slices 2", "--slices 3", "--slices 4"],
    "zero": ["--zero 1"],
    "context": ["--cp 2", "--cp 4", "--cp 2 --cp-strategy ring", "--cp 4 --cp-strategy ulysses"],
}
# These are drawn only when they are asked for, and only among jobs that get options.
OTHER_KINDS = {
    "dpo": [
        f"--task dpo --weight-dtype bf16 {flags}"
        for flags in ("", "", "--grad-accum 2", "--cp 2", "--slices 2", "--precision fp8")
    ],
}
RARE_FLAGS = [
    "--attention plain",
    "--attention-tiles default",
    "--layers unrolled",
    "--scheduler-flags off",
    "--optimizer sgd",
    "--optimizer muon",
    "--remat full",
    "--remat minimal",
    "--mu-dtype bf16 --grad-dtype bf16",
    "--grad-accum 2",
    "--vocab-tiling 4",
    "--tp 2",
]


# MaxText has these, so they are drawn, though only in a back end that gets no options.
M3_MODELS = ["glm-5.3-flash", "granite-3.0-1b-a400m", "qwen3.8-flash-next"]


def is_in_maxtext(model):
    return model["maxtext"] or model["name"] in M3_MODELS


@cache
def maxtext_models():
    names = [model["name"] for model in answer("models")["models"] if is_in_maxtext(model)]
    return [answer("models", name)["models"][0] for name in names]


def attends_to_all_keys(model):
    return not any(block["state_heads"] or block["selected_keys"] for block in model["blocks"])


def suits(model, kind, flags):
    blocks = model["blocks"]
    has_experts = any(block["experts"] for block in blocks)
    is_latent = any(block["query_key_width"] != block["value_width"] for block in blocks)
    if ("--pp" in flags or "--cp" in flags) and not attends_to_all_keys(model):
        return False
    if "--pp" in flags or "--cp-strategy" in flags:  # MaxText has these for global attention only.
        return not any(block["window_tokens"] or block["chunk_tokens"] for block in blocks)
    return {"dense": not has_experts, "experts": has_experts, "latent": is_latent}.get(kind, True)


def random_job(kind, chance, among):
    flags = shlex.split(chance.choice((KINDS | OTHER_KINDS)[kind]))
    models = [model for model in maxtext_models() if among(model) and suits(model, kind, flags)]
    model = chance.choice(models)
    name, devices = chance.choice(list(SLICES.items()))
    if chance.random() < 0.3:
        flags = chance.choice(RARE_FLAGS).split() + flags
    slices = int(flags[flags.index("--slices") + 1]) if "--slices" in flags else 1
    batch = int(devices * slices * chance.choice([0.25, 0.5, 1, 2, 4, 6]))
    seq = chance.choice([512, 1024, 2048, 2048, 3072, 4096, 8192, 16384])
    return [model["name"], "--slice", name, "--seq", str(seq), "--batch", str(batch), *flags]


def random_plan(seed, among=lambda model: True, kind=None):
    """The arguments of `plan` for a job that fits, and one of the plans that it lists."""
    chance = random.Random(seed)
    kind = kind or list(KINDS)[seed % len(KINDS)]
    for _ in range(200):
        job = random_job(kind, chance, among)
        done = run("plan", *job, "--threads", 1, "--json")
        assert done.returncode in (0, 1, 2), (job, done.stderr)
        if done.returncode == 0:
            plans = json.loads(done.stdout)["plans"]
            if kind in OTHER_KINDS and not plans[0]["maxtext"]:
                continue
            return job, plans[0] if chance.random() < 0.5 else chance.choice(plans)
    raise AssertionError(f"no job of the kind {kind} fits")


def why_no_options(job):
    warnings = answer("plan", *job, "--threads", 1).get("warnings", [])
    reasons = [text.split(": ", 1)[1] for text in warnings if "no options" in text]
    return reasons[0] if reasons else "the best plan has them, and this runner-up has none"


def case_of_plan(plan):
    return case_of(plan, plan["launch"]["module"], [*shlex.split(plan["maxtext"]), "run_name=run"])


def error(ours, theirs, least=SMALLEST_BYTES):
    return (ours - theirs) / max(theirs, least)


def differences(plan, meaning):
    """Where MaxText would run another job than the plan's."""
    mesh = {name: plan["settings"][axis] for axis, name in AXES.items()}
    found = {
        "version": (plan["maxtext_version"], meaning["version"]),
        "batch": (plan["batch"], meaning["batch"]),
        "seq": (plan["seq"], meaning["seq"]),
        "mesh": ({name: size for name, size in mesh.items() if size > 1}, meaning["mesh"]),
    }
    found = {name: pair for name, pair in found.items() if pair[0] != pair[1]}
    # MaxText pads some vocabularies.
    if abs(error(plan["trained_parameters"], meaning["trained_parameters"], 1)) > 0.01:
        found["trained"] = (plan["trained_parameters"], meaning["trained_parameters"])
    if "lora.enable_lora" in plan["maxtext"] and meaning["adapter_scale"] == 0:
        found["adapter_scale"] = ("not 0", 0)
    return found


def errors(plan, meaning):
    """Of podplan's figures against the trace's, as fractions."""
    weights, moments, kept = (meaning[f"{k}_bytes"] for k in ("weight", "optimizer", "residual"))
    found = {
        "state": error(
            plan["state_bytes_per_device"], sum(weights.values()) + sum(moments.values())
        ),
        "residuals": error(plan["residual_bytes_per_device"], kept.get("hbm", 0)),
        "host": error(
            plan["host_bytes_per_device"],
            sum(held.get("host", 0) for held in (weights, moments, kept)),
        ),
    }
    if plan.get("post_training"):
        reference = plan["post_training"]["reference_bytes_per_device"]
        found["reference"] = error(reference, meaning["reference_bytes"])
    # With neither remat nor a scan, the compiler decides what is kept, and a trace cannot say.
    if plan["settings"]["remat"] == "none" and not meaning["scans_all_layers"]:
        del found["residuals"]
    if (
        "mtp_num_layers" in plan["maxtext"]
    ):  # Nor for layers that predict ahead, which have neither.
        return {name: found[name] for name in ("state", "host")}
    if "lora.enable_lora" not in plan["maxtext"]:  # MaxText counts as if every weight trained.
        found["flops"] = error(plan["model_flops"], meaning["flops"])
    return found
