"""A map in Quake's .map format, which level editors open. Its y counts north."""

from collections.abc import Iterator, Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.maps.engine.arena import rules
from tossup.maps.engine.layout import Map

TILE = 64  # so a player is as wide, against a tile, as in Cube 2

_HEIGHT, _SLAB = 384, 32
_LIGHT_SPACING = 4  # tiles
_ITEMS = {
    rules.SHOTGUN: "weapon_supershotgun",
    rules.CHAINGUN: "weapon_supernailgun",
    rules.ROCKET: "weapon_rocketlauncher",
    rules.RIFLE: "weapon_lightning",
    rules.GRENADE: "weapon_grenadelauncher",
    rules.HEALTH: "item_health",
    rules.GREEN_ARMOUR: "item_armor1",
    rules.YELLOW_ARMOUR: "item_armor2",
}


def quake_map(layout: Map) -> str:
    whole = (0, 0, rules.SIDE, rules.SIDE)
    brushes = [
        _box(whole, -_SLAB, 0, "ground1_6"),
        _box(whole, _HEIGHT, _HEIGHT + _SLAB, "sky1"),
        *(_box(walls, 0, _HEIGHT, "wbrick1_5") for walls in _rectangles(~layout.floor)),
    ]
    world = _entity("worldspawn", brushes, message="Evolved by Tossup")
    return "// Game: Quake\n// Format: Standard\n" + "".join([world, *_furniture(layout)])


def _furniture(layout: Map) -> Iterator[str]:
    for at, start in enumerate(layout.starts):
        keys = {"origin": _origin(start.x, start.y, 32), "angle": str(-start.facing % 360)}
        yield _entity("info_player_deathmatch", (), **keys)
        if at == 0:  # a map compiler wants one
            yield _entity("info_player_start", (), **keys)
    for item in layout.items:
        shift = -16 if item.kind == rules.HEALTH else 0  # its origin is its corner
        yield _entity(_ITEMS[item.kind], (), origin=_origin(item.x, item.y, 8, shift))
    tiles = np.argwhere(layout.floor).tolist()
    lit = {(y // _LIGHT_SPACING, x // _LIGHT_SPACING): (x, y) for y, x in tiles}
    for x, y in lit.values():
        yield _entity("light", (), origin=_origin(x, y, 128), light="300")


def _rectangles(solid: Array) -> Iterator[tuple[int, int, int, int]]:
    """Few that cover the solid tiles, each as left, top, right and bottom edges."""
    left_over = np.pad(solid, (0, 1))
    for y, x in np.argwhere(solid).tolist():
        if left_over[y, x]:
            right = x + int(left_over[y, x:].argmin())
            bottom = y + int(left_over[y:, x:right].all(axis=1).argmin())
            left_over[y:bottom, x:right] = False
            yield x, y, right, bottom


def _box(edges: tuple[int, int, int, int], low: int, high: int, texture: str) -> str:
    """A face is three points, clockwise as seen from outside."""
    left, top, right, bottom = edges
    corners = np.array([(*_corner(left, bottom), low), (*_corner(right, top), high)])
    faces = []
    for axis in range(3):
        across, along = np.roll(TILE * np.eye(3, dtype=int), -axis, axis=0)[1:]
        for corner, steps in zip(corners, ((across, along), (along, across)), strict=True):
            points = (corner, corner + steps[0], corner + steps[1])
            faces.append(" ".join(f"( {x} {y} {z} )" for x, y, z in points))
    return "{\n" + "".join(f"{face} {texture} 0 0 0 1 1\n" for face in faces) + "}\n"


def _corner(x: int, y: int) -> tuple[int, int]:
    return (x - rules.SIDE // 2) * TILE, (rules.SIDE // 2 - y) * TILE


def _origin(x: int, y: int, height: int, shift: int = 0) -> str:
    west, north = _corner(x, y)
    return f"{west + TILE // 2 + shift} {north - TILE // 2 + shift} {height}"


def _entity(kind: str, brushes: Sequence[str], **keys: str) -> str:
    lines = (f'"{key}" "{value}"\n' for key, value in {"classname": kind, **keys}.items())
    return "{\n" + "".join([*lines, *brushes]) + "}\n"
