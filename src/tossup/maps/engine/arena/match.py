"""The main loop of a match, and the records that it starts from."""

import math
from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined
from tossup.maps.engine.arena.aim import aim
from tossup.maps.engine.arena.combat import RESPAWN_MS, fire, fly, spawn
from tossup.maps.engine.arena.goals import pick_up, plan, respawn_delay_ms, restock
from tossup.maps.engine.arena.movement import move
from tossup.maps.engine.arena.routes import (
    follow_route,
    leave_trail,
    mark_standing,
    measure_landmark_distances,
)
from tossup.maps.engine.arena.rules import GREEN_ARMOUR, MATCH_MS, SIDE
from tossup.maps.engine.arena.state import (
    ARENA,
    BOT,
    LANDMARKS,
    MAX_MISSILES,
    MISSILE,
    NEVER,
    NOTHING,
    STEP_MS,
)
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.layout import Map
from tossup.maps.engine.tally import Tally, joined, tally_of_deaths


def play(
    layout: Map, pairing: Pairing, seeds: Sequence[int], damage_scale: Array | None = None
) -> Tally:
    """A match for each seed. `damage_scale` is a handicap, as [attacker, victim]."""
    count, prepared = len(pairing.bots), _arena_for(layout, pairing)
    prepared["damage_scale"][0, :count, :count] = 1 if damage_scale is None else damage_scale
    tallies = []
    for seed in seeds:
        arena, bots = prepared.copy(), np.zeros(count, BOT)
        arena["random_state"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        bots["number"], bots["died_at"] = range(count), NEVER
        bots["skill"] = [bot.skill for bot in pairing.bots]
        if pairing.armed_at_start:
            bots["start_weapons"] = [
                sum(1 << weapon for weapon in bot.weapons) for bot in pairing.bots
            ]
        _play_match(arena, bots, np.zeros(MAX_MISSILES, MISSILE))
        tallies.append(tally_of_deaths(arena["deaths"][0, : arena["death_count"][0]], count))
    return joined(tallies)


def _arena_for(layout: Map, pairing: Pairing) -> Array:
    arenas = np.zeros(1, ARENA)
    arena, items = arenas[0], layout.items_for(pairing)
    arena["wall"] = ~layout.floor.ravel()
    arena["links"] = np.packbits(layout.links(), axis=0, bitorder="little").ravel()
    arena["landmark_tile"] = _landmark_tiles(layout.floor)
    arena["starts"], arena["items"], arena["item_on"] = len(layout.starts), len(items), NOTHING
    for at, start in enumerate(layout.starts):
        arena["start_tile"][at] = start.y * SIDE + start.x
        arena["start_yaw"][at] = math.radians(start.facing)
    for at, item in enumerate(items):
        arena["item_tile"][at], arena["item_kind"][at] = item.y * SIDE + item.x, item.kind
        arena["item_on"][item.y * SIDE + item.x] = at
        if item.kind >= GREEN_ARMOUR:  # a match begins without it
            arena["item_back_at"][at] = respawn_delay_ms(item.kind, len(pairing.bots))
    arena["shared_weapon"] = pairing.shared_weapon or NOTHING
    measure_landmark_distances(arenas)
    return arenas


def _landmark_tiles(floor: Array) -> Array:
    """Tiles that each stand for an equal share of the floor: bands from north to south, cut up."""
    bands = np.array_split(np.flatnonzero(floor), 4)
    tiles = np.concatenate([band[np.argsort(band % SIDE, kind="stable")] for band in bands])
    return np.asarray(tiles[(2 * np.arange(LANDMARKS) + 1) * len(tiles) // (2 * LANDMARKS)])


@entry_kernel
def _play_match(arenas: Array, bots: Array, missiles: Array) -> None:
    arena = arenas[0]
    for now in range(0, MATCH_MS, STEP_MS):
        arena.now = now
        if now >= arena.next_item_at:
            restock(arena, bots)
        for number in range(len(bots)):
            _think(arena, bots, missiles, bots[number])
        if arena.missiles:
            fly(arena, bots, missiles)
        # The dead fall only now, so that no bot gains by its place in the order.
        for number in range(len(bots)):
            bot = bots[number]
            if bot.alive and bot.health <= 0:
                bot.alive, bot.died_at = False, now
            elif bot.alive:
                move(arena, bots, bot)
                leave_trail(bot)
                pick_up(arena, bot, len(bots))


@inlined
def _think(arena: Record, bots: Array, missiles: Array, bot: Record) -> None:
    if arena.now % 1000 == 0:
        mark_standing(bot)
    if not bot.alive:
        if arena.now < bot.died_at + RESPAWN_MS:
            return
        spawn(arena, bots, bot)
    plan(arena, bots, bot)
    follow_route(arena, bots, bot)
    if aim(arena, bots, bot):
        fire(arena, bots, missiles, bot)
