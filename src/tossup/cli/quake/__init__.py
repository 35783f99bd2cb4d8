"""tossup quake"""

import typer

from tossup.cli.quake import importing, watch

app = typer.Typer(
    no_args_is_help=True,
    help="Ratings and fair teams from a Quake 3, OpenArena or Urban Terror server.\n\n"
    "Example: tossup quake import games.log -o history.csv",
)
app.command("import")(importing.run)
app.command("watch")(watch.run)
