"""tossup handicap"""

import typer

from tossup.handicap.cli import quakec, simulate, table

app = typer.Typer(
    no_args_is_help=True,
    help="Scale damage so that everybody scores, and the better player still wins.\n\n"
    "Example: tossup handicap table scoreboard.csv",
)
app.command("table")(table.run)
app.command("simulate")(simulate.run)
app.command("quakec")(quakec.run)
