"""From what a pass gives back to what the store keeps."""

from collections.abc import Mapping
from typing import TypeAlias

from tossup.model.answers import MatchState, Seat
from tossup.model.matches import Match
from tossup.model.playlist import Playlist
from tossup.model.tickets import Player
from tossup.service.actions.stamps import new_id
from tossup.service.worker.pool import Waiter

Who: TypeAlias = Mapping[str, tuple[Player, Waiter]]


def who_is(waiters: list[Waiter]) -> dict[str, tuple[Player, Waiter]]:
    return {player.id: (player, waiter) for waiter in waiters for player in waiter.players}


def as_proposal(made: Match, playlist: Playlist, who: Who, now: float) -> MatchState:
    teams = zip(made.team_names, made.teams, strict=True)
    return MatchState(
        id=new_id("m", now),
        status="proposed",
        playlist=playlist.name,
        mode=playlist.mode or playlist.name,
        teams=[list(team) for team in made.teams],
        team_names=list(made.team_names),
        region=made.region,
        host=made.host,
        attributes={name: list(values) for name, values in made.attributes.items()} or None,
        measures={name: round(size, 2) for name, size in made.measures.items()},
        players=[as_seat(id_, name, made, who, now) for name, team in teams for id_ in team],
    )


def as_seat(id_: str, team: str, made: Match, who: Who, now: float) -> Seat:
    player, waiter = who[id_]
    return Seat(
        id=id_,
        team=team,
        ticket=waiter.id,
        party=waiter.id if len(waiter.players) > 1 else None,
        role=made.roles.get(id_),
        skill=player.skill,
        ping=_ping(player, made, who),
        waited_s=round(max(0.0, now - waiter.since), 3),
        latency=player.latency,
        can_host=player.can_host,
        attributes=dict(player.attributes) or None,
        data=waiter.data,
    )


def _ping(player: Player, made: Match, who: Who) -> float | None:
    if made.host is None:
        return player.pings.get(made.region or "") if player.pings else None
    if made.host == player.id:
        return 0.0
    to_host = who[made.host][0].latency
    return None if player.latency is None or to_host is None else player.latency + to_host
