"""Who has been coming to each region: how many a second, and with what skills."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tossup.matching.roster import MAX_REGIONS, Roster
from tossup.model.kernels import Array
from tossup.model.playlist import Playlist

ANYWHERE = ""  # the region of players without pings, and of everyone in peer play

# A sample needs no scale of skill, and reaches further back the thinner its region is.
_SKILLS_KEPT = 512


class Flow(NamedTuple):
    players: float  # the count of arrivals, in which older ones have faded
    skills: Array  # of the latest arrivals


def flows_after(
    flows: Mapping[str, Flow], fading: float, arrived: Roster | None, playlist: Playlist
) -> dict[str, Flow]:
    """A ticket counts in the region where its worst ping is lowest."""
    after = {region: Flow(flow.players * fading, flow.skills) for region, flow in flows.items()}
    if arrived is not None:
        homes = _homes(arrived, playlist)[arrived.ticket_of]
        names = [*arrived.regions, ANYWHERE]
        for home in np.unique(homes[homes >= 0]).tolist():
            new = arrived.skill[homes == home]
            players, skills = after.get(names[home], (0.0, new[:0]))
            after[names[home]] = Flow(players + len(new), np.append(skills, new)[-_SKILLS_KEPT:])
    busiest = sorted(after, key=lambda region: -after[region].players)[:MAX_REGIONS]
    return {region: after[region] for region in sorted(busiest)}


def _homes(roster: Roster, playlist: Playlist) -> Array:
    """A place in the roster's regions, one past them for anywhere, and -1 for nowhere."""
    anywhere = len(roster.regions)
    if playlist.hosting == "peer":
        return np.full(len(roster.tickets), anywhere)
    worst = roster.per_ticket(np.fmax, roster.pings)
    homes = np.where(np.isnan(worst[:, 0]), anywhere, worst.argmin(axis=1))
    return np.where(np.isinf(worst).all(axis=1), -1, homes)
