"""tossup demo"""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from tossup.terminal.output import print_lines, tell


def run(
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="[default: any free port]", show_default=False
        ),
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32, help="Other players.")] = 0,
) -> None:
    """See it all at work: the service and its console, with simulated players.

    Example: tossup demo
    """
    from tossup.demo.runner import run_demo

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGINT), _stop_once)
    with suppress(KeyboardInterrupt):
        run_demo(port, seed, tell, _show)
    tell("Stopped. The demo's data is deleted.")


def _show(address: str, key: str) -> None:
    print_lines([f"Open {address}", f"The admin key is {key}"])
    tell("Every player is simulated. Ctrl-C stops the demo and deletes its data.")


def _stop_once(*_: object) -> None:
    """A second Ctrl-C must not cut the cleaning up short."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGINT), signal.SIG_IGN)
    raise KeyboardInterrupt
