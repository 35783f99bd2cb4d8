"""The demo's other processes. They end with it, and keep their temporary files in its folder."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STOP_WITHIN_S = 20

_LAUNCHER = """
import os, runpy, signal, sys
from tossup.parallel.watchdog import watch_parent
watch_parent(lambda: os.kill(os.getpid(), signal.SIGTERM))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@contextmanager
def child_process(folder: Path, module: str, *words: str) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a module. The user's settings are for a real service, so few are kept."""
    kept = {
        name: text
        for name, text in os.environ.items()
        if not name.startswith("TOSSUP_") or name in ("TOSSUP_API_KEY", "TOSSUP_CACHE_DIR")
    }
    with (
        (folder / "log").open("ab") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _LAUNCHER, module, *words],
            env=kept | {"TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C is for the demo, which ends things in order
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_STOP_WITHIN_S)
            except subprocess.TimeoutExpired:
                process.kill()
