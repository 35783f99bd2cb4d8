"""The regression's passes over the rows. Each adds into a table that fits the CPU's cache."""

import math
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.jit.kernels import entry_kernel


class Term(NamedTuple):
    """Each row's group, and its offset within that group where there is a slope to fit."""

    codes: Array
    offsets: Array  # empty without slopes
    groups: int

    @property
    def depth(self) -> int:
        """Columns for each group: a level, and perhaps a slope."""
        return 2 if len(self.offsets) else 1


def products(one: Term, other: Term, outcome: Array) -> Array:
    """A block of the Gram matrix, over the rows whose outcome is known."""
    sums = np.zeros((one.groups, other.groups, 2, 2))
    _add_products(one.codes, one.offsets, other.codes, other.offsets, outcome, sums)
    block = sums[:, :, : one.depth, : other.depth].transpose(0, 2, 1, 3)
    return block.reshape(one.groups * one.depth, -1)


def totals(term: Term, values: Array, clusters: Array, count: int) -> Array:
    """[cluster, column]: the sum of the known values, each times the column."""
    sums = np.zeros((count, term.groups, 2))
    _add_totals(term.codes, term.offsets, values, clusters, sums)
    return sums[:, :, : term.depth].reshape(count, -1)


def subtract_fitted(term: Term, coefficients: Array, values: Array) -> None:
    table = np.zeros((term.groups, 2))
    table[:, : term.depth] = coefficients.reshape(term.groups, -1)
    _subtract_fitted(term.codes, term.offsets, table, values)


def means(codes: Array, values: Array, groups: int) -> Array:
    """Of the known values in each group, or NaN."""
    sums = np.zeros((256, 2))
    _add_known(codes, as_float32(values), sums)
    counts, found = sums[:groups].T
    ratios: Array = found / np.where(counts > 0, counts, np.nan)
    return ratios


def as_float32(values: Array) -> Array:
    """One type for every kernel, so that none is compiled twice."""
    return np.require(values, np.float32, ["C", "W"])


@entry_kernel
def _add_products(
    codes: Array, offsets: Array, others: Array, other_offsets: Array, outcome: Array, sums: Array
) -> None:
    for row in range(len(codes)):
        if not math.isnan(outcome[row]):
            one, other = codes[row], others[row]
            x = offsets[row] if len(offsets) else 0.0
            sums[one, other, 0, 0] += 1
            sums[one, other, 1, 0] += x
            if len(other_offsets):
                sums[one, other, 0, 1] += other_offsets[row]
                sums[one, other, 1, 1] += x * other_offsets[row]


@entry_kernel
def _add_totals(codes: Array, offsets: Array, values: Array, clusters: Array, sums: Array) -> None:
    for row in range(len(codes)):
        value = values[row]
        if not math.isnan(value):
            sums[clusters[row], codes[row], 0] += value
            if len(offsets):
                sums[clusters[row], codes[row], 1] += value * offsets[row]


@entry_kernel
def _subtract_fitted(codes: Array, offsets: Array, table: Array, values: Array) -> None:
    for row in range(len(codes)):
        slope = table[codes[row], 1] * offsets[row] if len(offsets) else 0.0
        values[row] -= table[codes[row], 0] + slope


@entry_kernel
def _add_known(codes: Array, values: Array, sums: Array) -> None:
    for row in range(len(codes)):
        if not math.isnan(values[row]):
            sums[codes[row], 0] += 1
            sums[codes[row], 1] += values[row]
