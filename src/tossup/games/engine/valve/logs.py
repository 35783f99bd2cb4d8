"""From the lines of a Counter-Strike or Team Fortress 2 log to its matches."""

import re
from collections.abc import Iterable, Iterator

from tossup.games.engine.names import visible_name
from tossup.games.engine.records import Game, Omissions
from tossup.games.engine.valve.lines import MAX_LINE_BYTES, Actor, actor_in, event_in, side_of
from tossup.games.engine.valve.rounds import RoundTracker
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
    """Each game, or the reason why it is left out. The games write UTF-8."""
    log = None
    for raw in _lines(blocks):
        time, event = event_in(raw.decode(encoding or "utf-8", "surrogateescape"))
        if time is not None:
            log = log or _LogParser(time, omissions)
            yield from log.take(time, event)
        elif log and _is_kill(event):
            log.unread_kill()
    if log:
        yield from log.rounds.close(map_ended=False)


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    partial_line = b""
    for block in blocks:
        *lines, rest = (partial_line + block).split(b"\n")
        partial_line = rest[:MAX_LINE_BYTES]
        yield from (line[:MAX_LINE_BYTES] for line in lines)
    yield partial_line


def _is_kill(text: str) -> bool:
    return ' killed "' in text


class _LogParser:
    def __init__(self, time: float, omissions: Omissions) -> None:
        self._omissions = omissions
        self._tracker = RoundTracker(0, time)
        self.rounds = MapRounds(self._tracker, None)
        self._feigned = False

    def take(self, time: float, event: str) -> Iterator[Game | str]:
        tracker = self._tracker
        if 0 < (step := time - tracker.time) < _CLOCK_CHANGE_S:
            tracker.clock += int(step)
        tracker.time = time
        if event.startswith('"'):
            actor, action = actor_in(event)
            if actor:
                self._act(actor, action)
            elif _is_kill(event):
                self.unread_kill()
        elif (found := _MAP.match(event)) or event.startswith("Log file closed"):
            yield from self.rounds.close(map_ended=True)
            self._tracker = RoundTracker(tracker.clock, time)
            self.rounds = MapRounds(self._tracker, visible_name(found[1]) if found else None)
        else:
            yield from self.rounds.take(event)

    def unread_kill(self) -> None:
        self._omissions.lines += 1
        self._tracker.round.counts_known = False

    def _act(self, actor: Actor, action: str) -> None:
        tracker = self._tracker
        if move := _MOVE.match(action):
            player = tracker.see(actor._replace(team=move[1] or actor.team))
            tracker.move(player, side_of(move[2] or move[3]))
            return
        player = tracker.see(actor)
        if action.startswith(("disconnected", "connected,")):
            tracker.move(player, None)
        elif found := _HERO.match(action):
            if hero := _HEROES.get(found[1].lower(), found[1].lower()):
                tracker.set_hero(player, hero)
        elif found := _RENAME.fullmatch(action):
            tracker.rename(player, found[1])
        elif self.rounds.between_rounds:
            return
        elif action.startswith(("committed suicide", "was killed by the bomb")):
            self._feigned = False
            tracker.suicide(player)
        elif action.startswith("killed") and not action.startswith("killed other"):
            victim, how = actor_in(action.removeprefix("killed "))
            self._feigned = '(customkill "feign_death")' in how  # a spy's trick
            if not (victim and how.startswith("with ")):
                self.unread_kill()
            elif not self._feigned:
                tracker.kill(player, tracker.see(victim))
        elif (found := _ASSIST.match(action)) and not self._feigned:
            self.rounds.has_assists = True
            if victim := actor_in(action[found.end() :])[0]:
                tracker.assist(player, tracker.see(victim))
