"""Firing a weapon. Bullets arrive at once; rockets and grenades become missiles."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import uniform
from tossup.maps.engine.arena.geometry import (
    Direction,
    facing,
    first_in_line,
    to_body,
    to_floor,
    to_wall,
)
from tossup.maps.engine.arena.health import hurt
from tossup.maps.engine.arena.rules import (
    BLAST,
    CHAINSAW,
    DAMAGE,
    DELAY,
    EYE,
    GRAVITY,
    GRENADE,
    HEIGHT,
    PELLETS,
    PISTOL,
    RANGE,
    RECOIL,
    SPEED,
    SPREAD,
)
from tossup.maps.engine.arena.state import MAX_MISSILES, NOBODY, STEP_MS, STEP_S, tile_at

_FUSE_MS = 1500
_GRENADE_LIFT = 1 / 8
_GRENADE_RADIUS, _GRENADE_WEIGHT, _BOUNCE = 1.5, 0.8, 0.6


@kernel
def fire(arena: Record, bots: Array, missiles: Array, bot: Record) -> None:
    weapon, towards = bot.weapon, facing(bot)
    bot.ammunition[weapon] -= weapon != CHAINSAW
    bot.reloaded_at = arena.now + DELAY[weapon]
    if weapon == PISTOL:  # the game delays a bot's pistol, the more so at low skill
        slower = 101 - bot.skill + uniform(arena) * (110 - bot.skill)
        bot.reloaded_at += int(DELAY[weapon] * slower / 100) - STEP_MS // 2
    bot.speed_x -= RECOIL[weapon] * towards[0]
    bot.speed_y -= RECOIL[weapon] * towards[1]
    bot.speed_z -= RECOIL[weapon] * towards[2]
    if SPEED[weapon]:
        launch(arena, missiles, bot, towards)
        return
    # Pellets that hit together are one blow to the armour.
    victim, pellets = NOBODY, 0
    for _ in range(PELLETS[weapon]):
        struck = first_in_line(
            arena, bots, bot, _scattered(arena, towards, SPREAD[weapon]), 1.0 * RANGE[weapon]
        )
        if struck != NOBODY:
            if pellets and struck != victim:
                hurt(
                    arena, bots[victim], bot.number, weapon, 1.0 * pellets * DAMAGE[weapon], towards
                )
                pellets = 0
            victim, pellets = struck, pellets + 1
    if pellets:
        hurt(arena, bots[victim], bot.number, weapon, 1.0 * pellets * DAMAGE[weapon], towards)


@inlined
def _scattered(arena: Record, towards: Direction, spread: float) -> Direction:
    """To anywhere in a ball that is pressed to half its height."""
    while spread:
        x, y, z = 2 * uniform(arena) - 1, 2 * uniform(arena) - 1, 2 * uniform(arena) - 1
        if x * x + y * y + z * z <= 1:
            return towards[0] + spread * x, towards[1] + spread * y, towards[2] + spread * z / 2
    return towards


@kernel
def launch(arena: Record, missiles: Array, bot: Record, towards: Direction) -> None:
    if arena.missiles == MAX_MISSILES:
        return
    missile, (dx, dy, dz) = missiles[arena.missiles], towards
    arena.missiles += 1
    missile.owner, missile.weapon = bot.number, bot.weapon
    missile.x, missile.y, missile.z = bot.x, bot.y, bot.z + EYE
    missile.explodes_at = arena.now + 1000 * RANGE[bot.weapon] // SPEED[bot.weapon]
    if bot.weapon == GRENADE:
        missile.explodes_at, dz = arena.now + _FUSE_MS, dz + _GRENADE_LIFT
    speed = SPEED[bot.weapon] / math.sqrt(dx * dx + dy * dy + dz * dz)
    missile.speed_x, missile.speed_y, missile.speed_z = dx * speed, dy * speed, dz * speed


@kernel
def fly(arena: Record, bots: Array, missiles: Array) -> None:
    for at in range(arena.missiles - 1, -1, -1):
        if _advance(arena, bots, missiles[at]):
            arena.missiles -= 1
            missiles[at] = missiles[arena.missiles]


@inlined
def _advance(arena: Record, bots: Array, missile: Record) -> bool:
    """True if it exploded."""
    grenade = missile.weapon == GRENADE
    if grenade:
        missile.speed_z -= _GRENADE_WEIGHT * GRAVITY * STEP_S
    x, y, z, margin = missile.x, missile.y, missile.z, _GRENADE_RADIUS if grenade else 0.0
    dx, dy, dz = missile.speed_x * STEP_S, missile.speed_y * STEP_S, missile.speed_z * STEP_S
    wall, floor = to_wall(arena, x, y, dx, dy, 1.0), to_floor(z - margin, dz)
    struck, gone = NOBODY, max(0.0, min(wall, floor))
    for number in range(len(bots)):
        if number != missile.owner and bots[number].alive:
            away = to_body(bots[number], x, y, z, dx, dy, dz, margin)
            if away < gone:
                struck, gone = number, away
    short = 0.999 * gone  # it stays outside the wall
    missile.x, missile.y, missile.z = x + short * dx, y + short * dy, z + short * dz
    if struck != NOBODY or arena.now >= missile.explodes_at or (gone < 1 and not grenade):
        _explode(arena, bots, missile, NOBODY if grenade else struck)
        return True
    if gone < 1:
        across = wall < floor and arena.wall[tile_at(x + (gone + 0.01) * dx, missile.y)] == 1
        _bounce(missile, across, wall < floor and not across, wall >= floor)
        if wall >= 1:  # it rolls on along the floor
            missile.x, missile.y = x + 0.999 * dx, y + 0.999 * dy
    return False


@inlined
def _bounce(missile: Record, in_x: bool, in_y: bool, in_z: bool) -> None:
    x, y, z = missile.speed_x, missile.speed_y, missile.speed_z
    head_on = abs(x * in_x + y * in_y + z * in_z) / (math.sqrt(x * x + y * y + z * z) + 1e-9)
    kept = 1 - (1 - _BOUNCE) * head_on
    missile.speed_x = x * (kept - 2 * _BOUNCE * in_x)
    missile.speed_y = y * (kept - 2 * _BOUNCE * in_y)
    missile.speed_z = z * (kept - 2 * _BOUNCE * in_z)


@kernel
def _explode(arena: Record, bots: Array, missile: Record, struck: int) -> None:
    """A blast passes through walls, and hurts its owner by half."""
    weapon = missile.weapon
    for number in range(len(bots)):
        bot = bots[number]
        dx, dy, dz = bot.x - missile.x, bot.y - missile.y, bot.z + HEIGHT / 2 - missile.z
        away = math.sqrt(dx * dx + dy * dy + dz * dz) + 1e-9
        if bot.alive and away < BLAST[weapon]:
            share = 1.0 if number == struck else 1 - away / (1.5 * BLAST[weapon])
            damage = DAMAGE[weapon] * share / (2 if number == missile.owner else 1)
            hurt(arena, bot, missile.owner, weapon, damage, (dx / away, dy / away, dz / away))
