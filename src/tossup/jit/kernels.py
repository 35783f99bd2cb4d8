"""The one way to compile a hot loop: decorators that make a function a Numba kernel."""

import logging
import time
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from tossup.jit.cache import KernelCache
from tossup.jit.linker import EntryCompiler, link_into_callers

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("tossup")
_loading_times: list[float] = []

# Kernels work in arrays that their caller made. That lets reference counting be switched off,
# which would otherwise cost more than the arithmetic.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    link_into_callers(function, inline=False)
    return function


def inlined(function: Function) -> Function:
    """A kernel that is so small or so hot that calling it would cost more than running it."""
    link_into_callers(function, inline=True)
    return function


def entry_kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it with all the kernels beneath it."""
    compiled = numba.njit(pipeline_class=EntryCompiler, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if compiled.overloads:
            return compiled(*arguments)
        return _load(compiled, arguments)(*arguments)

    return cast(Function, call)


def seconds_loading() -> float:
    """The time spent so far on compiling and loading kernels, for a stopwatch to leave out."""
    return sum(_loading_times)


def _load(compiled: Any, arguments: tuple[Any, ...]) -> Any:
    started = time.perf_counter()
    with event.install_listener("numba:compile", _Announcer()):
        compiled.compile(tuple(map(numba.typeof, arguments)))
    _loading_times.append(time.perf_counter() - started)
    return compiled


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce_compiling()

    def on_end(self, _: object) -> None:
        pass


@cache  # once in a process
def _announce_compiling() -> None:
    log.info("Compiling for this machine. This takes some seconds, and only the first run pays.")
