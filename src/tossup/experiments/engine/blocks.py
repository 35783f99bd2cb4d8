"""From a history and a ticket log to each outcome's totals, block by block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.text import plain_name, split_list
from tossup.core.ticket_log import CANCELLED, EXPIRED, SEARCHING, TicketLog
from tossup.experiments.engine.plan import Outcome
from tossup.experiments.engine.switchback import Totals
from tossup.study.engine.data.factors import lineups_of, observe, seconds_in_match
from tossup.study.engine.data.observations import QUIT, STOP, WAIT, Column, Records

_HOUR = 3600.0


class Events(NamedTuple):
    """Rows that count towards one outcome. Without a `base`, it is a count for each hour."""

    at: Array
    skill: Array
    amount: Array
    base: Array | None


@dataclass(frozen=True, eq=False)
class Grid:
    """Blocks that follow each other. The first `washout_s` of each counts for nothing."""

    start: float
    block_s: float
    count: int
    washout_s: float

    @property
    def times(self) -> Array:
        return self.start + self.block_s * np.arange(self.count)

    def totals(self, events: Events, among: Array | bool = True) -> Totals:
        block, into = np.divmod(events.at - self.start, self.block_s)
        counts = among & (block >= 0) & (block < self.count) & (into >= self.washout_s)
        places = block[counts].astype(np.int64)
        amount = np.bincount(places, events.amount[counts], self.count)
        if events.base is None:
            return Totals(amount, np.full(self.count, (self.block_s - self.washout_s) / _HOUR))
        return Totals(amount, np.bincount(places, events.base[counts], self.count))


def times_of(records: Records) -> Array:
    """For each row."""
    return lineups_of(records.history).match_to_rows(records.history.matches["time"])


def skills_of(records: Records) -> Array:
    unknown = np.full(len(records.history.rows), np.nan)
    return records.history.recorded_ratings.get("skill", unknown)


def named(column: Column | None, name: str, rows: int) -> Array:
    """The rows whose cell is, or lists, this name."""
    if column is None:
        return np.zeros(rows, bool)
    hits = [
        plain_name(name) in map(plain_name, (cell, *split_list(cell)))
        for cell in column.labels or ()
    ]
    found: Array = np.array([*hits, False])[column.values]
    return found


def events_of(
    records: Records,
    ours: Array,
    tickets: TicketLog | None,
    playlist: str,
    stop_s: float,
    notes: list[str],
) -> dict[Outcome, Events]:
    """`ours` marks the rows to count. Playing anything else still means that one did not stop."""
    at, skill, remarks = times_of(records), skills_of(records), list[str]()
    seen = observe(records, skill, stop_s, tickets, remarks)
    notes += [one for one in remarks if one.startswith(("Quits", "Stops", "The ticket log"))]
    waits = seen.factors[WAIT].values if WAIT in seen.factors else np.full(len(at), np.nan)
    quits, once = seen.outcomes.get(QUIT, np.zeros(len(at))), np.ones(len(at))
    playing = seconds_in_match(records.history, lineups_of(records.history), quits)

    found: dict[Outcome, Events] = {}
    if QUIT in seen.outcomes:
        found["quit"] = _known(ours, at, skill, quits, once)
    if STOP in seen.outcomes:
        found["stop"] = _known(ours, at, skill, seen.outcomes[STOP], once)
        hours = (playing + np.nan_to_num(waits)) / _HOUR
        if playing.any():
            found["stops_per_hour"] = _known(
                ours & (playing > 0), at, skill, seen.outcomes[STOP], hours
            )
        else:
            notes.append("Stops per player-hour are left out: the history has no duration_s.")
    if tickets is not None:
        found |= _from_tickets(tickets, playlist, notes)
    elif WAIT in seen.factors:
        found["wait_s"] = _known(ours, at, skill, waits, once)
        notes.append("Without --tickets, waits count only the matched, and give-ups are left out.")
    else:
        notes.append("Waits and give-ups are left out: give a ticket log with --tickets.")
    found["matches"] = Events(at[ours], skill[ours], once[ours], None)
    return {outcome: events for outcome, events in found.items() if len(events.at)}


def by_decile(events: Events, edges: Sequence[float]) -> Array:
    """From 1, and 0 for a row without a skill."""
    return np.where(np.isnan(events.skill), 0, np.searchsorted(edges, events.skill, "right") + 1)


def _from_tickets(log: TicketLog, playlist: str, notes: list[str]) -> dict[Outcome, Events]:
    """A ticket belongs to the block in which it queued."""
    wanting = named(Column(log.wish, log.wishes), playlist, len(log)) | (log.wish < 0)
    if not wanting.any():
        notes.append(f"Waits and give-ups are left out: no ticket of the log wants {playlist}.")
    ended, once = wanting & (log.status != SEARCHING), np.ones(len(log))
    gave_up = np.isin(log.status, (CANCELLED, EXPIRED)).astype(float)
    return {
        "wait_s": _known(ended, log.queued_at, log.skill, log.waited_s, once),
        "gave_up": _known(ended, log.queued_at, log.skill, gave_up, once),
    }


def _known(among: Array, at: Array, skill: Array, amount: Array, base: Array) -> Events:
    rows = among & ~np.isnan(amount)
    return Events(at[rows], skill[rows], amount[rows], base[rows])
