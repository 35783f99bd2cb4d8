"""Ratings saved as one JSON document, from which a replay goes on as if it had never stopped.

Each table is an object of columns. Numbers keep all their digits, and an unknown time is null.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tossup.files.sources import Source, decode, read_blocks, read_bytes, source_name
from tossup.files.writing import write_text
from tossup.model.errors import InputError
from tossup.rating.book import Book, LastMatch, Register, State
from tossup.rating.layout import CELL, MODE_NORM, PLAYER, SIDE, STAT_NORM
from tossup.rating.parameters import RatingParameters, as_document
from tossup.rating.ratings import Ratings, book_of, with_book

FORMAT = 1
MAX_RATINGS_MIB = 2048

_LINKS = ("first_cell", "next", "no_hero")  # worked out afresh, so that no file can misdirect them
_SIGNED = ("base", "rust", "offset", "style", "base_offset", "base_style", "offset_style", "points")
_SIGNED_SUMS = ("total", "lean_total", "last_time")

Array = NDArray[Any]


def save_ratings(ratings: Ratings, target: Source) -> None:
    if not isinstance(ratings, Ratings):
        raise InputError(f"save_ratings takes the ratings first, not {ratings!r:.60}")
    book = book_of(ratings)
    players, cells, used, sides = book.state
    players, cells = players[: len(book.players)], cells[: used[0]]
    document = {
        "format": FORMAT,
        "model": ratings.model,
        "matches": book.matches,
        "last_time": None if math.isnan(book.last_time) else book.last_time,
        "last_match": book.last_match and book.last_match._asdict(),
        "parameters": as_document(ratings.parameters),
        "stats": book.stats.names,
        "modes": {"name": book.modes.names} | _columns(book.mode_norms[: len(book.modes)]),
        "heroes": {"name": book.heroes.names} | _columns(book.stat_norms.ravel()),
        "sides": {"name": book.sides.names} | _columns(sides[: len(book.sides)]),
        "players": {"name": book.players.names} | _columns(players),
        "player_modes": {"player": _owners(players, cells).tolist()} | _columns(cells),
    }
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    write_text(target, "{\n" + ",\n".join(lines) + "\n}\n")


def load_ratings(source: Source) -> Ratings:
    name = source_name(source)
    try:
        document = json.loads(decode(read_bytes(source, MAX_RATINGS_MIB), name))
        version, model = document.get("format", 1), document["model"]
    except InputError:
        raise
    except (ValueError, RecursionError, KeyError, AttributeError):
        raise InputError(
            f"{name} is not a whole file of saved ratings; `tossup ratings replay --save` makes one"
        ) from None
    try:
        if version != FORMAT:
            raise InputError(f"format {version!r} is not known; this release reads format 1")
        ratings = Ratings(RatingParameters(**document["parameters"]), model=model)
        return with_book(ratings, _book(document))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{name} is damaged ({cause}); replay the history to make it anew"
        ) from None


def holds_ratings(source: Source) -> bool:
    """Whether a file begins like saved ratings, and not like a history."""
    start = next(read_blocks(source, MAX_RATINGS_MIB), b"")[:1000]
    return bool(re.match(rb'\W*\{\s*"(format|model|heroes)"', start))


def _columns(records: Array) -> dict[str, list[Any]]:
    columns = {
        name: records[name].tolist() for name in records.dtype.names or () if name not in _LINKS
    }
    if "last_time" in columns:
        columns["last_time"] = [None if math.isnan(t) else t for t in columns["last_time"]]
    return columns


def _owners(players: Array, cells: Array) -> Array:
    owners = np.zeros(len(cells), np.int64)
    slots = np.flatnonzero(players["games"] if len(cells) else [])
    links = players["first_cell"][slots]
    while len(slots):
        owners[links] = slots
        links = cells["next"][links]
        slots, links = slots[links >= 0], links[links >= 0]
    return owners


def _book(document: Mapping[str, Any]) -> Book:
    book = Book()
    book.stats = _register(document["stats"])
    book.modes, book.players = (_register(document[key]["name"]) for key in ("modes", "players"))
    book.heroes, book.sides = (
        _register([(str(one), str(other)) for one, other in document[key]["name"]])
        for key in ("heroes", "sides")
    )
    book.mode_norms = _records(document["modes"], MODE_NORM, len(book.modes))
    book.mode_norms["no_hero"] = book.heroes.admit((mode, "") for mode in book.modes.names)
    shape = len(book.heroes), len(book.stats)
    book.stat_norms = _records(document["heroes"], STAT_NORM, math.prod(shape)).reshape(shape)

    players = _records(document["players"], PLAYER, len(book.players))
    owners = np.array(document["player_modes"]["player"], np.int64)
    cells = _records(document["player_modes"], CELL, len(owners))
    games = np.bincount(owners.clip(0, len(players)), cells["games"], len(players))
    expected = players["games"] * (document["model"] == "mettle")
    stray = (owners < 0) | (cells["mode"] >= len(book.modes)) | (cells["games"] == 0)
    if stray.any() or not np.array_equal(games, expected):
        raise ValueError("its players and their modes do not agree")
    _chain(players, cells, owners)
    sides = _records(document["sides"], SIDE, len(book.sides))
    book.state = State(players, cells, np.array([len(cells)]), sides)

    book.matches, last = int(document["matches"]), document["last_match"]
    book.last_time = math.nan if document["last_time"] is None else float(document["last_time"])
    book.last_match = LastMatch(**last) if last else None
    return book


def _register(names: Sequence[Any]) -> Register[Any]:
    if len(set(names)) < len(names) or not all(isinstance(name, str | tuple) for name in names):
        raise ValueError("a name is repeated, or is not text")
    return Register(names)


def _records(columns: Mapping[str, Any], layout: np.dtype[Any], count: int) -> Array:
    records = np.zeros(count, layout)
    for name in set(layout.names or ()) - set(_LINKS):
        values = np.array(columns[name], float)
        least = -1e30 if name in (*_SIGNED, *_SIGNED_SUMS) else 0
        most = 2e9 if layout[name].kind == "i" else 1e30
        possible = (least <= values) & (values <= most) | np.isnan(values) & (name == "last_time")
        if values.shape != (count,) or not possible.all():
            raise ValueError(f"the column {name} has a wrong length or an impossible value")
        records[name] = values
    return records


def _chain(players: Array, cells: Array, owners: Array) -> None:
    """Link each player's cells, the newest first."""
    order = np.argsort(owners, kind="stable")
    same = owners[order][1:] == owners[order][:-1]
    players["first_cell"] = cells["next"] = -1
    cells["next"][order[1:][same]] = order[:-1][same]
    np.maximum.at(players["first_cell"], owners, np.arange(len(cells)))
