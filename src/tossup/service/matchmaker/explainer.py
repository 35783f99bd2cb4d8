"""Works out why the tickets left over wait. That can take longer than a pass, so it runs apart."""

import time
from collections.abc import Sequence

from sqlalchemy import select

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.matching.engine.demand.traffic import TrafficByPlaylist
from tossup.matching.engine.explanations.blockers import explain_waiting
from tossup.matching.engine.results import Waiting
from tossup.service.common.context import YIELD_S, WorkerContext
from tossup.service.db.schema import queue
from tossup.service.db.transaction import Transaction
from tossup.service.logs import warn
from tossup.service.matchmaker.pool import QueuedTicket, WaitReason

_IDLE_RATIO = 9  # times as long as the work took, so that it takes a tenth of a core at most
_STORED_AT_ONCE = 2000
_SAME_TIME_S = 2


class Explainer:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._latest: dict[
            tuple[str, ...], tuple[list[Playlist], list[QueuedTicket], TrafficByPlaylist]
        ] = {}

    def offer(
        self, playlists: list[Playlist], left: list[QueuedTicket], traffic: TrafficByPlaylist
    ) -> None:
        self._latest[tuple(playlist.name for playlist in playlists)] = playlists, left, traffic

    def step(self) -> float:
        started = time.thread_time()
        for names in list(self._latest):
            playlists, left, traffic = self._latest.pop(names)
            now = self._context.db.clock()
            try:
                if left:
                    tickets = [queued.at(now, names) for queued in left]
                    self._store(left, explain_waiting(tickets, playlists, 0, 1.0, traffic), now)
            except InputError as error:
                warn("Some tickets cannot be matched together", cause=str(error))
        return max(0.05, _IDLE_RATIO * (time.thread_time() - started))

    def _store(self, left: Sequence[QueuedTicket], reasons: Sequence[Waiting], now: float) -> None:
        changed = []
        for queued, why in zip(left, reasons, strict=True):
            matches_at = None if why.matches_in_s is None else now + why.matches_in_s
            reason = WaitReason(
                why.blocker, why.reason.replace("\0", ""), matches_at, int(why.never)
            )
            if not _same(queued.wait_reason, reason):
                changed.append((queued, reason))
        for at in range(0, len(changed), _STORED_AT_ONCE):
            part = changed[at : at + _STORED_AT_ONCE]
            self._context.db.write(_save_reasons, {queued.id: reason for queued, reason in part})
            for queued, reason in part:
                queued.wait_reason = reason
            time.sleep(YIELD_S)


def _same(old: WaitReason | None, new: WaitReason) -> bool:
    if old is None or old.matches_at is None or new.matches_at is None:
        return old == new
    return old.blocker == new.blocker and abs(old.matches_at - new.matches_at) < _SAME_TIME_S


def _save_reasons(tx: Transaction, reasons: dict[str, WaitReason]) -> None:
    # It waits for no row, so it can be part of no deadlock.
    free = select(queue.c.id).where(tx.among(queue.c.id, reasons)).with_for_update(skip_locked=True)
    columns = ("id", "blocker", "reason", "matches_at", "never")
    tx.update(queue, columns, [(id_, *reasons[id_]) for id_ in tx.column(free)])
