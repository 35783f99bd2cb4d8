"""Who gives up waiting, and after how long."""

from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, share_of
from tossup.core.ticket_log import CANCELLED, EXPIRED, TicketLog, patience_curve
from tossup.study.engine.statistics.buckets import in_tenths, tenth_numbers

_STEPS = 40
_FEWEST_WAITING = 20
_MOST_REGIONS = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Waiters:
    """Counted in players on tickets. Intervals count each ticket once."""

    by: str
    group: str
    rows: int
    mean_wait_s: float
    gave_up: Estimate
    expired: float
    gave_up_after_s: float | None  # the median


@dataclass(frozen=True, slots=True)
class Patience:
    """`gone` is the share who would have given up by then, had no match come."""

    waited_s: float
    still_waiting: int
    gone: float


@dataclass(frozen=True, slots=True)
class Waits:
    overall: Waiters
    groups: list[Waiters]
    patience: list[Patience]


def study_waits(log: TicketLog) -> Waits:
    groupings: list[tuple[str, Array, dict[int, str]]] = []
    if not np.isnan(log.skill).all():
        tenths = in_tenths(log.skill)
        groupings.append(("skill", tenths.codes, dict(enumerate(map(str, tenth_numbers(tenths))))))
    busiest = np.argsort(-np.bincount(log.region + 1)[1:], kind="stable")[:_MOST_REGIONS]
    groupings.append(("region", log.region, {at: log.regions[at] for at in busiest.tolist()}))
    sizes = log.party_sizes.clip(max=7)
    groupings.append(("party_size", sizes, {n: str(n) for n in range(1, 7)} | {7: "7 or more"}))
    leads = np.zeros(len(log), bool)
    leads[np.unique(log.ticket, return_index=True)[1]] = True
    groups = [
        _waiters(log, by, name, rows, leads)
        for by, codes, names in groupings
        for code, name in names.items()
        if len(rows := np.flatnonzero(codes == code))
    ]
    return Waits(_waiters(log, "", "", np.arange(len(log)), leads), groups, _patience(log))


def _waiters(log: TicketLog, by: str, group: str, rows: Array, leads: Array) -> Waiters:
    waits, status = log.waited_s[rows], log.status[rows]
    gave_up, tickets = status == CANCELLED, max(1, int(leads[rows].sum()))
    return Waiters(
        by=by,
        group=group,
        rows=len(rows),
        mean_wait_s=float(waits.mean()),
        gave_up=share_of(gave_up.mean() * tickets, tickets),
        expired=float(np.mean(status == EXPIRED)),
        gave_up_after_s=float(np.median(waits[gave_up])) if gave_up.any() else None,
    )


def _patience(log: TicketLog) -> list[Patience]:
    """Up to the wait that too few reached to tell."""
    times, lasting = patience_curve(log.waited_s, log.status == CANCELLED)
    waits = np.sort(log.waited_s)
    fewest = min(len(waits), max(_FEWEST_WAITING, len(waits) // 5000))
    steps = np.unique(np.linspace(0, waits[-fewest], _STEPS + 1))
    gone = 1 - np.append(1, lasting)[np.searchsorted(times, steps, "right")]
    still_waiting = len(waits) - np.searchsorted(waits, steps)
    return [
        Patience(*row)
        for row in zip(steps.tolist(), still_waiting.tolist(), gone.tolist(), strict=True)
    ]
