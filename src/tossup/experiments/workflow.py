"""From files to an experiment's plan, and to its analysis."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import NormalDist

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist, team_sizes
from tossup.core.text import count_of
from tossup.experiments.engine.analysis import SwitchbackAnalysis, analyze
from tossup.experiments.engine.plan import FEWEST_BLOCKS, MAX_BLOCKS, Outcome, Plan, draw_schedule
from tossup.experiments.engine.power import PowerAnalysis, power_analysis
from tossup.experiments.engine.switchback import MIN_HORIZON_S, horizons
from tossup.rating.engine.records import CENTRE, DAY
from tossup.study.engine.study import Progress
from tossup.study.files import Logs

DEFAULT_DAYS = 14  # two of each weekday

_DEFAULT_SKILL_SD = 250  # the standard deviation of skill that is assumed without a history


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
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
class PlanResult:
    plan: Plan
    power: PowerAnalysis | None
    effect: float | None
    notes: list[str]

    @property
    def days(self) -> float:
        return (self.plan.ends_at - self.plan.starts_at) / DAY

    @property
    def days_needed(self) -> float | None:
        return self.power.days_to_detect(self.effect) if self.power and self.effect else None


def plan_experiment(request: PlanRequest, logs: Logs | None, progress: Progress) -> PlanResult:
    power, effect, notes = None, request.effect, []
    deciles = [round(NormalDist(CENTRE, _DEFAULT_SKILL_SD).inv_cdf(n / 10)) for n in range(1, 10)]
    _plan(request, FEWEST_BLOCKS, deciles)  # so that a mistake shows before the history is read
    if logs:
        timing = request.block_s, request.washout_s, request.stop_s
        power = power_analysis(*logs.read(progress), request.a.name, request.outcome, *timing)
        effect = effect and effect * (power.baseline if request.relative else 1)
        notes += power.notes
        progress(1.0)
    if not (power and power.deciles):
        notes.append(
            f"With no past skills, the deciles assume a normal distribution of {CENTRE:g} ± "
            f"{_DEFAULT_SKILL_SD}. Give a --history that has a skill column to use your own."
        )
    days = request.days or DEFAULT_DAYS
    if power and effect and not request.days:
        needed = power.days_to_detect(effect)
        days = 7 * math.ceil(needed / 7)  # so that every day of the week counts alike
        if days > (most := MAX_BLOCKS * request.block_s / DAY):
            raise InputError(
                f"that effect takes {needed:,.0f} days to detect, and the longest plan, of "
                f"{most:g}, would detect {power.detectable_effect(most) / power.baseline:.1%}"
            )
    blocks = round(days * DAY / request.block_s)
    if not FEWEST_BLOCKS <= blocks <= MAX_BLOCKS:
        raise InputError(
            f"{days:g} days make {count_of(blocks, 'block')}, and a plan has from {FEWEST_BLOCKS} "
            f"to {MAX_BLOCKS:,}; change --days or --block-minutes"
        )
    plan = _plan(request, blocks, (power and power.deciles) or deciles)
    if horizons(request.block_s, blocks)[0] * request.block_s < MIN_HORIZON_S:
        notes.append(
            "This plan is too short to measure an hour of carry-over, so it can name no winner."
        )
    if plan.a == plan.b:
        notes.append("The two versions are the same, so any effect found is a false positive.")
    if team_sizes(plan.a) != team_sizes(plan.b):
        notes.append(f"B has other teams than A, so {plan.a.name} would change size by the hour.")
    return PlanResult(plan, power, effect, notes)


def analyze_experiment(plan: Plan, logs: Logs, progress: Progress) -> SwitchbackAnalysis:
    records, tickets = logs.read(progress)
    analysis = analyze(plan, records, tickets, logs.request.skip_bad)
    progress(1.0)
    if skipped := records.history.skipped:
        left_out = f"Left out for a bad row: {count_of(skipped, 'match', 'matches')}."
        return replace(analysis, notes=[*analysis.notes, left_out])
    return analysis


def _plan(request: PlanRequest, blocks: int, deciles: list[int] | list[float]) -> Plan:
    """B takes A's name, which tickets ask for and ratings go by."""
    return Plan(
        name=request.name,
        outcome=request.outcome,
        start=request.start,
        block_s=request.block_s,
        washout_s=request.washout_s,
        stop_s=request.stop_s,
        deciles=tuple(deciles),
        seed=request.seed,
        schedule=draw_schedule(request.seed, blocks),
        a=request.a,
        b=request.b.model_copy(update={"name": request.a.name}),
    )
