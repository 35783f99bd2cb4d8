"""tossup quake"""

import typer

from tossup.games.cli import importer as game_import
from tossup.games.cli import watch

app = typer.Typer(
    no_args_is_help=True,
    help="Ratings and fair teams from a Quake 3, OpenArena or Urban Terror server.\n\n"
    "Example: tossup quake import games.log -o history.csv",
)
app.command("import")(game_import.run)
app.command("watch")(watch.run)
