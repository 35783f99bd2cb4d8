"""tossup handicap quakec"""

from typing import Annotated, Literal

import typer

from tossup.handicap.cli import options
from tossup.terminal.output import tell


def run(
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="tossup.qc", help="Or else print it.")
    ] = None,
    game: Annotated[
        Literal["quake", "quakeworld"], typer.Option(help="They tell teammates apart differently.")
    ] = "quake",
    rule: options.Rule = None,
    factor: options.Factor = None,
    step: options.Step = None,
    dead_zone: options.DeadZone = None,
    cap: options.Cap = None,
) -> None:
    """Write a QuakeC module that handicaps a Quake or QuakeWorld server.

    Example: tossup handicap quakec --game quakeworld -o tossup.qc
    """
    from tossup.handicap.files.quakec import hooks, quakec_module
    from tossup.storage.outputs import write_text

    keys = {"name": rule, "factor": factor, "step": step, "dead_zone": dead_zone, "cap": cap}
    module = quakec_module(options.rule_of(keys), quakeworld=game == "quakeworld")
    if not output:
        print(module, end="", flush=True)
        return
    write_text(output, module)
    for line in (f"Wrote {output}", *hooks()):
        tell(line)
