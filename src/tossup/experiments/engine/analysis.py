"""The analysis of a switchback experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.text import count_of
from tossup.core.ticket_log import TicketLog
from tossup.experiments.engine.adherence import covered_by, reaches, spelt
from tossup.experiments.engine.attrition import Attrition, attrition_of
from tossup.experiments.engine.blocks import Events, Grid, by_decile, events_of
from tossup.experiments.engine.plan import FEWEST_BLOCKS, Arm, Outcome, Plan
from tossup.experiments.engine.switchback import (
    FEWEST_OF_AN_ARM,
    LEAST_HORIZON_S,
    LEVEL,
    Effect,
    Parts,
    Switchback,
    Totals,
)
from tossup.study.engine.data.observations import Records

_TRIMS = (0, 0.5, 1, 2)  # times the planned wash-out
_LATE_SHARE = 0.1


@dataclass(frozen=True)
class Result:
    """An effect is None where too few blocks have rows."""

    outcome: Outcome
    overall: Effect | None
    deciles: Sequence[Effect | None]


@dataclass(frozen=True, eq=False)
class Analysis:
    plan: Plan
    blocks: range
    finished: bool
    main: Effect
    parts: Parts | None  # of the main effect
    attrition: Sequence[Attrition]
    results: Sequence[Result]  # the main outcome's first
    tests: int  # what every effect but the main one is corrected for
    by_washout: Sequence[tuple[float, Effect]]
    times: Array
    totals: Totals  # of the main outcome
    warnings: Sequence[str]
    notes: Sequence[str]

    @property
    def leader(self) -> Arm | None:
        """The arm that the main interval favours."""
        if self.main.p_value >= LEVEL:
            return None
        return "B" if is_better(self.plan.outcome, self.main) else "A"

    @property
    def horizon_s(self) -> float:
        return self.main.horizon * self.plan.block_s

    @property
    def withheld(self) -> Literal["unfinished", "too_short", "attrition"] | None:
        """Why the leader is not the winner."""
        if not self.leader:
            return None
        if not self.finished:
            return "unfinished"
        if self.horizon_s < LEAST_HORIZON_S:
            return "too_short"
        losses = (loss for loss in self.attrition if loss.arm == self.leader)
        if any(loss.could_explain(self.plan.outcome, self.main) for loss in losses):
            return "attrition"
        return None

    @property
    def winner(self) -> Arm | None:
        return None if self.withheld else self.leader


def is_better(outcome: Outcome, effect: Effect) -> bool:
    return (effect.value > 0) == (outcome == "matches")


def analyze(plan: Plan, records: Records, tickets: TicketLog | None, skip_bad: bool) -> Analysis:
    notes: list[str] = []
    rows, blocks = covered_by(records, plan, skip_bad, notes)
    is_b = np.array([plan.schedule[block] == "B" for block in blocks], bool)
    if len(blocks) < FEWEST_BLOCKS:
        raise InputError(
            f"the history covers {count_of(len(blocks), 'whole block')} of {plan.name}, and an "
            f"analysis needs {FEWEST_BLOCKS}; the plan ends at {spelt(plan.ends_at)}"
        )
    events = events_of(records, rows, tickets, plan.a.name, plan.stop_s, notes)
    if plan.outcome not in events:
        raise InputError(f"the plan's main outcome is {plan.outcome}. {' '.join(notes)}")
    start = plan.starts_at + blocks.start * plan.block_s
    grid = Grid(start, plan.block_s, len(blocks), plan.washout_s)
    switchback, totals = Switchback(grid.times, is_b, plan.seed), grid.totals(events[plan.outcome])
    if (main := switchback.effect(totals)) is None:
        raise InputError(
            f"{plan.outcome} is known in {count_of(int(np.sum(totals.base > 0)), 'block')}, and "
            f"an analysis needs {FEWEST_BLOCKS}, with {FEWEST_OF_AN_ARM} of each arm and enough "
            "to tell the arms from the time of day"
        )

    known = reaches(events[plan.outcome].at, plan.ends_at, plan.block_s)
    finished = known and blocks.stop == len(plan.schedule)
    splits = {name: _split(grid, events[name], plan) for name in (plan.outcome, *events)}
    tests = sum(map(len, splits.values())) - 1
    if any(len(split) == 1 for split in splits.values()):
        notes.append("An outcome whose rows have no skill is not split by decile.")
    results = []
    for outcome, (overall, *deciles) in splits.items():
        effect = main if outcome == plan.outcome else switchback.effect(overall, tests)
        results.append(Result(outcome, effect, [switchback.effect(one, tests) for one in deciles]))
    trims = sorted({min(share * plan.washout_s, plan.block_s * 0.75) for share in _TRIMS})
    trimmed = (replace(grid, washout_s=trim).totals(events[plan.outcome]) for trim in trims)
    effects = zip(trims, map(switchback.effect, trimmed), strict=True)
    attrition = attrition_of(switchback, {name: split[0] for name, split in splits.items()})
    foreign = [note for note in notes if note.startswith("The ticket log")]
    return Analysis(
        plan=plan,
        blocks=blocks,
        finished=finished,
        main=main,
        parts=switchback.parts(totals, main.horizon),
        attrition=attrition,
        results=results,
        tests=tests,
        by_washout=[(trim, effect) for trim, effect in effects if effect],
        times=grid.times,
        totals=totals,
        warnings=_warnings(plan, blocks, finished) + foreign,
        notes=[note for note in notes if note not in foreign]
        + _on_who_stays(attrition)
        + _on_late_stops(events, grid, plan),
    )


def _split(grid: Grid, events: Events, plan: Plan) -> list[Totals]:
    """Overall, and then in each decile."""
    deciles = by_decile(events, plan.deciles)
    each = [grid.totals(events, deciles == at) for at in range(1, 11)] if deciles.any() else []
    return [grid.totals(events), *each]


def _warnings(plan: Plan, blocks: range, finished: bool) -> list[str]:
    warnings, planned = [], len(plan.schedule)
    if not finished:
        lack = f"{plan.outcome} is not yet known up to the end"
        if blocks.stop < planned:
            lack = f"its matches end at block {blocks.stop:,} of {planned:,}"
        warnings.append(
            f"The experiment is planned until {spelt(plan.ends_at)}, but {lack}. Stopping as soon "
            "as a result looks good finds effects that are not there, so decide nothing on these "
            "p-values."
        )
    if blocks.start > _LATE_SHARE * planned:
        warnings.append(
            f"The history lacks the first {blocks.start:,} of {planned:,} blocks. If the "
            "experiment did not start late, export all of it."
        )
    return warnings


def _on_who_stays(attrition: Sequence[Attrition]) -> list[str]:
    return [
        f"{loss.arm} sends more players away, at a cost of about {loss.share:.1%} of the play. "
        "What their absence does beyond the carry-over that was measured is in no interval here."
        for loss in attrition
    ]


def _on_late_stops(events: dict[Outcome, Events], grid: Grid, plan: Plan) -> list[str]:
    if "stop" not in events or events["stop"].at.max() >= events["matches"].at.max() - grid.block_s:
        return []
    return [f"Stops are not yet known for the history's last {plan.stop_s / 3600:g} hours."]
