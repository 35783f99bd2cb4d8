"""Kernels that score one lobby. Every search and every report goes through `score`."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.matching.engine.costs.composition import (
    score_attributes,
    score_avoids,
    score_newcomers,
    score_roles,
)
from tossup.matching.engine.costs.network import score_connections
from tossup.matching.engine.costs.terms import charge, check
from tossup.matching.engine.problem.records import (
    AVOIDED,
    EMPTY_SLOTS,
    NEWCOMER_MIX,
    PARTY_GAP,
    PERSONAL_GAP,
    SKILL_RANGE,
    SKILL_SD,
    TEAM_GAP,
    Pool,
)


@kernel
def score(pool: Pool, lobby: Record, sheet: Record, cutoff: float) -> bool:
    """Set a lobby's cost, strain and region or host.

    False means that it has the wrong shape or costs more than `cutoff`. Most lobbies that a search
    tries do, so the cheapest terms come first.
    """
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    _tally(rules, entries, lobby, sheet)
    if not (lobby.running or has_shape(rules, sheet.size)):
        return False
    if not rules.free_for_all:
        _charge_teams(rules, sheet)
    if sheet.cost > cutoff:
        return False
    score_connections(pool, lobby, sheet)
    if sheet.cost > cutoff:
        return False
    _charge_personal_gaps(pool, lobby, sheet)
    if sheet.cost > cutoff:
        return False
    sheet.work += lobby.count
    _check_gaps(rules, entries, lobby, sheet)
    _score_what_is_named(pool, lobby, sheet)
    lobby.cost, lobby.strain = sheet.cost, sheet.strain
    return bool(sheet.cost <= cutoff)


@inlined
def has_shape(rules: Record, sizes: Array) -> bool:
    for team in range(rules.teams):
        if not rules.least[team] <= sizes[team] <= rules.most[team]:
            return False
    return not rules.sizes_vary or unevenness(rules, sizes) <= rules.uneven


@kernel
def unevenness(rules: Record, sizes: Array) -> int:
    """The largest difference in size between teams that are meant to be equal."""
    largest = 0
    for team in range(rules.teams):
        for other in range(rules.twin[team], team):
            if rules.twin[other] == rules.twin[team]:
                largest = max(largest, abs(sizes[team] - sizes[other]))
    return largest


@inlined
def _tally(rules: Record, entries: Array, lobby: Record, sheet: Record) -> None:
    for team in range(rules.teams):
        sheet.size[team] = sheet.party[team] = 0
        sheet.skill[team] = sheet.strength[team] = 0.0
    players, smallest, total_skill, wait_cost, longest = 0, rules.most_players, 0.0, 0.0, -1.0
    for slot in range(lobby.count):
        team, entry = lobby.teams[slot], entries[lobby.tickets[slot]]
        sheet.size[team] += entry.size
        sheet.party[team] = max(sheet.party[team], entry.size)
        sheet.skill[team] += entry.skill
        sheet.strength[team] += entry.boosted
        players += entry.size
        smallest = min(smallest, entry.size)
        total_skill += entry.skill
        wait_cost += entry.wait_cost
        sheet.longest = lobby.tickets[slot] if entry.waited > longest else sheet.longest
        longest = max(longest, entry.waited)
    sheet.players, sheet.total_skill, lobby.wait_cost = players, total_skill, wait_cost
    sheet.smallest_party = smallest
    sheet.cost = sheet.strain = 0.0
    sheet.work += lobby.count


@inlined
def _charge_teams(rules: Record, sheet: Record) -> None:
    largest = 0
    for team in range(rules.teams):
        largest = max(largest, sheet.size[team])
    best = second = -math.inf
    party = next_party = 0
    for team in range(rules.teams):
        strength = sheet.strength[team] / max(1, sheet.size[team]) + rules.offset[team]
        strength -= rules.seat_value * (largest - sheet.size[team])
        sheet.strength[team] = strength
        best, second = max(best, strength), max(second, min(best, strength))
        size = sheet.party[team]
        party, next_party = max(party, size), max(next_party, min(party, size))
    # A gap between teams with small tickets is easily mended by one more trade. While the search
    # settles who goes where, it plays such gaps down, which makes its landscape far smoother.
    share = sheet.smallest_party
    weight = share / (share + sheet.softness * (largest - share))
    for team in range(rules.teams):
        own, own_party = sheet.strength[team], sheet.party[team]
        gap = (second if own == best else best) - own
        sheet.team_gap[team] = (weight + (1 - weight) / 4) * gap  # limits soften less than costs
        sheet.party_gap[team] = (next_party if own_party == party else party) - own_party
        charge(sheet, rules, TEAM_GAP, weight * gap, sheet.size[team])
        charge(sheet, rules, PARTY_GAP, sheet.party_gap[team], sheet.size[team])


@inlined
def _personal_gap(rules: Record, sheet: Record, team: int, skill: float) -> float:
    own_skill = skill if rules.free_for_all else sheet.skill[team]
    own_size = 1 if rules.free_for_all else sheet.size[team]
    gap: float = (sheet.total_skill - own_skill) / max(1, sheet.players - own_size) - skill
    return gap


@inlined
def _charge_personal_gaps(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules = pool.rules[lobby.playlist]
    if not (rules.named[PERSONAL_GAP] or sheet.detailed):
        return
    sheet.work += lobby.count
    for slot in range(lobby.count):
        entry = pool.entries[lobby.playlist, lobby.tickets[slot]]
        for number in range(entry.first, entry.first + entry.size):
            skill = pool.players[lobby.playlist, number].skill
            gap = _personal_gap(rules, sheet, lobby.teams[slot], skill)
            charge(sheet, rules, PERSONAL_GAP, gap, 1)


@inlined
def _check_gaps(rules: Record, entries: Array, lobby: Record, sheet: Record) -> None:
    for slot in range(lobby.count):
        ticket, team = lobby.tickets[slot], lobby.teams[slot]
        lowest, highest = entries[ticket].lowest, entries[ticket].highest
        behind = max(0.0, _personal_gap(rules, sheet, team, lowest))
        ahead = min(0.0, _personal_gap(rules, sheet, team, highest))
        check(sheet, rules, entries, ticket, PERSONAL_GAP, behind)
        check(sheet, rules, entries, ticket, PERSONAL_GAP, ahead)
        if not rules.free_for_all:
            check(sheet, rules, entries, ticket, TEAM_GAP, sheet.team_gap[team])
            check(sheet, rules, entries, ticket, PARTY_GAP, sheet.party_gap[team])


@inlined
def _score_what_is_named(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules = pool.rules[lobby.playlist]
    if rules.named[SKILL_SD] or rules.named[SKILL_RANGE] or sheet.detailed:
        _score_spread(pool, lobby, sheet)
    if rules.named[EMPTY_SLOTS]:
        empty = float(rules.most_players - sheet.players)
        _score_for_all(rules, pool.entries[lobby.playlist], lobby, sheet, EMPTY_SLOTS, empty)
    if rules.named[PARTY_GAP] and rules.free_for_all:
        _score_parties_without_teams(rules, pool.entries[lobby.playlist], lobby, sheet)
    if rules.named[NEWCOMER_MIX]:
        score_newcomers(pool, lobby, sheet)
    if rules.named[AVOIDED]:
        score_avoids(pool, lobby, sheet)
    if rules.role_sets:
        score_roles(pool, lobby, sheet)
    if rules.attribute_count:
        score_attributes(pool, lobby, sheet)


@kernel
def _score_for_all(
    rules: Record, entries: Array, lobby: Record, sheet: Record, measure: int, value: float
) -> None:
    charge(sheet, rules, measure, value, sheet.players)
    for slot in range(lobby.count):
        check(sheet, rules, entries, lobby.tickets[slot], measure, value)


@kernel
def _score_spread(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    mean = sheet.total_skill / sheet.players
    squares, lowest, highest = 0.0, math.inf, -math.inf
    for slot in range(lobby.count):
        entry = entries[lobby.tickets[slot]]
        lowest, highest = min(lowest, entry.lowest), max(highest, entry.highest)
        for number in range(entry.first, entry.first + entry.size):
            deviation = pool.players[lobby.playlist, number].skill - mean
            squares += deviation * deviation
    _score_for_all(rules, entries, lobby, sheet, SKILL_SD, math.sqrt(squares / sheet.players))
    _score_for_all(rules, entries, lobby, sheet, SKILL_RANGE, highest - lowest)


@kernel
def _score_parties_without_teams(
    rules: Record, entries: Array, lobby: Record, sheet: Record
) -> None:
    largest = second = 0
    for slot in range(lobby.count):
        size = entries[lobby.tickets[slot]].size
        largest, second = max(largest, size), max(second, min(largest, size))
    for slot in range(lobby.count):
        size = entries[lobby.tickets[slot]].size
        gap = float((second if size == largest else largest) - size) if second else 0.0
        charge(sheet, rules, PARTY_GAP, gap, size)
        check(sheet, rules, entries, lobby.tickets[slot], PARTY_GAP, gap)
