"""The bytes and the text of a file, whatever it is packed or encoded in."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeAlias

from tossup.model.errors import InputError

Source: TypeAlias = str | os.PathLike[str]

MIB = 1 << 20
BLOCK_BYTES = 16 * MIB
_GZIP = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def read_bytes(source: Source, most_mib: int) -> bytes:
    """The content of a file, or of standard input for "-", unpacked if it is gzipped."""
    return b"".join(read_blocks(source, most_mib))


def read_blocks(
    source: Source, most_mib: int, progress: Callable[[float], None] | None = None
) -> Iterator[bytes]:
    """The same content in blocks. An endless or exploding source is refused at the limit."""
    name = source_name(source)
    try:
        size = 0 if source == "-" else Path(source).stat().st_size
        if size > most_mib * MIB:
            raise too_large(name, most_mib)
        with nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as file:
            blocks = _blocks(file, name, most_mib)
            first = next(blocks, b"")
            if first.startswith(_GZIP):
                file = io.BytesIO(b"".join([first, *blocks]))
                blocks = _blocks(gzip.GzipFile(fileobj=file), name, most_mib)
            else:
                blocks = chain([first], blocks)
            for block in blocks:
                yield block
                if progress and size:  # a pipe has none
                    progress(file.tell() / size)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a gzip file that is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def too_large(name: str, most_mib: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {most_mib:,} MiB")


def encoding_of(content: bytes) -> str:
    """UTF-8 unless the first bytes say otherwise."""
    start = content[:200]
    encoding = next((found for mark, found in _MARKS if start.startswith(mark)), "utf-8")
    if encoding == "utf-8" and start.count(0) > len(start) / 4:  # UTF-16 without its mark
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return encoding


def decode(content: bytes, name: str) -> str:
    """Text in UTF-8, UTF-16 or Windows' own encoding, with every kind of line end made one."""
    try:
        text = content.decode(encoding_of(content)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        raise InputError(f"{name} is not a text file")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Pasted from a chat. The lines stay, so that rows keep their numbers.
    if text.startswith("```"):
        text = re.sub(r"(?m)^```\w*$", "", text)
    return text


def _blocks(file: BinaryIO | gzip.GzipFile, name: str, most_mib: int) -> Iterator[bytes]:
    size = 0
    while block := file.read(BLOCK_BYTES):
        if (size := size + len(block)) > most_mib * MIB:
            raise too_large(name, most_mib)
        yield block
