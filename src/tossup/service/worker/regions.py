"""Keeps a pool within the regions that a pass takes, so that no ticket can stop the others."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from tossup.matching.engine.problem.columns import MAX_REGIONS
from tossup.service.logs import warn
from tossup.service.worker.pool import Waiter


def in_common_regions(waiters: list[Waiter], needed: Collection[str] = ()) -> list[Waiter]:
    """If they name too many regions, the rarest count as out of reach."""
    counts = Counter(
        name for one in waiters for player in one.players for name in player.pings or ()
    )
    ranked = list(dict.fromkeys([*needed, *(name for name, _ in counts.most_common())]))
    if len(ranked) <= MAX_REGIONS:
        return waiters
    warn("The tickets name too many regions, so the rarest are left out", regions=len(ranked))
    rare = set(ranked[MAX_REGIONS:])
    return [_without(waiter, rare) for waiter in waiters]


def _without(waiter: Waiter, rare: set[str]) -> Waiter:
    if all(rare.isdisjoint(player.pings or ()) for player in waiter.players):
        return waiter
    players = [
        replace(
            player,
            pings=player.pings
            and {name: ms for name, ms in player.pings.items() if name not in rare},
        )
        for player in waiter.players
    ]
    return replace(waiter, players=players)
