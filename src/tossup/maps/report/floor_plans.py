"""What a drawing of a map needs. templates/floor_plan.html draws it."""

import re
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from tossup.core.arrays import Array
from tossup.maps.engine.arena import rules
from tossup.maps.engine.layout import Map
from tossup.pages.frame import COLOURS


class Mark(NamedTuple):
    name: str
    letter: str
    colour: str


MARKS = {
    rules.SHOTGUN: Mark("shotgun shells", "S", "#6b4a8f"),
    rules.CHAINGUN: Mark("chaingun bullets", "C", "#6b4a8f"),
    rules.ROCKET: Mark("rockets", "K", "#6b4a8f"),
    rules.RIFLE: Mark("rifle rounds", "R", "#6b4a8f"),
    rules.GRENADE: Mark("grenades", "G", "#6b4a8f"),
    rules.HEALTH: Mark("health", "+", COLOURS[1]),
    rules.GREEN_ARMOUR: Mark("green armour", "A", COLOURS[2]),
    rules.YELLOW_ARMOUR: Mark("yellow armour", "Y", "#9a6a00"),
}


def outline(layout: Map) -> str:
    """An SVG path of the floor."""
    rows = ("".join(row) for row in np.where(layout.floor, ".", "#"))
    return "".join(
        f"M{run.start()} {y}h{len(run[0])}v1h-{len(run[0])}z"
        for y, row in enumerate(rows)
        for run in re.finditer(r"\.+", row)
    )


def frame(layout: Map) -> str:
    """An SVG view box: the least square that holds the floor and a wall around it."""
    tiles = np.argwhere(layout.floor)
    low, high = tiles.min(axis=0) - 1, tiles.max(axis=0) + 2
    side = (high - low).max()
    top, left = (low + high - side) / 2
    return f"{left:g} {top:g} {side} {side}"


def heat(layout: Map, deaths: Array) -> list[tuple[int, int, float]]:
    """For each tile x, y and the deaths on and beside it, as a share of the worst tile's."""
    counts = np.zeros(layout.floor.shape)
    np.add.at(counts, (deaths[:, 2], deaths[:, 1]), 1)
    floor_near = gaussian_filter(layout.floor.astype(float), 1).clip(1e-9)
    density = gaussian_filter(counts, 1) / floor_near * layout.floor
    density /= density.max() or 1
    return [(x, y, round(density[y, x], 2)) for y, x in np.argwhere(density >= 0.02).tolist()]
