"""The cost, time and memory of one pass, from 18 players to a million, beside sort-and-cut."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tossup
from benchmarks.measuring import (
    REFERENCE,
    ROOT,
    print_heading,
    print_machine,
    print_row,
    run_tossup,
)
from benchmarks.pools import pool_csv
from benchmarks.sort_and_cut import sort_and_cut

PLAYLIST = ROOT / "benchmarks/4v4.toml"
TOOLS = REFERENCE / "tools"
SIZES = {200: 9, 1000: 9, 10_000: 3, 100_000: 3, 1_000_000: 1}  # and how many seeds of the search
JUDGED_TICKETS = 16  # the most for which the reference judge finds the optimum


def main() -> None:
    print_machine()
    print("Reference pools and judge." if TOOLS.is_dir() else "Pools of benchmarks/pools.py.")
    with tempfile.TemporaryDirectory() as folder:
        kata(folder)
        small_pools(Path(folder) / "pool.csv")
        large_pools(Path(folder) / "pool.csv")


def kata(cache: str) -> None:
    examples = ROOT / "examples"
    command = ["match", examples / "kata-pool.csv", "--playlist", examples / "kata-ffa.toml"]
    first, *later = (run_tossup(*command, TOSSUP_CACHE_DIR=cache).seconds for _ in range(6))
    print(f"\nThe kata command: {first:.1f} s at first, then {statistics.median(later):.2f} s.")


def small_pools(pool: Path) -> None:
    times, exact, confirmed, judged = [], 0, 0, 0
    for seed in range(20):
        write_pool(pool, 18, seed, local=True)
        result = json.loads(run_tossup("match", pool, "--playlist", PLAYLIST, "--json").output)
        times.append(result["pass_s"] * 1000)
        exact += result["exact"]
        if TOOLS.is_dir() and len(tossup.read_pool(pool)) <= JUDGED_TICKETS:
            figures = judge(pool, result, "--optimum")
            judged += 1
            confirmed += figures["cost"] <= figures["optimum"] + 1e-9
    print(
        f"18 players: exact on {exact} of 20 pools, confirmed on {confirmed} of {judged} judged; "
        f"median pass {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms."
    )


def large_pools(pool: Path) -> None:
    print_heading(
        "Players", "Cost per player", "Over other seeds", "Pass", "Whole command", "Peak memory",
        "Sort and cut: cost", "time",
    )  # fmt: skip
    for players, seeds in SIZES.items():
        write_pool(pool, players, seed=1)
        runs = [
            run_tossup("match", pool, "--playlist", PLAYLIST, "--json", "--seed", seed)
            for seed in range(seeds)
        ]
        results = [json.loads(run.output) for run in runs]
        cost = (judge(pool, results[0]) if TOOLS.is_dir() else results[0])["cost"] / players
        others = [result["cost"] / players for result in results[1:]]
        baseline, baseline_s = run_baseline(pool)
        print_row(
            f"{players:,}",
            f"{cost:.4f}",
            f"{min(others):.4f} to {max(others):.4f}" if others else "",
            f"{statistics.median(result['pass_s'] for result in results):.2f} s",
            f"{statistics.median(run.seconds for run in runs):.1f} s",
            f"{runs[0].peak_mb:,.0f} MB",
            f"{baseline / players:.4f}",
            f"{baseline_s:.2f} s",
        )


def run_baseline(pool: Path) -> tuple[float, float]:
    tickets, playlist = tossup.read_pool(pool), tossup.load_playlist(PLAYLIST)
    sort_and_cut(tickets[:100], playlist)  # loads the scoring kernel
    started = time.perf_counter()
    return sort_and_cut(tickets, playlist), time.perf_counter() - started


def write_pool(path: Path, players: int, seed: int, *, local: bool = False) -> None:
    if TOOLS.is_dir():
        path.write_text(run_tool("make_pool.py", players, "--seed", seed, *["--local"] * local))
    else:
        path.write_text(pool_csv(players, seed, local))


def judge(pool: Path, result: dict[str, Any], *flags: str) -> Any:
    rules = REFERENCE / "playlists/yardstick-4v4.toml"
    return json.loads(
        run_tool("score_matches.py", pool, rules, "-", *flags, text=json.dumps(result))
    )


def run_tool(name: str, *arguments: object, text: str | None = None) -> str:
    command = [sys.executable, str(TOOLS / name), *map(str, arguments)]
    return subprocess.check_output(command, input=text, text=True)


if __name__ == "__main__":
    main()
