"""One replica, as its routes see it."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Request

from tossup.core.playlist import Playlist
from tossup.protocol import MatchState, TicketState
from tossup.service.admin.keys import Key, all_keys
from tossup.service.api.batching import Batcher, in_time
from tossup.service.common.config import Rules, load_playlists, read_rules, store_playlists
from tossup.service.common.metrics import ApiMetrics
from tossup.service.db.database import Database
from tossup.service.db.transaction import Transaction
from tossup.service.errors import UnavailableError
from tossup.service.events.notifier import News
from tossup.service.logs import log, note, warn
from tossup.service.ratings import results
from tossup.service.ratings.store import read_ledger
from tossup.service.settings import Settings
from tossup.service.tickets import intake
from tossup.service.tickets.bodies import TicketRequest
from tossup.service.tickets.intake import take_tickets
from tossup.service.tickets.store import queue_length
from tossup.service.tickets.views import view_tickets

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_NEWS_EVERY_S = 0.04
_REFRESH_EVERY_S = 0.4
_STALE_AFTER_S = 5
_AWAIT_REBUILD_S = 5


class Service:
    def __init__(self, settings: Settings, db: Database, reread: Callable[[], Settings]) -> None:
        self.settings, self.db, self._reread = settings, db, reread
        self.rules, self.news, self.metrics = Rules(), News(db), ApiMetrics()
        self.throttle = Throttle(settings.max_requests_per_s)
        self.keys: dict[str, Key] = {}  # by digest
        self.worker_metrics: str | None = None
        self.loaded = self.stopping = False
        self._refreshed = self._queued = 0.0
        self._threads = ThreadPoolExecutor(6)
        self._slow_threads = ThreadPoolExecutor(2)
        self.enqueue = Batcher(self._enqueue, 2000, len)
        self.view = Batcher[str, TicketState](
            lambda ids: db.read(view_tickets, ids, self.rules), 500
        )
        self.cancel = Batcher[str, TicketState](
            lambda ids: db.write(intake.cancel, ids, self.rules), 200
        )
        self.record = Batcher[results.Submission, tuple[MatchState, bool]](
            lambda submissions: db.write(results.record, submissions, self.rules), 200, _rows_in
        )

    def why_not_serving(self) -> str | None:
        if not self.loaded:
            return (
                "the service is starting; its first start on a machine compiles for half a minute"
            )
        if time.monotonic() > self._refreshed + _STALE_AFTER_S:
            return "the database does not answer"
        return None

    async def read(
        self,
        action: Callable[Concatenate[Transaction, Arguments], Outcome],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Outcome:
        work = self._threads.submit(partial(self.db.read, action, *args, **kwargs))
        return await in_time(asyncio.wrap_future(work))

    async def write(
        self,
        action: Callable[Concatenate[Transaction, Arguments], Outcome],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Outcome:
        work = self._threads.submit(partial(self.db.write, action, *args, **kwargs))
        return await in_time(asyncio.wrap_future(work))

    async def at_leisure(self, work: Callable[[], Outcome]) -> Outcome:
        """For work that grows with the history. It has no deadline, and threads of its own."""
        return await asyncio.wrap_future(self._slow_threads.submit(work))

    async def await_rebuild(self, version: int) -> None:
        """A short history is rebuilt before the answer goes out, and a long one afterwards."""
        until = time.monotonic() + _AWAIT_REBUILD_S
        while (await self.read(read_ledger)).done < version:
            if self.stopping or time.monotonic() > until:
                return
            await asyncio.sleep(0.05)

    async def reload_playlists(self) -> list[Playlist]:
        playlists = await asyncio.to_thread(lambda: load_playlists(self._reread().playlists))
        await self.write(store_playlists, playlists)
        await self.refresh()
        note("Playlists reloaded", playlists=[playlist.name for playlist in playlists])
        return playlists

    async def refresh(self) -> None:
        """Learn what other processes have changed."""
        self.rules, keys, self._queued = await asyncio.to_thread(self.db.read, self._shared)
        self.keys = {key.digest: key for key in keys if key.revoked_at is None}
        self._refreshed = time.monotonic()

    async def watch(self) -> None:
        while True:
            try:
                await self.news.catch_up()
                if time.monotonic() > self._refreshed + _REFRESH_EVERY_S:
                    await self.refresh()
            except UnavailableError as error:
                warn("The database is unavailable", cause=str(error))
                self._refreshed = 0.0
            except Exception:
                log.exception("The service has a fault")
                await asyncio.sleep(1)
            await asyncio.sleep(_NEWS_EVERY_S)

    def _shared(self, tx: Transaction) -> tuple[Rules, list[Key], int]:
        rules = read_rules(tx, bool(self.settings.allocator_url))
        return rules, all_keys(tx), queue_length(tx)

    def _enqueue(self, requests: list[Sequence[TicketRequest]]) -> list[list[dict[str, Any]]]:
        bodies = [body for request in requests for body in request]
        self._queued += len(bodies)
        near_limit = self._queued > 0.9 * self.settings.max_queue
        answers = iter(take_tickets(self.db, bodies, self.rules, self.settings, near_limit))
        return [list(itertools.islice(answers, len(request))) for request in requests]


def _rows_in(submission: results.Submission) -> int:
    return max(8, sum(len(team.players) for team in submission.result.teams))


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service_of)]


class Throttle:
    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._paid_until: dict[str, float] = {}

    def wait_s(self, key: str) -> float:
        """0 lets a request through and counts it. Otherwise, how long to wait."""
        now = time.monotonic()
        paid_until = max(now, self._paid_until.get(key, now))
        if (early := paid_until - now - max(0.0, 1 - self._interval)) > 1e-9:
            return early
        self._paid_until[key] = paid_until + self._interval
        return 0.0
