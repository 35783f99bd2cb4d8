"""The compiler's cache, tried on a small engine of two files in processes of its own."""

import os
import re
import subprocess
import sys
from functools import cache

import pytest

from tossup.jit import progress
from tossup.terminal import output

INNER = """
from deep import constants
from tossup.jit.kernels import kernel

@kernel
def inner(x):
    return x {operator} constants.STEP
"""
OUTER = """
import logging
logging.basicConfig(level=logging.INFO)
from inner import inner
from tossup.jit.kernels import entry_kernel

@entry_kernel
def outer(x):
    return inner(x)

print(outer(1))
"""
# Permissions do not bind the superuser, so this refuses writes as a read-only disk would.
READ_ONLY = """
import errno, os, sys

def refuse_writes(event, details):
    opens_to_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if opens_to_write or event in ("os.mkdir", "os.rename"):
        if str(details[0]).startswith(os.environ["TOSSUP_CACHE_DIR"]):
            raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(refuse_writes)
"""


@pytest.fixture
def run(write, tmp_path):
    def run_engine(cache, constants="STEP = 1", operator="+", first="", last=""):
        write(constants, "deep/constants.py")
        write(INNER.format(operator=operator), "inner.py")
        environment = os.environ | {"TOSSUP_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", f"{first}\nimport outer\n{last}"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return int(done.stdout), done.stderr

    (tmp_path / "deep").mkdir()
    write(OUTER, "outer.py")
    return run_engine


def compiled(said):
    return len(re.findall(f"{progress.TITLE_START} outer.outer$", said, re.MULTILINE))


def test_an_edit_in_another_folder_recompiles_and_a_comment_does_not(run, tmp_path):
    steps = "STEP = 1", "# a comment\nSTEP = 1\nOTHER = 2", "STEP = 5"
    runs = [run(tmp_path / "cache", constants=step) for step in steps]
    runs.append(run(tmp_path / "cache", constants=steps[-1], operator="*"))
    assert [(value, compiled(said)) for value, said in runs] == [(2, 1), (2, 0), (6, 1), (5, 1)]
    assert not (tmp_path / "__pycache__").exists()


def test_a_damaged_cache_is_rebuilt_and_then_serves_though_read_only(run, tmp_path):
    run(cache := tmp_path / "cache")
    (path,) = cache.rglob("*.nbc")
    path.write_bytes(path.read_bytes()[:20])
    assert compiled(run(cache)[1]) == 1
    assert run(cache, first=READ_ONLY) == (2, "")
    assert "TOSSUP_CACHE_DIR" in run(cache, first=READ_ONLY, constants="STEP = 2")[1]


def test_compiling_names_the_kernel_and_shows_progress_for_each_signature(run, write, tmp_path):
    chain = (f"@kernel\ndef k{n}(x):\n    return k{n + 1}(x)\n" for n in range(12))
    write("\n".join(["from inner import inner as k12, kernel", *chain]), "chain.py")
    first = "import chain, inner; inner.inner = chain.k0"
    said = run(tmp_path / "cache", first=first, last="outer.outer(1.5)")[1]
    assert compiled(said) == 2
    assert "outer.outer: 25%" in said and "outer.outer: 50%" in said


def test_a_terminal_gets_a_bar_and_no_lines(monkeypatch, capsys, caplog):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_display", None)
    monkeypatch.setattr(output, "_console", cache(output._console.__wrapped__))
    output.show_compiling_as_bars()
    with output.progress_bar("Judging"), progress.compiling("tossup.maps.x", "_play") as report:
        report(0.4)
    shown = capsys.readouterr().err
    assert "Judging" in shown and "maps.play" in shown and "\x1b[" in shown
    assert progress.TITLE_START not in caplog.text
