"""A figure with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

Z95 = 1.959964


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


def around(value: float, margin: float) -> Estimate:
    return Estimate(float(value), float(value - margin), float(value + margin))


def share_of(hits: float, trials: float) -> Estimate:
    """For independent trials, with Wilson's interval."""
    middle = (hits + Z95**2 / 2) / (trials + Z95**2)
    margin = Z95 * math.sqrt(hits * (1 - hits / trials) + Z95**2 / 4) / (trials + Z95**2)
    return Estimate(float(hits / trials), max(0.0, middle - margin), min(1.0, middle + margin))


def mean_of(values: Sequence[float]) -> Estimate:
    """For two or more independent values, with Student's interval."""
    from scipy.special import stdtrit  # slow to import

    reach = stdtrit(len(values) - 1, 0.975)
    return around(fmean(values), reach * stdev(values) / math.sqrt(len(values)))
