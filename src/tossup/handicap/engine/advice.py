"""Tries rules and factors on a group by Monte Carlo simulation, and recommends one.

Random pairs fight until somebody reaches the frag limit. A fight is a Bradley-Terry trial: its odds
are the ratio of the two strengths times the ratio of the two damage scales. This rough model is
not fitted to people.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.handicap.engine.rules import HandicapRule
from tossup.handicap.engine.scales import ScoreColumns, scale_for, standings

Tactic: TypeAlias = Literal["suicide", "feed"]

MAX_GROUP = 32
FACTORS = (1.1, 1.2, 1.5, 2.0, 3.0, 5.0)
# What a good handicap does: the best player keeps this share of their wins, and the weakest scores
# in this share of matches and averages this share of the frag limit.
WINS_KEPT, _SCORING_SHARE, WEAKEST_SHARE = 0.9, 0.95, 0.25

# A favourite by 200 points wins three duels to 20 in four, which takes odds of 1.24 in each fight.
_SKILL_PER_LOG_ODDS = 200 / math.log(1.24)
# Nominal figures, which only the measures by damage and by minute use.
_DAMAGE_PER_KILL, _FIGHTS_A_MINUTE = 100, 5
# Softening alone, and then with one fight in four thrown in either way.
_TACTICS: Sequence[tuple[Tactic, float]] = (("feed", 0), ("suicide", 0.25), ("feed", 0.25))


class Collusion(NamedTuple):
    """The `helper` spends some fights on lowering their own score, and in the others softens
    opponents up, so that whatever the helper would have killed goes to the `partner`.
    """

    helper: int
    partner: int
    tactic: Tactic
    share: float


class PlayerAverages(NamedTuple):
    wins: Array
    frags: Array
    scores: Array  # the share of matches with at least one kill


class RuleResult(NamedTuple):
    rule: HandicapRule | None
    averages: PlayerAverages


class CollusionResult(NamedTuple):
    """The pair's share of the wins: playing honestly, softening, and softening with each tactic."""

    rule: HandicapRule | None
    honest: float
    softening: float
    suicides: float
    feeding: float


@dataclass(frozen=True, eq=False)
class HandicapAdvice:
    players: Sequence[str]  # the strongest first
    strengths: Array
    results: Sequence[RuleResult]  # no handicap first
    recommended: RuleResult
    enough: bool  # whether the weakest then scores as much as is wanted
    pair: tuple[str, str] | None
    collusion: Sequence[CollusionResult]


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
) -> HandicapAdvice:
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

    def run(rule: HandicapRule | None, collusion: Collusion | None = None) -> PlayerAverages:
        return _simulate(strengths, rule, frag_limit, matches, seed, skills, collusion)

    versions = [HandicapRule(**dict[str, Any](one, factor=x)) for one in rules for x in factors]
    results = []
    for rule in (None, *versions):
        results.append(RuleResult(rule, run(rule)))
        progress(0.6 * len(results) / (len(versions) + 1))
    recommended, enough = _recommended(results[: 1 + len(factors)], frag_limit)

    pair, collusion = None, []
    if len(players) > 2:
        partner, helper = (len(players) - 1) // 2, (len(players) + 1) // 2
        pair = players[helper], players[partner]
        for rule in (None, recommended.rule or rules[0], *rules[1:]):
            honest = run(rule).wins[[helper, partner]].sum()
            gains = (
                run(rule, Collusion(helper, partner, tactic, share)).wins[partner]
                for tactic, share in _TACTICS
            )
            collusion.append(CollusionResult(rule, honest, *gains))
    progress(1.0)
    return HandicapAdvice(players, strengths, results, recommended, enough, pair, collusion)


def _recommended(results: Sequence[RuleResult], frag_limit: int) -> tuple[RuleResult, bool]:
    """Of those that spare the best player: the mildest that is enough, or else the closest."""
    acceptable = [
        one for one in results if one.averages.wins[0] >= WINS_KEPT * results[0].averages.wins[0]
    ]
    for one in acceptable:
        _, frags, scores = one.averages
        if scores.min() >= _SCORING_SHARE and frags.min() >= WEAKEST_SHARE * frag_limit:
            return one, True
    return max(acceptable, key=lambda one: one.averages.frags.min()), False


def _simulate(
    strengths: Array,
    rule: HandicapRule | None,
    frag_limit: int,
    matches: int,
    seed: int,
    skills: Array | None = None,
    collusion: Collusion | None = None,
) -> PlayerAverages:
    """Without a rule there is no handicap. With `skills` it starts from them."""
    rng, players = np.random.default_rng(seed), len(strengths)
    kills, killed, suicides = np.zeros((3, matches, players))
    running, fights = np.arange(matches), 0
    while len(running):
        # Common random numbers: drawn for every match, so that each rule meets the same luck.
        pair, luck, throw_roll = rng.random((3, matches))[:, running]
        one, offset = np.divmod((pair * players * (players - 1)).astype(int), players - 1)
        other = (one + 1 + offset) % players
        odds = strengths[one] / strengths[other]
        if rule:
            board = _board(
                kills[running], killed[running], suicides[running], fights, strengths, skills
            )
            steps, rows = standings(rule, board), np.arange(len(running))
            odds = odds * scale_for(rule, steps[rows, other] - steps[rows, one]) ** 2
        won = luck < odds / (1 + odds)
        winner, loser, fought = np.where(won, one, other), np.where(won, other, one), running
        if collusion:
            helper, partner, tactic, share = collusion
            in_it = (one == helper) | (other == helper)
            thrown = in_it & (throw_roll < share)
            loser = np.where(thrown | (in_it & (loser == partner)), helper, loser)
            winner = np.where(thrown | (winner == helper), partner, winner)
            if tactic == "suicide":
                suicides[running[thrown], helper] += 1
                winner, loser, fought = winner[~thrown], loser[~thrown], running[~thrown]
        kills[fought, winner] += 1
        killed[fought, loser] += 1
        running, fights = (
            running[(kills[running] - suicides[running]).max(axis=1) < frag_limit],
            fights + 1,
        )
    frags = kills - suicides
    return PlayerAverages(
        (frags >= frag_limit).mean(axis=0), frags.mean(axis=0), (kills > 0).mean(axis=0)
    )


def _board(
    kills: Array,
    killed: Array,
    suicides: Array,
    fights: int,
    strengths: Array,
    skills: Array | None,
) -> ScoreColumns:
    return ScoreColumns(
        frags=kills - suicides,
        kills=kills,
        deaths=killed + suicides,
        killed=killed,
        minutes=np.broadcast_to(2 * fights / len(strengths) / _FIGHTS_A_MINUTE, kills.shape),
        damage=_DAMAGE_PER_KILL * kills,
        accuracy=(kills + 1) / (kills + killed + 2) / 2,
        skill=skills,
    )
