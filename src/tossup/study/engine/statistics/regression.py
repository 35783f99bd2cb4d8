"""One linear model of an outcome, from which any smaller model can be taken without the rows.

A bucketed term has a level and a slope in each bucket, so it spans every line that bends at the
buckets' edges. Errors are clustered on players and on matches, by Cameron, Gelbach and Miller's
sum. Clusters are pooled into a few thousand groups, which stays valid and fits in memory.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import stdtrit

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, around
from tossup.study.engine.statistics.buckets import Buckets
from tossup.study.engine.statistics.sums import Term, as_singles, products, take_away, totals

_GROUPS = 4096  # the noise that pooling adds to a standard error is under 2%
_DEALT = 256
_RIDGE = 1e-9


class Design:
    """Column 0 is a constant. Each bucket then has two columns, and each plain group one."""

    def __init__(
        self, buckets: Mapping[str, Buckets], groups: Mapping[str, Array] | None = None
    ) -> None:
        self.buckets = buckets
        self.terms = {n: Term(cut.codes, cut.offsets, len(cut) + 1) for n, cut in buckets.items()}
        for name, codes in (groups or {}).items():
            self.terms[name] = Term(codes, np.zeros(0, np.float32), int(codes.max()) + 1)
        self.columns, self.width = {}, 1
        for name, term in self.terms.items():
            self.columns[name] = self.width + np.arange(term.groups * term.depth)
            self.width += term.groups * term.depth
        name, first = next(iter(self.terms.items()))
        self.levels = self.columns[name][:: first.depth]  # which add up to the constant


class Clusters:
    def __init__(self, rows: int, player: Array | None, match: Array | None) -> None:
        ways = [ids for ids in (player, match) if ids is not None]
        if (
            len(ways) != 1
        ):  # rows, dealt so that neighbours go to a few groups that stay in the cache
            row = np.arange(rows, dtype=np.int32)
            ways.append(row % _DEALT + row // (_DEALT * (rows // _GROUPS + 1)) * _DEALT)
        self.groups = [(ids % _GROUPS).astype(np.uint16) for ids in ways]
        self.signs = (1, 1, -1)[: len(ways)]
        sizes = [np.bincount(groups) for groups in self.groups]
        self.counts = [int(np.count_nonzero(found)) for found in sizes]
        self.room = max(map(len, sizes))


@dataclass(frozen=True, eq=False)
class Partial:
    """What the data say of one term, once others have explained what they can.

    A vector `w` over the term's columns stands for the statistic `w @ moments`.
    """

    buckets: Buckets
    rows: Array  # [bucket]
    events: Array  # [bucket]
    gram: Array
    unadjusted: Array  # the same matrix, with only the mean taken out
    moments: Array
    meat: Array
    own_meat: Array  # its diagonal, with nothing taken out
    influence: Array  # [cluster of the first kind, column]
    noise: float  # the variance of one row
    clusters: int

    def variances(self, weights: Array, noise: Array | float | None = None) -> Array:
        """For each row of `weights`. Few events would fool the clustered sum, so it has a floor."""
        clustered = ((weights @ self.meat) * weights).sum(axis=-1)
        plain = ((weights @ self.gram) * weights).sum(axis=-1)
        found: Array = np.maximum(clustered, plain * (self.noise if noise is None else noise))
        return np.maximum(found, 1e-30)

    def freedom(self, weights: Array) -> float:
        """Satterthwaite's degrees of freedom: few, where a few clusters carry the statistic."""
        squares = (self.influence @ weights) ** 2
        spread = squares.var() * len(squares)
        found = 2 * squares.sum() ** 2 / spread if spread else math.inf
        return float(max(1, min(found, self.clusters - 1)))

    def estimate(self, weights: Array) -> Estimate:
        reach = stdtrit(self.freedom(weights), 0.975)
        return around(float(weights @ self.moments), reach * math.sqrt(self.variances(weights)))


class Fit:
    def __init__(self, design: Design, outcome: Array, clusters: Clusters) -> None:
        self._design, self._outcome, self._clusters = design, as_singles(outcome), clusters
        self._gram = gram = np.zeros((design.width, design.width))
        for one, other in combinations_with_replacement(design.terms, 2):
            block = products(design.terms[one], design.terms[other], self._outcome)
            gram[np.ix_(design.columns[one], design.columns[other])] = block
            gram[np.ix_(design.columns[other], design.columns[one])] = block.T
        gram[0] = gram[design.levels].sum(axis=0)
        gram[:, 0] = gram[:, design.levels].sum(axis=1)
        self._moments = self._totals(self._outcome, clusters.groups[-1]).sum(axis=0)

    def expected(self) -> Array:
        """What the model expects of every row, even one whose outcome it was not given."""
        chances: Array = (-self._unexplained(np.zeros_like(self._outcome))).clip(0, 1)
        return chances

    def partial(self, term: str, adjusted_for: Collection[str] = ()) -> Partial:
        columns = self._design.columns
        own, unknown = columns[term][:-2], columns[term][-2]
        others = np.concatenate([[0, unknown], *(columns[name] for name in adjusted_for)])
        others = others.astype(np.int64)
        taking = np.zeros((len(own), len(self._gram)))
        taking[np.arange(len(own)), own] = 1
        taking[:, others] = -self._solve(others, self._gram[np.ix_(others, own)]).T
        rows, sums = np.diag(self._gram)[own[::2]], self._gram[0, own]
        events = self._moments[own[::2]]
        rate = (events.sum() + 0.5) / (rows.sum() + 1)
        by_cluster, meat, noise = self._errors
        return Partial(
            buckets=self._design.buckets[term],
            rows=rows,
            events=events,
            gram=taking @ self._gram @ taking.T,
            unadjusted=self._gram[np.ix_(own, own)] - np.outer(sums, sums) / max(rows.sum(), 1),
            moments=taking @ self._moments,
            meat=taking @ meat @ taking.T,
            own_meat=np.diag(meat)[own],
            influence=by_cluster @ taking.T,
            noise=min(rate * (1 - rate), noise) if noise else rate * (1 - rate),
            clusters=min(self._clusters.counts),
        )

    @cached_property
    def _coefficients(self) -> Array:
        return self._solve(np.arange(len(self._gram)), self._moments)

    @cached_property
    def _errors(self) -> tuple[Array, Array, float]:
        """The scores of the first kind of cluster, the meat of the sandwich, and a row's variance.

        Smaller models borrow these, as their own residuals would hardly differ.
        """
        clusters, width = self._clusters, len(self._gram)
        residuals = self._unexplained(self._outcome.copy())
        scores = [self._totals(residuals, groups) for groups in clusters.groups]
        squares = float(np.nansum(np.square(residuals, out=residuals)))
        rows, used = float(self._gram[0, 0]), int(np.count_nonzero(np.diag(self._gram)))
        left = max(rows - used, 1)
        meat = np.zeros((width, width))
        for sign, count, part in zip(clusters.signs, clusters.counts, scores, strict=True):
            meat += sign * count / max(count - 1, 1) * (part.T @ part)
        present = scores[0][scores[0].any(axis=1)]
        return present if len(present) else scores[0], meat * rows / left, squares / left

    def _solve(self, columns: Array, right: Array) -> Array:
        """The terms overlap in their constants, so a slight ridge picks one of the solutions."""
        gram = self._gram[np.ix_(columns, columns)]
        ridge = _RIDGE * (np.diag(gram) + 1000) * (columns > 0) + 1e-12
        solved: Array = cho_solve(cho_factor(gram + np.diag(ridge)), right)
        return solved

    def _unexplained(self, values: Array) -> Array:
        values -= self._coefficients[0]
        for name, term in self._design.terms.items():
            take_away(term, self._coefficients[self._design.columns[name]], values)
        return values

    def _totals(self, values: Array, clusters: Array) -> Array:
        design, room = self._design, self._clusters.room
        found = np.empty((room, design.width))
        for name, term in design.terms.items():
            found[:, design.columns[name]] = totals(term, values, clusters, room)
        found[:, 0] = found[:, design.levels].sum(axis=1)
        return found
