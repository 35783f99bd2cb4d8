"""tossup study"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tossup.core.errors import InputError
from tossup.rating.cli.options import Params, load_params
from tossup.terminal.options import AsJson, Columns, Dates, HistoryFile, SkipBad, column_mapping
from tossup.terminal.output import print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup.study.files import Logs


def run(
    history: HistoryFile,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="REPORT.html", help="Write a report.")
    ] = None,
    factor: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Study this column too, as known before the match."),
    ] = None,
    outcome: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="quit, stop, or any column of yes and no."),
    ] = None,
    tickets: Annotated[
        str | None, typer.Option(metavar="LOG", help="A ticket log, to see who gives up waiting.")
    ] = None,
    smallest_effect: Annotated[
        float, typer.Option(metavar="POINTS", help="The smallest effect of interest, in % points.")
    ] = 1.0,
    stop_hours: Annotated[
        float, typer.Option(metavar="HOURS", help="Time away that counts as a stop.")
    ] = 8.0,
    stomp: Annotated[
        float,
        typer.Option(metavar="SHARE", help="In a stomp the losers score this share at most."),
    ] = 0.5,
    costs: Annotated[
        str | None,
        typer.Option(metavar="OUT.toml", help="Write --playlist with fitted cost curves."),
    ] = None,
    playlist: Annotated[
        str | None, typer.Option(metavar="FILE", help="The playlist or preset for --costs.")
    ] = None,
    params: Params = None,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Find out what makes players quit a match, or stop playing.

    Example: tossup study history.csv -o report.html
    """
    from tossup.datasets.playlists import load_playlist, write_with_costs
    from tossup.storage.outputs import check_outputs, write_text
    from tossup.study.cli import output as study_output
    from tossup.study.engine.cost_curves import proposed_costs
    from tossup.study.engine.study import StudySettings
    from tossup.study.files import ReadOptions
    from tossup.study.report.page import study_page
    from tossup.study.workflow import run_study

    if bool(costs) != bool(playlist):
        raise InputError("--costs OUT.toml and --playlist FILE go together; give both or neither")
    for flag, value, most in (
        ("--smallest-effect", smallest_effect, 100),
        ("--stop-hours", stop_hours, 24 * 366),
        ("--stomp", stomp, 1),
    ):
        if not 0 < value < most:
            raise InputError(f"{flag} must be above 0 and below {most:,}, not {value:g}")
    check_outputs([output, costs], [history, tickets, playlist, params])
    original, parameters = load_playlist(playlist) if playlist else None, load_params(params)
    request = ReadOptions(
        factors=factor or (),
        outcomes=outcome or (),
        columns=column_mapping(column),
        skip_bad=skip_bad,
        dates=dates,
    )
    rules = StudySettings(smallest_effect / 100, stop_hours * 3600, stomp)
    with progress_bar("Studying") as progress:
        study = run_study(history, request, rules, tickets, parameters, progress)
    if output:
        write_text(output, study_page(study, Path(history).name))
        tell(f"Wrote {output}")
    proposed = None
    if costs and playlist and original:
        proposed = proposed_costs(study.findings, original)
        write_with_costs(playlist, original, proposed.curves, costs)
        tell(f"Wrote {costs}")
    if as_json:
        print_json(study_output.as_json(study, proposed))
    else:
        print_lines(study_output.as_lines(study, proposed))


def logs_of(
    history: str, tickets: str | None, columns: Sequence[str] | None, skip_bad: bool, dates: Dates
) -> Logs:
    from tossup.study.files import Logs, ReadOptions

    request = ReadOptions(columns=column_mapping(columns), skip_bad=skip_bad, dates=dates)
    return Logs(history, tickets, request)


def need_history(history: str | None, given: dict[str, object]) -> None:
    for flag in (flag for flag, value in given.items() if value and not history):
        raise InputError(f"{flag} needs a past history; add --history FILE")
