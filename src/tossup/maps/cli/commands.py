"""tossup maps evolve, judge and export"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from tossup.core.errors import InputError, TossupError
from tossup.core.text import listed
from tossup.terminal.options import AsJson, Cluster, Jobs, Seed
from tossup.terminal.output import print_json, print_lines, progress_bar, progress_by_stage, tell

if TYPE_CHECKING:
    from tossup.maps.engine.bots import Pairing

MAX_PAIRINGS = 8
TIMEOUT_S = 120


class Engine(StrEnum):
    BUILTIN = "builtin"
    CUBE2 = "cube2"


MapFile: TypeAlias = Annotated[
    str, typer.Argument(metavar="MAP", help="A map's JSON file, or arena for the open arena.")
]
Bots: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--bot",
        metavar="WEAPON:SKILL",
        help="Once for each bot: shotgun, chaingun, rocket, rifle, grenade or mixed; skill 1-100.",
    ),
]
Pairings: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--pairing", metavar="BOT,BOT", help="A whole match, as rifle:20,rifle:80. Repeat it."
    ),
]
Kills: TypeAlias = Annotated[
    int, typer.Option(metavar="N", min=1, max=1_000_000, help="Kills to play for each figure.")
]
Timeout: TypeAlias = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="Stop a match that takes longer."),
]


def pairings_of(
    bots: Sequence[str] | None, others: Sequence[str] | None, usual: Sequence[Pairing] = ()
) -> tuple[Pairing, ...]:
    from tossup.maps.engine.bots import pairing_of

    given = [pairing_of(bots)] if bots else []
    given += [pairing_of([text]) for text in others or ()]
    pairings = tuple(dict.fromkeys(given or usual))
    if not pairings:
        raise InputError("say who plays, such as --bot shotgun:20 --bot rifle:80")
    if len(pairings) > MAX_PAIRINGS:
        raise InputError(f"{len(pairings)} pairings are more than the limit of {MAX_PAIRINGS}")
    return pairings


def made_folder(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {name}: {error.strerror}") from None
    return Path(name)


class GenomeName(StrEnum):
    GRID_GRAPH = "grid-graph"
    ALL_BLACK = "all-black"


def evolve_map(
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


def judge_map(
    source: MapFile,
    bot: Bots = None,
    pairing: Pairings = None,
    engine: Annotated[
        Engine, typer.Option(case_sensitive=False, help="The simulator, or the real game.")
    ] = Engine.BUILTIN,
    kills: Kills = 800,
    timeout: Timeout = TIMEOUT_S,
    jobs: Jobs = None,
    cluster: Cluster = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Let bots play a map, and give each one's share of kills. By default, those it was made for.

    Example: tossup maps judge arena --bot shotgun:20 --bot rifle:80
    """
    from tossup.maps.cli.output import judged_lines, tally_json
    from tossup.maps.engine.judges import Purpose, Seeds, play_for_kills
    from tossup.maps.files.saved_maps import load_map
    from tossup.maps.workflow import builtin_judge, check_game, cube2_judge
    from tossup.parallel.checkpoints import Checkpoint
    from tossup.parallel.workers import open_workers

    layout, made_for = load_map(source)
    pairings = pairings_of(bot, pairing, made_for)
    if engine == Engine.CUBE2:
        check_game(pairings, here=not cluster)
    elif not (jobs or cluster) and kills <= 10_000:
        jobs = 1  # more processes would take longer to start than the matches do
    with ExitStack() as stack:
        workers = stack.enter_context(open_workers(jobs, cluster))
        if engine == Engine.CUBE2:
            judge = stack.enter_context(cube2_judge(workers, Checkpoint(), timeout))
        else:
            judge = builtin_judge(workers, Checkpoint())
        cases = [(layout, one) for one in pairings]
        progress = stack.enter_context(progress_bar("Judging"))
        tallies = play_for_kills(judge, cases, kills, Seeds(seed, Purpose.JUDGE), progress)
    if as_json:
        judged = zip(pairings, tallies, strict=True)
        print_json({"pairings": [tally_json(engine, *both) for both in judged]})
    else:
        print_lines(judged_lines(engine, pairings, tallies))


def export_map(
    source: MapFile,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="DIR", help="A folder for both games, NAME.map or NAME.ogz."
        ),
    ],
    bot: Bots = None,
    as_json: AsJson = False,
) -> None:
    """Write a map for Cube 2, and as a Quake .map that level editors open.

    Example: tossup maps export evened/best.json -o evened
    """
    from tossup.maps.files.cube2.match import play_command
    from tossup.maps.files.quake_maps import quake_map
    from tossup.maps.files.saved_maps import load_map
    from tossup.maps.workflow import ORDINARY, write_cube2_map
    from tossup.storage.outputs import check_outputs, write_text

    layout, made_for = load_map(source)
    pairing = pairings_of(bot, None, made_for or [ORDINARY])[0]
    only = Path(output).suffix.lower()
    if output == "-" or only in (".json", ".wpt", ".cfg"):
        raise InputError(f"cannot export to {output}; give a folder, NAME.map or NAME.ogz")
    if only in (".map", ".ogz"):
        stem = Path(output).with_suffix("")
    else:
        only, stem = "", made_folder(output) / _name_for_game(Path(source).stem)
    if only == ".ogz" and stem.name != _name_for_game(stem.name):
        raise InputError(f"Cube 2 cannot load that name; try {_name_for_game(stem.name)}.ogz")
    suffixes = [".ogz", ".wpt", ".cfg"] * (only != ".map") + [".map"] * (only != ".ogz")
    written = [f"{stem}{suffix}" for suffix in suffixes]
    check_outputs([*written], [source])

    command = None
    if only != ".map":
        command = play_command(stem, write_cube2_map(layout, pairing, stem))
    if only != ".ogz":
        write_text(f"{stem}.map", quake_map(layout))
    if as_json:
        print_json({"written": written, "play": command})
    else:
        print_lines([f"Wrote {listed(written)}", *(["To play it:", command] if command else [])])


def _name_for_game(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("-_")[:60] or "map"
