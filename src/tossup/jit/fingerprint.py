"""A hash of all that goes into a kernel's machine code, and of nothing else.

It follows the names that the kernel uses, into any module: the kernels that it calls, and the
constants that Numba freezes into it. Comments, line numbers and unrelated code do not count.
"""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("builtins", "math", "numba", "numpy")  # their versions are hashed instead


def fingerprint(*values: Any) -> str:
    seen: set[FunctionType] = set()
    parts = (part for value in values for part in _parts(value, (), seen))
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def reachable_functions(kernel: FunctionType) -> set[FunctionType]:
    """The kernel and all that it calls, directly or not, outside the libraries."""
    seen: set[FunctionType] = set()
    list(_parts(kernel, (), seen))
    return seen


def _parts(value: Any, names: tuple[str, ...], seen: set[FunctionType]) -> Iterator[str]:
    """`names` are those that the code around the value uses, and so may take from a module."""
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if value not in seen and not value.__module__.startswith(_LIBRARIES):
            seen.add(value)
            yield from _code_parts(value.__code__, value, seen)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _parts((value.__defaults__, *cells), (), seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        for name in () if value.__name__.startswith(_LIBRARIES) else names:
            yield from _parts(vars(value).get(name), (), seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        yield from (part for item in value for part in _parts(item, names, seen))
    elif isinstance(value, type):
        yield f"{value.__module__}.{value.__qualname__} {getattr(value, '_fields', '')}"
    else:
        yield repr(value)


def _code_parts(code: CodeType, function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    yield f"{code.co_code.hex()} {code.co_names}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_parts(constant, function, seen)
        elif constant != function.__doc__ or constant is None:
            yield repr(constant)
    for name in code.co_names:
        yield from _parts(function.__globals__.get(name), code.co_names, seen)
