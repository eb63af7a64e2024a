# Written by scripts/python-types. Do not edit.
# fmt: off
# ruff: noqa
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from . import results

def plan(
    model: str | PathLike[str] | dict[str, Any] | Callable[..., Any],
    *,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    seq: float | str | None = None,
    images: float | str | None = None,
    mean_length: float | str | None = None,
    batch: float | str | None = None,
    batch_tokens: float | str | None = None,
    per_device_batch: float | str | None = None,
    precision: str | None = None,
    optimizer: str | None = None,
    weight_dtype: str | None = None,
    mu_dtype: str | None = None,
    grad_dtype: str | None = None,
    task: str | None = None,
    prompt: float | str | None = None,
    output: float | str | None = None,
    generations: float | str | None = None,
    lora: float | str | None = None,
    attention: str | None = None,
    capacity_factor: float | str | None = None,
    expert_imbalance: float | str | None = None,
    framework: str | None = None,
    dp: float | str | None = None,
    fsdp: float | str | None = None,
    tp: float | str | None = None,
    ep: float | str | None = None,
    pp: float | str | None = None,
    cp: float | str | None = None,
    zero: float | str | None = None,
    microbatches: float | str | None = None,
    grad_accum: float | str | None = None,
    remat: str | None = None,
    vocab_tiling: float | str | None = None,
    offload: str | None = None,
    layers: str | None = None,
    attention_tiles: str | None = None,
    expert_tiles: str | None = None,
    scheduler_flags: bool | str | None = None,
    fused_loss: bool | str | None = None,
    quantized_gathers: bool | str | None = None,
    cp_strategy: str | None = None,
    trainer: str | None = None,
    node_size: float | str | None = None,
    node_link: float | str | None = None,
    micro_batch: float | str | None = None,
    schedule: str | None = None,
    virtual_stages: float | str | None = None,
    compile: bool | str | None = None,
    fused_cross_entropy: bool | str | None = None,
    async_tp: bool | str | None = None,
    sequence_parallel: bool | str | None = None,
    reshard: bool | str | None = None,
    tokens: float | str | None = None,
    price: float | str | dict[str, float] | Sequence[float | str | dict[str, float]] | None = None,
    checkpoint_seconds: float | str | None = None,
    restart_seconds: float | str | None = None,
    preemptions_per_day: float | str | None = None,
    host_failures_per_day: float | str | None = None,
    cable_failures_per_day: float | str | None = None,
    switch_failures_per_day: float | str | None = None,
    top: float | str | None = None,
    details: bool | None = False,
    hbm_headroom: float | str | None = None,
    days: float | str | None = None,
    budget: float | str | None = None,
    max_chips: float | str | None = None,
    threads: float | str | None = None,
    no_prune: bool | None = False,
    input_rate: float | str | None = None,
    nics: float | str | None = None,
    mtu: float | str | None = None,
    dcn_bandwidth: float | str | None = None,
    sparsecore_offload: bool | str | None = None,
    calibration: str | PathLike[str] | None = None,
    dead: str | Sequence[int | str | Sequence[int]] | None = None,
    dead_link: float | str | Sequence[float | str] | None = None,
    slow_link: float | str | Sequence[float | str] | None = None,
    faults: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    algorithm: str | None = None,
    export: str | PathLike[str] | None = None,
    html: str | PathLike[str] | None = None,
    example: object = None,
) -> results.PlanResult:
    r"""Find the fastest way to train a model on a slice, or the cheapest slice.

    Args:
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        seq: tokens in a sequence (default 2048); ignored for image models
        images: images in each example, for a model with a vision tower (default 0)
        mean_length: real tokens in the average example, if they are padded to --seq
        batch: sequences in one optimizer step, over all devices
        batch_tokens: the same in tokens; 4M is 4,194,304
        per_device_batch: the same as MaxText counts it; may be fractional (default 12)
        precision: of the matmuls: bf16 (default), int8, fp8 or fp4
        optimizer: adamw (default), sgd, adafactor or muon
        weight_dtype: f32 (default) or bf16; with --lora, bf16 (default), int8 or int4
        mu_dtype: of the first moment: f32 or bf16 (default: the weights')
        grad_dtype: f32 or bf16 (default: the weights')
        task: pretrain (default), sft (default with --lora), dpo (--batch counts pairs) or grpo (prompts)
        prompt: grpo: tokens in a prompt (default 256)
        output: grpo: tokens in a generation (default 768)
        generations: grpo: for each prompt (default 2)
        lora: freeze the model and train adapters of this rank
        attention: flash (default) or plain
        capacity_factor: an expert's capacity, or dropless (default)
        expert_imbalance: the busiest device's expert load over the mean (default 1)
        framework: maxtext (default), torchxla, axlearn, pax, levanter or other; on GPUs torchtitan (default), megatron, llm-foundry or nanotron
        dp: data parallelism. Mesh sizes count JAX devices, and one may be -1
        fsdp: fully sharded data parallelism
        tp: tensor parallelism
        ep: expert parallelism
        pp: pipeline parallelism
        cp: context parallelism
        zero: what dp shards: 0 nothing, 1 optimizer state, 2 gradients too
        microbatches: in a pipeline; a multiple of --pp
        grad_accum: micro-batches whose gradients are summed in a step
        remat: a MaxText policy, or 'save:a+b;offload:c+d' in its tensor names; on GPUs none, selective_op or full
        vocab_tiling: compute the logits in N pieces
        offload: keep in host memory: optimizer, parameters, both with a comma, or none
        layers: scanned or unrolled
        attention_tiles: the flash kernel's blocks: tuned or default
        expert_tiles: the grouped matmul's tiles: tuned or default
        scheduler_flags: libtpu's flags that run collectives beside compute
        fused_loss: one kernel computes the loss, and stores no logits
        quantized_gathers: gather weights in the type of --precision
        cp_strategy: with --cp: all-gather (default), ring or ulysses
        trainer: with --framework other: flax or torchax
        node_size: GPUs on one NVLink domain (default 8, and 72 for gb200)
        node_link: a node's bandwidth to the others, such as 3200Gbps
        micro_batch: sequences that a GPU works on at once
        schedule: of a pipeline: 1f1b (default) or interleaved
        virtual_stages: pieces of the model on each stage (default 2 if interleaved)
        compile: torch.compile, or Megatron's fused kernels (default on)
        fused_cross_entropy: the same for the loss alone
        async_tp: overlap tensor collectives with their matmuls (default off)
        sequence_parallel: shard the residual stream over --tp (default on)
        reshard: free gathered weights between the two passes (default on)
        tokens: its length, such as 15T, for days and dollars; images for an image model
        price: of a chip-hour: 2.1, or v6e=1.2,v5p=2 (default: on demand)
        checkpoint_seconds: that training stands still for a checkpoint (default 30)
        restart_seconds: from an interruption to the next step (default 600)
        preemptions_per_day: on spot capacity, of one slice (default 0)
        host_failures_per_day: of one host (default 0.08%, or 0.047% for each GPU)
        cable_failures_per_day: of one cable between chips (default 0.005%)
        switch_failures_per_day: of one optical switch (default 0.04%)
        top: how many plans to give (default 5)
        details: also show where the time and memory go, and all advice
        hbm_headroom: of HBM to leave free, such as 10%, in place of a 95% chance to fit; 0 is the tightest
        days: without a slice: find the cheapest that finish --tokens in this time
        budget: without a slice: the most to spend; --chip v5p,v6e narrows the choice
        max_chips: without a slice: the most chips to use (default 16384)
        threads: for the search (default: one a core); the answer is the same
        no_prune: cost every configuration; the answer is the same
        input_rate: examples a second that one host's input pipeline delivers
        nics: network cards in use on a host (default: all that it has)
        mtu: of the hosts' network (default 8896)
        dcn_bandwidth: between slices, for one chip, such as 6.25GB/s
        sparsecore_offload: run collectives on SparseCores (default: on for tpu7x)
        calibration: constants written by `podplan validate --fit`
        dead: a chip, 3,5, or a block and its lowest corner, 4x2@6,8
        dead_link: the link between two neighbours: 1,2:1,3
        slow_link: a link with a share of the bandwidth: 1,2:1,3=0.5
        faults: one of these a line
        algorithm: how collectives go round them: trees (default), ft-2d or ft-ring
        export: write what launches the plan: a script (.sh) or a MaxText config (.yml)
        html: also write a report that opens offline in a browser
        example: an input, for a model that is an object
    """

def estimate(
    model: str | PathLike[str] | dict[str, Any] | Callable[..., Any],
    *,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    seq: float | str | None = None,
    images: float | str | None = None,
    mean_length: float | str | None = None,
    batch: float | str | None = None,
    batch_tokens: float | str | None = None,
    per_device_batch: float | str | None = None,
    precision: str | None = None,
    optimizer: str | None = None,
    weight_dtype: str | None = None,
    mu_dtype: str | None = None,
    grad_dtype: str | None = None,
    task: str | None = None,
    prompt: float | str | None = None,
    output: float | str | None = None,
    generations: float | str | None = None,
    lora: float | str | None = None,
    attention: str | None = None,
    capacity_factor: float | str | None = None,
    expert_imbalance: float | str | None = None,
    framework: str | None = None,
    dp: float | str | None = None,
    fsdp: float | str | None = None,
    tp: float | str | None = None,
    ep: float | str | None = None,
    pp: float | str | None = None,
    cp: float | str | None = None,
    zero: float | str | None = None,
    microbatches: float | str | None = None,
    grad_accum: float | str | None = None,
    remat: str | None = None,
    vocab_tiling: float | str | None = None,
    offload: str | None = None,
    layers: str | None = None,
    attention_tiles: str | None = None,
    expert_tiles: str | None = None,
    scheduler_flags: bool | str | None = None,
    fused_loss: bool | str | None = None,
    quantized_gathers: bool | str | None = None,
    cp_strategy: str | None = None,
    trainer: str | None = None,
    node_size: float | str | None = None,
    node_link: float | str | None = None,
    micro_batch: float | str | None = None,
    schedule: str | None = None,
    virtual_stages: float | str | None = None,
    compile: bool | str | None = None,
    fused_cross_entropy: bool | str | None = None,
    async_tp: bool | str | None = None,
    sequence_parallel: bool | str | None = None,
    reshard: bool | str | None = None,
    tokens: float | str | None = None,
    price: float | str | dict[str, float] | Sequence[float | str | dict[str, float]] | None = None,
    checkpoint_seconds: float | str | None = None,
    restart_seconds: float | str | None = None,
    preemptions_per_day: float | str | None = None,
    host_failures_per_day: float | str | None = None,
    cable_failures_per_day: float | str | None = None,
    switch_failures_per_day: float | str | None = None,
    input_rate: float | str | None = None,
    nics: float | str | None = None,
    mtu: float | str | None = None,
    dcn_bandwidth: float | str | None = None,
    sparsecore_offload: bool | str | None = None,
    calibration: str | PathLike[str] | None = None,
    dead: str | Sequence[int | str | Sequence[int]] | None = None,
    dead_link: float | str | Sequence[float | str] | None = None,
    slow_link: float | str | Sequence[float | str] | None = None,
    faults: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    algorithm: str | None = None,
    export: str | PathLike[str] | None = None,
    html: str | PathLike[str] | None = None,
    example: object = None,
) -> results.EstimateResult:
    r"""Predict the step time and the memory of one training configuration.

    Args:
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        seq: tokens in a sequence (default 2048); ignored for image models
        images: images in each example, for a model with a vision tower (default 0)
        mean_length: real tokens in the average example, if they are padded to --seq
        batch: sequences in one optimizer step, over all devices
        batch_tokens: the same in tokens; 4M is 4,194,304
        per_device_batch: the same as MaxText counts it; may be fractional (default 12)
        precision: of the matmuls: bf16 (default), int8, fp8 or fp4
        optimizer: adamw (default), sgd, adafactor or muon
        weight_dtype: f32 (default) or bf16; with --lora, bf16 (default), int8 or int4
        mu_dtype: of the first moment: f32 or bf16 (default: the weights')
        grad_dtype: f32 or bf16 (default: the weights')
        task: pretrain (default), sft (default with --lora), dpo (--batch counts pairs) or grpo (prompts)
        prompt: grpo: tokens in a prompt (default 256)
        output: grpo: tokens in a generation (default 768)
        generations: grpo: for each prompt (default 2)
        lora: freeze the model and train adapters of this rank
        attention: flash (default) or plain
        capacity_factor: an expert's capacity, or dropless (default)
        expert_imbalance: the busiest device's expert load over the mean (default 1)
        framework: maxtext (default), torchxla, axlearn, pax, levanter or other; on GPUs torchtitan (default), megatron, llm-foundry or nanotron
        dp: data parallelism. Mesh sizes count JAX devices, and one may be -1
        fsdp: fully sharded data parallelism
        tp: tensor parallelism
        ep: expert parallelism
        pp: pipeline parallelism
        cp: context parallelism
        zero: what dp shards: 0 nothing, 1 optimizer state, 2 gradients too
        microbatches: in a pipeline; a multiple of --pp
        grad_accum: micro-batches whose gradients are summed in a step
        remat: a MaxText policy, or 'save:a+b;offload:c+d' in its tensor names; on GPUs none, selective_op or full
        vocab_tiling: compute the logits in N pieces
        offload: keep in host memory: optimizer, parameters, both with a comma, or none
        layers: scanned or unrolled
        attention_tiles: the flash kernel's blocks: tuned or default
        expert_tiles: the grouped matmul's tiles: tuned or default
        scheduler_flags: libtpu's flags that run collectives beside compute
        fused_loss: one kernel computes the loss, and stores no logits
        quantized_gathers: gather weights in the type of --precision
        cp_strategy: with --cp: all-gather (default), ring or ulysses
        trainer: with --framework other: flax or torchax
        node_size: GPUs on one NVLink domain (default 8, and 72 for gb200)
        node_link: a node's bandwidth to the others, such as 3200Gbps
        micro_batch: sequences that a GPU works on at once
        schedule: of a pipeline: 1f1b (default) or interleaved
        virtual_stages: pieces of the model on each stage (default 2 if interleaved)
        compile: torch.compile, or Megatron's fused kernels (default on)
        fused_cross_entropy: the same for the loss alone
        async_tp: overlap tensor collectives with their matmuls (default off)
        sequence_parallel: shard the residual stream over --tp (default on)
        reshard: free gathered weights between the two passes (default on)
        tokens: its length, such as 15T, for days and dollars; images for an image model
        price: of a chip-hour: 2.1, or v6e=1.2,v5p=2 (default: on demand)
        checkpoint_seconds: that training stands still for a checkpoint (default 30)
        restart_seconds: from an interruption to the next step (default 600)
        preemptions_per_day: on spot capacity, of one slice (default 0)
        host_failures_per_day: of one host (default 0.08%, or 0.047% for each GPU)
        cable_failures_per_day: of one cable between chips (default 0.005%)
        switch_failures_per_day: of one optical switch (default 0.04%)
        input_rate: examples a second that one host's input pipeline delivers
        nics: network cards in use on a host (default: all that it has)
        mtu: of the hosts' network (default 8896)
        dcn_bandwidth: between slices, for one chip, such as 6.25GB/s
        sparsecore_offload: run collectives on SparseCores (default: on for tpu7x)
        calibration: constants written by `podplan validate --fit`
        dead: a chip, 3,5, or a block and its lowest corner, 4x2@6,8
        dead_link: the link between two neighbours: 1,2:1,3
        slow_link: a link with a share of the bandwidth: 1,2:1,3=0.5
        faults: one of these a line
        algorithm: how collectives go round them: trees (default), ft-2d or ft-ring
        export: write what launches the plan: a script (.sh) or a MaxText config (.yml)
        html: also write a report that opens offline in a browser
        example: an input, for a model that is an object
    """

def explain(
    *files: str | PathLike[str],
    baseline: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    model: str | PathLike[str] | None = None,
    calibration: str | PathLike[str] | None = None,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.ExplainResult:
    r"""Find the cause and the fix in a profile, an HLO dump, a log or an error.

    Args:
        baseline: a file or folder of an earlier run: ranks what has changed
        model: the model that ran, named as for `estimate`
        calibration: constants written by `podplan validate --fit`
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        html: also write a report that opens offline in a browser
    """

def doctor(
    *,
    root: str | PathLike[str] | None = None,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.DoctorResult:
    r"""Check a TPU host's network, kernel settings and environment.

    Args:
        root: read sys/ and proc/ under this folder (default /)
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        html: also write a report that opens offline in a browser
    """

def infer(
    model: str | PathLike[str] | dict[str, Any] | Callable[..., Any],
    *,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    node_size: float | str | None = None,
    node_link: float | str | None = None,
    prompt: float | str | None = None,
    output: float | str | None = None,
    rate: float | str | None = None,
    concurrency: float | str | None = None,
    requests: float | str | PathLike[str] | None = None,
    length_spread: float | str | None = None,
    lengths: str | PathLike[str] | None = None,
    buckets: float | str | None = None,
    prefix_hit: float | str | None = None,
    seed: float | str | None = None,
    max_ttft: float | str | None = None,
    max_tpot: float | str | None = None,
    server: str | None = None,
    tp: float | str | None = None,
    ep: float | str | None = None,
    attention_dp: float | str | None = None,
    prefill_slices: float | str | None = None,
    weight_dtype: str | None = None,
    kv_dtype: str | None = None,
    max_batched_tokens: float | str | None = None,
    max_seqs: float | str | None = None,
    hbm_share: float | str | None = None,
    speculative: float | str | None = None,
    price: float | str | dict[str, float] | Sequence[float | str | dict[str, float]] | None = None,
    calibration: str | PathLike[str] | None = None,
    batch: float | str | None = None,
    kv_sharding: str | None = None,
    offload: float | str | None = None,
    max_latency: float | str | None = None,
    html: str | PathLike[str] | None = None,
    example: object = None,
) -> results.InferResult:
    r"""Predict the latency and cost of serving a model, or find its cheapest deployment.

    Args:
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        node_size: GPUs on one NVLink domain (default 8, and 72 for gb200)
        node_link: a node's bandwidth to the others, such as 3200Gbps
        prompt: tokens in a prompt (default 1024, or those of --lengths)
        output: tokens generated for each (default 128); 0 is a batch's prefill alone
        rate: requests a second, arriving at random (Poisson)
        concurrency: clients, each of which sends again when its reply ends
        requests: how many to send, or a table of prompt, output and perhaps arrival_seconds
        length_spread: lengths are uniform within this share of their means
        lengths: prompt lengths, one a line; also chooses buckets to pad them to
        buckets: the most bucket lengths (default 8)
        prefix_hit: the share of prompt tokens that is found in the cache
        seed: of the random arrivals and lengths (default 0)
        max_ttft: to the first token at the 99th percentile, such as 1s
        max_tpot: between tokens at the 99th percentile, such as 30ms
        server: vllm (default), sglang-jax or jetstream
        tp: devices in a replica (default: the whole slice, if the heads allow)
        ep: devices that hold whole experts: --tp (the default, if it can be) or 1
        attention_dp: ranks in a replica, each with the attention of its own sequences
        prefill_slices: more slices of the same kind, which only prefill
        weight_dtype: bf16, int8, fp8, int4, fp4, mxfp4 or f32 (default: the checkpoint's)
        kv_dtype: bf16, int8, fp8 or f32 (default: 8 bits with quantised weights, else bf16)
        max_batched_tokens: in one step of a rank (default: the server's)
        max_seqs: sequences at once in a rank (default 256, or all the clients)
        hbm_share: of HBM, for the weights and the cache (default: the server's)
        speculative: draft tokens a step, and the chance of each: 3:0.7
        price: of a chip-hour: 2.1, or v6e=1.2,v5p=2 (default: on demand)
        calibration: constants written by `podplan validate --fit`
        batch: sequences at once, over the whole slice (default 1)
        kv_sharding: heads, copied where --tp exceeds them, or batch (default: heads if that fits)
        offload: keep the KV cache in host memory
        max_latency: of a decoding step, such as 30ms; it limits the largest batch
        html: also write a report that opens offline in a browser
        example: an input, for a model that is an object
    """

def compare(
    model: str | PathLike[str] | dict[str, Any] | Callable[..., Any],
    *,
    samples: float | str | None = None,
    batch: float | str | None = None,
    epochs: float | str | None = None,
    seq: float | str | None = None,
    on: float | str | Sequence[float | str] | None = None,
    framework: str | None = None,
    steps_per_execution: float | str | None = None,
    cpu: str | None = None,
    site: str | None = None,
    pue: float | str | None = None,
    grid_intensity: float | str | None = None,
    price: float | str | dict[str, float] | Sequence[float | str | dict[str, float]] | None = None,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    calibration: str | PathLike[str] | None = None,
    node_size: float | str | None = None,
    node_link: float | str | None = None,
    html: str | PathLike[str] | None = None,
    example: object = None,
) -> results.CompareResult:
    r"""Say whether a CPU, a TPU or a GPU trains a model soonest, and at what cost.

    Args:
        samples: in the data set (default 100,000)
        batch: samples in a step (default: as it was traced, or 32)
        epochs: passes over the data (default 1)
        seq: tokens in a sample, for text (default 512)
        on: cpu, TPU slices, GPUs or bow; a100-8 is eight (default cpu,v3-8,v5e-1,v6e-8,t4,a100,h100)
        framework: keras, pytorch or jax (default: the model's own, or keras)
        steps_per_execution: steps in one launch (default 1)
        cpu: here (default; measured once and cached), measure (again) or colab
        site: cloud or on-premise (default: cloud, but on-premise for this CPU)
        pue: the site's power over its computers'
        grid_intensity: of CO2e for a kWh
        price: of a chip-hour: 2.1, or v6e=1.2,v5p=2 (default: on demand)
        chip_file: add a chip, or change one's figures
        calibration: constants written by `podplan validate --fit`
        node_size: GPUs on one NVLink domain (default 8, and 72 for gb200)
        node_link: a node's bandwidth to the others, such as 3200Gbps
        html: also write a report that opens offline in a browser
        example: an input, for a model that is an object
    """

def validate(
    *files: str | PathLike[str],
    cross_validate: bool | None = False,
    fit: str | PathLike[str] | None = None,
    from_priors: bool | None = False,
    grades: str | None = None,
    models: str | PathLike[str] | None = None,
    calibration: str | PathLike[str] | None = None,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.ValidateResult:
    r"""Compare predictions with measured runs, or calibrate on them.

    Args:
        cross_validate: predict each model with constants fitted on the other models' runs
        fit: fit the constants to these runs, and write them for --calibration
        from_priors: start the fit from the priors, not from the built-in constants
        grades: report only the runs of these grades, such as AB; a fit uses all
        models: where the models' configs are (default: models/ beside the file)
        calibration: constants written by `podplan validate --fit`
        chip_file: add a chip, or change one's figures
        html: also write a report that opens offline in a browser
    """

def chips(
    chip_or_slice: str | PathLike[str] | None = None,
    /,
    *,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.ChipsResult:
    r"""List the TPUs and GPUs that podplan knows, their figures and their slices.

    Args:
        chip_file: add a chip, or change one's figures
        html: also write a report that opens offline in a browser
    """

def models(
    model: str | PathLike[str] | dict[str, Any] | Callable[..., Any] | None = None,
    /,
    *,
    html: str | PathLike[str] | None = None,
) -> results.ModelsResult:
    r"""List the built-in models, or show any model's shape and parameter counts.

    Args:
        html: also write a report that opens offline in a browser
    """

def topology(
    *,
    mesh: str | Sequence[int] | None = None,
    wrap: float | str | None = None,
    torus: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    link_bandwidth: float | str | None = None,
    link_latency: float | str | None = None,
    dead: str | Sequence[int | str | Sequence[int]] | None = None,
    dead_link: float | str | Sequence[float | str] | None = None,
    slow_link: float | str | Sequence[float | str] | None = None,
    faults: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    draw: bool | None = False,
    html: str | PathLike[str] | None = None,
) -> results.TopologyResult:
    r"""Distances, bisection and all-to-all throughput of a network, faults included.

    Args:
        mesh: one to three axes without wraparound
        wrap: wrap some axes of a mesh: y, or x,z
        torus: every axis wraps around
        twisted: twist the torus as TPU v4 does: 4x4x8, 4x8x8, 8x8x16, ...
        slice: a Cloud slice, with its shape and links: v5e-64, v4-256
        chip: the chip whose links to assume: v4, v5e, v6e, tpu8i, ...
        chips: with --chip, the slice of that many chips
        topology: the slice's shape, if not Cloud's default
        chip_file: add a chip, or change one's figures
        link_bandwidth: of one link, one way (default: a named chip's, else 70GB/s)
        link_latency: of one hop (default: a named chip's, else 1us)
        dead: a chip, 3,5, or a block and its lowest corner, 4x2@6,8
        dead_link: the link between two neighbours: 1,2:1,3
        slow_link: a link with a share of the bandwidth: 1,2:1,3=0.5
        faults: one of these a line
        draw: draw a 3-D network too, or one with a side over 40
        html: also write a report that opens offline in a browser
    """

def allreduce(
    *,
    bytes: float | str | None = None,
    workload: str | None = None,
    grad_dtype: str | None = None,
    algorithm: str | None = None,
    collective: str | None = None,
    root: float | str | None = None,
    pipelining: str | None = None,
    export: str | PathLike[str] | None = None,
    check: str | PathLike[str] | None = None,
    draw: bool | None = False,
    mesh: str | Sequence[int] | None = None,
    wrap: float | str | None = None,
    torus: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    link_bandwidth: float | str | None = None,
    link_latency: float | str | None = None,
    dead: str | Sequence[int | str | Sequence[int]] | None = None,
    dead_link: float | str | Sequence[float | str] | None = None,
    slow_link: float | str | Sequence[float | str] | None = None,
    faults: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.AllreduceResult:
    r"""Build, verify and time a collective on a network with dead chips and links.

    Args:
        bytes: each chip's whole buffer: 100MB, 1GiB
        workload: resnet50 or bert, in place of --bytes: adds the step and the run
        grad_dtype: of the workload's gradients: bf16 (default) or f32
        algorithm: best (default), trees, hubs, ring, rings-2d, row-pairs, ft-ring or ft-2d
        collective: allreduce (default), reduce-scatter, all-gather, broadcast or all-to-all
        root: where a broadcast starts: 3,5 (default: the first live chip)
        pipelining: streaming (default), or none: each transfer waits for its inputs to arrive whole
        export: write the schedule as JSON
        check: verify a schedule file instead; with --bytes, simulate it too
        draw: draw the load on each link
        mesh: one to three axes without wraparound
        wrap: wrap some axes of a mesh: y, or x,z
        torus: every axis wraps around
        twisted: twist the torus as TPU v4 does: 4x4x8, 4x8x8, 8x8x16, ...
        slice: a Cloud slice, with its shape and links: v5e-64, v4-256
        chip: the chip whose links to assume: v4, v5e, v6e, tpu8i, ...
        chips: with --chip, the slice of that many chips
        topology: the slice's shape, if not Cloud's default
        chip_file: add a chip, or change one's figures
        link_bandwidth: of one link, one way (default: a named chip's, else 70GB/s)
        link_latency: of one hop (default: a named chip's, else 1us)
        dead: a chip, 3,5, or a block and its lowest corner, 4x2@6,8
        dead_link: the link between two neighbours: 1,2:1,3
        slow_link: a link with a share of the bandwidth: 1,2:1,3=0.5
        faults: one of these a line
        html: also write a report that opens offline in a browser
    """

def resilience(
    *,
    workload: str | None = None,
    mesh: str | Sequence[int] | Sequence[str | Sequence[int]] | None = None,
    trials: float | str | None = None,
    seed: float | str | None = None,
    grad_dtype: str | None = None,
    link_bandwidth: float | str | None = None,
    link_latency: float | str | None = None,
    html: str | PathLike[str] | None = None,
) -> results.ResilienceResult:
    r"""What dead chips cost ResNet-50 and BERT, by Kumar and Jouppi's scheme and by trees.

    Args:
        workload: resnet50 or bert (default: both)
        mesh: in place of 16x32 and 32x32; the sweep takes the last
        trials: patterns for each count of dead chips (default 3; 0 for no sweep)
        seed: of the patterns (default 1)
        grad_dtype: of the workload's gradients: bf16 (default) or f32
        link_bandwidth: of one link, one way (default: a named chip's, else 70GB/s)
        link_latency: of one hop (default: a named chip's, else 1us)
        html: also write a report that opens offline in a browser
    """

def ocs(
    *,
    torus: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip: str | Sequence[str] | None = None,
    slice: str | None = None,
    chips: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    infiniband: float | str | None = None,
    optimize: float | str | None = None,
    routes: str | PathLike[str] | None = None,
    tables: float | str | None = None,
    model: str | PathLike[str] | None = None,
    batch: float | str | None = None,
    seq: float | str | None = None,
    ep: float | str | None = None,
    dead_cube: float | str | Sequence[float | str] | None = None,
    swap: float | str | Sequence[float | str] | None = None,
    dead_switch: float | str | Sequence[float | str] | None = None,
    queue: str | PathLike[str] | None = None,
    random_jobs: float | str | None = None,
    seed: float | str | None = None,
    window: float | str | None = None,
    html: str | PathLike[str] | None = None,
) -> results.OcsResult:
    r"""Wire a slice from a pod's healthy cubes, through its optical switches.

    Args:
        torus: its shape in chips
        twisted: wire it as a twisted torus: 4x4x8, 4x8x8, 8x8x16, ...
        chip: the pod's chip: v4 (the default), v5p, tpu7x or tpu8t
        slice: Cloud's name, in place of those: v5p-256
        chips: with --chip, the slice of that many chips
        topology: the named slice's shape, if not Cloud's default
        chip_file: add a chip, or change one's figures
        infiniband: a chip's NIC in the fat tree set beside it (default 200Gbps)
        optimize: all-to-all: search for a better wiring; without a shape, of all healthy cubes
        routes: write its forwarding tables as JSON
        tables: give the gain for their lookups, as `embed` predicts them
        model: give the gain for its training step, as `plan` predicts it
        batch: examples or sequences a step
        seq: the model's tokens a sequence
        ep: its expert parallelism (default: the fastest on each network)
        dead_cube: a cube that is down before the slice is made
        swap: a cube that fails under the slice, and is swapped for a spare
        dead_switch: a switch that fails, to see what that costs
        queue: a table with slice, hours, and optionally name and count
        random_jobs: draw the jobs from the TPU v4 paper's popular shapes
        seed: of that draw (default 1)
        window: waiting jobs that may start next; 1 is strict order (default 8)
        html: also write a report that opens offline in a browser
    """

def goodput(
    *,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    host_availability: float | str | None = None,
    no_ocs: bool | None = False,
    node_size: float | str | None = None,
    seed: float | str | None = None,
    days: float | str | None = None,
    policy: str | None = None,
    spares: float | str | None = None,
    checkpoint_interval: float | str | None = None,
    repair_seconds: float | str | None = None,
    allreduce_share: float | str | None = None,
    checkpoint_seconds: float | str | None = None,
    restart_seconds: float | str | None = None,
    preemptions_per_day: float | str | None = None,
    host_failures_per_day: float | str | None = None,
    cable_failures_per_day: float | str | None = None,
    switch_failures_per_day: float | str | None = None,
    html: str | PathLike[str] | None = None,
) -> results.GoodputResult:
    r"""What failures leave of a pod and of a long run, and when to checkpoint.

    Args:
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        host_availability: the share of time that a host is up: 0.99, 99 or 99% (default 99.9%)
        no_ocs: wire the pod statically, with slices in fixed places
        node_size: GPUs on one NVLink domain (default 8, and 72 for gb200)
        seed: of the sampled figures (default 1)
        days: its length on the calendar
        policy: after a failure: wait, swap (the default) or carry-on
        spares: cubes or GPU hosts to swap in; slices without switches (default: the pod's rest)
        checkpoint_interval: work between checkpoints (default: the best)
        repair_seconds: to repair a host (default: what its availability implies)
        allreduce_share: of a healthy step, which holes slow down (default 10%)
        checkpoint_seconds: that training stands still for a checkpoint (default 30)
        restart_seconds: from an interruption to the next step (default 600)
        preemptions_per_day: on spot capacity, of one slice (default 0)
        host_failures_per_day: of one host (default 0.08%, or 0.047% for each GPU)
        cable_failures_per_day: of one cable between chips (default 0.005%)
        switch_failures_per_day: of one optical switch (default 0.04%)
        html: also write a report that opens offline in a browser
    """

def embed(
    tables: str | PathLike[str],
    /,
    *,
    slice: str | None = None,
    chip: str | Sequence[str] | None = None,
    chips: float | str | None = None,
    slices: float | str | None = None,
    topology: str | Sequence[int] | None = None,
    twisted: bool | None = False,
    chip_file: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    batch: float | str | None = None,
    ids: str | PathLike[str] | dict[str, Any] | Sequence[str | PathLike[str] | dict[str, Any]] | None = None,
    dense: float | str | None = None,
    dense_seconds: float | str | None = None,
    optimizer: str | None = None,
    host_bandwidth: float | str | None = None,
    link_bandwidth: float | str | None = None,
    placement: str | None = None,
    sharding: str | None = None,
    one_hot_rows: float | str | None = None,
    no_dedup: bool | None = False,
    no_overlap: bool | None = False,
    html: str | PathLike[str] | None = None,
) -> results.EmbedResult:
    r"""Place and shard a recommendation model's embedding tables.

    Args:
        slice: Cloud's name: v5p-256 (128 chips), v6e-16, tpu7x-4x4x4, colab
        chip: v2, v3, v4, v5e, v5p, v6e, tpu7x, tpu8t or tpu8i; goes with --chips or --topology
        chips: chips in one slice
        slices: slices joined over the data-centre network (default 1)
        topology: the slice's shape
        twisted: wire the slice as a twisted torus
        chip_file: add a chip, or change one's figures
        batch: examples in one step, over all chips
        ids: a sample of real ids, to measure how often they repeat
        dense: the dense layers, the input first: 3456,1024,256,1; or none
        dense_seconds: their measured time a step, in place of a prediction
        optimizer: sgd, adagrad (the default) or adam
        host_bandwidth: of one host's memory (default 204.8GB/s)
        link_bandwidth: of one link, one way (default: the chip's)
        placement: show sparsecore, tensorcore or host (default: the fastest)
        sharding: row, table, column or replicated for all (default: search)
        one_hot_rows: tables of up to N rows are looked up by a matmul (default: search)
        no_dedup: fetch a row again for each repeated id
        no_overlap: run the lookups and the dense layers in turn
        html: also write a report that opens offline in a browser
    """

def papers(
    *,
    markdown: str | PathLike[str] | None = None,
    html: str | PathLike[str] | None = None,
) -> results.PapersResult:
    r"""Set the TPU v4 paper's figures beside podplan's.

    Args:
        markdown: also write the comparison as a Markdown page
        html: also write a report that opens offline in a browser
    """
