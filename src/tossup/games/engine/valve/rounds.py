"""Who played each round, on which side, and what they did there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tossup.games.engine.names import steam_account, visible_name
from tossup.games.engine.valve.lines import Actor, side_of

MAX_PLAYERS = 900  # in one round

_SILENT_S = 120  # without a line for so long, a player may be gone
_OTHER_SIDE = {"CT": "T", "T": "CT", "red": "blue", "blue": "red"}


@dataclass(slots=True, eq=False)
class ValvePlayer:
    name: str
    account: str
    bot: bool
    side: str | None = None
    hero: str | None = None
    since: int = 0  # until when their time has been counted
    seen_at: int = 0
    died_at: int | None = None
    suicide_at: int | None = None
    moved_at: int | None = None


@dataclass(slots=True)
class RoundStats:
    """One player's part in one round."""

    side: str
    kills: int = 0
    deaths: int = 0
    assists: int = 0
    seconds: int = 0
    heroes: Counter[str] = field(default_factory=Counter)
    seen: bool = False  # in a line of this round, so the side is confirmed
    stayed: bool = False


@dataclass(slots=True)
class ValveRound:
    """It runs from the end of the last one. Its `start` and `end` are on the log's own clock."""

    start: int
    started_at: float
    end: int = 0
    ended_at: float = 0
    parts: dict[ValvePlayer, RoundStats] = field(default_factory=dict)
    winner: str | None = None
    scores: dict[str, int] = field(default_factory=dict)  # of each side, after the round
    counts_known: bool = True

    @property
    def total(self) -> int:
        return sum(self.scores.values())

    @property
    def has_kills(self) -> bool:
        return any(part.kills for part in self.parts.values())


def other_side(side: str) -> str:
    return _OTHER_SIDE[side]


def sides_swapped(before: ValveRound, after: ValveRound) -> bool:
    """No line says so in every game, but most of the players are then on the other side."""
    moved = [
        part.side != before.parts[player].side
        for player, part in after.parts.items()
        if part.seen and part.stayed and player in before.parts
    ]
    return 2 * sum(moved) > len(moved)


class RoundTracker:
    """The players on one map, and the round that they are playing."""

    def __init__(self, clock: int, time: float) -> None:
        self.clock, self.time = clock, time
        self.round = ValveRound(clock, time)
        self._players: dict[str, ValvePlayer] = {}
        self._playing: dict[ValvePlayer, None] = {}  # a set that keeps its order

    def see(self, actor: Actor) -> ValvePlayer:
        """Whoever is on a side when first seen has been there since the round began."""
        name, account = visible_name(actor.name), steam_account(actor.steam_id)
        if not (player := self._players.get(account or f'"{name}')):
            player = ValvePlayer(name, account, actor.steam_id == "BOT", since=self.round.start)
            self._players[account or f'"{name}'] = player
            self._place(player, side_of(actor.team))
        elif (side := side_of(actor.team)) and side != player.side and not self._moved(player):
            self._count_time(player)
            self._place(player, side)
        player.name, player.seen_at = name or player.name, self.clock
        if player.side and side_of(actor.team):
            self.part(player).seen = True
        return player

    def rename(self, player: ValvePlayer, name: str) -> None:
        """Without an account, a player is known by name. The server keeps names apart."""
        if not player.account:
            self._players.pop(f'"{player.name}', None)
            self._players[f'"{visible_name(name)}'] = player
        player.name = visible_name(name) or player.name

    def move(self, player: ValvePlayer, side: str | None) -> None:
        """Changing side or leaving kills a player, which does not count as a death."""
        if player.suicide_at == self.clock and player in self.round.parts:
            self.round.parts[player].deaths -= 1
        self._count_time(player)
        self._place(player, side)
        player.moved_at, player.suicide_at = self.clock, None

    def set_hero(self, player: ValvePlayer, hero: str) -> None:
        if player.hero:  # or else the first that is known counts from the start
            self._count_time(player)
        player.hero = hero

    def kill(self, killer: ValvePlayer, victim: ValvePlayer) -> None:
        if killer is victim:
            self.suicide(victim)
        elif killer.side and victim.side:
            self.part(killer).kills += killer.side != victim.side
            self.part(victim).deaths += 1
            victim.died_at = self.clock

    def suicide(self, player: ValvePlayer) -> None:
        """A death by the bomb may be logged as a suicide too."""
        if player.side and player.died_at != self.clock and not self._moved(player):
            self.part(player).deaths += 1
            player.died_at = player.suicide_at = self.clock

    def assist(self, helper: ValvePlayer, victim: ValvePlayer) -> None:
        if helper.side and helper.side != victim.side:
            self.part(helper).assists += 1

    def part(self, player: ValvePlayer) -> RoundStats:
        assert player.side
        if player not in self.round.parts:
            self.round.parts[player] = RoundStats(player.side)
        return self.round.parts[player]

    def end_round(self) -> ValveRound:
        for player in self._playing:
            self._count_time(player)
            self.part(player).stayed = True
            player.suicide_at = None
        ended, self.round = self.round, ValveRound(self.clock, self.time)
        ended.end, ended.ended_at = self.clock, self.time
        return ended

    def restart(self) -> None:
        """The round so far does not count, but the sides that it showed still hold."""
        for player, part in self.end_round().parts.items():
            if part.seen and player.side:
                self.part(player).seen = True

    def apply_team_size(self, side: str, count: int, rounds: Sequence[ValveRound]) -> None:
        """Trimmed logs lack departures. If a side is too large, the longest silent have left."""
        on_side = sorted(
            (one for one in self._playing if one.side == side), key=lambda x: x.seen_at
        )
        for player in on_side[: max(0, len(on_side) - count)]:
            if self.clock - player.seen_at < _SILENT_S:
                break
            self._place(player, None)
            for one in (*rounds, self.round):
                if (part := one.parts.get(player)) and one.start > player.seen_at:
                    del one.parts[player]
                elif part and one.end > player.seen_at:
                    part.seconds = max(0, part.seconds - (one.end - player.seen_at))
                    part.stayed = False

    def _moved(self, player: ValvePlayer) -> bool:
        """Lines of the same second may still show the old side."""
        return player.moved_at == self.clock

    def _place(self, player: ValvePlayer, side: str | None) -> None:
        room = player in self.round.parts or len(self.round.parts) < MAX_PLAYERS
        player.side = side if room else None
        if player.side:
            self._playing[player] = None
            part = self.part(player)
            part.side, part.seen = player.side, True
        else:
            self._playing.pop(player, None)

    def _count_time(self, player: ValvePlayer) -> None:
        if player.side:
            part, seconds = self.part(player), self.clock - player.since
            part.seconds += seconds
            if player.hero:
                part.heroes[player.hero] += seconds
        player.since = self.clock
