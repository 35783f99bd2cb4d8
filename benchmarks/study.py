"""The study and the simulator: python -m benchmarks.study [truth] [study] [launch]"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl

from benchmarks.measuring import print_heading, print_machine, print_row, run_tossup
from benchmarks.planted import beyond, planted
from tossup.study.engine.study import StudySettings
from tossup.study.files import ReadOptions
from tossup.study.workflow import run_study

_ROWS, _SEEDS, _BEND = 10_000_000, 100, 100


def truth(folder: Path) -> None:
    """Beside a plain test of each raw curve's two halves, as a spreadsheet would make it."""
    ours = plain = near = 0
    for seed in range(_SEEDS):
        rows = planted(1000, 7, seed)
        ours += any(one.judgement.verdict == "matters" for one in _findings(rows, folder))
        plain += any(_halves_differ(rows, factor) for factor in ("ping", "waited_s"))
        rows = planted(1000, 7, seed, quit=beyond("personal_gap", _BEND, 0.05))
        found = next(
            f for f in _findings(rows, folder) if (f.factor, f.outcome) == ("personal_gap", "quit")
        )
        width = next(b.high - b.low for b in found.curve[1:-1] if b.low <= _BEND < b.high)
        near += found.judgement.bend is not None and abs(found.judgement.bend - _BEND) <= width
    print_heading(f"Of {_SEEDS} seeds, with about {len(rows):,} rows each", "Seeds")
    print_row("Tossup: something matters to an indifferent population", ours)
    print_row("A test of raw halves: ping or wait matters to it", plain)
    print_row("Tossup: a planted bend is found within one bucket", near)


def study(folder: Path) -> None:
    history = folder / "history.csv"
    print_heading(f"{_ROWS:,} rows", "Seconds", "Peak, MB")
    # In another process, as a child's peak of memory starts from its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as one:
        one.submit(_write_large, history).result()
        print_row(
            "Polars: read it and group one raw curve", *one.submit(_by_hand, history).result()
        )
    planted(100, 2).drop("skill").write_csv(folder / "small.csv")
    run_tossup("study", folder / "small.csv")  # compiles
    for name, flags in (("tossup study", []), ("The same, rating first", ["--column", "skill="])):
        run = run_tossup("study", history, "-o", folder / "report.html", "--json", *flags)
        assert json.loads(run.output)["rows"] == _ROWS
        print_row(name, f"{run.seconds:.0f}", f"{run.peak_mb:,.0f}")


def launch(folder: Path) -> None:
    command = "simulate", "--playlist", "4v4", "--scenario", "launch", "-o", folder / "day.csv"
    run_tossup(*command, "--players", 500, "--days", 0.05)  # compiles
    print_heading("A launch day", "Seconds", "Peak, MB", "Mean wait, s", "Team gap")
    for interval in (5, 30):
        run = run_tossup(*command, "--interval", interval, "--effort", 0.03, "--json")
        overall = json.loads(run.output)["playlists"][0]["overall"]
        figures = (f"{overall[name]['value']:.1f}" for name in ("wait_s", "team_gap"))
        print_row(
            f"A pass every {interval} s", f"{run.seconds:.0f}", f"{run.peak_mb:.0f}", *figures
        )


def _findings(rows, folder):
    rows.write_parquet(folder / "rows.parquet")
    return run_study(folder / "rows.parquet", ReadOptions(), StudySettings()).findings


def _halves_differ(rows, factor):
    high = rows[factor] > rows[factor].median()
    difference = rows["quit"].filter(high).mean() - rows["quit"].filter(~high).mean()
    return abs(difference) > 1.96 * 2 * rows["quit"].std() / len(rows) ** 0.5


def _write_large(history):
    rows = planted(100_000, 14, quit=beyond("team_gap", 50, 0.05))
    rows.head(_ROWS).write_csv(history)


def _by_hand(history):
    started = time.perf_counter()
    rows = pl.read_csv(history, try_parse_dates=True)
    rows.group_by(pl.col("ping") // 10).agg(pl.col("quit").mean())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**20 if sys.platform == "darwin" else 1024
    return f"{time.perf_counter() - started:.0f}", f"{peak:,.0f}"


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (truth, study, launch):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
