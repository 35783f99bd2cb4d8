"""tossup ratings"""

import typer

from tossup.rating.cli import fit, record, replay

app = typer.Typer(
    no_args_is_help=True,
    help="""Rate players from a history of matches.

    Example: tossup ratings replay history.csv
    """,
)
app.command("replay")(replay.run)
app.command("record")(record.run)
app.command("fit")(fit.fit)
app.command("compare")(fit.compare)
