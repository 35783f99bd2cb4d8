"""Stacks (parties of top players), and how many more of their opponents stop than expected.

This is indirect standardization: the expected number comes from a model of everyone else.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, around
from tossup.core.history import team_of_rows
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import STOP, WAIT, FullHistory, Observations
from tossup.study.engine.findings import covariate_design
from tossup.study.engine.statistics.regression import Clusters, LinearModel

TOP_SHARE = 0.1
MOST_LISTED = 20  # keeps the table readable

_MIN_SIZE = 3  # players in a stack; or a pair, where that is the whole team
_USUAL_MATCH_S = 600.0  # assumed where the history has no durations


@dataclass(frozen=True, slots=True, kw_only=True)
class StackImpact:
    """`hours` is the stack's time queueing and playing. The counts are of its opponents."""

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
    impact: StackImpact


@dataclass(frozen=True, slots=True, kw_only=True)
class Stacks:
    least_skill: float
    count: int
    impact: StackImpact | None
    parties: list[Stack]  # those with the most excess stops


class _Appearances(NamedTuple):
    """Each time that a stack played."""

    stack: Array
    team: Array
    rows: list[Array]  # for each stack, the rows of its first appearance
    skill: Array  # for each stack
    members: Array  # every row of a player in a stack


def find_stacks(
    records: FullHistory,
    lineups: Lineups,
    data: Observations,
    skill: Array,
    clusters: Clusters,
    notes: list[str],
) -> Stacks:
    history, stops = records.history, data.outcomes[STOP]
    assert data.player is not None and data.wins is not None
    rated = ~np.isnan(skill)
    games = np.bincount(data.player[rated])
    own = np.bincount(data.player[rated], skill[rated])[games > 0] / games[games > 0]
    least = float(np.quantile(own, 1 - TOP_SHARE))
    played = _appearances(records, skill, least)

    stacked_teams = np.bincount(played.team, minlength=len(history.teams))
    facing = lineups.to_rows(lineups.sum_of_rivals(stacked_teams) > 0)
    facing[played.members] = False
    exposed, unexposed = np.flatnonzero(facing & ~np.isnan(stops)), np.where(facing, np.nan, stops)
    if not len(exposed) or not (others := np.count_nonzero(~np.isnan(unexposed))):
        return Stacks(least_skill=least, count=len(played.rows), impact=None, parties=[])
    expected = LinearModel(covariate_design(data, {}), unexposed, clusters).expected()[exposed]

    team_of = np.searchsorted(lineups.first_rows, exposed, "right") - 1
    parts = np.ones(len(exposed)), stops[exposed], expected, expected * (1 - expected)
    by_team = [np.bincount(team_of, part, len(history.teams)) for part in parts]
    tallies = np.array([lineups.sum_of_rivals(part)[played.team] for part in by_team])
    hours = _hours(records, lineups, data, played.team, notes)
    counted = np.flatnonzero(tallies[0])
    inflation = 1 + len(exposed) / others  # the expectation is an estimate too

    extra = np.bincount(played.stack, tallies[1] - tallies[2], len(played.rows))
    parties: list[Stack] = []
    for stack in np.argsort(-extra, kind="stable"):
        if len(parties) == MOST_LISTED:
            break
        if len(its := counted[played.stack[counted] == stack]):
            players = [history.names.players[at] for at in data.player[played.rows[stack]]]
            won = data.wins[lineups.first_rows[played.team[its]]].mean()
            impact = _impact(tallies[:, its], hours[its], 1.0)
            mean = float(played.skill[stack])
            parties.append(
                Stack(players=sorted(players), skill=mean, won=float(won), impact=impact)
            )
    # Two stacks on one team have the same opponents, who stop only once.
    once = counted[np.unique(played.team[counted], return_index=True)[1]]
    overall = _impact(tallies[:, once], hours[once], inflation)
    return Stacks(least_skill=least, count=len(played.rows), impact=overall, parties=parties)


def _appearances(records: FullHistory, skill: Array, least: float) -> _Appearances:
    """A party is known by its members, as its label may change from ticket to ticket."""
    history = records.history
    sizes, team = history.rows["party_size"], team_of_rows(history)
    whole_team = (sizes > 1) & (sizes == history.teams["size"][team])
    rows = np.flatnonzero(((sizes >= _MIN_SIZE) | whole_team) & ~np.isnan(skill))
    keys = team[rows].astype(np.int64) << 32 | records.columns["party"][rows]
    order = np.argsort(keys, kind="stable")
    rows, starts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    if not len(rows):
        return _Appearances(rows, rows, [], np.zeros(0), rows)
    counts = np.diff(starts, append=len(rows))
    hashes = np.random.default_rng(0).integers(1 << 56, size=len(history.names.players))
    identity = np.add.reduceat(hashes[history.rows["player"][rows]], starts)
    _, first, party = np.unique(identity, return_index=True, return_inverse=True)
    means = np.add.reduceat(skill[rows], starts, dtype=float) / counts
    party_skill = np.bincount(party, means) / np.bincount(party)
    strong = party_skill >= least
    chosen = strong[party]
    return _Appearances(
        stack=(np.cumsum(strong) - 1)[party[chosen]],
        team=team[rows[starts[chosen]]],
        rows=[rows[starts[at] :][: counts[at]] for at in first[strong]],
        skill=party_skill[strong],
        members=rows[np.repeat(chosen, counts)],
    )


def _hours(
    records: FullHistory, lineups: Lineups, data: Observations, teams: Array, notes: list[str]
) -> Array:
    durations = records.history.matches["duration"]
    if (durations > 0).any():
        usual = float(np.median(durations[durations > 0]))
    else:
        usual = _USUAL_MATCH_S
        notes.append(f"With no duration_s, a stack's hours count {usual / 60:g} minutes a match.")
    seconds = lineups.to_teams(np.where(durations > 0, durations, usual))[teams]
    if WAIT in data.factors and data.factors[WAIT].labels is None:
        seconds = seconds + np.nan_to_num(data.factors[WAIT].values[lineups.first_rows[teams]])
    hours: Array = seconds / 3600
    return hours


def _impact(tallies: Array, hours: Array, inflation: float) -> StackImpact:
    opponents, stopped, expected, variance = tallies
    extra = stopped - expected
    rate = extra.sum() / hours.sum()
    by_match = ((extra - rate * hours) ** 2).sum() * len(extra) / max(len(extra) - 1, 1)
    t_critical = stdtrit(max(len(extra) - 1, 1), 0.975)
    margin = t_critical * np.sqrt(inflation * max(by_match, variance.sum())) / hours.sum()
    return StackImpact(
        matches=len(hours),
        hours=float(hours.sum()),
        opponents=int(opponents.sum()),
        stopped=int(stopped.sum()),
        expected=float(expected.sum()),
        extra_per_hour=around(rate, margin),
    )
