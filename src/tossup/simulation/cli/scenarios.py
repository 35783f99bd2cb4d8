"""tossup scenarios"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from tossup.core.errors import InputError
from tossup.study.cli.study import logs_of, need_history
from tossup.terminal.options import Columns, Dates, SkipBad, TicketLogFile
from tossup.terminal.output import print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup.simulation.engine.scenario import Scenario
    from tossup.study.files import Logs


def run(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The scenario to print.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="FILE", help="Print a scenario fitted to this history.")
    ] = None,
    tickets: TicketLogFile = None,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
) -> None:
    """List the simulator's scenarios, print one to start from, or fit one to your history.

    Example: tossup scenarios midsize > mine.toml
    """
    from tossup.matching.cli.presets import list_or_print
    from tossup.simulation.files.scenarios import scenario_files, scenario_text

    need_history(history, {"--tickets": tickets, "--column": column})
    if not history:
        list_or_print(scenario_files(), name, "scenario")
    elif name:
        raise InputError("give a scenario's name or --history, not both")
    else:
        scenario = fitted(logs_of(history, tickets, column, skip_bad, dates))
        print_lines(["# Fitted to a history.", *scenario_text(scenario).splitlines()])


def fitted(logs: Logs) -> Scenario:
    from tossup.simulation.workflow import fit_scenario

    with progress_bar("Fitting") as progress:
        scenario, notes = fit_scenario(logs, progress)
    for note in notes:
        tell(note)
    return scenario
