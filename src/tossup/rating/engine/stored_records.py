"""Ratings cut into pages, so that a store can rate a match by reading only what it touches.

There is a page of plain data for each player, mode, hero and side. Rating a history a page at a
time gives exactly what a replay gives.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import Names
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.ratings import Ratings, book_of
from tossup.rating.engine.records import CELL, PLAYER, SIDE
from tossup.rating.engine.state import Book, State

Key: TypeAlias = tuple[str, ...]  # a kind, and then the names
Page: TypeAlias = dict[str, Any]

# Each stored key, and the field of the record that it fills. The keys may never change. Links
# between records are not stored, but worked out afresh.
PLAYER_KEYS = {
    "base": "base",
    "base_var": "base_var",
    "rust": "rust",
    "last_time": "last_time",
    "games": "games",
}
CELL_KEYS = {
    "offset": "offset",
    "style": "style",
    "offset_var": "offset_var",
    "style_var": "style_var",
    "base_offset": "base_offset",
    "base_style": "base_style",
    "offset_style": "offset_style",
    "last_time": "last_time",
    "games": "games",
}
MODE_KEYS = {
    "margins": "margins",
    "margin_squares": "margin_squares",
    "durations": "durations",
    "log_durations": "log_durations",
}
STAT_KEYS = {
    "weight": "weight",
    "total": "total",
    "seen": "seen",
    "squares": "squares",
    "leans": "leans",
    "lean_total": "lean_total",
}
SIDE_KEYS = {"points": "points", "var": "var"}


def keys_for(names: Names) -> set[Key]:
    """The pages that rating a history with these names reads and writes."""
    return {
        *(("player", player) for player in names.players),
        *(("mode", mode) for mode in names.modes),
        *(("hero", mode, "") for mode in names.modes),
        *(("hero", mode, hero) for mode, shares in names.heroes for hero, _ in shares),
        *(("side", *side) for side in names.sides),
    }


def open_pages(pages: Mapping[Key, Page], parameters: RatingParameters) -> Ratings:
    """Ratings that know what these pages know. Whatever has no page starts afresh."""
    kinds: dict[str, dict[Any, Page]] = {"player": {}, "mode": {}, "hero": {}, "side": {}}
    for (kind, *name), page in pages.items():
        kinds[kind][name[0] if len(name) == 1 else tuple(name)] = page
    book = book_of(ratings := Ratings(parameters))
    book.lists_matches = False
    _open_norms(book, kinds["mode"], kinds["hero"], kinds["player"], parameters)
    book.players.admit(kinds["player"])
    book.sides.admit(kinds["side"])

    cells: list[Page] = []
    modes, links, first_cells = [], [], []
    for page in kinds["player"].values():
        link = -1
        for mode, cell in page["modes"].items():
            modes.append(book.modes.find(mode))
            links.append(link)
            link = len(cells)
            cells.append(cell)
        first_cells.append(link)
    book.state = state = State(
        _records(kinds["player"].values(), PLAYER_KEYS, PLAYER),
        _records(cells, CELL_KEYS, CELL),
        np.array([len(cells)]),
        _records(kinds["side"].values(), SIDE_KEYS, SIDE),
    )
    state.players["first_cell"], state.cells["mode"], state.cells["next"] = (
        first_cells,
        modes,
        links,
    )
    return ratings


def write_pages(ratings: Ratings) -> dict[Key, Page]:
    book = book_of(ratings)
    players, cells, used, sides = book.state
    pages: dict[Key, Page] = {}
    cell_pages = _pages(cells := cells[: used[0]], CELL_KEYS)
    modes, links = cells["mode"].tolist(), cells["next"].tolist()
    first_cells = np.where(players["games"], players["first_cell"], -1).tolist()
    for player, page, first in zip(
        book.players.names, _pages(players, PLAYER_KEYS), first_cells, strict=False
    ):
        chain, link = [], first
        while link >= 0:
            chain.append((book.modes.names[modes[link]], cell_pages[link]))
            link = links[link]
        pages["player", player] = page | {"modes": dict(reversed(chain))}
    for mode, page in zip(book.modes.names, _pages(book.mode_norms, MODE_KEYS), strict=False):
        pages["mode", mode] = page
    for hero, norms in zip(book.heroes.names, book.stat_norms, strict=True):
        known = zip(book.stats.names, _pages(norms, STAT_KEYS), strict=True)
        pages[("hero", *hero)] = {stat: norm for stat, norm in known if any(norm.values())}
    for side, page in zip(book.sides.names, _pages(sides, SIDE_KEYS), strict=False):
        pages[("side", *side)] = page
    return pages


def _open_norms(
    book: Book,
    modes: Mapping[str, Page],
    heroes: Mapping[tuple[str, str], Page],
    players: Mapping[str, Page],
    parameters: RatingParameters,
) -> None:
    played = (mode for page in players.values() for mode in page["modes"])
    names = Names(
        players=(),
        teams=(),
        sides=(),
        modes=list(dict.fromkeys([*modes, *played])),
        heroes=[(mode, ((hero, 1.0),)) for mode, hero in heroes],
        stats=list(dict.fromkeys(stat for page in heroes.values() for stat in page)),
    )
    book.admit_norms(names, parameters)
    for mode, page in modes.items():
        _fill(book.mode_norms[book.modes.find(mode)], page, MODE_KEYS)
    for hero, page in heroes.items():
        for stat, norm in page.items():
            _fill(book.stat_norms[book.heroes.find(hero), book.stats.find(stat)], norm, STAT_KEYS)


def _fill(record: Array, page: Page, keys: Mapping[str, str]) -> None:
    for key, field in keys.items():
        record[field] = _value(page, key)


def _records(pages: Collection[Page], keys: Mapping[str, str], layout: np.dtype[Any]) -> Array:
    records = np.zeros(len(pages), layout)
    for key, field in keys.items():
        records[field] = [_value(page, key) for page in pages]
    return records


def _value(page: Page, key: str) -> Any:
    """An unknown time is NaN in a record, and absent from a page. Nothing else may be absent."""
    if key not in page and key != "last_time":
        raise ValueError(f"a stored page of ratings is damaged: {key!r} is missing")
    return page.get(key, math.nan)


def _pages(records: Array, keys: Mapping[str, str]) -> list[Page]:
    rows = zip(*(records[field].tolist() for field in keys.values()), strict=True)
    return [
        {key: value for key, value in zip(keys, row, strict=True) if not math.isnan(value)}
        for row in rows
    ]
