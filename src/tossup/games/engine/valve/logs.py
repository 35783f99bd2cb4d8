"""From the lines of a Counter-Strike or Team Fortress 2 log to its matches."""

import re
from collections.abc import Iterable, Iterator

from tossup.games.engine.names import visible_name
from tossup.games.engine.records import Game, Omissions
from tossup.games.engine.valve.lines import MAX_LINE_BYTES, Actor, actor_in, event_in, side_of
from tossup.games.engine.valve.rounds import Scoreboard
from tossup.games.engine.valve.rules import MapRounds

_CLOCK_CHANGE_S = 3600  # a step of an hour or more, or one back, is the clock being set

_MAP = re.compile(r'(?:Loading|Started) map "([^"]*)"')
_MOVE = re.compile(r'switched from team <([^<>]*)> to <([^<>]*)>|joined team "([^"]*)"')
_HERO = re.compile(r'(?:changed role to|spawned as) "(\w{1,24})"')
_RENAME = re.compile(r'changed name to "(.*)"')
_ASSIST = re.compile(r'assisted killing |triggered "kill assist" against ')
_HEROES = {"heavyweapons": "heavy", "undefined": None, "unknown": None}


def valve_games(
    blocks: Iterable[bytes], encoding: str | None, omissions: Omissions
) -> Iterator[Game | str]:
    """Or for each, why it is left out. The games write UTF-8."""
    log = None
    for raw in _lines(blocks):
        time, event = event_in(raw.decode(encoding or "utf-8", "surrogateescape"))
        if time is not None:
            log = log or _Log(time, omissions)
            yield from log.take(time, event)
        elif log and _is_kill(event):
            log.unread_kill()
    if log:
        yield from log.rounds.close(map_ended=False)


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in blocks:
        *lines, rest = (held + block).split(b"\n")
        held = rest[:MAX_LINE_BYTES]
        yield from (line[:MAX_LINE_BYTES] for line in lines)
    yield held


def _is_kill(text: str) -> bool:
    return ' killed "' in text


class _Log:
    def __init__(self, time: float, omissions: Omissions) -> None:
        self._omissions = omissions
        self._board = Scoreboard(0, time)
        self.rounds = MapRounds(self._board, None)
        self._feigned = False

    def take(self, time: float, event: str) -> Iterator[Game | str]:
        board = self._board
        if 0 < (step := time - board.time) < _CLOCK_CHANGE_S:
            board.clock += int(step)
        board.time = time
        if event.startswith('"'):
            actor, action = actor_in(event)
            if actor:
                self._act(actor, action)
            elif _is_kill(event):
                self.unread_kill()
        elif (found := _MAP.match(event)) or event.startswith("Log file closed"):
            yield from self.rounds.close(map_ended=True)
            self._board = Scoreboard(board.clock, time)
            self.rounds = MapRounds(self._board, visible_name(found[1]) if found else None)
        else:
            yield from self.rounds.take(event)

    def unread_kill(self) -> None:
        self._omissions.lines += 1
        self._board.round.counts_known = False

    def _act(self, actor: Actor, action: str) -> None:
        board = self._board
        if move := _MOVE.match(action):
            player = board.see(actor._replace(team=move[1] or actor.team))
            board.move(player, side_of(move[2] or move[3]))
            return
        player = board.see(actor)
        if action.startswith(("disconnected", "connected,")):
            board.move(player, None)
        elif found := _HERO.match(action):
            if hero := _HEROES.get(found[1].lower(), found[1].lower()):
                board.choose(player, hero)
        elif found := _RENAME.fullmatch(action):
            board.rename(player, found[1])
        elif self.rounds.between:
            return
        elif action.startswith(("committed suicide", "was killed by the bomb")):
            self._feigned = False
            board.suicide(player)
        elif action.startswith("killed") and not action.startswith("killed other"):
            victim, how = actor_in(action.removeprefix("killed "))
            self._feigned = '(customkill "feign_death")' in how  # a spy's trick
            if not (victim and how.startswith("with ")):
                self.unread_kill()
            elif not self._feigned:
                board.kill(player, board.see(victim))
        elif (found := _ASSIST.match(action)) and not self._feigned:
            self.rounds.has_assists = True
            if victim := actor_in(action[found.end() :])[0]:
                board.assist(player, board.see(victim))
