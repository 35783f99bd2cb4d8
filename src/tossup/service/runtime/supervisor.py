"""Keeps a worker's process running beside the replica's own."""

import asyncio
import json
import logging
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress

from tossup.service.logs import log_message
from tossup.service.settings import Settings

_RESTART_AFTER_S = 1
_STOP_WITHIN_S = 5


async def supervise(settings: Settings, on_report: Callable[[str | None], None]) -> None:
    """Runs until it is cancelled. A report is the worker's metrics, or None when it has died."""
    while True:
        command = (sys.executable, "-P", "-m", "tossup.service.runtime.worker")
        worker = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=1 << 26
        )
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(settings.model_dump_json().encode() + b"\n")
            async for line in worker.stdout:
                if line.endswith(b'"\n'):  # or else it died in the middle of the line
                    on_report(json.loads(line))
        finally:
            on_report(None)
            await _stop(worker)
        log_message("The worker died, and is started again", logging.ERROR, code=worker.returncode)
        await asyncio.sleep(_RESTART_AFTER_S)


async def _stop(worker: Process) -> None:
    assert worker.stdin
    worker.stdin.close()
    try:
        await asyncio.wait_for(worker.wait(), _STOP_WITHIN_S)
    except TimeoutError:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()
