"""The tickets of a pass, turned from objects into columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.tickets import Ticket

MAX_REGIONS = 100


class TicketColumns:
    """The players are numbered ticket by ticket, so each party is one slice of every column."""

    def __init__(self, tickets: Sequence[Ticket], other_regions: Sequence[str] = ()) -> None:
        self._other_regions = other_regions
        self.tickets = tickets
        self.players = [player for ticket in tickets for player in ticket.players]
        self.sizes = np.array([len(ticket.players) for ticket in tickets])
        self.first = np.cumsum(self.sizes) - self.sizes
        self.ticket_of = np.repeat(np.arange(len(tickets)), self.sizes)
        self.waited = np.array([ticket.waited_s for ticket in tickets], float)
        self.skill = np.array([player.skill for player in self.players], float)

    def per_ticket(self, combine: np.ufunc, column: Array) -> Array:
        """Reduce a column of players to a column of tickets."""
        reduced: Array = combine.reduceat(column, self.first, axis=0)
        return reduced

    @cached_property
    def regions(self) -> list[str]:
        pinged = chain.from_iterable(player.pings or () for player in self.players)
        names = sorted({*pinged, *self._other_regions})
        if len(names) > MAX_REGIONS:
            raise InputError(f"the pool names {len(names)} regions, and the limit is {MAX_REGIONS}")
        return names

    @cached_property
    def pings(self) -> Array:
        """[player, region]: infinite if unreachable, NaN if unmeasured. At least one column."""
        unmeasured = dict.fromkeys(self.regions or [""], np.nan)
        known = [unmeasured if player.pings is None else player.pings for player in self.players]
        columns = [[pings.get(region, np.inf) for pings in known] for region in unmeasured]
        return np.ascontiguousarray(np.array(columns, float).T)

    @cached_property
    def latency(self) -> Array:
        """A missing latency is the median: 0 would make that player every match's host."""
        measured = np.array([player.latency for player in self.players], float)
        unknown = np.isnan(measured)
        return np.where(unknown, 0.0 if unknown.all() else np.nanmedian(measured), measured)

    @cached_property
    def can_host(self) -> Array:
        return np.array([player.can_host for player in self.players], bool)

    @cached_property
    def games_played(self) -> Array:
        return np.array([player.games_played for player in self.players], float)
