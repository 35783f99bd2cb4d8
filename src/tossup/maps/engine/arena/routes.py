"""Routes from tile to tile, along the links that the game's waypoints have."""

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined, kernel
from tossup.jit.random import below
from tossup.maps.engine.arena.rules import HEIGHT, RADIUS, SIDE, STEP_X, STEP_Y
from tossup.maps.engine.arena.state import (
    LANDMARKS,
    NOTHING,
    TILES,
    TRAIL,
    middle_x,
    middle_y,
    squared_distance,
    tile_at,
)

_STEP = STEP_X + SIDE * STEP_Y
_STRAIGHT, _DIAGONAL = 5, 7  # step lengths in whole numbers: 7 / 5 is about the root of 2
_LENGTH = np.array([_STRAIGHT, _DIAGONAL] * 4)
_UNKNOWN = 30_000  # longer than any route, and fits 16 bits
_BUCKETS = 16  # more than any one step can add to a route's estimate
_ROAM_TILES = 7  # the length of a random walk
_OFF_ROUTE = 32.0  # a bot this far from its route has lost it
_ARRIVED = 5.0  # and this near to its goal has reached it


@kernel
def route_to(arena: Record, bot: Record, goal: int) -> bool:
    """Give the bot the shortest route there, by A*. False if it is there already."""
    here = bot.trail[0]
    if bot.route_left > 1 and bot.route[0] == goal:
        return True
    if here == goal:
        return False
    end = _random_neighbour(arena, bot, goal) if _in_trail(bot, goal) else goal
    if end == NOTHING or not _a_star(arena, bot, end, TRAIL):
        end = goal
        _a_star(arena, bot, end, 0)
    tile, bot.route_left = end, 0
    while tile != NOTHING:
        bot.route[bot.route_left] = tile
        tile, bot.route_left = arena.came_from[tile], bot.route_left + 1
    return True


@kernel
def _a_star(arena: Record, bot: Record, goal: int, trail_blocked: int) -> bool:
    # Estimates are small whole numbers that never fall, so a bucket queue (Dial's) will do.
    arena.searches += 1
    for bucket in range(_BUCKETS):
        arena.last_queued[bucket] = NOTHING
    for at in range(trail_blocked + 1):
        arena.reached_in[bot.trail[at]], arena.walked[bot.trail[at]] = arena.searches, 0
    tile = int(bot.trail[0])
    arena.came_from[tile] = NOTHING
    estimate, queued, taken = _octile_distance(tile, goal), 0, 0
    while tile != goal:
        for step in range(8):
            if not arena.links[tile] >> step & 1:
                continue
            ahead = tile + _STEP[step]
            walked = arena.walked[tile] + _LENGTH[step]
            if arena.reached_in[ahead] != arena.searches or walked < arena.walked[ahead]:
                arena.reached_in[ahead], arena.walked[ahead] = arena.searches, walked
                arena.came_from[ahead] = tile
                bucket = (walked + _octile_distance(ahead, goal)) & (_BUCKETS - 1)
                arena.queued_tile[queued] = ahead
                arena.queued_before[queued] = arena.last_queued[bucket]
                arena.last_queued[bucket], queued = queued, queued + 1
        if taken == queued:
            return False
        while arena.last_queued[estimate & (_BUCKETS - 1)] == NOTHING:
            estimate += 1
        entry = arena.last_queued[estimate & (_BUCKETS - 1)]
        arena.last_queued[estimate & (_BUCKETS - 1)] = arena.queued_before[entry]
        tile, taken = arena.queued_tile[entry], taken + 1
    return True


@inlined
def _octile_distance(tile: int, goal: int) -> int:
    across = abs((tile & (SIDE - 1)) - (goal & (SIDE - 1)))
    down = abs(tile // SIDE - goal // SIDE)
    return _STRAIGHT * max(across, down) + (_DIAGONAL - _STRAIGHT) * min(across, down)


@entry_kernel
def measure_landmark_distances(arenas: Array) -> None:
    """The distance from every tile to each landmark. Landmarks stand for all distant goals."""
    arena = arenas[0]
    for landmark in range(LANDMARKS):
        distances, queue = arena.to_landmark[landmark], arena.queued_tile
        for tile in range(TILES):
            distances[tile] = _UNKNOWN
        queue[0], taken, queued = arena.landmark_tile[landmark], 0, 1
        distances[queue[0]] = 0
        while taken < queued:
            tile, taken = int(queue[taken]), taken + 1
            for step in range(8):
                if arena.links[tile] >> step & 1:
                    ahead = tile + _STEP[step]
                    if distances[ahead] == _UNKNOWN:
                        queue[queued], queued = ahead, queued + 1
                    distances[ahead] = min(distances[ahead], distances[tile] + _LENGTH[step])


@kernel
def step_towards(arena: Record, bot: Record, landmark: int) -> None:
    """Give the bot only the first step of a route, which needs no search."""
    here, best, least = int(bot.trail[0]), NOTHING, 2 * _UNKNOWN
    for step in range(8):
        if arena.links[here] >> step & 1:
            ahead = here + _STEP[step]
            length = arena.to_landmark[landmark, ahead] + _LENGTH[step]
            if length < least and _in_trail(bot, ahead):
                length += _UNKNOWN
            if length < least:
                best, least = ahead, length
    bot.route[0], bot.route[1], bot.route_left = best, here, 2


@inlined
def _in_trail(bot: Record, tile: int) -> bool:
    found = False
    for at in range(TRAIL + 1):
        found |= bot.trail[at] == tile
    return found


@kernel
def _random_neighbour(arena: Record, bot: Record, tile: int) -> int:
    """A tile linked to this one, at random, that is not in the bot's trail."""
    chosen, choices = NOTHING, 0
    for step in range(8):
        if arena.links[tile] >> step & 1 and not _in_trail(bot, tile + _STEP[step]):
            choices += 1
            if below(arena, choices) == 0:
                chosen = tile + _STEP[step]
    return chosen


@kernel
def _roam(arena: Record, bot: Record) -> None:
    """A bot without a route walks a few tiles at random, and never onto one twice."""
    if _random_neighbour(arena, bot, bot.trail[0]) == NOTHING:
        forget_route(bot)
    tile, length = int(bot.trail[0]), 0
    arena.searches += 1
    for _ in range(4 * _ROAM_TILES):
        if arena.reached_in[tile] != arena.searches and length <= _ROAM_TILES:
            arena.reached_in[tile], arena.queued_tile[length] = arena.searches, tile
            length += 1
        tile = _random_neighbour(arena, bot, arena.queued_tile[length - 1])
        if tile == NOTHING or length > _ROAM_TILES:
            break
    bot.route_left = length
    for at in range(length):
        bot.route[at] = arena.queued_tile[length - 1 - at]


@kernel
def forget_route(bot: Record) -> None:
    bot.route_left = 0
    for at in range(TRAIL + 1):
        bot.trail[at] = tile_at(bot.x, bot.y)


@inlined
def leave_trail(bot: Record) -> None:
    if tile_at(bot.x, bot.y) != bot.trail[0]:
        for at in range(TRAIL, 0, -1):
            bot.trail[at] = bot.trail[at - 1]
        bot.trail[0] = tile_at(bot.x, bot.y)


@inlined
def mark_standing(bot: Record) -> None:
    tile = tile_at(bot.x, bot.y)
    near = squared_distance(bot, tile) + bot.z**2 < (2 * RADIUS) ** 2
    bot.stood_on = tile if near and bot.alive else NOTHING


@inlined
def follow_route(arena: Record, bots: Array, bot: Record) -> None:
    """Point the bot's way at the tile after the nearest one on its route."""
    found, nearest = NOTHING, _OFF_ROUTE**2 - bot.z**2
    for at in range(bot.route_left - 1, max(-1, bot.route_left - 4), -1):
        away = squared_distance(bot, bot.route[at])
        if away < nearest:
            found, nearest = at, away
    height = HEIGHT + 1 if bot.hopping else 0.0
    if found == NOTHING or (found == 0 and nearest + (bot.z - height) ** 2 < _ARRIVED**2):
        _roam(arena, bot)
    else:
        bot.route_left = found + 1
    ahead = bot.route[max(0, bot.route_left - 2)]
    bot.heading_x, bot.heading_y = middle_x(ahead) - bot.x, middle_y(ahead) - bot.y
    bot.hopping = False
    for number in range(len(bots)):
        bot.hopping |= number != bot.number and bots[number].stood_on == ahead
