"""tossup warmup. CI also checks that no test compiles a kernel after it."""

import json
import subprocess
import sys

from tossup import warmup

# In a new process, where no other test has loaded a kernel.
SURVEY = """
import importlib, json, pathlib, tossup
from tossup import warmup
from tossup.cli import app
from tossup.jit.loader import ENTRY_KERNELS

warmup.write_inputs(pathlib.Path())
for command in sum(warmup.JOBS, ()):
    app(command.split(), standalone_mode=False)
warmup.load_matching_kernels()
root = pathlib.Path(tossup.__file__).parent
for path in root.rglob("*.py"):
    if "@entry_kernel" in path.read_text():
        importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
print(json.dumps({f"{one.__module__}.{one.__name__}": len(one.overloads) for one in ENTRY_KERNELS}))
"""


def test_its_jobs_load_every_kernel_that_exists_with_one_signature(tmp_path):
    command = [sys.executable, "-c", SURVEY]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    signatures = json.loads(done.stdout.splitlines()[-1])
    assert len(signatures) > 10
    assert {name: count for name, count in signatures.items() if count != 1} == {}


def test_it_compiles_what_is_missing_and_then_nothing(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(warmup, "JOBS", (("ratings replay history.csv --model elo",),))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOSSUP_CACHE_DIR", "cache")
    first = cli("warmup", "--json")
    assert first.json["cache"] == str(tmp_path / "cache")
    assert len(first.json["compiled"]) == len(list(tmp_path.glob("cache/kernels/*"))) > 0
    assert all(name in first.err for name in first.json["compiled"])
    assert cli("warmup", "--json").json["compiled"] == []


def test_a_cache_that_cannot_be_written_or_a_job_that_fails_is_an_error(cli, monkeypatch, write):
    monkeypatch.setattr(warmup, "JOBS", (("presets absent",),))
    failed = cli("warmup")
    assert failed.code == 2 and "absent" in failed.err
    monkeypatch.setenv("TOSSUP_CACHE_DIR", str(write("a file", "blocked") / "cache"))
    blocked = cli("warmup")
    assert blocked.code == 2 and "TOSSUP_CACHE_DIR" in blocked.err
