"""From a game to the rows of a history."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, TypeAlias

from tossup.core.errors import InputError
from tossup.games.engine.names import clean_name, steam_account
from tossup.games.engine.records import ALONE, EMPTY, UNFINISHED, Game, Participant

Rows: TypeAlias = list[dict[str, Any]]

_DROPPED_IN_SHARE = 0.1  # of a game, for someone who neither killed nor died
_HERO_STEP = 10  # in percent: finer shares would make nearly every cell a different one


@dataclass(frozen=True)
class Naming:
    """`aliases` goes from each other name or Steam id, as `alias_key` has it, to the one to use."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    bots: bool = True
    unfinished: bool = False

    def name_of(self, name: str) -> str:
        return self.aliases.get(alias_key(name), name)

    def renamed(self, player: Participant) -> Participant:
        """Anybody can take a name, so only an alias of the account makes it another player's."""
        name, account = self.name_of(player.name), self.name_of(player.account)
        if account and not steam_account(account):
            name, account = account, ""
        return replace(player, name=name, account=account)


def alias_key(name: str) -> str:
    return _canonical(name).casefold()


def naming_of(pairs: Iterable[tuple[str, str]], bots: bool, unfinished: bool = False) -> Naming:
    """An alias may lead to another."""
    direct: dict[str, str] = {}
    for alias, player in ((alias_key(alias), _canonical(player)) for alias, player in pairs):
        if not (alias and player):
            raise InputError("an alias and its player each need more than colour codes")
        if direct.setdefault(alias, player) != player:
            raise InputError(f"the alias {alias!r} leads to both {direct[alias]!r} and {player!r}")
    aliases = {}
    for alias, player in direct.items():
        seen = {alias}
        while (key := player.casefold()) in direct and direct[key] != player:
            if key in seen:
                raise InputError(f"the aliases of {player!r} go round in a circle")
            seen, player = seen | {key}, direct[key]
        aliases[alias] = player
    return Naming(
        {player.casefold(): player for player in aliases.values()} | aliases, bots, unfinished
    )


def rows_of(game: Game, naming: Naming) -> Rows | str:
    """The game's rows, or the reason why it is left out."""
    scored = any(one.kills or one.score > 0 for one in game.players)
    if not (scored or any(game.team_scores.values())):
        return EMPTY
    if not (game.finished or naming.unfinished):
        return UNFINISHED
    everyone = _roster(game, naming)
    scores = _scores(everyone, game)
    winners = {_side(one) for one in everyone if one.won}
    players = [one for one in everyone if naming.bots or not one.bot]
    standing = {side: (side in winners, scores[side]) for side in map(_side, players)}
    if len(standing) < 2:
        return ALONE
    ranks = {
        side: 1 + sum(other > own for other in standing.values()) for side, own in standing.items()
    }
    in_order = [scores[side] for side in sorted(ranks, key=ranks.__getitem__)]
    has_margin = not game.forfeited and in_order == sorted(in_order, reverse=True)
    players.sort(key=lambda one: (ranks[_side(one)], one.team or "", -one.score))
    rows: Rows = [
        {
            "match_id": game.id,
            "started_at": _iso(game.started_at),
            "mode": game.mode,
            "map": game.map,
            "team": one.team or str(place),
            "player": one.id,
            "name": one.name or None,
            "rank": ranks[_side(one)],
            "team_score": scores[_side(one)] if has_margin else None,
            "kills": one.kills and max(0, one.kills),
            "deaths": one.deaths and max(0, one.deaths),
            "assists": one.assists,
            "hero": _hero(one.heroes),
            "duration_s": game.duration_s or None,
            "played_s": _played(one, game),
            "quit": None if one.left is None else int(one.left),
        }
        for place, one in enumerate(players, 1)
    ]
    unused = {key for key in ("assists", "hero") if all(row[key] is None for row in rows)}
    if not any(one.account for one in players):
        unused.add("name")
    return [{key: cell for key, cell in row.items() if key not in unused} for row in rows]


def with_all_columns(matches: Iterable[Rows]) -> Rows:
    """The rows of several matches, each with every column that any has."""
    rows = [row for match in matches for row in match]
    empty = dict.fromkeys(key for row in (max(rows, key=len, default={}), *rows) for key in row)
    return [empty | row for row in rows]


def _canonical(name: str) -> str:
    return steam_account(name) or clean_name(name)


def _side(player: Participant) -> str:
    return player.team or player.id


def _roster(game: Game, naming: Naming) -> list[Participant]:
    in_teams = any(one.team for one in game.players)
    everyone = _merged([naming.renamed(one) for one in game.players if one.team or not in_teams])
    for at, one in enumerate(everyone, 1):
        if not one.id and in_teams:  # a team needs its size, and a free-for-all does not
            one.name = f"unnamed {game.id[:7]}-{at}"
    named = [one for one in everyone if one.id and _took_part(one, game)]
    _make_ids_unique(named)
    return named


def _scores(players: Sequence[Participant], game: Game) -> Counter[str]:
    if game.team_scores and any(one.team for one in players):
        return Counter(game.team_scores)
    scores: Counter[str] = Counter()
    for one in players:
        scores[_side(one)] += one.score
    return scores


def _merged(stints: Sequence[Participant]) -> list[Participant]:
    """Whoever left and came back is one player."""
    merged: list[Participant] = []
    for stint in stints:
        if old := next((old for old in merged if _reconnected(old, stint)), None):
            # OpenArena gives a returning player's score back, and Quake 3 starts it again.
            old.score, old.left, old.name = stint.score, stint.left, stint.name or old.name
            old.team = stint.team if (stint.played_s or 0) >= (old.played_s or 0) else old.team
            old.won = stint.won and stint.team == old.team
            old.kills, old.deaths = _sum(old.kills, stint.kills), _sum(old.deaths, stint.deaths)
            old.assists = _sum(old.assists, stint.assists)
            old.played_s = None if old.played_s is None else old.played_s + (stint.played_s or 0)
            old.last_kill = max(old.last_kill, stint.last_kill)
        else:
            merged.append(stint)
    return merged


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one + other


def _reconnected(old: Participant, new: Participant) -> bool:
    """A lost connection lingers beside the new one, but it kills nobody."""
    same = old.id == new.id if old.id and new.id else old.key and old.key == new.key
    return bool(same and old.left) and (old.bot or old.last_kill <= new.joined_at_kill)


def _make_ids_unique(players: Sequence[Participant]) -> None:
    taken: set[str] = set()
    for one in sorted(players, key=lambda one: bool(one.left)):
        name, copy = one.name or one.account, 1
        while one.id in taken:
            one.name, one.account = f"{name} ({(copy := copy + 1)})", ""
        taken.add(one.id)


def _took_part(player: Participant, game: Game) -> bool:
    if player.kills or player.deaths or player.score:
        return True
    if player.played_s is None or not game.duration_s:
        return not player.left
    return player.played_s > _DROPPED_IN_SHARE * game.duration_s


def _played(player: Participant, game: Game) -> int | None:
    if player.played_s is None or not game.duration_s:
        return None
    return min(max(player.played_s, 1), game.duration_s)


def _hero(seconds: Mapping[str, int]) -> str | None:
    """One, or several with their shares of the time."""
    total = sum(seconds.values()) or 1
    shares = {
        hero: share
        for hero, time in Counter(seconds).most_common()
        if (share := _HERO_STEP * round(100 / _HERO_STEP * time / total))
    }
    if len(shares) < 2:
        return next(iter(shares), None)
    return "; ".join(f"{hero}:{share}" for hero, share in shares.items())


def _iso(time: float | None) -> str | None:
    return None if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
