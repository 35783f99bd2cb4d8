"""Rays against walls, the floor and bodies. Walls are too high to see or shoot over."""

import math
from typing import TypeAlias

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.maps.engine.arena.rules import EYE, HEIGHT, RADIUS, SIDE, TILE
from tossup.maps.engine.arena.state import NOBODY, tile_at

Direction: TypeAlias = tuple[float, float, float]

FAR = 1e9


@kernel
def to_wall(arena: Record, x: float, y: float, dx: float, dy: float, limit: float) -> float:
    """The distance to the first wall in units of (dx, dy), up to `limit`, by grid traversal."""
    tile = tile_at(x, y)
    per_x, per_y = 1 / max(abs(dx), 1e-9), 1 / max(abs(dy), 1e-9)
    inside_x, inside_y = x - int(x / TILE) * TILE, y - int(y / TILE) * TILE
    next_x = (TILE - inside_x if dx >= 0 else inside_x) * per_x
    next_y = (TILE - inside_y if dy >= 0 else inside_y) * per_y
    step_x, step_y = 1 if dx >= 0 else -1, SIDE if dy >= 0 else -SIDE
    gone = 0.0
    while gone < limit and not arena.wall[tile]:
        if next_x < next_y:
            gone, next_x, tile = next_x, next_x + TILE * per_x, tile + step_x
        else:
            gone, next_y, tile = next_y, next_y + TILE * per_y, tile + step_y
    return min(gone, limit)


@inlined
def in_line_of_sight(arena: Record, x: float, y: float, dx: float, dy: float) -> bool:
    return to_wall(arena, x, y, dx, dy, 1.0) >= 1.0


@inlined
def to_floor(z: float, dz: float) -> float:
    return -z / dz if dz < 0 else FAR


@kernel
def to_body(
    body: Record, x: float, y: float, z: float, dx: float, dy: float, dz: float, margin: float
) -> float:
    """The distance in units of (dx, dy, dz) to a bot's cylinder plus `margin`; FAR on a miss."""
    away_x, away_y, flat = body.x - x, body.y - y, dx * dx + dy * dy + 1e-12
    nearest = (away_x * dx + away_y * dy) / flat
    tolerance = (RADIUS + margin) ** 2 - (away_x * dy - away_y * dx) ** 2 / flat
    if tolerance < 0:
        return FAR
    within, climb = math.sqrt(tolerance / flat), dz if dz else 1e-12
    feet, head = (body.z - margin - z) / climb, (body.z + HEIGHT + margin - z) / climb
    enters = max(0.0, nearest - within, min(feet, head))
    return enters if enters <= min(nearest + within, max(feet, head)) else FAR


@kernel
def first_in_line(arena: Record, bots: Array, bot: Record, towards: Direction, reach: float) -> int:
    """The bot that a ray from this one's eyes would strike, if any."""
    dx, dy, dz = towards
    struck, nearest = NOBODY, min(reach, to_floor(bot.z + EYE, dz))
    for number in range(len(bots)):
        if number != bot.number and bots[number].alive:
            away = to_body(bots[number], bot.x, bot.y, bot.z + EYE, dx, dy, dz, 0.0)
            if away < nearest:
                struck, nearest = number, away
    if struck != NOBODY and to_wall(arena, bot.x, bot.y, dx, dy, nearest) < nearest:
        return NOBODY
    return struck


@inlined
def facing(bot: Record) -> Direction:
    level = math.cos(bot.pitch)
    return level * math.cos(bot.yaw), level * math.sin(bot.yaw), math.sin(bot.pitch)


@inlined
def bearing(dy: float, dx: float) -> float:
    """A polynomial for atan2, to within 0.00002, at a third of its cost."""
    across, along = abs(dy), abs(dx)
    slope = min(across, along) / (max(across, along) + 1e-12)
    square = slope * slope
    series = -0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351))
    angle = slope * (0.9998660 + square * series)
    angle = math.pi / 2 - angle if across > along else angle
    return math.copysign(math.pi - angle if dx < 0 else angle, dy)


@inlined
def shortest_turn(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau + 0.5)
