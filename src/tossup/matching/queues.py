"""Which playlists each ticket wants, and the separate queues that this leaves."""

from collections.abc import Iterator, Sequence

import numpy as np

from tossup.matching.problem import Problem
from tossup.matching.roster import Roster
from tossup.matching.traffic import Traffics
from tossup.model.groups import linked_groups
from tossup.model.kernels import Array
from tossup.model.playlist import Playlist, playlists_named
from tossup.model.tickets import Ticket


def wanted_playlists(tickets: Sequence[Ticket], playlists: Sequence[Playlist]) -> Array:
    """[playlist, ticket]"""
    kinds: dict[tuple[str, ...] | None, int] = {}
    wishes = (None if ticket.playlists is None else tuple(ticket.playlists) for ticket in tickets)
    kind_of = [kinds.setdefault(wish, len(kinds)) for wish in wishes]
    wanted = np.zeros((len(playlists), len(kinds)), bool)
    for wish, kind in kinds.items():
        wanted[:, kind] = wish is None
        for name in wish or ():
            wanted[playlists_named(name, playlists), kind] = True
    return wanted[:, kind_of]


def separate_queues(
    tickets: Sequence[Ticket], playlists: Sequence[Playlist], traffic: Traffics = None
) -> Iterator[tuple[Array, Problem]]:
    """Playlists that share no ticket are solved apart. Each comes with its tickets' numbers."""
    wanted = wanted_playlists(tickets, playlists)
    links = (
        (at, other)
        for at, row in enumerate(wanted)
        for other in np.flatnonzero(wanted[:, row].any(axis=1)).tolist()
    )
    for group in linked_groups(len(playlists), links):
        numbers = np.flatnonzero(wanted[group].any(axis=0))
        if len(numbers):
            roster = Roster([tickets[number] for number in numbers.tolist()])
            theirs = [playlists[at] for at in group]
            yield numbers, Problem(roster, theirs, wanted[group][:, numbers], traffic)
