"""A map as JSON, which people can read and edit."""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tossup.core.arrays import Array
from tossup.core.errors import InputError, suggest
from tossup.core.settings import Document, Section
from tossup.maps.engine.arena.rules import ITEMS, MAX_ITEMS, MAX_STARTS, SIDE
from tossup.maps.engine.bots import Pairing, pairing_of
from tossup.maps.engine.layout import Item, Map, Start, largest_component, open_arena, touching
from tossup.storage.outputs import write_text
from tossup.storage.sources import Source, decode, read_bytes, source_name

MAX_MAP_MIB = 1
ARENA = "arena"

_WALL, _FLOOR = "#", "."
_KIND_NAMES = {kind: name for name, kind in ITEMS.items()}


class SavedMap(NamedTuple):
    layout: Map
    pairings: tuple[Pairing, ...]  # those that it was made for


class _Place(Section):
    x: Annotated[int, Field(ge=0, lt=SIDE)]
    y: Annotated[int, Field(ge=0, lt=SIDE)]


class _Start(_Place):
    facing: Annotated[int, Field(ge=-360, le=360)] = 0


class _Item(_Place):
    kind: str


class _Saved(Document):
    tossup: Literal["map"] = "map"
    pairings: list[str] = Field(default_factory=list)
    tiles: Annotated[list[Annotated[str, Field(max_length=SIDE)]], Field(max_length=SIDE)]
    starts: Annotated[list[_Start], Field(min_length=2, max_length=MAX_STARTS)]
    items: list[_Item] = Field(default_factory=list, max_length=MAX_ITEMS)


def save_map(layout: Map, pairings: Sequence[Pairing], target: Source) -> None:
    lists: dict[str, Sequence[object]] = {
        "pairings": [",".join(map(str, pairing.bots)) for pairing in pairings],
        "tiles": ["".join(row) for row in np.where(layout.floor, _FLOOR, _WALL)],
        "starts": [start._asdict() for start in layout.starts],
        "items": [item._asdict() | {"kind": _KIND_NAMES[item.kind]} for item in layout.items],
    }
    parts = (
        f'"{key}": [' + ",".join(f"\n  {json.dumps(one)}" for one in values) + "\n]"
        for key, values in lists.items()
    )
    write_text(target, '{"tossup": "map", "format": 1,\n' + ",\n".join(parts) + "}\n")


def load_map(source: Source) -> SavedMap:
    if source == ARENA:
        return SavedMap(open_arena(), ())
    name = source_name(source)
    content = read_bytes(source, MAX_MAP_MIB)
    if content.startswith(b"OCTA"):
        raise InputError(f"{name} is in Cube 2's own format; give the map's .json file")
    text = decode(content, name)
    try:
        document = json.loads(text)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None
    if not isinstance(document, dict) or "tiles" not in document:
        raise InputError(f"{name} is not a map: it has no tiles. `tossup maps evolve` makes one")
    try:
        saved = _Saved(**document)
        return SavedMap(_layout(saved), tuple(pairing_of([text]) for text in saved.pairings))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _layout(saved: _Saved) -> Map:
    floor = _floor(saved.tiles)
    starts = tuple(Start(one.x, one.y, one.facing % 360) for one in saved.starts)
    items = tuple(Item(one.x, one.y, _kind(one.kind)) for one in saved.items)
    placed: dict[str, Sequence[Start | Item]] = {"start": starts, "item": items}
    for noun, things in placed.items():
        for thing in things:
            if not floor[thing.y, thing.x]:
                raise InputError(f"the {noun} at x {thing.x}, y {thing.y} is in a wall")
        for one, other in combinations(things, 2):
            if touching(one, other):
                raise InputError(
                    f"the {noun}s at x {one.x}, y {one.y} and x {other.x}, y {other.y} touch, "
                    "which would crash Cube 2; leave a tile between them"
                )
    return Map(floor, starts, items)


def _floor(rows: Sequence[str]) -> Array:
    floor = np.zeros((SIDE, SIDE), bool)
    for y, row in enumerate(rows):
        for x, tile in enumerate(row):
            if tile not in (_WALL, _FLOOR):
                raise InputError(f"the tile at x {x}, y {y} is {tile!r}; use # or a full stop")
            floor[y, x] = tile == _FLOOR
    inner = np.pad(floor[1:-1, 1:-1], 1)
    for wrong, why in (
        (floor & ~inner, "is on the edge, which must be wall"),
        (floor & ~largest_component(floor), "cannot be reached from the rest"),
    ):
        if wrong.any():
            y, x = np.argwhere(wrong)[0]
            raise InputError(f"the floor at x {x}, y {y} {why}")
    return floor


def _kind(name: str) -> int:
    if name.lower() not in ITEMS:
        raise InputError(f"there is no item {name!r:.60}; {suggest(name, ITEMS)}")
    return ITEMS[name.lower()]
