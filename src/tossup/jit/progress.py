"""Tells the user which kernel is being compiled, and how far it is. It needs no Numba."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeAlias

# Takes a title, and gives a function to call with the share that is done.
Display: TypeAlias = Callable[[str], AbstractContextManager[Callable[[float], None]]]

# `tossup warmup` looks for these in what other commands say.
TITLE_START = "Compiling kernel"
UNWRITABLE = "Cannot keep compiled code"

log = logging.getLogger("tossup")


@contextmanager
def _log_lines(title: str) -> Iterator[Callable[[float], None]]:
    quarters = [0.25, 0.5, 0.75]

    def report(share: float) -> None:
        while quarters and share >= quarters[0]:
            log.info("%s: %.0f%%", title, 100 * quarters.pop(0))

    log.info(title)
    yield report


_display: Display = _log_lines


def use_display(display: Display) -> None:
    """Show this process's compiling in another way than as lines in the log."""
    global _display
    _display = display


def compiling(module: str, name: str) -> AbstractContextManager[Callable[[float], None]]:
    _explain()
    feature = module.removeprefix("tossup.").partition(".")[0]
    return _display(f"{TITLE_START} {feature}.{name.lstrip('_')}")


@cache  # once in a process
def _explain() -> None:
    log.info("The first run compiles code for this machine. `tossup warmup` does that in advance.")
