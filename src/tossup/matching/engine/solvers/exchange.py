"""The search's small move: two teams trade tickets, or a team trades with those who wait."""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below, uniform
from tossup.matching.engine.problem.records import NOBODY, Pool
from tossup.matching.engine.solvers.construction import outward, rebalance
from tossup.matching.engine.solvers.state import Board, appraise, assign, copy_lobby, seat

WHOLE_TEAM_SHARE = 0.1
UNEQUAL_SHARE = 0.45  # where sizes vary: a gift either way, or a swap of unequal tickets
REBALANCE_SHARE = 0.9  # not always, or a split that is uneven for a good reason could never form
LEAST_KEPT_COST = 0.85  # a trade seldom saves a lobby more than the rest, so scoring can stop early
BENCH_SIZE = 4
BENCH_SEARCH = 48


@kernel
def try_exchange(
    pool: Pool, board: Board, sheet: Record, lane: Array, here: int, there: int, allowance: float
) -> None:
    """Trade the tickets at two places of a lane, if that adds no more energy than `allowance`."""
    sheet.work += 2
    if board.lobby_of[lane[here]] == NOBODY:
        here, there = there, here
    first, second = board.lobby_of[lane[here]], board.lobby_of[lane[there]]
    if first == NOBODY:
        return
    left, right = board.drafts[0], board.drafts[1]
    copy_lobby(board.lobbies[first], left)
    if second == NOBODY:
        _fill_bench(pool, board, right, lane, there)
    else:
        copy_lobby(board.lobbies[second], right)
    left_team, right_team = _to_back(left, lane[here]), _to_back(right, lane[there])
    if first == second and left_team == right_team:
        return
    leaving, arriving = _choose_travellers(pool, sheet, left, right)
    if leaving + arriving == 0:
        return

    if first == second:
        _change_teams(left, right, leaving, arriving, left_team, right_team)
        if appraise(pool, left, sheet, left.energy + allowance):
            copy_lobby(left, board.lobbies[first])
        return
    budget = left.energy + right.energy + allowance
    if not _trade(pool, sheet, left, right, leaving, arriving, second == NOBODY):
        return
    repair = uniform(sheet) < REBALANCE_SHARE
    if second == NOBODY:
        least_for_right = right.energy = _wait_cost(pool, right)
    else:
        least_for_right = right.cost * LEAST_KEPT_COST
    if repair:
        rebalance(pool.rules[left.playlist], pool.entries[left.playlist], left, sheet)
    if not appraise(pool, left, sheet, budget - least_for_right):
        return
    if second != NOBODY:
        if repair:
            rebalance(pool.rules[right.playlist], pool.entries[right.playlist], right, sheet)
        if not appraise(pool, right, sheet, budget - left.energy):
            return
        copy_lobby(right, board.lobbies[second])
    copy_lobby(left, board.lobbies[first])
    assign(board, left, first)
    assign(board, right, second)


@kernel
def _fill_bench(pool: Pool, board: Board, bench: Record, lane: Array, at: int) -> None:
    """Seat the waiting tickets around a place in the lane as if they were one team."""
    bench.playlist = board.drafts[0].playlist
    bench.count = 0
    for step in range(BENCH_SEARCH):
        position = outward(at, step)
        if 0 <= position < len(lane) and board.lobby_of[lane[position]] == NOBODY:
            seat(bench, lane[position], 0)
            if bench.count == BENCH_SIZE:
                break
    bench.energy = _wait_cost(pool, bench)


@inlined
def _wait_cost(pool: Pool, bench: Record) -> float:
    cost = 0.0
    for slot in range(bench.count):
        cost += pool.entries[0, bench.tickets[slot]].wait_cost
    return cost


@inlined
def _swap_slots(lobby: Record, one: int, other: int) -> None:
    lobby.tickets[one], lobby.tickets[other] = lobby.tickets[other], lobby.tickets[one]
    lobby.teams[one], lobby.teams[other] = lobby.teams[other], lobby.teams[one]


@inlined
def _to_back(lobby: Record, ticket: int) -> int:
    """Move a ticket to the last slot, where the travellers stand, and return its team."""
    found = 0
    for slot in range(lobby.count):
        found = slot if lobby.tickets[slot] == ticket else found
    _swap_slots(lobby, found, lobby.count - 1)
    team: int = lobby.teams[lobby.count - 1]
    return team


@inlined
def _choose_travellers(pool: Pool, sheet: Record, left: Record, right: Record) -> tuple[int, int]:
    """Add teammates to each side's last ticket until both groups fill the same number of seats.

    Returns how many tickets travel from each side; (0, 0) if no trade was found.
    """
    entries = pool.entries[0]
    leaving = arriving = 1
    left_seats = entries[left.tickets[left.count - 1]].size
    right_seats = entries[right.tickets[right.count - 1]].size
    draw = uniform(sheet)
    if pool.rules[left.playlist].sizes_vary and draw > 1 - UNEQUAL_SHARE:
        gift = below(sheet, 3)
        return int(gift != 0), int(gift != 1)
    whole_team = draw < WHOLE_TEAM_SHARE
    while whole_team or left_seats != right_seats:
        if left_seats <= right_seats:
            seats = _add_teammate(entries, sheet, left, leaving)
            leaving, left_seats = leaving + (seats > 0), left_seats + seats
        else:
            seats = _add_teammate(entries, sheet, right, arriving)
            arriving, right_seats = arriving + (seats > 0), right_seats + seats
        if seats == 0:
            break
    return (leaving, arriving) if left_seats == right_seats else (0, 0)


@kernel
def _add_teammate(entries: Array, sheet: Record, lobby: Record, travelling: int) -> int:
    """Move a random teammate next to the travellers, and return its size; 0 if there is none."""
    staying = lobby.count - travelling
    start = below(sheet, staying)
    for step in range(staying):
        slot = start + step if start + step < staying else start + step - staying
        if lobby.teams[slot] == lobby.teams[lobby.count - 1]:
            _swap_slots(lobby, slot, staying - 1)
            size: int = entries[lobby.tickets[staying - 1]].size
            return size
    return 0


@inlined
def _change_teams(
    lobby: Record, twin: Record, leaving: int, arriving: int, own_team: int, other_team: int
) -> None:
    """Trade within one lobby. `twin` is a copy of it, with the other travellers at the back."""
    for slot in range(lobby.count - leaving, lobby.count):
        lobby.teams[slot] = other_team
    for traveller in range(twin.count - arriving, twin.count):
        for slot in range(lobby.count):
            if lobby.tickets[slot] == twin.tickets[traveller]:
                lobby.teams[slot] = own_team


@inlined
def _trade(
    pool: Pool,
    sheet: Record,
    left: Record,
    right: Record,
    leaving: int,
    arriving: int,
    right_waits: bool,
) -> bool:
    """Swap the travellers. False if one of them has no place or no right to be there."""
    if max(left.count + arriving - leaving, right.count + leaving - arriving) > len(left.tickets):
        return False
    left_team, right_team = left.teams[left.count - 1], right.teams[right.count - 1]
    left.count -= leaving
    right.count -= arriving
    for at in range(leaving):
        sheet.slots[at] = left.tickets[left.count + at]
    allowed = True
    for at in range(arriving):
        ticket = right.tickets[right.count + at]
        allowed &= pool.entries[left.playlist, ticket].eligible
        seat(left, ticket, left_team)
    for at in range(leaving):
        ticket = sheet.slots[at]
        allowed &= right_waits or pool.entries[right.playlist, ticket].eligible
        seat(right, ticket, right_team)
    return allowed
