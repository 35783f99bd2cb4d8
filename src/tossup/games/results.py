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
    scores: Counter[str] = Counter()
    for at, one in enumerate(everyone, 1):
        if not one.name and in_teams:  # a team needs its size, and a free-for-all does not
            one.name = f"unnamed {game.id[:7]}-{at}"
        scores[one.team or one.name] += one.score
    if in_teams and game.team_scores:
        scores = Counter({team: game.team_scores.get(team, 0) for team in scores})
    players = [
        one for one in everyone if one.name and (naming.bots or not one.bot) and _counts(one, game)
    ]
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
    """Whoever left and came back is one player. Two who share a name at the end are two."""
    merged: list[Participant] = []
    for stay in (replace(one, name=naming.name_of(one.name)) for one in stays):
        same = (
            old
            for old in merged
            if (old.left or stay.left)
            and (
                (old.name and old.name == stay.name)
                or (old.left and old.key and old.key == stay.key and not (old.name and stay.name))
            )
        )
        if old := next(same, None):
            last = old if stay.left and not old.left else stay
            # OpenArena gives a returning player's score back, and Quake 3 starts it again.
            old.score, old.team, old.left, old.name = (
                last.score,
                last.team,
                last.left,
                old.name or stay.name,
            )
            old.kills, old.deaths = old.kills + stay.kills, old.deaths + stay.deaths
            old.played_s = None if old.played_s is None else old.played_s + (stay.played_s or 0)
        else:
            merged.append(stay)
    taken: set[str] = set()
    for one in merged:
        name, copy = one.name, 1
        while one.name and one.name in taken:
            one.name = f"{name} ({(copy := copy + 1)})"
        taken.add(one.name)
    return merged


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
