"""The final scores that the QuakeC module prints."""

import re

from tossup.games.engine.names import clean_name
from tossup.games.engine.quake.game import MAX_CONNECTIONS
from tossup.games.engine.quake.ids import hashed_text, text_id
from tossup.games.engine.quake.lines import LogLine
from tossup.games.engine.records import Game, Participant

_COUNTS = {"frags": "score", "kills": "kills", "deaths": "deaths", "played": "played_s"}
_WHOLE = re.compile(r" *(-?\d{1,9})(?:\.0*)? *", re.ASCII)


class QuakeCScores:
    """Give it each of the module's lines, and it gives the game at the last."""

    def __init__(self) -> None:
        self.damaged = 0
        self._map: str | None = None
        self._players: list[Participant] = []
        self._hashed: list[str] = []

    def take(self, line: LogLine) -> Game | None:
        key, _, value = line.rest.partition(" ")
        number = _WHOLE.fullmatch(value)
        if key == "map":
            self._map, self._players, self._hashed = clean_name(value).lower(), [], []
        elif self._map is None or len(self._players) > MAX_CONNECTIONS:
            self.damaged += 1
        elif key == "player":
            name = clean_name(value)
            self._players.append(Participant("" if name.lower() in ("player", "unnamed") else name))
        elif key == "team" and self._players:
            self._players[-1].team = clean_name(value) or None
        elif key in _COUNTS and number and self._players:
            setattr(self._players[-1], _COUNTS[key], int(number[1]))
        elif key != "end" or not number:
            self.damaged, self._map = self.damaged + 1, None
        if self._map is not None:
            self._hashed.append(f"{hashed_text(line)}\n")
        if key != "end" or not number or self._map is None:
            return None
        duration_s, map_name, self._map = max(0, int(number[1])), self._map, None
        in_teams = any(player.team for player in self._players)
        return Game(
            id=text_id("".join(self._hashed)),
            map=map_name or None,
            mode="tdm" if in_teams else "ffa",
            started_at=None if line.time is None else line.time - duration_s,
            duration_s=duration_s,
            players=self._players,
        )
