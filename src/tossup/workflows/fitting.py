"""From a history to a scenario."""

from collections.abc import Callable
from pathlib import Path

from tossup.engagement.study import Rules, study_history
from tossup.simulation.fitting import check_fit, fitted_scenario
from tossup.simulation.scenario import Scenario
from tossup.workflows.logs import Logs
from tossup.workflows.studying import ratings_in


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
