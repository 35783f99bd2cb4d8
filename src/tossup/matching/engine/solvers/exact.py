"""The exact solver for small pools: list every lawful lobby, then pick the cheapest disjoint set.

A set of tickets is a mask of bits.
"""

import math
from collections import Counter

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined
from tossup.matching.engine.costs.lobby import score
from tossup.matching.engine.problem.records import LOBBY, Pool, new_sheet
from tossup.matching.engine.solvers.state import seat

MAX_TICKETS = 20
# At an effort of 1, enough for 4v4 among 18 solo players: a tenth of a second each.
SEATINGS = 4_000_000
CHOICES = 80_000_000
_HURRIED = 0.1  # below this effort, being exact may take no longer than the search would


def solve_exactly(pool: Pool, effort: float) -> Array | None:
    """The lobbies of the cheapest outcome, or None if finding them would take too much work."""
    seatings = SEATINGS * effort * min(1, effort / _HURRIED)
    if pool.entries.shape[1] > MAX_TICKETS or not _few_seatings(pool, seatings):
        return None
    # Hosts go first: every set then holds one of the first tickets, which narrows the choice.
    tickets = np.argsort(pool.entries["host_rank"].max(axis=0), kind="stable")
    costs = np.full(1 << len(tickets), np.inf)
    plans = np.zeros((len(costs), len(tickets)), np.int8)
    playlists = np.zeros(len(costs), np.int32)
    _list_lobbies(pool, new_sheet(), np.zeros(1, LOBBY), tickets, costs, plans, playlists)

    alone = 1 << np.arange(len(tickets))
    costs[alone] = np.minimum(costs[alone], pool.entries["wait_cost"][0, tickets])
    masks = np.flatnonzero(np.isfinite(costs))
    masks = masks[np.argsort(masks & -masks, kind="stable")]
    starts = np.searchsorted(masks & -masks, [*alone, len(costs)])
    spent, last_taken = np.full(len(costs), np.inf), np.zeros(len(costs), np.int32)
    if not _choose(costs, masks, starts, spent, last_taken, float(CHOICES * effort)):
        return None

    chosen, left = [], 0
    while left < len(costs) - 1:
        chosen.append(mask := int(last_taken[left]))
        left |= mask
    # A lone ticket waits, unless it is a party that makes a free-for-all on its own.
    chosen = [mask for mask in chosen if playlists[mask]]
    lobbies = np.zeros(len(chosen), LOBBY)
    for lobby, mask in zip(lobbies, chosen, strict=True):
        members = tickets[alone & mask > 0]
        lobby["playlist"], lobby["count"] = playlists[mask] - 1, len(members)
        lobby["tickets"][: len(members)] = members
        lobby["teams"][: len(members)] = plans[mask, : len(members)]
    return lobbies


def _few_seatings(pool: Pool, most: float) -> bool:
    """Whether `_list_lobbies` would try at most so many partial seatings."""
    total = 0
    for rules, entries in zip(pool.rules, pool.entries, strict=True):
        seats, mirror = rules["most"][: rules["teams"]].tolist(), rules["mirror"].tolist()
        ways = Counter({(0,) * len(seats): 1})
        for size in entries["size"][entries["eligible"]].tolist():
            for sizes, count in list(ways.items()):
                for team, taken in enumerate(sizes):
                    if taken + size <= seats[team] and (
                        mirror[team] == team or sizes[mirror[team]]
                    ):
                        ways[(*sizes[:team], taken + size, *sizes[team + 1 :])] += count
                        total += count
            if total > most or len(ways) > 2000:
                return False
    return True


@entry_kernel
def _list_lobbies(
    pool: Pool,
    sheets: Array,
    drafts: Array,
    tickets: Array,
    costs: Array,
    plans: Array,
    playlists: Array,
) -> None:
    """For each set that plays more cheaply than it waits, note its best teams and playlist + 1."""
    sheet, draft = sheets[0], drafts[0]
    for playlist in range(len(pool.rules)):
        rules, entries = pool.rules[playlist], pool.entries[playlist]
        draft.playlist = playlist
        mask = players = at = team = 0
        while at < len(tickets) or draft.count:  # depth first, with the draft as the stack
            if at == len(tickets) or players == rules.most_players:
                draft.count -= 1
                at, team = sheet.slots[draft.count], draft.teams[draft.count] + 1
                sheet.seats[team - 1] -= entries[tickets[at]].size
                mask, players = mask ^ 1 << at, players - entries[tickets[at]].size
            elif team == rules.teams:
                at, team = at + 1, 0
            elif not _has_room(rules, entries[tickets[at]], sheet.seats, team):
                team += 1
            else:
                sheet.slots[draft.count] = at
                seat(draft, tickets[at], team)
                sheet.seats[team] += entries[tickets[at]].size
                mask, players = mask | 1 << at, players + entries[tickets[at]].size
                at, team = at + 1, 0
                scored = players >= rules.fewest_players and score(pool, draft, sheet, costs[mask])
                if scored and draft.strain == 0 and draft.cost <= draft.wait_cost:
                    costs[mask], playlists[mask] = draft.cost, playlist + 1
                    for slot in range(draft.count):
                        plans[mask, slot] = draft.teams[slot]


@inlined
def _has_room(rules: Record, entry: Record, taken: Array, team: int) -> bool:
    # Of two teams that nothing tells apart, the first is started first.
    in_turn = rules.mirror[team] == team or taken[rules.mirror[team]] > 0
    return bool(entry.eligible and in_turn and taken[team] + entry.size <= rules.most[team])


@entry_kernel
def _choose(
    costs: Array, masks: Array, starts: Array, spent: Array, last_taken: Array, most_steps: float
) -> bool:
    """Find the least `spent[left]` that leaves each set, always placing the first ticket next.

    The sets that begin with ticket t are masks[starts[t] : starts[t + 1]].
    """
    spent[-1], steps = 0.0, 0
    for left in range(len(costs) - 1, 0, -1):
        if spent[left] == math.inf:
            continue
        first, subsets = 0, 1
        for ticket in range(len(starts) - 2, -1, -1):
            if left >> ticket & 1:
                first, subsets = ticket, 2 * subsets
        # Go through the lobbies of the first ticket or the subsets of the rest, whichever is less.
        listed, others = starts[first + 1] - starts[first], left ^ 1 << first
        count, subset = min(listed, subsets // 2), 0
        for at in range(count):
            subset = (subset - 1) & others
            mask = masks[starts[first] + at] if count == listed else subset | 1 << first
            if mask & left == mask and spent[left] + costs[mask] < spent[left ^ mask]:
                spent[left ^ mask], last_taken[left ^ mask] = spent[left] + costs[mask], mask
        steps += count
        if steps > most_steps:
            return False
    return True
