"""Ratings cut into pages, so that a store can rate a match by reading only what it touches.

There is a page of plain data for each player, mode, hero and side. Rating a history a page at a
time gives exactly what a replay gives.
"""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from tossup.model.history import Names
from tossup.model.kernels import Array
from tossup.rating.book import Book, State
from tossup.rating.layout import CELL, PLAYER, SIDE
from tossup.rating.parameters import RatingParameters
from tossup.rating.ratings import Ratings, book_of

Key: TypeAlias = tuple[str, ...]  # a kind, and then the names
Page: TypeAlias = dict[str, Any]

# What follows these in each record is links, which are worked out afresh.
_PLAYER_FIELDS = (PLAYER.names or ())[:-1]
_CELL_FIELDS = (CELL.names or ())[:-2]
_MODE_FIELDS = ("margins", "margin_squares", "durations", "log_durations")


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
    _open_norms(book, kinds["mode"], kinds["hero"], kinds["player"], parameters)
    book.players.admit(kinds["player"])
    book.sides.admit(kinds["side"])

    players: list[tuple[float, ...]] = []
    cells: list[tuple[float, ...]] = []
    for page in kinds["player"].values():
        link = -1
        for mode, cell in page["modes"].items():
            cells.append((*_values(cell, _CELL_FIELDS), book.modes.find(mode), link))
            link = len(cells) - 1
        players.append((*_values(page, _PLAYER_FIELDS), link))
    sides = [(page["points"], page["var"]) for page in kinds["side"].values()]
    book.state = State(
        np.array(players, PLAYER),
        np.array(cells, CELL),
        np.array([len(cells)]),
        np.array(sides, SIDE),
    )
    return ratings


def write_pages(ratings: Ratings) -> dict[Key, Page]:
    book = book_of(ratings)
    pages: dict[Key, Page] = {}
    cells = book.state.cells[: book.state.cells_used[0]].tolist()
    for player, record in zip(book.players.names, book.state.players.tolist(), strict=False):
        page, chain = _named(record, _PLAYER_FIELDS), []
        link = record[-1] if page["games"] else -1
        while link >= 0:
            *values, mode, link = cells[link]
            chain.append((book.modes.names[mode], _named(values, _CELL_FIELDS)))
        pages["player", player] = page | {"modes": dict(reversed(chain))}
    for mode, record in zip(book.modes.names, book.mode_norms.tolist(), strict=False):
        pages["mode", mode] = _named(record, _MODE_FIELDS)
    fields = book.stat_norms.dtype.names or ()
    for hero, norms in zip(book.heroes.names, book.stat_norms.tolist(), strict=True):
        known = zip(book.stats.names, norms, strict=True)
        pages[("hero", *hero)] = {stat: _named(norm, fields) for stat, norm in known if any(norm)}
    for side, record in zip(book.sides.names, book.state.sides.tolist(), strict=False):
        pages[("side", *side)] = _named(record, ("points", "var"))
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
        _fill(book.mode_norms[book.modes.find(mode)], page)
    for hero, page in heroes.items():
        for stat, norm in page.items():
            _fill(book.stat_norms[book.heroes.find(hero), book.stats.find(stat)], norm)


def _fill(record: Array, page: Page) -> None:
    for name, value in page.items():
        record[name] = value


def _values(page: Page, fields: tuple[str, ...]) -> list[float]:
    return [page.get(name, math.nan) for name in fields]


def _named(values: Any, fields: tuple[str, ...]) -> Page:
    """An unknown time is NaN in a record, and absent from a page."""
    return {name: value for name, value in zip(fields, values, strict=False) if value == value}
