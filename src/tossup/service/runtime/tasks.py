"""The worker's threads, each with one task.

Every replica runs the periodic tasks (deadlines, rebuilds and pruning); row locks keep them apart.
"""

import asyncio
import json
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import httpx

from tossup.service.common.context import TURN_S, Context, report_trouble
from tossup.service.events.log import prune_events, stale_events
from tossup.service.events.webhooks import Webhook
from tossup.service.matches.allocator import MOST_AT_ONCE, Allocator
from tossup.service.matches.lifecycle import enforce_deadlines, overdue_matches
from tossup.service.matchmaker.explainer import Explainer
from tossup.service.matchmaker.passes import Matchmaker
from tossup.service.ratings import rebuilds
from tossup.service.runtime.process import tune_interpreter
from tossup.service.runtime.warmup import load_kernels
from tossup.service.settings import Settings
from tossup.service.tickets import lifecycle


def work(settings: Settings, stopping: threading.Event) -> None:
    load_kernels()
    tune_interpreter(1_000_000)  # the matchmaker collects between its passes
    context = Context(settings, stopping)
    while not context.rules.playlists and not stopping.is_set():
        try:
            context.keep_up()
        except Exception as error:
            stopping.wait(report_trouble(error))
    explainer = Explainer(context)
    matchmaker = Matchmaker(context, explainer)
    steps: list[Callable[[], float]] = [
        context.keep_up,
        explainer.step,
        *(partial(task, context) for task in CHORES),
        partial(_report, context),
    ]
    for step in steps:
        threading.Thread(target=context.repeat, args=[step], daemon=True).start()
    if settings.webhook_urls or settings.allocator_url:
        threading.Thread(target=lambda: asyncio.run(_call_out(context)), daemon=True).start()
    context.repeat(matchmaker.step)


def _report(context: Context) -> float:
    with suppress(BrokenPipeError):
        print(json.dumps(context.metrics.text()), flush=True)
    return 0.5


async def _call_out(context: Context) -> None:
    settings = context.settings
    limits = httpx.Limits(max_connections=MOST_AT_ONCE + len(settings.webhook_urls))
    async with httpx.AsyncClient(timeout=None, limits=limits) as http:
        steps = [Webhook(context, http, url).step for url in dict.fromkeys(settings.webhook_urls)]
        if settings.allocator_url:
            steps.append(Allocator(context, http, settings.allocator_url).step)
        await asyncio.gather(*(_repeat(context, step) for step in steps))


async def _repeat(context: Context, step: Callable[[], Awaitable[float]]) -> None:
    while not context.stopping.is_set():
        try:
            pause_s = await step()
        except Exception as error:
            pause_s = report_trouble(error)
        await asyncio.sleep(pause_s)


def expire_tickets(context: Context) -> float:
    """It reads the queue through, which is cheaper than an index that every ticket pays for."""
    if tickets := context.db.read(lifecycle.overdue_tickets):
        context.db.write(lifecycle.expire, tickets)
    return TURN_S if len(tickets) == lifecycle.EXPIRED_AT_ONCE else 0.5


def expire_matches(context: Context) -> float:
    db, rules = context.db, context.rules
    if matches := db.read(overdue_matches, rules):
        db.write(enforce_deadlines, matches, rules)
    return TURN_S if matches else 0.2


def rebuild_ratings(context: Context) -> float:
    if not context.db.read(rebuilds.rebuild_is_due):
        return 0.2
    started = time.monotonic()
    context.db.write(rebuilds.take_step)
    return max(TURN_S, (time.monotonic() - started) / 4)


def prune(context: Context) -> float:
    db = context.db
    if last := db.read(stale_events, context.settings.keep_events_h * 3600):
        db.write(prune_events, last)
    if pages := db.read(rebuilds.old_pages):
        db.write(rebuilds.sweep_pages, pages)
    return 0.1 if last or pages else 1.0


CHORES = (expire_tickets, expire_matches, rebuild_ratings, prune)
