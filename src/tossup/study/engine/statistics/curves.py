"""An outcome's rate in each bucket of a factor, raw and adjusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, share_of
from tossup.core.text import short
from tossup.study.engine.statistics.buckets import Buckets
from tossup.study.engine.statistics.regression import PartialFit
from tossup.study.engine.statistics.sums import means


@dataclass(frozen=True, slots=True, kw_only=True)
class Bucket:
    """It runs from `low` up to `high`; the ends have None. `x` is its mean."""

    label: str
    low: float | None
    high: float | None
    x: float | None
    rows: int
    events: int
    raw: Estimate
    adjusted: Estimate
    won: float | None


def curve(raw: PartialFit, adjusted: PartialFit, won: Array | None) -> list[Bucket]:
    buckets, ordered = raw.buckets, raw.buckets.labels is None
    edges = [None, *map(tidy, buckets.starts[1:]), None]
    parts = zip(labels(buckets), raw_rates(raw), adjusted_rates(adjusted), strict=True)
    return [
        Bucket(
            label=label,
            low=edges[at] if ordered else None,
            high=edges[at + 1] if ordered else None,
            x=tidy(buckets.centres[at]) if ordered else None,
            rows=int(raw.rows[at]),
            events=int(raw.events[at]),
            raw=raw_rate,
            adjusted=adjusted_rate,
            won=None if won is None or np.isnan(won[at]) else float(won[at]),
        )
        for at, (label, raw_rate, adjusted_rate) in enumerate(parts)
        if raw_rate
    ]


def raw_rates(raw: PartialFit) -> list[Estimate | None]:
    """Wilson score intervals, with each bucket's effective sample size under clustering."""
    rows = raw.rows.clip(min=1)
    rates = raw.events / rows
    clustered = raw.own_meat[::2].clip(min=1e-30) / rows**2
    t_inflation = (stdtrit(max(1, raw.clusters - 1), 0.975) / stdtrit(1e9, 0.975)) ** 2
    effective = np.where(rates % 1 > 0, np.minimum(rows, rates * (1 - rates) / clustered), rows)
    found = zip(rates, effective / t_inflation, raw.rows, strict=True)
    return [share_of(rate * trials, trials) if count else None for rate, trials, count in found]


def adjusted_rates(partial: PartialFit) -> list[Estimate]:
    """Marginal standardization: each bucket's rate if all had the same mix of other terms."""
    mean = partial.events.sum() / max(partial.rows.sum(), 1)
    weights = level_weights(partial)
    rates = mean + weights @ partial.moments
    smoothed = (partial.events + 1) / (partial.rows + 2)
    variances = partial.variances(weights, smoothed * (1 - smoothed))
    variances += partial.variance / max(partial.rows.sum(), 1)
    margins = stdtrit(max(1, partial.clusters - 1), 0.975) * np.sqrt(variances)
    ends = np.clip([rates, rates - margins, rates + margins], 0, 1)
    return [Estimate(*row) for row in ends.T.tolist()]


def level_weights(partial: PartialFit) -> Array:
    """[bucket, column]: the contrasts that give each bucket's level above the mean."""
    contrasts = np.zeros((len(partial.rows), len(partial.moments)))
    contrasts[:, ::2] = np.eye(len(partial.rows)) - partial.rows / max(partial.rows.sum(), 1)
    ridge = np.diag(1e-7 * np.diag(partial.unadjusted) + 1e-4)
    weights: Array = np.linalg.solve(partial.gram + ridge, contrasts.T).T
    return weights


def means_by(buckets: Buckets, values: Array) -> Array:
    return means(buckets.codes, values, len(buckets))


def labels(buckets: Buckets) -> list[str]:
    if buckets.labels is not None:
        return list(buckets.labels)
    found = []
    for at, (start, centre) in enumerate(zip(buckets.starts, buckets.centres, strict=True)):
        if np.isclose(start, centre, rtol=1e-6, atol=0):
            found.append(short(start))
        elif at == len(buckets) - 1:
            found.append(f"{short(start)} and up")
        elif at == 0:
            found.append(f"under {short(buckets.starts[1])}")
        else:
            end = buckets.starts[at + 1]
            counted = buckets.whole and end - start < 5
            found.append(f"{short(start)} to {short(end - counted)}")
    return found


def tidy(number: float) -> float:
    """Round away the digits that single precision made up."""
    return float(f"{number:.6g}")
