"""Who gives up waiting, and after how long."""

from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, share_of
from tossup.core.ticket_log import CANCELLED, EXPIRED, TicketLog, kaplan_meier
from tossup.study.engine.statistics.buckets import decile_numbers, in_deciles

_STEPS = 40  # points on the survival curve, enough for a smooth chart
_MIN_AT_RISK = 20  # the curve ends where fewer are at risk, as it is noise from there
_MAX_REGIONS = 30  # keeps the table readable


@dataclass(frozen=True, slots=True, kw_only=True)
class WaitRates:
    """One group's waits. `rows` counts players; the interval counts each ticket once."""

    by: str
    group: str
    rows: int
    mean_wait_s: float
    gave_up: Estimate
    expired: float
    gave_up_after_s: float | None  # the median


@dataclass(frozen=True, slots=True)
class SurvivalPoint:
    """A Kaplan-Meier point: `gone` is the share who would have given up, had no match come."""

    waited_s: float
    still_waiting: int
    gone: float


@dataclass(frozen=True, slots=True)
class Abandonment:
    overall: WaitRates
    groups: list[WaitRates]
    survival: list[SurvivalPoint]


def study_waits(log: TicketLog) -> Abandonment:
    groupings: list[tuple[str, Array, dict[int, str]]] = []
    if not np.isnan(log.skill).all():
        bins = in_deciles(log.skill)
        groupings.append(("skill", bins.codes, dict(enumerate(map(str, decile_numbers(bins))))))
    busiest = np.argsort(-np.bincount(log.region + 1)[1:], kind="stable")[:_MAX_REGIONS]
    groupings.append(("region", log.region, {at: log.regions[at] for at in busiest.tolist()}))
    sizes = log.party_sizes.clip(max=7)
    groupings.append(("party_size", sizes, {n: str(n) for n in range(1, 7)} | {7: "7 or more"}))
    is_first = np.zeros(len(log), bool)
    is_first[np.unique(log.ticket, return_index=True)[1]] = True
    groups = [
        _rates(log, by, name, rows, is_first)
        for by, codes, names in groupings
        for code, name in names.items()
        if len(rows := np.flatnonzero(codes == code))
    ]
    overall = _rates(log, "", "", np.arange(len(log)), is_first)
    return Abandonment(overall, groups, _survival_curve(log))


def _rates(log: TicketLog, by: str, group: str, rows: Array, is_first: Array) -> WaitRates:
    waits, status = log.waited_s[rows], log.status[rows]
    gave_up, tickets = status == CANCELLED, max(1, int(is_first[rows].sum()))
    return WaitRates(
        by=by,
        group=group,
        rows=len(rows),
        mean_wait_s=float(waits.mean()),
        gave_up=share_of(gave_up.mean() * tickets, tickets),
        expired=float(np.mean(status == EXPIRED)),
        gave_up_after_s=float(np.median(waits[gave_up])) if gave_up.any() else None,
    )


def _survival_curve(log: TicketLog) -> list[SurvivalPoint]:
    times, surviving = kaplan_meier(log.waited_s, log.status == CANCELLED)
    waits = np.sort(log.waited_s)
    fewest = min(len(waits), max(_MIN_AT_RISK, len(waits) // 5000))
    steps = np.unique(np.linspace(0, waits[-fewest], _STEPS + 1))
    gone = 1 - np.append(1, surviving)[np.searchsorted(times, steps, "right")]
    still_waiting = len(waits) - np.searchsorted(waits, steps)
    return list(map(SurvivalPoint, steps.tolist(), still_waiting.tolist(), gone.tolist()))
