"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import logging
import sys
from typing import Annotated

import typer

from tossup.cli import (
    db,
    demo,
    experiment,
    game_import,
    handicap,
    keys,
    maps,
    match,
    presets,
    quake,
    ratings,
    scenarios,
    serve,
    simulate,
    study,
    teams,
    tune,
)
from tossup.cli.output import tell
from tossup.model.errors import TossupError

app = typer.Typer(
    name="tossup",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("demo")(demo.run)
app.command("match")(match.run)
app.command("teams")(teams.run)
app.command("import")(game_import.run)
app.add_typer(ratings.app, name="ratings")
app.command("study")(study.run)
app.command("simulate")(simulate.run)
app.command("tune")(tune.run)
app.add_typer(experiment.app, name="experiment")
app.add_typer(handicap.app, name="handicap")
app.add_typer(quake.app, name="quake")
app.add_typer(maps.app, name="maps")
app.command("serve")(serve.run)
app.add_typer(keys.app, name="keys")
app.add_typer(db.app, name="db")
app.command("presets")(presets.run)
app.command("scenarios")(scenarios.run)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tossup {version('tossup')}", flush=True)
        raise typer.Exit


@app.callback()
def _tossup(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fair matches for multiplayer shooters.

    Example: tossup demo
    """


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def main() -> None:
    log = logging.getLogger("tossup")
    log.handlers = [_Teller()]
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # names come in every script, which only UTF-8 holds
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="tossup")
    except TossupError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except OSError as error:  # such as a full disk under standard output
        tell(f"Error: {error}")
        sys.stdout = None  # or leaving would try to write it again
        sys.exit(2)
