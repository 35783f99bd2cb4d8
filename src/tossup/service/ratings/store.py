"""The stored ratings: looking them up, and moving them by results.

One lock orders all results, because every match also moves the norms of its mode.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import select

from tossup.core.errors import InputError
from tossup.core.history import COUNTS, MAX_MODES, MAX_STATS, STAT, History, label
from tossup.protocol import RatingChange
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.ratings import Ratings, explain, standings_of
from tossup.rating.engine.stored_records import Key, keys_for, open_pages, write_pages
from tossup.service.db import documents
from tossup.service.db.documents import StoredModel
from tossup.service.db.schema import ratings
from tossup.service.db.transaction import Transaction, as_json
from tossup.service.ratings.reports import RATING, Report


class NamesInUse(StoredModel):
    modes: Annotated[frozenset[str], Field(alias="modes")] = frozenset()
    columns: Annotated[frozenset[str], Field(alias="columns")] = frozenset()

    def and_those_of(self, report: Report) -> "NamesInUse":
        mode = label(report.mode or report.playlist or "")
        named = {key for key in set().union(*report.rows) if key.startswith((STAT, RATING))}
        if mode in self.modes and named <= self.columns:
            return self
        return NamesInUse(modes=self.modes | {mode}, columns=self.columns | named)


class Generation(StoredModel):
    number: Annotated[int, Field(alias="number")] = 1
    parameters: Annotated[str, Field(alias="parameters")] = "{}"  # in JSON


class Rebuild(Generation):
    """First the results up to `last` in the order played, then the later ones as they came."""

    covers: Annotated[int, Field(alias="covers")]
    last: Annotated[int, Field(alias="last")]
    after: Annotated[tuple[int, int] | None, Field(alias="after")] = (-1, 0)
    rated: Annotated[int, Field(alias="rated")] = 0
    names: Annotated[NamesInUse, Field(alias="names")] = NamesInUse()


class Ledger(StoredModel):
    """What the replicas share about the ratings. A rebuild is due while `asked` is above `done`."""

    current: Annotated[Generation, Field(alias="current")] = Generation()
    since: Annotated[float, Field(alias="since")] = 0.0
    wanted_parameters: Annotated[str, Field(alias="wanted_parameters")] = "{}"
    asked: Annotated[int, Field(alias="asked")] = 0
    done: Annotated[int, Field(alias="done")] = 0
    not_before: Annotated[float, Field(alias="not_before")] = 0.0
    rebuild: Annotated[Rebuild | None, Field(alias="rebuild")] = None
    names: Annotated[NamesInUse, Field(alias="names")] = NamesInUse()

    def admit(self, report: Report) -> None:
        """Keep the whole history within what one file and one model may hold."""
        names = self.names.and_those_of(report)
        if len(names.modes) >= MAX_MODES:
            raise InputError(f"the history holds {MAX_MODES - 1} modes at most")
        if len(names.columns) > (most := MAX_STATS - len(COUNTS)):
            raise InputError(f"the history holds {most} kinds of stat and rating at most")
        self.names = names


def read_ledger(tx: Transaction, *, lock: bool = False) -> Ledger:
    if lock:
        tx.lock("ratings")
    return Ledger.model_validate(documents.get(tx, "ratings") or {})


def save_ledger(tx: Transaction, ledger: Ledger) -> None:
    documents.put(tx, {"ratings": ledger})


def rate(
    tx: Transaction, generation: Generation, played: Sequence[History]
) -> list[list[RatingChange]]:
    keys = {key for history in played for key in keys_for(history.names)}
    model = open_ratings(tx, generation, keys)
    changes = [
        [
            RatingChange.model_validate(change, from_attributes=True)
            for change in explain(model, history)
        ]
        for history in played
    ]
    pages = write_pages(model)
    rows = [(generation.number, as_json(key), as_json(pages[key])) for key in keys]
    tx.insert(ratings, ("generation", "name", "page"), rows, replace=True)
    return changes


def look_up_skills(
    tx: Transaction, players: Sequence[str], mode: str | None
) -> dict[str, tuple[float, int]]:
    """Each player's skill in a mode or over all modes, and their games in all modes."""
    model = open_ratings(tx, read_ledger(tx).current, (("player", player) for player in players))
    skills = standings_of(model, players, mode, tx.now)["skill"].round(2).tolist()
    games = standings_of(model, players, None, tx.now)["games"].tolist()
    return dict(zip(players, zip(skills, games, strict=True), strict=True))


def load_kernels() -> None:
    """Before serving, so that no transaction stays open while they compile."""
    rows = [{"player": name, "team": name, "rank": 1} for name in "ab"]
    model = open_pages({}, RatingParameters())
    explain(model, Report(match_id="", rows=rows).as_history())
    model.predict([["a"], ["b"]])


def open_ratings(tx: Transaction, generation: Generation, keys: Iterable[Key]) -> Ratings:
    query = select(ratings.c.name, ratings.c.page).where(
        ratings.c.generation == generation.number, tx.among(ratings.c.name, map(as_json, keys))
    )
    pages = {tuple(from_json(name)): from_json(page) for name, page in tx.rows(query)}
    return open_pages(pages, _parsed(generation.parameters))


@lru_cache(maxsize=2)
def _parsed(parameters: str) -> RatingParameters:
    return RatingParameters(**from_json(parameters))
