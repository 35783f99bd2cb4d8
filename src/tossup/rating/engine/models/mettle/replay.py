"""Mettle's replay: foresee each match, weigh what happened, and store the new beliefs."""

import math
from typing import NamedTuple

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined, kernel
from tossup.rating.engine.models.gaussian import told_above
from tossup.rating.engine.models.mettle.beliefs import (
    absorb,
    age,
    inform_other_modes,
    practise,
    recall,
    shift_skill,
    skill_of,
    skill_shift,
    store,
    suspect_old_hand,
)
from tossup.rating.engine.models.mettle.evidence import add_up_teams, weigh
from tossup.rating.engine.models.mettle.finish_order import sort_by_rank
from tossup.rating.engine.models.mettle.observations import Readings
from tossup.rating.engine.records import (
    EVERYBODY,
    EXPERIENCE,
    LUCK,
    NEW_ACCOUNT,
    NOBODY,
    QUIT,
    RUST,
    SHORT_HANDED,
    SIDE_ADVANTAGE,
    STATS,
    Outcome,
    Scratch,
)
from tossup.rating.engine.state import Slots, State

_SIDE_MEMORY = 50_000  # matches after which a side's advantage is free to have changed altogether


class Tuning(NamedTuple):
    """The parameters as arrays. Modes and stats are in the history's order."""

    settings: Array
    weights: Array  # [mode, stat]
    party_bonus: Array  # by size
    side_var: float


@entry_kernel
def replay_mettle(
    matches: Array,
    teams: Array,
    rows: Array,
    readings: Readings,
    slots: Slots,
    tuning: Tuning,
    state: State,
    watched: int,
    scratch: Scratch,
    outcome: Outcome,
) -> None:
    seats, squads, rungs = scratch
    changed = 0
    for number in range(len(matches)):
        match = matches[number]
        rules, count = tuning.settings[match.mode], match.teams
        first_row = teams[match.first_team].first_row
        players = _take_seats(match, teams, rows, readings, slots, tuning, state, scratch)
        explain = watched == EVERYBODY
        for at in range(players):
            outcome.skills[first_row + at] = seats[at].skill
            explain |= seats[at].slot == watched

        add_up_teams(seats, squads, count, SIDE_ADVANTAGE, rules.extra_player, rules)
        for team in range(count):
            forecast = outcome.forecasts[match.first_team + team]
            forecast.mean, forecast.var = squads[team].mean, squads[team].var

        heed = readings.heed[number]
        for stage in range(0 if explain else STATS, STATS + 1):
            seat_value = rules.empty_seat if stage >= SHORT_HANDED else 0.0
            add_up_teams(seats, squads, count, stage, seat_value, rules)
            for team in range(count):
                forecast = outcome.forecasts[match.first_team + team]
                forecast.present_mean, forecast.present_var = squads[team].mean, squads[team].var
            weigh(seats, squads, rungs, count, stage, rules)
            if explain:
                _note_shifts(seats, squads, count, stage, heed, rules)

        forecasts = outcome.forecasts[match.first_team : match.first_team + count]
        settle_quits(seats, squads, forecasts, rows[first_row:], heed, rules)
        for team in range(count):
            squad = squads[team]
            for at in range(squad.first_seat, squad.first_seat + squad.size):
                seat = seats[at]
                _update(seat, squad, heed, rows[first_row + at].quit, match.time, state, rules)
                if watched == EVERYBODY or seat.slot == watched:
                    _record(outcome.changes[changed], seat, first_row + at, rules)
                    changed += 1
            side = teams[match.first_team + team].side
            if side >= 0:
                _update_side(state.sides[slots.sides[side]], squad, heed, tuning.side_var)


@kernel
def _take_seats(
    match: Record,
    teams: Array,
    rows: Array,
    readings: Readings,
    slots: Slots,
    tuning: Tuning,
    state: State,
    scratch: Scratch,
) -> int:
    """Fill the scratch space for a match, and count its players."""
    rules, weights = tuning.settings[match.mode], tuning.weights[match.mode]
    players = 0
    for number in range(match.teams):
        team, squad = teams[match.first_team + number], scratch.squads[number]
        squad.first_seat, squad.size = players, team.size
        squad.rank = readings.ranks[match.first_team + number]
        squad.margin = readings.margins[match.first_team + number]
        take_side(squad, slots.sides[team.side] if team.side >= 0 else NOBODY, state.sides)
        for row in range(team.first_row, team.first_row + team.size):
            seat = scratch.seats[players]
            seat.slot, seat.share = slots.players[rows[row].player], readings.shares[row]
            seat.bonus = tuning.party_bonus[min(rows[row].party_size, len(tuning.party_bonus) - 1)]
            seat.box_score = _box_score(readings.stats[row], weights)
            recall(seat, state.players, state.cells, slots.modes[match.mode], rules)
            age(seat, match.time, rules)
            players += 1
    sort_by_rank(scratch.squads, match.teams)
    return players


@inlined
def take_side(squad: Record, slot: int, sides: Array) -> None:
    squad.side_points = sides[slot].points if slot >= 0 else 0.0
    squad.side_var = sides[slot].var if slot >= 0 else 0.0


@inlined
def _box_score(stats: Array, weights: Array) -> float:
    """The known stats in one figure, whose size does not depend on how many of them there are."""
    total = squares = 0.0
    for stat in range(len(stats)):
        if not math.isnan(stats[stat]):
            total += weights[stat] * stats[stat]
            squares += weights[stat] ** 2
    return total / math.sqrt(squares) if squares else math.nan


@kernel
def _note_shifts(
    seats: Array, squads: Array, count: int, stage: int, heed: float, rules: Record
) -> None:
    for team in range(count):
        squad = squads[team]
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            shift = heed * skill_shift(seats[at], squad, rules)
            for earlier in range(stage):
                shift -= seats[at].parts[earlier]
            seats[at].parts[stage] = shift


@kernel
def _update(
    seat: Record,
    squad: Record,
    heed: float,
    quit: bool,
    time: float,
    state: State,
    rules: Record,
) -> None:
    player = seat.player
    base, base_var = player.base, player.base_var
    seat.parts[RUST] = seat.old_rust - player.rust
    absorb(seat, squad, heed, rules)
    seat.parts[NEW_ACCOUNT] = 0.0 if quit else suspect_old_hand(seat, rules)
    if seat.parts[QUIT]:
        shift_skill(seat, seat.parts[QUIT], rules)
    seat.parts[EXPERIENCE] = practise(seat, 0.0 if quit else heed, rules)
    inform_other_modes(seat, base, base_var, state.cells)
    store(seat, time, state.players, state.cells, state.cells_used)


@kernel
def _record(change: Record, seat: Record, row: int, rules: Record) -> None:
    change.row, change.before = row, seat.skill - seat.parts[RUST]
    seat.parts[RUST] = seat.old_rust - seat.player.rust
    change.after, change.var = skill_of(seat, rules)
    for cause in range(len(change.parts)):
        change.parts[cause] = seat.parts[cause]


@inlined
def _update_side(side: Record, squad: Record, heed: float, prior_var: float) -> None:
    side.points += heed * squad.side_var * squad.pull
    side.var *= 1 - heed * squad.side_var * squad.grip
    side.var += (prior_var - side.var) / _SIDE_MEMORY


@kernel
def settle_quits(
    seats: Array, squads: Array, forecasts: Array, rows: Array, heed: float, rules: Record
) -> None:
    """Set each seat's QUIT part. A quitter does no better than a plain loss, and pays a penalty.

    The opponents who stayed share what is paid, or else frequent quits would sink every rating.
    """
    paid, stayed = 0.0, 0
    for team in range(len(forecasts)):
        squad = squads[team]
        squad.paid, squad.stayed = 0.0, 0
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            seat = seats[at]
            seat.parts[QUIT] = 0.0
            if rows[at].quit:
                plain_loss = _losing(forecasts, team, squad) * seat.var
                shift = skill_shift(seat, squad, rules)
                penalty = rules.quit_penalty * seat.var / (seat.var + LUCK**2)
                seat.parts[QUIT] = min(plain_loss - heed * shift, 0.0) - penalty
                squad.paid += (max(shift - plain_loss, 0.0) + penalty) / seat.var
            else:
                squad.stayed += 1
        stayed += squad.stayed
    for team in range(len(forecasts)):
        squad = squads[team]
        squad.paid /= max(stayed - squad.stayed, 1)
        paid += squad.paid
    for team in range(len(forecasts) if paid else 0):
        squad = squads[team]
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            if not rows[at].quit:
                seats[at].parts[QUIT] = heed * (paid - squad.paid) * seats[at].var


@kernel
def _losing(forecasts: Array, team: int, squad: Record) -> float:
    """The pull on a player's skill had they stayed and simply lost. It is always below zero."""
    rivals_mean = rivals_var = 0.0
    for other in range(len(forecasts)):
        if other != team:
            rivals_mean += forecasts[other].mean / (len(forecasts) - 1)
            rivals_var += forecasts[other].var / (len(forecasts) - 1)
    sd = math.sqrt(forecasts[team].var + rivals_var)
    shift, _ = told_above((rivals_mean - forecasts[team].mean) / sd)
    return float(-max(shift, 1e-3) / sd / squad.size)
