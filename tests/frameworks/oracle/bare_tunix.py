"""Imports Tunix's trainers without their logs, checkpoints and data, whose packages are absent.

Import this before MaxText's post-training modules.
"""

import importlib
import importlib.util
import sys
from unittest import mock

from flax import nnx

LEFT_OUT = [
    "maxtext.trainers.post_train.dpo.hooks",
    "maxtext.trainers.post_train.sft.hooks",
    "tunix.diffusion",
    "tunix.generate",
    "tunix.perf",
    "tunix.perf.experimental",
    "tunix.sft.checkpoint_manager",
    "tunix.sft.checkpoint_options",
    "tunix.sft.diffusion",
    "tunix.sft.metrics_logger",
    "tunix.sft.profiler",
    "tunix.sft.profiler_jax",
    "tunix.sft.progress_bar",
]

# The package's own file imports all of it.
sys.modules["tunix"] = importlib.util.module_from_spec(importlib.util.find_spec("tunix"))
sys.modules.update({name: mock.MagicMock() for name in LEFT_OUT})
checkpoints = sys.modules["tunix.sft.checkpoint_manager"].CheckpointManager.return_value
checkpoints.maybe_restore.return_value = (0, {})

# The compiler inlines a jit inside the step. In a trace it would part the two passes of the layers.
with mock.patch.object(nnx, "jit", lambda **_: lambda function: function):
    importlib.import_module("tunix.sft.dpo.dpo_trainer")
