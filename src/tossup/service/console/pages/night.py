"""Game night. Who came is in the address, so a page can be reloaded, bookmarked and shared."""

import time
from dataclasses import dataclass
from typing import Any, Self

from starlette.responses import Response

from tossup.core.errors import InputError
from tossup.core.history import DEFAULT_MODE, label
from tossup.core.playlist import MAX_PLAYERS
from tossup.datasets.pools.pasted_names import pasted_names
from tossup.service.common.ids import new_ids
from tossup.service.console import nights
from tossup.service.console.nights import NIGHT, Club, Lineup
from tossup.service.console.visits import Visit, checked_name, go_to
from tossup.service.db import documents
from tossup.service.db.transaction import Transaction
from tossup.service.ratings import results
from tossup.service.ratings.bodies import NewResult
from tossup.service.ratings.results import StoredResult
from tossup.service.ratings.store import read_ledger
from tossup.teams.engine.splitter import MAX_OPTIONS

MOST_TEAMS = 8


@dataclass(frozen=True)
class Evening:
    """What the page's first form says. Without a `team_size`, teams are as large as can be."""

    present: list[str]
    teams: int
    team_size: int | None
    mode: str

    @classmethod
    def of(cls, visit: Visit, usual_mode: str | None = None) -> Self:
        present = visit.names("present")
        if len(present) > MAX_PLAYERS:
            raise InputError(f"a night takes {MAX_PLAYERS} players at most, not {len(present):,}")
        return cls(
            present,
            visit.number("teams", 2, MOST_TEAMS, 2),
            visit.number("team_size", 1, MAX_PLAYERS // 2, None),
            checked_name(label(visit.text("mode") or usual_mode or DEFAULT_MODE)),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.teams, min(self.team_size or MAX_PLAYERS, len(self.present) // self.teams)

    def as_query(self, **changes: Any) -> dict[str, Any]:
        """These keys are also stored, as the night to come back to."""
        keys = {"present": self.present, "teams": self.teams, "team_size": self.team_size}
        return keys | {"mode": self.mode} | changes


async def night(visit: Visit) -> Response:
    service = visit.service
    club = await service.read(nights.read_club)
    evening = Evening.of(visit, club.usual_mode)
    rounds = nights.tonight(club, evening.mode, time.time())
    if roster := visit.text("roster"):
        pasted = pasted_names(roster, {*club.regulars, *evening.present})
        visit.given = {**visit.given, "present": [*evening.present, *pasted]}
        return go_to("/night", **Evening.of(visit, club.usual_mode).as_query())
    if (
        rounds
        and not visit.given
        and (as_left := await service.read(documents.get, documents.EVENING))
    ):
        return go_to("/night", **as_left)
    choice = visit.number("choice", 0, MAX_OPTIONS, 0)
    ledger = await service.read(read_ledger)
    return visit.show(
        "night.html",
        evening=evening,
        listed=_listed(club, evening),
        lineup=await service.read(_lineup, evening, rounds, choice, visit.text("undone")),
        next_choice=(choice + 1) % MAX_OPTIONS,
        round_id=next(new_ids(NIGHT, time.time())),
        rounds=rounds,
        rebuilding=ledger.asked > ledger.done,
        modes=sorted(filter(None, ledger.names.modes)),
        most_teams=MOST_TEAMS,
        most_players=MAX_PLAYERS,
    )


async def record(visit: Visit) -> Response:
    """The form brings the match's id, so that a second tap counts once."""
    evening, id_ = Evening.of(visit), _round_id(visit)
    winner = visit.number("winner", 0, evening.teams, None)  # 0 is a draw
    teams = [visit.names(f"team{number}") for number in range(1, evening.teams + 1)]
    if winner is None or not all(0 < len(team) <= MAX_PLAYERS for team in teams):
        raise InputError("a round needs players on every team, and a winner or a draw")
    ranked = [
        {"rank": 1 if winner in (0, number) else 2, "players": team}
        for number, team in enumerate(teams, 1)
    ]
    result = NewResult.model_validate({"mode": evening.mode, "teams": ranked})
    await visit.service.record(results.Submission(id_, result, elsewhere=True))
    await visit.service.write(documents.put, {documents.EVENING: evening.as_query()})
    return go_to("/night", **evening.as_query())


async def undo(visit: Visit) -> Response:
    evening, id_ = Evening.of(visit), _round_id(visit)
    await visit.service.await_rebuild(await visit.service.write(results.amend, id_, None))
    return go_to("/night", **evening.as_query(undone=id_))


def _round_id(visit: Visit) -> str:
    if not (id_ := visit.name("id")).startswith(NIGHT):
        raise InputError(f"{id_!r} is not a round of a game night")
    return id_


def _listed(club: Club, evening: Evening) -> list[str]:
    return sorted({*club.regulars, *evening.present}, key=lambda name: (name.casefold(), name))


def _lineup(
    tx: Transaction, evening: Evening, rounds: list[StoredResult], choice: int, undone: str
) -> Lineup | None:
    """After an undo the same teams come back, so that the right winner can be tapped."""
    if len(evening.present) < evening.teams:
        return None
    if again := results.load_results(tx, [checked_name(undone)] if undone else []).get(undone):
        teams = nights.teams_of(again)
        if len(teams) == evening.teams and set().union(*teams) <= set(evening.present):
            return nights.lineup_of(tx, teams, evening.present, evening.mode)
    return nights.line_up(tx, evening.present, evening.shape, evening.mode, rounds, choice)
