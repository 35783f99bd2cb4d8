"""What backends and game servers send about a match before it ends."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field

from tossup.core.playlist import MAX_PLAYERS
from tossup.service.common.fields import Body, Name

Players: TypeAlias = Annotated[
    list[Name],
    Field(max_length=MAX_PLAYERS),
    BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given),
]


class Answer(Body):
    """Who answers a ready check: some players, or all of a ticket."""

    spellings = {"player": "players"}  # noqa: RUF012

    players: Players = Field(default=[])
    ticket: Name | None = None


class Leavers(Body):
    spellings = {"player": "players"}  # noqa: RUF012

    players: Players = Field(min_length=1)


class BackfillRequest(Body):
    left: Players = Field(default=[])
