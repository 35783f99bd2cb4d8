"""Wakes the long polls and streams. It follows the stored events, so any replica may be asked."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from tossup.service.db.database import Database
from tossup.service.events.log import changed_tickets, newest_event

ANY_EVENT = ""
_MAX_BACKLOG = 100_000  # events; beyond that it is quicker to wake every listener


class EventNotifier:
    def __init__(self, db: Database) -> None:
        self._db, self._last = db, 0
        self._listeners: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def subscribe(self, ticket_id: str) -> Iterator[asyncio.Event]:
        """Subscribe before reading the ticket, so that no event is missed in between."""
        self._listeners[ticket_id].add(wakeup := asyncio.Event())
        try:
            yield wakeup
        finally:
            self._listeners[ticket_id].discard(wakeup)
            if not self._listeners[ticket_id]:
                del self._listeners[ticket_id]

    async def poll(self) -> None:
        newest = await asyncio.to_thread(self._db.read, newest_event)
        if newest != self._last and self._listeners:
            ids = {ANY_EVENT}
            if not 0 < newest - self._last < _MAX_BACKLOG:
                ids = set(self._listeners)
            elif self._listeners.keys() != ids:
                ids |= await asyncio.to_thread(self._db.read, changed_tickets, self._last, newest)
            self.wake(ids)
        self._last = newest

    def wake(self, ids: Iterable[str] | None = None) -> None:
        for id_ in self._listeners if ids is None else ids:
            for wakeup in self._listeners.get(id_, ()):
                wakeup.set()

    @staticmethod
    async def wait(wakeup: asyncio.Event, within_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await wakeup.wait()
        wakeup.clear()
