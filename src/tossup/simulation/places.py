"""A scenario's regions and daily rhythm, fitted to where and when a history's players played."""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import i0e, i1e

from tossup.engagement.observations import Column
from tossup.model.kernels import Array
from tossup.model.words import plain_name
from tossup.rating.layout import DAY
from tossup.simulation.scenario import MAX_REGIONS, Arrivals

FAR_MS, UNSEEN_MS = 100, 300

_LEAST_SHARE = 0.002
_STEEPEST = math.log(1000) / 2


def fitted_regions(
    player: Array, server: Column, ping: Array, at: Array, arrives: Array
) -> tuple[list[dict[str, Any]], float]:
    """The regions, and how many times busier a peak is than a trough.

    `arrives` marks the rows that begin a visit.
    """
    names, server_of = _servers(server)
    home = _homes(player, server_of, ping, len(names))[player]
    visits = np.bincount(home[arrives], minlength=2 * len(names))
    regions, resultants = [], []
    for place, name in enumerate([*names, *(f"far-from-{name}" for name in names)]):
        is_server, rows = place < len(names), home == place
        if not is_server and visits[place] < _LEAST_SHARE * visits.sum():
            continue
        turn = np.exp(2j * np.pi * at[rows & arrives] / DAY).sum()
        offset = Arrivals().peak_hour - np.angle(turn) * 12 / np.pi
        resultants.append(abs(turn))
        region = {
            "name": name,
            "share": max(round(visits[place] / visits.sum(), 3), 0.001),
            "utc_offset": round((offset + 12) % 24 - 12, 1),
            "pings": {
                other: _typical(ping[rows & (server_of == at)], 30 if at == place else UNSEEN_MS)
                for at, other in enumerate(names)
            },
        }
        regions.append(region if is_server else region | {"server": False})
    return regions, _peak_ratio(sum(resultants) / visits.sum())


def _servers(server: Column) -> tuple[list[str], Array]:
    """The busiest, by names that a scenario takes. Any other match has the server -1."""
    if not server.labels:
        return ["home"], np.zeros(len(server.values), int)
    counts = np.bincount(server.values + 1, minlength=len(server.labels) + 1)[1:]
    places, names = np.full(len(counts) + 1, -1), list[str]()
    for code in np.argsort(-counts)[: MAX_REGIONS // 2].tolist():
        name = plain_name(server.labels[code]).encode("ascii", "ignore").decode()
        name = name.strip("_").replace("_", "-")[:28]
        places[code] = len(names)
        names.append(name if name and name not in names else f"region-{len(names) + 1}")
    return names, places[server.values]


def _homes(player: Array, server: Array, ping: Array, servers: int) -> Array:
    """The server of a player's best ping, or else the one played on most. Far ones count apart."""
    best, played = (
        np.full((player.max() + 1, servers), np.inf),
        np.zeros((player.max() + 1, servers)),
    )
    known = server >= 0
    np.fmin.at(best, (player[known], server[known]), ping[known])
    np.add.at(played, (player[known], server[known]), 1)
    timed = np.isfinite(best.min(axis=1))
    home = np.where(timed, best.argmin(axis=1), played.argmax(axis=1))
    return np.asarray(home + servers * (timed & (best.min(axis=1) > FAR_MS)))


def _typical(pings: Array, otherwise: int) -> int:
    known = pings[~np.isnan(pings)]
    return min(round(float(np.median(known))), 10_000) if len(known) else otherwise


def _peak_ratio(resultant: float) -> float:
    """Of the von Mises curve whose mean resultant has this length."""

    def excess(steepness: float) -> float:
        return float(i1e(steepness) / i0e(steepness)) - resultant

    steepness = brentq(excess, 0, _STEEPEST) if excess(_STEEPEST) > 0 else _STEEPEST
    return round(math.exp(2 * steepness), 1)
