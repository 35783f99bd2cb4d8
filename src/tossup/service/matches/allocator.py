"""Asks the operator's allocator for a game server for each match that awaits one."""

import asyncio
from typing import Any

import httpx
from pydantic_core import from_json

from tossup.protocol import MatchState
from tossup.service.common.callbacks import CallbackError, post_signed
from tossup.service.common.context import WorkerContext
from tossup.service.common.fields import check_data
from tossup.service.logs import warn
from tossup.service.matches.lifecycle import (
    ALLOCATION_LEASE_S,
    due_allocations,
    lease_allocations,
    settle_allocations,
)

MAX_CONCURRENT_CALLS = 100


class Allocator:
    def __init__(self, context: WorkerContext, http: httpx.AsyncClient, url: str) -> None:
        self._context, self._http, self._url = context, http, url
        self._calls: dict[str, asyncio.Task[Any]] = {}
        self._renewed = 0.0

    async def step(self) -> float:
        db = self._context.db
        if answers := {id_: task.result() for id_, task in self._calls.items() if task.done()}:
            await asyncio.to_thread(db.write, settle_allocations, answers, self._context.config)
            self._calls = {id_: task for id_, task in self._calls.items() if id_ not in answers}
        room = MAX_CONCURRENT_CALLS - len(self._calls)
        lapsing = self._calls and db.clock() > self._renewed + ALLOCATION_LEASE_S / 3
        awaiting = await asyncio.to_thread(db.read, due_allocations, min(room, 1))
        if lapsing or awaiting:
            self._renewed = db.clock()
            for match in await asyncio.to_thread(
                db.write, lease_allocations, set(self._calls), room
            ):
                self._calls[match.id] = asyncio.create_task(self._ask(match))
        return 0.025

    async def _ask(self, match: MatchState) -> Any:
        """The connection, or None."""
        settings, body = self._context.settings, match.model_dump_json().encode()
        try:
            answer = await post_signed(
                self._http,
                self._url,
                match.id,
                body,
                settings.webhook_secret,
                settings.allocator_timeout_s,
            )
            connection = _connection(answer)
        except CallbackError as error:
            warn("An allocation failed", match=match.id, cause=str(error))
            connection = None
        self._context.metrics.allocations.labels("failed" if connection is None else "ok").inc()
        return connection


def _connection(answer: bytes) -> Any:
    try:
        given = check_data(from_json(answer, allow_inf_nan=False))
    except ValueError as error:
        raise CallbackError(f"its answer is not a small JSON value: {error}") from None
    connection = given.get("connection", given) if isinstance(given, dict) else given
    if not connection or (connection is given and isinstance(given, dict) and given.get("error")):
        raise CallbackError("its answer holds no connection")
    return connection
