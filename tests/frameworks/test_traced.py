"""What a device holds, against figures recorded from MaxText 0.2.7 by oracle/trace_maxtext.py."""

import shlex
import unittest

from oracle.plans import TOLERANCE
from support.program import answer

JOB = "--slice v5p-128 --seq 1024 --batch 512"
EVERY_NAME = (
    "save:query_proj+key_proj+value_proj+context+out_proj+mlpwi_0+mlpwi_1+mlpwo"
    "+moe_mlpwi_0+moe_mlpwi_1+moe_mlpwo"
)
SLOTS = "--seq 4096 --batch 32 --cp 4 --capacity-factor 1.25"
QLORA = "--lora 16 --weight-dtype int4"
OFFLOADS = "--remat offload:decoder_layer_input+mlpwi_0;save:context"
# MiB of weights and optimizer state, of residuals in HBM, and of residuals on the host.
TRACED = [
    ("llama3.2-1b --remat none", 222, 20273, 0),
    ("llama3.2-1b --remat none --tp 4", 221, 20279, 0),
    ("llama3.2-1b --remat none --attention plain", 222, 45631, 0),
    ("llama3.2-1b --remat none --precision int8", 222, 28005, 0),
    ("llama3.2-1b --remat none --lora 16", 123, 19254, 0),
    ("llama3.2-1b --remat EVERY_NAME --attention plain", 222, 5888, 0),
    ("llama3.2-1b --remat EVERY_NAME --lora 16 --weight-dtype int4", 102, 6416, 0),
    ("llama3.2-1b --dp 64 --zero 1", 4862, 512, 0),
    ("llama3.2-1b --pp 4 --fsdp 16 --microbatches 16 --remat qkv_proj_offloaded", 362, 536, 804),
    ("qwen3-30b-a3b --remat none --precision fp8", 5462, 134320, 0),
    ("qwen3-30b-a3b --remat none --ep 4 --capacity-factor 1.25", 5462, 131595, 0),
    ("qwen3-30b-a3b --slice tpu7x-64 --batch 64 --remat none --ep 4", 5462, 51190, 0),
    (f"qwen3-32b --slice v5p-64 --batch 32 --tp 4 {QLORA} --remat none", 1609, 35465, 0),
    ("gemma2-2b --remat EVERY_NAME", 470, 12331, 0),
    ("gemma3-4b --remat full", 698, 240, 0),
    ("gemma3-4b --remat EVERY_NAME", 698, 18233, 0),
    ("gemma4-31b --remat minimal_offloaded", 5504, 18391, 54800),
    ("gpt-oss-20b --remat minimal", 3818, 12180, 0),
    ("gpt-oss-20b --remat none", 3818, 76945, 0),
    ("gpt-oss-20b --slice v5p-384 --batch 192 --fsdp 192 --remat full", 1325, 68, 0),
    ("llama4-scout --remat EVERY_NAME", 19276, 41532, 0),
    ("gpt2 --remat none", 23, 4760, 0),
    ("qwen3.5-9b --slice v5p-16 --batch 64 --remat none", 12819, 193608, 0),
    ("qwen3.5-9b --slice v5p-16 --seq 2048 --batch 8 --remat none --cp 2", 12819, 54170, 0),
    ("qwen3-next-80b-a3b --batch 64 --remat none", 14263, 40826, 0),
    ("qwen3.5-35b-a3b --batch 64 --tp 2 --remat qkv_proj_offloaded", 6215, 2271, 720),
    (f"qwen3-30b-a3b {SLOTS} --remat none --ep 4", 5462, 97504, 0),
    (f"qwen3-30b-a3b {SLOTS} --remat minimal", 5462, 28608, 0),
    ("gemma4-e4b --slice v5p-16 --batch 64 --remat minimal_with_context", 10682, 22579, 0),
    (f"gemma4-e4b --slice v4-32 --batch 8 {OFFLOADS}", 5341, 112, 525),
    ("hy4-preview --seq 4096 --batch 64 --remat full", 138030, 4032, 0),
    (
        f"deepseek-v4-flash --slice tpu7x-64 --seq 512 --batch 256 --ep 8 {OFFLOADS}",
        67572,
        46011,
        0,
    ),
    (
        "kimi-k3 --slice tpu7x-512 --seq 16k --fsdp 16 --tp 32 --grad-accum 32 "
        "--remat save:query_proj+key_proj+value_proj+context+out_proj;offload:mlpwo",
        66152,
        4518,
        5152,
    ),
    (
        "qwen3-0.6b --slice v5p-16 --batch 32 --grad-accum 2 --remat minimal "
        "--task dpo --weight-dtype bf16",
        427,
        2688,
        0,
    ),
]


class Traced(unittest.TestCase):
    def test_state_and_residuals(self):
        keys = [f"{what}_bytes_per_device" for what in ("state", "residual", "host")]
        for flags, *figures in TRACED:
            job = shlex.split(f"{JOB} {flags}".replace("EVERY_NAME", EVERY_NAME))
            result = answer("estimate", *job)
            for key, mib in zip(keys, figures, strict=True):
                with self.subTest(flags=flags, key=key):
                    self.assertAlmostEqual(result[key] / 2**20, mib, delta=1 + TOLERANCE * mib)
