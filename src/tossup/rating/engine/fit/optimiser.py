"""Fits the parameters: those under which a replay best foresees its own matches.

A prior holds each parameter near its default, and each mode near the others, so a small history
changes little. The search is Fisher scoring, with slopes taken by replaying once for each dial.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.history import History
from tossup.rating.engine.fit.free_parameters import Dial, baseline_dials, mettle_dials, turned
from tossup.rating.engine.fit.pairwise_loss import Duels
from tossup.rating.engine.models.mettle.model import Mettle
from tossup.rating.engine.models.mettle.observations import hero_mean, lean
from tossup.rating.engine.parameters import UNKNOWN_STAT_WEIGHT, RatingParameters
from tossup.rating.engine.ratings import MODELS
from tossup.rating.engine.state import Book

Progress: TypeAlias = Callable[[float], None]
Leads: TypeAlias = Callable[[dict[str, Any]], Array]

LEAST_MATCHES = 10
WINDOW_ROWS = 2_000_000  # a longer history is fitted on its latest matches

_MOST_STEPS = 12
_SETTLED = 0.05  # in log likelihood
_NUDGE = 0.01
_LONGEST_STEP = 2.0
_LEAST_HERO_MATCHES = 10
_MOST_LISTED = 2000  # sides, and norms of heroes


def fit_ratings(history: History, *, progress: Progress | None = None) -> RatingParameters:
    """The parameters of every model that suit a history. `progress` is told the share done."""
    if len(history) < LEAST_MATCHES:
        raise InputError(
            f"a fit needs {LEAST_MATCHES} matches or more, not {len(history)}; "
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
    # With a weight given for every stat, none is turned by its lean while it is read.
    plain = Mettle(RatingParameters(weights=dict.fromkeys(history.names.stats, 1.0)))
    book = Book()
    slots = book.admit(history, plain.parameters)
    readings = plain.read(book, history, slots)
    duels = Duels(history, readings.margins, readings.shares)

    def leads(document: dict[str, Any]) -> Array:
        model, fresh = Mettle(RatingParameters(**document)), book.fork()
        fresh.state.sides["var"] = model.parameters.side_spread**2
        return duels.leads(model, model.weigh(fresh, history, slots, readings).forecasts)

    return _descend(mettle_dials(history, _leans(book)), duels, leads, threads, report)


def _fit_baseline(name: str, history: History, threads: ThreadPoolExecutor) -> dict[str, Any]:
    duels, book = Duels(history, None, None), Book()
    slots = book.admit(history, RatingParameters())
    ranks, firsts = history.teams["rank"], history.matches["first_team"]
    drawn = float(np.clip(np.mean(ranks[firsts] == ranks[firsts + 1]), 0.0001, 0.9))
    counted = {"draw_chance": round(drawn, 4)} if name == "classic" else {}

    def completed(document: dict[str, Any]) -> dict[str, Any]:
        return {name: document.get(name, {}) | counted}

    def leads(document: dict[str, Any]) -> Array:
        model = MODELS[name](RatingParameters(**completed(document)))
        return duels.leads(model, model.replay(book.fork(), history, slots).forecasts)

    return completed(_descend(baseline_dials(name), duels, leads, threads, lambda _: None))


def _descend(
    dials: Sequence[Dial], duels: Duels, judge: Leads, threads: ThreadPoolExecutor, report: Progress
) -> dict[str, Any]:
    """`judge` replays the history under some parameters, and gives the lead in each duel."""

    def leads_at(turns: Array) -> Array:
        return judge(turned(dials, turns))

    turns = np.zeros(len(dials))
    for step in range(_MOST_STEPS):
        leads, moves = leads_at(turns), []
        for nudged in threads.map(leads_at, turns + _NUDGE * np.eye(len(dials))):
            moves.append((nudged - leads) / _NUDGE)
            report(1 - 0.7 ** (step + len(moves) / len(dials)))
        gradient, curvature = duels.slope(leads, np.array(moves))
        way = -np.linalg.solve(curvature + np.eye(len(dials)), gradient + turns)
        way /= max(np.abs(way).max() / _LONGEST_STEP, 1)

        tries = [turns + length * way for length in (1, 0.5, 0.2, 0.05)]
        losses = [duels.loss(leads) + turns @ turns / 2]
        losses += [
            duels.loss(z) + t @ t / 2
            for t, z in zip(tries, threads.map(leads_at, tries), strict=True)
        ]
        best = int(np.nanargmin(losses))
        turns = [turns, *tries][best]
        if not step:  # a dial that moves nothing has no column in this history
            used = _in_use(dials, moves)
            dials, turns = [dials[at] for at in used], turns[used]
        if not dials or losses[0] - losses[best] < _SETTLED:
            break
    return turned(dials, turns, digits=4)


def _in_use(dials: Sequence[Dial], moves: Sequence[Array]) -> list[int]:
    moving = {dial for dial, move in zip(dials, moves, strict=True) if np.abs(move).max() > 1e-9}
    needed = {dial.path for dial in moving}
    return [
        at
        for at, dial in enumerate(dials)
        if dial in moving or (not dial.mode and (dial.path in needed or dial.path[0] == "weights"))
    ]


def _leans(book: Book) -> dict[str, float]:
    overall = book.stat_norms[book.mode_norms["no_hero"][: len(book.modes)]]
    totals = np.zeros(len(book.stats), overall.dtype).view(np.recarray)
    for field in ("leans", "lean_total"):
        totals[field] = overall[field].sum(axis=0)
    return {
        name: UNKNOWN_STAT_WEIGHT * lean(totals[at]) for at, name in enumerate(book.stats.names)
    }


def _sides_and_heroes(parameters: RatingParameters, history: History) -> dict[str, Any]:
    """Any replay learns these. Listed, they can be read, and they give the next one a start."""
    book = Book()
    Mettle(parameters).replay(book, history, book.admit(history, parameters))
    sides: dict[str, dict[str, float]] = {}
    for slot in sorted(np.argsort(book.state.sides["var"][: len(book.sides)])[:_MOST_LISTED]):
        on_map, side = book.sides.names[slot]
        sides.setdefault(on_map, {})[side] = round(float(book.state.sides["points"][slot]), 1)

    norms = book.stat_norms.view(np.recarray)
    heroes: dict[str, dict[str, dict[str, float]]] = {}
    modes = np.array([book.modes.find(mode) for mode, _ in book.heroes.names])
    weights = norms.weight * np.array([bool(hero) for _, hero in book.heroes.names])[:, None]
    for at in np.argsort(-weights, axis=None, kind="stable")[:_MOST_LISTED]:
        slot, stat = np.unravel_index(at, weights.shape)
        if weights[slot, stat] >= _LEAST_HERO_MATCHES:
            (mode, hero), peers = book.heroes.names[slot], norms[modes == modes[slot], stat]
            usual = peers.total.sum() / peers.weight.sum()
            rate = hero_mean(norms[slot, stat]) / (usual if usual > 0.2 else 1)
            heroes.setdefault(mode, {}).setdefault(hero, {})[book.stats.names[stat]] = round(
                rate, 3
            )
    return {"sides": sides, "heroes": heroes}
