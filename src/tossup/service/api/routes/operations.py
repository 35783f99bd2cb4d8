"""Playlists, metrics and health."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from tossup.service.actions.viewing import queue_depths
from tossup.service.api.guard import ADMINS, READERS, new_router
from tossup.service.api.problems import as_response
from tossup.service.api.service import Service, Serving
from tossup.service.errors import RefusalError

router = new_router()
unguarded = APIRouter()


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
async def playlists(service: Serving) -> Playlists:
    """The playlists in use, with their queues."""
    rules = service.rules
    depths = await service.read(queue_depths, rules)
    served = [
        ServedPlaylist(
            name=name,
            searching=depths[name],
            typical_wait_s=rules.typical_wait(name),
            settings=playlist.model_dump(exclude_unset=True),
        )
        for name, playlist in rules.playlists.items()
    ]
    return Playlists(playlists=served)


@router.post("/v1/playlists/reload", **ADMINS)
async def reload(service: Serving) -> Playlists:
    """Read this replica's playlist files again, for all replicas. A bad one changes nothing."""
    await service.reload_playlists()
    return await playlists(service)


@router.get("/metrics", response_class=PlainTextResponse, **READERS)
async def metrics(service: Serving) -> str:
    """For Prometheus."""
    depths = await service.read(queue_depths, service.rules)
    return service.metrics.text(depths) + (service.worker_metrics or "")


@unguarded.get("/healthz", response_model=Health)
async def ready(request: Request) -> Health | Response:
    """200 once the kernels are compiled, and for as long as the database and the worker run."""
    service: Service = request.app.state.service
    trouble = "the service is stopping" if service.stopping else service.why_not_serving()
    if not trouble and service.worker_metrics is None:
        trouble = "the worker is starting"
    return as_response(RefusalError("unavailable", trouble)) if trouble else Health()


@unguarded.get("/livez")
async def alive() -> Health:
    """200 for as long as the process answers."""
    return Health()
