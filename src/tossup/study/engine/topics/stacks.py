"""Parties of top players, and how many more of their opponents stop than would have anyway."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, around
from tossup.core.history import team_of_rows
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import STOP, WAIT, Observations, Records
from tossup.study.engine.findings import backdrop_design
from tossup.study.engine.statistics.regression import Clusters, Fit

TOP_SHARE = 0.1
MOST_LISTED = 20

_SMALLEST = 3  # or a pair, where that is the whole team
_USUAL_MATCH_S = 600.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Toll:
    """`hours` were spent queueing and playing. The rest is of the opponents."""

    matches: int
    hours: float
    opponents: int
    stopped: int
    expected: float
    extra_per_hour: Estimate


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    players: list[str]
    skill: float
    won: float
    toll: Toll


@dataclass(frozen=True, slots=True, kw_only=True)
class Stacks:
    least_skill: float
    count: int
    toll: Toll | None
    parties: list[Stack]  # those that drove most away


class _Outings(NamedTuple):
    """Each time that a stack played."""

    stack: Array
    team: Array
    rows: list[Array]  # for each stack, the rows of its first outing
    skill: Array  # for each stack
    members: Array  # every row of a player in a stack


def find_stacks(
    records: Records,
    lineups: Lineups,
    seen: Observations,
    skill: Array,
    clusters: Clusters,
    notes: list[str],
) -> Stacks:
    history, stops = records.history, seen.outcomes[STOP]
    assert seen.player is not None and seen.wins is not None
    rated = ~np.isnan(skill)
    games = np.bincount(seen.player[rated])
    own = np.bincount(seen.player[rated], skill[rated])[games > 0] / games[games > 0]
    least = float(np.quantile(own, 1 - TOP_SHARE))
    outings = _outings(records, skill, least)

    def of_rivals(teams: Array) -> Array:
        rivals: Array = lineups.to_teams(lineups.over_match(np.add, teams)) - teams
        return rivals

    stacked_teams = np.bincount(outings.team, minlength=len(history.teams))
    facing = lineups.to_rows(of_rivals(stacked_teams) > 0)
    facing[outings.members] = False
    met, ordinary = np.flatnonzero(facing & ~np.isnan(stops)), np.where(facing, np.nan, stops)
    if not len(met) or not (others := np.count_nonzero(~np.isnan(ordinary))):
        return Stacks(least_skill=least, count=len(outings.rows), toll=None, parties=[])
    expected = Fit(backdrop_design(seen, {}), ordinary, clusters).expected()[met]

    team_of = np.searchsorted(lineups.first_rows, met, "right") - 1
    parts = np.ones(len(met)), stops[met], expected, expected * (1 - expected)
    by_team = [np.bincount(team_of, part, len(history.teams)) for part in parts]
    tallies = np.array([of_rivals(part)[outings.team] for part in by_team])
    hours = _hours(records, lineups, seen, outings.team, notes)
    counted = np.flatnonzero(tallies[0])
    doubt = 1 + len(met) / others  # the expectation is an estimate too

    extra = np.bincount(outings.stack, tallies[1] - tallies[2], len(outings.rows))
    parties: list[Stack] = []
    for stack in np.argsort(-extra, kind="stable"):
        if len(parties) == MOST_LISTED:
            break
        if len(its := counted[outings.stack[counted] == stack]):
            players = [history.names.players[at] for at in seen.player[outings.rows[stack]]]
            won = seen.wins[lineups.first_rows[outings.team[its]]].mean()
            toll = _toll(tallies[:, its], hours[its], 1.0)
            mean = float(outings.skill[stack])
            parties.append(Stack(players=sorted(players), skill=mean, won=float(won), toll=toll))
    # Two stacks on one team have the same opponents, who stop only once.
    once = counted[np.unique(outings.team[counted], return_index=True)[1]]
    overall = _toll(tallies[:, once], hours[once], doubt)
    return Stacks(least_skill=least, count=len(outings.rows), toll=overall, parties=parties)


def _outings(records: Records, skill: Array, least: float) -> _Outings:
    """A party is known by its members, as its label may change from ticket to ticket."""
    history = records.history
    sizes, team = history.rows["party_size"], team_of_rows(history)
    whole_team = (sizes > 1) & (sizes == history.teams["size"][team])
    rows = np.flatnonzero(((sizes >= _SMALLEST) | whole_team) & ~np.isnan(skill))
    keys = team[rows].astype(np.int64) << 32 | records.columns["party"][rows]
    order = np.argsort(keys, kind="stable")
    rows, starts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    if not len(rows):
        return _Outings(rows, rows, [], np.zeros(0), rows)
    counts = np.diff(starts, append=len(rows))
    marks = np.random.default_rng(0).integers(1 << 56, size=len(history.names.players))
    identity = np.add.reduceat(marks[history.rows["player"][rows]], starts)
    _, first, party = np.unique(identity, return_index=True, return_inverse=True)
    means = np.add.reduceat(skill[rows], starts, dtype=float) / counts
    party_skill = np.bincount(party, means) / np.bincount(party)
    strong = party_skill >= least
    chosen = strong[party]
    return _Outings(
        stack=(np.cumsum(strong) - 1)[party[chosen]],
        team=team[rows[starts[chosen]]],
        rows=[rows[starts[at] :][: counts[at]] for at in first[strong]],
        skill=party_skill[strong],
        members=rows[np.repeat(chosen, counts)],
    )


def _hours(
    records: Records, lineups: Lineups, seen: Observations, teams: Array, notes: list[str]
) -> Array:
    durations = records.history.matches["duration"]
    if (durations > 0).any():
        usual = float(np.median(durations[durations > 0]))
    else:
        usual = _USUAL_MATCH_S
        notes.append(f"With no duration_s, a stack's hours count {usual / 60:g} minutes a match.")
    seconds = lineups.to_teams(np.where(durations > 0, durations, usual))[teams]
    if WAIT in seen.factors and seen.factors[WAIT].labels is None:
        seconds = seconds + np.nan_to_num(seen.factors[WAIT].values[lineups.first_rows[teams]])
    hours: Array = seconds / 3600
    return hours


def _toll(tallies: Array, hours: Array, doubt: float) -> Toll:
    opponents, stopped, expected, variance = tallies
    extra = stopped - expected
    rate = extra.sum() / hours.sum()
    by_match = ((extra - rate * hours) ** 2).sum() * len(extra) / max(len(extra) - 1, 1)
    reach = stdtrit(max(len(extra) - 1, 1), 0.975)
    margin = reach * np.sqrt(doubt * max(by_match, variance.sum())) / hours.sum()
    return Toll(
        matches=len(hours),
        hours=float(hours.sum()),
        opponents=int(opponents.sum()),
        stopped=int(stopped.sum()),
        expected=float(expected.sum()),
        extra_per_hour=around(rate, margin),
    )
