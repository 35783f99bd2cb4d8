"""From a game to the rows of a history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, TypeAlias

from tossup.games.games import Game, Participant
from tossup.games.quake_lines import clean_name

Rows: TypeAlias = list[dict[str, Any]]

EMPTY, UNFINISHED, ALONE = "had no score", "never finished", "had no two sides"

_DROPPED_IN_SHARE = 0.1  # of a game, for someone who neither killed nor died


@dataclass(frozen=True)
class Naming:
    """`aliases` goes from each other name, without letter case, to the one to use."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    bots: bool = True
    unfinished: bool = False

    def name_of(self, name: str) -> str:
        return self.aliases.get(name.casefold(), name)


def alias_key(name: str) -> str:
    return clean_name(name).casefold()


def rows_of(game: Game, naming: Naming) -> Rows | str:
    """Or else why the game is left out."""
    if not any(one.kills or one.score > 0 for one in game.players) and not any(
        game.team_scores.values()
    ):
        return EMPTY
    if not (game.finished or naming.unfinished):
        return UNFINISHED
    in_teams = any(one.team for one in game.players)
    everyone = _merged([one for one in game.players if one.team or not in_teams], naming)
    for at, one in enumerate(everyone, 1):
        if not one.name and in_teams:  # a team needs its size, and a free-for-all does not
            one.name = f"unnamed {game.id[:7]}-{at}"
    named = [one for one in everyone if one.name and _counts(one, game)]
    _tell_apart(named)
    scores: Counter[str] = Counter()
    for one in named:
        scores[one.team or one.name] += one.score
    if in_teams and game.team_scores:
        scores = Counter({team: game.team_scores.get(team, 0) for team in scores})
    players = [one for one in named if naming.bots or not one.bot]
    sides = {one.team or one.name for one in players}
    if len(sides) < 2:
        return ALONE
    rows: Rows = []
    for one in sorted(
        players, key=lambda one: (-scores[one.team or one.name], one.team or "", -one.score)
    ):
        side = one.team or one.name
        rows.append(
            {
                "match_id": game.id,
                "started_at": _iso(game.started_at),
                "mode": game.mode,
                "map": game.map,
                "team": one.team or str(len(rows) + 1),
                "player": one.name,
                "rank": 1 + sum(scores[other] > scores[side] for other in sides),
                "team_score": scores[side],
                "kills": max(0, one.kills),
                "deaths": max(0, one.deaths),
                "duration_s": game.duration_s or None,
                "played_s": _played(one, game),
                "quit": int(one.left),
            }
        )
    return rows


def _merged(stays: Sequence[Participant], naming: Naming) -> list[Participant]:
    """Whoever left and came back is one player."""
    merged: list[Participant] = []
    for stay in (replace(one, name=naming.name_of(one.name)) for one in stays):
        if old := next((old for old in merged if _came_back(old, stay)), None):
            # OpenArena gives a returning player's score back, and Quake 3 starts it again.
            old.score, old.left, old.name = stay.score, stay.left, old.name or stay.name
            old.team = stay.team if (stay.played_s or 0) >= (old.played_s or 0) else old.team
            old.kills, old.deaths = old.kills + stay.kills, old.deaths + stay.deaths
            old.played_s = None if old.played_s is None else old.played_s + (stay.played_s or 0)
            old.last_kill = max(old.last_kill, stay.last_kill)
        else:
            merged.append(stay)
    return merged


def _came_back(old: Participant, new: Participant) -> bool:
    """A lost connection lingers beside the new one, but it kills nobody."""
    same = old.name == new.name if old.name and new.name else old.key and old.key == new.key
    return bool(same) and old.left and (old.bot or old.last_kill <= new.came)


def _tell_apart(players: Sequence[Participant]) -> None:
    taken: set[str] = set()
    for one in sorted(players, key=lambda one: one.left):
        name, copy = one.name, 1
        while one.name in taken:
            one.name = f"{name} ({(copy := copy + 1)})"
        taken.add(one.name)


def _counts(player: Participant, game: Game) -> bool:
    if player.kills or player.deaths or player.score:
        return True
    if player.played_s is None or not game.duration_s:
        return not player.left
    return player.played_s > _DROPPED_IN_SHARE * game.duration_s


def _played(player: Participant, game: Game) -> int | None:
    if player.played_s is None or not game.duration_s:
        return None
    return min(max(player.played_s, 1), game.duration_s)


def _iso(time: float | None) -> str | None:
    return None if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
