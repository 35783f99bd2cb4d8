"""Why each ticket waits, and what would mend it.

The tickets left over are tried against each other, in steps that each take some away:

1. Those that no playlist can ever seat.
2. Those that a pass would match later, when limits have widened and waiting has become dear.
3. Those that make a match of the right shape, but one that breaks a rule for good.
4. The rest, who are too few.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import Playlist
from tossup.core.tickets import Ticket
from tossup.matching.engine.demand.traffic import Traffics
from tossup.matching.engine.descriptions import inspect_lobbies, members
from tossup.matching.engine.explanations import reasons
from tossup.matching.engine.problem.problem import Problem, separate_queues
from tossup.matching.engine.problem.records import Pool
from tossup.matching.engine.results import Waiting
from tossup.matching.engine.solvers.solver import nearest_misses, seated, solve

EFFORT_SHARE = 0.1
LOOKS_AHEAD_S = (10, 30, 60, 120, 300)
LAST_LOOK_S = 3600  # after the last limit has stopped widening

Explained: TypeAlias = Iterator[tuple[int, reasons.Reason]]


def explain_waiting(
    tickets: Sequence[Ticket],
    playlists: Sequence[Playlist],
    seed: int,
    effort: float,
    traffic: Traffics = None,
) -> tuple[Waiting, ...]:
    found: dict[int, reasons.Reason] = {}
    for numbers, problem in separate_queues(tickets, playlists, traffic):
        explainer = _Explainer(problem, seed, effort * EFFORT_SHARE)
        found |= {int(numbers[ticket]): reason for ticket, reason in explainer.explain()}
    return tuple(
        Waiting(
            players=tuple(player.id for player in ticket.players),
            **(found.get(number) or reasons.no_playlist(ticket, playlists))._asdict(),
        )
        for number, ticket in enumerate(tickets)
    )


class _Explainer:
    def __init__(self, problem: Problem, seed: int, effort: float) -> None:
        self._problem, self._seed, self._effort = problem, seed, effort
        self._open = np.array(problem.eligible.any(axis=0))  # the tickets that have no reason yet
        self._settled_s = _last_change(problem.playlists)

    def explain(self) -> Explained:
        for ticket in np.flatnonzero(~self._open).tolist():
            yield ticket, reasons.refused(self._problem, ticket)
        looks = [ahead for ahead in LOOKS_AHEAD_S if ahead < self._settled_s]
        for ahead in (*looks, self._settled_s, self._settled_s + LAST_LOOK_S):
            yield from self._matched_within(ahead)
        yield from self._nearest_misses()
        yield from reasons.too_few(self._problem, self._open)

    def _pool_in(self, seconds: float | Array) -> Pool:
        return self._problem.pool(self._problem.roster.waited + seconds)

    def _matched_within(self, ahead: int) -> Explained:
        lobbies, _ = solve(self._pool_in(ahead), self._open, self._seed, self._effort)
        # Bisect for the first second at which each lobby plays, all lobbies at once.
        blocked, clear = np.full(len(lobbies), -1), np.full(len(lobbies), ahead)
        while (clear - blocked > 1).any():
            middle = (blocked + clear + 1) // 2
            self._inspect_in(middle, lobbies)
            plays = (lobbies["strain"] == 0) & (lobbies["cost"] <= lobbies["wait_cost"])
            blocked, clear = np.where(plays, blocked, middle), np.where(plays, middle, clear)
        reports = self._inspect_in(blocked.clip(min=0), lobbies)
        for lobby, report, seconds in zip(lobbies, reports, clear.tolist(), strict=True):
            for ticket in members(lobby):
                yield ticket, reasons.matches_later(self._problem, lobby, report, ticket, seconds)
        self._open[seated(lobbies)] = False

    def _inspect_in(self, seconds: Array, lobbies: Array) -> Array:
        later = np.zeros(len(self._open))
        later[seated(lobbies)] = np.repeat(seconds, lobbies["count"])
        return inspect_lobbies(self._pool_in(later), lobbies)[0]

    def _nearest_misses(self) -> Explained:
        pool = self._pool_in(self._settled_s + LAST_LOOK_S)
        pool.entries["wait_cost"] = self._problem.unaffordable() * self._problem.roster.sizes
        lobbies = nearest_misses(pool, self._open, self._seed, self._effort)
        for lobby, report in zip(lobbies, inspect_lobbies(pool, lobbies)[0], strict=True):
            for ticket in members(lobby):
                yield ticket, reasons.near_miss(self._problem, lobby, report, ticket)
        self._open[seated(lobbies)] = False


def _last_change(playlists: Sequence[Playlist]) -> int:
    """The wait after which no limit or rule changes any more."""
    times = []
    for playlist in playlists:
        rules = playlist.attributes.values()
        widenings = [
            w for limit in playlist.limits.values() for w in (limit.max, limit.behind, limit.ahead)
        ]
        widenings += [rule.distance for rule in rules]
        times += [points[-1][0] for points in widenings if points]
        times += [playlist.avoid.fade_s, *(rule.until_s or 0 for rule in rules)]
    return int(max(times)) + 1
