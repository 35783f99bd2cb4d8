"""The parameters that a fit may turn, as one vector in which 0 is the default and 1 is far."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import COUNTS, History
from tossup.rating.engine.parameters import RatingParameters

_MOST_MODES = 12  # that get values of their own; the others take the shared ones
_LEAST_MODE_MATCHES = 50
_MOST_PARTY_SIZES = 8
_MODE_REACH = 0.8  # how far a mode strays from the shared value, beside how far that may go


class Dial(NamedTuple):
    """One number in a parameters file. Its `reach` is one standard deviation of its prior.

    A ratio is turned by multiplying, and anything else by adding. Where two dials lead to the same
    key, first in the shared table and then in a mode's, the second turns on from the first.
    """

    path: tuple[str, ...]
    default: float
    reach: float
    ratio: bool = True
    most: float = 9000.0
    mode: str | None = None


def mettle_dials(history: History, leans: dict[str, float]) -> list[Dial]:
    """`leans` gives a starting weight to each stat that has no default."""
    given = RatingParameters()

    def dial(key: str, reach: float, **options: Any) -> Dial:
        return Dial((key,), getattr(given, key), reach, **options)

    by_mode = [
        dial("spread", 1.0),
        dial("team_luck", 1.0),
        dial("margin_scale", 0.7, most=100),
        dial("margin_noise", 1.0, most=100),
        dial("stats_noise", 1.0, most=100),
        dial("team_stats_noise", 1.0, most=100),
        *_weight_dials(
            {stat: given.weights.get(stat, leans[stat]) for stat in history.names.stats}
        ),
    ]
    shared = [
        dial("drift_per_match", 1.2),
        dial("drift_per_day", 1.2),
        dial("empty_seat", 1.0),
        dial("extra_player", 1.0),
        dial("stats_scale", 0.7, most=100),
        dial("style_spread", 1.0),
        dial("team_stats_scale", 0.7, most=100),
        dial("newcomer_gap", 150, ratio=False),
        dial("newcomer_matches", 1.0),
        dial("old_hands", 1.0, most=0.5),
        dial("rust", 60, ratio=False),
        dial("quit_penalty", 1.0),
        dial("side_spread", 1.0),
    ]
    modes = _busiest(history.matches["mode"], _MOST_MODES, _LEAST_MODE_MATCHES)
    if len(np.unique(history.matches["mode"])) > 1:
        shared.append(dial("mode_overlap", 0.15, most=0.99))
        shared += [
            common._replace(default=math.nan, reach=common.reach * _MODE_REACH, mode=name)
            for name in (history.names.modes[mode] for mode in modes)
            for common in by_mode
        ]
    sizes, points = np.transpose(given.party_bonus)
    for size in sorted(_busiest(history.rows["party_size"], _MOST_PARTY_SIZES, 1)):
        if size > 1:
            bonus = float(np.interp(size, sizes, points))
            shared.append(Dial(("party_bonus", str(size)), bonus, 60, ratio=False))
    return by_mode + shared


def _weight_dials(weights: dict[str, float]) -> list[Dial]:
    """Kills, deaths and assists keep their signs, so that no fit ever rewards dying.

    Only the weights' proportions matter, so at least one must be held away from zero.
    """
    largest = max(weights, key=lambda stat: abs(weights[stat]), default=None)
    return [
        Dial(("weights", stat), weight, 0.8, ratio=stat in COUNTS or stat == largest)
        for stat, weight in weights.items()
    ]


def baseline_dials(model: str) -> list[Dial]:
    if model == "elo":
        return [Dial(("elo", "k"), RatingParameters().elo.k, 1.5)]
    given = RatingParameters().classic
    return [
        Dial(("classic", "spread"), given.spread, 1.5),
        Dial(("classic", "drift_per_match"), given.drift_per_match, 1.5),
    ]


def turned(dials: Sequence[Dial], turns: Array, digits: int = 12) -> dict[str, Any]:
    """The keys of a parameters file."""
    document: dict[str, Any] = {}
    shared: dict[tuple[str, ...], float] = {}
    for dial, turn in zip(dials, turns.tolist(), strict=True):
        value = shared[dial.path] if dial.mode else dial.default
        if dial.ratio:
            size = abs(value) * math.exp(min(turn * dial.reach, 20))
            value = math.copysign(max(size, min(0.01, dial.most / 1000)), value)
        else:
            value += turn * dial.reach
        value = float(f"{min(max(value, -dial.most), dial.most):.{digits}g}")
        shared.setdefault(dial.path, value)
        *tables, key = ("modes", dial.mode, *dial.path) if dial.mode else dial.path
        table = document
        for name in tables:
            table = table.setdefault(name, {})
        table[key] = value
    if "party_bonus" in document:
        document["party_bonus"] = _party_curve(document["party_bonus"])
    return document


def _party_curve(fitted: dict[str, float]) -> list[tuple[float, float]]:
    return [(1, 0.0), *((int(size), bonus) for size, bonus in fitted.items())]


def _busiest(codes: Array, most: int, least_count: int) -> list[int]:
    counts = np.bincount(codes)
    order = np.argsort(-counts, kind="stable")[:most]
    return [int(code) for code in order if counts[code] >= least_count]
