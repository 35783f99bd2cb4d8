"""/v1/experiments"""

from typing import Annotated, Any

from fastapi import Body, Response
from pydantic import BaseModel

from tossup.experiments.engine.plan import Arm, Plan
from tossup.service.actions import experiments
from tossup.service.actions.experiments import ExperimentState
from tossup.service.api.guard import ADMINS, READERS, new_router
from tossup.service.api.routes.parameters import Id
from tossup.service.api.service import Serving
from tossup.service.bodies import fields

router = new_router()
_STARTS_ONE: dict[str, Any] = {
    "status_code": 201,
    "responses": {200: {"model": ExperimentState, "description": "It was started before"}},
}


class Experiments(BaseModel):
    experiments: list[ExperimentState]


class Adoption(fields.Body):
    arm: Arm


@router.post("/v1/experiments", **_STARTS_ONE, **ADMINS)
async def start_experiment(
    plan: Annotated[dict[str, Any], Body()], service: Serving, response: Response
) -> ExperimentState:
    """Start a switchback. The body is the `plan` that `tossup experiment plan --json` prints."""
    state, new = await service.write(experiments.start, Plan(**plan))
    response.status_code = 201 if new else 200
    return state


@router.get("/v1/experiments", **READERS)
async def all_experiments(service: Serving) -> Experiments:
    """In the order started."""
    return Experiments(experiments=await service.read(experiments.view_all))


@router.get("/v1/experiments/{id}", **READERS)
async def experiment(id_: Id, service: Serving) -> ExperimentState:
    """One experiment by its name, with the arm that is in use."""
    return await service.read(experiments.view, id_)


@router.post("/v1/experiments/{id}/stop", **ADMINS)
async def stop_experiment(id_: Id, service: Serving) -> ExperimentState:
    """End it early, and serve the playlist as it was before."""
    state = await service.write(experiments.stop, id_)
    await service.refresh()
    return state


@router.post("/v1/experiments/{id}/adopt", **ADMINS)
async def adopt_arm(id_: Id, adoption: Adoption, service: Serving) -> ExperimentState:
    """Serve one arm of an experiment that has ended, until the playlist's file changes."""
    state = await service.write(experiments.adopt, id_, adoption.arm)
    await service.refresh()
    return state
