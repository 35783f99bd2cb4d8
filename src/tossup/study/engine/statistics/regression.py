"""A linear probability model, from which any submodel is taken by Frisch-Waugh-Lovell.

A bucketed term has a level and a slope in each bucket, so it spans every linear spline with knots
at the buckets' edges. Standard errors are two-way cluster-robust, on players and matches (Cameron,
Gelbach and Miller). Clusters are pooled into a few thousand groups, to fit in memory.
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
from tossup.study.engine.statistics.sums import Term, as_float32, products, subtract_fitted, totals

_GROUPS = 4096  # the noise that pooling adds to a standard error is under 2%
_STRIPE = 256  # consecutive rows go round this many groups, whose sums stay in the CPU's cache
_RIDGE = 1e-9  # makes the Gram matrix invertible, and is too small to shrink an estimate


class Design:
    """Column 0 is the intercept. Each bucket has two columns, and each fixed effect one."""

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
        if len(ways) != 1:  # single rows: the two ways' intersection, or the only way there is
            row = np.arange(rows, dtype=np.int32)
            ways.append(row % _STRIPE + row // (_STRIPE * (rows // _GROUPS + 1)) * _STRIPE)
        self.groups = [(ids % _GROUPS).astype(np.uint16) for ids in ways]
        self.signs = (1, 1, -1)[: len(ways)]
        sizes = [np.bincount(groups) for groups in self.groups]
        self.counts = [int(np.count_nonzero(found)) for found in sizes]
        self.max_groups = max(map(len, sizes))


@dataclass(frozen=True, eq=False)
class PartialFit:
    """One term's statistics, with the other terms partialled out.

    A vector `w` over the term's columns is a contrast, whose estimate is `w @ moments`.
    """

    buckets: Buckets
    rows: Array  # [bucket]
    events: Array  # [bucket]
    gram: Array
    unadjusted: Array  # the same matrix, with only the mean taken out
    moments: Array
    meat: Array  # of the sandwich estimator
    own_meat: Array  # its diagonal, with nothing partialled out
    influence: Array  # [cluster of the first way, column]: the scores
    variance: float  # the residual variance of one row
    clusters: int

    def variances(self, weights: Array, variance: Array | float | None = None) -> Array:
        """Cluster-robust, but at least the classical variance, as few events bias it down."""
        clustered = ((weights @ self.meat) * weights).sum(axis=-1)
        plain = ((weights @ self.gram) * weights).sum(axis=-1)
        classical = plain * (self.variance if variance is None else variance)
        found: Array = np.maximum(clustered, classical).clip(min=1e-30)
        return found

    def degrees_of_freedom(self, weights: Array) -> float:
        """Satterthwaite's degrees of freedom: few, where a few clusters carry the statistic."""
        squares = (self.influence @ weights) ** 2
        spread = squares.var() * len(squares)
        found = 2 * squares.sum() ** 2 / spread if spread else math.inf
        return float(max(1, min(found, self.clusters - 1)))

    def estimate(self, weights: Array) -> Estimate:
        t_value = stdtrit(self.degrees_of_freedom(weights), 0.975)
        return around(float(weights @ self.moments), t_value * math.sqrt(self.variances(weights)))


class LinearModel:
    def __init__(self, design: Design, outcome: Array, clusters: Clusters) -> None:
        self._design, self._outcome, self._clusters = design, as_float32(outcome), clusters
        self._gram = gram = np.zeros((design.width, design.width))
        for one, other in combinations_with_replacement(design.terms, 2):
            block = products(design.terms[one], design.terms[other], self._outcome)
            gram[np.ix_(design.columns[one], design.columns[other])] = block
            gram[np.ix_(design.columns[other], design.columns[one])] = block.T
        gram[0] = gram[design.levels].sum(axis=0)
        gram[:, 0] = gram[:, design.levels].sum(axis=1)
        self._moments = self._totals(self._outcome, clusters.groups[-1]).sum(axis=0)

    def expected(self) -> Array:
        """Fitted probabilities for every row, even one whose outcome is unknown."""
        fitted: Array = (-self._residuals(np.zeros_like(self._outcome))).clip(0, 1)
        return fitted

    def partial(self, term: str, adjusted_for: Collection[str] = ()) -> PartialFit:
        columns = self._design.columns
        own, unknown = columns[term][:-2], columns[term][-2]
        others = np.concatenate([[0, unknown], *(columns[name] for name in adjusted_for)])
        others = others.astype(np.int64)
        projection = np.zeros((len(own), len(self._gram)))
        projection[np.arange(len(own)), own] = 1
        projection[:, others] = -self._solve(others, self._gram[np.ix_(others, own)]).T
        rows, sums = np.diag(self._gram)[own[::2]], self._gram[0, own]
        events = self._moments[own[::2]]
        rate = (events.sum() + 0.5) / (rows.sum() + 1)
        by_cluster, meat, variance = self._errors
        return PartialFit(
            buckets=self._design.buckets[term],
            rows=rows,
            events=events,
            gram=projection @ self._gram @ projection.T,
            unadjusted=self._gram[np.ix_(own, own)] - np.outer(sums, sums) / max(rows.sum(), 1),
            moments=projection @ self._moments,
            meat=projection @ meat @ projection.T,
            own_meat=np.diag(meat)[own],
            influence=by_cluster @ projection.T,
            variance=min(rate * (1 - rate), variance) if variance else rate * (1 - rate),
            clusters=min(self._clusters.counts),
        )

    @cached_property
    def _coefficients(self) -> Array:
        return self._solve(np.arange(len(self._gram)), self._moments)

    @cached_property
    def _errors(self) -> tuple[Array, Array, float]:
        """The first way's cluster scores, the meat of the sandwich, and the residual variance.

        Submodels reuse these, as their own residuals would hardly differ.
        """
        clusters, width = self._clusters, len(self._gram)
        residuals = self._residuals(self._outcome.copy())
        scores = [self._totals(residuals, groups) for groups in clusters.groups]
        squares = float(np.nansum(np.square(residuals, out=residuals)))
        rows, used = float(self._gram[0, 0]), int(np.count_nonzero(np.diag(self._gram)))
        df = max(rows - used, 1)
        meat = np.zeros((width, width))
        for sign, count, part in zip(clusters.signs, clusters.counts, scores, strict=True):
            meat += sign * count / max(count - 1, 1) * (part.T @ part)
        present = scores[0][scores[0].any(axis=1)]
        return (present if len(present) else scores[0], meat * rows / df, squares / df)

    def _solve(self, columns: Array, right: Array) -> Array:
        """The fixed effects are collinear, so a slight ridge picks one of the solutions."""
        gram = self._gram[np.ix_(columns, columns)]
        ridge = _RIDGE * (np.diag(gram) + 1000) * (columns > 0) + 1e-12
        solved: Array = cho_solve(cho_factor(gram + np.diag(ridge)), right)
        return solved

    def _residuals(self, values: Array) -> Array:
        values -= self._coefficients[0]
        for name, term in self._design.terms.items():
            subtract_fitted(term, self._coefficients[self._design.columns[name]], values)
        return values

    def _totals(self, values: Array, clusters: Array) -> Array:
        design, max_groups = self._design, self._clusters.max_groups
        found = np.empty((max_groups, design.width))
        for name, term in design.terms.items():
            found[:, design.columns[name]] = totals(term, values, clusters, max_groups)
        found[:, 0] = found[:, design.levels].sum(axis=1)
        return found
