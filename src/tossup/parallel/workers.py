"""Runs jobs on this machine's cores or on a Dask cluster. The results are the same either way."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeAlias

from threadpoolctl import threadpool_limits

from tossup.core.errors import InputError, TossupError

Job: TypeAlias = Callable[[], Any]  # it must survive pickling
Progress: TypeAlias = Callable[[float], None]  # called with the share done

_CONNECT_S = 10  # a scheduler that is up answers well within this
_POLL_S = 0.5  # often enough for a progress bar

_shares_done: Any = None  # in a worker: shared memory for the progress of each job

log = logging.getLogger("tossup")


class Workers(NamedTuple):
    """`run` yields each job's index and result, in order of completion."""

    cores: int
    run: Callable[[Sequence[Job]], Iterator[tuple[int, Any]]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_workers(jobs: int | None, cluster: str | None) -> AbstractContextManager[Workers]:
    if cluster and jobs:
        raise InputError("--jobs counts this machine's cores, so it does not go with --cluster")
    return _cluster(cluster) if cluster else _local(jobs or usable_cores())


def run_with_progress(
    jobs: Sequence[Callable[[Progress], Any]], cores: int | None, progress: Progress
) -> list[Any]:
    """Run long jobs on this machine, each with a callback for its share done. Keeps their order."""
    shares = multiprocessing.RawArray("d", len(jobs))

    def report(index: int, share: float) -> None:
        shares[index] = share
        progress(sum(shares) / len(jobs))

    if (cores := min(cores or usable_cores(), len(jobs))) == 1:
        return [job(partial(report, index)) for index, job in enumerate(jobs)]
    with _process_pool(cores, shares) as pool:
        submitted = [pool.submit(job, partial(_report, index)) for index, job in enumerate(jobs)]
        pool.submit(int)  # CPython watches a new worker for death only from the next submit on
        pending = set(submitted)
        while pending:
            done, pending = futures.wait(pending, _POLL_S, futures.FIRST_EXCEPTION)
            for future in done:
                future.result()  # raises what the job raised
            progress(sum(shares) / len(jobs))
        return [future.result() for future in submitted]


@contextmanager
def _local(cores: int) -> Iterator[Workers]:
    def run(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        indices = {pool.submit(job): at for at, job in enumerate(jobs)}
        return ((indices[done], done.result()) for done in futures.as_completed(indices))

    if cores == 1:
        yield Workers(1, lambda jobs: enumerate(job() for job in jobs))
    else:
        with _process_pool(cores) as pool:
            yield Workers(cores, run)


@contextmanager
def _process_pool(cores: int, shares: Any = None) -> Iterator[futures.Executor]:
    """Workers end as soon as a pipe closes: on leaving this block, or when the parent dies."""
    context = multiprocessing.get_context("spawn")  # Polars' threads do not survive a fork
    reader, writer = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(cores, context, _start_worker, (reader, shares))
    try:
        with pool, reader, writer:
            yield pool
    except futures.BrokenExecutor:
        raise TossupError("a worker died; if memory ran out, lower --jobs") from None


def _start_worker(parent_pipe: Connection, shares: Any) -> None:
    def watchdog() -> None:
        wait([parent_pipe])
        os._exit(0)

    global _shares_done
    _shares_done = shares
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and closes the pipe
    threadpool_limits(1)
    log.addHandler(logging.StreamHandler())  # in case it has a kernel to compile
    log.setLevel(logging.INFO)
    threading.Thread(target=watchdog, daemon=True).start()


def _report(index: int, share: float) -> None:
    _shares_done[index] = share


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
        indices = {client.submit(job, pure=False): at for at, job in enumerate(jobs)}
        try:
            for done in distributed.as_completed(indices, loop=client.loop):
                yield indices[done], done.result()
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
