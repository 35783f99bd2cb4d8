"""Tests whether a curve is flat, and fits the simplest linear spline that follows it."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtri, stdtr

from tossup.core.arrays import Array
from tossup.study.engine.statistics.regression import PartialFit

# A shape is not identified when the other terms explain all but this share of its variance.
_MIN_TOLERANCE = 1e-4
# The chi-square that a first, second and third knot must gain, so that noise seldom adds one.
_KNOT_PENALTIES = (5.0, 10.0, 12.0)


@dataclass(frozen=True, eq=False)
class Hinges:
    """Each is zero on one side of its knot, and grows with the distance on its `side`."""

    knots: Array
    sides: Array  # 1 for above the knot, -1 for below

    def at(self, x: Array | float) -> Array:
        """[..., hinge]"""
        values: Array = np.maximum(0, (np.asarray(x)[..., None] - self.knots) * self.sides)
        return values

    def __getitem__(self, chosen: Array | list[int]) -> "Hinges":
        return Hinges(self.knots[chosen], self.sides[chosen])


@dataclass(frozen=True, eq=False)
class Spline:
    """A fitted linear spline, up to a constant."""

    partial: PartialFit
    hinges: Hinges
    weights: Array  # [hinge, column]: the statistics that are the hinges' slopes

    @property
    def bends(self) -> list[float]:
        return sorted({k for k in self.hinges.knots.tolist() if k > self.partial.buckets.starts[0]})

    def at(self, x: Array | float) -> Array:
        values: Array = self.hinges.at(x) @ (self.weights @ self.partial.moments)
        return values

    def rise(self, start: float, end: Array | float) -> Array:
        """The contrast for the change from one value to another."""
        weights: Array = (self.hinges.at(end) - self.hinges.at(start)) @ self.weights
        return weights


def flatness_p_value(partial: PartialFit) -> float:
    """The p-value of a flat curve, by a max-t test over every hinge or category."""
    if partial.buckets.labels is not None:
        shapes = np.eye(len(partial.moments))[::2]
        shapes = shapes[_identified(partial, shapes)]
    else:
        shapes = _candidates(partial)[1]
    if not len(shapes):
        return 1.0
    scores = np.abs(shapes @ partial.moments) / np.sqrt(partial.variances(shapes))
    best = int(scores.argmax())
    pointwise = 2 * stdtr(partial.degrees_of_freedom(shapes[best]), -scores[best])
    # The Hunter-Worsley bound is tighter than Bonferroni's, as adjacent hinges are correlated.
    gram = shapes @ partial.gram @ shapes.T
    correlations = np.abs(np.diag(gram, 1)) / np.sqrt(np.diag(gram)[1:] * np.diag(gram)[:-1])
    path = np.arccos(correlations.clip(max=1)).sum()
    crossings = path / math.pi * math.exp(-(ndtri(pointwise / 2) ** 2) / 2)
    return float(min(1, pointwise + crossings, pointwise * len(shapes)))


def straight_line(partial: PartialFit) -> Spline | None:
    """None where the factor is collinear with the other terms."""
    hinges = Hinges(partial.buckets.starts[:1], np.ones(1))
    shapes = _as_columns(partial, hinges)
    return _fitted(partial, hinges) if _identified(partial, shapes).all() else None


def inner_line(partial: PartialFit) -> Spline | None:
    """Straight from about the 10th percentile to the 90th, and level beyond them."""
    starts, (low, high) = partial.buckets.starts, partial.buckets.span
    first = starts[starts <= low].max(initial=starts[0])
    later = starts[starts > first]
    knots = [first, *later[np.argsort(np.abs(later - high))[:1]]]
    hinges = Hinges(np.array(knots), np.ones(len(knots)))
    signs = np.array([1.0, -1.0])[: len(knots)]
    shape = signs @ _as_columns(partial, hinges)
    if not _identified(partial, shape[None]).all():
        return None
    return Spline(partial, hinges, np.outer(signs, shape) / (shape @ partial.gram @ shape))


def fit_spline(partial: PartialFit, straight: Spline) -> Spline:
    """Best-subset selection of up to three hinges, with a penalty for each."""
    hinges, shapes = _candidates(partial)
    sizes = np.sqrt(((shapes @ partial.gram) * shapes).sum(axis=1))
    shapes = shapes / sizes[:, None]
    gram, moments = shapes @ partial.gram @ shapes.T, shapes @ partial.moments
    variance = float(partial.variances(shapes[np.abs(moments).argmax()]))
    slope = _as_columns(partial, straight.hinges)[0]
    best, explained = straight, (slope @ partial.moments) ** 2 / (slope @ partial.gram @ slope)
    penalty = 0.0
    for count, knot_penalty in enumerate(_KNOT_PENALTIES[: len(partial.buckets) - 1], 1):
        sets = np.array(list(combinations(range(len(shapes)), count))).reshape(-1, count)
        grams = gram[sets[:, :, None], sets[:, None, :]]
        distinct = np.linalg.det(grams) > 1e-8
        sets, grams = sets[distinct], grams[distinct]
        slopes = np.linalg.solve(grams, moments[sets][..., None])[..., 0]
        gains = (slopes * moments[sets]).sum(axis=1)
        penalty += knot_penalty * variance
        if len(sets) and gains.max() > explained + penalty:
            best = _fitted(partial, hinges[sets[gains.argmax()]])
            explained, penalty = gains.max(), 0
    return best


def _candidates(partial: PartialFit) -> tuple[Hinges, Array]:
    """The identified hinges, ordered so that adjacent ones are the most correlated."""
    starts = partial.buckets.starts
    below = starts[1:]
    hinges = Hinges(np.append(below, starts), np.repeat([-1.0, 1.0], [len(below), len(starts)]))
    shapes = _as_columns(partial, hinges)
    usable = _identified(partial, shapes)
    return hinges[usable], shapes[usable]


def _as_columns(partial: PartialFit, hinges: Hinges) -> Array:
    buckets = partial.buckets
    beyond = buckets.starts >= hinges.knots[:, None]
    active = np.where(hinges.sides[:, None] > 0, beyond, ~beyond) * hinges.sides[:, None]
    shapes = np.empty((len(hinges.knots), 2 * len(buckets)))
    shapes[:, ::2] = active * (buckets.centres - hinges.knots[:, None])
    shapes[:, 1::2] = active * buckets.unit
    return shapes


def _identified(partial: PartialFit, shapes: Array) -> Array:
    left = ((shapes @ partial.gram) * shapes).sum(axis=1)
    whole = ((shapes @ partial.unadjusted) * shapes).sum(axis=1)
    usable: Array = (left > _MIN_TOLERANCE * whole) & (whole > 1e-3 * partial.buckets.unit**2)
    return usable


def _fitted(partial: PartialFit, hinges: Hinges) -> Spline:
    shapes = _as_columns(partial, hinges)
    return Spline(partial, hinges, np.linalg.solve(shapes @ partial.gram @ shapes.T, shapes))
