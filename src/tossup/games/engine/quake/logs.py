"""From the lines of a Quake log to its games."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tossup.games.engine.quake.game import QuakeGame
from tossup.games.engine.quake.lines import MAX_LINE_BYTES, SCORES, parse_line
from tossup.games.engine.quake.quakec_scores import QuakeCScores
from tossup.games.engine.records import BEGUN_EARLIER, STILL_GOING, Game

_CLOCK_JITTER_S = 5  # a clock that goes back further means a restart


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
