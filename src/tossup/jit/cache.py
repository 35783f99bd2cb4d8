"""Compiled code, kept between runs.

Numba's own cache keeps a stale caller when a kernel in another file changes, depends on the path
and time of the sources, and fails where it cannot write. Here a file is named by a fingerprint
alone, so a folder that was filled once serves any copy of the install, even read-only.
"""

import logging
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.types.containers import BaseTuple

from tossup.core.folders import cache_root
from tossup.jit.fingerprint import fingerprint
from tossup.jit.progress import UNWRITABLE

log = logging.getLogger("tossup")


class KernelCache:
    """What a Numba dispatcher asks of its cache."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, target: Any) -> Any:
        try:
            parts = pickle.loads(self._path(signature, target).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):  # absent or damaged, so compile afresh
            return None
        return compiler.CompileResult._rebuild(target, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.target_context)
        draft = path.with_suffix(f".{secrets.token_hex(4)}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(serialize.dumps(result._reduce()))
            draft.replace(path)
        except OSError as error:
            _warn_unwritable(error.strerror)
            with suppress(OSError):
                draft.unlink()

    def _path(self, signature: Any, target: Any) -> Path:
        machine = sys.version, numba.__version__, np.__version__, target.codegen().magic_tuple()
        options = _compiler_sources(), numba.config.BOUNDSCHECK
        key = fingerprint(self._function, _described(tuple(signature)), machine, options)
        return cache_root() / "kernels" / f"{self._function.__name__}-{key}.nbc"


def _described(kind: Any) -> Any:
    """A type's own name leaves out the fields of a named tuple."""
    if isinstance(kind, tuple | BaseTuple):
        return (getattr(kind, "instance_class", None), *map(_described, kind))
    return str(kind)


@cache
def _compiler_sources() -> tuple[bytes, ...]:
    return tuple(
        Path(__file__).with_name(name).read_bytes() for name in ("kernels.py", "linker.py")
    )


@cache  # once in a process
def _warn_unwritable(reason: str | None) -> None:
    log.warning(
        "%s in %s (%s), so every run compiles. "
        "Set TOSSUP_CACHE_DIR to a folder that can be written.",
        *(UNWRITABLE, cache_root(), reason),
    )
