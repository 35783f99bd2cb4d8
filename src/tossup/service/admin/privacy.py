"""All that is stored about one player: handing it over, and erasing it.

An erased player's matches stay, under a random name, because other players' ratings rest on them.
"""

import secrets
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import select, update

from tossup.protocol import MatchState, PlayerState
from tossup.service.admin.analyses import delete_analyses
from tossup.service.admin.exports import ticket_rows
from tossup.service.common.ids import ERASED
from tossup.service.db import documents
from tossup.service.db.schema import appearances, matches, ratings, results, tickets
from tossup.service.db.transaction import Transaction, as_json
from tossup.service.errors import RefusalError
from tossup.service.matches.store import load_matches, save_matches
from tossup.service.ratings.results import StoredResult, load_results, save_results
from tossup.service.ratings.standings import view_player
from tossup.service.ratings.store import read_meta
from tossup.service.tickets.store import ACTIVE, StoredPlayer, StoredTicket, load_tickets


class PlayerData(BaseModel):
    """A player's rating, and their own rows of the history and of the ticket log."""

    player: PlayerState
    history: list[dict[str, Any]]
    tickets: list[dict[str, Any]]


class Erased(BaseModel):
    tickets: int
    matches: int


class Mentions(NamedTuple):
    tickets: list[str]
    matches: list[str]


def find_mentions(tx: Transaction, player: str) -> Mentions:
    """It may find too many. It scans both tables, which spares each ticket an index."""
    name = as_json(player)
    own, request = f'"id":{name}', tickets.c.request
    avoided = request.contains('"avoid":[') & request.contains(name, autoescape=True)
    return Mentions(
        tx.column(select(tickets.c.id).where(request.contains(own, autoescape=True) | avoided)),
        tx.column(select(matches.c.id).where(matches.c.document.contains(own, autoescape=True))),
    )


def export_player(tx: Transaction, player: str, mentions: Mentions) -> PlayerData:
    queued = sorted(load_tickets(tx, mentions.tickets).values(), key=lambda one: one.queued_ms)
    played = sorted(_results_of(tx, player), key=lambda one: one.number)
    return PlayerData(
        player=view_player(tx, player),
        history=[
            row | {"voided": one.voided}
            for one in played
            for row in one.report.full_rows()
            if row["player"] == player
        ],
        tickets=[
            row | {"data": one.request.get("data")}
            for one in queued
            for row in ticket_rows(one, tx.now)
            if row["id"] == player
        ],
    )


def erase_player(tx: Transaction, player: str, mentions: Mentions) -> Erased:
    tx.lift_timeouts()
    meta, alias = read_meta(tx, lock=True), ERASED + secrets.token_hex(8)
    found = load_matches(tx, mentions.matches, lock=True).values()
    seated = [match for match in found if any(seat.id == player for seat in match.players)]
    queued = list(load_tickets(tx, mentions.tickets, lock=True).values())
    own = [ticket for ticket in queued if player in ticket.player_ids]
    for ticket in own:
        if ticket.status in ACTIVE:
            detail = f"the player is in ticket {ticket.id!r}; cancel that first"
            raise RefusalError("player_busy", detail, ticket=ticket.id)
    for match in seated:
        if not match.ended_at:
            raise RefusalError(
                "wrong_state", f"the player is in match {match.id}, which has not ended"
            )

    save_matches(tx, [_match_without(match, player, alias) for match in seated])
    requests = [(ticket.id, _request_without(ticket, player, alias)) for ticket in queued]
    tx.update(tickets, ("id", "request"), requests)
    ours = {match.id for match in seated}
    played = [
        _result_without(one, player, alias, one.report.match_id in ours)
        for one in _results_of(tx, player)
    ]
    save_results(tx, played, new=False)
    tx.run(update(appearances).where(appearances.c.player == player).values(player=alias))
    oldest = tx.value(select(ratings.c.generation).order_by(ratings.c.generation).limit(1)) or 1
    kept = ratings.c.generation.in_(range(oldest, meta.current.number + 2))
    record, renamed = (as_json(["player", name]) for name in (player, alias))
    tx.run(update(ratings).where(kept, ratings.c.name == record).values(name=renamed))
    delete_analyses(tx)  # a study names the players of stacked parties
    if (form := documents.get(tx, documents.LAST_NIGHT)) and player in form["present"]:
        form["present"].remove(player)
        documents.put(tx, {documents.LAST_NIGHT: form})
    return Erased(tickets=len(own), matches=len(ours | {r.report.match_id for r in played}))


def _results_of(tx: Transaction, player: str) -> list[StoredResult]:
    query = select(results.c.match_id).join_from(
        appearances, results, results.c.number == appearances.c.result
    )
    return list(load_results(tx, tx.column(query.where(appearances.c.player == player))).values())


def _request_without(ticket: StoredTicket, player: str, alias: str) -> str:
    request = ticket.request
    if player in ticket.player_ids:
        request.pop("data", None)
    for at, entry in enumerate(request["players"]):
        if entry["id"] == player:
            request["players"][at] = anonymous = StoredPlayer(id=alias)
            if "skill" in entry:
                anonymous["skill"] = entry["skill"]
        elif player in entry.get("avoid", ()):
            entry["avoid"] = [alias if other == player else other for other in entry["avoid"]]
    return as_json(request)


def _match_without(match: MatchState, player: str, alias: str) -> MatchState:
    own = next(seat for seat in match.players if seat.id == player)
    own.id, own.attributes, own.latency, own.ping = alias, None, None, None
    for seat in match.players:
        if seat.ticket == own.ticket:
            seat.data = None
    match.teams = [[alias if one == player else one for one in team] for team in match.teams]
    match.host = alias if match.host == player else match.host
    return match


def _result_without(stored: StoredResult, player: str, alias: str, ours: bool) -> StoredResult:
    own = next(row for row in stored.report.rows if row["player"] == player)
    # A party may go by a player's name, and so may a team that we did not name.
    for row in stored.report.rows:
        for key in ("party",) if ours else ("party", "team"):
            if row.get(key) == player:
                row[key] = alias
    own["player"] = alias
    own.pop("ping", None)
    for change in stored.changes:
        if change.player == player:
            change.player = alias
    return stored
