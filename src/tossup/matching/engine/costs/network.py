"""Kernels that pick a lobby's region or host, and score the pings that follow."""

import math

from tossup.core.arrays import Record
from tossup.jit.kernels import inlined, kernel
from tossup.matching.engine.costs.terms import breach, charge, check
from tossup.matching.engine.problem.records import (
    BARRED,
    HOST_LATENCY,
    NO_HOST,
    NO_REGION,
    NOBODY,
    PING,
    PING_EXCESS,
    PING_RANGE,
    TIE_BREAK,
    Pool,
)


@inlined
def score_connections(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules = pool.rules[lobby.playlist]
    if not lobby.running:
        if rules.peer_hosted:
            _pick_host(pool, lobby)
        elif rules.pings_add_up:
            cost = _pick_region_by_sums(pool, lobby)
            if cost < BARRED * TIE_BREAK and not sheet.detailed:
                sheet.cost += cost
                return
        else:
            _pick_region_by_trial(pool, lobby, sheet)
    _score_pings(pool, lobby, sheet)


@inlined
def _pick_host(pool: Pool, lobby: Record) -> None:
    best = math.inf
    lobby.host = NOBODY
    for slot in range(lobby.count):
        entry = pool.entries[lobby.playlist, lobby.tickets[slot]]
        # Ties go by number, so that the order of the seats does not matter.
        if entry.host_rank < best or (entry.host_rank == best and entry.host < lobby.host):
            best = entry.host_rank
            lobby.host = entry.host


@inlined
def _pick_region_by_sums(pool: Pool, lobby: Record) -> float:
    best = math.inf
    for region in range(pool.reach.shape[2]):
        cost = 0.0
        for slot in range(lobby.count):
            cost += pool.reach[lobby.playlist, lobby.tickets[slot], region]
        if cost < best:
            best = cost
            lobby.region = region
    return best


@kernel
def _pick_region_by_trial(pool: Pool, lobby: Record, sheet: Record) -> None:
    cost, strain, detailed = sheet.cost, sheet.strain, sheet.detailed
    sheet.detailed = False
    best, chosen = math.inf, 0
    for region in range(pool.reach.shape[2]):
        lobby.region = region
        sheet.cost = sheet.strain = 0.0
        _score_pings(pool, lobby, sheet)
        if sheet.cost + BARRED * sheet.strain < best:
            best, chosen = sheet.cost + BARRED * sheet.strain, region
    lobby.region = chosen
    sheet.cost, sheet.strain, sheet.detailed = cost, strain, detailed


@kernel
def _score_pings(pool: Pool, lobby: Record, sheet: Record) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    host_latency = 0.0
    if rules.peer_hosted and lobby.host == NOBODY:
        breach(sheet, NO_HOST, lobby.tickets[0], 1.0, 0.0)
    elif rules.peer_hosted:
        host_latency = pool.players[lobby.playlist, lobby.host].latency
    sheet.work += lobby.count
    lowest, highest = math.inf, -math.inf
    for slot in range(lobby.count):
        ticket = lobby.tickets[slot]
        for number in range(entries[ticket].first, entries[ticket].first + entries[ticket].size):
            player = pool.players[lobby.playlist, number]
            if rules.peer_hosted:
                ping, excess = player.latency + host_latency, host_latency
            else:
                ping = pool.pings[number, lobby.region]
                excess = ping - player.best_ping
            if ping == math.inf:
                if not lobby.running:  # whoever is in a running match has reached it
                    breach(sheet, NO_REGION, ticket, 1.0, 0.0)
                ping = math.nan
            if math.isnan(ping) or (rules.peer_hosted and number == lobby.host):
                ping = excess = 0.0
            else:
                lowest, highest = min(lowest, ping), max(highest, ping)
            sheet.cost += TIE_BREAK * ping
            charge(sheet, rules, PING, ping, 1)
            charge(sheet, rules, PING_EXCESS, excess, 1)
            check(sheet, rules, entries, ticket, PING, ping)
            check(sheet, rules, entries, ticket, PING_EXCESS, excess)
    ping_range = max(0.0, highest - lowest)
    charge(sheet, rules, PING_RANGE, ping_range, sheet.players)
    charge(sheet, rules, HOST_LATENCY, host_latency, sheet.players)
    for slot in range(lobby.count):
        check(sheet, rules, entries, lobby.tickets[slot], PING_RANGE, ping_range)
        check(sheet, rules, entries, lobby.tickets[slot], HOST_LATENCY, host_latency)
