"""Spawning, taking damage and firing. Bullets arrive at once; rockets and grenades fly."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below, uniform
from tossup.maps.engine.arena.aim import set_enemy
from tossup.maps.engine.arena.geometry import (
    Direction,
    facing,
    first_in_line,
    in_line_of_sight,
    to_body,
    to_floor,
    to_wall,
)
from tossup.maps.engine.arena.goals import respawn_delay_ms
from tossup.maps.engine.arena.routes import forget_route
from tossup.maps.engine.arena.rules import (
    BLAST,
    BOX,
    BOXES_HELD,
    CHAINSAW,
    DAMAGE,
    DELAY,
    DROP_HEIGHT,
    EYE,
    FULL_HEALTH,
    GRAVITY,
    GRENADE,
    HEIGHT,
    PELLETS,
    PISTOL,
    PUSH,
    RANGE,
    RECOIL,
    SHOTGUN,
    SPEED,
    SPREAD,
    TILE,
)
from tossup.maps.engine.arena.state import (
    MAX_DEATHS,
    MAX_MISSILES,
    NEVER,
    NOBODY,
    NOTHING,
    STEP_MS,
    STEP_S,
    middle_x,
    middle_y,
    tile_at,
)

RESPAWN_MS = 550

# A start's chance of being chosen rises from none to full between these distances from an enemy.
_UNSAFE, _SAFE = 80.0, 400.0

_FUSE_MS = 1500
_GRENADE_LIFT = 1 / 8
_GRENADE_RADIUS, _GRENADE_WEIGHT, _BOUNCE = 1.5, 0.8, 0.6


@kernel
def spawn(arena: Record, bots: Array, bot: Record) -> None:
    start = _choose_start(arena, bots, bot)
    bot.x, bot.y = middle_x(arena.start_tile[start]), middle_y(arena.start_tile[start])
    bot.z = DROP_HEIGHT if bot.start_weapons else 0
    bot.yaw = arena.start_yaw[start]
    bot.pitch = bot.speed_x = bot.speed_y = bot.speed_z = bot.falling = 0.0
    bot.alive, bot.airborne, bot.hopping = True, bot.z > 0, False
    bot.enemy, bot.chased, bot.item_goal, bot.landmark = NOBODY, NOBODY, NOTHING, NOTHING
    forget_route(bot)
    bot.jumps_at, bot.reloaded_at, bot.error_until = arena.now + 5000, NEVER, NEVER
    # The mode with team starts gives twice the armour.
    bot.health, bot.armour, bot.armour_grade = FULL_HEALTH, 50 if bot.start_weapons else 25, 1
    bot.weapon, bot.favourite = PISTOL, arena.shared_weapon
    if bot.favourite == NOTHING:
        bot.favourite = SHOTGUN + below(arena, GRENADE - SHOTGUN + 1)

    stocked = arena.now >= arena.restocked_at[start, bot.number]
    if stocked:
        arena.restocked_at[start, bot.number] = arena.now + respawn_delay_ms(SHOTGUN, len(bots))
    for weapon in range(SHOTGUN, GRENADE + 1):
        handed = stocked and bot.start_weapons >> weapon & 1 == 1
        bot.ammunition[weapon] = BOXES_HELD * BOX[weapon] if handed else int(weapon == GRENADE)
    bot.ammunition[CHAINSAW], bot.ammunition[PISTOL] = 1, 40


@inlined
def _choose_start(arena: Record, bots: Array, bot: Record) -> int:
    """Away from the others, and from where it died. A wall between counts as distance."""
    total = 0.0
    for start in range(arena.starts):
        x, y, nearest = middle_x(arena.start_tile[start]), middle_y(arena.start_tile[start]), _SAFE
        for number in range(len(bots)):
            other = bots[number]
            if other.alive or (number == bot.number and bot.died_at != NEVER):
                dx, dy, dz = (
                    other.x - x,
                    other.y - y,
                    other.z - (DROP_HEIGHT if bot.start_weapons else 0),
                )
                away = math.sqrt(dx * dx + dy * dy + dz * dz)
                if away < nearest:
                    hidden = not in_line_of_sight(arena, x, y, dx, dy)
                    nearest = min(nearest, away * 1.5 if hidden else away)
        room, short = max(0.0, nearest - _UNSAFE), _SAFE - nearest
        total += room**2 / (room**2 + short**2) + 1e-9
        arena.start_weight[start] = total
    drawn, start = total * uniform(arena), 0
    while arena.start_weight[start] < drawn:
        start += 1
    return start


@kernel
def hurt(
    arena: Record,
    victim: Record,
    attacker: int,
    weapon: int,
    damage: float,
    towards: Direction,
) -> None:
    if victim.health <= 0:
        return
    points = int(damage * arena.damage_scale[attacker, victim.number])
    absorbed = min(victim.armour, points * victim.armour_grade // 4)
    victim.armour -= absorbed
    victim.health -= points - absorbed
    push = damage * PUSH[weapon] * (2.5 if attacker == victim.number else 1.0)
    victim.speed_x += push * towards[0]
    victim.speed_y += push * towards[1]
    victim.speed_z += push * towards[2]
    if attacker != victim.number:
        set_enemy(arena, victim, attacker)
    if victim.health <= 0 and arena.death_count < MAX_DEATHS:
        death = arena.deaths[arena.death_count]
        death[0], death[1], death[2] = victim.number, attacker, weapon
        death[3], death[4] = int(victim.x / TILE), int(victim.y / TILE)
        arena.death_count += 1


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
