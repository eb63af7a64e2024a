"""`estimate_jax` of a Llama 3 8B step written in JAX, against `estimate` of the built-in model.

Needs jax and the podplan package. The step has MaxText's defaults: f32 weights, Adam, scanned
layers and full remat. Exits 1 if a step time is off by over 15%. With `--unstated`, only the
arguments have shardings; XLA then chooses far worse ones for the activations, which is no error.
"""

import os
import sys
import warnings
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TPU_SKIP_MDS_QUERY"] = "1"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=32"

import jax
import jax.numpy as jnp
import numpy as np
import podplan
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

LAYERS, WIDTH, HIDDEN, VOCABULARY, HEADS, KV_HEADS, SEQ = 32, 4096, 14336, 128256, 32, 8, 2048
# The slice, fsdp, tp and the batch.
JOBS = [("v5p-16", 8, 1, 32), ("v5p-16", 4, 2, 32), ("v5p-64", 8, 4, 64), ("v6e-32", 16, 2, 64)]


def rms_norm(x: Any, scale: Any) -> Any:
    wide = x.astype(jnp.float32)
    return (wide * lax.rsqrt(jnp.mean(wide**2, -1, keepdims=True) + 1e-5)).astype(x.dtype) * scale


def rope(x: Any) -> Any:
    angles = (jnp.arange(SEQ)[:, None] * 5e5 ** (-jnp.arange(64) / 64))[:, None]
    cos, sin, (a, b) = jnp.cos(angles), jnp.sin(angles), jnp.split(x, 2, -1)
    return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1).astype(x.dtype)


def make_step(mesh: Mesh, states_shardings: bool) -> Any:
    def split(x: Any) -> Any:
        sharding = NamedSharding(mesh, P("fsdp", None, "tp"))
        return lax.with_sharding_constraint(x, sharding) if states_shardings else x

    def layer(x: Any, weights: Any) -> Any:
        first, second, *qkv, out, gate, up, down = (w.astype(jnp.bfloat16) for w in weights)
        normed = split(rms_norm(x, first))
        q, k, v = (split(jnp.einsum("bsd,dhk->bshk", normed, w)) for w in qkv)
        mixed = split(jax.nn.dot_product_attention(rope(q), rope(k), v, is_causal=True))
        x = split(x + jnp.einsum("bshk,dhk->bsd", mixed, out))
        normed = split(rms_norm(x, second))
        return split(x + split(jax.nn.silu(normed @ gate) * (normed @ up)) @ down.T), None

    def loss(weights: Any, tokens: Any) -> Any:
        layers, table, head = weights
        x = lax.scan(jax.checkpoint(layer), split(table.astype(jnp.bfloat16).T[tokens]), layers)[0]
        logits = split(rms_norm(x, 1) @ head.astype(jnp.bfloat16)).astype(jnp.float32)
        return -jnp.mean(jax.nn.log_softmax(logits) * jax.nn.one_hot(tokens, VOCABULARY))

    def step(weights: Any, means: Any, squares: Any, tokens: Any) -> Any:
        gradients = jax.grad(loss)(weights, tokens)
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
        squares = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, squares, gradients)
        moves = jax.tree.map(lambda m, s: m * lax.rsqrt(s + 1e-8), means, squares)
        return jax.tree.map(jnp.subtract, weights, moves), means, squares

    return jax.jit(step, donate_argnums=(0, 1, 2))


def arguments(mesh: Mesh, batch: int) -> tuple[Any, ...]:
    def array(shape: tuple[int, ...], *on: Any, dtype: Any = jnp.float32) -> Any:
        return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, P(*on)))

    outputs = [(HEADS, 128), (KV_HEADS, 128), (KV_HEADS, 128), (HEADS, 128), *[(HIDDEN,)] * 3]
    layers = [array((LAYERS, WIDTH))] * 2
    layers += [array((LAYERS, WIDTH, *shape), None, "fsdp", "tp") for shape in outputs]
    weights = layers, *[array((WIDTH, VOCABULARY), "fsdp", "tp")] * 2
    return weights, weights, weights, array((batch, SEQ), "fsdp", dtype=jnp.int32)


def relative_error(name: str, fsdp: int, tp: int, batch: int, states_shardings: bool) -> float:
    mesh = Mesh(np.reshape(jax.devices()[: fsdp * tp], (fsdp, tp)), ("fsdp", "tp"))
    expected = podplan.estimate(
        "llama3-8b", slice=name, fsdp=fsdp, tp=tp, batch=batch, seq=SEQ, attention="plain"
    ).step_seconds
    step = make_step(mesh, states_shardings)
    found = podplan.estimate_jax(step, *arguments(mesh, batch), slice=name).facts
    return float(found.predicted_seconds / expected - 1)


def main() -> int:
    warnings.simplefilter("ignore", podplan.PodplanWarning)
    stated, worst = "--unstated" not in sys.argv, 0.0
    for name, fsdp, tp, batch in JOBS:
        error = relative_error(name, fsdp, tp, batch, stated)
        print(f"{name}, fsdp {fsdp}, tp {tp}: {error:+.1%}")
        worst = max(worst, abs(error))
    return int(stated and worst > 0.15)


if __name__ == "__main__":
    sys.exit(main())
