"""Outcomes and mean factors by skill decile."""

import math
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate
from tossup.study.engine.data.observations import PERSONAL_GAP, PING, WAIT, Observations
from tossup.study.engine.statistics.buckets import decile_numbers, in_deciles
from tossup.study.engine.statistics.curves import means_by, raw_rates, tidy
from tossup.study.engine.statistics.regression import Clusters, Design, LinearModel


@dataclass(frozen=True, slots=True, kw_only=True)
class Decile:
    """Of rows, by the skill before the match. The factors are means."""

    decile: int
    skill: float
    rows: int
    won: float | None
    personal_gap: float | None
    ping: float | None
    wait: float | None
    rates: dict[str, Estimate | None]


def by_decile(data: Observations, skill: Array, clusters: Clusters) -> list[Decile]:
    bins = in_deciles(skill)
    design, rows = Design({"skill": bins}), np.bincount(bins.codes)
    rates = {
        outcome: raw_rates(LinearModel(design, events, clusters).partial("skill"))
        for outcome, events in data.outcomes.items()
    }
    columns = {
        name: column.values
        for name, column in data.factors.items()
        if name in (PERSONAL_GAP, PING, WAIT) and column.labels is None
    }
    means = {name: means_by(bins, values) for name, values in columns.items()}
    if data.wins is not None:
        means["won"] = means_by(bins, data.wins)

    def mean(name: str, at: int) -> float | None:
        return tidy(means[name][at]) if name in means and not math.isnan(means[name][at]) else None

    return [
        Decile(
            decile=number,
            skill=tidy(bins.centres[at]),
            rows=int(rows[at]),
            won=mean("won", at),
            personal_gap=mean(PERSONAL_GAP, at),
            ping=mean(PING, at),
            wait=mean(WAIT, at),
            rates={outcome: found[at] for outcome, found in rates.items()},
        )
        for at, number in enumerate(decile_numbers(bins))
    ]
