"""Runs actions in transactions, retries those that conflict, and reports an outage."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection, exc

from tossup.core.errors import InputError
from tossup.service.db.connections import open_engine, parse_address, redacted
from tossup.service.db.transaction import RetryError, Transaction
from tossup.service.errors import UnavailableError

_LOCK_TIMEOUT_S = 5  # for SQLite's write lock; half of the time that a request may take
_MAX_ATTEMPTS = 10  # with quadratic backoff, 0.6 s of pauses in all
# The same key twice, a serialisation failure, a deadlock, and a long wait for a lock.
_CONFLICTS = ("23505", "40001", "40P01", "55P03")

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Database:
    """Every deadline and stored time comes from `clock`, mostly through `Transaction.now`."""

    def __init__(
        self, address: str, *, create: bool = True, clock: Callable[[], float] = time.time
    ) -> None:
        self.clock = clock
        url = parse_address(address)
        self.name = redacted(url)
        self.on_postgres = url.drivername != "sqlite"
        if not (create or self.on_postgres or Path(self.name).exists()):
            raise InputError(f"there is no database {self.name}; name yours with --db")
        self.engine = open_engine(url)
        self._write_lock = nullcontext() if self.on_postgres else threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def read(
        self,
        action: Callable[Concatenate[Transaction, Arguments], Returned],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Returned:
        """Each statement sees all that was committed before it."""

        def attempt() -> Returned:
            with self.engine.connect() as connection:
                return action(Transaction(connection, self.clock()), *args, **kwargs)

        return self._retrying(attempt, lambda: True)

    def write(
        self,
        action: Callable[Concatenate[Transaction, Arguments], Returned],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Returned:
        """When this returns, the action's changes are on disk. It may run more than once."""
        committing = False

        def attempt() -> Returned:
            nonlocal committing
            with self._write_lock, self.engine.connect() as connection:
                self._begin(connection)
                transaction = Transaction(connection, self.clock())
                outcome = action(transaction, *args, **kwargs)
                committing = True  # if the connection drops now, the outcome is unknown
                transaction.commit()
                return outcome

        return self._retrying(attempt, lambda: not committing)

    @contextmanager
    def snapshot(self) -> Iterator[Transaction]:
        """For long reads that must see one moment, and hold up no writer."""
        try:
            with self.engine.connect() as connection:
                isolation = " ISOLATION LEVEL REPEATABLE READ READ ONLY" * self.on_postgres
                connection.exec_driver_sql("BEGIN" + isolation)
                transaction = Transaction(connection, self.clock())
                transaction.lift_timeouts()
                yield transaction
        except exc.DBAPIError as error:
            raise self._unavailable(error.orig) from error

    def truncate_wal(self) -> None:
        """SQLite's write-ahead log holds erased rows until they happen to be overwritten."""
        until = time.monotonic() + _LOCK_TIMEOUT_S
        while not self.on_postgres and self.read(_log_is_busy) and time.monotonic() < until:
            time.sleep(0.005)

    def _begin(self, connection: Connection) -> None:
        if self.on_postgres:
            connection.exec_driver_sql("BEGIN")
            return
        driver, until = connection.connection.driver_connection, time.monotonic() + _LOCK_TIMEOUT_S
        assert driver is not None
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.Error as error:
                if not _is_busy(error) or time.monotonic() > until:
                    raise self._unavailable(error) from error
                time.sleep(0.001)

    def _retrying(self, attempt: Callable[[], Returned], undone: Callable[[], bool]) -> Returned:
        for tries in range(_MAX_ATTEMPTS):
            try:
                return attempt()
            except RetryError:
                pass
            except exc.TimeoutError as error:
                raise self._unavailable("every connection is in use") from error
            except exc.DBAPIError as error:
                conflicted = getattr(error.orig, "sqlstate", None) in _CONFLICTS or _is_busy(
                    error.orig
                )
                if not (conflicted or (error.connection_invalidated and undone())):
                    if isinstance(error, exc.IntegrityError | exc.DataError):
                        raise
                    raise self._unavailable(error.orig) from error
            time.sleep(0.002 * tries**2)
        raise self._unavailable("too many transactions want the same rows")

    def _unavailable(self, cause: object) -> UnavailableError:
        first_line = str(cause).partition("\n")[0]
        return UnavailableError(f"cannot use the database {self.name}: {first_line}")


def _log_is_busy(tx: Transaction) -> bool:
    return bool(tx.connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
