# Written by scripts/python-types. Do not edit.
# fmt: off
# ruff: noqa
from typing import Any, ClassVar

from ._result import Record, Result

# Record and Result have any attribute. These two take that back, so that a misspelt one is refused.
class _ClosedRecord(Record):
    __getattr__: ClassVar[None]  # type: ignore[assignment, misc]

class _ClosedResult(Result):
    __getattr__: ClassVar[None]  # type: ignore[assignment, misc]

class PlanAdvice(_ClosedRecord):
    changes_training: bool
    fix: str
    flags: str
    gain_seconds: float
    message: str
    rule: str

class PlanFaults(_ClosedRecord):
    all_to_all_slowdown: float
    gather_slowdown: float
    live_chips: int
    step_without_faults_seconds: float

class PlanLaunch(_ClosedRecord):
    compile: str | None
    module: str
    note: str
    torchrun: str
    xpk: str

class PlanMemoryBreakdown(_ClosedRecord):
    activations: float
    attention_scores: float
    gathered_weights: float
    gradients: float
    logits: float
    optimizer_state: float
    padding: float
    parameters: float
    temporaries: float

class PlanMemoryOverStep(_ClosedRecord):
    hbm_bytes_per_device: float
    point: str
    seconds: float

class PlanMemoryPeak(_ClosedRecord):
    point: str

class PlanPostTraining(_ClosedRecord):
    reference_bytes_per_device: float
    rollout_seconds: float
    sampler_bytes_per_device: float
    sampler_tp: int
    sequences_per_example: float
    task: str
    weight_sync_seconds: float

class PlanSettings(_ClosedRecord):
    chip: str
    cp: int
    dp: int
    ep: int
    framework: str
    fsdp: int
    grad_accum: int
    micro_batch: int
    microbatches: int | None
    offload: str | None
    pp: int
    precision: str
    remat: str
    slice: str
    slices: int
    topology: str | None
    tp: int
    twisted: bool
    virtual_stages: int
    vocab_tiling: int
    zero: int

class PlanTimeBreakdown(_ClosedRecord):
    attention: float
    cp_communication: float
    dcn_communication: float
    dp_communication: float
    ep_communication: float
    expert_routing: float
    fsdp_communication: float
    host_offload: float
    input_wait: float
    matmul: float
    optimizer: float
    overhead: float
    pipeline: float
    reference_model: float
    remat: float
    rollouts: float
    tp_communication: float
    vector: float
    weight_sync: float

class PlanTuningStepSeconds(_ClosedRecord):
    default: float
    off: float
    on: float
    scanned: float
    tuned: float
    unrolled: float

class PlanTuning(_ClosedRecord):
    flag: str
    step_seconds: PlanTuningStepSeconds
    value: str | None

class PlanUnevenRouting(_ClosedRecord):
    expert_imbalance: float
    step_seconds: float

class Plan(_ClosedRecord):
    active_parameters: int
    advice: list[PlanAdvice]
    batch: int
    checkpoint_interval_seconds: float
    chips: int
    collective_algorithm: str
    devices: int
    faults: PlanFaults
    fit_probability: float
    fits: bool
    hbm_bytes_high: float
    hbm_bytes_low: float
    hbm_bytes_per_device: float
    hbm_capacity_bytes_per_device: float
    host_bytes_per_device: float
    host_capacity_bytes_per_device: float
    interruptions: float
    launch: PlanLaunch | None
    libtpu_init_args: str
    maxtext: str | None
    maxtext_version: str | None
    megatron: str | None
    megatron_version: str
    memory_breakdown: PlanMemoryBreakdown
    memory_over_step: list[PlanMemoryOverStep]
    memory_peak: PlanMemoryPeak
    mfu: float
    model: str
    model_flops: float
    parameters: int
    post_training: PlanPostTraining
    recomputed_flops: float
    residual_bytes_per_device: float
    run_dollars: float
    run_seconds: float
    run_steps: int
    run_uninterrupted_seconds: float
    seq: int
    settings: PlanSettings
    state_bytes_per_device: float
    step_seconds: float
    step_seconds_high: float
    step_seconds_low: float
    time_breakdown: PlanTimeBreakdown
    tokens_per_second_per_chip: float
    torchtitan: str | None
    torchtitan_version: str
    trained_parameters: int
    tuning: list[PlanTuning]
    uneven_routing: PlanUnevenRouting
    unvalidated: str | None
    useful_share: float

class PlanRooflineOperation(_ClosedRecord):
    flops_per_byte: float
    flops_per_second: float
    forward_seconds: float
    kind: str
    name: str

class PlanRoofline(_ClosedRecord):
    hbm_bytes_per_second: float
    operations: list[PlanRooflineOperation]
    peak_flops_per_second: float

class PlanSplit(_ClosedRecord):
    overlapped_step_seconds: float
    rollout_seconds: float
    sampler_chips: int
    sampler_tp: int
    step_seconds: float
    train_seconds: float
    trainer_chips: int
    trainer_sharding: str
    weight_sync_seconds: float

class PlanTightest(_ClosedRecord):
    fit_probability: float
    hbm_bytes_per_device: float
    step_seconds: float

class PlanResult(_ClosedResult):
    advice: list[PlanAdvice]
    evaluated: int
    exported: str
    plans: list[Plan]
    roofline: PlanRoofline
    search_seconds: float
    splits: list[PlanSplit]
    tightest: PlanTightest
    warnings: list[str]

class EstimateLaunch(_ClosedRecord):
    compile: str | None
    module: str
    note: str
    torchrun: str
    xpk: str | None

class EstimateSettings(_ClosedRecord):
    chip: str
    cp: int
    dp: int
    ep: int
    framework: str
    fsdp: int
    grad_accum: int
    micro_batch: int
    microbatches: int | None
    offload: Any
    pp: int
    precision: str
    remat: str
    slice: str
    slices: int
    topology: str | None
    tp: int
    twisted: bool
    virtual_stages: int
    vocab_tiling: int
    zero: int

class EstimateResult(_ClosedResult):
    active_parameters: int
    advice: list[PlanAdvice]
    batch: int
    checkpoint_interval_seconds: float
    chips: int
    collective_algorithm: str
    devices: int
    exported: str
    faults: PlanFaults
    fit_probability: float
    fits: bool
    hbm_bytes_high: float
    hbm_bytes_low: float
    hbm_bytes_per_device: float
    hbm_capacity_bytes_per_device: float
    host_bytes_per_device: float
    host_capacity_bytes_per_device: float
    interruptions: float
    launch: EstimateLaunch | None
    libtpu_init_args: str
    maxtext: str | None
    maxtext_version: str | None
    megatron: str | None
    megatron_version: str
    memory_breakdown: PlanMemoryBreakdown
    memory_over_step: list[PlanMemoryOverStep]
    memory_peak: PlanMemoryPeak
    mfu: float
    model: str
    model_flops: float
    parameters: int
    post_training: PlanPostTraining
    recomputed_flops: float
    residual_bytes_per_device: float
    roofline: PlanRoofline
    run_dollars: float
    run_seconds: float
    run_steps: int
    run_uninterrupted_seconds: float
    seq: int
    settings: EstimateSettings
    splits: list[PlanSplit]
    state_bytes_per_device: float
    step_seconds: float
    step_seconds_high: float
    step_seconds_low: float
    time_breakdown: PlanTimeBreakdown
    tokens_per_second_per_chip: float
    torchtitan: str | None
    torchtitan_version: str
    trained_parameters: int
    tuning: list[PlanTuning]
    uneven_routing: PlanUnevenRouting
    unvalidated: str | None
    useful_share: float
    warnings: list[str]

class ExplainChange(Record):
    after: str
    basis: str
    before: str
    cause: str
    kind: str
    name: str
    seconds: float

class ExplainEvidence(_ClosedRecord):
    host: Any
    line: str

class ExplainFactsAllocation(Record):
    place: str
    role: str
    shape: str
    size_bytes: float
    unpadded_bytes: float
    value: Any

class ExplainFactsCollective(Record):
    group_size: int
    group_stride: int
    kind: str
    predicted_seconds: float
    runs: int
    total_bytes: float

class ExplainFactsPredictedSettings(Record):
    chip: str
    cp: int
    dp: int
    ep: int
    fsdp: int
    grad_accum: int
    microbatches: Any
    offload: Any
    pp: int
    precision: str
    remat: str
    slice: str
    slices: int
    topology: str
    tp: int
    twisted: bool
    vocab_tiling: int
    zero: int

class ExplainFactsTopOp(Record):
    accessed_bytes: float
    flops: float
    flops_per_byte: float
    flops_per_second: float
    name: str
    runs: int
    self_seconds: float
    source: str

class ExplainFacts(Record):
    accessed_bytes: float
    allocations: list[ExplainFactsAllocation]
    argument_bytes: float
    baseline_step_seconds: float
    collectives: list[ExplainFactsCollective]
    compiled_for_tpu: bool
    computations: int
    devices: int
    findings: list[Any]
    first_step_seconds: float
    fits: bool
    flops: float
    flops_loops_once: float
    flops_per_device: float
    flops_utilisation: float
    fusions: int
    hbm_bytes_per_second: float
    hbm_capacity_bytes: float
    hbm_exceeded_bytes: float
    hbm_needed_bytes: float
    instructions: int
    largest_allocation_bytes: float
    largest_allocation_shape: str
    largest_allocation_unpadded_bytes: float
    loops: list[Any]
    memory_space: str
    mfu: float
    module: str
    peak_flops_per_second: float
    phase: str
    predicted_hbm_bytes: float
    predicted_seconds: float
    predicted_seconds_high: float
    predicted_seconds_low: float
    predicted_settings: ExplainFactsPredictedSettings
    slice: str
    stalled_seconds: float
    stalls: int
    step_seconds: float
    steps: int
    time_breakdown: Record
    tokens_per_step: float
    top_ops: list[ExplainFactsTopOp]
    truncated: bool
    uncosted: list[Any]

class ExplainResult(_ClosedResult):
    action: str | None
    advice: list[PlanAdvice]
    candidates: list[Any]
    cause: str
    cause_is_uncertain: bool
    changes: list[ExplainChange]
    evidence: list[ExplainEvidence]
    facts: ExplainFacts
    framework: str | None
    kind: str
    warnings: list[str]

class DoctorAdvice(_ClosedRecord):
    changes_training: bool
    fix: str
    message: str
    rule: str

class DoctorResult(_ClosedResult):
    advice: list[DoctorAdvice]
    format: str
    settings: Record
    version: int
    warnings: list[str]

class InferBuckets(_ClosedRecord):
    lengths: list[int]
    padding_share: float
    powers_of_two_padding_share: float

class InferCurve(_ClosedRecord):
    batch: int
    concurrency: int
    decode_seconds_per_token: float
    dollars_per_million_tokens: float
    flops_per_byte: float
    flops_per_second: float
    hbm_bytes_per_device: float
    output_tokens_per_second: float
    requests_per_second: float
    tokens_per_second_per_chip: float
    tpot_p99_seconds: float
    ttft_p99_seconds: float

class InferDecodeBreakdown(_ClosedRecord):
    communication: float
    kv_cache: float
    overhead: float
    weights: float

class InferDeploymentSettings(_ClosedRecord):
    attention_dp: int
    chip: str
    chips: int
    ep: int
    hbm_share: float
    max_batched_tokens: int
    max_seqs: int
    prefill_slices: int
    server: str
    slice: str
    slices: int
    tp: int

class InferDeployment(_ClosedRecord):
    chips: int
    dollars_per_hour: float
    dollars_per_million_tokens: float
    fits: bool
    flags: str
    hardware: str
    hbm_bytes_per_device: float
    hbm_capacity_bytes_per_device: float
    itl_median_seconds: float
    kv_cache_bytes_per_device: float
    kv_pool_bytes_per_device: float
    latency_mean_seconds: float
    latency_median_seconds: float
    latency_p99_seconds: float
    max_requests_per_second: float
    meets_targets: bool
    output_tokens_per_second: float
    preemptions_per_request: float
    queue_mean_seconds: float
    replicas: int
    requests_per_second: float
    running_requests: float
    settings: InferDeploymentSettings
    simulated_requests: int
    sustains_rate: bool
    tokens_per_second_per_chip: float
    tp: int
    tpot_mean_seconds: float
    tpot_median_seconds: float
    tpot_p99_seconds: float
    ttft_mean_seconds: float
    ttft_median_seconds: float
    ttft_p99_seconds: float
    vllm: str
    vllm_command: str
    vllm_prefill_command: str
    weight_bytes_per_device: float

class InferRoofline(_ClosedRecord):
    hbm_bytes_per_second: float
    peak_flops_per_second: float

class InferTimeShares(_ClosedRecord):
    attention: float
    communication: float
    overhead: float
    weights: float

class InferResult(_ClosedResult):
    advice: list[PlanAdvice]
    batch: int
    buckets: InferBuckets
    busy_share: float
    chips: int
    curve: list[InferCurve]
    decode_breakdown: InferDecodeBreakdown
    decode_seconds_per_token: float
    deployments: list[InferDeployment]
    dollars_per_hour: float
    dollars_per_million_tokens: float
    first_token_seconds: float
    fits: bool
    flags: str
    hardware: str
    hbm_bytes_per_device: float
    hbm_capacity_bytes_per_device: float
    itl_median_seconds: float
    kv_cache_bytes_per_device: float
    kv_pool_bytes_per_device: float
    kv_sharding: str
    latency_mean_seconds: float
    latency_median_seconds: float
    latency_p99_seconds: float
    max_batch: int
    max_requests_per_second: float
    max_requests_per_second_within_targets: float
    meets_targets: bool
    model: str
    output_tokens_per_second: float
    preemptions_per_request: float
    prefill_seconds: float
    prefill_share: float
    queue_mean_seconds: float
    replicas: int
    requests_per_second: float
    roofline: InferRoofline
    running_requests: float
    settings: InferDeploymentSettings
    simulated_requests: int
    sustains_rate: bool
    time_shares: InferTimeShares
    tokens_per_second_per_chip: float
    total_seconds: float
    tp: int
    tpot_mean_seconds: float
    tpot_median_seconds: float
    tpot_p99_seconds: float
    ttft_mean_seconds: float
    ttft_median_seconds: float
    ttft_p99_seconds: float
    vllm: str | None
    vllm_command: str | None
    vllm_decode_seconds_per_token: float | None
    vllm_prefill_command: str
    warnings: list[str]
    weight_bytes_per_device: float

class CompareBreakEven(_ClosedRecord):
    against: str
    batch: int | None
    device: str
    samples: int | None
    width: int | None

class CompareDevice(_ClosedRecord):
    basis: str
    co2e_kg: float
    compile_seconds: float
    compute_seconds: float
    device: str
    dollars: float
    energy_kwh: float
    fits: bool
    launch_seconds: float
    startup_seconds: float
    total_seconds: float
    transfer_seconds: float

class CompareResult(_ClosedResult):
    advice: list[PlanAdvice]
    basis: str
    batch: int
    break_even: CompareBreakEven
    bytes_per_step: float
    cheapest: str
    devices: list[CompareDevice]
    fastest: str
    flops_per_step: float
    parameters: int
    reason: str
    samples: int
    steps: int
    warnings: list[str]

class ValidateCalibration(_ClosedRecord):
    constants: Record
    dense_interval: float
    equations: int
    expert_interval: float
    format: str
    gpu_interval: float
    gpu_memory_interval: float
    memory_interval: float
    other_interval: float
    runs: int
    serving: Record
    unsaid_interval: float
    version: int

class ValidateGroupsDense(_ClosedRecord):
    count: int
    fit_accuracy: float
    interval_coverage: float
    mean_error: float
    median_error: float
    p90_error: float

class ValidateGroupsMemory(_ClosedRecord):
    count: int
    fit_accuracy: float
    interval_coverage: float | None
    mean_error: float | None
    median_error: float | None
    outcomes: int
    overflows_called_safe: int
    p90_error: float | None

class ValidateGroups(_ClosedRecord):
    dense: ValidateGroupsDense
    experts: ValidateGroupsDense
    memory: ValidateGroupsMemory
    multislice: ValidateGroupsDense

class ValidateMemoryRun(_ClosedRecord):
    error: float | None
    fit_probability: float
    fits: bool
    grade: str | None
    id: str
    kind: str
    measured_bytes: float | None
    predicted_bytes: float
    predicted_bytes_high: float
    predicted_bytes_low: float
    ran_out_of_memory: bool
    table: str

class ValidatePairSummary(_ClosedRecord):
    count: int
    differing: int
    direction_accuracy: float
    right: int
    unanswered: int

class ValidatePair(_ClosedRecord):
    a: str
    b: str
    direction_right: bool | None
    measured_speedup: float
    predicted_speedup: float
    reason: Any
    setting: str

class ValidateRun(_ClosedRecord):
    error: float
    fits: bool
    grade: str | None
    group: str
    hbm_bytes_per_device: float
    hbm_capacity_bytes_per_device: float
    id: str
    measured_seconds: float
    predicted_seconds: float
    predicted_seconds_high: float
    predicted_seconds_low: float
    table: str
    time_breakdown: PlanTimeBreakdown
    unsaid_seconds: float

class ValidateServingRun(_ClosedRecord):
    grade: Any
    id: str
    measured_output_tokens_per_second: float
    measured_tpot_seconds: float
    measured_ttft_seconds: Any
    predicted_output_tokens_per_second: float
    predicted_tpot_seconds: float
    predicted_ttft_seconds: float
    server: str
    throughput_error: float
    tpot_error: float
    ttft_error: Any

class ValidateServingSummaryThroughput(_ClosedRecord):
    count: int
    mean_error: float
    median_error: float
    p90_error: float

class ValidateServingSummaryTtft(_ClosedRecord):
    count: int
    mean_error: Any
    median_error: Any
    p90_error: Any

class ValidateServingSummary(_ClosedRecord):
    throughput: ValidateServingSummaryThroughput
    tpot: ValidateServingSummaryThroughput
    ttft: ValidateServingSummaryTtft

class ValidateTableMemory(_ClosedRecord):
    count: int
    fit_accuracy: float | None
    interval_coverage: float | None
    mean_error: float | None
    median_error: float | None
    outcomes: int
    overflows_called_safe: int
    p90_error: float | None

class ValidateTableStepTime(_ClosedRecord):
    count: int
    fit_accuracy: float | None
    interval_coverage: float | None
    mean_error: float | None
    median_error: float | None
    p90_error: float | None

class ValidateTable(_ClosedRecord):
    memory: ValidateTableMemory
    path: str
    step_time: ValidateTableStepTime

class ValidateResult(_ClosedResult):
    calibration: ValidateCalibration
    constants_at_limit: list[Any]
    count: int
    fit_accuracy: float | None
    groups: ValidateGroups
    interval_coverage: float | None
    mean_error: float | None
    median_error: float | None
    memory_runs: list[ValidateMemoryRun]
    method: str
    p90_error: float | None
    pair_summary: ValidatePairSummary
    pairs: list[ValidatePair]
    runs: list[ValidateRun]
    serving_runs: list[ValidateServingRun]
    serving_summary: ValidateServingSummary
    tables: list[ValidateTable]
    unanswered: list[Any]
    warnings: list[str]

class ChipsChipSources(_ClosedRecord):
    axes: str
    bf16_flops_per_second: str
    boardfly: str
    chips_per_host: str
    collective_offload: str
    core_link_bytes_per_second: str
    cores_in_name: str
    cube_side: str
    dcn_bytes_per_second: str
    devices_per_chip: str
    dollars_per_hour: str
    fp4_flops_per_second: str
    fp8_flops_per_second: str
    hbm_bytes: str
    hbm_bytes_per_second: str
    hbm_usable_bytes_per_device: str
    hop_seconds: str
    host_memory_bytes_per_chip: str
    int8_flops_per_second: str
    link_bytes_per_second: str
    matmul_efficiency: str
    most_chips_on_one_host: str
    most_cubes: str
    most_ordered_cubes: str
    mxu_side: str
    never_twisted: str
    nics_per_host: str
    node_size: str
    pcie_bytes_per_second: str
    pod_chips: str
    shapes: str
    sparse_core_efficiency: str
    sparse_core_flops_per_second: str
    sparse_cores: str
    unreleased: str
    vmem_bytes_per_core: str
    watts: str
    wrap_extent: str

class ChipsChip(_ClosedRecord):
    aliases: list[str]
    axes: int
    bf16_flops_per_second: float
    boardfly: bool
    chips_per_host: float
    collective_offload: str
    core_link_bytes_per_second: float
    cores_in_name: int
    cube_side: int
    dcn_bytes_per_second: float
    devices_per_chip: float
    die: str
    dollars_per_hour: float
    format: str
    fp4_flops_per_second: float
    fp8_flops_per_second: float
    hbm_bytes: float
    hbm_bytes_per_second: float
    hbm_usable_bytes_per_device: float
    hop_seconds: float
    host_memory_bytes_per_chip: float
    int8_flops_per_second: float
    like: str
    link_bytes_per_second: float
    matmul_efficiency: float
    most_chips_on_one_host: int
    most_cubes: int
    most_ordered_cubes: int
    mxu_side: int
    name: str
    never_twisted: bool
    nics_per_host: float
    node_size: int
    pcie_bytes_per_second: float
    pod_chips: int
    shapes: list[str]
    sources: ChipsChipSources
    sparse_core_efficiency: float
    sparse_core_flops_per_second: float
    sparse_cores: int
    unreleased: bool
    version: int
    vmem_bytes_per_core: float
    watts: float
    wrap_extent: int

class ChipsSliceTopologie(_ClosedRecord):
    can_twist: bool
    topology: str
    wrap: list[bool]

class ChipsSlice(_ClosedRecord):
    chips: int
    devices: int
    hosts: int
    slice: str
    topologies: list[ChipsSliceTopologie]

class ChipsResult(_ClosedResult):
    chips: list[ChipsChip]
    slices: list[ChipsSlice]
    warnings: list[str]

class ModelsModelBlock(_ClosedRecord):
    chunk_tokens: Any
    expert_width: int | None
    experts: int | None
    experts_per_token: float | None
    key_value_heads: float
    layer_parameters: int
    layers: int
    mlp_width: int | None
    predicts_ahead: bool
    query_heads: int
    query_key_width: int
    selected_keys: Any
    state_heads: Any
    state_key_width: Any
    state_value_width: Any
    value_width: float
    window_tokens: Any

class ModelsModelQuantization(_ClosedRecord):
    attention: str
    head: str
    method: str
    mlp: str
    recurrence: str
    routed_experts: str
    shared_experts: str

class ModelsModel(_ClosedRecord):
    active_parameters: int
    aliases: list[str]
    blocks: list[ModelsModelBlock]
    cache_bytes_per_token: float
    context_tokens: int | None
    family: str
    fixed_cache_bytes: float
    head_outputs: int
    hugging_face: str | None
    image_tokens: int | None
    kind: str
    layers: int
    maxtext: str | None
    name: str
    parameters: int
    quantization: ModelsModelQuantization
    source: str
    tied: bool
    tower_parameters: int | None
    width: int

class ModelsResult(_ClosedResult):
    model_types: list[str]
    models: list[ModelsModel]
    warnings: list[str]

class TopologyNetwork(_ClosedRecord):
    boardfly: bool
    dead_chips: int
    dead_links: int
    link_bytes_per_second: float
    link_latency_seconds: float
    shape: str
    slow_links: int
    twisted: bool
    wrap: list[bool]

class TopologyResult(_ClosedResult):
    achieved_all_to_all_bytes_per_second_per_chip: float
    all_to_all_bound_bytes_per_second_per_chip: float
    all_to_all_bytes_per_second_per_chip: float
    all_to_all_routed: bool
    bisection_links: int
    chips: int
    diameter: int
    diameter_seconds: float
    links: int
    mean_hops: float
    network: TopologyNetwork
    warnings: list[str]

class AllreduceResult(_ClosedResult):
    algorithm: str
    allreduce_overhead: float
    allreduce_seconds: float
    bandwidth_bound_seconds: float
    batch: int
    bound_partition: list[list[int]]
    bound_seconds: float
    buffer_bytes: float
    busiest_link_bytes: float
    chain_hops: int
    collective: str
    compute_scale: int
    compute_seconds: float
    fault: str
    gradient_bytes: float
    latency_bound_seconds: float
    live_chips: int
    network: TopologyNetwork
    parts: int
    pipelining: str
    relative_efficiency: float
    relative_efficiency_uncompensated: float
    run_minutes: float
    run_steps: float
    seconds: float
    seconds_by_algorithm: Record
    slowest_link_seconds: float
    step_seconds: float
    transfers: int
    trees: int
    verified: bool
    warnings: list[str]
    workload: str

class ResilienceCasePaperHoled(_ClosedRecord):
    allreduce_overhead: float
    allreduce_seconds: float
    live_chips: int
    relative_efficiency: float
    relative_efficiency_uncompensated: float
    run_minutes: float
    run_steps: float
    step_seconds: float

class ResilienceCasePaperWhole(_ClosedRecord):
    allreduce_overhead: float
    allreduce_seconds: float
    live_chips: int
    run_minutes: float
    run_steps: int
    step_seconds: float

class ResilienceCasePaper(_ClosedRecord):
    holed: ResilienceCasePaperHoled
    whole: ResilienceCasePaperWhole

class ResilienceCasePublishedUnverifiedHoled(_ClosedRecord):
    allreduce_overhead: float
    relative_efficiency: float
    run_minutes: float

class ResilienceCasePublishedUnverifiedWhole(_ClosedRecord):
    allreduce_overhead: float
    run_minutes: float

class ResilienceCasePublishedUnverified(_ClosedRecord):
    holed: ResilienceCasePublishedUnverifiedHoled
    whole: ResilienceCasePublishedUnverifiedWhole

class ResilienceCase(_ClosedRecord):
    batch: int
    compute_scale: int
    compute_seconds: float
    dead: str
    gradient_bytes: float
    mesh: str
    paper: ResilienceCasePaper
    published_unverified: ResilienceCasePublishedUnverified
    trees: ResilienceCasePaper
    workload: str

class ResilienceSweepRowPaper(_ClosedRecord):
    allreduce_seconds: float
    live_chips: int
    run_minutes: float
    trials_covered: int

class ResilienceSweepRow(_ClosedRecord):
    dead_chips: int
    paper: ResilienceSweepRowPaper
    trees: ResilienceSweepRowPaper

class ResilienceSweep(_ClosedRecord):
    mesh: str
    rows: list[ResilienceSweepRow]
    seed: int
    trials: int
    workload: str

class ResilienceResult(_ClosedResult):
    cases: list[ResilienceCase]
    sweep: ResilienceSweep
    warnings: list[str]

class OcsChangedCircuit(_ClosedRecord):
    axis: int
    from_cube: int
    switch: int
    to_cube: int

class OcsDeadSwitches(_ClosedRecord):
    achieved_all_to_all_bytes_per_second_per_chip: float
    all_to_all_bound_bytes_per_second_per_chip: float
    all_to_all_bytes_per_second_per_chip: float
    all_to_all_routed: bool
    all_to_all_slowdown: float
    allreduce_bytes_per_second: float
    allreduce_slowdown: float
    lost_links: int

class OcsInfiniband(_ClosedRecord):
    achieved_all_to_all_bytes_per_second_per_chip: Any
    all_to_all_bytes_per_second_per_chip: float
    all_to_all_slowdown: float
    allreduce_bytes_per_second: float
    allreduce_slowdown: float
    levels: int
    staged_allreduce_slowdown: float
    switches: int

class OcsJob(_ClosedRecord):
    name: str
    run_seconds: float
    start_seconds: float
    start_without_ocs_seconds: float
    topology: str

class OcsLookup(_ClosedRecord):
    gain: float
    rewired_seconds: float
    torus_seconds: float

class OcsRewired(_ClosedRecord):
    achieved_all_to_all_bytes_per_second_per_chip: float
    all_to_all_bound_bytes_per_second_per_chip: float
    all_to_all_bytes_per_second_per_chip: float
    all_to_all_slowdown: float
    allreduce_bytes_per_second: float
    allreduce_slowdown: float
    busiest_link_routes: int
    diameter: int
    mean_hops: float

class OcsSwap(_ClosedRecord):
    failed_cube: int
    spare_cube: int

class OcsTorus(_ClosedRecord):
    achieved_all_to_all_bytes_per_second_per_chip: float
    all_to_all_bytes_per_second_per_chip: float
    allreduce_bytes_per_second: float
    twisted: bool

class OcsWithOcs(_ClosedRecord):
    mean_wait_seconds: float
    reshaped_jobs: int
    total_seconds: float
    unplaced_jobs: int
    utilisation: float

class OcsResult(_ClosedResult):
    achieved_all_to_all_bytes_per_second_per_chip: float
    all_to_all_bytes_per_second_per_chip: float
    all_to_all_gain: float
    changed_circuits: list[OcsChangedCircuit]
    chip: str
    circuits: list[OcsChangedCircuit]
    cubes: list[int]
    dead_switches: OcsDeadSwitches
    infiniband: OcsInfiniband
    is_rewired: bool
    jobs: list[OcsJob]
    lookup: OcsLookup
    rewired: OcsRewired
    shifts: list[int]
    spare_cubes: int
    step: OcsLookup
    swaps: list[OcsSwap]
    switches: int
    topology: str
    torus: OcsTorus
    twisted: bool
    warnings: list[str]
    with_ocs: OcsWithOcs
    without_ocs: OcsWithOcs

class GoodputCurve(_ClosedRecord):
    chips: int
    goodput_with_ocs: float | None
    goodput_without_ocs: float
    host_availability: float

class GoodputInterruptionsPerDay(_ClosedRecord):
    cables: float
    hosts: float
    preemptions: int
    switches: float

class GoodputPoliciesCarryOn(_ClosedRecord):
    checkpoint_interval_seconds: float
    interruptions: float
    relative_speed: float
    running_share: float
    useful_seconds: float
    useful_share: float

class GoodputPoliciesSwap(_ClosedRecord):
    checkpoint_interval_seconds: float
    interruptions: float
    relative_speed: int
    running_share: float
    useful_seconds: float
    useful_share: float

class GoodputPolicies(_ClosedRecord):
    carry_on: GoodputPoliciesCarryOn
    swap: GoodputPoliciesSwap
    wait: GoodputPoliciesSwap

class GoodputResult(_ClosedResult):
    all_hosts_up_share: float
    checkpoint_interval_seconds: float
    chip: str
    chips: int
    curves: list[GoodputCurve]
    goodput: float
    goodput_sliding: float | None
    goodput_sliding_standard_error: float | None
    goodput_with_ocs: float | None
    goodput_without_ocs: float
    host_availability: float
    interruptions: float
    interruptions_per_day: GoodputInterruptionsPerDay
    ocs: bool
    pod_chips: int
    policies: GoodputPolicies
    policy: str
    repair_seconds: float
    spare_hosts: int
    useful_seconds: float
    useful_share: float
    warnings: list[str]

class EmbedPlacementsHostEmbeddingBreakdown(_ClosedRecord):
    all_to_all: float
    allreduce: float
    combine: float
    fixed: float
    gather: float
    ids: float
    one_hot: float
    pcie: float

class EmbedPlacementsHost(_ClosedRecord):
    available: bool
    dense_seconds: float
    embedding_bound_seconds: float
    embedding_breakdown: EmbedPlacementsHostEmbeddingBreakdown
    embedding_seconds: float
    fits: bool
    memory_bytes_per_chip: float
    memory_capacity_bytes_per_chip: float
    one_hot_seconds: float
    step_seconds: float

class EmbedPlacements(_ClosedRecord):
    host: EmbedPlacementsHost
    sparsecore: EmbedPlacementsHost
    tensorcore: EmbedPlacementsHost

class EmbedTable(_ClosedRecord):
    chips: list[int]
    distinct_share: float
    ids_per_example: float
    name: str
    one_hot: bool
    rows: int
    sampled_ids: int
    sharding: str
    shards: int
    width: int
    zipf: float

class EmbedResult(_ClosedResult):
    advice: list[PlanAdvice]
    batch: int
    chips: int
    dense_parameters: int
    embedding_parameters: int
    examples_per_second: float
    fits: bool
    placement: str
    placements: EmbedPlacements
    step_seconds: float
    tables: list[EmbedTable]
    topology: str
    twisted: bool
    warnings: list[str]

class PapersFigureReading(_ClosedRecord):
    key: str
    value: float

class PapersFigure(_ClosedRecord):
    basis: str
    commands: list[str]
    figure: str
    id: str
    note: str | None
    ours_high: float | None
    ours_low: float | None
    published: str
    readings: list[PapersFigureReading]
    section: str

class PapersResult(_ClosedResult):
    figures: list[PapersFigure]
    warnings: list[str]
