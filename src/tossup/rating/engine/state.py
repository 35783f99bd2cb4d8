"""Everything that a model has learnt: arrays for the kernels, and the names of their rows."""

import copy
import math
from collections.abc import Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.history import MAX_HEROES, MAX_MODES, MAX_STATS, History, Names
from tossup.rating.engine.fingerprints import FINGERPRINT, fingerprints_of
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.records import CELL, MODE_NORM, NOBODY, PLAYER, SIDE, STAT_NORM

Name = TypeVar("Name", bound=Hashable)

_FITTED_NORM_WEIGHT = 30.0  # a fitted hero norm counts for this many matches


class Register(Generic[Name]):
    """Names, each with the slot that it got when first seen."""

    def __init__(self, names: Iterable[Name] = ()) -> None:
        self.names = list(names)
        self._slots = {name: slot for slot, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: Name) -> int:
        return self._slots.get(name, NOBODY)

    def admit(self, names: Iterable[Name]) -> Array:
        slots = []
        for name in names:
            slots.append(slot := self._slots.setdefault(name, len(self.names)))
            if slot == len(self.names):
                self.names.append(name)
        return np.array(slots, np.int64)


class Slots(NamedTuple):
    """Where each of a history's players, modes and sides is kept in the book."""

    players: Array
    modes: Array
    sides: Array


class State(NamedTuple):
    players: Array
    cells: Array
    cells_used: Array
    sides: Array


class LastMatch(NamedTuple):
    """Enough to know the match again in a history that has grown."""

    id: str
    players: list[str]


class Unlisted(NamedTuple):
    """The matches that have no fingerprint: those without an id, and those saved in format 1."""

    matches: int = 0
    last_time: float = math.nan
    last_match: LastMatch | None = None


class Book:
    def __init__(self) -> None:
        self.players: Register[str] = Register()
        self.modes: Register[str] = Register()
        self.sides: Register[tuple[str, str]] = Register()  # map and side
        self.heroes: Register[tuple[str, str]] = Register()  # mode and hero, "" for none
        self.stats: Register[str] = Register()
        self.state = State(
            np.zeros(0, PLAYER), np.zeros(0, CELL), np.zeros(1, np.int64), np.zeros(0, SIDE)
        )
        self.mode_norms: Array = np.zeros(0, MODE_NORM)
        self.stat_norms: Array = np.zeros((0, 0), STAT_NORM)  # [hero, stat]
        self.matches = 0
        self.last_time = math.nan
        self.last_id = ""  # of the matches with a fingerprint
        self.listed = bytearray()  # their fingerprints, in the order rated
        self.unlisted = Unlisted()
        self.lists_matches = True  # false where a store keeps the matches itself
        self.display_names: dict[str, str] = {}  # by id

    def admit(self, history: History, parameters: RatingParameters) -> Slots:
        """Make room for all that a history names. Nothing is learnt until it is replayed."""
        names, known_sides = history.names, len(self.sides)
        self.admit_norms(names, parameters)
        slots = Slots(
            self.players.admit(names.players),
            self.modes.admit(names.modes),
            self.sides.admit(names.sides),
        )
        players, cells, used, sides = self.state
        new_cells = min(len(history.rows), len(names.players) * len(names.modes))
        self.state = State(
            _with_room(players, len(self.players)),
            _with_room(cells, used[0] + new_cells),
            used,
            _with_room(sides, len(self.sides)),
        )
        for slot in range(known_sides, len(self.sides)):
            self.state.sides[slot] = _fresh_side(self.sides.names[slot], parameters)
        return slots

    def side(self, name: tuple[str, str], parameters: RatingParameters) -> tuple[float, float]:
        """The mean and variance of a side's advantage."""
        slot = self.sides.find(name)
        return _fresh_side(name, parameters) if slot == NOBODY else self.state.sides[slot].item()

    def note_rated(self, history: History) -> None:
        if not len(history):
            return
        latest = float(np.fmax.reduce(history.matches["time"]))
        if latest < self.last_time:  # late matches have old names
            self.display_names = {**history.names.display, **self.display_names}
        else:
            self.display_names.update(history.names.display)
        self.matches += len(history)
        self.last_time = float(np.fmax(latest, self.last_time))
        # Matches without ids come from no file. A simulation may rate them without end.
        if self.lists_matches and history.match_ids[-1]:
            self.listed += fingerprints_of(history).tobytes()
            self.last_id = history.match_ids[-1]
        else:
            self.unlisted = Unlisted(
                self.unlisted.matches + len(history),
                float(np.fmax(latest, self.unlisted.last_time)),
                last_match_of(history, len(history) - 1),
            )

    def fingerprints(self) -> Array:
        return np.frombuffer(self.listed, FINGERPRINT).copy()

    def fork(self) -> "Book":
        """A book that learns on its own from here. The two share their registers."""
        twin = copy.copy(self)
        twin.state = State(*(array.copy() for array in self.state))
        twin.mode_norms, twin.stat_norms = self.mode_norms.copy(), self.stat_norms.copy()
        twin.listed, twin.display_names = self.listed.copy(), self.display_names.copy()
        return twin

    def admit_norms(self, names: Names, parameters: RatingParameters) -> None:
        heroes = [(mode, hero) for mode, shares in names.heroes for hero, _ in shares]
        _check_room(self.modes, names.modes, MAX_MODES, "modes")
        _check_room(self.stats, names.stats, MAX_STATS, "kinds of count")
        _check_room(self.heroes, heroes, MAX_HEROES, "heroes")
        modes, no_hero = self.modes.admit(names.modes), [(mode, "") for mode in names.modes]
        self.mode_norms = _with_room(self.mode_norms, len(self.modes))
        self.mode_norms["no_hero"][modes] = self.heroes.admit(no_hero)
        self.heroes.admit(heroes)
        self.stats.admit(names.stats)
        old = self.stat_norms
        if old.shape != (len(self.heroes), len(self.stats)):
            self.stat_norms = np.zeros((len(self.heroes), len(self.stats)), STAT_NORM)
            self._start_from_fitted_norms(parameters)
            self.stat_norms[: old.shape[0], : old.shape[1]] = old

    def _start_from_fitted_norms(self, parameters: RatingParameters) -> None:
        for slot, (mode, hero) in enumerate(self.heroes.names):
            for stat, rate in parameters.heroes.get(mode, {}).get(hero, {}).items():
                if (column := self.stats.find(stat)) != NOBODY:
                    norm = self.stat_norms[slot, column]
                    norm["weight"] = _FITTED_NORM_WEIGHT
                    norm["total"] = rate * (_FITTED_NORM_WEIGHT + 1) - 1


def last_match_of(history: History, number: int) -> LastMatch:
    match = history.matches[number]
    teams = history.teams[match["first_team"] :][: match["teams"]]
    players = history.rows["player"][teams["first_row"][0] :][: teams["size"].sum()]
    return LastMatch(history.match_ids[number], sorted(history.names.players[p] for p in players))


def _fresh_side(name: tuple[str, str], parameters: RatingParameters) -> tuple[float, float]:
    on_map, side = name
    return parameters.sides.get(on_map, {}).get(side, 0.0), parameters.side_spread**2


def _check_room(register: Register[Name], names: Iterable[Name], most: int, what: str) -> None:
    if len(register) + len({name for name in names if register.find(name) == NOBODY}) > most:
        raise InputError(f"ratings hold {most:,} {what} at most")


def _with_room(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    longer = np.zeros(max(length, 2 * len(array)), array.dtype)
    longer[: len(array)] = array
    return longer
