"""Large columns held compactly: texts as codes, and rows that belong together as runs."""

import functools
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tossup.storage.outputs import unguarded

NONE = -1  # the code of an empty cell
_SHORT_RUN = 16

Column = NDArray[Any]


class Coder:
    """Numbers the different texts of a column from 0, alike in every part of a table."""

    def __init__(self) -> None:
        # Polars forgets a set of categories unless some series holds on to it.
        self._holder = pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        self._count = 0

    def codes(self, cells: pl.Series) -> NDArray[np.int32]:
        """Most columns repeat over a team or a match, so only a run's first cell is looked up."""
        runs = cells.rle().struct.unnest()
        categories = runs["value"].cast(self._holder.dtype)
        codes = categories.to_physical().cast(pl.Int32).fill_null(NONE).to_numpy()
        self._count = max(self._count, int(codes.max(initial=NONE)) + 1)
        return np.repeat(codes, runs["len"].to_numpy())

    def texts(self) -> pl.Series:
        codes = pl.int_range(self._count, dtype=pl.UInt32, eager=True)
        return unguarded(codes.cat.to(self._holder.dtype).cast(pl.String))


def joined(pieces: list[tuple[int, Column]], length: int) -> Column:
    """Each piece comes with its first row. Rows that none covers are unknown."""
    kind = pieces[0][1].dtype
    whole = np.full(length, NONE if kind == np.int32 else np.nan, kind)
    for start, piece in pieces:
        whole[start : start + len(piece)] = piece
    return whole


class Runs(NamedTuple):
    """Consecutive rows that belong together."""

    starts: Column
    sizes: Column

    def spread(self, values: Column) -> Column:
        return np.repeat(values, self.sizes)

    def highest(self, values: Column) -> Column:
        """This passes over NaN, and over NONE among codes."""
        return self._reduce(np.fmax, values)

    def lowest(self, values: Column) -> Column:
        return self._reduce(np.fmin, values)

    def total(self, values: Column) -> Column:
        return self._reduce(np.add, values.astype(float))

    def _reduce(self, operation: np.ufunc, values: Column) -> Column:
        if not len(values):
            return values
        size = self.sizes[0]
        if size > _SHORT_RUN or (self.sizes != size).any():
            return operation.reduceat(values, self.starts)
        return functools.reduce(operation, values.reshape(-1, size).T)  # several times as quick


def runs_of(*columns: Column) -> Runs:
    """A run ends where any of the columns takes a new value."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    starts = np.flatnonzero(changes)
    return Runs(starts, np.diff(starts, append=len(changes)))
