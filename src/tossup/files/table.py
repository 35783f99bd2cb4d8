"""The one table reader: any supported file in, typed columns and errors that name a row out."""

import logging
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NoReturn

import polars as pl

from tossup.files.formats import read_frames
from tossup.files.headers import ROW, Vocabulary
from tossup.files.sources import Source, read_blocks, source_name
from tossup.model.errors import InputError
from tossup.model.tickets import LARGEST_NUMBER

log = logging.getLogger("tossup")

_SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
# What databases, R, pandas and people write for "nothing".
NOTHING = ["-", "\u2013", "\u2014", "#n/a", "<na>", "\\n", "n/a", "na", "nan", "none", "null"]
YES = ["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "on", "\u2713"]
NO = ["0", "0.0", "0,0", "false", "f", "no", "n", "off"]
_PADDING = " \t\n\xa0\ufeff\u200b"

# A number with {mark} before its decimals, and perhaps {group} between its thousands.
_NUMBER = r"^[+-]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?$"
_WITH_POINT = _NUMBER.format(mark=".", group=",")
_WITH_COMMA = _NUMBER.format(mark=",", group=".")


@dataclass(frozen=True)
class Table:
    """Rows under our column names. An empty cell is null.

    Errors name a row's match if there is a `match_id`. With `forgive`, bad cells are reported to it
    instead, with the message for the first of them.
    """

    name: str
    frame: pl.DataFrame
    headers: dict[str, str]  # how the file spells each of our names
    separator: str
    forgive: Callable[[pl.Series, str], None] | None = None

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.headers

    def row(self, index: int) -> int:
        """The number under which the user's editor shows a row."""
        return int(self.frame[ROW][index])

    def fail(self, index: int, problem: str) -> NoReturn:
        raise InputError(self._located(index, problem))

    def _located(self, index: int, problem: str) -> str:
        return located(self.name, self.row(index), self.text("match_id")[index], problem)

    def require(self, *columns: str, advice: str | None = None) -> None:
        for column in columns:
            if column not in self:
                found = ", ".join(f"{header:.30}" for header in list(self.headers.values())[:12])
                mend = advice or f"Add one, or name it with --column {column}=HEADER"
                raise InputError(f"{self.name} has no {column!r} column among: {found}. {mend}")

    def refuse(self, column: str, wrong: pl.Series, problem: str) -> None:
        """Fail at the first row that is `wrong`, quoting its cell."""
        if wrong.any():
            index = int(wrong.arg_true()[0])
            cell = self.text(column)[index]
            shown = "is empty" if cell is None else f"is {cell!r:.60}"
            message = self._located(index, f"{self.headers[column]} {shown}; {problem}")
            if not self.forgive:
                raise InputError(message)
            self.forgive(wrong.fill_null(False), message)

    def text(self, column: str) -> pl.Series:
        if column not in self:
            return pl.repeat(None, len(self), dtype=pl.String, eager=True)
        cells = self.frame[column]
        if cells.dtype.is_float():  # ids that passed through a float column
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String)

    def labels(self, column: str) -> pl.Series:
        """Text in which a word for nothing, such as N/A, is nothing."""
        cells = self.text(column)
        return cells.set(_among(cells, NOTHING).fill_null(False), None)

    def flags(self, column: str) -> pl.Series:
        cells = self.text(column)
        self.refuse(column, ~_among(cells, YES + NO + NOTHING), "write yes or no, or 1 or 0")
        return _among(self.labels(column), YES)

    def numbers(self, column: str, least: float = -LARGEST_NUMBER) -> pl.Series:
        if column not in self:
            return self.text(column).cast(pl.Float64)
        cells = self.frame[column]
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64)
        else:
            values = self.text(column).cast(pl.Float64, strict=False)
            if values.null_count() > cells.null_count() or self.separator == ";":
                values = self._written_numbers(column)
        values = values.fill_nan(None)
        self.refuse(
            column,
            values.abs() > LARGEST_NUMBER,
            f"it must be finite, and {LARGEST_NUMBER:g} at most",
        )
        self.refuse(column, values < least, f"it cannot be below {least:g}")
        return values

    def readable_numbers(self, column: str) -> pl.Series:
        """A cell that holds no usable number is unknown."""
        values = replace(self, forgive=lambda *_: None).numbers(column)
        return values.set((values.abs() > LARGEST_NUMBER).fill_null(False), None)

    def seconds(self, column: str) -> pl.Series:
        """A length of time: seconds, or a clock's 8:30 or 1:08:30."""
        cells = self.text(column) if self.frame.schema.get(column) == pl.String else None
        if cells is None or not cells.str.contains(":", literal=True).any():
            return self.numbers(column, least=0)
        clock = cells.str.extract_groups(r"^(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)$").struct.unnest()
        hours, minutes, seconds = clock.cast(pl.Float64)
        clocked = (hours.fill_null(0) * 60 + minutes) * 60 + seconds
        others = self.frame.with_columns(cells.set(clocked.is_not_null(), None))
        return clocked.fill_null(replace(self, frame=others).numbers(column, least=0))

    def _written_numbers(self, column: str) -> pl.Series:
        """Numbers with units, grouped digits or a decimal comma."""
        cells = self._digits(column)
        if self._decimal_mark(column) == ",":
            fits, plain = (
                cells.str.contains(_WITH_COMMA),
                cells.str.replace_all(".", "", literal=True),
            )
        else:
            fits, plain = cells.str.contains(_WITH_POINT), cells.str.replace_all(",", "")
        values = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
        wrong = cells.is_not_null() & (values.is_null() | ~fits)
        self.refuse(column, wrong, "write a finite number, in the same way as in the other rows")
        return values

    def _digits(self, column: str) -> pl.Series:
        cells = self.labels(column).str.replace(r"(?i)(\d)\s*(ms|s)$", "$1")
        cells = cells.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "$1$2")
        return cells.str.replace("\u2212", "-")

    def _decimal_mark(self, column: str) -> str:
        """Whether 1,500 is one and a half. The column's other cells tell, or else the file's."""
        cells = self._digits(column)
        if mark := _proven_mark(cells):
            return mark
        unclear = cells.str.contains(r"^[+-]?\d+[.,]\d{3}$")
        if self.separator != ";" or not unclear.any():
            return "."
        marks = {_proven_mark(self._digits(other)) for other in self.headers} - {None}
        if len(marks) != 1:
            self.refuse(column, unclear, "that may be thousands or decimals, so write 1500 or 1.5")
        return marks.pop() or "."


def read_table(source: Source, vocabulary: Vocabulary, most_mib: int) -> Table:
    """Read CSV, TSV, Excel, JSON Lines or Parquet, gzipped or not, from a file or from "-"."""
    first, *others = read_parts(source, vocabulary, most_mib)
    frame = pl.concat([part.frame for part in (first, *others)], how="diagonal_relaxed")
    headers = {ours: header for part in (first, *others) for ours, header in part.headers.items()}
    return _without_summary(replace(first, frame=frame, headers=headers)) if others else first


def read_parts(
    source: Source,
    vocabulary: Vocabulary,
    most_mib: int,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Table]:
    """The same table in parts, of which only one need be in memory."""
    name = source_name(source)
    blocks = read_blocks(source, most_mib, progress)
    for frame, separator in read_frames(blocks, name, vocabulary, most_mib):
        yield _without_summary(_as_table(frame, name, separator, vocabulary))


def read_ahead(parts: Iterator[Table]) -> Iterator[Table]:
    """The same parts, each read on another thread while the last one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = reader.submit(next, parts, None)
            yield part


def located(file: str, row: int, match_id: str | None, problem: str) -> str:
    return f"{file}, row {row}{f' (match {match_id:.60})' if match_id else ''}: {problem}"


def _as_table(frame: pl.DataFrame, name: str, separator: str, vocabulary: Vocabulary) -> Table:
    names = vocabulary.translate([header for header in frame.columns if header != ROW], name)
    frame = frame.select(
        frame[ROW], *(_tidy(frame[header], name).alias(ours) for header, ours in names.items())
    )
    # By position, as a name may look like a regular expression.
    cells = [pl.nth(at + 1) for at in range(len(names))]
    if cells:
        empty = pl.all_horizontal(cell.is_null() for cell in cells)
        # Files that were joined end to end repeat their header.
        header_again = pl.all_horizontal(
            cell.eq_missing(header) if frame.dtypes[at + 1] == pl.String else pl.lit(False)
            for at, (cell, header) in enumerate(zip(cells, names, strict=True))
        )
        frame = frame.filter(~(empty | header_again))
    return Table(name, frame, {ours: header for header, ours in names.items()}, separator)


def _without_summary(table: Table) -> Table:
    while len(table) > 1 and _ends_in_a_summary(table):
        log.warning(
            "%s, row %d: left out, as it sums up the other rows.", table.name, table.row(-1)
        )
        table = replace(table, frame=table.frame[:-1])
    return table


def _ends_in_a_summary(table: Table) -> bool:
    """A spreadsheet's row of totals. The figures must bear it out: a player may be called Total."""
    if not any(_SUMMARY.fullmatch(str(cell)) for cell in table.frame.row(-1)):
        return False
    if (matches := table.text("match_id"))[-1] is not None and matches[-1] == matches[-2]:
        return False
    for column in table.headers:
        try:
            values = table.numbers(column)
        except InputError:
            continue
        last, others = values[-1], values[:-1].drop_nulls()
        total = others.sum()
        if last and len(others) and min(abs(last - total), abs(last - total / len(others))) <= 0.5:
            return True
    return False


def _tidy(cells: pl.Series, file: str) -> pl.Series:
    try:
        if isinstance(cells.dtype, pl.List):
            cells = cells.cast(pl.List(pl.String)).list.join(";")
        elif cells.dtype == pl.Duration:
            cells = cells.dt.total_seconds(fractional=True)
        elif cells.dtype == pl.Datetime:
            cells = cells.dt.epoch("us").cast(pl.Datetime("us"))  # in UTC, whatever its zone
        elif not (cells.dtype.is_numeric() or cells.dtype == pl.Date):
            cells = cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(f"{file}: column {cells.name!r} holds neither text nor numbers") from None
    if cells.dtype != pl.String:
        return cells
    together = cells.str.join("").item()  # far quicker to search than each cell is to strip
    if any(blank in together for blank in _PADDING):
        cells = cells.str.strip_chars(_PADDING)
    return cells.replace("", None)


def _among(cells: pl.Series, words: list[str]) -> pl.Series:
    """In any letter case. Only the different cells are folded, which is far quicker."""
    different = cells.unique()
    return cells.is_in(different.filter(different.str.to_lowercase().is_in(words)).implode())


def _proven_mark(cells: pl.Series) -> str | None:
    point, comma = cells.str.contains(_WITH_POINT), cells.str.contains(_WITH_COMMA)
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    return None if for_point == for_comma == 0 else "." if for_point >= for_comma else ","
