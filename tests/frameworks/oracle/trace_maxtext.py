"""Gives options to real MaxText on CPU devices that pose as a TPU slice, and says what they mean.

Runs in MaxText's own Python. Each line of input is a case, as JSON, and gets one line of answer.
Importing MaxText is slow and JAX fixes its devices once, so each case runs in a fork.
"""

import gc
import json
import math
import os
import signal
import sys
import tempfile
import traceback
import types
from collections import Counter, namedtuple
from importlib.metadata import version
from unittest import mock

import bare_tunix  # noqa: F401
import jax
import optax
from flax import nnx
from flax.core.spmd import logical_axis_rules
from matmuls import matmul_flops
from maxtext.configs import pyconfig
from maxtext.input_pipeline import dpo_utils
from maxtext.optimizers import optimizers
from maxtext.trainers.post_train.dpo import train_dpo
from maxtext.trainers.post_train.sft import train_sft
from maxtext.trainers.pre_train import train, train_compile
from maxtext.utils import (
    accelerator_to_spec_map,
    lora_utils,
    maxtext_utils,
    model_creation_utils,
    sharding,
    train_utils,
)
from residuals import axis_sizes, saved_residuals, shard_count
from tpus import DEVICE_KINDS, places

LONGEST_CASE_SECONDS = 600

# `batch` counts the sequences of one update of the weights.
Step = namedtuple("Step", "traced weights trained optimizer batch reference", defaults=[()])


def pose_as_tpus(case):
    """JAX then places the mesh as it would on the slice, and MaxText takes its TPU kernels."""
    shape = [*map(int, case["topology"].split("x")), 1][:3]
    cores = case["devices"] // case["slices"] // math.prod(shape)
    at = places([*shape, cores], case["slices"])
    jax.config.update("jax_num_cpu_devices", len(at))
    device = type(jax.devices()[0])
    device.platform = property(lambda self: "tpu")
    device.device_kind = property(lambda self: DEVICE_KINDS[case["chip"]])
    device.num_cores = property(lambda self: 2 if case["chip"] in ("v4", "v5p") else 1)
    device.slice_index = property(lambda self: at[self.id][0])
    device.coords = property(lambda self: list(at[self.id][1:4]))
    device.core_on_chip = property(lambda self: at[self.id][4])


def configure(case):
    """The trainer's path selects its default yml."""
    os.environ.update(case.get("environment", {}))
    offline = ["skip_jax_distributed_system=true", "log_config=false", "jax_cache_dir=''"]
    path = sys.modules[case["module"]].__file__
    is_dpo = case["module"] == train_dpo.__name__
    initialize = pyconfig.initialize_pydantic if is_dpo else pyconfig.initialize
    with mock.patch.object(
        pyconfig, "_handle_config_exception"
    ):  # It writes under /dev, and exits.
        config = initialize([path, *case["arguments"], *offline])
    jax.config.update("jax_default_prng_impl", config.prng_impl)
    jax.config.update("jax_use_shardy_partitioner", config.shardy)
    jax.config.update(
        "jax_remove_size_one_mesh_axis_from_type", config.remove_size_one_mesh_axis_from_type
    )
    return config


def device_bytes(tree):
    """What one device holds of the arrays, by the kind of memory."""
    held = Counter()
    for leaf in jax.tree.leaves(tree):
        where = "host" if leaf.sharding.memory_kind == "pinned_host" else "hbm"
        bits = jax.dtypes.itemsize_bits(leaf.dtype)
        held[where] += leaf.size // shard_count(leaf) * bits // 8
    return held


def largest_arrays(tree):
    """To show where a difference lies."""
    held = Counter()
    for leaf in jax.tree.leaves(tree):
        held[f"{leaf.dtype}{list(leaf.shape)} {leaf.sharding.spec}"] += device_bytes(leaf).total()
    return dict(held.most_common(12))


def count(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def trace_pretraining(config, mesh):
    """As train_compile does, up to the compiler."""
    train_utils.validate_train_config(config)
    (state, batch), _, shardings, _, graph = train_compile.get_shaped_inputs(mesh, config)
    weights = nnx.filter_state(state.model, nnx.Param)
    if not config.using_pipeline_parallelism:
        sharding.assert_params_sufficiently_sharded(weights, mesh, config.sharding_tolerance)
    weight_shardings, shardings = sharding.maybe_update_params_sharding_with_opt(config, shardings)
    inputs = sharding.build_zero1_input_state_mesh_shardings(config, shardings, weight_shardings)
    data = sharding.get_input_data_sharding(config, mesh)
    step, ins, outs, _, donated = maxtext_utils.get_functional_train_with_signature(
        train.train_step, data, inputs, graph, config, weight_shardings
    )
    with jax.set_mesh(mesh), logical_axis_rules(config.logical_axis_rules):
        jitted = jax.jit(step, in_shardings=ins, out_shardings=outs, donate_argnums=donated)
        traced = jitted.trace(state, batch)
    return Step(traced, weights, weights, state.optimizer, config.global_batch_size_to_train_on)


def with_shardings(state, mesh):
    """Each variable's arrays where its annotation puts them. Adapters are whole everywhere."""

    def place(variable, where):
        is_adapter = variable.get_metadata().get("sharding_names", ...) is None

        def placed(leaf):
            spec = () if is_adapter else jax.tree.leaves(where)[0].spec
            named = jax.NamedSharding(mesh, jax.P(*spec[: leaf.ndim]))
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=named)

        return jax.tree.map(placed, variable)

    is_variable = lambda node: isinstance(node, nnx.Variable)  # noqa: E731
    named = sharding.nnx_construct_named_sharding(state, mesh)
    return jax.tree.map(place, state, named, is_leaf=is_variable)


def traceable(leaf):
    """Quantising shards nothing anew, so its scales need not divide as their weights do."""
    if shard_count(leaf) == math.prod(axis_sizes(leaf)):
        return leaf
    return leaf.update(sharding=jax.NamedSharding(leaf.sharding.mesh, jax.P()))


def trace_fine_tuning(config, mesh):
    """As train_sft sets up its trainer. Tunix calls the step once for each micro-batch."""
    train_utils.validate_train_config(config)
    train_sft.validate_config(config)
    create, loaded = model_creation_utils.create_nnx_abstract_model(config, mesh)
    for leaf in jax.tree.leaves(nnx.state(loaded, nnx.Param)):
        leaf.sharding.shard_shape(leaf.shape)  # Raises if the weight cannot be sharded.
    trained_kind = nnx.LoRAParam if config.lora.enable_lora else nnx.Param

    def set_up():
        # Inside a trace, the adapters cannot be copied to each device; with_shardings does that.
        return nnx.split(lora_utils.apply_lora_to_model(create(), None, config))

    with jax.set_mesh(mesh), logical_axis_rules(config.logical_axis_rules):
        dummies = lora_utils._prepare_dummy_inputs
        with mock.patch.object(lora_utils, "_prepare_dummy_inputs", lambda _: dummies(mesh)):
            model = nnx.merge(*jax.eval_shape(set_up))
        nnx.pop(model, nnx.Intermediate)
        rate = maxtext_utils.create_learning_rate_schedule(config)
        update = optax.chain(
            optax.clip_by_global_norm(config.gradient_clipping_threshold),
            optimizers.get_optimizer(config, rate, model),
        )
        graph, state = nnx.split(model)
        optimizer = nnx.merge(
            *jax.eval_shape(
                lambda s: nnx.split(nnx.Optimizer(nnx.merge(graph, s), update, wrt=trained_kind)),
                state,
            )
        )
        trainer = object.__new__(train_sft.MaxTextPeftTrainer)
        trainer.model = model
        trainer.loss_fn = lambda model, **data: train.loss_fn(model, config, data, None, None)
        trainer.gen_model_input_fn = dict
        trainer._has_aux = True
        trainer._lora_enabled = config.lora.enable_lora
        trainer.config = types.SimpleNamespace(
            get_with_default=lambda _, default: default, max_seq_token_per_tpu=None
        )
        step = trainer.create_train_step_fn()
        graph, state = nnx.split((model, optimizer))
        state = with_shardings(state, mesh)
        rows = config.global_batch_size_to_load // config.gradient_accumulation_steps
        data = sharding.get_input_data_sharding(config, mesh)
        batch = {
            key: jax.ShapeDtypeStruct((rows, *value.shape[1:]), value.dtype, sharding=data)
            for key, value in maxtext_utils.get_shaped_batch(config).items()
        }
        jitted = jax.jit(lambda s, b: step(*nnx.merge(graph, s), None, b)[0])
        traced = jitted.trace(jax.tree.map(traceable, state), batch)
    weights = nnx.filter_state(state[0], nnx.Param)
    trained = nnx.filter_state(state[0], trained_kind)
    return Step(traced, weights, trained, state[1], config.global_batch_size_to_train_on)


def pairs_of(config, mesh):
    """One batch of the data pipeline, which holds a micro-batch only if it is told to."""
    cuts = config.gradient_accumulation_steps if config.use_tunix_gradient_accumulation else 1
    columns = tuple(config.train_data_columns)
    formatting = dpo_utils.DPODataFormatting(
        0, config.max_target_length, columns, config.dpo.max_prompt_length
    )
    pair = formatting.map({column: [1, 2 + i] for i, column in enumerate(columns)})
    rows = config.global_batch_size_to_load // cuts
    data = sharding.get_input_data_sharding(config, mesh)
    return {
        key: jax.ShapeDtypeStruct((rows, *value.shape), value.dtype, sharding=data)
        for key, value in pair.items()
    }


def trace_preferences(config, mesh):
    """train_dpo's own set-up, then Tunix's reference pass and its step for one micro-batch."""
    train_dpo.validate_config(config)
    graph, state = nnx.split(model_creation_utils.create_nnx_abstract_model(config, mesh)[1])
    weights = nnx.filter_state(state, nnx.Param)
    for leaf in jax.tree.leaves(weights):
        leaf.sharding.shard_shape(leaf.shape)
    found = {}

    def step(state, batch):
        model = model_creation_utils.apply_tunix_adapter(nnx.merge(graph, state), config, 0)
        with (
            mock.patch.object(model_creation_utils, "from_pretrained", return_value=model),
            mock.patch.object(train_dpo.tokenizer, "build_tokenizer"),
        ):
            trainer, _ = train_dpo.setup_trainer_state(config)
        example = trainer._prepare_inputs(batch)
        found["batch"] = len(example.input_ids) * trainer.config.gradient_accumulation_steps
        for part in ("optimizer", "ref_model"):
            held = nnx.state(getattr(trainer, part))
            found[part] = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), held)
        parts = (trainer.model, trainer.optimizer, trainer.grad_accumulator)
        return trainer.create_train_step_fn()(*parts, example, jax.numpy.array(True))[0]

    with jax.set_mesh(mesh), logical_axis_rules(config.logical_axis_rules):
        traced = jax.jit(step).trace(state, pairs_of(config, mesh))
        optimizer = with_shardings(found["optimizer"], mesh)
        reference = with_shardings(nnx.filter_state(found["ref_model"], nnx.Param), mesh)
    return Step(traced, weights, weights, optimizer, found["batch"], reference)


def meaning_of(case):
    pose_as_tpus(case)
    config = configure(case)
    if case["module"] == train_compile.__name__:
        train_compile.validate_config(config)
        target = accelerator_to_spec_map.get_system_characteristics(config.compile_topology)
        return {"devices": target.devices_per_slice * config.compile_topology_num_slices}
    mesh = maxtext_utils.get_mesh_from_config(config)
    tracers = {train_sft.__name__: trace_fine_tuning, train_dpo.__name__: trace_preferences}
    trace = tracers.get(case["module"], trace_pretraining)
    traced, weights, trained, optimizer, batch, reference = trace(config, mesh)
    teraflops, _, _ = maxtext_utils.calculate_tflops_training_per_device(config, log=False)
    has_pairs = trace is trace_preferences
    if has_pairs:  # MaxText counts one sequence of each pair, and the reference model's pass.
        teraflops *= 2 * 3 / 4
    row_tokens = config.dpo.max_prompt_length if has_pairs else config.max_target_length
    slotted_experts = config.num_experts if config.capacity_factor > 0 else 0
    return {
        "version": version("maxtext"),
        "batch": batch,
        "seq": config.max_target_length,
        "steps": config.steps,
        "dataset": [str(config.dataset_type.value), config.hf_path],
        "mesh": {axis: size for axis, size in mesh.shape.items() if size > 1},
        "trained_parameters": count(trained),
        "adapter_scale": config.lora.lora_alpha / max(config.lora.lora_rank, 1),
        "flops": teraflops * 1e12 * mesh.size,
        "matmul_flops": matmul_flops(traced.jaxpr.jaxpr),
        "scans_all_layers": config.scan_layers
        and "layers_remainder" not in weights.get("decoder", ()),
        "weight_bytes": device_bytes(weights),
        "weights": largest_arrays(weights),
        "optimizer_bytes": device_bytes(optimizer),
        "reference_bytes": device_bytes(reference).total(),
        **saved_residuals(traced.jaxpr.jaxpr, weights, mesh, row_tokens, slotted_experts),
    }


def answer(case):
    try:
        return {"meaning": meaning_of(case)}
    except BaseException as error:
        return {
            "refusal": f"{type(error).__name__}: {error}"[:1500],
            "traceback": "".join(traceback.format_exception(error))[-5000:],
        }


def answer_in_fork(case):
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        gc.disable()
        signal.alarm(LONGEST_CASE_SECONDS)
        with os.fdopen(writing, "w") as pipe:
            json.dump(answer(case), pipe)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    status = os.waitpid(child, 0)[1]
    return text or json.dumps({"refusal": f"MaxText ended with the wait status {status}"})


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # MaxText logs to standard output.
    gc.freeze()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for line in sys.stdin:
            print(answer_in_fork(json.loads(line)), file=answers)


main()
