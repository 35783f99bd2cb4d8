"""Cost curves for a playlist, from the factors that matter.

A raw curve would make a stomp look cheap, as favourites quit less. So a cost is the excess over an
even match: never negative, and never falling on the way out from there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.curves import Points
from tossup.core.playlist import MEASURES, SIGNED_MEASURES, Playlist
from tossup.study.engine.data.observations import QUIT, STOP, TEAM_GAP, WAIT
from tossup.study.engine.findings import TWINS, Finding
from tossup.study.engine.statistics.verdicts import MATTERS, Judgement, corners

_SCALES_APART = 15


class Costs(NamedTuple):
    curves: dict[str, Points]
    notes: list[str]


def proposed_costs(findings: Sequence[Finding], playlist: Playlist) -> Costs:
    """The curves to replace. The outcomes of one factor add up."""
    mattering = [one for one in findings if one.judgement.verdict == MATTERS]
    priced = [one for one in mattering if _can_price(one.factor, playlist)]
    curves, notes = {}, []
    for factor in dict.fromkeys(one.factor for one in mattering):
        parts = [part for one in priced if one.factor == factor if (part := _credit(one, priced))]
        if factor == WAIT:
            notes.append("The wait curve is your price on time, so it stays as it is.")
        elif not _can_price(factor, playlist):
            notes.append(f"{factor} matters, but this playlist cannot put a cost on it.")
        elif not parts and factor in TWINS:
            notes.append(f"{factor} keeps its curve: {TWINS[factor]} accounts for its effect.")
        elif points := _cost_curve(parts, factor in SIGNED_MEASURES):
            curves[factor] = points
            if _on_another_scale(factor, points, playlist):
                notes.append(
                    f"The history's {factor} ends near {points[-1][0]:g}, far from the playlist's "
                    "numbers. Check that their skills are on one scale before you use the curve."
                )
        else:
            notes.append(f"{factor} keeps its curve: more of it drives nobody away.")
    for outcome in dict.fromkeys(one.outcome for one in priced):
        if outcome not in (QUIT, STOP):
            notes.append(f"The curves take {outcome} for a harm. If it is good, do not use them.")
    if (
        curves
        and (wait := playlist.costs.get(WAIT))
        and (len(wait) < 2 or wait[-1][1] == wait[-2][1])
    ):
        notes.append(
            f"The wait curve levels off at {wait[-1][1]:g}, so a match that costs its players more "
            "than that is never made. End it on a rising slope if everyone should play in the end."
        )
    return Costs(curves, notes)


def excess_curves(findings: Sequence[Finding]) -> dict[str, Points]:
    """What each factor that matters adds to the chance of these findings' outcomes."""
    mattering = [one for one in findings if one.judgement.verdict == MATTERS]
    curves = {}
    for factor in dict.fromkeys(one.factor for one in mattering):
        parts = [p for one in mattering if one.factor == factor if (p := _credit(one, mattering))]
        if points := _cost_curve(parts, factor in SIGNED_MEASURES):
            curves[factor] = points
    return curves


def _can_price(factor: str, playlist: Playlist) -> bool:
    if factor == "host_latency":
        return playlist.hosting == "peer"
    return factor in MEASURES and not (factor == TEAM_GAP and playlist.teams == "ffa")


def _on_another_scale(factor: str, points: Points, playlist: Playlist) -> bool:
    """As with TrueSkill's numbers in the history, and a preset's in the playlist."""
    if factor not in TWINS or not (old := playlist.costs.get(factor)):
        return False
    return not points[-1][0] / _SCALES_APART < old[-1][0] < points[-1][0] * _SCALES_APART


def _credit(finding: Finding, priced: Sequence[Finding]) -> tuple[Judgement, float] | None:
    """Where both gaps matter, each is charged its own part, or half if the data cannot tell."""
    pair = [
        one
        for one in priced
        if one.outcome == finding.outcome and one.factor in TWINS and finding.factor in TWINS
    ]
    if len(pair) < 2:
        return finding.judgement, 1.0
    if not any(one.alone and one.alone.verdict == MATTERS for one in pair):
        return finding.judgement, 0.5
    return (finding.alone, 1.0) if finding.alone and finding.alone.verdict == MATTERS else None


def _cost_curve(parts: Sequence[tuple[Judgement, float]], signed: bool) -> Points | None:
    lines = [(j.line, j.even, share) for j, share in parts if j.line and j.even is not None]
    if not lines:
        return None
    marks = [
        [even, *corners(line, *line.partial.buckets.centres[[0, -1]])] for line, even, _ in lines
    ]
    x = np.unique([float(f"{mark:.3g}") for some in marks for mark in (0.0, *some)])
    # Only a negative x tells a playlist that the curve keeps the sign.
    x = np.append(min(x[0], -1), x[x > min(x[0], -1)]) if signed else x[x >= 0]
    cost = np.zeros(len(x))
    for line, even, share in lines:
        excess = np.maximum(0, line.at(x) - line.at(even))
        above = np.maximum.accumulate(excess * (x > even))
        below = np.maximum.accumulate((excess * (x < 0))[::-1])[::-1]
        cost += share * (above + below)
    cost = np.round(cost, 4)
    if not cost.any():
        return None
    return _simplified(*_kept_rising(x, cost))


def _kept_rising(x: Array, cost: Array) -> tuple[Array, Array]:
    """The data are silent past their end, and a level curve would invite the widest gaps there."""
    start = x[cost == 0][-1]
    if start == x[-1]:
        return x, cost
    mean_slope = cost[-1] / (x[-1] - start)
    if (cost[-1] - cost[-2]) / (x[-1] - x[-2]) >= mean_slope / 2:
        return x, cost
    return np.append(x, float(f"{2 * x[-1] - start:.4g}")), np.append(
        cost, round(1.5 * cost[-1], 4)
    )


def _simplified(x: Array, cost: Array) -> Points:
    """Without the points in the middle of a level stretch, but for the even match."""
    inner = (cost[1:-1] != cost[:-2]) | (cost[1:-1] != cost[2:]) | (x[1:-1] == 0)
    kept = np.concatenate([[True], inner, [True]])
    return tuple(zip(x[kept].tolist(), cost[kept].tolist(), strict=True))
