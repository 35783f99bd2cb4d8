"""The live queues, and one ticket."""

from starlette.responses import Response

from tossup.service.console import overview
from tossup.service.console.limits import limits_of
from tossup.service.console.visits import Visit


async def queues(visit: Visit) -> Response:
    config = visit.service.config
    seen = await visit.service.read(overview.view_queues, config)
    return visit.show(
        "queues.html",
        seen=seen,
        config=config,
        most_matches=overview.MAX_MATCHES,
        recent_s=overview.RECENT_S,
    )


async def ticket(visit: Visit) -> Response:
    found, served = await visit.service.view(visit.name("id")), visit.service.config.playlists
    limits = {
        name: limits_of(served[name], found.waited_s) for name in found.playlists if name in served
    }
    return visit.show("ticket.html", ticket=found, limits=limits)
