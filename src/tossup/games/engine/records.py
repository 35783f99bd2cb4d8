"""A game as a log or a report tells it, whichever game it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

# Why a game is left out. Each ends the sentence "Left out 2 games that ...".
EMPTY, UNFINISHED, ALONE = "had no score", "never finished", "had no two sides"
BEGUN_EARLIER, STILL_GOING = "began before the log", "had not ended with the log"
NO_RESULT = "did not say who won"


@dataclass(slots=True)
class Participant:
    """What the file does not tell is None."""

    name: str  # empty for an unnamed player
    account: str = ""  # a Steam id, which outlasts names
    team: str | None = None
    score: int = 0
    won: bool = False  # as the game declared, which outranks the scores
    kills: int | None = None
    deaths: int | None = None
    assists: int | None = None
    played_s: int | None = None
    heroes: Mapping[str, int] = field(default_factory=dict)  # the seconds as each
    left: bool | None = False
    bot: bool = False
    joined_at_kill: int = 0  # the game's count of kills when they joined
    last_kill: int = 0  # and at their last kill
    key: str = field(default="", repr=False)  # a GUID or a login, which never leaves the program

    @property
    def id(self) -> str:
        return self.account or self.name


@dataclass(frozen=True, kw_only=True)
class Game:
    """The `id` comes from what happened, so it is the same however often the file is read."""

    id: str
    map: str | None
    mode: str
    started_at: float | None
    duration_s: int | None
    players: Sequence[Participant]
    team_scores: Mapping[str, int] = field(default_factory=dict)
    finished: bool = True
    forfeited: bool = False  # so the scores are no margin
    legacy_id: str | None = None  # its id in older histories, which a rematch may share


@dataclass
class Omissions:
    """What a reader could not use."""

    games: Counter[str] = field(default_factory=Counter)  # for each reason
    lines: int = 0


def time_in(text: str) -> float | None:
    """Unix seconds. A server's own time, without an offset, is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    return moment.timestamp() if 1990 <= moment.year <= 2200 else None
