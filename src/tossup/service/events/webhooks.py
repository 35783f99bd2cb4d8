"""Delivers the events to one webhook: in order and at least once, with exponential backoff."""

import asyncio
import hashlib
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx

from tossup.protocol import EventPage
from tossup.service.common.callbacks import CallbackError, post_signed
from tossup.service.common.context import WEBHOOK_LEASE, WorkerContext
from tossup.service.db import documents
from tossup.service.db.transaction import Transaction
from tossup.service.events.log import newest_event, oldest_event, read_events
from tossup.service.logs import warn

_EVENTS_PER_CALL = 100
_TIMEOUT_S = 10
_FIRST_BACKOFF_S, _MAX_BACKOFF_S = 0.25, 60


class Webhook:
    def __init__(self, context: WorkerContext, http: httpx.AsyncClient, url: str) -> None:
        self._context, self._http, self._url = context, http, url
        self._refused = 0  # how many events the call that is to be repeated had
        self._backoff_s = _FIRST_BACKOFF_S

    async def step(self) -> float:
        db, settings = self._context.db, self._context.settings
        if WEBHOOK_LEASE not in self._context.leases.held:
            self._refused = 0
            return 0.25
        # Read afresh each time, as a player may have been erased meanwhile.
        page = await asyncio.to_thread(
            db.read,
            undelivered,
            self._url,
            settings.webhook_events,
            self._refused or _EVENTS_PER_CALL,
        )
        if page is None:
            return 0.05
        if page.events and not await self._deliver(page):
            self._refused = len(page.events)
            self._backoff_s = min(2 * self._backoff_s, _MAX_BACKOFF_S)
            return self._backoff_s
        self._refused, self._backoff_s = 0, _FIRST_BACKOFF_S
        await asyncio.to_thread(db.write, mark_delivered, self._url, page.last)
        return 0.0 if page.events else 0.05

    async def _deliver(self, page: EventPage) -> bool:
        id_, body = (
            f"events_{page.events[0].id}_{page.events[-1].id}",
            page.model_dump_json().encode(),
        )
        deliveries = self._context.metrics.deliveries
        try:
            await post_signed(
                self._http, self._url, id_, body, self._context.settings.webhook_secret, _TIMEOUT_S
            )
        except CallbackError as error:
            # The rest of the address may hold a token.
            warn("A webhook failed", host=urlsplit(self._url).hostname, cause=str(error))
            deliveries.labels("failed").inc()
            return False
        deliveries.labels("ok").inc()
        return True


def start_webhooks(tx: Transaction, urls: Sequence[str]) -> None:
    """A new webhook gets the events from now on."""
    known = documents.get_many(tx, map(_cursor, urls))
    documents.put(tx, {_cursor(url): newest_event(tx) for url in urls if _cursor(url) not in known})


def undelivered(tx: Transaction, url: str, kinds: Sequence[str], limit: int) -> EventPage | None:
    if (after := documents.get(tx, _cursor(url)) or 0) >= newest_event(tx):
        return None
    if lost := max(0, oldest_event(tx) - 1 - after):
        warn("A webhook failed for longer than events are kept", lost=lost)
    return read_events(tx, after + lost, limit, kinds)


def mark_delivered(tx: Transaction, url: str, last: int) -> None:
    documents.put(tx, {_cursor(url): last})


def _cursor(url: str) -> str:
    return f"webhook {hashlib.sha256(url.encode()).hexdigest()[:32]}"
