"""Patience that follows the population, against fixed widening that got the same tuning.

    python -m benchmarks.following [CHECKPOINT]

It takes about an hour on two cores. With a checkpoint's name it can be interrupted.
"""

import sys
from collections import deque
from functools import partial
from statistics import median

import numpy as np

import tossup
from tossup.core.estimates import Estimate, mean_of
from tossup.core.ticket_log import MATCHED
from tossup.matching.engine.demand.traffic import TrafficTracker, expected_waits
from tossup.parallel.checkpoints import Checkpoint
from tossup.parallel.workers import open_workers
from tossup.simulation.engine.event_loop import simulate
from tossup.simulation.engine.scenario import resized
from tossup.simulation.files.scenarios import load_scenario
from tossup.storage.documents import as_toml
from tossup.tuning.engine import search_space
from tossup.tuning.engine.objectives import Objective, read_objective
from tossup.tuning.engine.results import SearchBudget, tuning_problem
from tossup.tuning.workflow import CachedSimulator, tune

SCENARIO = resized(load_scenario("midsize"), days=1)
PRESET = tossup.load_playlist("4v4")
THIN = "oceania, brazil"
FIGURES = ("wait_s", "team_gap", "personal_gap", "ping")
FRESH_SEEDS = range(9000, 9010)


def tuned(playlist, against, thin_bound, other_bound, workers, checkpoint):
    """The shortest wait in thin regions, at little cost to anyone."""
    wanted = [f"{figure} < {thin_bound} in {THIN}" for figure in FIGURES[1:]]
    wanted += [f"{figure} < {other_bound} in regions, deciles" for figure in FIGURES]
    objective = f"wait_s in {THIN}"
    problem = tuning_problem(
        SCENARIO, playlist, against, objective, wanted, (), SearchBudget(fresh_runs=0)
    )
    found = tune(problem, workers, checkpoint)
    print(
        f"Trial {found.chosen + 1} of {problem.budget.trials}:\n{as_toml(found.judged.playlist)}",
        flush=True,
    )
    return found.judged.playlist


def ratio(objective, runs, baseline):
    logs = mean_of(
        [np.log(objective.of([a]) / objective.of([b])) for a, b in zip(runs, baseline, strict=True)]
    )
    return Estimate(*np.exp([logs.value, logs.low, logs.high]))


def shown(estimate):
    return f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"


def compare(name, runs, baseline):
    print(f"\nFollowing over {name}, on {len(runs)} fresh seeds")
    for where in (THIN, "oceania", "brazil", "everyone"):
        for figure in FIGURES:
            objective = read_objective(f"{figure} in {where}", SCENARIO)
            values = f"{objective.of(runs):8.3f} {objective.of(baseline):8.3f}"
            print(f"  {where:16} {figure:13} {values}  {shown(ratio(objective, runs, baseline))}")
    groups = [group for group in runs[0] if group[0] != "overall"]
    for figure in FIGURES:
        ratios = {group: ratio(Objective(figure, [group]), runs, baseline) for group in groups}
        worst = max(ratios, key=lambda group: ratios[group].high)
        doubtful = [f"{kind} {which}" for (kind, which), r in ratios.items() if r.high >= 1.1]
        print(f"  {figure}: worst {worst} {shown(ratios[worst])}; may be 10% worse: {doubtful}")


def estimates(playlist, seed):
    """For each matched ticket: its groups, its wait, the estimate, and the recent median."""
    run = simulate(SCENARIO, playlist, seed)
    log, interval = run.tickets, SCENARIO.passes.interval_s
    first = np.flatnonzero(np.diff(log.ticket, prepend=-1))
    parties = [run.queued[a:b] for a, b in zip(first, [*first[1:], len(log)], strict=True)]
    waits, matched = log.waited_s[first], log.status[first] == MATCHED
    came = np.ceil((log.queued_at[first] - run.start) / interval)
    went = np.round((log.queued_at[first] + waits - run.start) / interval)
    watch, recent, told = TrafficTracker(0.0), deque(maxlen=1000), np.full((2, len(first)), np.nan)
    for tick in range(int(came.max()) + 1):
        if len(new := np.flatnonzero(came == tick)):
            tickets = [tossup.Ticket(parties[at]) for at in new]
            told[0, new] = expected_waits(watch.traffic, tickets, playlist)
            told[1, new] = median(recent) if recent else np.nan
            watch.arrived += tickets
        watch.update(tick * interval, playlist)
        for at in np.flatnonzero(matched & (went == tick)):
            watch.matched.append(tossup.Ticket(parties[at], waited_s=waits[at]))
            recent.append(waits[at])
    groups = log.region[first], run.groups.decile[log.player[first]]
    return np.array([*groups, waits, *told])[:, matched & ~np.isnan(told).any(axis=0)]


def judge_estimates(playlist, workers):
    runs = [
        rows for _, rows in workers.run([partial(estimates, playlist, s) for s in FRESH_SEEDS[:4]])
    ]
    print("\nEstimated waits, on 4 fresh seeds")
    groups = [(0, at, region.name) for at, region in enumerate(SCENARIO.regions)]
    groups += [(1, at, f"decile {at + 1}") for at in range(10)]
    for row, name in ((3, "from the traffic"), (4, "the recent median")):

        def off(among, row=row):
            return mean_of([np.median(r[row, among(r)]) / np.median(r[2, among(r)]) for r in runs])

        ratios = {text: off(lambda r, by=by, at=at: r[by] == at) for by, at, text in groups}
        worst = max(ratios, key=lambda text: abs(np.log(ratios[text].value)))
        misses = mean_of([np.median(np.abs(r[row] / np.maximum(r[2], 1e-3) - 1)) for r in runs])
        print(f"  {name}: median estimate over median wait {shown(off(lambda r: r[2] >= 0))}")
        print(f"    furthest off: {worst} {shown(ratios[worst])}")
        print(f"    a single ticket's miss, as a share of its wait, at the median: {shown(misses)}")


def main():
    checkpoint = Checkpoint(*sys.argv[1:2])
    follower = search_space.following(PRESET)
    with open_workers(None, None) as workers:
        fixed = tuned(PRESET, PRESET, "1.1x", "1.1x", workers, checkpoint)
        following = tuned(follower, fixed, "1x", "1.05x", workers, checkpoint)
        scorer = CachedSimulator(SCENARIO, workers, checkpoint)
        own, best_fixed, preset = scorer.score([following, fixed, PRESET], FRESH_SEEDS)
        compare("the tuned fixed playlist", own, best_fixed)
        compare("the preset", own, preset)
        hurried = search_space.apply_parameters(following, {"costs.wait.weight": 0.25})
        compare(
            "the tuned fixed playlist, if hurried",
            scorer.score([hurried], FRESH_SEEDS)[0],
            best_fixed,
        )
        judge_estimates(following, workers)


if __name__ == "__main__":
    main()
