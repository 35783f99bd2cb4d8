"""Tables on which `no effect` would be an easy mistake."""

import numpy as np
import polars as pl
import pytest

from tests.conftest import sized


def with_quits(probabilities, seed=0, **columns):
    draws = np.random.default_rng([seed, 1]).random(len(probabilities))
    return pl.DataFrame({**columns, "quit": draws < probabilities})


def maps_in_two_modes(extra):
    arena = np.random.default_rng(0).integers(4, size=40_000)
    names, modes = np.array(["a1", "a2", "b1", "b2"]), np.array(["a", "a", "b", "b"])
    return with_quits(0.03 + np.array(extra)[arena], arena=names[arena], mode=modes[arena])


def test_maps_that_differ_only_by_their_mode_cannot_be_judged(study):
    found = study(maps_in_two_modes([0, 0, 0.2, 0.2]), "--factor", "arena")
    assert found["arena", "quit"]["verdict"] == "not enough data"


def test_a_map_is_still_compared_with_those_of_its_mode(study):
    found = study(maps_in_two_modes([0, 0.05, 0.2, 0.2]), "--factor", "arena")["arena", "quit"]
    assert (found["verdict"], found["between"]) == ("matters", ["a1", "a2"])
    assert found["effect"]["value"] == pytest.approx(0.05, abs=0.01)


def test_a_column_under_another_name_is_not_adjusted_for_itself(study):
    rows = maps_in_two_modes([0, 0, 0.2, 0.2]).rename({"mode": "Game Mode"})
    assert study(rows, "--factor", "game_mode")["game_mode", "quit"]["verdict"] == "matters"


def test_a_long_tail_does_not_hide_a_rise_among_the_usual_values(study):
    verdicts = []
    for seed in range(sized(5, 15)):
        wait = 20 * np.random.default_rng(seed).lognormal(0, 1.5, 6000)
        probabilities = np.interp(wait, np.quantile(wait, [0.1, 0.9]), [0.05, 0.07])
        verdicts.append(
            study(with_quits(probabilities, seed, wait=wait))["wait", "quit"]["verdict"]
        )
    assert "no effect" not in verdicts


def test_a_gentle_slope_matters_if_the_tail_is_long(study):
    wait = 20 * np.random.default_rng(1).lognormal(0, 1.5, 200_000)
    assert (
        study(with_quits(0.03 + wait / 20_000, wait=wait))["wait", "quit"]["verdict"] == "matters"
    )


def test_what_follows_from_a_quit_does_not_explain_its_cause_away(study):
    ping = np.random.default_rng(0).uniform(10, 110, 10_000)
    rows = with_quits(0.002 * ping, ping=ping).with_columns(played_s=600 - 400 * pl.col("quit"))
    found = study(rows, "--factor", "ping", "--factor", "played_s")
    alone = study(rows, "--factor", "ping")
    assert found["ping", "quit"]["effect"] == alone["ping", "quit"]["effect"]


def test_an_outcome_that_never_happens_proves_nothing(study):
    found = study(with_quits(np.zeros(5000), wait=np.arange(5000) % 100))
    assert found["wait", "quit"]["verdict"] == "not enough data"
    assert "being recorded" in found["notes"][-1]


def test_long_numbers_such_as_builds_stay_apart(study):
    build = 20260101 + np.arange(4000) % 4
    found = study(with_quits(np.full(4000, 0.1), build=build), "--factor", "build")
    assert {bucket["label"] for bucket in found["build", "quit"]["curve"]} == set(map(str, build))


def test_a_bucket_without_results_has_no_win_rate(study):
    gap = np.random.default_rng(0).normal(0, 100, 3000)
    rows = with_quits(np.full(3000, 0.1), team_gap=gap, result=np.where(gap < 0, "win", ""))
    curve = study(rows)["team_gap", "quit"]["curve"]
    assert (curve[0]["won"], curve[-1]["won"]) == (1, None)
