"""Runs several playlists on several seeds, on every core, and writes the logs of the first seed."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tossup.core.playlist import Playlist
from tossup.experiments.engine.plan import Plan
from tossup.parallel.workers import usable_cores
from tossup.simulation.engine.event_loop import simulate
from tossup.simulation.engine.figures import Figures, figures_of
from tossup.simulation.engine.log_replay import Demand, replay
from tossup.simulation.engine.scenario import Scenario
from tossup.simulation.engine.scenario_fit import check_fit, fitted_scenario
from tossup.simulation.files.run_logs import write_history, write_ticket_log
from tossup.study.engine.study import Rules, study_history
from tossup.study.files import Logs
from tossup.study.workflow import ratings_in

Progress = Callable[[float], None]

# In a worker: the share done of each trial, and last whether to give up.
_shared: Any = None


@dataclass(frozen=True)
class Trial:
    playlist: Playlist
    seed: int
    history: str | None = None
    ticket_log: str | None = None
    plan: Plan | None = None  # it runs in the playlist's place


def run_trials(
    source: Scenario | Demand, trials: Sequence[Trial], jobs: int | None, progress: Progress
) -> list[Figures]:
    """The figures do not depend on the number of `jobs`."""
    jobs = min(jobs or usable_cores(), len(trials))
    if jobs == 1:
        return [
            _run(source, trial, partial(_report_part, progress, at, len(trials)))
            for at, trial in enumerate(trials)
        ]
    # Polars' threads do not survive a fork.
    context = multiprocessing.get_context("spawn")
    shared = context.RawArray("d", len(trials) + 1)
    with ProcessPoolExecutor(jobs, context, _share, (shared,)) as workers:
        try:
            futures = [workers.submit(_work, source, one, at) for at, one in enumerate(trials)]
            while True:
                done, pending = wait(futures, 0.5, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                progress(sum(shared[:-1]) / len(trials))
                if not pending:
                    return [future.result() for future in futures]
        finally:
            shared[-1] = 1
            workers.shutdown(cancel_futures=True)


def _run(source: Scenario | Demand, trial: Trial, progress: Progress) -> Figures:
    if isinstance(source, Scenario):
        run = simulate(source, trial.plan or trial.playlist, trial.seed, progress)
    else:
        run = replay(source, trial.playlist, trial.seed, progress)
    if trial.history:
        write_history(run, trial.history)
    if trial.ticket_log:
        write_ticket_log(run, trial.ticket_log)
    return figures_of(run.tickets, run.rows, run.groups)


def _report_part(progress: Progress, part: int, parts: int, share: float) -> None:
    progress((part + share) / parts)


def _share(shared: Any) -> None:
    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and says to give up


def _work(source: Scenario | Demand, trial: Trial, number: int) -> Figures:
    parent = multiprocessing.parent_process()

    def note(share: float) -> None:
        if parent and not parent.is_alive():
            os._exit(1)
        if _shared[-1]:
            raise InterruptedError
        _shared[number] = share

    return _run(source, trial, note)


def fit_scenario(logs: Logs, progress: Callable[[float], None]) -> tuple[Scenario, list[str]]:
    """Also gives notes on what the logs do not show."""
    records, tickets = logs.read(progress)
    check_fit(records)
    notes: list[str] = []
    system, skill = next(iter(ratings_in(records.history, None, notes).items()))
    findings = study_history(records, {system: skill}, Rules(), tickets).findings
    name = Path(logs.history).name.partition(".")[0] or "fitted"
    scenario = fitted_scenario(name, records, skill, findings, tickets, notes)
    progress(1.0)
    return scenario, notes
