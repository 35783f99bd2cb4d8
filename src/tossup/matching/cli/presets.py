"""tossup presets"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from tossup.core.errors import InputError, suggest
from tossup.terminal.output import aligned, print_lines


def run(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The preset to print.")
    ] = None,
) -> None:
    """List the preset playlists, or print one to start your own from.

    Example: tossup presets 4v4 > mine.toml
    """
    from tossup.datasets.playlists import preset_files

    list_or_print(preset_files(), name, "preset")


def list_or_print(files: Mapping[str, Path], name: str | None, kind: str) -> None:
    """Each file's first line says what it is."""
    lines = {key: path.read_text("utf-8").splitlines() for key, path in files.items()}
    if name is None:
        print_lines(aligned([(key, text[0].lstrip("# ")) for key, text in lines.items()], "<<"))
    elif name in lines:
        print_lines(lines[name])
    else:
        raise InputError(f"there is no {kind} {name!r}; {suggest(name, lines)}")
