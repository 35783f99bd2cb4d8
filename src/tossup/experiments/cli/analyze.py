"""tossup experiment analyze"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tossup.study.cli.study import logs_of
from tossup.terminal.options import AsJson, Columns, Dates, HistoryFile, SkipBad, TicketLogFile
from tossup.terminal.output import aligned, print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup.experiments.engine.analysis import SwitchbackAnalysis
    from tossup.experiments.engine.switchback import Contrast, Effect


def run(
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="From `tossup experiment plan`.")],
    history: HistoryFile,
    tickets: TicketLogFile = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="REPORT.html", help="Write a report.")
    ] = None,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Say what the change did, overall and by skill decile.

    Example: tossup experiment analyze plan.toml history.csv --tickets tickets.csv -o result.html
    """
    from tossup.experiments.files import load_plan
    from tossup.experiments.report.page import experiment_page
    from tossup.experiments.workflow import analyze_experiment
    from tossup.storage.outputs import check_outputs, write_text

    check_outputs([output], [plan, history, tickets])
    planned, logs = load_plan(plan), logs_of(history, tickets, column, skip_bad, dates)
    with progress_bar("Analyzing") as progress:
        analysis = analyze_experiment(planned, logs, progress)
    for warning in analysis.warnings:
        tell(f"Warning: {warning}")
    if output:
        write_text(output, experiment_page(analysis))
        tell(f"Wrote {output}")
    if as_json:
        print_json(_as_json(analysis))
    else:
        print_lines(_as_lines(analysis))


def _as_lines(analysis: SwitchbackAnalysis) -> Iterator[str]:
    from tossup.experiments.report import text as words

    def wrapped(*paragraphs: str) -> list[str]:
        return [line for one in paragraphs for line in textwrap.wrap(one, 100)]

    yield from (*wrapped(words.setting(analysis)), "")
    yield from (*wrapped(words.verdict(analysis), *words.side_effects(analysis)), "")
    for table in (words.overall, words.by_part, words.by_decile, words.by_washout):
        if (rows := table(analysis))[1:]:
            yield from (*aligned(rows, "<" + ">" * len(rows[0][1:])), "")
    yield from wrapped(words.correction(analysis), *analysis.notes)
    if analysis.winner:
        yield f"To serve the winner: tossup experiment adopt {analysis.plan.name} {analysis.winner}"


def _as_json(analysis: SwitchbackAnalysis) -> dict[str, Any]:
    plan = analysis.plan
    immediate, carried = analysis.parts or (None, None)
    return {
        "experiment": plan.name,
        "outcome": plan.outcome,
        "winner": analysis.winner,
        "withheld": analysis.withheld,
        "finished": analysis.finished,
        "blocks": len(analysis.blocks),
        "planned_blocks": len(plan.schedule),
        "comparisons": analysis.tests,
        "main": {
            **_effect(analysis.main),
            "immediate": _change(immediate),
            "carried_over": _change(carried),
            "horizon_s": analysis.horizon_s,
        },
        "attrition": {"a": 0.0, "b": 0.0} | {arm.lower(): lost for arm, lost in analysis.attrition},
        "outcomes": [
            {
                "outcome": result.outcome,
                **_effect(result.overall),
                "deciles": [{"decile": at, **_effect(e)} for at, e in enumerate(result.deciles, 1)],
            }
            for result in analysis.results
        ],
        "washouts": [{"washout_s": trim, **_effect(one)} for trim, one in analysis.by_washout],
        "warnings": analysis.warnings,
        "notes": analysis.notes,
    }


def _effect(effect: Effect | None) -> dict[str, float | None]:
    a, b, blocks = (effect.a, effect.b, effect.blocks) if effect else (None, None, None)
    return {"a": a, "b": b, **_change(effect), "blocks": blocks}


def _change(change: Contrast | None) -> dict[str, float | None]:
    names = ("effect", "low", "high", "p_value")
    if change is None:
        return dict.fromkeys(names)
    values = change.value, change.low, change.high, change.p_value
    return {
        n: value if math.isfinite(value) else None for n, value in zip(names, values, strict=True)
    }
