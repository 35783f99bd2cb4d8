"""All that one run leaves behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import Playlist
from tossup.core.ticket_log import SEARCHING, TicketLog
from tossup.core.tickets import Player
from tossup.experiments.engine.plan import Plan
from tossup.matching.engine.results import Match
from tossup.simulation.engine.queue import Entry


@dataclass(frozen=True, eq=False)
class Groups:
    """The skill decile and the region of each player, which no playlist changes."""

    decile: Array
    region: Array
    regions: Sequence[str]


@dataclass(frozen=True, eq=False)
class Run:
    playlist: Playlist
    start: float  # in Unix seconds; the rows' times count from here
    tickets: TicketLog
    queued: Sequence[Player]  # for each row of the tickets
    rows: Mapping[str, Array]  # a cell for each player in each match
    matches: Sequence[Match]
    groups: Groups
    plan: Plan | None = None


def deciles(skills: Array) -> Array:
    """From 0 for the weakest tenth. Equal skills share a decile."""
    places: Array = np.searchsorted(np.sort(skills), skills) * 10 // len(skills)
    return places


def joined(batches: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    names = batches[0] if batches else ()
    return {name: np.concatenate([batch[name] for batch in batches]) for name in names}


def ticket_log(
    entries: Sequence[Entry], ids: Sequence[str], groups: Groups, start: float, end: float
) -> TicketLog:
    """`end` is when the run stopped, in seconds from its start."""
    ticket = np.repeat(np.arange(len(entries)), [len(entry.numbers) for entry in entries])
    stays = [(entry.queued_at, entry.ended_at, entry.status, entry.match) for entry in entries]
    queued_at, ended_at, status, match = np.array(stays, float).reshape(-1, 4)[ticket].T
    player = np.array([number for entry in entries for number in entry.numbers], np.int64)
    matches = int(match.max(initial=-1)) + 1
    return TicketLog(
        ticket=ticket,
        player=player,
        queued_at=start + queued_at,
        waited_s=np.where(status == SEARCHING, end, ended_at) - queued_at,
        status=status.astype(np.int8),
        match=match.astype(np.int64),
        skill=np.array([one.skill for entry in entries for one in entry.players], float),
        region=groups.region[player],
        players=ids,
        regions=groups.regions,
        match_ids=[f"m{number + 1}" for number in range(matches)],
        wish=np.full(len(ticket), -1),
        wishes=(),
    )
