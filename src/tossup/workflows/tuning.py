"""Searches a playlist's curves and limits in the simulator.

Trials are asked for in batches of a fixed size and told in order, so the search depends on neither
the number of workers nor their speed. To resume, it starts over and finds its runs already scored.
"""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeAlias

import optuna
from optuna.distributions import FloatDistribution

from tossup.files.checkpoints import Checkpoint
from tossup.model.errors import InputError
from tossup.model.playlist import Playlist
from tossup.simulation.figures import OVERALL
from tossup.simulation.knobs import turned
from tossup.simulation.tuned import Brief, Scored, Tuned
from tossup.workflows.scoring import Scorer
from tossup.workflows.workers import Workers

Knobs: TypeAlias = dict[str, float]

_REACH = 1.0  # the first batch spreads by a third of this
_LEADERS = 2
_PLAY_OFF_RUNS = 2  # times the search's
_SEEDS_APART = 1000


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
