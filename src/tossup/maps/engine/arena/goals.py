"""Where a bot wants to go: to an item, after an enemy, or anywhere. Also picking items up.

The game's bots decide this every third frame, so here they do in every step.
"""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below
from tossup.maps.engine.arena.aim import nearest_enemy, set_enemy
from tossup.maps.engine.arena.routes import forget_route, route_to, step_towards
from tossup.maps.engine.arena.rules import (
    BOX,
    BOXES_HELD,
    CHAINGUN,
    CHAINSAW,
    FULL_HEALTH,
    GREEN_ARMOUR,
    GRENADE,
    HEALTH,
    MATCH_MS,
    TILE,
    YELLOW_ARMOUR,
)
from tossup.maps.engine.arena.state import LANDMARKS, NOBODY, NOTHING, squared_distance, tile_at

_TOO_CLOSE = 64.0
_MS_PER_TILE = 25  # a long route is kept longer, since its first steps would seldom change
_RECONSIDER_MS = 250

_PICKUP_RADIUS, _ITEM_HEIGHT = 12.0, 4.0
_NEARBY = 32.0
_HEALTH_PACK = 25


@inlined
def plan(arena: Record, bots: Array, bot: Record) -> None:
    if bot.item_goal != NOTHING:
        if _still_wanted(arena, bot) and route_to(arena, bot, arena.item_tile[bot.item_goal]):
            return
        bot.item_goal, bot.route_left = NOTHING, 0
    if bot.chased != NOBODY and bots[bot.chased].alive:
        _chase(arena, bot, bots[bot.chased])
    else:
        _decide(arena, bots, bot)


@kernel
def _decide(arena: Record, bots: Array, bot: Record) -> None:
    if bot.landmark == NOTHING:
        forget_route(bot)
    bot.chased, bot.planned_at = NOBODY, arena.now
    item = most_wanted(arena, bot)
    if item != NOTHING and route_to(arena, bot, arena.item_tile[item]):
        bot.item_goal, bot.landmark = item, NOTHING
        return
    # A bot knows where its enemies are without seeing them.
    bot.chased = nearest_enemy(arena, bots, bot, False)
    if bot.chased != NOBODY:
        route_to(arena, bot, bots[bot.chased].trail[0])
        set_enemy(arena, bot, bot.chased)
        bot.landmark = NOTHING
        return
    if bot.landmark == NOTHING:
        bot.landmark = _landmark_away_from(arena, bot)
    step_towards(arena, bot, bot.landmark)


@inlined
def _still_wanted(arena: Record, bot: Record) -> bool:
    """A bot sticks to a trip for ammunition, but drops one for health or armour for any better."""
    kind = arena.item_kind[bot.item_goal]
    if arena.item_back_at[bot.item_goal] or not has_room(bot, kind):
        return False
    if kind < HEALTH or arena.now < bot.planned_at + _RECONSIDER_MS:
        return True
    bot.planned_at = arena.now
    return bool(most_wanted(arena, bot) == bot.item_goal)


@inlined
def _chase(arena: Record, bot: Record, chased: Record) -> None:
    """Close up, a bot with a gun sets off for somewhere else in every step, so it jitters."""
    away = (chased.x - bot.x) ** 2 + (chased.y - bot.y) ** 2 + (chased.z - bot.z) ** 2
    if (away <= _TOO_CLOSE**2 and bot.weapon != CHAINSAW) or bot.trail[0] == chased.trail[0]:
        step_towards(arena, bot, _landmark_away_from(arena, chased))
    elif arena.now >= bot.planned_at + _MS_PER_TILE * bot.route_left:
        bot.planned_at = arena.now
        route_to(arena, bot, chased.trail[0])


@inlined
def _landmark_away_from(arena: Record, bot: Record) -> int:
    for _ in range(LANDMARKS):
        landmark = below(arena, LANDMARKS)
        if squared_distance(bot, arena.landmark_tile[landmark]) > _TOO_CLOSE**2:
            break
    return landmark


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
