"""The damage scales of a running match, from its scoreboard. Nothing is stored."""

from typing import Any

from pydantic import BaseModel, Field

from tossup.core.errors import InputError
from tossup.core.playlist import MAX_PLAYERS
from tossup.handicap.engine.handicaps import Handicaps
from tossup.handicap.engine.rules import HandicapRule
from tossup.service.common.fields import Amount, Body, Name, Number
from tossup.service.db.transaction import Transaction
from tossup.service.matches.store import load_matches, no_match


class Score(Body):
    """A row of a scoreboard. `accuracy` is a share."""

    spellings = {"player": "id"}  # noqa: RUF012

    id: Name
    frags: Number = 0
    deaths: Amount | None = None
    suicides: Amount = 0
    minutes: Amount | None = None
    damage: Amount | None = None
    accuracy: float | None = Field(default=None, ge=0, le=1)


class Scoreboard(Body):
    """`options` holds any other keys of a rule. A player who is left out has no score yet."""

    spellings = {"scoreboard": "players"}  # noqa: RUF012

    players: list[Score] = Field(default=[], max_length=MAX_PLAYERS)
    rule: Name | None = None
    factor: float | None = None
    options: dict[str, Any] = Field(default={}, max_length=20)
    from_ratings: bool = False


class Scales(BaseModel):
    """What each attacker's damage to each other player is multiplied by."""

    scale: dict[str, dict[str, float]]


def scales_for(tx: Transaction, match_id: str, board: Scoreboard) -> Scales:
    if not (match := load_matches(tx, [match_id]).get(match_id)):
        raise no_match(match_id)
    named: dict[str, Any] = {"name": board.rule, "factor": board.factor}
    keys = board.options | {key: value for key, value in named.items() if value is not None}
    handicaps, scores = Handicaps(HandicapRule(**keys)), {one.id: one for one in board.players}
    if len(scores) < len(board.players):
        raise InputError("a player is on the scoreboard twice")
    if unknown := scores.keys() - {seat.id for seat in match.players}:
        raise InputError(f"player {min(unknown)!r} is not in match {match.id}")
    playing = {player for team in match.teams for player in team}
    seats = [seat for seat in match.players if seat.id in playing]
    for seat in seats:
        handicaps.join(seat.id, team=seat.team, skill=seat.skill if board.from_ratings else None)
    for seat in (seat for seat in seats if seat.id in scores):
        handicaps.update(seat.id, **scores[seat.id].model_dump(exclude={"id"}))
    return Scales(scale=handicaps.table())
