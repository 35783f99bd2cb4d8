import numpy as np
import polars as pl
import pytest

import tossup
from benchmarks.planted import beyond, planted
from tossup.datasets.playlists import preset_files
from tossup.matching.engine.problem.rules import cost_on


def favourites_quit_less(met):
    return np.interp(met["team_gap"], [-300, 0, 50, 400], [0, 0.06, 0.06, 0.35])


def falling_again(met):
    return np.interp(met["team_gap"], [0, 120, 300], [0, 0.15, 0.02])


def both_ends(met):
    return 0.0004 * np.maximum(0, np.abs(met["personal_gap"]) - 100)


@pytest.fixture
def priced(study, tmp_path):
    def run(rows, playlist="4v4"):
        study(rows, "--costs", tmp_path / "new.toml", "--playlist", playlist)
        return tossup.load_playlist(tmp_path / "new.toml")

    return run


@pytest.mark.parametrize(
    ("reaction", "gap"),
    [(favourites_quit_less, "team_gap"), (falling_again, "team_gap"), (both_ends, "personal_gap")],
)
def test_costs_never_prefer_a_wider_gap(priced, reaction, gap):
    costs = priced(planted(2000, 5, quit=reaction)).costs
    assert costs[gap] != tossup.load_playlist("4v4").costs[gap]
    widening = np.linspace(0, 2000, 401)
    for side in (widening, -widening):
        found = cost_on(costs[gap], side)
        assert found[0] == 0
        assert (np.diff(found) >= 0).all()
    assert cost_on(costs[gap], widening)[-1] > 0.1


def test_a_history_on_another_scale_than_the_playlist_gets_a_warning(study, tmp_path):
    rows, flags = planted(1000, 3, quit=both_ends), ("--costs", tmp_path / "new.toml")
    for scale, warned in ((1, False), (60, True)):
        found = study(rows.with_columns(pl.col("skill") / scale), *flags, "--playlist", "4v4")
        assert any("on one scale" in note for note in found["notes"]) == warned


def test_a_cost_is_the_added_chance_of_leaving_and_the_rest_of_the_file_stays(priced, tmp_path):
    rows = planted(3000, 6, quit=beyond("ping", 80, 0.2), stop=beyond("ping", 80, 0.1))
    costs = priced(rows).costs
    assert cost_on(costs["ping"], np.array([40, 130])) == pytest.approx([0, 0.15], abs=0.03)
    before, after = preset_files()["4v4"].read_text(), (tmp_path / "new.toml").read_text()
    changed = [
        old for old, new in zip(*map(str.splitlines, (before, after)), strict=True) if old != new
    ]
    assert changed == ["ping = [[30, 0], [80, 0.02], [250, 0.25]]"]


def test_the_wait_curve_stays_even_where_waits_matter(study, tmp_path):
    rows = planted(1000, 4, stop=beyond("wait", 30, 0.3))
    found = study(rows, "--costs", tmp_path / "new.toml", "--playlist", "4v4")
    assert found["wait", "stop"]["verdict"] == "matters"
    assert tossup.load_playlist(tmp_path / "new.toml") == tossup.load_playlist("4v4")


def test_a_population_that_does_not_mind_waiting_still_gets_matches(priced, cli, tmp_path):
    priced(planted(2000, 5, quit=favourites_quit_less))
    flags = "--playlist", tmp_path / "new.toml", "--days", 0.2, "--players", 3000, "--json"
    overall = cli("simulate", *flags).json["playlists"][0]["overall"]
    assert overall["gave_up"]["value"] < 0.15
    assert overall["matches_per_player"]["value"] > 2


def test_in_duels_the_two_gaps_share_one_cost(priced):
    rows = planted(2000, 5, quit=beyond("team_gap", 100, 0.05), team_size=1)
    costs, gap = priced(rows, "duel").costs, np.array([400.0])
    total = cost_on(costs["team_gap"], gap) + cost_on(costs["personal_gap"], gap)
    assert total == pytest.approx(0.15, abs=0.025)


def test_a_free_for_all_gets_no_team_gap(priced):
    assert "team_gap" not in priced(planted(1000, 4, quit=favourites_quit_less), "ffa").costs
