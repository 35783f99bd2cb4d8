"""Rating systems side by side. A flat curve may say more about the rating than about players."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import PERSONAL_GAP, TEAM_GAP, Observations
from tossup.study.engine.statistics.buckets import in_tenths
from tossup.study.engine.statistics.curves import means_by, raw_rates, tidy
from tossup.study.engine.statistics.regression import Clusters, Design, Fit
from tossup.study.engine.statistics.shapes import chance_of_shape, straight_line
from tossup.study.engine.statistics.verdicts import MATTERS, judge

SKILL = "skill"

# How much the win rate must rise between the 10th and 90th percentiles of the gap. This is about
# what a rating gives whose favourites win 55% of the time.
_LEAST_WIN_RISE = 0.15
# The same over a gap as wide as the players' own spread, which a tight matchmaker cannot shrink.
_LEAST_WIN_POWER = 0.25


@dataclass(frozen=True, slots=True)
class Tenth:
    percentile: float
    gap: float
    rows: int
    won: float
    rate: Estimate


@dataclass(frozen=True, slots=True)
class SystemCurve:
    """Not adjusted."""

    factor: str
    outcome: str
    effect: Estimate | None
    flat: bool
    tenths: list[Tenth]


@dataclass(frozen=True, slots=True)
class System:
    name: str
    favourite_wins: float | None
    win_rise: Estimate | None
    weak: bool
    warning: str | None
    curves: list[SystemCurve]


def compare_systems(
    ratings: Mapping[str, Array],
    lineups: Lineups,
    seen: Observations,
    clusters: Clusters,
    smallest: float,
    gaps_matter: bool,
    threads: Executor,
) -> list[System]:
    """The first rating is the one that was studied, and `gaps_matter` is what the study found."""

    def measure(name: str) -> System:
        return _measure(name, ratings[name], lineups, seen, clusters, smallest)

    systems = list(threads.map(measure, ratings))
    flat = [all(curve.flat for curve in system.curves) for system in systems]
    flat[0] = not gaps_matter
    return [_warned(one, is_flat, systems) for one, is_flat in zip(systems, flat, strict=True)]


def _measure(
    name: str,
    skill: Array,
    lineups: Lineups,
    seen: Observations,
    clusters: Clusters,
    smallest: float,
) -> System:
    assert seen.wins is not None
    gaps = {TEAM_GAP: lineups.team_gaps(skill), PERSONAL_GAP: lineups.personal_gaps(skill)}
    gaps = {factor: values for factor, values in gaps.items() if not np.isnan(values).all()}
    if not gaps:
        return System(name, None, None, False, None, [])
    designs = {factor: Design({factor: in_tenths(values)}) for factor, values in gaps.items()}
    curves, tests = [], len(gaps) * len(seen.outcomes)
    for factor, design in designs.items():
        cut = design.buckets[factor]
        won = means_by(cut, seen.wins)
        for outcome, events in seen.outcomes.items():
            raw = Fit(design, events, clusters).partial(factor)
            verdict = judge(raw, tests * chance_of_shape(raw), smallest, signed=True).verdict
            middles = 100 * (np.cumsum(raw.rows) - raw.rows / 2) / max(raw.rows.sum(), 1)
            tenths = [
                Tenth(float(middles[at]), tidy(cut.centres[at]), int(raw.rows[at]), won[at], rate)
                for at, rate in enumerate(raw_rates(raw))
                if rate
            ]
            line = straight_line(raw)
            effect = raw.estimate(line.rise(*cut.span)) if line else None
            curves.append(SystemCurve(factor, outcome, effect, verdict != MATTERS, tenths))

    deciding = max(gaps, key=lambda factor: factor == TEAM_GAP)
    ahead = gaps[deciding] < 0
    favourite_wins = float(seen.wins[ahead].mean(dtype=float)) if ahead.any() else None
    winning = Fit(designs[deciding], seen.wins, clusters).partial(deciding)
    if (line := straight_line(winning)) is None:
        return System(name, favourite_wins, None, False, None, curves)
    low, high = winning.buckets.span
    rise = winning.estimate(line.rise(high, low))
    power = rise.high / (high - low) * np.nanstd(skill, dtype=float)
    weak = bool(rise.value < _LEAST_WIN_RISE and power < _LEAST_WIN_POWER)
    return System(name, favourite_wins, rise, weak, None, curves)


def _warned(system: System, flat: bool, systems: Sequence[System]) -> System:
    wins = f"its favourites win {system.favourite_wins or 0.5:.0%} of the time"
    if better := next((other for other in systems if _sees_more(other, system)), None):
        warning = (
            f"The curves of {system.name} are {'flat' if flat else 'flatter'} because it is the "
            f"weaker rating on these matches: {wins}, against {better.favourite_wins:.0%} for "
            f"{better.name}. Go by {better.name}."
        )
        return replace(system, weak=True, warning=warning)
    if not flat or system.win_rise is None or system.win_rise.value >= _LEAST_WIN_RISE:
        return system
    if system.weak:
        retry = " Add --column skill= to have Tossup rate the matches." * (system.name == SKILL)
        warning = (
            f"The curves of {system.name} are flat, but so is its win rate: {wins}, which is "
            f"little for gaps this wide. That is a weak rating, and no sign that players do not "
            f"mind gaps.{retry}"
        )
    else:
        warning = (
            f"The curves of {system.name} are flat, but its gaps here are too narrow, or too few, "
            f"to have decided much: {wins}. They say nothing of wider gaps."
        )
    return replace(system, warning=warning)


def _sees_more(one: System, other: System) -> bool:
    """It foresees results better, and shows a steeper curve."""
    if not (one.win_rise and other.win_rise and one.favourite_wins):
        return False
    theirs = {(curve.factor, curve.outcome): curve.effect for curve in other.curves}
    return one.win_rise.low > other.win_rise.high and any(
        curve.effect.low > max(flatter.high, 0)
        for curve in one.curves
        if curve.effect and (flatter := theirs.get((curve.factor, curve.outcome)))
    )
