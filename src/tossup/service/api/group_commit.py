"""Group commit: the requests that arrive during one transaction all share the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from tossup.service.errors import UnavailableError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_TIMEOUT_S = 10


class Batcher(Generic[Item, Outcome]):
    """`work` gives an outcome or an exception for each item, and runs in a thread of its own."""

    def __init__(
        self,
        work: Callable[[list[Item]], Sequence[Outcome | Exception]],
        limit: int,
        weigh: Callable[[Item], int] = lambda _: 1,
    ) -> None:
        self._work, self._limit, self._weigh = work, limit, weigh
        self._waiting: deque[tuple[Item, asyncio.Future[Outcome]]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._running: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Outcome]:
        self._waiting.append((item, future := asyncio.get_running_loop().create_future()))
        self._running = self._running or asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        while self._waiting:
            batch, weight = [], 0
            while self._waiting and weight < self._limit:
                batch.append(self._waiting.popleft())
                weight += self._weigh(batch[-1][0])
            try:
                work = self._thread.submit(self._work_through, [item for item, _ in batch])
                outcomes = await with_timeout(asyncio.wrap_future(work))
            except UnavailableError as error:  # those behind would only wait to hear the same
                batch += self._waiting
                self._waiting.clear()
                outcomes = [UnavailableError(str(error)) for _ in batch]
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        self._running = None

    def _work_through(self, items: list[Item]) -> Sequence[Outcome | Exception]:
        try:
            return self._work(items)
        except UnavailableError:
            raise
        except Exception as fault:  # it must fail only the request that caused it
            return [fault] if len(items) == 1 else [self._work_through([item])[0] for item in items]


async def with_timeout(work: Awaitable[Outcome]) -> Outcome:
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            return await work
    except TimeoutError:
        raise UnavailableError(f"the database did not answer in {_TIMEOUT_S} s") from None
