"""Which maps survive: their fitness, and their difference from each other."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from tossup.core.arrays import Array
from tossup.maps.engine.search.candidates import Brief, Candidate
from tossup.maps.engine.search.surrogate import Correction
from tossup.maps.engine.tally import entropy

LEAST_INTENDED = 0.5  # of each bot's kills; or a duel of rifles might be settled with pistols

_CAUTION = 0.7  # standard errors held against a map, so that luck does not oust a proven one
_PACE_MARGIN = 1.05
_DIFFERENT = 0.3  # the share of two floors' tiles that is in only one of them

Overlap = Callable[[Array, Array], float]  # the tiles that two floors have in common


class Fitness(NamedTuple):
    entropies: tuple[float, ...]  # by pairing
    pace: float  # in the slowest pairing
    error: float  # of a share
    shortfall: float  # 0 if the map has the least pace, and is played with the intended weapons

    @property
    def gaps(self) -> list[float]:
        """Entropy is flat near its top. For two bots this is about the distance from 50:50."""
        return [math.sqrt(max(0.0, 1 - one) * math.log(2) / 2) for one in self.entropies]

    def badness(self, caution: float = _CAUTION) -> float:
        return max(self.gaps) + caution * self.error + self.shortfall


class Scorer:
    """Scores by the built-in judge, corrected by what the game said of the maps in `played`."""

    def __init__(self, brief: Brief, played: Sequence[Candidate] = ()) -> None:
        self._brief = brief
        self.corrections = [Correction(played, at) for at in range(len(brief.pairings))]

    def __call__(self, candidate: Candidate) -> Fitness:
        pace = min(correction.pace(candidate) for correction in self.corrections)
        shortfall = max(0.0, 1 - pace / (_PACE_MARGIN * self._brief.min_pace or 1e-9))
        tallies = candidate.played or candidate.simulated
        for pairing, tally in zip(self._brief.pairings, tallies, strict=True):
            intended = (tally.intended_share(pairing, bot) for bot in range(len(pairing.bots)))
            shortfall += sum(max(0.0, LEAST_INTENDED - one) for one in intended if one is not None)
        return Fitness(
            tuple(entropy(correction.shares(candidate)) for correction in self.corrections),
            pace,
            0.5 / math.sqrt(1 + min(tally.total for tally in candidate.simulated)),
            shortfall,
        )

    def best_first(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda one: self(one).badness())

    def survivors(
        self, candidates: Sequence[Candidate], count: int, slack: float, dice: np.random.Generator
    ) -> list[Candidate]:
        """By NSGA-II, best first. Pace counts only among maps within `slack` of the best."""
        scores = [self(one) for one in candidates]
        bar = min(score.badness() for score in scores) + slack
        aims = [[*np.add(one.gaps, _CAUTION * one.error), -one.pace] for one in scores]
        faults = [[max(0.0, one.badness() - bar) + one.shortfall] for one in scores]
        kept = RankAndCrowding().do(
            Problem(n_obj=len(aims[0]), n_ieq_constr=1),
            Population.new(F=np.array(aims), G=np.array(faults)),
            n_survive=count,
            random_state=dice,
            return_indices=True,
        )
        return [candidates[at] for at in sorted(kept, key=lambda at: scores[at].badness())]


def varied(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    """The best that differ from all better ones, and then the best of the rest."""
    unlike = _unlike(ranked, count, lambda one, other: (one & other).sum())
    return list(dict.fromkeys([*unlike, *ranked]))[:count]


def distinct(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    """The best that look different, however they are slid over each other."""
    return _unlike(ranked, count, _best_overlap)


def _unlike(ranked: Sequence[Candidate], count: int, overlap: Overlap) -> list[Candidate]:
    def differ(one: Candidate, other: Candidate) -> bool:
        common = overlap(one.layout.floor, other.layout.floor)
        either = one.layout.area + other.layout.area - common
        return either - common > _DIFFERENT * either

    chosen: list[Candidate] = []
    for one in ranked:
        if len(chosen) < count and all(differ(one, other) for other in chosen):
            chosen.append(one)
    return chosen


def _best_overlap(one: Array, other: Array) -> float:
    return float(np.fft.irfft2(np.fft.rfft2(one) * np.fft.rfft2(other).conj()).max())
