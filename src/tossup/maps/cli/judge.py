"""tossup maps judge"""

from contextlib import ExitStack
from typing import Annotated

import typer

from tossup.maps.cli.options import (
    TIMEOUT_S,
    Bots,
    Engine,
    Kills,
    MapFile,
    Pairings,
    Timeout,
    pairings_of,
)
from tossup.terminal.options import AsJson, Cluster, Jobs, Seed
from tossup.terminal.output import print_json, print_lines, progress_bar


def run(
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
