"""Estimates of a playlist's arrivals, as exponentially decayed counts, and of its waits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.core.tickets import Player, Ticket, as_tickets, check_number
from tossup.matching.engine.demand.forecast import (
    Inflow,
    WaitForecast,
    WaitStrategies,
    inflows_after,
)
from tossup.matching.engine.problem.columns import TicketColumns

_WAITS_KEPT = 1500  # matched tickets remembered; all are searched for each estimate
_NEIGHBOURS = 31  # whose median wait is the estimate: enough to be steady, and odd
_FEATURES = 4  # the columns of `_features`
_SOON_S = 5.0  # waits shorter than this are all alike
_FORMAT = 1  # of the stored document
_UPDATES_PER_MEMORY = 20  # the strategies are worked out once for each update, not for each pass
_MAX_BUFFERED = 5000  # so many arrivals force an update, which bounds the memory


@dataclass(frozen=True, eq=False)
class Traffic:
    """The recent arrivals of one playlist, by region and skill, which `patience.follow` reads.

    It never changes: `after` gives the next one.
    """

    _watched_s: float = 0.0  # decayed like the counts, so that the two give a rate
    _inflows: Mapping[str, Inflow] = field(default_factory=dict)
    # The latest matched tickets: their features, and last their waits.
    _waits: Array = field(default_factory=lambda: np.zeros((0, _FEATURES + 1)), repr=False)
    _strategies: list[WaitStrategies] = field(default_factory=list, init=False, repr=False)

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
        decay = math.exp(-seconds / memory_s)
        if seated := as_tickets(matched)[-_WAITS_KEPT:]:
            columns = TicketColumns(seated)
            if forecast := forecast_for(self, columns, playlist):
                rows = np.column_stack([_features(forecast, columns, playlist), columns.waited])
                waits = np.vstack([waits, rows])[-_WAITS_KEPT:]
        return Traffic(
            self._watched_s * decay + min(seconds, memory_s),
            inflows_after(self._inflows, decay, TicketColumns(new) if new else None, playlist),
            waits,
        )

    def expected_wait(self, ticket: Ticket | Player, playlist: Playlist) -> float | None:
        """The median wait of such tickets, or None if no recent arrival is within the limits."""
        (seconds,) = expected_waits(self, as_tickets([ticket]), playlist)
        return None if math.isnan(seconds) else float(seconds)


TrafficByPlaylist: TypeAlias = Traffic | Mapping[str, Traffic] | None


def traffic_for(playlist: Playlist, traffic: TrafficByPlaylist) -> Traffic | None:
    if isinstance(traffic, Mapping):
        traffic = traffic.get(playlist.name)
    if not isinstance(traffic, Traffic | None):
        raise InputError("traffic takes a Traffic, or a dict with one for each playlist's name")
    return traffic


def forecast_for(
    traffic: Traffic, columns: TicketColumns, playlist: Playlist
) -> WaitForecast | None:
    if not (traffic._inflows and traffic._watched_s):
        return None
    strategies = next((one for one in traffic._strategies if one.playlist is playlist), None)
    if strategies is None:
        strategies = WaitStrategies(traffic._inflows, traffic._watched_s, playlist)
        traffic._strategies[:] = [strategies]
    return strategies.forecast(columns)


def expected_waits(traffic: Traffic, tickets: Sequence[Ticket], playlist: Playlist) -> Array:
    """Nearest-neighbour regression: the median wait of recent tickets with a similar forecast.

    The forecast alone knows nothing of parties, roles or passes, so real waits correct it.
    """
    columns = TicketColumns(tickets)
    if (forecast := forecast_for(traffic, columns, playlist)) is None:
        return np.full(len(tickets), np.nan)
    features = _features(forecast, columns, playlist)
    known, waits = traffic._waits[:, :-1], traffic._waits[:, -1]
    if len(waits) < _NEIGHBOURS:
        seconds = np.exp(features[:, 0]) - _SOON_S + playlist.queue.interval_s / 2
    else:
        distance = np.abs(features[:, None] - known).sum(axis=-1)
        nearest = np.argpartition(distance, _NEIGHBOURS - 1)[:, :_NEIGHBOURS]
        seconds = np.median(waits[nearest] * np.exp(features[:, :1] - known[nearest, 0]), axis=1)
    return np.where(np.isnan(forecast.cost), np.nan, np.clip(seconds, 0, playlist.queue.expire_s))


def _features(forecast: WaitForecast, columns: TicketColumns, playlist: Playlist) -> Array:
    newcomers = columns.per_ticket(np.maximum, columns.games_played < playlist.newcomer_games)
    times = np.minimum([forecast.gather_s, forecast.head_start_s], playlist.queue.expire_s)
    return np.column_stack([*np.log(times + _SOON_S), np.log(columns.sizes) / 2, newcomers / 2])


def as_document(traffic: Traffic) -> dict[str, Any]:
    """The stored form. Its keys must not change while `_FORMAT` stays the same."""
    flows = {name: [one.players, one.skills.tolist()] for name, one in traffic._inflows.items()}
    waits = traffic._waits.round(3).tolist()
    return {"format": _FORMAT, "watched_s": traffic._watched_s, "flows": flows, "waits": waits}


def from_document(document: Mapping[str, Any]) -> Traffic:
    """An estimate is soon made again, so one of another format is dropped."""
    if document.get("format") != _FORMAT:
        return Traffic()
    inflows = {name: Inflow(n, np.array(s)) for name, (n, s) in document["flows"].items()}
    waits = np.reshape(document["waits"], (-1, _FEATURES + 1))
    return Traffic(document["watched_s"], inflows, waits)


class TrafficTracker:
    """Add to `arrived` and `matched`, and call `update` before each pass."""

    def __init__(self, now: float, traffic: Traffic | None = None) -> None:
        self.traffic, self._updated_at = traffic or Traffic(), now
        self.arrived: list[Ticket] = []
        self.matched: list[Ticket] = []

    def update(self, now: float, playlist: Playlist) -> bool:
        """Whether the traffic has changed."""
        seconds = now - self._updated_at
        due = seconds >= playlist.patience.memory_s / _UPDATES_PER_MEMORY
        if not (due or (len(self.arrived) >= _MAX_BUFFERED and seconds > 0)):
            return False
        arrived, matched = self.arrived, self.matched
        self.arrived, self.matched, self._updated_at = [], [], now
        self.traffic = self.traffic.after(seconds, playlist, arrived, matched)
        return True
