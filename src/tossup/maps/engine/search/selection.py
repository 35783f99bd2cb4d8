"""Which maps survive: their fitness, NSGA-II's selection, and niching by floor plan.

Fitness comes from the built-in judge, corrected by a surrogate model of its error against the game.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.maps.engine.search import nsga2
from tossup.maps.engine.search.candidates import Candidate, MapSearchConfig
from tossup.maps.engine.tally import entropy

MIN_INTENDED_SHARE = 0.5  # of each bot's kills; or a duel of rifles might be settled with pistols

_ERROR_PENALTY = 0.7  # standard errors held against a map, so that luck does not oust a proven one
_PACE_MARGIN = 1.05  # the search aims above --min-pace, so that fresh seeds still meet it
_MIN_JACCARD_DISTANCE = 0.3  # the share of two floors' tiles that is in only one of them

# The surrogate's prior: the standard deviation of the simulator's error in a kill share that is
# common to all maps, shared by similar maps, and a map's own.
_COMMON_SD, _SIMILAR_SD, _OWN_SD = 0.03, 0.025, 0.015

Overlap = Callable[[Array, Array], float]  # the tiles that two floors have in common


class Fitness(NamedTuple):
    entropies: tuple[float, ...]  # by pairing
    pace: float  # in the slowest pairing
    error: float  # the standard error of a kill share
    violation: float  # 0 if the map is fast enough, and is played with the intended weapons

    @property
    def gaps(self) -> list[float]:
        """Entropy is flat near its top. For two bots this is about the distance from 50:50."""
        return [math.sqrt(max(0.0, 1 - one) * math.log(2) / 2) for one in self.entropies]

    def loss(self, error_penalty: float = _ERROR_PENALTY) -> float:
        return max(self.gaps) + error_penalty * self.error + self.violation


class FitnessFunction:
    """Scores by the built-in judge, corrected by what the game said of the maps in `played`."""

    def __init__(self, config: MapSearchConfig, played: Sequence[Candidate] = ()) -> None:
        self._config = config
        self.surrogates = [Surrogate(played, at) for at in range(len(config.pairings))]

    def __call__(self, candidate: Candidate) -> Fitness:
        pace = min(surrogate.pace(candidate) for surrogate in self.surrogates)
        violation = max(0.0, 1 - pace / (_PACE_MARGIN * self._config.min_pace or 1e-9))
        tallies = candidate.played or candidate.simulated
        for pairing, tally in zip(self._config.pairings, tallies, strict=True):
            intended = (tally.intended_share(pairing, bot) for bot in range(len(pairing.bots)))
            violation += sum(
                max(0.0, MIN_INTENDED_SHARE - one) for one in intended if one is not None
            )
        return Fitness(
            tuple(entropy(surrogate.shares(candidate)) for surrogate in self.surrogates),
            pace,
            0.5 / math.sqrt(1 + min(tally.total for tally in candidate.simulated)),
            violation,
        )

    def best_first(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda one: self(one).loss())

    def survivors(
        self,
        candidates: Sequence[Candidate],
        count: int,
        tolerance: float,
        rng: np.random.Generator,
    ) -> list[Candidate]:
        """Best first. Pace counts only among maps whose loss is within `tolerance` of the least."""
        scores = [self(one) for one in candidates]
        cutoff = min(score.loss() for score in scores) + tolerance
        objectives = [[*np.add(one.gaps, _ERROR_PENALTY * one.error), -one.pace] for one in scores]
        violations = [max(0.0, one.loss() - cutoff) + one.violation for one in scores]
        kept = nsga2.select(np.array(objectives), np.array(violations), count, rng)
        return [candidates[at] for at in sorted(kept, key=lambda at: scores[at].loss())]


def diverse(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    """The best that differ from all better ones, and then the best of the rest."""
    dissimilar = _dissimilar(ranked, count, lambda one, other: (one & other).sum())
    return list(dict.fromkeys([*dissimilar, *ranked]))[:count]


def distinct(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    """The best whose floors differ, even when shifted to overlap as much as they can."""
    return _dissimilar(ranked, count, _best_overlap)


def _dissimilar(ranked: Sequence[Candidate], count: int, overlap: Overlap) -> list[Candidate]:
    def differ(one: Candidate, other: Candidate) -> bool:
        common = overlap(one.layout.floor, other.layout.floor)
        either = one.layout.area + other.layout.area - common
        return either - common > _MIN_JACCARD_DISTANCE * either

    chosen: list[Candidate] = []
    for one in ranked:
        if len(chosen) < count and all(differ(one, other) for other in chosen):
            chosen.append(one)
    return chosen


def _best_overlap(one: Array, other: Array) -> float:
    return float(np.fft.irfft2(np.fft.rfft2(one) * np.fft.rfft2(other).conj()).max())


class Surrogate:
    """Predicts the real game's result for one pairing, by Gaussian process regression.

    It fits the game's kill shares less the simulator's. Maps are similar when the simulator saw the
    same weapons kill on them, at the same pace. With nothing played, it changes nothing.
    """

    def __init__(self, played: Sequence[Candidate], pairing: int) -> None:
        self._played, self._pairing = list(played), pairing
        pairs = [(one.simulated[pairing], one.played[pairing]) for one in played]
        self._pace = sum(game.pace for _, game in pairs) / (sum(s.pace for s, _ in pairs) or 1)
        if pairs:
            self._features = np.array([_features(one, pairing) for one in played])
            noise = [0.25 / (1 + game.total) + 0.25 / (1 + sim.total) for sim, game in pairs]
            covariance = np.array([self._covariance(one) for one in played]) + np.diag(noise)
            errors = [game.smoothed_shares - sim.smoothed_shares for sim, game in pairs]
            self._weights = np.linalg.solve(covariance, errors)

    def shares(self, candidate: Candidate) -> Array:
        shares = candidate.simulated[self._pairing].smoothed_shares
        if self._played:
            shares = np.maximum(shares + self._covariance(candidate) @ self._weights, 1e-3)
        return np.asarray(shares / shares.sum())

    def pace(self, candidate: Candidate) -> float:
        if candidate.played:
            return candidate.played[self._pairing].pace
        return candidate.simulated[self._pairing].pace * (self._pace if self._played else 1)

    def _covariance(self, candidate: Candidate) -> Array:
        apart = ((self._features - _features(candidate, self._pairing)) ** 2).sum(axis=1)
        same = np.array([one is candidate for one in self._played])
        return np.asarray(_COMMON_SD**2 + _SIMILAR_SD**2 * np.exp(-apart / 2) + _OWN_SD**2 * same)


def _features(candidate: Candidate, pairing: int) -> Array:
    """Each is divided by its length scale, so that maps 1 apart are still similar."""
    tally = candidate.simulated[pairing]
    by_weapon = tally.kills.sum(axis=(0, 1)) / max(1, tally.total)
    return np.array(
        [*by_weapon / 0.25, np.log(tally.pace + 0.1) / 0.4, np.log(candidate.layout.area) / 0.6]
    )
