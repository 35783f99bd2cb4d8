"""From the lines of a Quake 3 log, or those that the QuakeC module prints, to games."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tossup.games.engine.names import clean_name
from tossup.games.engine.quake.game import MAX_CONNECTIONS, QuakeGame
from tossup.games.engine.quake.ids import hashed_text, text_id
from tossup.games.engine.quake.lines import MAX_LINE_BYTES, SCORES, LogLine, parse_line
from tossup.games.engine.records import BEGUN_EARLIER, STILL_GOING, Game, Participant

_CLOCK_JITTER_S = 5  # a clock that goes back further means a restart
_COUNTS = {"frags": "score", "kills": "kills", "deaths": "deaths", "played": "played_s"}
_WHOLE = re.compile(r" *(-?\d{1,9})(?:\.0*)? *", re.ASCII)


class LogReader:
    """Feed it bytes as they come. It holds back a line until that is finished."""

    def __init__(self, encoding: str | None = None) -> None:
        self._encoding = encoding
        self.game: QuakeGame | None = None
        self.skipped: Counter[str] = Counter()
        self.damaged = self.games_begun = 0
        self._scores, self._partial_line, self._emitted = QuakeCScores(), b"", False
        self._missed_start = self._is_quake_1 = False

    def feed(self, data: bytes) -> Iterator[Game]:
        *lines, rest = (self._partial_line + data).split(b"\n")
        self._partial_line = rest[: MAX_LINE_BYTES + 1]  # which is still too long to be read
        yield from self._read(lines)

    def drop_partial_line(self) -> None:
        """The log was cut or replaced, so what is held will never be finished."""
        self._partial_line = b""

    def settle(self) -> Iterator[Game]:
        """Give a game that is at its final scores, without waiting for the next map."""
        if self.game and self.game.has_exit and not self.game.urban and not self._emitted:
            self._emitted = True
            yield self.game.result()

    def close(self) -> Iterator[Game]:
        yield from self._read([self._partial_line])
        self._partial_line, self.damaged = b"", self.damaged + self._scores.damaged
        if self.game and (self.game.at_exit_line or not self.game.has_exit):
            self.skipped[STILL_GOING] += bool(self.game.kills)
            self._emitted = True
        yield from self._end()

    def _read(self, lines: Iterable[bytes]) -> Iterator[Game]:
        for line in filter(None, (parse_line(raw, self._encoding) for raw in lines)):
            game = self.game
            if line.kind == SCORES:
                self._is_quake_1 = True
                yield from filter(None, [self._scores.take(line)])
            elif self._is_quake_1:
                continue  # there such a line is chat
            elif line.kind == "InitGame":
                yield from self._end()
                self.game, self.games_begun = QuakeGame(line), self.games_begun + 1
            elif line.kind == "ShutdownGame":
                yield from self._end()
            elif (
                game and line.clock is not None and line.clock < (game.clock or 0) - _CLOCK_JITTER_S
            ):
                yield from self._end()  # the server started again, and its InitGame was lost
            elif game:
                game.take(line)
            elif line.kind in ("Kill", "Exit") and not self._missed_start:
                self._missed_start = True
                self.skipped[BEGUN_EARLIER] += 1

    def _end(self) -> Iterator[Game]:
        game, emitted = self.game, self._emitted
        self.game, self._emitted, self._missed_start = None, False, False
        if game:
            self.damaged += game.damaged
            if not emitted:
                yield game.result()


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
