"""Where a bot wants to go: to an item, after an enemy, or anywhere at all.

The game's bots decide this every third frame, so here they do in every step.
"""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below
from tossup.maps.engine.arena.aim import nearest_enemy, set_enemy
from tossup.maps.engine.arena.items import has_room, most_wanted
from tossup.maps.engine.arena.routes import forget_route, route_to, step_towards
from tossup.maps.engine.arena.rules import CHAINSAW, HEALTH
from tossup.maps.engine.arena.state import LANDMARKS, NOBODY, NOTHING, squared_distance

_TOO_CLOSE = 64.0
_MS_PER_TILE = 25  # a long route is kept longer, since its first steps would seldom change
_RECONSIDER_MS = 250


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
