"""Parquet files and workbooks, unpacked by a child process whose memory is capped.

A few hundred bytes of either can ask their libraries for gigabytes, and a failed allocation there
aborts the process. This file is the child's program too, so it imports nothing else of Tossup's.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

PARQUET, WORKBOOK = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_PART_CELLS = 4_000_000
# A file may grow to a floor in bytes plus so many times its size. Real ones stay far below.
_MEMORY_FLOOR, _MEMORY_RATIO = 448 << 20, 50
_TABLE_FLOOR, _TABLE_RATIO = 64 << 20, 1000
_CELL_BYTES = 8
_REFUSED = 2


class UnpackError(Exception):
    """The message follows the file's name."""


def unpack(content: bytes, most_mib: int) -> Iterator[pl.DataFrame]:
    """A Parquet file in parts, or each sheet of a workbook with its header among its rows."""
    command = [sys.executable, "-P", __file__, str(most_mib), str(_PART_CELLS)]
    # The stack of every thread counts against the cap.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "2"}
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=said, env=env) as child,
    ):
        assert child.stdin and child.stdout
        try:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(content)
            while size := int.from_bytes(child.stdout.read(8)):
                if len(part := child.stdout.read(size)) == size:
                    yield pl.read_ipc(part)
            if child.wait() == _REFUSED:
                said.seek(0)
                raise UnpackError(said.read().decode().splitlines()[-1])
            if child.returncode:
                raise UnpackError(_too_large(content))
        finally:
            child.kill()


def _too_large(content: bytes) -> str:
    problem = "unpacks to more than the limit for a file of its size"
    if content.startswith(PARQUET):
        return f"{problem}; look for a very long cell, or save it as CSV"
    return f"{problem}; delete any stray cell far from the table, or save it as CSV"


def _parquet_parts(content: bytes, part_cells: int, most_cells: float) -> Iterator[pl.DataFrame]:
    try:
        whole = pl.scan_parquet(content)
        rows, columns = whole.select(pl.len()).collect().item(), len(whole.collect_schema()) or 1
        if rows * columns > most_cells:
            raise UnpackError(_too_large(content))
        for start in range(0, rows or 1, step := part_cells // columns + 1):
            yield whole.slice(start, step).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise UnpackError("is a Parquet file that is damaged or cut short") from None


def _sheets(content: bytes) -> Iterator[pl.DataFrame]:
    import fastexcel  # only workbooks pay for this import

    try:
        book = fastexcel.read_excel(content)
        for name in book.sheet_names:
            yield book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except fastexcel.FastExcelError:
        raise UnpackError("is not a workbook that can be read; save it as CSV") from None


def _text_bytes(cells: pl.Series) -> int:
    """Counted cell by cell, since cells that share one text in the file each get a copy later."""
    if isinstance(cells.dtype, pl.Struct):
        return sum(map(_text_bytes, cells.struct.unnest()))
    if cells.dtype.is_nested():
        return _text_bytes(cells.explode())
    if cells.dtype in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        texts = cells if cells.dtype == pl.Binary else cells.cast(pl.String).cast(pl.Binary)
        return int(texts.bin.size().cast(pl.Int64).sum())
    return 0


def _write_parts(most_mib: int, part_cells: int) -> None:
    content, size = sys.stdin.buffer.read(), 0
    if sys.platform != "win32":
        import resource

        with suppress(ValueError):  # the user's own limit is lower already
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            memory = _MEMORY_FLOOR + _MEMORY_RATIO * len(content)
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    most_bytes = _TABLE_FLOOR + _TABLE_RATIO * len(content)
    parts = _sheets(content)
    if content.startswith(PARQUET):
        parts = _parquet_parts(content, part_cells, most_bytes / _CELL_BYTES)
    for part in parts:
        if (size := size + sum(map(_text_bytes, part))) > most_mib << 20:
            raise UnpackError(f"unpacks to more than the limit of {most_mib:,} MiB")
        if size > most_bytes:
            raise UnpackError(_too_large(content))
        part.write_ipc(packed := io.BytesIO())
        sys.stdout.buffer.writelines([packed.tell().to_bytes(8), packed.getbuffer()])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        _write_parts(*map(int, sys.argv[1:]))
    except UnpackError as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)
