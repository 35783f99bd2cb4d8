"""The ratings of a whole population, as programs use them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tossup.core.arrays import Array
from tossup.core.errors import InputError, suggest
from tossup.core.history import History, match_of_teams, select_matches, team_of_rows
from tossup.core.results import Moment, Teams, mode_name, one_match, seconds
from tossup.core.text import count_of
from tossup.core.tickets import LARGEST_NUMBER, check_number
from tossup.rating.engine.models.base import Model
from tossup.rating.engine.models.baselines import Classic, Elo
from tossup.rating.engine.models.mettle.model import Mettle
from tossup.rating.engine.overlap import Overlap
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.records import CAUSES, EVERYBODY, NOBODY, Outcome
from tossup.rating.engine.state import Book

MODELS: Mapping[str, type[Model]] = {"mettle": Mettle, "classic": Classic, "elo": Elo}

CAUTION = 3  # standard deviations


@dataclass(frozen=True, slots=True)
class Rating:
    """A belief about one player. `uncertainty` is the standard deviation of `skill`."""

    player: str
    skill: float
    uncertainty: float
    games: int
    name: str | None = None  # where a history gave one beside the id

    @property
    def cautious(self) -> float:
        """A skill that the player almost surely has. Leaderboards rank by it."""
        return self.skill - CAUTION * self.uncertainty


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """What one match did to one rating. The points in `causes` add up to the change."""

    player: str
    match_id: str
    mode: str
    started_at: datetime | None
    before: float
    after: float
    uncertainty: float
    causes: Mapping[str, float]

    @property
    def why(self) -> str:
        """The causes in words, the largest first: "result +21, stats -8"."""
        causes = sorted(self.causes.items(), key=lambda cause: -abs(cause[1]))
        return ", ".join(f"{name.replace('_', ' ')} {n:+.0f}" for name, n in causes if abs(n) > 0.5)


class Replay:
    """What `Ratings.replay` saw on its way. `changes` holds those of the watched player."""

    def __init__(self, _model: Model, _history: History, _outcome: Outcome) -> None:
        self._model, self._history, self._outcome = _model, _history, _outcome

    @cached_property
    def changes(self) -> list[Change]:
        return _changes(self._history, self._outcome.changes)

    @cached_property
    def win_probabilities(self) -> NDArray[np.float64]:
        """For each team of each match in turn, as foreseen from the earlier matches alone."""
        return self._model.chances(self._history, self._outcome.forecasts)

    def predictions(self) -> Iterator[tuple[str, str, float]]:
        """The match's id, the team and its chance of winning, for each team of each match."""
        history = self._history
        columns = match_of_teams(history), history.teams["name"], self.win_probabilities
        for match, team, chance in zip(*(column.tolist() for column in columns), strict=True):
            yield history.match_ids[match], history.names.teams[team], chance


class Ratings:
    """Everyone's ratings, updated match by match. One thread may use it at a time."""

    def __init__(
        self, parameters: RatingParameters | None = None, *, model: str = "mettle"
    ) -> None:
        if model not in MODELS:
            raise InputError(f"there is no model {model!r}; {suggest(str(model), MODELS)}")
        if not isinstance(parameters, RatingParameters | None):
            raise InputError(f"Ratings takes what load_parameters gives, not {parameters!r:.60}")
        self._model = MODELS[model](parameters or RatingParameters())
        self._book = Book()

    def __repr__(self) -> str:
        matches = count_of(self._book.matches, "match", "matches")
        return f"<Ratings of {count_of(len(self), 'player')} after {matches}>"

    def __len__(self) -> int:
        return int(np.count_nonzero(self._book.state.players["games"]))

    def __iter__(self) -> Iterator[str]:
        return (player for player in self._book.players.names if player in self)

    def __contains__(self, player: str) -> bool:
        slot = self._book.players.find(player)
        return slot != NOBODY and bool(self._book.state.players["games"][slot])

    def __getitem__(self, player: str) -> Rating:
        return self.rating(player)

    @property
    def model(self) -> str:
        return self._model.name

    @property
    def parameters(self) -> RatingParameters:
        return self._model.parameters

    @property
    def modes(self) -> list[str]:
        """The modes in which anyone has a rating. Elo and the classic model have none."""
        played = np.unique(self._book.state.cells["mode"][: self._book.state.cells_used[0]])
        return [self._book.modes.names[slot] for slot in played]

    def rating(self, player: str, *, mode: str | None = None, at: Moment | None = None) -> Rating:
        """A player's rating in a mode, or over all modes. A stranger has a beginner's.

        Time away counts up to `at`, which by default is the time of the last match rated.
        """
        skill, var, games = self._standings([player], mode, at)[0].item()
        return Rating(player, skill, math.sqrt(var), games, self._book.display_names.get(player))

    def leaderboard(self, *, mode: str | None = None, at: Moment | None = None) -> list[Rating]:
        """All who have played, or have played the mode, by their cautious skill."""
        players = self._book.players.names
        standings = zip(players, self._standings(players, mode, at).tolist(), strict=True)
        board = [
            Rating(player, skill, math.sqrt(var), games, self._book.display_names.get(player))
            for player, (skill, var, games) in standings
            if games
        ]
        return sorted(board, key=lambda rating: (-rating.cautious, rating.player))

    def predict(
        self,
        teams: Teams,
        *,
        mode: str | None = None,
        map: str | None = None,
        sides: Sequence[str | None] | None = None,
        at: Moment | None = None,
        guesses: Mapping[str, float] | None = None,
    ) -> list[float]:
        """Each team's chance of winning. `guesses` gives skills to players who have no rating."""
        match = one_match(teams, mode=mode, on_map=map, sides=sides)
        unrated = {player: skill for player, skill in (guesses or {}).items() if player not in self}
        return chances_with(self, match, mode, at, unrated)

    def rate(
        self,
        teams: Teams,
        *,
        ranks: Sequence[float] | None = None,
        scores: Sequence[float] | None = None,
        mode: str | None = None,
        map: str | None = None,
        sides: Sequence[str | None] | None = None,
        started_at: Moment | None = None,
        duration_s: float | None = None,
        match_id: str = "",
    ) -> dict[str, Change]:
        """Learn from one match, and give each player's change.

        The lowest rank wins, and equal ranks drew. Without ranks the highest score wins, and
        without either the teams are listed in finishing order.
        """
        match = one_match(
            teams,
            match_id=str(match_id),
            ranks=ranks,
            scores=scores,
            mode=mode,
            on_map=map,
            sides=sides,
            started_at=started_at,
            duration_s=duration_s,
        )
        return {change.player: change for change in explain(self, match)}

    def replay(self, history: History, *, watch: str | None = None) -> Replay:
        """Learn from each match in turn, noting the changes of the player to `watch`."""
        if not isinstance(history, History):
            raise InputError(f"replay takes what read_history gives, not {history!r:.60}")
        slots = self._book.admit(history, self.parameters)
        watched = NOBODY if watch is None else self._book.players.find(watch)
        outcome = self._model.replay(self._book, history, slots, watched)
        self._book.note_rated(history)
        return Replay(self._model, history, outcome)

    def _standings(self, players: Sequence[str], mode: str | None, at: Moment | None) -> Array:
        slots = np.array([self._book.players.find(player) for player in players], np.int64)
        time = self._book.last_time if at is None else seconds(at)
        return self._model.look_up(self._book, slots, mode_name(mode), time)


def book_of(ratings: Ratings) -> Book:
    return ratings._book


def standings_of(ratings: Ratings, players: Sequence[str], mode: str | None, at: float) -> Array:
    """The skill, variance and games of many players at once."""
    return ratings._standings(players, mode, at)


def chances_with(
    ratings: Ratings,
    match: History,
    mode: str | None,
    at: Moment | None,
    skills: Mapping[str, float],
) -> list[float]:
    """Each team's chance of winning, with these skills in place of the rated ones."""
    standings = ratings._standings(match.names.players, mode, at)
    for row, player in enumerate(match.names.players):
        if player in skills:
            check_number(player, "the guess", skills[player], least=-LARGEST_NUMBER)
            standings["skill"][row] = skills[player]
    forecasts = ratings._model.foresee(ratings._book, match, standings, mode_name(mode))
    return [float(chance) for chance in ratings._model.chances(match, forecasts)]


def skills_before(ratings: Ratings, history: History) -> Array:
    """Learn from a history, and give each row's skill as it stood before its match."""
    return ratings.replay(history)._outcome.skills.astype(np.float32, copy=False)


def with_book(ratings: Ratings, book: Book) -> Ratings:
    ratings._book = book
    return ratings


def resume(ratings: Ratings, history: History, overlap: Overlap, watch: str | None) -> Replay:
    """Learn from the matches that are new. The replay that is given back has only those."""
    if not overlap.whole:
        return ratings.replay(select_matches(history, overlap.new), watch=watch)
    # Only a fresh start puts late matches in their places, and takes in corrections.
    names, ratings._book = ratings._book.display_names, Book()
    ratings._book.display_names = names
    forecasts, skills, changes = ratings.replay(history, watch=watch)._outcome
    teams = overlap.new[match_of_teams(history)]
    rows = teams[team_of_rows(history)]
    changes = changes[rows[changes["row"]]]
    changes["row"] = np.searchsorted(np.flatnonzero(rows), changes["row"])
    outcome = Outcome(forecasts[teams], skills[rows], changes)
    return Replay(ratings._model, select_matches(history, overlap.new), outcome)


def history_of(replay: Replay) -> History:
    return replay._history


def explain(ratings: Ratings, history: History) -> list[Change]:
    """Learn from a few matches, and give everybody's changes."""
    book, model = ratings._book, ratings._model
    outcome = model.replay(book, history, book.admit(history, model.parameters), EVERYBODY)
    book.note_rated(history)
    return _changes(history, outcome.changes)


def _changes(history: History, records: Array) -> list[Change]:
    teams = np.searchsorted(history.teams["first_row"], records["row"], "right") - 1
    numbers = np.searchsorted(history.matches["first_team"], teams, "right") - 1
    matches, players = history.matches[numbers], history.rows["player"][records["row"]]
    columns = (
        players,
        numbers,
        matches["mode"],
        matches["time"],
        *(records[name] for name in ("before", "after", "var", "parts")),
    )
    return [
        Change(
            player=history.names.players[player],
            match_id=history.match_ids[number],
            mode=history.names.modes[mode],
            started_at=None if math.isnan(time) else datetime.fromtimestamp(time, UTC),
            before=before,
            after=after,
            uncertainty=math.sqrt(var),
            causes={
                cause: part for cause, part in zip(CAUSES, parts, strict=True) if abs(part) > 1e-9
            },
        )
        for player, number, mode, time, before, after, var, parts in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
