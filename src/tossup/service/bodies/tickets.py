"""A ticket, as a backend sends it."""

import difflib
from functools import lru_cache
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from tossup.matching.roster import MAX_REGIONS
from tossup.model.playlist import MAX_PLAYERS
from tossup.model.words import split_list
from tossup.service.bodies.fields import Amount, Body, Data, Name, Number, file_under

MAX_BATCH = 1000
MAX_ATTRIBUTES = 64
_LONGEST_WAIT_S = 7 * 86_400


def _as_list(given: Any) -> Any:
    return list(split_list(given)) if isinstance(given, str) else given or []


Names: TypeAlias = Annotated[list[Name], Field(max_length=MAX_PLAYERS), BeforeValidator(_as_list)]
Wait: TypeAlias = Annotated[float, Field(ge=0, le=_LONGEST_WAIT_S)]
Text: TypeAlias = Annotated[str, Field(max_length=1024)]
Attribute: TypeAlias = bool | Number | Text | Annotated[list[Text], Field(max_length=256)]


class NewPlayer(Body):
    """A row of a pool. `ping_<region>` goes into `pings`, and any other key into `attributes`."""

    bare_key = "id"
    spellings = {"role": "roles", "player": "id"}  # noqa: RUF012

    id: Name
    skill: Number | None = None
    pings: dict[Name, Amount | None] | None = Field(default=None, max_length=MAX_REGIONS)
    latency: Amount | None = None
    can_host: bool = False
    games_played: Amount | None = None
    waited_s: Wait | None = None
    playlist: Names | None = None
    roles: Names | None = None
    avoid: Names | None = None
    attributes: dict[Name, Attribute] | None = Field(default=None, max_length=MAX_ATTRIBUTES)

    @classmethod
    def place(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        if key.startswith("ping_"):
            file_under(known, "pings", key.removeprefix("ping_"), value)
        elif meant := _misspelt(key[:60]):
            raise ValueError(f"did you mean {meant!r}? If not, put {key!r:.60} under attributes")
        else:
            file_under(known, "attributes", key, value)


@lru_cache(maxsize=1024)
def _misspelt(key: str) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), NewPlayer.model_fields, 1, 0.8)), None)


class NewTicket(Body):
    """Players who play together or not at all. `data` comes back with the ticket and its match."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"playlist": "duel", "players": [{"id": "ada", "pings": {"eu": 30}}]}]
        }
    )
    spellings = {"playlists": "playlist"}  # noqa: RUF012

    id: Name | None = None
    playlist: Name | Annotated[list[Name], Field(max_length=100)] | None = None
    players: list[NewPlayer] = Field(min_length=1, max_length=MAX_PLAYERS)
    waited_s: Wait = 0.0
    data: Data = None

    @model_validator(mode="after")
    def _gather_from_players(self) -> Self:
        if len(self.players) > 1 and len({one.id for one in self.players}) < len(self.players):
            raise ValueError("a player is in the ticket twice")
        for player in self.players:
            if player.waited_s is not None or player.playlist is not None:
                self.waited_s = max(self.waited_s, player.waited_s or 0)
                self.playlist = self.playlist or player.playlist or None
                player.waited_s = player.playlist = None
        return self


class NewTickets(Body):
    tickets: list[NewTicket] = Field(min_length=1, max_length=MAX_BATCH)


class Again(Body):
    """The new ticket's id, and those of the party who stay behind."""

    id: Name | None = None
    without: Names = Field(default=[])
