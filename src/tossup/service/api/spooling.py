"""Gathers a log in a temporary file before any of it is sent.

A CSV header needs every column, and a database that fails halfway must give an error, not a
shorter table.
"""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any

from pydantic_core import from_json, to_json

from tossup.service.actions.exporting import Rows
from tossup.service.errors import RefusalError
from tossup.storage.outputs import guarded_text
from tossup.storage.tables.headers import MAX_COLUMNS

_CHUNK_BYTES = 256 << 10


def spool(pages: Iterable[Rows], columns: Sequence[str], form: str) -> Iterator[bytes]:
    others: set[str] = set()
    with ExitStack() as unless_sent:
        try:
            file = unless_sent.enter_context(tempfile.TemporaryFile())
            for rows in pages:
                file.write(b"".join(to_json(row) + b"\n" for row in rows))
                others.update(*rows if form == "csv" else ())
                if len(others) > MAX_COLUMNS:
                    detail = f"these rows have over {MAX_COLUMNS:,} columns; take format=jsonl"
                    raise RefusalError("invalid", detail)
            file.seek(0)
        except OSError as error:
            raise RefusalError(
                "unavailable", f"cannot gather the table: {error.strerror}"
            ) from None
        unless_sent.pop_all()
    return _chunks(file, [*columns, *sorted(others - set(columns))] if form == "csv" else None)


def _chunks(file: IO[bytes], columns: Sequence[str] | None) -> Iterator[bytes]:
    with file:
        if columns:
            yield _as_csv([columns])
        while lines := file.readlines(_CHUNK_BYTES):
            if columns:
                yield _as_csv(map(from_json(line).get, columns) for line in lines)
            else:
                yield b"".join(lines)


def _as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_cell, row) for row in rows)
    return text.getvalue().encode()


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, str):
        return guarded_text(value)
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return value
