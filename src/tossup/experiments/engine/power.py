"""Power analysis: how long an experiment must run, given how much a past history's blocks vary."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.history import DAY_S
from tossup.core.text import count_of
from tossup.core.ticket_log import TicketLog
from tossup.experiments.engine.blocks import BlockGrid, events_of, rows_named, skills_of, times_of
from tossup.experiments.engine.plan import FEWEST_BLOCKS, MAX_BLOCKS, Outcome
from tossup.experiments.engine.switchback import (
    ALPHA,
    Totals,
    bands,
    horizons,
    residualize,
    seasonality,
)
from tossup.study.engine.data.observations import FullHistory

_POWER = 0.8  # the convention
# Satterthwaite's degrees of freedom: a moving average of coins has 1.5 in each window's length,
# over which its squares add up to a quarter.
_DF_PER_SQUARES = 6
# False signs of carry-over lengthen some horizons. Without this allowance, simulated experiments
# had a power of about 70%.
_TAIL_ALLOWANCE = 1.12


@dataclass(frozen=True)
class PowerAnalysis:
    """What a past history implies, assuming that carry-over ends within the default horizon."""

    baseline: float
    block_sd: float  # see noise_of
    block_s: float
    days: float
    deciles: list[float] | None
    notes: list[str]

    def days_to_detect(self, effect: float) -> float:
        if (smallest := self._detectable_in(MAX_BLOCKS)) > effect:
            return MAX_BLOCKS * (smallest / effect) ** 2 * self.block_s / DAY_S
        lengths = range(FEWEST_BLOCKS, MAX_BLOCKS + 1)
        enough = bisect_left(lengths, True, key=lambda n: self._detectable_in(n) <= effect)
        return lengths[enough] * self.block_s / DAY_S

    def detectable_effect(self, days: float) -> float:
        return self._detectable_in(round(days * DAY_S / self.block_s))

    def _detectable_in(self, blocks: int) -> float:
        horizon = horizons(self.block_s, blocks)[0]
        terms = seasonality(self.block_s * np.arange(blocks), horizon)
        root, basis, _ = residualize(terms, Totals(np.zeros(len(terms)), np.ones(len(terms))))
        left_by_lags = 1 - len(bands(range(1, horizon + 1))) / len(root)
        squares = _exposure_squares(root, basis, horizon) * left_by_lags
        df = _DF_PER_SQUARES * squares
        errors = stdtrit(df, 1 - ALPHA / 2) + stdtrit(df, _POWER)
        return float(_TAIL_ALLOWANCE * errors * self.block_sd / math.sqrt(squares))


def effective_sd(times: Array, totals: Totals) -> float:
    """The effective standard deviation: that of independent blocks with the same standard error.

    Slow drifts count for more than their size, since the exposure is slow too.
    """
    horizon = horizons(times[1] - times[0], len(times))[0]
    kept = Totals(*(part[horizon:] for part in totals))
    root, basis, rates = residualize(seasonality(times, horizon), kept)
    if np.count_nonzero(root) <= basis.shape[1]:
        raise InputError("the history has too few busy blocks to plan by; give a longer one")
    variance = _variance_over_schedules(root * rates, horizon)
    return math.sqrt(variance / _exposure_squares(root, basis, horizon) / kept.base.mean())


def _exposure_squares(root: Array, basis: Array, horizon: int) -> float:
    """The exposure's weighted sum of squares without the seasonality, averaged over schedules."""
    seasonal = sum(_variance_over_schedules(root * term, horizon) for term in basis.T)
    return float(root @ root) / 4 / (horizon + 1) - seasonal


def _variance_over_schedules(weights: Array, horizon: int) -> float:
    """The variance of the weighted sum of the blocks' exposures. One fair coin's is 1/4."""
    by_coin = np.convolve(weights, np.full(horizon + 1, 1 / (horizon + 1)))
    return float(by_coin @ by_coin) / 4


def power_analysis(
    records: FullHistory,
    tickets: TicketLog | None,
    playlist: str,
    outcome: Outcome,
    block_s: float,
    washout_s: float,
    stop_s: float,
) -> PowerAnalysis:
    at, playlists, notes = times_of(records), records.labels.get("playlist"), list[str]()
    if np.isnan(at).all():
        raise InputError("planning needs the time of each past match, in the column started_at")
    included, remarks = rows_named(playlists, playlist, len(at)), list[str]()
    if not included.any():
        included = np.ones(len(at), bool)
        if playlists and playlists.labels:
            notes.append(f"The history has no match of {playlist}, so all its matches are used.")
    events = events_of(records, included & ~np.isnan(at), tickets, playlist, stop_s, remarks)
    if outcome not in events:
        raise InputError(f"the history has no data on {outcome}. {' '.join(remarks)}")
    first, last = events[outcome].at.min() / block_s, events[outcome].at.max() / block_s
    count = min(round(last) - round(first), MAX_BLOCKS)
    grid = BlockGrid((round(last) - count) * block_s, block_s, count, washout_s)
    totals = grid.totals(events[outcome])
    if (known := int(np.count_nonzero(totals.base))) < FEWEST_BLOCKS:
        raise InputError(
            f"the history has {outcome} for {count_of(known, 'block')}, and planning needs "
            f"{FEWEST_BLOCKS}; give a longer one"
        )
    if not totals.amount.any():
        raise InputError(f"{outcome} is 0 throughout the history; check that it is recorded")
    days, skills = count * block_s / DAY_S, skills_of(records)[included].astype(float)
    edges = None if np.isnan(skills).all() else np.nanquantile(skills, np.arange(1, 10) / 10)
    return PowerAnalysis(
        baseline=float(totals.amount.sum() / totals.base.sum()),
        block_sd=effective_sd(grid.times, totals),
        block_s=block_s,
        days=days,
        deciles=None if edges is None else [float(f"{edge:.5g}") for edge in edges],
        notes=notes,
    )
