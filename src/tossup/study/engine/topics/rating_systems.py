"""Rating systems side by side. A noisy rating flattens every curve (regression dilution)."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import PERSONAL_GAP, TEAM_GAP, Observations
from tossup.study.engine.statistics.buckets import in_deciles
from tossup.study.engine.statistics.curves import means_by, raw_rates, tidy
from tossup.study.engine.statistics.regression import Clusters, Design, LinearModel
from tossup.study.engine.statistics.shapes import flatness_p_value, straight_line
from tossup.study.engine.statistics.verdicts import MATTERS, judge

SKILL = "skill"

# How much the win rate must rise between the 10th and 90th percentiles of the gap. This is about
# what a rating gives whose favourites win 55% of the time.
_MIN_WIN_RISE = 0.15
# The same over a gap as wide as the players' own spread, which a tight matchmaker cannot shrink.
_MIN_WIN_RISE_PER_SD = 0.25


@dataclass(frozen=True, slots=True)
class GapDecile:
    percentile: float
    gap: float
    rows: int
    won: float
    rate: Estimate


@dataclass(frozen=True, slots=True)
class SystemCurve:
    """An outcome's unadjusted rate by decile of the gap."""

    factor: str
    outcome: str
    effect: Estimate | None
    flat: bool
    points: list[GapDecile]


@dataclass(frozen=True, slots=True)
class SystemResult:
    name: str
    favourite_wins: float | None
    win_rise: Estimate | None
    weak: bool
    warning: str | None
    curves: list[SystemCurve]


def compare_systems(
    ratings: Mapping[str, Array],
    lineups: Lineups,
    data: Observations,
    clusters: Clusters,
    min_effect: float,
    gaps_matter: bool,
    threads: Executor,
) -> list[SystemResult]:
    """The first rating is the one that was studied, and `gaps_matter` is what the study found."""

    def measure(name: str) -> SystemResult:
        return _measure(name, ratings[name], lineups, data, clusters, min_effect)

    systems = list(threads.map(measure, ratings))
    flat = [all(curve.flat for curve in system.curves) for system in systems]
    flat[0] = not gaps_matter
    return [_add_warning(one, is_flat, systems) for one, is_flat in zip(systems, flat, strict=True)]


def _measure(
    name: str,
    skill: Array,
    lineups: Lineups,
    data: Observations,
    clusters: Clusters,
    min_effect: float,
) -> SystemResult:
    assert data.wins is not None
    gaps = {TEAM_GAP: lineups.team_gaps(skill), PERSONAL_GAP: lineups.personal_gaps(skill)}
    gaps = {factor: values for factor, values in gaps.items() if not np.isnan(values).all()}
    if not gaps:
        return SystemResult(name, None, None, False, None, [])
    designs = {factor: Design({factor: in_deciles(values)}) for factor, values in gaps.items()}
    curves, tests = [], len(gaps) * len(data.outcomes)
    for factor, design in designs.items():
        bins = design.buckets[factor]
        won = means_by(bins, data.wins)
        for outcome, events in data.outcomes.items():
            raw = LinearModel(design, events, clusters).partial(factor)
            verdict = judge(raw, tests * flatness_p_value(raw), min_effect, signed=True).verdict
            middles = 100 * (np.cumsum(raw.rows) - raw.rows / 2) / max(raw.rows.sum(), 1)
            points = [
                GapDecile(
                    float(middles[at]), tidy(bins.centres[at]), int(raw.rows[at]), won[at], rate
                )
                for at, rate in enumerate(raw_rates(raw))
                if rate
            ]
            line = straight_line(raw)
            effect = raw.estimate(line.rise(*bins.span)) if line else None
            curves.append(SystemCurve(factor, outcome, effect, verdict != MATTERS, points))

    deciding = max(gaps, key=lambda factor: factor == TEAM_GAP)
    ahead = gaps[deciding] < 0
    favourite_wins = float(data.wins[ahead].mean(dtype=float)) if ahead.any() else None
    winning = LinearModel(designs[deciding], data.wins, clusters).partial(deciding)
    if (line := straight_line(winning)) is None:
        return SystemResult(name, favourite_wins, None, False, None, curves)
    low, high = winning.buckets.span
    rise = winning.estimate(line.rise(high, low))
    rise_per_sd = rise.high / (high - low) * np.nanstd(skill, dtype=float)
    weak = bool(rise.value < _MIN_WIN_RISE and rise_per_sd < _MIN_WIN_RISE_PER_SD)
    return SystemResult(name, favourite_wins, rise, weak, None, curves)


def _add_warning(system: SystemResult, flat: bool, systems: Sequence[SystemResult]) -> SystemResult:
    wins = f"its favourites win {system.favourite_wins or 0.5:.0%} of the time"
    if better := next((other for other in systems if _outperforms(other, system)), None):
        warning = (
            f"The curves of {system.name} are {'flat' if flat else 'flatter'} because it is the "
            f"weaker rating on these matches: {wins}, against {better.favourite_wins:.0%} for "
            f"{better.name}. Trust the curves of {better.name}."
        )
        return replace(system, weak=True, warning=warning)
    if not flat or system.win_rise is None or system.win_rise.value >= _MIN_WIN_RISE:
        return system
    if system.weak:
        retry = " Add --column skill= to have Tossup rate the matches." * (system.name == SKILL)
        warning = (
            f"The curves of {system.name} are flat, but so is its win rate: {wins}, which is "
            f"little for gaps this wide. It is a weak rating, so players may well "
            f"mind gaps.{retry}"
        )
    else:
        warning = (
            f"The curves of {system.name} are flat, but its gaps here are too narrow, or too few, "
            f"to decide matches: {wins}. Wider gaps may still matter."
        )
    return replace(system, warning=warning)


def _outperforms(one: SystemResult, other: SystemResult) -> bool:
    """Whether `one` predicts results significantly better, and shows a steeper curve."""
    if not (one.win_rise and other.win_rise and one.favourite_wins):
        return False
    theirs = {(curve.factor, curve.outcome): curve.effect for curve in other.curves}
    return one.win_rise.low > other.win_rise.high and any(
        curve.effect.low > max(flatter.high, 0)
        for curve in one.curves
        if curve.effect and (flatter := theirs.get((curve.factor, curve.outcome)))
    )
