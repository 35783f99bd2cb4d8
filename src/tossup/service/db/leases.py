"""Shares the duties, such as matching a playlist, among the replicas.

Each duty is an advisory lock of one PostgreSQL session, which ends when its replica dies or falls
silent. The locks only spare the replicas from doing work twice; nothing is wrong if two overlap.
"""

import math
from collections.abc import Sequence

from sqlalchemy import Connection, exc, func, select, text

from tossup.service.db.connections import FROZEN_AFTER_MS
from tossup.service.db.database import Database
from tossup.service.db.transaction import lock_number

_PRESENT = lock_number("replica")  # every replica shares this lock, so that they can be counted
_COUNT_REPLICAS = text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = 0 AND objid = :lock "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class Duties:
    def __init__(self, db: Database) -> None:
        self.held: frozenset[str] = frozenset()
        self._db = db
        self._session: Connection | None = None

    def renew(self, duties: Sequence[str]) -> None:
        """Take or give up duties until this replica has its share. Call it twice a second."""
        if not self._db.on_postgres:
            self.held = frozenset(duties)
            return
        try:
            self._session = self._session or self._join()
            self.held = self._share(self._session, duties)
        except (exc.DBAPIError, exc.TimeoutError):
            self.resign()

    def resign(self) -> None:
        self.held = frozenset()
        if self._session:
            self._session.invalidate()
            self._session.close()
            self._session = None

    def _join(self) -> Connection:
        self._session = session = self._db.engine.connect()
        session.exec_driver_sql(f"SET idle_session_timeout = {FROZEN_AFTER_MS}")
        session.execute(select(func.pg_advisory_lock_shared(_PRESENT)))
        return session

    def _share(self, session: Connection, duties: Sequence[str]) -> frozenset[str]:
        replicas = session.scalar(_COUNT_REPLICAS, {"lock": _PRESENT})
        share = math.ceil(len(duties) / replicas)
        kept = [duty for duty in duties if duty in self.held][:share]
        for duty in self.held.difference(kept):
            session.execute(select(func.pg_advisory_unlock(lock_number(duty))))
        for duty in duties:
            if len(kept) < share and duty not in kept:
                taken = session.scalar(select(func.pg_try_advisory_lock(lock_number(duty))))
                kept += [duty] * taken
        return frozenset(kept)
