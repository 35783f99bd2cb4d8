"""Ammunition, health and armour: who wants them, who takes them, and when they come back."""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.maps.engine.arena.rules import (
    BOX,
    BOXES_HELD,
    CHAINGUN,
    FULL_HEALTH,
    GREEN_ARMOUR,
    GRENADE,
    HEALTH,
    MATCH_MS,
    TILE,
    YELLOW_ARMOUR,
)
from tossup.maps.engine.arena.state import NOTHING, squared_distance, tile_at

_PICKUP_RADIUS, _ITEM_HEIGHT = 12.0, 4.0
_NEARBY = 32.0
_HEALTH_PACK = 25


@kernel
def respawn_delay_ms(kind: int, bots: int) -> int:
    if kind >= GREEN_ARMOUR:
        return 20_000 if kind == GREEN_ARMOUR else 30_000
    return (5000 if kind == HEALTH else 4000) * (4 if bots < 3 else 3 if bots < 5 else 2)


@inlined
def pick_up(arena: Record, bot: Record, bots: int) -> None:
    for down in (-TILE / 2, TILE / 2):
        for across in (-TILE / 2, TILE / 2):
            tile = tile_at(bot.x + across, bot.y + down)
            item = arena.item_on[tile]
            if item == NOTHING or arena.item_back_at[item]:
                continue
            kind, away = arena.item_kind[item], squared_distance(bot, tile)
            if away + (bot.z - _ITEM_HEIGHT) ** 2 < _PICKUP_RADIUS**2 and has_room(bot, kind):
                _take(bot, kind)
                arena.item_back_at[item] = arena.now + respawn_delay_ms(kind, bots)
                arena.next_item_at = min(arena.next_item_at, arena.item_back_at[item])


@kernel
def has_room(bot: Record, kind: int) -> bool:
    if kind < HEALTH:
        return bool(bot.ammunition[kind] < BOXES_HELD * BOX[kind])
    if kind == HEALTH:
        return bool(bot.health < FULL_HEALTH)
    return bool(bot.armour < 100 * (kind - HEALTH))


@kernel
def _take(bot: Record, kind: int) -> None:
    if kind < HEALTH:
        bot.ammunition[kind] = min(bot.ammunition[kind] + BOX[kind], BOXES_HELD * BOX[kind])
    elif kind == HEALTH:
        bot.health = min(bot.health + _HEALTH_PACK, FULL_HEALTH)
    else:
        bot.armour, bot.armour_grade = 100 * (kind - HEALTH), 1 + kind - HEALTH


@kernel
def most_wanted(arena: Record, bot: Record) -> int:
    """The item to fetch, if any. A well-armed bot in fair health takes only what is at hand."""
    well_armed = bot.ammunition[CHAINGUN] > 0 or bot.ammunition[GRENADE] > 5
    content = well_armed and bot.health >= min(bot.skill - 15, 75)
    best, least = NOTHING, 1e18
    for item in range(arena.items):
        kind, away = arena.item_kind[item], squared_distance(bot, arena.item_tile[item])
        if arena.item_back_at[item] or not has_room(bot, kind) or (content and away > _NEARBY**2):
            continue
        worth = _item_value(bot, kind, well_armed)
        if worth and away / worth < least:
            best, least = item, away / worth
    return best


@inlined
def _item_value(bot: Record, kind: int, well_armed: bool) -> float:
    if kind < HEALTH:
        return 1e8 if kind == bot.favourite else 1e2 if well_armed else 1e4
    if kind == HEALTH:
        return 1e3 if bot.health < min(bot.skill, 75) else 0.0
    if 1 + kind - HEALTH > bot.armour_grade:
        return 1e2 if kind == YELLOW_ARMOUR else 1e1
    return 1e1 if bot.armour < 50 else 0.0


@kernel
def restock(arena: Record, bots: Array) -> None:
    arena.next_item_at = MATCH_MS
    for item in range(arena.items):
        if arena.item_back_at[item] > arena.now:
            arena.next_item_at = min(arena.next_item_at, arena.item_back_at[item])
        elif arena.item_back_at[item]:
            arena.item_back_at[item] = 0
            for number in range(len(bots)):
                _notice_respawn(arena, bots[number], item)


@inlined
def _notice_respawn(arena: Record, bot: Record, item: int) -> None:
    """A box that comes back calls whoever is short of it, even away from a chase."""
    kind = arena.item_kind[item]
    if kind >= HEALTH or bot.ammunition[kind] > BOX[kind] // (1 if kind == bot.favourite else 2):
        return
    away = squared_distance(bot, arena.item_tile[item])
    if bot.item_goal == NOTHING or away < squared_distance(bot, arena.item_tile[bot.item_goal]):
        bot.item_goal = item
