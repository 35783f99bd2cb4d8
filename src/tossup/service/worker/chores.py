"""Deadlines, rebuilds and tidying. Every replica does them; row locks keep them apart."""

import time

from tossup.service.actions import events, queueing, rebuilding, running
from tossup.service.worker.context import TURN_S, Context


def expire_tickets(context: Context) -> float:
    """It reads the queue through, which is cheaper than an index that every ticket pays for."""
    if tickets := context.db.read(queueing.overdue_tickets):
        context.db.write(queueing.expire, tickets)
    return TURN_S if len(tickets) == queueing.EXPIRED_AT_ONCE else 0.5


def meet_deadlines(context: Context) -> float:
    db, rules = context.db, context.rules
    if matches := db.read(running.overdue_matches, rules):
        db.write(running.meet_deadlines, matches, rules)
    return TURN_S if matches else 0.2


def rebuild(context: Context) -> float:
    if not context.db.read(rebuilding.rebuild_is_due):
        return 0.2
    started = time.monotonic()
    context.db.write(rebuilding.take_step)
    return max(TURN_S, (time.monotonic() - started) / 4)


def tidy(context: Context) -> float:
    db = context.db
    if last := db.read(events.stale_events, context.settings.keep_events_h * 3600):
        db.write(events.prune_events, last)
    if pages := db.read(rebuilding.old_pages):
        db.write(rebuilding.sweep_pages, pages)
    return 0.1 if last or pages else 1.0


CHORES = (expire_tickets, meet_deadlines, rebuild, tidy)
