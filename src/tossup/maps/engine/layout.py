"""A map: one floor of tiles, with starts and items on it. x counts east, and y south."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.maps.engine.arena.rules import GRENADE, HEALTH, SIDE, STEP_X, STEP_Y
from tossup.maps.engine.bots import FOUND_WEAPONS, Pairing


class Start(NamedTuple):
    x: int
    y: int
    facing: int  # degrees from east, towards south


class Item(NamedTuple):
    x: int
    y: int
    kind: int


def touching(one: Start | Item, other: Start | Item) -> bool:
    """Cube 2 crashes when a bot reaches two items at once and has room for only one."""
    return abs(one.x - other.x) <= 1 and abs(one.y - other.y) <= 1


@dataclass(frozen=True, eq=False)
class Map:
    """`floor` is [y, x]. It is one connected piece, with wall all around it."""

    floor: Array
    starts: tuple[Start, ...]
    items: tuple[Item, ...]

    @cached_property
    def area(self) -> int:
        return int(self.floor.sum())

    @cached_property
    def digest(self) -> str:
        entities = repr((sorted(self.starts), sorted(self.items))).encode()
        return hashlib.sha256(np.packbits(self.floor).tobytes() + entities).hexdigest()[:16]

    def items_for(self, pairing: Pairing) -> list[Item]:
        """Holding ammunition is holding the weapon, so the bots decide what lies in the boxes."""
        if pairing.armed_at_start:
            return [item for item in self.items if item.kind > GRENADE]
        if (weapon := pairing.shared_weapon) is None:
            return list(self.items)
        return [one if one.kind > GRENADE else one._replace(kind=weapon) for one in self.items]

    def links(self) -> Array:
        """[step, y, x]: whether a bot's route may take that step from that tile.

        The game allows six links, so tiles take turns at the two diagonals, as on a chessboard.
        """
        y, x = np.indices(self.floor.shape)
        ahead = [
            np.roll(self.floor, (-dy, -dx), (0, 1)) for dx, dy in zip(STEP_X, STEP_Y, strict=True)
        ]
        links: Array = np.array(ahead) & self.floor
        for step in (1, 3, 5, 7):
            links[step] &= ahead[step - 1] & ahead[(step + 1) % 8] & ((x + y + step // 2) % 2 == 0)
        return links


def largest_component(floor: Array) -> Array:
    from scipy.ndimage import label  # slow to import

    pieces, count = label(floor)
    return np.asarray(pieces == np.bincount(pieces[floor]).argmax()) if count else floor


def open_arena() -> Map:
    """The map that favours nobody by design: one hall, with everything spread evenly."""
    floor = np.pad(np.ones((SIDE - 2, SIDE - 2), bool), 1)
    posts = (8, 24, 39, 55)
    starts = [
        Start(x, y, round(np.degrees(np.arctan2(31.5 - y, 31.5 - x))) % 360)
        for y in posts
        for x in posts
    ]
    spots = [(4 + 11 * x, 4 + 8 * y) for y in range(8) for x in range(6)]
    boxes = cycle(FOUND_WEAPONS)
    items = [
        Item(x, y, HEALTH if at % 5 == 0 else next(boxes))
        for at, (x, y) in enumerate(spot for at, spot in enumerate(spots) if at % 7 and at != 47)
    ]
    return Map(floor, tuple(starts), tuple(items))
