"""Each kind of table file, read into a frame whose rows know where they stood."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from tossup.files.headers import HEADER_SEARCH_ROWS, MAX_COLUMNS, Vocabulary, column_names
from tossup.files.sources import MIB, decode
from tossup.model.errors import InputError

ROW = "\x00row"  # a name that no header can have

_SEPARATORS = ",;\t|"
_BATCH_ROWS = 50_000
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


def read_frame(
    content: bytes, name: str, vocabulary: Vocabulary, most_mib: int
) -> tuple[pl.DataFrame, str]:
    """The frame, and the separator if the file has one. Content decides, not the file's name."""
    if content.startswith(b"PAR1"):
        return _read_parquet(content, name), ""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(content, name, vocabulary, most_mib), ""
    text = decode(content, name)
    if not text or text.isspace():
        raise InputError(f"{name} is empty")
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _read_json(text, name), ""
    return _read_delimited(text, name, vocabulary)


def _read_parquet(content: bytes, name: str) -> pl.DataFrame:
    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(f"{name} is a Parquet file that is damaged or cut short") from None
    frame.columns = column_names(frame.columns, name)
    return frame.with_row_index(ROW, offset=1)


def _read_workbook(
    content: bytes, name: str, vocabulary: Vocabulary, most_mib: int
) -> pl.DataFrame:
    """The first sheet with the best header, so that a sheet of notes may come first."""
    import fastexcel  # only workbooks pay for this import

    try:
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > most_mib * MIB:
                raise InputError(f"{name} unpacks to more than the limit of {most_mib:,} MiB")
        book = fastexcel.read_excel(content)
        sheets = [
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for sheet in book.sheet_names
        ]
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(f"{name} is not a workbook that can be read; save it as CSV") from None
    rows = [
        (sheet, at, row)
        for sheet in sheets
        for at, row in enumerate(sheet.head(HEADER_SEARCH_ROWS).rows())
    ]
    if not rows:
        raise InputError(f"{name} is empty")
    sheet, at, header = max(rows, key=lambda found: vocabulary.rank(found[2]))
    sheet.columns = column_names(header, name)
    return sheet.with_row_index(ROW, offset=1).slice(at + 1)


def _read_json(text: str, name: str) -> pl.DataFrame:
    """One object a line, or any other sequence or array of objects."""
    records = (_flatten(record) | {ROW: line} for line, record in _json_objects(text, name))
    frames = []
    columns: dict[str, pl.DataType] = {ROW: pl.UInt32()}
    while batch := list(islice(records, _BATCH_ROWS)):
        columns |= {key: pl.String() for record in batch for key in record if key != ROW}
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
        frames.append(pl.DataFrame(batch, schema=columns))
    frame = pl.concat(frames, how="diagonal")
    frame.columns = [ROW, *column_names(frame.columns[1:], name)]
    return frame


def _json_objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as they were written, so that a long id loses no digits.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    content = re.compile(r"[^\s,\[\]\ufeff]")
    start, end, line = 0, 0, 1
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


def _read_delimited(text: str, name: str, vocabulary: Vocabulary) -> tuple[pl.DataFrame, str]:
    first_lines = list(islice(_LINES.finditer(text), HEADER_SEARCH_ROWS))
    splits = [
        (at, separator, _split(line[0], separator))
        for at, line in enumerate(first_lines)
        for separator in _SEPARATORS
    ]
    at, separator, header = max(splits, key=lambda s: (vocabulary.rank(s[2]), -s[0], len(s[2])))
    schema = pl.Schema(dict.fromkeys(column_names(header, name), pl.String))
    body, first_row = text[first_lines[at].end() :], at + 2
    if len(body) > MIB and '"' not in body:
        # Polars is far quicker, but it misreads a quote after a space and cannot name a bad row.
        try:
            frame = pl.read_csv(
                body.encode(), has_header=False, separator=separator, schema=schema, quote_char=None
            )
            if len(frame) == body.count("\n") + (not body.endswith("\n")):
                return frame.with_row_index(ROW, offset=first_row), separator
        except pl.exceptions.PolarsError:
            pass
    schema[ROW] = pl.UInt32
    rows = _delimited_rows(body, name, separator, len(header), first_row)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(frames), separator


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _delimited_rows(
    body: str, name: str, separator: str, width: int, first_row: int
) -> Iterator[list[Any]]:
    # The last line is a sentinel, which ends up inside a cell if a quotation mark is left open.
    lines = chain((line[0] for line in _LINES.finditer(body)), ["\x00"])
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
            yield [*cells[:width], *[None] * (width - len(cells)), row]
            row = first_row + reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, row {row}: a cell is far too long; is a quotation mark left open?"
        ) from None
