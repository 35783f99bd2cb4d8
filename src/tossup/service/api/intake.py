"""The way of new tickets: check them, store them, and say what became of each."""

from collections.abc import Sequence
from typing import Any

from tossup.service.actions.admitting import admit
from tossup.service.actions.playlists import Rules
from tossup.service.actions.queueing import enqueue
from tossup.service.actions.tickets import StoredTicket
from tossup.service.actions.viewing import describe_new, describe_tickets
from tossup.service.bodies.tickets import TicketRequest
from tossup.service.errors import RefusalError
from tossup.service.settings import Settings
from tossup.service.store.database import Database


def take_tickets(
    db: Database,
    bodies: Sequence[TicketRequest],
    rules: Rules,
    settings: Settings,
    near_limit: bool,
) -> list[dict[str, Any]]:
    """Each answer has the keys of `Queued`. A repeat gets 200, and the ticket as it now stands."""
    admitted = db.read(admit, bodies, rules, settings.max_party)
    arrivals = [
        (ticket, "id" in body)
        for ticket, body in zip(admitted, bodies, strict=True)
        if isinstance(ticket, StoredTicket)
    ]
    limit = settings.max_queue if near_limit else None
    stored = iter(db.write(enqueue, arrivals, rules, limit) if arrivals else ())

    answers: list[dict[str, Any]] = []
    tickets: dict[int, list[StoredTicket]] = {200: [], 201: []}
    for sent in admitted:
        got = next(stored) if isinstance(sent, StoredTicket) else sent
        if isinstance(got, RefusalError):
            answers.append({"status": got.problem.status, "ticket": None, "problem": got.problem})
        else:
            tickets[status := 201 if got is sent else 200].append(got)
            answers.append({"status": status, "ticket": None, "problem": None})
    repeats = db.read(describe_tickets, tickets[200], rules) if tickets[200] else []
    views = {200: iter(repeats), 201: describe_new(tickets[201], rules)}
    for answer in answers:
        if not answer["problem"]:
            answer["ticket"] = next(views[answer["status"]])
    return answers
