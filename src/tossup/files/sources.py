"""The bytes and the text of a file, whatever it is packed or encoded in."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path
from typing import BinaryIO, TypeAlias

from tossup.model.errors import InputError

Source: TypeAlias = str | os.PathLike[str]

MIB = 1 << 20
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
    name, most = source_name(source), most_mib * MIB
    too_large = InputError(f"{name} is larger than the limit of {most_mib:,} MiB")
    try:
        if source == "-":
            content = _read_at_most(sys.stdin.buffer, most)
        elif Path(source).stat().st_size > most:
            raise too_large
        else:
            with Path(source).open("rb") as file:
                content = _read_at_most(file, most)
        if content.startswith(_GZIP):
            content = _read_at_most(gzip.GzipFile(fileobj=io.BytesIO(content)), most)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a gzip file that is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(content) > most:
        raise too_large
    return content


def decode(content: bytes, name: str) -> str:
    """Text in UTF-8, UTF-16 or Windows' own encoding, with every kind of line end made one."""
    encoding = next((found for mark, found in _MARKS if content.startswith(mark)), "utf-8-sig")
    start = content[:200]
    if encoding == "utf-8-sig" and start.count(0) > len(start) / 4:  # UTF-16 without its mark
        encoding = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        raise InputError(f"{name} is not a text file")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith(
        "```"
    ):  # pasted from a chat; the lines stay, so that rows keep their numbers
        text = re.sub(r"(?m)^```\w*$", "", text)
    return text


def _read_at_most(file: BinaryIO | gzip.GzipFile, most: int) -> bytes:
    """Stop soon after `most` bytes, so that an endless or exploding source is refused."""
    content = io.BytesIO()
    while content.tell() <= most and (chunk := file.read(16 * MIB)):
        content.write(chunk)
    return content.getvalue()
