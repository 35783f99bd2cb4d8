"""A column that names each match's winner, read as ranks."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from tossup.core.history import label
from tossup.datasets.histories import outcomes
from tossup.datasets.histories.rows import Rows
from tossup.datasets.histories.sides import side_named
from tossup.storage.tables.codes import NONE, Column, Runs


def ranks_by_winner(rows: Rows, column: str, matches: Runs, teams: Runs) -> Column:
    """A cell may name the team, its side, or one or all of its players."""
    winners = matches.spread(matches.highest(rows.codes[column]))
    won = np.zeros(len(rows), bool)
    if column == "winner_index":
        indexes = rows.texts[column].cast(pl.Float64, strict=False).to_numpy()
        numbers = teams.spread(np.arange(len(teams.starts)))
        won = np.append(indexes, np.nan)[winners] == numbers - matches.spread(
            matches.lowest(numbers)
        )
    else:
        # Where a side is called 1 and a player too, the way that settles the most matches is meant.
        for named in sorted(_ways(rows, winners), key=lambda named: -matches.highest(named).sum()):
            won = np.where(matches.spread(matches.highest(won)), won, named)
    won = teams.spread(teams.highest(won))
    cells = rows.texts[column].str.to_lowercase()
    # Beside 1 and 2 for the sides, 0 and X stand for a draw.
    neither = ("0", "x") if column == "winner" and "1" in cells and "2" in cells else ()
    drawn = np.append(cells.is_in([*outcomes.DRAWS, *neither]), False)[winners]
    ranks = np.where(won, outcomes.WON, outcomes.LOST)
    ranks[~matches.spread(matches.highest(won | drawn))] = outcomes.UNREADABLE
    return np.where(winners == NONE, np.nan, ranks).astype(np.float32)


def _ways(rows: Rows, winners: Column) -> Iterator[Column]:
    """For each way to read the cells, whether each row is named."""
    cells = rows.texts["winner"].to_list()
    whole = [[label(cell)] for cell in cells]
    listing = [
        [label(item.strip("[]'\" ")) for item in re.split("[,;|/&+]| and ", cell)] for cell in cells
    ]
    for column in ("team", "team_name", "side", "player", "name"):
        yield _named(rows, column, label, whole, winners)
    yield _named(rows, "team", side_named, [[side_named(cell) or ""] for cell in cells], winners)
    initials = [[cell.casefold()] if len(cell) == 1 and cell.isalpha() else [] for cell in cells]
    yield _named(
        rows, "team", lambda team: team[0] if team in ("home", "away") else None, initials, winners
    )
    for column in ("player", "name") if listing != whole else ():
        yield _named(rows, column, label, listing, winners)


def _named(
    rows: Rows,
    column: str,
    key: Callable[[str], str | None],
    cells: list[list[str]],
    winners: Column,
) -> Column:
    if column not in rows.codes:
        return np.zeros(len(rows), bool)
    codes: dict[str | None, list[int]] = {}
    for code, text in enumerate(rows.texts[column]):
        codes.setdefault(key(text), []).append(code)
    pairs = [
        at << 32 | c for at, items in enumerate(cells) for i in items for c in codes.get(i, ())
    ]
    return np.isin(winners.astype(np.int64) << 32 | rows.codes[column], np.array(pairs, np.int64))
