"""What every rating model offers."""

from abc import ABC, abstractmethod

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import History
from tossup.rating.engine.models.win_probability import win_chances
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.records import (
    CHANGE,
    EVERYBODY,
    FORECAST,
    NOBODY,
    RUNG,
    SEAT,
    SQUAD,
    Outcome,
    Scratch,
)
from tossup.rating.engine.state import Book, Slots


class Model(ABC):
    """A model holds only its parameters. What it learns goes into a book."""

    name: str

    def __init__(self, parameters: RatingParameters) -> None:
        self.parameters = parameters

    @abstractmethod
    def replay(self, book: Book, history: History, slots: Slots, watched: int = NOBODY) -> Outcome:
        """Foresee each match and then learn from it, noting the changes of the `watched` slot."""

    @abstractmethod
    def look_up(self, book: Book, players: Array, mode: str | None, time: float) -> Array:
        """The standing of the player in each slot."""

    @abstractmethod
    def foresee(self, book: Book, match: History, standings: Array, mode: str | None) -> Array:
        """The forecast for each team of one match."""

    def chances(self, history: History, forecasts: Array) -> Array:
        """Each team's chance of coming first."""
        return win_chances(history.matches, forecasts)

    def leads(self, gaps: Array, variances: Array) -> Array:
        """Gaps in strength, as the normal deviates that give the chance of beating one rival."""
        return np.divide(gaps, np.sqrt(variances))


def empty_outcome(history: History, slots: Slots, watched: int) -> Outcome:
    changes = len(history.rows) if watched == EVERYBODY else 0
    if watched >= 0:
        changes = int(np.isin(history.rows["player"], np.nonzero(slots.players == watched)).sum())
    return Outcome(
        np.zeros(len(history.teams), FORECAST),
        np.zeros(len(history.rows), np.float32),
        np.zeros(changes, CHANGE),
    )


def most_players(history: History) -> int:
    """The size of the largest match."""
    starts = history.teams["first_row"][history.matches["first_team"]]
    return int(
        max((starts[1:] - starts[:-1]).max(initial=0), len(history.rows) - starts.max(initial=0))
    )


def scratch_for(history: History) -> Scratch:
    size = most_players(history)
    return Scratch(np.zeros(size, SEAT), np.zeros(size, SQUAD), np.zeros(size, RUNG))
