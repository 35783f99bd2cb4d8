"""How long a newcomer waits: python -m benchmarks.starting"""

import os
import signal
import subprocess
import sys
import tempfile
import time

import httpx

from benchmarks.measuring import print_heading, print_machine, print_row, run_tossup

RUNS = 10

# What each page shows only once it has something on it.
FILLED = {
    "/": 'href="/match?',
    "/leaderboard": 'href="/player?',
    "/night": "Undo round",
    "/study": "quits",
    "/experiments": "Too early to say",
}


def bare_python_s() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", ""], check=True)
    return time.perf_counter() - started


def warmup_s() -> float:
    with tempfile.TemporaryDirectory() as cache:
        command, own = [sys.executable, "-m", "tossup", "warmup"], {"TOSSUP_CACHE_DIR": cache}
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | own)
        return time.perf_counter() - started


def demo_s(cache: str) -> tuple[float, float]:
    """Until the address is printed, and until every page is filled."""
    command, own = [sys.executable, "-m", "tossup", "demo"], {"TOSSUP_CACHE_DIR": cache}
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | own) as demo:
        try:
            address, key = (demo.stdout.readline().split()[-1] for _ in range(2))
            printed = time.perf_counter()
            signed_in = {"authorization": f"Bearer {key}"}
            with httpx.Client(base_url=address.partition("#")[0], headers=signed_in) as http:
                for path, words in FILLED.items():
                    while words not in http.get(path, follow_redirects=True).text:
                        time.sleep(0.25)
            return printed - started, time.perf_counter() - started
        finally:
            demo.send_signal(signal.SIGINT)


if __name__ == "__main__":
    print_machine()
    print_heading(f"Best of {RUNS}", "Seconds")
    print_row("Python alone", f"{min(bare_python_s() for _ in range(RUNS)):.2f}")
    print_row("`tossup --help`", f"{min(run_tossup('--help').seconds for _ in range(RUNS)):.2f}")
    print_heading("`tossup warmup`, from an empty cache", "Seconds")
    print_row("On every core", f"{warmup_s():.0f}")
    print_heading("`tossup demo`, seconds", "To its address", "Until every page is filled")
    with tempfile.TemporaryDirectory() as cache:
        for name in ("The first run, which compiles", "Later runs"):
            print_row(name, *(f"{seconds:.0f}" for seconds in demo_s(cache)))
