"""Seeing, choosing a weapon, turning, and deciding to fire. This is where skill counts."""

import math

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import uniform
from tossup.maps.engine.arena.geometry import (
    FAR,
    bearing,
    facing,
    first_in_line,
    in_line_of_sight,
    shortest_turn,
)
from tossup.maps.engine.arena.rules import (
    AIM_ERROR,
    BLAST,
    CHAINGUN,
    CHAINSAW,
    DELAY,
    EYE,
    GRENADE,
    HEIGHT,
    PISTOL,
    RANGE,
    RIFLE,
    ROCKET,
    SHOTGUN,
    SPEED,
    TILE,
)
from tossup.maps.engine.arena.state import GAME_FRAME_MS, NOBODY, STEP_MS

_PREFERENCE = np.array([CHAINGUN, ROCKET, SHOTGUN, RIFLE, GRENADE, PISTOL, CHAINSAW])
_AIM_HEIGHT = np.full(len(DELAY), HEIGHT / 2)
_AIM_HEIGHT[[ROCKET, GRENADE]] = 3.0, EYE  # at the feet, and at the eyes


@inlined
def aim(arena: Record, bots: Array, bot: Record) -> bool:
    """Turn the bot for one step, and say whether it fires."""
    if bot.enemy != NOBODY and not bots[bot.enemy].alive:
        bot.enemy = NOBODY
    if bot.enemy == NOBODY or (len(bots) > 2 and bot.enemy_seen_at < arena.now - STEP_MS):
        seen = nearest_enemy(arena, bots, bot, True)
        if seen == NOBODY and bot.enemy == NOBODY:  # it notices one in its sights at any range
            seen = first_in_line(arena, bots, bot, facing(bot), FAR)
        if seen != NOBODY:
            set_enemy(arena, bot, seen)
    if bot.enemy == NOBODY:
        _choose_weapon(bot, NOBODY)
        _look_ahead(bot)
        return False

    dx, dy, dz = _aim_at(arena, bot, bots[bot.enemy])
    flat = math.sqrt(dx * dx + dy * dy)
    _choose_weapon(bot, math.sqrt(flat * flat + dz * dz))
    yaw_error = shortest_turn(bearing(dy, dx) - bot.yaw)
    in_sight = _sees(arena, bot, dx, dy, dz, yaw_error)
    if in_sight:
        bot.enemy_seen_at = arena.now
    unseen_ms = arena.now - bot.enemy_seen_at
    if unseen_ms > 3000 + 10 * bot.skill:
        if unseen_ms > 3000 + 50 * bot.skill:
            bot.enemy = NOBODY
        _look_ahead(bot)
        return False

    turn_rate = 1.0
    if bot.weapon == CHAINSAW and in_sight and flat < TILE and not bot.airborne:
        bot.heading_x, bot.heading_y, turn_rate = dx, dy, 2.0
    pitch_error = bearing(dz, flat) - bot.pitch
    yaw_error, pitch_error = _turn(
        bot, yaw_error, pitch_error, turn_rate, 1.5 * turn_rate if in_sight else 1.0
    )
    if unseen_ms > (330 if bot.weapon == CHAINGUN else 131 - bot.skill):
        return False
    ready = arena.now >= bot.reloaded_at and _can_use(bot, bot.weapon, math.hypot(flat, dz))
    return bool(ready and _on_target(arena, bot, yaw_error, pitch_error))


@kernel
def nearest_enemy(arena: Record, bots: Array, bot: Record, must_see: bool) -> int:
    best, least = NOBODY, 1e18
    for number in range(len(bots)):
        if number != bot.number and bots[number].alive:
            dx, dy, dz = _aim_at(arena, bot, bots[number])
            if dx * dx + dy * dy < least and (
                not must_see
                or _sees(arena, bot, dx, dy, dz, shortest_turn(bearing(dy, dx) - bot.yaw))
            ):
                best, least = number, dx * dx + dy * dy
    return best


@inlined
def set_enemy(arena: Record, bot: Record, enemy: int) -> None:
    if bot.enemy != enemy:
        bot.enemy, bot.enemy_since, bot.enemy_seen_at = enemy, arena.now, arena.now


@inlined
def _aim_at(arena: Record, bot: Record, enemy: Record) -> tuple[float, float, float]:
    """From the bot's eyes to where it believes it should shoot. It never leads a target."""
    if arena.now >= bot.error_until:
        most = AIM_ERROR[bot.weapon] / bot.skill
        bot.error_x = most * (2 * uniform(arena) - 1)
        bot.error_y = most * (2 * uniform(arena) - 1)
        bot.error_z = most * (2 * uniform(arena) - 1)
        bot.error_until = arena.now + int(10 * (bot.skill + 10) * (1 + uniform(arena)))
    height = enemy.z + _AIM_HEIGHT[bot.weapon] + bot.error_z
    return enemy.x + bot.error_x - bot.x, enemy.y + bot.error_y - bot.y, height - bot.z - EYE


@inlined
def _sees(arena: Record, bot: Record, dx: float, dy: float, dz: float, yaw_error: float) -> bool:
    return bool(
        abs(yaw_error) <= 0.75 * _field_of_view(bot)
        and dx * dx + dy * dy + dz * dz <= max(64.0, 10.24 * bot.skill) ** 2
        and bot.z + EYE + dz > 0
        and in_line_of_sight(arena, bot.x, bot.y, dx, dy)
    )


@inlined
def _field_of_view(bot: Record) -> float:
    return math.radians(max(90.0, 1.8 * bot.skill))


@inlined
def _look_ahead(bot: Record) -> None:
    yaw_error = shortest_turn(bearing(bot.heading_y, bot.heading_x) - bot.yaw)
    level = bearing(-bot.z, TILE) if bot.airborne else 0.0
    _turn(bot, yaw_error, level - bot.pitch, 0.25, 0.25)


@inlined
def _turn(
    bot: Record, yaw_error: float, pitch_error: float, yaw_rate: float, pitch_rate: float
) -> tuple[float, float]:
    """Gives the angles that are left. It trails a moving target as far as in the game's frames."""
    lag_ms = 10.0 * (101 - bot.skill)
    yaw = yaw_error * STEP_MS / (STEP_MS + max(0.0, lag_ms / yaw_rate - GAME_FRAME_MS))
    pitch = pitch_error * STEP_MS / (STEP_MS + max(0.0, lag_ms / pitch_rate - GAME_FRAME_MS))
    bot.yaw, bot.pitch = shortest_turn(bot.yaw + yaw), bot.pitch + pitch
    return yaw_error - yaw, pitch_error - pitch


@inlined
def _on_target(arena: Record, bot: Record, yaw_error: float, pitch_error: float) -> bool:
    """The longer a bot has had its enemy, the worse the aim that it settles for."""
    aim_tolerance = (arena.now - bot.enemy_since) / (bot.skill * DELAY[bot.weapon] / 200)
    allowed = _field_of_view(bot) * (
        min(aim_tolerance, 0.25) if SPEED[bot.weapon] else aim_tolerance
    )
    return bool(
        bot.weapon == CHAINSAW or (abs(yaw_error) <= allowed and abs(pitch_error) <= 0.75 * allowed)
    )


@inlined
def _choose_weapon(bot: Record, distance: float) -> None:
    """A bot keeps a proper weapon that works, until it can use its favourite."""
    if _can_use(bot, bot.favourite, distance):
        bot.weapon = bot.favourite
        return
    keeps = SHOTGUN <= bot.weapon <= GRENADE and not bot.ammunition[bot.favourite]
    if not (keeps and _can_use(bot, bot.weapon, distance)):
        for at in range(len(_PREFERENCE)):
            if _can_use(bot, _PREFERENCE[at], distance):
                bot.weapon = _PREFERENCE[at]
                return
        if not bot.ammunition[bot.weapon]:
            bot.weapon = CHAINSAW


@inlined
def _can_use(bot: Record, weapon: int, distance: float) -> bool:
    in_range = distance == NOBODY or BLAST[weapon] <= distance <= RANGE[weapon] + 4
    return bool(in_range and bot.ammunition[weapon] > 0)
