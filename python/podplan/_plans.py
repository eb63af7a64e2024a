"""A plan, or an estimate, in the terms of the frameworks that run it."""

from __future__ import annotations

from ._result import Record, Result, frame, rows_of

TYPE_CHECKING = False  # Importing typing would take longer than an estimate.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

AXES = {
    "data": "dp",
    "stage": "pp",
    "fsdp": "fsdp",
    "context": "cp",
    "tensor": "tp",
    "expert": "ep",
}


def _best(plan: Result | Record) -> Record:
    values = plan.to_dict() if isinstance(plan, Result) else plan
    best: Record = values["plans"][0] if "plans" in values else values
    return best


def to_pandas(plans: Iterable[Result | Record] | Mapping[Any, Result | Record] | Result) -> Any:
    """A DataFrame with a row for each plan, estimate or other record, and a column for each key.

    A result of `plan` in the list stands for its best plan. The keys of a dict become the index.
    """
    from collections import abc

    import pandas

    given: Any = plans.to_dict() if isinstance(plans, Result) else plans
    if isinstance(given, Record):
        return frame(rows_of(given))
    if isinstance(given, abc.Mapping):
        rows = frame([_best(plan) for plan in given.values()])
        return rows.set_index(pandas.Index(list(given)))
    return frame([_best(plan) for plan in given])


def mesh_shape(plan: Result | Record) -> dict[str, int]:
    """The axes of a `jax.sharding.Mesh` over all slices, in MaxText's order and under its names."""
    return {name: _best(plan)["settings"][axis] for name, axis in AXES.items()}


def maxtext_options(plan: Result | Record) -> dict[str, str]:
    """The plan's MaxText options by name; empty for a model that MaxText does not train."""
    import shlex

    pairs = (word.partition("=") for word in shlex.split(_best(plan)["maxtext"] or ""))
    return {name: value for name, _, value in pairs}
