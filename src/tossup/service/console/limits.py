"""A playlist's limits, as they stand after some wait."""

from typing import NamedTuple

import numpy as np

from tossup.core.playlist import Playlist

MEANINGS = {
    "team_gap": "between the teams' strengths",
    "personal_gap": "between a player's skill and the opponents' mean",
    "party_gap": "between the teams' largest parties",
    "skill_sd": "the standard deviation of all skills",
    "skill_range": "from the lowest skill to the highest",
    "ping": "in ms",
    "ping_excess": "ms above a player's best region",
    "ping_range": "from the lowest ping to the highest",
    "host_latency": "the host's own, in ms",
    "empty_slots": "seats left open",
    "newcomer_mix": "veterans whom a new player meets",
    "avoided": "teammates whom a player avoids",
}


class Bound(NamedTuple):
    measure: str
    side: str  # max, behind or ahead
    meaning: str
    now: float
    last: float
    last_after_s: float


def limits_of(playlist: Playlist, waited_s: float) -> list[Bound]:
    bounds = []
    for measure, limit in playlist.limits.items():
        for side, points in limit:
            if isinstance(points, tuple):
                waits, sizes = zip(*points, strict=True)
                now = float(np.interp(waited_s, waits, sizes))
                bounds.append(Bound(measure, side, MEANINGS[measure], now, sizes[-1], waits[-1]))
    return bounds
