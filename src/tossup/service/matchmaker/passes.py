"""Runs the passes that are due, and claims the matches that they find."""

import gc
import itertools
import logging
import math
import random
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.core.tickets import Ticket
from tossup.matching.engine.matchmaker import match
from tossup.matching.engine.results import Match, Pass
from tossup.protocol import MatchState
from tossup.service.common.config import LiveConfig, store_waits
from tossup.service.common.context import WorkerContext
from tossup.service.common.ids import new_ids
from tossup.service.logs import log_message, warn
from tossup.service.matches.lifecycle import claim, prepare_claim
from tossup.service.matches.seats import claim_backfills, open_backfills
from tossup.service.matchmaker.backfill import find_backfills
from tossup.service.matchmaker.explainer import Explainer
from tossup.service.matchmaker.pool import (
    QueuedTicket,
    TicketCache,
    in_common_regions,
    linked_queues,
)
from tossup.service.matchmaker.proposals import as_proposal, index_players
from tossup.service.matchmaker.traffic import TrafficMonitor

_PLAYERS_PER_CLAIM = 1000  # keeps each transaction short
_RECENT_WAITS = 1000  # that estimates are made from
_WAITS_SHARED = 40  # quantiles of those, which are stored for the other replicas
_MIN_EFFORT_SCALE = 0.03  # even an overloaded replica searches a little
_TARGET_LOAD = 0.7  # of the time allowed, as the next pool may be larger
_STEPS_PER_FULL_COLLECTION = 200


class PassScheduler:
    def __init__(self, context: WorkerContext, explainer: Explainer) -> None:
        self._context, self._explainer, self._cache = context, explainer, TicketCache()
        self._monitor = TrafficMonitor(context.db)
        self._clock = context.db.clock
        self._last_tick: dict[str, int] = {}
        self._began, self._steps = 0.0, itertools.count(1)
        # The share of the effort that fits the deadline, for each group of playlists.
        self._effort_scale: dict[tuple[str, ...], float] = {}
        self._waits: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=_RECENT_WAITS)
        )

    def step(self) -> float:
        now = self._clock()
        config = self._context.config.at(now)
        ours = {
            n: config.queue_settings(n).interval_s
            for n in config.playlists
            if self._context.matches(n)
        }
        # Ticks follow the clock, so playlists with the same interval are due together.
        ticks = {name: math.floor(now / interval) for name, interval in ours.items()}
        due = tuple(name for name in ours if ticks[name] != self._last_tick.get(name))
        self._last_tick, self._began = ticks, now
        self._monitor.track(ours, config, now)
        if not ours:
            self._cache.clear()
        if due:
            self._run(due, tuple(ours), config)
        # Between passes few objects are alive, so collecting is far cheaper than within one.
        gc.collect(2 if next(self._steps) % _STEPS_PER_FULL_COLLECTION == 0 else 0)
        next_due = min(((ticks[name] + 1) * ours[name] for name in ours), default=math.inf)
        return min(0.25, max(0.0, next_due - self._clock()))

    def _run(self, due: tuple[str, ...], served: tuple[str, ...], config: LiveConfig) -> None:
        pool = self._context.db.read(self._cache.refresh, due, served)
        self._monitor.count_arrivals(pool, due, config, self._began)
        for names, theirs in linked_queues(self._backfill(pool, due, config), due):
            self._pass(names, in_common_regions(theirs), config)

    def _backfill(
        self, pool: list[QueuedTicket], due: Sequence[str], config: LiveConfig
    ) -> list[QueuedTicket]:
        db = self._context.db
        asking = db.read(open_backfills) if pool else []
        for name in due:
            theirs = [one for one in asking if one.playlist == name]
            if theirs and (found := db.read(find_backfills, theirs, config.playlists[name], pool)):
                claimed = db.write(claim_backfills, found, config)
                gone = {seat.ticket for one in claimed for seat in one.seats}
                pool = [queued for queued in pool if queued.id not in gone]
        return pool

    def _pass(self, names: tuple[str, ...], pool: list[QueuedTicket], config: LiveConfig) -> None:
        playlists, now = [config.playlists[name] for name in names], self._clock()
        tickets = [queued.at(now, names) for queued in pool]
        found, search_s = self._search(names, tickets, playlists)
        by_player, made = index_players(pool) if found else {}, []
        seated: set[str] = set()
        ids = new_ids("m", now)
        for part in _in_parts(found):
            proposals = [
                as_proposal(next(ids), one, config.playlists[one.playlist], by_player, now)
                for one in part
            ]
            for proposal in proposals if config.arm else ():
                proposal.experiment, proposal.arm = config.experiment_arm(proposal.playlist or "")
            claims = [prepare_claim(proposal, config, self._clock()) for proposal in proposals]
            seated.update(*(one.assignment.tickets for one in claims))
            made += self._context.db.write(claim, claims)
        for queued in pool:
            if queued.wait_reason and queued.id in seated:
                queued.wait_reason = None  # if it comes back, its row in the queue is a new one
        left = [queued for queued in pool if queued.id not in seated]
        self._explainer.offer(playlists, left, self._monitor.traffic)
        self._monitor.count_matches(made, by_player, now)
        self._adapt_effort(names, playlists, search_s, self._clock() - self._began - search_s)
        if made:
            self._measure(made)
            log_message(
                "Pass", logging.DEBUG, playlists=names, tickets=len(pool), matches=len(made)
            )

    def _search(
        self, names: tuple[str, ...], tickets: list[Ticket], playlists: list[Playlist]
    ) -> tuple[list[Match], float]:
        deadline_s = min(playlist.queue.deadline_s for playlist in playlists)
        effort_scale, started = self._effort_scale.get(names, 1.0), time.monotonic()
        effort = effort_scale * max(playlist.queue.effort for playlist in playlists)
        search = partial(
            match,
            playlists=playlists,
            effort=effort,
            stop=lambda: time.monotonic() > started + deadline_s,
            traffic=self._monitor.traffic,
        )
        found = _match_by_bisection(tickets, search)
        took = time.monotonic() - started
        for name in names:
            self._context.metrics.passes.labels(name).observe(took)
        return found, took

    def _adapt_effort(
        self, names: tuple[str, ...], playlists: list[Playlist], search_s: float, rest_s: float
    ) -> None:
        """Choose the next search's effort, so that it fits the deadline and the interval.

        A smaller search that runs its course finds more than a larger one that is cut short.
        """
        allowed = min(min(one.queue.deadline_s, one.queue.interval_s - rest_s) for one in playlists)
        scale = self._effort_scale.get(names, 1.0)
        fitting = max(_MIN_EFFORT_SCALE, scale * _TARGET_LOAD * allowed / search_s)
        self._effort_scale[names] = min(1.0, 2 * scale, fitting)

    def _measure(self, made: Sequence[MatchState]) -> None:
        metrics = self._context.metrics
        for one in made:
            waits = {seat.ticket: seat.waited_s or 0.0 for seat in one.players}.values()
            self._waits[one.playlist or ""].extend(waits)
            metrics.matches.labels(one.playlist).inc()
            histogram = metrics.waits.labels(one.playlist)
            for wait in waits:
                histogram.observe(wait)
            for measure, size in (one.measures or {}).items():
                if measure in ("team_gap", "personal_gap"):
                    metrics.gaps.labels(one.playlist, measure).observe(size)
        recent = {name: sorted(self._waits[name]) for name in {one.playlist or "" for one in made}}
        samples = {name: all_[:: 1 + len(all_) // _WAITS_SHARED] for name, all_ in recent.items()}
        self._context.db.write(store_waits, samples)


def _match_by_bisection(tickets: list[Ticket], search: Callable[..., Pass]) -> list[Match]:
    """If the engine refuses the pool, as after a new attribute rule, match each half apart."""
    try:
        seed = time.time_ns()  # a ticket that one search missed gets another chance in the next
        return list(search(tickets, seed=seed).matches)
    except InputError as error:
        warn("Some tickets cannot be matched together", cause=str(error))
    tickets = random.sample(tickets, len(tickets))  # so that no two are parted in every pass
    halves = (tickets[: len(tickets) // 2], tickets[len(tickets) // 2 :]) if tickets[1:] else ()
    return [one for half in halves for one in _match_by_bisection(half, search)]


def _in_parts(found: Sequence[Match]) -> Iterator[Sequence[Match]]:
    largest = max((sum(map(len, one.teams)) for one in found), default=1)
    size = _PLAYERS_PER_CLAIM // largest
    return (found[at : at + size] for at in range(0, len(found), size))
