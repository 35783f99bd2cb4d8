"""What a study works out for itself, on histories small enough to check by eye."""

import numpy as np
import polars as pl
import pytest

import tossup
from benchmarks.planted import planted
from tossup.datasets.ticket_logs import read_ticket_log
from tossup.study.engine.data.factors import observe
from tossup.study.engine.data.lineups import Lineups
from tossup.study.files import ReadOptions, read_input

HISTORY = """match_id,started_at,duration_s,team,rank,player,skill,party,quit
1,2026-01-01 10:00,3600,a,2,ada,1400,x,0
1,2026-01-01 10:00,3600,a,2,bo,1500,x,0
1,2026-01-01 10:00,3600,b,1,cy,1600,,0
1,2026-01-01 10:00,3600,b,1,di,1700,,0
2,2026-01-01 18:30,600,a,2,ada,1400,,1
2,2026-01-01 18:30,600,b,1,eli,1500,,
3,2026-01-01 19:30,600,a,1,ada,1400,,0
3,2026-01-01 19:30,600,b,2,bo,1500,,0
4,2026-01-02 03:00,600,a,1,ada,1400,,0
4,2026-01-02 03:00,600,b,2,fay,1500,,0
"""


@pytest.fixture
def derived(write):
    def observed(hours=8, tickets=None):
        records = read_input(write(HISTORY), ReadOptions(), lambda _: None).table
        log = tickets and read_ticket_log(write(tickets, "tickets.csv"))
        found = observe(records, records.history.recorded_ratings["skill"], hours * 3600, log, [])
        columns = {name: column.values for name, column in found.factors.items()} | found.outcomes
        return {
            name: [None if np.isnan(x) else x for x in cells] for name, cells in columns.items()
        }

    return observed


def test_gaps_are_positive_for_the_weaker_side(derived):
    assert derived()["team_gap"][:4] == [200, 200, -200, -200]
    assert derived()["personal_gap"][:4] == [250, 150, -150, -250]
    assert derived()["party_gap"][:4] == [-1, -1, 1, 1]


def gaps_of_one_match(**settings):
    """The largest gaps by the matcher, and by the study, where twelve players have one match."""
    skills = np.random.default_rng(0).normal(1500, 250, 12)
    players = [tossup.Player(str(n), skill) for n, skill in enumerate(skills)]
    tickets = [tossup.Ticket(players[:3]), *players[3:]]
    costs = {gap: [[0, 0], [1000, 0.01]] for gap in ("team_gap", "personal_gap", "party_gap")}
    if settings.get("teams") == "ffa":
        del costs["team_gap"]
    (match,) = tossup.match(tickets, tossup.Playlist(name="p", costs=costs, **settings)).matches
    rows = np.array([int(player) for team in match.teams for player in team])
    lineups = Lineups(np.array([len(match.teams)]), np.array([len(team) for team in match.teams]))
    gaps = {
        "team_gap": lineups.team_gaps(skills[rows]),
        "personal_gap": lineups.personal_gaps(skills[rows]),
        "party_gap": lineups.party_gaps(np.where(rows < 3, 3, 1)),
    }
    return {gap: match.measures[gap] for gap in costs}, {g: abs(gaps[g]).max() for g in costs}


@pytest.mark.parametrize(
    "shape",
    [{"team_size": 6}, {"teams": 3, "team_size": 4}, {"teams": "ffa", "players": 12}],
)
def test_the_gaps_agree_with_the_matchers(shape):
    matcher, study = gaps_of_one_match(**shape)
    assert study == pytest.approx(matcher, abs=1e-3)


def test_only_the_matchers_team_gap_counts_a_party_bonus():
    matcher, study = gaps_of_one_match(team_size=6, parties={"bonus": [[3, 100]]})
    assert abs(matcher.pop("team_gap") - study.pop("team_gap")) > 1
    assert study == pytest.approx(matcher, abs=1e-3)


def test_a_streak_counts_earlier_losses_only(derived):
    assert derived()["losing_streak"] == [0, 0, 0, 0, 1, 0, 2, 1, 0, 0]


def test_an_empty_quit_is_unknown(derived):
    assert derived()["quit"][4:6] == [1, None]


def test_a_stop_is_timed_from_the_end_of_the_match_and_the_last_hours_never_count(derived):
    assert derived()["stop"] == [0, 1, 1, 1, 0, 1, None, None, None, None]
    assert derived(hours=2)["stop"] == [1, 1, 1, 1, 0, 1, 1, 1, None, None]


def test_whoever_queued_again_did_not_stop_and_waits_come_from_the_log(derived):
    found = derived(
        tickets="ticket,id,queued_at,ended_at,status,match_id\n"
        "t1,ada,2026-01-01 09:58,2026-01-01 10:00,matched,1\n"
        "t2,cy,2026-01-01 12:00,2026-01-01 12:05,cancelled,\n"
    )
    assert found["stop"][2:4] == [0, 1]
    assert found["wait"][:2] == [120, None]


def test_matches_with_a_quitter_are_counted_directly(study):
    rows = planted(300, 2).with_columns(quit=(pl.col("match_id") % 4 == 0) & (pl.col("team") == 1))
    assert study(rows)["with_a_quitter"]["value"] == pytest.approx(0.25, abs=0.005)


def test_the_json_keeps_its_released_names(study):
    found = study(planted(300, 2))
    assert len(found["systems"][0]["curves"][0]["tenths"]) == 10
    assert "sitting" in found["adjusted_for"]


def test_deciles_share_the_rows_and_show_who_quits(study):
    rows = planted(1000, 2)
    deciles = study(rows.with_columns(quit=rows["skill"] < rows["skill"].quantile(0.2)))["deciles"]
    assert [one["rows"] for one in deciles] == pytest.approx([len(rows) / 10] * 10, rel=0.05)
    assert [round(one["rates"]["quit"]["value"]) for one in deciles] == [1, 1] + [0] * 8


def test_stomps_are_set_against_those_of_even_matches(study):
    rows = planted(3000, 5)
    matches = rows.group_by("match_id").agg(pl.max("quit"), stomp=pl.min("team_score") <= 25)
    whole, ended = matches.filter(quit=0), study(rows)["endings"]
    assert (ended["stomps"], ended["broken"]) == (whole["stomp"].sum(), len(matches) - len(whole))
    # The losers of an even match trail by a normal 150 points, and 240 makes a stomp.
    assert (
        ended["by_chance"]["low"] < 0.11 < ended["by_chance"]["high"] < ended["stomp_share"]["low"]
    )
    assert sum(kind["share"] for kind in ended["kinds"]) == pytest.approx(1)
    assert len(ended["kinds"]) == 5


def test_a_stack_is_named_with_its_excess_stops_per_hour(study):
    rows = planted(1000, 5).drop("waited_s")
    met = pl.col("match_id") % 20 == 0
    stack, victim = met & (pl.col("team") == 1), met & (pl.col("team") == 2)
    seat = pl.int_range(pl.len()).over("match_id", "team")
    rows = rows.with_columns(
        player=pl.when(stack)
        .then(pl.format("ace{}", seat))
        .when(victim & (seat < 2))  # two of each four opponents never come back
        .then(pl.format("gone{}-{}", "match_id", seat))
        .otherwise("player"),
        skill=pl.when(stack).then(2300).otherwise("skill"),
        party=pl.when(stack).then(pl.format("t{}", "match_id")),
        games_played=100,
    )
    stacks = study(rows)["stacks"]
    assert [party["players"] for party in stacks["parties"]] == [["ace0", "ace1", "ace2", "ace3"]]
    # Six matches an hour, less the one in six who would have stopped anyway.
    assert stacks["toll"]["extra_per_hour"]["value"] == pytest.approx(6 * 2 * 5 / 6, rel=0.15)


def test_the_ticket_log_shows_who_gives_up_and_when(study, tmp_path):
    random, count = np.random.default_rng(0), 6000
    far, patience = np.arange(count) % 4 == 0, random.exponential(100, count)
    needed = random.exponential(np.where(far, 100, 10))
    log = {
        "id": np.arange(count),
        "queued_at": 1_767_225_600 + np.arange(count),
        "waited_s": np.minimum(needed, patience),
        "status": np.where(needed < patience, "matched", "cancelled"),
        "ping_eu": 50,
        "ping_oceania": np.where(far, 30, 300),
    }
    pl.DataFrame(log).write_csv(tmp_path / "log.csv")
    waits = study(planted(100, 1), "--tickets", tmp_path / "log.csv")["waits"]
    gave_up = {group["group"]: group["gave_up"]["value"] for group in waits["groups"]}
    assert (gave_up["eu"], gave_up["oceania"]) == pytest.approx((1 / 11, 1 / 2), rel=0.1)
    for step in waits["patience"][:15]:
        assert step["gone"] == pytest.approx(1 - np.exp(-step["waited_s"] / 100), abs=0.04)
