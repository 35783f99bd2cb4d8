"""The one way to compile a hot loop: decorators that make a function a Numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from tossup.jit.cache import KernelCache
from tossup.jit.linker import EntryCompiler, link_into_callers
from tossup.jit.loader import register, seconds_loading

__all__ = ["entry_kernel", "inlined", "kernel", "seconds_loading"]

Function = TypeVar("Function", bound=Callable[..., Any])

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
    dispatcher = numba.njit(pipeline_class=EntryCompiler, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    register(dispatcher)
    return cast(Function, dispatcher)
