"""The compiler's cache, tried on a small engine of two files in processes of its own."""

import os
import subprocess
import sys

import pytest

INNER = """
from tossup.jit.kernels import kernel

@kernel
def inner(x):
    return x + {step}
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


@pytest.fixture
def run(write, tmp_path):
    def run_engine(step, cache):
        write(INNER.format(step=step), "inner.py")
        environment = os.environ | {"TOSSUP_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", "import outer"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return int(done.stdout), done.stderr

    write(OUTER, "outer.py")
    return run_engine


def test_code_is_compiled_once_and_again_when_a_kernel_in_another_file_changes(run, tmp_path):
    runs = [run(step, tmp_path / "cache") for step in (1, 1, 5)]
    assert [(value, "Compiling" in said) for value, said in runs] == [
        (2, True),
        (2, False),
        (6, True),
    ]
    assert not (tmp_path / "__pycache__").exists()


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    run(1, tmp_path / "cache")
    for path in (tmp_path / "cache").rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:20])
    assert [run(1, tmp_path / "cache")[1] != "" for _ in range(2)] == [True, False]


def test_without_a_folder_to_write_to_it_compiles_with_a_warning(run, write):
    value, said = run(1, write("a file, so no folder can be made below it", "blocked") / "cache")
    assert value == 2
    assert "Set TOSSUP_CACHE_DIR" in said


def test_an_edit_in_another_folder_recompiles_and_a_comment_does_not(write, tmp_path):
    (tmp_path / "deep").mkdir()
    write(INNER.format(step="steps.STEP") + "\nfrom deep import steps\n", "inner.py")
    write(OUTER, "outer.py")
    environment = os.environ | {
        "TOSSUP_CACHE_DIR": str(tmp_path / "c"),
        "PYTHONPATH": str(tmp_path),
    }
    runs = []
    for source in ("STEP = 1", "# a comment\nSTEP = 1\nOTHER = 2", "STEP = 5"):
        write(source, "deep/steps.py")
        command = [sys.executable, "-B", "-c", "import outer"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        runs.append((int(done.stdout), "Compiling" in done.stderr))
    assert runs == [(2, True), (2, False), (6, True)]
