"""Which rows make one match, when it was played, and the order in which matches are rated."""

import logging
from collections.abc import Iterator

import numpy as np
import polars as pl

from tossup.core.errors import InputError
from tossup.datasets.histories.players import repeated_players
from tossup.datasets.histories.rows import Rows
from tossup.storage.tables.codes import NONE, Column, runs_of
from tossup.storage.tables.headers import GROUP
from tossup.storage.tables.times import AmbiguousDateError, DateOrder, read_times

log = logging.getLogger("tossup")

_LONGEST_MATCH_S = 12 * 3600  # rows further apart show that an id was used again
_DAY_S = 86_400
_EARLIEST_GAME_S = 3e8  # in 1979; a smaller number is a length of time or a count, not a date
_MOST = 0.9
_ONE_A_MATCH = (GROUP, "map", "period", "table")  # rows that differ in these are of two matches
_NEWEST_FIRST = 4  # steps back in time for each step forward


def row_times(rows: Rows, dates: DateOrder | None) -> Column:
    """Unix seconds, or NaN."""
    if "started_at" not in rows.codes:
        return np.full(len(rows), np.nan)
    cells, header = rows.texts["started_at"], rows.header("started_at")
    try:
        times = read_times(cells, dates).to_numpy()
    except AmbiguousDateError as error:
        times = _times_in_order(rows, error)
    known = times[~np.isnan(times)]
    by_alias = header != "started_at" and "started_at" not in rows.chosen
    if by_alias and (known < _EARLIEST_GAME_S).all() and (np.diff(known) < 0).any():
        rows.drop("started_at")
        return np.full(len(rows), np.nan)
    codes = rows.codes["started_at"]
    times = np.append(times, np.nan)[codes]
    rows.doubt(
        "started_at",
        np.flatnonzero(np.isnan(times) & (codes != NONE)),
        lambda at: (
            f"{header} is {cells[int(codes[at])]!r:.60}; write a time such as 2025-03-14 20:30"
        ),
    )
    return times


def _times_in_order(rows: Rows, error: AmbiguousDateError) -> Column:
    """Of the two ways to read 03/04/2025, the one under which the file is sorted."""
    cells, codes = rows.texts["started_at"], rows.codes["started_at"]
    fitting = []
    for order in ("dmy", "mdy"):
        times = read_times(cells, order).to_numpy()
        steps = np.diff(times[codes[codes != NONE]])
        if ((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) > 2:
            fitting.append(times)
    if len(fitting) == 1:
        return fitting[0]
    problem = (
        f"{rows.header('started_at')} is {cells[error.index]!r}, which may have the day or the "
        "month first; say which with --dates dmy or --dates mdy"
    )
    raise InputError(rows.first_problem(np.flatnonzero(codes == error.index), lambda _: problem))


def tell_matches_apart(rows: Rows, times: Column) -> None:
    """Gives each match a code of its own, where the file has no ids or uses one for several."""
    if "match_id" not in rows.codes:
        _number_matches(rows, times)
    for column in (column for column in _ONE_A_MATCH if column in rows.codes):
        key = rows.codes[column]
        # A player's own week or season, which differs within one match, is not in blocks of rows.
        if column in (GROUP, "map") or _in_blocks(rows.codes["match_id"], key):
            _split(rows, _differing(rows, key), key, column)
    for column, key in _other_keys(rows, times):
        if not (suspect := _marked(rows, repeated_players(rows) | _late(rows, times))).any():
            break
        _split(rows, suspect, key, column)


def _number_matches(rows: Rows, times: Column) -> None:
    """A date alone will not do, since two matches of one day could pass for one."""
    timed = ["started_at"] if (times % _DAY_S > 0).any() else []
    for column in ("id", GROUP, *timed, "part"):
        key = rows.codes.get(column)
        if key is not None and _in_whole_matches(rows, key.astype(np.int64)).sum() >= len(rows) / 2:
            break
    else:
        raise rows.table.missing(
            "match_id",
            "If a row holds a player, name the columns that tell the matches apart, as in "
            "--column match_id=date+map",
        )
    if column == "id":
        rows.codes["match_id"], rows.texts["match_id"] = key, rows.texts["id"]
    else:
        codes = _renumbered(key)
        rows.codes["match_id"] = np.where(key == NONE, NONE, codes).astype(np.int32)
        rows.texts["match_id"] = pl.int_range(1, codes.max(initial=0) + 2, eager=True).cast(
            pl.String
        )
    rows.used.setdefault(column, "match_id")


def _other_keys(rows: Rows, times: Column) -> Iterator[tuple[str, Column]]:
    """What may tell matches apart, where players or times show that an id stands for several."""
    if "started_at" in rows.codes:
        yield "started_at", rows.codes["started_at"]
        yield "started_at", np.nan_to_num(times // _DAY_S).astype(np.int32)
    yield from ((c, rows.codes[c]) for c in ("period", "table", "part", "mode") if c in rows.codes)


def _in_blocks(matches: Column, key: Column) -> bool:
    starts = runs_of(matches, key).starts
    pieces = matches[starts].astype(np.int64) << 32 | key[starts] & 0x7FFFFFFF
    return len(np.unique(pieces)) == len(starts)


def _differing(rows: Rows, key: Column) -> Column:
    any_of = np.full(len(rows.texts["match_id"]) + 1, NONE, np.int32)
    any_of[rows.codes["match_id"]] = key
    return _marked(rows, key != any_of[rows.codes["match_id"]])


def _marked(rows: Rows, found: Column) -> Column:
    """For each match's code, whether any of its rows was found."""
    marked = np.zeros(len(rows.texts["match_id"]) + 1, bool)
    marked[rows.codes["match_id"][found]] = True
    marked[NONE] = False
    return marked


def _late(rows: Rows, times: Column) -> Column:
    late: Column = times - match_times(rows, times)[rows.codes["match_id"]] > _LONGEST_MATCH_S
    return late


def _split(rows: Rows, suspect: Column, key: Column, column: str) -> None:
    """Split each suspect by the key, if that leaves whole matches. The first keeps the id."""
    if not suspect.any():
        return
    matches = rows.codes["match_id"]
    pieces = _renumbered(matches.astype(np.int64) << 32 | key & 0x7FFFFFFF)
    whole = np.bincount(matches + 1, _in_whole_matches(rows, pieces), len(suspect))
    sound = np.roll(whole >= _MOST * np.bincount(matches + 1, minlength=len(suspect)), -1)
    first_piece = np.full(len(suspect), len(rows))
    np.minimum.at(first_piece, matches, pieces)
    moved = np.flatnonzero((suspect & sound)[matches] & (pieces != first_piece[matches]))
    if not len(moved):
        return
    _, firsts, codes = np.unique(pieces[moved], return_index=True, return_inverse=True)
    ids = rows.texts["match_id"].to_list()
    taken, copies = set(ids), dict[str, int]()
    for old in [ids[code] for code in matches[moved[firsts]].tolist()]:
        while (new := f"{old} ({copies.setdefault(old, 2)})") in taken:
            copies[old] += 1
        taken.add(new)
        ids.append(new)
    matches[moved] = codes + len(rows.texts["match_id"])
    rows.texts["match_id"] = pl.Series(ids)
    if column != GROUP:
        rows.used.setdefault(column, "match_id")


def _in_whole_matches(rows: Rows, pieces: Column) -> Column:
    """Whether each row shares its piece with an opponent."""
    players, pieces = rows.codes["player"], pieces + 1
    teams = rows.codes.get("team", rows.codes.get("side", players))
    teams = np.where(teams == NONE, -2 - players, teams)
    any_of = np.zeros(pieces.max(initial=0) + 1, teams.dtype)
    any_of[pieces] = teams
    whole: Column = np.bincount(pieces, teams != any_of[pieces])[pieces] > 0
    return whole


def _renumbered(keys: Column) -> Column:
    """From 0, in the order of first appearance."""
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


def match_times(rows: Rows, times: Column) -> Column:
    """The earliest time on each match's rows, by the code of its id."""
    earliest, runs = (
        np.full(len(rows.texts["match_id"]) + 1, np.nan),
        runs_of(rows.codes["match_id"]),
    )
    np.fmin.at(earliest, rows.codes["match_id"][runs.starts], runs.lowest(times))
    return earliest


def check_times(rows: Rows, times: Column) -> None:
    rows.fault(
        np.flatnonzero(_late(rows, times)),
        lambda at: (
            f"{rows.header('started_at')} is {rows.text('started_at', at)!r:.60}, over 12 hours "
            "after another row of the match; give each match its own id"
        ),
    )


def sort_rows(rows: Rows, times: Column) -> None:
    """By match as played, then by team, and else as in the file."""
    matches, everywhere = rows.codes["match_id"], np.arange(len(rows), dtype=np.int32)
    first_rows = np.full(len(times), len(rows), np.int32)
    np.minimum.at(first_rows, matches, everywhere)
    in_file = _oldest_first(rows, np.argsort(first_rows)[: np.sum(first_rows < len(rows))], times)
    # A match without a time follows the one above it in the file.
    filled = np.append(-np.inf, times[in_file])
    filled = filled[np.maximum.accumulate(np.arange(len(filled)) * ~np.isnan(filled))][1:]
    places = np.empty(len(times), np.int64)
    places[in_file[np.argsort(filled, kind="stable")]] = np.arange(len(in_file))

    keys = places[matches] << 32 | rows.codes["team"]
    firsts = keys[runs_of(keys).starts]
    if (np.diff(firsts >> 32) >= 0).all() and np.diff(np.sort(firsts)).all():
        return  # as programs write them
    order = np.argsort(keys, kind="stable")
    teams = runs_of(keys[order])
    keys[order] = teams.spread(order[teams.starts])
    keys |= places[matches] << 32  # now a match's place, and its team's first row
    if (np.diff(keys) < 0).any():
        rows.take(np.argsort(keys, kind="stable"))


def _oldest_first(rows: Rows, in_file: Column, times: Column) -> Column:
    """A file whose times, or failing those its ids, count down has its newest match at the top."""
    dated = times[in_file]
    known = dated[~np.isnan(dated)]
    if len(known) and not _counts_down(known, 1):
        return in_file
    ids = rows.texts["match_id"].str.extract(r"^\D{0,6}(\d{1,15})(?: \(\d+\))?$").cast(pl.Float64)
    numbers = ids.to_numpy()[in_file]
    if len(known):
        # Its days may each still run forwards, as their ids show.
        same_day = np.diff(numbers)[np.diff(dated) == 0]
        numbered_here = not {"match_id", "id"} & rows.used.keys()
        return in_file if not numbered_here and (same_day > 0).all() else in_file[::-1]
    if np.isnan(numbers).any() or not _counts_down(numbers, _NEWEST_FIRST):
        return in_file
    log.warning("%s has no times and its ids count down, so it is rated by id.", rows.file)
    return in_file[np.argsort(numbers, kind="stable")]


def _counts_down(values: Column, least_steps: int) -> bool:
    steps = np.diff(values)
    return bool((steps < 0).sum() >= max(least_steps, _NEWEST_FIRST * (steps > 0).sum()))


def name_teams(rows: Rows) -> None:
    """Where a match names no teams its sides do, or else each player is a team."""
    teams, matches = rows.codes.get("team"), rows.codes["match_id"]
    teams = rows.codes["team"] = np.full(len(rows), NONE, np.int32) if teams is None else teams
    for stand_in in ("side", "player") if (teams == NONE).any() else ():
        named = np.zeros(len(rows.texts["match_id"]) + 1, bool)
        named[matches[teams != NONE]] = True
        if stand_in in rows.codes and not (named := named[matches]).all():
            unnamed = ~named & (rows.codes[stand_in] != NONE)
            teams[unnamed] = rows.codes[stand_in][unnamed] + len(rows.texts["team"])
            rows.texts["team"] = pl.concat([rows.texts["team"], rows.texts[stand_in]])
    rows.fault(
        np.flatnonzero(teams == NONE),
        lambda at: "the team is empty, though others in the match have one; fill it in",
    )
