"""Installs into an empty prefix, and builds the manual's C example against that."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support.program import PROGRAM, ROOT, SANITIZED, answer

LIBRARY, LIST_SYMBOLS = (
    ("libpodplan.dylib", "nm -g") if sys.platform == "darwin" else ("libpodplan.so", "nm -D")
)
CONSUMER = """cmake_minimum_required(VERSION 3.21)
project(example C)
find_package(podplan 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example podplan::podplan)
"""


@unittest.skipIf(SANITIZED, "the optimised build is the one to install")
class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.shell(f"cmake --install '{PROGRAM.parent}' --prefix prefix")
        cls.libraries = next(cls.folder.glob(f"prefix/**/{LIBRARY}")).parent
        example = re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1]
        (cls.folder / "example.c").write_text(example)
        seconds = answer(
            "estimate", "llama3.1-70b", "--slice", "v5p-256", "--seq", "8k", "--batch", 512
        )["step_seconds"]
        cls.expected = f"{seconds:.1f} s a step\n"

    @classmethod
    def shell(cls, line, **environment):
        done = subprocess.run(
            line,
            shell=True,
            cwd=cls.folder,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def test_the_program_needs_no_data_files(self):
        self.assertIn(
            "Best plan", self.shell("prefix/bin/podplan plan gpt2 --slice v4-8 --batch 64")
        )

    def test_the_man_page_and_completions_have_every_option(self):
        options = set(
            re.findall(r"^  (--[\w-]+)", self.shell("prefix/bin/podplan plan --help"), re.M)
        )
        self.assertIn("--hbm-headroom", options)
        for path in ("man/man1/podplan.1", "zsh/site-functions/_podplan"):
            text = (self.folder / "prefix/share" / path).read_text().replace("\\-", "-")
            self.assertLessEqual(options, set(re.findall(r"--[\w-]+", text)))
        complete = "source prefix/share/bash-completion/completions/podplan; COMP_WORDS=($@); "
        complete += "COMP_CWORD=$(($# - 1)); _podplan; echo ${COMPREPLY[@]}"
        self.assertEqual(self.shell(f"bash -c '{complete}' - podplan esti"), "estimate\n")
        self.assertEqual(
            set(self.shell(f"bash -c '{complete}' - podplan plan --").split()), options | {"--help"}
        )

    def test_pkg_config(self):
        self.shell(
            "cc -std=c17 -Wall -Werror example.c $(pkg-config --cflags --libs podplan) -o plain",
            PKG_CONFIG_PATH=f"{self.libraries}/pkgconfig",
        )
        self.assertEqual(self.shell("./plain", LD_LIBRARY_PATH=str(self.libraries)), self.expected)

    def test_find_package(self):
        (self.folder / "CMakeLists.txt").write_text(CONSUMER)
        self.shell("cmake -S . -B out -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build out")
        self.assertEqual(self.shell("out/example"), self.expected)

    def symbols(self, kinds):
        listed = self.shell(f"{LIST_SYMBOLS} '{self.libraries}/{LIBRARY}'")
        return set(re.findall(rf" [{kinds}] _?(\w+)", listed))

    def test_the_library_calls_nothing_that_changes_its_host(self):
        called = self.symbols("U")
        self.assertLessEqual({"uselocale", "pthread_sigmask"}, called)
        changes_the_process = """signal sigaction sigprocmask setlocale setenv putenv unsetenv chdir
            umask setrlimit atexit _cxa_atexit pthread_atfork fork system popen exit abort printf
            puts putchar perror stdout stderr"""
        shares_a_buffer = "strtok strerror localtime gmtime rand srand getopt_long"
        self.assertEqual(called & {*changes_the_process.split(), *shares_a_buffer.split()}, set())

    def test_only_the_public_api_is_exported(self):
        exported = self.symbols("TDBRS")
        headers = "".join(
            path.read_text()
            for path in ROOT.glob("include/podplan/*.h")
            if path.stem not in ("comm", "mpi", "ucx")
        )
        self.assertEqual(exported, set(re.findall(r"PP_API [^(;#]*?(pp_\w+)\(", headers)))
