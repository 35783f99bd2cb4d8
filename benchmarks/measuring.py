"""What the benchmarks share."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT.parent / "shared"  # outside data and tools, where a checkout has them beside it


class Run(NamedTuple):
    output: str
    seconds: float
    peak_mb: float


def run_tossup(*arguments: object, **environment: str) -> Run:
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "tossup", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Run(
            output.read(), seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
        )


def print_heading(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_machine() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
