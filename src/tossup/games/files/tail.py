"""Reads a log as it grows, through rotation and truncation."""

import os
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from tossup.core.errors import InputError
from tossup.storage.sources import MIB, Source

_CHECKED_BYTES = 256  # the last ones read, which are read again to notice truncation


class Chunk(NamedTuple):
    data: bytes
    restarted: bool = False  # it does not follow on from the last


class Tail:
    def __init__(self, source: Source) -> None:
        self._path = Path(source)
        self._file: BinaryIO | None = None
        self._last = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def read(self) -> Chunk:
        """What is new, which may be nothing. A file that does not exist yet is waited for."""
        try:
            if self._file and self._was_cut(self._file):
                self._file.seek(0)
                return self._take(self._file, restarted=True)
            if self._file and (chunk := self._take(self._file)).data:
                return chunk
            # A server writes to a renamed log until its next map, so wait for data in the new one.
            found = self._path.stat()
            if self._file and (
                not found.st_size or os.path.samestat(found, os.fstat(self._file.fileno()))
            ):
                return Chunk(b"")
            old, self._file = self._file, self._path.open("rb", buffering=0)
        except FileNotFoundError:
            return Chunk(b"")
        except OSError as error:
            raise InputError(f"cannot read {self._path}: {error.strerror or error}") from None
        if old:
            old.close()
        return self._take(self._file, restarted=True)

    def _was_cut(self, file: BinaryIO) -> bool:
        """By its content, since it may have grown past its old size again."""
        file.seek(-len(self._last), os.SEEK_CUR)
        return file.read(len(self._last)) != self._last

    def _take(self, file: BinaryIO, restarted: bool = False) -> Chunk:
        data = file.read(MIB)
        self._last = (data if restarted else self._last + data)[-_CHECKED_BYTES:]
        return Chunk(data, restarted)
