"""Cuts a factor into buckets with round edges, each with enough rows to say something."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.jit.kernels import entry_kernel
from tossup.study.engine.data.observations import Column
from tossup.study.engine.statistics.sums import as_float32

OTHER = "(other)"

_SAMPLE_ROWS = 300_000  # enough to place edges, and quick to sort
_TARGET_BUCKETS, _MAX_BUCKETS = 14, 24  # fine enough to find a bend, and few enough to chart
_MAX_SHARE = 0.25  # a bucket with a larger share of the rows is split
_MIN_ROWS, _MIN_SHARE = 30, 0.0025  # a smaller bucket's rate is mostly noise, so it is merged
_WINSORIZED = 0.001  # the share at either end that is clipped, so that outliers set no slope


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
    labels: Sequence[str] | None = None  # for a categorical factor, whose buckets have no order

    def __len__(self) -> int:
        return len(self.starts)


def bucketed(column: Column) -> Buckets:
    if column.labels is not None:
        return _by_category(column.values, column.labels)
    sample = _sample(column.values)
    distinct = np.unique(sample)
    whole = bool((distinct == np.round(distinct)).all())
    starts = distinct if len(distinct) <= _TARGET_BUCKETS else _round_starts(sample, whole)
    fewest = max(_MIN_ROWS * len(sample) / len(column.values), _MIN_SHARE * len(sample))
    return _cut(column.values, sample, _merged(starts, sample, fewest), whole)


def in_deciles(values: Array) -> Buckets:
    sample = _sample(values)
    starts = np.unique(sample[np.arange(10) * len(sample) // 10])
    return _cut(values, sample, starts, whole=False)


def decile_numbers(deciles: Buckets) -> list[int]:
    """Each bucket's decile, from 1. A bucket that spans several, through ties, gets the middle."""
    if len(deciles) == 10:
        return list(range(1, 11))
    rows = np.bincount(deciles.codes)[: len(deciles)]
    return [int(10 * middle) + 1 for middle in (np.cumsum(rows) - rows / 2) / rows.sum()]


def _sample(values: Array) -> Array:
    """The known values, sorted and winsorized. A large column gives a systematic sample."""
    unknown = np.isnan(values)
    known = values[~unknown] if unknown.any() else values
    if len(known) > _SAMPLE_ROWS:  # an irrational stride cannot fall in step with the teams
        known = known[(np.arange(_SAMPLE_ROWS) * math.sqrt(0.5) % 1 * len(known)).astype(np.int64)]
    known = np.sort(known).astype(float) if len(known) else np.zeros(1)
    ends = int(_WINSORIZED * len(known))
    return known.clip(known[ends], known[-1 - ends])


def _round_starts(sample: Array, whole: bool) -> Array:
    low, high = np.quantile(sample, [0.005, 0.995])
    rough = ((high - low) or sample[-1] - sample[0]) / _TARGET_BUCKETS
    power = 10.0 ** math.floor(math.log10(rough))
    steps = [power * times for times in (10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)]
    steps = [step for step in steps if step >= 1 or not whole] or [1.0]
    at = min(range(len(steps)), key=lambda at: abs(math.log(steps[at] / rough)))
    step = steps[at]
    starts = step * np.arange(math.floor(low / step) - 1, math.floor(high / step) + 2)
    for finer in steps[at + 1 :]:
        crowded = _counts(starts, sample) > _MAX_SHARE * len(sample)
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
    """Merge the smallest bucket into its smaller neighbour, until none is too small."""
    while len(starts) > 1:
        counts = _counts(starts, sample)
        thin = int(counts.argmin())
        if counts[thin] >= fewest and len(starts) <= _MAX_BUCKETS:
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
    _assign(as_float32(values), starts, centres, sample[-1], unit, codes, offsets)
    return Buckets(codes, offsets, starts, centres, unit, (float(span[0]), float(span[1])), whole)


def _by_category(values: Array, labels: Sequence[str]) -> Buckets:
    counts = np.bincount(values + 1, minlength=len(labels) + 1)[1:]
    order = np.argsort(-counts, kind="stable")
    fewest = max(_MIN_ROWS, _MIN_SHARE * counts.sum())
    kept = order[: min(_MAX_BUCKETS - 1, np.count_nonzero(counts >= fewest))]
    names = [labels[at] for at in kept]
    if counts.sum() - counts[kept].sum() >= fewest or not names:
        names.append(OTHER)
    groups = np.full(len(labels) + 1, len(kept), np.uint8)
    groups[kept], groups[-1] = np.arange(len(kept)), len(names)
    places, offsets = np.arange(len(names), dtype=float), np.zeros(len(values), np.float32)
    return Buckets(groups[values], offsets, places, places, 1.0, (0, places[-1]), labels=names)


@entry_kernel
def _assign(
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
