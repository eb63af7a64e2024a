"""Fetching by Hugging Face name, against a mock hub on loopback; and standard input."""

import json
import os
import socket
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.program import run  # noqa: E402

CONFIG = json.dumps(
    {"model_type": "llama", "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    | {"intermediate_size": 16, "vocab_size": 10}
)
PARAMETERS = 2 * 10 * 8 + 4 * 8 * 8 + 3 * 8 * 16 + 3 * 8
WIDER = CONFIG.replace('"vocab_size": 10', '"vocab_size": 11')
AT_ONCE = {"Retry-After": "0"}
COMMIT = "0123456789abcdef0123456789abcdef01234567"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        if self.server.stalls:
            self.server.released.wait()
            return
        first = self.server.first_replies
        status, headers, body = first.pop(0) if first else self.server.reply
        self.send_response(status)
        for name, value in ({"Content-Length": len(body.encode())} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.first_replies, self.reply = [], [], (200, {}, CONFIG)
        self.stalls, self.released = False, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """The client hangs up on purpose in some tests."""

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class HubTest(unittest.TestCase):
    def setUp(self):
        self.hub = self.start_hub()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.home = Path(folder.name)
        self.cached = self.home / ".cache/podplan/hub-v1/acme/tiny.json"

    def start_hub(self):
        hub = MockHub()
        self.addCleanup(hub.stop)
        return hub

    def write(self, relative, text):
        path = self.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def models(self, name, stdin=None, **variables):
        env = {"HOME": str(self.home), "HF_ENDPOINT": self.hub.address + "/"} | variables
        return run("models", name, "--json", env=env, cwd=self.home, input=stdin, timeout=60)

    def assert_loads(self, name="acme/tiny", parameters=PARAMETERS, **variables):
        done = self.models(name, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(json.loads(done.stdout)["models"][0]["parameters"], parameters)
        return done.stderr

    def assert_refused(self, part, name="acme/tiny", **variables):
        done = self.models(name, **variables)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(part, done.stderr)
        self.assertFalse(self.cached.exists())
        return done.stderr

    def test_fetches_once(self):
        self.assert_loads()
        self.assert_loads()
        self.assert_loads("https://huggingface.co/acme/tiny", HF_HUB_OFFLINE="1")
        self.assertEqual(self.hub.requests, [("/acme/tiny/resolve/main/config.json", None)])
        self.assertEqual(list(self.cached.parent.iterdir()), [self.cached])

    def test_replaces_a_damaged_copy(self):
        for damaged in (CONFIG[:20], '{"error": "Slow down"}', "{}"):
            self.write(self.cached, damaged)
            self.assert_loads()
            self.assertEqual(self.cached.read_text(), CONFIG)

    def test_names_and_addresses_as_people_paste_them(self):
        page, top = "https://huggingface.co/acme/tiny", "/acme/tiny/resolve/main/"
        for index, (name, folder) in enumerate([
            (page + "/", top),
            (page + "?library=transformers#usage", top),
            (page + "/discussions/4", top),
            (page + "/blob/main/model-00001-of-00002.safetensors", top),
            ("huggingface.co/acme/tiny/tree/main", top),
            ("http://www.hf.co/acme/tiny", top),
            (self.hub.address + "/acme/tiny", top),
            ("https://huggingface.co/tiny/tree/main", "/tiny/resolve/main/"),
            (page + "/resolve/v1.5/config.json?download=true", "/acme/tiny/resolve/v1.5/"),
            (page + "/tree/main/text_encoder", top + "text_encoder/"),
            (page + "/blob/refs%2Fpr%2F3/llm/config.json", "/acme/tiny/resolve/refs%2Fpr%2F3/llm/"),
            (page + "/tree/refs/pr/3", "/acme/tiny/resolve/refs%2Fpr%2F3/"),
            (f"{page}/commit/{COMMIT}", f"/acme/tiny/resolve/{COMMIT}/"),
            ("acme/tiny@stage2/step-1000", "/acme/tiny/resolve/stage2%2Fstep-1000/"),
            ("hf://acme/tiny@v2/llm/config.json", "/acme/tiny/resolve/v2/llm/"),
        ]):  # fmt: skip
            with self.subTest(name):
                self.assert_loads(name, XDG_CACHE_HOME=str(self.home / str(index)))
                self.assertEqual(self.hub.requests.pop()[0], folder + "config.json")

    def test_an_address_of_something_else_sends_nothing(self):
        other = self.start_hub()
        for name, part in [
            ("https://huggingface.co/datasets/acme/tiny", 'section "datasets"'),
            ("https://huggingface.co/models?search=tiny", 'section "models"'),
            ("https://huggingface.co/", "names no model"),
            ("https://huggingface.co/acme/tiny/tree/%2E%2E%2Fx", "revision must be"),
            ("https://huggingface.co/acme/tiny/tree/main/../x", "unusual name"),
            (other.address + "/acme/tiny", "only addresses on the Hugging Face hub"),
        ]:
            self.assert_refused(part, name)
        self.assertEqual(self.hub.requests + other.requests, [])

    def test_each_revision_has_its_own_copy(self):
        self.hub.first_replies = [(200, {}, WIDER)]
        for _ in range(2):
            self.assert_loads("acme/tiny@v2", PARAMETERS + 16)
            self.assert_loads()
        self.assertEqual(len(self.hub.requests), 2)

    def test_vllm_is_given_the_revision(self):
        self.hub.reply = (200, {}, CONFIG.replace('"hidden_size": 8', '"hidden_size": 256'))
        env = {"HOME": str(self.home), "HF_ENDPOINT": self.hub.address}
        done = run("infer", "hf.co/acme/tiny/tree/v2", "--slice", "v6e-1", "--json", env=env)
        self.assertIn("serve acme/tiny --revision=v2 ", json.loads(done.stdout)["vllm_command"])

    def age_the_cache(self):
        for path in self.home.rglob("*.json"):
            os.utime(path, (time.time() - 25 * 3600,) * 2)

    def test_a_branch_is_fetched_again_after_a_day_and_a_commit_never(self):
        self.assert_loads()
        self.assert_loads("acme/tiny@" + COMMIT)
        self.age_the_cache()
        self.hub.reply = (200, {}, WIDER)
        self.assert_loads(HF_HUB_OFFLINE="1")
        self.assert_loads("acme/tiny@" + COMMIT)
        self.assert_loads(parameters=PARAMETERS + 16)
        self.assertEqual(len(self.hub.requests), 3)

    def test_an_old_copy_serves_while_the_hub_is_down(self):
        self.assert_loads()
        self.age_the_cache()
        self.hub.reply = (503, {}, "")
        self.assertIn("An older copy", self.assert_loads())
        self.assert_loads()
        self.assertEqual(len(self.hub.requests), 2)

    def test_retries_what_may_pass_and_nothing_else(self):
        cut_short = (200, {"Content-Length": 9999} | AT_ONCE, CONFIG[:9])
        self.hub.first_replies = [
            (429, AT_ONCE, "a"),
            (500, {}, "b"),
            (504, AT_ONCE, ""),
            cut_short,
        ]
        self.assert_loads("acme/a")
        self.assertEqual(len(self.hub.requests), 5)
        for status, attempts in ((502, 5), (401, 1), (404, 1)):
            self.hub.requests, self.hub.reply = [], (status, AT_ONCE, "")
            self.assert_refused(f"HTTP {status}")
            self.assertEqual(len(self.hub.requests), attempts)

    def test_the_cache_can_move_or_be_unwritable(self):
        self.assert_loads(XDG_CACHE_HOME=str(self.home / "elsewhere"))
        self.assertTrue((self.home / "elsewhere/podplan/hub-v1/acme/tiny.json").exists())
        self.write("file", "")
        self.assert_loads(XDG_CACHE_HOME=str(self.home / "file"))

    def test_reads_the_hub_clients_cache(self):
        self.write("hf/hub/models--acme--tiny/refs/main", "0a1b2c")
        self.write("hf/hub/models--acme--tiny/snapshots/0a1b2c/config.json", CONFIG)
        self.assert_loads(HF_HOME="~/hf")
        self.assert_loads(HF_HUB_CACHE=str(self.home / "hf/hub"))
        self.write("hf/hub/models--acme--tiny/refs/refs/pr/3", COMMIT)
        self.write(f"hf/hub/models--acme--tiny/snapshots/{COMMIT}/config.json", WIDER)
        for revision in ("refs/pr/3", COMMIT):
            self.assert_loads("acme/tiny@" + revision, PARAMETERS + 16, HF_HOME="~/hf")
        self.assertEqual(self.hub.requests, [])

    def test_sends_the_token(self):
        self.write(".cache/huggingface/token", "hf_file\n")
        self.assert_loads("acme/a")
        self.assert_loads("acme/b", HF_TOKEN="hf_variable", HUGGING_FACE_HUB_TOKEN="hf_older")
        self.assert_loads("acme/c", HF_HUB_DISABLE_IMPLICIT_TOKEN="true")
        self.assert_loads("acme/d", HF_TOKEN="", HUGGING_FACE_HUB_TOKEN="hf_older\r\n")
        tokens = [token for _, token in self.hub.requests]
        self.assertEqual(tokens, ["Bearer hf_file", "Bearer hf_variable", None, "Bearer hf_older"])
        self.assertNotIn("hf_two", self.assert_refused("HF_TOKEN", HF_TOKEN="hf_two\nlines"))

    def test_a_refusal_says_which_token_was_sent(self):
        revoked = {"X-Error-Message": "Invalid credentials in Authorization header"}
        for headers, part in [
            ({"X-Error-Code": "GatedRepo"}, "huggingface.co/acme/tiny, then check that the token"),
            (revoked, "may have been revoked"),
        ]:
            self.hub.reply = (401, headers, "")
            message = self.assert_refused(part, HUGGING_FACE_HUB_TOKEN="hf_test")
            self.assertIn("HUGGING_FACE_HUB_TOKEN", message)
            self.assertNotIn("hf_test", message)

    def test_the_token_does_not_follow_a_redirect_elsewhere(self):
        other = self.start_hub()
        self.hub.reply = (307, {"Location": other.address + "/blob"}, "moved")
        self.assert_loads(HF_TOKEN="hf_test")
        self.assertEqual(other.requests, [("/blob", None)])

    def test_a_redirect_cannot_read_a_file(self):
        self.write("local.json", CONFIG)
        self.hub.reply = (302, {"Location": (self.home / "local.json").as_uri()}, "")
        self.assert_refused("cannot be fetched")

    def test_refusals_name_their_cause(self):
        for reply, part in [
            ((401, {"x-error-code": "GatedRepo"}, ""), "gated; accept its terms"),
            ((401, {}, ""), "no such public model"),
            ((404, {"X-Error-Code": "EntryNotFound"}, ""), "has no config.json"),
            ((404, {"X-Error-Code": "RevisionNotFound"}, ""), "no branch, tag or commit 'main'"),
            ((503, AT_ONCE, ""), "HTTP 503; try again later"),
            ((429, {"Retry-After": 120}, ""), "try again in 120 s, or set HF_TOKEN"),
            ((429, {"RateLimit": '"resolvers";r=0;t=55'}, ""), "try again in 55 s"),
            ((200, {}, '{"error": "Slow down"}'), "an error, not a config: Slow down"),
            ((200, {}, '{"detail": "Sign in"}'), "acme/tiny"),
            ((200, {}, "<html>Sign in</html>"), "sent a web page"),
            ((200, {"Content-Length": 9999} | AT_ONCE, CONFIG), "cannot be fetched"),
            ((200, {}, " " * (17 << 20)), "over the limit of 16 MiB"),
            ((302, {"Location": "/again"}, ""), "redirects"),
        ]:
            with self.subTest(part):
                self.hub.reply = reply
                self.assert_refused(part)

    def test_gives_up_on_a_silent_server(self):
        self.hub.stalls = True
        self.assert_refused("timed out", HF_HUB_DOWNLOAD_TIMEOUT="1")

    def test_offline_and_mistyped_paths_send_nothing(self):
        self.assert_refused("HF_HUB_OFFLINE", HF_HUB_OFFLINE="1")
        (self.home / "configs").mkdir()
        for path in ["configs/tiny", "confgs/tiny.json", "./tiny", "a/b/c", "~/tiny", "x.yml"]:
            self.assert_refused("cannot read", path)
        self.assert_refused("not a built-in model", "tiny")
        self.assertEqual(self.hub.requests, [])

    def test_a_built_in_stands_in(self):
        name, parameters = "meta-llama/Llama-3.1-8B", 8030261248
        self.hub.reply = (403, {"X-Error-Code": "GatedRepo"}, "")
        self.assertIn("built-in llama3.1-8b stands in", self.assert_loads(name, parameters))
        self.assert_refused("gated", name + "@v2")
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            warning = self.assert_loads(name, parameters, HF_ENDPOINT=endpoint)
        self.assertIn("cannot be fetched", warning)
        self.hub.reply = (200, {}, CONFIG)
        self.assert_loads(name)  # What the hub has comes first.

    def test_a_folder_of_outputs_does_not_hide_a_built_in(self):
        (self.home / "gpt2").mkdir()
        self.assert_loads("gpt2", 124439808)
        self.write("gpt2/config.json", CONFIG)
        self.assert_loads("gpt2")

    def test_standard_input(self):
        self.assert_loads("-", stdin=CONFIG)
        self.assert_loads("-", 8030261248, stdin="model_name: llama3-8b\n")
        self.assert_refused("standard input:1", "-", stdin=CONFIG[:30])
