"""Seeded plans in real MaxText, and seeded meshes in JAX: how many are not what podplan says.

Usage: python3 bench/maxtext.py [--plans 500] [--first 0] [--kind dpo] [--workers N] [--traces FILE]
Run scripts/test-maxtext first. A plan takes about 3 CPU seconds.
"""

import argparse
import json
import os
import shlex
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/frameworks")]

from oracle import peer, plans  # noqa: E402


def trace(cases: list[Any], workers: int, store: Path | None) -> list[Any]:
    """MaxText's answer to each case. Those that `store` has are not traced again."""
    lines = store.read_text().splitlines() if store and store.exists() else []
    known = {json.dumps(case): reply for case, reply in map(json.loads, lines)}
    new = [case for case in cases if json.dumps(case) not in known]
    if new:
        with open(store or os.devnull, "a", buffering=1) as kept:
            for case, reply in zip(new, peer.ask_all(new, workers), strict=True):
                known[json.dumps(case)] = reply
                print(json.dumps([case, reply]), file=kept)
    return [known[json.dumps(case)] for case in cases]


def compare_plans(seeds: range, kind: str | None, workers: int, store: Path | None) -> None:
    drawn = [(seed, *plans.random_plan(seed, kind=kind)) for seed in seeds]
    written = [(seed, job, plan) for seed, job, plan in drawn if plan["maxtext"]]
    replies = trace([plans.case_of_plan(plan) for _, _, plan in written], workers, store)
    refused = other_jobs = 0
    sizes = defaultdict(list)
    for (seed, job, plan), reply in zip(written, replies, strict=True):
        if "refusal" in reply:
            refused += 1
            print(f"seed {seed}, {shlex.join(job)}: {reply['refusal'][-300:]}")
            continue
        faults = plans.differences(plan, reply["meaning"])
        other_jobs += bool(faults)
        for name, error in plans.errors(plan, reply["meaning"]).items():
            sizes[name].append(abs(error))
            if abs(error) > plans.TOLERANCE:
                faults[name] = f"{error:+.1%}"
        if faults:
            print(f"seed {seed}, {shlex.join(job)}: {faults}")
    reasons = Counter(plans.why_no_options(job) for _, job, plan in drawn if not plan["maxtext"])
    for reason, count in reasons.most_common():
        print(f"{count:>4} without options: {reason}")
    print(f"{len(drawn)} plans: {len(drawn) - len(written)} without options, ", end="")
    print(f"{refused} refused, {other_jobs} meaning another job")
    for name, errors in sizes.items():
        within = sum(error <= plans.TOLERANCE for error in errors)
        print(
            f"{name:>9}: {within} of {len(errors)} within {plans.TOLERANCE:.0%}; "
            f"median {statistics.median(errors):.2%}, worst {max(errors):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plans", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kind", choices=[*plans.KINDS, *plans.OTHER_KINDS], help="of every plan")
    parser.add_argument("--meshes", type=int, default=20, help="for each shape of slice")
    parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--traces", type=Path, help="keep MaxText's answers here, for another run")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.plans)
    compare_plans(seeds, options.kind, options.workers, options.traces)
    placed = peer.placements_against_jax(options.meshes, most_devices=2048)
    print(f"{sum(placed['tried'].values())} meshes: {len(placed['differing'])} differ from JAX's")


if __name__ == "__main__":
    main()
