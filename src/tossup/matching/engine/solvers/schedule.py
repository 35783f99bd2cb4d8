"""How much work a search gets, and how its settings move from round to round.

The constants were tuned together on generated pools of many kinds, leaving out the benchmark's own.
"""

import math
from typing import NamedTuple

import numpy as np

# Work at an effort of 1, by players. A thin pool gets far more for each player than a huge one.
_WORK = ((10, 6e5), (200, 2.2e6), (1000, 6.5e6), (10_000, 18e6), (100_000, 22e6))
_LEAST_WORK_PER_PLAYER = 200
_USUAL_SEATS = 8
_ROUND_WORK = 8000  # setting a round up takes about as long as this much work


class Round(NamedTuple):
    work: float
    temperature: float  # as a share of what the lobbies nearby cost
    hope: float  # from 0 to 1: the credit that a strained lobby gets for what it could become
    softness: float  # how far team gaps are played down; 0 for the true cost
    patience: float  # the chance that a lobby that cannot play outlives the round
    rebuild_share: float  # of the moves
    late: bool


def worth_a_round(players: int, effort: float) -> bool:
    return _work(players, effort) >= _ROUND_WORK


def plan_rounds(tickets: int, players: int, seats: int, effort: float) -> list[Round]:
    """A short greedy round, and then rounds that cool down and drop every relaxation."""
    work = _work(players, effort)
    work *= max(1, seats / _USUAL_SEATS) ** 0.75  # each move on a large lobby is that much dearer
    plenty = work / tickets / 15_000
    count = round(min(max(30 * plenty**0.35, 8), 32, max(3, work / _ROUND_WORK)))
    # Heat needs time to cool, so a search with little work for each ticket starts nearly cold.
    hottest = 0.125 * min(1.5, plenty**0.9)
    coldest = min(0.006, hottest / 4)
    rounds = []
    for progress in np.linspace(0, 1, count).tolist():
        hope = float(np.interp(progress, [0.45, 0.65], [0.84, 0.11])) if progress < 0.77 else 0.0
        rounds.append(
            Round(
                work=work / count,
                temperature=hottest * (coldest / hottest) ** progress if progress < 1 else 0.0,
                hope=hope,
                softness=9.5 * max(0.0, 1 - progress / 0.67) ** 1.4,
                patience=0.6 if hope else 0.0,
                rebuild_share=0.018 if hope else 0.06,
                late=not hope,
            )
        )
    return [rounds[0]._replace(work=0.03 * work, temperature=0.0, patience=1.0), *rounds]


def _work(players: int, effort: float) -> float:
    work = math.exp(np.interp(math.log(max(players, 1)), *np.log(_WORK).T))
    return effort * max(work, _LEAST_WORK_PER_PLAYER * players)
