"""Plays matches out: a team deathmatch in which the stronger performance wins."""

from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.rating.engine.records import LUCK
from tossup.study.engine.data.lineups import Lineups

EMPTY_SEAT = 700.0  # points below the match's mean that a seat plays at while nobody is in it

_KILLS_EACH = 12.5  # for each player of the winning team, so 4v4 goes to 50
_HALF_SCORE = 300.0  # a team that performs this far below the winner scores half as much
_DOUBLE_KILLS = 450.0  # a lead that doubles a player's kills and halves the deaths
_MIN_LENGTH, _LENGTH_SIGMA = 0.15, 0.12  # assumed: close matches last longer, with log-normal noise


class DeathmatchResult(NamedTuple):
    duration_s: Array  # [match]
    rank: Array  # [team]
    score: Array  # [team]
    kills: Array  # [row]
    deaths: Array  # [row]


def play(
    lineups: Lineups,
    strength: Array,
    share_played: Array,
    offsets: Array | float,
    match_s: float,
    rng: np.random.Generator,
) -> DeathmatchResult:
    """`strength` is each player's hidden skill with any party bonus, and `offsets` each team's."""
    performance = strength + rng.normal(0, LUCK, len(strength))
    level = lineups.over_match(np.add, lineups.over_team(np.add, performance)) / lineups.match_sizes
    lead = performance - lineups.match_to_rows(level)
    on_field = lineups.team_means(share_played * lead - (1 - share_played) * EMPTY_SEAT) + offsets
    # Whoever stays to the end beats a team that walked out.
    walked_out = lineups.over_team(np.maximum, share_played) < 1
    on_field = np.where(walked_out, on_field - EMPTY_SEAT * 2, on_field)

    behind = lineups.to_teams(lineups.over_match(np.maximum, on_field)) - on_field
    limit = lineups.to_teams(
        np.ceil(_KILLS_EACH * lineups.over_match(np.maximum, lineups.team_sizes))
    )
    score = np.floor(limit * 0.5 ** (behind / _HALF_SCORE)).astype(np.int64)
    rank = np.floor(lineups.places(-score)).astype(np.int64) + 1
    closeness = lineups.over_match(np.add, score / limit) / lineups.team_counts
    noise = rng.lognormal(0, _LENGTH_SIGMA, len(closeness))
    duration = np.round(match_s * (_MIN_LENGTH + closeness) * noise)
    edge = 2 ** np.clip(lead / _DOUBLE_KILLS, -10, 10)
    kills, deaths = _deal_kills(lineups, score, share_played * edge, share_played / edge, rng)
    return DeathmatchResult(duration, rank, score, kills, deaths)


def _deal_kills(
    lineups: Lineups,
    score: Array,
    kill_weights: Array,
    death_weights: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Each point is one kill, by someone on the team, of someone on another."""
    first, end = lineups.first_rows, lineups.first_rows + lineups.team_sizes

    def each(teams: Array) -> Array:
        return np.repeat(teams, score)

    def hits(bounds: Array, draws: Array) -> Array:
        rows = np.searchsorted(bounds[1:-1], draws, "right")
        return np.bincount(rows, minlength=len(kill_weights))

    bounds = np.append(0, np.cumsum(kill_weights))
    draws = each(bounds[first]) + each(bounds[end] - bounds[first]) * rng.random(score.sum())
    kills = hits(bounds, draws)

    bounds = np.append(0, np.cumsum(death_weights))
    own = bounds[end] - bounds[first]
    draws = each(lineups.to_teams(bounds[first[lineups.first_teams]]))
    draws += each(lineups.sum_of_rivals(own)) * rng.random(len(draws))
    draws += each(own) * (draws >= each(bounds[first]))  # step over the killer's own team
    return kills, hits(bounds, draws)
