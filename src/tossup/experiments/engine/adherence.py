"""Which part of a plan a history covers, and whether its arms are those that the plan drew."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.text import count_of, listed
from tossup.experiments.engine.blocks import named, times_of
from tossup.experiments.engine.plan import Plan
from tossup.study.engine.data.factors import lineups_of
from tossup.study.engine.data.observations import Records

_LATE_S = 300.0  # a game server comes between forming a match and its start
_EARLY_S = 60.0  # and has a clock of its own
_MOST_SKIPPED = 0.01
_WHOLE = 0.9  # of the last block, as no match need start at its very end


class Covered(NamedTuple):
    rows: Array
    blocks: range  # the whole ones


def covered_by(records: Records, plan: Plan, skip_bad: bool, notes: list[str]) -> Covered:
    at, labels = times_of(records), records.labels
    if np.isnan(at).all():
        raise InputError("an experiment needs the time of each match, in the column started_at")
    tagged = _rows_of(records, plan)
    is_a, is_b = (named(labels.get("arm"), arm, len(at)) for arm in "AB")
    late_s = _LATE_S + max(plan.a.queue.ready_check_s, plan.b.queue.ready_check_s)
    lags = 0, min(plan.block_s / 2, max(late_s, plan.washout_s)), -min(plan.block_s / 10, _EARLY_S)
    on_time, late, early = (_planned(plan, at - lag, is_a, is_b) for lag in lags)
    if wrong := int(np.sum(contrary := tagged & ~(on_time | late | early))):
        if not skip_bad or wrong > _MOST_SKIPPED * tagged.sum():
            raise _contradiction(records, plan, contrary, wrong <= _MOST_SKIPPED * tagged.sum())
        notes.append(f"Left out for an arm that contradicts the plan: {count_of(wrong, 'row')}.")
    rows = tagged & on_time
    if not rows.any():
        raise InputError(f"the history has no match within the blocks of {plan.name}")

    first, last = at[rows].min(), at[rows].max()
    others = named(labels.get("playlist"), plan.a.name, len(at)) & ~tagged
    if strays := int(np.sum(others & (at > first) & (at < last))):
        notes.append(f"Left out for having no arm: {count_of(strays, 'row')} of {plan.a.name}.")
    until = min(np.nanmax(at), plan.ends_at)
    went_on_without = (others & (at > last) & (at < plan.ends_at - plan.block_s)).any()
    if went_on_without or not reaches(at[rows], until, plan.block_s):
        until = last
    end = plan.block_at(until + (1 - _WHOLE) * plan.block_s)
    began_without = (others & (at > plan.starts_at + lags[1]) & (at < first)).any()
    if not began_without and reaches(-at[rows], -plan.starts_at, plan.block_s):
        first = plan.starts_at  # blocks in which nobody got a match count too
    return Covered(rows, range(plan.block_at(first), min(end, len(plan.schedule))))


def reaches(times: Array, end: float, block_s: float) -> bool:
    """Whether the silence before the end is no longer than these rows' quietest hours explain."""
    return bool(end - times.max() <= block_s + 1.5 * np.diff(np.sort(times)).max(initial=0))


def spelt(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def _rows_of(records: Records, plan: Plan) -> Array:
    arms, experiments = records.labels.get("arm"), records.labels.get("experiment")
    if arms is None or not arms.labels:
        raise InputError(
            f"no match of the history has an arm. Check that {plan.name} was started, and that "
            f"the history reaches past {spelt(plan.starts_at)}"
        )
    if experiments is None or not experiments.labels:
        return np.asarray(arms.values >= 0)
    if not (rows := named(experiments, plan.name, len(arms.values))).any():
        known = listed(experiments.labels[:10])
        raise InputError(f"the history has matches of {known}, but none of {plan.name}")
    return rows


def _planned(plan: Plan, at: Array, is_a: Array, is_b: Array) -> Array:
    block = np.nan_to_num((at - plan.starts_at) // plan.block_s, nan=-1)
    arms = np.array([*plan.schedule, ""])[np.clip(block, -1, len(plan.schedule)).astype(int)]
    agrees: Array = (is_a & (arms == "A")) | (is_b & (arms == "B"))
    return agrees


def _contradiction(records: Records, plan: Plan, wrong: Array, few: bool) -> InputError:
    history, arms = records.history, records.labels["arm"]
    row, matches = int(wrong.argmax()), lineups_of(history).match_to_rows(np.arange(len(history)))
    at, arm = times_of(records)[row], [*(arms.labels or ()), "none"][arms.values[row]]
    planned = "no time" if np.isnan(at) else f"{plan.arm_at(at) or 'no block'} at {spelt(at)}"
    return InputError(
        f"the arms of {count_of(len(np.unique(matches[wrong])), 'match', 'matches')} contradict "
        f"the plan: match {history.match_ids[matches[row]]!r:.60} has the arm {arm!r:.20}, and "
        f"the plan has {planned}. Check that this is the plan that ran, and that times are in UTC"
        + "; --skip-bad leaves these out"
        * bool(few)
    )
