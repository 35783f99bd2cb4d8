"""An estimate of who comes to a playlist, and how long they wait."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.core.tickets import Player, Ticket, as_tickets, check_number
from tossup.matching.engine.demand.forecast import Flow, Outlook, Plans, flows_after
from tossup.matching.engine.problem.columns import Roster

_WAITS_KEPT = 1500
_ALIKE = 31
_TRAITS = 4
_SOON_S = 5.0  # waits shorter than this are all alike
_FORMAT = 1
_UPDATES_PER_MEMORY = 20  # the plans are worked out once for each update, not for each pass
_MOST_HELD = 5000


@dataclass(frozen=True, eq=False)
class Traffic:
    """The recent arrivals of one playlist, by region and skill. It never changes: `after` gives
    the next one. A playlist whose patience follows the population reads it in each pass.
    """

    _watched_s: float = 0.0  # faded like the counts, so that the two give a rate
    _flows: Mapping[str, Flow] = field(default_factory=dict)
    # The latest matched tickets: their traits, and last their waits.
    _waits: Array = field(default_factory=lambda: np.zeros((0, _TRAITS + 1)), repr=False)
    _plans: list[Plans] = field(default_factory=list, init=False, repr=False)

    def after(
        self,
        seconds: float,
        playlist: Playlist,
        arrived: Iterable[Ticket | Player] = (),
        matched: Iterable[Ticket] = (),
    ) -> "Traffic":
        """The estimate `seconds` later. Each matched ticket comes with the wait that it had."""
        check_number("the traffic", "seconds", seconds)
        memory_s, new, waits = playlist.patience.memory_s, as_tickets(arrived), self._waits
        fading = math.exp(-seconds / memory_s)
        if seated := as_tickets(matched)[-_WAITS_KEPT:]:
            roster = Roster(seated)
            if outlook := outlook_of(self, roster, playlist):
                traits = _traits(outlook, roster, playlist)
                waits = np.vstack([waits, np.column_stack([traits, roster.waited])])[-_WAITS_KEPT:]
        return Traffic(
            self._watched_s * fading + min(seconds, memory_s),
            flows_after(self._flows, fading, Roster(new) if new else None, playlist),
            waits,
        )

    def expected_wait(self, ticket: Ticket | Player, playlist: Playlist) -> float | None:
        """The seconds within which half of such tickets get a match, or None if nobody whom
        the final limits allow has come lately.
        """
        (seconds,) = expected_waits(self, as_tickets([ticket]), playlist)
        return None if math.isnan(seconds) else float(seconds)


Traffics: TypeAlias = Traffic | Mapping[str, Traffic] | None


def traffic_for(playlist: Playlist, traffic: Traffics) -> Traffic | None:
    if isinstance(traffic, Mapping):
        traffic = traffic.get(playlist.name)
    if not isinstance(traffic, Traffic | None):
        raise InputError("traffic takes a Traffic, or a dict with one for each playlist's name")
    return traffic


def outlook_of(traffic: Traffic, roster: Roster, playlist: Playlist) -> Outlook | None:
    if not (traffic._flows and traffic._watched_s):
        return None
    plans = next((one for one in traffic._plans if one.playlist is playlist), None)
    if plans is None:
        plans = Plans(traffic._flows, traffic._watched_s, playlist)
        traffic._plans[:] = [plans]
    return plans.outlook(roster)


def expected_waits(traffic: Traffic, tickets: Sequence[Ticket], playlist: Playlist) -> Array:
    """A plan knows nothing of parties, roles or passes, so real waits correct it: the answer is
    the median wait of the recent tickets whose outlook was most alike, scaled by the difference.
    """
    roster = Roster(tickets)
    if (outlook := outlook_of(traffic, roster, playlist)) is None:
        return np.full(len(tickets), np.nan)
    traits = _traits(outlook, roster, playlist)
    known, waits = traffic._waits[:, :-1], traffic._waits[:, -1]
    if len(waits) < _ALIKE:
        seconds = np.exp(traits[:, 0]) - _SOON_S + playlist.queue.interval_s / 2
    else:
        distance = np.abs(traits[:, None] - known).sum(axis=-1)
        alike = np.argpartition(distance, _ALIKE - 1)[:, :_ALIKE]
        seconds = np.median(waits[alike] * np.exp(traits[:, :1] - known[alike, 0]), axis=1)
    return np.where(np.isnan(outlook.cost), np.nan, np.clip(seconds, 0, playlist.queue.expire_s))


def _traits(outlook: Outlook, roster: Roster, playlist: Playlist) -> Array:
    newcomers = roster.per_ticket(np.maximum, roster.games_played < playlist.newcomer_games)
    times = np.minimum([outlook.gather_s, outlook.head_start_s], playlist.queue.expire_s)
    return np.column_stack([*np.log(times + _SOON_S), np.log(roster.sizes) / 2, newcomers / 2])


def as_document(traffic: Traffic) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "watched_s": traffic._watched_s,
        "flows": {
            name: [flow.players, flow.skills.tolist()] for name, flow in traffic._flows.items()
        },
        "waits": traffic._waits.round(3).tolist(),
    }


def from_document(document: Mapping[str, Any]) -> Traffic:
    """An estimate is soon made again, so one of another format is dropped."""
    if document.get("format") != _FORMAT:
        return Traffic()
    flows = {name: Flow(count, np.array(s)) for name, (count, s) in document["flows"].items()}
    return Traffic(document["watched_s"], flows, np.reshape(document["waits"], (-1, _TRAITS + 1)))


class Watch:
    """Add to `arrived` and `matched`, and call `update` before each pass."""

    def __init__(self, now: float, traffic: Traffic | None = None) -> None:
        self.traffic, self._updated_at = traffic or Traffic(), now
        self.arrived: list[Ticket] = []
        self.matched: list[Ticket] = []

    def update(self, now: float, playlist: Playlist) -> bool:
        """Whether the traffic has changed."""
        seconds = now - self._updated_at
        due = seconds >= playlist.patience.memory_s / _UPDATES_PER_MEMORY
        if not (due or (len(self.arrived) >= _MOST_HELD and seconds > 0)):
            return False
        arrived, matched = self.arrived, self.matched
        self.arrived, self.matched, self._updated_at = [], [], now
        self.traffic = self.traffic.after(seconds, playlist, arrived, matched)
        return True
