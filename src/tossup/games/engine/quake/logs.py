"""From the lines of a Quake log to its games."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tossup.games.engine.quake.game import QuakeGame
from tossup.games.engine.quake.lines import MAX_LINE_BYTES, SCORES, parse_line
from tossup.games.engine.quake.quakec_scores import Scores
from tossup.games.engine.records import BEGUN_EARLIER, STILL_GOING, Game

_CLOCK_JITTER_S = 5


class LogReader:
    """Feed it bytes as they come. It holds back a line until that is finished."""

    def __init__(self, encoding: str | None = None) -> None:
        self._encoding = encoding
        self.game: QuakeGame | None = None
        self.skipped: Counter[str] = Counter()
        self.damaged = self.games_begun = 0
        self._scores, self._held, self._given = Scores(), b"", False
        self._headless = self._is_quake_1 = False

    def feed(self, data: bytes) -> Iterator[Game]:
        *lines, rest = (self._held + data).split(b"\n")
        self._held = rest[: MAX_LINE_BYTES + 1]  # which is still too long to be read
        yield from self._read(lines)

    def break_line(self) -> None:
        """The log was cut or replaced, so what is held will never be finished."""
        self._held = b""

    def settle(self) -> Iterator[Game]:
        """Give a game that is at its final scores, without waiting for the next map."""
        if self.game and self.game.has_exit and not self.game.urban and not self._given:
            self._given = True
            yield self.game.result()

    def close(self) -> Iterator[Game]:
        yield from self._read([self._held])
        self._held, self.damaged = b"", self.damaged + self._scores.damaged
        if self.game and (self.game.at_exit_line or not self.game.has_exit):
            self.skipped[STILL_GOING] += bool(self.game.kills)
            self._given = True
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
            elif line.kind in ("Kill", "Exit") and not self._headless:
                self._headless = True
                self.skipped[BEGUN_EARLIER] += 1

    def _end(self) -> Iterator[Game]:
        game, given = self.game, self._given
        self.game, self._given, self._headless = None, False, False
        if game:
            self.damaged += game.damaged
            if not given:
                yield game.result()
