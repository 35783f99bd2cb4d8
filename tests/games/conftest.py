import csv
import os
import shutil

import pytest

import tossup


@pytest.fixture
def program():
    def find(name):
        found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/games:/usr/lib/ioquake3")
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find


@pytest.fixture
def history_of(cli, write, tmp_path):
    """Imports the files, and gives the rows, with the command's report."""

    def run(*contents, flags=()):
        paths = [write(content, f"input-{at}") for at, content in enumerate(contents)]
        history = tmp_path / "history.csv"
        history.unlink(missing_ok=True)
        report = cli("import", *paths, "-o", history, "--json", *flags).json
        if not history.exists():
            return [], report
        assert len(tossup.read_history(history)) == report["added"]
        return list(csv.DictReader(history.read_text("utf-8").splitlines())), report

    return run
