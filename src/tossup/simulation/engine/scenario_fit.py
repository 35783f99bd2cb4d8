"""Fits a scenario, so that its players come, wait and leave like those of a history."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import i0e, i1e, ndtri

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.text import plain_name
from tossup.core.ticket_log import CANCELLED, TicketLog, kaplan_meier
from tossup.experiments.engine.blocks import times_of
from tossup.rating.engine.records import DAY
from tossup.simulation.engine.event_loop import PATIENCE_SIGMA
from tossup.simulation.engine.players.world import added_probability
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
from tossup.study.engine.data.observations import QUIT, STOP, Column, FullHistory, Observations
from tossup.study.engine.findings import Finding
from tossup.study.engine.study import StudySettings

FAR_MS = 100  # players whose best ping is above this form a region without a server
HOME_MS, UNSEEN_MS = 30, 300  # assumed pings to one's own server and to others, where none is known

_LEAST_SHARE = 0.002  # a smaller region would have no players in most runs
_MAX_KAPPA = math.log(1000) / 2  # the von Mises concentration of the largest allowed peak_ratio
_PLAYER_DAYS = 20_000  # enough for one run to tell playlists apart
_FEWEST_GIVE_UPS = 20  # fewer give no useful survival curve
_RETRY_S = 120  # queueing again this soon after giving up is a retry
_NEW_GAMES = 10  # a player first seen with fewer games is a newcomer
_LARGEST_PARTY = 16  # that a scenario allows


def check_fit(records: FullHistory) -> None:
    times = records.history.matches["time"]
    if np.isnan(times).any():
        raise InputError("fitting a scenario needs the time of every match, in started_at")
    if np.ptp(times) < 0.9 * DAY:
        raise InputError("fitting a scenario needs a history of a day or more")


def fitted_scenario(
    name: str,
    records: FullHistory,
    skill: Array,
    findings: Sequence[Finding],
    tickets: TicketLog | None,
    notes: list[str],
) -> Scenario:
    """Its ratings are true skills, because the history shows reactions to gaps as rated."""
    history, at = records.history, times_of(records)
    data = observe(records, skill, StudySettings().stop_s, tickets, [])
    player, days = history.rows["player"], float(np.ptp(at)) / DAY
    arrives = _begins_a_session(player, at)
    ping = records.columns.get("ping", np.full(len(at), np.nan))
    regions, peak_ratio = fitted_regions(player, records.labels["region"], ping, at, arrives)
    players, daily = _population(int(player.max()) + 1, int(arrives.sum()), days)
    _, first = np.unique(player, return_index=True)
    sizes = np.bincount(history.rows["party_size"][arrives].clip(1, _LARGEST_PARTY))[1:]
    keys: dict[str, Any] = {
        "name": name,
        "players": players,
        "days": min(7, max(1, round(_PLAYER_DAYS / players)), MAX_PLAYER_DAYS // players),
        "regions": regions,
        "arrivals": {"daily_chance": daily, "peak_ratio": peak_ratio},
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
        if outcome in data.outcomes:
            keys[outcome] = _reaction(data, outcome, findings)
    if defaulted := [key for key in ("match_s", "patience", QUIT, STOP) if key not in keys]:
        notes.append(f"Not in the logs, so left at their defaults: {', '.join(defaulted)}.")
    return Scenario(**keys)


def _begins_a_session(player: Array, at: Array) -> Array:
    order = np.lexsort((at, player))
    begins = np.ones(len(at), bool)
    begins[order[1:]] = (np.diff(player[order]) != 0) | (
        np.diff(at[order]) > StudySettings().stop_s
    )
    return begins


def _population(observed: int, sessions: int, days: float) -> tuple[int, float]:
    """The number of players, seen or not, and their daily probability, by the method of moments."""

    def excess(daily: float) -> float:
        return float(sessions / days / daily * (1 - (1 - daily) ** days) - observed)

    daily = brentq(excess, 0.01, 1) if days >= 2 and excess(0.01) > 0 > excess(1) else None
    daily = round(daily or (0.5 if days < 2 else 1 if excess(1) >= 0 else 0.01), 3)
    return int(np.clip(sessions / days / daily, 2, MAX_POPULATION)), daily


def _skills(player: Array, skill: Array, games: Array | None, first: Array) -> dict[str, float]:
    rated = ~np.isnan(skill)
    counts = np.bincount(player[rated])
    spread = np.std(np.bincount(player[rated], skill[rated])[counts > 0] / counts[counts > 0])
    newcomers = 0.0 if games is None else float(np.mean(games[first] < _NEW_GAMES))
    keys = {"spread": min(float(f"{spread:.3g}"), 10_000), "newcomers": round(newcomers, 3)}
    return keys | {"newcomer_gap": 0, "old_hands": 0}


def _patience(log: TicketLog) -> dict[str, float] | None:
    """Few wait for the median, so it is extrapolated from a Kaplan-Meier point, as log-normal."""
    gave_up = log.status == CANCELLED
    if np.count_nonzero(gave_up) < _FEWEST_GIVE_UPS:
        return None
    times, surviving = kaplan_meier(log.waited_s, gave_up)
    middle = np.searchsorted(times, np.median(log.waited_s[gave_up]))
    z_score = ndtri(np.clip(1 - surviving[middle], 1e-6, 0.99))
    median_s = times[middle] / np.exp(PATIENCE_SIGMA * z_score)
    order = np.lexsort((log.queued_at, log.player))
    pause = np.diff(log.queued_at[order]) - log.waited_s[order][:-1]
    again = (np.diff(log.player[order]) == 0) & (pause < _RETRY_S) & gave_up[order][:-1]
    retry = min(0.99, round(again.sum() / gave_up.sum(), 2))
    return {"median_s": max(1, round(median_s)), "retry": retry}


def _reaction(data: Observations, outcome: str, findings: Sequence[Finding]) -> dict[str, Any]:
    found = excess_curves([one for one in findings if one.outcome == outcome])
    curves = {name: [(x, min(y, 1)) for x, y in points] for name, points in found.items()}
    factors = {name: column.values for name, column in data.factors.items()}
    added = added_probability(Reaction.model_validate({"base": 0, **curves}), factors).mean()
    base = max(0.01 * (outcome == STOP), float(np.nanmean(data.outcomes[outcome]) - added))
    return {"base": round(base, 4), **curves}


def fitted_regions(
    player: Array, server: Column, ping: Array, at: Array, arrives: Array
) -> tuple[list[dict[str, Any]], float]:
    """The regions, and how many times busier a peak is than a trough.

    `arrives` marks the rows that begin a session.
    """
    names, server_of = _servers(server)
    home = _homes(player, server_of, ping, len(names))[player]
    sessions = np.bincount(home[arrives], minlength=2 * len(names))
    regions, resultants = [], []
    for place, name in enumerate([*names, *(f"far-from-{name}" for name in names)]):
        is_server, rows = place < len(names), home == place
        if not is_server and sessions[place] < _LEAST_SHARE * sessions.sum():
            continue
        resultant = np.exp(2j * np.pi * at[rows & arrives] / DAY).sum()
        offset = Arrivals().peak_hour - np.angle(resultant) * 12 / np.pi
        resultants.append(abs(resultant))
        region = {
            "name": name,
            "share": max(round(sessions[place] / sessions.sum(), 3), 0.001),
            "utc_offset": round((offset + 12) % 24 - 12, 1),
            "pings": {
                other: _typical(ping[rows & (server_of == at)], own_server=at == place)
                for at, other in enumerate(names)
            },
        }
        regions.append(region if is_server else region | {"server": False})
    return regions, _peak_ratio(sum(resultants) / sessions.sum())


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
    """Each player's server of best ping, or of most matches. Far ones get its index + servers."""
    shape = player.max() + 1, servers
    best, played = np.full(shape, np.inf), np.zeros(shape)
    known = server >= 0
    np.fmin.at(best, (player[known], server[known]), ping[known])
    np.add.at(played, (player[known], server[known]), 1)
    timed = np.isfinite(best.min(axis=1))
    home = np.where(timed, best.argmin(axis=1), played.argmax(axis=1))
    return np.asarray(home + servers * (timed & (best.min(axis=1) > FAR_MS)))


def _typical(pings: Array, own_server: bool) -> int:
    known, assumed = pings[~np.isnan(pings)], HOME_MS if own_server else UNSEEN_MS
    return min(round(float(np.median(known))), 10_000) if len(known) else assumed


def _peak_ratio(resultant: float) -> float:
    """The peak-to-trough ratio of the von Mises distribution with this mean resultant length."""

    def excess(kappa: float) -> float:
        return float(i1e(kappa) / i0e(kappa)) - resultant

    kappa = brentq(excess, 0, _MAX_KAPPA) if excess(_MAX_KAPPA) > 0 else _MAX_KAPPA
    return round(math.exp(2 * kappa), 1)
