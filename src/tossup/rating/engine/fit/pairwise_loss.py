"""How well forecasts fit a history, judged on pairs of teams, with the slopes that a fit needs."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from tossup.core.arrays import Array
from tossup.core.history import History, match_of_teams
from tossup.rating.engine.models.base import Model

_LEAST_MARGINS = 30


class Slope(NamedTuple):
    gradient: Array
    curvature: Array


class Duels:
    """Each team meets one other of its match, so a free-for-all costs no more than its size.

    The pairs are drawn by lot, since the order of listing may follow the result. A duel's lead is
    the forecast gap in standard deviations. Where someone left early a second lead follows, with
    hindsight of who stayed: that is what prices an empty seat.
    """

    def __init__(self, history: History, margins: Array | None, shares: Array | None) -> None:
        matches, teams, match_of = history.matches, history.teams, match_of_teams(history)
        lots = np.lexsort((np.random.default_rng(0).random(len(teams)), match_of))
        last = np.zeros(len(teams), bool)
        last[matches["first_team"] + matches["teams"] - 1] = True
        self._one, self._other = lots[~last], lots[1:][~last[:-1]]
        ranks = teams["rank"]
        won = 0.5 + 0.5 * np.sign(ranks[self._other] - ranks[self._one])

        self._late = np.zeros(len(won), bool)
        if shares is not None:
            starts = teams["first_row"][matches["first_team"]]
            self._late = (np.minimum.reduceat(shares, starts) < 0.95)[match_of[self._one]]
        self._won = np.concatenate([won, won[self._late]])

        self._by_mode = []
        if margins is not None:
            gaps, modes = (
                margins[self._one] - margins[self._other],
                matches["mode"][match_of[self._one]],
            )
            for mode in np.unique(modes):
                duels = np.flatnonzero((modes == mode) & ~np.isnan(gaps) & ~self._late)
                if len(duels) >= _LEAST_MARGINS and gaps[duels].std():
                    self._by_mode.append((duels, gaps[duels]))

    def leads(self, model: Model, forecasts: Array) -> Array:
        def between(one: Array, other: Array, mean: Array, var: Array) -> Array:
            return model.leads(mean[one] - mean[other], var[one] + var[other])

        late = self._one[self._late], self._other[self._late]
        return np.concatenate(
            [
                between(self._one, self._other, forecasts["mean"], forecasts["var"]),
                between(*late, forecasts["present_mean"], forecasts["present_var"]),
            ]
        )

    def loss(self, leads: Array) -> float:
        """The negative log likelihood of the wins, and of margins in line with the leads."""
        loss = -float(self._won @ log_ndtr(leads) + (1 - self._won) @ log_ndtr(-leads))
        for duels, margins in self._by_mode:
            _, misses = _line(leads[duels], margins)
            loss += len(duels) / 2 * np.log(misses @ misses / (margins @ margins))
        return loss

    def slope(self, leads: Array, moves: Array) -> Slope:
        """`moves` is [dial, duel]: how each dial moves each lead. The curvature is Fisher's."""
        log_density = -0.5 * leads**2 - 0.5 * np.log(2 * np.pi)
        if_won, if_lost = (np.exp(log_density - log_ndtr(sign * leads)) for sign in (1, -1))
        gradient = moves @ ((1 - self._won) * if_lost - self._won * if_won)
        curvature = (moves * (if_won * if_lost)) @ moves.T
        for duels, margins in self._by_mode:
            own, own_moves = leads[duels], moves[:, duels]
            steepness, misses = _line(own, margins)
            weight = len(duels) / (misses @ misses)
            across = own_moves - np.outer(own_moves @ own, own) / (own @ own + 1e-9)
            gradient -= weight * steepness * (across @ misses)
            curvature += weight * steepness**2 * (across @ across.T)
        return Slope(gradient, curvature)


def _line(leads: Array, margins: Array) -> tuple[float, Array]:
    steepness = max(float(leads @ margins / (leads @ leads + 1e-9)), 0.0)
    return steepness, margins - steepness * leads
