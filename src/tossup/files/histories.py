"""Reads a history: a table with one row for each player in each match."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tossup.files.history_order import match_times, name_teams, sort_rows
from tossup.files.history_results import Runs, check_matches, runs_of
from tossup.files.history_rows import (
    MAX_HISTORY_MIB,
    NONE,
    RATING,
    MoreCells,
    Rows,
    gather_rows,
    history_vocabulary,
)
from tossup.files.sources import Source, source_name
from tossup.files.table import Table, read_parts
from tossup.files.times import DateOrder
from tossup.model import history as layout
from tossup.model.errors import InputError
from tossup.model.history import HeroShares, History, Names, hero_shares, label
from tossup.model.words import count_of

log = logging.getLogger("tossup")

Array = NDArray[Any]


def read_history(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad: bool = False,
    dates: DateOrder | None = None,
) -> History:
    """Read finished matches, in the order played.

    `columns` maps our names to other headers. `skip_bad` leaves out each match that has a bad row.
    `dates` says whether 03/04/2025 has the day or the month first, where the file does not show it.
    """
    return read_named(source, source_name(source), columns, skip_bad, dates)


def read_named(
    source: Source,
    name: str,
    columns: Mapping[str, str] | None,
    skip_bad: bool,
    dates: DateOrder | None,
) -> History:
    parts = read_parts(source, history_vocabulary(columns), MAX_HISTORY_MIB)
    return as_history(*checked_rows(parts, name, skip_bad, dates))


def checked_rows(
    parts: Iterable[Table],
    name: str,
    skip_bad: bool,
    dates: DateOrder | None,
    more: MoreCells | None = None,
) -> tuple[Rows, Array, list[HeroShares]]:
    """The good rows in the order played, each match's time, and what each hero cell means."""
    if dates not in (None, "dmy", "mdy"):
        raise InputError(f"dates is dmy or mdy, not {dates!r}")
    rows = gather_rows(parts, name, skip_bad, more)
    for column in ("mode", "map", "side", "team"):
        _merge_spellings(rows, column)
    times, heroes = match_times(rows, dates), _heroes(rows)
    name_teams(rows)
    _drop_spoilt(rows)
    if len(rows):
        sort_rows(rows, times)
        check_matches(rows)
        _drop_spoilt(rows)
    if rows.spoilt:
        _report_skipped(rows)
    _warn_of_lookalikes(rows)
    return rows, times, heroes


def _merge_spellings(rows: Rows, column: str) -> None:
    """Red and RED are one team, unless they are the names of two players in a free-for-all."""
    if column not in rows.codes or (column == "team" and _teams_are_players(rows)):
        return
    first: dict[str, int] = {}
    merged = [first.setdefault(label(text), code) for code, text in enumerate(rows.texts[column])]
    if len(first) < len(merged):
        rows.codes[column] = np.array([*merged, NONE], np.int32)[rows.codes[column]]


def _teams_are_players(rows: Rows) -> bool:
    return bool(rows.texts["team"].is_in(rows.texts["player"].implode()).all())


def _heroes(rows: Rows) -> list[HeroShares]:
    """What each different cell means, and last an empty one."""
    heroes, unreadable = [], []
    for code, text in enumerate([*rows.texts["hero"], ""]):
        try:
            heroes.append(hero_shares(text))
        except InputError:
            heroes.append(hero_shares(""))
            unreadable.append(code)
    if unreadable:
        rows.fault(
            np.flatnonzero(np.isin(rows.codes["hero"], unreadable)),
            lambda at: f"hero is {rows.text('hero', at)!r:.60}; the shares must add up to over 0",
        )
    return heroes


def _drop_spoilt(rows: Rows) -> None:
    if rows.spoilt:
        rows.take(~np.isin(rows.codes["match_id"], list(rows.spoilt)))


def _report_skipped(rows: Rows) -> None:
    skipped = count_of(len(rows.spoilt - {NONE}), "match", "matches")
    without_id = ", and the rows without a match id" if NONE in rows.spoilt else ""
    log.warning("%s: skipped %s with bad rows%s.", rows.file, skipped, without_id)


def _warn_of_lookalikes(rows: Rows) -> None:
    """Ids are exact, as ab and AB may be two accounts. In a typed file they are more likely one."""
    players = rows.texts["player"]
    folded = players.str.normalize("NFKC").str.to_lowercase()
    if (twice := folded.is_duplicated()).any():
        one, other, *_ = players.filter(folded == folded.filter(twice)[0])
        log.warning(
            "%s: %.60r and %.60r are rated as two players. If they are one, spell them alike.",
            *(rows.file, one, other),
        )


def as_history(rows: Rows, times: Array, heroes: Sequence[HeroShares]) -> History:
    ids = rows.codes["match_id"]
    by_match, by_team = runs_of(ids), runs_of(ids, rows.codes["team"])

    def codes(column: str, runs: Runs | None = None) -> Array:
        cells = rows.codes.pop(column, np.broadcast_to(np.int32(NONE), len(ids)))
        return runs.highest(cells) if runs else cells

    def numbers(column: str, runs: Runs | None = None) -> Array:
        cells = rows.numbers.pop(column, np.broadcast_to(np.float32("nan"), len(ids)))
        return runs.highest(cells) if runs else cells

    def labels(column: str, otherwise: str) -> list[str]:
        return [*map(label, rows.texts[column]), otherwise]

    matches = np.zeros(len(by_match.starts), layout.MATCH)
    matches["first_team"] = np.searchsorted(by_team.starts, by_match.starts)
    matches["teams"] = np.diff(matches["first_team"], append=len(by_team.starts))
    matches["time"], matches["duration"] = (
        times[ids[by_match.starts]],
        numbers("duration_s", by_match),
    )
    modes = labels("mode", layout.DEFAULT_MODE)
    matches["mode"], mode_names = _renumbered(codes("mode", by_match), modes.__getitem__)

    teams = np.zeros(len(by_team.starts), layout.TEAM)
    teams["first_row"], teams["size"] = by_team
    teams["rank"], teams["score"] = numbers("rank", by_team), numbers("team_score", by_team)
    teams["name"] = codes("team", by_team)
    maps, sides = labels("map", layout.ANY_MAP), labels("side", "")
    on_map, side = np.repeat(codes("map", by_match), matches["teams"]), codes("side", by_team)
    teams["side"] = NONE
    teams["side"][side != NONE], side_names = _renumbered(
        (on_map.astype(np.int64) * len(sides) + side)[side != NONE],
        lambda key: (maps[key // len(sides)], sides[key % len(sides)]),
    )

    table = np.zeros(len(ids), layout.ROW)
    table["player"], table["played"] = codes("player"), numbers("played_s")
    table["quit"], table["party_size"] = numbers("quit") == 1, _party_sizes(codes("party"), by_team)
    table["heroes"], hero_names = _renumbered(
        by_match.spread(matches["mode"].astype(np.int64) * len(heroes))
        + codes("hero") % len(heroes),
        lambda key: (mode_names[key // len(heroes)], heroes[key % len(heroes)]),
    )

    known = [name for name, cells in rows.numbers.items() if not np.isnan(cells).all()]
    stat_names = sorted(
        name for name in known if name in layout.COUNTS or name.startswith(layout.STAT)
    )
    stats = np.empty((len(ids), len(stat_names)), np.float32)
    for at, name in enumerate(stat_names):
        stats[:, at] = numbers(name)
    players, team_names = rows.texts["player"].to_list(), rows.texts["team"].to_list()
    return History(
        match_ids=rows.texts["match_id"].gather(ids[by_match.starts]).to_list(),
        matches=matches,
        teams=teams,
        rows=table,
        stats=stats,
        names=Names(players, team_names, mode_names, side_names, hero_names, stat_names),
        recorded_ratings={n: numbers(n) for n in known if n == "skill" or n.startswith(RATING)},
        skipped=len(rows.spoilt - {NONE}),
    )


def _renumbered(keys: Array, name_of: Callable[[int], Any]) -> tuple[Array, list[Any]]:
    """Number the different names from 0. Two keys may give the same name."""
    different = pl.Series(keys).unique().sort().to_numpy()
    places: dict[Any, int] = {}
    numbers = [places.setdefault(name_of(key), len(places)) for key in different.tolist()]
    return np.array(numbers, np.int32)[np.searchsorted(different, keys)], list(places)


def _party_sizes(parties: Array, teams: Runs) -> Array:
    sizes, in_party = np.ones(len(parties), np.int16), parties != NONE
    keys = teams.spread(teams.starts)[in_party] << 32 | parties[in_party]
    order = np.argsort(keys, kind="stable")
    together = runs_of(keys[order])
    sizes[np.flatnonzero(in_party)[order]] = together.spread(together.sizes)
    return sizes
