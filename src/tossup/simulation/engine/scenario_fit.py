"""A scenario whose players come, wait and leave like those of a history."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import i0e, i1e, ndtri

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.text import plain_name
from tossup.core.ticket_log import CANCELLED, TicketLog, patience_curve
from tossup.experiments.engine.blocks import times_of
from tossup.rating.engine.records import DAY
from tossup.simulation.engine.event_loop import PATIENCE_SPREAD
from tossup.simulation.engine.players.world import added_chance
from tossup.simulation.engine.scenario import (
    MAX_PLAYER_DAYS,
    MAX_POPULATION,
    MAX_REGIONS,
    Arrivals,
    Reaction,
    Scenario,
)
from tossup.study.engine.cost_curves import excess_curves
from tossup.study.engine.data.factors import observe
from tossup.study.engine.data.observations import QUIT, STOP, Column, Observations, Records
from tossup.study.engine.findings import Finding
from tossup.study.engine.study import Rules

FAR_MS, UNSEEN_MS = 100, 300

_LEAST_SHARE = 0.002
_STEEPEST = math.log(1000) / 2
_PLAYER_DAYS = 20_000  # enough for one run to tell playlists apart
_FEWEST_GIVE_UPS = 20
_RETRY_S = 120
_NEW_GAMES = 10
_LARGEST_PARTY = 16


def check_fit(records: Records) -> None:
    times = records.history.matches["time"]
    if np.isnan(times).any():
        raise InputError("fitting a scenario needs the time of every match, in started_at")
    if np.ptp(times) < 0.9 * DAY:
        raise InputError("fitting a scenario needs a history of a day or more")


def fitted_scenario(
    name: str,
    records: Records,
    skill: Array,
    findings: Sequence[Finding],
    tickets: TicketLog | None,
    notes: list[str],
) -> Scenario:
    """Its ratings are true skills, because the history shows reactions to gaps as rated."""
    history, at = records.history, times_of(records)
    seen = observe(records, skill, Rules().stop_s, tickets, [])
    player, days = history.rows["player"], float(np.ptp(at)) / DAY
    arrives = _begins_a_visit(player, at)
    ping = records.columns.get("ping", np.full(len(at), np.nan))
    regions, peak_ratio = fitted_regions(player, records.labels["region"], ping, at, arrives)
    players, chance = _population(int(player.max()) + 1, int(arrives.sum()), days)
    _, first = np.unique(player, return_index=True)
    sizes = np.bincount(history.rows["party_size"][arrives].clip(1, _LARGEST_PARTY))[1:]
    keys: dict[str, Any] = {
        "name": name,
        "players": players,
        "days": min(7, max(1, round(_PLAYER_DAYS / players)), MAX_PLAYER_DAYS // players),
        "regions": regions,
        "arrivals": {"daily_chance": chance, "peak_ratio": peak_ratio},
        "skill": _skills(player, skill, records.columns.get("games_played"), first),
        "parties": {"sizes": (sizes / sizes.sum()).round(3).tolist(), "bonus": 0},
        "rating": {"system": "true", "alongside": [], "past_matches": 0},
    }
    durations = history.matches["duration"]
    if (durations > 0).any():
        keys["match_s"] = np.clip(durations[durations > 0].mean(), 120, 14_400).round().item()
    if patience := tickets and _patience(tickets):
        keys["patience"] = patience
    for outcome in (QUIT, STOP):
        if outcome in seen.outcomes:
            keys[outcome] = _reaction(seen, outcome, findings)
    if usual := [key for key in ("match_s", "patience", QUIT, STOP) if key not in keys]:
        notes.append(
            f"The logs do not show these, so they keep their defaults: {', '.join(usual)}."
        )
    return Scenario(**keys)


def _begins_a_visit(player: Array, at: Array) -> Array:
    order = np.lexsort((at, player))
    begins = np.ones(len(at), bool)
    begins[order[1:]] = (np.diff(player[order]) != 0) | (np.diff(at[order]) > Rules().stop_s)
    return begins


def _population(seen: int, visits: int, days: float) -> tuple[int, float]:
    """The players, seen or not, and the daily chance that would show so many in so many visits."""

    def excess(chance: float) -> float:
        return float(visits / days / chance * (1 - (1 - chance) ** days) - seen)

    chance = brentq(excess, 0.01, 1) if days >= 2 and excess(0.01) > 0 > excess(1) else None
    chance = round(chance or (0.5 if days < 2 else 1 if excess(1) >= 0 else 0.01), 3)
    return int(np.clip(visits / days / chance, 2, MAX_POPULATION)), chance


def _skills(player: Array, skill: Array, games: Array | None, first: Array) -> dict[str, float]:
    rated = ~np.isnan(skill)
    counts = np.bincount(player[rated])
    spread = np.std(np.bincount(player[rated], skill[rated])[counts > 0] / counts[counts > 0])
    newcomers = 0.0 if games is None else float(np.mean(games[first] < _NEW_GAMES))
    keys = {"spread": min(float(f"{spread:.3g}"), 10_000), "newcomers": round(newcomers, 3)}
    return keys | {"newcomer_gap": 0, "old_hands": 0}


def _patience(log: TicketLog) -> dict[str, float] | None:
    """Few ever wait for the median, so it is read off the simulator's curve from earlier waits."""
    gave_up = log.status == CANCELLED
    if np.count_nonzero(gave_up) < _FEWEST_GIVE_UPS:
        return None
    times, lasting = patience_curve(log.waited_s, gave_up)
    middle = np.searchsorted(times, np.median(log.waited_s[gave_up]))
    median_s = times[middle] / np.exp(
        PATIENCE_SPREAD * ndtri(np.clip(1 - lasting[middle], 1e-6, 0.99))
    )
    order = np.lexsort((log.queued_at, log.player))
    pause = np.diff(log.queued_at[order]) - log.waited_s[order][:-1]
    again = (np.diff(log.player[order]) == 0) & (pause < _RETRY_S) & gave_up[order][:-1]
    retry = min(0.99, round(again.sum() / gave_up.sum(), 2))
    return {"median_s": max(1, round(median_s)), "retry": retry}


def _reaction(seen: Observations, outcome: str, findings: Sequence[Finding]) -> dict[str, Any]:
    found = excess_curves([one for one in findings if one.outcome == outcome])
    curves = {name: [(x, min(y, 1)) for x, y in points] for name, points in found.items()}
    felt = {name: column.values for name, column in seen.factors.items()}
    added = added_chance(Reaction.model_validate({"base": 0, **curves}), felt).mean()
    base = max(0.01 * (outcome == STOP), float(np.nanmean(seen.outcomes[outcome]) - added))
    return {"base": round(base, 4), **curves}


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
