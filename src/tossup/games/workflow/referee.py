"""Sends a server commands over rcon, one at a time, and checks in the log that moves were made.

Players are named by their slots, so no player's name is ever part of a command.
"""

import re
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tossup.core.errors import InputError
from tossup.games.engine.quake.balance import (
    ActivePlayer,
    bot_word,
    handicaps_for,
    moves_for,
    next_catchup,
)
from tossup.games.engine.quake.game import SPECTATOR, TEAMS, QuakeClient
from tossup.games.engine.records import Game
from tossup.games.files.rcon import NoAnswerError, Rcon

_CONFIRM_S = 3.0  # by when a move must show in the log


@dataclass(frozen=True)
class RefereeSettings:
    teams: bool
    handicap: Literal["advise", "catchup", "off"]
    factor: float


class _Command(NamedTuple):
    text: str
    slot: int | None = None
    client: QuakeClient | None = None  # the command is dropped if the slot has changed hands
    then: str | None = None  # sent straight after, unless the server complains
    team: str | None = None  # that the log should then show


class Referee:
    """Without an rcon it only says what it would send."""

    def __init__(
        self,
        rcon: Rcon | None,
        settings: RefereeSettings,
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._rcon, self._settings, self._say, self._warn = rcon, settings, say, warn
        self._queue = deque[_Command]()
        self._moved: list[tuple[float, _Command]] = []
        self._catchup, self._characters = 0, dict[str, str]()

    def check_server(self) -> None:
        """A wrong address or password shows now, and not after the first match."""
        if not self._rcon:
            return
        found = re.search(r'is:"(\d{1,3})', self._rcon.send("g_catchup"))
        if self._settings.handicap == "catchup" and not found:
            raise InputError("only OpenArena has g_catchup; use --handicap advise on this server")
        self._catchup = int(found[1]) if found else 0
        for line in self._rcon.send("botlist").splitlines() if self._settings.teams else ():
            if len(words := line.split()) > 1 and (character := bot_word(words[0])):
                self._characters.setdefault(words[1].lower(), character)

    def after(self, game: Game) -> None:
        """Adjust g_catchup. It is sent even when unchanged, as a restart resets it."""
        if self._settings.handicap == "catchup":
            self._catchup = next_catchup(self._catchup, game)
            self._queue = deque(command for command in self._queue if command.slot is not None)
            self._queue.append(_Command(f"set g_catchup {self._catchup}"))

    def arrange(
        self, clients: Mapping[int, QuakeClient], skill_of: Callable[[str], float], advise: bool
    ) -> None:
        """Queue team moves and handicap advice, in place of any not yet sent."""
        self._queue = deque(command for command in self._queue if command.slot is None)
        players = {
            slot: _active_player(client, skill_of(client.player.name))
            for slot, client in clients.items()
            if client.info and client.side != SPECTATOR
        }
        for slot, team in moves_for(players).items() if self._settings.teams else ():
            if command := self._move(slot, clients[slot], players[slot], team):
                self._queue.append(command)
        if advise and self._settings.handicap == "advise":
            for slot, percent in handicaps_for(players, self._settings.factor).items():
                text = f"For a closer match, please type /handicap {percent}"
                self._queue.append(_Command(f"tell {slot} {text}", slot, clients[slot]))

    def step(self, clients: Mapping[int, QuakeClient]) -> None:
        """Send the next command if its turn has come."""
        while self._moved and self._moved[0][0] < time.monotonic():
            command = self._moved.pop(0)[1]
            client = command.client
            if client and _still_there(command, clients) and TEAMS.get(client.side) != command.team:
                name = client.player.name
                self._warn(f"The server did not move {name}; is g_teamForceBalance on?")
        if not self._queue or (self._rcon and self._rcon.wait_s):
            return
        if not _still_there(command := self._queue.popleft(), clients):
            return
        try:
            answer = self._send(command.text, command)
            if command.then and re.search("error|unable|not defined", answer, re.IGNORECASE):
                self._warn("The server could not add a bot, so one stays where it is.")
            elif command.then:
                self._send(command.then, command)
        except (NoAnswerError, InputError) as error:
            self._warn(f"{error}. The commands for this match are dropped.")
            self._queue.clear()
        else:
            if command.team and self._rcon:
                self._moved.append((time.monotonic() + _CONFIRM_S, command))

    def _send(self, text: str, command: _Command) -> str:
        whom = f" ({command.client.player.name or 'unnamed'})" if command.client else ""
        self._say(f"{'Sending' if self._rcon else 'Would send'}{whom}: {text}")
        return self._rcon.send(text) if self._rcon else ""

    def _move(
        self, slot: int, client: QuakeClient, player: ActivePlayer, team: str
    ) -> _Command | None:
        """A bot cannot change team, so a copy is added there and the original is kicked."""
        if player.bot_model is None:
            return _Command(f"forceteam {slot} {team}", slot, client, team=team)
        guess = None if self._rcon else bot_word(player.bot_model.partition("/")[0])
        character = self._characters.get(player.bot_model.lower(), guess)
        name = bot_word(player.name)
        if not (character and name):
            self._warn(
                f"The bot {player.name} stays where it is; one with a one-word name can move."
            )
            return None
        text = f"addbot {character} {player.bot_level} {team} 0 {name}"
        return _Command(text, slot, client, then=f"clientkick {slot}")


def _still_there(command: _Command, clients: Mapping[int, QuakeClient]) -> bool:
    return command.slot is None or clients.get(command.slot) is command.client


def _active_player(client: QuakeClient, skill: float) -> ActivePlayer:
    info = client.info or {}
    handicap, level = (
        re.fullmatch("[0-9]{1,3}", info.get("hc", "")),
        re.search("[1-5]", info.get("skill", "")),
    )
    return ActivePlayer(
        client.player.name,
        skill,
        TEAMS.get(client.side),
        int(handicap[0]) if handicap else 100,
        info.get("model", "") if client.player.bot else None,
        int(level[0]) if level else 3,
    )
