"""Walking, jumping, falling and bumping."""

import math

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined
from tossup.jit.random import uniform
from tossup.maps.engine.arena.geometry import bearing
from tossup.maps.engine.arena.rules import GRAVITY, HEIGHT, RADIUS, TILE
from tossup.maps.engine.arena.state import STEP_MS, STEP_S, tile_at

_WALK, _SPEED_BONUS, _JUMP = 100.0, 1.3, 125.0
# The share of the gap to its wanted speed that a bot still has after a step, and on average in it.
_KEPT = np.array([5 / 6, 29 / 30]) ** (STEP_MS / 20)
_MEAN_KEPT = (_KEPT - 1) / np.log(_KEPT)
_LONGEST_STRIDE = TILE - 1.0  # however hard it was hit, it must not pass a wall


@inlined
def move(arena: Record, bots: Array, bot: Record) -> None:
    # It holds keys as a person would, so it can walk in eight directions from its facing.
    eighths = math.floor((bearing(bot.heading_y, bot.heading_x) - bot.yaw) / (math.tau / 8) + 0.5)
    heading = bot.yaw + eighths * (math.tau / 8)
    wanted = (
        _WALK * (1.0 if eighths & 3 else _SPEED_BONUS) * (_SPEED_BONUS if bot.airborne else 1.0)
    )
    wanted_x, wanted_y = wanted * math.cos(heading), wanted * math.sin(heading)
    if (bot.hopping or arena.now >= bot.jumps_at) and not bot.airborne:
        bot.speed_z = max(bot.speed_z, _JUMP)
        bot.jumps_at = arena.now + int(125 * (111 - bot.skill) * (1 + uniform(arena)))
    bot.airborne = bot.z > 0 or bot.speed_z > 0
    kept, mean_kept = _KEPT[int(bot.airborne)], _MEAN_KEPT[int(bot.airborne)]
    dx = (wanted_x + (bot.speed_x - wanted_x) * mean_kept) * STEP_S
    dy = (wanted_y + (bot.speed_y - wanted_y) * mean_kept) * STEP_S
    bot.speed_x = wanted_x + (bot.speed_x - wanted_x) * kept
    bot.speed_y = wanted_y + (bot.speed_y - wanted_y) * kept
    dx, dy = _around_others(bots, bot, _limited(dx), _limited(dy))
    x, y = bot.x, bot.y
    _move_along_walls(arena, bot, dx, dy)
    if _pushes_into_bot(bots, bot, x, y):  # two wedge in a corridor of one tile, even in the air
        bot.x, bot.y, bot.speed_x, bot.speed_y = x, y, 0.0, 0.0
        bot.speed_z = 0.0
    if bot.airborne:
        bot.z += (bot.speed_z * mean_kept - bot.falling - GRAVITY * STEP_S / 2) * STEP_S
        bot.speed_z, bot.falling = bot.speed_z * kept, bot.falling + GRAVITY * STEP_S
    if bot.z <= 0:
        bot.z = bot.speed_z = bot.falling = 0.0
        bot.airborne = False


@inlined
def _limited(stride: float) -> float:
    return max(-_LONGEST_STRIDE, min(_LONGEST_STRIDE, stride))


@inlined
def _around_others(bots: Array, bot: Record, dx: float, dy: float) -> tuple[float, float]:
    for number in range(len(bots)):
        other = bots[number]
        to_x, to_y = other.x - bot.x, other.y - bot.y
        touching = (to_x - dx) ** 2 + (to_y - dy) ** 2 < (2 * RADIUS) ** 2
        if touching and number != bot.number and other.alive and abs(other.z - bot.z) < HEIGHT:
            into = max(0.0, dx * to_x + dy * to_y) / (to_x * to_x + to_y * to_y + 1e-9)
            dx, dy = _limited(dx - into * to_x), _limited(dy - into * to_y)
    return dx, dy


@inlined
def _pushes_into_bot(bots: Array, bot: Record, from_x: float, from_y: float) -> bool:
    """Whether the bot has moved further into another's body."""
    for number in range(len(bots)):
        other = bots[number]
        away = (other.x - bot.x) ** 2 + (other.y - bot.y) ** 2
        before = (other.x - from_x) ** 2 + (other.y - from_y) ** 2
        near = away < min(before, (2 * RADIUS) ** 2) and abs(other.z - bot.z) < HEIGHT
        if near and number != bot.number and other.alive:
            return True
    return False


@inlined
def _move_along_walls(arena: Record, bot: Record, dx: float, dy: float) -> None:
    """One axis at a time, so that it slides along a wall."""
    reach = math.copysign(RADIUS + 0.01, dx)
    front = bot.x + dx + reach
    if arena.wall[tile_at(front, bot.y - RADIUS)] or arena.wall[tile_at(front, bot.y + RADIUS)]:
        bot.x, bot.speed_x = _edge_before(front, reach) - reach, 0.0
    else:
        bot.x += dx
    reach = math.copysign(RADIUS + 0.01, dy)
    front = bot.y + dy + reach
    if arena.wall[tile_at(bot.x - RADIUS, front)] or arena.wall[tile_at(bot.x + RADIUS, front)]:
        bot.y, bot.speed_y = _edge_before(front, reach) - reach, 0.0
    else:
        bot.y += dy


@inlined
def _edge_before(inside_wall: float, direction: float) -> float:
    return (int(inside_wall / TILE) + (direction < 0)) * TILE - math.copysign(0.01, direction)
