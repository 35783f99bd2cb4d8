"""Plans, and the analysis of histories whose truth is planted."""

from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

from tests.conftest import ROOT, sized
from tossup.experiments.engine.switchback import Switchback
from tossup.experiments.files import load_plan

START = datetime(2027, 1, 4, tzinfo=UTC)
DRAWS = sized(399, None)  # None for the default
VERSIONS = ROOT / "examples" / "loose.toml", ROOT / "examples" / "tight.toml"


@pytest.fixture
def plan(cli, tmp_path):
    path = tmp_path / "trial.toml"
    done = cli("experiment", "plan", *VERSIONS, "--days", 3, "--start", "2027-01-04", "-o", path)
    assert done.code == 0, done.err
    return path


def duels(plan, hours=82, quits=lambda is_b, minute, skill: 0.1):
    """A duel every 15 s. `quits` gives each row's probability."""
    rng, schedule = np.random.default_rng(1), load_plan(plan).schedule
    match = np.arange(hours * 480) // 2
    arm = np.array([*schedule, *[""] * hours])[match // 240]
    skill = rng.normal(1500, 250, len(match))
    rows = {
        "match_id": match,
        "started_at": [START + timedelta(seconds=15 * at) for at in match.tolist()],
        "playlist": "casual",
        "player": np.arange(len(match)) % 2 * 3000 + rng.integers(3000, size=len(match)),
        "team": np.arange(len(match)) % 2,
        "rank": 1 + np.arange(len(match)) % 2,
        "skill": skill,
        "duration_s": 300,
        "waited_s": rng.exponential(20, len(match)),
        "experiment": np.where(arm == "", "", "trial"),
        "arm": arm,
        "quit": rng.random(len(match)) < quits(arm == "B", match % 240 / 4, skill),
    }
    return pl.DataFrame(rows)


@pytest.fixture
def analyze(cli, plan, tmp_path, monkeypatch):
    """Fewer draws are quicker, and enough for all but the corrected intervals."""

    def run(rows, *more, draws=DRAWS):
        switchback = partial(Switchback, draws=draws) if draws else Switchback
        monkeypatch.setattr("tossup.experiments.engine.analysis.Switchback", switchback)
        rows.write_csv(tmp_path / "history.csv")
        return cli("experiment", "analyze", plan, tmp_path / "history.csv", *more)

    return run


def outcome(result, name):
    return next(one for one in result["outcomes"] if one["outcome"] == name)


def test_a_gain_for_most_and_a_loss_for_the_best_are_both_found(plan, analyze, tmp_path):
    rows = duels(plan, quits=lambda b, _, skill: 0.15 + b * np.where(skill > 1820, 0.15, -0.1))
    result = analyze(rows, "--json", draws=None).json
    assert (result["winner"], result["finished"], result["blocks"]) == ("B", True, 72)
    assert result["main"]["effect"] == pytest.approx(-0.075, abs=0.02)
    best = outcome(result, "quit")["deciles"][9]
    assert 0 < best["low"] < 0.15 < best["high"]
    least = result["comparisons"] / 20_000  # that a corrected p-value can be
    assert best["p_value"] >= least > result["main"]["immediate"]["p_value"]
    assert outcome(result, "quit")["p_value"] == result["main"]["p_value"]
    assert outcome(result, "wait_s")["p_value"] > 0.05
    assert outcome(result, "matches")["a"] == pytest.approx(480)
    stops, hourly = outcome(result, "stop"), outcome(result, "stops_per_hour")
    assert hourly["a"] == pytest.approx(stops["a"] * 3600 / 320, rel=0.02)
    text = analyze(rows, "-o", tmp_path / "page.html", draws=None).out
    for said in (text, (tmp_path / "page.html").read_text()):
        assert "B wins" in said and "Quits: B is worse in decile 10." in said
    assert "tossup experiment adopt trial B" in text


def test_a_gain_now_and_a_larger_loss_later_is_a_loss(plan, analyze, tmp_path):
    rows = duels(plan, quits=lambda b, *_: 0.2 - 0.1 * b + 0.2 * np.roll(b, 480))
    result = analyze(rows, "--json", "-o", tmp_path / "page.html").json
    main = result["main"]
    assert (result["winner"], result["withheld"]) == ("A", None)
    for part, truth in ((main, 0.1), (main["immediate"], -0.1), (main["carried_over"], 0.2)):
        assert part["effect"] == pytest.approx(truth, abs=0.02)
    for said in (analyze(rows).out, (tmp_path / "page.html").read_text()):
        assert "A wins" in said and "Carried into the next" in said
        assert f"{100 * main['carried_over']['effect']:+.2f}" in said


@pytest.mark.parametrize(
    ("driver", "lost", "winner"), [("B", 0.3, None), ("B", 0.02, "B"), ("A", 0.3, "B")]
)
def test_an_arm_that_drives_players_away_wins_only_by_more_than_that_explains(
    plan, analyze, tmp_path, driver, lost, winner
):
    rows = duels(plan, quits=lambda b, *_: 0.2 - 0.1 * b)
    leaves = (rows["arm"] == driver) & pl.Series(np.random.default_rng(0).random(len(rows)) < lost)
    status = np.where(leaves, "cancelled", "matched")
    tickets = rows.select("waited_s", id="player", queued_at="started_at", status=pl.Series(status))
    tickets.write_csv(log := tmp_path / "log.csv")
    result = analyze(rows, "--tickets", log, "--json", "-o", tmp_path / "page.html").json
    assert result["main"]["high"] < 0 and result["winner"] == winner
    assert result["attrition"][driver.lower()] == pytest.approx(lost, rel=0.3)
    assert ("No winner" in (tmp_path / "page.html").read_text()) == (winner is None)


def test_an_experiment_too_short_to_see_an_hour_ahead_names_no_winner(cli, plan, analyze):
    short = "--days", 0.125, "--block-minutes", 1, "--start", "2027-01-04"
    assert "can name no winner" in cli("experiment", "plan", *VERSIONS, *short, "-o", plan).err
    rows = duels(plan, hours=180, quits=lambda b, *_: 0.5 - 0.4 * b)
    hurried = START + (pl.col("started_at") - START) / 60
    result = analyze(rows.with_columns(started_at=hurried), "--json").json
    assert (result["winner"], result["withheld"]) == (None, "too_short")


def test_a_stored_plan_is_analysed(plan, analyze):
    plan.write_text((ROOT / "tests" / "released" / "stored" / "plan-1.toml").read_text())
    rows = duels(plan, hours=58, quits=lambda b, *_: 0.3 - 0.2 * b).drop("experiment")
    assert analyze(rows, "--json").json["winner"] == "B"


def test_what_happens_in_the_washout_does_not_count(plan, analyze):
    result = analyze(
        duels(plan, quits=lambda b, minute, _: 0.1 + 0.5 * b * (minute < 10)), "--json"
    ).json
    assert result["winner"] is None
    assert result["washouts"][0]["washout_s"] == 0 and result["washouts"][0]["low"] > 0.05


def test_waits_and_give_ups_come_from_the_ticket_log(plan, analyze, tmp_path):
    rows = duels(plan)
    tickets = rows.select(
        "skill",
        id="player",
        queued_at="started_at",
        waited_s=pl.lit(40),
        playlist=pl.lit("casual;duel"),
        status=pl.when(pl.col("arm") == "B", pl.col("team") == 0)
        .then(pl.lit("cancelled"))
        .otherwise(pl.lit("matched")),
    )
    others = tickets.with_columns(playlist=pl.lit("duel"), waited_s=pl.lit(500))
    pl.concat([tickets, others]).write_csv(tmp_path / "log.csv")
    result = analyze(rows, "--tickets", tmp_path / "log.csv", "--json").json
    assert outcome(result, "gave_up")["effect"] == pytest.approx(0.5)
    assert outcome(result, "wait_s")["a"] == pytest.approx(40)
    assert any("sends more players away" in note for note in result["notes"])


@pytest.mark.parametrize("stopped", [False, True])
def test_an_early_look_is_warned_of_and_names_no_winner(plan, analyze, stopped):
    rows = duels(plan, quits=lambda b, *_: 0.2 - 0.1 * b)
    early = pl.col("started_at") < START + timedelta(hours=40.5)
    untagged = (pl.when(early).then(name) for name in ("experiment", "arm"))
    done = analyze(rows.with_columns(untagged) if stopped else rows.filter(early), "--json")
    assert "decide nothing" in done.err
    assert (done.json["blocks"], done.json["winner"]) == (40, None)


def test_a_stop_shows_even_if_only_other_playlists_go_on(plan, analyze):
    early = pl.col("started_at") < START + timedelta(hours=30)
    rows = duels(plan).with_columns(pl.when(early).then(name) for name in ("experiment", "arm"))
    result = analyze(rows.drop("playlist"), "--json").json
    assert (result["blocks"], result["finished"]) == (30, False)


@pytest.mark.parametrize("seconds", [45, -45])
def test_a_match_that_starts_just_outside_its_block_is_no_contradiction(plan, analyze, seconds):
    rows = duels(plan).with_columns(pl.col("started_at") + timedelta(seconds=seconds))
    assert analyze(rows, "--json").json["blocks"] == 72


def test_a_first_block_without_a_match_counts_if_the_nights_are_as_quiet(plan, analyze):
    by_day = duels(plan).filter(pl.col("started_at").dt.hour() >= 2)
    assert analyze(by_day, "--json").json["blocks"] == 72
    assert "lacks the first 12" in analyze(duels(plan).tail(-12 * 480)).err


def test_one_wrong_arm_is_refused_unless_it_is_to_be_skipped(plan, analyze):
    flipped = pl.col("arm").replace({"A": "B", "B": "A"})
    rows = duels(plan).with_columns(
        arm=pl.when(pl.col("match_id") == 120).then(flipped).otherwise("arm")
    )
    assert "match '120'" in analyze(rows).err
    assert "contradicts the plan: 2 rows" in analyze(rows, "--skip-bad").out


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda rows: rows.head(480 * 20), "covers 20 whole blocks"),
        (lambda rows: rows.with_columns(pl.col("arm").replace({"A": "B", "B": "A"})), "contradict"),
        (lambda rows: rows.with_columns(pl.col("started_at") + timedelta(hours=1)), "in UTC"),
        (lambda rows: rows.drop("arm"), "no match of the history has an arm"),
        (lambda rows: rows.with_columns(experiment=pl.lit("other")), "none of trial"),
        (lambda rows: rows.drop("quit"), "main outcome is quit"),
        (lambda rows: rows.drop("started_at"), "started_at"),
    ],
)
def test_a_history_that_does_not_fit_the_plan_is_refused(plan, analyze, spoil, said):
    done = analyze(spoil(duels(plan, hours=30)))
    assert done.code == 2 and said in done.err


def test_a_plan_takes_its_days_and_deciles_from_the_past(cli, plan, tmp_path):
    duels(plan).with_columns(pl.col("skill") / 10).write_csv(past := tmp_path / "past.csv")
    words = "experiment", "plan", *VERSIONS, "--history", past, "-o", tmp_path / "b.toml", "--json"
    planned = cli(*words, "--effect", "5%").json
    # The rows are independent here, and a total over four hours has twice the error of one.
    by_hand = (1.12 * 2.8 * 2 * 2 * 0.3 / 0.005) ** 2 / (24 * 400)
    assert planned["days_needed"] == pytest.approx(by_hand, rel=0.5)
    assert planned["days"] % 7 == 0 <= planned["days"] - planned["days_needed"] < 7
    assert planned["plan"]["deciles"][4] == pytest.approx(150, abs=1)
    assert cli(*words, "--effect", "0.01").json["days_needed"] == pytest.approx(
        planned["days_needed"] / 4, rel=0.1
    )
    assert "days to detect" in cli(*words, "--effect", "0.1%").err


def test_a_schedule_that_was_changed_by_hand_is_refused(cli, plan):
    schedule = load_plan(plan).schedule
    plan.write_text(plan.read_text().replace(schedule[:24], "AB" * 12))
    assert "not the one that its seed draws" in cli("simulate", "--experiment", plan).err


def test_the_simulator_runs_each_arm_in_its_blocks(cli, write, tmp_path):
    even = write('name = "duel"\nteam_size = 1\nlimits.team_gap = 40\n', "even.toml")
    wild = write('name = "other"\nteam_size = 1\n', "wild.toml")
    plan, played = tmp_path / "plan.toml", tmp_path / "played.csv"
    design = "--days", 2, "--start", "2027-01-04T18:00", "--outcome", "wait_s"
    cli("experiment", "plan", wild, even, *design, "-o", plan)
    done = cli("simulate", "--experiment", plan, "--players", 300, "--interval", 60, "-o", played)
    assert done.code == 0
    matches = (
        pl.read_csv(played).group_by("match_id", "arm").agg(gap=pl.col("skill").diff().abs().max())
    )
    widest = dict(matches.group_by("arm").agg(pl.col("gap").max()).iter_rows())
    assert widest["B"] <= 40.1 < widest["A"] and widest[None] > 40.1
    log = tmp_path / "played.tickets.csv"
    result = cli("experiment", "analyze", plan, played, "--tickets", log, "--json").json
    assert result["main"]["immediate"]["low"] > 0 and result["attrition"]["b"] > 0
    assert result["winner"] != "B"
