"""The examples in the README and the manual work as printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import tossup
from tests.conftest import ROOT
from tossup.cli import app
from tossup.service.settings import load_settings
from tossup.simulation.files.scenarios import load_scenario

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = "^tossup (?!serve|demo)(.*)"
NEEDS_SERVICE = "tossup.client|^api"  # tests/service/test_guide.py runs these


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{at}")
        for page in PAGES
        for at, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
        )
        if not re.search(NEEDS_SERVICE, block, re.M)
    ]


def commands(text):
    lines = re.findall(COMMAND, text.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def commands_by_page():
    for page in PAGES:
        script = "".join(re.findall("```sh\n(.*?)```", page.read_text("utf-8"), re.S))
        if commands(script) and not re.search(NEEDS_SERVICE, script, re.M):
            yield pytest.param(commands(script), id=page.stem)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("in_order", list(commands_by_page()))
def test_commands_succeed(cli, in_order):
    for words in in_order:
        done = cli(*words)
        assert done.code == 0, done.err


@pytest.mark.parametrize("block", blocks("shell"))
def test_long_commands_are_understood(block):
    """They take minutes. benchmarks/experiments.py runs those of the whole loop."""
    for words in commands(block):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert all(Path(word).exists() for word in words if word.startswith("examples/"))
        command.make_context("tossup", words)


@pytest.mark.parametrize("block", blocks("python"))
def test_python_prints_what_its_comments_say(block, capsys):
    exec(block, {})
    assert capsys.readouterr().out.splitlines() == re.findall("^# (.*)", block, re.M)


@pytest.mark.parametrize("block", blocks("toml"))
def test_settings_load(block, write):
    if block.startswith("# tossup.toml"):
        assert load_settings(str(write(block, "x.toml"))).allocator_url in block
    elif block.startswith("# scenario.toml"):
        assert f"players = {load_scenario(write(block, 'x.toml')).players}" in block
    elif block.startswith("# fitted.toml"):
        assert tossup.load_parameters(write(block, "x.toml")) != tossup.RatingParameters()
    else:
        assert f'name = "{tossup.load_playlist(write(block, "x.toml")).name}"' in block


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (file or page.name)).read_text("utf-8", "replace")
        titles = re.findall("^#+ (.*)", text, re.M)
        headings = [re.sub("[',]", "", title.lower()).replace(" ", "-") for title in titles]
        assert not anchor or anchor in headings
