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
from tossup.service.common.config import Rules, store_waits
from tossup.service.common.context import Context
from tossup.service.common.ids import new_ids
from tossup.service.logs import note, warn
from tossup.service.matches.lifecycle import claim, prepare_claim
from tossup.service.matches.seats import fill, wanting_backfill
from tossup.service.matches.store import ticket_ids
from tossup.service.matchmaker.backfill import find_fillings
from tossup.service.matchmaker.explainer import Explainer
from tossup.service.matchmaker.pool import Pool, Waiter, in_common_regions, linked_queues
from tossup.service.matchmaker.proposals import as_proposal, who_is
from tossup.service.matchmaker.traffic import Watcher

_PLAYERS_PER_CLAIM = 1000
_RECENT_WAITS = 1000
_WAITS_SHARED = 40
_LEAST_HASTE = 0.03
_STEPS_PER_FULL_COLLECTION = 200


class Matchmaker:
    def __init__(self, context: Context, explainer: Explainer) -> None:
        self._context, self._explainer, self._pool = context, explainer, Pool()
        self._watcher = Watcher(context.db)
        self._last_tick: dict[str, int] = {}
        self._began, self._steps = 0.0, itertools.count(1)
        # The share of the effort that fits the deadline, for each group of playlists.
        self._haste: dict[tuple[str, ...], float] = {}
        self._waits: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=_RECENT_WAITS)
        )

    def step(self) -> float:
        now = time.time()
        rules = self._context.rules.at(now)
        ours = {n: rules.timing(n).interval_s for n in rules.playlists if self._context.matches(n)}
        # Ticks follow the clock, so playlists with the same interval are due together.
        ticks = {name: math.floor(now / interval) for name, interval in ours.items()}
        due = tuple(name for name in ours if ticks[name] != self._last_tick.get(name))
        self._last_tick, self._began = ticks, now
        self._watcher.keep_to(ours, rules, now)
        if not ours:
            self._pool.clear()
        if due:
            self._run(due, tuple(ours), rules)
        # Between passes few objects are alive, so collecting is far cheaper than within one.
        gc.collect(2 if next(self._steps) % _STEPS_PER_FULL_COLLECTION == 0 else 0)
        next_due = min(((ticks[name] + 1) * ours[name] for name in ours), default=math.inf)
        return min(0.25, max(0.0, next_due - time.time()))

    def _run(self, due: tuple[str, ...], served: tuple[str, ...], rules: Rules) -> None:
        waiters = self._context.db.read(self._pool.refresh, due, served)
        self._watcher.see(waiters, due, rules, self._began)
        for names, theirs in linked_queues(self._backfill(waiters, due, rules), due):
            self._pass(names, in_common_regions(theirs), rules)

    def _backfill(self, waiters: list[Waiter], due: Sequence[str], rules: Rules) -> list[Waiter]:
        db = self._context.db
        asking = db.read(wanting_backfill) if waiters else []
        for name in due:
            theirs = [one for one in asking if one.playlist == name]
            if theirs and (found := db.read(find_fillings, theirs, rules.playlists[name], waiters)):
                gone = set(
                    ticket_ids(s for done in db.write(fill, found, rules) for s in done.seats)
                )
                waiters = [waiter for waiter in waiters if waiter.id not in gone]
        return waiters

    def _pass(self, names: tuple[str, ...], waiters: list[Waiter], rules: Rules) -> None:
        playlists, now = [rules.playlists[name] for name in names], time.time()
        tickets = [waiter.as_ticket(now, names) for waiter in waiters]
        found, search_s = self._search(names, tickets, playlists)
        who, made = who_is(waiters) if found else {}, []
        seated: set[str] = set()
        ids = new_ids("m", now)
        for part in _in_parts(found):
            proposals = [
                as_proposal(next(ids), one, rules.playlists[one.playlist], who, now) for one in part
            ]
            for proposal in proposals if rules.arm else ():
                proposal.experiment, proposal.arm = rules.trial_of(proposal.playlist or "")
            claims = [prepare_claim(proposal, rules, time.time()) for proposal in proposals]
            seated.update(*(one.seating.tickets for one in claims))
            made += self._context.db.write(claim, claims)
        for waiter in waiters:
            if waiter.told and waiter.id in seated:
                waiter.told = None  # if it comes back, its row in the queue is a new one
        left = [waiter for waiter in waiters if waiter.id not in seated]
        self._explainer.offer(playlists, left, self._watcher.traffic)
        self._watcher.seated(made, who, now)
        self._pace(names, playlists, search_s, time.time() - self._began - search_s)
        if made:
            self._measure(made)
            note("Pass", logging.DEBUG, playlists=names, tickets=len(waiters), matches=len(made))

    def _search(
        self, names: tuple[str, ...], tickets: list[Ticket], playlists: list[Playlist]
    ) -> tuple[list[Match], float]:
        deadline_s = min(playlist.queue.deadline_s for playlist in playlists)
        haste, started = self._haste.get(names, 1.0), time.monotonic()
        effort = haste * max(playlist.queue.effort for playlist in playlists)
        search = partial(
            match,
            playlists=playlists,
            effort=effort,
            stop=lambda: time.monotonic() > started + deadline_s,
            traffic=self._watcher.traffic,
        )
        found = _match_around_faults(tickets, search)
        took = time.monotonic() - started
        for name in names:
            self._context.metrics.passes.labels(name).observe(took)
        return found, took

    def _pace(
        self, names: tuple[str, ...], playlists: list[Playlist], search_s: float, rest_s: float
    ) -> None:
        """Choose the next search's effort, so that it fits the deadline and the interval.

        A smaller search that runs its course finds more than a larger one that is cut short.
        """
        allowed = min(min(one.queue.deadline_s, one.queue.interval_s - rest_s) for one in playlists)
        haste = self._haste.get(names, 1.0)
        self._haste[names] = min(
            1.0, 2 * haste, max(_LEAST_HASTE, haste * 0.7 * allowed / search_s)
        )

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


def _match_around_faults(tickets: list[Ticket], search: Callable[..., Pass]) -> list[Match]:
    """Where a pass refuses the pool, as after a new rule on an attribute, parts still match."""
    try:
        seed = time.time_ns()  # a ticket that one search missed gets another chance in the next
        return list(search(tickets, seed=seed).matches)
    except InputError as error:
        warn("Some tickets cannot be matched together", cause=str(error))
    tickets = random.sample(tickets, len(tickets))  # so that no two are parted in every pass
    halves = (tickets[: len(tickets) // 2], tickets[len(tickets) // 2 :]) if tickets[1:] else ()
    return [one for half in halves for one in _match_around_faults(half, search)]


def _in_parts(found: Sequence[Match]) -> Iterator[Sequence[Match]]:
    largest = max((sum(map(len, one.teams)) for one in found), default=1)
    size = _PLAYERS_PER_CLAIM // largest
    return (found[at : at + size] for at in range(0, len(found), size))
