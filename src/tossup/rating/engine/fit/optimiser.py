"""Fits the parameters under which a replay best predicts its own matches.

This is a maximum a posteriori estimate. The prior holds each parameter near its default, and each
mode near the others, so a small history changes little. The search is Fisher scoring with a line
search. Its Jacobian comes from finite differences, which takes one replay for each parameter.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from scipy.special import log_ndtr

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.history import History, match_of_teams
from tossup.rating.engine.fit.free_parameters import (
    FreeParameter,
    baseline_parameters,
    mettle_parameters,
    to_document,
)
from tossup.rating.engine.models.base import RatingModel
from tossup.rating.engine.models.mettle.model import Mettle
from tossup.rating.engine.models.mettle.observations import MIN_PACE, hero_mean, win_correlation
from tossup.rating.engine.parameters import UNKNOWN_STAT_WEIGHT, RatingParameters
from tossup.rating.engine.ratings import MODELS
from tossup.rating.engine.state import RatingState

Progress: TypeAlias = Callable[[float], None]

MIN_MATCHES = 10  # with fewer, the defaults serve better
WINDOW_ROWS = 2_000_000  # a longer history is fitted on its latest matches, to bound the time

_MAX_STEPS = 12  # a bound on the time; the tolerance usually ends a fit first
_TOLERANCE = 0.05  # in log likelihood, far below any significant gain
# In prior deviations: the finite difference, and the longest step that the model is trusted for.
_DIFFERENCE, _MAX_STEP = 0.01, 2.0
_LINE_SEARCH = (1, 0.5, 0.2, 0.05)  # shares of a step, which are tried in parallel
_MIN_MARGINS = 30  # in a mode; fewer give too noisy a regression
_STAYED = 0.95  # of a match; a shorter absence may be only a slow load
_MIN_HERO_MATCHES = 10  # a mean from fewer is too noisy to list
_MAX_LISTED = 2000  # sides, and heroes' means, so that the file stays under its size limit


def fit_ratings(history: History, *, progress: Progress | None = None) -> RatingParameters:
    """The parameters of every model that suit a history. `progress` is told the share done."""
    if len(history) < MIN_MATCHES:
        raise InputError(
            f"a fit needs {MIN_MATCHES} matches or more, not {len(history)}; "
            "until then the defaults serve better"
        )
    report = progress or (lambda _: None)
    starts = history.teams["first_row"][history.matches["first_team"]]
    window = history[int(np.searchsorted(starts, len(history.rows) - WINDOW_ROWS)) :]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
        fitted = _fit_mettle(window, threads, lambda share: report(0.9 * share))
        for done, name in enumerate(("classic", "elo"), 1):
            fitted |= _fit_baseline(name, window, threads)
            report(0.9 + 0.05 * done)
    return RatingParameters(**fitted | _sides_and_heroes(RatingParameters(**fitted), history))


def _fit_mettle(history: History, threads: ThreadPoolExecutor, report: Progress) -> dict[str, Any]:
    # With a weight given for every stat, no z-score is scaled by its correlation with winning.
    plain = Mettle(RatingParameters(weights=dict.fromkeys(history.names.stats, 1.0)))
    slots = plain.state.allocate(history, plain.parameters)
    observed = plain.observe(history, slots)
    pairs = PairwiseLoss(history, observed.margins, observed.shares)

    def probits_for(document: dict[str, Any]) -> Array:
        model = Mettle(RatingParameters(**document), plain.state.copy())
        model.state.beliefs.sides["var"] = model.parameters.side_spread**2
        return pairs.probits(model, model.update_beliefs(history, slots, observed).forecasts)

    free = mettle_parameters(history, _start_weights(plain.state))
    return _fisher_scoring(free, pairs, probits_for, threads, report)


def _fit_baseline(name: str, history: History, threads: ThreadPoolExecutor) -> dict[str, Any]:
    pairs, state = PairwiseLoss(history, None, None), RatingState()
    slots = state.allocate(history, RatingParameters())
    ranks, firsts = history.teams["rank"], history.matches["first_team"]
    drawn = float(np.clip(np.mean(ranks[firsts] == ranks[firsts + 1]), 0.0001, 0.9))
    counted = {"draw_chance": round(drawn, 4)} if name == "classic" else {}

    def completed(document: dict[str, Any]) -> dict[str, Any]:
        return {name: document.get(name, {}) | counted}

    def probits_for(document: dict[str, Any]) -> Array:
        model = MODELS[name](RatingParameters(**completed(document)), state.copy())
        return pairs.probits(model, model.update(history, slots).forecasts)

    return completed(_fisher_scoring(baseline_parameters(name), pairs, probits_for, threads))


class PairwiseLoss:
    """The negative log likelihood of pairs of teams: probit for the win, linear for the margin.

    Each team meets the next in a random order, since the order of listing may follow the result.
    So a free-for-all costs no more than its size. Where someone left early, the pair counts again
    in hindsight of who stayed, which is what identifies the cost of an empty seat.
    """

    def __init__(self, history: History, margins: Array | None, shares: Array | None) -> None:
        matches, teams, match_of = history.matches, history.teams, match_of_teams(history)
        shuffled = np.lexsort((np.random.default_rng(0).random(len(teams)), match_of))
        last = np.zeros(len(teams), bool)
        last[matches["first_team"] + matches["teams"] - 1] = True
        self._one, self._other = shuffled[~last], shuffled[1:][~last[:-1]]
        ranks = teams["rank"]
        won = 0.5 + 0.5 * np.sign(ranks[self._other] - ranks[self._one])

        self._hindsight = np.zeros(len(won), bool)
        if shares is not None:
            starts = teams["first_row"][matches["first_team"]]
            self._hindsight = (np.minimum.reduceat(shares, starts) < _STAYED)[match_of[self._one]]
        self._won = np.concatenate([won, won[self._hindsight]])

        self._by_mode = []
        if margins is not None:
            gaps = margins[self._one] - margins[self._other]
            modes = matches["mode"][match_of[self._one]]
            for mode in np.unique(modes):
                pairs = np.flatnonzero((modes == mode) & ~np.isnan(gaps) & ~self._hindsight)
                if len(pairs) >= _MIN_MARGINS and gaps[pairs].std():
                    self._by_mode.append((pairs, gaps[pairs]))

    def probits(self, model: RatingModel, forecasts: Array) -> Array:
        def between(one: Array, other: Array, mean: Array, var: Array) -> Array:
            return model.probits(mean[one] - mean[other], var[one] + var[other])

        hindsight = self._one[self._hindsight], self._other[self._hindsight]
        return np.concatenate(
            [
                between(self._one, self._other, forecasts["mean"], forecasts["var"]),
                between(*hindsight, forecasts["hindsight_mean"], forecasts["hindsight_var"]),
            ]
        )

    def loss(self, probits: Array) -> float:
        loss = -float(self._won @ log_ndtr(probits) + (1 - self._won) @ log_ndtr(-probits))
        for pairs, margins in self._by_mode:
            _, residuals = _regress(probits[pairs], margins)
            loss += len(pairs) / 2 * np.log(residuals @ residuals / (margins @ margins))
        return loss

    def derivatives(self, probits: Array, jacobian: Array) -> tuple[Array, Array]:
        """The gradient and the Fisher information. `jacobian` is [parameter, pair]."""
        log_density = -0.5 * probits**2 - 0.5 * np.log(2 * np.pi)
        if_won, if_lost = (np.exp(log_density - log_ndtr(sign * probits)) for sign in (1, -1))
        gradient = jacobian @ ((1 - self._won) * if_lost - self._won * if_won)
        information = (jacobian * (if_won * if_lost)) @ jacobian.T
        for pairs, margins in self._by_mode:
            own, own_jacobian = probits[pairs], jacobian[:, pairs]
            slope, residuals = _regress(own, margins)
            weight = len(pairs) / (residuals @ residuals)
            projected = own_jacobian - np.outer(own_jacobian @ own, own) / (own @ own + 1e-9)
            gradient -= weight * slope * (projected @ residuals)
            information += weight * slope**2 * (projected @ projected.T)
        return gradient, information


def _regress(probits: Array, margins: Array) -> tuple[float, Array]:
    """Least squares through the origin, with a slope of 0 or more."""
    slope = max(float(probits @ margins / (probits @ probits + 1e-9)), 0.0)
    return slope, margins - slope * probits


def _fisher_scoring(
    free: Sequence[FreeParameter],
    pairs: PairwiseLoss,
    probits_for: Callable[[dict[str, Any]], Array],
    threads: ThreadPoolExecutor,
    report: Progress = lambda _: None,
) -> dict[str, Any]:
    """`probits_for` replays the history under the keys of a parameters file."""

    def probits_at(theta: Array) -> Array:
        return probits_for(to_document(free, theta))

    theta = np.zeros(len(free))
    for number in range(_MAX_STEPS):
        probits, jacobian = probits_at(theta), []
        for moved in threads.map(probits_at, theta + _DIFFERENCE * np.eye(len(free))):
            jacobian.append((moved - probits) / _DIFFERENCE)
            report(1 - 0.7 ** (number + len(jacobian) / len(free)))  # the end is not known yet
        gradient, information = pairs.derivatives(probits, np.array(jacobian))
        step = -np.linalg.solve(information + np.eye(len(free)), gradient + theta)
        step /= max(np.abs(step).max() / _MAX_STEP, 1)

        trials = [theta, *(theta + length * step for length in _LINE_SEARCH)]
        replayed = [probits, *threads.map(probits_at, trials[1:])]
        losses = [pairs.loss(z) + t @ t / 2 for t, z in zip(trials, replayed, strict=True)]
        theta = trials[best := int(np.nanargmin(losses))]
        if not number:
            used = _identifiable(free, jacobian)
            free, theta = [free[at] for at in used], theta[used]
        if not free or losses[0] - losses[best] < _TOLERANCE:
            break
    return to_document(free, theta, digits=4)


def _identifiable(free: Sequence[FreeParameter], jacobian: Sequence[Array]) -> list[int]:
    """Drops the parameters that change no prediction, as when the history lacks their column."""
    moving = {one for one, row in zip(free, jacobian, strict=True) if np.abs(row).max() > 1e-9}
    needed = {one.path for one in moving}
    return [
        at
        for at, one in enumerate(free)
        if one in moving or (not one.mode and (one.path in needed or one.path[0] == "weights"))
    ]


def _start_weights(state: RatingState) -> dict[str, float]:
    """Each stat's weight by how it goes with winning, over all modes."""
    overall = state.stat_moments[state.mode_moments["no_hero"][: len(state.modes)]]
    totals = np.zeros(len(state.stats), overall.dtype).view(np.recarray)
    for field in ("win_count", "win_sum"):
        totals[field] = overall[field].sum(axis=0)
    stats = enumerate(state.stats.names)
    return {name: UNKNOWN_STAT_WEIGHT * win_correlation(totals[at]) for at, name in stats}


def _sides_and_heroes(parameters: RatingParameters, history: History) -> dict[str, Any]:
    """Any replay learns these. They are listed for people to read, and as the next one's priors."""
    model = Mettle(parameters)
    state = model.state
    model.update(history, state.allocate(history, parameters))
    sides: dict[str, dict[str, float]] = {}
    for slot in sorted(np.argsort(state.beliefs.sides["var"][: len(state.sides)])[:_MAX_LISTED]):
        on_map, side = state.sides.names[slot]
        sides.setdefault(on_map, {})[side] = round(float(state.beliefs.sides["advantage"][slot]), 1)

    moments = state.stat_moments.view(np.recarray)
    heroes: dict[str, dict[str, dict[str, float]]] = {}
    modes = np.array([state.modes.find(mode) for mode, _ in state.heroes.names])
    counts = moments.mean_count * np.array([bool(hero) for _, hero in state.heroes.names])[:, None]
    for at in np.argsort(-counts, axis=None, kind="stable")[:_MAX_LISTED]:
        slot, stat = np.unravel_index(at, counts.shape)
        if counts[slot, stat] >= _MIN_HERO_MATCHES:
            (mode, hero), peers = state.heroes.names[slot], moments[modes == modes[slot], stat]
            usual = peers.mean_sum.sum() / peers.mean_count.sum()
            rate = round(hero_mean(moments[slot, stat]) / (usual if usual > MIN_PACE else 1), 3)
            heroes.setdefault(mode, {}).setdefault(hero, {})[state.stats.names[stat]] = rate
    return {"sides": sides, "heroes": heroes}
