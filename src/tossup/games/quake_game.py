"""One game of the Quake 3 family, followed from its InitGame."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from tossup.games.games import Game, Participant
from tossup.games.quake_lines import Line, clean_name, settings_in, time_in

TEAMS, SPECTATOR = {"1": "red", "2": "blue"}, "3"
MAX_SLOTS, MAX_STAYS = 64, 900

_WORLD = 1022
_FEW_TURNS = 12
_NUMBER = r"(-?\d{1,9})"
_KILL = re.compile(r"(\d{1,4}) (\d{1,4}) \d{1,4}: .* killed .* by (\w+)", re.ASCII | re.DOTALL)
_SLOT = re.compile(r"(\d{1,4})(?: (.*))?", re.ASCII | re.DOTALL)
_POINTS = re.compile(rf"(\d{{1,4}}) {_NUMBER}:", re.ASCII)
_FINAL = re.compile(rf"{_NUMBER} +ping: -?\d+ +client: (\d{{1,4}})\b", re.ASCII)
_RED_BLUE = re.compile(rf"{_NUMBER} +blue: ?{_NUMBER} *", re.ASCII)
_UNNAMED = ("unnamedplayer", "new_urt_player")
_QUAKE_MODES = {0: "ffa", 1: "duel", 3: "tdm", 4: "ctf"}
_URBAN_MODES = {0: "ffa", 3: "tdm", 4: "survivor", 7: "ctf", 8: "bomb"}


@dataclass(slots=True, eq=False)
class Client:
    """Whoever has a slot, with all that is known of them in this game."""

    player: Participant
    side: str = "0"
    info: dict[str, str] | None = None
    begun: bool = False
    since: int | None = None  # the moment when they last began to play
    time_on: Counter[str] = field(default_factory=Counter)  # each side
    took_part: bool = False
    counted: int = 0
    running_score: int | None = None
    final_score: int | None = None
    suicide_at: int | None = None

    @property
    def plays(self) -> bool:
        return self.begun and self.side != SPECTATOR


class QuakeGame:
    def __init__(self, start: Line) -> None:
        settings = settings_in(start.rest)
        self.clients: dict[int, Client] = {}
        self.damaged = self.kills = 0
        self.urban = "urt" in (name := settings.get("gamename", "").lower()) or "q3ut" in name
        self.started_at = (
            time_in(settings.get("g_timestamp", "")) if start.time is None else start.time
        )
        self.clock, self._start = start.clock, start.clock
        self._map = clean_name(settings.get("mapname", "")).lower() or None
        found = re.search("[0-9]{1,3}", settings.get("g_gametype", ""))
        self._type = int(found[0]) if found else None
        self._stays: list[Client] = []
        self._at_exit: dict[int, Client] = {}
        self._ended: list[Client] | None = None
        self._team_scores: dict[str, int] = {}
        self._ended_at: int | None = None
        self._stamp, self._id = settings.get("g_timestamp"), ""
        self._deaths: list[tuple[int, int, str]] = []
        self._clocks: list[int] = []
        self.at_exit_line = False  # the final scores are still to come

    @property
    def has_exit(self) -> bool:
        return self._ended is not None

    @property
    def _moment(self) -> int:
        """Without a clock, kills keep the time."""
        return self.kills if self.clock is None else self.clock

    def take(self, line: Line) -> None:
        self.clock = self.clock if line.clock is None else line.clock
        self.at_exit_line = line.kind == "Exit"
        if (handle := _HANDLERS.get(line.kind)) and not handle(self, line.rest):
            self.damaged += 1

    def result(self) -> Game:
        stays = self._frozen() if self._ended is None else self._ended
        end = self.clock if self._ended is None else self._ended_at
        # A console misses whoever was kicked over rcon, but its final scores show who stayed.
        roll_called = self.clock is None and any(one.final_score is not None for one in stays)
        players = [_finally(one, roll_called) for one in stays if one.took_part]
        in_teams = any(player.team for player in players)
        modes = _URBAN_MODES if self.urban else _QUAKE_MODES
        usual = ("tdm" if in_teams else "ffa") if self._type is None else f"type {self._type}"
        return Game(
            id=self._id or self._identity(),
            map=self._map,
            mode=usual if self._type is None else modes.get(self._type, usual),
            started_at=self.started_at,
            duration_s=None if end is None or self._start is None else end - self._start,
            players=players,
            team_scores=dict(self._team_scores),
            finished=self.has_exit,
        )

    def _identity(self) -> str:
        """A console shows no clock, so it counts only where nothing else tells two games apart."""
        fought = {slot for by, of, _ in self._deaths for slot in (by, of)} or set(self.clients)
        names = [self.clients[slot].player.name for slot in sorted(fought & self.clients.keys())]
        turns = sum(one != other for one, other in pairwise(self._deaths))
        clocks = self._clocks if turns < _FEW_TURNS and not self._stamp else ()
        told = ascii((self._map, self._stamp, names, self._deaths, clocks))
        return f"q{hashlib.sha256(told.encode()).hexdigest()[:14]}"

    def _client(self, slot: int) -> Client | None:
        if slot not in self.clients and slot < MAX_SLOTS and len(self._stays) < MAX_STAYS:
            self.clients[slot] = Client(Participant("", came=self.kills))
            self._stays.append(self.clients[slot])
        return self.clients.get(slot)

    def _slot_and_rest(self, rest: str) -> tuple[Client | None, str]:
        found = _SLOT.fullmatch(rest)
        return (self._client(int(found[1])), found[2] or "") if found else (None, "")

    def _userinfo(self, rest: str) -> bool:
        client, text = self._slot_and_rest(rest)
        if not client or "n" not in (info := settings_in(text)):
            return False
        player, name, side = client.player, clean_name(info["n"]), info.get("t") or client.side
        if name.lower() not in _UNNAMED:
            player.name = name or player.name
        player.bot, player.key = bool(info.get("skill", "").strip()), info.get("id") or player.key
        if side != client.side:
            self._pause(client)
            client.side = side
            self._resume(client)
        client.info = info
        return True

    def _urban_userinfo(self, rest: str) -> bool:
        client, text = self._slot_and_rest(rest)
        if client:
            client.player.key = settings_in(text).get("cl_guid", "")
        return bool(client)

    def _begin(self, rest: str) -> bool:
        if client := self._slot_and_rest(rest)[0]:
            client.begun = True
            self._resume(client)
        return bool(client)

    def _disconnect(self, rest: str) -> bool:
        if not (found := _SLOT.fullmatch(rest.strip())):
            return False
        if client := self.clients.pop(int(found[1]), None):
            self._pause(client)
            client.begun = False
        return True

    def _resume(self, client: Client) -> None:
        if client.plays:
            client.took_part, client.player.team = True, TEAMS.get(client.side)
            client.since = self._moment if client.since is None else client.since

    def _pause(self, client: Client) -> None:
        """Changing team or leaving kills a player, which is no fault of theirs."""
        if client.suicide_at is not None and (self.clock or 0) - client.suicide_at <= 1:
            client.player.deaths, client.counted = client.player.deaths - 1, client.counted + 1
        if client.since is not None:
            client.time_on = client.time_on + Counter({client.side: self._moment - client.since})
            client.player.played_s = None if self.clock is None else client.time_on.total()
        client.since = client.suicide_at = None

    def _kill(self, rest: str) -> bool:
        if not (found := _KILL.fullmatch(rest.rstrip())):
            return False
        by, of, cause = int(found[1]), int(found[2]), found[3]
        self._deaths.append((by, of, cause))
        self._clocks.append((self.clock or 0) - (self._start or 0))
        if cause.endswith("CHANGE_TEAM") or (by == _WORLD and cause == "MOD_SUICIDE"):
            return True
        if not (victim := self.clients.get(of)):
            return False
        killer = victim if by == _WORLD else self.clients.get(by)
        for client in filter(None, (victim, killer)):
            if not client.begun:  # its ClientBegin was lost
                client.begun = True
                self._resume(client)
        victim.player.deaths += 1
        victim.suicide_at = (self.clock or 0) if cause.endswith("MOD_SUICIDE") else None
        if killer and (killer is victim or (killer.side in TEAMS and killer.side == victim.side)):
            killer.counted -= 1
        elif killer:
            killer.counted, killer.player.kills = killer.counted + 1, killer.player.kills + 1
            self.kills = killer.player.last_kill = self.kills + 1
        return True

    def _player_score(self, rest: str) -> bool:
        if (found := _POINTS.match(rest)) and (client := self.clients.get(int(found[1]))):
            client.running_score = int(found[2])
        return bool(found)

    def _team_score(self, rest: str) -> bool:
        if (found := _POINTS.match(rest)) and found[1] in TEAMS and not self.has_exit:
            self._team_scores[TEAMS[found[1]]] = int(found[2])
        return bool(found)

    def _exit(self, _: str) -> bool:
        """What happens afterwards counts only if another Exit follows, as in Urban Terror."""
        self._id = self._id or self._identity()
        self._ended, self._ended_at = self._frozen(), self.clock
        copies = dict(zip(self._stays, self._ended, strict=True))
        self._at_exit = {slot: copies[client] for slot, client in self.clients.items()}
        return True

    def _frozen(self) -> list[Client]:
        copies = [replace(one, player=replace(one.player), suicide_at=None) for one in self._stays]
        for copy in copies:
            copy.player.left = not copy.plays
            self._pause(copy)
        return copies

    def _red_blue(self, rest: str) -> bool:
        if (found := _RED_BLUE.fullmatch(rest)) and self.has_exit:
            self._team_scores = {"red": int(found[1]), "blue": int(found[2])}
        return bool(found)

    def _final_score(self, rest: str) -> bool:
        found = _FINAL.match(rest)
        if found and (client := self._at_exit.get(int(found[2]))) and client.side != SPECTATOR:
            client.final_score, client.took_part, client.player.left = int(found[1]), True, False
            client.player.team = TEAMS.get(client.side)
        return bool(found)


def _finally(client: Client, roll_called: bool) -> Participant:
    """A score is not simply kills, so the game's own word is best. The team is the longest one."""
    known = (client.final_score, client.running_score, client.counted)
    side = max(client.time_on, key=client.time_on.__getitem__, default="")
    return replace(
        client.player,
        score=next(score for score in known if score is not None),
        team=TEAMS.get(side, client.player.team),
        left=client.player.left or (roll_called and client.final_score is None),
    )


_HANDLERS = {
    "ClientUserinfoChanged": QuakeGame._userinfo,
    "ClientUserinfo": QuakeGame._urban_userinfo,
    "ClientBegin": QuakeGame._begin,
    "ClientDisconnect": QuakeGame._disconnect,
    "Kill": QuakeGame._kill,
    "PlayerScore": QuakeGame._player_score,
    "TeamScore": QuakeGame._team_score,
    "Exit": QuakeGame._exit,
    "red": QuakeGame._red_blue,
    "score": QuakeGame._final_score,
}
