"""tossup import, which is also tossup quake import"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from tossup.core.errors import InputError
from tossup.core.text import count_of, listed
from tossup.terminal.options import AsJson, Dates
from tossup.terminal.output import print_json, print_lines, tell

if TYPE_CHECKING:
    from tossup.games.workflow.importer import ImportSummary

Output: TypeAlias = Annotated[
    str, typer.Option("--output", "-o", metavar="HISTORY", help="The history to write.")
]
Alias: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="ALIAS=PLAYER", help="Another name or Steam id of a player."),
]
Aliases: TypeAlias = Annotated[
    str | None, typer.Option(metavar="FILE", help="A table of them, with alias and player.")
]
Encoding: TypeAlias = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of names that are not UTF-8, such as cp1251.")
]
NoBots: TypeAlias = Annotated[bool, typer.Option("--no-bots", help="Leave bots out.")]
_HINTS_SHOWN = 10


def run(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Logs or reports, also gzipped; - reads standard input."
        ),
    ],
    output: Output,
    append: Annotated[
        bool, typer.Option("--append", help="Add the games that the history lacks.")
    ] = False,
    date: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the logs began, for games that do not say."),
    ] = None,
    alias: Alias = None,
    aliases: Aliases = None,
    no_bots: NoBots = False,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Keep games that a vote or a crash cut short.")
    ] = False,
    dates: Dates = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Turn game servers' logs and match reports into a history.

    It reads the Quake 3 family, QuakeWorld's KTX, Quake Live, Counter-Strike and Team Fortress 2,
    and recognises them by their content. A game that is read twice counts once.

    Example: tossup import games.log -o history.csv --append --date 2026-03-14
    """
    from tossup.games.engine.formats import checked_encoding
    from tossup.games.engine.records import time_in
    from tossup.games.engine.results import naming_of
    from tossup.games.files.aliases import alias_pairs
    from tossup.games.workflow.importer import import_games
    from tossup.storage.outputs import check_outputs, suffix_of

    check_outputs([output], [*logs, aliases])
    if not append:
        suffix_of(output)
    if (start := time_in(date) if date else None) is None and date:
        raise InputError(
            f"--date takes a day such as 2026-03-14, or '2026-03-14 20:30', not {date!r}"
        )
    naming = naming_of(alias_pairs(aliases, alias or ()), not no_bots, unfinished)
    report = import_games(logs, output, naming, start, append, dates, checked_encoding(encoding))
    if as_json:
        print_json(
            {
                "added": report.added,
                "known": report.known,
                "players": len(report.players),
                "undated": report.undated,
                "skipped": [{"reason": why, "games": n} for why, n in report.skipped.most_common()],
                "damaged_lines": report.damaged_lines,
                "same_client": report.same_client,
            }
        )
    else:
        print_lines(_as_lines(report, output))
    if report.undecoded:
        names = count_of(len(report.undecoded), "name")
        tell(
            f"Bytes that are not {encoding or 'UTF-8'} are shown as escapes in {names}, such as "
            f"{report.undecoded[0]}. --encoding reads them, with latin-1 or cp1251 for example."
        )
    if append and report.known and (alias or date):
        tell(
            "Matches that were there keep their names and dates; to renew them, leave out --append."
        )


def _as_lines(report: ImportSummary, output: str) -> Iterator[str]:
    if report.added:
        matches = count_of(report.added, "match", "matches")
        yield f"Wrote {matches} of {count_of(len(report.players), 'player')} to {output}."
    else:
        yield f"Found no new match, so {output} was not written."
    if report.known:
        yield f"Counted once, though read again: {count_of(report.known, 'game')}."
    for why, games in report.skipped.most_common():
        yield f"Left out {count_of(games, 'game')} that {why}."
    if report.damaged_lines:
        yield f"Skipped {count_of(report.damaged_lines, 'damaged line')}."
    if report.undated:
        yield f"Without a date: {count_of(report.undated, 'match', 'matches')}; see --date."
    for names in report.same_client[:_HINTS_SHOWN]:
        yield f"{listed(names)} used one copy of the game. If they are one person, add --alias."
    for name, ids in list(report.same_name.items())[:_HINTS_SHOWN]:
        yield f"{listed(ids)} are all called {name}. If they are one person, add --alias ID=ID."
