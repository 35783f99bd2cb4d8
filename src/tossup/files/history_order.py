"""Puts a history's rows in order: by match as played, then by team, and else as in the file."""

import numpy as np
from numpy.typing import NDArray

from tossup.files.history_rows import NONE, Rows
from tossup.files.times import AmbiguousDateError, DateOrder, read_times
from tossup.model.errors import InputError

_LONGEST_MATCH_S = 12 * 3600  # rows further apart show that an id was used again


def match_times(rows: Rows, dates: DateOrder | None) -> NDArray[np.float64]:
    """The earliest time on each match's rows, by the code of its id."""
    earliest = np.full(len(rows.texts["match_id"]) + 1, np.nan)
    if "started_at" not in rows.codes:
        return earliest
    codes = rows.codes.pop("started_at")
    cells, header = rows.texts.pop("started_at"), rows.headers.get("started_at", "time")
    try:
        times = np.append(read_times(cells, dates).to_numpy(), np.nan)[codes]
    except AmbiguousDateError as error:
        problem = (
            f"{header} is {cells[error.index]!r}, which may have the day or the month first; "
            "say which with --dates dmy or --dates mdy"
        )
        raise InputError(rows.located(int((codes == error.index).argmax()), problem)) from None
    rows.fault(
        np.flatnonzero(np.isnan(times) & (codes != NONE)),
        lambda at: (
            f"{header} is {cells[int(codes[at])]!r:.60}; "
            "write a time such as 2025-03-14 20:30, or ignore times with --column started_at="
        ),
    )
    np.fmin.at(earliest, rows.codes["match_id"], times)
    rows.fault(
        np.flatnonzero(times - earliest[rows.codes["match_id"]] > _LONGEST_MATCH_S),
        lambda at: (
            f"{header} is {cells[int(codes[at])]!r:.60}, over 12 hours after another row of the "
            "match; give each match its own id"
        ),
    )
    return earliest


def sort_rows(rows: Rows, times: NDArray[np.float64]) -> None:
    matches, everywhere = rows.codes["match_id"], np.arange(len(rows), dtype=np.int32)
    first_rows = np.full(len(times), len(rows), np.int32)
    np.minimum.at(first_rows, matches, everywhere)
    in_file = np.argsort(first_rows)
    # A match without a time follows the one above it in the file.
    filled = np.append(-np.inf, times[in_file])
    filled = filled[np.maximum.accumulate(np.arange(len(filled)) * ~np.isnan(filled))][1:]
    places = np.empty(len(times), np.int64)
    places[in_file[np.argsort(filled, kind="stable")]] = np.arange(len(times))

    keys = places[matches] << 32 | rows.codes["team"]
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    keys[order] = np.repeat(order[starts], np.diff(starts, append=len(rows)))
    keys |= places[matches] << 32  # now a match's place, and its team's first row
    if (np.diff(keys) < 0).any():
        rows.take(np.argsort(keys, kind="stable"))


def name_teams(rows: Rows) -> None:
    """Where a match names no teams its sides do, or else each player is a team."""
    teams, matches = rows.codes.get("team"), rows.codes["match_id"]
    teams = rows.codes["team"] = np.full(len(rows), NONE, np.int32) if teams is None else teams
    for stand_in in ("side", "player"):
        named = np.zeros(len(rows.texts["match_id"]) + 1, bool)
        named[matches[teams != NONE]] = True
        if stand_in in rows.codes and not (named := named[matches]).all():
            unnamed = ~named & (rows.codes[stand_in] != NONE)
            teams[unnamed] = rows.codes[stand_in][unnamed] + len(rows.texts["team"])
            rows.texts["team"].append(rows.texts[stand_in])
    rows.fault(
        np.flatnonzero(teams == NONE),
        lambda at: "the team is empty, though others in the match have one; fill it in",
    )


def run_starts(*columns: NDArray[np.integer]) -> NDArray[np.int64]:
    """The rows at which any of the columns takes a new value."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)
