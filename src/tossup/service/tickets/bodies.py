"""A ticket, as a backend sends it.

These are plain dictionaries, which are stored as they come out of validation. Models would take
three times as long, on the one route where that counts.
"""

import difflib
from functools import lru_cache
from typing import Annotated, Any, Required, TypeAlias

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict  # the one that pydantic takes before Python 3.12

from tossup.core.playlist import MAX_PLAYERS
from tossup.core.text import plain_name, split_list
from tossup.matching.engine.problem.columns import MAX_REGIONS
from tossup.service.common.fields import (
    LENIENT,
    MAX_NAME,
    Amount,
    Body,
    Data,
    Name,
    Number,
    normalize_keys,
    put_in_table,
)

MAX_BATCH = 1000
MAX_ATTRIBUTES = 64
_MAX_KEYS = 200
_MAX_WAIT_S = 7 * 86_400


def _as_list(given: Any) -> Any:
    return list(split_list(given)) if isinstance(given, str) else given


Names: TypeAlias = Annotated[list[Name], Field(max_length=MAX_PLAYERS), BeforeValidator(_as_list)]
RequestedPlaylists: TypeAlias = Name | Annotated[list[Name], Field(max_length=100)]
Wait: TypeAlias = Annotated[float, Field(ge=0, le=_MAX_WAIT_S)]
Text: TypeAlias = Annotated[str, Field(max_length=1024)]
Attribute: TypeAlias = Number | Text | bool | Annotated[list[Text], Field(max_length=256)]


@with_config(LENIENT)
class NewPlayer(TypedDict, total=False):
    """A row of a pool. `ping_<region>` goes into `pings`, and any other key into `attributes`."""

    id: Required[Name]
    skill: Number
    pings: Annotated[dict[Name, Amount | None], Field(max_length=MAX_REGIONS)]
    latency: Amount
    can_host: bool
    games_played: Amount
    waited_s: Wait
    playlist: Names
    roles: Names
    avoid: Names
    attributes: Annotated[dict[Name, Attribute], Field(max_length=MAX_ATTRIBUTES)]


_PLAYER_KEYS = frozenset(NewPlayer.__annotations__)
# The commonest headers of a pool file. Add none: each would take an attribute's name.
_SPELLINGS = {
    "id": ("player_id", "player", "user_id", "name", "player_name", "username", "nickname"),
    "skill": ("rating", "mmr", "elo"),
    "latency": ("latency_ms", "ping", "ping_ms"),
    "games_played": ("games", "matches_played"),
    "waited_s": ("waited", "wait_s", "wait"),
    "playlist": ("playlists", "mode", "game_type", "game_mode"),
    "roles": ("role",),
    "avoid": ("avoids",),
}


def _normalize_player(given: Any) -> Any:
    if isinstance(given, str | int):
        return {"id": given}
    if isinstance(given, dict) and not given.keys() <= _PLAYER_KEYS:
        if len(given) > _MAX_KEYS or max(map(len, given)) > 2 * MAX_NAME:
            raise ValueError(f"a player has {_MAX_KEYS} keys at most, each a short name")
        ours = _resolve_spellings(tuple(given))
        given = {ours.get(key, key): value for key, value in given.items()}
    return normalize_keys(given, _PLAYER_KEYS, {}, _place_extra_key)


@lru_cache(maxsize=256)
def _resolve_spellings(keys: tuple[str, ...]) -> dict[str, str]:
    """Our name for each key that is another spelling of it, such as MMR or canHost."""
    plain, names = {plain_name(key): key for key in keys}, {}
    for ours in _PLAYER_KEYS.difference(keys):
        if found := [plain[one] for one in (ours, *_SPELLINGS.get(ours, ())) if one in plain]:
            names[found[0]] = ours
    return names


def _place_extra_key(key: str, value: Any, known: dict[str, Any]) -> None:
    if key.startswith("ping_"):
        put_in_table(known, "pings", key.removeprefix("ping_").lower(), value)
    elif meant := _misspelt(key[:60]):
        raise ValueError(f"did you mean {meant!r}? If not, put {key!r:.60} under attributes")
    else:
        put_in_table(known, "attributes", key, value)


@lru_cache(maxsize=1024)
def _misspelt(key: str) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), _PLAYER_KEYS, 1, 0.8)), None)


_EXAMPLE: Any = {"playlist": "duel", "players": [{"id": "ada", "pings": {"eu": 30}}]}


@with_config(LENIENT | ConfigDict(json_schema_extra={"examples": [_EXAMPLE]}))
class TicketRequest(TypedDict, total=False):
    """Players who play together or not at all. `data` comes back with the ticket and its match."""

    id: Name
    playlist: RequestedPlaylists
    players: Required[
        Annotated[
            list[Annotated[NewPlayer, BeforeValidator(_normalize_player)]],
            Field(min_length=1, max_length=MAX_PLAYERS),
        ]
    ]
    waited_s: Wait
    data: Data


_TICKET_KEYS = frozenset(TicketRequest.__annotations__)


def _normalize_ticket(given: Any) -> Any:
    return normalize_keys(given, _TICKET_KEYS, {"playlists": "playlist"})


def _lift_ticket_keys(ticket: TicketRequest) -> TicketRequest:
    players = ticket["players"]
    if len(players) > 1 and len({player["id"] for player in players}) < len(players):
        raise ValueError("a player is in the ticket twice")
    for player in players:
        if "waited_s" in player:
            ticket["waited_s"] = max(ticket.get("waited_s", 0.0), player.pop("waited_s"))
        if "playlist" in player:
            ticket.setdefault("playlist", player.pop("playlist"))
        if "pings" in player and None in (pings := player["pings"]).values():
            player["pings"] = {region: ms for region, ms in pings.items() if ms is not None}
        if player.get("pings") == {}:  # nothing was measured
            del player["pings"]
    return ticket


NewTicket: TypeAlias = Annotated[
    TicketRequest, BeforeValidator(_normalize_ticket), AfterValidator(_lift_ticket_keys)
]
TICKET: TypeAdapter[TicketRequest] = TypeAdapter(NewTicket)


class NewTickets(Body):
    tickets: list[NewTicket] = Field(min_length=1, max_length=MAX_BATCH)


class Again(Body):
    """The new ticket's id, and those of the party who stay behind."""

    id: Name | None = None
    without: Names = Field(default=[])
