"""tossup ratings compare"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tossup.rating.cli.options import load_history, load_params
from tossup.terminal.options import AsJson, Columns, Dates, HistoryFile, Seed, SkipBad
from tossup.terminal.output import aligned, print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup.core.estimates import Estimate
    from tossup.rating.engine.fit.comparison import Comparison


def run(
    history: HistoryFile,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="REPORT.html", help="Write a report.")
    ] = None,
    train: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of the matches to fit on.")
    ] = 0.5,
    params: Annotated[
        str | None, typer.Option(metavar="FILE", help="Score these parameters, and fit nothing.")
    ] = None,
    seed: Seed = 0,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Fit each model on the earlier matches, and score its predictions of the later ones.

    Example: tossup ratings compare history.csv -o report.html
    """
    from tossup.rating.engine.fit.comparison import compare_ratings
    from tossup.rating.report.comparison import comparison_page
    from tossup.storage.outputs import check_outputs, write_text

    check_outputs([output], [history, params])
    given, matches = load_params(params), load_history(history, column, skip_bad, dates)
    with progress_bar("Fitting") as progress:
        found = compare_ratings(
            matches, train=train, parameters=given, seed=seed, progress=progress
        )
    if given:
        tell(f"If {params} was fitted on the scored matches, these figures flatter it.")
    if output:
        write_text(output, comparison_page(found, Path(history).name))
    if as_json:
        print_json(asdict(found) | {"skipped": matches.skipped})
    else:
        print_lines(_as_lines(found))


def _as_lines(comparison: Comparison) -> Iterator[str]:
    from tossup.rating.report.comparison import verdict

    rows = [("Model", "Accuracy", "Log loss", "Brier score", "Log loss above Mettle's")]
    for score in comparison.scores:
        behind = "" if score.model == "mettle" else _shown(score.behind, "+.4f")
        figures = (
            _shown(score.accuracy, ".1%"),
            _shown(score.log_loss, ".4f"),
            _shown(score.brier, ".4f"),
        )
        rows.append((score.model, *figures, behind))
    yield from aligned(rows, "<<<<<")
    yield ""
    yield (
        f"Learnt from {comparison.fitted_on:,} matches, then scored on {comparison.scored_on:,}. "
        "Each ± is half of a 95% interval."
    )
    yield verdict(comparison)


def _shown(estimate: Estimate, form: str) -> str:
    return f"{estimate.value:{form}} ± {(estimate.high - estimate.low) / 2:{form.lstrip('+')}}"
