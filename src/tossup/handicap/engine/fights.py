"""A rough model of a deathmatch, for trying rules out.

Random pairs fight until somebody reaches the frag limit. The odds of a fight are the ratio of the
two strengths times the ratio of the two damage scales. It is not fitted to people.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.handicap.engine.rules import HandicapRule
from tossup.handicap.engine.scales import Board, scale_for, standings

Tactic: TypeAlias = Literal["suicide", "feed"]

_DAMAGE_PER_KILL = 100
_FIGHTS_A_MINUTE = 5  # for each player


class Collusion(NamedTuple):
    """The `helper` spends some fights on lowering their own score, and in the others softens
    opponents up, so that whatever the helper would have killed goes to the `partner`.
    """

    helper: int
    partner: int
    tactic: Tactic
    share: float


class Outcome(NamedTuple):
    """For each player."""

    wins: Array
    frags: Array
    scores: Array  # the share of matches with at least one kill


def play(
    strengths: Array,
    rule: HandicapRule | None,
    frag_limit: int,
    matches: int,
    seed: int,
    skills: Array | None = None,
    collusion: Collusion | None = None,
) -> Outcome:
    """Without a rule there is no handicap. With `skills` it starts from them."""
    rng, players = np.random.default_rng(seed), len(strengths)
    kills, killed, suicides = np.zeros((3, matches, players))
    going, fights = np.arange(matches), 0
    while len(going):
        # Drawn for every match, so that each rule meets the same luck.
        pair, luck, whim = rng.random((3, matches))[:, going]
        one, offset = np.divmod((pair * players * (players - 1)).astype(int), players - 1)
        other = (one + 1 + offset) % players
        odds = strengths[one] / strengths[other]
        if rule:
            board = _board(kills[going], killed[going], suicides[going], fights, strengths, skills)
            steps, rows = standings(rule, board), np.arange(len(going))
            odds = odds * scale_for(rule, steps[rows, other] - steps[rows, one]) ** 2
        won = luck < odds / (1 + odds)
        winner, loser, fought = np.where(won, one, other), np.where(won, other, one), going
        if collusion:
            helper, partner, tactic, share = collusion
            in_it = (one == helper) | (other == helper)
            thrown = in_it & (whim < share)
            loser = np.where(thrown | (in_it & (loser == partner)), helper, loser)
            winner = np.where(thrown | (winner == helper), partner, winner)
            if tactic == "suicide":
                suicides[going[thrown], helper] += 1
                winner, loser, fought = winner[~thrown], loser[~thrown], going[~thrown]
        kills[fought, winner] += 1
        killed[fought, loser] += 1
        going, fights = going[(kills[going] - suicides[going]).max(axis=1) < frag_limit], fights + 1
    frags = kills - suicides
    return Outcome((frags >= frag_limit).mean(axis=0), frags.mean(axis=0), (kills > 0).mean(axis=0))


def _board(
    kills: Array,
    killed: Array,
    suicides: Array,
    fights: int,
    strengths: Array,
    skills: Array | None,
) -> Board:
    return Board(
        frags=kills - suicides,
        kills=kills,
        deaths=killed + suicides,
        killed=killed,
        minutes=np.broadcast_to(2 * fights / len(strengths) / _FIGHTS_A_MINUTE, kills.shape),
        damage=_DAMAGE_PER_KILL * kills,
        accuracy=(kills + 1) / (kills + killed + 2) / 2,
        skill=skills,
    )
