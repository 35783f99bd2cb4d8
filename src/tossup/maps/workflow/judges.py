"""The two judges of a map, at work on many cores, with their results kept for a resumed run."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tossup.maps.engine.arena import match as arena
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.judges import Judge, Trial
from tossup.maps.engine.tally import BUILTIN, CUBE2, Tally, joined, tally_from
from tossup.maps.files.cube2 import match as cube2
from tossup.maps.files.cube2.installation import find_game, find_harness
from tossup.maps.files.cube2.map_files import check_playable
from tossup.parallel.checkpoints import Checkpoint
from tossup.parallel.workers import Workers

_JOBS_PER_CORE = 4


def builtin_judge(workers: Workers, done: Checkpoint) -> Judge:
    return partial(_judge, BUILTIN, _simulate, 25, workers, done)


@contextmanager
def cube2_judge(workers: Workers, done: Checkpoint, timeout_s: float) -> Iterator[Judge]:
    # The games' homes share a folder, so none is left behind when a worker is stopped.
    with tempfile.TemporaryDirectory(prefix="tossup-", ignore_cleanup_errors=True) as scratch:
        yield partial(_judge, CUBE2, partial(_play, timeout_s, Path(scratch)), 1, workers, done)


def check_game(pairings: Sequence[Pairing], *, here: bool) -> None:
    """Raises before any long work, unless the game can play these; with `here`, locally."""
    for pairing in pairings:
        check_playable(pairing)
    if here:
        find_game()
        with tempfile.TemporaryDirectory(prefix="tossup-") as spare:
            find_harness(Path(spare))


def _judge(
    name: str,
    play: Callable[[Trial], Tally],
    matches_at_once: int,
    workers: Workers,
    done: Checkpoint,
    trials: Sequence[Trial],
) -> list[Tally]:
    release = version("tossup")
    pieces = [
        {_key(release, name, piece): piece for piece in _pieces(trial, matches_at_once)}
        for trial in trials
    ]
    needed = [item for some in pieces for item in some.items() if item[0] not in done.results]
    # Sending a job costs as much as a simulated match, but a game's result is kept at once.
    count = len(needed) if name == CUBE2 else min(len(needed), _JOBS_PER_CORE * workers.cores)
    batches = [dict(needed[at::count]) for at in range(count)]
    jobs = [partial(_play_all, play, list(batch.values())) for batch in batches]
    for at, results in workers.run(jobs):
        for key, result in zip(batches[at], results, strict=True):
            done.add(key, result)
    return [joined([tally_from(done.results[key]) for key in some]) for some in pieces]


def _pieces(trial: Trial, matches: int) -> list[Trial]:
    starts = range(0, len(trial.seeds), matches)
    return [trial._replace(seeds=trial.seeds[at : at + matches]) for at in starts]


def _key(release: str, judge: str, trial: Trial) -> str:
    return " ".join(map(str, (release, judge, trial.layout.digest, *trial[1:])))


def _play_all(play: Callable[[Trial], Tally], trials: list[Trial]) -> list[object]:
    tallies = ((trial, play(trial)) for trial in trials)
    return [
        (tally if trial.locate_deaths else replace(tally, deaths=tally.deaths[:0])).as_lists()
        for trial, tally in tallies
    ]


def _simulate(trial: Trial) -> Tally:
    scale = None if trial.power is None else np.divide.outer(trial.power, trial.power)
    return arena.play(trial.layout, trial.pairing, trial.seeds, scale)


def _play(timeout_s: float, scratch: Path, trial: Trial) -> Tally:
    return cube2.play(trial.layout, trial.pairing, trial.seeds[0], timeout_s, scratch)
