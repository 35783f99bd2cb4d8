"""Gives a server its orders over rcon, one at a time, and checks in the log that moves were made.

Players are named by their slots, so no player's name is ever part of a command.
"""

import re
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tossup.core.errors import InputError
from tossup.games.engine.quake.game import SPECTATOR, TEAMS, Client
from tossup.games.engine.quake.orders import Seat, bot_word, handicaps_for, moves_for, next_catchup
from tossup.games.engine.records import Game
from tossup.games.files.rcon import NoAnswerError, Rcon

_CONFIRM_S = 3.0


@dataclass(frozen=True)
class Duties:
    teams: bool
    handicap: Literal["advise", "catchup", "off"]
    factor: float


class _Order(NamedTuple):
    command: str
    slot: int | None = None
    client: Client | None = None  # the order is dropped if the slot has changed hands
    then: str | None = None  # sent straight after, unless the server complains
    team: str | None = None  # that the log should then show


class Referee:
    """Without an rcon it only says what it would send."""

    def __init__(
        self,
        rcon: Rcon | None,
        duties: Duties,
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._rcon, self._duties, self._say, self._warn = rcon, duties, say, warn
        self._orders = deque[_Order]()
        self._moved: list[tuple[float, _Order]] = []
        self._catchup, self._characters = 0, dict[str, str]()

    def greet(self) -> None:
        """A wrong address or password shows now, and not after the first match."""
        if not self._rcon:
            return
        found = re.search(r'is:"(\d{1,3})', self._rcon.send("g_catchup"))
        if self._duties.handicap == "catchup" and not found:
            raise InputError("only OpenArena has g_catchup; use --handicap advise on this server")
        self._catchup = int(found[1]) if found else 0
        for line in self._rcon.send("botlist").splitlines() if self._duties.teams else ():
            if len(words := line.split()) > 1 and (character := bot_word(words[0])):
                self._characters.setdefault(words[1].lower(), character)

    def after(self, game: Game) -> None:
        """It is sent even when unchanged, as a server that restarts forgets it."""
        if self._duties.handicap == "catchup":
            self._catchup = next_catchup(self._catchup, game)
            self._orders = deque(order for order in self._orders if order.slot is not None)
            self._orders.append(_Order(f"set g_catchup {self._catchup}"))

    def arrange(
        self, clients: Mapping[int, Client], skill_of: Callable[[str], float], advise: bool
    ) -> None:
        """It takes the place of whatever was still to be done for the players."""
        self._orders = deque(order for order in self._orders if order.slot is None)
        seats = {
            slot: _seat(client, skill_of(client.player.name))
            for slot, client in clients.items()
            if client.info and client.side != SPECTATOR
        }
        for slot, team in moves_for(seats).items() if self._duties.teams else ():
            if order := self._move(slot, clients[slot], seats[slot], team):
                self._orders.append(order)
        if advise and self._duties.handicap == "advise":
            for slot, percent in handicaps_for(seats, self._duties.factor).items():
                text = f"For a closer match, please type /handicap {percent}"
                self._orders.append(_Order(f"tell {slot} {text}", slot, clients[slot]))

    def step(self, clients: Mapping[int, Client]) -> None:
        """Send the next order if its turn has come."""
        while self._moved and self._moved[0][0] < time.monotonic():
            order = self._moved.pop(0)[1]
            if (
                _still_there(order, clients)
                and order.client
                and TEAMS.get(order.client.side) != order.team
            ):
                self._warn(
                    f"The server did not move {order.client.player.name}; is g_teamForceBalance on?"
                )
        if not self._orders or (self._rcon and self._rcon.wait_s):
            return
        if not _still_there(order := self._orders.popleft(), clients):
            return
        try:
            answer = self._send(order.command, order)
            if order.then and re.search("error|unable|not defined", answer, re.IGNORECASE):
                self._warn("The server could not add a bot, so one stays where it is.")
            elif order.then:
                self._send(order.then, order)
        except (NoAnswerError, InputError) as error:
            self._warn(f"{error}. The orders for this match are dropped.")
            self._orders.clear()
        else:
            if order.team and self._rcon:
                self._moved.append((time.monotonic() + _CONFIRM_S, order))

    def _send(self, command: str, order: _Order) -> str:
        whom = f" ({order.client.player.name or 'unnamed'})" if order.client else ""
        self._say(f"{'Sending' if self._rcon else 'Would send'}{whom}: {command}")
        return self._rcon.send(command) if self._rcon else ""

    def _move(self, slot: int, client: Client, seat: Seat, team: str) -> _Order | None:
        """A bot cannot change team, so its double is added there and it is kicked."""
        if seat.bot_model is None:
            return _Order(f"forceteam {slot} {team}", slot, client, team=team)
        guess = None if self._rcon else bot_word(seat.bot_model.partition("/")[0])
        character, name = self._characters.get(seat.bot_model.lower(), guess), bot_word(seat.name)
        if not (character and name):
            self._warn(f"The bot {seat.name} stays where it is; one with a one-word name can move.")
            return None
        command = f"addbot {character} {seat.bot_level} {team} 0 {name}"
        return _Order(command, slot, client, then=f"clientkick {slot}")


def _still_there(order: _Order, clients: Mapping[int, Client]) -> bool:
    return order.slot is None or clients.get(order.slot) is order.client


def _seat(client: Client, skill: float) -> Seat:
    info = client.info or {}
    handicap, level = (
        re.fullmatch("[0-9]{1,3}", info.get("hc", "")),
        re.search("[1-5]", info.get("skill", "")),
    )
    return Seat(
        client.player.name,
        skill,
        TEAMS.get(client.side),
        int(handicap[0]) if handicap else 100,
        info.get("model", "") if client.player.bot else None,
        int(level[0]) if level else 3,
    )
