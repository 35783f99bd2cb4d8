"""Simulates playlists on seeds, and never the same pair twice."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

from tossup.files.checkpoints import Checkpoint
from tossup.model.playlist import Playlist
from tossup.simulation.figures import Figures, figures_of
from tossup.simulation.running import simulate
from tossup.simulation.scenario import Scenario
from tossup.workflows.workers import Workers


class Scorer:
    """`counted` hears how many more runs are done, or were found in the checkpoint."""

    def __init__(
        self,
        scenario: Scenario,
        workers: Workers,
        checkpoint: Checkpoint,
        counted: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._scenario, self._workers = scenario, workers
        self._checkpoint, self._counted = checkpoint, counted
        self._common = version("tossup") + scenario.model_dump_json()

    def score(self, playlists: Sequence[Playlist], seeds: Sequence[int]) -> list[list[Figures]]:
        """[playlist][seed]"""
        known = self._checkpoint.results
        pairs = {self._key(one, seed): (one, seed) for one in playlists for seed in seeds}
        new = [key for key in pairs if key not in known]
        self._counted(len(playlists) * len(seeds) - len(new))
        jobs = [partial(_simulated, self._scenario, *pairs[key]) for key in new]
        for at, figures in self._workers.run(jobs):
            self._checkpoint.add(new[at], figures)
            self._counted(1)
        return [
            [{(kind, name): found for kind, name, found in known[self._key(one, s)]} for s in seeds]
            for one in playlists
        ]

    def _key(self, playlist: Playlist, seed: int) -> str:
        text = f"{self._common}{playlist.model_dump_json()}{seed}"
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def _simulated(scenario: Scenario, playlist: Playlist, seed: int) -> list[list[Any]]:
    run = simulate(scenario, playlist, seed)
    return [
        [*group, found] for group, found in figures_of(run.tickets, run.rows, run.groups).items()
    ]
