"""A map as the game loads it: the world (.ogz), the bots' waypoints (.wpt) and its looks (.cfg)."""

import gzip
import struct
from collections.abc import Iterator

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.maps.engine.arena import rules
from tossup.maps.engine.arena.rules import DROP_HEIGHT, SIDE, TILE, WALL_HEIGHT
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.layout import Map

FLOOR_Z = 512
TEAMS = (2, 1)  # the first bot joins the second team

_WORLD = SIDE * TILE
_START, _AMMUNITION = 3, 7  # entity types; a weapon's boxes are its number further on
_ENTITIES = {rules.HEALTH: 14, rules.GREEN_ARMOUR: 16, rules.YELLOW_ARMOUR: 17}
_SKY, _GROUND, _WALL = 0, 2, 3  # texture slots

# Both teams start on the same tile, in opposite corners. Their boxes hang over their heads, where
# the other team cannot reach them. One box more than a bot can hold would crash the game.
_CORNER, _OVERHEAD = 3.5, 10

_TEXTURES = """\
texturereset
setshader stdworld
texture 0 "textures/notexture.png"
texture 0 "textures/notexture.png"
texture 0 "gk/fantasy/stone_ground_tiles_gk_v01/stone_ground_tiles_gk_v01_cc.jpg"
texture 0 "gk/fantasy/castell_wall_gk_v01/castell_wall_gk_v01_cc.jpg"
skybox "gk/future/skysfJPG/skysfJ"
"""


def is_playable(pairing: Pairing) -> bool:
    return not pairing.armed_at_start or len(pairing.bots) == len(TEAMS)


def check_playable(pairing: Pairing) -> None:
    if not is_playable(pairing):
        raise InputError(
            f"Cube 2 cannot play {pairing}: it can give different weapons to two bots only. "
            "Give them all one weapon, or use the built-in judge"
        )


def map_files(layout: Map, pairing: Pairing) -> dict[str, bytes]:
    """By suffix."""
    check_playable(pairing)
    return {
        ".ogz": gzip.compress(_world(layout, pairing), mtime=0),
        ".wpt": gzip.compress(_waypoints(layout), 6, mtime=0),
        ".cfg": _TEXTURES.encode(),
    }


def _world(layout: Map, pairing: Pairing) -> bytes:
    entities = list(_entities(layout, pairing))
    header = struct.pack("<4s9i", b"OCTA", 33, 40, _WORLD, len(entities), 0, 0, 0, 1, 0)
    even_light = struct.pack("<BH7si", 0, 7, b"ambient", 0xC8C8C8)
    game = struct.pack("<B4s3H", 3, b"fps", 0, 0, 0)
    solid = np.zeros((SIDE, SIDE, SIDE), bool)  # [z, y, x]
    solid[: FLOOR_Z // TILE] = True
    solid[FLOOR_Z // TILE : (FLOOR_Z + WALL_HEIGHT) // TILE] = ~layout.floor
    return b"".join([header, even_light, game, *entities, _octants(solid, 0)])


def _octants(solid: Array, bottom: int) -> bytes:
    half = len(solid) // 2
    corners = [(z, y, x) for z in (0, half) for y in (0, half) for x in (0, half)]
    return b"".join(
        _node(solid[z : z + half, y : y + half, x : x + half], bottom + z) for z, y, x in corners
    )


def _node(solid: Array, bottom: int) -> bytes:
    if not solid.any():
        return struct.pack("<B6H", 1, *[_SKY] * 6)
    if solid.all():
        top = _GROUND if bottom * TILE < FLOOR_Z else _WALL
        return struct.pack("<B6H", 2, *[_WALL] * 5, top)
    return b"\0" + _octants(solid, bottom)


def _entities(layout: Map, pairing: Pairing) -> Iterator[bytes]:
    for item in layout.items_for(pairing):
        kind = _ENTITIES.get(item.kind, _AMMUNITION + item.kind)
        yield _entity(kind, _middle(item.x), _middle(item.y), 4)
    for start in layout.starts:
        x, y, yaw = _middle(start.x), _middle(start.y), (start.facing - 90) % 360
        yield _entity(_START, x, y, 1, yaw)
        if pairing.armed_at_start:
            for bot, team, shift in zip(pairing.bots, TEAMS, (-_CORNER, _CORNER), strict=True):
                yield _entity(_START, x + shift, y + shift, DROP_HEIGHT, yaw, team)
                for weapon in bot.weapons * rules.BOXES_HELD:
                    kind = _AMMUNITION + weapon
                    yield _entity(kind, x + shift, y + shift, DROP_HEIGHT + _OVERHEAD)


def _entity(kind: int, x: float, y: float, height: float, yaw: int = 0, team: int = 0) -> bytes:
    return struct.pack("<3f5hBx", x, y, FLOOR_Z + height, yaw, team, 0, 0, 0, kind)


def _waypoints(layout: Map) -> bytes:
    numbers = np.cumsum(layout.floor).reshape(SIDE, SIDE)  # they count from 1
    links, records = layout.links(), [struct.pack("<4sH", b"OWPT", layout.area)]
    for y, x in np.argwhere(layout.floor).tolist():
        steps = links[:, y, x]
        linked = numbers[y + rules.STEP_Y[steps], x + rules.STEP_X[steps]]
        place = struct.pack("<3fB", _middle(x), _middle(y), FLOOR_Z, len(linked))
        records.append(place + linked.astype("<u2").tobytes())
    return b"".join(records)


def _middle(tile: int) -> float:
    return (tile + 0.5) * TILE
