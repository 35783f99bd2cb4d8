"""Kernels on who may play with whom: newcomers, avoid lists, roles and attributes."""

import math

from tossup.core.arrays import Record
from tossup.jit.kernels import kernel
from tossup.matching.engine.costs.terms import breach, charge, check
from tossup.matching.engine.problem.records import (
    ATTRIBUTE,
    AVOIDED,
    NEWCOMER_MIX,
    ROLES,
    SLACK,
    Pool,
)


@kernel
def score_newcomers(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    veterans = sheet.players
    for slot in range(lobby.count):
        veterans -= entries[lobby.tickets[slot]].newcomers
    for slot in range(lobby.count):
        ticket = lobby.tickets[slot]
        newcomers = entries[ticket].newcomers
        friends = entries[ticket].size - newcomers  # veterans whom the newcomers chose
        charge(sheet, rules, NEWCOMER_MIX, 0.0, friends)
        if newcomers:
            charge(sheet, rules, NEWCOMER_MIX, float(veterans - friends), newcomers)
            check(sheet, rules, entries, ticket, NEWCOMER_MIX, float(veterans - friends))


@kernel
def score_avoids(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    for slot in range(lobby.count):
        ticket = lobby.tickets[slot]
        for number in range(entries[ticket].first, entries[ticket].first + entries[ticket].size):
            player = pool.players[lobby.playlist, number]
            avoided = 0.0
            for at in range(player.first_avoid, player.first_avoid + player.avoid_count):
                avoid = pool.avoids[lobby.playlist, at]
                for other in range(0 if rules.free_for_all else lobby.count):
                    if lobby.tickets[other] == avoid.ticket:
                        avoided += avoid.weight * (lobby.teams[other] == lobby.teams[slot])
            charge(sheet, rules, AVOIDED, avoided, 1)
            check(sheet, rules, entries, ticket, AVOIDED, avoided)


@kernel
def role_shortfall(pool: Pool, lobby: Record, sheet: Record, team: int, seats: int) -> int:
    """How many players a team is from meeting its quotas, if it will grow to `seats`.

    By Hall's theorem the roles can be dealt exactly when, for every set of roles, its seats can
    hold those who play nothing else, and enough players accept it to fill its least seats.
    """
    rules = pool.rules[lobby.playlist]
    players = 0
    for slot in range(lobby.count):
        if lobby.teams[slot] == team:
            entry = pool.entries[lobby.playlist, lobby.tickets[slot]]
            for number in range(entry.first, entry.first + entry.size):
                sheet.role_masks[players] = pool.players[lobby.playlist, number].roles
                players += 1
    sheet.work += players * rules.role_sets // 16
    shortfall = 0
    for role_set in range(rules.role_sets):
        confined, willing = 0, max(0, seats - players)
        for player in range(players):
            confined += sheet.role_masks[player] & ~role_set == 0
            willing += sheet.role_masks[player] & role_set != 0
        shortfall = max(shortfall, confined - rules.role_most[role_set])
        shortfall = max(shortfall, rules.role_least[role_set] - willing)
    return shortfall


@kernel
def score_roles(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules = pool.rules[lobby.playlist]
    for team in range(rules.teams):
        seats = rules.most[team] if lobby.running else sheet.size[team]
        for _ in range(role_shortfall(pool, lobby, sheet, team, seats)):
            breach(sheet, ROLES, lobby.tickets[0], 1.0, 0.0)


@kernel
def score_attributes(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules = pool.rules[lobby.playlist]
    for rule in range(rules.attribute_count):
        lowest, highest = math.inf, -math.inf
        for slot in range(lobby.count):
            trait = pool.traits[lobby.playlist, lobby.tickets[slot], rule]
            lowest, highest = min(lowest, trait.lowest), max(highest, trait.highest)
        apart = rules.by_overlap[rule] and not _have_value_in_common(pool, lobby, rule)
        for slot in range(lobby.count):
            trait = pool.traits[lobby.playlist, lobby.tickets[slot], rule]
            distance = 1.0 if apart else max(highest - trait.lowest, trait.highest - lowest)
            if distance > trait.tolerance + SLACK:
                breach(sheet, ATTRIBUTE + rule, lobby.tickets[slot], distance, trait.tolerance)


@kernel
def _have_value_in_common(pool: Pool, lobby: Record, rule: int) -> bool:
    for word in range(pool.values.shape[3]):
        common = pool.values[lobby.playlist, lobby.tickets[0], rule, word]
        for slot in range(1, lobby.count):
            common &= pool.values[lobby.playlist, lobby.tickets[slot], rule, word]
        if common:
            return True
    return False
