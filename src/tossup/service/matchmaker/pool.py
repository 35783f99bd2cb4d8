"""The searching tickets, kept in memory so that a pass reads only those that are new."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

from sqlalchemy import or_, select

from tossup.core.tickets import Player, Ticket
from tossup.core.union_find import linked_groups
from tossup.matching.engine.problem.columns import MAX_REGIONS
from tossup.service.db.schema import queue
from tossup.service.db.transaction import Transaction, as_json
from tossup.service.logs import warn
from tossup.service.tickets.store import StoredTicket, load_tickets

_LOADED_AT_ONCE = 5000


class WaitReason(NamedTuple):
    """Why a ticket waits, as last stored."""

    blocker: str
    reason: str
    matches_at: float | None
    never: int


@dataclass(slots=True, eq=False)
class QueuedTicket:
    """A searching ticket, as the matchmaker keeps it between passes."""

    id: str
    ticket: Ticket  # before any wait, and for no playlist in particular
    playlists: tuple[str, ...]
    since: float
    data: Any
    queued_at: float = 0.0
    wait_reason: WaitReason | None = None
    counted_in: tuple[str, ...] = ()  # the playlists whose traffic has it

    @classmethod
    def of(cls, stored: StoredTicket) -> Self:
        data = stored.request.get("data")
        since, queued_at = stored.waiting_since, stored.queued_ms / 1000
        ticket = replace(stored.to_ticket(since), playlists=None)
        return cls(stored.id, ticket, stored.playlists, since, data, queued_at)

    @property
    def players(self) -> Sequence[Player]:
        return self.ticket.players

    def at(self, now: float, playlists: tuple[str, ...]) -> Ticket:
        """As a pass over these playlists sees it."""
        waited_s = max(0.0, now - self.since)
        return replace(self.ticket, waited_s=waited_s, playlists=_among(self.playlists, playlists))


@lru_cache(maxsize=4096)
def _among(requested: tuple[str, ...], playlists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in requested if name in playlists)


class TicketCache:
    def __init__(self) -> None:
        self._tickets: dict[str, QueuedTicket] = {}

    def refresh(
        self, tx: Transaction, due: tuple[str, ...], served: tuple[str, ...]
    ) -> list[QueuedTicket]:
        """The tickets of the playlists that are due. Those of the others `served` stay cached."""
        wanted = or_(*(queue.c.playlists.contains(as_json(name), autoescape=True) for name in due))
        ids = tx.column(select(queue.c.id).where(wanted, queue.c.not_before <= tx.now))
        known = self._tickets
        new = (id_ for id_ in ids if id_ not in known)
        while part := list(itertools.islice(new, _LOADED_AT_ONCE)):
            known |= {
                id_: QueuedTicket.of(stored) for id_, stored in load_tickets(tx, part).items()
            }
        found = {id_: known[id_] for id_ in ids}
        self._tickets = found | {
            id_: queued
            for id_, queued in known.items()
            if not _among(queued.playlists, due) and _among(queued.playlists, served)
        }
        return list(found.values())

    def clear(self) -> None:
        self._tickets = {}


def linked_queues(
    pool: Collection[QueuedTicket], due: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[QueuedTicket]]]:
    """Playlists that share a ticket are matched together, and the others apart."""
    by_requested: dict[tuple[str, ...], list[QueuedTicket]] = {}
    for queued in pool:
        by_requested.setdefault(_among(queued.playlists, due), []).append(queued)
    by_requested.pop((), None)
    links = (
        (due.index(requested[0]), due.index(name))
        for requested in by_requested
        for name in requested
    )
    for group in linked_groups(len(due), links):
        names = tuple(due[at] for at in group)
        if theirs := [
            one for requested, some in by_requested.items() if requested[0] in names for one in some
        ]:
            yield names, theirs


def in_common_regions(pool: list[QueuedTicket], needed: Collection[str] = ()) -> list[QueuedTicket]:
    """If they name more regions than a pass takes, the rarest count as out of reach."""
    counts = Counter(name for one in pool for player in one.players for name in player.pings or ())
    ranked = list(dict.fromkeys([*needed, *(name for name, _ in counts.most_common())]))
    if len(ranked) <= MAX_REGIONS:
        return pool
    warn("The tickets name too many regions, so the rarest are left out", regions=len(ranked))
    rare = set(ranked[MAX_REGIONS:])
    return [_without(queued, rare) for queued in pool]


def _without(queued: QueuedTicket, rare: set[str]) -> QueuedTicket:
    if all(rare.isdisjoint(player.pings or ()) for player in queued.players):
        return queued
    players = [
        replace(
            player,
            pings=player.pings
            and {name: ms for name, ms in player.pings.items() if name not in rare},
        )
        for player in queued.players
    ]
    return replace(queued, ticket=replace(queued.ticket, players=players))
