"""Kernels that make new lobbies out of waiting tickets."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.jit.random import below, uniform
from tossup.matching.engine.costs.composition import role_shortfall, score_attributes
from tossup.matching.engine.costs.lobby import has_shape
from tossup.matching.engine.problem.records import BARRED, HELD, NOBODY, TEAM_GAP, TIE_BREAK, Pool
from tossup.matching.engine.solvers.state import (
    Board,
    appraise,
    assign,
    discard_lobby,
    open_lobby,
    seat,
)

LEAST_CANDIDATES = 64  # enough for a full party to find another


@kernel
def gather_lane(
    pool: Pool, board: Board, sheet: Record, lane: Array, playlist: int, in_order: bool
) -> None:
    """Cut a lane's waiting tickets into lobbies, with the largest parties choosing first."""
    entries = pool.entries[playlist]
    waiting, count, largest = board.lists[0], 0, 0
    for ticket in lane:
        if board.lobby_of[ticket] == NOBODY:
            waiting[count] = ticket
            count += 1
            largest = max(largest, entries[ticket].size)
    window = max(LEAST_CANDIDATES, 2 * pool.rules[playlist].most_players)
    for size in range(largest, 0, -1):
        resume_at = 0
        for at in range(count):
            seed = waiting[at]
            if at >= resume_at and entries[seed].size == size and board.lobby_of[seed] == NOBODY:
                near = board.lists[1, : _list_nearest(board, waiting[:count], at, window)]
                if gather(pool, board, sheet, near, playlist, in_order) == NOBODY:
                    resume_at = at + below(sheet, len(near) // 4)  # its neighbours would fail too


@kernel
def review_lobbies(pool: Pool, board: Board, sheet: Record, patience: float) -> None:
    """Appraise every lobby afresh. One that cannot play stays with the chance `patience`."""
    for number in range(len(board.lobbies)):
        lobby = board.lobbies[number]
        if lobby.count == 0:
            continue
        appraise(pool, lobby, sheet, math.inf)
        if (lobby.strain > 0 or lobby.cost > lobby.wait_cost) and uniform(sheet) >= patience:
            assign(board, lobby, NOBODY)
            discard_lobby(board, number)


@kernel
def gather(
    pool: Pool, board: Board, sheet: Record, near: Array, playlist: int, in_order: bool
) -> int:
    """Open a lobby for the first ticket and others of `near`, and return its number or NOBODY.

    `in_order` makes it as large as it can be, out of like-sized parties. Otherwise its size is
    random, and it takes parties as they come.
    """
    rules, draft = pool.rules[playlist], board.drafts[0]
    draft.playlist = playlist
    for team in range(rules.teams):
        least, most, twin = rules.least[team], rules.most[team], rules.twin[team]
        if twin < team:
            least, most = max(least, sheet.seats[twin] - rules.uneven), sheet.seats[twin]
        sheet.seats[team] = most if in_order else least + below(sheet, most - least + 1)
    while not _fill(pool, board, sheet, near, in_order):
        if not _lower_sights(rules, sheet):
            return NOBODY
    while rebalance(rules, pool.entries[playlist], draft, sheet):
        pass
    appraise(pool, draft, sheet, math.inf)
    return open_lobby(board, draft)


@inlined
def outward(centre: int, step: int) -> int:
    """The centre, then the places after and before it in turn."""
    return centre + (step + 1) // 2 if step % 2 else centre - step // 2


@kernel
def _list_nearest(board: Board, lane: Array, at: int, most: int) -> int:
    """List the waiting tickets around a place in the lane, nearest first, and count them."""
    near, count = board.lists[1], 0
    for step in range(8 * most):
        position = outward(at, step)
        if 0 <= position < len(lane) and board.lobby_of[lane[position]] == NOBODY:
            near[count] = lane[position]
            count += 1
        if count == most or step > 2 * len(lane):
            break
    return count


@kernel
def _fill(pool: Pool, board: Board, sheet: Record, near: Array, by_size: bool) -> bool:
    """Fill the first draft towards `sheet.seats`, and say whether it has a lawful shape."""
    draft = board.drafts[0]
    rules, entries = pool.rules[draft.playlist], pool.entries[draft.playlist]
    draft.count = free = 0
    for team in range(rules.teams):
        sheet.size[team] = 0
        free += sheet.seats[team]
    # From the first ticket's size down to 1, and then once more for any size.
    for size in range(entries[near[0]].size if by_size else 0, -1, -1):
        for ticket in near:
            entry = entries[ticket]
            sized = (size == 0 or entry.size == size) and entry.size <= free
            if sized and entry.eligible and board.lobby_of[ticket] == NOBODY:
                if _admit(pool, draft, sheet, ticket):
                    board.lobby_of[ticket] = HELD
                    free -= entry.size
                elif draft.count == 0:
                    return False
    sheet.work += len(near) // 2
    assign(board, draft, NOBODY)
    return has_shape(rules, sheet.size)


@kernel
def _admit(pool: Pool, draft: Record, sheet: Record, ticket: int) -> bool:
    """Seat a ticket on the emptiest team that suits it, unless it cannot share this lobby."""
    rules, size = pool.rules[draft.playlist], pool.entries[draft.playlist, ticket].size
    seat(draft, ticket, 0)
    chosen, most_room = NOBODY, size - 1
    for team in range(rules.teams):
        room = sheet.seats[team] - sheet.size[team]
        draft.teams[draft.count - 1] = team
        if room > most_room and (
            sheet.lenient
            or rules.role_sets == 0
            or role_shortfall(pool, draft, sheet, team, sheet.seats[team]) == 0
        ):
            chosen, most_room = team, room
    if chosen == NOBODY or not (sheet.lenient or _can_meet(pool, draft, sheet)):
        draft.count -= 1
        return False
    draft.teams[draft.count - 1] = chosen
    sheet.size[chosen] += size
    return True


@kernel
def _can_meet(pool: Pool, draft: Record, sheet: Record) -> bool:
    """Whether the tickets agree on their attributes, and have a region in common."""
    sheet.work += draft.count
    sheet.strain = 0.0
    score_attributes(pool, draft, sheet)
    for region in range(pool.reach.shape[2] if sheet.strain == 0 else 0):
        cost = 0.0
        for slot in range(draft.count):
            cost += pool.reach[draft.playlist, draft.tickets[slot], region]
        if cost < BARRED * TIE_BREAK:
            return True
    return False


@kernel
def _lower_sights(rules: Record, sheet: Record) -> bool:
    """After a failed fill, aim at teams nearer to what was reached. False if none can shrink."""
    shrunk = False
    for team in range(rules.teams):
        reached = max(sheet.size[team], sheet.seats[team] // 2)
        seats = max(rules.least[team], min(sheet.seats[team] - 1, reached))
        seats = (
            seats
            if rules.twin[team] == team
            else min(sheet.seats[team], sheet.seats[rules.twin[team]])
        )
        shrunk |= seats < sheet.seats[team]
        sheet.seats[team] = seats
    return shrunk


@kernel
def rebalance(rules: Record, entries: Array, lobby: Record, sheet: Record) -> bool:
    """Make the swap that best evens the strongest and the weakest team, if any helps.

    Almost any change of players unbalances the teams, and would be refused for that alone. With
    this repair it is judged on its merits. Swaps keep the party sizes and roles of each team.
    """
    if not rules.named[TEAM_GAP]:
        return False
    for team in range(rules.teams):
        sheet.size[team], sheet.skill[team] = 0, 0.0
    for slot in range(lobby.count):
        sheet.size[lobby.teams[slot]] += entries[lobby.tickets[slot]].size
        sheet.skill[lobby.teams[slot]] += entries[lobby.tickets[slot]].boosted
    strong, weak, most, least = 0, 0, -math.inf, math.inf
    for team in range(rules.teams):
        size = max(1, sheet.size[team])
        strength = sheet.skill[team] / size + rules.offset[team] + rules.seat_value * size
        strong, most = (team if strength > most else strong), max(most, strength)
        weak, least = (team if strength < least else weak), min(least, strength)
    ideal = (most - least) / (1 / max(1, sheet.size[strong]) + 1 / max(1, sheet.size[weak]))
    sheet.work += lobby.count + lobby.count * lobby.count // 32

    givers = takers = 0
    for slot in range(lobby.count):
        sheet.slots[givers], sheet.other_slots[takers] = slot, slot
        givers += lobby.teams[slot] == strong
        takers += lobby.teams[slot] == weak
    best, given, taken = ideal, 0, 0
    for giver in sheet.slots[:givers]:
        one = entries[lobby.tickets[giver]]
        for taker in sheet.other_slots[:takers]:
            other = entries[lobby.tickets[taker]]
            miss = abs(one.boosted - other.boosted - ideal)
            better = (miss < best) & (one.make_up == other.make_up)
            best = miss if better else best
            given, taken = (giver if better else given), (taker if better else taken)
    if best >= 0.999 * ideal:  # the margin stops two equal swaps from undoing each other forever
        return False
    lobby.teams[given], lobby.teams[taken] = weak, strong
    return True
