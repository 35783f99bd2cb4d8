"""Runs the two judges on many cores, with checkpoints, and writes what a search found."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tossup.maps.engine.arena import match as arena
from tossup.maps.engine.bots import Pairing, pairing_of
from tossup.maps.engine.judges import Judge, MatchBatch
from tossup.maps.engine.layout import Map, open_arena
from tossup.maps.engine.results import EvolutionResult
from tossup.maps.engine.tally import BUILTIN, CUBE2, Tally, joined, tally_from
from tossup.maps.files.cube2 import match as cube2
from tossup.maps.files.cube2.installation import find_game, find_harness
from tossup.maps.files.cube2.map_files import check_playable, is_playable, map_files
from tossup.maps.files.cube2.match import play_command
from tossup.maps.files.saved_maps import save_map
from tossup.maps.report.page import evolved_page
from tossup.parallel.checkpoints import Checkpoint
from tossup.parallel.workers import Workers
from tossup.storage.outputs import replacing, write_text

ORDINARY = pairing_of(["mixed:50", "mixed:50"])

_JOBS_PER_CORE = 4  # enough to keep every core busy until a generation ends
_MATCHES_PER_RESULT = 25  # simulated ones that the checkpoint stores together

log = logging.getLogger("tossup")


def builtin_judge(workers: Workers, checkpoint: Checkpoint) -> Judge:
    # Compile here, where the user sees the progress, and not silently in every worker.
    arena.play(open_arena(), ORDINARY, seeds=[0])
    return partial(_judge, BUILTIN, _simulate, _MATCHES_PER_RESULT, workers, checkpoint)


@contextmanager
def cube2_judge(workers: Workers, checkpoint: Checkpoint, timeout_s: float) -> Iterator[Judge]:
    # The games' homes share a folder, so none is left behind when a worker is stopped.
    with tempfile.TemporaryDirectory(prefix="tossup-", ignore_cleanup_errors=True) as scratch:
        yield partial(
            _judge, CUBE2, partial(_play, timeout_s, Path(scratch)), 1, workers, checkpoint
        )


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
    play: Callable[[MatchBatch], Tally],
    matches_at_once: int,
    workers: Workers,
    checkpoint: Checkpoint,
    batches: Sequence[MatchBatch],
) -> list[Tally]:
    release = version("tossup")
    pieces = [
        {_key(release, name, piece): piece for piece in _pieces(batch, matches_at_once)}
        for batch in batches
    ]
    needed = [item for some in pieces for item in some.items() if item[0] not in checkpoint.results]
    # Sending a job costs as much as a simulated match, but a game's result is kept at once.
    count = len(needed) if name == CUBE2 else min(len(needed), _JOBS_PER_CORE * workers.cores)
    groups = [dict(needed[at::count]) for at in range(count)]
    jobs = [partial(_play_all, play, list(group.values())) for group in groups]
    for at, results in workers.run(jobs):
        for key, result in zip(groups[at], results, strict=True):
            checkpoint.add(key, result)
    return [joined([tally_from(checkpoint.results[key]) for key in some]) for some in pieces]


def _pieces(batch: MatchBatch, matches: int) -> list[MatchBatch]:
    starts = range(0, len(batch.seeds), matches)
    return [batch._replace(seeds=batch.seeds[at : at + matches]) for at in starts]


def _key(release: str, judge: str, batch: MatchBatch) -> str:
    return " ".join(map(str, (release, judge, batch.layout.digest, *batch[1:])))


def _play_all(play: Callable[[MatchBatch], Tally], batches: list[MatchBatch]) -> list[object]:
    tallies = ((batch, play(batch)) for batch in batches)
    return [
        (tally if batch.locate_deaths else replace(tally, deaths=tally.deaths[:0])).as_lists()
        for batch, tally in tallies
    ]


def _simulate(batch: MatchBatch) -> Tally:
    scale = None if batch.power is None else np.divide.outer(batch.power, batch.power)
    return arena.play(batch.layout, batch.pairing, batch.seeds, scale)


def _play(timeout_s: float, scratch: Path, batch: MatchBatch) -> Tally:
    return cube2.play(batch.layout, batch.pairing, batch.seeds[0], timeout_s, scratch)


def write_cube2_map(layout: Map, pairing: Pairing, stem: Path) -> Pairing:
    """Gives the pairing that the files are for."""
    if not is_playable(pairing):
        log.warning("Cube 2 cannot play %s, so its files hold an ordinary game.", pairing)
        pairing = ORDINARY
    for suffix, content in map_files(layout, pairing).items():
        with replacing(stem.with_name(stem.name + suffix)) as draft:
            draft.write_bytes(content)
    return pairing


def write_evolved(evolved: EvolutionResult, folder: Path) -> str:
    """Gives the command that plays the winner."""
    layout, pairings = evolved.winner.layout, evolved.config.pairings
    save_map(layout, pairings, folder / "best.json")
    for earlier in (*folder.glob("front-[1-9].json"), *folder.glob("gallery-[1-9].json")):
        earlier.unlink()  # they would pass for this search's
    for one in (*evolved.front, *evolved.gallery):
        save_map(one.candidate.layout, pairings, folder / f"{one.name}.json")
    pairing = write_cube2_map(layout, pairings[0], folder / "best")
    write_text(folder / "report.html", evolved_page(evolved, play_command(Path("best"), pairing)))
    return play_command(folder / "best", pairing)
