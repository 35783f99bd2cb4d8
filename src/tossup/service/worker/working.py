"""Starts the worker's threads, each with one job."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import httpx

from tossup.service.interpreter import tune_interpreter
from tossup.service.settings import Settings
from tossup.service.worker import chores
from tossup.service.worker.allocator import MOST_AT_ONCE, Allocator
from tossup.service.worker.context import Context, report_trouble
from tossup.service.worker.explainer import Explainer
from tossup.service.worker.matchmaker import Matchmaker
from tossup.service.worker.warming import load_kernels
from tossup.service.worker.webhooks import Webhook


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
        *(partial(job, context) for job in chores.CHORES),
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
