"""From a scoreboard to damage scales. Players lie along the last axis of any number of boards."""

from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.handicap.engine.rules import DEFAULT_STEPS, HandicapRule

# A start from ratings: this many points make one step, and it is gone once the leader has
# this many kills, which is half the usual frag limit.
SKILL_PER_STEP, RATINGS_FADE_KILLS = 800.0, 10.0
_PRIOR_MINUTES = 2.0  # at the pooled rate, so that a latecomer's first frag is no high rate
_COLUMN_OF = {"per_minute": "minutes", "per_death": "deaths"}


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreColumns:
    """`frags` and `deaths` are as the game shows them. `kills` and `killed` count only fights."""

    frags: Array
    kills: Array
    deaths: Array | None = None
    killed: Array | None = None
    minutes: Array | None = None
    damage: Array | None = None
    accuracy: Array | None = None
    credit: Array | None = None  # the net standing that each player joined with
    kills_credit: Array | None = None  # and the same in kills
    skill: Array | None = None
    team: Array | None = None  # numbers, the same on every board


def standings(rule: HandicapRule, board: ScoreColumns) -> Array:
    """In steps. Only their differences mean anything."""
    values = _measured(rule, board)
    if rule.gaps == "raw":
        steps = values / (rule.step or DEFAULT_STEPS[rule.measure])
    else:
        spread = values.std(axis=-1, keepdims=True)
        level = spread <= 1e-12 * np.abs(values).max(axis=-1, keepdims=True)
        steps = (values - values.mean(axis=-1, keepdims=True)) / np.where(level, np.inf, spread)
    if board.skill is not None:  # it fades, or the better player would never win
        left = np.maximum(0, 1 - board.kills.max(axis=-1, keepdims=True) / RATINGS_FADE_KILLS)
        steps = steps + left * board.skill / SKILL_PER_STEP
    if rule.by_team:
        if board.team is None:
            raise InputError("a handicap by team needs each player's team")
        mates = board.team[:, None] == board.team
        steps = steps @ (mates / mates.sum(axis=0))
    return np.asarray(steps)


def scale_for(rule: HandicapRule, gap: Array) -> Array:
    """`gap` is the target's standing less the attacker's. The two ways always multiply to 1."""
    size = np.maximum(0, np.abs(gap) - rule.dead_zone)
    if rule.curve == "linear":
        growth = np.log1p((rule.factor - 1) * size)
    else:
        growth = np.log(rule.factor) * (np.sqrt(size) if rule.curve == "root" else size)
    return np.asarray(np.exp(np.sign(gap) * np.minimum(growth, np.log(rule.cap))))


def scale_table(rule: HandicapRule, board: ScoreColumns) -> Array:
    """[attacker, target], for one board. Teammates are not scaled."""
    steps = standings(rule, board)
    table = scale_for(rule, steps - steps[:, None])
    return table if board.team is None else np.where(board.team[:, None] == board.team, 1, table)


def _measured(rule: HandicapRule, board: ScoreColumns) -> Array:
    with_suicides = rule.suicides == "count"
    frags, deaths = (board.frags, board.deaths) if with_suicides else (board.kills, board.killed)
    minutes, credited = board.minutes, rule.latecomers == "credit"
    if rule.measure == "net" and deaths is not None:
        # Halved, so that in a duel it is the lead in frags.
        credit = board.credit if credited and board.credit is not None else 0
        return np.asarray((frags - deaths) / 2 + credit)
    if rule.measure in ("frags", "net"):
        if credited and minutes is None and board.kills_credit is not None:
            return np.asarray(frags + board.kills_credit)
        return _with_time_missed(frags, minutes) if credited else frags
    if rule.measure == "damage" and board.damage is not None:
        return _with_time_missed(board.damage, minutes) if credited else board.damage
    if rule.measure == "accuracy" and board.accuracy is not None:
        return board.accuracy
    if rule.measure == "per_death" and deaths is not None:
        return np.asarray(frags / np.maximum(deaths, 1))
    if rule.measure == "per_minute" and minutes is not None:
        pooled, extra = _pooled_rate(frags, minutes), _PRIOR_MINUTES * credited
        own = (frags + extra * pooled) / np.where(minutes + extra > 0, minutes + extra, 1)
        return np.where(minutes + extra > 0, own, pooled)
    column = _COLUMN_OF.get(rule.measure, rule.measure)
    raise InputError(f"the measure {rule.measure} needs each player's {column}")


def _with_time_missed(totals: Array, minutes: Array | None) -> Array:
    """A latecomer is credited with the pooled rate for the time missed."""
    if minutes is None:
        return totals
    missed = minutes.max(axis=-1, keepdims=True) - minutes
    return np.asarray(totals + missed * _pooled_rate(totals, minutes))


def _pooled_rate(totals: Array, minutes: Array) -> Array:
    played = minutes.sum(axis=-1, keepdims=True)
    return np.asarray(totals.sum(axis=-1, keepdims=True) / np.where(played > 0, played, np.inf))
