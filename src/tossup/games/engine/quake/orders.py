"""What to tell a Quake 3 family server between matches, so that the next one is fairer."""

import re
from collections.abc import Mapping
from statistics import fmean, median_low
from typing import NamedTuple

from tossup.core.tickets import Player
from tossup.games.engine.records import Game
from tossup.handicap.engine.scales import SKILL_PER_STEP
from tossup.teams.engine.splitter import split_teams

LEAST_HANDICAP, MOST_CATCHUP = 50, 10

_NEAR_ENOUGH = 25  # in skill: no more players are moved for less than this
_CATCHUP_STEP = 2
_TOO_FEW, _PLENTY = 1 / 3, 2 / 3  # the weakest's kills a minute, over the best's


class Seat(NamedTuple):
    """One of those who are playing."""

    name: str
    skill: float
    team: str | None
    handicap: int
    bot_model: str | None = None
    bot_level: int = 3


def moves_for(seats: Mapping[int, Seat]) -> dict[int, str]:
    """The new team of each slot that should change. Of the fair splits, it takes the nearest."""
    playing = {slot: seat for slot, seat in seats.items() if seat.team}
    if len(playing) < 2:
        return {}
    splits = split_teams(
        [Player(str(slot), seat.skill) for slot, seat in playing.items()], options=50, spread=False
    )
    choices = [
        {int(slot): name for name, team in zip(names, split.teams, strict=True) for slot in team}
        for split in splits
        if split.gap <= splits[0].gap + _NEAR_ENOUGH
        for names in (("red", "blue"), ("blue", "red"))
    ]
    moves = [{s: team for s, team in one.items() if team != playing[s].team} for one in choices]
    return min(moves, key=len)


def handicaps_for(seats: Mapping[int, Seat], factor: float) -> dict[int, int]:
    """The percentage that each human should play at, where it is not what they have.

    A player can only weaken themselves, so it is reckoned from the middle of the group.
    """
    if len(seats) < 2:
        return {}
    middle, advice = median_low(seat.skill for seat in seats.values()), {}
    for slot, seat in seats.items():
        share = factor ** -(max(0, seat.skill - middle) / SKILL_PER_STEP)
        percent = max(LEAST_HANDICAP, 5 * round(20 * share))
        if seat.bot_model is None and percent != seat.handicap:
            advice[slot] = percent
    return advice


def next_catchup(now: int, game: Game) -> int:
    """A little more after a one-sided match, and a little less after a close one."""
    stayed = [one for one in game.players if (one.played_s or 0) >= (game.duration_s or 0) / 2]
    rates = sorted(one.kills / (one.played_s or 1) for one in stayed if one.kills is not None)
    if len(rates) < 2 or not rates[-1]:
        return now
    share = fmean(rates[: max(1, len(rates) // 4)]) / rates[-1]
    change = _CATCHUP_STEP * ((share < _TOO_FEW) - (share > _PLENTY))
    return min(max(now + change, 0), max(now, MOST_CATCHUP))


def bot_word(text: str) -> str | None:
    """The text, if it can stand in a command as one harmless word."""
    return text if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}", text) else None
