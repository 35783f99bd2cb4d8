"""Leaderboards. One takes longer the more players there are, so a slow one is kept for a while."""

import asyncio
import time
from functools import partial
from typing import NamedTuple

from tossup.rating.engine.ratings import Rating
from tossup.service.api.service import Service
from tossup.service.ratings.standings import leaderboard

_QUICK_S = 0.25
_KEPT_FOR = 30  # times as long as it took
_WAITED_FOR_S = 3


class Board(NamedTuple):
    best: list[Rating]
    rated: int
    made_at: float
    good_until: float


class Boards:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._kept: dict[str | None, Board] = {}
        self._making: dict[str | None, asyncio.Task[Board]] = {}

    async def get(self, mode: str | None) -> Board | None:
        """While a slow one is being made, the one before it, if any."""
        kept = self._kept.get(mode)
        if kept and time.time() < kept.good_until:
            return kept
        if mode not in self._making:
            self._making[mode] = asyncio.create_task(self._make(mode))
        task = self._making[mode]
        done, _ = await asyncio.wait([task], timeout=_WAITED_FOR_S)
        return task.result() if done else kept

    async def _make(self, mode: str | None) -> Board:
        service, started = self._service, time.time()
        try:
            best, rated = await service.at_leisure(partial(service.db.read, leaderboard, mode))
        finally:
            del self._making[mode]
        took = time.time() - started
        self._kept[mode] = Board(
            best, rated, started, started + _KEPT_FOR * took * (took > _QUICK_S)
        )
        return self._kept[mode]
