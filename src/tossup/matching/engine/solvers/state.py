"""The state of a search: which tickets sit in which lobbies, and kernels that change it."""

from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.matching.engine.costs.lobby import score
from tossup.matching.engine.problem.records import LOBBY, NOBODY, Pool

SPARE_LOBBIES = 8  # a rebuild keeps the old lobbies until the new ones have proved better


class Board(NamedTuple):
    lobbies: Array  # [n] of LOBBY; one with a count of 0 is unused
    lobby_of: Array  # [ticket]; NOBODY while it waits
    unused: Array  # a stack of unused lobbies, with its height in front
    drafts: Array  # [2] of LOBBY, in which a move is tried before it is made
    lists: Array  # [4, n] of room for lists of tickets and lobbies


def new_board(pool: Pool) -> Board:
    tickets, players = pool.entries.shape[1], pool.entries["size"][0].sum()
    room = min(tickets, players // pool.rules["fewest_players"].min()) + SPARE_LOBBIES
    return Board(
        lobbies=np.zeros(room, LOBBY),
        lobby_of=np.full(tickets, NOBODY, np.int32),
        unused=np.arange(room, -1, -1, dtype=np.int32),
        drafts=np.zeros(2, LOBBY),
        lists=np.zeros((4, tickets + SPARE_LOBBIES), np.int32),
    )


@inlined
def appraise(pool: Pool, lobby: Record, sheet: Record, cutoff: float) -> bool:
    """Score a lobby and set its energy. False if that is over `cutoff`, or the shape is wrong.

    A strained lobby cannot play, so its true worth is the cost of waiting. While there is hope it
    is credited with part of the difference, which draws it towards the limits.
    """
    if not score(pool, lobby, sheet, cutoff):
        return False
    lobby.energy = lobby.cost
    if lobby.strain > 0:
        credit = sheet.hope / (1 + lobby.strain * 6 / max(8, sheet.players))
        lobby.energy += max(0.0, lobby.wait_cost - lobby.cost) * (1 - credit)
    return bool(lobby.energy <= cutoff)


@inlined
def copy_lobby(source: Record, target: Record) -> None:
    target.playlist, target.count = source.playlist, source.count
    target.region, target.host = source.region, source.host
    target.cost, target.strain = source.cost, source.strain
    target.wait_cost, target.energy = source.wait_cost, source.energy
    for slot in range(source.count):
        target.tickets[slot], target.teams[slot] = source.tickets[slot], source.teams[slot]


@inlined
def seat(lobby: Record, ticket: int, team: int) -> None:
    lobby.tickets[lobby.count], lobby.teams[lobby.count] = ticket, team
    lobby.count += 1


@kernel
def assign(board: Board, lobby: Record, number: int) -> None:
    """Note that the lobby's tickets are in lobby `number`, or with NOBODY that they wait."""
    for slot in range(lobby.count):
        board.lobby_of[lobby.tickets[slot]] = number


@kernel
def open_lobby(board: Board, draft: Record) -> int:
    number: int = board.unused[board.unused[0]]
    board.unused[0] -= 1
    copy_lobby(draft, board.lobbies[number])
    assign(board, draft, number)
    return number


@kernel
def discard_lobby(board: Board, number: int) -> None:
    """Mark a lobby unused. Its tickets must have been assigned elsewhere."""
    board.lobbies[number].count = 0
    board.unused[0] += 1
    board.unused[board.unused[0]] = number
