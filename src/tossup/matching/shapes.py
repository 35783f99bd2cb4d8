"""A playlist for those who have none: a shape, and costs fitted to the pool's own skill scale."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, Literal

from tossup.model.playlist import Playlist
from tossup.model.tickets import Player, Ticket, as_tickets


def fair_playlist(
    tickets: Iterable[Ticket | Player],
    *,
    teams: int | Literal["ffa"] = 2,
    team_size: int | tuple[int, int] = 4,
    name: str = "default",
) -> Playlist:
    """A playlist that places as many of these players as it can, as fairly as it can.

    It has no limits and no wait curve. In a free-for-all, `team_size` is the size of the match.
    Matches are player-hosted if someone can host and nobody has pings to regions.
    """
    players = [player for ticket in as_tickets(tickets) for player in ticket.players]
    mean = fmean([player.skill for player in players] or [0])
    spread = fmean([(player.skill - mean) ** 2 for player in players] or [0]) ** 0.5 or 1.0
    hosted = any(p.can_host for p in players) and all(p.pings is None for p in players)
    costs: dict[str, Any] = {
        "personal_gap": [(0, 0), (spread / 2, 0.01), (spread, 0.03)],
        "ping": [(30, 0), (80, 0.02), (250, 0.25)],
    }
    if hosted:
        # A player's own latency is the same in any match, so only the host's tells them apart.
        costs["host_latency"] = costs.pop("ping")
        costs["host_latency"][0] = (0, 0)
    shape: dict[str, Any] = {"players": team_size}
    if teams != "ffa":
        shape = {"team_size": team_size}
        costs |= {"team_gap": [(0, 0), (spread, 0.3)], "party_gap": [(0, 0), (1, 0.005)]}
    if not isinstance(team_size, int):
        costs["empty_slots"] = [(0, 0), (1, 0.002)]
    hosting: Literal["peer", "dedicated"] = "peer" if hosted else "dedicated"
    return Playlist(name=name, teams=teams, hosting=hosting, costs=costs, **shape)
