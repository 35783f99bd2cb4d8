"""The records that a match is played in. A tile's number is y * SIDE + x."""

import numpy as np

from tossup.core.arrays import Record, record_type
from tossup.jit.kernels import inlined
from tossup.maps.engine.arena.rules import MAX_BOTS, MAX_ITEMS, MAX_STARTS, SIDE, TILE, WEAPONS

STEP_MS = 50
STEP_S = STEP_MS / 1000
GAME_FRAME_MS = 10  # the real game's step, which its rules for turning assume

NOBODY = NOTHING = -1
NEVER = -(10**9)
TILES = SIDE * SIDE
TRAIL = 6  # the last tiles that a bot avoids, so that it does not turn back
LANDMARKS = 32  # tiles with distances worked out ahead, so that roaming needs no search
MAX_MISSILES, MAX_DEATHS = 32, 8192

BOT = record_type(
    number=np.int64,
    skill=np.int64,
    start_weapons=np.int64,  # a bit for each weapon that its starts hand out
    alive=np.bool_,
    died_at=np.int64,
    # Where its feet are, and how it moves and looks
    x=np.float64,
    y=np.float64,
    z=np.float64,
    speed_x=np.float64,
    speed_y=np.float64,
    speed_z=np.float64,
    falling=np.float64,  # speed from gravity, which the air does not slow
    airborne=np.bool_,
    jumps_at=np.int64,
    yaw=np.float64,
    pitch=np.float64,
    # What it has
    health=np.int64,
    armour=np.int64,
    armour_grade=np.int64,  # quarters of a hit that the armour takes
    ammunition=(np.int64, len(WEAPONS)),
    weapon=np.int64,
    favourite=np.int64,
    reloaded_at=np.int64,
    # Whom it aims at
    enemy=np.int64,
    enemy_since=np.int64,
    enemy_seen_at=np.int64,
    error_x=np.float64,
    error_y=np.float64,
    error_z=np.float64,
    error_until=np.int64,
    # Where it is going
    chased=np.int64,  # the bot that it chases
    item_goal=np.int64,  # the item that it fetches first
    landmark=np.int64,  # where it roams to, when it has neither
    planned_at=np.int64,
    route=(np.int16, TILES),  # backwards: the goal is first
    route_left=np.int64,
    trail=(np.int16, TRAIL + 1),  # its tile, then the last ones, to which it will not turn back
    stood_on=np.int64,  # at the last full second; the others try to jump over that tile
    hopping=np.bool_,
    heading_x=np.float64,  # towards the next tile
    heading_y=np.float64,
)

ARENA = record_type(
    random_state=np.uint64,
    now=np.int64,
    # The map
    wall=(np.uint8, TILES),
    links=(np.uint8, TILES),  # a bit for each step that a route may take
    landmark_tile=(np.int64, LANDMARKS),
    to_landmark=(np.int16, (LANDMARKS, TILES)),
    starts=np.int64,
    start_tile=(np.int64, MAX_STARTS),
    start_yaw=(np.float64, MAX_STARTS),
    start_weight=(np.float64, MAX_STARTS),
    restocked_at=(np.int64, (MAX_STARTS, MAX_BOTS)),
    items=np.int64,
    item_tile=(np.int64, MAX_ITEMS),
    item_kind=(np.int64, MAX_ITEMS),
    item_back_at=(np.int64, MAX_ITEMS),  # 0 while it is there
    item_on=(np.int16, TILES),
    next_item_at=np.int64,
    # The match
    shared_weapon=np.int64,
    damage_scale=(np.float64, (MAX_BOTS, MAX_BOTS)),  # [attacker, victim]
    missiles=np.int64,
    death_count=np.int64,
    deaths=(np.int32, (MAX_DEATHS, 5)),  # victim, killer, weapon, x, y
    # Scratch space for A*
    searches=np.int64,
    reached_in=(np.int32, TILES),
    walked=(np.int32, TILES),
    came_from=(np.int16, TILES),
    last_queued=(np.int32, 16),
    queued_tile=(np.int16, 6 * TILES),
    queued_before=(np.int32, 6 * TILES),
)

MISSILE = record_type(
    owner=np.int64,
    weapon=np.int64,
    explodes_at=np.int64,
    x=np.float64,
    y=np.float64,
    z=np.float64,
    speed_x=np.float64,
    speed_y=np.float64,
    speed_z=np.float64,
)


@inlined
def tile_at(x: float, y: float) -> int:
    return (int(y / TILE) * SIDE + int(x / TILE)) & (TILES - 1)


@inlined
def middle_x(tile: int) -> float:
    return ((tile & (SIDE - 1)) + 0.5) * TILE


@inlined
def middle_y(tile: int) -> float:
    return (tile // SIDE + 0.5) * TILE


@inlined
def squared_distance(bot: Record, tile: int) -> float:
    return float((middle_x(tile) - bot.x) ** 2 + (middle_y(tile) - bot.y) ** 2)
