"""tossup ratings fit"""

from typing import Annotated

import typer

import tossup
from tossup.rating.cli.options import load_history
from tossup.terminal.options import AsJson, Columns, Dates, HistoryFile, SkipBad
from tossup.terminal.output import aligned, print_json, print_lines, progress_bar


def run(
    history: HistoryFile,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PARAMS.toml", help="The file to write.")
    ],
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Fit the parameters of every model to your game.

    Example: tossup ratings fit history.csv -o fitted.toml
    """
    from tossup.rating.engine.fit.comparison import log_loss
    from tossup.rating.engine.parameters import as_document
    from tossup.rating.engine.ratings import MODELS
    from tossup.storage.outputs import check_outputs

    check_outputs([output], [history])
    matches = load_history(history, column, skip_bad, dates)
    with progress_bar("Fitting") as progress:
        fitted = tossup.fit_ratings(matches, progress=progress)
    tossup.save_parameters(fitted, output)
    losses = {
        model: {
            "unfitted": log_loss(matches, model, None),
            "fitted": log_loss(matches, model, fitted),
        }
        for model in MODELS
    }
    if as_json:
        counts = {"matches": len(matches), "skipped": matches.skipped}
        print_json(counts | {"log_loss": losses, "parameters": as_document(fitted)})
        return
    rows = [(model, *(f"{loss:.4f}" for loss in pair.values())) for model, pair in losses.items()]
    print_lines(
        [
            *aligned([("Log loss", "Unfitted", "Fitted"), *rows], "<>>"),
            "",
            f"These are on the {len(matches):,} matches that were fitted, so they flatter the fit; "
            "`tossup ratings compare` is the fair test.",
            f"Wrote {output}. Use it with --params.",
        ]
    )
