"""Settings of Python itself, for a process that runs long and must answer promptly."""

import gc
import sys


def tune_interpreter(objects_between_collections: int) -> None:
    """Call it once everything is loaded."""
    # A thread in a transaction needs the interpreter back after every statement.
    sys.setswitchinterval(0.001)
    # Each full collection would otherwise walk every loaded module, while requests wait.
    gc.collect()
    gc.freeze()
    gc.set_threshold(objects_between_collections, 5, 10)
