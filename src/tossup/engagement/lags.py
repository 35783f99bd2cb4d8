"""How far back a switchback looks for carry-over, and the regressors that stand for it.

A lag counts blocks back from the one that is measured, and the horizon is the greatest lag.
"""

import math

import numpy as np

from tossup.model.kernels import Array

# Longer than most visits. Each further hour widens every interval, carry-over or not.
_USUAL_HORIZON_S = 3 * 3600.0
# The players of one block still play an hour later, so a shorter horizon cannot pick a winner.
LEAST_HORIZON_S = 3600.0

_FEWEST_LAGS = 2
# With fewer blocks for each lag, few stretches of the schedule are independent of each other.
_USUAL_BLOCKS_PER_LAG, _FEWEST_BLOCKS_PER_LAG = 8, 4
_SINGLE_LAGS = 6  # later ones share a coefficient, so that short blocks need few of them
_MOST_DOUBLINGS = 3  # from the usual horizon to a day


def horizons(block_s: float, blocks: int) -> list[int]:
    """The usual horizon and its doublings, as far as so many blocks can measure them."""
    wanted, least = (math.ceil(span / block_s) for span in (_USUAL_HORIZON_S, LEAST_HORIZON_S))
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
