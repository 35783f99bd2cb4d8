"""Tries rules and factors on a group, and recommends one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.handicap.engine.fights import Collusion, Outcome, Tactic, play
from tossup.handicap.engine.rules import HandicapRule

MAX_GROUP = 32
FACTORS = (1.1, 1.2, 1.5, 2.0, 3.0, 5.0)
WINS_KEPT, SCORING, WEAKEST_SHARE = 0.9, 0.95, 0.25

# A favourite by 200 points wins three duels to 20 in four, which takes odds of 1.24 in each fight.
_SKILL_PER_LOG_ODDS = 200 / math.log(1.24)
_PLOTS: Sequence[tuple[Tactic, float]] = (("feed", 0), ("suicide", 0.25), ("feed", 0.25))


class Tried(NamedTuple):
    rule: HandicapRule | None
    outcome: Outcome


class Colluded(NamedTuple):
    """The pair's share of the wins: honest, softening, and doing either trick beside that."""

    rule: HandicapRule | None
    honest: float
    softening: float
    suicides: float
    feeding: float


@dataclass(frozen=True, eq=False)
class Advice:
    players: Sequence[str]  # the strongest first
    strengths: Array
    tried: Sequence[Tried]  # no handicap first
    recommended: Tried
    enough: bool  # whether the weakest then scores as much as is wanted
    pair: tuple[str, str] | None
    collusion: Sequence[Colluded]


def strength_of(skill: float) -> float:
    return math.exp(min(50, max(-50, (skill - 1500) / _SKILL_PER_LOG_ODDS)))


def advise(
    group: Mapping[str, float],
    rules: Sequence[HandicapRule],
    factors: Sequence[float],
    frag_limit: int,
    matches: int,
    seed: int,
    from_ratings: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> Advice:
    """`group` holds each player's strength. The recommendation is for the first of the rules."""
    if not 2 <= len(group) <= MAX_GROUP:
        raise InputError(
            f"a group has from 2 to {MAX_GROUP} players, not {len(group)}; use --players"
        )
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    players = sorted(group, key=lambda player: -group[player])
    strengths = np.array([group[player] for player in players])
    skills = np.log(strengths) * _SKILL_PER_LOG_ODDS if from_ratings else None

    def run(rule: HandicapRule | None, collusion: Collusion | None = None) -> Outcome:
        return play(strengths, rule, frag_limit, matches, seed, skills, collusion)

    versions = [_with_factor(rule, x) for rule in rules for x in factors]
    tried = []
    for rule in (None, *versions):
        tried.append(Tried(rule, run(rule)))
        progress(0.6 * len(tried) / (len(versions) + 1))
    recommended, enough = _recommended(tried[: 1 + len(factors)], frag_limit)

    pair, collusion = None, []
    if len(players) > 2:
        partner, helper = (len(players) - 1) // 2, (len(players) + 1) // 2
        pair = players[helper], players[partner]
        for rule in (None, recommended.rule or rules[0], *rules[1:]):
            honest = run(rule).wins[[helper, partner]].sum()
            gains = (
                run(rule, Collusion(helper, partner, tactic, share)).wins[partner]
                for tactic, share in _PLOTS
            )
            collusion.append(Colluded(rule, honest, *gains))
    progress(1.0)
    return Advice(players, strengths, tried, recommended, enough, pair, collusion)


def _with_factor(rule: HandicapRule, factor: float) -> HandicapRule:
    keys = rule.model_dump()
    keys["factor"] = factor
    return HandicapRule(**keys)


def _recommended(tried: Sequence[Tried], frag_limit: int) -> tuple[Tried, bool]:
    """The mildest that lets the weakest score enough, or else the best that spares the best."""
    fair = [one for one in tried if one.outcome.wins[0] >= WINS_KEPT * tried[0].outcome.wins[0]]
    for one in fair:
        if (
            one.outcome.scores.min() >= SCORING
            and one.outcome.frags.min() >= WEAKEST_SHARE * frag_limit
        ):
            return one, True
    return max(fair, key=lambda one: one.outcome.frags.min()), False
