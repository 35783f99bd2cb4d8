"""Exported maps in the real game."""

import os
import shlex
import subprocess

import psutil
import pytest

from tests.maps.drawing import YARD
from tossup.maps.engine.bots import pairing_of
from tossup.maps.files.cube2 import installation
from tossup.maps.files.cube2 import match as playing
from tossup.maps.files.cube2.installation import NotInstalledError, find_game
from tossup.maps.files.saved_maps import save_map

BOTS = "--bot", "shotgun:20", "--bot", "rifle:80"


@pytest.fixture
def game():
    try:
        return find_game()
    except NotInstalledError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def yard(tmp_path):
    save_map(YARD, [pairing_of(["shotgun:20,rifle:80"])], tmp_path / "yard.json")
    return tmp_path / "yard.json"


@pytest.fixture
def pretend(monkeypatch, write, tmp_path):
    def install(script):
        (tmp_path / "packages").mkdir()
        write(f"#!/bin/sh\n{script}\n", "cube2").chmod(0o755)
        monkeypatch.setenv("TOSSUP_CUBE2", str(tmp_path / "cube2"))
        monkeypatch.setenv("TOSSUP_CUBE2_DATA", str(tmp_path))

    return install


def test_each_bot_kills_with_its_own_weapon(game, cli, yard):
    done = cli("maps", "judge", yard, "--engine", "cube2", "--kills", 1, "--jobs", 1, "--json")
    (judged,) = done.json["pairings"]
    assert (judged["engine"], judged["matches"]) == ("cube2", 2)
    shotgun, rifle = (bot["kills_by_weapon"] for bot in judged["bots"])
    assert 10 < shotgun["shotgun"] < rifle["rifle"]
    assert shotgun["rifle"] == rifle["shotgun"] == 0


def test_three_bots_share_a_weapon_and_die_on_the_floor(game):
    tally = playing.play(YARD, pairing_of(["rocket:20,rocket:50,rocket:90"]), 1, 120)
    assert 0 < tally.by_bot[0] < tally.by_bot[2]
    assert YARD.floor[tally.deaths[:, 2], tally.deaths[:, 1]].mean() > 0.95


def test_the_printed_command_starts_a_match_in_which_a_person_has_the_weaker_seat(
    game, cli, yard, tmp_path
):
    command = cli("maps", "export", yard, "-o", tmp_path / "my maps", "--json").json["play"]
    copying, _, starting = command.rpartition(" && ")
    subprocess.run(copying, shell=True, check=True, env=os.environ | {"HOME": str(tmp_path)})
    home = tmp_path / ".cube2"
    playing.set_offline(home)
    asking = "echo teams (getteam) (getclientteam 128); echo END; quit"
    script = f"{shlex.split(starting)[1][2:]}; echo BEGIN; sleep 3000 [{asking}]"
    (home / "match.cfg").write_text(script)
    log = playing.run(game, home, 1, 120)
    assert f"loaded {YARD.area} waypoints" in log
    assert "teams evil good" in log


def test_a_missing_game_names_its_packages_and_the_built_in_judge_needs_none(cli, monkeypatch):
    monkeypatch.setenv("TOSSUP_CUBE2", "absent")
    done = cli("maps", "judge", "arena", *BOTS, "--engine", "cube2")
    assert done.code == 2
    assert "apt install cube2 cube2-data" in done.err
    assert cli("maps", "judge", "arena", *BOTS, "--kills", 50).code == 0


def test_a_missing_compiler_names_its_package(cli, pretend, monkeypatch, tmp_path):
    pretend("exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TOSSUP_CACHE_DIR", str(tmp_path / "cache"))
    said = cli("maps", "judge", "arena", *BOTS, "--engine", "cube2").err
    assert "needs a C compiler" in said
    assert "gcc" in said


def test_a_built_harness_is_used_from_a_read_only_cache(game, monkeypatch, tmp_path):
    def refuse(name):  # as the superuser, permissions would not
        raise PermissionError(name)

    monkeypatch.setenv("TOSSUP_CACHE_DIR", str(tmp_path / "cache"))
    built = installation.find_harness(tmp_path)
    monkeypatch.setattr(installation, "cache_folder", refuse)
    monkeypatch.setenv("PATH", str(tmp_path))  # which has no compiler
    assert installation.find_harness(tmp_path) == built
    assert built.is_relative_to(tmp_path / "cache")


def test_a_game_that_hangs_is_stopped_and_reported(game, cli, pretend, tmp_path):
    pretend(f"echo $$ >{tmp_path}/pid; exec tail -f /dev/null")
    done = cli("maps", "judge", "arena", *BOTS, "--engine", "cube2", "--timeout", 1, "--jobs", 1)
    assert done.code == 2
    assert "Cube 2 hung" in done.err
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_what_the_game_cannot_play_is_refused(cli):
    done = cli("maps", "judge", "arena", *BOTS, "--bot", "rocket:50", "--engine", "cube2")
    assert done.code == 2
    assert "different weapons to two bots only" in done.err
