"""Switchbacks, and the whole loop: python -m benchmarks.experiments [errors] [loop] [split]

The last two run the commands of docs/loop.md.
"""

import contextlib
import shlex
import sys
import tempfile

import numpy as np
from scipy.stats import ttest_ind

from benchmarks.hours import hourly_quits
from benchmarks.measuring import ROOT, print_heading, print_machine, print_row, run_tossup
from tossup.engagement.power import Past
from tossup.engagement.switchback import Switchback, Totals, standard_error
from tossup.model.estimates import share_of
from tossup.model.experiments import draw_schedule

_RUNS, _DAYS = 1000, 14
_TIMES = 3600.0 * np.arange(24 * _DAYS)


def errors():
    rng = np.random.default_rng(0)
    past = Totals(*hourly_quits(rng, np.zeros(len(_TIMES))))
    promised = Past(0, standard_error(_TIMES, past) * _DAYS**0.5, _DAYS, None, []).smallest_seen(
        _DAYS
    )
    print_heading(
        f"True effect, in {_RUNS:,} runs of {len(_TIMES)} hours",
        *("Tossup: p < 0.05", "Its interval holds the effect", "A test on rows", "On blocks"),
    )
    for number, (effect, carried) in enumerate([(0, 0), (promised, 0), (0.01, 0), (0.01, 0.3)]):
        seeds = range(number * _RUNS, (number + 1) * _RUNS)
        counts = np.sum([_one_run(rng, seed, effect, carried) for seed in seeds], axis=0)
        shares = (share_of(count, _RUNS) for count in counts)
        name = f"{100 * effect:.2f} points" + f", {carried:.0%} of it an hour late" * bool(carried)
        name += ", which a plan promises to see 80% of the time" * (effect == promised)
        print_row(name, *(f"{s.value:.1%} ({s.low:.1%} to {s.high:.1%})" for s in shares))


def _one_run(rng, seed, effect, carried):
    is_b = np.array(list(draw_schedule(seed, len(_TIMES)))) == "B"
    quits, played = hourly_quits(rng, is_b, effect, carried)
    found = Switchback(_TIMES, is_b, seed).effect(Totals(quits, played))
    a, b = (quits[arm].sum() / played[arm].sum() for arm in (~is_b, is_b))
    row_error = (a * (1 - a) / played[~is_b].sum() + b * (1 - b) / played[is_b].sum()) ** 0.5
    on_blocks = ttest_ind((quits / played)[is_b], (quits / played)[~is_b]).pvalue
    covers = found.low <= effect <= found.high
    return found.p_value < 0.05, covers, abs(b - a) > 1.96 * row_error, on_blocks < 0.05


def loop():
    _run_section("The loop")


def split():
    _run_section("Why not split the players")


def _run_section(heading):
    page = (ROOT / "docs" / "loop.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0].replace("\\\n", "")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for line in section.splitlines():
            if line.startswith("tossup "):
                words = shlex.split(line.replace("examples/", f"{ROOT}/examples/"))
                run = run_tossup(*words[1:])
                print(f"\n$ {line}  # {run.seconds:.0f} s\n{run.output}", flush=True)


if __name__ == "__main__":
    print_machine()
    for part in (errors, loop, split):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
