"""Text that looks like one cause and is another. The cases are model-labelled.

Each must get its true cause, or an uncertain answer that lists the true cause.
"""

import json
import unittest

from pastes import allocation, each_line, explain, out_of_memory, steps

STEPS = steps(9, 1, 1, 1, 1, 1)
BUG = 'Traceback (most recent call last):\n  File "/lib/jax/x.py", line 9, in f\nKeyError: 3\n'
BUSY = "RuntimeError: ABORTED: The TPU is already in use by process with pid 7.\n"
SLURM = "slurmstepd: error: *** JOB 7 ON tpu-0 CANCELLED AT 2026-01-01T10:00:00 {} ***\n"
PREEMPTED = SLURM.format("DUE TO PREEMPTION")
SIGTERM = "W0101 10:00:00.0 1 preemption_notifier.cc:89] SIGTERM caught at 2026-01-01\n"
BARRIER = "F0101 10:00:00.0 1 client.h:80] jax: DEADLINE_EXCEEDED: Barrier timed out.\n"
WARNING = "W0101 10:00:00.0 1 a.py:1] {}\n"
VMEM = "RESOURCE_EXHAUSTED: Used 140.00M of 128.00M vmem."
LOGITS = out_of_memory(allocation(1, "15.66G", "f32[4,8192,128256]", None, "step/lm_head/dot"))
KERAS = "Epoch 1/9\n469/469 - 500s 1s/step - loss: 0.3\n" * 4
GATHER = '"\n XLA label: all-gather.3 = all-gather(p.1)\n"'


def listing(count, size, shape, name="jit(step)/add", **totals):
    entries = (allocation(i + 1, size, shape, None, name) for i in range(count))
    return out_of_memory(*entries, **totals)


class Case(unittest.TestCase):
    def assert_gives(self, *cases):
        for cause, text in cases:
            with self.subTest(text):
                self.assertEqual(explain(text)["cause"], cause)

    def assert_leaves_open(self, *cases):
        for cause, text in cases:
            with self.subTest(text):
                result = explain(text)
                self.assertTrue(result["cause_is_uncertain"])
                self.assertIn(cause, [each["cause"] for each in result["candidates"]])


class Words(Case):
    def test_what_a_user_denies_or_asks_does_not_outrank_the_error(self):
        self.assert_gives(
            ("other", "Is this because the VM was preempted?\n" + BUG),
            ("other", "Last week my pod was OOMKilled. Today:\n" + BUG),
            ("coordination-timeout", "Nothing was OOMKilled.\n" + BARRIER),
        )

    def test_what_a_user_tells_is_only_likely(self):
        self.assert_leaves_open(
            ("host-memory", "My pod was OOMKilled.\n" + BARRIER),
            ("nan-loss", "On a TPU the loss goes to NaN.\n"),
        )

    def test_a_script_or_a_list_of_possible_causes_is_no_failure(self):
        self.assert_gives(
            ("none", 'if [[ $log =~ "TPU is already in use" ]]; then retry; fi\n' + STEPS),
            ("none", "sysctl vm.panic_on_oom=0\nYou are using a slow tokenizer.\n" + KERAS),
            ("none", STEPS + "I0101 10:00:00.0 1 a.py:1] maintenance-event: NONE\n"),
            ("other", "podFailurePolicy:\n  reason: PreemptionByScheduler\n" + BUG),
            (
                "other",
                "jax\nActorDiedError: Some common causes include: (1) killed by the OOM killer\n",
            ),
        )

    def test_context_comes_from_the_message_itself(self):
        self.assert_gives(
            ("other", "jax\n  x = layers(batch)\nValueError: width must be divisible by groups\n"),
            (
                "other",
                "I0101 10:00:00.0 1 a.py:1] jax opened /dev/vfio/0\n"
                "OSError: Device or resource busy: '.nfs01'\n",
            ),
        )


class Order(Case):
    def test_a_failure_that_the_run_outlives_yields_to_the_one_that_ends_it(self):
        self.assert_gives(
            ("logits", PREEMPTED + STEPS + LOGITS),
            ("logits", VMEM + "\n" + STEPS + LOGITS),
            ("preemption", VMEM + "\n" + STEPS + PREEMPTED),
            ("other", BUSY + STEPS + BUG),
        )

    def test_a_warning_that_the_run_outlives_is_only_a_warning(self):
        for text in (VMEM, "fork: Cannot allocate memory"):
            result = explain(WARNING.format(text) + STEPS)
            self.assertEqual(result["cause"], "none")
            self.assertIn(text, result["warnings"][0])

    def test_a_programs_own_bug_outranks_a_timeout_in_either_order(self):
        self.assert_gives(("other", BARRIER + BUG), ("other", BUG + BARRIER))

    def test_an_effect_under_an_exception_does_not_hide_it(self):
        result = explain(BUG + "srun: error: tpu-0: task 0: Exited with exit code 1\n")
        self.assertEqual(result["evidence"][0]["line"], "KeyError: 3")

    def test_two_suspects_leave_it_open(self):
        self.assert_leaves_open(
            ("other", BUG + BUSY),
            ("other", WARNING.format("madvise: Cannot allocate memory") + BUG),
            ("preemption", SIGTERM + "Detected failure SLICE_FAILURE_CHIP_DRIVER_ERROR\n"),
            ("logits", BUSY + LOGITS),
            ("other", steps(9).replace("9.1", "inf") + STEPS),
        )

    def test_a_mesh_does_not_fit_a_cpu(self):
        fallback = "WARNING:root:No GPU/TPU found, falling back to CPU.\n"
        error = "ValueError: Number of devices 1 must equal the product of mesh_shape (2, 4)\n"
        self.assert_gives(("host-fallback", fallback + error), ("not-divisible", error))


class Endings(Case):
    def test_steps_do_not_make_a_run_healthy_that_ends_badly(self):
        self.assert_gives(
            ("host-memory", KERAS + "Killed\n"),
            ("other", KERAS + "F0101 10:00:00.0 1 driver.cc:8] Unexpected state of the queue\n"),
            ("other", KERAS + "google.api_core.exceptions.Forbidden: 403\n"),
            ("other", BUG + STEPS + BUG.replace("KeyError", "subprocess.TimeoutExpired")),
            ("other", STEPS + "XPK End: Thu Jan 1\nEXIT_CODE=1\n"),
            ("other", STEPS + SLURM.format("DUE TO TIME LIMIT") + SIGTERM),
            ("other", "Keras on a TPU hangs after this:\n" + KERAS),
            ("other", "Keras on a TPU is very slow:\n" + KERAS),
            ("other", KERAS + KERAS.replace("0.3", "41.0")),
            ("nan-loss", "xla\n{'loss': 0.0, 'grad_norm': nan, 'epoch': 0.1}\n"),
        )

    def test_a_run_may_end_well(self):
        error = "E0101 10:00:00.0 1 a.py:1] could not upload the config\n"
        self.assert_gives(
            ("none", STEPS + "Training stopped: Target loss 3.3 is achieved.\n"),
            ("none", STEPS + error + "EXIT_CODE=0\n"),
            ("none", each_line("ERROR 2026-01-01T10:00:00Z {}")(STEPS + "Closing the writer\n")),
            ("none", "z_loss=0.0001\n" + STEPS),
        )

    def test_a_save_at_the_start_does_not_explain_later_stalls(self):
        uneven = steps(*(5 if step in (7, 12, 22, 25) else 2 for step in range(30)))
        save, stall = "Saving checkpoint to gs://b\n", "completed step: 7,"
        self.assert_gives(
            ("input-bound", save + uneven), ("checkpoint", uneven.replace(stall, save + stall))
        )


class Tensors(Case):
    def test_a_shape_alone_does_not_settle_a_role(self):
        self.assert_leaves_open(
            ("activations", listing(9, "2.25G", "bf16[4,4096,73728]")),
            ("activations", listing(9, "1.00G", "bf16[32,4096,4096]")),
            ("optimizer-state", listing(9, "2.00G", "f32[32,4096,4096]")),
            ("optimizer-state", listing(9, "1.96G", "f32[4096,128256]")),
            ("logits", listing(4, "3.91G", "f32[32,2048,16032]", "step/output/dot_general")),
            (
                "replicated-parameters",
                listing(3, "3.50G", "bf16[32,4096,14336]", "step/convert_element_type"),
            ),
        )

    def test_a_name_corrects_a_shape(self):
        self.assert_gives(
            ("activations", listing(9, "1.00G", "bf16[32,4096,4096]", "attention/query/dot")),
            ("activations", listing(9, "2.44G", "f32[32,128,160000]", "conv_general_dilated")),
            ("attention-scores", listing(2, "8.00G", "f32[8,4,16384,4096]", "attention/dot")),
            ("gathered-weights", listing(3, "3.91G", "bf16[16384,128256]", "logits" + GATHER)),
        )

    def test_a_small_or_a_split_list_does_not_settle_it(self):
        logits = allocation(1, "12.00G", "f32[3,8192,131072]", None, "lm_head/dot_general")
        layers = allocation(2, "10.50G", "bf16[48,8192,14336]", None, "mlp/dot_general")
        self.assert_leaves_open(
            ("activations", listing(1, "3.91G", "f32[4,2048,128256]", "lm_head/dot_general")),
            ("activations", out_of_memory(logits, layers)),
        )

    def test_arguments_are_firmly_to_blame_only_if_they_nearly_fill_hbm(self):
        for size, is_uncertain in (("21.00G", True), ("30.00G", False)):
            arguments = f"{size}\n\nOutput size {size}; shares {size} with arguments."
            result = explain(listing(2, "1.62G", "bf16[16384,53248]", "train", arguments=arguments))
            self.assertEqual(
                (result["cause"], result["cause_is_uncertain"]), ("optimizer-state", is_uncertain)
            )


class Exports(unittest.TestCase):
    def test_records_under_a_heading_are_still_put_in_order(self):
        records = [
            {"textPayload": line, "timestamp": f"2026-01-01T10:00:{second:02}Z"}
            for second, line in enumerate(LOGITS.splitlines())
        ]
        text = "$ gcloud logging read --format=json\n" + json.dumps(records[::-1], indent=2)
        self.assertEqual(explain(text + "\n")["facts"], explain(LOGITS)["facts"])
