"""Leaderboards. One takes longer the more players there are, so a slow one is kept for a while."""

import asyncio
import time
from functools import partial
from typing import NamedTuple

from tossup.rating.engine.ratings import Rating
from tossup.service.api.service import Service
from tossup.service.ratings.standings import leaderboard

_QUICK_S = 0.25
_TTL_RATIO = 30  # times as long as it took
_TIMEOUT_S = 3


class CachedLeaderboard(NamedTuple):
    best: list[Rating]
    rated: int
    made_at: float
    good_until: float


class LeaderboardCache:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._kept: dict[str | None, CachedLeaderboard] = {}
        self._making: dict[str | None, asyncio.Task[CachedLeaderboard]] = {}

    async def get(self, mode: str | None) -> CachedLeaderboard | None:
        """While a slow one is being made, the one before it, if any."""
        kept = self._kept.get(mode)
        if kept and time.time() < kept.good_until:
            return kept
        if mode not in self._making:
            self._making[mode] = asyncio.create_task(self._make(mode))
        task = self._making[mode]
        done, _ = await asyncio.wait([task], timeout=_TIMEOUT_S)
        return task.result() if done else kept

    async def _make(self, mode: str | None) -> CachedLeaderboard:
        service, started = self._service, time.time()
        try:
            best, rated = await service.run_unbounded(partial(service.db.read, leaderboard, mode))
        finally:
            del self._making[mode]
        took = time.time() - started
        self._kept[mode] = CachedLeaderboard(
            best, rated, started, started + _TTL_RATIO * took * (took > _QUICK_S)
        )
        return self._kept[mode]
