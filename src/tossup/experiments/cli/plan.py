"""tossup experiment plan"""

from __future__ import annotations

import math
import re
import textwrap
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tossup.core.errors import InputError
from tossup.core.text import short
from tossup.study.cli.study import logs_of, need_history
from tossup.terminal.options import AsJson, Columns, Dates, SkipBad, TicketLogFile
from tossup.terminal.output import print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup.experiments.workflow import PlanResult

_WASHOUT_SHARE = 1 / 6  # ten minutes of an hour: about one wait and one match


def run(
    a: Annotated[str, typer.Argument(metavar="A", help="The playlist in use.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The version to try.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PLAN.toml", help="Write the plan.")
    ],
    outcome: Annotated[
        Literal["quit", "stop", "stops_per_hour", "wait_s", "gave_up", "matches"],
        typer.Option(help="The main outcome, which decides the winner."),
    ] = "quit",
    history: Annotated[
        str | None, typer.Option(metavar="FILE", help="A past history, for the days and deciles.")
    ] = None,
    tickets: TicketLogFile = None,
    effect: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="The change to detect, such as 10% or 0.005."),
    ] = None,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="[default: the weeks needed, or 14]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="[default: the plan file's name]")] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Such as 2027-03-01T09:00, in UTC. [default: next hour]"),
    ] = None,
    block_minutes: Annotated[
        float, typer.Option(metavar="N", help="How long each block lasts.")
    ] = 60,
    washout_minutes: Annotated[
        float | None, typer.Option(metavar="N", help="Left out of each block. [default: a sixth]")
    ] = None,
    stop_hours: Annotated[
        float, typer.Option(metavar="HOURS", help="Time away that counts as a stop.")
    ] = 8,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Draws the schedule. [default: from the start]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fix the main outcome, the deciles and the schedule, and see how many days it takes.

    Example: tossup experiment plan now.toml tuned.toml --history past.csv --effect 10% -o plan.toml
    """
    from tossup.datasets.playlists import load_playlist
    from tossup.experiments.files import save_plan
    from tossup.experiments.workflow import PlanRequest, plan_experiment
    from tossup.storage.outputs import check_outputs

    need_history(history, {"--effect": effect, "--tickets": tickets, "--column": column})
    for flag, value, least, most in (
        ("--days", days, 1e-4, 2400),
        ("--block-minutes", block_minutes, 1 / 60, 1440),
        ("--washout-minutes", washout_minutes, 0, block_minutes / 2),
        ("--stop-hours", stop_hours, 0.01, 720),
    ):
        if value is not None and not least <= value <= most:
            raise InputError(f"{flag} must be from {least:.2g} to {most:g}, not {value:g}")
    check_outputs([output], [a, b, history, tickets])
    block_s = round(block_minutes * 60)
    washout_s = block_s * _WASHOUT_SHARE if washout_minutes is None else washout_minutes * 60
    size, relative = _effect(effect) if effect else (None, False)
    begins = _start(start, block_s)
    request = PlanRequest(
        name=name or re.sub(r"[^A-Za-z0-9._]+", "-", Path(output).stem).strip("-._")[:64] or "plan",
        a=load_playlist(a),
        b=load_playlist(b),
        outcome=outcome,
        start=begins,
        block_s=block_s,
        washout_s=round(washout_s, 3),
        stop_s=stop_hours * 3600,
        seed=abs(int(begins.timestamp())) if seed is None else seed,
        days=days,
        effect=size,
        relative=relative,
    )
    logs = logs_of(history, tickets, column, skip_bad, dates) if history else None
    with progress_bar("Reading") as progress:
        planned = plan_experiment(request, logs, progress)
    save_plan(planned.plan, output)
    over = ["This plan has already ended, so it can only be simulated."] * (
        planned.plan.ends_at < time.time()
    )
    for message in (*planned.notes, *over, f"Wrote {output}"):
        tell(message)
    if as_json:
        print_json(_as_json(planned))
    else:
        print_lines(line for part in _paragraphs(planned) for line in textwrap.wrap(part, 100))


def _effect(text: str) -> tuple[float, bool]:
    number = text.strip().removesuffix("%")
    try:
        size = abs(float(number))
    except ValueError:
        size = math.nan
    if not 1e-9 < size < 1e9:
        raise InputError(f"--effect takes a size above 0, such as 10% or 0.005, not {text!r:.60}")
    return (size / 100, True) if "%" in text else (size, False)


def _start(text: str | None, block_s: float) -> datetime:
    if text is None:
        step = min(block_s, 3600)
        return datetime.fromtimestamp((time.time() // step + 1) * step, UTC)
    try:
        given = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
    except ValueError:
        raise InputError(
            f"--start takes a time such as 2027-03-01T09:00, not {text!r:.60}"
        ) from None
    return given if given.tzinfo else given.replace(tzinfo=UTC)


def _paragraphs(planned: PlanResult) -> Iterator[str]:
    from tossup.experiments.engine.blocks import format_time
    from tossup.experiments.report.text import OUTCOME_FORMATS, span

    plan, power, style = planned.plan, planned.power, OUTCOME_FORMATS[planned.plan.outcome]
    yield (
        f"{plan.name}: {len(plan.schedule):,} blocks of {span(plan.block_s)} on {plan.a.name}, "
        f"from {format_time(plan.starts_at)} to {format_time(plan.ends_at)}."
    )
    yield f"The main outcome is {plan.outcome}."
    if not power:
        yield "To learn what size of effect this plan can detect, give a past --history."
        return

    def size(effect: float) -> str:
        return f"{style.change(effect)[1:]}{style.unit} ({effect / power.baseline:.1%} of baseline)"

    yield f"In the history's {power.days:.1f} days, its baseline is {style.level(power.baseline)}."
    if planned.effect and (needed := planned.days_needed) is not None:
        yield f"A change of {size(planned.effect)} takes {needed:,.1f} days to detect (80% power)."
        if needed > planned.days:
            yield "This plan is shorter than that, so it may well miss such a change."
    smallest = size(power.detectable_effect(planned.days))
    yield f"This plan's {short(planned.days)} days detect a change of {smallest} with 80% power."


def _as_json(planned: PlanResult) -> dict[str, Any]:
    power = planned.power
    return {
        "days": planned.days,
        "usual": power and power.baseline,
        "effect": planned.effect,
        "days_needed": planned.days_needed,
        "smallest_effect": power and power.detectable_effect(planned.days),
        "plan": planned.plan.model_dump(mode="json", exclude_unset=True),
    }
