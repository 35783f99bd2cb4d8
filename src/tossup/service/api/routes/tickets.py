"""/v1/tickets"""

import time
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from tossup.model.answers import Queued, TicketState, has_news
from tossup.service.actions.queueing import same_again
from tossup.service.api.guard import BACKENDS, READERS, new_router
from tossup.service.api.news import hear
from tossup.service.api.routes.parameters import LONGEST_POLL_S, Id, Wait
from tossup.service.api.service import Service, Serving
from tossup.service.bodies.tickets import Again, NewTicket, NewTickets
from tossup.service.errors import RefusalError

router = new_router()
REPEATED: dict[int | str, dict[str, Any]] = {
    200: {"model": TicketState, "description": "The same request was made before"}
}


class QueuedBatch(BaseModel):
    results: list[Queued]


@router.post("/v1/tickets", status_code=201, responses=REPEATED, **BACKENDS)
async def queue(ticket: NewTicket, service: Serving, response: Response) -> TicketState:
    """Queue a player or a party. The same request again gives the same ticket."""
    return await _queue_one(ticket, service, response)


@router.post("/v1/tickets/batch", **BACKENDS)
async def queue_many(batch: NewTickets, service: Serving) -> QueuedBatch:
    """Queue up to 1,000 tickets. Each is taken or refused on its own."""
    return QueuedBatch(results=await service.enqueue(batch.tickets))


@router.post("/v1/tickets/{id:path}/requeue", status_code=201, responses=REPEATED, **BACKENDS)
async def requeue(
    id_: Id, service: Serving, response: Response, again: Again | None = None
) -> TicketState:
    """Queue the players of a ticket that has ended, together again."""
    return await _queue_one(
        await service.read(same_again, id_, again or Again()), service, response
    )


@router.get("/v1/tickets/{id:path}", **READERS)
async def ticket(id_: Id, service: Serving, wait: Wait = 0) -> TicketState:
    """With `wait`, answer once the ticket has ended or has a ready check to answer."""
    if not wait:
        return await service.view(id_)
    until = time.monotonic() + min(wait, LONGEST_POLL_S)
    with service.news.about(id_) as bell:
        while True:
            found, left_s = await service.view(id_), until - time.monotonic()
            if has_news(found) or left_s <= 0.001 or service.stopping:
                return found
            await hear(bell, left_s)


@router.delete("/v1/tickets/{id:path}", **BACKENDS)
async def cancel(id_: Id, service: Serving) -> TicketState:
    """Cancel a ticket. If it is in a proposed match, the others go back to the queue."""
    return await service.cancel(id_)


async def _queue_one(ticket: NewTicket, service: Service, response: Response) -> TicketState:
    (queued,) = await service.enqueue([ticket])
    if problem := queued.problem:
        raise RefusalError(problem.code, problem.detail, problem.ticket)
    assert queued.ticket
    response.status_code = queued.status
    return queued.ticket
