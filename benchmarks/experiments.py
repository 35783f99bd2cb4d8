"""Switchbacks: python -m benchmarks.experiments [errors] [attrition] [loop] [split]

The last two run the commands of docs/guides/loop.md.
"""

import contextlib
import shlex
import sys
import tempfile

import numpy as np
from scipy.special import stdtrit

from benchmarks.hours import draining_pool, fading, quits_by_block
from benchmarks.measuring import ROOT, print_heading, print_machine, print_row, run_tossup
from tossup.experiments.engine.analysis import attrition_of
from tossup.experiments.engine.plan import draw_schedule
from tossup.experiments.engine.power import PowerAnalysis, effective_sd
from tossup.experiments.engine.switchback import Switchback, Totals, residualize, seasonality

_RUNS, _DRAWS, _FORTNIGHT = 500, 399, 336  # fewer draws than an analysis makes, for speed
_FEWER_RUNS = 200  # of long experiments with a set effect, which take most of the time
_PROMISED = "What a plan promises to see in 80%"
_CASES = [  # blocks, hours in each, the true effect, and its points block by block
    (336, 1, "None", [0]),
    (336, 1, _PROMISED, None),
    (336, 1, "1 point", [1]),
    (336, 1, "1 point, 30% of it an hour late", [0.7, 0.3]),
    (336, 1, "2 points, 70% of it an hour late", [0.6, 1.4]),
    (336, 1, "2 points, all two hours late", [0, 0, 2]),
    (336, 1, "-1 point, and +3 an hour later", [-1, 3]),
    (336, 1, "-2 points, and +2 an hour later", [-2, 2]),
    (336, 1, "3 points, fading by 50% an hour", fading(3, 0.5)),
    (336, 1, "3 points, fading by 30% an hour", fading(3, 0.7)),
    (336, 1, "3 points, fading by 15% an hour", fading(3, 0.85)),
    (288, 0.25, "None", [0]),
    (288, 0.25, _PROMISED, None),
    (288, 0.25, "5 points, 30% of it an hour late", [3.5, 0, 0, 0, 1.5]),
    (48, 1, "None", [0]),
    (48, 1, _PROMISED, None),
    (48, 1, "-3 points, and +8 an hour later", [-3, 8]),
    (48, 1, "10 points, fading by 30% an hour", fading(10, 0.7)),
    (24, 1, "None", [0]),
    (24, 1, _PROMISED, None),
    (24, 1, "5 points, 30% of it an hour late", [3.5, 1.5]),
    (24, 1, "10 points, fading by 50% an hour", fading(10, 0.5)),
    (24, 1, "10 points, fading by 30% an hour", fading(10, 0.7)),
]


def errors():
    print_heading(
        *("Blocks", "True effect", "The interval holds it", "p < 0.05", "With the wrong sign"),
        *("Median width", "Without lags: holds it", "Wrong sign", "Width", "Test on rows"),
    )
    for number, (blocks, block_h, name, points) in enumerate(_CASES):
        rng = np.random.default_rng(number)
        count = _FEWER_RUNS if blocks > 48 and points is not None and any(points) else _RUNS
        if points is None:
            points = [100 * _detectable_effect(rng, blocks, block_h)]
            name += f": {points[0]:.2f} points"
        seeds = range(number * _RUNS, number * _RUNS + count)
        runs = [_one_run(rng, seed, blocks, block_h, np.divide(points, 100)) for seed in seeds]
        *_, ours, plain, _ = columns = np.transpose(runs)
        holds, found, wrong, plain_holds, plain_wrong, *_, on_rows = (
            f"{column.mean():.1%}" for column in columns
        )
        width, plain_width = (f"{100 * np.median(one):.2f}" for one in (ours, plain))
        print_row(
            *(f"{blocks} of {block_h * 60:g} min", name, holds, found, wrong, width),
            *(plain_holds, plain_wrong, plain_width, on_rows),
        )


def _detectable_effect(rng, blocks, block_h):
    """The mean over 20 past fortnights."""
    never = np.zeros(round(_FORTNIGHT / block_h))
    times = 3600 * block_h * np.arange(len(never))
    pasts = (Totals(*quits_by_block(rng, never, block_h=block_h)) for _ in range(20))
    noise = np.mean([effective_sd(times, past) for past in pasts])
    power = PowerAnalysis(0, noise, 3600 * block_h, 14, None, [])
    return power.detectable_effect(blocks * block_h / 24)


def _one_run(rng, seed, blocks, block_h, effects):
    is_b, truth = _schedule(seed, blocks), effects.sum()
    times = 3600.0 * block_h * np.arange(blocks)
    quits, played = quits_by_block(rng, is_b, effects, block_h)
    found = Switchback(times, is_b, seed, _DRAWS).effect(Totals(quits, played))
    low, high = (found.low, found.high) if found else (-np.inf, np.inf)
    plain_low, plain_high = _without_lags(times, is_b, quits, played)
    a, b = (quits[arm].sum() / played[arm].sum() for arm in (~is_b, is_b))
    row_error = (a * (1 - a) / played[~is_b].sum() + b * (1 - b) / played[is_b].sum()) ** 0.5
    return (
        low <= truth <= high,
        low * high > 0,
        low * high > 0 > low * truth,
        plain_low <= truth <= plain_high,
        plain_low * plain_high > 0 > plain_low * truth,
        high - low,
        plain_high - plain_low,
        abs(b - a) > 1.96 * row_error,
    )


def _without_lags(times, is_b, amount, base):
    """The baseline: the t-interval of a weighted regression on the block's own arm."""
    root, basis, rates = residualize(seasonality(times, 0), Totals(amount, base))
    arm = root * is_b - basis @ (basis.T @ (root * is_b))
    value, free = arm @ rates / (arm @ arm), len(times) - basis.shape[1] - 1
    error = np.sqrt(np.sum((rates - value * arm) ** 2) / free / (arm @ arm))
    return value + error * stdtrit(free, [0.025, 0.975])


def _schedule(seed, blocks):
    return np.array(list(draw_schedule(seed, blocks))) == "B"


def attrition():
    rng, times, hours = (
        np.random.default_rng(0),
        3600.0 * np.arange(_FORTNIGHT),
        np.ones(_FORTNIGHT),
    )
    always_a, always_b = (draining_pool(rng, arm * hours)[0].mean() for arm in (0, 1))
    runs = []
    for seed in range(_FEWER_RUNS):
        played, stops = draining_pool(rng, is_b := _schedule(seed, _FORTNIGHT))
        totals = {"matches": Totals(played, hours), "stop": Totals(stops, played)}
        switchback = Switchback(times, is_b, seed, _DRAWS)
        leads = switchback.effect(totals["matches"]).low > 0
        blamed = any(loss.arm == "B" for loss in attrition_of(switchback, totals))
        runs.append((_without_lags(times, is_b, played, hours)[0] > 0, leads, leads and not blamed))
    print_heading("Matches under always B", "B wins without lags", "B leads", "B wins")
    print_row(f"{always_b / always_a - 1:+.0%}", *(f"{s:.1%}" for s in np.mean(runs, axis=0)))


def loop():
    _run_section("The loop")


def split():
    _run_section("Why not split the players")


def _run_section(heading):
    page = (ROOT / "docs" / "guides" / "loop.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0].replace("\\\n", "")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for line in section.splitlines():
            if line.startswith("tossup "):
                words = shlex.split(line.replace("examples/", f"{ROOT}/examples/"))
                run = run_tossup(*words[1:])
                print(f"\n$ {line}  # {run.seconds:.0f} s\n{run.output}", flush=True)


if __name__ == "__main__":
    print_machine()
    for part in (errors, attrition, loop, split):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
