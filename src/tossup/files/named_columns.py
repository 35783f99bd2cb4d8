"""The columns that a user names for a study, and those that it reads beside a history's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tossup.engagement.observations import Column
from tossup.files.codes import Coder
from tossup.files.table import Table
from tossup.model.errors import InputError, suggest
from tossup.model.kernels import Array
from tossup.model.words import plain_name

_MOSTLY = 0.5
_LONG_NUMBER, _FEW_KINDS = 1e6, 24


def find_column(part: Table, typed: str) -> str | None:
    """Our name for a column that the user calls by its header, or by our name."""
    key = _key(typed)
    by_header = (ours for ours, header in part.headers.items() if _key(header) == key)
    return next(by_header, None) or next((ours for ours in part.headers if _key(ours) == key), None)


def no_such_column(part: Table, flag: str, typed: str, derived: Sequence[str]) -> InputError:
    hint = suggest(typed, [*derived, *part.headers.values()])
    return InputError(f"{flag}: {part.name} has no column {typed!r}; {hint}")


@dataclass
class Kinds:
    """Numbers the different texts of columns, alike in every part of a table."""

    _coders: dict[str, Coder] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self._coders

    def code(self, key: str, cells: pl.Series) -> Array:
        if key not in self._coders:
            self._coders[key] = Coder()
        return self._coders[key].codes(cells)

    def texts(self, key: str) -> list[str]:
        return self._coders[key].texts().to_list()

    def column(self, key: str, codes: Array) -> Column:
        """EU and eu are one kind, under the first spelling."""
        firsts: dict[str, tuple[int, str]] = {}
        merged = [firsts.setdefault(t.casefold(), (len(firsts), t))[0] for t in self.texts(key)]
        return Column(np.array([*merged, -1], np.int32)[codes], [t for _, t in firsts.values()])


def holds_amounts(part: Table, column: str) -> bool:
    """A few cells of text among numbers are mistakes, which the reading then names."""
    numbers = part.readable_numbers(column)
    different = numbers.drop_nulls().unique()
    if 0 < len(different) <= _FEW_KINDS and (different.abs() >= _LONG_NUMBER).all():
        return False  # such as builds, which rounding would merge
    return numbers.count() >= _MOSTLY * part.labels(column).count()


def as_floats(cells: pl.Series) -> Array:
    return cells.cast(pl.Float32).to_numpy()


def _key(name: str) -> str:
    return plain_name(name).replace("_", "") or name
