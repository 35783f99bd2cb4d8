"""Turns the matches that a pass finds into the proposals that are stored."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from tossup.core.playlist import Playlist
from tossup.core.tickets import Player
from tossup.matching.engine.results import Match
from tossup.protocol import MatchState
from tossup.service.matchmaker.pool import Waiter

Who: TypeAlias = Mapping[str, tuple[Player, Waiter]]


def who_is(waiters: list[Waiter]) -> dict[str, tuple[Player, Waiter]]:
    return {player.id: (player, waiter) for waiter in waiters for player in waiter.players}


def as_proposal(id_: str, made: Match, playlist: Playlist, who: Who, now: float) -> MatchState:
    teams = zip(made.team_names, made.teams, strict=True)
    return MatchState.model_validate(
        {
            "id": id_,
            "status": "proposed",
            "playlist": playlist.name,
            "mode": playlist.mode or playlist.name,
            "teams": made.teams,
            "team_names": made.team_names,
            "region": made.region,
            "host": made.host,
            "attributes": made.attributes or None,
            "measures": {name: round(size * 100) / 100 for name, size in made.measures.items()},
            "costs": {name: round(cost * 10_000) / 10_000 for name, cost in made.costs.items()},
            "players": [as_seat(one, name, made, who, now) for name, team in teams for one in team],
        }
    )


def as_seat(id_: str, team: str, made: Match, who: Who, now: float) -> dict[str, Any]:
    player, waiter = who[id_]
    return {
        "id": id_,
        "team": team,
        "ticket": waiter.id,
        "party": waiter.id if len(waiter.players) > 1 else None,
        "role": made.roles.get(id_),
        "skill": player.skill,
        "ping": _ping(player, made, who),
        "waited_s": max(0, round((now - waiter.since) * 1000)) / 1000,
        "latency": player.latency,
        "can_host": player.can_host,
        "attributes": player.attributes or None,
        "data": waiter.data,
    }


def _ping(player: Player, made: Match, who: Who) -> float | None:
    if made.host is None:
        return player.pings.get(made.region or "") if player.pings else None
    if made.host == player.id:
        return 0.0
    to_host = who[made.host][0].latency
    return None if player.latency is None or to_host is None else player.latency + to_host
