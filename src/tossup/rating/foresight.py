"""Mettle's view of players and of matches to come. Nothing here changes a rating."""

from tossup.model.kernels import Array, entry_kernel
from tossup.rating.beliefs import age, recall
from tossup.rating.book import State
from tossup.rating.evidence import add_up_teams
from tossup.rating.layout import NOBODY, SIDE_ADVANTAGE, Scratch
from tossup.rating.replaying import take_side


@entry_kernel
def look_up(
    slots: Array, mode: int, time: float, settings: Array, state: State, seats: Array, found: Array
) -> None:
    """Each player's standing in a mode, or for NOBODY's mode the mean over the matches played.

    `settings` is in the book's order of modes, with the shared ones last.
    """
    seat = seats[0]
    for at in range(len(slots)):
        seat.slot, standing = slots[at], found[at]
        games = state.players[seat.slot].games if seat.slot >= 0 else 0
        if mode != NOBODY or not games:
            recall(seat, state.players, state.cells, mode, settings[mode])
            age(seat, time, settings[mode])
            standing.skill, standing.var, standing.games = seat.skill, seat.var, seat.cell.games
            continue
        standing.skill, standing.var, standing.games = 0.0, 0.0, games
        link = state.players[seat.slot].first_cell
        while link >= 0:
            cell = state.cells[link]
            recall(seat, state.players, state.cells, cell.mode, settings[cell.mode])
            age(seat, time, settings[cell.mode])
            standing.skill += seat.skill * (cell.games / games)
            standing.var += seat.var * (cell.games / games)
            link = cell.next


@entry_kernel
def foresee(
    teams: Array,
    standings: Array,
    bonuses: Array,
    sides: Array,
    settings: Array,
    scratch: Scratch,
    forecasts: Array,
) -> None:
    """The strengths of one match's teams, just as a replay would foresee them."""
    seats, squads, _ = scratch
    for at in range(len(standings)):
        seats[at].skill, seats[at].var = standings[at].skill, standings[at].var
        seats[at].bonus = bonuses[at]
    for team in range(len(teams)):
        squads[team].first_seat, squads[team].size = teams[team].first_row, teams[team].size
        take_side(squads[team], teams[team].side, sides)
    add_up_teams(seats, squads, len(teams), SIDE_ADVANTAGE, settings[0].extra_player, settings[0])
    for team in range(len(teams)):
        forecasts[team].mean, forecasts[team].var = squads[team].mean, squads[team].var
