"""A running match's scoreboard, as its game server sends it."""

from typing import Any

from pydantic import Field

from tossup.core.playlist import MAX_PLAYERS
from tossup.service.bodies.fields import Amount, Body, Name, Number


class Score(Body):
    """A row of a scoreboard. `accuracy` is a share."""

    spellings = {"player": "id"}  # noqa: RUF012

    id: Name
    frags: Number = 0
    deaths: Amount | None = None
    suicides: Amount = 0
    minutes: Amount | None = None
    damage: Amount | None = None
    accuracy: float | None = Field(default=None, ge=0, le=1)


class Scoreboard(Body):
    """`options` holds any other keys of a rule. A player who is left out has no score yet."""

    spellings = {"scoreboard": "players"}  # noqa: RUF012

    players: list[Score] = Field(default=[], max_length=MAX_PLAYERS)
    rule: Name | None = None
    factor: float | None = None
    options: dict[str, Any] = Field(default={}, max_length=20)
    from_ratings: bool = False
