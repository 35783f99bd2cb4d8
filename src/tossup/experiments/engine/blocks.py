"""From a history and a ticket log to block totals, after checking that they follow the plan."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.text import count_of, listed, plain_name, split_list
from tossup.core.ticket_log import CANCELLED, EXPIRED, SEARCHING, TicketLog
from tossup.experiments.engine.plan import Outcome, Plan
from tossup.experiments.engine.switchback import Totals
from tossup.study.engine.data.factors import lineups_of, observe, seconds_in_match
from tossup.study.engine.data.observations import QUIT, STOP, WAIT, Column, FullHistory

_HOUR = 3600.0
_LATE_S = 300.0  # a match starts this long at most after it formed, as a server must be found
_EARLY_S = 60.0  # how far a game server's clock may be behind
_MAX_SKIPPED_SHARE = 0.01  # more rows with the wrong arm mean the wrong plan, not a few bad rows
_COMPLETE_SHARE = 0.9  # of a last block, for it to count, as no match need start at its very end


class Events(NamedTuple):
    """Rows that count towards one outcome. Without a `base`, the outcome is a count per hour."""

    at: Array
    skill: Array
    amount: Array
    base: Array | None


@dataclass(frozen=True, eq=False)
class BlockGrid:
    """Consecutive blocks. The first `washout_s` of each is left out."""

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


def times_of(records: FullHistory) -> Array:
    """For each row."""
    return lineups_of(records.history).match_to_rows(records.history.matches["time"])


def skills_of(records: FullHistory) -> Array:
    unknown = np.full(len(records.history.rows), np.nan)
    return records.history.recorded_ratings.get("skill", unknown)


def rows_named(column: Column | None, name: str, rows: int) -> Array:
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
    records: FullHistory,
    included: Array,
    tickets: TicketLog | None,
    playlist: str,
    stop_s: float,
    notes: list[str],
) -> dict[Outcome, Events]:
    """`included` marks the rows to count. A match in any playlist shows that there was no stop."""
    at, skill, remarks = times_of(records), skills_of(records), list[str]()
    data = observe(records, skill, stop_s, tickets, remarks)
    notes += [one for one in remarks if one.startswith(("Quits", "Stops", "The ticket log"))]
    waits = data.factors[WAIT].values if WAIT in data.factors else np.full(len(at), np.nan)
    quits, ones = data.outcomes.get(QUIT, np.zeros(len(at))), np.ones(len(at))
    playing = seconds_in_match(records.history, lineups_of(records.history), quits)

    found: dict[Outcome, Events] = {}
    if QUIT in data.outcomes:
        found["quit"] = _known(included, at, skill, quits, ones)
    if STOP in data.outcomes:
        found["stop"] = _known(included, at, skill, data.outcomes[STOP], ones)
        hours = (playing + np.nan_to_num(waits)) / _HOUR
        if playing.any():
            timed = included & (playing > 0)
            found["stops_per_hour"] = _known(timed, at, skill, data.outcomes[STOP], hours)
        else:
            notes.append("Stops per player-hour are left out: the history has no duration_s.")
    if tickets is not None:
        found |= _from_tickets(tickets, playlist, notes)
    elif WAIT in data.factors:
        found["wait_s"] = _known(included, at, skill, waits, ones)
        notes.append("Without --tickets, waits count only the matched, and give-ups are left out.")
    else:
        notes.append("Waits and give-ups are left out: give a ticket log with --tickets.")
    found["matches"] = Events(at[included], skill[included], ones[included], None)
    return {outcome: events for outcome, events in found.items() if len(events.at)}


def _from_tickets(log: TicketLog, playlist: str, notes: list[str]) -> dict[Outcome, Events]:
    """A ticket belongs to the block in which it queued."""
    wanting = rows_named(Column(log.request, log.requests), playlist, len(log)) | (log.request < 0)
    if not wanting.any():
        notes.append(f"Waits and give-ups are left out: no ticket of the log wants {playlist}.")
    ended, ones = wanting & (log.status != SEARCHING), np.ones(len(log))
    gave_up = np.isin(log.status, (CANCELLED, EXPIRED)).astype(float)
    return {
        "wait_s": _known(ended, log.queued_at, log.skill, log.waited_s, ones),
        "gave_up": _known(ended, log.queued_at, log.skill, gave_up, ones),
    }


def _known(among: Array, at: Array, skill: Array, amount: Array, base: Array) -> Events:
    rows = among & ~np.isnan(amount)
    return Events(at[rows], skill[rows], amount[rows], base[rows])


class Coverage(NamedTuple):
    rows: Array
    blocks: range  # the whole ones


def covered_by(records: FullHistory, plan: Plan, skip_bad: bool, notes: list[str]) -> Coverage:
    at, labels = times_of(records), records.labels
    if np.isnan(at).all():
        raise InputError("an experiment needs the time of each match, in the column started_at")
    tagged = _rows_of(records, plan)
    is_a, is_b = (rows_named(labels.get("arm"), arm, len(at)) for arm in "AB")
    late_s = _LATE_S + max(plan.a.queue.ready_check_s, plan.b.queue.ready_check_s)
    lags = 0, min(plan.block_s / 2, max(late_s, plan.washout_s)), -min(plan.block_s / 10, _EARLY_S)
    on_time, late, early = (_agrees_with_plan(plan, at - lag, is_a, is_b) for lag in lags)
    if wrong := int(np.sum(contrary := tagged & ~(on_time | late | early))):
        if not ((few := wrong <= _MAX_SKIPPED_SHARE * tagged.sum()) and skip_bad):
            raise _contradiction(records, plan, contrary, few)
        notes.append(f"Left out for an arm that contradicts the plan: {count_of(wrong, 'row')}.")
    rows = tagged & on_time
    if not rows.any():
        raise InputError(f"the history has no match within the blocks of {plan.name}")

    first, last = at[rows].min(), at[rows].max()
    others = rows_named(labels.get("playlist"), plan.a.name, len(at)) & ~tagged
    if untagged := int(np.sum(others & (at > first) & (at < last))):
        notes.append(f"Left out for having no arm: {count_of(untagged, 'row')} of {plan.a.name}.")
    until = min(np.nanmax(at), plan.ends_at)
    went_on_without = (others & (at > last) & (at < plan.ends_at - plan.block_s)).any()
    if went_on_without or not reaches(at[rows], until, plan.block_s):
        until = last
    end = plan.block_at(until + (1 - _COMPLETE_SHARE) * plan.block_s)
    began_without = (others & (at > plan.starts_at + lags[1]) & (at < first)).any()
    if not began_without and reaches(-at[rows], -plan.starts_at, plan.block_s):
        first = plan.starts_at  # blocks in which nobody got a match count too
    return Coverage(rows, range(plan.block_at(first), min(end, len(plan.schedule))))


def reaches(times: Array, end: float, block_s: float) -> bool:
    """Whether the data reach `end`: the gap before it is like their longest quiet spell."""
    return bool(end - times.max() <= block_s + 1.5 * np.diff(np.sort(times)).max(initial=0))


def format_time(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def _rows_of(records: FullHistory, plan: Plan) -> Array:
    arms, experiments = records.labels.get("arm"), records.labels.get("experiment")
    if arms is None or not arms.labels:
        raise InputError(
            f"no match of the history has an arm. Check that {plan.name} was started, and that "
            f"the history reaches past {format_time(plan.starts_at)}"
        )
    if experiments is None or not experiments.labels:
        return np.asarray(arms.values >= 0)
    if not (rows := rows_named(experiments, plan.name, len(arms.values))).any():
        known = listed(experiments.labels[:10])
        raise InputError(f"the history has matches of {known}, but none of {plan.name}")
    return rows


def _agrees_with_plan(plan: Plan, at: Array, is_a: Array, is_b: Array) -> Array:
    block = np.nan_to_num((at - plan.starts_at) // plan.block_s, nan=-1)
    arms = np.array([*plan.schedule, ""])[np.clip(block, -1, len(plan.schedule)).astype(int)]
    agrees: Array = (is_a & (arms == "A")) | (is_b & (arms == "B"))
    return agrees


def _contradiction(records: FullHistory, plan: Plan, wrong: Array, few: bool) -> InputError:
    history, arms = records.history, records.labels["arm"]
    row, matches = int(wrong.argmax()), lineups_of(history).match_to_rows(np.arange(len(history)))
    at, arm = times_of(records)[row], [*(arms.labels or ()), "none"][arms.values[row]]
    planned = "no time" if np.isnan(at) else f"{plan.arm_at(at) or 'no block'} at {format_time(at)}"
    return InputError(
        f"the arms of {count_of(len(np.unique(matches[wrong])), 'match', 'matches')} contradict "
        f"the plan: match {history.match_ids[matches[row]]!r:.60} has the arm {arm!r:.20}, and "
        f"the plan has {planned}. Check that this is the plan that ran, and that times are in UTC"
        + ("; --skip-bad leaves these out" if few else "")
    )
