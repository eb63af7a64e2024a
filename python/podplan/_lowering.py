"""Predicts a user's own JAX function from the HLO that it lowers to."""

from __future__ import annotations

from ._commands import explain
from ._errors import PodplanWarning

TYPE_CHECKING = False  # Importing typing would take longer than an estimate.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .results import ExplainResult


# Of the time with shardings that pass plainly from the arguments; above it the user is told.
WASTEFUL_RATIO = 1.3


def _lower(fn: Callable[..., Any], args: tuple[object, ...]) -> Any:
    import jax

    jitted: Any = fn if hasattr(fn, "lower") else jax.jit(fn)
    try:
        return jitted.lower(*args)
    except (ValueError, NotImplementedError, RuntimeError):  # Such as a Pallas kernel, on a CPU.
        return jitted.trace(*args).lower(lowering_platforms=("tpu",))


def _partitioned(lowered: Any, folder: str) -> str:
    """One device's program as the partitioner leaves it, before a back end has changed it."""
    from pathlib import Path

    lowered.compile(
        compiler_options={
            "xla_dump_to": folder,
            "xla_dump_hlo_as_text": True,
            "xla_dump_hlo_pass_re": "spmd-partitioning",
            "xla_backend_optimization_level": 0,
            "xla_llvm_disable_expensive_passes": True,
        }
    )
    return str(max(Path(folder).glob("*after_spmd-partitioning*.txt")))


def estimate_jax(fn: Callable[..., Any], *args: object, **options: Any) -> ExplainResult:
    """`explain`'s answer for `fn(*args)`, which is never run. A sharded function is compiled for
    the devices at hand, so that its collectives are those that XLA chooses.

    The arguments may be `jax.ShapeDtypeStruct`s. The options are `explain`'s, such as `slice`.
    """
    import tempfile
    import warnings
    from pathlib import Path

    lowered = _lower(fn, args)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lowered.hlo")
        path.write_text(lowered.as_text("hlo", debug_info=True), encoding="utf-8")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PodplanWarning)
            inferred = explain(path, **options | {"html": None}).facts
        if inferred.devices == 1:
            return explain(path, **options)
        try:
            path = Path(_partitioned(lowered, folder))
        except Exception as error:
            reason = str(error).partition("\n")[0][:200]
            message = f"it cannot be compiled here, so its collectives are inferred ({reason})"
            warnings.warn(message, PodplanWarning, stacklevel=2)
        result = explain(path, **options)
    ratio = result.facts.predicted_seconds / (inferred.predicted_seconds or float("inf"))
    if ratio > WASTEFUL_RATIO:
        warnings.warn(
            f"the shardings that XLA chooses take {ratio:.1f} times as long as those that follow "
            "the arguments'; state the activations' with jax.lax.with_sharding_constraint",
            PodplanWarning,
            stacklevel=2,
        )
    return result
