"""Each factor against each outcome."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.core.playlist import SIGNED_MEASURES
from tossup.core.text import plain_name
from tossup.study.engine.data.observations import (
    LOSING_STREAK,
    PERSONAL_GAP,
    TEAM_GAP,
    Observations,
)
from tossup.study.engine.statistics.buckets import Buckets, bucketed, in_tenths
from tossup.study.engine.statistics.curves import Bucket, curve, means_by
from tossup.study.engine.statistics.regression import Clusters, Design, Fit, Partial
from tossup.study.engine.statistics.shapes import chance_of_shape, straight_line
from tossup.study.engine.statistics.verdicts import MATTERS, Judgement, holm, judge

TWINS = {TEAM_GAP: PERSONAL_GAP, PERSONAL_GAP: TEAM_GAP}

# Hours are counted region by region, so they would leave a region nothing to explain.
_OVERLAPPING = {"region": "hour", "games_played": "experience", "playlist": "mode"}
_BACKDROP = "\x00"
_HABIT = _BACKDROP + "habit"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """`alone` is the judgement of one gap with the other held fixed."""

    factor: str
    outcome: str
    rows: int
    events: int
    p_value: float
    judgement: Judgement
    alone: Judgement | None
    raw_slope: Estimate | None
    curve: list[Bucket]


class _Evidence(NamedTuple):
    raw: Partial
    adjusted: Partial
    alone: Partial | None


def backdrop_design(seen: Observations, more: Mapping[str, Buckets]) -> Design:
    """A factor is not adjusted for itself. The backdrop's terms are named apart from any factor."""
    named = {seen.factors[name].source or plain_name(name) for name in more if name != _HABIT}
    hidden = named | {_OVERLAPPING.get(name) for name in named}
    kept = {
        _BACKDROP + name: column for name, column in seen.backdrop.items() if name not in hidden
    }
    sloped = {name: in_tenths(c.values) for name, c in kept.items() if c.labels is None}
    groups = {name: c.values for name, c in kept.items() if c.labels is not None}
    return Design({**more, **sloped}, groups)


def find(
    seen: Observations,
    clusters: Clusters,
    smallest: float,
    threads: Executor,
    progress: Callable[[float], None],
) -> list[Finding]:
    """In order of the events that each factor accounts for."""
    cuts = dict(zip(seen.factors, threads.map(bucketed, seen.factors.values()), strict=True))
    habit = {} if seen.quit_habit is None else {_HABIT: in_tenths(seen.quit_habit)}
    # What is known only afterwards may follow from the outcome, so it adjusts nothing else.
    before = {name: cut for name, cut in cuts.items() if not seen.factors[name].known_after}
    usual = backdrop_design(seen, before | habit) if before else None
    designs = {
        name: usual
        if usual and name in before
        else backdrop_design(seen, before | habit | {name: cut})
        for name, cut in cuts.items()
    }
    progress(0.2)

    def weigh(outcome: str) -> dict[tuple[str, str], _Evidence]:
        fits = {one: Fit(one, seen.outcomes[outcome], clusters) for one in set(designs.values())}
        found = {}
        for factor, cut in cuts.items():
            fit, twin = fits[designs[factor]], TWINS.get(factor)
            others = _adjusters(factor, designs[factor].columns)
            found[factor, outcome] = _Evidence(
                Fit(Design({factor: cut}), seen.outcomes[outcome], clusters).partial(factor),
                fit.partial(factor, others),
                fit.partial(factor, [*others, twin]) if twin and twin in cuts else None,
            )
        return found

    evidence = {key: e for part in threads.map(weigh, seen.outcomes) for key, e in part.items()}
    progress(0.9)
    won = {name: None if seen.wins is None else means_by(c, seen.wins) for name, c in cuts.items()}
    chances = holm([chance_of_shape(one.adjusted) for one in evidence.values()])
    findings = [
        _finding(factor, outcome, one, chance, smallest, won[factor])
        for ((factor, outcome), one), chance in zip(evidence.items(), chances, strict=True)
    ]
    return _ranked(findings)


def _adjusters(factor: str, terms: Iterable[str]) -> list[str]:
    """The gaps overlap, so neither may explain the other away.

    Habitual quitters lose more, so a streak is adjusted for the player's earlier quits. No other
    factor is: a bad ping causes the earlier quits too, and they would take its credit.
    """
    left_out = {factor, TWINS.get(factor), None if factor == LOSING_STREAK else _HABIT}
    return [term for term in terms if term not in left_out]


def _finding(
    factor: str,
    outcome: str,
    evidence: _Evidence,
    chance: float,
    smallest: float,
    won: Array | None,
) -> Finding:
    raw, adjusted, alone = evidence
    signed = factor in SIGNED_MEASURES
    slope = straight_line(raw) if raw.buckets.labels is None else None
    return Finding(
        factor=factor,
        outcome=outcome,
        rows=int(raw.rows.sum()),
        events=int(raw.events.sum()),
        p_value=chance,
        judgement=judge(adjusted, chance, smallest, signed),
        alone=judge(alone, len(TWINS) * chance_of_shape(alone), smallest, signed)
        if alone
        else None,
        raw_slope=raw.estimate(slope.weights[0]) if slope else None,
        curve=curve(raw, adjusted, won),
    )


def _ranked(findings: list[Finding]) -> list[Finding]:
    def count(finding: Finding) -> float:
        judgement = finding.judgement
        if judgement.verdict != MATTERS or judgement.accounts_for is None:
            return 0.0
        return max(judgement.accounts_for.value, 1e-9)

    totals = {one.factor: 0.0 for one in findings}
    for one in findings:
        totals[one.factor] += count(one)
    order = sorted(totals, key=lambda factor: -totals[factor])
    return sorted(findings, key=lambda one: (order.index(one.factor), -count(one)))
