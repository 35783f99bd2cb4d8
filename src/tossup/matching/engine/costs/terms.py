"""Kernels that enter a measure on the sheet: its cost, and any breach of its limit."""

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.matching.engine.problem.records import PARTY_GAP


@inlined
def cost_at(rules: Record, measure: int, value: float) -> float:
    x = value if rules.signed_cost[measure] else abs(value)
    cost: float = rules.base[measure]
    for knot in range(rules.knot_count[measure]):
        cost += rules.bends[measure, knot] * max(0.0, x - rules.knots[measure, knot])
    return cost


@inlined
def charge(sheet: Record, rules: Record, measure: int, value: float, players: int) -> None:
    """Add what a value costs the players who meet it."""
    cost = players * cost_at(rules, measure, value)
    sheet.cost += cost
    if sheet.detailed:
        sheet.report.costs[measure] += cost
        sheet.report.largest[measure] = max(sheet.report.largest[measure], abs(value))


@inlined
def check(
    sheet: Record, rules: Record, entries: Array, ticket: int, measure: int, value: float
) -> None:
    """Strain the lobby if a value is over the ticket's limit."""
    holder = entries[sheet.longest if rules.by_longest[measure] else ticket]
    if value > holder.behind[measure]:
        breach(sheet, measure, ticket, value, holder.behind[measure])
    elif measure <= PARTY_GAP and -value > holder.ahead[measure]:
        breach(sheet, measure, ticket, value, holder.ahead[measure])


@kernel
def breach(sheet: Record, blocker: int, ticket: int, value: float, limit: float) -> None:
    # The share of the value that is too much, so that every measure strains on one scale.
    strain = 1 - limit / abs(value)
    sheet.strain += strain
    report = sheet.report
    if sheet.detailed and strain > report.blocker_strain:
        report.blocker_strain = strain
        report.blocker = blocker
        report.blocker_ticket = ticket
        report.blocker_value = value
        report.blocker_limit = limit
