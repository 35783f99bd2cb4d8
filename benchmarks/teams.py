"""The time and quality of team splits, on simulated clubs: python -m benchmarks.teams"""

import logging
import os
import random
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import fmean, pstdev

from benchmarks.measuring import print_heading, print_machine, print_row, run_tossup
from tossup import Player, Ticket, split_teams

SKILLS = {
    "Elo": lambda rng: rng.gauss(1500, 200),
    "0 to 100": lambda rng: rng.randint(0, 100),
    "1 to 10": lambda rng: rng.randint(1, 10),
    "outliers": lambda rng: rng.gauss(1500, 200) * rng.choice([1] * 6 + [0.01, 30]),
    "heavy tail": lambda rng: rng.lognormvariate(0, 2),
}
TEAMS = (2, 3, 4, 5, 6, 8, 12)
CLUBS, RUNS = 40, 5


def club(rng, size, skill, avoids=0, parties=0):
    """A fifth are newcomers and a fifth medics. Each player avoids `avoids` others on average."""
    names = [f"p{number}" for number in range(size)]
    players = [
        Player(
            name,
            skill(rng),
            games_played=0 if rng.random() < 0.2 else 100,
            roles=["medic" if rng.random() < 0.2 else "any"],
            avoid=[other for other in names if rng.random() < avoids / size],
        )
        for name in names
    ]
    return [Ticket(players[2 * n : 2 * n + 2]) for n in range(parties)] + players[2 * parties :]


def worst_times():
    """Returns the slowest case that has no parties."""
    print_heading("Teams", "Splits", "Mean CPU s", "Worst CPU s", "Exact, 3 options", "Exact, 50")
    slowest = (0,)
    for teams in TEAMS:
        rng, times, exact = random.Random(teams), [], {3: [], 50: []}
        extras = ((0, 0), (0.5, 3), (4, 0))
        for size, skill, extra, options in product((23, 24), SKILLS.values(), extras, exact):
            players = club(rng, size, skill, *extra)
            started = time.process_time()
            exact[options].append(split_teams(players, teams, options=options)[0].exact)
            times.append(time.process_time() - started)
            if not extra[1] and times[-1] > slowest[0]:
                slowest = times[-1], players, teams, options
        shares = (f"{fmean(flags):.0%}" for flags in exact.values())
        print_row(teams, len(times), f"{fmean(times):.2f}", f"{max(times):.2f}", *shares)
    return slowest[1:]


def command_cpu_s(players, teams, options):
    rows = [f"{p.id},{p.skill},{p.games_played},{p.roles[0]},{';'.join(p.avoid)}" for p in players]
    with tempfile.TemporaryDirectory() as folder:
        pool = Path(folder, "pool.csv")
        pool.write_text("\n".join(["id,skill,games_played,role,avoid", *rows]))
        before = os.times()
        for _ in range(RUNS):
            run_tossup("teams", pool, "--teams", teams, "--options", options)
        after = os.times()
    spent = after.children_user + after.children_system
    spent -= before.children_user + before.children_system
    return spent / RUNS


def lopsided(split, names):
    counts = [len(names.intersection(team)) for team in split.teams]
    return max(counts) - min(counts) > 1


def measures(players, split, teams):
    skill = {player.id: player.skill for player in players}
    deviations = [pstdev(skill[name] for name in team) for team in split.teams]
    return (
        split.gap,
        max(deviations) - min(deviations),
        lopsided(split, set(sorted(skill, key=skill.get)[-teams:])),
        lopsided(split, {player.id for player in players if not player.games_played}),
        lopsided(split, {player.id for player in players if "medic" in player.roles}),
    )


def quality():
    """The baseline is the split with the least gap, which looks at the means alone."""
    print_heading(
        "Shape", "Split", "Gap", "Range of deviations", "Stars uneven", "Newcomers", "Medics"
    )
    for teams, size in ((2, 4), (2, 6), (2, 12), (4, 6), (8, 3)):
        rng = random.Random(size)
        clubs = [club(rng, teams * size, SKILLS["Elo"]) for _ in range(CLUBS)]
        for name, spread in (("Least gap", False), ("Default", True)):
            firsts = [split_teams(one, teams, options=1, spread=spread)[0] for one in clubs]
            rows = [measures(*pair, teams) for pair in zip(clubs, firsts, strict=True)]
            gap, deviations, *shares = map(fmean, zip(*rows, strict=True))
            cells = (f"{gap:.1f}", f"{deviations:.0f}", *(f"{share:.0%}" for share in shares))
            print_row(f"{teams} teams of {size}", name, *cells)


if __name__ == "__main__":
    logging.getLogger("tossup").setLevel(logging.ERROR)
    print_machine()
    slowest, *settings = worst_times()
    print(
        f"\nThe whole command: {command_cpu_s(slowest, *settings):.2f} CPU s for the slowest "
        f"without parties, and {command_cpu_s(slowest[:2], 2, 1):.2f} for two players"
    )
    quality()
