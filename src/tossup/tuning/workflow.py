"""Searches a playlist's curves and limits in the simulator, with CMA-ES.

Trials are asked for in batches of a fixed size and told in order, so the search depends on neither
the number of workers nor their speed. To resume, it starts over and finds its runs in the
checkpoint. The best few are then run again to choose one, which is tested on held-out seeds.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from statistics import fmean
from typing import Any, TypeAlias

import optuna
from optuna.distributions import FloatDistribution

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.parallel.checkpoints import Checkpoint
from tossup.parallel.workers import Workers
from tossup.simulation.engine.event_loop import simulate
from tossup.simulation.engine.results import OVERALL, Figures, figures_of
from tossup.simulation.engine.scenario import Scenario
from tossup.tuning.engine.results import ScoredPlaylist, SearchBudget, TuningProblem, TuningResult
from tossup.tuning.engine.search_space import apply_parameters

Point: TypeAlias = dict[str, float]

_RADIUS = 1.0  # half the search range; CMA-ES starts with a third of it as its step size
_LEADERS = 2  # finalists by loss; each more costs as much as two trials
_FINAL_RUNS = 2  # times the search's runs, so that new seeds outweigh the lucky ones
_SEEDS_APART = 1000  # more than any stage has runs, so that stages share no seed
_TRIALS_PER_ELITE = 8  # the last trial is the mean of the best eighth, to average out their luck


class CachedSimulator:
    """Simulates what the checkpoint lacks. `counted` is told how many more runs are done."""

    def __init__(
        self,
        scenario: Scenario,
        workers: Workers,
        checkpoint: Checkpoint,
        counted: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._scenario, self._workers = scenario, workers
        self._checkpoint, self._counted = checkpoint, counted
        self._common = version("tossup") + scenario.model_dump_json()

    def score(self, playlists: Sequence[Playlist], seeds: Sequence[int]) -> list[list[Figures]]:
        """[playlist][seed]"""
        known = self._checkpoint.results
        pairs = {self._key(one, seed): (one, seed) for one in playlists for seed in seeds}
        new = [key for key in pairs if key not in known]
        self._counted(len(playlists) * len(seeds) - len(new))
        jobs = [partial(_simulated, self._scenario, *pairs[key]) for key in new]
        for at, figures in self._workers.run(jobs):
            self._checkpoint.add(new[at], figures)
            self._counted(1)
        return [
            [{(kind, name): found for kind, name, found in known[self._key(one, s)]} for s in seeds]
            for one in playlists
        ]

    def _key(self, playlist: Playlist, seed: int) -> str:
        """Stored: it depends on the release, the files' keys and the seed, and no other name."""
        text = f"{self._common}{playlist.model_dump_json()}{seed}"
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def _simulated(scenario: Scenario, playlist: Playlist, seed: int) -> list[list[Any]]:
    run = simulate(scenario, playlist, seed)
    figures = figures_of(run.tickets, run.rows, run.groups)
    return [[*group, found] for group, found in figures.items()]


def tune(
    problem: TuningProblem,
    workers: Workers,
    checkpoint: Checkpoint,
    progress: Callable[[float], None] = lambda _: None,
) -> TuningResult:
    done = 0

    def count(runs: int) -> None:
        nonlocal done
        progress((done := done + runs) / planned_runs(problem))

    def seeds(stage: int, runs: int) -> range:
        first = (3 * problem.budget.seed + stage) * _SEEDS_APART
        return range(first, first + runs)

    simulator = CachedSimulator(problem.scenario, workers, checkpoint, count)
    trials = _search(problem, simulator, seeds(0, problem.budget.runs))
    # The best of many noisy scores is partly luck, so the best few run again (the winner's curse).
    *searched, averaged = range(len(trials))
    leaders = sorted(searched, key=lambda at: trials[at].loss)[:_LEADERS]
    feasible = min(searched, key=lambda at: _rank(trials[at]))
    finalists = list(dict.fromkeys([0, *leaders, feasible, averaged]))
    playlists = [trials[at].playlist for at in finalists]
    again = _scored(problem, simulator, playlists, seeds(1, _FINAL_RUNS * problem.budget.runs))
    judged = {at: _joined(trials[at], more) for at, more in zip(finalists, again, strict=True)}
    chosen = min(judged, key=lambda at: _rank(judged[at]))
    (fresh,) = _scored(
        problem, simulator, [trials[chosen].playlist], seeds(2, problem.budget.fresh_runs)
    )
    progress(1.0)
    return TuningResult(trials, chosen, judged[chosen], fresh)


def planned_runs(problem: TuningProblem) -> int:
    batches = 2 + problem.budget.trials // problem.budget.batch  # each looks up the reference
    choosing = problem.budget.trials + batches + (_LEADERS + 4) * _FINAL_RUNS
    return choosing * problem.budget.runs + 2 * problem.budget.fresh_runs


def _search(
    problem: TuningProblem, simulator: CachedSimulator, seeds: Sequence[int]
) -> list[ScoredPlaylist]:
    tried: list[tuple[Point, ScoredPlaylist]] = []

    def attempt(settings: Sequence[Point]) -> list[ScoredPlaylist]:
        playlists = [
            apply_parameters(problem.playlist, parameters) if parameters else problem.playlist
            for parameters in settings
        ]
        scored = _scored(problem, simulator, playlists, seeds)
        tried.extend(zip(settings, scored, strict=True))
        return scored

    def best(count: int) -> Point:
        leaders = [point for point, _ in sorted(tried, key=lambda pair: pair[1].loss)[:count]]
        return {name: fmean(one.get(name, 0) for one in leaders) for name in problem.parameters}

    _check_reference(attempt(_initial_design(problem)[: problem.budget.trials - 1])[0])
    study, space = _study_around(best(2), problem.budget)
    while left := problem.budget.trials - 1 - len(tried):
        asked = [study.ask(dict(space)) for _ in range(min(problem.budget.batch, left))]
        settings = [{name: min(1, max(-1, x)) for name, x in one.params.items()} for one in asked]
        for one, scored in zip(asked, attempt(settings), strict=True):
            study.tell(one, scored.loss)
    attempt([best(max(2, problem.budget.trials // _TRIALS_PER_ELITE))])
    return [scored for _, scored in tried]


def _study_around(
    centre: Point, budget: SearchBudget
) -> tuple[optuna.Study, dict[str, FloatDistribution]]:
    """CMA-ES moves by whole batches, so one lucky score misleads it less than it would TPE."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: FloatDistribution(x - _RADIUS, x + _RADIUS) for name, x in centre.items()}
    sampler = optuna.samplers.CmaEsSampler(seed=budget.seed % 2**32, popsize=budget.batch)
    study = optuna.create_study(sampler=sampler)
    # The sampler starts in the middle of the space, which it learns from a finished trial.
    study.add_trial(optuna.create_trial(params=centre, distributions=dict(space), value=1))
    return study, space


def _initial_design(problem: TuningProblem) -> list[Point]:
    """The playlist as given, then slower and faster ones along the trade-off."""
    speeding = [name for name in problem.parameters if name.endswith((".pace", "wait.weight"))]
    opening = [
        name for name in problem.parameters if name.startswith("limits") and name.endswith("start")
    ]
    points = [dict.fromkeys(speeding, value) for value in (-0.7, -0.35, 0.35, 0.7) if speeding]
    if "costs.wait.weight" in problem.parameters and opening:  # try costs in place of limits
        points += [{"costs.wait.weight": w} | dict.fromkeys(opening, 0.7) for w in (-0.6, -0.3, 0)]
    return [{}, *points]


def _scored(
    problem: TuningProblem,
    simulator: CachedSimulator,
    playlists: Sequence[Playlist],
    seeds: Sequence[int],
) -> list[ScoredPlaylist]:
    reference, *runs = simulator.score([problem.reference, *playlists], seeds)
    return [ScoredPlaylist(problem, *pair, reference) for pair in zip(playlists, runs, strict=True)]


def _check_reference(first: ScoredPlaylist) -> None:
    problem = first.problem
    for figure in (problem.objective.figure, *(one.figure for one in problem.requirements)):
        if not any(figure in run[OVERALL] for run in first.reference):
            raise InputError(
                f"{problem.reference.name} gives no {figure} in {problem.scenario.name}. "
                "Check with tossup simulate that it makes matches, and which figures it has"
            )


def _joined(first: ScoredPlaylist, second: ScoredPlaylist) -> ScoredPlaylist:
    runs, reference = [*first.runs, *second.runs], [*first.reference, *second.reference]
    return ScoredPlaylist(first.problem, first.playlist, runs, reference)


def _rank(scored: ScoredPlaylist) -> tuple[bool, float]:
    return not scored.meets_all, scored.loss
