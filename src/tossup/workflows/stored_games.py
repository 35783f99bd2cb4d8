"""Fits newly read games to a history, so that no game and no player of it appears twice."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tossup.files.histories import read_history
from tossup.files.times import DateOrder
from tossup.games.names import as_latin_1
from tossup.games.records import Game
from tossup.games.results import Naming, Rows, alias_key, rows_of
from tossup.model.history import History


class StoredGames:
    """The history is read only for a game that needs it, which few do."""

    def __init__(self, path: str, naming: Naming, dates: DateOrder | None) -> None:
        self._path, self._naming, self._dates = path, naming, dates
        self._owners: dict[str, str] = {}  # of weak ids: the full id of the game that has each

    def rows_of(self, game: Game) -> Rows | str:
        """Or else why the game is left out."""
        players = [replace(one, name=self.spelt(one.name)) for one in game.players]
        game = replace(game, players=players)
        rows = rows_of(game, self._naming)
        if game.weak_id and not isinstance(rows, str) and self._owns(game.weak_id, game, rows):
            return rows_of(replace(game, id=game.weak_id), self._naming)
        return rows

    def spelt(self, name: str) -> str:
        r"""J\xf6rg is the Jörg whom the history or the aliases already have."""
        if (other := as_latin_1(name)) == name:
            return name
        return other if alias_key(other) in self._naming.aliases or other in self._players else name

    def _owns(self, weak_id: str, game: Game, rows: Rows) -> bool:
        """A weak id goes to the first game that has it. A rematch keeps its full id."""
        if game.id in self._places:
            return False
        if self._history and weak_id in self._places:
            place = self._places[weak_id]
            teams = self._history[place : place + 1].teams
            stored = Counter(score for score in teams["score"].tolist() if not math.isnan(score))
            # A leaver's score is counted from kill lines, so the stored one may differ.
            # And either side of the comparison may be without the bots.
            stayed = [row for row in rows if not row["quit"]]
            if not (_team_scores(stayed) <= stored or stored <= _team_scores(rows)):
                return False
        return self._owners.setdefault(weak_id, game.id) == game.id

    @cached_property
    def _history(self) -> History | None:
        path = Path(self._path)
        exists = path.is_file() and path.stat().st_size
        return read_history(path, dates=self._dates) if exists else None

    @cached_property
    def _places(self) -> dict[str, int]:
        ids = self._history.match_ids if self._history else ()
        return {match_id: place for place, match_id in enumerate(ids)}

    @cached_property
    def _players(self) -> set[str]:
        return set(self._history.names.players if self._history else ())


def _team_scores(rows: Rows) -> Counter[int]:
    return Counter({row["team"]: row["team_score"] for row in rows}.values())
