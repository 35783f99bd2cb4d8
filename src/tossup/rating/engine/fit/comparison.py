"""Scores the models on the later matches of a history, each foreseen from earlier ones only."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.estimates import Estimate
from tossup.core.history import History, match_of_teams
from tossup.rating.engine.fit.calibration import Group, calibration, groups
from tossup.rating.engine.fit.optimiser import LEAST_MATCHES, Progress, fit_ratings
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.ratings import MODELS, Ratings

_RESAMPLES = 1000
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Score:
    """`behind` is the log loss less Mettle's, match by match, so its interval is far narrower."""

    model: str
    accuracy: Estimate
    log_loss: Estimate
    brier: Estimate
    behind: Estimate


@dataclass(frozen=True)
class Comparison:
    fitted_on: int
    scored_on: int
    scores: Sequence[Score]
    calibration: Mapping[str, Sequence[Group]]  # by model
    groups: Mapping[str, Sequence[Group]]  # by what was known before the match


def compare_ratings(
    history: History,
    *,
    train: float = 0.5,
    parameters: RatingParameters | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Fit on the first share `train` of the matches, unless `parameters` are given."""
    if not 0 < train < 1:
        raise InputError(f"--train is a share of the matches, between 0 and 1, not {train}")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    cut = int(len(history) * train)
    if min(cut, len(history) - cut) < LEAST_MATCHES:
        raise InputError(
            f"a comparison needs {LEAST_MATCHES} matches to fit on and {LEAST_MATCHES} to score, "
            f"not {cut} and {len(history) - cut}"
        )
    fitted = parameters or fit_ratings(history[:cut], progress=progress)
    first_team, won = int(history.matches["first_team"][cut]), wins(history)
    foreseen = {name: every[first_team:] for name, every in _contenders(history, cut, fitted)}
    later, won = history[cut:], won[first_team:]
    marks = {name: _marks(later, chances, won) for name, chances in foreseen.items()}
    main = {name: foreseen[name] for name in MODELS}
    return Comparison(
        fitted_on=cut,
        scored_on=len(later),
        scores=[
            Score(name, *(_estimate(each, seed) for each in (*mark, mark[1] - marks["mettle"][1])))
            for name, mark in marks.items()
        ],
        calibration={
            name: calibration(later, name, chances, won) for name, chances in main.items()
        },
        groups=groups(history, cut, main, won),
    )


def log_loss(history: History, model: str, parameters: RatingParameters | None) -> float:
    chances = Ratings(parameters, model=model).replay(history).win_probabilities
    return float(_marks(history, chances, wins(history))[1].mean())


def wins(history: History) -> Array:
    """1 for the team that came first. Teams that tie for it share the 1."""
    return _shared(history, -history.teams["rank"])


def _contenders(
    history: History, cut: int, fitted: RatingParameters
) -> Iterator[tuple[str, Array]]:
    for name in MODELS:
        yield name, Ratings(fitted, model=name).replay(history).win_probabilities
    for name in ("mettle", "classic"):
        yield f"{name}, unfitted", Ratings(model=name).replay(history).win_probabilities
    for column, cells in history.recorded_ratings.items():
        if np.isnan(cells).mean() < 0.5:
            yield f"column {column}", _from_recorded(history, cut, cells)
    yield "coin", _shared(history, np.zeros(len(history.teams)))


def _from_recorded(history: History, cut: int, cells: Array) -> Array:
    """Chances from another system's ratings, whose scale is fitted on the earlier matches."""
    filled = np.nan_to_num(cells.astype(float), nan=float(np.nanmean(cells)))
    means = np.add.reduceat(filled, history.teams["first_row"]) / history.teams["size"]
    starts, match_of = history.matches["first_team"], match_of_teams(history)
    gaps = (means - np.maximum.reduceat(means, starts)[match_of]) / (filled.std() or 1)
    won, earlier = wins(history), match_of < cut

    def chances(steepness: float) -> Array:
        odds: Array = np.exp(steepness * gaps)
        return odds / np.add.reduceat(odds, starts)[match_of]

    def loss(steepness: float) -> float:
        return -float(won[earlier] @ np.log(chances(steepness)[earlier] + _LEAST_CHANCE))

    return chances(minimize_scalar(loss, bounds=(0, 30), method="bounded").x)


def _marks(history: History, chances: Array, won: Array) -> Array:
    """Each match's accuracy, log loss and Brier score."""
    by_team = [
        _shared(history, chances) * won,
        -won * np.log(np.maximum(chances, _LEAST_CHANCE)),
        (chances - won) ** 2 / 2,
    ]
    return np.add.reduceat(by_team, history.matches["first_team"], axis=1)


def _shared(history: History, values: Array) -> Array:
    """In each match, 1 shared among the teams with the highest value."""
    starts, match_of = history.matches["first_team"], match_of_teams(history)
    top: Array = (values == np.maximum.reduceat(values, starts)[match_of]).astype(float)
    return top / np.add.reduceat(top, starts)[match_of]


def _estimate(marks: Array, seed: int) -> Estimate:
    """Matches in a row are often rematches, so whole runs of them are drawn again."""
    starts = np.arange(
        0, len(marks), max(round(len(marks) ** (1 / 3)), math.ceil(len(marks) / 2000))
    )
    totals, sizes = np.add.reduceat(marks, starts), np.diff(starts, append=len(marks))
    draws = np.random.default_rng(seed).integers(len(starts), size=(_RESAMPLES, len(starts)))
    low, high = np.quantile(totals[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
    return Estimate(float(marks.mean()), float(low), float(high))
