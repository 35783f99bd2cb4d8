"""What runs come to: overall, by skill decile and by region, and one playlist against another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import mean_of
from tossup.core.ticket_log import CANCELLED, EXPIRED, MATCHED, TicketLog
from tossup.simulation.engine.outcome import Groups

FIGURES = (
    *("players", "wait_s", "wait_p95_s", "gave_up", "team_gap", "true_team_gap", "personal_gap"),
    *("ping", "quit", "stop", "gap_quit", "harm", "matches_per_player"),
)
_SIZES = ("team_gap", "true_team_gap", "personal_gap", "ping")
SHARES = ("gave_up", "quit", "stop", "gap_quit", "harm")

Group: TypeAlias = tuple[str, int | str]  # ("overall", ""), ("decile", 1) or ("region", "eu")
Figures: TypeAlias = dict[Group, dict[str, float]]
OVERALL: Group = ("overall", "")


@dataclass(frozen=True, slots=True)
class Mean:
    """Over runs. One run gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None


Means: TypeAlias = dict[Group, dict[str, Mean]]


def figures_of(tickets: TicketLog, rows: Mapping[str, Array], groups: Groups) -> Figures:
    """A figure that a group has no rows for is left out."""
    members = {OVERALL: np.ones(len(groups.decile), bool)}
    members |= {("decile", at + 1): groups.decile == at for at in range(10)}
    members |= {("region", name): groups.region == at for at, name in enumerate(groups.regions)}
    return {group: _figures(tickets, rows, among) for group, among in members.items()}


def averaged(runs: Sequence[Figures]) -> Means:
    return {
        group: {
            name: _mean(values)
            for name in FIGURES
            if (values := [run[group][name] for run in runs if name in run[group]])
        }
        for group in runs[0]
    }


def differences(runs: Sequence[Figures], baseline: Sequence[Figures]) -> Means:
    """Run by run, so that the luck of the draw of players drops out."""
    return averaged(
        [
            {
                group: {name: own[name] - base[group][name] for name in own if name in base[group]}
                for group, own in run.items()
            }
            for run, base in zip(runs, baseline, strict=True)
        ]
    )


def _figures(tickets: TicketLog, rows: Mapping[str, Array], among: Array) -> dict[str, float]:
    queued = among[tickets.player]
    if not queued.any():
        return {}
    waits, players = tickets.waited_s[queued], np.count_nonzero(np.bincount(tickets.player[queued]))
    figures = {
        "players": players,
        "queued": len(waits),
        "wait_s": waits.mean(),
        "wait_p95_s": np.quantile(waits, 0.95),
        "gave_up": np.isin(tickets.status[queued], (CANCELLED, EXPIRED)).mean(),
        "matches_per_player": np.count_nonzero(tickets.status[queued] == MATCHED) / players,
    }
    for name in (*_SIZES, *SHARES):
        if name in rows:
            values = rows[name][among[rows["player"]]].astype(float)
            if not np.isnan(values).all():
                figures[name] = np.nanmean(np.abs(values) if name in _SIZES else values)
    return {name: float(value) for name, value in figures.items()}


def _mean(values: Sequence[float]) -> Mean:
    if len(values) < 2:
        return Mean(fmean(values))
    estimate = mean_of(values)
    return Mean(estimate.value, estimate.low, estimate.high)
