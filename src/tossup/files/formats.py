"""Each kind of table file, read in parts into frames whose rows know where they stood."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain

import polars as pl

from tossup.files.delimited import find_header, read_rows
from tossup.files.headers import HEADER_SEARCH_ROWS, ROW, Vocabulary, column_names
from tossup.files.json_tables import looks_like_json, read_json
from tossup.files.sources import MIB, decode, encoding_of, too_large
from tossup.model.errors import InputError

PARQUET, WORKBOOK = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_WHOLE_MIB = 1024  # for the kinds that cannot be read in parts

_PARQUET_ROWS = 250_000
_LONGEST_ROW_MIB = 32
_JSON_SEAM = re.compile(rb'\}\s*(,\s*)?(?=\{\s*")')


def read_frames(
    blocks: Iterator[bytes], name: str, vocabulary: Vocabulary, most_mib: int
) -> Iterator[tuple[pl.DataFrame, str]]:
    """Each part, and the separator if the file has one. Content decides, not the file's name."""
    first = next(blocks, b"")
    blocks, most_mib = chain([first], blocks), min(most_mib, MAX_WHOLE_MIB)
    if first.startswith(PARQUET):
        yield from ((part, "") for part in _read_parquet(_whole(blocks, name, most_mib), name))
    elif first.startswith(WORKBOOK):
        yield _read_workbook(_whole(blocks, name, most_mib), name, vocabulary, most_mib), ""
    elif encoding_of(first) != "utf-8":
        yield from _read_text(iter([_whole(blocks, name, most_mib)]), name, vocabulary)
    else:
        in_json = looks_like_json(first[:1000].decode("utf-8-sig", "replace"))
        yield from _read_text(_in_whole_rows(blocks, name, in_json), name, vocabulary)


def _whole(blocks: Iterator[bytes], name: str, most_mib: int) -> bytes:
    content = io.BytesIO()
    for block in blocks:
        if content.write(block) and content.tell() > most_mib * MIB:
            raise too_large(name, most_mib)
    return content.getvalue()


def _in_whole_rows(blocks: Iterator[bytes], name: str, in_json: bool) -> Iterator[bytes]:
    """Cut the blocks anew, so that no row is split."""
    pending = next(blocks)
    for block in blocks:
        end = _last_object_end(pending) if in_json else _last_row_end(pending)
        if end:
            yield pending[:end]
        elif len(pending) > _LONGEST_ROW_MIB * MIB:
            raise InputError(f"{name} has a row of more than {_LONGEST_ROW_MIB} MiB")
        pending = pending[end:] + block
    yield pending


def _last_object_end(content: bytes) -> int:
    return max((seam.end() for seam in _JSON_SEAM.finditer(content, len(content) - MIB)), default=0)


def _last_row_end(content: bytes) -> int:
    """After the last line end that is outside quotation marks, or failing that the very last."""
    line_end = b"\n" if b"\n" in content else b"\r"
    last = end = content.rfind(line_end) + 1
    quotes = content.count(b'"', 0, end) if b'"' in content else 0  # finding is far quicker
    while quotes % 2 and end > max(last - MIB, 0):
        start = content.rfind(line_end, 0, end - 1) + 1
        quotes, end = quotes - content.count(b'"', start, end), start
    return last if quotes % 2 else end


def _read_text(
    parts: Iterator[bytes], name: str, vocabulary: Vocabulary
) -> Iterator[tuple[pl.DataFrame, str]]:
    texts = (decode(part, name) for part in parts)
    first = next(texts)
    if not first or first.isspace():
        raise InputError(f"{name} is empty")
    header = None if looks_like_json(first) else find_header(first, name, vocabulary)
    row = header.row + 1 if header else 1
    for text in chain([first[header.end :] if header else first], texts):
        line_ends = text.count("\n")
        if header:
            yield read_rows(text, line_ends, name, header, row), header.separator
        else:
            yield read_json(text, name, row), ""
        row += line_ends


def _read_parquet(content: bytes, name: str) -> Iterator[pl.DataFrame]:
    try:
        whole = pl.scan_parquet(content)
        for start in range(0, whole.select(pl.len()).collect().item() or 1, _PARQUET_ROWS):
            frame = whole.slice(start, _PARQUET_ROWS).collect()
            frame.columns = column_names(frame.columns, name)
            yield frame.with_row_index(ROW, offset=start + 1)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(f"{name} is a Parquet file that is damaged or cut short") from None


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
