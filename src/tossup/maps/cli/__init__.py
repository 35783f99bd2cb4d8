"""tossup maps"""

import typer

from tossup.maps.cli import commands

app = typer.Typer(
    no_args_is_help=True,
    help="Evolve, judge and export maps that even out a match.\n\n"
    "Example: tossup maps evolve --bot shotgun:20 --bot rifle:80 -o evened",
)
app.command("evolve")(commands.evolve_map)
app.command("judge")(commands.judge_map)
app.command("export")(commands.export_map)
