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


class Told(NamedTuple):
    """What the store last heard about why a ticket waits."""

    blocker: str
    reason: str
    matches_at: float | None
    never: int


@dataclass(slots=True, eq=False)
class Waiter:
    id: str
    players: Sequence[Player]
    playlists: tuple[str, ...]
    since: float
    data: Any
    queued_at: float = 0.0
    told: Told | None = None
    counted_in: tuple[str, ...] = ()  # the playlists whose traffic has it

    @classmethod
    def of(cls, stored: StoredTicket) -> Self:
        data = stored.request.get("data")
        since, queued_at = stored.waiting_since, stored.queued_ms / 1000
        return cls(stored.id, stored.players(), stored.playlists, since, data, queued_at)

    def as_ticket(self, now: float, playlists: tuple[str, ...]) -> Ticket:
        waited_s = max(0.0, now - self.since)
        return Ticket(self.players, waited_s=waited_s, playlists=_among(self.playlists, playlists))


@lru_cache(maxsize=4096)
def _among(wishes: tuple[str, ...], playlists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in wishes if name in playlists)


class Pool:
    def __init__(self) -> None:
        self._waiters: dict[str, Waiter] = {}

    def refresh(
        self, tx: Transaction, due: tuple[str, ...], served: tuple[str, ...]
    ) -> list[Waiter]:
        """Those who want a playlist that is due. Those of the others `served` stay in memory."""
        wanted = or_(*(queue.c.playlists.contains(as_json(name), autoescape=True) for name in due))
        ids = tx.column(select(queue.c.id).where(wanted, queue.c.not_before <= tx.now))
        known = self._waiters
        new = (id_ for id_ in ids if id_ not in known)
        while part := list(itertools.islice(new, _LOADED_AT_ONCE)):
            known |= {id_: Waiter.of(stored) for id_, stored in load_tickets(tx, part).items()}
        found = {id_: known[id_] for id_ in ids}
        self._waiters = found | {
            id_: waiter
            for id_, waiter in known.items()
            if not _among(waiter.playlists, due) and _among(waiter.playlists, served)
        }
        return list(found.values())

    def clear(self) -> None:
        self._waiters = {}


def linked_queues(
    waiters: Collection[Waiter], due: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[Waiter]]]:
    """Playlists that share a ticket are matched together, and the others apart."""
    by_wishes: dict[tuple[str, ...], list[Waiter]] = {}
    for waiter in waiters:
        by_wishes.setdefault(_among(waiter.playlists, due), []).append(waiter)
    by_wishes.pop((), None)
    links = ((due.index(wishes[0]), due.index(name)) for wishes in by_wishes for name in wishes)
    for group in linked_groups(len(due), links):
        names = tuple(due[at] for at in group)
        if theirs := [
            one for wishes, some in by_wishes.items() if wishes[0] in names for one in some
        ]:
            yield names, theirs


def in_common_regions(waiters: list[Waiter], needed: Collection[str] = ()) -> list[Waiter]:
    """If they name too many regions, the rarest count as out of reach."""
    counts = Counter(
        name for one in waiters for player in one.players for name in player.pings or ()
    )
    ranked = list(dict.fromkeys([*needed, *(name for name, _ in counts.most_common())]))
    if len(ranked) <= MAX_REGIONS:
        return waiters
    warn("The tickets name too many regions, so the rarest are left out", regions=len(ranked))
    rare = set(ranked[MAX_REGIONS:])
    return [_without(waiter, rare) for waiter in waiters]


def _without(waiter: Waiter, rare: set[str]) -> Waiter:
    if all(rare.isdisjoint(player.pings or ()) for player in waiter.players):
        return waiter
    players = [
        replace(
            player,
            pings=player.pings
            and {name: ms for name, ms in player.pings.items() if name not in rare},
        )
        for player in waiter.players
    ]
    return replace(waiter, players=players)
