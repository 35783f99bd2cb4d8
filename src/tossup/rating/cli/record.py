"""tossup ratings record"""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

import tossup
from tossup.core.errors import InputError, suggest
from tossup.core.text import spelt_as_known, split_list
from tossup.rating.cli import output
from tossup.rating.cli.options import Params, load_params
from tossup.terminal.options import AsJson, Columns, Dates, column_mapping
from tossup.terminal.output import print_json, print_lines, tell

if TYPE_CHECKING:
    from tossup import Change


def run(
    history: Annotated[
        str, typer.Argument(metavar="HISTORY", help="CSV or JSON Lines. It is made if it is new.")
    ],
    teams: Annotated[
        list[str],
        typer.Argument(metavar="TEAM...", help="Each team's players, as Ada,Bo. Winners go first."),
    ],
    scores: Annotated[
        str | None, typer.Option(metavar="N,N", help="Each team's score. The highest wins.")
    ] = None,
    ranks: Annotated[
        str | None, typer.Option(metavar="N,N", help="Each team's place. Equal places drew.")
    ] = None,
    draw: Annotated[bool, typer.Option("--draw", help="Nobody won.")] = False,
    quitters: Annotated[
        str, typer.Option("--quit", metavar="A,B", help="Players who left early.")
    ] = "",
    mode: Annotated[str | None, typer.Option(metavar="NAME", help="The game mode.")] = None,
    on_map: Annotated[str | None, typer.Option("--map", metavar="NAME", help="The map.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it began, in UTC.  [default: now]")
    ] = None,
    match_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The match's id.  [default: the next]")
    ] = None,
    params: Params = None,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Add one match to a history, and show how it moved each rating.

    \b
    Examples:
      tossup ratings record club.csv Ada,Bo Cy,Di --scores 10,7
      tossup ratings record club.csv Cy Ada Di Bo --mode ffa
    """
    from tossup.core.results import one_match
    from tossup.datasets.histories.recorder import Entry, record_match
    from tossup.rating.engine.ratings import rate_with_changes
    from tossup.storage.outputs import check_outputs

    if draw and ranks:
        raise InputError("give --draw or --ranks, not both")
    lineups = _lineups(teams, result_given=bool(scores or ranks or draw))
    points = _numbers("--scores", scores)
    places = [1.0] * len(lineups) if draw else _numbers("--ranks", ranks)
    order = one_match(lineups, ranks=places, scores=points).teams["rank"]
    entry = Entry(
        teams=lineups,
        ranks=[1 + int((order < rank).sum()) for rank in order],
        scores=points,
        quitters=_among(split_list(quitters), [player for team in lineups for player in team]),
        details={"match_id": match_id, "started_at": _time(at), "mode": mode, "map": on_map},
        now=_in_utc(datetime.now(UTC)),
    )
    ratings = tossup.Ratings(load_params(params))
    check_outputs([history], [params])
    matches, place = record_match(history, entry, column_mapping(column), dates)

    ratings.replay(matches[:place])
    known = list(ratings)
    changes = rate_with_changes(ratings, matches[place : place + 1])
    labels = output.labels_of(ratings)
    _point_out_newcomers(changes, known, labels)
    if as_json:
        listed = output.changes_as_json(changes, ratings)
        print_json({"match_id": matches.match_ids[place], "changes": listed})
        return
    places_shown = [
        str(rank) for rank, team in zip(entry.ranks, lineups, strict=True) for _ in team
    ]
    rows = [
        ((rank, labels[change.player]), change)
        for rank, change in zip(places_shown, changes, strict=True)
    ]
    table = output.change_lines(("Place", "Player"), rows)
    print_lines([f"Added match {matches.match_ids[place]} to {history}.", "", *table])


def _lineups(teams: Sequence[str], result_given: bool) -> list[tuple[str, ...]]:
    """A typo here would be stored, so whatever looks like one is refused."""
    if len(teams) % 2 and all(word.casefold() in ("v", "vs", "vs.") for word in teams[1::2]):
        teams = teams[::2]
    for team in teams:
        if team.strip() != team.strip().strip(","):
            raise InputError(f"{team!r} has a loose comma; write a team without spaces, as Ada,Bo")
    scored = [team for team in teams if re.fullmatch(r"\d+([,:-]\d+)+", team)]
    if scored == [teams[-1]] and len(teams) > 2 and not result_given:
        raise InputError(f"{teams[-1]} looks like scores; write --scores {teams[-1]}")
    return [split_list(team) for team in teams]


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(n) for n in re.split(r"[,:;]|(?<=\d)-", text)]
    except ValueError:
        raise InputError(
            f"{flag} takes a number for each team, such as 2,1, not {text!r}"
        ) from None


def _among(typed: Sequence[str], players: Sequence[str]) -> list[str]:
    names = list(spelt_as_known(typed, players).values())
    for name in names:
        if name not in players:
            raise InputError(f"--quit: {name!r} is in no team; {suggest(name, players)}")
    return names


def _time(typed: str | None) -> str | None:
    try:
        return _in_utc(datetime.fromisoformat(typed)) if typed else None
    except (ValueError, OverflowError):
        raise InputError(f"--at takes a time such as '2025-03-14 20:30', not {typed!r}") from None


def _in_utc(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _point_out_newcomers(
    changes: Sequence[Change], known: Sequence[str], labels: Mapping[str, str]
) -> None:
    """A typo in a name would otherwise start a second rating unnoticed."""
    players = {change.player for change in changes}
    absent = [labels[player] for player in known if player not in players]
    for player in sorted(players.difference(known)) if known else ():
        nearest = difflib.get_close_matches(labels[player], absent, n=1)
        hint = f", which has {nearest[0]}" if nearest else ""
        tell(f"{labels[player]} is new to this history{hint}.")
