"""Runs playlists on several seeds and cores, writes their logs, and fits a scenario to logs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tossup.core.playlist import Playlist
from tossup.experiments.engine.plan import Plan
from tossup.parallel.workers import Progress, run_with_progress
from tossup.simulation.engine.event_loop import simulate
from tossup.simulation.engine.log_replay import LoggedDemand, replay
from tossup.simulation.engine.results import Figures, figures_of
from tossup.simulation.engine.scenario import Scenario
from tossup.simulation.engine.scenario_fit import check_fit, fitted_scenario
from tossup.simulation.files.run_logs import write_history, write_ticket_log
from tossup.study.engine.study import StudySettings, study_history
from tossup.study.files import Logs
from tossup.study.workflow import ratings_in
from tossup.warmup import load_simulation_kernels


@dataclass(frozen=True)
class RunRequest:
    playlist: Playlist
    seed: int
    history: str | None = None
    ticket_log: str | None = None
    plan: Plan | None = None  # runs instead of the playlist


def run_all(
    source: Scenario | LoggedDemand,
    runs: Sequence[RunRequest],
    jobs: int | None,
    progress: Progress,
) -> list[Figures]:
    """The figures do not depend on the number of `jobs`."""
    if len(runs) > 1:
        load_simulation_kernels()
    return run_with_progress([partial(_run, source, wanted) for wanted in runs], jobs, progress)


def _run(source: Scenario | LoggedDemand, wanted: RunRequest, progress: Progress) -> Figures:
    if isinstance(source, Scenario):
        run = simulate(source, wanted.plan or wanted.playlist, wanted.seed, progress)
    else:
        run = replay(source, wanted.playlist, wanted.seed, progress)
    if wanted.history:
        write_history(run, wanted.history)
    if wanted.ticket_log:
        write_ticket_log(run, wanted.ticket_log)
    return figures_of(run.tickets, run.rows, run.groups)


def fit_scenario(logs: Logs, progress: Progress) -> tuple[Scenario, list[str]]:
    """Also gives notes on what the logs do not show."""
    records, tickets = logs.read(progress)
    check_fit(records)
    notes: list[str] = []
    system, skill = next(iter(ratings_in(records.history, None, notes).items()))
    findings = study_history(records, {system: skill}, StudySettings(), tickets).findings
    name = Path(logs.history).name.partition(".")[0] or "fitted"
    scenario = fitted_scenario(name, records, skill, findings, tickets, notes)
    progress(1.0)
    return scenario, notes
