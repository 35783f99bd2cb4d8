"""Tables in JSON: one object a line, an array of objects, or a nested document."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import polars as pl

from tossup.core.errors import InputError
from tossup.storage.sources import MIB
from tossup.storage.tables.headers import (
    HIDDEN,
    MAX_COLUMNS,
    ROW,
    JsonValue,
    Vocabulary,
    column_names,
    squashed,
)

MAX_DOCUMENT_MIB = 256  # for one outermost value, which has to be parsed whole
MAX_DEPTH = 8  # nothing is looked for below this

_BATCH_ROWS = 50_000
_LONGEST_ITEM_MIB = 8  # of an array that is read in parts
_MOST_GROWTH = 100  # from the text to its rows, each of which repeats the cells of its match
_WRAPPERS = {"attributes", "data", "details", "info", "match", "meta", "metadata"}
# What stands between the values: white space, commas, and the brackets of an array of objects.
_GAP = re.compile(r"(?:[\s,\]\ufeff]|\[(?=\s*[{\]]))*+")


def looks_like_json(content: bytes) -> bool:
    return bool(re.match(rb'\s*(\[\s*)*(\{\s*"|\[\s*"|\[\s*\]\s*$)', content[:1000]))


def read_json(texts: Iterator[str], name: str, vocabulary: Vocabulary) -> Iterator[pl.DataFrame]:
    """At least one frame."""
    pending, line = next(texts), 1
    while len(pending) > MIB:
        end = pending.rfind("\n") + 1
        if (flat := _read_flat_lines(pending[:end])) is None:
            break
        flat.columns = column_names(flat.columns)
        yield flat.with_row_index(ROW, offset=line)
        pending, line = pending[end:] + next(texts, ""), line + len(flat)
    parser = _Parser(chain([pending], texts), name, line)
    records = (vocabulary.unnest or _flat_records)(parser.documents())
    frames = _frames(_within_growth(records, parser))
    if line == 1:
        yield next(frames, pl.DataFrame(schema={ROW: pl.UInt32}))
    yield from frames


def flatten(record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """Cells of text. An inner object becomes columns: {"pings": {"eu": 30}} gives ping_eu."""
    cells: dict[str, Any] = {}
    inner: dict[str, Any] = {}
    for key, value in record.items():
        key = key.replace(HIDDEN, "")
        if not isinstance(value, dict):
            cells[prefix + key] = as_cell(value)
        elif depth < MAX_DEPTH:
            stem = "" if key.casefold() in _WRAPPERS else f"{key.removesuffix('s'):.200}_"
            inner |= flatten(value, prefix + stem, depth + 1)
    return cells | {key: cell for key, cell in inner.items() if key not in cells}


def members_of(people: Any, figure: str) -> list[dict[str, Any]]:
    """People as objects, from a list of objects, names or pairs, or an object keyed by name.

    A bare value beside a name goes under `figure`.
    """
    if isinstance(people, dict):
        return [
            _keyed(key, value) if isinstance(value, dict) else {"name": key, figure: value}
            for key, value in people.items()
        ]
    return [
        item
        if isinstance(item, dict)
        else dict(zip(("name", figure), item if isinstance(item, list) else [item], strict=False))
        for item in people
    ]


def _keyed(key: str, record: dict[str, Any]) -> dict[str, Any]:
    """The key is an id if there is a name inside, and else the name."""
    named = any(squashed(inner).endswith(("name", "nick")) for inner in record)
    return {"id" if named else "name": key} | record


def as_cell(value: Any) -> str | None:
    if isinstance(value, list):
        value = ";".join(str(item) for item in value if not isinstance(item, dict | list | None))
    if value is None:
        return None
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _flat_records(documents: Iterator[JsonValue]) -> Iterator[dict[str, Any]]:
    for value, line, _ in documents:
        yield (flatten(value) if isinstance(value, dict) else {"value": as_cell(value)}) | {
            ROW: line
        }


def _read_flat_lines(text: str) -> pl.DataFrame | None:
    """The quick way, for one object on every line with nothing nested in it."""
    lines = text.count("\n")
    if not lines or "[" in text or text.count("{") != lines:
        return None
    try:
        frame = pl.read_ndjson(io.BytesIO(text.encode()), infer_schema_length=None)
    except (pl.exceptions.PolarsError, UnicodeEncodeError):
        return None
    return frame if len(frame) == lines else None


class _Parser:
    """Parses the outermost values one at a time, so that a long array is never whole in memory."""

    def __init__(self, texts: Iterator[str], name: str, line: int) -> None:
        self.name, self.characters = name, 0
        self._texts, self._line, self._text, self._at = texts, line, "", 0
        # Numbers stay as they were written, so that a long id loses no digits.
        self._decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)

    def documents(self) -> Iterator[JsonValue]:
        self._read_on()
        first = self._line == 1 and not re.match(r"\s*\[\s*\{", self._text)
        while self._skip_gap():
            line, value = self._line, self._value()
            yield JsonValue(value, line, first and not self._skip_gap())
            first = False

    def _skip_gap(self) -> bool:
        """Whether a value follows."""
        while True:
            gap = _GAP.match(self._text, self._at)
            assert gap  # it may be empty
            self._move_to(gap.end())
            if self._at < len(self._text) or not self._read_on():
                return self._at < len(self._text)

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - MIB or "Unterminated" in error.msg
                if cut_short and self._read_on():
                    continue
                line = self._line + self._text[self._at : error.pos].rstrip().count("\n")
                raise InputError(
                    f"{self.name}, row {line}: this is not JSON ({error.msg})"
                ) from None
            except RecursionError:
                raise InputError(
                    f"{self.name}, row {self._line}: this is nested too deeply"
                ) from None
            self._move_to(end)
            return value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_on(self) -> bool:
        """A value that outgrows a block gets all the rest, so as not to be parsed many times."""
        held = len(self._text) - self._at
        pieces, size = [], held
        for text in self._texts if held > _LONGEST_ITEM_MIB * MIB else islice(self._texts, 1):
            pieces.append(text)
            if (size := size + len(text)) > MAX_DOCUMENT_MIB * MIB:
                raise InputError(
                    f"{self.name} is one JSON value of more than the limit of {MAX_DOCUMENT_MIB} "
                    "MiB; write it as an array, or as one object a line"
                )
        if pieces:
            self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
            self.characters += size - held
        return bool(pieces)


def _within_growth(records: Iterable[dict[str, Any]], parser: _Parser) -> Iterator[dict[str, Any]]:
    size = 0
    for record in records:
        size += sum(16 + len(cell) if isinstance(cell, str) else 16 for cell in record.values())
        if size > 16 * MIB + _MOST_GROWTH * parser.characters:
            raise InputError(f"{parser.name} unpacks to more than the limit for a file of its size")
        yield record


def _frames(records: Iterator[dict[str, Any]]) -> Iterator[pl.DataFrame]:
    """Keys that are spelt nearly alike share a column, and those past the limit are left out."""
    spellings: dict[str, str] = {}
    columns: dict[str, str] = {}
    while batch := list(islice(records, _BATCH_ROWS)):
        cells: dict[str, list[Any]] = {column: [None] * len(batch) for column in columns.values()}
        for at, record in enumerate(batch):
            for key, cell in record.items():
                if key not in columns:
                    if len(spellings) >= MAX_COLUMNS and not key.startswith(HIDDEN):
                        continue
                    alike = key if key.startswith(HIDDEN) else squashed(key)
                    columns[key] = spellings.setdefault(alike, as_cell(key) or "column")
                    cells.setdefault(columns[key], [None] * len(batch))
                if cell is not None and cells[columns[key]][at] is None:
                    cells[columns[key]][at] = cell
        yield pl.DataFrame(
            cells, schema={c: pl.UInt32 if c.startswith(HIDDEN) else pl.String for c in cells}
        )
