"""One game of the Quake 3 family, followed from its InitGame."""

import hashlib
import re
from dataclasses import dataclass, replace

from tossup.games.games import Game, Participant
from tossup.games.quake_lines import Line, clean_name, settings_in, time_in

TEAMS, SPECTATOR = {"1": "red", "2": "blue"}, "3"
MAX_SLOTS, MAX_STAYS = 64, 900

_WORLD = 1022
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
    since: int | None = None  # the clock when they last began to play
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
        self._digest = hashlib.sha256(
            f"{self._map} {settings.get('g_timestamp')}".encode("utf-8", "replace")
        )

    @property
    def has_exit(self) -> bool:
        return self._ended is not None

    def take(self, line: Line) -> None:
        self.clock = self.clock if line.clock is None else line.clock
        if (handle := _HANDLERS.get(line.kind)) and not handle(self, line.rest):
            self.damaged += 1

    def result(self) -> Game:
        stays = self._frozen() if self._ended is None else self._ended
        end = self.clock if self._ended is None else self._ended_at
        players = [replace(one.player, score=_score(one)) for one in stays if one.took_part]
        in_teams = any(player.team for player in players)
        modes = _URBAN_MODES if self.urban else _QUAKE_MODES
        usual = ("tdm" if in_teams else "ffa") if self._type is None else f"type {self._type}"
        return Game(
            id=f"q{self._digest.hexdigest()[:14]}",
            map=self._map,
            mode=usual if self._type is None else modes.get(self._type, usual),
            started_at=self.started_at,
            duration_s=None if end is None or self._start is None else end - self._start,
            players=players,
            team_scores=dict(self._team_scores),
            finished=self.has_exit,
        )

    def _client(self, slot: int) -> Client | None:
        if slot not in self.clients and slot < MAX_SLOTS and len(self._stays) < MAX_STAYS:
            self.clients[slot] = Client(Participant(""))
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
            client.since = self.clock if client.since is None else client.since

    def _pause(self, client: Client) -> None:
        """Changing team or leaving kills a player, which is no fault of theirs."""
        if client.suicide_at is not None and (self.clock or 0) - client.suicide_at <= 1:
            client.player.deaths, client.counted = client.player.deaths - 1, client.counted + 1
        if client.since is not None and self.clock is not None:
            client.player.played_s = (client.player.played_s or 0) + self.clock - client.since
        client.since = client.suicide_at = None

    def _kill(self, rest: str) -> bool:
        if not (found := _KILL.fullmatch(rest.rstrip())):
            return False
        by, of, cause = int(found[1]), int(found[2]), found[3]
        if not self.has_exit:
            since = None if self.clock is None or self._start is None else self.clock - self._start
            self._digest.update(f"{since} {by} {of} {cause};".encode())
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
            self.kills += 1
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


def _score(client: Client) -> int:
    """The game's own word is best, as a score is not simply kills."""
    known = (client.final_score, client.running_score, client.counted)
    return next(score for score in known if score is not None)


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
