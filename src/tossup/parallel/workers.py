"""Runs jobs on this machine's cores or on a Dask cluster. The results are the same either way."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeAlias

from threadpoolctl import threadpool_limits

from tossup.core.errors import InputError, TossupError

Job: TypeAlias = Callable[[], Any]  # it must survive pickling

_CONNECT_S = 10


class Workers(NamedTuple):
    """`run` gives each job's place and its result, as each is done."""

    cores: int
    run: Callable[[Sequence[Job]], Iterator[tuple[int, Any]]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_workers(jobs: int | None, cluster: str | None) -> AbstractContextManager[Workers]:
    if cluster and jobs:
        raise InputError("--jobs counts this machine's cores, so it does not go with --cluster")
    return _cluster(cluster) if cluster else _local(jobs or usable_cores())


@contextmanager
def _local(cores: int) -> Iterator[Workers]:
    if cores == 1:
        yield Workers(1, lambda jobs: enumerate(job() for job in jobs))
        return
    context = multiprocessing.get_context("spawn")  # Polars' threads do not survive a fork
    line, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(cores, context, _hold, (line,))

    def run(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        try:
            places = {pool.submit(job): at for at, job in enumerate(jobs)}
            yield from ((places[done], done.result()) for done in as_completed(places))
        except BrokenExecutor:
            raise TossupError("a worker died; if memory ran out, lower --jobs") from None

    with pool, line, our_end:
        yield Workers(cores, run)


def _hold(line: Connection) -> None:
    """A worker ends as soon as its parent hangs up or dies."""

    def listen() -> None:
        wait([line])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=listen, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    if not find_spec("distributed"):
        raise InputError("--cluster needs Dask: pip install 'dask[distributed]'")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def run(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        places = {client.submit(job, pure=False): at for at, job in enumerate(jobs)}
        try:
            for done in distributed.as_completed(places, loop=client.loop):
                yield places[done], done.result()
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise TossupError(f"the cluster at {address} failed: {error}") from None

    with client:
        try:
            client.wait_for_workers(1, _CONNECT_S)
        except TimeoutError:
            raise InputError(f"the cluster at {address} has no workers; start some") from None
        ours = version("tossup")
        if set(client.run(version, "tossup", on_error="return").values()) != {ours}:
            raise InputError(f"every worker at {address} needs Tossup {ours} installed")
        yield Workers(sum(client.nthreads().values()), run)
