"""The search's large move: dissolve a few lobbies, and build new ones from their tickets.

It can change what no trade can: how many lobbies there are, which playlist they play, and the
size of teams that must stay equal.
"""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import kernel
from tossup.jit.random import below, uniform
from tossup.matching.engine.problem.records import HELD, NOBODY, Pool
from tossup.matching.engine.solvers.construction import gather, outward
from tossup.matching.engine.solvers.exchange import try_exchange
from tossup.matching.engine.solvers.state import Board, appraise, assign, discard_lobby

MOST_DISSOLVED = 3
PLACES_PER_SEAT = 8
POLISH_PER_TICKET = 2
POLISH_HOPE = 0.45


@kernel
def try_rebuild(
    pool: Pool, board: Board, sheet: Record, lane: Array, here: int, allowance: float
) -> None:
    """Rebuild around a place in the lane, if that adds no more energy than `allowance`."""
    count, old, before = _dissolve(pool, board, sheet, lane, here)
    tickets, lobbies = board.lists[2, :count], board.lists[3]  # the old lobbies, then the new
    _sort_by_skill(pool.entries[0], tickets, 1.0 if uniform(sheet) < 0.5 else -1.0)
    end, hope = old, sheet.hope
    sheet.hope = max(hope, POLISH_HOPE)  # the polish needs a slope towards the limits
    for at in range(count):
        if board.lobby_of[tickets[at]] == NOBODY:
            playlist = random_playlist(pool, sheet, tickets[at])
            lobbies[end] = gather(pool, board, sheet, tickets[at:], playlist, uniform(sheet) < 0.3)
            end += lobbies[end] != NOBODY
    for _ in range(POLISH_PER_TICKET * count if end > old else 0):
        try_exchange(pool, board, sheet, tickets, below(sheet, count), below(sheet, count), 0.0)

    after, sheet.hope = 0.0, hope
    for number in lobbies[old:end]:
        appraise(pool, board.lobbies[number], sheet, math.inf)
        after += min(board.lobbies[number].energy, board.lobbies[number].wait_cost)
    for ticket in tickets:
        after += pool.entries[0, ticket].wait_cost * (board.lobby_of[ticket] == NOBODY)
    if after <= before + allowance:
        for number in lobbies[:old]:
            discard_lobby(board, number)
        return
    for number in lobbies[old:end]:
        assign(board, board.lobbies[number], NOBODY)
        discard_lobby(board, number)
    for number in lobbies[:old]:
        assign(board, board.lobbies[number], number)


@kernel
def random_playlist(pool: Pool, sheet: Record, ticket: int) -> int:
    """One of the playlists that the ticket can play. There must be one."""
    while True:
        playlist = below(sheet, len(pool.rules))
        if pool.entries[playlist, ticket].eligible:
            return playlist


@kernel
def _dissolve(
    pool: Pool, board: Board, sheet: Record, lane: Array, here: int
) -> tuple[int, int, float]:
    """List nearby lobbies and tickets, leaving all the tickets waiting but the lobbies intact.

    Returns how many tickets and lobbies there are, and their energy.
    """
    tickets, lobbies = board.lists[2], board.lists[3]
    seats = pool.rules[random_playlist(pool, sheet, lane[here])].most_players
    wanted = 1 + below(sheet, MOST_DISSOLVED)
    count, old, waiting, energy = 0, 0, 0, 0.0
    for step in range(PLACES_PER_SEAT * max(seats, 8)):
        place = outward(here, step)
        number = board.lobby_of[lane[place]] if 0 <= place < len(lane) else HELD
        if number == NOBODY and waiting < 2 * seats:
            tickets[count] = lane[place]
            count, waiting = count + 1, waiting + 1
            energy += pool.entries[0, lane[place]].wait_cost
        elif number >= 0 and old < wanted and (step == 0 or uniform(sheet) < 0.3):
            lobby = board.lobbies[number]
            for slot in range(lobby.count):
                tickets[count + slot] = lobby.tickets[slot]
            assign(board, lobby, HELD)
            lobbies[old] = number
            count, old, energy = (
                count + lobby.count,
                old + 1,
                energy + min(lobby.energy, lobby.wait_cost),
            )
    for ticket in tickets[:count]:
        board.lobby_of[ticket] = NOBODY
    sheet.work += 2 * seats + count * count // 16
    return count, old, energy


@kernel
def _sort_by_skill(entries: Array, tickets: Array, direction: float) -> None:
    for unsorted in range(1, len(tickets)):
        for at in range(unsorted, 0, -1):
            one, other = entries[tickets[at - 1]], entries[tickets[at]]
            if direction * (one.skill * other.size - other.skill * one.size) <= 0:
                break
            tickets[at - 1], tickets[at] = tickets[at], tickets[at - 1]
