"""A verified schedule, as the transfers between the ends of its paths."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import podplan


@dataclass(frozen=True)
class Transfer:
    step: int
    source: int
    target: int
    first: int
    count: int
    adds: bool


@dataclass(frozen=True)
class Schedule:
    """A verified allreduce. `chips` are the ids of the live chips."""

    shape: tuple[int, ...]
    chips: tuple[int, ...]
    parts: int
    transfers: tuple[Transfer, ...]


def steps_of(transfers: Iterable[Transfer]) -> Iterator[list[Transfer]]:
    return (list(step) for _, step in groupby(transfers, key=lambda transfer: transfer.step))


def _adds_in_one_order(chips: tuple[int, ...], parts: int, transfers: list[Transfer]) -> bool:
    """Whether all chips end with the same bits. Each value is named by the sums that made it."""
    names = {chip: [chip] * parts for chip in chips}
    for step in steps_of(transfers):
        sent = [names[each.source][each.first : each.first + each.count] for each in step]
        for each, arrived in zip(step, sent, strict=True):
            held = names[each.target]
            for part, name in enumerate(arrived, each.first):
                held[part] = hash(tuple(sorted((held[part], name)))) if each.adds else name
    return all(names[chip] == names[chips[0]] for chip in chips)


def _broadcast(chips: tuple[int, ...], parts: int, first_step: int) -> Iterator[Transfer]:
    """From the first chip, doubling the holders in each step."""
    for index in range(1, len(chips)):
        step = index.bit_length() - 1
        yield Transfer(first_step + step, chips[index - 2**step], chips[index], 0, parts, False)


def load_schedule(path: str | os.PathLike[str]) -> Schedule:
    """Reads a schedule file. One that fails the verifier raises `podplan.NoAnswer`."""
    podplan.allreduce(check=path)
    file = json.loads(Path(path).read_bytes())
    if file["collective"] != "allreduce":
        raise podplan.InvalidInput(f"the schedule is for {file['collective']}, not allreduce")
    transfers = [
        Transfer(
            each["step"],
            each["path"][0],
            each["path"][-1],
            each["first"],
            each["count"],
            each["op"] == "add",
        )
        for each in file["transfers"]
    ]
    transfers.sort(key=lambda transfer: transfer.step)
    chips, parts = tuple(sorted(file["chips"])), file["parts"]
    if not _adds_in_one_order(chips, parts, transfers):
        transfers += _broadcast(chips, parts, transfers[-1].step + 1)
    return Schedule(tuple(file["shape"]), chips, parts, tuple(transfers))


def schedule(**options: Any) -> Schedule:
    """Builds a schedule from the options of `podplan.allreduce`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "schedule.json"
        podplan.allreduce(**options, export=path)
        return load_schedule(path)
