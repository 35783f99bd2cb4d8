"""CSV and its kin, with any separator and with the header on any of the first rows."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from tossup.core.errors import InputError
from tossup.storage.tables.headers import HEADER_SEARCH_ROWS, ROW, Vocabulary, column_names

_SEPARATORS = ",;\t|"
_SMALL_BYTES = 50_000
_SURE_HEADER = 6  # known names, which no title has
_BATCH_ROWS = 50_000
_LINES = re.compile(rb"[^\n]*\n|[^\n]+")


class Header(NamedTuple):
    columns: list[str]
    separator: str
    row: int
    end: int  # its place in the content


def find_header(content: bytes, vocabulary: Vocabulary) -> Header:
    """In a file that has none, the columns are named by their positions."""
    first_lines = list(islice(_LINES.finditer(content), HEADER_SEARCH_ROWS))
    splits = []
    for at, line in enumerate(found[0].decode() for found in first_lines):
        found = [separator for separator in _SEPARATORS if separator in line] or [","]
        splits += [(at, separator, _split(line, separator)) for separator in found]
        if vocabulary.rank(splits[-1][2])[0] >= _SURE_HEADER:
            break
    at, separator, cells = max(splits, key=lambda s: (vocabulary.rank(s[2]), -s[0], len(s[2])))
    if vocabulary.is_header(cells):
        return Header(column_names(cells), separator, at + 1, first_lines[at].end())
    return Header(column_names([None] * len(cells)), separator, 0, 0)


def read_rows(
    body: bytes, name: str, header: Header, first_row: int, counts: Collection[str]
) -> tuple[pl.DataFrame, int]:
    """The rows, and how many lines they took."""
    schema, separator = pl.Schema(dict.fromkeys(header.columns, pl.String)), header.separator
    # Polars is far quicker, but it misreads a quote after a space and cannot name a bad row.
    if len(body) > _SMALL_BYTES and ((unquoted := b'"' not in body) or b' "' not in body):
        for kinds in (schema | dict.fromkeys(counts, pl.Int32()), schema)[not counts :]:
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(body, has_header=False, separator=separator, schema=kinds)
                if unquoted or len(frame) == body.count(b"\n") + (not body.endswith(b"\n")):
                    return frame.with_row_index(ROW, offset=first_row), len(frame)
    schema[ROW] = pl.UInt32
    rows = _delimited_rows(body, name, separator, len(header.columns), first_row)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(frames).with_columns(pl.col(pl.String).replace("", None)), body.count(b"\n")


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _delimited_rows(
    body: bytes, name: str, separator: str, width: int, first_row: int
) -> Iterator[list[Any]]:
    # The last line is a sentinel, which ends up inside a cell if a quotation mark is left open.
    lines = chain((line[0].decode() for line in _LINES.finditer(body)), ["\x00"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    row = first_row
    try:
        for cells in reader:
            if cells == ["\x00"]:
                return
            if cells and cells[-1].endswith("\x00"):
                raise InputError(f"{name}, row {row}: a quotation mark is never closed")
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{name}, row {row}: {len(cells)} cells, but the header has {width}; "
                    f"put quotation marks around a value that holds {separator!r}"
                )
            if cells:
                yield [*cells[:width], *[None] * (width - len(cells)), row]
            row = first_row + reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, row {row}: a cell is far too long; is a quotation mark left open?"
        ) from None
