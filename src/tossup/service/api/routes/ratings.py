"""/v1/players and /v1/ratings"""

import asyncio
import time
from functools import partial

from tossup.protocol import PlayerState
from tossup.service.actions import privacy, rating, rebuilding
from tossup.service.api.guard import ADMINS, EVERY_ROLE, READERS, new_router
from tossup.service.api.routes.parameters import Id
from tossup.service.api.service import Service, Serving

router = new_router()

_REBUILD_AWAITED_S = 5


@router.get("/v1/exports/players/{id:path}", **ADMINS)
async def export(id_: Id, service: Serving) -> privacy.PlayerData:
    """Everything that is stored about a player."""
    mentions = await _mentions(service, id_)
    return await service.at_leisure(lambda: service.db.read(privacy.export_player, id_, mentions))


@router.get("/v1/players/{id:path}", **EVERY_ROLE)
async def player(id_: Id, service: Serving) -> PlayerState:
    """A player's ratings. One who has not played has a beginner's, and 0 games."""
    return await service.read(rating.view_player, id_)


@router.delete("/v1/players/{id:path}", **ADMINS)
async def erase(id_: Id, service: Serving) -> privacy.Erased:
    """Erase a player. Their matches stay under a random name, so no other rating changes."""
    mentions = await _mentions(service, id_)
    erased = await service.at_leisure(
        partial(service.db.write, privacy.erase_player, id_, mentions)
    )
    await service.at_leisure(service.db.drop_old_pages)
    return erased


@router.get("/v1/ratings", **READERS)
async def ratings_status(service: Serving) -> rebuilding.RatingsStatus:
    """How many results are stored, and how far a rebuild has got."""
    return await service.read(rebuilding.ratings_status)


@router.post("/v1/ratings/rebuild", status_code=202, **ADMINS)
async def rebuild(service: Serving) -> rebuilding.RatingsStatus:
    """Rate the stored history afresh. The old ratings serve until the new ones are whole."""
    await await_rebuild(service, await service.write(rebuilding.ask_for_rebuild))
    return await ratings_status(service)


async def await_rebuild(service: Service, asked: int) -> None:
    """A short history is rebuilt before the answer goes out, and a long one afterwards."""
    until = time.monotonic() + _REBUILD_AWAITED_S
    while (await service.read(rating.read_ledger)).done < asked:
        if service.stopping or time.monotonic() > until:
            return
        await asyncio.sleep(0.05)


async def _mentions(service: Service, player: str) -> privacy.Mentions:
    def search() -> privacy.Mentions:
        with service.db.snapshot() as tx:
            return privacy.find_mentions(tx, player)

    return await service.at_leisure(search)
