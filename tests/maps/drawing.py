"""Small maps for tests, drawn as text."""

import numpy as np

from tossup.maps.engine.arena.rules import HEALTH, RIFLE, SIDE, YELLOW_ARMOUR
from tossup.maps.engine.layout import Item, Map, Start

KINDS = {"R": RIFLE, "+": HEALTH, "Y": YELLOW_ARMOUR}


def drawn(picture):
    """# is wall and S a start."""
    floor, starts, items = np.zeros((SIDE, SIDE), bool), [], []
    for y, row in enumerate(picture.split(), 1):
        for x, mark in enumerate(row, 1):
            floor[y, x] = mark != "#"
            if mark == "S":
                starts.append(Start(x, y, 90))
            elif mark in KINDS:
                items.append(Item(x, y, KINDS[mark]))
    return Map(floor, tuple(starts), tuple(items))


YARD = drawn("""
    S...R...S...R...S
    .................
    ..+..###.........
    R....###....Y...R
    .....###.........
    ..........##.....
    S...R...S.##R...S
""")
