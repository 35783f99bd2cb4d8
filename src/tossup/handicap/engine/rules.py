"""A rule: what a player's standing is measured by, and how a gap in it becomes a damage scale."""

from typing import Any, Literal, TypeAlias

from pydantic import Field, model_validator

from tossup.core.errors import suggest
from tossup.core.settings import Document

Measure: TypeAlias = Literal["frags", "net", "per_minute", "per_death", "accuracy", "damage"]

STEADY, ZSCORE = "steady", "zscore"
MAX_SCALE = 1e6  # in effect no cap, but finite

# Begins each line of final scores that the QuakeC module prints. It is longer than any name, so
# nothing that a player says or is called begins with it.
MARK = "==== Tossup final scores, format 1 ==== "
# How much of each measure makes one step, where gaps are raw. For frags, it is a quarter of the
# usual limit of 20.
DEFAULT_STEPS: dict[Measure, float] = {
    "frags": 5,
    "net": 5,
    "per_minute": 1,
    "per_death": 1,
    "accuracy": 0.1,
    "damage": 500,
}
_PRESETS: dict[str, dict[str, Any]] = {
    STEADY: {},
    ZSCORE: {
        "factor": 1.2,
        "measure": "frags",
        "gaps": "z",
        "suicides": "count",
        "latecomers": "zero",
        "dead_zone": 0.0,
        "cap": MAX_SCALE,
    },
}


class HandicapRule(Document):
    """Damage is scaled by `factor` for each step that the target stands above the attacker.

    `name` chooses the defaults of the other keys, which docs/reference/game-commands.md explains.
    """

    name: str = STEADY
    factor: float = Field(default=2.0, ge=1, le=100)
    measure: Measure = "net"
    gaps: Literal["raw", "z"] = "raw"
    step: float | None = Field(default=None, ge=1e-6, le=1e12)
    suicides: Literal["ignore", "count"] = "ignore"
    latecomers: Literal["credit", "zero"] = "credit"
    dead_zone: float = Field(default=0.4, ge=0, le=1000)
    curve: Literal["exponential", "linear", "root"] = "exponential"
    cap: float = Field(default=5.0, ge=1, le=MAX_SCALE)
    by_team: bool = False

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = {key: value for key, value in given.items() if value is not None}
        name = str(keys.get("name", STEADY)).lower().replace("-", "")
        if (name := STEADY if name == "default" else name) not in _PRESETS:
            raise ValueError(f"there is no rule {keys['name']!r:.60}; {suggest(name, _PRESETS)}")
        if "step" in keys and keys.setdefault("gaps", "raw") != "raw":
            raise ValueError(
                "a step goes with raw gaps; a z-score's step is one standard deviation"
            )
        return _PRESETS[name] | keys | {"name": name}
