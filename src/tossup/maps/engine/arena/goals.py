"""Where a bot wants to go: to an item, after an enemy, or anywhere at all.

The game's bots decide this every third frame, so here they do in every step.
"""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below
from tossup.maps.engine.arena.aim import nearest_enemy, take_on
from tossup.maps.engine.arena.items import has_room, most_wanted
from tossup.maps.engine.arena.routes import forget_route, head_for, step_towards
from tossup.maps.engine.arena.rules import CHAINSAW, HEALTH
from tossup.maps.engine.arena.state import LANDMARKS, NOBODY, NOTHING, squared_distance

_TOO_CLOSE = 64.0
_MS_PER_TILE = 25  # a long route is kept longer, since its first steps would seldom change
_SECOND_THOUGHTS_MS = 250


@inlined
def plan(arena: Record, bots: Array, bot: Record) -> None:
    if bot.errand != NOTHING:
        if _still_wanted(arena, bot) and head_for(arena, bot, arena.item_tile[bot.errand]):
            return
        bot.errand, bot.route_left = NOTHING, 0
    if bot.quarry != NOBODY and bots[bot.quarry].alive:
        _chase(arena, bot, bots[bot.quarry])
    else:
        _decide(arena, bots, bot)


@kernel
def _decide(arena: Record, bots: Array, bot: Record) -> None:
    if bot.landmark == NOTHING:
        forget_route(bot)
    bot.quarry, bot.planned_at = NOBODY, arena.now
    item = most_wanted(arena, bot)
    if item != NOTHING and head_for(arena, bot, arena.item_tile[item]):
        bot.errand, bot.landmark = item, NOTHING
        return
    # A bot knows where its enemies are without seeing them.
    bot.quarry = nearest_enemy(arena, bots, bot, False)
    if bot.quarry != NOBODY:
        head_for(arena, bot, bots[bot.quarry].trail[0])
        take_on(arena, bot, bot.quarry)
        bot.landmark = NOTHING
        return
    if bot.landmark == NOTHING:
        bot.landmark = _landmark_away_from(arena, bot)
    step_towards(arena, bot, bot.landmark)


@inlined
def _still_wanted(arena: Record, bot: Record) -> bool:
    """A bot sticks to a trip for ammunition, but drops one for health or armour for any better."""
    kind = arena.item_kind[bot.errand]
    if arena.item_back_at[bot.errand] or not has_room(bot, kind):
        return False
    if kind < HEALTH or arena.now < bot.planned_at + _SECOND_THOUGHTS_MS:
        return True
    bot.planned_at = arena.now
    return bool(most_wanted(arena, bot) == bot.errand)


@inlined
def _chase(arena: Record, bot: Record, quarry: Record) -> None:
    """Close up, a bot with a gun sets off for somewhere else in every step, so it jitters."""
    away = (quarry.x - bot.x) ** 2 + (quarry.y - bot.y) ** 2 + (quarry.z - bot.z) ** 2
    if (away <= _TOO_CLOSE**2 and bot.weapon != CHAINSAW) or bot.trail[0] == quarry.trail[0]:
        step_towards(arena, bot, _landmark_away_from(arena, quarry))
    elif arena.now >= bot.planned_at + _MS_PER_TILE * bot.route_left:
        bot.planned_at = arena.now
        head_for(arena, bot, quarry.trail[0])


@inlined
def _landmark_away_from(arena: Record, bot: Record) -> int:
    for _ in range(LANDMARKS):
        landmark = below(arena, LANDMARKS)
        if squared_distance(bot, arena.landmark_tile[landmark]) > _TOO_CLOSE**2:
            break
    return landmark
