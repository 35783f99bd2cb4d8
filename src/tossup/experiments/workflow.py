"""From files to an experiment's plan, and to its analysis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import NormalDist

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist, team_sizes
from tossup.core.text import count_of
from tossup.experiments.engine.analysis import Analysis, analyze
from tossup.experiments.engine.plan import FEWEST_BLOCKS, MAX_BLOCKS, Outcome, Plan, draw_schedule
from tossup.experiments.engine.power import Past, study_the_past
from tossup.experiments.engine.switchback import LEAST_HORIZON_S, horizons
from tossup.rating.engine.records import CENTRE, DAY
from tossup.study.files import Logs

USUAL_DAYS = 14

_USUAL_SPREAD = 250


@dataclass(frozen=True, kw_only=True)
class Wish:
    """`effect` is in the outcome's own unit, or if `relative`, a share of its usual size."""

    name: str
    a: Playlist
    b: Playlist
    outcome: Outcome
    start: datetime
    block_s: float
    washout_s: float
    stop_s: float
    seed: int
    days: float | None = None
    effect: float | None = None
    relative: bool = False


@dataclass(frozen=True)
class Planned:
    plan: Plan
    past: Past | None
    effect: float | None
    notes: list[str]

    @property
    def days(self) -> float:
        return (self.plan.ends_at - self.plan.starts_at) / DAY

    @property
    def days_needed(self) -> float | None:
        return self.past.days_to_see(self.effect) if self.past and self.effect else None


def plan_experiment(wish: Wish, logs: Logs | None, progress: Callable[[float], None]) -> Planned:
    past, effect, notes = None, wish.effect, []
    deciles = [round(NormalDist(CENTRE, _USUAL_SPREAD).inv_cdf(n / 10)) for n in range(1, 10)]
    _plan(wish, FEWEST_BLOCKS, deciles)  # so that a mistake shows before the history is read
    if logs:
        timing = wish.block_s, wish.washout_s, wish.stop_s
        past = study_the_past(*logs.read(progress), wish.a.name, wish.outcome, *timing)
        effect = effect and effect * (past.usual if wish.relative else 1)
        notes += past.notes
        progress(1.0)
    if not (past and past.deciles):
        notes.append(
            f"With no past skills, the deciles suppose a bell curve of {CENTRE:g} ± "
            f"{_USUAL_SPREAD}. Give a --history that has a skill column to use your own."
        )
    days = wish.days or USUAL_DAYS
    if past and effect and not wish.days:
        needed = past.days_to_see(effect)
        days = 7 * math.ceil(needed / 7)  # so that every day of the week counts alike
        if days > (most := MAX_BLOCKS * wish.block_s / DAY):
            raise InputError(
                f"that effect takes {needed:,.0f} days to see, and a plan lasts {most:g} at most; "
                f"it would see an effect of {past.smallest_seen(most) / past.usual:.1%}"
            )
    blocks = round(days * DAY / wish.block_s)
    if not FEWEST_BLOCKS <= blocks <= MAX_BLOCKS:
        raise InputError(
            f"{days:g} days make {count_of(blocks, 'block')}, and a plan has from {FEWEST_BLOCKS} "
            f"to {MAX_BLOCKS:,}; change --days or --block-minutes"
        )
    plan = _plan(wish, blocks, (past and past.deciles) or deciles)
    if horizons(wish.block_s, blocks)[0] * wish.block_s < LEAST_HORIZON_S:
        notes.append(
            "This plan is too short to measure an hour of carry-over, so it can name no winner."
        )
    if plan.a == plan.b:
        notes.append("The two versions are the same, so any effect that is found is chance.")
    if team_sizes(plan.a) != team_sizes(plan.b):
        notes.append(f"B has other teams than A, so {plan.a.name} would change size by the hour.")
    return Planned(plan, past, effect, notes)


def analyze_experiment(plan: Plan, logs: Logs, progress: Callable[[float], None]) -> Analysis:
    records, tickets = logs.read(progress)
    analysis = analyze(plan, records, tickets, logs.request.skip_bad)
    progress(1.0)
    if skipped := records.history.skipped:
        left_out = f"Left out for a bad row: {count_of(skipped, 'match', 'matches')}."
        return replace(analysis, notes=[*analysis.notes, left_out])
    return analysis


def _plan(wish: Wish, blocks: int, deciles: list[int] | list[float]) -> Plan:
    """B takes A's name, which tickets ask for and ratings go by."""
    return Plan(
        name=wish.name,
        outcome=wish.outcome,
        start=wish.start,
        block_s=wish.block_s,
        washout_s=wish.washout_s,
        stop_s=wish.stop_s,
        deciles=tuple(deciles),
        seed=wish.seed,
        schedule=draw_schedule(wish.seed, blocks),
        a=wish.a,
        b=wish.b.model_copy(update={"name": wish.a.name}),
    )
