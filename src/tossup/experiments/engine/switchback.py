"""The effect of an arm in a switchback experiment, from each block's totals.

The block is the unit of analysis, however many rows it holds. The estimate is a weighted
distributed-lag regression of the blocks' rates on their own arm and the arms before, with day fixed
effects and time-of-day harmonics. The lags' coefficients add up to the effect of always B against
always A. The first blocks are a burn-in, since what came before them is not known.

The p-value is from a randomization test, which redraws the schedule, so it needs no model of the
noise. Nuisance terms are regressed out first, as in Freedman and Lane's permutation test. The
confidence interval inverts that test.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import DAY_S
from tossup.experiments.engine.plan import FEWEST_BLOCKS

# Longer than most sessions. Each further hour widens every interval, carry-over or not.
_DEFAULT_HORIZON_S = 3 * 3600.0
# The players of one block still play an hour later, so a shorter horizon cannot pick a winner.
MIN_HORIZON_S = 3600.0

_FEWEST_LAGS = 2  # so that a horizon has an earlier and a later half to compare
# With fewer blocks for each lag, few stretches of the schedule are independent of each other.
_USUAL_BLOCKS_PER_LAG, _FEWEST_BLOCKS_PER_LAG = 8, 4
_SINGLE_LAGS = 6  # later ones share a coefficient, so that short blocks need few of them
_MOST_DOUBLINGS = 3  # from the usual horizon to a day
ALPHA = 0.05
MIN_BLOCKS_PER_ARM = 5  # blocks; fewer cannot give a useful interval

_BLOCKS_PER_HARMONIC, _MAX_HARMONICS = 16, 12  # twelve harmonics give each hour its own level
_BLOCKS_PER_DAY_LEVEL = 12  # with fewer in a day, day fixed effects cost too much precision
# Finer seasonality would absorb the slow swings of the exposure as well.
_HORIZONS_PER_HARMONIC, _HORIZONS_PER_DAY_LEVEL = 4, 3
_EXTEND_ALPHA = 0.01  # for carry-over that doubles the horizon: strict, as that widens both ends
# For carry-over that moves one end of the interval: lenient, as a fading tail is hard to see, and
# more so away from zero, where it costs no power.
_INWARD_ALPHA, _OUTWARD_ALPHA = 0.2, 0.4
_DRAWS = 19_999  # so that a p-value can still be small after a correction for 65 comparisons
_DRAWS_AT_ONCE = 2000  # bounds the memory, and is enough for tests at those levels
_ROUNDING = 1e-9


class Totals(NamedTuple):
    """Each block's rate as numerator and denominator, such as quits and player-matches."""

    amount: Array
    base: Array


@dataclass(frozen=True, slots=True)
class Contrast:
    """B minus A. An end of the interval is infinite where the blocks cannot bound it."""

    value: float
    low: float
    high: float
    p_value: float


_UNKNOWN = Contrast(0.0, -math.inf, math.inf, 1.0)


@dataclass(frozen=True, slots=True)
class Effect(Contrast):
    """Always B minus always A, including carry-over into the next `horizon` blocks."""

    a: float
    blocks: int
    horizon: int

    @property
    def b(self) -> float:
        return self.a + self.value


class EffectParts(NamedTuple):
    """Of an effect: in the arm's own block, and in those that follow."""

    immediate: Contrast
    carried: Contrast


class Switchback:
    """`times` holds each block's start, and `is_b` its arm."""

    def __init__(self, times: Array, is_b: Array, seed: int, draws: int = _DRAWS) -> None:
        self._times, self._is_b, self._count = times, is_b, running_count(is_b)
        self._horizons = horizons(times[1] - times[0], len(times))
        coins = np.random.default_rng(seed).integers(2, size=(draws, len(times)), dtype=np.int8)
        self._redrawn = running_count(coins)

    def effect(self, totals: Totals, tests: int = 1) -> Effect | None:
        """With Bonferroni's correction for so many `tests`. None if there are too few blocks."""
        arms = self._is_b[totals.base > 0]
        if len(arms) < FEWEST_BLOCKS or min(arms.sum(), (~arms).sum()) < MIN_BLOCKS_PER_ARM:
            return None
        horizon = self._choose_horizon(totals)
        lags = range(horizon + 1)
        if (total := self._change(totals, lags, horizon, tests)) is None:
            return None
        total = self._with_tail(total, totals, horizon, tests)
        amount, base = (part[horizon:] for part in totals)
        share = np.average(exposure(self._count, lags, horizon), weights=base)
        a = float(amount.sum() / base.sum() - total.value * share)
        return Effect(total.value, total.low, total.high, total.p_value, a, len(arms), horizon)

    def parts(self, totals: Totals, horizon: int) -> EffectParts | None:
        immediate = self._change(totals, range(1), horizon)
        carried = self._change(totals, range(1, horizon + 1), horizon)
        return EffectParts(immediate, carried) if immediate and carried else None

    def _choose_horizon(self, totals: Totals) -> int:
        """The horizon after the longest one whose later half has significant carry-over."""
        for shorter, longer in reversed(list(pairwise(self._horizons))):
            if self._probe(totals, later_half(shorter), shorter).p_value < _EXTEND_ALPHA:
                return longer
        return self._horizons[0]

    def _with_tail(self, total: Contrast, totals: Totals, horizon: int, tests: int) -> Contrast:
        """Widen the interval for carry-over that fades too slowly for any one lag to show it.

        The end that it points to also covers the interval of the next horizon, and of one more if
        the carry-over is late. That end is infinite if it is still significant at the longest.
        """
        longer = [one for one in self._horizons if one > horizon]
        late = self._probe(totals, later_half(horizon), horizon)
        if not longer and late.p_value < _EXTEND_ALPHA:
            return _widened(total, _UNKNOWN, late.value)
        carried = self._probe(totals, range(1, horizon + 1), horizon)
        sides: defaultdict[int, list[float]] = defaultdict(list)
        for probe, steps in ((carried, 1), (late, 2)):
            outwards = probe.value * total.value > 0
            if probe.p_value < (_OUTWARD_ALPHA if outwards else _INWARD_ALPHA):
                for further in longer[:steps]:
                    sides[further].append(probe.value)
        for further, pointing in sides.items():
            if other := self._change(totals, range(further + 1), further, tests):
                for side in pointing:
                    total = _widened(total, other, side)
        return total

    def _probe(self, totals: Totals, lags: range, horizon: int) -> Contrast:
        """A quick test of whether these lags have an effect."""
        return self._change(totals, lags, horizon, draws=_DRAWS_AT_ONCE) or _UNKNOWN

    def _change(
        self, totals: Totals, lags: range, horizon: int, tests: int = 1, draws: int | None = None
    ) -> Contrast | None:
        """The sum of these lags' effects. None if it is collinear with the other terms."""
        amount, base = kept = Totals(*(part[horizon:] for part in totals))
        terms = [seasonality(self._times, horizon), controls(self._count, lags, horizon)]
        root, basis, rates = residualize(np.column_stack(terms), kept)
        arm = root * exposure(self._count, lags, horizon)
        arm -= basis @ (basis.T @ arm)
        if arm @ arm <= _ROUNDING * base.sum() or np.count_nonzero(base) < basis.shape[1] + 3:
            return None
        value = float(arm @ rates / (arm @ arm))

        columns = root[:, None] * np.column_stack([rates, arm, basis])
        redrawn, each = self._redrawn[:draws], []
        for first in range(0, len(redrawn), _DRAWS_AT_ONCE):
            shares = exposure(redrawn[first : first + _DRAWS_AT_ONCE], lags, horizon)
            each.append(np.column_stack([shares @ columns, shares**2 @ base]))
        sums = np.vstack(each)
        spread = sums[:, -1] - (sums[:, 2:-1] ** 2).sum(axis=1)
        spread[spread < _ROUNDING * base.sum()] = np.nan  # such a draw counts as extreme
        # Draws are compared by partial correlation, here in the units of the real estimate. Were
        # the true effect t, a draw's would be its `own` less t times its `overlap`.
        own, overlap = sums[:, :2].T / np.sqrt(spread * (arm @ arm))
        usual = abs(amount.sum() / base.sum())
        less_extreme = np.count_nonzero(np.abs(own) < abs(value) - _ROUNDING * usual)
        p_value = tests * (len(own) + 1 - less_extreme) / (len(own) + 1)
        low, high = _invert_test(value, own, overlap, ALPHA / tests)
        return Contrast(value, low, high, min(1.0, float(p_value)))


def seasonality(times: Array, horizon: int) -> Array:
    """[block, term]: day fixed effects and time-of-day harmonics, after the burn-in."""
    per_harmonic = max(_BLOCKS_PER_HARMONIC, _HORIZONS_PER_HARMONIC * (horizon + 1))
    blocks_per_level = max(_BLOCKS_PER_DAY_LEVEL, _HORIZONS_PER_DAY_LEVEL * (horizon + 1))
    harmonics = np.arange(1, min(_MAX_HARMONICS, len(times) // per_harmonic) + 1)
    angles = np.outer(times % DAY_S, harmonics) * 2 * np.pi / DAY_S
    days = (times - times[0]) // DAY_S
    if len(times) < blocks_per_level * (days[-1] + 1):
        days *= 0
    terms = np.column_stack([days[:, None] == np.unique(days), np.cos(angles), np.sin(angles)])
    return terms[horizon:]


def residualize(terms: Array, totals: Totals) -> tuple[Array, Array, Array]:
    """The roots of the weights, an orthonormal basis of the terms, and the residual rates."""
    root = np.sqrt(totals.base)
    directions, sizes, _ = np.linalg.svd(root[:, None] * terms, full_matrices=False)
    basis = directions[:, sizes > 1e-8 * sizes[0]]
    rates = np.divide(totals.amount, root, out=np.zeros(len(root)), where=root > 0)
    return root, basis, rates - basis @ (basis.T @ rates)


def _widened(change: Contrast, other: Contrast, side: float) -> Contrast:
    """Extend one end to the other interval's. If zero lies on that side, both must reject it."""
    if side * change.value < 0:
        p_value = other.p_value if other.value * change.value > 0 else 1.0
        change = replace(change, p_value=max(change.p_value, p_value))
    if side > 0:
        return replace(change, high=max(change.high, other.high))
    return replace(change, low=min(change.low, other.low))


def _invert_test(value: float, own: Array, overlap: Array, level: float) -> tuple[float, float]:
    """Invert the test. Each draw is as extreme as the real schedule between two effect sizes."""
    bounded = np.abs(overlap) < 1 - _ROUNDING
    own, overlap = own[bounded], overlap[bounded]
    ends = np.array([(value - own) / (1 - overlap), (value + own) / (1 + overlap)])
    needed = math.floor(level * (len(bounded) + 1) + _ROUNDING) - np.count_nonzero(~bounded)
    if needed < 1:
        return -math.inf, math.inf
    return float(np.sort(ends.min(axis=0))[needed - 1]), float(np.sort(ends.max(axis=0))[-needed])


def horizons(block_s: float, blocks: int) -> list[int]:
    """The default horizon and its doublings, in blocks, as far as so many blocks can measure."""
    wanted, least = (math.ceil(span / block_s) for span in (_DEFAULT_HORIZON_S, MIN_HORIZON_S))
    usual = max(_FEWEST_LAGS, least, min(wanted, blocks // _USUAL_BLOCKS_PER_LAG))
    most = blocks // _FEWEST_BLOCKS_PER_LAG
    return sorted({min(usual << doubling, most) for doubling in range(_MOST_DOUBLINGS + 1)})


def later_half(horizon: int) -> range:
    return range(horizon // 2 + 1, horizon + 1)


def bands(lags: range) -> list[range]:
    """The lags in runs that share a coefficient. The runs double in length."""
    found, start = [], lags.start
    while start < lags.stop:
        stop = min(start + 1 if start <= _SINGLE_LAGS else 2 * start - 1, lags.stop)
        found.append(range(start, stop))
        start = stop
    return found


def running_count(is_b: Array) -> Array:
    """[..., block + 1]: how many blocks of B come before each."""
    return np.cumulative_sum(is_b, axis=-1, dtype=np.int16, include_initial=True)


def exposure(count: Array, lags: range, horizon: int) -> Array:
    """B's share of these lags, for each block that has a whole horizon before it."""
    end = count.shape[-1]
    newest = count[..., horizon + 1 - lags.start : end - lags.start]
    oldest = count[..., horizon + 1 - lags.stop : end - lags.stop]
    share: Array = (newest - oldest) / len(lags)
    return share


def controls(count: Array, lags: range, horizon: int) -> Array:
    """[block, term]: with these, the coefficient of the lags' exposure is the sum of their effects.

    They are the other lags, and every way of moving an effect about within these.
    """
    others = bands(range(lags.start)) + bands(range(lags.stop, horizon + 1))
    first, *rest = (exposure(count, band, horizon) for band in bands(lags))
    outside = [exposure(count, band, horizon) for band in others]
    return np.column_stack([*outside, *(band - first for band in rest)])
