"""From one factor's fit to a verdict, an effect, a bend and a limit.

"Matters" needs a significant effect of at least the smallest size of interest. "No effect" is an
equivalence test: the whole 95% interval lies within that size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.study.engine.statistics.curves import level_weights, tidy
from tossup.study.engine.statistics.regression import PartialFit
from tossup.study.engine.statistics.shapes import Spline, fit_spline, inner_line, straight_line

MATTERS, NO_EFFECT, NOT_ENOUGH_DATA = "matters", "no effect", "not enough data"
ALPHA = 0.05

_MIN_ROWS = 100  # below this, the normal approximation fails for rare outcomes
_LONG_TAIL = 1.5  # how much wider an interval grows without the tails; a bell curve gives 1.2
_MAX_CONTRAST_ERROR = 0.05  # two categories with more than this are confounded with other terms


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """`effect` is the change in the outcome's probability `between` two values of the factor."""

    verdict: str
    effect: Estimate | None = None
    between: tuple[float, float] | tuple[str, str] | None = None
    accounts_for: Estimate | None = None
    bend: float | None = None
    bends_up: bool | None = None
    limit: float | None = None
    line: Spline | None = None
    even: float | None = None  # the reference value, which effects are counted from


def holm(p_values: Sequence[float]) -> list[float]:
    """The Holm-Bonferroni correction for multiple tests."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    scaled = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return [float(p_value) for p_value in corrected]


def judge(partial: PartialFit, p_value: float, min_effect: float, signed: bool) -> Judgement:
    """`p_value` is already corrected. A `signed` factor's reference value is zero."""
    rows = partial.rows.sum()
    if len(partial.buckets) < 2 or rows < _MIN_ROWS or partial.events.sum() in (0, rows):
        return Judgement(verdict=NOT_ENOUGH_DATA)
    if partial.buckets.labels is not None:
        return _judge_categories(partial, partial.buckets.labels, p_value < ALPHA, min_effect)
    if (straight := straight_line(partial)) is None:
        return Judgement(verdict=NOT_ENOUGH_DATA)
    low, high = partial.buckets.span
    effect = _central_effect(straight)
    ruled_out = _within(effect, min_effect)
    if p_value < ALPHA:
        line = fit_spline(partial, straight)
        inner = _steepest(line, low, high)
        central = partial.estimate(line.rise(*inner))
        if abs(central.value) >= min_effect:
            return _mattering(line, inner, min_effect, signed)
        if _steep_tail(line, min_effect):
            everywhere = _steepest(line, *partial.buckets.centres[[0, -1]])
            return _mattering(line, everywhere, min_effect, signed)
        ruled_out &= _within(central, min_effect)
    verdict = NO_EFFECT if ruled_out else NOT_ENOUGH_DATA
    return Judgement(verdict=verdict, effect=effect, between=(tidy(low), tidy(high)))


def corners(line: Spline, low: float, high: float) -> Array:
    return np.array([low, *(knot for knot in line.bends if low < knot < high), high])


def _central_effect(straight: Spline) -> Estimate:
    """A long tail sets the slope of a straight line, and can hide a rise among the usual values."""
    partial, span = straight.partial, straight.partial.buckets.span
    effect = partial.estimate(straight.rise(*span))
    if inner := inner_line(partial):
        central = partial.estimate(inner.rise(*span))
        if central.high - central.low > _LONG_TAIL * (effect.high - effect.low):
            return central
    return effect


def _within(effect: Estimate, min_effect: float) -> bool:
    return -min_effect < effect.low and effect.high < min_effect


def _steepest(line: Spline, low: float, high: float) -> tuple[float, float]:
    """The two values between which the line changes most. Of equals, the furthest apart."""
    x = corners(line, low, high)
    y = np.round(line.at(x), 12)
    changes = np.triu(np.abs(y - y[:, None])) * (1 + 1e-6 * (x - x[:, None]) / (high - low))
    start, end = np.unravel_index(changes.argmax(), changes.shape)
    return float(x[start]), float(x[end])


def _steep_tail(line: Spline, min_effect: float) -> bool:
    """Few may meet a stacked party or a terrible ping, and it may still drive those few away."""
    buckets = line.partial.buckets
    tails = zip(buckets.span, buckets.centres[[0, -1]], strict=True)
    rises = [line.partial.estimate(line.rise(edge, end)) for edge, end in tails]
    return any(rise.low > min_effect or rise.high < -min_effect for rise in rises)


def _mattering(
    line: Spline, between: tuple[float, float], min_effect: float, signed: bool
) -> Judgement:
    partial, buckets = line.partial, line.partial.buckets
    central = corners(line, *buckets.span)
    even = float(central[np.round(line.at(central), 12).argmin()])
    if signed:
        even = max(0.0, float(buckets.starts[0]))
    above = line.at(buckets.centres) > line.at(even) + 1e-12
    bend, bends_up = _bend(line)
    return Judgement(
        verdict=MATTERS,
        effect=partial.estimate(line.rise(*between)),
        between=(tidy(between[0]), tidy(between[1])),
        accounts_for=partial.estimate((partial.rows * above) @ line.rise(even, buckets.centres)),
        bend=bend,
        bends_up=bends_up,
        limit=_limit(line, even, min_effect),
        line=line,
        even=even,
    )


def _bend(line: Spline) -> tuple[float | None, bool | None]:
    """The sharpest turn into a rise, or failing that the sharpest of any kind."""
    if not line.bends:
        return None, None
    buckets = line.partial.buckets
    x = np.array([buckets.starts[0], *line.bends, line.bends[-1] + buckets.unit])
    slopes = np.diff(line.at(x)) / np.diff(x)
    turns = np.diff(slopes)
    upward = (turns > 0) & (slopes[1:] > 1e-6 * np.abs(slopes).max())
    at = int((turns * upward).argmax() if upward.any() else np.abs(turns).argmax())
    return tidy(line.bends[at]), bool(upward[at])


def _limit(line: Spline, even: float, min_effect: float) -> float | None:
    """The value at which the line has risen by the smallest effect."""
    buckets = line.partial.buckets
    x = corners(line, even, max(even, buckets.centres[-1]))
    rises = line.at(x) - line.at(even)
    for (before, after), (low, high) in zip(pairwise(x), pairwise(rises), strict=True):
        if low < min_effect <= high:
            limit = before + (after - before) * (min_effect - low) / (high - low)
            return float(np.floor(limit)) if buckets.whole or limit >= 10 else float(f"{limit:.2g}")
    return None


def _judge_categories(
    partial: PartialFit, labels: Sequence[str], significant: bool, min_effect: float
) -> Judgement:
    """Categories are ordered by their rates, which gives them percentiles."""
    weights = level_weights(partial)
    levels = weights @ partial.moments
    order = np.flatnonzero(partial.rows)[np.argsort(levels[partial.rows > 0], kind="stable")]
    shares = np.cumsum(partial.rows[order]) / partial.rows.sum()
    low, high = order[np.searchsorted(shares, [0.1, 0.9])]

    # Maps that belong to different modes, say, cannot be compared with the mode held fixed.
    missed = (weights @ partial.gram)[:, ::2] - np.eye(len(levels))
    comparable = np.abs(missed[:, None] - missed).max(axis=2) < _MAX_CONTRAST_ERROR

    def between(one: int, other: int) -> Judgement:
        effect = partial.estimate(weights[other] - weights[one])
        if one == other or not comparable[one, other] or effect.high - effect.low > 2:
            return Judgement(verdict=NOT_ENOUGH_DATA)
        verdict = NO_EFFECT if _within(effect, min_effect) else NOT_ENOUGH_DATA
        return Judgement(verdict=verdict, effect=effect, between=(labels[one], labels[other]))

    rises = (comparable * (levels - levels[:, None]))[np.ix_(order, order)]
    best, worst = order[list(np.unravel_index(rises.argmax(), rises.shape))]
    widest = between(best, worst)
    central = widest if low == high else between(low, high)
    if significant and widest.effect:
        even = low if comparable[low, worst] else best
        worse = partial.rows * (levels > levels[even]) * comparable[even]
        count = partial.estimate(worse @ (weights - weights[even]))
        if (
            central.effect and central.effect.value >= min_effect
        ) or widest.effect.low > min_effect:
            return replace(widest, verdict=MATTERS, accounts_for=count)
    return central
