"""Printing. Users' text is shown as text: it can neither style the terminal nor move its cursor."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from tossup.jit.progress import use_display

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def tell(message: str) -> None:
    """Say something on standard error, which leaves standard output to the result."""
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. A log gets a line for each quarter instead."""
    if sys.stderr.isatty():
        with _bar(title) as update:
            yield lambda share: update(completed=share)
        return
    quarters = [0.25, 0.5, 0.75, 1]

    def report(share: float) -> None:
        while quarters and share >= quarters[0] - 1e-9:
            tell(f"{title}: {quarters.pop(0):.0%}")

    yield report


@contextmanager
def progress_by_stage(first: str) -> Iterator[Callable[[str, float], None]]:
    """The same, with words for what is going on. A log gets a line for each call."""
    if sys.stderr.isatty():
        with _bar(first) as update:
            # A full bar would stop its clock, and the last stages take a while.
            yield lambda stage, share: update(description=stage, completed=0.99 * share)
    else:
        tell(first)
        yield lambda stage, _: tell(stage)


def show_compiling_as_bars() -> None:
    """On a terminal. Elsewhere it stays a few lines in the log."""
    if sys.stderr.isatty():
        use_display(progress_bar)


@contextmanager
def _bar(title: str) -> Iterator[Callable[..., None]]:
    from rich.progress import Progress, TimeElapsedColumn

    *columns, _time_left = Progress.get_default_columns()  # stages differ too much to foresee it
    with Progress(*columns, TimeElapsedColumn(), console=_console(), transient=True) as bar:
        yield partial(bar.update, bar.add_task(title, total=1))


@cache  # bars that share a console stack up, as when a kernel compiles during a simulation
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True)


def print_lines(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False), flush=True)


def aligned(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Rows as lines with even columns. `align` has < or > for each column."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        parts = (
            c + pad if side == "<" else pad + c
            for c, pad, side in zip(row, pads, align, strict=True)
        )
        lines.append("  ".join(parts).rstrip())
    return lines
