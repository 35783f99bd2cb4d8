"""Stored tickets, and the moves between their states. The caller of a move holds their locks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Select, select, update

from tossup.core.tickets import Player
from tossup.service.actions.playlists import Rules
from tossup.service.store.schema import holds, queue, tickets
from tossup.service.store.transaction import Transaction, as_json

LIVE = ("searching", "proposed")


@dataclass(slots=True)
class StoredTicket:
    """`request` is what the caller sent, without its id."""

    id: str
    status: Literal["searching", "proposed", "matched", "cancelled", "expired"]
    request: dict[str, Any]
    playlists: tuple[str, ...]
    ratings: list[tuple[float, int]] | None
    queued_ms: int
    ended_at: float | None = None
    match_id: str | None = None
    cause: str | None = None
    failures: int = 0

    @property
    def player_ids(self) -> list[str]:
        return [player["id"] for player in self.request["players"]]

    @property
    def waiting_since(self) -> float:
        earlier: float = self.request.get("waited_s", 0.0)
        return self.queued_ms / 1000 - earlier

    def entries(self) -> list[dict[str, Any]]:
        """The players as sent, with the stored skill and games of any who came without a skill."""
        players: list[dict[str, Any]] = self.request["players"]
        if self.ratings is None:
            return players
        return [
            player if "skill" in player else {"skill": skill, "games_played": games} | player
            for player, (skill, games) in zip(players, self.ratings, strict=True)
        ]

    def players(self) -> list[Player]:
        return [Player(**entry) for entry in self.entries()]


# In the order of StoredTicket's fields.
_COLUMNS = (
    *("id", "status", "request", "playlists", "ratings"),
    *("queued_ms", "ended_at", "match_id", "cause", "failures"),
)


@lru_cache(maxsize=4096)
def playlists_as_text(names: tuple[str, ...]) -> str:
    return as_json(names)


@lru_cache(maxsize=4096)  # which also lets all tickets with the same wishes share one tuple
def _playlists_from(text: str) -> tuple[str, ...]:
    return tuple(from_json(text))


def query_tickets(*conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return select(*(tickets.c[name] for name in _COLUMNS)).where(*conditions)


def as_stored(rows: Iterable[Sequence[Any]]) -> dict[str, StoredTicket]:
    return {
        id_: StoredTicket(
            id_,
            status,
            from_json(request),
            _playlists_from(names),
            rated and from_json(rated),
            *rest,
        )
        for id_, status, request, names, rated, *rest in rows
    }


def load_tickets(
    tx: Transaction, ids: Iterable[str], *, lock: bool = False
) -> dict[str, StoredTicket]:
    if lock:
        query = query_tickets(tx.among(tickets.c.id, ids)).order_by(tickets.c.id)
        return as_stored(tx.rows(query.with_for_update()))
    return as_stored(tx.find(tickets, _COLUMNS, ids))


def lock_searching(tx: Transaction, ids: Iterable[str]) -> set[str]:
    """Those that still search and that nobody else is changing. Every match rests on this."""
    query = select(tickets.c.id).where(tx.among(tickets.c.id, ids), tickets.c.status == "searching")
    return set(tx.column(query.with_for_update(skip_locked=True)))


def leave_queue(tx: Transaction, ids: Iterable[str]) -> None:
    tx.remove(queue, ids)


def release_players(tx: Transaction, players: Iterable[str]) -> None:
    tx.remove(holds, players)


def join_queue(
    tx: Transaction, joining: Sequence[StoredTicket], rules: Rules, not_before: float = 0.0
) -> None:
    patience = {names: rules.patience(names) for names in {one.playlists for one in joining}}
    rows = [
        (
            one.id,
            playlists_as_text(one.playlists),
            one.queued_ms / 1000 + patience[one.playlists],
            not_before,
        )
        for one in joining
    ]
    tx.insert(queue, ("id", "playlists", "expires_at", "not_before"), rows)


def end_tickets(
    tx: Transaction,
    ending: Sequence[StoredTicket],
    status: Literal["cancelled", "expired"],
    cause: str,
) -> None:
    if not ending:
        return
    ids = [ticket.id for ticket in ending]
    changes = {"status": status, "cause": cause, "ended_at": tx.now, "match_id": None}
    tx.run(update(tickets).where(tx.among(tickets.c.id, ids)).values(changes))
    leave_queue(tx, ids)
    release_players(tx, (player for ticket in ending for player in ticket.player_ids))
    for id_ in ids:
        tx.announce(f"ticket.{status}", [id_], reason=cause)


def send_back(
    tx: Transaction, going: Sequence[StoredTicket], rules: Rules, cause: str, pause_s: float = 0.0
) -> None:
    """Their wait goes on from when they first queued."""
    rows = [(ticket.id, "searching", None, ticket.failures) for ticket in going]
    tx.update(tickets, ("id", "status", "match_id", "failures"), rows)
    join_queue(tx, going, rules, tx.now + pause_s if pause_s else 0.0)
    for ticket in going:
        tx.announce("ticket.returned", [ticket.id], reason=cause)
