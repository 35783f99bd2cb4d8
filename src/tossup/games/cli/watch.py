"""tossup quake watch"""

import os
import signal
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from tossup.core.errors import InputError
from tossup.games.cli.importer import Alias, Aliases, Encoding, NoBots, Output
from tossup.terminal.options import Dates
from tossup.terminal.output import print_lines, tell

PASSWORD = "TOSSUP_RCON_PASSWORD"


def run(
    log: Annotated[str, typer.Argument(metavar="LOG", help="The running server's games.log.")],
    output: Output,
    rcon: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help=f"Act on the server, with the password in {PASSWORD}."
        ),
    ] = None,
    no_teams: Annotated[
        bool, typer.Option("--no-teams", help="Do not move players between teams.")
    ] = False,
    handicap: Annotated[
        Literal["advise", "catchup", "off"],
        typer.Option(help="Tell strong players what to type, or adjust OpenArena's g_catchup."),
    ] = "advise",
    factor: Annotated[
        float, typer.Option(metavar="X", help="How strong the advice is; 1 is none.")
    ] = 2.0,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would do, but send and write nothing.")
    ] = False,
    alias: Alias = None,
    aliases: Aliases = None,
    no_bots: NoBots = False,
    dates: Dates = None,
    encoding: Encoding = None,
) -> None:
    """Record a running server's matches, even its teams and advise handicaps, until Ctrl-C.

    Example: tossup quake watch games.log -o history.csv --rcon 127.0.0.1:27960
    """
    from tossup.games.engine.formats import checked_encoding
    from tossup.games.engine.results import naming_of
    from tossup.games.files.aliases import alias_pairs
    from tossup.games.files.rcon import Rcon
    from tossup.games.files.tail import Tail
    from tossup.games.workflow.referee import Referee, RefereeSettings
    from tossup.games.workflow.watcher import LogWatcher, WatchSettings
    from tossup.handicap.engine.rules import HandicapRule
    from tossup.storage.outputs import check_outputs

    def say(line: str) -> None:
        print_lines([line])

    check_outputs([output], [log, aliases])
    if output.lower().endswith((".parquet", ".xlsx")):
        raise InputError(f"matches cannot be added to {output}; use a .csv or .jsonl file")
    if not Path(log).parent.is_dir() or (Path(log).exists() and not Path(log).is_file()):
        raise InputError(f"cannot follow {log}: it is not a file, or its folder does not exist")
    if rcon and not dry_run and not os.environ.get(PASSWORD):
        raise InputError(f"--rcon needs the server's rconPassword in the variable {PASSWORD}")
    if handicap == "catchup" and not (rcon or dry_run):
        raise InputError("--handicap catchup acts on the server, so it needs --rcon HOST:PORT")
    settings = RefereeSettings(not no_teams, handicap, HandicapRule(factor=factor).factor)
    naming = naming_of(alias_pairs(aliases, alias or ()), not no_bots)
    watch = WatchSettings(output, naming, dry_run, dates, checked_encoding(encoding))
    stopping = threading.Event()
    with ExitStack() as stack:
        console = (
            stack.enter_context(Rcon(rcon, os.environ[PASSWORD])) if rcon and not dry_run else None
        )
        referee = Referee(console, settings, say, tell) if rcon or dry_run else None
        if referee:
            referee.check_server()
        tail = stack.enter_context(Tail(log))
        watcher = LogWatcher(tail, watch, referee, say, tell)
        watcher.catch_up()
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stopping.set()))
        tell(f"Watching {log}" + ", which does not exist yet" * (not Path(log).exists()) + ".")
        watcher.run(stopping.is_set)
