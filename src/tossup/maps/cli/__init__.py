"""tossup maps"""

import typer

from tossup.maps.cli import evolve, export, judge

app = typer.Typer(
    no_args_is_help=True,
    help="Evolve, judge and export maps that even out a match.\n\n"
    "Example: tossup maps evolve --bot shotgun:20 --bot rifle:80 -o evened",
)
app.command("evolve")(evolve.run)
app.command("judge")(judge.run)
app.command("export")(export.run)
