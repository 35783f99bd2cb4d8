"""The handicaps of one match, kept up to date as it is played."""

from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError, suggest
from tossup.core.tickets import LARGEST_NUMBER, check_number
from tossup.handicap.engine.rules import STEADY, HandicapRule
from tossup.handicap.engine.scales import ScoreColumns, scale_table

MAX_PLAYERS = 256


@dataclass(slots=True)
class _PlayerScore:
    team: str | None = None
    skill: float | None = None
    frags: float = 0.0
    deaths: float = 0.0
    kills: float = 0.0
    killed: float = 0.0
    suicides: float = 0.0
    credit: float = 0.0  # the net standing that they joined with
    kills_credit: float = 0.0
    returned: bool = False
    reported: dict[str, float] = field(default_factory=dict)  # of minutes, damage and accuracy

    def carry_over(self) -> None:
        """The game has wiped this player's score, but their standing stays."""
        self.credit += (self.kills - self.killed) / 2
        self.kills_credit += self.kills
        self.frags = self.deaths = self.kills = self.killed = self.suicides = 0.0


class Handicaps:
    """Report joins, leaves and kills to it, or else scoreboard totals. It is not thread-safe."""

    def __init__(self, rule: HandicapRule | str = STEADY) -> None:
        self._rule = rule if isinstance(rule, HandicapRule) else HandicapRule(name=rule)
        self._present: dict[str, _PlayerScore] = {}
        self._departed: dict[str, _PlayerScore] = {}
        self._counts_deaths = False
        self._table: dict[str, dict[str, float]] = {}  # empty while it is out of date

    def scale(self, attacker: str | None, target: str | None) -> float:
        """What to multiply the damage by. It is 1 for oneself, a teammate or the world."""
        try:
            return (self._table or self._refreshed())[attacker][target]  # type: ignore[index]
        except KeyError:
            return 1.0

    def table(self) -> dict[str, dict[str, float]]:
        """The scale of each attacker on each other player."""
        rows = (self._table or self._refreshed()).items()
        return {one: {other: x for other, x in row.items() if other != one} for one, row in rows}

    def join(self, player: str, *, team: str | None = None, skill: float | None = None) -> None:
        """Also for a change of team. With a `skill`, the handicap starts from the ratings."""
        if skill is not None:
            check_number(player, "skill", skill, -LARGEST_NUMBER)
        if player not in self._present:
            if len(self._present) >= MAX_PLAYERS:
                raise InputError(f"handicaps take {MAX_PLAYERS} players at most")
            self._present[player] = self._score_on_joining(player)
        score = self._present[player]
        score.team, score.skill = team, score.skill if skill is None else skill
        self._table = {}

    def leave(self, player: str) -> None:
        if player in self._present:
            self._departed[player], self._table = self._present.pop(player), {}

    def kill(self, killer: str | None, victim: str) -> None:
        """The killer is None for the world. That, a suicide and a team kill each cost a frag."""
        loser = self._score(victim)
        winner = loser if killer is None else self._score(killer)
        loser.deaths += 1
        if winner is loser or (winner.team is not None and winner.team == loser.team):
            winner.frags, winner.suicides = winner.frags - 1, winner.suicides + 1
        else:
            winner.frags, winner.kills = winner.frags + 1, winner.kills + 1
            loser.killed += 1
        self._counts_deaths, self._table = True, {}

    def update(
        self,
        player: str,
        *,
        frags: float | None = None,
        deaths: float | None = None,
        suicides: float | None = None,
        minutes: float | None = None,
        damage: float | None = None,
        accuracy: float | None = None,
    ) -> None:
        """Set totals as a scoreboard shows them, where a suicide is a frag less and a death."""
        reported = {"minutes": minutes, "damage": damage, "accuracy": accuracy}
        counts = {"frags": frags, "deaths": deaths, "suicides": suicides}
        for name, number in (reported | counts).items():
            if number is not None:
                check_number(player, name, number, -LARGEST_NUMBER * (name == "frags"))
        if player not in self._present:
            self.join(player)
            self._present[player] = _PlayerScore()  # a scoreboard's rows come in no order
        score = self._present[player]
        if score.returned and abs(frags or 0) + (deaths or 0) < abs(score.frags) + score.deaths:
            score.carry_over()
        score.returned = False
        score.frags = score.frags if frags is None else frags
        score.deaths = score.deaths if deaths is None else deaths
        score.suicides = score.suicides if suicides is None else suicides
        if (frags, deaths, suicides) != (None, None, None):
            score.kills = max(0, score.frags + score.suicides)
            score.killed = max(0, score.deaths - score.suicides)
        self._counts_deaths |= deaths is not None
        score.reported |= {name: number for name, number in reported.items() if number is not None}
        self._table = {}

    def _score(self, player: str) -> _PlayerScore:
        if player not in self._present:
            raise InputError(f"{player!r} has not joined; {suggest(str(player), self._present)}")
        return self._present[player]

    def _score_on_joining(self, player: str) -> _PlayerScore:
        """Reconnecting changes nothing, and a latecomer starts level with the average."""
        if self._rule.latecomers == "zero":
            return _PlayerScore()
        if player in self._departed:
            return replace(self._departed.pop(player), returned=True)
        others = list(self._present.values()) or [_PlayerScore()]
        return _PlayerScore(
            credit=fmean((one.kills - one.killed) / 2 + one.credit for one in others),
            kills_credit=fmean(one.kills + one.kills_credit for one in others),
        )

    def _refreshed(self) -> dict[str, dict[str, float]]:
        if players := list(self._present):
            rows = zip(players, scale_table(self._rule, self._board()).tolist(), strict=True)
            self._table = {one: dict(zip(players, row, strict=True)) for one, row in rows}
        return self._table

    def _board(self) -> ScoreColumns:
        scores = self._present.values()
        counts = [(one.frags, one.kills, one.deaths, one.killed, one.credit) for one in scores]
        frags, kills, deaths, killed, credit = np.array(counts, float).T
        has_deaths = self._counts_deaths or not frags.any()
        teams = {one.team: at for at, one in enumerate(scores) if one.team is not None}
        sides = [teams.get(one.team, at) for at, one in enumerate(scores)]  # type: ignore[arg-type]
        return ScoreColumns(
            frags=frags,
            kills=kills,
            deaths=deaths if has_deaths else None,
            killed=killed if has_deaths else None,
            credit=credit,
            kills_credit=np.array([one.kills_credit for one in scores]),
            minutes=_column([one.reported.get("minutes") for one in scores], 0.0),
            damage=_column([one.reported.get("damage") for one in scores], 0.0),
            accuracy=_column([one.reported.get("accuracy") for one in scores], None),
            skill=_column([one.skill for one in scores], None),
            team=np.array(sides) if teams else None,
        )


def _column(cells: list[float | None], missing: float | None) -> Array | None:
    """None if nobody has one. Whoever lacks one gets `missing`, or else the others' mean."""
    if not (known := [cell for cell in cells if cell is not None]):
        return None
    stand_in = fmean(known) if missing is None else missing
    return np.array([stand_in if cell is None else cell for cell in cells], float)
