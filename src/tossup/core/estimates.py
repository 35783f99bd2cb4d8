"""A figure with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

Z95 = 1.959964  # the 97.5th percentile of the standard normal distribution


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


def around(value: float, margin: float) -> Estimate:
    return Estimate(float(value), float(value - margin), float(value + margin))


def share_of(hits: float, trials: float) -> Estimate:
    """A binomial proportion of independent trials, with the Wilson score interval."""
    middle = (hits + Z95**2 / 2) / (trials + Z95**2)
    margin = Z95 * math.sqrt(hits * (1 - hits / trials) + Z95**2 / 4) / (trials + Z95**2)
    return Estimate(float(hits / trials), max(0.0, middle - margin), min(1.0, middle + margin))


def mean_of(values: Sequence[float]) -> Estimate:
    """The mean of two or more independent values, with Student's t interval."""
    from scipy.special import stdtrit  # slow to import

    t_critical = stdtrit(len(values) - 1, 0.975)
    return around(fmean(values), t_critical * stdev(values) / math.sqrt(len(values)))
