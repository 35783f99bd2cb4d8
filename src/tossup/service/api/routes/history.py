"""/v1/history"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from tossup.core.results import seconds
from tossup.service.actions import exporting
from tossup.service.api.guard import READERS, new_router
from tossup.service.api.service import Service, Serving
from tossup.service.api.spooling import spool
from tossup.service.store.database import Database

router = new_router()

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
_A_TABLE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


class Extract(BaseModel):
    """Times without a zone are in UTC. `since` counts, and `until` does not."""

    format: Literal["csv", "jsonl"] = "csv"
    since: datetime | None = None
    until: datetime | None = None


class TicketExtract(Extract):
    status: Literal["searching", "proposed", "matched", "cancelled", "expired"] | None = None


@router.get("/v1/history", **_A_TABLE, **READERS)
async def history(service: Serving, extract: Annotated[Extract, Query()]) -> Response:
    """A row for each player in each finished match, in the order played."""
    return await _table(service, extract, exporting.history_pages, exporting.HISTORY_COLUMNS)


@router.get("/v1/history/tickets", **_A_TABLE, **READERS)
async def ticket_log(service: Serving, extract: Annotated[TicketExtract, Query()]) -> Response:
    """A row for each player in each ticket, in the order queued."""
    pages = partial(exporting.ticket_pages, status=extract.status)
    return await _table(service, extract, pages, exporting.TICKET_COLUMNS)


async def _table(
    service: Service,
    extract: Extract,
    read: Callable[[Database, int, int], Iterator[exporting.Rows]],
    columns: Sequence[str],
) -> Response:
    pages = read(service.db, _in_ms(extract.since, 0), _in_ms(extract.until, 2**62))
    chunks = await service.at_leisure(lambda: spool(pages, columns, extract.format))
    return StreamingResponse(chunks, media_type=_MEDIA_TYPES[extract.format])


def _in_ms(moment: datetime | None, otherwise: int) -> int:
    return otherwise if moment is None else round(seconds(moment) * 1000)
