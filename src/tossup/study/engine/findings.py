"""Tests each factor against each outcome, adjusted for the covariates and the other factors."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.core.measures import SIGNED_MEASURES
from tossup.core.text import plain_name
from tossup.study.engine.data.observations import (
    LOSING_STREAK,
    PERSONAL_GAP,
    TEAM_GAP,
    Observations,
)
from tossup.study.engine.statistics.buckets import Buckets, bucketed, in_deciles
from tossup.study.engine.statistics.curves import Bucket, curve, means_by
from tossup.study.engine.statistics.regression import Clusters, Design, LinearModel, PartialFit
from tossup.study.engine.statistics.shapes import flatness_p_value, straight_line
from tossup.study.engine.statistics.verdicts import MATTERS, Judgement, holm, judge

OTHER_GAP = {TEAM_GAP: PERSONAL_GAP, PERSONAL_GAP: TEAM_GAP}

# A factor and the covariate that would absorb its effect, which is then left out of the model.
_OVERLAPPING = {"region": "hour", "games_played": "experience", "playlist": "mode"}
_COVARIATE = "\x00"  # a prefix that no factor's name can have
_PAST_QUITS = _COVARIATE + "past_quits"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """`alone` judges one gap with the other gap held fixed. `p_value` has Holm's correction."""

    factor: str
    outcome: str
    rows: int
    events: int
    p_value: float
    judgement: Judgement
    alone: Judgement | None
    raw_slope: Estimate | None
    curve: list[Bucket]


class _PartialFits(NamedTuple):
    raw: PartialFit
    adjusted: PartialFit
    alone: PartialFit | None


def covariate_design(data: Observations, more: Mapping[str, Buckets]) -> Design:
    """The design of the terms in `more`, and of each covariate that repeats none of them."""
    named = {data.factors[name].source or plain_name(name) for name in more if name != _PAST_QUITS}
    hidden = named | {_OVERLAPPING.get(name) for name in named}
    kept = {_COVARIATE + name: c for name, c in data.covariates.items() if name not in hidden}
    sloped = {name: in_deciles(c.values) for name, c in kept.items() if c.labels is None}
    groups = {name: c.values for name, c in kept.items() if c.labels is not None}
    return Design({**more, **sloped}, groups)


def find(
    data: Observations,
    clusters: Clusters,
    min_effect: float,
    threads: Executor,
    progress: Callable[[float], None],
) -> list[Finding]:
    """The findings, ordered by how many events each factor accounts for."""
    binned = dict(zip(data.factors, threads.map(bucketed, data.factors.values()), strict=True))
    quit_rate = data.past_quit_rate
    past_quits = {} if quit_rate is None else {_PAST_QUITS: in_deciles(quit_rate)}
    # A post-match factor may result from the outcome, so no other factor is adjusted for it.
    before = {name: bins for name, bins in binned.items() if not data.factors[name].known_after}
    common = covariate_design(data, before | past_quits) if before else None
    designs = {
        name: common
        if common and name in before
        else covariate_design(data, before | past_quits | {name: bins})
        for name, bins in binned.items()
    }
    progress(0.2)

    def fit_outcome(outcome: str) -> dict[tuple[str, str], _PartialFits]:
        fits = {d: LinearModel(d, data.outcomes[outcome], clusters) for d in set(designs.values())}
        found = {}
        for factor, bins in binned.items():
            fit, other_gap = fits[designs[factor]], OTHER_GAP.get(factor)
            others = _controls(factor, designs[factor].columns)
            found[factor, outcome] = _PartialFits(
                LinearModel(Design({factor: bins}), data.outcomes[outcome], clusters).partial(
                    factor
                ),
                fit.partial(factor, others),
                fit.partial(factor, [*others, other_gap])
                if other_gap and other_gap in binned
                else None,
            )
        return found

    evidence = {k: e for part in threads.map(fit_outcome, data.outcomes) for k, e in part.items()}
    progress(0.9)
    won = {
        name: None if data.wins is None else means_by(c, data.wins) for name, c in binned.items()
    }
    p_values = holm([flatness_p_value(one.adjusted) for one in evidence.values()])
    findings = [
        _finding(factor, outcome, one, p_value, min_effect, won[factor])
        for ((factor, outcome), one), p_value in zip(evidence.items(), p_values, strict=True)
    ]
    return _ranked(findings)


def _controls(factor: str, terms: Iterable[str]) -> list[str]:
    """The terms to adjust for. The two gaps are collinear, so neither is adjusted for the other.

    Habitual quitters lose more, so the quit history confounds a losing streak. For other factors it
    is a mediator: a bad ping caused the earlier quits too, so adjusting would hide its effect.
    """
    left_out = {factor, OTHER_GAP.get(factor), None if factor == LOSING_STREAK else _PAST_QUITS}
    return [term for term in terms if term not in left_out]


def _finding(
    factor: str,
    outcome: str,
    evidence: _PartialFits,
    p_value: float,
    min_effect: float,
    won: Array | None,
) -> Finding:
    raw, adjusted, alone = evidence
    signed = factor in SIGNED_MEASURES
    slope = straight_line(raw) if raw.buckets.labels is None else None
    alone_p_value = len(OTHER_GAP) * flatness_p_value(alone) if alone else 1.0  # Bonferroni
    return Finding(
        factor=factor,
        outcome=outcome,
        rows=int(raw.rows.sum()),
        events=int(raw.events.sum()),
        p_value=p_value,
        judgement=judge(adjusted, p_value, min_effect, signed),
        alone=judge(alone, alone_p_value, min_effect, signed) if alone else None,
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
