"""What the layers of a traced step keep from the forward pass for the backward pass."""

import math
from collections import Counter

import jax
from jax.extend.core import Var


def is_backward(equation):
    return "transpose(" in str(equation.source_info.name_stack)


def is_backward_of_layers(equation):
    """A scan over layers, or one rematerialised layer."""
    return equation.params.get("differentiated") or (
        equation.primitive.name == "scan" and equation.params["reverse"]
    )


def inner_jaxprs(equation):
    inner = (getattr(value, "jaxpr", value) for value in equation.params.values())
    return [jaxpr for jaxpr in inner if hasattr(jaxpr, "eqns")]


def variables(values):
    return [value for value in values if isinstance(value, Var)]


def kept_values(jaxpr, tokens):
    """Looks inside the loop that accumulates gradients, if there is one."""
    if not any(map(is_backward_of_layers, jaxpr.eqns)):
        inner = (part for equation in jaxpr.eqns for part in inner_jaxprs(equation))
        return next(filter(None, (kept_values(part, tokens) for part in inner)), set())
    from_tokens = {value for value in jaxpr.invars if value.aval.shape[-1:] == (tokens,)}
    from_tokens = {value for value in from_tokens if value.aval.dtype == "int32"}
    kept = set()
    for equation in jaxpr.eqns:
        read = from_tokens.intersection(variables(equation.invars))
        if is_backward_of_layers(equation):
            kept |= read
        elif read and not is_backward(equation):
            from_tokens.update(equation.outvars)
    return kept


def axis_sizes(leaf):
    """The devices that each of an array's axes is sharded over."""
    sizes = leaf.sharding.mesh.shape
    return [math.prod(sizes[name] for name in jax.tree.leaves(axis)) for axis in leaf.sharding.spec]


def shard_count(leaf):
    return math.prod(map(math.gcd, leaf.shape, axis_sizes(leaf)))


def sides(array):
    """Those of a stack over layers too, in whatever order."""
    return tuple(sorted(side for side in array.shape if side > 1))


def slots_of_experts(jaxpr, experts):
    """The shapes of what is dispatched to experts with a capacity, if no context shard cuts it."""
    shapes = set()
    for equation in jaxpr.eqns:
        if equation.primitive.name == "sharding_constraint":
            shape = equation.outvars[0].aval.shape
            axes = jax.tree.leaves(tuple(equation.params["sharding"].spec))
            if len(shape) == 4 and shape[0] == experts and "context" not in axes:
                shapes.add(shape)
        for part in inner_jaxprs(equation):
            shapes |= slots_of_experts(part, experts)
    return shapes


def saved_residuals(jaxpr, weights, mesh, tokens, experts):
    """Bytes a device, by the kind of memory, and the largest arrays. A trace's values have no
    shardings, but MaxText's rules shard an activation over every axis of the mesh, except for the
    experts' slots, and a copy of a weight like the weight."""
    slots = slots_of_experts(jaxpr, experts)
    weight_shards = {sides(leaf): shard_count(leaf) for leaf in jax.tree.leaves(weights)}
    held = Counter()
    arrays = Counter()
    for value in kept_values(jaxpr, tokens):
        array = value.aval
        if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            continue
        devices = mesh.size // (mesh.shape["context"] if array.shape[-4:] in slots else 1)
        size = array.size * array.dtype.itemsize / weight_shards.get(sides(array), devices)
        held["host" if array.memory_space == jax.memory.Space.Host else "hbm"] += size
        arrays[str(array)] += size
    return {"residual_bytes": held, "residuals": dict(arrays.most_common(40))}
