"""Against a generator that shares no code with Tossup, and against a real queue."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.planted import beyond, planted
from tests.conftest import sized


@cache
def quits_from_team_gaps():
    return planted(3000, 7, quit=beyond("team_gap", 100, 0.1))


def mattering(found):
    return {(f["factor"], f["outcome"]) for f in found["findings"] if f["verdict"] == "matters"}


def width_at(finding, x):
    return next(b["high"] - b["low"] for b in finding["curve"][1:-1] if b["low"] <= x < b["high"])


@pytest.mark.parametrize(
    ("factor", "outcome", "bend", "per_100"),
    [("team_gap", "quit", 70, 0.1), ("personal_gap", "stop", 130, 0.1), ("ping", "quit", 85, 0.3)],
)
def test_a_planted_bend_is_found_within_one_bucket(study, factor, outcome, bend, per_100):
    found = study(planted(3000, 7, seed=1, **{outcome: beyond(factor, bend, per_100)}))
    finding = found["findings"][0]
    assert (finding["factor"], finding["outcome"]) == (factor, outcome)
    assert finding["verdict"] == "matters"
    assert abs(finding["bend"] - bend) <= width_at(finding, bend)
    assert abs(finding["limit"] - (bend + 1 / per_100)) <= width_at(finding, bend)


def test_false_positives_are_rare(study):
    seeds, most = sized((7, 1), (100, 9))  # a true rate of 5% exceeds either under 5% of the time
    assert sum(bool(mattering(study(planted(500, 2, seed)))) for seed in range(seeds)) <= most


def test_a_confounded_factor_has_a_rising_raw_curve_and_no_effect(study):
    ping = study(quits_from_team_gaps())["ping", "quit"]
    assert ping["raw_slope"]["low"] > 0.01 / 70
    assert ping["verdict"] == "no effect"


def test_the_count_of_quits_is_the_planted_one(study):
    rows = quits_from_team_gaps()
    own, both = (
        pl.col("skill").mean().over("match_id", "team"),
        pl.col("skill").mean().over("match_id"),
    )
    gaps = rows.select(2 * (both - own)).to_series().to_numpy()
    count = study(rows)["team_gap", "quit"]["accounts_for"]
    assert count["low"] < np.maximum(0, gaps - 100).sum() * 0.001 < count["high"]
    assert count["high"] < 1.3 * count["low"]


def test_neither_gap_explains_the_other_away_and_the_real_cause_is_named(study):
    found = study(quits_from_team_gaps())
    assert mattering(found) == {("team_gap", "quit"), ("personal_gap", "quit")}
    assert found["team_gap", "quit"]["with_other_gap_fixed"]["verdict"] == "matters"
    assert found["personal_gap", "quit"]["with_other_gap_fixed"]["verdict"] != "matters"
    assert "the team gap" in found["notes"][0]


def test_in_duels_both_gaps_matter_and_cannot_be_told_apart(study):
    found = study(planted(1000, 4, quit=beyond("team_gap", 100, 0.05), team_size=1))
    assert mattering(found) == {("team_gap", "quit"), ("personal_gap", "quit")}
    assert "cannot tell them apart" in found["notes"][0]


def test_a_weak_rating_flattens_the_curve_and_gets_a_warning(study):
    rows = planted(2000, 5, quit=beyond("team_gap", 100, 0.1), rating_error=6000)
    good, noisy = study(rows)["systems"]
    assert (good["curves"][0]["flat"], good["weak"], good["warning"]) == (False, False, None)
    assert (noisy["curves"][0]["flat"], noisy["weak"]) == (True, True)

    alone = study(rows.drop("skill").rename({"rating_noisy": "skill"}))
    assert not mattering(alone)
    assert "weak rating" in alone["warnings"][0]


def test_a_history_without_skills_is_rated_first(study):
    found = study(quits_from_team_gaps().drop("skill"))
    assert found["team_gap", "quit"]["verdict"] == "matters"
    assert found["systems"][0]["name"] == "tossup"


def test_those_ratings_know_nothing_of_their_own_match(study):
    rows = planted(1000, 3).drop("skill", "team_score")
    coin = pl.col("match_id").hash(1) % 2
    found = study(rows.with_columns(rank=1 + (pl.col("team") + coin) % 2))
    assert found["systems"][0]["favourite_wins"] == pytest.approx(0.5, abs=0.03)


def test_little_data_is_not_called_no_effect_unless_the_bar_is_raised(study):
    rows = planted(200, 2)
    assert {one["verdict"] for one in study(rows)["findings"]} == {"not enough data"}
    assert {one["verdict"] for one in study(rows, "--smallest-effect", 30)["findings"]} == {
        "no effect"
    }


def test_matches_per_month_would_show_a_peak_where_the_study_finds_nothing(study):
    rows = planted(3000, 4)
    own, both = (
        pl.col("skill").mean().over("match_id", "team"),
        pl.col("skill").mean().over("match_id"),
    )
    players = (
        rows.with_columns(gap=2 * (both - own)).group_by("player").agg(pl.len(), pl.mean("gap"))
    )
    near_zero = players["gap"].abs() < 50
    assert players["len"].filter(near_zero).mean() > 1.1 * players["len"].filter(~near_zero).mean()
    assert not mattering(study(rows))


def test_intervals_allow_for_rows_that_share_a_player(study):
    random = np.random.default_rng(0)
    player = np.repeat(np.arange(80), 300)
    rows = {
        "player": player,
        "age": random.uniform(15, 50, 80)[player],
        "quit": random.random(len(player)) < random.beta(1, 5, 80)[player],
    }
    clustered = study(pl.DataFrame(rows), "--factor", "age")["age", "quit"]
    plain = study(pl.DataFrame(rows).drop("player"), "--factor", "age")["age", "quit"]
    assert (clustered["verdict"], plain["verdict"]) == ("not enough data", "matters")


def test_in_a_real_queue_forfeits_rise_with_the_gap_and_stopping_is_flat(study, shared):
    rows = pl.read_csv(shared / "data" / "mcsr_ranked_matches.csv.gz").sort("ended_at")
    next_start = (pl.col("ended_at") - pl.col("duration_s")).shift(-1).over("window", "player")
    rows = rows.with_columns(
        gap=pl.col("opponent_rating") - pl.col("rating"),
        forfeit=(pl.col("result") == "lost") & (pl.col("ended_by_forfeit") == 1),
        stop=(next_start - pl.col("ended_at") >= 28_800).fill_null(True),
    ).filter(pl.col("ended_at") + 28_800 <= pl.col("observed_until"))
    flags = "--factor", "gap", "--outcome", "forfeit", "--outcome", "stop"
    found = study(rows, *flags)
    forfeits, stops = found["gap", "forfeit"], found["gap", "stop"]
    assert forfeits["verdict"] == "matters"
    assert forfeits["raw_slope"]["value"] * 100 * 100 == pytest.approx(1.5, abs=0.15)
    assert stops["verdict"] == "no effect"
    assert forfeits["curve"][0]["won"] > 0.7 > 0.4 > forfeits["curve"][-1]["won"]
