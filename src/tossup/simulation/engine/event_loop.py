"""A discrete-event simulation: players arrive, queue, play, and queue again until they stop."""

import heapq
import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.playlist import Playlist, team_sizes
from tossup.core.tickets import Ticket
from tossup.experiments.engine.plan import Plan
from tossup.matching.engine.results import Match
from tossup.rating.engine.records import DAY
from tossup.simulation.engine.players import random_streams as streams
from tossup.simulation.engine.players.world import World
from tossup.simulation.engine.queue import QueuedParty, SimulatedMatch, SimulatedQueue, next_pass
from tossup.simulation.engine.results import Groups, Run, deciles, joined, ticket_log
from tossup.simulation.engine.scenario import Scenario

# Matches are played in batches, which is quicker and changes nothing: nobody is back this soon.
_BATCH_S = 60.0
_PAUSE_S, _PAUSE_SIGMA = 35.0, 0.6  # assumed: the log-normal time between a match and the queue
_RETRY_PAUSE_S = 20.0  # assumed: from giving up to trying again
PATIENCE_SIGMA = 0.7  # assumed: a third of players give up below half, or above twice, the median
_MAX_SESSION_TICKETS = 1 << 20  # more than any session has, so each day's occasions are distinct


def simulate(
    scenario: Scenario,
    playlist: Playlist | Plan,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Run:
    """One scenario and seed give every playlist the same players, coming at the same times.

    An experiment's plan runs by its own clock, so the scenario should be one `covering` it.
    """
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return _Simulation(scenario, playlist, seed).run(progress or (lambda _: None))


class _Simulation:
    def __init__(self, scenario: Scenario, playlist: Playlist | Plan, seed: int) -> None:
        versions = [playlist.a, playlist.b] if isinstance(playlist, Plan) else [playlist]
        self._scenario, self._playlist = scenario, versions[0]
        self._plan = playlist if isinstance(playlist, Plan) else None
        if len({(one.teams, one.team_size, one.players) for one in versions}) > 1:
            raise InputError("the simulator needs the same teams and sizes in both versions")
        self._world = World(scenario, seed)
        self._streams = self._world.streams
        self._queue = SimulatedQueue(versions, scenario.passes, seed)
        self._online = np.zeros(scenario.players, bool)
        # A heap of who will queue: time, tie-break, players, occasion and seconds of patience.
        self._arrivals: list[tuple[float, int, Sequence[int], int, float]] = []
        self._order = count()
        self._unplayed: list[SimulatedMatch] = []
        self._batches: list[dict[str, Array]] = []
        self._matches: list[Match] = []
        self._schedule_sessions()

    def run(self, progress: Callable[[float], None]) -> Run:
        now, end, queue = 0.0, self._scenario.days * DAY, self._queue
        while (now := self._next_moment(now)) <= end:
            if self._unplayed and now >= self._unplayed[0].at + _BATCH_S:
                self._play()
                progress(now / end)
            if plan := self._plan:
                queue.playlist = plan.version(plan.arm_at(self._world.start + now))
            self._admit(now)
            for entry in queue.drop_impatient(now):
                self._retry_or_leave(entry)
            self._unplayed += queue.run_pass(now)
        if self._unplayed:
            self._play()
        progress(1.0)
        people, start = self._world.people, self._world.start
        regions = [region.name for region in self._scenario.regions]
        groups = Groups(deciles(people.skill), people.region, regions)
        return Run(
            self._playlist,
            start,
            ticket_log(queue.entries, people.ids, groups, start, end),
            [player for entry in queue.entries for player in entry.ticket.players],
            joined(self._batches),
            self._matches,
            groups,
            self._plan,
        )

    def _next_moment(self, now: float) -> float:
        """The time of the next pass. While too few are waiting, skip ahead to the next event."""
        due = now
        if not self._queue.could_match:
            due = min(
                self._queue.next_departure(),
                self._arrivals[0][0] if self._arrivals else math.inf,
                self._unplayed[0].at + _BATCH_S if self._unplayed else math.inf,
                2 * self._scenario.days * DAY,
            )
        return next_pass(now, due, self._scenario.passes.interval_s)

    def _schedule_sessions(self) -> None:
        """Friends who are too many for one ticket queue as several."""
        sessions, circles = self._world.sessions, self._world.people.circle
        seats = max(most for _, most in team_sizes(self._playlist))
        largest = min(seats, self._playlist.parties.max_size)
        first, end = (np.searchsorted(circles, sessions.circle, side) for side in ("left", "right"))
        occasions = sessions.day * _MAX_SESSION_TICKETS
        columns = sessions.at, first, end, occasions, self._patience(sessions.circle, occasions)
        for at, low, high, occasion, patience in zip(*(c.tolist() for c in columns), strict=True):
            for leader in range(low, high, largest):
                self._schedule(at, range(leader, min(leader + largest, high)), occasion, patience)

    def _schedule(self, at: float, numbers: Sequence[int], occasion: int, patience: float) -> None:
        heapq.heappush(self._arrivals, (at, next(self._order), numbers, occasion, patience))

    def _admit(self, now: float) -> None:
        while self._arrivals and self._arrivals[0][0] <= now:
            at, _, numbers, occasion, patience = heapq.heappop(self._arrivals)
            if occasion % _MAX_SESSION_TICKETS == 0:
                numbers = [n for n in numbers if not (self._online[n] or self._world.gone[n])]
                self._online[numbers] = True
            if numbers:
                players = [self._world.player(number) for number in numbers]
                self._queue.join(QueuedParty(Ticket(players), numbers, at, patience, occasion))

    def _retry_or_leave(self, entry: QueuedParty) -> None:
        circle, occasion = self._world.people.circle[entry.numbers[:1]], np.array([entry.occasion])
        if self._streams.uniform(streams.RETRY, circle, occasion) < self._scenario.patience.retry:
            patience = self._patience(circle, occasion + 1).item()
            at = entry.ended_at + _RETRY_PAUSE_S
            self._schedule(at, entry.numbers, entry.occasion + 1, patience)
        else:
            self._online[entry.numbers] = False

    def _play(self) -> None:
        """Those who do not stop queue again with their party, once the last of them is out."""
        matches, self._unplayed = self._unplayed, []
        rows = self._world.play(matches, self._playlist)
        self._batches.append(rows)
        self._matches += [formed.match for formed in matches]
        self._online[rows["player"][rows["stop"]]] = False

        staying = np.flatnonzero(~rows["stop"])
        staying = staying[np.argsort(rows["ticket"][staying], kind="stable")]
        tickets, starts = np.unique(rows["ticket"][staying], return_index=True)
        if not len(tickets):
            return
        circles = self._world.people.circle[rows["player"][staying[starts]]]
        occasions = np.array([self._queue.entries[t].occasion + 1 for t in tickets.tolist()])
        pause = _PAUSE_S * self._streams.lognormal(streams.PAUSE, circles, occasions, _PAUSE_SIGMA)
        away = np.maximum.reduceat(rows["played_s"][staying], starts) + pause
        at = rows["started_at"][staying[starts]] + np.maximum(away, _BATCH_S)
        players, ends = rows["player"][staying].tolist(), np.append(starts[1:], len(staying))
        columns = at, starts, ends, occasions, self._patience(circles, occasions)
        for time, low, high, occasion, patience in zip(*(c.tolist() for c in columns), strict=True):
            self._schedule(time, players[low:high], occasion, patience)

    def _patience(self, circles: Array, occasions: Array) -> Array:
        draws = self._streams.lognormal(streams.PATIENCE, circles, occasions, PATIENCE_SIGMA)
        return self._scenario.patience.median_s * draws
