"""Wakes the long polls and streams. It follows the stored events, so any replica may be asked."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from tossup.service.db.database import Database
from tossup.service.events.log import newest_event, tickets_in_the_news

ANYTHING = ""
_TOO_MANY = 100_000  # then it is quicker for every listener to look for itself


class News:
    def __init__(self, db: Database) -> None:
        self._db, self._last = db, 0
        self._listeners: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def about(self, ticket_id: str) -> Iterator[asyncio.Event]:
        """Start to listen before reading the ticket, and no news can slip in between."""
        self._listeners[ticket_id].add(bell := asyncio.Event())
        try:
            yield bell
        finally:
            self._listeners[ticket_id].discard(bell)
            if not self._listeners[ticket_id]:
                del self._listeners[ticket_id]

    async def catch_up(self) -> None:
        newest = await asyncio.to_thread(self._db.read, newest_event)
        if newest != self._last and self._listeners:
            ids = {ANYTHING}
            if not 0 < newest - self._last < _TOO_MANY:
                ids = set(self._listeners)
            elif self._listeners.keys() != ids:
                ids |= await asyncio.to_thread(
                    self._db.read, tickets_in_the_news, self._last, newest
                )
            self.wake(ids)
        self._last = newest

    def wake(self, ids: Iterable[str] | None = None) -> None:
        for id_ in self._listeners if ids is None else ids:
            for bell in self._listeners.get(id_, ()):
                bell.set()

    @staticmethod
    async def wait(bell: asyncio.Event, within_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await bell.wait()
        bell.clear()
