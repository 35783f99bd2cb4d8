"""Tables in JSON: one object a line, or any other sequence or array of objects."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from tossup.files.headers import MAX_COLUMNS, ROW, column_names
from tossup.files.sources import MIB
from tossup.model.errors import InputError

_BATCH_ROWS = 50_000


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read_json(text: str, name: str, first_row: int = 1) -> pl.DataFrame:
    if len(text) > MIB and (flat := _read_flat_lines(text)) is not None:
        flat.columns = column_names(flat.columns, name)
        return flat.with_row_index(ROW, offset=first_row)
    objects = _json_objects(text, name, first_row)
    records = (_flatten(record) | {ROW: line} for line, record in objects)
    frames = [pl.DataFrame(schema={ROW: pl.UInt32})]
    columns: dict[str, pl.DataType] = {ROW: pl.UInt32()}
    while batch := list(islice(records, _BATCH_ROWS)):
        columns |= {key: pl.String() for record in batch for key in record if key != ROW}
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
        frames.append(pl.DataFrame(batch, schema=columns))
    frame = pl.concat(frames, how="diagonal")
    frame.columns = [ROW, *column_names(frame.columns[1:], name)]
    return frame


def _read_flat_lines(text: str) -> pl.DataFrame | None:
    """The quick way, for one object on every line with nothing nested in it."""
    lines = text.count("\n") + (not text.endswith("\n"))
    if "[" in text or text.count("{") != lines:
        return None
    try:
        frame = pl.read_ndjson(io.BytesIO(text.encode()), infer_schema_length=None)
    except (pl.exceptions.PolarsError, UnicodeEncodeError):
        return None
    return frame if len(frame) == lines else None


def _json_objects(text: str, name: str, line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as they were written, so that a long id loses no digits.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    content = re.compile(r"[^\s,\[\]\ufeff]")
    start = end = 0
    while found := content.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, row {line}: this is not JSON ({error.msg})") from None
        except RecursionError:
            raise InputError(f"{name}, row {line}: this is nested too deeply") from None
        if not isinstance(record, dict):
            raise InputError(f'{name}, row {line}: expected an object, such as {{"id": "a"}}')
        yield line, record


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Cells of text. An inner object becomes columns: {"pings": {"eu": 30}} gives ping_eu."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            prefix = "" if key == "attributes" else key.removesuffix("s") + "_"
            cells |= {prefix + inner: _as_cell(item) for inner, item in value.items()}
        else:
            cells[key] = _as_cell(value)
    return cells


def _as_cell(value: Any) -> str | None:
    if value is None:
        return None
    text = ";".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
