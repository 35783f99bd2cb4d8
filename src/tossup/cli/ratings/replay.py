"""tossup ratings replay"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import tossup
from tossup.cli.options import AsJson, Columns
from tossup.cli.output import print_json, print_lines, tell
from tossup.cli.ratings import printing
from tossup.cli.ratings.options import (
    Dates,
    HistoryFile,
    Params,
    SkipBad,
    known_mode,
    load_history,
    load_params,
)
from tossup.model.errors import InputError, suggest
from tossup.model.words import count_of, spelt_as_known

if TYPE_CHECKING:
    from tossup import Change, History, Rating, Ratings

_SHOWN = 20


def run(
    history: HistoryFile,
    params: Params = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="mettle, classic or elo.  [default: mettle]")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show one mode, not all together.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many rows to show.  [default: 20; all in JSON]"),
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="ID", help="Show this player's rating, match by match.")
    ] = None,
    chart: Annotated[
        str | None, typer.Option(metavar="OUT.html", help="Draw the curve of --player.")
    ] = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="OUT.csv", help="Write each team's chance of winning.")
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="OUT.json", help="Save the ratings, to use or resume.")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="FILE", help="Go on from saved ratings.")
    ] = None,
    skip_bad: SkipBad = False,
    dates: Dates = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Rate every match in turn, and print the leaderboard or one player's curve.

    \b
    Examples:
      tossup ratings replay history.csv --params fitted.toml --save ratings.json
      tossup ratings replay history.csv --player Ada --chart ada.html
    """
    from tossup.files.predictions import write_predictions
    from tossup.files.writing import check_outputs

    if chart and not player:
        raise InputError("--chart draws one player's curve; add --player")
    if resume and (params or model):
        raise InputError(
            "saved ratings keep their own model and parameters; drop --params and --model"
        )
    check_outputs([chart, predictions, save], [history, params, None if resume == save else resume])
    if resume:
        ratings = tossup.load_ratings(resume)
    else:
        ratings = tossup.Ratings(load_params(params), model=(model or "mettle").lower())
    matches = load_history(history, column, skip_bad, dates)
    matches = _still_to_rate(ratings, matches) if resume else matches
    watched = _known_player(player, matches) if player else None

    replay = ratings.replay(matches, watch=watched)
    mode = known_mode(mode, ratings.modes) if mode else None
    board = ratings.leaderboard(mode=mode)
    changes = [change for change in replay.changes if mode in (None, change.mode)]
    if watched and not changes:
        raise InputError(f"{watched!r} played in none of these matches")
    if save:
        tossup.save_ratings(ratings, save)
    if predictions:
        write_predictions(matches, replay.win_probabilities, predictions)
    if chart and watched:
        _draw(chart, watched, changes, ratings)

    if as_json:
        counts = {"matches": len(matches), "skipped": matches.skipped, "players": len(board)}
        tables = {
            "leaderboard": printing.leaderboard_as_json(board[:top]),
            "changes": [printing.change_as_json(change) for change in changes],
        }
        print_json({"model": ratings.model, "mode": mode} | counts | tables)
    elif watched:
        print_lines(_player_lines(watched, board, changes, top or _SHOWN, bool(ratings.modes)))
    else:
        print_lines(
            [
                *printing.leaderboard_lines(board[: top or _SHOWN]),
                "",
                _summary(matches, board, top or _SHOWN),
            ]
        )


def _still_to_rate(ratings: Ratings, history: History) -> History:
    from tossup.rating.ratings import book_of, not_yet_rated

    book, rest = book_of(ratings), not_yet_rated(ratings, history)
    if passed := len(history) - len(rest):
        tell(f"Passed over {count_of(passed, 'match', 'matches')}, up to the last one rated.")
    if passed > book.matches:
        tell(f"Warning: only {book.matches:,} were rated. To count the others, drop --resume.")
    if older := int((rest.matches["time"] < book.last_time).sum()):
        tell(
            f"Warning: {older:,} of these matches began before the last one rated. "
            "Any that were rated before now count twice."
        )
    return rest


def _known_player(typed: str, history: History) -> str:
    players = history.names.players
    if (player := spelt_as_known([typed], players)[typed]) not in players:
        raise InputError(f"the history has no player {typed!r}; {suggest(typed, players[:10_000])}")
    return player


def _draw(target: str, player: str, changes: Sequence[Change], ratings: Ratings) -> None:
    from tossup.files.writing import write_text
    from tossup.reports.curve import curve_page

    write_text(target, curve_page(player, changes, by_mode=bool(ratings.modes)))


def _summary(history: History, board: Sequence[Rating], shown: int) -> str:
    more = "; --top shows more" if len(board) > shown else ""
    skipped = f", {history.skipped:,} skipped" if history.skipped else ""
    return (
        f"{count_of(len(history), 'match', 'matches')}{skipped}, {count_of(len(board), 'player')}"
        f"{more}. Cautious is the skill less three times the ±."
    )


def _player_lines(
    player: str, board: Sequence[Rating], changes: Sequence[Change], shown: int, by_mode: bool
) -> Iterator[str]:
    rank, rating = next(found for found in enumerate(board, 1) if found[1].player == player)
    yield (
        f"{player}: rank {rank:,} of {len(board):,}, skill {rating.skill:.0f} ± "
        f"{rating.uncertainty:.0f} after {count_of(rating.games, 'match', 'matches')}"
    )
    curves: dict[str, list[Change]] = {}
    for change in changes:
        curves.setdefault(change.mode if by_mode else "", []).append(change)
    for mode, curve in curves.items():
        yield f"{printing.curve_line(curve)}  {mode if len(curves) > 1 else ''}".rstrip()
    yield ""
    rows = [
        ((c.match_id, f"{c.started_at:%Y-%m-%d}" if c.started_at else "", c.mode), c)
        for c in changes[-shown:]
    ]
    yield from printing.change_lines(("Match", "Date", "Mode"), rows)
