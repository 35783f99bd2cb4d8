"""tossup maps evolve"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tossup.core.errors import TossupError
from tossup.maps.cli.options import (
    TIMEOUT_S,
    Bots,
    Engine,
    Kills,
    Pairings,
    Timeout,
    made_folder,
    pairings_of,
)
from tossup.terminal.options import AsJson, Cluster, Jobs, Seed
from tossup.terminal.output import print_json, print_lines, progress_by_stage, tell

if TYPE_CHECKING:
    from tossup.maps.engine.bots import Pairing


class GenomeName(StrEnum):
    GRID_GRAPH = "grid-graph"
    ALL_BLACK = "all-black"


def run(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="The folder for maps and report.")
    ],
    bot: Bots = None,
    pairing: Pairings = None,
    engine: Annotated[
        Engine | None,
        typer.Option(
            case_sensitive=False,
            help="Which judge picks the winner. [default: cube2, if installed]",
        ),
    ] = None,
    genome: Annotated[
        GenomeName | None,
        typer.Option(case_sensitive=False, help="How maps are encoded. [default: both]"),
    ] = None,
    generations: Annotated[int, typer.Option(metavar="N", min=1, max=10_000)] = 200,
    population: Annotated[int, typer.Option(metavar="N", min=8, max=1000)] = 32,
    min_area: Annotated[
        int,
        typer.Option(metavar="TILES", min=50, max=3000, help="The smallest floor area allowed."),
    ] = 400,
    min_pace: Annotated[
        float,
        typer.Option(metavar="X", min=0.1, max=100, help="The fewest kills a minute allowed."),
    ] = 2,
    kills: Kills = 1600,
    timeout: Timeout = TIMEOUT_S,
    jobs: Jobs = None,
    cluster: Cluster = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Evolve a map on which unequal bots score alike. Run it again to resume.

    Example: tossup maps evolve --bot shotgun:20 --bot rifle:80 -o evened
    """
    from tossup.maps.cli.output import evolved_json, evolved_lines
    from tossup.maps.engine.results import evolve
    from tossup.maps.engine.search.candidates import MapSearchConfig
    from tossup.maps.workflow import builtin_judge, cube2_judge, write_evolved
    from tossup.parallel.checkpoints import Checkpoint
    from tossup.parallel.workers import open_workers
    from tossup.storage.outputs import check_outputs

    config = MapSearchConfig(
        pairings=pairings_of(bot, pairing),
        genomes=tuple(one.value for one in GenomeName if genome in (None, one)),
        generations=generations,
        population=population,
        min_area=min_area,
        min_pace=min_pace,
        kills=kills,
        seed=seed,
    )
    with_game = _uses_game(engine, config.pairings, cluster)
    folder = made_folder(output)
    checkpoint_file = folder / "evolve.checkpoint"
    check_outputs([str(folder / name) for name in ("best.json", "report.html")], [])
    checkpoint = Checkpoint(checkpoint_file)
    if checkpoint.results:
        tell(f"Resuming from {checkpoint_file}.")
    with ExitStack() as stack:
        workers = stack.enter_context(open_workers(jobs, cluster))
        game = stack.enter_context(cube2_judge(workers, checkpoint, timeout)) if with_game else None
        progress = stack.enter_context(progress_by_stage("Making the first generation"))
        evolved = evolve(config, builtin_judge(workers, checkpoint), game, progress)
    command = write_evolved(evolved, folder)
    checkpoint_file.unlink(missing_ok=True)
    tell(f"Wrote {folder / 'best.json'}, its files for Cube 2, and {folder / 'report.html'}")
    if as_json:
        print_json(evolved_json(evolved, command))
    else:
        print_lines([*evolved_lines(evolved), "", "To play it:", command])


def _uses_game(engine: Engine | None, pairings: Sequence[Pairing], cluster: str | None) -> bool:
    from tossup.maps.workflow import check_game

    if engine == Engine.BUILTIN:
        return False
    try:
        check_game(pairings, here=not (cluster and engine))
    except TossupError as error:
        if engine:
            raise
        tell(f"Only the built-in judge is used, because {error}")
        return False
    return True
