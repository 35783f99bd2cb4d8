"""Ends a child process with its parent: its standard input closes however the parent ends."""

import os
import threading
from collections.abc import Callable


def watch_parent(end: Callable[[], object]) -> None:
    def watch() -> None:
        while os.read(0, 4096):
            pass
        end()

    threading.Thread(target=watch, daemon=True).start()
