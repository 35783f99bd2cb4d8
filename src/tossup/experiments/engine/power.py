"""How long an experiment must run, judged by how much a past history's blocks vary."""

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
from tossup.experiments.engine.blocks import Grid, events_of, named, skills_of, times_of
from tossup.experiments.engine.plan import FEWEST_BLOCKS, MAX_BLOCKS, Outcome
from tossup.experiments.engine.switchback import LEVEL, Totals, adjusted, bands, horizons, rhythm_of
from tossup.study.engine.data.observations import Records

_POWER = 0.8
# Satterthwaite's degrees of freedom: a moving average of coins has 1.5 in each window's length,
# over which its squares add up to a quarter.
_FREEDOM_PER_SPREAD = 6
# Chance signs of carry-over lengthen some horizons. Without this, simulated plans kept their
# promise in about 70% of runs.
_TAIL_ALLOWANCE = 1.12


@dataclass(frozen=True)
class Past:
    """Its promises suppose that the effect is over within the usual horizon."""

    usual: float
    noise: float  # see noise_of
    block_s: float
    days: float
    deciles: list[float] | None
    notes: list[str]

    def days_to_see(self, effect: float) -> float:
        if (finest := self._smallest_in(MAX_BLOCKS)) > effect:
            return MAX_BLOCKS * (finest / effect) ** 2 * self.block_s / DAY_S
        lengths = range(FEWEST_BLOCKS, MAX_BLOCKS + 1)
        enough = bisect_left(lengths, True, key=lambda blocks: self._smallest_in(blocks) <= effect)
        return lengths[enough] * self.block_s / DAY_S

    def smallest_seen(self, days: float) -> float:
        return self._smallest_in(round(days * DAY_S / self.block_s))

    def _smallest_in(self, blocks: int) -> float:
        horizon = horizons(self.block_s, blocks)[0]
        rhythm = rhythm_of(self.block_s * np.arange(blocks), horizon)
        root, basis, _ = adjusted(rhythm, Totals(np.zeros(len(rhythm)), np.ones(len(rhythm))))
        left_by_lags = 1 - len(bands(range(1, horizon + 1))) / len(root)
        spread = _spread(root, basis, horizon) * left_by_lags
        freedom = _FREEDOM_PER_SPREAD * spread
        errors = stdtrit(freedom, 1 - LEVEL / 2) + stdtrit(freedom, _POWER)
        return float(_TAIL_ALLOWANCE * errors * self.noise / math.sqrt(spread))


def noise_of(times: Array, totals: Totals) -> float:
    """The deviation of independent, equal blocks that would blur a total effect as much as these.

    Slow drifts count for more than their size, since the exposure is slow too.
    """
    horizon = horizons(times[1] - times[0], len(times))[0]
    kept = Totals(*(part[horizon:] for part in totals))
    root, basis, rates = adjusted(rhythm_of(times, horizon), kept)
    if np.count_nonzero(root) <= basis.shape[1]:
        raise InputError("the history has too few busy blocks to plan by; give a longer one")
    chance = _variance_over_schedules(root * rates, horizon)
    return math.sqrt(chance / _spread(root, basis, horizon) / kept.base.mean())


def _spread(root: Array, basis: Array, horizon: int) -> float:
    """The exposure's weighted sum of squares without the rhythm, as a mean over schedules."""
    in_rhythm = sum(_variance_over_schedules(root * term, horizon) for term in basis.T)
    return float(root @ root) / 4 / (horizon + 1) - in_rhythm


def _variance_over_schedules(weights: Array, horizon: int) -> float:
    """Of the weighted sum of the blocks' exposures. A fair coin's is a quarter."""
    by_coin = np.convolve(weights, np.full(horizon + 1, 1 / (horizon + 1)))
    return float(by_coin @ by_coin) / 4


def study_the_past(
    records: Records,
    tickets: TicketLog | None,
    playlist: str,
    outcome: Outcome,
    block_s: float,
    washout_s: float,
    stop_s: float,
) -> Past:
    at, playlists, notes = times_of(records), records.labels.get("playlist"), list[str]()
    if np.isnan(at).all():
        raise InputError("planning needs the time of each past match, in the column started_at")
    ours, remarks = named(playlists, playlist, len(at)), list[str]()
    if not ours.any():
        ours = np.ones(len(at), bool)
        if playlists and playlists.labels:
            notes.append(f"The history has no match of {playlist}, so all its matches stand in.")
    events = events_of(records, ours & ~np.isnan(at), tickets, playlist, stop_s, remarks)
    if outcome not in events:
        raise InputError(f"the history says nothing of {outcome}. {' '.join(remarks)}")
    first, last = events[outcome].at.min() / block_s, events[outcome].at.max() / block_s
    count = min(round(last) - round(first), MAX_BLOCKS)
    grid = Grid((round(last) - count) * block_s, block_s, count, washout_s)
    totals = grid.totals(events[outcome])
    if (known := int(np.count_nonzero(totals.base))) < FEWEST_BLOCKS:
        raise InputError(
            f"the history has {outcome} for {count_of(known, 'block')}, and planning needs "
            f"{FEWEST_BLOCKS}; give a longer one"
        )
    if not totals.amount.any():
        raise InputError(f"{outcome} is 0 throughout the history; check that it is recorded")
    days, skills = count * block_s / DAY_S, skills_of(records)[ours].astype(float)
    edges = None if np.isnan(skills).all() else np.nanquantile(skills, np.arange(1, 10) / 10)
    return Past(
        usual=float(totals.amount.sum() / totals.base.sum()),
        noise=noise_of(grid.times, totals),
        block_s=block_s,
        days=days,
        deciles=None if edges is None else [float(f"{edge:.5g}") for edge in edges],
        notes=notes,
    )
