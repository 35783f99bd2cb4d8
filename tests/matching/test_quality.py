"""The kata, and the cost of a pass by an outside judge. Speed is measured in benchmarks/."""

import json
import subprocess
import sys

import numpy as np
import pytest

import tossup
from tests.conftest import ROOT
from tossup.matching.cli.match import pass_as_json


def kata(name):
    tickets = tossup.read_pool(ROOT / "examples/kata-pool.csv")
    return tossup.match(tickets, tossup.load_playlist(ROOT / f"examples/kata-{name}.toml"))


def test_the_katas_free_for_all():
    result = kata("ffa")
    assert sorted(int(match.host) for match in result.matches) == [1, 6, 17, 20]
    assert sum(len(match.teams) for match in result.matches) == 21
    deviation = sum(len(match.teams) * match.measures["skill_sd"] for match in result.matches) / 21
    assert round(deviation, 2) == 17.66
    assert result.exact


def test_the_katas_teams():
    result = kata("teams")
    teams = [set(team) for match in result.matches for team in match.teams]
    assert [len(team) for team in teams] == [3] * 6
    assert all(match.measures["host_latency"] <= 27 for match in result.matches)
    assert all(match.measures["team_gap"] <= 2 for match in result.matches)
    assert {"4", "6", "15"} in teams
    assert any({"2", "11"} < team for team in teams)
    assert [ticket.blocker for ticket in result.waiting] == ["players"] * 3


@pytest.fixture
def judged(shared, write):
    def run(tool, *arguments, text=None):
        command = [sys.executable, shared / "tools" / tool, *map(str, arguments)]
        return subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout

    def judge(pool_arguments, *flags):
        pool, rules = (
            write(run("make_pool.py", *pool_arguments)),
            shared / "playlists/yardstick-4v4.toml",
        )
        result = tossup.match(tossup.read_pool(pool), tossup.load_playlist(rules))
        output = json.dumps(pass_as_json(result, 0, lambda _: None))
        figures = json.loads(run("score_matches.py", pool, rules, "-", *flags, text=output))
        assert result.cost == pytest.approx(figures["cost"])
        return figures

    return judge


@pytest.mark.parametrize("seed", range(5))
def test_eighteen_players_get_the_optimum(judged, seed):
    figures = judged([18, "--local", "--seed", seed], "--optimum")
    assert figures["cost"] == pytest.approx(figures["optimum"])


@pytest.mark.parametrize(
    ("players", "most"), [(200, 0.0305), (1000, 0.0164), (10_000, 0.0089), (100_000, 0.0067)]
)
def test_the_cost_per_player(judged, players, most):
    assert judged([players, "--seed", 1])["cost_per_player"] <= most


def test_a_search_that_is_stopped_at_once_still_makes_lawful_matches():
    rng = np.random.default_rng(5)
    players = [tossup.Player(str(at), skill) for at, skill in enumerate(rng.normal(1500, 300, 800))]
    playlist = tossup.load_playlist("4v4")
    hurried = tossup.match(players, playlist, stop=lambda: True)
    assert len(hurried.matches) > 90
    assert all(made.measures["team_gap"] <= 60 for made in hurried.matches)
    assert hurried.cost > tossup.match(players, playlist).cost
