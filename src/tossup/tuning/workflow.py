"""Searches a playlist's curves and limits in the simulator.

Trials are asked for in batches of a fixed size and told in order, so the search depends on neither
the number of workers nor their speed. To resume, it starts over and finds its runs already scored.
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
from tossup.simulation.engine.figures import OVERALL, Figures, figures_of
from tossup.simulation.engine.scenario import Scenario
from tossup.tuning.engine.results import Brief, Scored, Tuned
from tossup.tuning.engine.search_space import turned

Knobs: TypeAlias = dict[str, float]

_REACH = 1.0  # the first batch spreads by a third of this
_LEADERS = 2
_PLAY_OFF_RUNS = 2  # times the search's
_SEEDS_APART = 1000


class Scorer:
    """`counted` hears how many more runs are done, or were found in the checkpoint."""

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
        text = f"{self._common}{playlist.model_dump_json()}{seed}"
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def _simulated(scenario: Scenario, playlist: Playlist, seed: int) -> list[list[Any]]:
    run = simulate(scenario, playlist, seed)
    return [
        [*group, found] for group, found in figures_of(run.tickets, run.rows, run.groups).items()
    ]


def tune(
    brief: Brief,
    workers: Workers,
    checkpoint: Checkpoint,
    progress: Callable[[float], None] = lambda _: None,
) -> Tuned:
    done = 0

    def count(runs: int) -> None:
        nonlocal done
        progress((done := done + runs) / planned_runs(brief))

    def seeds(stage: int, runs: int) -> range:
        first = (3 * brief.size.seed + stage) * _SEEDS_APART
        return range(first, first + runs)

    scorer = Scorer(brief.scenario, workers, checkpoint, count)
    trials = _search(brief, scorer, seeds(0, brief.size.runs))
    # The best of many noisy scores is partly luck, so the best few play again.
    *searched, averaged = range(len(trials))
    leaders = sorted(searched, key=lambda at: trials[at].loss)[:_LEADERS]
    lawful = min(searched, key=lambda at: _rank(trials[at]))
    finalists = list(dict.fromkeys([0, *leaders, lawful, averaged]))
    playlists = [trials[at].playlist for at in finalists]
    again = _scored(brief, scorer, playlists, seeds(1, _PLAY_OFF_RUNS * brief.size.runs))
    judged = {at: _joined(trials[at], more) for at, more in zip(finalists, again, strict=True)}
    chosen = min(judged, key=lambda at: _rank(judged[at]))
    (fresh,) = _scored(brief, scorer, [trials[chosen].playlist], seeds(2, brief.size.fresh_runs))
    progress(1.0)
    return Tuned(trials, chosen, judged[chosen], fresh)


def planned_runs(brief: Brief) -> int:
    batches = 2 + brief.size.trials // brief.size.batch  # each looks up the reference
    choosing = brief.size.trials + batches + (_LEADERS + 4) * _PLAY_OFF_RUNS
    return choosing * brief.size.runs + 2 * brief.size.fresh_runs


def _search(brief: Brief, scorer: Scorer, seeds: Sequence[int]) -> list[Scored]:
    tried: list[tuple[Knobs, Scored]] = []

    def attempt(settings: Sequence[Knobs]) -> list[Scored]:
        playlists = [
            turned(brief.playlist, knobs) if knobs else brief.playlist for knobs in settings
        ]
        scored = _scored(brief, scorer, playlists, seeds)
        tried.extend(zip(settings, scored, strict=True))
        return scored

    def best(count: int) -> Knobs:
        leaders = [knobs for knobs, _ in sorted(tried, key=lambda pair: pair[1].loss)[:count]]
        return {knob: fmean(one.get(knob, 0) for one in leaders) for knob in brief.knobs}

    _check_reference(attempt(_first_tries(brief)[: brief.size.trials - 1])[0])
    study, space = _study_around(best(2), brief)
    while left := brief.size.trials - 1 - len(tried):
        asked = [study.ask(dict(space)) for _ in range(min(brief.size.batch, left))]
        settings = [{knob: min(1, max(-1, x)) for knob, x in one.params.items()} for one in asked]
        for one, scored in zip(asked, attempt(settings), strict=True):
            study.tell(one, scored.loss)
    attempt([best(max(2, brief.size.trials // 8))])  # the luck of the best trials averages out
    return [scored for _, scored in tried]


def _study_around(centre: Knobs, brief: Brief) -> tuple[optuna.Study, dict[str, FloatDistribution]]:
    """CMA-ES moves by whole batches, so one lucky score misleads it less than it would TPE."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {knob: FloatDistribution(x - _REACH, x + _REACH) for knob, x in centre.items()}
    sampler = optuna.samplers.CmaEsSampler(seed=brief.size.seed % 2**32, popsize=brief.size.batch)
    study = optuna.create_study(sampler=sampler)
    # The sampler starts in the middle of the space, which it learns from a finished trial.
    study.add_trial(optuna.create_trial(params=centre, distributions=dict(space), value=1))
    return study, space


def _first_tries(brief: Brief) -> list[Knobs]:
    """The playlist as given, and then more and less patient ones, which outline the trade-off."""
    hurrying = [knob for knob in brief.knobs if knob.endswith((".pace", "wait.weight"))]
    opening = [knob for knob in brief.knobs if knob.startswith("limits") and knob.endswith("start")]
    tries = [dict.fromkeys(hurrying, turn) for turn in (-0.7, -0.35, 0.35, 0.7) if hurrying]
    if "costs.wait.weight" in brief.knobs and opening:  # costs alone may do what the limits did
        tries += [{"costs.wait.weight": w} | dict.fromkeys(opening, 0.7) for w in (-0.6, -0.3, 0)]
    return [{}, *tries]


def _scored(
    brief: Brief, scorer: Scorer, playlists: Sequence[Playlist], seeds: Sequence[int]
) -> list[Scored]:
    reference, *runs = scorer.score([brief.reference, *playlists], seeds)
    return [Scored(brief, *pair, reference) for pair in zip(playlists, runs, strict=True)]


def _check_reference(first: Scored) -> None:
    brief = first.brief
    for figure in (brief.goal.figure, *(one.figure for one in brief.requirements)):
        if not any(figure in run[OVERALL] for run in first.reference):
            raise InputError(
                f"{brief.reference.name} gives no {figure} in {brief.scenario.name}. "
                "Check with tossup simulate that it makes matches, and which figures it has"
            )


def _joined(first: Scored, second: Scored) -> Scored:
    runs, reference = [*first.runs, *second.runs], [*first.reference, *second.reference]
    return Scored(first.brief, first.playlist, runs, reference)


def _rank(scored: Scored) -> tuple[bool, float]:
    return not scored.meets_all, scored.loss
