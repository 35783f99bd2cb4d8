"""Playlists, metrics, health, experiments, the logs, and a player's personal data."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import BaseModel

from tossup.core.results import seconds
from tossup.experiments.engine.plan import Arm, Plan
from tossup.service.admin import experiments, exports, privacy
from tossup.service.admin.experiments import ExperimentState
from tossup.service.admin.exports import spool
from tossup.service.api.problems import as_response
from tossup.service.api.router import ADMINS, READERS, Id, new_router
from tossup.service.api.service import CurrentService, Service
from tossup.service.common import fields
from tossup.service.db.database import Database
from tossup.service.errors import RefusalError
from tossup.service.tickets.store import queue_depths

router = new_router()
unguarded = APIRouter()
_STARTS_ONE: dict[str, Any] = {
    "status_code": 201,
    "responses": {200: {"model": ExperimentState, "description": "It was started before"}},
}

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
_A_TABLE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


class Health(BaseModel):
    status: str = "ok"


class ServedPlaylist(BaseModel):
    """`settings` holds the keys of the playlist's file."""

    name: str
    searching: int
    typical_wait_s: float | None
    settings: dict[str, Any]


class Playlists(BaseModel):
    playlists: list[ServedPlaylist]


@router.get("/v1/playlists", **READERS)
async def playlists(service: CurrentService) -> Playlists:
    """The playlists in use, with their queues."""
    config = service.config
    depths = await service.read(queue_depths, config)
    served = [
        ServedPlaylist(
            name=name,
            searching=depths[name],
            typical_wait_s=config.typical_wait(name),
            settings=playlist.model_dump(exclude_unset=True),
        )
        for name, playlist in config.playlists.items()
    ]
    return Playlists(playlists=served)


@router.post("/v1/playlists/reload", **ADMINS)
async def reload(service: CurrentService) -> Playlists:
    """Read this replica's playlist files again, for all replicas. A bad one changes nothing."""
    await service.reload_playlists()
    return await playlists(service)


@router.get("/metrics", response_class=PlainTextResponse, **READERS)
async def metrics(service: CurrentService) -> str:
    """For Prometheus."""
    depths = await service.read(queue_depths, service.config)
    return service.metrics.text(depths)


@unguarded.get("/healthz", response_model=Health)
async def ready(request: Request) -> Health | Response:
    """200 once the kernels are compiled, and for as long as the database and the worker run."""
    service: Service = request.app.state.service
    reason = "the service is stopping" if service.stopping else service.unavailable_reason()
    if not reason and not service.worker_ready:
        reason = "the worker is starting"
    return as_response(RefusalError("unavailable", reason)) if reason else Health()


@unguarded.get("/livez")
async def alive() -> Health:
    """200 for as long as the process answers."""
    return Health()


class Experiments(BaseModel):
    experiments: list[ExperimentState]


class Adoption(fields.Body):
    arm: Arm


@router.post("/v1/experiments", **_STARTS_ONE, **ADMINS)
async def start_experiment(
    plan: Annotated[dict[str, Any], Body()], service: CurrentService, response: Response
) -> ExperimentState:
    """Start a switchback. The body is the `plan` that `tossup experiment plan --json` prints."""
    state, new = await service.write(experiments.start, Plan(**plan))
    response.status_code = 201 if new else 200
    return state


@router.get("/v1/experiments", **READERS)
async def all_experiments(service: CurrentService) -> Experiments:
    """In the order started."""
    return Experiments(experiments=await service.read(experiments.view_all))


@router.get("/v1/experiments/{id}", **READERS)
async def experiment(id_: Id, service: CurrentService) -> ExperimentState:
    """One experiment by its name, with the arm that is in use."""
    return await service.read(experiments.view, id_)


@router.post("/v1/experiments/{id}/stop", **ADMINS)
async def stop_experiment(id_: Id, service: CurrentService) -> ExperimentState:
    """End it early, and serve the playlist as it was before."""
    state = await service.write(experiments.stop, id_)
    await service.refresh()
    return state


@router.post("/v1/experiments/{id}/adopt", **ADMINS)
async def adopt_arm(id_: Id, adoption: Adoption, service: CurrentService) -> ExperimentState:
    """Serve one arm of an experiment that has ended, until the playlist's file changes."""
    state = await service.write(experiments.adopt, id_, adoption.arm)
    await service.refresh()
    return state


class Extract(BaseModel):
    """Times without a zone are in UTC. `since` counts, and `until` does not."""

    format: Literal["csv", "jsonl"] = "csv"
    since: datetime | None = None
    until: datetime | None = None


class TicketExtract(Extract):
    status: Literal["searching", "proposed", "matched", "cancelled", "expired"] | None = None


@router.get("/v1/history", **_A_TABLE, **READERS)
async def history(service: CurrentService, extract: Annotated[Extract, Query()]) -> Response:
    """A row for each player in each finished match, in the order played."""
    return await _table(service, extract, exports.history_pages, exports.HISTORY_COLUMNS)


@router.get("/v1/history/tickets", **_A_TABLE, **READERS)
async def ticket_log(
    service: CurrentService, extract: Annotated[TicketExtract, Query()]
) -> Response:
    """A row for each player in each ticket, in the order queued."""
    pages = partial(exports.ticket_pages, status=extract.status)
    return await _table(service, extract, pages, exports.TICKET_COLUMNS)


async def _table(
    service: Service,
    extract: Extract,
    read: Callable[[Database, int, int], Iterator[exports.Rows]],
    columns: Sequence[str],
) -> Response:
    pages = read(service.db, _in_ms(extract.since, 0), _in_ms(extract.until, 2**62))
    chunks = await service.run_unbounded(lambda: spool(pages, columns, extract.format))
    return StreamingResponse(chunks, media_type=_MEDIA_TYPES[extract.format])


def _in_ms(moment: datetime | None, otherwise: int) -> int:
    return otherwise if moment is None else round(seconds(moment) * 1000)


@router.get("/v1/exports/players/{id:path}", **ADMINS)
async def export(id_: Id, service: CurrentService) -> privacy.PlayerData:
    """Everything that is stored about a player."""
    mentions = await _mentions(service, id_)
    return await service.run_unbounded(
        lambda: service.db.read(privacy.export_player, id_, mentions)
    )


@router.delete("/v1/players/{id:path}", **ADMINS)
async def erase(id_: Id, service: CurrentService) -> privacy.Erased:
    """Erase a player. Their matches stay under a random name, so no other rating changes."""
    mentions = await _mentions(service, id_)
    erased = await service.run_unbounded(
        partial(service.db.write, privacy.erase_player, id_, mentions)
    )
    await service.run_unbounded(service.db.truncate_wal)
    return erased


async def _mentions(service: Service, player: str) -> privacy.Mentions:
    def search() -> privacy.Mentions:
        with service.db.snapshot() as tx:
            return privacy.find_mentions(tx, player)

    return await service.run_unbounded(search)
