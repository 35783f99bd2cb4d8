"""The process pool that simulations run in. tests/tuning checks that it ends with its parent."""

import multiprocessing
import os
import threading

import pytest

from tossup.core.errors import InputError, TossupError
from tossup.parallel.workers import run_with_progress


def stall_halfway(progress):
    progress(0.5)
    threading.Event().wait(60)
    pytest.fail("the worker should have been ended by now")


def refuse(_):
    raise InputError("bad input")


def die(_):
    os._exit(1)


def test_progress_arrives_during_a_run_and_an_interrupt_ends_the_workers():
    def interrupt_halfway(share):
        if share == 0.5:
            raise KeyboardInterrupt

    before = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt):
        run_with_progress([stall_halfway] * 2, 2, interrupt_halfway)
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(
    ("job", "error", "said"), [(refuse, InputError, "bad"), (die, TossupError, "--jobs")]
)
def test_a_failure_is_raised_without_waiting_for_the_other_jobs(job, error, said):
    with pytest.raises(error, match=said):
        run_with_progress([stall_halfway, job], 2, lambda _: None)
