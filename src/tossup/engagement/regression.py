"""One linear model of an outcome, from which any smaller model can be taken without the rows.

A bucketed term has a level and a slope in each bucket, so it spans every line that bends at the
buckets' edges. Errors are clustered on players and on matches, by Cameron, Gelbach and Miller's
sum. Clusters are pooled into a few thousand groups, which stays valid and fits in memory.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import stdtrit

from tossup.engagement.buckets import Buckets
from tossup.model.estimates import Estimate, around
from tossup.model.kernels import Array, entry_kernel, inlined

_GROUPS = 4096  # the noise that pooling adds to a standard error is under 2%
_RIDGE = 1e-9


class Design:
    """Column 0 is a constant. Each bucket then has two columns, and each plain group one."""

    def __init__(
        self, buckets: Mapping[str, Buckets], groups: Mapping[str, Array] | None = None
    ) -> None:
        groups = groups or {}
        self.buckets = buckets
        widths = [2 * (len(cut) + 1) for cut in buckets.values()]
        widths += [int(codes.max()) + 1 for codes in groups.values()]
        self.first = np.cumsum([1, *widths])
        self.columns = {
            name: np.arange(self.first[at], self.first[at + 1])
            for at, name in enumerate([*buckets, *groups])
        }
        self.codes = _stacked([*(cut.codes for cut in buckets.values()), *groups.values()])
        self.offsets = _stacked([cut.offsets for cut in buckets.values()])


class Clusters:
    def __init__(self, rows: int, player: Array | None, match: Array | None) -> None:
        known = [ids for ids in (player, match) if ids is not None]
        ways = known if len(known) == 1 else [*known, np.arange(rows, dtype=np.int32)]
        self.groups = np.stack([(ids % _GROUPS).astype(np.uint16) for ids in ways])
        self.signs = (1, 1, -1)[: len(ways)]
        self.counts = [int(np.count_nonzero(np.bincount(groups))) for groups in self.groups]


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
        self._design, self._outcome, self._clusters = design, outcome, clusters
        width = int(design.first[-1])
        upper, self._moments = np.zeros((width, width)), np.zeros(width)
        _add_products(*self._arguments(), upper, self._moments)
        self._gram = upper + np.triu(upper, 1).T

    def expected(self, rows: Array) -> Array:
        """What the model expects of some rows, which it need not have been fitted on."""
        design, sloped = self._design, len(self._design.offsets)
        places = design.codes[:, rows].astype(np.int32)
        places[:sloped] *= 2
        places += design.first[:-1, None]
        slopes = self._coefficients[places[:sloped] + 1] * design.offsets[:, rows]
        levels = self._coefficients[0] + self._coefficients[places].sum(axis=0)
        total: Array = levels + slopes.sum(axis=0)
        return total.clip(0, 1)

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
        scores = np.zeros((len(clusters.groups), int(clusters.groups.max()) + 1, width))
        squares = _add_scores(*self._arguments(), self._coefficients, clusters.groups, scores)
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

    def _arguments(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        design = self._design
        room = 1 + len(design.codes) + len(design.offsets)
        scratch = np.zeros(room, np.uint32), np.ones(room)
        outcome = np.require(self._outcome, np.float32, ["C", "W"])
        return design.codes, design.offsets, design.first, outcome, *scratch


def _stacked(columns: list[Array]) -> Array:
    return columns[0][None] if len(columns) == 1 else np.stack(columns)


@inlined
def _spell_out(
    row: int, codes: Array, offsets: Array, first: Array, places: Array, values: Array
) -> None:
    """A row's columns that are not zero, in rising order."""
    sloped = len(offsets)
    for term in range(sloped):
        places[2 * term + 1] = first[term] + 2 * codes[term, row]
        places[2 * term + 2] = places[2 * term + 1] + 1
        values[2 * term + 2] = offsets[term, row]
    for term in range(sloped, len(codes)):
        places[sloped + term + 1] = first[term] + codes[term, row]


@entry_kernel
def _add_products(
    codes: Array,
    offsets: Array,
    first: Array,
    outcome: Array,
    places: Array,
    values: Array,
    upper: Array,
    moments: Array,
) -> None:
    for row in range(len(outcome)):
        if not math.isnan(outcome[row]):
            _spell_out(row, codes, offsets, first, places, values)
            for one in range(len(places)):
                value, line = values[one], upper[places[one]]
                moments[places[one]] += value * outcome[row]
                for other in range(np.uint64(one), np.uint64(len(places))):
                    line[places[other]] += value * values[other]


@entry_kernel
def _add_scores(
    codes: Array,
    offsets: Array,
    first: Array,
    outcome: Array,
    places: Array,
    values: Array,
    coefficients: Array,
    groups: Array,
    scores: Array,
) -> float:
    """Gives the sum of the squared residuals."""
    squares = 0.0
    for row in range(len(outcome)):
        if not math.isnan(outcome[row]):
            _spell_out(row, codes, offsets, first, places, values)
            residual = float(outcome[row])
            for at in range(len(places)):
                residual -= coefficients[places[at]] * values[at]
            squares += residual**2
            for way in range(len(groups)):
                line = scores[way, groups[way, row]]
                for at in range(len(places)):
                    line[places[at]] += residual * values[at]
    return squares
