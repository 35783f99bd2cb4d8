"""The bytes and the text of a file, whatever it is packed or encoded in."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeAlias

import chardet

from tossup.core.errors import InputError

Source: TypeAlias = str | os.PathLike[str]

MIB = 1 << 20
BLOCK_BYTES = 16 * MIB
_GZIP = b"\x1f\x8b"
_GZIP_SAMPLE_MIB = 256  # under a second's work
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# One code page for each script. A few names cannot tell two of one script apart, such as cp1250
# and cp1252, so the others are read only when TOSSUP_ENCODING names them.
_CODE_PAGES = "cp1252,cp1251,cp932,cp949,gb18030"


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
                packed = b"".join([first, *blocks])
                if _unpacked_size(packed) > most_mib * MIB:
                    raise too_large(name, most_mib)
                file = io.BytesIO(packed)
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
    sample = 4096 if content.isascii() else len(content)
    code_pages = os.environ.get("TOSSUP_ENCODING") or _CODE_PAGES
    try:
        allowed = [*_UNICODE, *code_pages.split(",")]
        found = chardet.detect(
            content, max_bytes=sample, include_encodings=allowed, no_match_encoding=None
        )
    except ValueError:
        raise InputError(
            f"TOSSUP_ENCODING takes a name such as cp1250, not {code_pages!r}"
        ) from None
    return codecs.lookup(found["encoding"] or "utf-8").name


def decode(content: bytes, name: str) -> str:
    return b"".join(Utf8Blocks([content], name)).decode()


class Utf8Blocks:
    """Blocks of any text as whole characters in UTF-8, with every kind of line end made one."""

    def __init__(self, blocks: Iterable[bytes], name: str) -> None:
        self._blocks, self._name, self.encoding = blocks, name, ""

    def __iter__(self) -> Iterator[bytes]:
        after_return = False
        for block in filter(None, self._recoded()):
            block, after_return = block.removeprefix(b"\n" * after_return), block.endswith(b"\r")
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if b"\x00" in (block := block.removeprefix(codecs.BOM_UTF8).rstrip(b"\x00\x1a")):
                raise InputError(f"{self._name} is not a text file")
            # Pasted from a chat. The lines stay, so that rows keep their numbers.
            yield re.sub(rb"(?m)^```\w*$", b"", block) if block.startswith(b"```") else block

    def _recoded(self) -> Iterator[bytes]:
        for block in (blocks := iter(self._blocks)):
            self.encoding = encoding_of(block)
            if self.encoding != "ascii":  # which leaves the encoding open
                try:
                    yield from map(
                        str.encode, codecs.iterdecode(chain([block], blocks), self.encoding)
                    )
                except UnicodeError:
                    problem = "is not a text file in one encoding; save it as UTF-8"
                    raise InputError(f"{self._name} {problem}") from None
                return
            yield block


def _unpacked_size(packed: bytes) -> float:
    """A gzip file states its size only modulo 4 GiB, so a large one is judged by its start."""
    file, size = io.BytesIO(packed), 0
    unpacker = gzip.GzipFile(fileobj=file)
    while size < _GZIP_SAMPLE_MIB * MIB and (piece := unpacker.read(MIB)):
        size += len(piece)
    return size * len(packed) / file.tell()


def _blocks(file: BinaryIO | gzip.GzipFile, name: str, most_mib: int) -> Iterator[bytes]:
    size = 0
    while block := file.read(BLOCK_BYTES):
        if (size := size + len(block)) > most_mib * MIB:
            raise too_large(name, most_mib)
        yield block
