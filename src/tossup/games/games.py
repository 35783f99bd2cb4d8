"""A game as a log tells it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(slots=True)
class Participant:
    name: str  # empty for an unnamed player
    team: str | None = None
    score: int = 0
    kills: int = 0
    deaths: int = 0
    played_s: int | None = None
    left: bool = False
    bot: bool = False
    came: int = 0  # this and the next count the game's kills until then
    last_kill: int = 0
    key: str = field(default="", repr=False)  # the client's GUID, which never leaves the program


@dataclass(frozen=True, kw_only=True)
class Game:
    """The `id` comes from what happened, so it is the same however often the log is read."""

    id: str
    map: str | None
    mode: str
    started_at: float | None
    duration_s: int | None
    players: Sequence[Participant]
    team_scores: Mapping[str, int] = field(default_factory=dict)
    finished: bool = True
