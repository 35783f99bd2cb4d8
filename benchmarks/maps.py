"""Maps in the real Cube 2: python -m benchmarks.maps [speed] [agreement] [scenarios]"""

import json
import sys
import time
from itertools import cycle

import numpy as np
from scipy.stats import spearmanr

from benchmarks.measuring import ROOT, print_heading, print_machine, print_row, run_tossup
from tossup.maps.engine.arena import match as arena
from tossup.maps.engine.bots import Pairing, pairing_of
from tossup.maps.engine.judges import Purpose, Seeds, play_for_kills
from tossup.maps.engine.layout import Map, open_arena
from tossup.maps.engine.search.genomes import GENOMES
from tossup.maps.engine.search.variation import Breeder
from tossup.maps.files.cube2 import match as cube2
from tossup.maps.workflow import cube2_judge
from tossup.parallel.checkpoints import Checkpoint
from tossup.parallel.workers import open_workers

SCENARIOS = ("rifle:50,shotgun:50", "mixed:35,mixed:65", "shotgun:20,rifle:80", "rifle:20,rifle:80")
# At the defaults, a slow machine takes over 20 minutes.
HALF_EFFORT = "--generations", 100, "--kills", 800

# Neither these pairings nor this seed's maps had a part in calibrating the simulator.
HELD_OUT = (
    "shotgun:30,rifle:70",
    "mixed:25,mixed:70",
    "rifle:35,rifle:75",
    "rocket:40,chaingun:60",
)
HELD_OUT_SEED, MAPS_EACH, KILLS = 2026, 10, 400
TIMEOUT_S = 300


def random_maps(pairing: Pairing, count: int, seed: int) -> list[Map]:
    """From each genome in turn, with the least area and pace that a search asks for."""
    breeder, genomes = Breeder(np.random.default_rng(seed), 400), cycle(GENOMES)
    maps: list[Map] = []
    while len(maps) < count:
        layout = breeder.founder(next(genomes)).layout
        if arena.play(layout, pairing, range(5)).pace >= 2:
            maps.append(layout)
    return maps


def speed() -> None:
    print_heading("One match, on one core", "Built-in judge", "Cube 2", "Times faster")
    for text in SCENARIOS[1:3]:
        pairing = pairing_of([text])
        cases = {"the open arena": [open_arena()] * 4, "random maps": random_maps(pairing, 4, 0)}
        for name, maps in cases.items():
            started = time.perf_counter()
            for layout in maps:
                arena.play(layout, pairing, range(25))
            between = time.perf_counter()
            for seed, layout in enumerate(maps):
                cube2.play(layout, pairing, seed, TIMEOUT_S)
            builtin, game = (between - started) / 100, (time.perf_counter() - between) / 4
            times = f"{1000 * builtin:.1f} ms", f"{game:.1f} s", f"{game / builtin:.0f}"
            print_row(f"{pairing}, {name}", *times)


def agreement() -> None:
    """The baseline takes the game's share in the open arena for every map."""
    columns = "Mean error", "Largest error", "Baseline's mean error", "Rank correlation"
    print_heading("Pairing", "Shares in Cube 2", *columns)
    errors, baselines = [], []
    with open_workers(None, None) as workers, cube2_judge(workers, Checkpoint(), TIMEOUT_S) as game:
        for at, text in enumerate(HELD_OUT):
            pairing = pairing_of([text])
            maps = random_maps(pairing, MAPS_EACH, HELD_OUT_SEED + at)
            cases = [(layout, pairing) for layout in (open_arena(), *maps)]
            played = play_for_kills(game, cases, KILLS, Seeds(HELD_OUT_SEED, Purpose.JUDGE))
            in_arena, *real = (tally.smoothed_shares[0] for tally in played)
            simulated = [arena.play(one, pairing, range(100)).smoothed_shares[0] for one in maps]
            errors.append(np.abs(np.subtract(simulated, real)))
            baselines.append(np.abs(np.subtract(real, in_arena)))
            figures = (f"{one:.3f}" for one in (errors[-1].mean(), errors[-1].max()))
            ranking = spearmanr(simulated, real).statistic
            shares = f"{min(real):.2f} to {max(real):.2f}"
            print_row(pairing, shares, *figures, f"{baselines[-1].mean():.3f}", f"{ranking:.2f}")
    overall = np.mean(errors), np.max(errors), np.mean(baselines)
    print_row(f"All {np.size(errors)}", "", *(f"{one:.3f}" for one in overall), "")


def scenarios() -> None:
    columns = "Kills", "Kills a minute", "With the intended weapon", "Minutes"
    print_heading("Scenario", "First bot's share, open arena", "Evolved", *columns)
    for at, text in enumerate(SCENARIOS, 1):
        folder = ROOT / "build" / f"scenario-{at}"
        effort = HALF_EFFORT if at > 1 else ()
        flags = "--engine", "cube2", "--jobs", 2, "--json", *effort
        run = run_tossup("maps", "evolve", "--bot", text, "-o", folder, *flags)
        found = json.loads(run.output)["pairings"][0]
        after = found["after"]
        print_row(
            pairing_of([text]),
            *(
                "{value:.3f} ({low:.3f} to {high:.3f})".format(**found[when]["bots"][0]["share"])
                for when in ("before", "after")
            ),
            f"{after['kills']:,}",
            f"{after['pace']:.1f}",
            " and ".join(f"{bot['intended_weapon_share']:.0%}" for bot in after["bots"]),
            f"{run.seconds / 60:.1f}",
        )


if __name__ == "__main__":
    print_machine()
    for part in (speed, agreement, scenarios):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
