"""Everyone who queued, whether or not they got a match."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array

STATUSES = ("searching", "matched", "cancelled", "expired")
SEARCHING, MATCHED, CANCELLED, EXPIRED = range(len(STATUSES))


@dataclass(frozen=True, eq=False)
class TicketLog:
    """A row for each player on each ticket. Whole numbers are places in the lists, or -1."""

    ticket: Array
    player: Array
    queued_at: Array  # Unix seconds
    waited_s: Array  # until the ticket ended, or else until the log did
    status: Array
    match: Array
    skill: Array
    region: Array  # the one with the lowest ping
    players: Sequence[str]
    regions: Sequence[str]
    match_ids: Sequence[str]
    wish: Array  # the cell that names the ticket's playlists
    wishes: Sequence[str]

    def __len__(self) -> int:
        return len(self.ticket)

    @property
    def party_sizes(self) -> Array:
        sizes: Array = np.bincount(self.ticket)[self.ticket]
        return sizes


def patience_curve(waits: Array, gave_up: Array) -> tuple[Array, Array]:
    """Each wait at which someone gave up, and the share of players who would last beyond it.

    This is Kaplan and Meier's estimate: a player who got a match counts only for the time waited.
    """
    times, leaving = np.unique(waits[gave_up], return_counts=True)
    still_there = len(waits) - np.searchsorted(np.sort(waits), times)
    return times, np.cumprod(1 - leaving / still_there)
