"""The damage scales of a match, from its scoreboard. Nothing is stored."""

from typing import Any

from pydantic import BaseModel

from tossup.core.errors import InputError
from tossup.handicap.engine.handicaps import Handicaps
from tossup.handicap.engine.rules import HandicapRule
from tossup.service.actions.matches import load_matches, no_match
from tossup.service.bodies.handicaps import Scoreboard
from tossup.service.store.transaction import Transaction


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
    if strangers := scores.keys() - {seat.id for seat in match.players}:
        raise InputError(f"player {min(strangers)!r} is not in match {match.id}")
    playing = {player for team in match.teams for player in team}
    seats = [seat for seat in match.players if seat.id in playing]
    for seat in seats:
        handicaps.join(seat.id, team=seat.team, skill=seat.skill if board.from_ratings else None)
    for seat in (seat for seat in seats if seat.id in scores):
        handicaps.update(seat.id, **scores[seat.id].model_dump(exclude={"id"}))
    return Scales(scale=handicaps.table())
