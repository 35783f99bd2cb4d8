"""Keeps a worker's process running beside the replica's own."""

import asyncio
import logging
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress

from prometheus_client.multiprocess import mark_process_dead

from tossup.service.logs import log_message
from tossup.service.settings import Settings

_RESTART_AFTER_S = 1
_STOP_WITHIN_S = 5


async def supervise(
    settings: Settings, metrics_folder: str, on_heartbeat: Callable[[bool], None]
) -> None:
    """Runs until it is cancelled. `on_heartbeat` gets False when the worker has died."""
    command = (sys.executable, "-P", "-m", "tossup.service.runtime.worker")
    environment = os.environ | {"PROMETHEUS_MULTIPROC_DIR": metrics_folder}
    while True:
        worker = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, env=environment
        )
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(settings.model_dump_json().encode() + b"\n")
            async for _ in worker.stdout:
                on_heartbeat(True)
        finally:
            on_heartbeat(False)
            await _stop(worker)
        mark_process_dead(worker.pid, metrics_folder)  # type: ignore[no-untyped-call]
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
