"""What holds for every command."""

import subprocess
import sys
from pathlib import Path

import pytest

HEAVY = {"numpy", "numba", "polars", "scipy", "pydantic", "fastapi", "sqlalchemy", "plotly"}


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tossup", "--help"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "typer" in imported
    assert imported & HEAVY == set()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
@pytest.mark.parametrize("more", [[], ["-o", "/dev/full"]])
def test_a_full_disk_gives_one_line(more):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "tossup", "handicap", "quakec", *more]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_an_impossible_output_name_is_refused(cli, tmp_path):
    done = cli("experiment", "plan", "duel", "duel", "-o", tmp_path / ("x" * 300))
    assert (done.code, done.err[:19]) == (2, "Error: cannot write")


def test_text_is_guarded_for_a_spreadsheet_and_read_back_as_it_was(cli, write, tmp_path):
    cli("ratings", "record", history := tmp_path / "club.csv", "a", "b", "--map", "\t=1+1")
    assert "'\t=1+1" in history.read_text()
    (split,) = cli("teams", write("id,skill\n'=a,1\n'@b,2\n"), "--json").json["splits"]
    assert sorted(split["teams"]) == [["=a"], ["@b"]]


def test_a_closed_pipe_shows_no_traceback():
    command = [sys.executable, "-m", "tossup", "presets"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
