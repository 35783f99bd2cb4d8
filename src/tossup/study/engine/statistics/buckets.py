"""Cuts a factor into buckets with round edges, each with enough rows to say something."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.jit.kernels import entry_kernel
from tossup.study.engine.data.observations import Column
from tossup.study.engine.statistics.sums import as_singles

OTHER = "(other)"

_SAMPLE = 300_000
_AIM, _MOST = 14, 24  # buckets
_FULLEST = 0.25  # a bucket with a larger share of the rows is cut finer
_FEWEST_ROWS, _THINNEST = 30, 0.0025
_OUTLIERS = 0.001  # at either end; they count as the last ordinary value


@dataclass(frozen=True, eq=False)
class Buckets:
    """Bucket b runs from `starts[b]` up to the next. A code of len(self) is an unknown value."""

    codes: Array
    offsets: Array  # each row's distance from its bucket's centre, in `unit`s
    starts: Array
    centres: Array
    unit: float
    span: tuple[float, float]  # the 10th and 90th percentiles
    whole: bool = False  # every value is a whole number
    labels: Sequence[str] | None = None  # where the buckets are kinds, and have no order

    def __len__(self) -> int:
        return len(self.starts)


def bucketed(column: Column) -> Buckets:
    if column.labels is not None:
        return _by_kind(column.values, column.labels)
    sample = _sample(column.values)
    different = np.unique(sample)
    whole = bool((different == np.round(different)).all())
    starts = different if len(different) <= _AIM else _round_starts(sample, whole)
    fewest = max(_FEWEST_ROWS * len(sample) / len(column.values), _THINNEST * len(sample))
    return _cut(column.values, sample, _merged(starts, sample, fewest), whole)


def in_tenths(values: Array) -> Buckets:
    sample = _sample(values)
    starts = np.unique(sample[np.arange(10) * len(sample) // 10])
    return _cut(values, sample, starts, whole=False)


def tenth_numbers(tenths: Buckets) -> list[int]:
    """From 1. Many equal values make one bucket of several tenths, which goes by its middle."""
    if len(tenths) == 10:
        return list(range(1, 11))
    rows = np.bincount(tenths.codes)[: len(tenths)]
    return [int(10 * middle) + 1 for middle in (np.cumsum(rows) - rows / 2) / rows.sum()]


def _sample(values: Array) -> Array:
    """The known values in order, or an even sample of them without the outliers."""
    unknown = np.isnan(values)
    known = values[~unknown] if unknown.any() else values
    if len(known) > _SAMPLE:  # an irrational stride cannot fall in step with the teams
        known = known[(np.arange(_SAMPLE) * math.sqrt(0.5) % 1 * len(known)).astype(np.int64)]
    known = np.sort(known).astype(float) if len(known) else np.zeros(1)
    ends = int(_OUTLIERS * len(known))
    return known.clip(known[ends], known[-1 - ends])


def _round_starts(sample: Array, whole: bool) -> Array:
    low, high = np.quantile(sample, [0.005, 0.995])
    rough = ((high - low) or sample[-1] - sample[0]) / _AIM
    power = 10.0 ** math.floor(math.log10(rough))
    steps = [power * times for times in (10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)]
    steps = [step for step in steps if step >= 1 or not whole] or [1.0]
    at = min(range(len(steps)), key=lambda at: abs(math.log(steps[at] / rough)))
    step = steps[at]
    starts = step * np.arange(math.floor(low / step) - 1, math.floor(high / step) + 2)
    for finer in steps[at + 1 :]:
        crowded = _counts(starts, sample) > _FULLEST * len(sample)
        if not crowded.any():
            break
        if abs(step / finer - round(step / finer)) < 1e-9:
            more = starts[crowded, None] + finer * np.arange(1, round(step / finer))
            starts, step = np.sort(np.append(starts, more)), finer
    # As the values are stored, so that a value on an edge falls in the bucket that it starts.
    return starts.astype(np.float32).astype(float)


def _counts(starts: Array, sample: Array) -> Array:
    return np.diff(np.searchsorted(sample, starts[1:]), prepend=0, append=len(sample))


def _merged(starts: Array, sample: Array, fewest: float) -> Array:
    """The thinnest bucket joins its thinner neighbour, until none is too thin."""
    while len(starts) > 1:
        counts = _counts(starts, sample)
        thin = int(counts.argmin())
        if counts[thin] >= fewest and len(starts) <= _MOST:
            break
        before, after = np.concatenate([[np.inf], counts, [np.inf]])[[thin, thin + 2]]
        starts = np.delete(starts, thin if before <= after else thin + 1)
    return starts


def _cut(values: Array, sample: Array, starts: Array, whole: bool) -> Buckets:
    starts = np.append(sample[0], starts[1:])
    centres = np.add.reduceat(sample, np.searchsorted(sample, starts)) / _counts(starts, sample)
    low, high = np.quantile(sample, [0.1, 0.9], method="nearest")
    span = (low, high) if low < high else (centres[0], centres[-1])
    unit = (sample[-1] - sample[0]) / len(starts) or 1.0
    codes, offsets = np.empty(len(values), np.uint8), np.empty(len(values), np.float32)
    _place(as_singles(values), starts, centres, sample[-1], unit, codes, offsets)
    return Buckets(codes, offsets, starts, centres, unit, (float(span[0]), float(span[1])), whole)


def _by_kind(values: Array, labels: Sequence[str]) -> Buckets:
    counts = np.bincount(values + 1, minlength=len(labels) + 1)[1:]
    order = np.argsort(-counts, kind="stable")
    fewest = max(_FEWEST_ROWS, _THINNEST * counts.sum())
    kept = order[: min(_MOST - 1, np.count_nonzero(counts >= fewest))]
    names = [labels[at] for at in kept]
    if counts.sum() - counts[kept].sum() >= fewest or not names:
        names.append(OTHER)
    groups = np.full(len(labels) + 1, len(kept), np.uint8)
    groups[kept], groups[-1] = np.arange(len(kept)), len(names)
    places, offsets = np.arange(len(names), dtype=float), np.zeros(len(values), np.float32)
    return Buckets(groups[values], offsets, places, places, 1.0, (0, places[-1]), labels=names)


@entry_kernel
def _place(
    values: Array,
    starts: Array,
    centres: Array,
    highest: float,
    unit: float,
    codes: Array,
    offsets: Array,
) -> None:
    for row in range(len(values)):
        if math.isnan(values[row]):
            codes[row], offsets[row] = len(starts), 0
            continue
        value, bucket = min(max(values[row], starts[0]), highest), 0
        for at in range(1, len(starts)):
            bucket += value >= starts[at]
        codes[row], offsets[row] = bucket, (value - centres[bucket]) / unit
