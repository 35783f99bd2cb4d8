"""Experiments as they are stored: each under its name, with the latest last in a list."""

from functools import lru_cache
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from tossup.core.text import plain_name
from tossup.experiments.engine.plan import Arm, Plan
from tossup.service.store import shared
from tossup.service.store.shared import StoredModel
from tossup.service.store.transaction import Transaction

_NAMES = "experiments"


class Experiment(StoredModel):
    """It begins with a whole block, so later than its plan if it was started late."""

    model_config = ConfigDict(frozen=True)

    format: Annotated[Literal[1], Field(alias="format")] = 1
    plan: Annotated[Plan, Field(alias="plan")]
    begins_at: Annotated[float, Field(alias="begins_at")]
    stopped_at: Annotated[float | None, Field(alias="stopped_at")] = None
    adopted: Annotated[Arm | None, Field(alias="adopted")] = None

    @property
    def ends_at(self) -> float:
        return self.plan.ends_at if self.stopped_at is None else self.stopped_at

    def is_live(self, now: float) -> bool:
        """Running, or about to."""
        return self.stopped_at is None and now < self.plan.ends_at

    def arm_at(self, time: float) -> Arm | None:
        return self.plan.arm_at(time) if self.begins_at <= time < self.ends_at else None


def latest_experiment(tx: Transaction) -> Experiment | None:
    names = shared.get(tx, _NAMES)
    return load_experiment(tx, names[-1]) if names else None


def all_experiments(tx: Transaction) -> list[Experiment]:
    return [one for name in shared.get(tx, _NAMES) or () if (one := load_experiment(tx, name))]


def load_experiment(tx: Transaction, name: str) -> Experiment | None:
    text = shared.get_text(tx, _key(name))
    return None if text is None else _parsed(text)


def save_experiment(tx: Transaction, experiment: Experiment) -> None:
    name, names = experiment.plan.name, shared.get(tx, _NAMES) or []
    document = experiment.model_dump(mode="json", exclude_unset=True) | {"format": 1}
    shared.put(tx, {_key(name): document, _NAMES: names + [name] * (name not in names)})


def _key(name: str) -> str:
    return f"experiment {plain_name(name.lower())}"  # as a history's reader tells names apart


@lru_cache(maxsize=8)
def _parsed(text: str) -> Experiment:
    return Experiment.model_validate_json(text)
