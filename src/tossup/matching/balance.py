"""A quick kernel that evens out a lobby's teams."""

import math

from tossup.matching.layout import TEAM_GAP
from tossup.model.kernels import Array, Record, kernel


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
