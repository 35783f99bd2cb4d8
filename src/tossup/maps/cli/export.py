"""tossup maps export"""

import re
from pathlib import Path
from typing import Annotated

import typer

from tossup.core.errors import InputError
from tossup.core.text import listed
from tossup.maps.cli.options import Bots, MapFile, made_folder, pairings_of
from tossup.terminal.options import AsJson
from tossup.terminal.output import print_json, print_lines


def run(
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
