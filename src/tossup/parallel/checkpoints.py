"""Results of long work, as JSON lines, so that an interrupted command need not repeat them."""

import json
from pathlib import Path
from typing import Any

from tossup.core.errors import InputError
from tossup.storage.sources import Source, read_bytes

MAX_CHECKPOINT_MIB = 1024

_HEADER = {"tossup": "checkpoint", "format": 1}


class Checkpoint:
    """A key must cover every input of its result. Without a file, results stay in memory."""

    def __init__(self, target: Source | None = None) -> None:
        self._path = None if target is None else Path(target)
        self.results: dict[str, Any] = {}
        if self._path and self._path.exists() and self._path.stat().st_size:
            header, *lines = map(_parsed, read_bytes(self._path, MAX_CHECKPOINT_MIB).split(b"\n"))
            if header != _HEADER:
                raise InputError(f"{target} is not a checkpoint of format 1; choose another name")
            # A line that a crash cut short is skipped, and its job runs again.
            self.results = {
                one["key"]: one["result"] for one in lines if set(one) == {"key", "result"}
            }

    def add(self, key: str, result: Any) -> None:
        self.results[key] = result
        if self._path:
            try:
                with self._path.open("a", encoding="utf-8") as file:
                    header = "" if file.tell() else json.dumps(_HEADER)
                    file.write(f"{header}\n{json.dumps({'key': key, 'result': result})}")
            except OSError as error:
                raise InputError(f"cannot write {self._path}: {error.strerror or error}") from None


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
