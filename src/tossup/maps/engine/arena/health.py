"""Spawning, taking damage, and dying."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below, uniform
from tossup.maps.engine.arena.aim import set_enemy
from tossup.maps.engine.arena.geometry import Direction, in_line_of_sight
from tossup.maps.engine.arena.items import respawn_delay_ms
from tossup.maps.engine.arena.routes import forget_route
from tossup.maps.engine.arena.rules import (
    BOX,
    BOXES_HELD,
    CHAINSAW,
    DROP_HEIGHT,
    FULL_HEALTH,
    GRENADE,
    PISTOL,
    PUSH,
    SHOTGUN,
    TILE,
)
from tossup.maps.engine.arena.state import MAX_DEATHS, NEVER, NOBODY, NOTHING, middle_x, middle_y

RESPAWN_MS = 550

# A start's chance of being chosen rises from none to full between these distances from an enemy.
_UNSAFE, _SAFE = 80.0, 400.0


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
