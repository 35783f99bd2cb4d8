"""The Mettle model: lays out its parameters and a history for the kernels, and runs them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import MAX_MATCH_PLAYERS, History
from tossup.jit.kernels import entry_kernel
from tossup.rating.engine.models.base import Model, empty_outcome, most_players, scratch_for
from tossup.rating.engine.models.mettle.beliefs import age, recall
from tossup.rating.engine.models.mettle.evidence import add_up_teams
from tossup.rating.engine.models.mettle.observations import (
    Norms,
    NormSlots,
    Readings,
    take_readings,
)
from tossup.rating.engine.models.mettle.replay import Tuning, replay_mettle, take_side
from tossup.rating.engine.parameters import UNKNOWN_STAT_WEIGHT, RatingParameters, in_mode
from tossup.rating.engine.records import (
    FORECAST,
    NOBODY,
    SEAT,
    SETTINGS,
    SIDE,
    SIDE_ADVANTAGE,
    STANDING,
    YARDSTICK,
    Outcome,
    Scratch,
)
from tossup.rating.engine.state import Book, Slots, State


class Mettle(Model):
    name = "mettle"

    def __init__(self, parameters: RatingParameters) -> None:
        super().__init__(parameters)
        self._modes = {mode: in_mode(parameters, mode) for mode in parameters.modes}
        self._shared = in_mode(parameters, None)

    def replay(self, book: Book, history: History, slots: Slots, watched: int = NOBODY) -> Outcome:
        return self.weigh(book, history, slots, self.read(book, history, slots), watched)

    def read(self, book: Book, history: History, slots: Slots) -> Readings:
        """The first half of a replay, which only the names of the weighted stats can change."""
        names = history.names
        heroes = [(mode, *share) for mode, shares in names.heroes for share in shares]
        norm_slots = NormSlots(
            modes=slots.modes,
            stats=book.stats.admit(names.stats),
            unweighted=np.isnan(self._weights(history)),
            hero_starts=np.cumsum([0, *(len(shares) for _, shares in names.heroes)]),
            heroes=book.heroes.admit((mode, hero) for mode, hero, _ in heroes),
            hero_shares=np.array([share for _, _, share in heroes], float),
            named=np.array([bool(hero) for _, hero, _ in heroes], float),
        )
        readings = Readings(
            heed=np.empty(len(history)),
            ranks=np.empty(len(history.teams)),
            margins=np.empty(len(history.teams)),
            shares=np.empty(len(history.rows), np.float32),
            stats=np.empty_like(history.stats),
        )
        norms = Norms(book.mode_norms, book.stat_norms)
        tables = history.matches, history.teams, history.rows, history.stats
        take_readings(
            *tables, norm_slots, norms, np.zeros(most_players(history), YARDSTICK), readings
        )
        return readings

    def weigh(
        self, book: Book, history: History, slots: Slots, readings: Readings, watched: int = NOBODY
    ) -> Outcome:
        """The second half of a replay."""
        weights = self._weights(history)
        weights[np.isnan(weights)] = UNKNOWN_STAT_WEIGHT
        side_var = self.parameters.side_spread**2
        tuning = Tuning(self._settings(history.names.modes), weights, self._party_bonus, side_var)
        outcome, scratch = empty_outcome(history, slots, watched), scratch_for(history)
        tables = history.matches, history.teams, history.rows
        replay_mettle(*tables, readings, slots, tuning, book.state, watched, scratch, outcome)
        return outcome

    def look_up(self, book: Book, players: Array, mode: str | None, time: float) -> Array:
        found, seats = np.zeros(len(players), STANDING), np.zeros(1, SEAT)
        modes = [*book.modes.names, mode, None]  # a mode that the book lacks goes after the others
        slot = modes.index(mode) if mode else NOBODY
        look_up(players, slot, time, self._settings(modes), book.state, seats, found)
        return found

    def foresee(self, book: Book, match: History, standings: Array, mode: str | None) -> Array:
        sides = np.array([book.side(name, self.parameters) for name in match.names.sides], SIDE)
        bonuses = self._party_bonus.take(match.rows["party_size"], mode="clip")
        forecasts, settings = np.zeros(len(match.teams), FORECAST), self._settings([mode])
        scratch = scratch_for(match)
        foresee(match.teams, standings, bonuses, sides, settings, scratch, forecasts)
        return forecasts

    @cached_property
    def _party_bonus(self) -> Array:
        sizes, points = zip(*self.parameters.party_bonus, strict=True)
        largest = int(min(max(sizes[-1], 1), MAX_MATCH_PLAYERS))
        return np.asarray(np.interp(np.arange(largest + 2), sizes, points))

    def _weights(self, history: History) -> Array:
        """[mode, stat], and NaN where none is given."""
        modes, stats = history.names.modes, history.names.stats
        given = [self._modes.get(mode, self._shared)["weights"] for mode in modes]
        weights = [[weights.get(stat, np.nan) for stat in stats] for weights in given]
        return np.array(weights, float).reshape(len(modes), len(stats))

    def _settings(self, modes: Sequence[str | None]) -> Array:
        return np.array(
            [_packed(self._modes.get(mode or "", self._shared)) for mode in modes], SETTINGS
        )


def _packed(settings: dict[str, Any]) -> tuple[float, ...]:
    # A belief is kept in spreads, so its drift is too.
    drifts = {
        key: (settings[key] / settings["spread"]) ** 2
        for key in ("drift_per_match", "drift_per_day")
    }
    return tuple(drifts.get(key, settings[key]) for key in SETTINGS.names or ())


@entry_kernel
def look_up(
    slots: Array, mode: int, time: float, settings: Array, state: State, seats: Array, found: Array
) -> None:
    """Each player's standing in a mode, or for NOBODY's mode the mean over the matches played.

    `settings` is in the book's order of modes, with the shared ones last.
    """
    seat = seats[0]
    for at in range(len(slots)):
        seat.slot, standing = slots[at], found[at]
        games = state.players[seat.slot].games if seat.slot >= 0 else 0
        if mode != NOBODY or not games:
            recall(seat, state.players, state.cells, mode, settings[mode])
            age(seat, time, settings[mode])
            standing.skill, standing.var, standing.games = seat.skill, seat.var, seat.cell.games
            continue
        standing.skill, standing.var, standing.games = 0.0, 0.0, games
        link = state.players[seat.slot].first_cell
        while link >= 0:
            cell = state.cells[link]
            recall(seat, state.players, state.cells, cell.mode, settings[cell.mode])
            age(seat, time, settings[cell.mode])
            standing.skill += seat.skill * (cell.games / games)
            standing.var += seat.var * (cell.games / games)
            link = cell.next


@entry_kernel
def foresee(
    teams: Array,
    standings: Array,
    bonuses: Array,
    sides: Array,
    settings: Array,
    scratch: Scratch,
    forecasts: Array,
) -> None:
    """The strengths of one match's teams, just as a replay would foresee them."""
    seats, squads, _ = scratch
    for at in range(len(standings)):
        seats[at].skill, seats[at].var = standings[at].skill, standings[at].var
        seats[at].bonus = bonuses[at]
    for team in range(len(teams)):
        squads[team].first_seat, squads[team].size = teams[team].first_row, teams[team].size
        take_side(squads[team], teams[team].side, sides)
    add_up_teams(seats, squads, len(teams), SIDE_ADVANTAGE, settings[0].extra_player, settings[0])
    for team in range(len(teams)):
        forecasts[team].mean, forecasts[team].var = squads[team].mean, squads[team].var
